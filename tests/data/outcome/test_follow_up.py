"""An event by a horizon, with censoring and a competing event."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinml
from clinml.base.errors import DataError, RecipeError
from clinml.data.outcome.follow_up import FollowUp
from clinml.data.outcome.timing import durations
from clinml.evidence.explanation import hazard_ratios
from clinml.evidence.metrics.cumulative import observed_risk
from clinml.evidence.metrics.decisions import decision_curve
from clinml.evidence.metrics.discrimination import auc_difference
from clinml.evidence.metrics.scored import Scored, Z
from clinml.methods import REGISTRIES
from clinml.reporting.document import study_document
from clinml.reporting.exhibits import patient
from tests.support import (
    REFERENCE,
    SHARED,
    cli,
    cohort_of,
    followed,
    lightened,
    needs_shared,
    quick,
    run,
    succeed,
)

FROM_R = json.loads((REFERENCE / "survival_statistics.json").read_text())
PREDICTIONS = REFERENCE / "survival_predictions.csv"
BY_FIVE = {"time": "years", "horizon": 5, "competing": "2"}


def timed(frame, **roles):
    return cohort_of(frame, "status", **BY_FIVE | roles)


@pytest.fixture(scope="module")
def study():
    return run(timed(followed(1500)[0]), quick(classifier="blend"))


@pytest.mark.parametrize("column", ["p_a", "p_b"])
@pytest.mark.parametrize(
    ("case", "options"), [("competing", ["--competing", 2]), ("competing_taken_as_censored", ["--competing="])]
)
def test_metrics_match_r(column, case, options):
    arguments = ["--outcome", "status", "--positive", 1, "--time", "time", "--horizon", 5, *options]
    figures = json.loads(succeed("metrics", PREDICTIONS, "--risk", column, "--threshold", 0.2, "--json", *arguments))
    expected = FROM_R[case][column]
    for name in ("auc", "brier", "observed_expected"):
        assert figures[name]["value"] == pytest.approx(expected[name], abs=1e-6)
    for name in ("auc", "brier"):
        assert (figures[name]["high"] - figures[name]["low"]) / 2 / Z == pytest.approx(expected[f"{name}_se"], rel=0.02)
    assert figures["ppv"]["value"] == pytest.approx(expected["risk_among_positives_0.2"], abs=1e-6)


def test_metrics_stop_without_the_follow_up_time():
    arguments = ["--outcome", "status", "--positive", 1, "--risk", "p_a", "--threshold", 0.2]
    status, _, errors = cli("metrics", PREDICTIONS, *arguments)
    assert status == 2 and "--time time --horizon" in errors


def test_observed_risk_net_benefit_and_the_paired_test_match_r():
    table = pd.read_csv(PREDICTIONS)
    target = FollowUp(table["time"].to_numpy(), table["status"].to_numpy(), 5)
    scored = Scored(target, table["p_b"].to_numpy(), np.full(len(table), 0.2), np.arange(len(table)))
    expected = FROM_R["competing"]
    observed = observed_risk(scored)
    assert observed.value == pytest.approx(expected["observed_risk"], abs=1e-6)
    assert (observed.high - observed.low) / 2 / Z == pytest.approx(expected["observed_risk_se"], rel=0.02)
    assert decision_curve(target, scored.risk, [0.2]).model == pytest.approx([expected["p_b"]["net_benefit_0.2"]])
    difference = auc_difference(scored, table["p_a"].to_numpy())
    assert difference.value == pytest.approx(expected["auc_difference_b_minus_a"]["value"], abs=1e-6)
    assert (difference.high - difference.low) / 2 / Z == pytest.approx(expected["auc_difference_b_minus_a"]["se"], 0.02)


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), max_size=40))
def test_the_weighted_share_is_the_aalen_johansen_estimate_with_ties(rows):
    time, status = np.array([*rows, (9, 0)]).T
    free, risk = 1.0, 0.0
    for moment in range(6):
        risk += free * np.sum((time == moment) & (status == 1)) / np.sum(time >= moment)
        free *= 1 - np.sum((time == moment) & (status > 0)) / np.sum(time >= moment)
    target = FollowUp(time.astype(float), status, 5.5)
    assert (target.question.prevalence, target.incidence(np.array([5.5]))[0]) == pytest.approx((risk, risk))


def test_risks_are_the_cumulative_incidence_and_survive_saving(study, tmp_path):
    new, truth = followed(2000, seed=1)
    clinml.save_study(study, tmp_path / "study")
    loaded = clinml.load_study(tmp_path / "study")
    assert clinml.study_results(loaded).to_dict() == clinml.study_results(study).to_dict()
    clinml.export_model(clinml.screening_model(loaded), tmp_path / "m.clinml")
    risk = clinml.screen_table(clinml.load_model(tmp_path / "m.clinml"), clinml.read_table(new)).risk
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.03)
    assert np.corrcoef(risk, truth)[0, 1] > 0.95
    assert [each.name for each in study.cohort.inputs] == ["x0", "x1", "x2", "x3"]


def test_held_out_follow_up_moves_no_risk():
    frame = followed()[0]
    first = run(timed(frame), quick(classifier="blend"))
    split = first.final_split
    frame.loc[split.test, ["years", "status"]] = followed(seed=2)[0].loc[split.test, ["years", "status"]]
    second = run(timed(frame), quick(classifier="blend"), splits=[split])
    assert second.fingerprint == first.fingerprint


def test_noise_scores_a_half():
    area = clinml.study_results(run(timed(followed(3000, signal=0)[0]))).performance.auc
    assert area.low < 0.5 < area.high


@pytest.mark.parametrize("axis", ["imputer", "reducer", "resampler", "classifier"])
def test_every_method_works(axis):
    frame = followed(260)[0]
    frame.loc[::9, "x1"] = np.nan
    recipe = lightened(quick(**{axis: list(REGISTRIES[axis])}))
    assert {name: each.error for name, each in run(timed(frame), recipe).entries.items() if each.error} == {}


def test_the_hazards_model_declines_a_resampler_with_the_cause():
    with pytest.raises(RecipeError, match="needs follow-up times"):
        run(timed(followed()[0]), quick(classifier="hazards", resampler="smote"))


def test_hazard_ratios_cover_the_true_ones():
    frame = followed(4000)[0]
    ratios = hazard_ratios(run(timed(frame))).set_index(["cause", "term"])
    for key, log_ratio in {("event", "x0"): 0.8, ("event", "x1"): -0.5, ("competing", "x2"): 0.6}.items():
        row = next(row for (cause, term), row in ratios.iterrows() if (cause, term[:2]) == key)
        assert row["low"] < np.exp(log_ratio) < row["high"] < 1.3 * row["low"]


@given(st.lists(st.floats(-4, 4).map(lambda value: round(value, 2)), min_size=2, max_size=4))
def test_a_patients_curve_rises_to_the_stated_risk(study, values):
    screening = clinml.screen_patient(clinml.screening_model(study), {f"x{i}": x for i, x in enumerate(values)})
    course = screening.over_time
    assert (course[["risk", "competing"]].diff().dropna() >= 0).all().all()
    assert course.iloc[-1]["risk"] == pytest.approx(screening.risk)
    assert (course["risk"] + course["competing"]).max() <= 1 + 1e-12
    assert "within 5 years: " in patient.verdict(screening)


def test_validation_converts_the_time_and_recalibrates(study):
    model = clinml.screening_model(study)
    site = followed(1200, seed=3)[0]
    same = clinml.validate_model(model, clinml.read_table(site))
    in_days = clinml.read_table(site.assign(days=site["years"] * 365.25).drop(columns="years"))
    converted = clinml.validate_model(model, in_days, clinml.Roles(time="days"))
    assert converted.results.performance.brier.value == pytest.approx(same.results.performance.brier.value)
    local = clinml.recalibrate(same).evidence.performance.observed_expected
    assert local.low < 1 < local.high
    with pytest.raises(DataError, match="--time COL"):
        clinml.validate_model(model, in_days)
    with pytest.raises(DataError, match="does not know these labels of 'status': 3"):
        clinml.validate_model(model, clinml.read_table(site.replace({"status": {2: 3}})))


def test_the_report_has_the_evidence_over_time(study):
    document = study_document(study, ["patients", "methods", "follow-up", "repeat"])
    assert {"incidence", "incidence-by-risk", "hazard-ratios"} <= {exhibit.key for exhibit in document.exhibits}
    assert "--time years --horizon 5 --competing 2" in document.exhibits[-1].table["Value"][0]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"])
def test_two_dates_give_the_duration(form):
    frame = followed(300)[0]
    days = (frame.pop("years") * 365).round()
    entry = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.arange(300) * 3, "D")
    frame["seen"] = entry.strftime(form)
    frame["last_contact"] = (entry + pd.to_timedelta(days, "D")).dt.strftime(form)
    cohort = timed(frame, time="last_contact", start="seen", time_unit="years")
    assert cohort.target.time == pytest.approx(days / 365.25)


def test_lost_patients_are_censored_and_death_may_have_its_own_column():
    frame = followed()[0]
    words = frame.assign(status=frame["status"].map({0: "no", 1: "yes", 2: "no"}), died=(frame["status"] == 2) * 1)
    words.loc[frame.index[frame["status"] == 0][::2], "status"] = "Lost to follow-up"
    cohort = timed(words, competing="died=1")
    assert cohort.target.status.tolist() == frame["status"].tolist()
    assert "died" not in [each.name for each in cohort.inputs]
    with pytest.raises(DataError, match=r"0, 2 would all count as still at risk.*--competing 2"):
        timed(frame, competing=(), positive="1")


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"horizon": 60}, "Too few patients were followed for as long"),
        ({"horizon": None}, "--horizon H"),
        ({"time": None}, "--time COL"),
        ({"positive": "2"}, "both the event and the competing"),
        ({"keep": "years"}, "is the follow-up time"),
        ({"time_unit": "hours"}, "no unit of time"),
    ],
)
def test_a_bad_definition_names_its_cause(roles, cause):
    with pytest.raises(DataError, match=cause):
        timed(followed()[0], **roles)


def with_early_leavers(name="follow_up_years"):
    frame = followed()[0].rename(columns={"years": name, "status": "dementia"})
    return frame.assign(dementia=(frame["dementia"] == 1) * 1)


def test_a_plain_yes_no_stops_where_many_left_early(tmp_path):
    frame = with_early_leavers()
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    for more in ([], ["--exclude", "follow_up_years"]):
        status, _, errors = cli("run", data, "--outcome", "dementia", "--jobs", 1, "--out", tmp_path / "study", *more)
        assert status == 2 and "--time follow_up_years --horizon" in errors and "--time ''" in errors
    assert "[left-early]" in succeed("inspect", data, "--outcome", "dementia")
    assert len(cohort_of(frame, "dementia", time="", known="all").inputs) == 4


def test_two_dates_stop_it_too():
    frame = with_early_leavers()
    entry = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.arange(len(frame)), "D")
    end = entry + pd.to_timedelta((frame.pop("follow_up_years") * 365).round(), "D")
    with pytest.raises(DataError, match="--time followup_date --start entry_date"):
        cohort_of(frame.assign(entry_date=entry.date, followup_date=end.dt.date), "dementia")


@pytest.mark.parametrize("name", ["length_of_stay", "los", "days_to_discharge"])
def test_a_stay_is_complete_follow_up(name):
    assert len(cohort_of(with_early_leavers(name), "dementia", known="all").inputs) == 4


@needs_shared
def test_the_five_year_risk_in_gbsg_is_kaplan_meiers():
    table = clinml.read_table(SHARED / "data" / "gbsg.csv")
    with pytest.raises(DataError, match="--time rfstime"):
        clinml.make_cohort(table, clinml.Roles("status"))
    cohort = clinml.make_cohort(
        table, clinml.Roles("status", time="rfstime", horizon=1826, time_unit="days", known="all")
    )
    assert cohort.target.question.prevalence == pytest.approx(0.51, abs=0.005)
    assert str(cohort.outcome) == "status within 5 years"


@pytest.mark.parametrize(("missing", "rows"), [({}, 380), ({"years": ["not:999"]}, 400), ({"years": ["none"]}, 400)])
def test_a_missing_code_is_no_follow_up_time(missing, rows):
    frame = followed(400)[0]
    frame.loc[:19, "years"] = 999
    assert len(timed(frame, missing=missing)) == rows


def test_a_stand_in_date_is_no_follow_up_time():
    frame = followed(400)[0]
    end = pd.Timestamp("2010-03-15") + pd.to_timedelta((frame.pop("years") * 365).round(), "D")
    frame = frame.assign(entry="2010-03-15", last_seen=end.dt.strftime("%Y-%m-%d"))
    frame.loc[:4, "last_seen"] = "9999-12-31"
    frame.loc[5:7, "entry"] = "1900-01-01"
    assert len(timed(frame, time="last_seen", start="entry", time_unit="years")) == 392


def test_validation_knows_the_codes_of_the_time_and_counts_their_rows_once(tmp_path):
    frame = followed(900)[0]
    frame.loc[::30, "years"] = 50
    trained = run(timed(frame[:600], missing={"years": ["50"]}), quick(classifier="hazards"))
    frame[600:].to_csv(tmp_path / "site.csv", index=False)
    results = clinml.validate_model(clinml.screening_model(trained), clinml.read_table(tmp_path / "site.csv")).results
    assert results.rows == 290
    assert {"no-time", "no-outcome"} & {finding.code for finding in results.findings} == {"no-time"}


def test_an_age_at_exit_needs_the_age_at_entry():
    frame = followed(400)[0]
    frame["age"] = np.random.default_rng(0).integers(60, 90, 400)
    frame["age_at_exit"] = frame["age"] + frame.pop("years")
    with pytest.raises(DataError, match="holds ages"):
        timed(frame, time="age_at_exit", horizon=80)
    assert str(timed(frame, time="age_at_exit", start="age").outcome.timing) == "within 5 years"


def test_two_day_numbers_stop_a_plain_yes_no():
    random = np.random.default_rng(0)
    entry = (11_500 - random.exponential(600, 800)).round()
    end = np.minimum(entry + random.exponential(700, 800).round(), 11_500)
    frame = pd.DataFrame({"first": entry, "second": end, "age": random.integers(20, 70, 800), "status": end < 11_500})
    with pytest.raises(DataError, match="--time second --start first"):
        cohort_of(frame, "status")


@needs_shared
def test_the_day_numbers_of_aids_australia_stop_it():
    table = clinml.read_table(SHARED / "data" / "aids_australia.csv")
    with pytest.raises(DataError, match=r"65% .* --start diag"):
        clinml.make_cohort(table, clinml.Roles("status", positive=("D",)))


@pytest.mark.parametrize(
    ("seen", "last", "days"),
    [
        ("3 März 2020", "3. Oktober 2020", 214),
        ("1 de enero de 2020", "1er août 2020", 213),
        ("13/01/2563", "13/02/2563", 31),  # the Buddhist era
        ("03.04.2020", "03.05.2020", 30),
        ("1/13/2020 6:00 AM", "1/14/2020 6:00 PM", 1.5),
        ("2020-01-01T00:00:00Z", "2020-01-03 12:00:00", 2.5),
    ],
)
def test_follow_up_reads_the_dates_that_linked_files_do(seen, last, days):
    table = clinml.read_table(pd.DataFrame({"seen": [seen] * 3, "last": [last] * 3}))
    assert durations(table["last"], table["seen"], "days", {}) == pytest.approx([days] * 3)
