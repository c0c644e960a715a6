"""Each way of choosing patients with each kind of outcome, from the command line, against the population's truth."""

import json
import os
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import clinml
from tests.support import succeed

INPUTS = ["x0", "x1", "x2"]
ROWS = 30_000


def population(kind, seed=0):
    """The patients, their true risks of the first question, and the options that name the outcome. ``case`` is what a
    researcher would sample by."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(ROWS, 3)).round(3), columns=INPUTS)
    risk = expit(-2.2 + frame["x0"] - 0.6 * frame["x1"]).to_numpy()
    case, coin = random.random(ROWS) < risk, random.random(ROWS) < 0.45
    if kind == "yes or no":
        return frame.assign(y=case.astype(int), case=case), risk, []
    if kind == "stages":
        return frame.assign(y=case * (1 + coin), case=case), risk, ["--stage", 0, "--stage", 1, "--stage", 2]
    if kind == "classes":
        y = np.select([case, coin], ["vascular", "mixed"], "frontal")
        return frame.assign(y=y, case=case), risk, ["--class", "vascular", "--class", "mixed", "--class", "frontal"]
    onset, end = random.exponential(-5 / np.log1p(-risk)), random.uniform(1, 20, ROWS)
    frame = frame.assign(y=(onset < end).astype(int), years=np.minimum(onset, end).round(3) + 0.001)
    return frame.assign(case=frame["y"] == 1), risk, ["--time", "years", "--horizon", 5, "--known", "all"]


def everyone(frame, share):
    return frame.head(1_501), []


def chosen_cases(frame, share):
    return frame.groupby("case").head(500), ["--sampling", "cases", "--prevalence", share]


def matched_sets(frame, share):
    """Matched on x2, which says nothing of the outcome."""
    frame = frame.groupby("case").head(500).sort_values("x2")
    return frame.assign(pair=frame.groupby("case").cumcount()), ["--matched", "pair", "--prevalence", share]


def survey(frame, share):
    """Cases, and those with a high x0, are drawn more often."""
    random = np.random.default_rng(1)
    chance = 0.02 * (1 + 2 * frame["case"]) * (1 + (frame["x0"] > 0))
    frame = frame.assign(w=(1 / chance).round(2), area=random.integers(0, 12, ROWS), unit=random.integers(1, 4, ROWS))
    return frame[random.random(ROWS) < chance], ["--weight", "w", "--stratum", "area", "--cluster", "unit"]


def sites(frame, share):
    frame = frame.head(1_601)
    return frame.assign(centre=[f"centre {at % 4}" for at in frame.index]), ["--site", "centre"]


def visits(frame, share):
    """Two rows a patient, which differ by the noise of measurement."""
    frame = frame.head(1_001).rename_axis("patient_id").reset_index()
    again = frame.assign(**(frame[INPUTS] + np.random.default_rng(1).normal(0, 0.1, (len(frame), 3))).round(3))
    return pd.concat([frame, again]), ["--id", "patient_id", "--visits", "own"]


KINDS = ["yes or no", "by five years", "stages", "classes"]
DESIGNS = [everyone, chosen_cases, matched_sets, survey, sites, visits]
IS_THOROUGH = "CLINML_STRESS" in os.environ  # then with the default classifier, and with every export


@pytest.mark.parametrize(("design", "kind"), list(product(DESIGNS, KINDS)))
def test_risks_are_the_populations(design, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, truth, outcome = population(kind)
    sample, options = design(frame, round(truth.mean(), 3))
    sample.drop(columns="case").to_csv("sample.csv", index=False)
    plain = "hazards" if "years" in frame else "logistic_regression"
    recipe = clinml.Recipe(classifier=plain, imputer="median", validation={"outer_folds": 3, "folds": 2})
    (tmp_path / "recipe.toml").write_text((clinml.preset() if IS_THOROUGH else recipe).to_toml())
    fitting = ["--recipe", "recipe.toml", "--jobs", 1, "--out", "study"]
    succeed("run", "sample.csv", "--outcome", "y", *outcome, *options, *fitting)
    performance = json.loads((tmp_path / "study" / "results.json").read_text())["performance"]
    assert performance["auc"]["value"] == pytest.approx(0.78, abs=0.045)  # that of the true risks
    assert clinml.study_results(clinml.load_study("study")).performance.auc.value == performance["auc"]["value"]

    frame[INPUTS].tail(3_000).to_csv("new.csv", index=False)
    succeed("screen", "study", "new.csv", "--out", "screened.csv")
    risk, truth = pd.read_csv("screened.csv")["risk"], truth[-3_000:]
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.03)  # a sample has an error of 0.008
    assert np.abs(risk - truth).mean() < 0.04

    if IS_THOROUGH:
        other, _, _ = population(kind, seed=1)
        other.head(3_001).drop(columns="case").to_csv("other.csv", index=False)
        succeed("validate", "study", "other.csv", "--out", "there")
        there = json.loads((tmp_path / "there" / "results.json").read_text())["performance"]
        assert there["observed_expected"]["value"] == pytest.approx(1, abs=0.2)
        for ending in ("pdf", "xlsx", "docx"):
            succeed("report", "study", "--out", f"report.{ending}")
        succeed("report", "there", "--out", "there.html")
        for ending in ("clinml", "html", "onnx"):
            succeed("export", "study", "--out", f"model.{ending}")
        succeed("screen", "model.clinml", "new.csv", "--out", "again.csv")
        assert pd.read_csv("again.csv")["risk"].tolist() == risk.tolist()
