"""Sites, surveys and Cox's regression against R, and their intervals against the truth."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from clinml.data.outcome import Sampling, YesNo
from clinml.evidence.explanation import hazard_ratios, odds_ratios
from clinml.evidence.metrics import Scored, curves, performance, pooled_sites, sample_size, site_figures
from clinml.methods import fit_cox
from clinml.reporting.exhibits import characteristics
from tests.support import REFERENCE, cohort_of, followed, quick, run, simulated, succeed

FILE = REFERENCE / "design_predictions.csv"
R = json.loads((REFERENCE / "design_statistics.json").read_text())
POOLED = ("auc", "calibration_slope", "observed_expected")


def metrics(*options):
    scoring = ("--outcome", "y", "--risk", "p", "--threshold", "0.2", "--time", "", "--json")
    return json.loads(succeed("metrics", FILE, *scoring, *options))


def at_sites(y, risk, sites):
    target = YesNo(y, sampling=Sampling().with_sites(pd.Series(sites, dtype="category")))
    return Scored(target, risk, np.full(len(y), 0.2), np.arange(len(y)))


def test_sites_match_metafor():
    figures = metrics("--site", "site", "--id", "")
    for name in POOLED:
        assert figures["sites"][name] == pytest.approx(R["sites"][name], rel=2e-4), name
    assert figures["auc"]["value"] == figures["sites"]["auc"]["value"]
    for ours, theirs in zip(figures["sites"]["each"], R["sites"]["each"], strict=True):
        values = [ours[name]["value"] for name in POOLED]
        assert values == pytest.approx([theirs["auc"], theirs["slope"], theirs["observed_expected"]])


def test_telling_sites_apart_earns_nothing_at_the_threshold():
    """One site refers everyone and the other nobody. All together, that would find 8 of 10 and clear 8 of 10."""
    y = np.repeat([1, 0, 1, 0], [80, 20, 20, 80])
    scored = at_sites(y, np.repeat([0.8, 0.1], 100), np.repeat(["a", "b"], 100))
    figures, drawn = performance(scored), curves(scored)
    assert [figures[name].value for name in ("sensitivity", "specificity", "ppv")] == pytest.approx([0.5] * 3)
    assert drawn.sensitivity == pytest.approx(drawn.x)


@pytest.mark.parametrize("sizes", [(900, 300), (1500, 400, 300, 200)])
def test_the_area_under_the_curve_is_the_auc_within_sites(sizes):
    random = np.random.default_rng(0)
    sites = np.repeat(np.arange(len(sizes)), sizes)
    shift, score = sites - 1.5, random.normal(size=len(sites))
    y = random.binomial(1, expit(shift + score * (0.6 + 0.4 * sites)))
    scored = at_sites(y, expit(shift + score), sites.astype(str))
    drawn = curves(scored)
    assert np.trapezoid(drawn.sensitivity, drawn.x) == pytest.approx(performance(scored).auc.value, abs=0.01)


def test_the_sample_size_counts_people_with_a_known_outcome():
    """Of each patient's two rows, the first is followed past the horizon, and the second is not."""
    frame = simulated(200).assign(id=np.arange(200) // 2, years=np.tile([9.0, 1.0], 100))
    frame.loc[1::2, "y"] = 0
    frame.loc[frame["y"] == 1, "years"] = 3.0
    cohort = cohort_of(frame, id="id", time="years", horizon=5, visits="own")
    assert sample_size(cohort, quick(validation={"scheme": "nested"})).available == 100


def test_table_one_is_weighted_in_a_survey():
    frame = simulated(200).assign(
        w=np.repeat([9.0, 1.0], 100), sex=np.repeat(["F", "M"], 100), age=np.arange(200) / 4 + 40
    )
    rows = characteristics(cohort_of(frame, weight="w")).texts().set_index("Input")["All (200)"]
    assert rows["Sex: Female"] == "100 (90%)"
    assert rows["Age, years"].startswith("53.8")  # 500 of the weight of 1,000 is reached at the 56th patient


def test_finished_figures_pool_as_their_rows_do():
    frame = pd.read_csv(FILE)
    sites = pooled_sites(site_figures(at_sites(frame["y"].to_numpy(), frame["p"].to_numpy(), frame["site"])).each)
    for name in POOLED:
        assert vars(getattr(sites, name)) == pytest.approx(R["sites"][name], rel=2e-4), name


def test_a_survey_matches_the_survey_package():
    figures = metrics("--weight", "weight", "--cluster", "psu", "--stratum", "stratum")
    quantile = stats.t.ppf(0.975, 40 - 20)  # clusters less strata
    for name in ("auc", "brier", "calibration_slope", "observed_expected", "sensitivity"):
        ours, theirs = figures[name], R["survey"].get(name) or R["survey"]["sensitivity_at_0.2"]
        assert ours["value"] == pytest.approx(theirs["value"])
        error = (ours["high"] - ours["low"]) / 2 / quantile
        assert error == pytest.approx(theirs["se"], rel=0.01), name


def test_hazard_ratios_match_efrons_ties_and_robust_errors():
    frame = pd.read_csv(FILE)[["person", "age", "marker", "year", "event"]]
    on_all = quick(validation={"outer_folds": 2, "folds": 2})
    horizon = frame["year"].max()
    ratios = hazard_ratios(run(cohort_of(frame, "event", id="person", time="year", horizon=horizon), on_all))
    steps = ratios["term"].str.extract(r"per ([\d.]+)")[0].astype(float)
    assert list(np.log(ratios["ratio"]) / steps) == pytest.approx(list(R["cox"]["log_hazard_ratio"].values()), rel=1e-5)
    # The audit joins ten patients whose rows are copies, and the interval is Student's.
    errors = np.log(ratios["high"] / ratios["low"]) / 2 / 1.96 / steps
    assert list(errors) == pytest.approx(list(R["cox"]["robust_se"].values()), rel=0.015)
    fit = fit_cox(
        frame[["age", "marker"]].to_numpy() - [72, 0],
        frame["year"].to_numpy(),
        frame["event"].to_numpy() == 1,
        np.ones(len(frame)),
    )
    by_person = pd.DataFrame(fit.scores @ fit.covariance).groupby(frame["person"]).sum()
    assert list(np.sqrt((by_person**2).sum())) == pytest.approx(list(R["cox"]["robust_se"].values()), rel=1e-5)


def test_hazard_and_odds_ratios_have_the_same_terms_and_know_separation():
    frame, _ = followed(500)
    frame["ward"] = np.where(frame["x3"] > -0.5, "b", "a")
    frame.loc[frame.index[(frame["status"] == 0) & (frame["years"] > 5)][:8], "ward"] = "c"
    study = run(cohort_of(frame, "status", positive="1", competing="2", time="years", horizon=5, keep="ward"))
    hazards, odds = hazard_ratios(study).query("cause == 'event'"), odds_ratios(study)
    assert list(hazards["term"]) == list(odds["term"])
    for ratios in (hazards, odds):
        assert list(ratios["term"][ratios["ratio"].isna()]) == ["ward: c against b"]


def test_a_term_that_repeats_another_has_no_ratio():
    frame = simulated(300)
    ratios = odds_ratios(run(cohort_of(frame.assign(x4=frame["x2"] + frame["x3"]))))
    assert list(ratios["ratio"].isna()) == [False, False, True, True, True]


@given(st.integers(0, 2**32 - 1))
def test_the_auc_within_sites_is_the_mean_of_theirs_whatever_sets_them_apart(seed):
    random = np.random.default_rng(seed)
    sites, y = random.integers(0, 6, 60), random.integers(0, 2, 60)
    risk = random.random(60).round(1)
    own = [(y[sites == site], risk[sites == site]) for site in range(6) if len(set(y[sites == site])) == 2]
    expected = np.average([roc_auc_score(*each) for each in own], weights=[len(y) * y.var() for y, _ in own])
    assert at_sites(y, risk, sites).question.auc(risk + sites) == pytest.approx(expected)


@pytest.mark.parametrize(("sites", "spread"), [(5, 0.3), (10, 0.3), (10, 0.1)])
def test_the_range_for_a_new_site_covers_new_sites(sites, spread):
    random = np.random.default_rng(sites)
    site = np.repeat(np.arange(sites), 300)
    covered = []
    for _ in range(60):
        slopes, intercepts = random.normal([[1], [0]], spread, (2, sites))
        odds = random.normal(-1, 1, len(site))
        y = random.binomial(1, expit(intercepts[site] + slopes[site] * odds))
        slope = site_figures(at_sites(y, expit(odds), site)).calibration_slope
        covered.append(np.diff(stats.norm.cdf([slope.prediction_low, slope.prediction_high], 1, spread)))
    assert np.mean(covered) >= 0.9


def test_many_small_sites_do_not_raise_observed_over_expected():
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(150), random.integers(10, 50, 150))
    risk = expit(random.normal(-1.5, 1, len(site)))
    sites = site_figures(at_sites(random.binomial(1, risk), risk, site))
    assert np.mean([each.observed_expected.value for each in sites.each[:-1]]) > 1.15  # those with 10 events
    assert sites.observed_expected.value == pytest.approx(1, abs=0.07)


def test_intervals_at_a_stated_prevalence_match_the_spread_over_samples():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1], 200)
    target = YesNo(y).at_prevalence([0.06])
    risks = expit(-3.25 + random.normal(y, 1, (150, 400)))
    draws = [performance(Scored(target, risk, np.full(400, 0.06), np.arange(400))) for risk in risks]
    for name in ("ppv", "npv", "brier", "f1", "observed_expected", "calibration_intercept"):
        width = np.mean([each[name].high - each[name].low for each in draws])
        assert width == pytest.approx(3.92 * np.std([each[name].value for each in draws]), rel=0.2), name
    sensitivity, specificity = draws[0].sensitivity.value, draws[0].specificity.value
    assert draws[0].ppv.value == pytest.approx(0.06 * sensitivity / (0.06 * sensitivity + 0.94 * (1 - specificity)))
