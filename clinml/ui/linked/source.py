"""Where the files come from, what was understood of them, and how to correct that."""

import datetime
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from clinml.base import DataError, OpenQuestions, Progress
from clinml.extract import LAST_RECORD, Definition, Event, Moment, for_files
from clinml.extract.layouts import Kind, Suggestion, Survey, draft, survey_files
from clinml.ui.actions import linked
from clinml.ui.linked.files import drop_zone, folder_field, uploaded_files
from clinml.ui.state import Drafted, Files, LinkedState, Workspace
from clinml.ui.widgets import act, bullets, literal, one_of, panel

_KINDS: dict[Kind, str] = {
    "patients": "The list of patients",
    "measurements": "Test results",
    "diagnoses": "Diagnoses",
    "drugs": "Drugs",
    "unused": "Not used",
}
_COLUMNS = {"id": "Patient ID", "time": "Time", "name": "Test", "value": "Result", "unit": "Unit", "code": "Code"}
_ORDERS = {"dmy": "Day first: 31/01/2020", "mdy": "Month first: 01/31/2020"}
_MARKS = {".": "point", ",": "comma"}
_SAVED = "your saved definition"


def choose_files(space: Workspace) -> None:
    state = space.linked
    files = state.files if state else None
    drop_zone(
        "linked",
        "Add a file, or a saved definition" if files else "Drop your files: patients, test results, diagnoses",
        "CSV, Parquet, Excel or FHIR files, or a zip of them. OMOP, MIMIC, REDCap, SDTM and others are recognised.",
        partial(linked.add_files, space),
    )
    if state:
        uploaded_files("linked", files, partial(linked.remove_file, state))
    if not (files and files.confined):
        folder_field(space, "linked", files, partial(linked.use_folder, space))
    with st.container(horizontal=True):
        if state:
            help = "Removes clinml's copies of the files, and your choices."
            st.button("Start again", type="tertiary", help=help, on_click=act(linked.clear, space))
        else:
            st.button("Use three synthetic files", on_click=act(linked.use_sample, space))
        if state and state.saved:
            st.button("Drop the saved definition", type="tertiary", on_click=act(linked.forget_saved, state))


def drafted(
    files: Files, kinds: dict[str, Kind], saved: Definition | None, encoding: str | None, progress: Progress
) -> Drafted:
    encoding = encoding or (saved.encoding if saved else None)
    try:
        surveys, problems = survey_files(files.place, progress, files.confined, encoding)
    except OpenQuestions as stop:
        return Drafted([], [], None, stop.questions)
    kinds = {file: kind for file, kind in kinds.items() if any(survey.file == file for survey in surveys)}
    try:
        suggestion = draft(surveys, files.folder, progress, kinds, files.confined, encoding=encoding)
    except DataError as error:
        if not saved:
            return Drafted(surveys, [*problems, error.sentence], None)
        suggestion = Suggestion(_SAVED, saved)
    if saved:
        definition = for_files(saved, files.place, progress, files.confined)
        ending = definition.outcome.ending if definition.outcome else suggestion.ending
        suggestion = replace(suggestion, layout=_SAVED, definition=definition, notes=[], ending=ending, unsure={})
    return Drafted(surveys, problems, suggestion)


def in_words(moment: Moment) -> str:
    if isinstance(moment, Event):
        return f"the {moment.which} '{moment.time}' in {moment.file}"
    if isinstance(moment, datetime.date):
        return f"{moment.day} {moment:%B %Y}"
    if isinstance(moment, float):
        return f"time {moment:g}"
    return "the last record" if moment == LAST_RECORD else f"the column '{moment}'"


def show_understood(found: Drafted, now: Suggestion) -> None:
    definition = now.definition
    files = {
        "Patients": [definition.patients.file],
        "Test results": [part.file for part in definition.measurements],
        "Diagnoses": [part.file for part in definition.diagnoses if not part.is_drugs],
        "Drugs": [part.file for part in definition.diagnoses if part.is_drugs],
    }
    lines = [" ".join(f"{kind}: {', '.join(dict.fromkeys(own))}." for kind, own in files.items() if own)]
    lines.append(f"The day of screening is {in_words(definition.patients.index)}. You can choose another, below.")
    end = now.follow_up_end if now.follow_up_end is not None else now.ending.get("exported")
    if isinstance(end, float) and now.follow_up_end is not None:
        lines.append(f"Follow-up lasts {end:g} {definition.time_unit}.")
    elif end is not None:
        lines.append(f"Follow-up ends at {in_words(end)}.")
    if now.died is not None:
        lines.append(f"Deaths are in {now.died.file if isinstance(now.died, Event) else in_words(now.died)}.")
    lines += now.notes
    st.subheader("What clinml understood" if now.is_plain else literal(f"Read as {now.layout}"))
    st.markdown(bullets(lines))
    if found.problems:
        st.warning(bullets(found.problems), icon=":material/warning:")


def _kind(now: Suggestion | None, file: str) -> Kind:
    if now is None:
        return "unused"
    definition = now.definition
    if any(part.file == file for part in definition.measurements):
        return "measurements"
    if parts := [part for part in definition.diagnoses if part.file == file]:
        return "drugs" if parts[0].is_drugs else "diagnoses"
    return "patients" if definition.patients.file == file else "unused"


def correct_files(state: LinkedState, found: Drafted, now: Suggestion | None) -> None:
    with panel("Correct what each file and column is", "linked-files", "edit", expanded=now is None):
        for survey in found.surveys if now is None or now.is_plain else ():
            with st.container(horizontal=True):
                kind = state.kinds.get(survey.file) or _kind(now, survey.file)
                bound = one_of(f"linked-kind-{survey.file}", _KINDS, kind, partial(linked.set_kind, state, survey.file))
                st.selectbox(literal(survey.file), format_func=_KINDS.__getitem__, width=210, **bound)
                if now:
                    _columns(state, now, survey)
        if now:
            _spelling(state, now)


def _columns(state: LinkedState, now: Suggestion, survey: Survey) -> None:
    definition = now.definition

    def box(label: str, path: str, value: Any, optional: bool = False) -> None:
        options = [None, *survey.headers] if optional else survey.headers
        bound = one_of(f"linked-{path}", options, value, partial(linked.change, state, now, path))
        st.selectbox(label, format_func=lambda header: header or "(none)", **bound)

    if _kind(now, survey.file) == "patients":
        box("Patient ID", "patients.id", definition.patients.id)
        box("Date of birth", "patients.birth", definition.patients.birth, optional=True)
    for section in ("measurements", "diagnoses"):
        own = [(at, part) for at, part in enumerate(getattr(definition, section), 1) if part.file == survey.file]
        for at, part in own[:1]:
            for setting, label in _COLUMNS.items():
                value = getattr(part, setting, None)
                is_unit = setting == "unit" and bool(getattr(part, "name", None))
                if is_unit or (value and not (setting == "code" and own[1:]) and not (setting == "time" and part.via)):
                    box(label, f"{section}.{at}.{setting}", value, optional=is_unit)


def _spelling(state: LinkedState, now: Suggestion) -> None:
    with st.container(horizontal=True):
        for label, setting, words, help in (
            ("Order of dates", "date_order", _ORDERS, "Needed only if every date could be read either way."),
            ("Decimal mark", "decimal", _MARKS, "Settles cells such as 1,234."),
        ):
            change = partial(linked.change, state, now, setting)
            bound = one_of(f"linked-{setting}", [None, *words], getattr(now.definition, setting), change)
            st.selectbox(label, format_func=({"": "Automatic"} | words).__getitem__, help=help, **bound)
    if state.revisions.settings:
        help = "Your answers and corrections. The files and the outcome stay."
        st.button("Undo all my changes", help=help, on_click=act(linked.undo_changes, state))
