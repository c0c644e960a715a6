"""Ordered stages, as one question for each 'at least this stage'."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, roc_auc_score

import clinml
from clinml.base.errors import DataError
from clinml.data.outcome.stages import stage_labels
from clinml.evidence.diagnostics.synthetic import synthetic_check
from clinml.reporting.document import study_document
from clinml.reporting.exhibits.patient import cautions
from clinml.reporting.exhibits.stages import patient_stages
from clinml.study.held_out import predictions
from tests.support import codes, cohort_of, quick, run, succeed

NAMES = ("normal", "mild", "moderate", "severe")
COLUMNS = [f"risk_at_least_{name}" for name in NAMES[1:]]


def staged(rows=500, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)).round(3)
    stage = np.digitize(1.2 * X[:, 0] + 0.7 * X[:, 1] + random.logistic(size=rows), [0, 1.3, 2.5])
    return pd.DataFrame(X, columns=["x0", "x1", "x2"]).assign(y=np.array(NAMES)[stage])


@pytest.fixture(scope="module")
def study():
    recipe = quick(classifier=["logistic_regression", "decision_tree"], validation={"scheme": "nested", "folds": 3})
    return run(cohort_of(staged(), stages=NAMES), recipe)


def test_each_questions_figures_and_kappa_follow_from_the_predictions(study):
    table = predictions(study)
    results = clinml.study_results(study).stages
    for least, (column, question) in enumerate(zip(COLUMNS, results.questions, strict=True), 1):
        assert question.performance.auc.value == pytest.approx(roc_auc_score(table["stage"] >= least, table[column]))
    predicted = (table[COLUMNS] >= 0.5).sum(axis=1)
    assert results.confusion == confusion_matrix(table["stage"], predicted).tolist()
    assert results.kappa.value == pytest.approx(cohen_kappa_score(table["stage"], predicted, weights="quadratic"))
    assert str(study.each_question[2].cohort.outcome) == "y: at least severe"


def test_risks_never_rise_with_the_stage_through_a_model_file(study, tmp_path):
    picked = clinml.with_candidate(study, study.finished[1])
    assert {question.chosen for question in picked.each_question} == {study.finished[1]}
    clinml.save_study(picked, tmp_path / "study")
    assert clinml.load_study(tmp_path / "study").fingerprint == picked.fingerprint != study.fingerprint
    succeed("export", tmp_path / "study", "--out", tmp_path / "m.clinml")
    staged(seed=1).to_csv(tmp_path / "new.csv", index=False)
    succeed("screen", tmp_path / "m.clinml", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    screened = pd.read_csv(tmp_path / "out.csv")
    assert (np.diff(screened[COLUMNS], axis=1) <= 0).all()
    assert screened["risk"].equals(screened[COLUMNS[0]])
    assert clinml.load_model(tmp_path / "m.clinml").fingerprint == picked.fingerprint


def test_a_patients_chances_add_up_to_one(study):
    chances = patient_stages(clinml.screen_patient(clinml.screening_model(study), {"x0": 1.0})).table["Chance"]
    assert chances.sum() == pytest.approx(1) and chances.min() >= 0 and len(chances) == 4


def test_a_threshold_holds_for_every_question(study):
    changed = clinml.with_threshold(study, "risk", 0.3)
    assert [question.threshold for question in clinml.study_results(changed).stages.questions] == [0.3] * 3


def test_a_threshold_for_the_second_stage_leaves_the_others_and_is_in_the_predictions(study):
    before = predictions(study)
    after = predictions(clinml.with_threshold(study, "risk", 0.33, question=1))
    assert set(after["threshold_at_least_moderate"]) == {0.33}
    others = ["threshold", "screen", "threshold_at_least_severe"]
    pd.testing.assert_frame_equal(after[others], before[others])


def test_each_stage_has_its_own_prevalence():
    frame = staged(1500)
    recipe = quick(prevalence=0.3, questions=[{"number": 2, "prevalence": 0.1}, {"number": 3, "prevalence": 0.03}])
    results = clinml.study_results(run(cohort_of(frame, stages=NAMES), recipe))
    for question, share in zip(results.stages.questions, (0.3, 0.1, 0.03), strict=True):
        found, spared = (question.performance[name].value for name in ("sensitivity", "specificity"))
        by_bayes = found * share / (found * share + (1 - spared) * (1 - share))
        assert question.performance["ppv"].value == pytest.approx(by_bayes, abs=0.02)


def test_validation_and_recalibration_cover_every_question(study):
    model = clinml.screening_model(study)
    site = staged(700, seed=2)
    validation = clinml.validate_model(model, clinml.read_table(site))
    assert [sum(row) for row in validation.results.stages.confusion] == [sum(site["y"] == name) for name in NAMES]
    coded = clinml.read_table(site.assign(y=site["y"].map(NAMES.index)))
    again = clinml.validate_model(model, coded, clinml.Roles(stages=range(4)))
    assert again.results.stages.kappa == validation.results.stages.kappa
    local = clinml.recalibrate(validation)
    assert all(new.calibrator != old.calibrator for new, old in zip(local.questions, model.questions, strict=True))


def test_resampling_goes_by_stage():
    check = synthetic_check(run(cohort_of(staged(200), stages=NAMES), quick(resampler="smote")), "smote")
    after = check.counts.set_index("kind")["after"]
    assert len({after[f"Real, {name}"] + after[f"Synthetic, {name}"] for name in NAMES}) == 1
    assert "x0, at severe" in check.distances["feature"].tolist()


def test_the_report_has_every_questions_evidence(study):
    keys = {exhibit.key for exhibit in study_document(study, ["stages"]).exhibits}
    assert {"stage-confusion", "stage-2-roc", "stage-3-calibration"} <= keys


def test_a_column_that_gives_away_only_the_worst_stage_is_left_out():
    frame = staged()
    frame["x3"] = (frame["y"] == "severe") * 5 + np.random.default_rng(0).normal(size=len(frame)).round(2)
    assert [each.name for each in cohort_of(frame, stages=NAMES).inputs] == ["x0", "x1", "x2"]


def test_a_small_stage_is_refused_and_can_be_joined_or_left_out():
    frame = staged()
    frame.loc[frame.index[frame["y"] == "severe"][5:], "y"] = "moderate"
    with pytest.raises(DataError, match=r"only 5 patients.*--stage moderate,severe"):
        cohort_of(frame, stages=NAMES)
    assert len(cohort_of(frame, stages=["normal", "mild", "moderate,severe"])) == 500
    without = cohort_of(frame, stages=NAMES[:3])
    assert len(without) == 495 and "label-left-out" in codes(without.findings)
    for stages, cause in ((NAMES[:2], "3 to 6"), (["normal", "mild", "mild,severe"], "more than one stage")):
        with pytest.raises(DataError, match=cause):
            cohort_of(frame, stages=stages)


def test_a_comma_that_can_only_be_a_decimal_mark_is_one(tmp_path):
    (tmp_path / "cdr.csv").write_text("age;CDR\n70;0\n71;0,5\n72;1\n73;2\n74;1,5\n")
    column = clinml.read_table(tmp_path / "cdr.csv")["CDR"]
    found = [stage_labels(column, text) for text in ("0,5", "0,0,5", "1,2", "1,5,2")]
    assert found == [("0.5",), ("0", "0.5"), ("1", "2"), ("1.5", "2")]


def test_joined_stages_do_not_read_as_a_decimal_number():
    frame = staged(200).replace({"y": dict(zip(NAMES, ("0", "0.5", "1", "2"), strict=True))})
    joined = run(cohort_of(frame, stages=("0", "0.5", "1,2")), quick())
    assert str(joined.each_question[1].cohort.outcome) == "y: at least 1 or 2"
    assert "risk_at_least_1,2" in predictions(joined)


def test_a_negative_patient_above_a_worse_stages_own_level_is_pointed_out(study):
    patient = {each.name: 0 for each in study.cohort.inputs}
    strict = clinml.with_threshold(study, "risk", 0.99)
    said = [
        cautions(clinml.screen_patient(clinml.screening_model(each), patient))
        for each in (strict, clinml.with_threshold(strict, "risk", 0.001, question=1))
    ]
    assert (said[0], "above that stage's own level of 0.1%" in said[1][0]) == ([], True)
