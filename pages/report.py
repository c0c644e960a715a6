"""Take the study away."""

import streamlit as st

from clinml.data.spreadsheet import csv_bytes
from clinml.reporting.outputs import report_bytes
from clinml.screening.model import screening_model
from clinml.study.predictions import predictions
from clinml.ui.model_source import offer_export
from clinml.ui.navigation import link
from clinml.ui.report_views import author_notes, reports
from clinml.ui.shell import need_study, page
from clinml.ui.text import answer, literal
from clinml.ui.widgets import download

with page("report") as space:
    study = need_study(space)
    answer("The report is made to be passed on: it holds no patient's row or ID.")
    author_notes(space, study)
    if space.opened:
        reports(space, space.opened)
    st.subheader("The model")
    if space.other_model:
        st.info(
            literal(f"These files hold the study's own model, and not the one in use: {space.other_model.name}."),
            icon=":material/info:",
        )
    offer_export(space, screening_model(study))
    st.subheader("For further work")
    with st.container(horizontal=True):
        download("Recipe", "recipe.toml", lambda: study.recipe.to_toml().encode(), help="For clinml run --recipe.")
        download("Python script", "repeat.py", lambda: report_bytes(study, "py"), help="Repeats the study.")
        download("Predictions", "predictions.csv", lambda: csv_bytes(predictions(study)))
    st.caption("The predictions are patient data: a risk, an outcome and any ID for each held-out row.")
    link("studies")
