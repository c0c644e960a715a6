"""The Report page's controls."""

from functools import partial

import streamlit as st

from clinml.reporting.document import SECTIONS, study_document
from clinml.reporting.outputs import report_bytes
from clinml.reporting.tripod import FOR_AUTHORS, ITEMS
from clinml.study.study import Study
from clinml.ui.waiting import computed
from clinml.ui.widgets import download
from clinml.ui.workspace import Workspace

_FILES = {
    "pdf": ("Report (PDF)", "For printing, and for a journal's supplement."),
    "html": ("Report (HTML)", "One interactive file that works offline."),
    "xlsx": ("Tables (Excel)", "Every table, a sheet each."),
    "zip": ("Figures (SVG and PNG)", "Every figure at journal column width, with 300 dpi PNGs."),
}


def author_notes(space: Workspace, study: Study) -> None:
    """The title, authors and TRIPOD+AI answers, which are saved with the study."""

    def settings(name: str) -> dict:
        key = space.key("results", f"note-{name}")

        def save() -> None:
            study.author_notes[name] = st.session_state[key].strip()
            space.save_change(study)

        return {"value": study.author_notes.get(name, ""), "key": key, "on_change": save}

    left, right = st.columns(2, gap="large")
    left.text_input("Title", max_chars=300, placeholder=study.name, **settings("title"))
    right.text_input("Authors", max_chars=600, placeholder="Optional", **settings("authors"))
    with st.expander("Your answers for the TRIPOD+AI appendix", icon=":material/checklist:"):
        st.caption("clinml drafts the other items. Whatever you leave empty is shown as open.")
        for number in FOR_AUTHORS[1:]:
            st.text_area(f"Item {number}: {ITEMS[number]}", height=70, **settings(str(number)))


def reports(space: Workspace, study: Study) -> None:
    with st.expander("Sections", icon=":material/list:"), st.container(horizontal=True):
        sections = [
            name
            for name, (title, _) in SECTIONS.items()
            if st.checkbox(title, True, key=space.key("results", f"section-{name}"), persist_state="session", width=260)
        ]
    slow = [name for name in sections if name in ("synthetic", "importance")]
    if computed(space, f"report-{slow}", lambda progress: study_document(study, slow, progress=progress)):
        with st.container(horizontal=True):
            for form, (label, help) in _FILES.items():
                download(label, f"report.{form}", partial(report_bytes, study, form, sections), form == "pdf", help)
