"""A plain-data model as arithmetic on a graph. Each function mirrors the record that it takes.

``tests/test_export.py`` holds every method of the registries to its record. Values are typed loosely, because NumPy's
annotations do not know that its functions return a Value when given one.
"""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from clinml.base.errors import StoreError
from clinml.clinical.ratios import RATIOS
from clinml.data.inputs import ratio_parts
from clinml.evidence.scored import Z
from clinml.methods import adjustment, pipeline, preparation
from clinml.methods.plain import blend, hazards
from clinml.methods.plain.classifiers import Gaussian, GaussianClasses, Linear, Network
from clinml.methods.plain.networks import GATES, RecurrentNetwork, WideAndDeepNetwork
from clinml.methods.plain.printed import Printed, Slope
from clinml.methods.plain.records import Step
from clinml.methods.plain.transformers import ChainedFill, ConstantFill, Selection
from clinml.methods.plain.trees import PairedForests, Trees
from clinml.screening.model import ScreeningModel
from clinml.screening.uncertainty import Uncertainty
from clinml.storage.portable.graph import Value, join

_TIE = 1e-11  # far above the last digit, and far below the spacing of the features
LONGEST_SEQUENCE = 200  # features; each is a step of a recurrent network, with its own copy of the weights


def require_portable(model: ScreeningModel) -> None:
    if model.pipeline.unavailable:
        raise StoreError(model.pipeline.unavailable)
    if model.row_holders:
        raise StoreError(
            f"This model needs its training patients' rows to score, because it uses: {', '.join(model.row_holders)}. "
            "A calculator or an ONNX file never holds them. Refit it with methods that need none "
            "(clinml export STUDY --refit)."
        )
    classifier = model.pipeline.classifier
    if isinstance(classifier, RecurrentNetwork) and classifier.features > LONGEST_SEQUENCE:
        raise StoreError(
            f"This recurrent network reads {classifier.features:,} features. A calculator or an ONNX file spells out "
            f"each step, and takes at most {LONGEST_SEQUENCE}. Use the model file, or train on fewer inputs."
        )


def stage_risks(model: ScreeningModel, X: Value) -> list[Value]:
    """The risk for each question, from rows in the model's units and codes."""
    risks: list[Any] = []
    for each in model.questions:
        risk = _expit(each.calibrator.intercept + each.calibrator.slope * _score(each.pipeline, X))
        risks.append(np.minimum(risk, risks[-1]) if risks else risk)
    return risks


def risk_bounds(uncertainty: Uncertainty, X: Any, risk: Any) -> Value:
    """The two ends of the risk's interval."""
    columns = [np.isnan(X[0]) * 0 + 1]
    for at, level, mean, scale in uncertainty.terms:
        values = X[at] if level is None else X[at] == level
        columns.append(np.where(np.isnan(X[at]), 0, (values - mean) / scale))
    design: Any = join(columns)
    margin = Z * np.sqrt(((design @ uncertainty.covariance) * design).sum())
    centres = (_logit(risk), design @ uncertainty.coefficients)
    return _expit(join([np.minimum(*centres) - margin, np.maximum(*centres) + margin]))


def _expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _logit(p: Any, margin: float = 0.0) -> Any:
    p = margin + (1 - 2 * margin) * p
    return np.log(p / (1 - p))


def _score(steps: pipeline.Pipeline, X: Any) -> Any:
    if isinstance(steps.classifier, Printed):
        return steps.classifier.intercept + steps.classifier.scale * printed_total(steps.classifier, X)
    missing = np.isnan(X)
    features = _encode(steps.encoder, _fill(steps.filler, X), missing)
    score = evaluate(steps.classifier, evaluate(steps.reducer, features) if steps.reducer else features)
    if steps.gives_probabilities:
        score = _logit(score, pipeline.MARGIN)
    if (shift := steps.adjustment) is None:
        return score
    unknown = missing
    for panel, trust in zip(steps.encoder.flagged, steps.encoder.trusts, strict=True):
        unknown = np.where(_lacks_all(missing, panel) * np.isin(np.arange(X.width), panel), 1 - trust, unknown)
    slope = np.maximum(unknown @ shift.slope, adjustment.FLATTEST - 1)
    shifted = score + unknown @ shift.mean + (score - shift.centre) * slope
    return shifted / np.sqrt(1 + np.pi / 8 * (unknown @ shift.variance))


def printed_total(model: Printed, X: Any) -> Any:
    total = np.isnan(X[0]) * 0
    for term in model.terms:
        column = X[term.position]
        if isinstance(term, Slope):
            total = total + term.weight * np.where(np.isnan(column), term.fill, column)
        else:
            band = (column >= [*term.cuts, np.nan]).sum()  # no value reaches NaN, which keeps the list from being empty
            total = total + np.where(np.isnan(column), term.missing, band.look_up(term.values))
    return total


def _lacks_all(missing: Any, panel: list[int]) -> Any:
    return missing[panel].sum() == len(panel)


def _fill(filler: preparation.Filler, X: Any) -> Any:
    positions = np.arange(X.width)
    guesses: Any = filler.usual
    if filler.imputer:
        standard = evaluate(filler.imputer, (X[filler.imputed] - filler.mean) / filler.scale)
        imputed = np.clip(standard * filler.scale + filler.mean, filler.low, filler.high)
        spread = imputed[np.minimum(np.searchsorted(filler.imputed, positions), imputed.width - 1)]
        guesses = np.where(np.isin(positions, filler.imputed), spread, guesses)
    guesses = np.where(np.isin(positions, filler.rounded), np.rint(guesses + preparation.HALF_UP), guesses)
    return np.where(np.isnan(X) + np.isin(positions, filler.ignored), guesses, X)


def _encode(encoder: preparation.Encoder, filled: Any, missing: Any) -> Any:
    inputs = encoder.inputs
    parts = {part: filled[at] for part, at in ratio_parts(inputs).items()}
    if "female" in parts:
        sex = inputs[ratio_parts(inputs)["female"]]
        parts["female"] = parts["female"] == sex.categories.index(sex.female or "")
    numeric = np.flatnonzero([not each.is_nominal for each in inputs])
    numbers = [filled[numeric]]
    bounds = np.nan_to_num([encoder.ratio_low, encoder.ratio_high]).T
    for name, (low, high), mean in zip(encoder.ratios, bounds, encoder.mean[len(numeric) :], strict=True):
        ratio = RATIOS[name].formula(parts)
        numbers.append(np.where(np.abs(ratio) < np.inf, np.clip(ratio, low, high), mean))
    features = [np.round((join(numbers) - encoder.mean) / encoder.scale, preparation.DECIMALS)]
    if encoder.levels:
        owners, levels = np.array(encoder.levels).T
        learned = {at for panel in encoder.flagged for at in panel}
        is_mixed = np.array([len(inputs[at].categories) > 2 and at not in learned for at in owners])
        features.append(np.where(missing[owners] * is_mixed, encoder.shares, filled[owners] == levels))
    features += [
        _lacks_all(missing, panel) * trust for panel, trust in zip(encoder.flagged, encoder.trusts, strict=True)
    ]
    return join(features) if any(each.width for each in features) else missing[0] * 0


@singledispatch
def evaluate(step: Step, X: Any) -> Any:
    """What the step's ``transform`` or ``predict`` gives."""
    raise StoreError(
        f"A step of the kind '{type(step).__name__}' cannot be written for another system. Train the model again "
        "with the auto preset."
    )


@evaluate.register
def _constant_fill(step: ConstantFill, X: Any) -> Any:
    return np.where(np.isnan(X), step.values, X)


@evaluate.register
def _chained_fill(step: ChainedFill, X: Any) -> Any:
    missing = np.isnan(X)
    filled = evaluate(step.start, X)
    for regression in step.regressions:
        guess = filled[regression.predictors] @ regression.weights + regression.intercept
        filled = np.where(missing * (np.arange(X.width) == regression.target), guess, filled)
    return filled


@evaluate.register
def _selection(step: Selection, X: Any) -> Any:
    return X[step.positions]


@evaluate.register
def _linear(step: Linear, X: Any) -> Any:
    total = X @ step.weights + step.intercept
    return _expit(total) if step.logistic else total


@evaluate.register
def _network(step: Network, X: Any) -> Any:
    for layer in step.layers[:-1]:
        X = np.maximum(X @ layer.weights + layer.bias, 0)
    return _expit(X @ step.layers[-1].weights + step.layers[-1].bias)


@evaluate.register
def _recurrent_network(step: RecurrentNetwork, X: Any) -> Any:
    state = memory = X[0] * np.zeros(step.units)
    for position in range(step.features):
        total = join([X[position], state]) @ step.cell.weights + step.cell.bias
        if step.gated:
            admit, retain, candidate, emit = (total[gate] for gate in np.split(np.arange(total.width), GATES))
            memory = _expit(retain) * memory + _expit(admit) * np.tanh(candidate)
            state = _expit(emit) * np.tanh(memory)
        else:
            state = np.tanh(total)
    return evaluate(step.head, state)


@evaluate.register
def _wide_and_deep_network(step: WideAndDeepNetwork, X: Any) -> Any:
    hidden = X
    for layer in step.deep[:-1]:
        hidden = np.maximum(hidden @ layer.weights + layer.bias, 0)
    return _expit(X @ step.wide + hidden @ step.deep[-1].weights + step.deep[-1].bias)


@evaluate.register
def _gaussian_classes(step: GaussianClasses, X: Any) -> Any:
    def log_joint(side: Gaussian) -> Any:
        offsets = X - side.mean if side.axes is None else (X - side.mean) @ side.axes
        return np.log(side.prior) - ((offsets * offsets / side.variances).sum() + np.log(side.variances).sum()) / 2

    return _expit(log_joint(step.cases) - log_joint(step.controls))


@evaluate.register
def _trees(step: Trees, X: Any) -> Any:
    total = X.graph.add("Trees", 1, X, data=step) + step.baseline
    return total / len(step.roots) if step.combination == "mean" else _expit(total)


@evaluate.register
def _paired_forests(step: PairedForests, X: Any) -> Any:
    votes = join([evaluate(forest, X[pair]) for forest, pair in zip(step.forests, step.pairs, strict=True)])
    return votes.sum() / votes.width


def _vote(trees: Trees, smooth: Any) -> Any:
    """Boosting may put a threshold exactly on a common value. The smooth features pass through exp and log, whose last
    digit differs between systems, and must not take that value across it."""
    if not trees.single_precision:
        trees = replace(trees, threshold=trees.threshold + _TIE)
    return _logit(evaluate(trees, smooth), blend.VOTE_MARGIN)


def _standardised(numbers: Any, moments: Any) -> Any:
    return np.clip((numbers - moments[0]) / moments[1], -blend.FARTHEST_STANDARD, blend.FARTHEST_STANDARD)


def _smooth(basis: blend.Basis, X: Any) -> Any:
    numbers = _standardised(X[basis.numeric], basis.moments)
    exponents = np.where(numbers >= 0, basis.powers, 2 - basis.powers)
    logarithms = np.log(1 + np.abs(numbers))
    # tanh gives exp(x) − 1 to full precision near 0, and ONNX has no expm1.
    product = exponents * logarithms
    sizes = np.where(exponents == 0, logarithms, np.tanh(product / 2) * (np.exp(product) + 1) / exponents)
    powered = (np.where(numbers >= 0, sizes, -sizes) - basis.powered_moments[0]) / basis.powered_moments[1]
    return join([np.clip(powered, -blend.FARTHEST_SMOOTH, blend.FARTHEST_SMOOTH), X[~basis.numeric]])


def _terms(basis: blend.Basis, X: Any) -> Any:
    numbers = _standardised(np.clip(X[basis.numeric], *basis.bounds), basis.moments)
    bends = (blend.BEND_HEIGHT * np.tanh(blend.BEND_STEEPNESS * (numbers - centre)) for centre in blend.BENDS)
    return join([numbers, X[~basis.numeric], *bends])


@evaluate.register
def _blended_models(step: blend.BlendedModels, X: Any) -> Any:
    smooth = _smooth(step.basis, X)
    log_odds: Any = join(
        [
            smooth @ step.linear[1:] + step.linear[0],
            _terms(step.basis, X) @ step.additive[1:] + step.additive[0],
            *(_vote(trees, smooth) for trees in step.trees),
            *([_logit(evaluate(step.network, smooth), blend.VOTE_MARGIN)] if step.network else []),
        ]
    )
    return _expit(np.clip(log_odds, -blend.SUREST_MEMBER, blend.SUREST_MEMBER) @ (step.weights / step.weights.sum()))


@evaluate.register
def _hazards(step: hazards.Hazards, X: Any) -> Any:
    ratios = np.exp(np.clip(X @ step.coefficients.T, -hazards.LARGEST_LOG_RATIO, hazards.LARGEST_LOG_RATIO))
    total = ratios @ step.rates
    cumulative = total * np.diff(step.edges)
    survived = np.exp(-(cumulative @ np.triu(np.ones((total.width, total.width)), 1)))
    share = ratios[0] * step.rates[0] / np.maximum(total, np.finfo(float).tiny)
    return np.clip((survived * (1 - np.exp(-cumulative)) * share).sum(), 0, 1)


@evaluate.register
def _blended_hazards(step: hazards.BlendedHazards, X: Any) -> Any:
    smooth = _smooth(step.basis, X)
    risks: Any = join([evaluate(step.linear, smooth), evaluate(step.additive, _terms(step.basis, X))])
    log_odds = [
        _logit(np.clip(risks, hazards.SUREST, 1 - hazards.SUREST)),
        *(_vote(trees, smooth) for trees in step.trees),
    ]
    return _expit(join(log_odds) @ (step.weights / step.weights.sum()))
