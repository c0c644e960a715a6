"""How follow-up times are distributed, alone and in pairs. Each function takes values with NaN for gaps."""

from dataclasses import dataclass

import numpy as np

from clinml.base import Floats, Ints, auc

FEWEST_ROWS = 10
_FEWEST_BY_CHANCE = 10  # with this many exceptions expected, seeing none has a chance of about 1 in 20,000
_SLIPS = 0.03  # of the exceptions that chance would give: real files have a few mistyped dates
_FEWEST_TIES = 0.05  # of the rows
_FEWEST_TIED_VALUES = 12  # counts and grades are equal for many patients too, but at a few values
_TIES_OVER_CHANCE = 4
_LEAST_CORRELATION = 0.15
_FEWEST_DAYS = 50  # distinct values; a score has a ceiling too, but fewer steps
_MOST_AT_CLOSE = 0.05  # of those with the event
FROM_ZERO = 0.45  # lowest tenth over median: 0.2 for an even spread, and far more for ages


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def starts_from_zero(values: Floats, lowest_tenth: float = FROM_ZERO) -> bool:
    """Whether some values are small beside the median, as durations are, and as ages and most labs are not."""
    values = known(values)
    if len(values) < FEWEST_ROWS:
        return False
    lowest, low, median = np.quantile(values, [0.01, 0.1, 0.5])
    return bool(lowest >= 0 and low < lowest_tenth * median)


def has_hard_end(values: Floats, most: float = 0.45) -> bool:
    """Whether the values stop short at the top. The ratio is 0.82 for a bell curve, and 0.23 for an even spread."""
    median, high, top = np.nanquantile(values, [0.5, 0.9, 0.99])
    return bool(top - high <= most * (high - median))


def is_shorter(values: Floats, happened: Ints, least_auc: float) -> bool:
    """Whether the values are lower where the event happened: by this AUC, and by three standard errors."""
    rows = ~np.isnan(values) & (happened >= 0)
    counts = np.bincount(happened[rows], minlength=2)
    if counts.min() < FEWEST_ROWS / 2:
        return False
    area = auc(happened[rows], -values[rows])
    return bool(area >= max(least_auc, 0.5 + 3 * np.sqrt((1 / counts).sum() / 12)))


def closes_on_one_day(values: Floats, happened: Ints) -> bool:
    """Whether most without the event have the very last value, and hardly anyone with it: the day a study closed."""
    with_event, without = (known(values[happened == side]) for side in (1, 0))
    if min(len(with_event), len(without)) < FEWEST_ROWS or len(np.unique(with_event)) < _FEWEST_DAYS:
        return False
    last = without.max()
    return bool(np.mean(without == last) > 0.5 and np.mean(with_event >= last) < _MOST_AT_CLOSE)


@dataclass(frozen=True)
class Pair:
    """Two columns, on the rows that have both."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, lower: Floats, upper: Floats) -> "Pair":
        both = ~np.isnan(lower) & ~np.isnan(upper)
        return cls(lower[both], upper[both])

    @property
    def is_ordered(self) -> bool:
        """Whether the lower never exceeds the upper, although it would if the rows were shuffled."""
        exceptions = np.count_nonzero(self.lower > self.upper)
        if len(self.lower) < FEWEST_ROWS or exceptions > _SLIPS * len(self.lower):
            return False
        by_chance = np.searchsorted(np.sort(self.upper), np.sort(self.lower)).sum() / len(self.upper)
        return bool(by_chance >= _FEWEST_BY_CHANCE and exceptions <= _SLIPS * by_chance)

    @property
    def is_tied(self) -> bool:
        """Whether they are equal for many patients, at many values, but not for all, and not by chance."""
        equal = self.lower == self.upper
        if not _FEWEST_TIES * len(equal) <= equal.sum() < len(equal):
            return False
        if len(np.unique(self.lower[equal])) < _FEWEST_TIED_VALUES:
            return False
        upper = np.sort(self.upper)
        lower = np.sort(self.lower)
        by_chance = (np.searchsorted(upper, lower, "right") - np.searchsorted(upper, lower)).sum() / len(upper)
        return bool(equal.sum() >= _TIES_OVER_CHANCE * by_chance or self.is_ordered)

    @property
    def ends_far_earlier(self) -> bool:
        """An event can come at any point of follow-up. A day's lowest lab result stays near its highest."""
        early = (self.lower < self.upper) & (self.lower >= 0)
        return bool(early.any() and np.quantile(self.lower[early] / self.upper[early], 0.25) < 0.5)

    @property
    def grows_with_the_lower(self) -> bool:
        """Whether the gap is wider where the values are larger, as between a mean and a peak. Follow-up is not."""
        gaps = self.upper - self.lower
        return bool(np.mean((gaps - gaps.mean()) * self.lower) > _LEAST_CORRELATION * gaps.std() * self.lower.std())

    @property
    def is_one_clock(self) -> bool:
        """Whether they are two ages or two day numbers: the gap between them is a duration."""
        return self.is_ordered and starts_from_zero(self.upper - self.lower, lowest_tenth=0.6)
