"""Summaries of the training rows that stand in for them: each input's spread, and a few made-up patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinml.base import SMALL, Bools, Floats
from clinml.clinical import ADULT_AGE
from clinml.data.columns.inputs import Input

LEVELS = np.linspace(0.025, 0.975, 20)
BACKGROUND_ROWS = 24
_MOST_ROWS = 5_000  # enough for correlations to about two decimals
_CONVERSION_SLACK = 1e-4  # a converted bound is not exactly the bound
_MOST_GRADES = 12  # distinct values of a scale, whose ends are no one's own
_JITTER = 0.1  # breaks the ties of an input that is constant or missing


@dataclass(frozen=True)
class Profile:
    """One input among the training rows, in the model's units. A number has ``quantiles`` at ``LEVELS``, and a
    category has ``shares``. ``low`` and ``high`` are rounded outwards."""

    missing: float
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 0.0
    quantiles: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()

    @classmethod
    def of(cls, input: Input, values: Floats, usual: Floats | None = None) -> "Profile":
        """The range is that of the ``values``. The rest is of the ``usual`` ones, where the population has others."""
        missing = float(np.isnan(values).mean())
        seen = values[~np.isnan(values)] if missing < 1 else np.zeros(1)
        known = seen if usual is None or np.isnan(usual).all() else usual[~np.isnan(usual)]
        if input.categories:
            counts = np.bincount(known.astype(int), minlength=len(input.categories))
            counts[np.setdiff1d(seen, known).astype(int)] = 1  # rare in the population, but possible
            return cls(missing, shares=tuple((counts / counts.sum()).tolist()))
        mean, sd = float(known.mean()), float(known.std())
        return cls(missing, *rounded_range(input, seen), mean, sd, tuple(np.quantile(known, LEVELS).tolist()))

    def at(self, levels: Floats) -> Floats:
        """The values at these points of the distribution, from 0 to 1."""
        if self.shares:
            return np.minimum(np.searchsorted(np.cumsum(self.shares), levels), len(self.shares) - 1).astype(float)
        return np.interp(levels, LEVELS, self.quantiles)

    @property
    def bounds(self) -> tuple[float, float]:
        slack = _CONVERSION_SLACK * max(abs(self.low), abs(self.high))
        return self.low - slack, self.high + slack

    def is_outside(self, values: Floats) -> Bools:
        return (values < self.bounds[0]) | (values > self.bounds[1])

    def is_unusual(self, values: Floats) -> Bools:
        """Outside the middle 95%."""
        return (values < self.quantiles[0]) | (values > self.quantiles[-1])

    @property
    def plausible(self) -> Floats:
        """Every category that was seen, or values across the middle 95%."""
        return np.flatnonzero(self.shares).astype(float) if self.shares else np.unique(self.quantiles)


def rounded_range(input: Input, known: Floats) -> tuple[float, float]:
    """The lowest and the highest value. One that only a few patients have moves out to the next number that is round
    in the training file's unit. It never passes zero, what is possible, or the start of adulthood."""
    low, high = float(known.min()), float(known.max())
    if len(np.unique(known)) <= _MOST_GRADES:
        return low, high
    written = input.from_model(known)
    floors = [*(input.lab.possible[:1] if input.lab else []), *([ADULT_AGE] if input.analyte == "age" else [])]
    ceilings = input.lab.possible[1:] if input.lab else []
    if np.count_nonzero(known == low) < SMALL:
        below = input.to_model(np.array([-_round_above(-written.min(), written.std())]))[0]
        low = float(max([below, *(floor for floor in floors if floor <= low)]))
    if np.count_nonzero(known == high) < SMALL:
        above = input.to_model(np.array([_round_above(written.max(), written.std())]))[0]
        high = float(min([above, *(ceiling for ceiling in ceilings if ceiling >= high)]))
    return low, high


def _round_above(value: float, spread: float) -> float:
    """The next multiple of 1, 2 or 5 times a power of ten. That step is no larger than the spread."""
    if value == 0:
        return 0.0
    widest = min(spread, -value / 2) if value < 0 else spread
    power = 10.0 ** np.floor(np.log10(widest))
    step = max(size * power for size in (1, 2, 5) if size == 1 or size * power <= widest)
    return float(f"{(np.floor(value / step + _CONVERSION_SLACK) + 1) * step:.12g}")


def profiles_of(inputs: Sequence[Input], matrix: Floats, weights: Floats | None = None) -> tuple[Profile, ...]:
    return tuple(map(Profile.of, inputs, matrix.T, in_proportion(matrix, weights).T))


def in_proportion(matrix: Floats, weights: Floats | None) -> Floats:
    """As many rows again, each about as often as its weight says."""
    if weights is None:
        return matrix
    return matrix[np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(len(matrix)) + 0.5) / len(matrix))]


def synthetic_background(profiles: Sequence[Profile], matrix: Floats, seed: int) -> Floats:
    """Made-up patients with the training rows' spreads and correlations: a Gaussian copula."""
    from scipy.special import ndtri  # slow to import, and extract never needs it

    ranks = pd.DataFrame(matrix[:: 1 + len(matrix) // _MOST_ROWS]).rank()
    normal = np.nan_to_num(ndtri(((ranks - 0.5) / ranks.count()).to_numpy()))
    random = np.random.default_rng(seed)
    mixtures = random.standard_normal((BACKGROUND_ROWS, len(normal))) @ normal / np.sqrt(len(normal))
    order = (mixtures + _JITTER * random.standard_normal(mixtures.shape)).argsort(axis=0).argsort(axis=0)
    return np.column_stack([p.at((rank + 0.5) / BACKGROUND_ROWS) for p, rank in zip(profiles, order.T, strict=True)])
