"""Which inputs the model leans on."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinml.base import Floats, Ints, Progress, RecipeError
from clinml.data.columns import Input, display_names
from clinml.data.outcome import Question
from clinml.evidence.cohort import category_words, feature_words
from clinml.evidence.masking import SMALL
from clinml.evidence.slow import cached_table, slow_table
from clinml.methods import Pipeline, explainable_trees, impurity_importances, tree_shap
from clinml.study import Study, target_of
from clinml.study.run import Workers, make_fold, refit, sample_rows

_MOST_VALUES = 4_000_000


def shapley_values(
    risk: Callable[[Floats], Floats], patient: Floats, background: Floats, players: Ints, seed: int = 0
) -> tuple[float, Floats]:
    """The mean risk of the background, and what each player adds to it. Together they make the patient's risk.

    ``players`` gives each input the number of its player. From each background row, the players take the patient's
    values one at a time, in a random order and then in its reverse. Each walk ends at the patient, so the sum is exact.
    """
    count = int(players.max()) + 1
    background = background[: max(1, _MOST_VALUES // (2 * count * len(patient)))]
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    turns = np.vstack([turns, count - 1 - turns])
    starts = np.vstack([background, background])
    taken = turns[:, None, players] < np.arange(count + 1)[None, :, None]
    walks = np.where(taken, patient, starts[:, None, :])
    risks = risk(walks.reshape(-1, len(patient))).reshape(len(starts), count + 1)
    return float(risks[:, 0].mean()), np.take_along_axis(np.diff(risks, axis=1), turns, axis=1).mean(axis=0)


WIDE = 200  # inputs; beyond, varying each one in turn would take longer than the training did
SHORTLIST = 40  # inputs of a wide table that are varied in turn: well over the 15 that a figure shows
WIDE_SPLITS = 2  # each costs a fit
_REPEATS = 3
_PROBES = 6  # patients on whom each input is tried for the shortlist
_PROBE_DONORS = 1_000
_SHUFFLED_CELLS = 60_000  # patients times inputs, over all splits
_WIDE_SHUFFLED_CELLS = 16_000
_BATCH_CELLS = 500_000


def _feature_names(study: Study) -> list[str]:
    return feature_words((feature.name for feature in study.pipeline.features), study.cohort.inputs)


def shortlist(pipeline: Pipeline, training: Floats, seed: int) -> Ints:
    """The positions of the inputs that are worth varying: all, or in a wide table those that move the score most.

    For a few patients, each input gets another patient's value that differs, and the move counts as often as values
    do differ. That estimates the mean move under shuffling, for a rare flag too, and looks at no outcome.
    """
    width = training.shape[1]
    if width <= WIDE:
        return np.arange(width)
    random = np.random.default_rng(seed)
    inputs = np.arange(width)
    moves = np.zeros(width)
    for patient in random.choice(training, _PROBES):
        others = training[random.permutation(len(training))[:_PROBE_DONORS]]
        differs = (others != patient) & ~(np.isnan(others) & np.isnan(patient))
        donors = (differs * random.random(others.shape)).argmax(axis=0)
        rows = np.tile(patient, (width + 1, 1))
        rows[inputs, inputs] = others[donors, inputs]
        scores = pipeline.scores(rows)
        moves += np.abs(scores[:-1] - scores[-1]) * differs.mean(axis=0)
    return np.sort(np.argsort(-moves, kind="stable")[:SHORTLIST])


def impurity_importance(study: Study) -> pd.DataFrame | None:
    """Only trees have it."""
    values = impurity_importances(study.pipeline)
    if values is None:
        return None
    table = pd.DataFrame({"feature": _feature_names(study), "importance": values})
    return table.sort_values("importance", ascending=False, ignore_index=True)


def _auc_losses(
    pipeline: Pipeline, X: Floats, question: Question, inputs: Ints, random: np.random.Generator, progress: Progress
) -> Floats:
    """Repeats by all inputs. One that is not among ``inputs`` loses nothing."""
    width = X.shape[1]
    whole = question.auc(pipeline.scores(X))
    losses = np.zeros((_REPEATS, width))
    for batch in np.array_split(inputs, min(len(inputs), 1 + len(inputs) * X.size // _BATCH_CELLS)):
        progress.check()
        shuffled = np.tile(X, (_REPEATS, len(batch), 1, 1))
        for repeat, place in np.ndindex(_REPEATS, len(batch)):
            random.shuffle(shuffled[repeat, place, :, batch[place]])
        scores = pipeline.scores(shuffled.reshape(-1, width)).reshape(_REPEATS, len(batch), len(X))
        losses[:, batch] = [[whole - question.auc(each) for each in repeat] for repeat in scores]
    return losses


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
        cohort = study.cohort
        seed = study.recipe.seed
        random = np.random.default_rng(seed)
        is_wide = len(cohort.inputs) > WIDE
        numbers = study.scores.outer[:WIDE_SPLITS] if is_wide else study.scores.outer
        patients = _WIDE_SHUFFLED_CELLS / SHORTLIST if is_wide else _SHUFFLED_CELLS / len(cohort.inputs)
        most = int(np.clip(patients / len(numbers), 100, 1_500))
        losses = []
        for number in numbers:
            watch.update((number - 1) / len(numbers), "Shuffling each input among held-out patients")
            split = study.scores.split(number)
            test = split.test[sample_rows(cohort.y[split.test], most, seed)]
            pipeline = study.pipeline
            if number != study.scores.final:
                pipeline = refit(study, study.candidate(number), number, Workers(1), Progress(cancel=watch.cancel))
            inputs = shortlist(pipeline, cohort.matrix[split.train], seed)
            question = target_of(cohort, test).question
            losses.append(_auc_losses(pipeline, cohort.matrix[test], question, inputs, random, watch))
        spread = pd.DataFrame(np.vstack(losses))
        table = pd.DataFrame({"feature": display_names(cohort.inputs), "importance": spread.mean(), "sd": spread.std()})
        return table.sort_values("importance", ascending=False, ignore_index=True)

    return slow_table(study, "permutation", compute)


@dataclass(frozen=True)
class _Explained:
    """Patients by features: the values that have an order, their SHAP values, and the categories that have none."""

    features: list[str]
    ordered: Floats
    values: Floats
    categories: np.ndarray
    method: str


def _ranks(ordered: Floats) -> Floats:
    """From 0 to 1. The lowest value is low and the highest high, however common either is."""
    frame = pd.DataFrame(ordered)
    ranks = (frame.rank() - 0.5) / frame.count()
    varies = frame.nunique() > 1
    return ranks.mask((frame == frame.min()) & varies, 0.0).mask((frame == frame.max()) & varies, 1.0).to_numpy()


def shap_values(study: Study, progress: Progress | None = None) -> pd.DataFrame:
    """A row for each sampled patient and feature: its SHAP value, and either ``rank``, how high the feature's value
    is, or its ``category``.

    ``method`` is 'tree' for TreeSHAP on the inner classifier, 'path' for sampled values over the whole model, and
    'shortlist' for those of only the leading inputs of a wide table.
    """

    def compute() -> pd.DataFrame:
        is_trees = explainable_trees(study.pipeline) is not None
        explained = (_tree_shap if is_trees else _path_shap)(study, progress or Progress())
        return pd.DataFrame(
            {
                "feature": np.tile(explained.features, len(explained.values)),
                "shap": explained.values.ravel(),
                "rank": _ranks(explained.ordered).ravel(),
                "category": explained.categories.ravel(),
                "method": explained.method,
            }
        )

    return slow_table(study, "shap", compute)


def _some_patients(study: Study, most: int) -> Floats:
    rows = np.random.default_rng(study.recipe.seed).permutation(study.scores.tested)
    return study.cohort.matrix[rows[:most]]


def _tree_shap(study: Study, progress: Progress) -> _Explained:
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
    return _Explained(_feature_names(study), X, np.vstack(values), np.full(X.shape, ""), "tree")


def _is_ordered(each: Input) -> bool:
    return not each.is_nominal or [word.casefold() for word in category_words(each)] == ["no", "yes"]


def _category_names(each: Input, values: Floats, everyone: Floats) -> np.ndarray:
    """Empty for a number, for a gap, and for a category so rare that it could point to a patient."""
    if _is_ordered(each):
        return np.full(len(values), "")
    counts = np.bincount(everyone[~np.isnan(everyone)].astype(int), minlength=len(each.categories))
    names = np.append(np.where(counts >= SMALL, category_words(each), ""), "")
    return names[np.nan_to_num(values, nan=-1).astype(int)]


def _path_shap(study: Study, progress: Progress) -> _Explained:
    cohort = study.cohort
    width = len(cohort.inputs)
    training = cohort.matrix[study.final_split.train]
    background = study.stand_ins()[1]
    X = _some_patients(study, int(np.clip(2_000 / width, 30, 80)))
    listed = shortlist(study.pipeline, training, study.recipe.seed)
    players = np.full(width, len(listed))  # the inputs that are not listed play as one
    players[listed] = np.arange(len(listed))
    parts = 2 if len(listed) == width else 4  # each patient is set against one part of the background

    def risk(rows: Floats) -> Floats:
        return study.final.calibrator.risks(study.pipeline.scores(rows))

    values = []
    for number, patient in enumerate(X):
        progress.update(number / len(X), "Computing SHAP values")
        values.append(shapley_values(risk, patient, background[number % parts :: parts], players, number)[1])
    names = display_names(cohort.inputs)
    return _Explained(
        features=[names[at] for at in listed],
        ordered=np.where([_is_ordered(cohort.inputs[at]) for at in listed], X[:, listed], np.nan),
        values=np.array(values)[:, : len(listed)],
        categories=np.column_stack(
            [_category_names(cohort.inputs[at], X[:, at], cohort.matrix[:, at]) for at in listed]
        ),
        method="path" if len(listed) == width else "shortlist",
    )


def f_values(study: Study) -> pd.DataFrame:
    """Each feature's ANOVA F-value among the final model's training rows."""

    def compute() -> pd.DataFrame:
        from sklearn.feature_selection import f_classif

        stage = make_fold(study.cohort, study.final_split, study.recipe.seed).encoded(study.candidate())
        with warnings.catch_warnings(action="ignore"):  # a feature may be constant
            values = np.nan_to_num(f_classif(stage.X, stage.y)[0], posinf=1e9)
        names = feature_words((feature.name for feature in stage.features), study.cohort.inputs)
        table = pd.DataFrame({"feature": names, "importance": values})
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
    profiles = study.stand_ins()[0]
    x, y = (np.linspace(profiles[at].quantiles[0], profiles[at].quantiles[-1] + 1e-6, 30) for at in (across, up))
    rows = np.tile([profile.at(np.array([0.5]))[0] for profile in profiles], (len(x) * len(y), 1))
    rows[:, across], rows[:, up] = (grid.ravel() for grid in np.meshgrid(x, y))
    risks = study.final.calibrator.risks(study.pipeline.scores(rows)).reshape(len(y), len(x))
    return pd.DataFrame(risks, index=inputs[up].from_model(y), columns=inputs[across].from_model(x))
