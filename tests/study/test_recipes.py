import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinml
from clinml import Recipe
from clinml.base.errors import RecipeError
from clinml.data.outcome.target import Question
from clinml.study.design.presets import PRESETS
from clinml.study.design.recipe import Threshold
from clinml.study.held_out import predictions
from clinml.study.run.plan import estimate_cost
from clinml.study.run.tasks import Fits
from clinml.study.selection import choose_threshold
from tests.support import ROOT, codes, cohort_of, lightened, quick, run, simulated


def test_lists_multiply_and_tables_override():
    recipe = Recipe.from_toml('resampler = ["none", "smote"]\nclassifier = ["knn", "lda"]')
    assert list(recipe.expand()) == ["none+knn", "none+lda", "smote+knn", "smote+lda"]
    tables = Recipe.from_toml('classifier = "lda"\n[[candidates]]\n[[candidates]]\nratios = "none"')
    assert list(tables.expand()) == ["all+lda", "none+lda"]
    assert Recipe(ratios=["bmi", "none", "egfr_mdrd"]).ratios == ("egfr_mdrd+bmi", "none")
    assert len(clinml.preset("extra-trees-dementia-comparison").expand()) == 72


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('clasifier = "knn"', "Did you mean 'classifier'"),
        ('classifier = "extra_tree"', "Did you mean 'extra_trees'"),
        ('ratios = "five"', "no ratio or set of ratios 'five'"),
        ("classifier = knn", "not a readable TOML.*line 1"),
        ("classifier = []", "'classifier' is not valid"),
        ("[validation]\nfolds = 1", "'folds' is not valid"),
        ("[validation]\nfold = 3", "Did you mean 'folds'"),
        ('[validation]\nscheme = "site"', "by ="),
        ("[parameters.classifier.knn]\nneighbors = 3", "Did you mean 'n_neighbors'"),
        ('[parameters.classifier.knn]\nn_neighbors = "many"', "must be a whole number, not 'many'"),
        ("[grids.classifier.svm_rbf]\nC = [1, true]", "'C' of SVM.* must be a number"),
        ('[[candidates]]\nresampler = "smot"', "Did you mean 'smote'"),
    ],
)
def test_a_mistyped_recipe_says_where(text, message):
    with pytest.raises(RecipeError, match=message):
        Recipe.from_toml(text)


@pytest.fixture(scope="module")
def diabetes():
    return cohort_of(pd.read_csv(ROOT / "sample_data" / "diabetes.csv")[:260], "progression", above="75%")


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_runs_screens_and_survives_toml(diabetes, name):
    whole = clinml.preset(name).resolved(len(diabetes))
    assert Recipe.from_toml(whole.to_toml()) == whole
    study = run(diabetes, lightened(clinml.preset(name)))
    assert study.finished == list(study.entries)
    assert clinml.study_results(study)["better_than_chance"]
    model = clinml.screening_model(study)
    lean, heavy = ({"bmi": bmi, "bp": bp, "s5": s5, "age": 50} for bmi, bp, s5 in ((20, 80, 4.0), (36, 112, 5.4)))
    assert clinml.screen_patient(model, lean).risk < clinml.screen_patient(model, heavy).risk


def test_grid_search_finds_the_point_that_must_win(diabetes):
    recipe = quick(classifier="knn", tune=True, grids={"classifier": {"knn": {"n_neighbors": [1, 25]}}})
    assert run(diabetes, recipe).candidate().parameters["classifier"] == {"n_neighbors": 25}


@pytest.mark.parametrize("scheme", ["holdout", "nested"])
def test_the_number_of_fits_is_as_announced(diabetes, scheme):
    recipe, fits = quick(classifier=["lda", "svm_linear"], tune=True, validation={"scheme": scheme, "folds": 2}), Fits()
    study = run(diabetes, recipe, fits=fits)
    assert estimate_cost(diabetes, recipe, 2).fits == fits.made - study.baselines.shape[1] * len(study.scores.outer)


@given(st.integers(0, 10**6), st.floats(0.05, 0.95), st.sampled_from(["sensitivity", "specificity"]))
def test_the_threshold_just_meets_its_target(seed, target, rule):
    frame = simulated(80, seed=seed)
    y, risks = frame["y"].to_numpy(), (1 / (1 + np.exp(-frame["x0"].to_numpy()))).round(2).clip(0.01, 0.99)
    cut = choose_threshold(Question.unweighted(y), risks, Threshold(rule=rule, value=target))
    if rule == "sensitivity":
        assert np.mean(risks[y == 1] >= cut) >= target - 1e-9 > np.mean(risks[y == 1] >= cut + 1e-6)
    else:
        assert np.mean(risks[y == 0] < cut) >= target - 1e-9 > np.mean(risks[y == 0] < risks[risks < cut].max())


def test_youden_by_arithmetic():
    y, risks = np.array([0, 0, 1, 0, 1, 1, 1]), np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
    assert choose_threshold(Question.unweighted(y), risks, Threshold(rule="youden")) == pytest.approx(
        0.5
    )  # 3/4 + 3/3 beats 4/4 + 2/3


def test_picks_are_marked_used_everywhere_and_repeatable(study):
    loser = next(name for name in study.finished if name != study.chosen)
    picked = clinml.with_threshold(clinml.with_candidate(study, loser), "risk", 0.4)
    results = clinml.study_results(picked)
    assert {"candidate-picked", "threshold-picked"} <= set(codes(results["findings"]))
    assert {results["threshold"], clinml.screening_model(picked).threshold, *predictions(picked)["threshold"]} == {0.4}
    again = run(study.cohort, Recipe.from_toml(picked.recipe.to_toml()))
    pd.testing.assert_frame_equal(predictions(again), predictions(picked))
    np.testing.assert_array_equal(*(each.pipeline.scores(study.cohort.matrix) for each in (again, picked)))


def test_a_site_column_splits_and_is_no_input():
    cohort = cohort_of(simulated(300).assign(site=["north", "south", "east"] * 100))
    study = run(cohort, quick(validation={"scheme": "site", "by": "site"}))
    assert predictions(study)["split"].tolist() == ["north", "south", "east"] * 100
    assert "site" not in clinml.study_results(study)["inputs"]
