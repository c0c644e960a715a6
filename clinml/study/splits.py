"""Outer splits, which give the reported figures, and inner folds, which choose. No split parts a patient's rows."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base.arrays import Ints
from clinml.base.errors import RecipeError, suggest
from clinml.data.cohort import MOST_SUBGROUPS, Cohort
from clinml.study.recipe import Validation


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of rows in the cohort."""

    train: Ints
    test: Ints
    label: str = ""

    @cached_property
    def key(self) -> str:
        parts = (np.sort(rows).astype(np.int64).tobytes() for rows in (self.train, self.test))
        return hashlib.sha256(b"|".join(parts)).hexdigest()


def _patients(y: Ints, groups: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """For each row its patient's number, in order of appearance; and for each patient, whether the rarer outcome
    ever occurs, coded as the outcome."""
    patient = pd.factorize(groups[rows])[0]
    rarer = int(y[rows].mean() <= 0.5)
    ever = np.bincount(patient, y[rows] == rarer) > 0
    return patient, np.where(ever, rarer, 1 - rarer)


def make_folds(y: Ints, groups: Ints, rows: Ints, folds: int, seed: int) -> list[Split]:
    """Stratified folds of patients; fewer than asked for, if some would have no event."""
    from sklearn.model_selection import KFold, StratifiedKFold

    patient, strata = _patients(y, groups, rows)
    folds = min(folds, *(len(np.unique(patient[y[rows] == value])) for value in (0, 1)))
    if folds < 2:
        raise RecipeError("A training set has fewer than 2 patients with one of the outcomes. Hold out fewer rows.")
    is_mixed = min(np.bincount(strata, minlength=2)) < folds  # nearly every patient has both outcomes
    splitter = (KFold if is_mixed else StratifiedKFold)(folds, shuffle=True, random_state=seed)
    held_out = (np.isin(patient, test) for _, test in splitter.split(strata, strata))
    return [Split(rows[~test], rows[test], str(number)) for number, test in enumerate(held_out, 1)]


def make_holdout(y: Ints, groups: Ints, rows: Ints, share: float, seed: int) -> Split:
    from sklearn.model_selection import train_test_split

    patient, strata = _patients(y, groups, rows)
    size = int(np.clip(np.ceil(share * len(strata) - 1e-9), 2, len(strata) - 2))
    stratify = strata if min(np.bincount(strata, minlength=2)) > 1 else None
    train, _ = train_test_split(np.arange(len(strata)), test_size=size, stratify=stratify, random_state=seed)
    place = pd.Index(train).get_indexer(patient)
    return Split(rows[np.argsort(place, kind="stable")[(place < 0).sum() :]], rows[place < 0], "1")


def outer_splits(cohort: Cohort, validation: Validation, seed: int) -> list[Split]:
    if validation.by:
        return _site_splits(cohort, validation.by)
    splits = random_splits(cohort.y, cohort.groups, validation, seed)
    if len(np.unique(cohort.y[np.concatenate([split.test for split in splits])])) < 2:
        raise RecipeError("The held-out patients all have one outcome. Hold out more, or use nested validation.")
    return splits


def random_splits(y: Ints, groups: Ints, validation: Validation, seed: int) -> list[Split]:
    rows = np.arange(len(y))
    if validation.scheme == "holdout":
        return [make_holdout(y, groups, rows, validation.test_share, seed)]
    return make_folds(y, groups, rows, validation.outer_folds, seed)


def _site_splits(cohort: Cohort, column: str) -> list[Split]:
    """Hold out each site in turn. A patient who is seen there is not trained on, wherever else they are seen."""
    if column not in cohort.frame or not 2 <= cohort.frame[column].nunique() <= MOST_SUBGROUPS:
        usable = [name for name in cohort.frame if 2 <= cohort.frame[name].nunique() <= MOST_SUBGROUPS]
        problem = f"Splitting by '{column}' needs a column of that name with 2 to {MOST_SUBGROUPS} values."
        raise RecipeError(f"{problem} {suggest(column, usable) if usable else ''}".strip())
    sites = cohort.frame[column].fillna("not recorded")
    splits = []
    for site in sorted(sites.unique()):
        test = np.flatnonzero(sites == site)
        splits.append(Split(np.flatnonzero(~np.isin(cohort.groups, cohort.groups[test])), test, str(site)))
    return splits
