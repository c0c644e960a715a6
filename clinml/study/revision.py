"""Changes to a finished study. Whatever is picked after seeing held-out figures is marked as such."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from clinml.base.errors import RecipeError, listing
from clinml.base.progress import Progress
from clinml.methods.pipeline import Pipeline
from clinml.study.candidate import Candidate
from clinml.study.plan import check_subgroups
from clinml.study.recipe import Recipe
from clinml.study.study import Study
from clinml.study.tasks import Fits, Task
from clinml.study.workers import Workers


def refit(study: Study, candidate: Candidate, level: int, workers: Workers, progress: Progress) -> Pipeline:
    """Fit a candidate on the training rows of one level. The same candidate and level give the same pipeline."""
    fits, split = Fits(), study.split(level)
    fits.run(study.cohort, study.recipe.seed, [Task(split, (candidate,), keep=candidate)], workers, progress)
    fit = fits[split, candidate]
    if fit.pipeline is None:
        raise RecipeError(f"The model could not be fitted to these patients: {fit.error}")
    return fit.pipeline


def with_candidate(study: Study, name: str, workers: Workers | None = None, progress: Progress | None = None) -> Study:
    """The study with another candidate as its model. Unless that is the winner, it is marked as picked by the user."""
    if name not in study.finished:
        raise RecipeError(f"The study has no finished candidate '{name}'. It has: {listing(study.finished)}.")
    with workers or Workers(1) as pool:
        tuned = study.entries[name].tuned[study.final_level]
        pipeline = refit(study, tuned, study.final_level, pool, progress or Progress())
    recipe = study.recipe.changed(pick=None if name == study.winner(study.final_level) else name)
    return replace(study, recipe=recipe, pipeline=pipeline)


def with_threshold(study: Study, rule: str, value: float = 0.85) -> Study:
    """The study with another threshold, still learned from training rows, but marked as picked after the results."""
    threshold = study.recipe.threshold.changed(rule=rule, value=value, picked=True)
    if threshold.changed(picked=study.recipe.threshold.picked) == study.recipe.threshold:
        return study
    return _reporting(study, study.recipe.changed(threshold=threshold))


def with_subgroups(study: Study, columns: Sequence[str]) -> Study:
    """The study with its performance reported by other columns."""
    check_subgroups(study.cohort, columns)
    return _reporting(study, study.recipe.changed(subgroups=tuple(columns)))


def _reporting(study: Study, recipe: Recipe) -> Study:
    """The study under a recipe that changes no fit, so that its slow evidence still holds."""
    changed = replace(study, recipe=recipe)
    changed.kept.update({key: table for key, table in study.kept.items() if isinstance(table, pd.DataFrame)})
    return changed
