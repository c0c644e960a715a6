"""Which rows belong to one patient, so that no split parts them."""

import re

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from clinml.arrays import Ints
from clinml.clinical.recognition import recognise, squash
from clinml.data.table import Column
from clinml.errors import DataError, count
from clinml.findings import Finding

_PERSON = r"(?:patient|pat|pt|subject|subj|participant|person|individual|member|respondent|paciente)"
_PERSON_HEADER = re.compile(
    rf"(?:id|unique)?{_PERSON}(?:id|no|nr|nbr|num|number|code|key|identifier|name)?"
    r"|mrn|hn|pid|ptid|rid|eid|seqn|usubjid|nhsnumber|medicalrecordnumber|hospitalnumber"
)
_RECORD_HEADER = re.compile(
    r"(?:case|study|record|sample|visit|encounter|row|serial|chart|scan)(?:id|no|nr|num|number)"
    r"|id|uid|uuid|rownames|unnamed\d+|(?:first|last|full|sur)?name"
)
_PLACES = {"site", "hospital", "centre", "center", "clinic", "ward", "doctor", "physician", "provider", "type"}
_FEWEST_PATIENTS = 20


def named_as_id(column: Column) -> bool:
    name = squash(column.name)
    by_word = column.words[-1:] in (["id"], ["identifier"]) or column.words[:1] == ["id"]
    return column.levels.max() > 1 and bool(by_word or _PERSON_HEADER.fullmatch(name) or _RECORD_HEADER.fullmatch(name))


def is_row_number(column: Column) -> bool:
    """Whole numbers, all different, that count up in the file or would if it were sorted."""
    if column.kind != "numeric" or len(column.codes) < 10 or column.levels.max() + 1 < len(column.codes):
        return False
    values = column.numbers
    if (values % 1).any() or recognise(column.name):
        return False
    return bool((np.diff(np.sort(values)) == 1).mean() >= 0.8 or (len(values) >= 30 and (np.diff(values) > 0).all()))


def looks_like_codes(column: Column) -> bool:
    """Many different values, such as 'OAS2_0001' or '40012345', that are labels and not amounts."""
    distinct = column.levels.max() + 1
    if distinct < max(_FEWEST_PATIENTS, (~column.missing).sum() / 100) or recognise(column.name):
        return False
    if column.kind == "categorical":
        return bool(np.mean(column.cells.str.fullmatch(r"\S*\d\S*")) > 0.9)
    return (
        column.kind == "numeric" and bool(np.mean(column.cells.str.fullmatch(r"\d{6,}")) > 0.9) and _unrounded(column)
    )


def _unrounded(column: Column) -> bool:
    """IDs have one length and any last digit, which counts and costs don't."""
    return column.cells[column.cells != ""].str.len().nunique() == 1 and np.mean(column.cells.str.endswith("0")) < 0.3


def _repeats(column: Column) -> bool:
    return bool(column.levels.max() + 1 < (column.levels >= 0).sum())


def _has_witness(patients: Ints, others: list[Column]) -> bool:
    """Whether some column, such as sex, stays the same within these patients but not from one to the next."""
    order = np.argsort(patients, kind="stable")[(patients < 0).sum() :]
    same_patient = np.diff(patients[order]) == 0
    for other in others:
        levels = other.levels[order]
        known, steps = (levels[1:] >= 0) & (levels[:-1] >= 0), np.diff(levels)
        within, between = steps[known & same_patient], steps[known & ~same_patient]
        by_chance = len(within) * (between != 0).mean() if len(between) >= 10 else 0  # changes, were these no patients
        is_steady = by_chance >= 9 and (within != 0).mean() < 0.02
        # Between patients it must go both up and down. An age band, beside age, only goes up.
        if is_steady and min((between > 0).mean(), (between < 0).mean()) > 0.08:
            return True
    return False


def _numbers_patients(column: Column) -> bool:
    """Whole numbers that are dealt out one after another, or that stand in blocks."""
    distinct = column.levels.max() + 1
    if column.kind != "numeric" or distinct < _FEWEST_PATIENTS or recognise(column.name):
        return False
    values = column.readings.values(".")
    values, filled = values[~np.isnan(values)], column.levels[column.levels >= 0]
    in_blocks = np.count_nonzero(np.diff(filled)) + 1 == distinct
    return not (values % 1).any() and (in_blocks or distinct >= 0.8 * (np.ptp(values) + 1))


def _carried_down(column: Column) -> Ints:
    return pd.Series(column.levels).where(column.levels >= 0).ffill().fillna(-1).to_numpy(np.int64)


def find_id(columns: list[Column], outcome: Column | None) -> Column | None:
    """The column that best identifies patients. One that repeats comes first, since it matters to the splits."""
    ranked = []
    for column in (each for each in columns if each is not outcome and each.kind != "empty"):
        is_person = bool(_PERSON_HEADER.fullmatch(squash(column.name))) and column.levels.max() > 1
        has_many = column.levels.max() >= min(_FEWEST_PATIENTS, len(column.codes) // 4)
        is_named = is_person or (named_as_id(column) and has_many and not _PLACES & set(column.words))
        if not (is_named or looks_like_codes(column) or _numbers_patients(column)):
            continue
        is_patchy = column.missing.mean() > 0.2
        repeats = _repeats(column) or is_patchy
        patients = column.levels if _repeats(column) else _carried_down(column)
        holds_people = repeats and (is_person or _has_witness(patients, [c for c in columns if c is not column]))
        if (is_named or holds_people) and (is_person or not (is_patchy and column.missing[0])):
            ranked.append(((not holds_people, not is_person, not repeats, column.levels.max()), column))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def patient_ids(column: Column, columns: list[Column], findings: list[Finding]) -> pd.Series:
    """Each row's ID. An ID that is written only on a patient's first row is carried down."""
    ids, blank = column.labels.astype("str"), column.missing
    if not blank.any():
        return ids
    others = [other for other in columns if other is not column]
    if not blank[0] and not _repeats(column) and _has_witness(_carried_down(column), others):
        message = f"'{column.name}' is written only on each patient's first row, and was carried down."
        findings.append(Finding("id-carried-down", message, column.name))
        return ids.ffill()
    if blank.mean() > 0.05:
        raise DataError(
            f"The patient ID '{column.name}' is empty in {count(int(blank.sum()), 'row')}, so one patient could end up "
            "on both sides of a split. Fill it in, or say that every row is a different patient (--id '')."
        )
    message = f"'{column.name}' is empty in {count(int(blank.sum()), 'row')}. Each counts as a patient of its own."
    findings.append(Finding("id-missing", message, column.name))
    return ids


def id_keys(ids: pd.Series) -> pd.Series:
    """IDs as they are compared. A spreadsheet turns 00017 into 17, and it is still the same patient."""
    return ids.str.casefold().str.replace(r"^0+(\d)", r"\1", regex=True)


def group_rows(ids: pd.Series | None, levels: Ints, findings: list[Finding]) -> Ints:
    """A number for each row, shared by the rows of one patient and by exact copies. ``levels`` is rows by columns."""
    rows = len(levels)
    keys = [] if ids is None else [pd.factorize(id_keys(ids))[0]]
    copies = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(levels), index=False))[0]
    if repeats := rows - int(copies.max()) - 1:
        chance = np.prod([np.sum((np.bincount(column + 1) / rows) ** 2) for column in levels.T])
        if rows * chance < 1:
            keys.append(copies)
            message = f"Exact copies of another row: {repeats:,}. Copies stay on one side of every split."
            findings.append(Finding("duplicate-rows", message))
        else:  # with a few yes/no columns, different patients have equal rows; joining them would bias the splits
            message = "The columns have so few values that different patients have equal rows. These are not joined."
            findings.append(Finding("equal-rows", message))
    links = coo_array((rows, rows))
    for key in keys:
        known = np.flatnonzero(key >= 0)
        first = known[np.unique(key[known], return_index=True)[1]]
        links = links + coo_array((np.ones(len(known)), (known, first[key[known]])), shape=(rows, rows))
    return connected_components(links, directed=False)[1].astype(np.int64)
