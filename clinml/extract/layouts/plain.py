"""Plain files, told apart by their columns. Each guess is tested against the rows, and asked if it is not clear."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from clinml.base import DataError
from clinml.extract.definition import Dated, Definition, Diagnoses, Event, Measurements, Patients
from clinml.extract.layouts.dated_files import TIME, DatedFile
from clinml.extract.layouts.ids import IdColumn, candidates, link, list_of_patients
from clinml.extract.layouts.suggestion import PLAIN, Suggestion
from clinml.extract.layouts.survey import BIRTH, DEATH, END, INDEX, Survey, says

Kind = Literal["patients", "measurements", "diagnoses", "drugs", "unused"]
_JOINED = r"regist|^reg ?start|coverage|member|insur"
_LIFETIME = 25 * 365  # days; a column that is this long before most patients' first rows is their birth
_SOON = 30  # days; results come in for a while after a death or a last visit
_FEW = 0.1  # of the patients
_MEANINGS = {"index": "the day of screening", "follow_up_end": "the end of follow-up", "died": "death"}


def _own_columns(survey: Survey, id: str) -> list[str]:
    """In a long file, those that never differ between a patient's rows."""
    filled = survey.rows.where(survey.rows != "")
    differs = filled.groupby(survey.rows[id].to_numpy()).nunique().max() > 1
    return [each for each in survey.headers if each != id and not differs[each]]


class _Moments:
    """What the dates in the list of patients are. A header is believed unless the patients' rows contradict it."""

    def __init__(self, survey: Survey, id: str, own: list[str], events: pd.Series) -> None:
        self.survey = survey
        self.unsure: dict[str, tuple[str, ...]] = {}
        spans = events.groupby(level=0).agg(["min", "max"]).reindex(survey.rows[id]).set_axis(survey.rows.index)
        self._first, self._last = spans["min"], spans["max"]
        self._free = [each for each in own if each in survey.dates and survey.days(each).notna().any()]
        numbers = [each for each in own if each in survey.numbers]
        years = [each for each in numbers if survey.cells(each).str.fullmatch(r"(18|19|20)\d\d(\.0)?").all()]
        self.birth = self._take(survey.named(BIRTH, self._free) or survey.named(BIRTH, years))
        self.died = survey.death(id, own)
        self._take(self.died.time if isinstance(self.died, Event) else self.died)
        if isinstance(self.died, str) and self.died in survey.dates and self._share_after(self.died) > 0.5:
            self.unsure["died"] = (self.died, "")
        self.start = self._take(survey.named(_JOINED, [each for each in self._free if not says(each, END)]))
        blank = [each for each in own if not len(survey.cells(each)) and says(each, f"{TIME}|{_JOINED}")]
        ends = [each for each in self._free if says(each, END) and self._share_after(each) < 0.5]
        ends = ends or [each for each in numbers if says(each, END) and says(each, f"futime|{TIME}|^follow up$")]
        ends = ends or [
            each
            for each in (*own, *blank)
            if says(each, END) and (each in survey.dates or each in blank) and each not in self._free
        ]
        self.end = self._one_of("follow_up_end", ends)
        indexes = [each for each in self._free if says(each, "index")] or [e for e in self._free if says(e, INDEX)]
        self.index = self._one_of("index", indexes) or survey.named(r"^index( days?)?$", numbers)
        self._by_rows([each for each in self._free if not says(each, f"icd|diagnos|event|outcome|{END}|{DEATH}")])

    def _take(self, header: Any) -> Any:
        self._free = [each for each in self._free if each != header]
        return header

    def _one_of(self, setting: str, headers: list[str]) -> str | None:
        if headers[1:]:
            self.unsure[setting] = tuple(headers)
        for header in headers:
            self._take(header)
        return next(iter(headers), None)

    def _share_after(self, header: str) -> float:
        """Of the patients who have this date and any row, those with a row well after it."""
        later = (self._last - self.survey.days(header)).dropna()
        return float((later > _SOON).mean()) if len(later) else 0.0

    def _by_rows(self, dates: list[str]) -> None:
        """For headers that say nothing."""
        days = self.survey.days
        dates.sort(key=lambda header: days(header).median())
        if not self.birth and dates and (self._first - days(dates[0])).median() > _LIFETIME:
            self.birth = dates.pop(0)
        whole = [each for each in dates if days(each).notna().mean() > 1 - _FEW]
        if not self.end and whole and self._share_after(whole[-1]) < _FEW and (self.index or whole[1:]):
            self.end = whole.pop()
        if not self.index:
            self.index = self._one_of("index", whole)
        partial = [each for each in dates if days(each).isna().mean() >= _FEW and self._share_after(each) < _FEW]
        if not self.died and partial:
            self.died, self.unsure["died"] = partial[0], (*partial, "")


def _event_days(parts: Sequence[Dated], surveys: Mapping[str, Survey]) -> pd.Series:
    """By patient ID."""
    dated = [(surveys[part.file], part) for part in parts if part.time in surveys[part.file].dates]
    days = [survey.days(str(part.time)).set_axis(survey.rows[part.id]) for survey, part in dated]
    return pd.concat(days) if days else pd.Series(dtype=float)


def _death_file(survey: Survey, id: str) -> Event | None:
    """A register of deaths, with a row for each."""
    time = survey.named(DEATH, survey.dates) or (survey.dates[0] if says(survey.stem, DEATH) and survey.dates else None)
    is_register = time and survey.is_unique(id) and len(survey.dates) == 1
    return Event(file=survey.file, id=id, time=time, status=()) if time and is_register else None


def plain(surveys: list[Survey], given: Mapping[str, Kind]) -> Suggestion:
    """``given`` overrules the guess at what a file is."""
    surveys = [survey for survey in surveys if given.get(survey.file) != "unused"]
    chosen = [survey for survey in surveys if given.get(survey.file) == "patients"]
    found = list_of_patients(chosen or [survey for survey in surveys if survey.file not in given], surveys)
    if found is None and chosen and (ids := candidates(chosen[0])):
        found = chosen[0], ids[0]
    notes: list[str] = []
    unsure: dict[str, tuple[str, ...]] = {}
    sections: dict[str, list[Any]] = {"measurements": [], "diagnoses": []}
    register = None
    for survey in surveys:
        if found and survey is found[0]:
            continue
        id = link(survey, *found) if found else next(map(IdColumn, candidates(survey)), None)
        if id is None:
            notes.append(f"{survey.file} is not used: none of its columns holds the patients' IDs.")
            continue
        if survey.file not in given and (deaths := _death_file(survey, id.header)):
            register = deaths
            continue
        file = DatedFile(survey, id.header, tuple(each for each in surveys if each is not survey))
        kind = given.get(survey.file) or file.kind
        tests = (file.long_measurements or file.wide_measurements) if kind == "measurements" else None
        own: Sequence[Measurements | Diagnoses] = [tests] if tests else []
        own = file.coded(kind == "drugs") if kind in ("diagnoses", "drugs") else own
        if not own:
            notes.append(f"{survey.file} is not used: it needs a column of times, and one of results or codes.")
        section = "measurements" if tests else "diagnoses"
        for part in own:
            sections[section].append(part)
            rivals = {"id": id.rivals and (id.header, *filter(None, id.rivals)), "time": file.rival_times}
            unsure |= {f"{section}.{len(sections[section])}.{name}": among for name, among in rivals.items() if among}
    parts = [*sections["measurements"], *sections["diagnoses"]]
    if not parts:
        raise DataError(
            "None of these files has a patient ID, a time, and a result or a code on each row. A table that already "
            "has one row for each patient needs no extraction."
        )
    by_name = {survey.file: survey for survey in surveys}
    if found is None:
        found = by_name[parts[0].file], parts[0].id
        notes.append(f"There is no list of patients, so they are all those in {found[0].file}.")
    patients, moments = _patients(*found, parts, by_name, notes)
    ending = {"follow_up_end": moments.end, "died": moments.died or register}
    taken = {}
    for setting, moment in ({"index": moments.index} | ending).items():
        if moment:
            where = f"'{moment.time}' in {moment.file}" if isinstance(moment, Event) else f"'{moment}'"
            taken[setting] = f"{where} is taken as {_MEANINGS[setting]}."
    if among := moments.unsure.pop("index", None):
        unsure["patients.index"] = among
    definition = Definition(patients=patients, unsure=unsure).changed(**sections)
    return Suggestion(PLAIN, definition, notes, not moments.index, ending, moments.unsure, moments=taken)


def _patients(
    survey: Survey, id: str, parts: Sequence[Dated], surveys: Mapping[str, Survey], notes: list[str]
) -> tuple[Patients, _Moments]:
    used = [value for part in parts if part.file == survey.file for _, value in part]
    own = [each for each in _own_columns(survey, id) if each not in used]
    moments = _Moments(survey, id, own, _event_days(parts, surveys))
    taken = (moments.birth, moments.index, moments.end, moments.died, *survey.dates)
    rest = [each for each in own if each not in taken and len(survey.cells(each))]
    if private := list(filter(survey.identifies, rest)):
        notes.append(f"Not kept, as they may identify a patient: {', '.join(private)}.")
    keep = tuple(each for each in rest if each not in private and not says(each, f"{DEATH}|{END}|^outcome$"))
    patients = Patients(
        file=survey.file, id=id, index=moments.index or 0, birth=moments.birth, keep=keep, history_start=moments.start
    )
    return patients, moments
