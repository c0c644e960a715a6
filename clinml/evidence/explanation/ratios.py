"""Odds ratios and cause-specific hazard ratios, from the final model's training rows.

Both have the same terms, units and reference levels. The fits are not shrunk, since that would void the intervals.
Gaps are filled by multiple imputation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from clinml.base import Bools, Floats
from clinml.clinical import pretty
from clinml.data.columns import display_names, plain_number
from clinml.data.outcome import COMPETING, EVENT, FollowUp, Target, YesNo
from clinml.evidence.cohort import category_words
from clinml.evidence.metrics import Scored
from clinml.evidence.slow import slow_table
from clinml.methods import fit_cox, fit_logistic
from clinml.methods.fitted import Equation
from clinml.methods.missingness import completed_tables, rubin
from clinml.methods.printable import Regressors, Spline, reference_level
from clinml.study import Study, target_of

FEWEST_PER_TERM = 2  # events; with fewer, an unshrunk regression says nothing
_TABLES = 20
_LARGE, _TABLES_IF_LARGE = 20_000, 5  # rows
_PENALTIES = (1e-2, 1e-4)  # only so that a fit stays finite
_DRIFT = 0.5  # of a coefficient between those two fits: it is on its way to infinity
_LARGEST_ERROR = 10  # of a coefficient; beyond it, the term only repeats others
_LARGEST_LOG = 20
_CURVE_POINTS = 40
_COLUMNS = ["term", "ratio", "low", "high", "p"]


class _Fit(NamedTuple):
    """Without the intercept. Each variance is the largest that the ``covariances`` give."""

    coefficients: Floats
    covariances: list[Floats]

    def variances(self, contrasts: Floats) -> Floats:
        return np.max([(contrasts @ each * contrasts).sum(axis=1) for each in self.covariances], axis=0)


def _training_rows(study: Study) -> Floats:
    X = study.cohort.matrix[study.final_split.train]
    X[:, list(study.pipeline.filler.ignored)] = np.nan
    return X


def imputations(study: Study) -> int:
    """The number of completed tables behind the study's ratios; 0 if no value is missing."""
    gaps = np.isnan(_training_rows(study))
    if not gaps[:, ~gaps.all(axis=0)].any():
        return 0
    return _TABLES if len(gaps) <= _LARGE else _TABLES_IF_LARGE


def _outcome_columns(target: Target) -> Floats:
    """What an imputation must know of the outcome. With follow-up, that is each cause and its cumulative hazard (White
    and Royston)."""
    columns = [target.classes == each for each in np.unique(target.classes)[1:]]
    if isinstance(target, FollowUp):
        times, own = np.unique(np.minimum(target.time, target.horizon), return_inverse=True)
        at_risk = np.cumsum(np.bincount(own)[::-1])[::-1]
        ended = [(target.status == cause) & (target.time <= target.horizon) for cause in (EVENT, COMPETING)]
        columns = [*ended, *(np.cumsum(np.bincount(own, each, len(times)) / at_risk)[own] for each in ended)]
    weights = target.sampling.weights
    return np.column_stack(columns if weights is None else [*columns, np.log(weights)]).astype(float)


def _round_step(spread: float) -> float:
    return float(f"{spread:.1g}")


@dataclass(frozen=True)
class _Regression:
    study: Study
    target: Target
    X: Floats
    regressors: Regressors

    @classmethod
    def of(cls, study: Study) -> "_Regression":
        X, inputs, model = _training_rows(study), study.cohort.inputs, study.pipeline.classifier
        curves = model.curves if isinstance(model, Equation) else ()
        splines = [Spline.at(each.position, np.array(each.knots), X[:, each.position]) for each in curves]
        regressors = Regressors.of(X, inputs, study.candidate().derived.fit(inputs, X), splines)
        target = target_of(study.cohort, study.final_split.train).with_case_weights(study.prevalence)
        return cls(study, target, X, regressors)

    def sample(self, target: Target) -> Scored:
        """For its variances alone."""
        unscored = np.ones(len(self.X))
        return Scored(target, unscored, unscored, self.study.cohort.groups[self.study.final_split.train])

    @cached_property
    def tables(self) -> list[Floats]:
        if not (tables := imputations(self.study)):
            return [self.X]
        outcome = _outcome_columns(self.target)
        return list(completed_tables(self.X, self.study.cohort.inputs, outcome, tables, self.study.recipe.seed))

    @cached_property
    def typical(self) -> Floats:
        """A patient with the median of each number, and the commonest of each category."""
        row = np.full(self.X.shape[1], np.nan)
        for at in {term.position for term in self.regressors.terms}:
            is_category = self.study.cohort.inputs[at].categories
            row[at] = reference_level(self.X[:, at]) if is_category else self.shown(at, [50])[0]
        return row

    def shown(self, at: int, centiles: list[float]) -> Floats:
        """Rounded in the file's unit."""
        each = self.study.cohort.inputs[at]
        values = each.from_model(np.nanpercentile(self.X[:, at], centiles))
        return each.to_model(np.array([float(plain_number(value)) for value in values]))

    def against_typical(self, at: int, values: Floats) -> Floats:
        rows = np.tile(self.typical, (len(values), 1))
        rows[:, at] = values
        return (self.regressors.design(rows) - self.regressors.design(self.typical[None]))[:, 1:]

    def contrasts(self) -> Iterator[tuple[str, Floats]]:
        """Each term in words, and the difference in the columns that those words mean."""
        inputs, regressors = self.study.cohort.inputs, self.regressors
        labels, units = display_names(inputs), np.eye(regressors.width)
        is_derived = np.arange(regressors.width) >= regressors.width - len(regressors.derived)
        curved = {each.position for each in regressors.splines}
        for term, unit in zip(regressors.terms, units, strict=False):
            at, each, label = term.position, inputs[term.position], labels[term.position]
            if term.level is not None:
                words = category_words(each)
                yield f"{label}: {words[term.level]} against {words[reference_level(self.X[:, at])]}", unit
            elif each.categories:
                yield f"{label}, per step", unit / term.scale
            elif at in curved:
                ends = np.setdiff1d(self.shown(at, [10, 90]), self.typical[[at]])
                for end, contrast in zip(ends, self.against_typical(at, ends), strict=True):
                    value = plain_number(each.from_model(np.array([end]))[0])
                    yield f"{label}: {value} against {each.show(self.typical[at])}", contrast * ~is_derived
            else:
                spread = float(np.ptp(each.from_model(np.array([0, term.scale]))))
                step = _round_step(spread)
                yield f"{label}, per {plain_number(step)} {pretty(each.unit)}".strip(), unit * step / spread
        for derived, scale, unit in zip(regressors.derived, regressors.scales, units[is_derived], strict=True):
            is_flag = np.isin(derived.own_values(self.tables[0]), (0, 1)).all()
            step = 1 if is_flag else _round_step(scale)
            yield derived.name + ("" if is_flag else f", per {plain_number(step)}"), unit * step / scale

    def ratios(self, fit: Callable[[Floats, float], _Fit], sample: Scored, contrasts: Floats) -> pd.DataFrame:
        """NaN for a term that separates the outcomes, or that only repeats others: its ratio cannot be estimated."""
        held, free = _PENALTIES
        fits = [fit(self.regressors.design(table), free) for table in self.tables]
        drift = np.abs(fit(self.regressors.design(self.tables[0]), held).coefficients - fits[0].coefficients)
        is_lost = (drift > _DRIFT) | (fits[0].variances(np.eye(len(drift))) > _LARGEST_ERROR**2)
        estimates = np.array([contrasts @ each.coefficients for each in fits])
        pooled = rubin(estimates, np.array([each.variances(contrasts) for each in fits]), sample.freedom)
        logs = pooled.estimates[:, None] + pooled.margins[:, None] * [0, -1, 1]
        table = np.column_stack([np.exp(np.clip(logs, -_LARGEST_LOG, _LARGEST_LOG)), pooled.p])
        table[(contrasts[:, is_lost] != 0).any(axis=1)] = np.nan
        return pd.DataFrame(table, columns=_COLUMNS[1:])


def _sandwich(sample: Scored, influences: Floats) -> Floats:
    by_patient = np.array([sample.by_patient(each) for each in influences.T])
    return by_patient @ by_patient.T


def _logistic(sample: Scored, design: Floats, penalty: float) -> _Fit:
    """Each standard error is the larger of Wald's and the sandwich's, which allows for repeated rows and for weights,
    but is too small for a rare category."""
    question = sample.question
    fitted, covariance = fit_logistic(design, question.answers, 0, penalty, None, 1e-7, question.weights)
    residuals = question.weights * (question.answers - expit(design @ fitted))
    return _Fit(fitted[1:], [covariance[1:, 1:], _sandwich(sample, residuals[:, None] * design @ covariance[:, 1:])])


def _cox(sample: Scored, follow_up: FollowUp, ended: Bools, design: Floats, penalty: float) -> _Fit:
    """Standard errors are robust where rows repeat or have weights, and follow a survey's design."""
    fitted, covariance, scores = fit_cox(design[:, 1:], follow_up.time, ended, follow_up.survey_weights, penalty)
    if sample.is_simple_sample:
        return _Fit(fitted, [covariance])
    variances = np.diag(covariance)
    unknown = np.diag(np.where(variances > _LARGEST_ERROR**2, variances, 0))
    return _Fit(fitted, [_sandwich(sample, scores @ covariance), unknown])


def _odds_table(study: Study) -> pd.DataFrame:
    """The terms, with the ``position`` -1; and then the points of each number's curve."""

    def compute() -> pd.DataFrame:
        regression = _Regression.of(study)
        sample, inputs = regression.sample(regression.target), study.cohort.inputs
        if not 0 < FEWEST_PER_TERM * regression.regressors.width <= sample.fewest_patients:
            return pd.DataFrame(columns=[*_COLUMNS, "position", "value"])
        rows = [(term, -1, np.nan, contrast) for term, contrast in regression.contrasts()]
        for at in (term.position for term in regression.regressors.terms if not inputs[term.position].categories):
            low, high = regression.shown(at, [2.5, 97.5])
            values = np.union1d(np.linspace(low, high, _CURVE_POINTS), regression.typical[[at]])
            curve = zip(values, regression.against_typical(at, values), strict=True)
            rows += [("", at, value, contrast) for value, contrast in curve] if low < high else []
        terms, positions, points, contrasts = zip(*rows, strict=True)
        table = regression.ratios(partial(_logistic, sample), sample, np.array(contrasts))
        return table.assign(term=terms, position=positions, value=points)

    return slow_table(study, "pooled-odds-ratios", compute)


def odds_ratios(study: Study) -> pd.DataFrame:
    """``term``, ``ratio``, ``low``, ``high`` and ``p``; no rows if there are too few events for the terms."""
    table = _odds_table(study)
    return table.loc[table["position"] < 0, _COLUMNS]


def input_effects(study: Study) -> dict[int, pd.DataFrame]:
    """By the position of each number: the odds ``ratio``, from ``low`` to ``high``, of each ``value`` against the
    median, in an otherwise typical patient. Values are in the file's unit."""
    table = _odds_table(study).query("position >= 0").dropna(subset="ratio")
    return {
        at: rows[["value", "ratio", "low", "high"]].assign(value=each.from_model(rows["value"].to_numpy()))
        for at, each in enumerate(study.cohort.inputs)
        if len(rows := table[table["position"] == at]) > 1
    }


def hazard_ratios(study: Study) -> pd.DataFrame:
    """As ``odds_ratios``, with the ``cause``, from Cox's regression up to the horizon. A cause with too few events for
    its terms has no rows."""

    def compute() -> pd.DataFrame:
        regression = _Regression.of(study)
        target, tables = regression.target, []
        for cause, name in ((EVENT, "event"), (COMPETING, "competing")):
            if not isinstance(target, FollowUp):
                break
            ended = (target.status == cause) & (target.time <= target.horizon)
            sample = regression.sample(YesNo(ended.astype(np.int64), sampling=target.sampling))
            if 0 < FEWEST_PER_TERM * regression.regressors.width <= sample.patients(ended):
                terms, contrasts = zip(*regression.contrasts(), strict=True)
                table = regression.ratios(partial(_cox, sample, target, ended), sample, np.array(contrasts))
                tables.append(table.assign(term=terms, cause=name))
        columns = [*_COLUMNS, "cause"]
        return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)

    return slow_table(study, "pooled-hazard-ratios", compute)
