"""Which patients of a validation file the model has met: in its study, or when it was recalibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from clinml.base import Answer, Bools, Clarification, DataError, Floats, Ints, OpenQuestions, count
from clinml.base.findings import Finding
from clinml.data import Cohort
from clinml.data.identity import Identity, count_patients, id_keys, possible_stems
from clinml.screening.model import ScreeningModel
from clinml.screening.trace import Use
from clinml.screening.validation.linkage import Linkage, link, shifted
from clinml.study import Study

NEEDS_NEW_PATIENTS = "No new patient is left to validate on. An external test needs a file of other patients."
_DISTINCTIVE_VALUES = 5
_RARELY = 0.01  # share of different patients with equal values, up to which equal values mean the same patient
_ROUNDING = 0.02  # allows for a copy in other units, rounded as a laboratory would
_MOST_IDS_A_STEM = 30  # more are a site's patients, and not a person's visits
_MET_AS: dict[Use, str] = {
    "study": "that the model was trained and tested on",
    "training": "that the model was trained on",
    "held-out": "that were held out to test the model in its own study",
    "recalibration": "that the model was recalibrated on",
}


@dataclass(frozen=True, eq=False)
class Overlap:
    """The ``rows`` of the study's own patients, and the ``finding`` that counts them."""

    rows: Bools
    is_checked: bool
    finding: Finding | None = None


def refuse_known_file(model: ScreeningModel, source: str, readings: Sequence[Floats]) -> None:
    """Refuse a file that the model has met as a whole. ``readings`` are the sets of its rows that it may have met."""
    for trace, matrix in product(model.traces, readings):
        if trace.matches(model.inputs, matrix):
            raise DataError(
                f"{source} holds the patients {_MET_AS[trace.use]}: its means and spreads agree with theirs more "
                f"closely than other patients' could. {NEEDS_NEW_PATIENTS}"
            )


def in_study(
    study: Study | None,
    identity: Identity | None,
    matrix: Floats,
    findings: list[Finding],
    shared_ids: str | None = None,
    is_later: bool = False,
) -> Overlap:
    """The study's own patients, at any visit. Those that it held out are no external test either."""
    rows = np.zeros(len(matrix), bool)
    if study is None:
        if not is_later:
            findings.append(Finding.of("overlap-not-checked", case="model-file"))
        return Overlap(rows, is_checked=False)
    cohort = study.cohort
    known = cohort.identity
    is_distinctive = _is_distinctive(cohort)
    is_checked = is_distinctive or bool(identity and known)
    if is_distinctive:
        is_copy = _hashes(matrix).isin(_hashes(cohort.matrix)).to_numpy()
        rows |= is_copy & ((~np.isnan(matrix)).sum(axis=1) >= _DISTINCTIVE_VALUES)
    elif not (is_checked or is_later):
        findings.append(Finding.of("overlap-not-checked"))
    if identity and known:
        rows = _by_id(cohort, known, identity, matrix, rows, findings, shared_ids)
    if identity:
        rows = _with_other_visits(rows, identity.persons)
    if rows.any():
        patients = count_patients(identity.persons[rows]) if identity else int(rows.sum())
        use = "trained or tested" if len(study.final_split.test) else "trained"
        findings.append(Finding.of("overlap", count=patients, use=use))
    return Overlap(rows, is_checked, findings[-1] if rows.any() else None)


def _hashes(matrix: Floats) -> pd.Series:
    return pd.util.hash_pandas_object(pd.DataFrame(matrix).round(6), index=False)


def _is_distinctive(cohort: Cohort) -> bool:
    """Whether two different patients would hardly ever have the same values."""
    rows = pd.DataFrame({"values": _hashes(cohort.matrix), "group": cohort.groups}).drop_duplicates()
    return len(cohort.inputs) >= _DISTINCTIVE_VALUES and rows["values"].duplicated().mean() < _RARELY


def _with_other_visits(rows: Bools, keys: pd.Series) -> Bools:
    return rows | keys.isin(keys[rows].dropna()).to_numpy()


def _by_id(
    cohort: Cohort,
    known: Identity,
    identity: Identity,
    matrix: Floats,
    rows: Bools,
    findings: list[Finding],
    said: str | None,
) -> Bools:
    """``rows``, and those that share an ID with a patient of the study, where the values bear that out, or the user
    has ``said`` so."""
    strangers = np.zeros(len(rows), bool)
    is_sure = True
    for old_keys, keys in product(_spellings(known), _spellings(identity)):
        if not keys[~rows].isin(old_keys.dropna()).any():
            continue
        patients = old_keys.dropna().drop_duplicates()
        old = cohort.matrix[patients.index]
        partners = pd.Index(patients).get_indexer(keys)
        is_paired = (partners >= 0) & ~keys.duplicated().to_numpy()
        if _equal_by_chance(matrix[is_paired], old, partners[is_paired]) < _RARELY:
            rows = _with_other_visits(rows | _exact_pairs(keys, matrix, old_keys, cohort.matrix), keys)
        pending = np.flatnonzero(is_paired & ~rows)
        if not len(pending):
            continue
        if said == "different" or (said and keys is identity.persons):
            linkage = Linkage(np.full(len(pending), said == "same"), is_sure=True)
        else:
            linkage = link(cohort.inputs, matrix[pending], old, partners[pending])
        rows = _with_other_visits(rows | np.isin(np.arange(len(rows)), pending[linkage.same]), keys)
        if keys is identity.persons:
            strangers[pending] = True
            is_sure &= linkage.is_sure
    if shared := int((strangers & ~rows).sum()):
        if not is_sure:
            raise OpenQuestions([_same_people(shared)])
        findings.append(Finding.of("shared-ids", count=shared, case="said" if said else ""))
    return rows


def _same_people(patients: int) -> Clarification:
    return Clarification(
        "same-people",
        (),
        f"This file has {count(patients, 'patient')} with an ID of the study, and sex and age cannot tell whether they "
        "are the same people. Are they?",
        (
            Answer.of("Yes: leave them out of the test", shared_ids="same"),
            Answer.of("No, each hospital numbers its own patients", shared_ids="different"),
        ),
    )


def _spellings(identity: Identity) -> list[pd.Series]:
    """The keys under which a person may stand in another file. A file of one visit each does not show by itself that
    its IDs name visits, so every stem is tried."""
    ids = id_keys(identity.ids)
    stems = [id_keys(stem) for stem in possible_stems(ids) if _MOST_IDS_A_STEM * stem.nunique() >= ids.nunique()]
    spellings = [identity.persons]
    numbers = id_keys(ids.str.replace(r"^\D+(?=\d)", "", regex=True))  # another export may drop the P of P0001
    for keys in (ids, *stems, numbers):
        if not any(keys.equals(other) for other in spellings):
            spellings.append(keys)
    return spellings


def _equal(new: Floats, old: Floats) -> Bools:
    return np.asarray((np.isclose(new, old, rtol=_ROUNDING) | np.isnan(new) | np.isnan(old)).all(axis=1))


def _equal_by_chance(new: Floats, old: Floats, partners: Ints) -> float:
    return float(np.mean([_equal(new, old[strangers]) for strangers in shifted(partners, len(old))]))


def _exact_pairs(keys: pd.Series, new: Floats, old_keys: pd.Series, old: Floats) -> Bools:
    """The rows whose key and values are both those of a row of the study."""
    left, right = (pd.DataFrame({"key": each}).dropna().reset_index() for each in (keys, old_keys))
    pairs = left.merge(right, on="key")
    rows = np.zeros(len(new), bool)
    rows[pairs["index_x"][_equal(new[pairs["index_x"]], old[pairs["index_y"]])]] = True
    return rows
