"""Draft a definition from the files themselves."""

import datetime
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from clinml.base import DataError, OpenQuestions, Progress
from clinml.data.values import DAY, date_of
from clinml.extract.definition import Dated, Event, Moment
from clinml.extract.layouts.known import layouts
from clinml.extract.layouts.plain import Kind, plain
from clinml.extract.layouts.suggestion import LATEST, Suggestion
from clinml.extract.layouts.survey import DEATH, Survey, says
from clinml.extract.patients import CodeCount, catalogue, latest_time, record_span, times_of
from clinml.extract.sources import FHIR, Linked, Sources, base_folder, list_tables, open_linked, private_database

_MOST_AFTER_EXPORT = 0.2  # of the patients, with rows over a month after it


def survey_files(
    place: Path, progress: Progress, confined: bool = False, encoding: str | None = None
) -> tuple[list[Survey], list[str]]:
    """The files that can be read, and why the others cannot."""
    surveys = []
    problems = []
    names = list_tables(place)
    with private_database(progress) as database:
        sources = Sources(database, base_folder(place), confined, encoding, for_samples=True)
        for number, name in enumerate(names):
            database.stage(f"Looking at {name}", number / len(names), (number + 1) / len(names))
            try:
                surveys.append(Survey(name, sources[name].sample(database)))
            except OpenQuestions:
                raise
            except DataError as error:
                if name.endswith(FHIR):  # without one type of resource, the rest would give a wrong table
                    raise
                problems.append(str(error))
    surveys = [each for each in surveys if each.headers and (len(each.rows) or not each.file.endswith(FHIR))]
    if not surveys:
        raise DataError(" ".join(problems) or "These files hold no table, and no FHIR resource that clinml reads.")
    return _with_parts_joined(surveys), problems


def _with_parts_joined(surveys: list[Survey]) -> list[Survey]:
    """Files such as labs_2019.csv and labs_2020.csv, with the same columns, are one table."""
    alike: dict[tuple[str, ...], list[Survey]] = {}
    for survey in surveys:
        folder, slash, name = survey.file.rpartition("/")
        is_inside = re.search(r"(?i)\.(zip|xls\w?|ods)/", survey.file)
        pattern = survey.file if is_inside else folder + slash + re.sub(r"(?<!bz)(?<!icd)\d+", "*", name)
        alike.setdefault((pattern, *survey.headers), []).append(survey)
    return [
        Survey(key[0], pd.concat([part.rows for part in parts], ignore_index=True)) if parts[1:] else parts[0]
        for key, parts in alike.items()
    ]


def draft(
    surveys: list[Survey],
    folder: Path,
    progress: Progress,
    kinds: Mapping[str, Kind] = {},
    confined: bool = False,
    *,
    on: datetime.date | None = None,
    encoding: str | None = None,
    own_layouts: Iterable[Path] = (),
) -> Suggestion:
    """All but the outcome, unless the layout implies one. ``on`` is the index for everyone."""
    known = () if kinds else (layout.draft(surveys) for layout in layouts(own_layouts))
    suggestion = next(filter(None, known), None)
    if suggestion is None and not kinds and all(survey.file.endswith(FHIR) for survey in surveys):
        raise DataError("These FHIR files have no Patient resources. Add them.")
    suggestion = suggestion or plain([survey for survey in surveys if len(survey.rows)], kinds)
    suggestion = replace(
        suggestion, definition=suggestion.definition.changed(encoding=encoding or suggestion.definition.encoding)
    )
    if on:
        suggestion = _with_index(suggestion, on, f"Everyone is taken as screened on {on}.")
    elif suggestion.needs_index and (parts := [*suggestion.definition.measurements, *suggestion.definition.diagnoses]):
        index: Moment = Event(file=parts[0].file, id=parts[0].id, time=parts[0].time, via=parts[0].via)
        note = f"Each patient is taken as screened at their first row in {parts[0].file}."
        # After an error, the extraction names the cause, once there is a definition in which to put it right.
        with suppress(DataError), open_linked(suggestion.definition, folder, progress, confined, asks=False) as linked:
            if (middle := _middle(linked, parts[0])) is not None:
                index = middle
                note = f"Everyone is taken as screened on {index or 'day 0'}. Change it, if another day is meant."
        suggestion = _with_index(suggestion, index, note)
    if "exported" in suggestion.ending:
        with open_linked(suggestion.definition, folder, progress, confined, asks=False) as linked:
            suggestion = _with_export_checked(suggestion, linked)
    return suggestion


def _with_index(suggestion: Suggestion, index: Moment, note: str) -> Suggestion:
    definition = suggestion.definition.answered({"patients.index": index})
    return replace(suggestion, definition=definition, moments={**suggestion.moments, "index": note})


def _middle(linked: Linked, part: Dated) -> datetime.date | float | None:
    """None where the dates are in the future: each patient's were then shifted, and no one date suits them all."""
    events = linked.events(part, from_sample=True)
    [(middle,)] = linked.database.rows(f"SELECT median(time) FROM (FROM {events.relation} LIMIT 1000000)")
    if events.kind != "dates" or middle is None:
        return 0.0
    return date_of(middle).replace(day=1) if date_of(middle) <= datetime.date.today() else None


def _with_export_checked(suggestion: Suggestion, linked: Linked) -> Suggestion:
    """A layout's day of the export gives way to the last in the files, if many rows come after it."""
    if (given := suggestion.ending["exported"]) != LATEST:
        later = record_span(linked, "max") - times_of(linked, given, "exported")
        if np.mean(later > 30 * DAY) <= _MOST_AFTER_EXPORT:
            return suggestion
    latest = latest_time(linked)
    definition = suggestion.definition
    return replace(
        suggestion,
        definition=definition.answered({"outcome.exported": latest}) if definition.outcome else definition,
        ending={**suggestion.ending, "exported": latest},
        notes=[*suggestion.notes, f"The files are taken to have been made on {latest}, the last date in them."],
    )


def outcome_entries(
    suggestion: Suggestion, folder: Path, progress: Progress, confined: bool = False
) -> list[CodeCount]:
    """What could be the outcome. Questions are left for the extraction, which asks them all at once."""
    with open_linked(suggestion.definition, folder, progress, confined, asks=False) as linked:
        return catalogue(linked, [source for source, _ in suggestion.fields])


def _likeliest(entries: list[CodeCount], suggestion: Suggestion) -> CodeCount | None:
    """Dementia if it is there. Of a field's answers, the highest, which is mostly the worst."""
    fields = [source for source, _ in suggestion.fields]
    tests = {part.file for part in suggestion.definition.measurements}
    is_among_tests = any(part.file in tests and not part.names for part in suggestion.definition.diagnoses)

    def fit(entry: CodeCount) -> tuple[bool, bool, bool, str, int]:
        answer = entry.code if entry.source else ""
        return entry.code == "dementia", says(entry.label, "dement"), not says(entry.label, DEATH), answer, entry.new

    offered = [each for each in entries if each.source in fields or not (each.source or is_among_tests)]
    return max((entry for entry in offered if entry.new), key=fit, default=None)


def suggest_definition(
    place: str | Path,
    progress: Progress | None = None,
    *,
    on: datetime.date | None = None,
    encoding: str | None = None,
    layout: str | Path | None = None,
) -> Suggestion:
    """Draft a definition for a folder, a zip or one long file. Its paths start from the folder, or beside the file.

    ``on`` is the index date for everyone, and ``layout`` a file that describes a hospital's own layout.

    Examples
    --------
    >>> suggestion = clinml.suggest_definition(clinml.write_linked_sample("linked").parent)
    >>> suggestion.definition.patients.index, suggestion.definition.outcome.groups
    ('index_date', ('dementia',))
    """
    place = Path(place)
    folder = base_folder(place)
    progress = progress or Progress()
    surveys, problems = survey_files(place, progress, encoding=encoding)
    own = [Path(layout)] if layout else []
    if own and not next(layouts(own)).draft(surveys):
        raise DataError(f"These files lack a table that {layout} needs. Check its [tables] against their headers.")
    suggestion = draft(surveys, folder, progress, on=on, encoding=encoding, own_layouts=own)
    definition = suggestion.definition
    notes = [*suggestion.notes, *suggestion.moments.values(), *problems]
    if definition.outcome is None:
        try:
            best = _likeliest(outcome_entries(suggestion, folder, progress), suggestion)
            definition = suggestion.with_outcome([best] if best else []) if best or suggestion.died else definition
        except DataError as error:
            notes.append(str(error))
        if outcome := definition.outcome:
            notes.append(f"The outcome, {outcome.label}, is only a guess. Put your own under [outcome].")
        else:
            notes.append("There is no [outcome] yet.")
    return replace(suggestion, definition=definition, notes=notes)
