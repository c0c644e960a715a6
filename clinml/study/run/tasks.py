"""The unit of parallel work: every candidate that is wanted on one split."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from clinml.base import Bools, Floats, Progress
from clinml.data import Cohort
from clinml.data.outcome import Question
from clinml.methods import Pipeline
from clinml.methods.missingness import INNER_PROBES, PROBES
from clinml.study.design import Candidate, Split
from clinml.study.run.fold import Fold, finite_scores, steps_of
from clinml.study.run.fold_rows import FoldState, sample_rows
from clinml.study.run.workers import Workers
from clinml.study.scores import target_of

TRAINING_ROWS_SCORED = 2_000  # enough to show overfitting
_LONGEST_ERROR = 300  # characters


@dataclass(frozen=True)
class Untested:
    """Which of the habitual tests each held-out row lacks, and its scores if it lacked them all."""

    missing: Bools
    scores: Floats
    flagless: Floats | None

    def of_rows(self, rows: slice) -> "Untested":
        return Untested(self.missing[rows], self.scores[rows], None if self.flagless is None else self.flagless[rows])


@dataclass(frozen=True)
class Fit:
    """One candidate on one split. ``training`` has the outcomes and scores of some real training rows, and
    ``flagless`` the held-out scores with the flags off. ``disguised`` names the inputs that had telltale gaps."""

    scores: Floats = field(default_factory=lambda: np.zeros(0))
    notes: tuple[str, ...] = ()
    error: str | None = None
    training: tuple[Question, Floats] | None = None
    pipeline: Pipeline | None = None
    flagless: Floats | None = None
    untested: Untested | None = None
    disguised: tuple[str, ...] = ()

    def of_rows(self, rows: slice) -> "Fit":
        """The same fit, with only some of its held-out rows."""
        flagless = None if self.flagless is None else self.flagless[rows]
        untested = self.untested and self.untested.of_rows(rows)
        return replace(self, scores=self.scores[rows], flagless=flagless, untested=untested)


@dataclass(frozen=True)
class Task:
    """``keep`` is the candidate whose fitted pipeline is wanted too."""

    split: Split
    candidates: tuple[Candidate, ...]
    score_training: bool = False
    keep: Candidate | None = None

    @property
    def probes(self) -> int:
        """A model that is reported or kept gets the most probes for its missing-input adjustment."""
        return PROBES if self.score_training or self.keep else INNER_PROBES

    def only(self, candidates: Iterable[Candidate]) -> "Task":
        candidates = tuple(candidates)
        return replace(self, candidates=candidates, keep=self.keep if self.keep in candidates else None)

    def parts(self, workers: int) -> list["Task"]:
        """So that no worker waits while another fits every candidate."""
        return [self.only(self.candidates[at::workers]) for at in range(min(workers, len(self.candidates)))] or [self]


def make_fold(cohort: Cohort, split: Split, seed: int, probes: int = PROBES) -> Fold:
    # A final fit has no held-out rows. It is given one training row to score, as estimators refuse an empty table.
    test = split.test if len(split.test) else split.train[:1]
    target = target_of(cohort, split.train)
    return Fold(
        cohort.inputs,
        cohort.matrix[split.train],
        target,
        cohort.groups[split.train],
        cohort.matrix[test],
        seed,
        len(cohort),
        probes,
    )


@cache
def _thread_pools() -> ThreadpoolController:
    import sklearn.ensemble  # noqa: F401  (its thread pools must be loaded before they can be found)

    return ThreadpoolController()


def run_task(fold: Fold, task: Task) -> dict[Candidate, Fit]:
    """Runs in a worker, on one thread, so that results do not depend on the number of workers or cores."""
    fits = {}
    with _thread_pools().limit(limits=1):
        for candidate in sorted(task.candidates, key=lambda candidate: repr(steps_of(candidate))):
            try:
                fits[candidate] = _fit(fold, task, candidate)
            except Exception as error:  # noqa: BLE001  (whatever stops one candidate must not stop the others)
                fits[candidate] = Fit(
                    error=(str(error).strip() or type(error).__name__).splitlines()[0][:_LONGEST_ERROR]
                )
    return fits


def _fit(fold: Fold, task: Task, candidate: Candidate) -> Fit:
    stage = fold.classified(candidate)
    rows = sample_rows(fold.y, TRAINING_ROWS_SCORED, fold.seed)
    inputs = fold.encoded(candidate).fitted.inputs
    return Fit(
        _test_scores(fold, candidate, stage),
        stage.notes,
        training=(fold.target.question[rows], finite_scores(stage.plain, stage.real[rows]))
        if task.score_training
        else None,
        pipeline=fold.pipeline(candidate, stage) if candidate == task.keep else None,
        flagless=_flagless_scores(fold, candidate, stage) if task.score_training else None,
        untested=_untested(fold, candidate, stage),
        disguised=tuple(inputs[position].name for position in fold.disguised(candidate).inputs),
    )


def _test_scores(fold: Fold, candidate: Candidate, classified: FoldState) -> Floats:
    """What the pipeline would give the held-out rows, from the features that the candidates share."""
    scores = finite_scores(classified.plain, classified.test)
    test = fold.raw(candidate)[2]
    return fold.pipeline(candidate, classified).adjusted(scores, test) if np.isnan(test).any() else scores


def _flagless_scores(fold: Fold, candidate: Candidate, classified: FoldState) -> Floats | None:
    """The held-out rows' scores with the flags off, if there are flags."""
    if not fold.encoded(candidate).fitted.flagged:
        return None
    return fold.pipeline(candidate, classified).without_flags().scores(fold.raw(candidate)[2])


def _untested(fold: Fold, candidate: Candidate, classified: FoldState) -> Untested | None:
    """The held-out rows without the tests that were ordered by habit, if the model uses any."""
    habits = list(fold.disguised(candidate).habits)
    if not habits:
        return None
    test = fold.raw(candidate)[2].copy()
    missing = np.isnan(test[:, habits])
    test[:, habits] = np.nan
    pipeline = fold.pipeline(candidate, classified)
    flagless = pipeline.without_flags().scores(test) if pipeline.encoder.flagged else None
    return Untested(missing, pipeline.scores(test), flagless)


def _by_model(tasks: Iterable[Task]) -> list[list[Task]]:
    """Tasks that differ only in their held-out rows, together."""
    groups: dict[Hashable, list[Task]] = {}
    for task in tasks:
        groups.setdefault((task.split.training_key, task.candidates, task.score_training, task.keep), []).append(task)
    return list(groups.values())


def _joint(group: list[Task]) -> Task:
    return replace(group[0], split=Split(group[0].split.train, np.concatenate([task.split.test for task in group])))


class Fits:
    """The fits made on one cohort with one seed, so that none is made twice. It belongs to one user."""

    def __init__(self) -> None:
        self._owner: tuple[str, int] | None = None
        self._fits: dict[tuple[str, Candidate], Fit] = {}
        self.made = 0

    def __getitem__(self, key: tuple[Split, Candidate]) -> Fit:
        return self._fits[key[0].key, key[1]]

    def run(
        self,
        cohort: Cohort,
        seed: int,
        tasks: Iterable[Task],
        workers: Workers,
        progress: Progress,
        span: tuple[float, float] = (0, 1),
        stage: str = "Fitting",
    ) -> None:
        """Make the fits that are still lacking, moving the progress over ``span``."""
        if self._owner != (cohort.digest, seed):
            self._owner = (cohort.digest, seed)
            self._fits = {}
        lacking = [own for task in tasks if (own := self._lacking(task)).candidates]
        pending = _by_model(part for task in lacking for part in task.parts(workers.jobs // len(lacking)))
        progress.update(span[0], stage)
        joint = (_joint(group) for group in pending)
        calls = ((make_fold(cohort, task.split, seed, task.probes), task) for task in joint)
        for done, (number, fits) in enumerate(workers.map(run_task, calls, progress), 1):
            self._keep(pending[number], fits)
            progress.update(span[0] + (span[1] - span[0]) * done / len(pending), f"{stage}: {done} of {len(pending)}")

    def _keep(self, group: list[Task], fits: dict[Candidate, Fit]) -> None:
        if group[0].keep:  # a pipeline can be large, so only the latest is held
            self._fits = {key: replace(fit, pipeline=None) for key, fit in self._fits.items()}
        start = 0
        for task in group:
            rows = slice(start, start := start + len(task.split.test))
            self._fits.update({(task.split.key, candidate): fit.of_rows(rows) for candidate, fit in fits.items()})
        self.made += len(fits)

    def _lacking(self, task: Task) -> Task:
        def is_lacking(candidate: Candidate) -> bool:
            fit = self._fits.get((task.split.key, candidate))
            if fit is None or fit.error:
                return fit is None
            return (task.score_training and not fit.training) or (candidate == task.keep and not fit.pipeline)

        return task.only(filter(is_lacking, dict.fromkeys(task.candidates)))
