"""Ordered stages, as one question for each stage but the mildest: at least this one?"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Ints
from clinml.data.target import Question, Target


@dataclass(frozen=True, eq=False)
class Stages(Target):
    """``stage`` counts from 0, among ``count`` stages. ``asked`` is the position of the question in hand."""

    stage: Ints
    count: int
    asked: int = 0

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return tuple(Question.unweighted((self.stage >= least).astype(np.int64)) for least in range(1, self.count))

    @property
    def question(self) -> Question:
        return self.questions[self.asked]

    def asking(self, number: int) -> "Stages":
        return replace(self, asked=number)

    def take(self, rows: Ints | Bools) -> "Stages":
        return replace(self, stage=self.stage[rows])

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"outcome": self.question.answers, "stage": self.stage})

    @property
    def classes(self) -> Ints:
        return self.stage

    def answers_of(self, classes: Ints) -> Ints:
        return (classes > self.asked).astype(np.int64)
