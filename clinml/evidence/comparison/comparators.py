"""The model against what a clinic already has, on the patients who have both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from clinml.base import Bools, Figure, Floats, Ints
from clinml.data import Cohort
from clinml.data.columns import Input
from clinml.data.outcome import Question, Target
from clinml.evidence.comparison.increment import AddedValue
from clinml.evidence.metrics import (
    Curves,
    DecisionCurve,
    Difference,
    Interval,
    Scored,
    auc_difference,
    auc_interval,
    curves,
    decision_curve,
)
from clinml.methods import fit_logistic
from clinml.methods.printable import supported_splines
from clinml.study.design import Split

_RESAMPLES = 200  # enough for a standard error
_MOST_RANKED = 5_000  # rows; enough to tell which input is best
_SHORTLISTED = 3  # inputs of each shape, whose curves are fitted
_FOLDS = 5
_KNOTS = 4
_PENALTY = 0.01


@dataclass(frozen=True)
class Contender:
    """The model or the score in use. ``specificity`` is at the sensitivity that both are held to."""

    auc: Interval
    specificity: Figure
    curves: Curves
    decision_curve: DecisionCurve


@dataclass(frozen=True)
class HeadToHead:
    """``sensitivity`` is the model's at its threshold. ``is_risk`` says that the column was taken as it is."""

    is_risk: bool
    higher_is_worse: bool
    sensitivity: Figure
    specificity_gain: Interval
    model: Contender
    comparator: Contender


@dataclass(frozen=True)
class Comparator:
    """``difference`` is the model's AUC minus its own, on the ``rows`` that have both. A column has ``detail``, and
    the basic inputs have what the model has ``added`` to them."""

    name: str
    label: str
    rows: int
    auc: Interval
    difference: Difference
    detail: HeadToHead | None = None
    added: AddedValue | None = None


def _line(values: Floats, train: Ints) -> Floats:
    """The design of a straight line, standardised on training rows that all have a value."""
    standard = np.nan_to_num((values - values[train].mean()) / (values[train].std() or 1))
    return np.column_stack([np.ones(len(values)), standard])


def _learned_risks(values: Floats, target: Target, train: Ints, test: Ints) -> Floats:
    """From a logistic regression on the training rows that have a value. A gap gets their share of events."""
    train = train[~np.isnan(values[train])]
    if not len(train):
        return np.full(len(test), 0.5)
    question = target.take(train).question
    design = _line(values, train)
    fitted = fit_logistic(design[train], question.answers, penalty=_PENALTY, weights=question.weights).coefficients
    return expit(design[test] @ fitted)


def _specificity(question: Question, steps: Ints, copies: Floats, sensitivity: float) -> float:
    """``steps`` number the distinct scores from the highest. Between two cut-offs, the ROC curve is straight."""
    weights = question.weights * copies
    true, false = (np.r_[0, np.cumsum(np.bincount(steps, weights * (question.answers == each)))] for each in (1, 0))
    if not (true[-1] and false[-1]):
        return np.nan
    reached = max(1, int(np.searchsorted(true / true[-1], sensitivity - 1e-12)))
    segment = slice(reached - 1, reached + 1)
    return float(1 - np.interp(sensitivity, true[segment] / true[-1], false[segment] / false[-1]))


def _head_to_head(scored: Scored, ranking: Floats, risks: Floats, is_risk: bool, higher_is_worse: bool) -> HeadToHead:
    question = scored.question.within_sites
    sensitivity = float(np.average(scored.positive, weights=question.weights * question.answers))
    steps = [np.unique(-scores, return_inverse=True)[1] for scores in (scored.risk, ranking)]

    def specificities(copies: Floats) -> list[float]:
        return [_specificity(question, each, copies, sensitivity) for each in steps]

    random = np.random.default_rng(0)
    patients = scored.patient.max() + 1
    draws = [specificities(1.0 * random.poisson(1, patients)[scored.patient]) for _ in range(_RESAMPLES)]
    own, other = specificities(np.ones(len(scored)))
    gain = scored.interval(own - other, float(np.nanstd(np.diff(draws))) * scored.widening, -1, 1)
    model, comparator = (
        Contender(auc_interval(ranked), at, curves(ranked), decision_curve(scored.target, risk))
        for ranked, at, risk in ((scored, own, scored.risk), (scored.with_risks(ranking), other, risks))
    )
    return HeadToHead(is_risk, higher_is_worse, sensitivity, gain, model, comparator)


def column_comparator(name: str, values: Floats, target: Target, splits: Sequence[Split], scored: Scored) -> Comparator:
    """``values`` and ``target`` are of all rows, and ``scored`` has the splits' held-out rows, one after another.

    A score is ranked as it is, in the direction that the training rows show. Only its risks are learned.
    """
    tested = np.concatenate([split.test for split in splits])
    train = np.unique(np.concatenate([split.train for split in splits]))
    train = train[~np.isnan(values[train])]
    if len(np.unique(target.question.answers[train])) < 2:  # as at a site that alone has the score, and is held out
        train = np.flatnonzero(~np.isnan(values))
    higher_is_worse = bool(target.take(train).question.auc(values[train]) >= 0.5)
    known = values[~np.isnan(values)]
    is_risk = bool(higher_is_worse and known.min() >= 0 and known.max() <= 1 and (known % 1).any())
    risks = values[tested]
    if not is_risk:
        risks = np.concatenate([_learned_risks(values, target, split.train, split.test) for split in splits])
    both = ~np.isnan(values[tested])
    ranking = values[tested][both] * (1 if higher_is_worse else -1)
    detail = _head_to_head(scored[both], ranking, risks[both], is_risk, higher_is_worse)
    return Comparator(name, name, int(both.sum()), detail.comparator.auc, auc_difference(scored[both], ranking), detail)


def _as_numbers(cohort: Cohort, at: int, train: Ints, question: Question) -> Floats:
    """An input's values in all rows. A category counts as its excess risk in the training rows, to which ``question``
    belongs. A training row's comes from other rows, or else an input with many labels would always look best."""
    column = cohort.matrix[:, at]
    if not cohort.inputs[at].is_nominal:
        return column
    levels = len(cohort.inputs[at].categories)
    codes = np.nan_to_num(column, nan=levels).astype(int)
    excess, weights = _excess(question), question.levelled

    def risks(rows: Bools) -> Floats:
        own = codes[train][rows]
        return np.bincount(own, excess[rows], levels + 1) / (np.bincount(own, weights[rows], levels + 1) + 1)

    values = risks(np.ones(len(train), bool))[codes]
    folds = np.random.default_rng(0).permutation(len(train)) % _FOLDS
    for fold in range(_FOLDS):
        values[train[folds == fold]] = risks(folds != fold)[codes[train[folds == fold]]]
    return np.where(np.isnan(column), np.nan, values)


def _excess(question: Question) -> Floats:
    """How far each row's answer is above the usual one. Sites do not differ in it."""
    return question.levelled * (question.answers - np.average(question.answers, weights=question.levelled))


def _shortlist(columns: Floats, question: Question) -> list[int]:
    """The inputs whose ranks within sites follow the answers best: along a line, and along a U."""
    sites = np.zeros(len(question), int) if question.sites is None else question.sites
    ranks = pd.DataFrame(columns).groupby(sites).rank(pct=True)
    ranks -= ranks.groupby(sites).transform("mean")
    listed: set[int] = set()
    for shape in (ranks, ranks.abs()):
        strengths = np.abs(_excess(question) @ (shape - shape.groupby(sites).transform("mean")).fillna(0).to_numpy())
        listed.update(np.argsort(-strengths.round(9), kind="stable")[:_SHORTLISTED].tolist())
    return sorted(listed)


def _curve(each: Input, values: Floats, train: Ints, question: Question) -> Floats:
    """Every row's risk from one input: by a spline where the training rows support one. A gap is at the mean."""
    is_known = ~np.isnan(values[train])
    known, answers, weights = train[is_known], question.answers[is_known], question.levelled[is_known]
    if not weights.any():
        return np.full(len(values), 0.5)
    design, column = _line(values, known), values[:, None]
    splines = supported_splines(design[known], column[known], [each], answers, weights, _PENALTY, _KNOTS)
    design = np.hstack([design, *(spline.columns(column) for spline in splines)])
    return expit(design @ fit_logistic(design[known], answers, penalty=_PENALTY, weights=weights).coefficients)


def _strongest(cohort: Cohort, train: Ints) -> tuple[int, Floats]:
    """The input with the highest AUC in the training rows, within sites if there are any, and every row's risk."""
    train = train[:: 1 + len(train) // _MOST_RANKED]
    question = cohort.target.take(train).question
    columns = [_as_numbers(cohort, at, train, question) for at in range(len(cohort.inputs))]
    listed = _shortlist(np.column_stack([column[train] for column in columns]), question)
    risks = {at: _curve(cohort.inputs[at], columns[at], train, question) for at in listed}
    best = max(listed, key=lambda at: np.nan_to_num(round(question.auc(risks[at][train]), 9)))
    return best, risks[best]


def best_single_input(cohort: Cohort, splits: Sequence[Split], scored: Scored, labels: Sequence[str]) -> Comparator:
    """Each split chooses its own, from its training rows."""
    chosen = []
    risks = []
    for split in splits:
        at, own = _strongest(cohort, split.train)
        chosen.append(labels[at])
        risks.append(own[split.test])
    label = f"The best single input ({' or '.join(dict.fromkeys(chosen))})"
    pooled = np.concatenate(risks)
    area = auc_interval(scored.with_risks(pooled))
    return Comparator("best_input", label, len(scored), area, auc_difference(scored, pooled))
