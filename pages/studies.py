"""Reopen, rename, compare or delete saved studies."""

from pathlib import Path

import streamlit as st

from clinml.base.errors import count
from clinml.reporting.exhibits.performance import side_by_side
from clinml.ui.navigation import link
from clinml.ui.saved_studies import open_folder, study_card, title
from clinml.ui.shell import page, stop
from clinml.ui.text import answer, literal
from clinml.ui.widgets import show

with page("studies") as space:
    if (library := space.library) is None:
        stop(
            "On this shared server, work lasts for one visit. Download the model to keep it.",
            ("report", "Go to Report"),
        )
    if interrupted := library.clear_interrupted():
        st.warning(f"Removed what was left of {count(interrupted, 'interrupted save')}. The studies below are whole.")
    saved = library.studies()
    answer(
        f"You have {len(saved)} saved." if saved else "Nothing is saved yet. Each finished study is saved by itself."
    )
    if not saved:
        link("data", "Go to Data")
    if len(readable := [each for each in saved if each.results]) > 1:
        pair = st.multiselect(
            "Compare two", range(len(readable)), format_func=lambda at: title(readable[at]), max_selections=2
        )
        if len(pair) == 2:
            show(side_by_side([results for at in pair if (results := readable[at].results)]))
    for each in saved:
        study_card(space, library, each)
    if space.visitor.is_host:
        with st.form("folder"):
            path = st.text_input("Open a folder made by clinml run", placeholder="The path of the study folder").strip()
            if st.form_submit_button("Open the folder") and path:
                open_folder(space, Path(path.strip('"')).expanduser())
        st.caption(literal(f"Studies hold patient rows, so only you can read their folders in {library.root}."))
