"""A column under audit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base import Bools, Floats, Ints, auc
from clinml.clinical import names_other_measurement
from clinml.data.columns.inputs import Input
from clinml.data.table import Column

MOST_SUBGROUPS = 30  # values of a column that may form subgroups, or split the validation
_FEWEST_FOR_AN_AUC = 5  # of each outcome
_MOST_LEVELS_TO_RATE = 20  # a number with more values is judged by its rank alone
_FOLDS = 5


@dataclass(eq=False)
class AuditedColumn:
    """``values`` and ``y`` cover the rows that have an outcome. ``y`` is None until there is one."""

    column: Column
    input: Input
    values: pd.Series
    y: Ints | None

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def levels(self) -> Ints:
        """A number from 0 for each distinct value, and -1 for a gap."""
        return pd.factorize(self.amounts if self.is_amount else self.values)[0]

    @cached_property
    def missing(self) -> Bools:
        return self.levels < 0

    @cached_property
    def distinct(self) -> int:
        return int(self.levels.max(initial=-1)) + 1

    @property
    def is_amount(self) -> bool:
        return self.values.dtype == float

    @cached_property
    def amounts(self) -> Floats:
        return self.values.to_numpy(float)

    @cached_property
    def is_recognised(self) -> bool:
        """Whether it is age, sex, or a measurement that clinicians take."""
        return bool(self.input.analyte) or names_other_measurement(self.name)

    @cached_property
    def value_auc(self) -> float:
        """How well the value alone tells the outcome: by its rank, or, if it has few levels, by each level's rate."""
        if self.y is None:
            return 0.5
        known = ~self.missing
        y = self.y[known]
        if min(np.bincount(y, minlength=2)) < _FEWEST_FOR_AN_AUC:
            return 0.5
        areas = [0.5]
        if self.is_amount:
            by_rank = auc(y, self.amounts[known])
            areas += [by_rank, 1 - by_rank]
        if not self.is_amount or self.distinct <= _MOST_LEVELS_TO_RATE:
            areas.append(_level_auc(self.levels[known], y))
        return max(areas)


def _level_auc(levels: Ints, y: Ints) -> float:
    """Each row is scored by its level's event rate in the other folds, so that many rare levels earn nothing."""
    folds = np.empty(len(y), int)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % _FOLDS
    size = levels.max() + 1
    counts = np.bincount((folds * size + levels) * 2 + y, minlength=_FOLDS * size * 2).reshape(_FOLDS, size, 2)
    areas = []
    for own in counts:
        rest = counts.sum(axis=0) - own
        rates = (rest[:, 1] + y.mean()) / (rest.sum(axis=1) + 1)
        step = np.unique(rates, return_inverse=True)[1]
        controls = np.bincount(step, own[:, 0])
        cases = np.bincount(step, own[:, 1])
        areas.append(cases @ (np.cumsum(controls) - controls / 2) / (cases.sum() * controls.sum()))
    return float(np.mean(areas))
