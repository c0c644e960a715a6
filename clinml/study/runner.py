"""The one runner behind the dashboard, the command line and the Python API."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import PurePath
from platform import python_version

import numpy as np
import pandas as pd

from clinml.arrays import Floats
from clinml.data.cohort import Cohort
from clinml.errors import RecipeError, listing
from clinml.findings import Finding
from clinml.methods.pipeline import Pipeline, score_probabilities
from clinml.progress import Progress
from clinml.study.candidate import Candidate
from clinml.study.own_cut import mean_metrics
from clinml.study.plan import Level, baseline_candidates, check_subgroups, plan_levels, planning_findings
from clinml.study.presets import preset, recipe_label
from clinml.study.recipe import Recipe
from clinml.study.splits import Split
from clinml.study.study import FINAL, HELD_OUT, Entry, Study, mean_auc
from clinml.study.tasks import Fits, Task
from clinml.study.workers import Workers

_LIBRARIES = ("clinml", "scikit-learn", "imbalanced-learn", "numpy", "pandas", "scipy", "skops")


def versions() -> dict[str, str]:
    return {"python": python_version(), **{name: version(name) for name in _LIBRARIES}}


def run_study(
    cohort: Cohort,
    recipe: Recipe | None = None,
    *,
    workers: Workers | None = None,
    progress: Progress | None = None,
    fits: Fits | None = None,
    splits: Sequence[Split] | None = None,
) -> Study:
    """Fit and score every candidate of a recipe; by default, of the ``auto`` preset.

    Parameters
    ----------
    workers
        Where to fit: by default, one process for each core.
    fits
        The fits of an earlier run, to be reused and added to.
    splits
        Outer splits to use in place of the recipe's.
    """
    recipe = (recipe or preset()).resolved(len(cohort))
    cohort = cohort.without({recipe.validation.by})  # a new site is one that the model has never seen
    check_subgroups(cohort, recipe.subgroups)
    with workers or Workers() as pool:
        return _Run(cohort, recipe, plan_levels(cohort, recipe, splits), fits or Fits(), pool, progress or Progress())()


class _Run:
    def __init__(
        self, cohort: Cohort, recipe: Recipe, levels: dict[int, Level], fits: Fits, pool: Workers, progress: Progress
    ) -> None:
        self.cohort, self.recipe, self.levels, self.fits = cohort, recipe, levels, fits
        self.pool, self.progress = pool, progress
        self.entries = {name: Entry(candidate) for name, candidate in recipe.expand().items()}
        self.outer = {number: level for number, level in levels.items() if number != FINAL}
        self.final = FINAL if FINAL in levels else 1
        self.baselines = baseline_candidates(cohort)

    def __call__(self) -> Study:
        points = {name: self.recipe.grid_points(entry.candidate) for name, entry in self.entries.items()}
        self._fit_inner_folds([point for grid in points.values() for point in grid])
        for name, entry in self.entries.items():
            self._tune(entry, points[name])
        pipeline = self._fit_outer_splits()
        for entry in self._finished().values():
            self._summarise(entry)
        held_out = [level.split for level in self.outer.values()]
        baselines = {
            name: score_probabilities(np.concatenate([self.fits[split, candidate].scores for split in held_out]))
            for name, candidate in self.baselines.items()
            if not any(self.fits[split, candidate].error for split in held_out)
        }
        findings = planning_findings(self.cohort, self.recipe, self.levels)
        findings += [
            Finding("candidate-failed", f"The comparison model '{name}' could not be fitted.")
            for name in self.baselines.keys() - baselines.keys()
        ]
        return Study(
            f"{PurePath(self.cohort.source).stem}: {recipe_label(self.recipe)}",
            datetime.now().astimezone().isoformat(timespec="seconds"),
            self.cohort,
            self.recipe,
            [split.label or str(number) for number, split in enumerate(held_out, 1)],
            self.entries,
            pd.concat([self._scores(number) for number in self.levels], ignore_index=True),
            pd.DataFrame(baselines),
            pipeline,
            findings,
            versions(),
        )

    def _run(self, tasks: list[Task], span: tuple[float, float], stage: str) -> None:
        self.fits.run(self.cohort, self.recipe.seed, tasks, self.pool, self.progress, span, stage)

    def _finished(self) -> dict[str, Entry]:
        finished = {name: entry for name, entry in self.entries.items() if not entry.error}
        if not finished or (self.recipe.pick and self.recipe.pick not in finished):
            causes = [f"{name}: {entry.error}" for name, entry in self.entries.items() if entry.error]
            raise RecipeError(f"The model could not be fitted to these patients. {listing(causes, 3)}")
        return finished

    def _fit_inner_folds(self, points: list[Candidate]) -> None:
        """In nested validation, the outer splits are also the final model's folds, and are fitted only here."""
        outer = {level.split.key for level in self.outer.values()}
        tasks = [
            Task(fold, (*points, *self.baselines.values()), True) if fold.key in outer else Task(fold, tuple(points))
            for level in self.levels.values()
            for fold in level.folds
        ]
        self._run(tasks, (0.02, 0.9), "Cross-validating")

    def _out_of_fold(self, level: Level, candidate: Candidate) -> Floats:
        scores = np.empty(len(self.cohort))
        for fold in level.folds:
            scores[fold.test] = self.fits[fold, candidate].scores
        return scores[level.split.train]

    def _inner_auc(self, level: Level, candidate: Candidate) -> float:
        return mean_auc(self.cohort.y[level.split.train], level.fold_numbers, self._out_of_fold(level, candidate))

    def _tune(self, entry: Entry, points: list[Candidate]) -> None:
        for number, level in self.levels.items():
            errors = {p: next(filter(None, (self.fits[fold, p].error for fold in level.folds)), None) for p in points}
            if usable := [point for point in points if not errors[point]]:
                entry.tuned[number] = max(usable, key=partial(self._inner_auc, level))
            if failures := [error for error in errors.values() if error]:
                entry.notes.append(f"Some grid points failed and were passed over: {failures[0]}")
                entry.error = entry.error or (None if usable else failures[0])

    def _fit_outer_splits(self) -> Pipeline:
        """Score the held-out rows, and fit the final model. A winner that fails here gives way to the next."""
        while True:
            finished, final = self._finished(), self.levels[self.final]
            best = max(finished, key=lambda name: self._inner_auc(final, finished[name].tuned[self.final]))
            chosen = finished[self.recipe.pick or best]
            keep = chosen.tuned[self.final]
            tasks = [Task(final.split, (keep,), keep=keep)] if self.final == FINAL else []
            for number, level in self.outer.items():
                candidates = (*(entry.tuned[number] for entry in finished.values()), *self.baselines.values())
                tasks.append(Task(level.split, candidates, True, keep if number == self.final else None))
            self._run(tasks, (0.9, 1), "Fitting the final model")
            for entry in finished.values():
                errors = (self.fits[level.split, entry.tuned[number]].error for number, level in self.outer.items())
                entry.error = next(filter(None, errors), None)
            fit = self.fits[final.split, keep]
            chosen.error = chosen.error or fit.error
            if fit.pipeline and not chosen.error:
                chosen.notes += fit.notes
                return fit.pipeline

    def _summarise(self, entry: Entry) -> None:
        outer = [self.fits[level.split, entry.tuned[number]] for number, level in self.outer.items()]
        inner = [self.fits[fold, entry.tuned[number]] for number, level in self.levels.items() for fold in level.folds]
        entry.training = mean_metrics([fit.training for fit in outer if fit.training])
        entry.notes = sorted({*entry.notes, *(note for fit in outer + inner for note in fit.notes)})

    def _scores(self, number: int) -> pd.DataFrame:
        level = self.levels[number]
        columns = {
            "level": number,
            "fold": np.concatenate([level.fold_numbers, np.full(len(level.split.test), HELD_OUT)]),
            "position": np.concatenate([level.split.train, level.split.test]),
        }
        for name, entry in self._finished().items():
            held_out = self.fits[level.split, entry.tuned[number]].scores if number != FINAL else np.zeros(0)
            columns[name] = np.concatenate([self._out_of_fold(level, entry.tuned[number]), held_out])
        return pd.DataFrame(columns)
