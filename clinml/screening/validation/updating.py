"""Updating a model to another hospital, one rung at a time, and extending it by new markers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from clinml.base import Bools, DataError, Floats, Ints, listing, suggest
from clinml.data import Roles
from clinml.data.audit import inspect_table
from clinml.data.columns import Input, profiles_of, synthetic_background, to_matrix
from clinml.data.outcome import Question
from clinml.data.values import rare_labels
from clinml.evidence import RUNGS, Markers, Rung, Updating
from clinml.evidence.comparison import added_value, log_odds, mean_with_interval, row_losses
from clinml.evidence.metrics import Scored, performance
from clinml.methods import Calibrator, fit_logistic
from clinml.methods.fitted import Formula, is_label, quoted
from clinml.screening.model import ScreeningModel
from clinml.screening.published import Published, as_published, model_of, number_text
from clinml.screening.validation.external import ExternalValidation
from clinml.screening.validation.recalibration import FOLDS, require_enough_to_update, tested_here
from clinml.study import choose_threshold
from clinml.study.design import make_folds

_PENALTIES = (2.0, 8.0, 32.0, 128.0, 512.0, 2048.0)  # on each change of a coefficient, per standard deviation
_FLATTEST = 1e-3
_MOST_MARKER_TERMS = 30


@dataclass(frozen=True, eq=False)
class _Step:
    """One way to update. The new log-odds are a line in the model's own, ``base``, plus ``terms``.

    Attributes
    ----------
    texts
        Each term as a formula writes it.
    is_shrunk
        The terms are the model's own, and their coefficients are drawn towards the published ones.
    """

    rung: str
    scored: Scored
    base: Floats
    terms: Floats
    texts: tuple[str, ...] = ()
    is_shrunk: bool = False

    @cached_property
    def design(self) -> Floats:
        return np.column_stack([np.ones(len(self.base)), self.base, self.terms])

    def fit(self, rows: Ints) -> Floats:
        question = self.scored.target.take(rows).question
        weights = question.weights / question.weights[question.has_answer].mean()
        design = self.design[rows]
        if self.rung == "as-it-is":
            return np.array([0.0, 1.0])
        if self.rung != "intercept":
            fitted = self._with_slope(design, question, weights)
            if fitted[1] > 0 or self.texts:
                return fitted
        slope = 1.0 if self.rung == "intercept" else _FLATTEST  # a new slope never reverses the ranking
        offset = slope * design[:, 1]
        start = np.array([log_odds(np.array(question.prevalence)) - offset.mean()])
        intercept = fit_logistic(design[:, :1], question.answers, offset, start=start, weights=weights).coefficients[0]
        return np.array([intercept, slope])

    def _with_slope(self, design: Floats, question: Question, weights: Floats) -> Floats:
        """Of the strengths of shrinkage, the one with the least AIC."""
        mean, spread = design.mean(axis=0), np.maximum(design.std(axis=0), 1e-9)
        mean[0], spread[0] = 0, 1
        standard = (design - mean) / spread
        trials = []
        start = None
        for strength in _PENALTIES if self.is_shrunk else (1e-9,):
            penalty = np.r_[1e-9, 1e-9, np.full(design.shape[1] - 2, strength)]
            fit = fit_logistic(standard, question.answers, penalty=penalty, start=start, weights=weights)
            start = fit.coefficients
            odds = standard @ fit.coefficients
            loss = weights @ (np.logaddexp(0, odds) - question.answers * odds)
            trials.append((loss + (1 - penalty * np.diag(fit.covariance)).sum(), fit.coefficients / spread))
        coefficients = min(trials, key=lambda trial: trial[0])[1]
        coefficients[0] -= coefficients @ mean
        return coefficients

    def held_out(self, model: ScreeningModel) -> Scored:
        scored = self.scored
        risks, thresholds = np.empty(len(scored)), np.full(len(scored), model.threshold)
        for fold in make_folds(scored.target, scored.groups, np.arange(len(scored)), FOLDS, 0):
            fitted = expit(self.design @ self.fit(fold.train))
            risks[fold.test] = fitted[fold.test]
            thresholds[fold.test] = self.threshold(model, fitted, fold.train)
        return Scored(scored.target, risks, thresholds, scored.groups)

    def threshold(self, model: ScreeningModel, risks: Floats, rows: Ints) -> float:
        if self.rung == "as-it-is":
            return model.threshold
        return choose_threshold(self.scored.target.take(rows).question, risks[rows], model.threshold_rule)


def _base(validation: ExternalValidation) -> Floats:
    results = validation.rows.risks[0]
    return results if validation.model.is_score else log_odds(results)


def _steps(validation: ExternalValidation) -> list[_Step]:
    """A score has no risks to keep or to shift, and only a formula has coefficients to refit."""
    model, scored, base = validation.model, validation.scored, _base(validation)
    if len(model.questions) > 1:
        raise DataError(
            "A model of stages or classes cannot be updated by rungs. Recalibrate it.", "--recalibrate FILE.clinml"
        )
    require_enough_to_update(validation)
    none = np.zeros((len(base), 0))
    steps = [_Step(rung, scored, base, none) for rung in list(RUNGS)[2 * model.is_score : 3]]
    if isinstance(formula := model.pipeline.classifier, Formula):
        values = {term.text: formula.value_of(term, validation.matrix) for term in formula.coefficient_terms()}
        varying = {text: each for text, each in values.items() if np.ptp(each) > 0}  # NaN fails this too
        if len(varying) > 1:
            texts = tuple(f"({text})" for text in varying)
            steps.append(_Step("refit", scored, base, np.column_stack(list(varying.values())), texts, is_shrunk=True))
    return steps


def update_ladder(validation: ExternalValidation) -> Updating:
    """Each way to update the model, scored on patients whom it was not fitted to. The one that is recommended is the
    simplest whose log loss is within one standard error of the best.

    Examples
    --------
    >>> [rung.name for rung in clinml.update_ladder(clinml.validate_model(model, other_site)).rungs]
    ['as-it-is', 'intercept', 'slope']
    """
    steps = _steps(validation)
    crossed = [step.held_out(validation.model) for step in steps]
    losses = [row_losses(each, each.risk) for each in crossed]
    means = [mean_with_interval(validation.scored, each)[0].value for each in losses]
    gaps = [mean_with_interval(validation.scored, each - losses[int(np.argmin(means))]) for each in losses]
    recommended = next(step.rung for step, (gap, error) in zip(steps, gaps, strict=True) if gap.value <= error)
    everyone = np.arange(len(validation.scored))
    rungs = [
        Rung(step.rung, step.fit(everyone).tolist(), step.texts, performance(scored), loss)
        for step, scored, loss in zip(steps, crossed, means, strict=True)
    ]
    return Updating(rungs, recommended)


def update_model(validation: ExternalValidation, rung: str | None = None) -> ScreeningModel:
    """The model on one rung of the ladder, by default the recommended one. Its figures are cross-validated.

    Examples
    --------
    >>> updated = clinml.update_model(clinml.validate_model(model, other_site), "intercept")
    >>> updated.calibrator.slope == model.calibrator.slope
    True
    """
    steps = {step.rung: step for step in _steps(validation)}
    rung = rung or update_ladder(validation).recommended
    if rung not in steps:
        raise DataError(f"This model has no rung '{rung}'. {suggest(rung, steps)}")
    name = f"{validation.model.name}, {'tested on' if rung == 'as-it-is' else 'updated to'} {validation.results.source}"
    return _model_of(validation, steps[rung], name)


def _model_of(
    validation: ExternalValidation, step: _Step, name: str, markers: "_Markers | None" = None
) -> ScreeningModel:
    model = validation.model
    everyone = np.arange(len(step.base))
    coefficients = step.fit(everyone)
    threshold = step.threshold(model, expit(step.design @ coefficients), everyone)
    intercept, slope = coefficients[:2].tolist()
    own = model.calibrator
    question = replace(model.questions[0], calibrator=Calibrator(intercept + slope * own.intercept, slope * own.slope))
    updated = replace(model, questions=(question,))
    if step.texts:
        updated = _as_formula(validation, step, coefficients, threshold, markers)
        question = replace(updated.questions[0], threshold_rule=model.threshold_rule)
    question = tested_here(replace(question, threshold=threshold), validation.questions[0], step.held_out(model))
    traces = model.traces if step.rung == "as-it-is" else (*model.traces, *validation.traces)
    return replace(updated, name=name, questions=(question,), traces=traces, words=model.words)


def _as_formula(
    validation: ExternalValidation, step: _Step, coefficients: Floats, threshold: float, markers: "_Markers | None"
) -> ScreeningModel:
    model = validation.model
    before = as_published(model)
    inner = f"logit({before.risk_text})" if before.risk else "score"
    terms = " ".join(
        f"{number_text(c)} * {text}" for c, text in zip(coefficients[1:], (inner, *step.texts), strict=True)
    )
    after = replace(before, risk=f"logistic({coefficients[0]:.12g} {terms})", threshold=threshold)
    after = replace(after, example={}, example_gives="")
    updated = model_of(markers.added_to(after) if markers else after)
    if markers:
        known = dict(
            zip((each.name for each in markers.inputs), profiles_of(markers.inputs, markers.matrix), strict=True)
        )
        profiles = tuple(
            own if each.categories else known.get(each.name, own)
            for each, own in zip(updated.inputs, updated.profiles, strict=True)
        )
        unrelated = np.random.default_rng(0).random((len(markers.matrix), len(profiles)))
        updated = replace(updated, profiles=profiles, background=synthetic_background(profiles, unrelated, 0))
    return replace(updated, outcome=model.outcome)


@dataclass(frozen=True, eq=False)
class _Markers:
    """``matrix`` has the rows of the validation in which every marker is known, which ``is_complete`` marks."""

    inputs: tuple[Input, ...]
    matrix: Floats
    is_complete: Bools

    @classmethod
    def of(cls, validation: ExternalValidation, names: Sequence[str]) -> "_Markers":
        table, roles = validation.table, validation.roles
        names = list(dict.fromkeys(table[name].name for name in names))
        own = {column.name for column in validation.columns} | {
            roles.outcome,
            roles.time,
            validation.model.outcome.column,
        }
        if taken := [name for name in names if name in own]:
            raise DataError(f"'{taken[0]}' is already part of the model or its outcome, so it is no new marker.")
        others = tuple(name for name in table.names if name not in names)
        units = {name: unit for name, unit in roles.units.items() if name in names}
        found = inspect_table(table, Roles(id="", exclude=others, units=units, female=roles.female)).columns
        columns = [each for each in found if each.column.name in names]
        if refused := [each.finding for each in columns if each.finding]:
            raise DataError(f"{refused[0].sentence} A new marker must be usable on the day of screening.")
        frame = pd.DataFrame({each.column.name: each.values for each in columns})[validation.used]
        inputs = tuple(_shared_only(each.input, frame[each.column.name], validation.rows.groups) for each in columns)
        matrix = to_matrix(frame, inputs)
        is_complete = np.isnan(matrix).sum(axis=1) == 0
        return cls(inputs, matrix[is_complete], is_complete)

    def terms(self) -> dict[str, Floats]:
        """In the file's own units. Each category is set against its commonest label."""
        terms = {}
        for each, values in zip(self.inputs, self.matrix.T, strict=True):
            if not each.categories:
                terms[quoted(each.name)] = each.from_model(values)
                continue
            commonest = np.bincount(values.astype(int), minlength=1).argmax()
            for level in np.setdiff1d(values.astype(int), commonest):
                terms[is_label(each.name, each.categories[level])] = (values == level) * 1.0
        return {text: values for text, values in terms.items() if len(values) and np.ptp(values)}

    def added_to(self, published: Published) -> Published:
        used = [each for each in self.inputs if any(quoted(each.name) in text for text in self.terms())]
        units = {each.name: each.unit or "" for each in used if not each.categories}
        labels = {each.name: each.categories for each in used if each.categories}
        return replace(published, units=published.units | units, labels=published.labels | labels)


def _shared_only(each: Input, values: pd.Series, groups: Ints) -> Input:
    """As in training: a label that few patients have may be a name or a note, and a formula is passed on."""
    if not each.categories:
        return each
    holders = pd.Series(groups, values.index).groupby(values).nunique()
    shared = holders.index.difference(rare_labels(holders.to_dict(), are_coded=each.coding is not None))
    return replace(each, categories=tuple(label for label in each.categories if label in shared) or ("",))


def _with_markers(validation: ExternalValidation, markers: _Markers) -> tuple[_Step, _Step]:
    """The model with a new intercept and slope, and the same with the markers, on the patients who have them."""
    _steps(validation)
    scored, base, terms = (
        validation.scored[markers.is_complete],
        _base(validation)[markers.is_complete],
        markers.terms(),
    )
    names = listing(each.name for each in markers.inputs)
    if not 0 < len(terms) <= _MOST_MARKER_TERMS or scored.fewest_patients < max(FOLDS, 5 * len(terms)):
        raise DataError(f"Too few patients have differing results for {names} to tell what that adds.")
    extended = _Step("markers", scored, base, np.column_stack(list(terms.values())), tuple(terms))
    return _Step("slope", scored, base, extended.terms[:, :0]), extended


def try_markers(validation: ExternalValidation, names: Sequence[str]) -> Markers:
    """What some more columns of the validation's table add to the model, once it has a new intercept and slope.

    Examples
    --------
    >>> by_age = clinml.Published("By age", "dementia", "logistic(0.1 * (age - 90))", threshold=0.2)
    >>> validation = clinml.validate_model(clinml.model_of(by_age), table)
    >>> clinml.try_markers(validation, ["hemoglobin"]).value.freedom
    1
    """
    markers = _Markers.of(validation, names)
    plain, extended = _with_markers(validation, markers)
    model, everyone = validation.model, np.arange(len(plain.base))
    threshold = plain.threshold(model, expit(plain.design @ plain.fit(everyone)), everyone)
    value = added_value(extended.held_out(model), plain.held_out(model).risk, plain.base, extended.terms, threshold)
    names = [each.name for each in markers.inputs]
    return Markers(names, len(everyone), extended.fit(everyone).tolist(), extended.texts, value)


def extend_model(validation: ExternalValidation, names: Sequence[str]) -> ScreeningModel:
    """The model with a new intercept and slope, and with these columns as inputs too. It must be a formula.

    Examples
    --------
    >>> by_age = clinml.Published("By age", "dementia", "logistic(0.1 * (age - 90))", threshold=0.2)
    >>> validation = clinml.validate_model(clinml.model_of(by_age), table)
    >>> [each.name for each in clinml.extend_model(validation, ["hemoglobin"]).inputs]
    ['age', 'hemoglobin']
    """
    markers = _Markers.of(validation, names)
    name = f"{validation.model.name}, with {listing(each.name for each in markers.inputs)}"
    return _model_of(validation, _with_markers(validation, markers)[1], name, markers)
