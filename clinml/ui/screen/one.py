"""The Screen page for one patient: the form, and beside it the answer and what to do next."""

import streamlit as st

from clinml.reporting.charts import EVENT, NO_EVENT
from clinml.reporting.exhibits import follow_up, patient, stages
from clinml.screening import DISCLAIMER, Screening, ScreeningModel
from clinml.ui.model_source import ask_for_female
from clinml.ui.screen.form import patient_form
from clinml.ui.state import PatientState, Workspace
from clinml.ui.widgets import act, answer, bullets, download, file_stem, literal, panel, say, sheet, show, show_findings


def one_patient(space: Workspace, model: ScreeningModel) -> None:
    state = space.patient
    state.follow(model)
    if model.unnamed_sex and not model.words.female:
        ask_for_female(space, model, "form")
    with st.container(key="patient"):
        left, right = st.columns([2, 1])
    with left:
        patient_form(state, model)
    with right, st.container(gap="xsmall"):
        with st.container(horizontal=True, gap="xsmall"):
            st.button("Screen this patient", key="screen-patient", type="primary", on_click=act(state.screen, model))
            st.button("New patient", on_click=act(state.new_patient), help="Clears the form, and keeps its units.")
        if screening := state.result_of(model):
            with st.container(key=f"patient-result-{space.tab}-{state.results}", gap="xsmall"):
                _answer(state, screening)
        else:
            _instructions(state, model)
    if screening:
        _details(screening)


def _instructions(state: PatientState, model: ScreeningModel) -> None:
    if state.notice:
        st.info(literal(state.notice), icon=":material/info:")
    st.markdown(f"**{literal(patient.risk_name(model))}**")
    st.caption(
        f"Check the units, and enter what you have: at least {model.fewest_inputs} of {len(model.used)}. The first "
        "matter most. Nothing you type is stored."
    )
    if scope := patient.scope(model):
        st.caption(bullets(scope))


def _answer(state: PatientState, screening: Screening) -> None:
    model = screening.model
    if state.reference.strip():
        st.markdown(f"**{literal(state.reference)}**")
    answer(patient.verdict(screening), EVENT if screening.positive else NO_EVENT)
    st.markdown(f"**Next:** {literal(patient.next_step(screening))}")
    if cautions := patient.cautions(screening):
        st.warning(bullets(cautions) if cautions[1:] else literal(cautions[0]))
    show_findings(model.evidence.findings)
    if screening.missing:
        st.caption(literal(patient.missing_sentence(screening)))

    def pdf() -> bytes:
        """Of the form as it is at the click, which may follow a correction before the page is drawn again."""
        from clinml.reporting.writers import patient_pdf

        return patient_pdf(state.screening(model), state.reference)

    download("Patient report (PDF)", f"result-{file_stem(model)}.pdf", pdf)
    if points := patient.points(screening):
        sheet(points.texts())
    st.caption(literal(f"{patient.meaning(screening)} {DISCLAIMER}"))


def _details(screening: Screening) -> None:
    model = screening.model
    show(follow_up.patient_course(screening), stages.patient_stages(screening))
    if (reasons := panel("Why this risk?", "patient-reasons")).open:
        with reasons:
            show(patient.waterfall(screening))
            positions = [*screening.typed, *screening.missing]
            position = st.selectbox("What if this were different?", positions, format_func=model.labels.__getitem__)
            show(patient.what_if(screening, position))
    for exhibit in filter(None, [patient.missing_tests(screening), patient.ratios(screening)]):
        with panel(exhibit.title, f"patient-{exhibit.key}"):
            st.caption(literal(exhibit.reading))
            sheet(exhibit.texts())
    with panel("About this model", "patient-model"):
        say(*patient.scope(model), patient.about(model))
