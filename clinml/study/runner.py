"""The one runner behind the dashboard, the command line and the Python API."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import PurePath
from platform import python_version

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import RecipeError, listing
from clinml.base.findings import Finding
from clinml.base.progress import Progress
from clinml.data.cohort import Cohort
from clinml.data.habits import HABIT_AUC, recording_auc
from clinml.methods.habits import evenly_tested, habit_raises_auc
from clinml.methods.pipeline import Pipeline, score_probabilities
from clinml.study.candidate import Candidate
from clinml.study.own_cut import mean_metrics
from clinml.study.plan import Level, baseline_candidates, check_subgroups, plan_levels, planning_findings
from clinml.study.presets import preset, recipe_label
from clinml.study.recipe import Recipe
from clinml.study.splits import Split
from clinml.study.study import FINAL, HELD_OUT, Entry, Study, flagless_column, mean_auc
from clinml.study.tasks import Fit, Fits, Task
from clinml.study.workers import Workers

SCORED_UNTESTED = (
    "Some held-out patients were scored without the tests that were ordered by habit, since who had them could have "
    "raised the AUC. The model does use those results, so it may do better where everyone is tested."
)
_LIBRARIES = ("clinml", "scikit-learn", "imbalanced-learn", "numpy", "pandas", "scipy")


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
        self.scored_untested: set[tuple[int, Candidate]] = set()

    def __call__(self) -> Study:
        points = {name: self.recipe.grid_points(entry.candidate) for name, entry in self.entries.items()}
        self._fit_inner_folds([point for grid in points.values() for point in grid])
        for name, entry in self.entries.items():
            self._tune(entry, points[name])
        pipeline, final = self._fit_outer_splits()
        for number in self.outer:
            self.scored_untested |= {(number, candidate) for candidate in self._raised_by_habit(number)}
        for entry in self._finished().values():
            self._summarise(entry)
        held_out = [level.split for level in self.outer.values()]
        baselines = {
            name: score_probabilities(np.concatenate([self._held_out(n, candidate).scores for n in self.outer]))
            for name, candidate in self.baselines.items()
            if not any(self.fits[split, candidate].error for split in held_out)
        }
        findings = planning_findings(self.cohort, self.recipe, self.levels) + self._telltale_findings(final)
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
            scores[fold.test] = self._habit_free(fold, candidate)
        return scores[level.split.train]

    def _habit_free(self, fold: Split, candidate: Candidate) -> Floats:
        """An inner fold's scores, as if cases and controls had been tested equally often. Otherwise the choice of
        candidate, the calibrator and the threshold would learn the habit that the classifier was kept from."""
        fit = self.fits[fold, candidate]
        if fit.untested is None:
            return fit.scores
        keeps = evenly_tested(fit.untested.missing, self.cohort.y[fold.test], self.recipe.seed)
        return np.where(keeps, fit.scores, fit.untested.scores)

    def _raised_by_habit(self, number: int) -> list[Candidate]:
        """The models whose held-out AUC a habit could raise, judged on the inner folds of this outer split.

        Held-out rows cannot be evened out as inner ones are, since that would take their outcomes. The winner and the
        baselines are compared with each other and with the rest, so if it is one of them, it is all.
        """
        level = self.levels[number]
        candidates = [entry.tuned[number] for entry in self._finished().values()]
        users = [each for each in (*candidates, *self.baselines.values()) if self.fits[level.split, each].untested]
        if not users:
            return []
        self._run([Task(fold, tuple(users)) for fold in level.folds], (1, 1), "Checking ordering habits")

        def is_raised(candidate: Candidate) -> bool:
            fits = ((self.fits[fold, candidate], self.cohort.y[fold.test]) for fold in level.folds)
            return habit_raises_auc([(fit.untested.missing, y, fit.scores) for fit, y in fits if fit.untested])

        raised = [candidate for candidate in users if is_raised(candidate)]
        winner = max(candidates, key=partial(self._inner_auc, level))
        return users if {winner, *self.baselines.values()} & set(raised) else raised

    def _held_out(self, number: int, candidate: Candidate) -> Fit:
        """The fit on an outer split, with the scores that are reported."""
        fit = self.fits[self.levels[number].split, candidate]
        if fit.untested and (number, candidate) in self.scored_untested:
            return replace(fit, scores=fit.untested.scores, flagless=fit.untested.flagless)
        return fit

    def _telltale_findings(self, final: Fit) -> list[Finding]:
        """One finding for the inputs that a reported or final model disguised. The audit names the habits."""
        entries = self._finished().values()
        fits = [
            self.fits[level.split, entry.tuned[number]] for number, level in self.outer.items() for entry in entries
        ]
        fits.append(final)
        disguised = {name for fit in fits for name in fit.disguised}
        weaker = [
            each.name
            for each, values in zip(self.cohort.inputs, self.cohort.matrix.T, strict=True)
            if each.name in disguised and recording_auc(np.isnan(values), self.cohort.y) < HABIT_AUC
        ]
        if not weaker:
            return []
        names = listing((f"'{name}'" for name in weaker), 25)
        message = (
            f"The gaps in {names} follow the outcome in some or all of the training sets. That would not hold at "
            "another hospital, so the model was kept from learning it there."
        )
        return [Finding("telltale-gaps", message, weaker[0] if len(weaker) == 1 else None)]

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

    def _fit_outer_splits(self) -> tuple[Pipeline, Fit]:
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
                return fit.pipeline, fit

    def _summarise(self, entry: Entry) -> None:
        outer = [self.fits[level.split, entry.tuned[number]] for number, level in self.outer.items()]
        inner = [self.fits[fold, entry.tuned[number]] for number, level in self.levels.items() for fold in level.folds]
        entry.training = mean_metrics([fit.training for fit in outer if fit.training])
        if any((number, entry.tuned[number]) in self.scored_untested for number in self.outer):
            entry.notes.append(SCORED_UNTESTED)
        entry.notes = sorted({*entry.notes, *(note for fit in outer + inner for note in fit.notes)})

    def _scores(self, number: int) -> pd.DataFrame:
        level = self.levels[number]
        columns = {
            "level": number,
            "fold": np.concatenate([level.fold_numbers, np.full(len(level.split.test), HELD_OUT)]),
            "position": np.concatenate([level.split.train, level.split.test]),
        }
        for name, entry in self._finished().items():
            fit = Fit() if number == FINAL else self._held_out(number, entry.tuned[number])
            columns[name] = np.concatenate([self._out_of_fold(level, entry.tuned[number]), fit.scores])
            if fit.flagless is not None:
                columns[flagless_column(name)] = np.concatenate([np.full(len(level.split.train), np.nan), fit.flagless])
        return pd.DataFrame(columns)
