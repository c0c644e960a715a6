"""The checks on a typed number, as a table that another system can look up."""

from dataclasses import dataclass

import numpy as np

from clinml.base.arrays import Floats
from clinml.clinical.analytes import ADULT_AGE
from clinml.screening.checks import impossible, judged_ages, likely_units
from clinml.screening.model import ScreeningModel

IMPOSSIBLE = "impossible"


@dataclass(frozen=True)
class Zones:
    """What is wrong with a value: '' for nothing, the unit that it looks like, or ``IMPOSSIBLE``.

    ``verdicts`` has a row for an unknown age, then one below each of ``ages``, and one above them all. Its columns
    run below the first of ``edges``, at it, between it and the next, and so on.
    """

    ages: list[float]
    edges: list[float]
    verdicts: list[list[str]]


def zones(model: ScreeningModel, at: int, unit: str) -> Zones:
    """Asks the form's own checks, at and between every number where their answer can change."""
    each = model.inputs[at]
    profile = model.profiles[at]
    if (lab := each.lab) is None:
        return Zones([], [], [[""], [""]])
    bounds = [*lab.plausible, *lab.possible, *(band.lowest for band in lab.childhood)]
    bounds += [profile.quantiles[0], profile.quantiles[-1]]
    ordinary = np.ravel(lab.ordinary_ranges)
    converted = [each.from_model(np.array(bounds, float), unit)]
    converted += [lab.convert(ordinary, lab.unit, other) for other in (lab.unit, *lab.common)]
    edges = np.unique(np.concatenate(converted))
    edges = edges[np.isfinite(edges)]
    ages = [float(band.under) for band in lab.childhood]
    values = _around(edges)
    verdicts = []
    for age in (np.nan, *([0.0, *ages] if ages else [ADULT_AGE])):
        judged = judged_ages(model.inputs, model.profiles, at, np.full(len(values), age))
        other = likely_units(each, profile, values, unit, judged)
        verdicts.append(np.where((other == "") & impossible(each, values, unit, judged), IMPOSSIBLE, other).tolist())
    return Zones(ages, edges.tolist(), verdicts)


def _around(edges: Floats) -> Floats:
    values = np.empty(2 * len(edges) + 1)
    values[1::2] = edges
    values[::2] = np.r_[edges[0] - 1, (edges[:-1] + edges[1:]) / 2, edges[-1] + 1]
    return values
