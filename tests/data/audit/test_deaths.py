"""Death beside a non-fatal outcome is never censored unasked, and a risk by a time gets its name and unit."""

import numpy as np
import pandas as pd
import pytest

import clinml
from clinml.base.errors import DataError
from clinml.reporting.text.wording import naming_advice
from clinml.ui.actions import data, question
from tests.support import SHARED, cli, codes, cohort_of, followed, needs_shared, run
from tests.ui.test_workspace import tab, upload

BY_FIVE = {"time": "years", "horizon": 5}


def with_flag(name="death", dead=1, alive=0):
    frame = followed()[0]
    return frame.assign(status=(frame["status"] == 1) * 1, **{name: np.where(frame["status"] == 2, dead, alive)})


@pytest.mark.parametrize(
    ("name", "dead", "alive", "option"),
    [
        ("death", 1, 0, "--competing death=1"),
        ("DEATH_EVENT", "yes", "no", "--competing DEATH_EVENT=Yes"),
        ("alive", 0, 1, "--competing alive=0"),
        ("fate", "Deceased", "Not dead", "--competing fate=Deceased"),
        ("died", 2, 1, "--competing died=2"),
        ("vital_status", 1, 0, "--competing vital_status=1"),
    ],
)
def test_a_death_flag_stops_the_run_and_names_the_option(name, dead, alive, option):
    with pytest.raises(DataError, match=rf"\({option}\).*\(--competing ''\)"):
        cohort_of(with_flag(name, dead, alive), "status", **BY_FIVE)


@pytest.mark.parametrize("name", ["father_died", "death_risk", "living_alone", "deadline_met", "smoker"])
def test_other_flags_do_not(name):
    assert "death-as-censored" not in codes(cohort_of(with_flag(name), "status", **BY_FIVE).findings)


def test_a_date_of_death_stops_it_too():
    with pytest.raises(DataError, match=r"By 'date_of_death'.*--competing COL=1"):
        cohort_of(with_flag("date_of_death", "2020-03-15", ""), "status", **BY_FIVE)


def test_the_outcomes_own_labels_stop_it_too():
    frame = followed()[0]
    frame["status"] = frame["status"].map({0: "well", 1: "stroke", 2: "died"})
    for negative in ((), "well"):
        with pytest.raises(DataError, match="--competing died"):
            cohort_of(frame, "status", positive="stroke", negative=negative, **BY_FIVE)


def test_an_outcome_that_includes_death_needs_no_answer():
    frame = with_flag()
    frame["status"] |= frame["death"]
    assert "death-as-censored" not in codes(cohort_of(frame, "status", **BY_FIVE).findings)


def test_censoring_the_dead_on_request_is_a_limit():
    cohort = cohort_of(with_flag(), "status", competing="", **BY_FIVE)
    assert set(cohort.target.status) == {0, 1}
    assert [finding.limits for finding in cohort.findings if finding.code == "death-as-censored"] == [True]


def test_metrics_stops_too(tmp_path):
    with_flag().assign(risk=followed()[1]).to_csv(file := tmp_path / "risks.csv", index=False)
    arguments = ["metrics", file, "--outcome", "status", "--risk", "risk", "--threshold", 0.2, "--time", "years"]
    status, _, errors = cli(*arguments, "--horizon", 5)
    assert status == 2 and "death=1" in errors
    assert cli(*arguments, "--horizon", 5, "--competing=")[0] == 0


def on_the_page(home, frame, outcome="status"):
    space = tab(home)
    data.upload(space, upload(frame))
    data.set_outcome(space, outcome)
    data.set_roles(space, known="all")
    question.set_kind(space, "By a time")
    return space


def test_the_page_preselects_death_and_asks_when_it_is_cleared(home):
    space = on_the_page(home, with_flag().rename(columns={"years": "time"}))
    assert space.cohort.target.status.tolist() == followed()[0]["status"].tolist()
    question.set_competing(space, [])
    with pytest.raises(DataError, match="died without the outcome"):
        _ = space.cohort
    question.set_competing(space, [question.NONE])
    assert set(space.cohort.target.status) == {0, 1}


def test_a_death_after_the_end_of_follow_up_is_not_preselected(home):
    frame = with_flag().rename(columns={"years": "status_time"})
    space = on_the_page(home, frame.assign(survival_time=frame["status_time"] + 2))
    question.set_timing(space, time="status_time")
    with pytest.raises(DataError, match="'survival_time' often runs on"):
        _ = space.cohort


def test_naming_the_unit_keeps_a_typed_horizon(home):
    space = on_the_page(home, with_flag().rename(columns={"years": "time"}))
    data.set_roles(space, horizon=4)
    question.set_time_unit(space, "years")
    assert str(space.cohort.outcome.timing) == "within 4 years"


def test_a_code_name_and_a_missing_unit_are_asked_for():
    frame = with_flag().rename(columns={"years": "ptime", "status": "pstat"})

    def advice(**roles):
        return naming_advice(cohort_of(frame, "pstat", **{"time": "ptime", "horizon": 5} | roles).outcome, None)

    assert "'pstat by ptime 5'. Give the outcome in words" in advice(competing="death=1").sentence
    assert "--time-unit" in advice(competing="death=1", outcome_name="progression").option
    assert advice(competing="death=1", outcome_name="progression", time_unit="years") is None
    assert advice(time="", horizon=None, known="all") is None


@needs_shared
def test_the_default_risk_in_mgus_is_aalen_johansens(home):
    frame = pd.read_csv(SHARED / "data" / "mgus2.csv")
    free, risk = 1.0, 0.0
    for month in range(121):
        at_risk, ending = (frame["ptime"] >= month).sum(), frame[frame["ptime"] == month]
        risk += free * ending["pstat"].sum() / at_risk
        free *= 1 - (ending["pstat"] | ending["death"]).sum() / at_risk
    space = tab(home)
    data.upload(space, upload(frame))
    data.set_outcome(space, "pstat")
    question.set_time_unit(space, "months")
    assert space.roles == clinml.Roles("pstat", time="ptime", horizon=120, time_unit="months", competing="death=1")
    data.set_input(space, "mspike", True)
    assert space.cohort.target.question.prevalence == pytest.approx(risk, abs=1e-9)


def test_another_hospitals_deaths_are_asked_about():
    model = clinml.screening_model(run(cohort_of(followed(600)[0], "status", time="years", horizon=5, competing=2)))
    frame = followed(1_500, seed=1)[0]
    apart = clinml.read_table(frame.assign(death=frame["status"] // 2, status=frame["status"] % 2))
    with pytest.raises(DataError, match="--competing death=1"):
        clinml.validate_model(model, apart)
    said = clinml.validate_model(model, apart, clinml.Roles(competing="death=1")).results
    assert said.performance == clinml.validate_model(model, clinml.read_table(frame)).results.performance
