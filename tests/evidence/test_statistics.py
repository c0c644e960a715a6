import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import clinml
from clinml.base.ranks import auc
from clinml.base.records import plain
from clinml.data.outcome.target import Question, YesNo
from clinml.evidence.comparison.candidates import critical_difference, friedman, holm
from clinml.evidence.diagnostics.synthetic import ks_distance
from clinml.evidence.metrics.decisions import decision_curve, per_thousand
from clinml.evidence.metrics.discrimination import auc_difference, curves
from clinml.evidence.metrics.headline import performance
from clinml.evidence.metrics.riley import cox_snell_r2, riley_criteria
from clinml.evidence.metrics.scored import Scored
from clinml.study.confusion import NativeMetrics
from clinml.study.held_out import predictions
from tests.support import REFERENCE, STATISTICS, succeed

PREDICTIONS = pd.read_csv(REFERENCE / "predictions.csv")
Y = PREDICTIONS["y"].to_numpy()


def scored(column):
    return Scored(YesNo(Y), PREDICTIONS[column].to_numpy(), np.full(600, 0.2), np.arange(600))


def as_r(entry, name="estimate", tolerance=1e-9):
    return pytest.approx({"value": entry[name], "low": entry["ci_low"], "high": entry["ci_high"]}, abs=tolerance)


@pytest.mark.parametrize("column", ["p_a", "p_b"])
def test_metrics_command_matches_r(column):
    arguments = ("--outcome", "y", "--risk", column, "--threshold", 0.2, "--json")
    ours = json.loads(succeed("metrics", REFERENCE / "predictions.csv", *arguments))
    counts = STATISTICS["threshold_0.2"][column]
    assert ours["auc"] == as_r(STATISTICS["auc"][column], "auc")
    for name in ("calibration_intercept", "calibration_slope"):
        assert ours[name] == as_r(STATISTICS[name][column], tolerance=1e-6)
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        assert ours[name] == as_r(counts[name])
    assert [ours[name]["value"] for name in ("brier", "observed_expected", "mcc", "f1", "accuracy")] == pytest.approx(
        [
            STATISTICS["brier"][column]["value"],
            STATISTICS["observed_expected"][column]["ratio"],
            counts["mcc"],
            2 * counts["tp"] / (2 * counts["tp"] + counts["fp"] + counts["fn"]),
            (counts["tp"] + counts["tn"]) / 600,
        ],
        abs=1e-9,
    )


def test_paired_delong():
    ours, theirs = plain(auc_difference(scored("p_a"), PREDICTIONS["p_b"].to_numpy())), STATISTICS["delong_paired"]
    assert ours.pop("p") == pytest.approx(theirs["p"], abs=1e-9)
    assert ours == as_r(theirs, "difference")


def test_friedman_nemenyi_holm_and_ks():
    ours, theirs = plain(friedman(pd.read_csv(REFERENCE / "fold_scores.csv", index_col=0))), STATISTICS["friedman"]
    assert (ours["statistic"], ours["p"]) == pytest.approx((theirs["statistic"], theirs["p"]), abs=1e-9)
    assert ours["mean_ranks"] == pytest.approx(theirs["mean_ranks"]["values"])
    assert critical_difference(5, 10) == pytest.approx(STATISTICS["nemenyi"]["critical_difference"], abs=1e-5)
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert ks_distance(PREDICTIONS["p_a"], PREDICTIONS["p_b"]) == pytest.approx(STATISTICS["ks_two_sample"]["d"])


@pytest.mark.parametrize("column", ["p_a", "p_b"])
def test_net_benefit(column):
    theirs = STATISTICS["net_benefit"]
    curve = decision_curve(YesNo(Y), PREDICTIONS[column].to_numpy())
    ours = pd.DataFrame(plain(curve)).set_index("threshold").loc[theirs["thresholds"]]
    assert ours["model"].tolist() == pytest.approx(theirs[column], abs=1e-9)
    assert ours["everyone"].tolist() == pytest.approx(theirs["treat_all"], abs=1e-9)


@pytest.mark.parametrize("case", STATISTICS["riley"])
def test_riley(case):
    inputs = case["inputs"]
    sizes = riley_criteria(case["cox_snell_r2"], inputs["parameters"], inputs["prevalence"])
    assert list(sizes) == [case[f"n_criterion_{number}"] for number in (1, 2, 3)]
    if "cstatistic" in inputs:
        r2 = cox_snell_r2(inputs["cstatistic"], inputs["prevalence"])
        assert max(riley_criteria(r2, inputs["parameters"], inputs["prevalence"])) == pytest.approx(case["n"], rel=0.02)


def test_intervals_match_a_bootstrap_of_whole_patients():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(600), random.integers(1, 6, 600))
    risk = (PREDICTIONS["p_b"].to_numpy()[patient] + random.normal(0, 0.02, len(patient))).clip(0.01, 0.99)
    visits = Scored(YesNo(Y[patient]), risk, np.full(len(risk), 0.2), patient)
    rows, draws = pd.Series(patient).groupby(patient).indices, []
    for _ in range(400):
        drawn = np.concatenate([rows[each] for each in random.integers(0, 600, 600)])
        figures = performance(
            Scored(visits.target.take(drawn), risk[drawn], visits.threshold[drawn], np.arange(len(drawn)))
        )
        draws.append({name: figure["value"] for name, figure in plain(figures).items()})
    for name, ours in plain(performance(visits)).items():
        low, high = pd.DataFrame(draws)[name].quantile([0.025, 0.975])
        assert ours["high"] - ours["low"] == pytest.approx(high - low, rel=0.15), name


def test_native_metrics_and_curves_match_scikit_learn():
    risk = PREDICTIONS["p_b"].to_numpy()
    functions = (
        metrics.accuracy_score,
        metrics.precision_score,
        metrics.recall_score,
        metrics.f1_score,
        metrics.matthews_corrcoef,
    )
    expected = [metrics.roc_auc_score(Y, risk), *(function(Y, risk > 0.3) for function in functions)]
    assert list(plain(NativeMetrics.of(Question.unweighted(Y), risk - 0.3)).values()) == pytest.approx(expected)
    table = pd.DataFrame(plain(curves(Scored(YesNo(Y), risk, np.full(600, 0.2), np.arange(600)))))
    assert np.trapezoid(table["sensitivity"], table["x"]) == pytest.approx(auc(Y, risk), abs=0.003)
    assert table["precision"][1:].mean() == pytest.approx(metrics.average_precision_score(Y, risk), abs=0.01)


def test_per_thousand_by_arithmetic():
    expected = {"prevalence": 0.1, "found": 80, "missed": 20, "needless": 270, "ppv": 80 / 350, "npv": 630 / 650}
    assert plain(per_thousand(0.8, 0.7, 0.1)) == pytest.approx(expected)


def test_a_perfect_ranking_does_not_claim_certainty():
    figures = performance(
        Scored(YesNo(np.repeat([0, 1], 10)), np.linspace(0.1, 0.9, 20), np.full(20, 0.5), np.arange(20))
    )
    assert figures.auc.low < 0.9
    assert np.isnan(figures.calibration_slope.value)


def test_results_agree_with_the_predictions(study):
    results, table = clinml.study_results(study), predictions(study)
    assert results["performance"]["auc"]["value"] == pytest.approx(
        metrics.roc_auc_score(table["outcome"], table["risk"])
    )
    women = table[study.cohort.frame["sex"] == "Female"]
    assert results["subgroups"][0]["auc"]["value"] == pytest.approx(
        metrics.roc_auc_score(women["outcome"], women["risk"])
    )
    assert sum(band["events"] for band in results["risk_bands"]) == table["outcome"].sum()
