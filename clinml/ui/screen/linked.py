"""The Screen page for today's linked files."""

import datetime
from collections import Counter
from functools import partial
from typing import Any

import streamlit as st

from clinml.base import Progress, count, listing
from clinml.extract import Definition, Extraction
from clinml.screening import Screened, ScreeningModel, extract_inputs, index_in_words, screen_extraction
from clinml.ui.actions import linked
from clinml.ui.linked import drop_zone, folder_field, uploaded_files
from clinml.ui.screen.results import screened_patients
from clinml.ui.state import Files, Workspace
from clinml.ui.widgets import answered, bind, say

_DATES = (datetime.date(1900, 1, 1), datetime.date(2250, 1, 1))


def choose_files(space: Workspace, model: ScreeningModel, day: dict[str, Any]) -> Files | None:
    """``day`` binds the day of screening."""
    files = space.batch.linked.files
    trained = Definition.from_toml(model.origin.definition if model.origin else "")
    names = listing(dict.fromkeys(name.rpartition("/")[2] for name in trained.files))
    left, right = st.columns([3, 2], gap="large")
    with left:
        help = f"The same kind of export as the model was trained on: {names}."
        drop_zone("today", "Drop today's files", help, partial(linked.add_todays_files, space))
        uploaded_files("today", files, partial(linked.add_todays_files, space, {}))
    with right:
        if not isinstance(trained.patients.index, float):
            help = "Nothing dated after this day is an input."
            st.date_input("Day of screening", min_value=_DATES[0], max_value=_DATES[1], value=None, help=help, **day)
        if not (files and files.confined):
            folder_field(space, "today", files, partial(linked.use_todays_folder, space))
    return files


def from_linked_files(space: Workspace, model: ScreeningModel) -> None:
    todays, top = space.batch.linked, st.container()
    day = bind("today-on", todays.on or datetime.date.today(), partial(linked.screen_as_of, space))
    if (files := choose_files(space, model, day)) is None:
        return

    def work(progress: Progress) -> tuple[Extraction, Screened]:
        extraction = extract_inputs(
            model, files.place, todays.on, progress, answers=todays.answers, confined=files.confined
        )
        return extraction, screen_extraction(model, extraction, progress)

    given = (model, todays, datetime.date.today())
    if found := answered(space, "todays-files", given, work, partial(linked.answer_for_today, space)):
        extraction, screened = found
        reasons = Counter(screened.notes[extraction.ids.isin(extraction.left_out.index)])
        said = [f"{reason.removesuffix('.')}: {count(number, 'patient')}." for reason, number in reasons.items()]
        say(" ".join([f"Patients are taken as of {index_in_words(extraction)}.", *said]))
        screened_patients(space, model, screened, top)
