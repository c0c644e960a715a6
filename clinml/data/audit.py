"""Reasons to leave a column out by default. To add one, write it here under ``@check``.

Checks run in order, and the first that gives a reason decides. Each can be overruled with ``--keep``.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.arrays import Bools, Ints, auc
from clinml.clinical.recognition import names_other_lab, squash
from clinml.data.identity import is_row_number, looks_like_codes, named_as_id
from clinml.data.inputs import Input
from clinml.data.table import Column

LEAK_AUC = 0.93
LEAK_AUC_FOR_A_LAB = 0.99
STRONG_AUC = 0.85
MOST_CATEGORIES = 100
_FOLLOW_UP = re.compile(
    r"(d|fu|surv|survival|event|obs|censor|censoring|os|pfs|dfs|rfs)?time(in)?(days|weeks|months|years)?"
    r"|(os|pfs|dfs|rfs|fu|surv|survival)(days|weeks|months|years)|(time|days|weeks|months|years)(to|until)(?!tal).+"
    r"|.*followup.*|.*lengthofstay.*|s?los(days)?|tte|survival"
)


@dataclass
class Suspect:
    """A column under audit. ``values`` and ``y`` cover the rows that have an outcome; ``y`` is None without one."""

    column: Column
    input: Input
    values: pd.Series
    y: Ints | None

    @cached_property
    def missing(self) -> Bools:
        return self.values.isna().to_numpy()

    @cached_property
    def distinct(self) -> int:
        return int(self.values.nunique())

    @cached_property
    def value_auc(self) -> float:
        """How well the value alone tells the outcome: by its rank, or, if it has few levels, by each level's rate."""
        if self.y is None or min(np.bincount(self.y[~self.missing], minlength=2)) < 5:
            return 0.5
        values, y = self.values[~self.missing], self.y[~self.missing]
        by_rank = 0.5 if self.input.categories else auc(y, values.to_numpy(float))
        by_level = _level_auc(pd.factorize(values)[0], y) if self.input.categories or self.distinct <= 20 else 0.5
        return max(by_rank, 1 - by_rank, by_level)

    @property
    def leak_limit(self) -> float:
        return LEAK_AUC_FOR_A_LAB if self.input.analyte or names_other_lab(self.column.name) else LEAK_AUC


def _level_auc(levels: Ints, y: Ints) -> float:
    """Each row is scored by its level's event rate in the other folds, so that many rare levels earn nothing."""
    folds = np.empty(len(y), int)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % 5
    areas = []
    for fold in range(5):
        rest = folds != fold
        events, rows = (np.bincount(levels[rest], w, levels.max() + 1) for w in (y[rest], None))
        areas.append(auc(y[~rest], ((events + y.mean()) / (rows + 1))[levels[~rest]]))
    return float(np.mean(areas))


@dataclass(frozen=True)
class Check:
    code: str
    remedy: str
    meaning: str
    reason: Callable[[Suspect], str | None]


CHECKS: list[Check] = []


def check(code: str, remedy: str) -> Callable[[Callable[[Suspect], str | None]], Check]:
    def register(reason: Callable[[Suspect], str | None]) -> Check:
        CHECKS.append(Check(code, remedy, inspect.getdoc(reason) or "", reason))
        return CHECKS[-1]

    return register


@check("identifier", "Keep it only if it is a measurement. If it identifies patients, choose it as the ID.")
def identifier(suspect: Suspect) -> str | None:
    """An ID, a name or a row number, by its header or its values."""
    column = suspect.column
    if is_row_number(column):
        return "it numbers the rows"
    is_unique = suspect.distinct > 0.9 * (~suspect.missing).sum()
    return "it is an identifier" if named_as_id(column) or (is_unique and looks_like_codes(column)) else None


@check("mostly-missing", "Keep it if the few values matter, or restrict the file to the patients who have it.")
def mostly_missing(suspect: Suspect) -> str | None:
    """Over 90% of the values are missing."""
    return f"it is {suspect.missing.mean():.0%} missing" if suspect.missing.mean() > 0.9 else None


@check("constant", "Nothing. If an empty cell means 'no', write that in the file.")
def constant(suspect: Suspect) -> str | None:
    """Every patient has the same value."""
    return "it has only one value" if suspect.distinct <= 1 else None


@check("date", "Turn it into something known at screening, such as age. A period can also split the validation.")
def date(suspect: Suspect) -> str | None:
    """Dates, as text or as numbers under a header that says so."""
    by_name = {"date", "dob", "timestamp", "datetime", "birthdate", "datum"} & set(suspect.column.words)
    return "it holds dates" if suspect.column.kind == "date" or (by_name and suspect.distinct > 2) else None


@check("follow-up-time", "Keep it only if it is known on the day of screening.")
def follow_up_time(suspect: Suspect) -> str | None:
    """Time to the event, length of follow-up or length of stay, by its header."""
    if suspect.distinct > 2 and _FOLLOW_UP.fullmatch(squash(suspect.column.name)):
        return "it looks like a follow-up time, which is not known until after the outcome"
    return None


@check("free-text", "Recode it into a few categories.")
def free_text(suspect: Suspect) -> str | None:
    """Over 100 different labels, or over 10 that mostly appear once or twice."""
    is_scattered = suspect.distinct > max(10, 0.4 * (~suspect.missing).sum())
    if suspect.input.categories and (suspect.distinct > MOST_CATEGORIES or is_scattered):
        return f"it is free text, with {suspect.distinct:,} different values"
    return None


@check("leak", "Keep it only if it is known before the diagnosis, and is no part of the diagnosis.")
def leak(suspect: Suspect) -> str | None:
    """Its value alone has an AUC of 0.93 or more; 0.99 for a recognised lab."""
    if suspect.value_auc >= suspect.leak_limit:
        return f"it all but gives the outcome (AUC {suspect.value_auc:.2f} alone). Is it known before the diagnosis?"
    return None


@check("leak-by-missingness", "Keep it only if the test is ordered before anyone knows the outcome.")
def leak_by_missingness(suspect: Suspect) -> str | None:
    """Whether it was recorded at all has an AUC of 0.93 or more; 0.99 for a recognised lab."""
    area = 0.5 if suspect.y is None else auc(suspect.y, suspect.missing.astype(float))
    if max(area, 1 - area) >= suspect.leak_limit:
        return (
            f"whether it was recorded all but gives the outcome (AUC {max(area, 1 - area):.2f}). "
            "Is it known before the diagnosis?"
        )
    return None
