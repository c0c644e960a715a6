"""Nearest-neighbour imputation that never builds the distance matrix."""

from typing import Any, Self

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from clinml.base.arrays import Floats, Ints

_BLOCK = 256


class NeighbourImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Gives the values of scikit-learn's ``KNNImputer``, faster. Of equally near donors, the first is taken.

    Parameters
    ----------
    n_neighbors : int
        The number of donors whose values are averaged.
    max_donors : int or None
        With more training rows than this, a random sample of them is kept.
    random_state : int, RandomState or None
        Draws that sample.

    Examples
    --------
    >>> import numpy as np
    >>> NeighbourImputer(1).fit([[1, 10], [5, 50]]).transform([[4, np.nan]])
    array([[ 4., 50.]])
    """

    def __init__(self, n_neighbors: int = 2, max_donors: int | None = None, random_state: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.max_donors = max_donors
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        self.means_ = np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1)
        if self.max_donors and len(X) > self.max_donors:
            X = X[np.sort(check_random_state(self.random_state).choice(len(X), self.max_donors, replace=False))]
        self.donors_ = X.copy()
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False, copy=True, order="C")
        # The compiled loop checks no bounds, and the donors may have come from a file.
        if self.n_neighbors < 1 or self.donors_.shape[1:] != X.shape[1:] or self.means_.shape != X.shape[1:]:
            raise ValueError("n_neighbors must be at least 1, and the donors must have the columns of X.")
        gaps = np.flatnonzero(np.isnan(X).any(axis=1))
        if len(gaps):
            padded = np.pad(self.donors_, ((0, -len(self.donors_) % _BLOCK), (0, 0)), constant_values=np.nan)
            blocks = np.ascontiguousarray(padded.reshape(-1, _BLOCK, X.shape[1]).transpose(0, 2, 1))
            gaps = gaps[np.lexsort(np.isnan(X[gaps]).T)]
            _fill(X, gaps, blocks, self.means_, int(self.n_neighbors))
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(X: Floats, gaps: Ints, blocks: Floats, means: Floats, k: int) -> None:
    """Fill the rows ``gaps``, which are sorted by their pattern of gaps. ``blocks`` is block by column by donor."""
    start = 0
    while start < len(gaps):
        absent = np.isnan(X[gaps[start]])
        stop = start + 1
        while stop < min(len(gaps), start + 256) and (np.isnan(X[gaps[stop]]) == absent).all():
            stop += 1
        _fill_alike(X, gaps[start:stop], np.flatnonzero(~absent), np.flatnonzero(absent), blocks, means, k)
        start = stop


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_alike(X: Floats, rows: Ints, known: Ints, wanted: Ints, blocks: Floats, means: Floats, k: int) -> None:
    """Fill rows with the same gaps. They share each donor's count of common columns, and each block while cached."""
    nearest = np.full((len(rows), len(wanted), k), np.inf)
    values = np.zeros((len(rows), len(wanted), k))
    reach = np.full(len(rows), np.inf)
    weight, distance = np.empty(_BLOCK), np.empty(_BLOCK)
    for b in range(len(blocks)):
        block = blocks[b]
        weight[:] = 0
        for column in known:
            for d in range(_BLOCK):
                weight[d] += block[column, d] == block[column, d]
        for d in range(_BLOCK):
            weight[d] = 1 / weight[d]
        for r in range(len(rows)):
            distance[:] = 0
            for column in known:
                own, donors = X[rows[r], column], block[column]
                for d in range(_BLOCK):
                    square = (donors[d] - own) ** 2
                    distance[d] += square if square > 0 else 0.0
            limit, hits = reach[r], 0
            for d in range(_BLOCK):
                distance[d] *= weight[d]  # NaN, and so never near, with no column in common
                hits += distance[d] < limit
            for d in range(_BLOCK if hits else 0):
                if distance[d] < limit:
                    limit = 0.0
                    for w in range(len(wanted)):
                        value, place = block[wanted[w], d], k - 1
                        if value == value and distance[d] < nearest[r, w, place]:
                            while place and distance[d] < nearest[r, w, place - 1]:
                                nearest[r, w, place] = nearest[r, w, place - 1]
                                values[r, w, place] = values[r, w, place - 1]
                                place -= 1
                            nearest[r, w, place], values[r, w, place] = distance[d], value
                        limit = max(limit, nearest[r, w, k - 1])
            reach[r] = limit
    for r in range(len(rows)):
        for w in range(len(wanted)):
            found = np.isfinite(nearest[r, w]).sum()
            X[rows[r], wanted[w]] = values[r, w].sum() / found if found else means[wanted[w]]
