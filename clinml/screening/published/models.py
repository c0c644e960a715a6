"""Between a published formula and a ScreeningModel, in both directions."""

from dataclasses import fields, replace
from importlib.metadata import version

import numpy as np

from clinml.base import DataError, Floats, Ints
from clinml.data import Roles, Table
from clinml.data.columns import LEVELS, Input, Profile, synthetic_background
from clinml.data.outcome import Outcome, TimedOutcome, Timing, outcome_from, with_stated_cut_off
from clinml.data.values import LARGEST
from clinml.evidence import Source
from clinml.evidence.metrics import UNDEFINED, Performance, Tested
from clinml.methods import Calibrator, Encoder, Filler, Pipeline
from clinml.methods.fitted import Bands, Curve, Derived, Equation, Fill, Formula, Points, Slope, is_label, quoted
from clinml.screening.model import ModelEvidence, QuestionModel, ScreeningModel
from clinml.screening.published.definition import Published
from clinml.study.design import Threshold

_MADE_UP_ROWS = 2_000
_USUAL_SHARE = 0.8  # of made-up patients who have an input's first label, which is 'No' for a yes/no


def model_of(published: Published) -> ScreeningModel:
    """The formula as a model like any other. It has no figures until it is validated.

    Examples
    --------
    >>> text = 'name = "By age"\\noutcome = "dementia"\\nrisk = "logistic(0.1 * (age - 90))"\\nthreshold = 0.2'
    >>> clinml.model_of(clinml.Published.from_toml(text)).threshold
    0.2
    """
    published.check()
    inputs, threshold = published.inputs, published.threshold or 0.0
    fills = [Fill(at, published.fill_of(each)) for at, each in enumerate(inputs) if each.name in published.missing]
    formula = Formula((), (), 0.0, inputs=inputs, risk=published.risk_text, score=published.score, fills=tuple(fills))
    none: Floats = np.zeros(0)
    no_positions: Ints = np.zeros(0, np.int64)
    filler = Filler(None, no_positions, no_positions, none, none, none, none, np.zeros(len(inputs)))
    encoder = Encoder(inputs, [], [], [], [], [], none, none, none, none)
    untested = Performance(*[UNDEFINED] * len(fields(Performance)))
    question = QuestionModel(
        label="Published formula",
        pipeline=Pipeline(filler, encoder, None, formula),
        calibrator=Calibrator(gives_score=not published.risk),
        threshold=threshold,
        threshold_rule=Threshold(rule="risk", value=threshold) if published.risk else Threshold(),
        evidence=ModelEvidence(untested, Tested(0, 0, 1.0), published.is_synthetic, []),
    )
    outcome = Outcome(published.outcome, name=published.outcome)
    if published.horizon:
        timing = Timing("follow-up time", published.horizon, published.horizon_unit)
        outcome = TimedOutcome(published.outcome, name=published.outcome, timing=timing)
    profiles = tuple(_assumed_profile(each, published) for each in inputs)
    unrelated = np.random.default_rng(0).random((_MADE_UP_ROWS, len(inputs)))
    background = synthetic_background(profiles, unrelated, 0)
    has_result = ~np.isnan(formula.predict(background))
    return ScreeningModel(
        name=published.name,
        outcome=outcome,
        questions=(question,),
        profiles=profiles,
        background=background[has_result] if has_result.any() else background,
        row_holders=(),
        versions={"clinml": version("clinml")},
        source=Source(published.source, published.population, published.to_toml()),
    )


def _assumed_profile(each: Input, published: Published) -> Profile:
    """A paper gives no patients. Its range, or else what is usual for the measurement, stands in. The spread stays
    unknown, so no file is refused for differing from it."""
    if each.categories:
        others = len(each.categories) - 1
        first = 0.5 if each.is_sex else _USUAL_SHARE if others else 1.0
        return Profile(0.0, shares=(first, *[(1 - first) / max(others, 1)] * others))
    stated = published.ranges.get(each.name)
    low, high = each.to_model(np.array(stated)) if stated else each.lab.possible if each.lab else (-LARGEST, LARGEST)
    usual = np.array([low, high] if stated else [0.0, 1.0])
    if each.lab:
        normal = [bounds for bounds in each.lab.reference.values() if np.isfinite(bounds).all()]
        typical = np.clip(normal[0] if normal else each.lab.typical, low, high)
        usual = typical if typical[0] < typical[1] else usual
    quantiles = np.geomspace(usual[0], usual[1], len(LEVELS)) if usual[0] > 0 else usual[0] + LEVELS * np.ptp(usual)
    return Profile(0.0, float(low), float(high), float(np.median(quantiles)), 0.0, tuple(quantiles.tolist()))


def risk_column_model(table: Table, roles: Roles, name: str, threshold: float, direction: int) -> ScreeningModel:
    """Another model's results, which a file already holds. For points, ``direction`` is 1 where more are worse, and
    −1 where fewer are."""
    column = table[name]
    outcome = outcome_from(table, with_stated_cut_off(table, roles))
    is_percent = "%" in (column.stated_unit, *column.cell_units())
    published = Published(
        name=f"the results in '{column.name}'",
        outcome=outcome.name or outcome.column,
        risk="" if direction else quoted(column.name) + " / 100" * is_percent,
        score="-" * (direction < 0) + quoted(column.name) if direction else "",
        threshold=threshold * (direction or 1),
        units={column.name: "%" * is_percent},
    )
    return replace(model_of(published), outcome=outcome)


def number_text(value: float) -> str:
    """A coefficient as the next term of a sum."""
    return f"{'-' if value < 0 else '+'} {abs(value):.12g}"


def as_published(model: ScreeningModel) -> Published:
    """A formula, an equation or a points card as a file that gives the same risks."""
    classifier, calibrator = model.pipeline.classifier, model.calibrator
    if model.source and isinstance(classifier, Formula):
        published = replace(Published.from_toml(model.source.definition), name=model.name, threshold=model.threshold)
        if calibrator == Calibrator(gives_score=not classifier.risk):
            return published
        inner = f"logit({classifier.risk})" if classifier.risk else "score"
        risk = f"logistic({calibrator.intercept:.12g} {number_text(calibrator.slope)} * {inner})"
        return replace(published, risk=risk, example={}, example_gives="")
    if len(model.questions) > 1 or not isinstance(classifier, Equation | Points):
        raise DataError(
            f"This model ({model.label}) is no single formula. Train a points score or an equation, for one question.",
            "--preset points or --preset equation",
        )
    shrinkage = calibrator.slope * classifier.scale
    intercept = calibrator.intercept + calibrator.slope * classifier.intercept
    inputs = {term.position: model.worded_inputs[term.position] for term in classifier.terms}
    total = " ".join(_term_text(inputs[term.position], term) for term in classifier.terms).removeprefix("+ ")
    total = " ".join([total, *map(_derived_text, model.pipeline.derived)])
    is_card = isinstance(classifier, Points)
    timing = model.outcome.timing
    numbers = {at: each for at, each in inputs.items() if not each.categories}
    return Published(
        name=model.name,
        outcome=str(model.outcome) if timing and not timing.unit else model.outcome.name or model.outcome.column,
        score=total if is_card else "",
        risk=f"logistic({intercept:.12g} {number_text(shrinkage)} * {'score' if is_card else f'({total})'})",
        threshold=model.threshold,
        horizon=timing.horizon if timing and timing.unit else None,
        horizon_unit=(timing.unit if timing else None) or "years",
        population="; ".join(model.conditions),
        is_synthetic=model.evidence.synthetic,
        units={each.name: each.unit or "" for each in numbers.values()},
        labels={each.name: each.categories for each in inputs.values() if each.categories and each.female != "Female"},
        ranges={
            each.name: (float(ends[0]), float(ends[1]))
            for at, each in numbers.items()
            if np.ptp(ends := each.from_model(np.array([model.profiles[at].low, model.profiles[at].high])))
        },
        missing={
            inputs[term.position].name: _written(inputs[term.position], term.fill)
            for term in classifier.terms
            if isinstance(term, Slope)
        },
    )


def _written(each: Input, value: float) -> float:
    return float(f"{each.from_model(np.array([value]))[0]:.8g}")


def _derived_text(each: Derived) -> str:
    text = f"({each.formula.score})"
    kept = f"min(max({text}, {each.bounds[0]:.12g}), {each.bounds[1]:.12g})" if each.bounds else text
    return f"{number_text(each.weight)} * {kept}"


def _term_text(each: Input, term: Slope | Bands) -> str:
    name = quoted(each.name)
    if isinstance(term, Slope):
        factor, offset = each.lab.units.get(each.unit or "", (1, 0)) if each.lab else (1, 0)
        texts = [f"{number_text(term.weight * factor)} * {name}", *[number_text(term.weight * offset)] * bool(offset)]
        for knot, cube in zip(term.knots, term.cubes, strict=True) if isinstance(term, Curve) else ():
            texts.append(f"{number_text(cube * factor**3)} * max({name} {number_text((offset - knot) / factor)}, 0)^3")
        return " ".join(texts)
    if each.categories:
        parts = zip(each.categories, term.values, strict=True)
        return " ".join(f"{number_text(value)} * {is_label(each.name, label)}" for label, value in parts)
    steps = zip(term.cuts, np.diff(term.values), strict=True)
    rises = (f"{number_text(step)} * ({name} >= {_written(each, cut):.8g})" for cut, step in steps)
    return " ".join([number_text(term.values[0]), *rises])
