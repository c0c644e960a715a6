"""A Study: the scores that a run produced, and all that follows from them without another fit."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import StoreError
from clinml.base.findings import Finding
from clinml.base.ranks import auc
from clinml.data.cohort import Cohort
from clinml.methods.calibration import Calibrator
from clinml.methods.pipeline import Pipeline
from clinml.storage.files import write_file
from clinml.study.candidate import AXES, Candidate, choice_label
from clinml.study.recipe import Recipe
from clinml.study.splits import Split
from clinml.study.threshold import choose_threshold

FINAL = 0
HELD_OUT = 0


@dataclass
class Entry:
    """How one candidate fared. ``tuned`` has its best grid point at each level, and ``training`` its mean figures on
    its own training rows."""

    candidate: Candidate
    tuned: dict[int, Candidate] = field(default_factory=dict)
    training: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def flagless_column(name: str) -> str:
    return f"{name} without flags"


def fold_aucs(y: Any, folds: Any, scores: Floats) -> Floats:
    return np.array([auc(y[folds == fold], scores[folds == fold]) for fold in np.unique(folds)])


def mean_auc(y: Any, folds: Any, scores: Floats) -> float:
    """The figure that chooses among candidates and grid points."""
    areas = fold_aucs(y, folds, scores)
    return float(np.nanmean(areas)) if np.isfinite(areas).any() else 0.5


@dataclass(eq=False)
class Study:
    """
    Attributes
    ----------
    scores
        Raw scores with a column for each candidate. ``level`` is the number of an outer split, or 0 for the rows of
        the final model. ``fold`` is the inner fold that left the row out, or 0 where the row is held out of the whole
        level. ``position`` is the row's place in the cohort. In a hold-out study, level 1 is also the final model.
        A candidate with missing-value flags has a second column, for held-out rows' scores with the flags off.
    baselines
        For each held-out row, in the order of ``scores``, the risks from plain logistic regressions.
    pipeline
        The final model, before calibration.
    validations
        The results of applying the final model to other files.
    """

    name: str
    created: str
    cohort: Cohort
    recipe: Recipe
    split_labels: list[str]
    entries: dict[str, Entry]
    scores: pd.DataFrame
    baselines: pd.DataFrame
    pipeline: Pipeline
    findings: list[Finding]
    versions: dict[str, str]
    validations: list[dict[str, Any]] = field(default_factory=list)
    author_notes: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None
    kept: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def levels(self) -> range:
        """The outer splits."""
        return range(1, len(self.split_labels) + 1)

    @property
    def final_level(self) -> int:
        return FINAL if len(self.levels) > 1 else 1

    @property
    def finished(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.error]

    @cached_property
    def _parts(self) -> dict[Any, pd.DataFrame]:
        scores = self.scores.assign(y=self.cohort.y[self.scores["position"]])
        return dict(iter(scores.groupby([scores["level"], scores["fold"] == HELD_OUT])))

    def inner(self, level: int) -> pd.DataFrame:
        """The out-of-fold scores of a level's training rows, with their outcome as ``y``."""
        return self._parts[level, False]

    def held_out(self, level: int) -> pd.DataFrame:
        return self._parts[level, True]

    def split(self, level: int) -> Split:
        test = self.held_out(level)["position"].to_numpy() if level != FINAL else np.zeros(0, np.int64)
        return Split(self.inner(level)["position"].to_numpy(), test)

    def cv_auc(self, name: str, level: int) -> float:
        inner = self.inner(level)
        return mean_auc(inner["y"].to_numpy(), inner["fold"].to_numpy(), inner[name].to_numpy())

    def winner(self, level: int) -> str:
        """The candidate with the highest mean AUC on the level's inner folds. The first listed wins a tie."""
        return self.remember(f"winner-{level}", lambda: max(self.finished, key=lambda name: self.cv_auc(name, level)))

    def used(self, level: int) -> str:
        return self.recipe.pick or self.winner(level)

    @property
    def chosen(self) -> str:
        """The name of the final model's candidate."""
        return self.used(self.final_level)

    def candidate(self, level: int | None = None) -> Candidate:
        """The tuned candidate that is used at a level; by default, in the final model."""
        level = self.final_level if level is None else level
        return self.entries[self.used(level)].tuned[level]

    def label(self, name: str | None = None) -> str:
        """A candidate in words: its classifier, and whatever else tells it from the others."""
        choices = self.entries[name or self.chosen].candidate.choices
        varying = [axis for axis in AXES[-2::-1] if axis in self.varying_axes]
        return " · ".join(choice_label(axis, choices[axis]) for axis in ["classifier", *varying])

    @cached_property
    def varying_axes(self) -> list[str]:
        choices = [entry.candidate.choices for entry in self.entries.values()]
        return [axis for axis in AXES if len({each[axis] for each in choices}) > 1]

    def calibrator(self, level: int, name: str | None = None) -> Calibrator:
        inner, name = self.inner(level), name or self.used(level)
        return self.remember(
            f"map-{level}-{name}", lambda: Calibrator.fit(inner[name].to_numpy(), inner["y"].to_numpy())
        )

    def threshold(self, level: int | None = None) -> float:
        """A level's threshold, from its training rows; by default, the final model's."""
        level = self.final_level if level is None else level
        risks = self.calibrator(level).risks(self.inner(level)[self.used(level)].to_numpy())
        return choose_threshold(self.inner(level)["y"].to_numpy(), risks, self.recipe.threshold)

    def held_out_risks(self, name: str | None = None) -> Floats:
        """Each held-out row's risk from one candidate; by default, from the one that its own split used."""
        scores = ((level, self.held_out(level)[name or self.used(level)].to_numpy()) for level in self.levels)
        return np.concatenate([self.calibrator(level, name).risks(raw) for level, raw in scores])

    def flagless_risks(self) -> Floats | None:
        """Each held-out row's risk with the missing-value flags off. None if no split's model had any on record."""
        if not any(flagless_column(self.used(level)) in self.scores for level in self.levels):
            return None
        risks = []
        for level in self.levels:
            rows, name = self.held_out(level), self.used(level)
            scores = rows.get(flagless_column(name), rows[name]).fillna(rows[name])
            risks.append(self.calibrator(level).risks(scores.to_numpy()))
        return np.concatenate(risks)

    @cached_property
    def tested(self) -> pd.DataFrame:
        """Each held-out row's position, level, outcome ``y``, raw score, risk and threshold, split by split."""
        parts = [
            self.held_out(level)[["position", "level", "y"]].assign(
                score=self.held_out(level)[self.used(level)], threshold=self.threshold(level)
            )
            for level in self.levels
        ]
        return pd.concat(parts, ignore_index=True).assign(risk=self.held_out_risks())

    @property
    def predictions(self) -> pd.DataFrame:
        """The held-out rows in the order of the file, as in predictions.csv."""
        tested = self.tested.sort_values("position")
        table = pd.DataFrame(
            {
                "row": self.cohort.rows[tested["position"]],
                "split": [self.split_labels[level - 1] for level in tested["level"]],
                "outcome": tested["y"].to_numpy(),
                "risk": tested["risk"].to_numpy(),
                "threshold": tested["threshold"].to_numpy(),
                "screen": np.where(tested["risk"] >= tested["threshold"], "positive", "negative"),
            }
        )
        if (ids := self.cohort.ids) is not None:
            table.insert(0, f"{ids.name}_id" if ids.name in table else ids.name, ids.to_numpy()[tested["position"]])
        return table

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """Compute something once for as long as this object lives."""
        if key not in self.kept:
            self.kept[key] = compute()
        return self.kept[key]

    def _kept_file(self, key: str) -> Path | None:
        model = list(self.entries).index(self.recipe.pick) if self.recipe.pick else "winner"
        return self.folder and self.folder / "kept" / (re.sub(r"\W", "-", f"{key}-{model}") + ".parquet")

    def kept_table(self, key: str) -> pd.DataFrame | None:
        """A table of slow evidence, if it has been computed."""
        file = self._kept_file(key)
        if key not in self.kept and file:
            with suppress(OSError, ValueError):  # absent or damaged: it is computed again
                self.kept[key] = pd.read_parquet(file)
        return self.kept.get(key)

    def keep(self, key: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """Compute a table of slow evidence when it is first asked for, and keep it with the study."""
        if self.kept_table(key) is None:
            self.kept[key] = compute()
            if self.folder and self.folder.is_dir() and (file := self._kept_file(key)):
                with suppress(StoreError):  # a read-only study is still usable
                    write_file(file, self.kept[key].to_parquet())
        return self.kept[key]
