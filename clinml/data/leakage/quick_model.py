"""A quick model that finds which columns the AUC rests on: cross-validated ridge regressions on some of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from clinml.base import Floats, Ints, auc
from clinml.data.columns import AuditedColumn

_MOST_ROWS = 1_500  # of each outcome
_MOST_COLUMNS = 250  # the strongest ones
_MOST_LEVELS = 20  # the commonest ones
_MOST_GRADES = 6  # a number with so few values may be a code
_FOLDS = 5
_BATCH_CELLS = 200_000
_PENALTIES = (1.0, 60.0, 1500.0)


@dataclass(frozen=True)
class Gain:
    """What some columns add to a model. ``evidence`` is the fall in its held-out squared error, in units of one
    row's: about a chi-squared statistic less twice its degrees of freedom, and so below 0 for most noise."""

    auc: float
    evidence: float


class QuickModel:
    """A model of the ``known`` columns, to which others are added. A patient's rows share a fold."""

    def __init__(self, known: Sequence[AuditedColumn], y: Ints, patients: Ints) -> None:
        classes = [np.flatnonzero(y == value) for value in (0, 1)]
        rows = np.concatenate([members[:: 1 + len(members) // _MOST_ROWS] for members in classes])
        self._y = y[rows]
        first, position = np.unique(patients[rows], return_index=True, return_inverse=True)[1:]
        self._fold = first.argsort().argsort()[position] % _FOLDS
        self._terms = cache(partial(_terms, rows=rows))
        self.know(known)

    def know(self, known: Sequence[AuditedColumn]) -> None:
        """Start from these columns instead."""
        self._known = np.hstack([np.zeros((len(self._y), 1)), *map(self._terms, _best(known))])
        centred = self._y - self._y.mean()
        self._score = self._held_out(self._known[None], centred)[0]
        self._residual = centred - self._score
        products = self._known.T @ self._known + np.eye(self._known.shape[1]) * _PENALTIES[0]
        self._explained = np.linalg.solve(products, self._known.T)
        self.auc = auc(self._y, self._score)

    @staticmethod
    def can_fit(y: Ints) -> bool:
        return bool(min(np.bincount(y, minlength=2)) >= 2 * _FOLDS)

    def gain(self, columns: Sequence[AuditedColumn]) -> Gain:
        return self.gains([columns])[0] if columns else Gain(0.0, 0.0)

    def gains(self, groups: Sequence[Sequence[AuditedColumn]]) -> list[Gain]:
        """Of each group by itself. Those with equally many terms are fitted side by side."""
        terms = [[self._terms(column) for column in _best(group)] for group in groups]
        widths = np.array([sum(part.shape[1] for part in parts) for parts in terms])
        before, gains = self._residual**2, {}
        for width in np.unique(widths):
            alike = np.flatnonzero(widths == width)
            for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * width * len(self._y) // _BATCH_CELLS)):
                # Only what the known columns do not already say, such as a later result's change from the first.
                new = np.hstack([part for at in batch for part in terms[at]])
                new = (new - self._known @ (self._explained @ new)).reshape(len(self._y), len(batch), width)
                for at, added in zip(batch, self._held_out(new.transpose(1, 0, 2), self._residual), strict=True):
                    fall = (before - (self._residual - added) ** 2).sum() / max(before.mean(), 1e-12)
                    gains[at] = Gain(auc(self._y, self._score + added) - self.auc, fall)
        return [gains[at] for at in range(len(groups))]

    def _held_out(self, terms: Floats, target: Floats) -> Floats:
        """For each table of a stack, the predictions under the penalty that does best."""
        terms = np.ascontiguousarray(terms)
        products, moments = terms.mT @ terms, target @ terms
        trials = np.zeros((len(_PENALTIES), len(terms), len(target)))
        ridges = np.multiply.outer(_PENALTIES, np.eye(terms.shape[2]))[:, None]
        for fold in range(_FOLDS):
            rows = self._fold == fold
            own = terms[:, rows]
            rest, wanted = products - own.mT @ own, moments - target[rows] @ own
            trials[:, :, rows] = (own @ np.linalg.solve(rest + ridges, wanted[None, :, :, None]))[..., 0]
        return trials[((trials - target) ** 2).sum(axis=2).argmin(axis=0), np.arange(len(terms))]


def _best(columns: Sequence[AuditedColumn]) -> Sequence[AuditedColumn]:
    if len(columns) <= _MOST_COLUMNS:
        return columns
    return sorted(columns, key=lambda column: -column.value_auc)[:_MOST_COLUMNS]


def _terms(column: AuditedColumn, rows: Ints) -> Floats:
    """A number as a line, which lets two columns be subtracted, and as a curve in its rank; a category as
    indicators; and whether it was recorded at all."""
    levels = column.levels[rows]
    known = levels >= 0
    if not known.any():
        return np.zeros((len(rows), 1))
    if column.is_amount and column.distinct > _MOST_GRADES:
        values = column.amounts[rows][known]
        ordered = np.sort(values)
        rank = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / len(values) - 1
        terms = np.column_stack([values, rank, rank**2])
    else:
        commonest = np.argsort(-np.bincount(levels[known]), kind="stable")[:_MOST_LEVELS]
        terms = levels[known, None] == commonest[: 1 if column.distinct == 2 else None]
    whole = np.zeros((len(rows), terms.shape[1]))
    whole[known] = (terms - terms.mean(axis=0)) / np.maximum(terms.std(axis=0), 1e-12)
    return whole if known.all() else np.column_stack([whole, (known - known.mean()) / known.std()])
