"""A Study: the record of one run."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from clinml.base import Floats
from clinml.base.findings import Finding
from clinml.data import Cohort
from clinml.data.columns import Profile, in_proportion, profiles_of, synthetic_background
from clinml.methods import Calibrator, Pipeline
from clinml.study.cache import TableCache
from clinml.study.confusion import NativeMetrics
from clinml.study.design import AXES, Candidate, Recipe, Split, Threshold, choice_label
from clinml.study.scores import Scores, target_of
from clinml.study.selection import SplitChoice, in_population


def _digest(*parts: str | float) -> str:
    """Numbers count to nine digits, since their last ones can differ between machines."""
    texts = [part if isinstance(part, str) else f"{part:.9g}" for part in parts]
    return hashlib.sha256(" ".join(texts).encode()).hexdigest()


def risk_fingerprint(pipeline: Pipeline, calibrator: Calibrator) -> str:
    """For what depends on the risks, and not on the threshold."""
    return _digest(pipeline.digest, calibrator.intercept, calibrator.slope)[:12]


def fingerprint(pipeline: Pipeline, calibrator: Calibrator, threshold: float, *later: str) -> str:
    """``later`` are the fingerprints of the other questions."""
    return f"{risk_fingerprint(pipeline, calibrator)}-{_digest(threshold, *later)[:6]}"


@dataclass
class CandidateRun:
    """``tuned`` has the best grid point of each outer split, and ``training`` the mean figures on training rows."""

    candidate: Candidate
    tuned: dict[int, Candidate] = field(default_factory=dict)
    training: NativeMetrics | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def candidate_labels(entries: Mapping[str, CandidateRun]) -> dict[str, str]:
    """Each candidate in words: its classifier, and whatever else tells it from the others."""
    choices = {name: entry.candidate.choices for name, entry in entries.items()}
    varying = [axis for axis in reversed(AXES) if len({chosen[axis] for chosen in choices.values()}) > 1]
    shown = dict.fromkeys(["classifier", *varying])
    return {name: " · ".join(choice_label(axis, own[axis]) for axis in shown) for name, own in choices.items()}


@dataclass(frozen=True, eq=False)
class FittedQuestion:
    """The part of a Study that belongs to one question.

    Attributes
    ----------
    baselines
        For each held-out row, in the order of ``scores.tested``, the risks from plain logistic regressions.
    selections
        By the number of the outer split, with the final model's under ``scores.final``.
    pipeline
        The final model, before calibration.
    """

    entries: dict[str, CandidateRun]
    scores: Scores
    baselines: pd.DataFrame
    selections: dict[int, SplitChoice]
    pipeline: Pipeline
    findings: list[Finding]

    @property
    def finished(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.error]


@dataclass(eq=False)
class Study:
    """What a run produced. ``run_study`` and ``load_study`` make one, and ``with_threshold`` and the like change it.

    Attributes
    ----------
    questions
        One for each question of the outcome.
    asked
        The question in hand, whose parts the study gives as its own. Only a study with the first is saved.
    validations
        The results of applying a model of this study to other files. Some may be of an earlier model. A study
        only carries them: ``evidence`` has their type, and ``own_validations``.

    Examples
    --------
    >>> study.chosen in study.finished
    True
    """

    name: str
    created: str
    cohort: Cohort
    recipe: Recipe
    questions: tuple[FittedQuestion, ...]
    versions: dict[str, str]
    validations: tuple[Any, ...] = ()
    author_notes: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None
    cache: TableCache = field(default_factory=TableCache, repr=False)
    asked: int = 0

    @property
    def each_question(self) -> tuple["Study", ...]:
        """This study with each of its questions in hand. With a later one in hand, it speaks for that alone."""
        return (self,) if self.asked else (self, *self._later_questions)

    @cached_property
    def _later_questions(self) -> list["Study"]:
        numbers = range(1, len(self.questions))
        return [replace(self, cohort=self.cohort.asking(number), asked=number, folder=None) for number in numbers]

    @property
    def has_several_questions(self) -> bool:
        return len(self.each_question) > 1

    @property
    def entries(self) -> dict[str, CandidateRun]:
        return self.questions[self.asked].entries

    @property
    def scores(self) -> Scores:
        return self.questions[self.asked].scores

    @property
    def baselines(self) -> pd.DataFrame:
        return self.questions[self.asked].baselines

    @property
    def selections(self) -> dict[int, SplitChoice]:
        return self.questions[self.asked].selections

    @property
    def pipeline(self) -> Pipeline:
        return self.questions[self.asked].pipeline

    @property
    def findings(self) -> list[Finding]:
        return self.questions[self.asked].findings

    @property
    def threshold_rule(self) -> Threshold:
        return self.recipe.settings_of(self.asked)[0]

    @property
    def prevalence(self) -> float | None:
        """As it was stated for the question in hand."""
        return self.recipe.settings_of(self.asked)[1]

    def stand_ins(self) -> tuple[tuple[Profile, ...], Floats]:
        """Each input's profile, and a few made-up patients, in the population that the final model's risks are for."""
        rows = self.final_split.train
        matrix, weights = self.cohort.matrix[rows], in_population(target_of(self.cohort, rows), self.recipe).population
        profiles = profiles_of(self.cohort.inputs, matrix, weights)
        return profiles, synthetic_background(profiles, in_proportion(matrix, weights), self.recipe.seed)

    @property
    def finished(self) -> list[str]:
        return self.questions[self.asked].finished

    @cached_property
    def labels(self) -> dict[str, str]:
        return candidate_labels(self.entries)

    @property
    def final(self) -> SplitChoice:
        return self.selections[self.scores.final]

    @property
    def final_split(self) -> Split:
        return self.scores.split(self.scores.final)

    @property
    def chosen(self) -> str:
        """The name of the final model's candidate."""
        return self.final.candidate

    def candidate(self, number: int | None = None) -> Candidate:
        """The tuned candidate of an outer split; by default, of the final model."""
        number = self.scores.final if number is None else number
        return self.entries[self.selections[number].candidate].tuned[number]

    @property
    def fingerprint(self) -> str:
        later = (study.fingerprint for study in self.each_question[1:])
        return fingerprint(self.pipeline, self.final.calibrator, self.final.threshold, *later)

    @property
    def risk_fingerprint(self) -> str:
        return risk_fingerprint(self.pipeline, self.final.calibrator)
