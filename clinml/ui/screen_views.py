"""The Screen page's two views: one patient, and a file of them."""

import io
from collections.abc import Callable
from typing import IO

import streamlit as st

from clinml.base.errors import DataError, listing
from clinml.reporting.chart import EVENT, NO_EVENT
from clinml.reporting.exhibits import patient
from clinml.screening.batch import fits_excel, screen_table
from clinml.screening.model import DISCLAIMER, ScreeningModel
from clinml.screening.patient import Screening, screen_patient
from clinml.ui.reading import new_patients, state_units
from clinml.ui.screen_form import patient_form
from clinml.ui.text import answer, bullets, literal, say
from clinml.ui.waiting import computed, job_key
from clinml.ui.widgets import download, show, show_findings
from clinml.ui.workspace import Workspace

_PREVIEW = 500


def one_patient(space: Workspace, model: ScreeningModel) -> None:
    st.caption(
        literal(
            f"This screens for: {model.outcome}. Enter what you have, at least {model.fewest_inputs} of "
            f"{len(model.inputs)}, and leave the rest empty. Nothing you type is stored."
        )
    )
    form, key = patient_form(space, model), space.key("patient", "result")
    with st.container(horizontal=True):
        asked = st.button("Screen this patient", type="primary")
        st.button("New patient", on_click=space.reset, args=("patient",), help="Clears the form.")
    if key in st.session_state and st.session_state[key][:2] != (model, form):
        del st.session_state[key]
        st.session_state.pop(space.key("patient", "reference"), None)
    if asked:
        try:
            if form.refused:
                raise DataError(f"First, correct or clear: {listing(form.refused)}.")
            st.session_state[key] = (model, form, screen_patient(model, form.values, form.units))
        except DataError as error:
            st.info(literal(str(error)), icon=":material/info:")
    if key in st.session_state:
        _result(space, st.session_state[key][2])


def _result(space: Workspace, screening: Screening) -> None:
    model = screening.model
    answer(patient.verdict(screening), EVENT if screening.positive else NO_EVENT)
    if cautions := patient.cautions(screening):
        st.warning(bullets(cautions) if cautions[1:] else literal(cautions[0]), icon=":material/warning:")
    say(patient.meaning(screening))
    st.caption(literal(f"{patient.about(model)} {DISCLAIMER}"))
    _offer_printout(space, screening)
    show(patient.waterfall(screening))
    show(patient.missing_tests(screening))
    left, right = st.columns(2, gap="large")
    with left:
        positions = [*screening.typed, *screening.missing]
        position = st.selectbox("What if this input were different?", positions, format_func=model.labels.__getitem__)
        show(patient.what_if(screening, position))
    with right:
        show(patient.ratios(screening))


@st.dialog("Patient reference")
def _ask_reference(key: str) -> None:
    """A dialog, because a field beside the download would print its old text if the click came before Enter."""
    with st.form("reference", border=False):
        text = st.text_input(
            "It is printed, and not stored.", st.session_state.get(key, ""), max_chars=80, autocomplete="off"
        )
        if st.form_submit_button("Put it on the report", type="primary"):
            st.session_state[key] = text.strip()
            st.rerun()


def _offer_printout(space: Workspace, screening: Screening) -> None:
    """The reference belongs to this result, and goes when it does."""
    key = space.key("patient", "reference")
    reference = st.session_state.get(key, "")

    def pdf() -> bytes:
        from clinml.reporting.pdf import patient_pdf

        return patient_pdf(screening, reference)

    with st.container(horizontal=True, vertical_alignment="center"):
        download("Patient report (PDF)", "screening-result.pdf", pdf, primary=True)
        if st.button("Change the patient reference" if reference else "Add a patient reference"):
            _ask_reference(key)
        if reference:
            say(f"Printed for: {reference}")


def _written(write: Callable[[IO[bytes]], None]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def many_patients(space: Workspace, model: ScreeningModel) -> None:
    st.caption(
        literal(
            "Columns may come in any order, with extras. The model reads: "
            f"{listing((each.name for each in model.inputs), 25)}."
        )
    )
    table = new_patients(space, "batch", "Upload a table of patients", keep_blank_rows=True)
    if table is None:
        return
    units, female = state_units(space, "batch", model, table)
    screened = computed(
        space,
        job_key(space, "batch", model, table, units, female),
        lambda p: screen_table(model, table, units, female, p),
    )
    if screened is None:
        return
    answer(screened.summary)
    if any(finding.code in ("other-unit", "unit-doubted") for finding in screened.findings):
        say("To give a whole column's unit, open 'Units and codes in this file', above.")
    show_findings([*screened.findings, *model.evidence.findings])
    frame = screened.frame(slice(_PREVIEW))
    order = [frame.columns[0], "risk", "screen", "note", *frame.columns[1:-3]]
    st.dataframe(frame[order], hide_index=True, column_config={"risk": st.column_config.NumberColumn(format="percent")})
    st.caption((f"The first {_PREVIEW} rows; the files have all. " if len(table) > _PREVIEW else "") + DISCLAIMER)
    with st.container(horizontal=True):
        download("Results (CSV)", "screened.csv", lambda: _written(screened.write_csv), primary=True)
        if fits_excel(table):
            download("Results (Excel)", "screened.xlsx", lambda: _written(screened.write_excel))
