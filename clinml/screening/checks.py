"""Checks on a new patient's numbers. The form and a batch apply the same ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from clinml.base.arrays import Bools, Floats
from clinml.data.inputs import Input
from clinml.evidence.profile import Profile

FEWEST_TO_JUDGE_A_COLUMN = 10


def _unusual(profile: Profile, values: Floats) -> Bools:
    return (values < profile.quantiles[0]) | (values > profile.quantiles[-1])


def likely_units(each: Input, profile: Profile, values: Floats, unit: str | None) -> np.ndarray:
    """For each value that looks like another unit than ``unit``, that unit; else ''."""
    if not (each.lab and unit):
        return np.full(len(values), "", dtype=object)
    return np.where(_unusual(profile, each.to_model(values, unit)), each.lab.other_unit(values, unit), "")


def doubted_units(inputs: Sequence[Input], units: Mapping[int, str | None], row: Floats) -> dict[int, str]:
    """Where SI and conventional units are mixed, the other unit of each value that could be in either. Urea of 6 is
    ordinary in both, so only the units of the other tests can show that one was overlooked."""
    labs = {at: (lab, unit) for at, unit in units.items() if (lab := inputs[at].lab) and unit and not np.isnan(row[at])}
    others = {at: other for at, (lab, unit) in labs.items() if (other := lab.counterpart(unit))}
    if len({labs[at][0].si == other for at, other in others.items()}) < 2:
        return {}
    return {
        at: other
        for at, other in others.items()
        if labs[at][0].is_plausible(inputs[at].from_model(row[[at]], units[at]), other)[0]
    }


def impossible(each: Input, values: Floats, unit: str | None) -> Bools:
    return each.lab.impossible(values, unit) if each.lab and unit else np.zeros(len(values), bool)


def outside_training(profile: Profile, values: Floats) -> Bools:
    """``values`` are in the model's units."""
    slack = 1e-4 * max(abs(profile.low), abs(profile.high))  # a converted bound is not exactly the bound
    return (values < profile.low - slack) | (values > profile.high + slack)


def atypical_median(each: Input, profile: Profile, values: Floats) -> float | None:
    """The median of a column in the training file's unit, if it is typical neither of cohorts nor of that file."""
    known = values[~np.isnan(values) & (values != 0)]
    if not (each.lab and each.unit) or len(np.unique(known)) < FEWEST_TO_JUDGE_A_COLUMN:
        return None
    median = np.median(known, keepdims=True)
    is_typical = each.lab.typical_units(median[0], [each.unit]) or not _unusual(profile, each.to_model(median))[0]
    return None if is_typical else float(median[0])
