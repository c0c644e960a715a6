"""Ordered stages, as one question for each stage but the mildest: at least this one?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from clinml.base import Bools, DataError, Floats, Ints, count
from clinml.data.outcome.definition import event_definition
from clinml.data.outcome.labels import named_label, outcome_labels
from clinml.data.outcome.target import Question, Target
from clinml.data.outcome.yes_no import Observed, Outcome
from clinml.data.roles import Roles
from clinml.data.table import Column, Table


@dataclass(frozen=True, eq=False)
class Stages(Target):
    """``stage`` counts from 0, among ``count`` stages. ``asked`` is the position of the question in hand."""

    stage: Ints
    count: int
    asked: int = 0

    @cached_property
    def observed(self) -> tuple[Question, ...]:
        return tuple(Question.unweighted((self.stage >= least).astype(np.int64)) for least in range(1, self.count))

    @property
    def question(self) -> Question:
        return self.questions[self.asked]

    def asking(self, number: int) -> "Stages":
        return replace(self, asked=number)

    def take(self, rows: Ints | Bools) -> "Stages":
        return replace(self, stage=self.stage[rows], sampling=self.sampling.take(rows))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"outcome": self.question.answers, "stage": self.stage})

    @property
    def classes(self) -> Ints:
        return self.stage

    def answers_of(self, classes: Ints) -> Ints:
        return (classes > self.asked).astype(np.int64)


FEWEST_STAGES = 3
MOST_STAGES = 6


@dataclass(frozen=True)
class StagedOutcome(Outcome):
    """``stages`` has the labels of each, from the mildest. The positive labels are those of the question in hand: of a
    stage, and of all that are worse."""

    kind: ClassVar = "stages"

    stages: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def is_asked_for(cls, roles: Roles) -> bool:
        return bool(roles.stages)

    @classmethod
    def define(cls, table: Table, roles: Roles) -> "StagedOutcome":
        column = table[roles.outcome or ""]
        stages = label_groups(column, roles, roles.stages, "stage", "stages", "from the mildest to the worst")
        first = replace(roles, negative=stages[0], positive=sum(stages[1:], ()))
        return cls(**event_definition(column, first), stages=stages)

    def observe(self, table: Table, roles: Roles) -> Observed:
        answers = [self.asking(number).recorded(table) for number in range(len(self.stages) - 1)]
        return Observed(answers[0], Stages(np.nansum(answers, axis=0).astype(np.int64), len(self.stages)), [])

    def target_from(self, frame: pd.DataFrame) -> Target:
        return Stages(frame["stage"].to_numpy(), len(self.stages))

    def require_usable(self, target: Target, groups: Ints, fewest: int, advice: str = "", option: str = "") -> None:
        for stage, name in enumerate(self.class_names):
            patients = len(np.unique(groups[target.classes == stage]))
            if patients < fewest:
                joined = ",".join(sum(self.stages[max(stage - 1, 0) :][:2], ()))
                raise DataError(
                    f"The stage '{name}' has only {count(patients, 'patient')}, and needs {fewest}. "
                    "Join it to its neighbour.",
                    f"--stage {joined}",
                )

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(" or ".join(labels) for labels in self.stages)

    @property
    def question_names(self) -> tuple[str, ...]:
        return tuple(f"at least {name}" for name in self.class_names[1:])

    @property
    def question_keys(self) -> tuple[str, ...]:
        return tuple(f"at_least_{','.join(labels)}" for labels in self.stages[1:])

    def asking(self, number: int) -> "StagedOutcome":
        return replace(self, negative=sum(self.stages[: number + 1], ()), positive=sum(self.stages[number + 1 :], ()))

    def reconciled(self, risks: Iterable[Floats]) -> list[Floats]:
        """The risk of at least a stage never exceeds that of a milder one."""
        return list(accumulate(risks, np.minimum))

    def groups(self, target: Target) -> dict[str, Bools]:
        return {f"Stage {name}": target.classes == number for number, name in enumerate(self.class_names)}

    def __str__(self) -> str:
        return f"{self.name or self.column}: at least {self._least}"

    @property
    def definition(self) -> str:
        return f"{self.column}: at least {self._least}"

    @property
    def is_named_by_column(self) -> bool:
        return True

    def predicted(self, event: str) -> str:
        return event if "stage" in event.casefold() else f"the stage of {event}"

    @property
    def subject(self) -> str:
        return f"Stages of {self.name or self.column}"

    @property
    def state(self) -> str:
        return f"at stage {self._least} or worse"

    @property
    def of_risk(self) -> str:
        return f" of stage {self._least} or worse"

    @property
    def _least(self) -> str:
        return next(" or ".join(labels) for labels in self.stages if labels[0] in self.positive)

    def _with_labels(self, changed: Callable[[tuple[str, ...]], tuple[str, ...]]) -> Self:
        return replace(super()._with_labels(changed), stages=tuple(map(changed, self.stages)))


def label_groups(
    column: Column, roles: Roles, texts: tuple[str, ...], noun: str, plural: str, order: str
) -> tuple[tuple[str, ...], ...]:
    """The labels of each stage or class."""
    if roles.positive or roles.negative or roles.above or roles.below or roles.time or roles.horizon is not None:
        raise DataError(
            f"{plural.capitalize()} define the outcome by themselves. Give no labels, cut-off or horizon beside them."
        )
    if not FEWEST_STAGES <= len(texts) <= MOST_STAGES:
        raise DataError(f"Name {FEWEST_STAGES} to {MOST_STAGES} {plural}, {order}.")
    groups = tuple(stage_labels(column, text) for text in texts)
    named = sum(groups, ())
    if twice := [label for label in named if named.count(label) > 1]:
        raise DataError(f"The label '{twice[0]}' is in more than one {noun}.")
    return groups


def stage_labels(column: Column, text: str) -> tuple[str, ...]:
    """A comma joins labels, unless it is part of one, or can only be its decimal mark."""
    labels = outcome_labels(column)
    if text in labels:
        return (text,)
    pieces = text.split(",")
    found = []
    while pieces:
        pair = [piece.strip() for piece in pieces[:2]]
        if ".".join(pair) in labels and not set(pair) <= set(labels):
            pieces[:2] = [".".join(pair)]
        longest = next((end for end in range(len(pieces), 1, -1) if ",".join(pieces[:end]).strip() in labels), 1)
        found.append(named_label(column, ",".join(pieces[:longest]).strip()))
        pieces = pieces[longest:]
    return tuple(found)
