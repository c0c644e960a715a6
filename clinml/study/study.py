"""A Study: the record of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from clinml.base.findings import Finding
from clinml.data.cohort import Cohort
from clinml.methods.pipeline import Pipeline
from clinml.study import fingerprint
from clinml.study.cache import TableCache
from clinml.study.candidate import Candidate
from clinml.study.entries import Entry, candidate_labels
from clinml.study.recipe import Recipe
from clinml.study.scores import Scores
from clinml.study.selection import Selection
from clinml.study.splits import Split

if TYPE_CHECKING:
    from clinml.evidence.results import ValidationResults


@dataclass(frozen=True, eq=False)
class Fitted:
    """The part of a Study that belongs to one question."""

    entries: dict[str, Entry]
    scores: Scores
    baselines: pd.DataFrame
    selections: dict[int, Selection]
    pipeline: Pipeline
    findings: list[Finding]

    @classmethod
    def of(cls, study: "Study") -> "Fitted":
        return cls(study.entries, study.scores, study.baselines, study.selections, study.pipeline, study.findings)


@dataclass(eq=False)
class Study:
    """What a run produced. ``run_study`` and ``load_study`` make one, and ``with_threshold`` and the like change it.

    Attributes
    ----------
    baselines
        For each held-out row, in the order of ``scores.tested``, the risks from plain logistic regressions.
    selections
        By the number of the outer split, with the final model's under ``scores.final``.
    pipeline
        The final model, before calibration.
    validations
        The results of applying a model of this study to other files. Some may be of an earlier model.
    higher
        With stages, the study itself answers the first question, and these the others. See ``questions``.
    below
        In the study of one of those, the study of the question before. Its risks are a ceiling.

    Examples
    --------
    >>> study.chosen in study.finished
    True
    """

    name: str
    created: str
    cohort: Cohort
    recipe: Recipe
    entries: dict[str, Entry]
    scores: Scores
    baselines: pd.DataFrame
    selections: dict[int, Selection]
    pipeline: Pipeline
    findings: list[Finding]
    versions: dict[str, str]
    validations: tuple["ValidationResults", ...] = ()
    author_notes: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None
    cache: TableCache = field(default_factory=TableCache, repr=False)
    higher: tuple[Fitted, ...] = ()
    below: "Study | None" = field(default=None, repr=False)

    @property
    def questions(self) -> tuple["Study", ...]:
        """A Study for each question, starting with this one. The others are to be read, and not to be saved."""
        return (self, *self._higher_studies)

    @cached_property
    def _higher_studies(self) -> list["Study"]:
        studies = [replace(self, higher=())]
        for number, fitted in enumerate(self.higher, 1):
            cohort = self.cohort.asking(number)
            studies.append(replace(studies[0], **vars(fitted), cohort=cohort, below=studies[-1], folder=None))
        return studies[1:]

    @staticmethod
    def joined(questions: Sequence["Study"]) -> "Study":
        """The reverse of ``questions``."""
        return replace(questions[0], higher=tuple(map(Fitted.of, questions[1:])))

    @property
    def finished(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.error]

    @cached_property
    def labels(self) -> dict[str, str]:
        return candidate_labels(self.entries)

    @property
    def final(self) -> Selection:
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
        higher = (study.fingerprint for study in self.questions[1:])
        return fingerprint.fingerprint(self.pipeline, self.final.calibrator, self.final.threshold, *higher)

    @property
    def risk_fingerprint(self) -> str:
        return fingerprint.risk_fingerprint(self.pipeline, self.final.calibrator)

    @property
    def own_validations(self) -> list["ValidationResults"]:
        """Those of the present model and threshold, which alone may be shown beside it."""
        return [validation for validation in self.validations if validation.fingerprint == self.fingerprint]
