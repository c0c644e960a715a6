"""Checks on a new patient's numbers. The form and a batch apply the same ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from clinml.base.arrays import Bools, Floats
from clinml.clinical.analytes import ADULT_AGE, ANY_AGE
from clinml.data.inputs import Input
from clinml.evidence.profile import LEVELS, Profile

FEWEST_TO_JUDGE_A_COLUMN = 10
_FEWEST_DISTINCT = 5  # fewer are the grades of a scale
_CONVERSION_SLACK = 1e-4  # a converted bound is not exactly the bound
_MEDIAN_FACTOR = 5.0  # half of the usual slip of ten, which leaves room for a clinic that is also sicker
_TAIL_FACTOR = 3.5  # tails are less sure than the median
_LOW_TAIL = 0.125
_HIGH_TAIL = 0.875
_SICKEST = 0.975  # the training file's own sickest patients, whom those of a sicker clinic are like
_APART_FACTOR = 2.0  # enough where the values hardly meet the training range at all
_APART_SHARE = 0.95
_MOST_TO_JUDGE_A_COLUMN = 50_000


def enough_of(values: Floats) -> Floats:
    """Of a long column, a fixed random sample, from which its median and its tails are as good as known."""
    if len(values) <= _MOST_TO_JUDGE_A_COLUMN:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_MOST_TO_JUDGE_A_COLUMN)]


def _unusual(profile: Profile, values: Floats) -> Bools:
    return (values < profile.quantiles[0]) | (values > profile.quantiles[-1])


def age_position(inputs: Sequence[Input]) -> int | None:
    return next((at for at, each in enumerate(inputs) if each.lab and each.analyte == "age"), None)


def judged_ages(inputs: Sequence[Input], profiles: Sequence[Profile], at: int, ages: Floats) -> Floats:
    """The age by which each value of the input ``at`` is judged: the patient's own, where that is known (not NaN).
    Otherwise the patient may be a child if the model was trained on children. Other patients never count."""
    lab = inputs[at].lab
    if not (lab and lab.childhood):
        return ages
    age = age_position(inputs)
    if age is not None and profiles[age].low < ADULT_AGE:
        return np.nan_to_num(ages, nan=ANY_AGE)
    profile = profiles[at]
    has_small_values = profile.low < lab.possible[0] or min(profile.quantiles, default=np.inf) < lab.plausible[0]
    return np.full(len(ages), ANY_AGE) if has_small_values else ages


def likely_units(
    each: Input, profile: Profile, values: Floats, unit: str | None, ages: Floats | None = None
) -> np.ndarray:
    """For each value that looks like another unit than ``unit``, that unit; else ''."""
    likely = np.full(len(values), "", dtype=object)
    if each.lab and unit:
        rows = np.flatnonzero(_unusual(profile, each.to_model(values, unit)))
        likely[rows] = each.lab.other_unit(values[rows], unit, None if ages is None else ages[rows])
    return likely


def doubted_units(
    inputs: Sequence[Input], profiles: Sequence[Profile], units: Mapping[int, str | None], row: Floats
) -> dict[int, str]:
    """Where some tests have moved from the training file's unit to the other system, the other unit of each value
    that has not, but could be in it. Urea of 6 is ordinary in both, so only the other tests can show the oversight."""
    moved_to_si: set[bool] = set()
    unmoved = {}
    for at, unit in units.items():
        lab = inputs[at].lab
        if not (lab and unit) or np.isnan(row[at]) or not (other := lab.counterpart(unit)):
            continue
        if unit == inputs[at].unit:
            unmoved[at] = (other, other == lab.si)
        else:
            moved_to_si.add(unit == lab.si)
    doubted = {}
    for at, (other, is_si) in unmoved.items():
        in_other_unit = inputs[at].to_model(inputs[at].from_model(row[[at]]), other)
        if is_si in moved_to_si and not outside_training(profiles[at], in_other_unit)[0]:
            doubted[at] = other
    return doubted


def stands_for_missing(each: Input, values: Floats, unit: str | None) -> Bools:
    """The values that training took as missing. In another unit, such a number may be a true result."""
    is_code = np.isin(values, each.missing_values)
    if each.lab and unit != each.unit:
        return is_code & impossible(each, values, unit)
    return is_code


def impossible(each: Input, values: Floats, unit: str | None, ages: Floats | None = None) -> Bools:
    return each.lab.impossible(values, unit, ages) if each.lab and unit else np.zeros(len(values), bool)


def training_range(profile: Profile) -> tuple[float, float]:
    slack = _CONVERSION_SLACK * max(abs(profile.low), abs(profile.high))
    return profile.low - slack, profile.high + slack


def outside_training(profile: Profile, values: Floats) -> Bools:
    """``values`` are in the model's units."""
    low, high = training_range(profile)
    return (values < low) | (values > high)


def atypical_median(each: Input, profile: Profile, values: Floats) -> float | None:
    """The median of a column in the training file's unit, if it is typical neither of cohorts nor of that file."""
    known = enough_of(values[~np.isnan(values) & (values != 0)])
    if not (each.lab and each.unit) or len(np.unique(known)) < FEWEST_TO_JUDGE_A_COLUMN:
        return None
    median = np.median(known, keepdims=True)
    is_typical = each.lab.typical_units(median[0], [each.unit]) or not _unusual(profile, each.to_model(median))[0]
    return None if is_typical else float(median[0])


def scale_factor(profile: Profile, values: Floats) -> float | None:
    """How many times the training values a column is, if it seems to be on another scale. Both are in the model's unit.

    Another unit moves every value by one factor. A sicker clinic moves the middle, but it keeps some ordinary
    patients, and its sickest are like the sickest of the training file.
    """
    here = enough_of(values[values > 0])
    training = np.array([quantile for quantile in profile.quantiles if quantile > 0])
    if len(here) < FEWEST_TO_JUDGE_A_COLUMN or min(len(np.unique(here)), len(training)) < _FEWEST_DISTINCT:
        return None
    levels = [_LOW_TAIL, 0.5, _HIGH_TAIL, _SICKEST]
    new = np.quantile(here, levels)
    old = np.interp(levels, np.linspace(LEVELS[0], LEVELS[-1], len(training)), training)
    low, median, high, sickest = new / old
    is_larger = median >= _MEDIAN_FACTOR and min(low, high, sickest) >= _TAIL_FACTOR
    is_smaller = median <= 1 / _MEDIAN_FACTOR and max(low, high) <= 1 / _TAIL_FACTOR
    if is_larger or is_smaller:
        return float(median)
    is_apart = outside_training(profile, here).mean() >= _APART_SHARE
    has_one_factor = max(low, high) / min(low, high) < np.sqrt(_APART_FACTOR)
    is_far = max(median, 1 / median) >= _APART_FACTOR
    return float(median) if is_apart and has_one_factor and is_far else None
