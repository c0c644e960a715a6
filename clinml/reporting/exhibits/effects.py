"""An equation in pictures: each input's effect, and a nomogram."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from clinml.base import Floats, count
from clinml.clinical import with_unit
from clinml.data.columns import plain_number
from clinml.evidence.cohort import category_words
from clinml.evidence.explanation import input_effects
from clinml.methods.fitted import Bands, Equation, Slope
from clinml.reporting.charts import MODEL, REFERENCE, Axis, Band, Chart, Dots, Exhibit, Layer, Line, joined, table_of
from clinml.screening import ScreeningModel, screening_model
from clinml.study import Study

_RISKS = np.array([0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])
_WIDEST_RATIO = 100
_MOST_SCALES = 16
_FEWEST_POINTS = 2  # of a scale that is worth drawing
_LETTER = 1.15  # its width, in points of the nomogram
_GRID = 201


def effects(study: Study) -> list[Exhibit]:
    """Curved ones come first."""
    model, exhibits = screening_model(study), []
    equation = model.pipeline.classifier
    curved = {each.position for each in equation.curves} if isinstance(equation, Equation) else set()
    for at, table in sorted(input_effects(study).items(), key=lambda item: item[0] not in curved):
        low, high = (
            max(min(table["low"].min(), 0.5), 1 / _WIDEST_RATIO),
            min(max(table["high"].max(), 2), _WIDEST_RATIO),
        )
        layers: list[Layer] = [
            Band(table["value"], table["low"].clip(low, high), table["high"].clip(low, high)),
            Line(table["value"].iloc[[0, -1]], [1, 1], colour=REFERENCE, dash="dot"),
            Line(table["value"], table["ratio"].clip(low, high)),
        ]
        up = Axis.of_ratios("Odds ratio", low, high)
        chart = Chart(Axis(with_unit(model.labels[at], model.inputs[at].unit)), up, layers)
        shape = "A curve" if at in curved else "Fitted as a straight line"
        if any(at in each.positions for each in model.pipeline.derived):
            shape = "With what is derived from it, in an otherwise typical patient"
        reading = f"{shape}, against the median, with its 95% band. It is not shrunk, and is no causal effect."
        exhibits.append(Exhibit(f"effect-{at + 1}", f"The effect of {model.labels[at]}", reading, table, chart, False))
    return exhibits


class _Scale(NamedTuple):
    """Marks, and the log-odds that each adds."""

    name: str
    texts: list[str]
    parts: Floats


def _round_values(low: float, high: float) -> Floats:
    step = 10 ** np.floor(np.log10((high - low) / 8))
    step *= next(times for times in (1, 2, 5, 10) if (high - low) / (step * times) <= 12)
    return np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0  # no −0


def _number_scales(name: str, low: float, high: float, part: Callable[[Floats], Floats]) -> Iterator[_Scale]:
    """A curve that turns has a scale for each stretch."""
    if not low < high:
        return
    grid = np.linspace(low, high, _GRID)
    turns = grid[1 + np.flatnonzero(np.diff(np.diff(part(grid)) > 0))]
    digits = 3 + int(np.log10(max(abs(high) / (high - low) / 10, 1)))
    for start, end in pairwise([low, *turns, high]):
        first, last = (plain_number(each, digits) for each in (start, end))
        texts = list(dict.fromkeys([first, *(plain_number(each, 6) for each in _round_values(start, end)), last]))
        yield _Scale(f"{name}, {first} to {last}" if len(turns) else name, texts, part(np.array(texts, float)))


def _term_scales(model: ScreeningModel, term: Slope | Bands) -> list[_Scale]:
    at = term.position
    each, profile = model.worded_inputs[at], model.profiles[at]
    if isinstance(term, Bands):
        return [_Scale(model.labels[at], list(category_words(each)), np.array(term.values))]

    def part(values: Floats) -> Floats:
        return term.apply(np.tile(each.to_model(values)[:, None], at + 1))

    low, high = each.from_model(
        np.array([profile.quantiles[0], profile.quantiles[-1]] if profile.quantiles else [0, 0])
    )
    return list(_number_scales(with_unit(model.labels[at], each.unit), low, high, part))


def _marks(row: int, texts: list[str], places: Floats) -> list[Layer]:
    """A label that would touch its neighbour goes below the line; for want of room there too, it is left out."""
    sides: tuple[list[int], list[int]] = ([], [])
    for at in np.argsort(places, kind="stable"):
        for side in sides:
            if not side or places[at] - places[side[-1]] > _LETTER * (len(texts[at]) + len(texts[side[-1]]) + 1) / 2:
                side.append(at)
                break
    layers: list[Layer] = [Line([min(places), max(places)], [row, row], colour=MODEL)]
    for side, is_below in zip(sides, (False, True), strict=True):
        own = [texts[at] for at in side]
        layers += [Dots(places[side], [row] * len(side), marker="line-ns-open", texts=own, is_below=is_below)] * bool(
            side
        )
    return layers


def _scales(model: ScreeningModel, equation: Equation) -> tuple[list[list[_Scale]], float]:
    """Those of the terms that matter most, each from 0; and the score of a patient who is at 0 on all of them."""
    groups = [_term_scales(model, term) for term in equation.terms]
    usual = [term.apply(model.background).mean() for term in equation.terms]
    for each in equation.derived:
        values = each.values(model.background)
        groups.append(list(_number_scales(each.name, values.min(), values.max(), partial(np.multiply, each.weight))))
        usual.append(each.weight * values.mean())
    parts = [np.concatenate([scale.parts for scale in group] or [np.zeros(1)]) for group in groups]
    spans = np.array([np.ptp(each) for each in parts])
    least = max(_FEWEST_POINTS * spans.max() / 100, np.sort(spans)[-_MOST_SCALES:][0], 1e-9)
    start, drawn = equation.intercept, []
    for group, own, span, mean in zip(groups, parts, spans, usual, strict=True):
        start += own.min() if span >= least else mean
        drawn += [[scale._replace(parts=scale.parts - own.min()) for scale in group]] if span >= least else []
    return drawn, start


def nomogram(model: ScreeningModel) -> Exhibit | None:
    """None for classes, whose chances no one equation gives, and where the risk hardly varies."""
    equation, calibrator = model.pipeline.classifier, model.calibrator
    if not (isinstance(equation, Equation) and equation.terms and calibrator.slope) or model.outcome.chances_add_up:
        return None
    groups, start = _scales(model, equation)
    spans = [max(scale.parts.max() for scale in group) for group in groups]
    unit = max(spans, default=1) / 100
    totals = ((logit(_RISKS) - calibrator.intercept) / calibrator.slope - start) / unit
    is_reached = (totals >= 0) & (totals <= sum(spans) / unit)
    if is_reached.sum() < 2:
        return None
    risks = _Scale(
        f"Risk{model.outcome.of_risk}", [f"{100 * each:g}%" for each in _RISKS[is_reached]], totals[is_reached]
    )
    inputs = [scale._replace(parts=scale.parts / unit) for group in groups for scale in group]
    low, high = max(risks.parts[0] - 10, 0), risks.parts[-1] + 10
    points, sums = _round_values(0, 100), _round_values(low, high)
    rows = [
        _Scale("Points", [f"{each:g}" for each in points], points),
        *inputs,
        _Scale("Total points", [f"{each:g}" for each in sums], 100 * (sums - low) / (high - low)),
        risks._replace(parts=100 * (risks.parts - low) / (high - low)),
    ]
    layers = [layer for row, scale in enumerate(rows) for layer in _marks(row, scale.texts, scale.parts)]
    chart = Chart(Axis(limits=(-6, 106), bare=True), Axis(names=[scale.name for scale in rows]), layers)
    marks = [(scale.name, *mark) for scale in (*inputs, risks) for mark in zip(scale.texts, scale.parts, strict=True)]
    left_out = len(equation.terms) + len(equation.derived) - len(groups)
    reading = joined(
        "Read each input's points off the top scale, add them up, and read the risk below the total.",
        left_out and f"It leaves out {count(left_out, 'term')} with little effect, so its risk is approximate.",
        *(f"The scale '{each.name}' is {each.formula.score}." for each in equation.derived),
        "For a value beyond a scale, use the equation.",
    )
    return Exhibit("nomogram", "Nomogram", reading, table_of(marks, "Scale", "Value", "Points"), chart, printed=False)
