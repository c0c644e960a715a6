"""A clinic that lacks a test must not get other risks for that reason alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import clinml
from clinml.methods.allowance import Allowance
from clinml.methods.gaps import flagged_panels, trust
from tests.support import cohort_of, in_si, patients, quick, run, simulated

ROWS = 800
FRAME = simulated(ROWS, 5)  # x2 to x4 are noise
CHANCE = np.random.default_rng(1).random(ROWS)


def trained(frame, classifier="blend"):
    return run(cohort_of(frame), quick(imputer="median_flags", classifier=classifier))


def shift(study, frame, column):
    """How far the mean risk moves when nobody has this input."""
    model = clinml.screening_model(study)
    with_it, without = (clinml.screen_table(model, clinml.read_table(f)) for f in (frame, frame.drop(columns=column)))
    return without.risk.mean() - with_it.risk.mean()


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_a_test_that_only_cases_lack_moves_no_risk(share):
    study = trained(FRAME.assign(x2=FRAME["x2"].mask((FRAME["y"] == 1) & (share > CHANCE))))
    assert abs(shift(study, FRAME, "x2")) < 0.03
    assert any("'x2' is missing follows the outcome" in f["message"] for f in clinml.study_results(study)["findings"])


def test_a_habit_of_ordering_is_learned():
    """The test is skipped in 70% of cases and 35% of the rest, so 46% of those without it are cases, against 18%."""
    study = trained(FRAME.assign(x2=FRAME["x2"].mask(0.35 * (1 + FRAME["y"]) > CHANCE)), "logistic_regression")
    assert "x2: not recorded" in [feature.name for feature in study.pipeline.features]
    assert shift(study, FRAME, "x2") > 0.1
    screened = clinml.screen_table(clinml.screening_model(study), clinml.read_table(FRAME.drop(columns="x2")))
    assert "points higher on average" in screened.notes[0]


def test_an_unknown_category_is_not_taken_for_the_commonest():
    risk = np.repeat([0.1, 0.5, 0.5, 0.5], [320, 160, 160, 160])
    frame = FRAME.assign(ward=np.repeat(list("abcd"), [320, 160, 160, 160]), y=(risk > CHANCE).astype(int))
    assert abs(shift(trained(frame, "logistic_regression"), frame, "ward")) < 0.07  # ward a would be 0.24 lower


def test_tests_that_are_missing_together_share_a_flag():
    missing, y = np.zeros((100, 5), bool), np.arange(100) % 2
    missing[:40, 0], missing[:36, 3], missing[50:70, 1], missing[:4, 2] = True, True, True, True
    assert flagged_panels(missing, y) == [[0, 3], [1]]


def test_a_rare_gap_counts_in_part():
    assert [trust(np.arange(100) < gaps) for gaps in (3, 10, 60)] == pytest.approx([0.3, 1, 1])


def test_a_half_empty_form_keeps_the_mean_risk():
    """With the median in place of the two inputs that matter, the mean risk would fall from 0.15 to about 0.05."""
    frame = simulated(1500, 5, events=0.15, signal=1.3)
    assert abs(shift(trained(frame), frame, ["x0", "x1"])) < 0.03


@given(st.integers(0, 10**6))
def test_the_allowance_gives_the_mean_over_what_is_hidden(seed):
    """The score is −2 + a + 2b, with gaps taken as 0. The truth comes from averaging over every row's b."""
    X = np.random.default_rng(seed).normal([0, 0.5], 1, (2_000, 2))
    allowance = Allowance.fit(lambda rows: -2 + np.nan_to_num(rows) @ [1, 2], X, seed)
    scores = allowance.apply(np.array([-2.0, -2.0]), np.array([[0, 1], [0, 0]]))
    assert expit(scores[0]) == pytest.approx(expit(-2 + 2 * X[:, 1]).mean(), abs=0.05)
    assert scores[1] == -2


def test_held_out_rows_with_gaps_get_the_risk_that_screening_gives():
    study = trained(FRAME.assign(x0=FRAME["x0"].mask(CHANCE < 0.05), x1=FRAME["x1"].mask(CHANCE > 0.7)))
    risks = clinml.screening_model(study).risks(study.cohort.matrix[study.tested["position"]])
    np.testing.assert_allclose(risks, study.held_out_risks(study.chosen), rtol=1e-9)


def test_si_and_conventional_files_give_the_default_model_the_same_risks():
    recipe = clinml.preset().changed(validation=quick().validation)
    first, second = (run(cohort_of(frame, "dementia"), recipe) for frame in (patients(300), in_si(patients(300))))
    np.testing.assert_allclose(first.held_out_risks(first.chosen), second.held_out_risks(second.chosen), atol=1e-6)
