"""Is the model still right? benchmarks/monitoring.py has the rates of alarms over many clinics."""

import json

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.metrics import roc_auc_score

import clinml
from benchmarks.monitoring import as_of, clinic, trained
from clinml.base import OpenQuestions
from clinml.reporting.exhibits import monitoring
from clinml.ui.actions import models
from tests.support import codes, succeed
from tests.ui.test_pages import app, go  # noqa: F401
from tests.ui.test_workspace import text_of, upload, wait


@pytest.fixture(scope="module")
def plain():
    return trained(np.random.default_rng(0), is_followed=False)


def screened(change="", per_quarter=200):
    return clinic(per_quarter, change, np.random.default_rng(1)).drop(columns="days")


def monitor(model, frame, **options):
    return clinml.monitor_model(model, clinml.read_table(frame), **options)


def test_a_steady_clinic_holds_and_each_period_has_its_own_figures(plain):
    frame = screened().astype({"hdl": object})
    frame.loc[:9, "hdl"] = "?!"
    watched = monitor(plain, frame)
    assert (watched.verdict, watched.drifts, watched.periods[-1].name) == ("holds", [], "2026 Q4")
    risks, ill = clinml.screen_table(plain, clinml.read_table(frame)).risk[10:200], frame["ill"][10:200]
    first = watched.periods[0]
    figures = (first.not_scored, first.referred, first.outcomes.observed_expected.value, first.outcomes.auc.value)
    expected = (0.05, np.mean(risks >= plain.threshold), ill.sum() / risks.sum(), roc_auc_score(ill, risks))
    assert figures == pytest.approx(expected)
    assert [each.name for each in monitor(plain, frame, by="month").periods][:2] == ["Jan 2025", "Feb 2025"]


@pytest.mark.parametrize(
    ("change", "verdict"), [("assay", "check-unit"), ("more cases", "recalibrate"), ("higher risk", "recalibrate")]
)
def test_a_change_is_found_within_two_quarters(plain, change, verdict):
    watched = monitor(plain, screened(change)[:1200])
    assert (watched.verdict, watched.to_check) == (verdict, ["Creatinine"] * (change == "assay"))
    assert "Since 2026 Q1" in monitoring.grounds(plain, watched)[0]


@pytest.mark.parametrize("start", [0, 200, 1400])
def test_another_unit_is_the_verdict_and_never_a_refusal(plain, start):
    frame = screened().drop(columns="ill")
    frame.loc[start:, "creatinine"] *= 88.4
    watched = monitor(plain, frame)
    assert (monitoring.verdict(watched), watched.periods[-1].not_scored) == ("Check the unit of Creatinine.", 1)


def test_other_patients_and_a_fault_that_was_mended_raise_no_alarm(plain):
    frame = screened().drop(columns="ill").assign(glucose=lambda frame: frame["glucose"] * 1.2)
    frame.loc[1200:, "age"] += 5
    frame.loc[400:799, "albumin"] *= 0.85
    watched = monitor(plain, frame)
    said = " ".join(monitoring.grounds(plain, watched))
    assert monitoring.verdict(watched) == "The model holds, as far as can be told without outcomes."
    assert ("Since 2026 Q3, Age" in said, "From 2025 Q3 to 2025 Q4, Albumin" in said, "Glucose" in said) == (1, 1, 0)


def test_cases_that_come_in_before_the_other_outcomes_raise_no_alarm(plain):
    frame = screened().astype({"ill": float})
    frame.loc[(frame.index >= 1200) & (frame["ill"] == 0), "ill"] = np.nan
    watched = monitor(plain, frame)
    assert (watched.verdict, [bool(each.outcomes) for each in watched.periods][5:]) == ("holds", [True, False, False])
    assert "outcomes-awaited" in codes(monitor(plain, frame[1200:]).findings)


def test_a_gap_that_is_no_alarm_yet_is_not_called_sound(plain):
    frame = screened(per_quarter=400)[:400]
    expected = clinml.screen_table(plain, clinml.read_table(frame)).risk.sum()
    frame.loc[frame.index[frame["ill"] == 1][round(0.7 * expected) :], "ill"] = 0
    watched = monitor(plain, frame)
    assert (watched.verdict, monitoring.verdict(watched)[-22:]) == ("holds", "risks may be too high.")


def test_a_model_that_no_longer_ranks_is_caught(plain):
    frame = screened()
    frame.loc[800:, "ill"] = np.random.default_rng(2).permutation(frame["ill"][800:])
    assert monitor(plain, frame).discrimination.value < 0.6


def test_with_follow_up_every_case_so_far_counts_against_those_due_by_now():
    model = trained(np.random.default_rng(0), is_followed=True)
    frame = clinic(1000, "more cases", np.random.default_rng(1))
    table = as_of(frame, 3, is_followed=True)
    early = clinml.monitor_model(model, table)
    first = early.periods[0].outcomes
    # The first quarter's patients have been followed for 185 to 273 days, and 15% fall ill evenly over 730.
    assert (early.verdict, 185 < first.horizon < 273) == ("holds", True)
    assert first.expected / first.patients == pytest.approx(0.15 * 229 / 730, rel=0.2)
    assert first.observed == pytest.approx(table["ill"].cell_numbers[table["ill"].codes][:1000].sum())
    assert clinml.monitor_model(model, as_of(frame, 6, is_followed=True)).verdict == "recalibrate"


@pytest.mark.parametrize(
    ("gives", "change", "verdict"),
    [
        ("risk", "", "The model holds."),
        ("risk", "assay", "Check the unit of Creatinine."),
        ("risk", "higher risk", "The model needs updating: its risks are too low."),
        ("score", "higher risk", "The model holds."),
        ("score", "shuffled", "The model needs updating: it tells patients apart less well than it did."),
    ],
)
def test_a_formula_is_watched_against_the_clinics_own_patients(gives, change, verdict):
    """These are the simulation's true log-odds, by Bayes's rule."""
    odds = "-1.735 + 7 * ln(age / 72) - 0.245 + 1.8 * ln(creatinine) - 0.101"
    formula = {"risk": f"logistic({odds})"} if gives == "risk" else {"score": odds}
    model = clinml.model_of(clinml.Published("X", "ill", threshold=0.2, units={"creatinine": "mg/dL"}, **formula))
    frame = screened(change, 400)
    if change == "shuffled":
        frame.loc[1600:, "ill"] = np.random.default_rng(2).permutation(frame["ill"][1600:])
    watched = monitor(model, frame)
    assert monitoring.verdict(watched) == verdict
    assert len(monitoring.exhibits(model, watched)) == 3 + (gives == "risk")


def test_the_day_of_screening_is_asked_for_where_it_is_not_plain(plain):
    frame = screened(per_quarter=10).assign(born=pd.Timestamp("1950-01-01"))
    assert monitor(plain, frame).date == "seen"
    frame["admitted"] = frame["seen"]
    with pytest.raises(OpenQuestions, match="--date seen"):
        monitor(plain, frame)
    frame.loc[0, "seen"] = pd.NaT
    assert codes(monitor(plain, frame, date="seen").findings)[0] == "no-screening-date"


def test_the_command_and_the_page_give_the_verdict(app, plain, tmp_path):  # noqa: F811
    frame = screened("assay")
    frame.to_csv(tmp_path / "screened.csv", index=False)
    clinml.export_model(plain, tmp_path / "m.clinml")
    given = ("monitor", tmp_path / "m.clinml", tmp_path / "screened.csv")
    assert succeed(*given, "--out", tmp_path / "check.pdf").splitlines()[-1].startswith("Check the unit of Creatinine.")
    assert "Check the unit of Creatinine" in PdfReader(tmp_path / "check.pdf").pages[0].extract_text()
    assert json.loads(succeed(*given, "--json"))["to_check"] == ["Creatinine"]

    space = app.session_state["workspace"]
    models.use_model(space, plain)
    models.use_patients(space.monitored, upload(frame))
    go(app, "monitor")
    wait(space.jobs["monitored"][1])
    assert "Check the unit of Creatinine." in text_of(go(app, "monitor"))


def test_a_period_that_was_not_scored_says_so(plain):
    frame = screened(per_quarter=60).astype({"hdl": object})
    frame.loc[len(frame) - 60 :, "hdl"] = "?!"
    watched = monitor(plain, frame)
    assert "for 100%, against 0% before." in " ".join(monitoring.grounds(plain, watched))
    assert monitoring.periods(plain, watched).table["Observed/expected"].iloc[-1] == "not scored"
