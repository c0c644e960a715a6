"""Splits, calibration, thresholds and statistics take a weight for every row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from clinml.base.records import plain
from clinml.data.outcome.target import Question, Target, YesNo
from clinml.evidence.metrics.decisions import risk_distribution
from clinml.evidence.metrics.discrimination import curves
from clinml.evidence.metrics.headline import LABELS, performance
from clinml.evidence.metrics.scored import Scored
from clinml.methods.calibration import Calibrator
from clinml.study.design.recipe import Threshold
from clinml.study.design.splits import make_folds
from clinml.study.selection import choose_threshold

SEEDS = st.integers(0, 2**32 - 1)


@dataclass(frozen=True)
class Weighted(Target):
    given: Question

    @property
    def observed(self):
        return (self.given,)

    def take(self, rows):
        return Weighted(self.given[rows])

    def frame(self):
        return pd.DataFrame({"outcome": self.given.answers})


def sample(seed, rows=200):
    random = np.random.default_rng(seed)
    risk = random.uniform(0.02, 0.9, rows).round(2)
    return Question(random.binomial(1, risk), random.integers(0, 4, rows).astype(float)), risk


def scored(target, risk):
    return Scored(target, risk, np.full(len(risk), 0.4), np.arange(len(risk)))


@given(SEEDS)
def test_a_whole_weight_counts_as_that_many_rows(seed):
    question, risk = sample(seed)
    rows = np.repeat(np.arange(len(risk)), question.weights.astype(int))
    repeated = YesNo(question.answers[rows])
    ours, theirs = performance(scored(Weighted(question), risk)), performance(scored(repeated, risk[rows]))
    for name in LABELS.keys() - {"observed_expected"}:
        assert ours[name].value == pytest.approx(theirs[name].value, abs=1e-7), name
    for tables in (
        (curves(scored(Weighted(question), risk)), curves(scored(repeated, risk[rows]))),
        (risk_distribution(question, risk), risk_distribution(repeated.question, risk[rows])),
    ):
        pd.testing.assert_frame_equal(*(pd.DataFrame(plain(table)) for table in tables))
    for rule in ("sensitivity", "specificity"):
        weighted = choose_threshold(question, risk, Threshold(rule=rule))
        counted = choose_threshold(repeated.question, risk[rows], Threshold(rule=rule))
        assert ((risk[rows] >= weighted) == (risk[rows] >= counted)).all()
    calibrator = Calibrator.fit(risk, question.answers, question.weights)
    assert plain(calibrator) == pytest.approx(plain(Calibrator.fit(risk[rows], repeated.events)))


def test_weighted_figures_match_scikit_learn():
    question, risk = sample(0)
    figures = performance(scored(Weighted(question), risk))
    for name, function, predicted in (
        ("auc", metrics.roc_auc_score, risk),
        ("brier", metrics.brier_score_loss, risk),
        ("ppv", metrics.precision_score, risk >= 0.4),
        ("mcc", metrics.matthews_corrcoef, risk >= 0.4),
    ):
        assert figures[name].value == pytest.approx(
            function(question.answers, predicted, sample_weight=question.weights)
        )


def test_weighted_intervals_match_the_spread_over_samples():
    draws = [performance(scored(Weighted(question), risk)) for question, risk in (sample(n, 400) for n in range(300))]
    for name in LABELS.keys() - {"observed_expected"}:
        width = np.mean([each[name].high - each[name].low for each in draws])
        assert width == pytest.approx(3.92 * np.std([each[name].value for each in draws]), rel=0.15), name


def test_folds_share_out_events_and_unanswered_rows():
    question, _ = sample(1)
    for fold in make_folds(Weighted(question), np.arange(200), np.arange(200), 5, seed=0):
        for kind in (question.answered(1), question.answered(0), question.weights == 0):
            assert abs(kind[fold.test].sum() - kind.sum() / 5) < 1
