"""How well the model does."""

import streamlit as st

from clinml.evidence.study_results import study_results
from clinml.ui.navigation import link
from clinml.ui.question_form import ask_stage
from clinml.ui.results_views import VIEWS, lead
from clinml.ui.shell import need_study, page
from clinml.ui.widgets import tabs

with page("results") as space:
    study = need_study(space)
    study = study.questions[ask_stage(space, study.cohort.outcome.stage_names)]
    lead(study_results(study))
    VIEWS[tabs(list(VIEWS), f"results-view-{study.created}")](space, study)
    with st.container(horizontal=True):
        link("explain")
        link("screen", "Screen a patient")
        link("report", "Get the report")
