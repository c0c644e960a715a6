"""The allowance for values that were filled in.

A patient with the median in every gap looks more ordinary than the patients with those gaps are. With half of the form
empty, that halves the mean risk of a rare outcome. The right risk is the mean over what the gaps might hold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clinml.arrays import Floats

_PROBES = 2_000
_MOST_HIDDEN = 0.75  # with fewer inputs left than this allows, a patient gets no risk


@dataclass
class Allowance:
    """For each input, the mean and the variance of what knowing it adds to the log-odds."""

    mean: Floats
    variance: Floats

    @classmethod
    def fit(cls, scores: Callable[[Floats], Floats], X: Floats, seed: int) -> "Allowance":
        """Hide inputs of training rows at random, and regress the change in ``scores`` on which were hidden."""
        random = np.random.default_rng(seed)
        X = X[random.permutation(len(X))[:_PROBES]]
        rows = np.arange(_PROBES) % len(X)
        hidden = (random.random(X[rows].shape) < random.uniform(0, _MOST_HIDDEN, (_PROBES, 1))) & ~np.isnan(X[rows])
        change = scores(X)[rows] - scores(np.where(hidden, np.nan, X[rows]))
        mean = _shared_out(change, hidden.astype(float))
        squares = (change - hidden @ mean) ** 2
        variance = np.maximum(_shared_out(squares, hidden.astype(float)), 0)
        return cls(mean, variance * squares.sum() / ((hidden @ variance).sum() or 1))

    def apply(self, scores: Floats, unknown: Floats) -> Floats:
        """The log-odds of the mean risk, by the probit approximation (MacKay 1992). A full row is left as it is."""
        return (scores + unknown @ self.mean) / np.sqrt(1 + np.pi / 8 * (unknown @ self.variance))


def _shared_out(totals: Floats, hidden: Floats) -> Floats:
    """Each input's part in the rows' totals, shrunk toward equal parts. A row that hides more is noisier."""
    equal = totals.sum() / (hidden.sum() or 1)
    weighted = hidden.T / np.maximum(hidden.sum(axis=1), 1)
    return equal + np.linalg.solve(
        weighted @ hidden + 5 * np.eye(hidden.shape[1]), weighted @ (totals - equal * hidden.sum(axis=1))
    )
