"""What a study is called, and what its Results page leads with."""

from dataclasses import replace

import pytest
from sklearn.metrics import roc_auc_score

import clinml
from clinml.data.outcome import Timing
from clinml.evidence.metrics import Difference, Incidence
from clinml.reporting.exhibits import follow_up, performance
from clinml.reporting.text import headline, sentences
from clinml.study.run.runner import distinct_name, study_name
from tests.support import cohort_of, patients, quick, run, simulated


@pytest.mark.parametrize(
    ("roles", "name"),
    [
        ({}, "dementia in clinic, 20 inputs"),
        ({"outcome_name": "Memory loss", "exclude": "sbp"}, "Memory loss in clinic, 19 inputs"),
        ({"where": "age >= 65"}, "dementia in clinic where age >= 65, 20 inputs"),
    ],
)
def test_a_name_says_the_outcome_and_the_data(roles, name):
    assert study_name(replace(cohort_of(patients(), "dementia", **roles), source="clinic.csv")) == name


def test_a_name_holds_for_any_method(study, forest_study):
    assert study.name == forest_study.name == study_name(study.cohort)


def test_a_name_that_is_taken_gets_the_first_free_number():
    assert [distinct_name("a", taken) for taken in ([], ["a"], ["a", "a (2)"])] == ["a", "a (2)", "a (3)"]


def test_a_score_that_beats_the_model_is_a_caution():
    frame = simulated(300, signal=0.3)
    frame["score"] = frame["y"] + simulated(300, seed=1, signal=0)["x0"] / 2
    results = clinml.study_results(
        run(cohort_of(frame, compare="score"), quick(validation={"scheme": "nested", "folds": 2}))
    )
    auc = roc_auc_score(frame["y"], frame["score"])
    assert headline.cautions(results) == [f"The model is worse than: score (AUC {auc:.3f})."]
    own = results.performance.auc.value
    answer = f"No, it is worse: its AUC is {own:.3f}, against {auc:.3f}."
    assert headline.verdicts(results)[-1] == headline.Verdict("Is it better than score?", answer)
    assert "'score'" in performance.roc(results).table
    figures = headline.key_figures(results)
    for figure, name in zip(figures, ("auc", "sensitivity", "specificity", "ppv"), strict=True):
        number = figure.number
        assert {"value": number.value, "low": number.low, "high": number.high} == results["performance"][name]


def test_five_years_are_drawn_in_years_whatever_the_file_counts():
    spoken = Timing("days", 1826, "days").spoken
    days = [1826 * step / 40 for step in range(41)]
    curve = Incidence("within 5 years", "Days since screening", days, [0.1] * 41, [0.0] * 41, [100] * 41, spoken)
    exhibit = follow_up.incidence(curve)
    assert exhibit.table.columns[[0, -1]].tolist() == ["Years since screening", "5"]
    assert exhibit.chart.layers[0].x[20] == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [
        ((-0.003, -0.005, -0.001), "much the same"),
        ((-0.012, -0.020, -0.004), "worse"),
        ((0.020, -0.010, 0.050), "not clearly different"),
        ((0.020, 0.010, 0.030), "better"),
    ],
)
def test_a_lead_too_small_to_show_is_no_verdict(study, ends, verdict):
    results = clinml.study_results(study)
    rival = replace(results.baselines[0], difference=Difference(*ends, p=0.01), is_same=False)
    results = replace(results, baselines=[rival])
    assert f"The model is {verdict} (" in sentences.baselines(results)[0]
    assert any("worse than" in each for each in headline.cautions(results)) == (verdict == "worse")
