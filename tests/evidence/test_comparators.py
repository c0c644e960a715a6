"""The model against a score in use and the basic inputs; for whom it fails; and how sure one risk is."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

import clinml
from clinml.clinical.demographics import demographic
from clinml.reporting.document import study_document
from clinml.reporting.exhibits.patient import meaning
from clinml.reporting.text import sentences
from clinml.study.held_out import predictions
from tests.support import cli, cohort_of, followed, patients, quick, run, simulated, succeed

NESTED = {"scheme": "nested", "folds": 2, "outer_folds": 3}


def with_score(seed=0):
    """Fewer points are worse, and one patient in five was not scored."""
    frame = simulated(500, seed=seed)
    score = (24 - 2 * frame["y"] + np.random.default_rng(seed + 9).normal(0, 2, 500)).round()
    return frame.assign(score=score.mask(frame.index % 5 == 0))


def test_a_score_is_compared_on_the_patients_who_have_both():
    frame = with_score()
    study = run(cohort_of(frame, compare="score"), quick(validation=NESTED))
    results = clinml.study_results(study)
    both = predictions(study).assign(score=frame["score"]).dropna()
    compared = results.comparators[0]
    own = roc_auc_score(both["outcome"], -both["score"])
    assert ("score" in results.inputs, compared.rows, compared.detail.higher_is_worse) == (False, 400, False)
    assert compared.auc.value == pytest.approx(own)
    assert compared.difference.value == pytest.approx(roc_auc_score(both["outcome"], both["risk"]) - own)
    false, true, _ = roc_curve(both["outcome"], -both["score"])
    sensitivity = (both["screen"] == "positive")[both["outcome"] == 1].mean()
    assert compared.detail.comparator.specificity == pytest.approx(1 - np.interp(sensitivity, true, false))
    titles = [exhibit.title for exhibit in study_document(study, ["performance"]).exhibits]
    assert {"Against score", "ROC curves, with score", "Decision curves, with score"} <= set(titles)


def test_run_validate_and_metrics_take_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_score().to_csv("a.csv", index=False)
    (other := with_score(1)).to_csv("b.csv", index=False)
    (tmp_path / "r.toml").write_text(quick().to_toml())
    options = ("--compare", "score", "--basic", "x2", "--recipe", "r.toml", "--jobs", 1)
    assert "The basic inputs alone (x2)" in succeed("run", "a.csv", "--outcome", "y", *options, "--out", "s")
    listed = json.loads((tmp_path / "s/results.json").read_text())["comparators"]
    assert [each["name"] for each in listed] == ["score", "basic", "best_input"]
    assert listed[1]["difference"]["low"] > 0  # x2 is noise
    other = other.dropna()
    area = pytest.approx(roc_auc_score(other["y"], -other["score"]))
    succeed("validate", "s", "b.csv", "--out", "v")
    assert json.loads((tmp_path / "v/results.json").read_text())["comparators"][0]["auc"]["value"] == area
    succeed("report", "s", "--validation", "v", "--section", "external", "--out", "r.xlsx")
    command = ("metrics", "b.csv", "--outcome", "y", "--risk", "score", "--threshold", 23, "--json")
    assert "--points" in cli(*command)[2]
    figures = json.loads(succeed(*command, "--points", "lower"))
    assert (figures["auc"]["value"], figures["brier"]["value"]) == (area, None)
    assert figures["sensitivity"]["value"] == pytest.approx((other["score"] <= 23)[other["y"] == 1].mean())


def test_a_risk_is_taken_as_it_is_with_a_horizon():
    frame, truth = followed()
    roles = {"time": "years", "horizon": 5, "positive": "1", "competing": "2", "compare": "calculator"}
    study = run(cohort_of(frame.assign(calculator=truth.round(2)), "status", **roles), quick(validation=NESTED))
    compared = clinml.study_results(study).comparators[0]
    assert compared.detail.is_risk
    assert compared.difference.low < 0  # nothing beats the truth


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"compare": "y"}, "part of the outcome"),
        ({"compare": "ward"}, "no known order"),
        ({"compare": "rare"}, "tested patients of each outcome"),
        ({"basic": "x0", "exclude": "x0"}, "must be an input"),
    ],
)
def test_what_cannot_be_compared_is_refused(roles, cause):
    frame = simulated(150).assign(ward=["east", "west", "north"] * 50, rare=[1.5, 2.5, 3.5] + [None] * 147)
    with pytest.raises(clinml.ClinmlError, match=cause):
        run(cohort_of(frame, **roles))


def test_the_basic_inputs_are_the_demographics_and_a_logistic_model_is_not_compared_with_itself():
    frame = patients(300).assign(ethnicity=["A", "B", "C"] * 100)
    said = " ".join(sentences.summary(clinml.study_results(run(cohort_of(frame, "dementia"), quick(ratios="none")))))
    assert "The basic inputs alone (Age, Sex, ethnicity)" in said
    assert "The best single input (" in said
    assert "Plain logistic" not in said


def test_a_clear_gap_by_a_column_that_is_no_input_is_in_the_summary():
    def frame(seed):
        table = simulated(1200, seed=seed).assign(race=["A", "B"] * 600, language=["en", "en", "es", "es"] * 300)
        table.loc[table["race"] == "B", ["x0", "x1"]] += 1
        return table

    study = run(cohort_of(frame(0), exclude=("race", "language")), quick(validation=NESTED))
    elsewhere = clinml.validate_model(clinml.screening_model(study), clinml.read_table(frame(1))).results
    for results in (clinml.study_results(study), elsewhere):
        assert {group.column for group in results.subgroups} == {"race", "language"}
        said = " ".join(sentences.summary(results))
        assert ("Where race is" in said, "Where language is" in said) == (True, False)


def test_headers_of_demographics():
    assert all(map(demographic, ["race_ethnicity", "RIDRETH3", "Educ", "Primary language", "site_id"]))
    assert not any(map(demographic, ["language_score", "tumour site", "hospital_days", "id", "years"]))


def logistic_truth(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5)).round(3)
    truth = expit(X @ [1, -0.7, 0.4, 0, 0] - 1)
    return pd.DataFrame(X).add_prefix("x").assign(y=(random.random(rows) < truth).astype(int)), truth


def test_a_patients_interval_covers_the_true_risk_and_narrows_with_more_patients(tmp_path):
    new, truth = logistic_truth(200, 99)
    table = clinml.read_table(new)
    models = [clinml.screening_model(run(cohort_of(logistic_truth(300, seed)[0]))) for seed in range(12)]
    bounds = np.array([clinml.screen_table(model, table, interval=True).bounds for model in models])
    assert 0.9 <= ((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])).mean() < 1
    larger = clinml.screening_model(run(cohort_of(logistic_truth(4800, 0)[0])))
    clinml.export_model(larger, tmp_path / "m.clinml")
    screened = clinml.screen_table(clinml.load_model(tmp_path / "m.clinml"), table, interval=True).frame()
    assert (screened["risk_high"] - screened["risk_low"]).mean() < np.diff(bounds, axis=1).mean() / 3
    distance = (screened["risk"] - larger.threshold).abs()
    for row, is_close in ((distance.idxmin(), True), (distance.idxmax(), False)):
        result = clinml.screen_patient(larger, new.drop(columns="y").iloc[row].to_dict())
        assert result.interval == pytest.approx(screened.loc[row, ["risk_low", "risk_high"]].tolist())
        assert ("spans the threshold" in meaning(result)) == ("spans" in screened["note"][row]) == is_close


@pytest.mark.parametrize("has_sites", [False, True])
def test_the_best_single_input_may_bend_and_is_chosen_within_sites(has_sites):
    random = np.random.default_rng(0)
    x, other, site = random.normal(size=1200), random.normal(size=1200), np.arange(1200) % 4
    strength = x if has_sites else x**2
    odds = strength - 2 + (site if has_sites else 0.4 * other)
    frame = pd.DataFrame({"x": x, "other": other + 5 * site * has_sites, "y": random.binomial(1, expit(odds))}).round(3)
    roles = {"site": "hospital"} if has_sites else {}
    study = run(cohort_of(frame.assign(hospital=site) if has_sites else frame, **roles), quick(validation=NESTED))
    best = clinml.study_results(study).comparators[-1]
    truth = np.mean([roc_auc_score(frame["y"][site == each], strength[site == each]) for each in range(4)])
    assert (best.label, best.auc.value) == ("The best single input (x)", pytest.approx(truth, abs=0.03))
