"""Which inputs the model leans on."""

import warnings

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import RecipeError
from clinml.base.progress import Progress
from clinml.data.inputs import display_names
from clinml.evidence.profile import profiles_of, synthetic_background
from clinml.evidence.shapley import shapley_values
from clinml.evidence.slow import cached_table, slow_table
from clinml.methods.trees import explainable_trees, impurity_importances, tree_shap
from clinml.study.fold import sample_rows
from clinml.study.revision import refit
from clinml.study.study import Study
from clinml.study.tasks import make_fold
from clinml.study.workers import Workers

_REPEATS = 3


def impurity_importance(study: Study) -> pd.DataFrame | None:
    """Only trees have it."""
    values = impurity_importances(study.pipeline)
    if values is None:
        return None
    table = pd.DataFrame({"feature": [feature.name for feature in study.pipeline.features], "importance": values})
    return table.sort_values("importance", ascending=False, ignore_index=True)


def permutation_obstacle(study: Study) -> str | None:
    """Why the inputs cannot be shuffled here: only the final model is saved, and the others are fitted again."""
    refitted = (study.candidate(number) for number in study.scores.outer if number != study.scores.final)
    extra = next(filter(None, (each.method("classifier").missing_extra for each in refitted)), None)
    if extra is None or cached_table(study, "permutation") is not None:
        return None
    return f"Permutation importance fits each outer split's model again. {extra.advice}"


def permutation_importance(study: Study, progress: Progress | None = None) -> pd.DataFrame:
    """The AUC that is lost when one input is shuffled among held-out rows, with each split's own model."""
    if obstacle := permutation_obstacle(study):
        raise RecipeError(obstacle)
    watch = progress or Progress()

    def compute() -> pd.DataFrame:
        cohort, random, losses = study.cohort, np.random.default_rng(study.recipe.seed), []
        width = len(cohort.inputs)
        most = int(np.clip(60_000 / width / len(study.scores.outer), 100, 1_500))
        for number in study.scores.outer:
            watch.update((number - 1) / len(study.scores.outer), "Shuffling each input among held-out patients")
            test = study.scores.split(number).test
            test = test[sample_rows(cohort.y[test], most, study.recipe.seed)]
            pipeline = study.pipeline
            if number != study.scores.final:
                pipeline = refit(study, study.candidate(number), number, Workers(1), Progress(cancel=watch.cancel))
            X = cohort.matrix[test]
            question = cohort.target.take(test).question
            whole = question.auc(pipeline.scores(X))
            loss = []
            for batch in np.array_split(np.arange(width), 1 + width * width * len(X) // 500_000):
                watch.check()
                shuffled = np.tile(X, (_REPEATS, len(batch), 1, 1))
                for repeat, place in np.ndindex(_REPEATS, len(batch)):
                    random.shuffle(shuffled[repeat, place, :, batch[place]])
                scores = pipeline.scores(shuffled.reshape(-1, width)).reshape(_REPEATS, len(batch), len(X))
                loss.append([[whole - question.auc(each) for each in repeat] for repeat in scores])
            losses.append(np.hstack(loss))
        spread = pd.DataFrame(np.vstack(losses))
        table = pd.DataFrame({"feature": display_names(cohort.inputs), "importance": spread.mean(), "sd": spread.std()})
        return table.sort_values("importance", ascending=False, ignore_index=True)

    return slow_table(study, "permutation", compute)


def shap_values(study: Study, progress: Progress | None = None) -> pd.DataFrame:
    """A row for each sampled patient and feature: its SHAP value, and ``rank``, how high the feature's value is.

    ``method`` is 'tree' for TreeSHAP on the inner classifier, and 'path' for sampled values over the whole model.
    """

    def compute() -> pd.DataFrame:
        is_trees = explainable_trees(study.pipeline) is not None
        names, X, values = (_tree_shap if is_trees else _path_shap)(study, progress or Progress())
        ranks = pd.DataFrame(X).rank()
        return pd.DataFrame(
            {
                "feature": np.tile(names, len(X)),
                "shap": values.ravel(),
                "rank": ((ranks - 0.5) / ranks.count()).to_numpy().ravel(),
                "method": "tree" if is_trees else "path",
            }
        )

    return slow_table(study, "shap", compute)


def _some_patients(study: Study, most: int) -> Floats:
    rows = np.random.default_rng(study.recipe.seed).permutation(study.scores.tested)
    return study.cohort.matrix[rows[:most]]


def _tree_shap(study: Study, progress: Progress) -> tuple[list[str], Floats, Floats]:
    progress.update(0, "Computing SHAP values")
    trees = explainable_trees(study.pipeline)
    assert trees is not None
    nodes = len(trees.value)
    X = study.pipeline.transform(_some_patients(study, int(np.clip(15_000_000 / nodes, 40, 300))))
    explain = tree_shap(trees)
    values = []
    for start in range(0, len(X), 2):  # a few at a time, because TreeSHAP lets no other thread run
        progress.update(start / len(X), "Computing SHAP values")
        values.append(explain(X[start : start + 2]))
    return [feature.name for feature in study.pipeline.features], X, np.vstack(values)


def _path_shap(study: Study, progress: Progress) -> tuple[list[str], Floats, Floats]:
    cohort, calibrator = study.cohort, study.final.calibrator
    training, width = cohort.matrix[study.final_split.train], len(cohort.inputs)
    background = synthetic_background(profiles_of(cohort.inputs, training), training, study.recipe.seed)
    X, values = _some_patients(study, int(np.clip(2_000 / width, 30, 80))), []

    def risk(rows: Floats) -> Floats:
        return calibrator.risks(study.pipeline.scores(rows))

    for number, patient in enumerate(X):
        progress.update(number / len(X), "Computing SHAP values")
        half = background[number % 2 :: 2]
        values.append(shapley_values(risk, patient, half, np.arange(width), number)[1])
    is_ordered = [
        not each.is_nominal or [name.casefold() for name in each.categories] in (["0", "1"], ["no", "yes"])
        for each in cohort.inputs
    ]
    return display_names(cohort.inputs), np.where(is_ordered, X, np.nan), np.array(values)


def f_values(study: Study) -> pd.DataFrame:
    """Each feature's ANOVA F-value among the final model's training rows."""

    def compute() -> pd.DataFrame:
        from sklearn.feature_selection import f_classif

        stage = make_fold(study.cohort, study.final_split, study.recipe.seed).encoded(study.candidate())
        with warnings.catch_warnings(action="ignore"):  # a feature may be constant
            values = np.nan_to_num(f_classif(stage.X, stage.y)[0], posinf=1e9)
        table = pd.DataFrame({"feature": [feature.name for feature in stage.features], "importance": values})
        return table.sort_values("importance", ascending=False, ignore_index=True)

    return slow_table(study, "f-values", compute)


def strongest_numbers(study: Study) -> list[int]:
    """The positions of the numeric inputs, by falling F-value."""
    names = display_names(study.cohort.inputs)
    ranked = [names.index(name) for name in f_values(study)["feature"] if name in names]
    return [position for position in dict.fromkeys(ranked) if not study.cohort.inputs[position].categories]


def decision_surface(study: Study, across: int, up: int) -> pd.DataFrame:
    """The risk over two numeric inputs, in the file's units, with every other input at its middle value."""
    inputs = study.cohort.inputs
    profiles = profiles_of(inputs, study.cohort.matrix[study.final_split.train])
    x, y = (np.linspace(profiles[at].quantiles[0], profiles[at].quantiles[-1] + 1e-6, 30) for at in (across, up))
    rows = np.tile([profile.at(np.array([0.5]))[0] for profile in profiles], (len(x) * len(y), 1))
    rows[:, across], rows[:, up] = (grid.ravel() for grid in np.meshgrid(x, y))
    risks = study.final.calibrator.risks(study.pipeline.scores(rows)).reshape(len(y), len(x))
    return pd.DataFrame(risks, index=inputs[up].from_model(y), columns=inputs[across].from_model(x))
