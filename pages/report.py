"""Take the study away."""

import streamlit as st

from clinml.data.io import csv_bytes
from clinml.reporting.writers import report_bytes
from clinml.screening import screening_model
from clinml.study import predictions
from clinml.ui import author_notes, clinic_words, link, need_study, offer_export, page, reports
from clinml.ui.widgets import answer, download, file_stem, literal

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
    clinic_words(space, screening_model(study))
    offer_export(space, screening_model(study))
    st.subheader("For further work")
    stem = file_stem(screening_model(study))
    with st.container(horizontal=True):
        download(
            "Recipe", f"recipe-{stem}.toml", lambda: study.recipe.to_toml().encode(), help="For clinml run --recipe."
        )
        download("Python script", f"repeat-{stem}.py", lambda: report_bytes(study, "py"), help="Repeats the study.")
        download("Predictions", f"predictions-{stem}.csv", lambda: csv_bytes(predictions(study)))
    st.caption("The predictions are patient data: a risk, an outcome and any ID for each row that was tested.")
    link("studies")
