"""Choose a method, and train."""

import streamlit as st

from clinml.base.errors import count
from clinml.evidence.sample_size import sample_size
from clinml.reporting import sentences
from clinml.study.plan import estimate_cost, ratio_findings
from clinml.study.workers import default_jobs
from clinml.ui import training
from clinml.ui.design_form import choose_preset, describe_preset, edit_recipe
from clinml.ui.shell import need_cohort, page
from clinml.ui.text import answer, literal, say

with page("design") as space:
    cohort = need_cohort(space)
    top = st.container()
    choose_preset(space)
    about = st.container()
    edit_recipe(space, cohort)
    recipe = space.recipe
    with about:
        describe_preset(recipe)
    cost = estimate_cost(cohort, recipe, default_jobs())
    time = f"{5 * round(cost.seconds / 5):.0f} seconds" if cost.seconds < 100 else f"{cost.seconds / 60:.0f} minutes"
    with top:
        answer(
            f"{count(cost.candidates, 'candidate')} on {count(len(cohort.inputs), 'input')}: "
            f"{count(cost.fits, 'fit')}, roughly {time}."
        )
    say(sentences.sample_size(sample_size(cohort, recipe)))
    for finding in ratio_findings(cohort, recipe):
        st.caption(literal(finding.message))
    if st.button("Train and test", type="primary", icon=":material/play_arrow:", disabled=bool(space.training)):
        training.start(space)
