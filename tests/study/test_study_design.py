"""Chosen cases, matched sets, surveys, sites and dependent censoring, each against its known truth."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import clinml
from clinml.base import ClinmlError, OpenQuestions
from clinml.data.outcome import LARGEST_WEIGHT, FollowUp
from clinml.evidence import pooled_validations
from clinml.evidence.explanation import hazard_ratios
from clinml.evidence.metrics import held_out, performance
from clinml.reporting.exhibits.sites import forest
from clinml.reporting.narrative import methods_of, repeat_command
from clinml.reporting.text import sentences
from clinml.screening.validation.external import SiteRows
from clinml.study import predictions
from clinml.study.run.plan import plan_splits
from tests.support import ROOT, SHARED, codes, cohort_of, needs_shared, quick, run

NESTED = {"outer_folds": 3, "folds": 2}


def people(rows, intercept, seed=0):
    """Inputs and an outcome, and the true risks."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=["x0", "x1", "x2"])
    risk = expit(intercept + frame["x0"] - 0.6 * frame["x1"]).to_numpy()
    return frame.assign(y=random.binomial(1, risk)), risk


def risks(study, frame):
    return clinml.screening_model(study).risks(frame[[each.name for each in study.cohort.inputs]].to_numpy())


@pytest.fixture(scope="module")
def chosen():
    frame, truth = people(20_000, -3.3)
    cohort = cohort_of(frame.groupby("y").head(400), prevalence=round(truth.mean(), 3))
    return run(cohort, quick(validation=NESTED)), frame, truth


def test_chosen_cases_give_the_populations_risks_and_say_so(chosen):
    study, frame, truth = chosen
    assert np.abs(risks(study, frame) - truth).mean() < 0.015
    results = clinml.study_results(study)
    referred = risks(study, frame) >= results.threshold
    assert results.performance.ppv.low < truth[referred].mean() < results.performance.ppv.high
    benefit = np.mean((risks(study, frame) >= 0.1) * (truth - (1 - truth) / 9))
    assert results.decision_curve.model[9] == pytest.approx(benefit, abs=0.004)
    model = clinml.screening_model(study)
    assert "where 6 in 100" in next(
        each.sentence for each in model.evidence.findings if each.code == "stated-prevalence"
    )
    low, high = model.interval(np.zeros((1, 3)), model.risks(np.zeros((1, 3))))[0]
    assert 0.02 < low < expit(-3.3) < high < 0.06
    assert "case-control" in methods_of(study).design


def test_rivals_have_the_populations_risks_too():
    frame, truth = people(20_000, -3.3)
    rivals = {"basic": ("x0",), "compare": ("points",), "prevalence": round(truth.mean(), 3)}
    frame["points"] = (10 * frame["x0"]).round()
    study = run(cohort_of(frame.groupby("y").head(400), **rivals), quick(validation=NESTED))
    score, basic, _ = clinml.study_results(study).comparators
    by_x0 = pd.Series(truth).groupby(frame["points"]).transform("mean")
    assert basic.added.brier.value == pytest.approx(-np.mean((truth - by_x0) ** 2), abs=0.002)
    needless, found = (by_x0 >= 0.1).groupby(frame["y"]).agg(lambda referred: referred[:400].mean())
    benefit = found * truth.mean() - needless * (1 - truth.mean()) / 9
    assert score.detail.comparator.decision_curve.model[9] == pytest.approx(benefit, abs=0.003)


def test_the_average_patient_is_the_populations(chosen):
    study, _, truth = chosen
    patient = {"x0": 0, "x1": 0, "x2": 0}
    model = clinml.screening_model(study)
    assert clinml.screen_patient(model, patient).reasons[0] == pytest.approx(truth.mean(), rel=0.25)
    assert model.profiles[0].mean == pytest.approx(0, abs=0.15)  # 0.4 in the file
    halves = clinml.screening_model(clinml.with_prevalence(study, 0.5))
    adapted = clinml.for_prevalence(halves, truth.mean())
    assert clinml.screen_patient(adapted, patient).reasons[0] == pytest.approx(truth.mean(), rel=0.25)


def test_a_finished_model_is_adapted_without_a_fit(chosen, tmp_path):
    study, frame, _ = chosen
    adapted = clinml.with_prevalence(study, 0.2)
    assert adapted.pipeline is study.pipeline
    shift = logit(risks(adapted, frame)) - logit(risks(study, frame))
    assert shift == pytest.approx(logit(0.2) - logit(study.prevalence), abs=0.05)
    before, after = (clinml.study_results(each).performance for each in (study, adapted))
    assert after.sensitivity.value == pytest.approx(before.sensitivity.value)
    assert "--prevalence 0.2" in repeat_command(adapted)
    clinml.save_study(adapted, tmp_path / "study")
    assert clinml.study_results(clinml.load_study(tmp_path / "study")).performance == after
    with pytest.raises(ClinmlError, match="need a prevalence"):
        clinml.with_prevalence(study, None)


def test_chosen_cases_give_the_cohorts_hazard_ratio():
    random = np.random.default_rng(0)
    frame = people(60_000, 0)[0]
    hazard = 0.004 * np.exp(frame["x0"])
    onset, end = random.exponential(1 / hazard), random.uniform(1, 20, len(frame))
    frame = frame.assign(years=np.minimum(onset, end).round(3) + 0.001, y=(onset < end).astype(int))
    roles = {"time": "years", "horizon": 5, "sampling": "cases", "prevalence": 1 - np.exp(-5 * hazard).mean()}
    study = run(cohort_of(frame.groupby("y").head(1_500), **roles), quick(classifier="hazards", validation=NESTED))
    assert np.log(hazard_ratios(study)["ratio"][0]) == pytest.approx(1, abs=0.15)  # 0.6 without weights
    unsaid = run(cohort_of(frame.groupby("y").head(400)[1:], **roles | {"sampling": None}))
    said = ["sampling-unsaid" in codes(clinml.study_results(each).findings) for each in (study, unsaid)]
    assert said == [False, True]


def test_a_prevalence_moves_every_stage():
    frame, truth = people(12_000, -2)
    frame["y"] *= 1 + np.random.default_rng(1).binomial(1, 0.4, len(frame))
    sample = pd.concat([frame[frame["y"] == 0].head(500), frame[frame["y"] > 0].head(500)])
    study = run(cohort_of(sample, stages=(0, 1, 2), prevalence=truth.mean()), quick(validation=NESTED))
    at_least = clinml.screening_model(study).question_risks(frame[["x0", "x1", "x2"]].to_numpy())
    assert [each.mean() for each in at_least] == pytest.approx([truth.mean(), 0.4 * truth.mean()], rel=0.12)
    with pytest.raises(ClinmlError, match="worse stage"):
        clinml.with_prevalence(study, 0.5, question=1)


def test_matched_sets_stay_whole_and_name_what_they_were_matched_on():
    frame, _ = people(6_000, -2)
    frame["x0"] = frame["x0"].round(1)
    frame["trio"] = frame.groupby(["x0", "y"]).cumcount() // (2 - frame["y"]) * 100 + (10 * frame["x0"]).round()
    frame = frame[frame.groupby("trio")["y"].transform("sum") == 1].sort_values("trio").head(450)
    cohort = cohort_of(frame, matched="trio", prevalence=0.1)
    assert [each.name for each in cohort.inputs] == ["x0", "x1", "x2"]
    assert "seems to be 'x0'." in next(each.sentence for each in cohort.findings if each.code == "matched-sets")
    sets = frame["trio"].to_numpy()
    for plan in plan_splits(cohort, quick(validation=NESTED).for_cohort(cohort)).values():
        for split in (plan.split, *plan.folds):
            assert set(sets[split.train]).isdisjoint(sets[split.test])


@pytest.mark.parametrize("classifier", ["blend", "lda", "equation"])
def test_a_survey_is_fitted_for_its_population(classifier, tmp_path):
    """Most rows are of a small group, in which x0 works the other way."""
    frame, _ = people(6_000, -1.5)
    random = np.random.default_rng(2)
    is_rare = random.random(len(frame)) < 0.12
    frame.loc[is_rare, "x0"] *= -1
    frame["w"] = np.where(is_rare, 1, 10) * (random.random(len(frame)) < np.where(is_rare, 1, 0.1))
    frame["area"], frame["unit"] = random.integers(0, 8, len(frame)), random.integers(1, 3, len(frame))
    study = run(cohort_of(frame, weight="w", stratum="area", cluster="unit"), quick(classifier=classifier))
    assert len(study.cohort) == (frame["w"] > 0).sum()
    fitted = risks(study, frame)
    assert fitted.mean() == pytest.approx(frame["y"].mean(), abs=0.045)  # the sample's own error is 0.018
    assert np.polyfit(frame["x0"], logit(fitted), 1)[0] > 0.4
    clusters = frame[frame["w"] > 0].groupby(["area", "unit"]).ngroup().to_numpy()
    assert set(clusters[study.final_split.train]).isdisjoint(clusters[study.final_split.test])
    clinml.save_study(study, tmp_path / "study")
    assert (
        clinml.study_results(clinml.load_study(tmp_path / "study")).performance
        == clinml.study_results(study).performance
    )


@needs_shared
def test_case_cohort_weights_give_the_whole_cohorts_risks():
    frame = pd.read_csv(SHARED / "data" / "nwtco.csv")
    weights = np.where(frame["rel"], 1, frame["in.subcohort"] / frame["in.subcohort"].mean())
    frame = frame[["histol", "stage", "age", "rel", "edrel"]]
    roles = {"time": "edrel", "horizon": 1826, "time_unit": "days"}
    recipe = quick(classifier="hazards", validation=NESTED)
    whole, part = (
        run(cohort_of(frame, "rel", **roles), recipe),
        run(cohort_of(frame.assign(w=weights), "rel", weight="w", **roles), recipe),
    )
    ours, theirs = (clinml.screening_model(each).risks(whole.cohort.matrix) for each in (part, whole))
    assert np.abs(ours - theirs).mean() < 0.02
    ours, theirs = (clinml.study_results(each) for each in (part, whole))
    assert ours.performance.auc.low < theirs.performance.auc.value < ours.performance.auc.high
    assert ours.over_time.incidence.event == pytest.approx(theirs.over_time.incidence.event, abs=0.01)


@pytest.mark.parametrize(
    ("roles", "change", "words"),
    [
        ({"weight": "w"}, {"w": -1}, "0 or more"),
        ({"cluster": "w"}, {}, "Name its weights"),
        ({"weight": "w", "cluster": "unit"}, {}, "numbered within strata"),
        ({"weight": "w", "matched": "w"}, {}, "no other role"),
        ({"weight": "y"}, {}, "no other role"),
        ({"prevalence": 6}, {}, "between 0 and 1"),
    ],
)
def test_a_wrong_design_is_refused_with_its_cause(roles, change, words):
    frame = people(203, -1)[0].assign(w=2.0, unit=np.arange(203) % 2).assign(**change)
    with pytest.raises(ClinmlError, match=words):
        cohort_of(frame, **roles)


def hospitals(count, rows, seed=0):
    """The assay of x2 reads higher where the outcome is commoner, and says nothing within a hospital."""
    parts = [
        people(rows, shift, seed + at)[0].assign(centre=at + 1) for at, shift in enumerate(np.linspace(-2, 0.5, count))
    ]
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(x2=frame["x2"] + 6 * frame["centre"] / count)


def test_sites_are_held_out_and_telling_them_apart_earns_nothing(tmp_path):
    frame = hospitals(33, 50)
    cohort = cohort_of(frame.assign(patient_id=frame.index.where(frame.index != 60, 0)))  # one is seen at two sites
    study = run(cohort, quick(validation={}))
    results = clinml.study_results(study)
    assert (results.validation.by, results.validation.splits, results.sites.count) == ("centre", 5, 33)
    sites = cohort.target.sampling.sites
    for plan in plan_splits(cohort, study.recipe).values():
        for split in (plan.split, *plan.folds):
            assert set(sites[split.train]).isdisjoint(sites[split.test])
            assert set(cohort.groups[split.train]).isdisjoint(cohort.groups[split.test])
    assert results.performance.auc == results.sites.auc.interval
    assert results.performance.auc.value == pytest.approx(0.77, abs=0.025)  # that of the true risks at one site
    numbers = [int(each.site) for each in results.sites.each[:-1]]
    assert numbers == sorted(numbers)
    assert results.sites.each[-1].site == f"{33 - len(numbers)} smaller sites"
    assert study.candidate().site_intercepts
    assert (
        abs(np.diff(logit(clinml.screening_model(study).risks(np.array([[0, 0, 0.0], [0, 0, 1]]))))) < 0.2
    )  # 0.4 otherwise
    assert sentences.new_hospital(results.sites)[0] in sentences.summary(results)
    clinml.save_study(study, tmp_path / "study")
    loaded = clinml.load_study(tmp_path / "study")
    assert (loaded.candidate(), clinml.study_results(loaded)["sites"]) == (study.candidate(), results["sites"])


def test_sites_that_were_not_held_out_promise_nothing():
    frame = hospitals(4, 200)
    results = clinml.study_results(run(cohort_of(frame), quick(validation={"scheme": "nested", **NESTED})))
    assert "sites-seen" in codes(results.findings)
    assert not sentences.new_hospital(results.sites)
    as_one = clinml.study_results(run(cohort_of(frame, site=""), quick(validation=NESTED)))
    assert as_one.sites is None
    assert as_one.performance.auc.value > results.performance.auc.value + 0.02


def test_external_validations_are_asked_about_and_pooled():
    study = run(cohort_of(people(503, -1)[0]))
    model = clinml.screening_model(study)
    tables = [clinml.read_table(people(301, shift, seed)[0]) for seed, shift in enumerate((-2, -1, 0), 1)]
    validations = tuple(clinml.validate_model(model, table).results for table in tables)
    ratio = pooled_validations(replace(study, validations=validations)).observed_expected
    assert ratio.prediction_low < validations[0].performance.observed_expected.value < ratio.value
    table = clinml.read_table(people(5_000, -1, 9)[0].groupby("y").head(300))
    with pytest.raises(OpenQuestions, match="exactly as many"):
        clinml.validate_model(model, table)
    there = clinml.validate_model(model, table, clinml.Roles(prevalence=0.31))
    assert there.results.performance.observed_expected.value == pytest.approx(1, abs=0.15)
    assert "stated-prevalence" in codes(clinml.recalibrate(there).evidence.findings)


def leaving(rows, effect, seed=0):
    """Those with a high x0 have the event sooner, and leave sooner by ``effect``."""
    frame = people(rows, 0, seed)[0]
    random = np.random.default_rng(seed + 1)
    hazard = 0.05 * np.exp(0.8 * frame["x0"])
    onset, end = random.exponential(1 / hazard), random.exponential(1 / (0.12 * np.exp(effect * frame["x0"])))
    frame = frame.assign(years=np.minimum(onset, end).round(3), y=(onset < end).astype(int))
    return frame, cohort_of(frame, time="years", horizon=5), -np.expm1(-5 * hazard)


def test_the_old_leave_sooner():
    frame, cohort, truth = leaving(6_000, 0.9)
    study = run(cohort, quick(classifier="hazards", validation=NESTED))
    old = frame["x0"] > 1
    assert risks(study, frame)[old].mean() == pytest.approx(truth[old].mean(), abs=0.07)  # its error is 0.033
    results = clinml.study_results(study)
    assert results.over_time.observed.value == pytest.approx(truth.mean(), abs=0.02)
    assert cohort.target.question.prevalence < truth.mean() - 0.02  # by Kaplan and Meier
    assert held_out(study).question.weights.max() == pytest.approx(LARGEST_WEIGHT)
    assert "a high 'x0'" in next(each.sentence for each in results.findings if each.code == "few-followed")
    assert "depended on x0" in methods_of(study).outcome


def test_without_a_sign_the_plain_weights_stand():
    _, cohort, _ = leaving(1_500, 0)
    scored = held_out(study := run(cohort, quick(validation=NESTED)))
    assert scored.question.weights == pytest.approx(cohort.target.take(study.scores.tested).question.weights)


def test_who_leaves_is_learned_from_training_rows_alone():
    _, cohort, _ = leaving(1_200, 0.9)
    study = run(cohort)
    split, target = study.final_split, cohort.target
    time = target.time.copy()
    time[split.test] = time[split.test[::-1]]
    other = run(replace(cohort, target=FollowUp(time, target.status, 5.0)), splits=[split])
    assert list(predictions(other)["risk"]) == list(predictions(study)["risk"])


def test_a_validations_rows_keep_their_weights():
    _, cohort, _ = leaving(2_400, 0.9)
    model = clinml.screening_model(run(cohort))
    table = clinml.read_table(
        leaving(1_200, 0.9, 5)[0].assign(w=lambda rows: 2 + (rows["x2"] > 0), site=np.arange(1_200) % 3)
    )
    validation = clinml.validate_model(model, table, clinml.Roles(weight="w", prevalence=0.1))
    kept = SiteRows.from_frame(validation.rows.frame(), model.outcome)
    assert performance(kept.scored(model, 0)) == validation.results.performance
    assert {"leaving-modelled", "stated-prevalence"} <= set(codes(validation.results.findings))


def test_a_model_file_is_adapted_as_its_study_is(chosen, tmp_path):
    study, frame, _ = chosen
    X, model = frame[["x0", "x1", "x2"]].to_numpy(), clinml.screening_model(study)
    clinml.export_model(clinml.for_prevalence(model, "20%"), tmp_path / "adapted.clinml")
    adapted = clinml.load_model(tmp_path / "adapted.clinml")
    assert adapted.risks(X) == pytest.approx(risks(clinml.with_prevalence(study, 0.2), frame), abs=0.01)
    assert ((adapted.risks(X) >= adapted.threshold) == (model.risks(X) >= model.threshold)).all()
    assert ["20 in 100" in each.sentence for each in adapted.evidence.findings if each.is_about("population")] == [True]
    assert clinml.for_prevalence(adapted, study.prevalence).risks(X) == pytest.approx(model.risks(X))
    with pytest.raises(ClinmlError, match="fixed risk"):
        clinml.for_prevalence(clinml.screening_model(clinml.with_threshold(study, "risk", 0.1)), 0.2)


def test_an_older_studys_prevalence_moves_no_risk(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format-2" / "study", tmp_path / "study")
    before = clinml.load_study(folder)
    record = json.loads((folder / "study.json").read_text())
    record["recipe"]["prevalence"] = 0.02
    (folder / "study.json").write_text(json.dumps(record))
    study = clinml.with_threshold(clinml.load_study(folder), "youden")
    assert study.risk_fingerprint == before.risk_fingerprint
    assert "2.0%" in next(each.sentence for each in study.cohort.findings if each.code == "stated-prevalence")


def test_another_hospital_is_asked_whether_practice_is_a_site():
    model = clinml.screening_model(run(cohort_of(people(503, -1)[0])))
    table = clinml.read_table(hospitals(4, 150).rename(columns={"centre": "practice"}))
    with pytest.raises(OpenQuestions, match="which hospital or practice"):
        clinml.validate_model(model, table)
    results = clinml.validate_model(model, table, clinml.Roles(site="practice")).results
    assert len(forest(results.sites, "observed_expected").chart.x.log_ticks) >= 4
    assert clinml.validate_model(model, table, clinml.Roles(site="")).results.sites is None


def test_a_rare_stated_prevalence_loses_no_site():
    study = run(cohort_of(hospitals(5, 250).drop(columns="x2")), quick(validation={}))
    results = clinml.study_results(study)
    own, rare = results.sites, clinml.study_results(clinml.with_prevalence(study, 0.01)).sites
    spans = [each.observed_expected.prediction_high / each.observed_expected.prediction_low for each in (own, rare)]
    assert np.log(spans[1]) < 2 * np.log(spans[0])  # odds differ more than shares do
    assert "too high or too low at" in sentences.trust(results)
