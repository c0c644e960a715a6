"""A model's inputs for new patients, built from linked files as its training table was."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from clinml.base import DataError, Progress
from clinml.base.findings import Finding
from clinml.clinical import split_header
from clinml.data import Table
from clinml.data.columns import part_names
from clinml.extract import LAST_RECORD, Definition, Event, Extraction, Moment, build, for_files
from clinml.extract.inputs import PER_YEAR, Wanted
from clinml.extract.patients import latest_time
from clinml.extract.sources import Linked, base_folder, open_linked
from clinml.screening.batch import Screened, screen_table
from clinml.screening.model import ScreeningModel
from clinml.screening.new_file import FileMapping, take_in

_STALE_DAYS = 90
_FOR_NEW_PATIENTS = {
    "Had the outcome by the day of screening": "Already has the outcome",
    "The outcome is recorded without a date": "Already has the outcome, with no date",
    "Died by the day of screening": "Has died",
    "Not under observation on the day of screening": "No longer under observation",
}


def extract_inputs(
    model: ScreeningModel,
    place: str | Path,
    on: datetime.date | Literal["own"] | None = None,
    progress: Progress | None = None,
    *,
    answers: Mapping[str, Any] = {},
    confined: bool = False,
    followed: bool = False,
) -> Extraction:
    """The model's inputs, in its units, with no outcome. Patients to whom the model does not apply are left out.

    Parameters
    ----------
    place
        A folder or a zip with files like those of training, or a definition's file.
    on
        The index for everyone. By default it is today, or that of the definition that is given. ``"own"`` takes each
        patient's as in training. So do files whose times are numbers.
    answers
        Settings that answer the questions which these files raise.
    followed
        Add what has become of each patient since, for ``monitor_model``.

    Examples
    --------
    >>> "outcome" in clinml.extract_inputs(model, clinml.write_linked_sample("linked")).frame
    False
    """
    place = Path(place)
    progress = progress or Progress()
    trained = Definition.from_toml(model.origin.definition) if model.origin and model.origin.definition else None
    is_given = place.suffix.casefold() == ".toml"
    if is_given:
        definition = Definition.read(place)
        if trained:
            _require_same_windows(definition, trained)
    elif trained:
        definition = for_files(trained, place, progress, confined)
    else:
        raise DataError("This model was not trained on an extracted table, so give a definition in place of a folder.")
    with open_linked(definition.answered(answers), base_folder(place), progress, confined) as linked:
        _without_what_is_absent(linked)
        if isinstance(on, datetime.date) or not (on or is_given or _has_no_dates(linked)):
            _as_of(linked, on if isinstance(on, datetime.date) else datetime.date.today())
        if followed:
            _until_exported(linked)
        stems = {each.name: _stem(model, each.name) for each in model.inputs}
        units = {each.name: _unit(model, each.name) or each.unit for each in model.inputs}
        inputs = {key.casefold(): each for each in model.inputs for key in (each.name, stems[each.name])}
        codes = model.origin.codes if model.origin else {}
        wanted = Wanted({key: units[each.name] for key, each in inputs.items()}, inputs, codes)
        return _under_model_names(build(linked, wanted, followed), stems, definition)


def _has_no_dates(linked: Linked) -> bool:
    definition = linked.definition
    parts = [*definition.measurements, *definition.diagnoses]
    kinds = {linked.events(part, from_sample=True).kind for part in parts} - {"empty"}
    return kinds == {"days"} if kinds else isinstance(definition.patients.index, float)


def _as_of(linked: Linked, day: datetime.date) -> None:
    linked.definition = linked.definition.answered({"patients.index": day})
    if linked.definition.measurements or linked.definition.diagnoses:
        latest = latest_time(linked)
        if isinstance(latest, datetime.date) and (day - latest).days > _STALE_DAYS:
            linked.note(Finding.of("files-outdated", days=(day - latest).days))


def _until_exported(linked: Linked) -> None:
    """The study's own last day is past. Nor can a short follow-up end at the last contact: a diagnosis is a contact,
    so those who stay well would lose the months since theirs, and cases would seem too many."""
    if outcome := linked.definition.outcome:
        end = outcome.follow_up_end
        is_open = end in (None, LAST_RECORD) or isinstance(end, Event | datetime.date)
        if is_open or isinstance(outcome.exported, datetime.date):
            until = outcome.changed(follow_up_end=None if is_open else end, exported=latest_time(linked))
            linked.definition = linked.definition.changed(outcome=until)


def _without_what_is_absent(linked: Linked) -> None:
    """New files need not say who has died, or until when anyone was followed."""

    def is_absent(moment: Moment | None) -> bool:
        if isinstance(moment, Event):
            try:
                linked.sources[moment.file]
            except DataError as error:
                return error.sentence.startswith("There is no")
        return isinstance(moment, str) and not linked.own.find(moment)

    outcome = linked.definition.outcome
    if outcome and is_absent(outcome.died):
        linked.note(Finding.of("deaths-unknown"))
        linked.definition = linked.definition.changed(outcome=None if outcome.is_death else outcome.changed(died=None))


def index_in_words(extraction: Extraction) -> str:
    """Completes 'as of'."""
    index = Definition.from_toml(extraction.origin.definition).patients.index
    if not isinstance(index, datetime.date):
        return "each patient's own day of screening, as in the model's study"
    return f"{'today, ' if index == datetime.date.today() else ''}{index.day} {index:%B %Y}"


def dated_table(extraction: Extraction) -> Table:
    """With the day of screening, where that is one date."""
    frame = extraction.frame.copy()
    index = Definition.from_toml(extraction.origin.definition).patients.index
    if isinstance(index, datetime.date):
        frame.insert(1, "as_of", str(index), allow_duplicates=True)
    return replace(extraction, frame=frame).table()


def screen_extraction(model: ScreeningModel, extraction: Extraction, progress: Progress | None = None) -> Screened:
    """Every patient in the files, in the list's order: with a risk, or with the reason why there is none."""
    id = extraction.frame.columns[0]
    reasons = extraction.left_out
    frame = extraction.frame.set_index(id).convert_dtypes().reindex(extraction.ids).rename_axis(id).reset_index()
    screened = screen_table(model, dated_table(replace(extraction, frame=frame)), progress=progress)
    notes = screened.notes.copy()
    is_out = extraction.ids.isin(reasons.index).to_numpy()
    notes[is_out] = [f"{_FOR_NEW_PATIENTS.get(reason, reason)}." for reason in reasons]
    of_the_rest = take_in(model, extraction.table(), FileMapping()).findings if len(reasons) else screened.findings
    findings = [replace(each, rows=()) for each in of_the_rest]
    intake = replace(screened.intake, findings=[*extraction.origin.findings, *findings])
    return replace(screened, notes=notes, intake=intake)


def _require_same_windows(definition: Definition, trained: Definition) -> None:
    def windows(of: Definition) -> set[tuple[str, float | None]]:
        tests = {(part.suffix, part.lookback_days) for part in of.measurements}
        return tests | {(part.prefix, part.lookback_days) for part in of.diagnoses}

    if not windows(definition) <= windows(trained):
        raise DataError(
            "The definition's lookback_days, prefix or suffix differ from those that the model was trained with, so "
            "the inputs would mean something else. Use the study's definition.toml, with the new files' names."
        )


def _unit(model: ScreeningModel, name: str) -> str | None:
    unit = model.origin.units.get(name) if model.origin else None
    return unit.removesuffix(PER_YEAR) if unit else split_header(name)[1]


def _stem(model: ScreeningModel, name: str) -> str:
    return name.removesuffix(f" ({_unit(model, name)})")


def _under_model_names(extraction: Extraction, stems: dict[str, str], definition: Definition) -> Extraction:
    origin = extraction.origin
    by_stem = {key.casefold(): name for name, stem in stems.items() for key in (name, stem)}
    names = {
        header: by_stem.get(header.removesuffix(f" ({origin.units.get(header)})").casefold(), header)
        for header in extraction.frame.columns
    }
    frame = extraction.frame.rename(columns=names)
    parts = {part for header in frame.columns for part in part_names(header)}
    unseen = [name for name in stems if name not in frame and name not in parts]
    prefixes = tuple(f"{part.prefix}_" for part in definition.diagnoses)
    frame = frame.assign(
        **{name: 0 if name.startswith(prefixes) or name.endswith("_count") else np.nan for name in unseen}
    )
    origin = replace(
        origin,
        units={names[header]: unit for header, unit in origin.units.items()},
        labs={},
        findings=(*origin.findings, Finding.of("input-unseen", *unseen)) if unseen else origin.findings,
    )
    return replace(extraction, frame=frame, origin=origin)
