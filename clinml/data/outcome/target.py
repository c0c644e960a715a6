"""A Target: what is predicted, as yes/no questions with an answer and a weight for every row."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from clinml.base import Bools, Floats, Ints, RecipeError, auc, placements
from clinml.data.outcome.sampling import Sampling

_SITE_PRIOR = 10  # patients at the overall rate, so that a small site's own rate is not taken at its word


@dataclass(frozen=True, eq=False)
class Question:
    """The answers, 1 or 0, to one yes/no question, and how much each counts.

    Attributes
    ----------
    weights
        A row whose answer is unknown has the weight 0, and the rows that stand in for it have more.
    population
        How much each row counts in a figure that needs no answer, such as the mean risk. None if all count alike.
    shift
        The log-odds of a yes in the population, less those among the rows.
    sites
        Each row's site. The AUC then sets a case only against the controls of its own site.
    """

    answers: Ints
    weights: Floats
    population: Floats | None = None
    shift: float = 0.0
    sites: Ints | None = None

    @classmethod
    def unweighted(cls, answers: Ints) -> "Question":
        return cls(answers, np.ones(len(answers)))

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, rows: Ints | Bools) -> "Question":
        """Some rows, with the weights that they have here. ``Target.take`` weighs them anew."""
        population = None if self.population is None else self.population[rows]
        sites = None if self.sites is None else self.sites[rows]
        return Question(self.answers[rows], self.weights[rows], population, self.shift, sites)

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def has_answer(self) -> Bools:
        return self.weights > 0

    def answered(self, answer: int) -> Bools:
        """The rows that are known to have this answer."""
        return (self.answers == answer) & self.has_answer

    @property
    def unanswered(self) -> int:
        return int(np.count_nonzero(self.weights == 0))

    @property
    def prevalence(self) -> float:
        return float(np.average(self.answers, weights=self.weights))

    def mean(self, values: Floats | Bools) -> float:
        """In the population, of something that every row has."""
        return float(np.average(values, weights=self.population))

    @cached_property
    def unshifted(self) -> Floats:
        """The weights, with the cases' share of them as it is among the rows. A slope is learned best from these,
        and differs only by ``shift`` in its intercept."""
        if self.population is None:
            return self.weights
        weights = self.weights * np.exp(-self.shift * self.answers)
        return weights / weights[self.has_answer].mean()

    @cached_property
    def levelled(self) -> Floats:
        """The same, with equal odds of a yes at every site. A model then gains nothing by telling sites apart."""
        weights = self.unshifted
        if self.sites is None:
            return weights
        overall = np.average(self.answers, weights=weights)
        cases = np.bincount(self.sites, weights * self.answers) + _SITE_PRIOR * overall
        own = (cases / (np.bincount(self.sites, weights) + _SITE_PRIOR))[self.sites]
        weights = weights * np.where(self.answers == 1, (1 - own) * overall, own * (1 - overall))
        return weights / weights[self.has_answer].mean()

    @cached_property
    def within_sites(self) -> "Question":
        """With cases and controls spread alike over the sites, by Mantel and Haenszel's weights, so that a rate at a
        threshold gains nothing by telling sites apart. The cases keep their total weight, and so do the controls."""
        if self.sites is None:
            return self
        cases = np.bincount(self.sites, self.weights * self.answers)
        others = np.bincount(self.sites, self.weights * (1 - self.answers))
        if not (cases * others).any():
            return self
        opposite = np.where(self.answers == 1, others[self.sites], cases[self.sites])
        weights = self.weights * opposite / np.maximum(cases + others, np.finfo(float).tiny)[self.sites]
        scale = np.bincount(self.answers, self.weights) / np.bincount(self.answers, weights)
        return replace(self, weights=weights * scale[self.answers])

    def placements(self, scores: Floats, answer: int) -> tuple[Floats, Floats]:
        """For each row with this answer: its share of all the pairs of a case and a control, and the share of its
        own pairs in which it has the higher score. A site's pairs count in inverse proportion to its size."""
        own, other = self.answered(answer), self.answered(1 - answer)
        if self.sites is None:
            shares = self.weights[own] / self.weights[own].sum()
            return shares, placements(scores[own], scores[other], self.weights[other])
        ranks = (self.sites * len(self) + np.unique(scores, return_inverse=True)[1]).astype(float)
        others = np.bincount(self.sites, self.weights * other)
        site = self.sites[own]
        below = placements(ranks[own], ranks[other], self.weights[other]) * others.sum()
        below -= (np.cumsum(others) - others)[site]
        pairs = self.weights[own] * others[site] / np.bincount(self.sites, self.weights)[site]
        places = np.divide(below, others[site], out=np.zeros(len(site)), where=pairs > 0).clip(0, 1)
        return pairs / (pairs.sum() or np.nan), places

    def auc(self, scores: Floats) -> float:
        if self.sites is None or not (self.answered(0).any() and self.answered(1).any()):
            return auc(self.answers, scores, self.weights if self.is_weighted else None)
        shares, places = self.placements(scores, 1)
        return float(shares @ places)


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Splits, calibration, thresholds and statistics see only ``question``, so none depends on the kind of Target.

    A kind gives its ``observed`` questions, and ``sampling`` makes them stand for a population.
    """

    sampling: Sampling = field(default_factory=Sampling, kw_only=True)

    @property
    @abstractmethod
    def observed(self) -> tuple[Question, ...]:
        """The questions among these rows, as if they were a simple sample."""

    @abstractmethod
    def take(self, rows: Ints | Bools) -> "Target":
        """The same Target for some rows. Those who stand in for unknown answers are among those rows alone."""

    @abstractmethod
    def frame(self) -> pd.DataFrame:
        """What was observed of each row, as a study folder keeps it."""

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return tuple(map(self._for_population, self.observed))

    def _for_population(self, own: Question) -> Question:
        from scipy.special import logit  # slow to import, and extract never needs it

        sampling = self.sampling
        if not sampling.is_weighted:
            return replace(own, sites=sampling.sites)
        drawn = np.ones(len(own)) if sampling.weights is None else sampling.weights
        weights, population = drawn * own.weights, drawn if own.population is None else drawn * own.population
        if sampling.class_weights is not None:
            population = weights = weights * sampling.class_weights[self.classes]
        has_both = own.answered(0).any() and own.answered(1).any()
        shift = logit(np.average(own.answers, weights=weights)) - logit(own.prevalence) if has_both else 0
        return Question(own.answers, weights, population, float(shift), sampling.sites)

    def sampled(self, sampling: Sampling) -> Self:
        return replace(self, sampling=sampling)

    def weighting(self) -> pd.DataFrame:
        """All that the weights rest on, beside ``frame``. It has no column where the rows are a simple sample."""
        frame, by_class = self.sampling.frame(), self.sampling.class_weights
        return frame if by_class is None else frame.assign(class_weight=by_class[self.classes])

    def weighted_as(self, frame: pd.DataFrame) -> Self:
        """The reverse of ``weighting``."""
        sampling = Sampling.from_frame(frame)
        if "class_weight" in frame:
            by_class = frame["class_weight"].groupby(self.classes).first().to_numpy()
            sampling = replace(sampling, class_weights=by_class, is_exact=True)
        return self.sampled(sampling)

    def at_prevalence(self, prevalences: Sequence[float | None]) -> Self:
        """The same rows, weighted to stand for a population with these shares of a yes, one for each question."""
        if not any(prevalences):
            return self
        own = self.sampled(replace(self.sampling, class_weights=None)).with_case_weights(prevalences[0])
        have = [question.prevalence for question in own.questions]
        weights = self._class_weights(have, [*prevalences, *[None] * len(have)][: len(have)])
        return own.sampled(replace(own.sampling, class_weights=weights, is_exact=True))

    def with_case_weights(self, prevalence: float | None) -> Self:
        """With whatever weights a regression needs where the cases were chosen. An odds ratio needs none."""
        return self

    def _class_weights(self, have: Sequence[float], stated: Sequence[float | None]) -> Floats:
        """Where a worse stage has no stated share, it keeps its share of the stage before."""
        own, want = [1.0, *have], [1.0]
        for number, share in enumerate(stated):
            want.append(share or want[-1] * own[number + 1] / own[number])
        if (np.diff(want) >= 0).any():
            raise RecipeError("The prevalence of a worse stage must be below that of the stage before it.")
        return np.diff([*want, 0]) / np.minimum(np.diff([*own, 0]), -np.finfo(float).tiny)

    @property
    def population(self) -> Floats | None:
        """For how many people each row stands; None where the rows are a simple sample."""
        return self.question.population if self.sampling.is_weighted else None

    @property
    def fitting_weights(self) -> Floats:
        """What a classifier is given. The calibrator brings its scores to the population."""
        return self.question.levelled if self.sampling.site_intercepts else self.question.unshifted

    @property
    def question(self) -> Question:
        """The question whose probability is the risk."""
        return self.questions[0]

    def __len__(self) -> int:
        return len(self.observed[0])

    def asking(self, number: int) -> "Target":
        """The same Target with another of its questions in hand."""
        return self

    @property
    def settings(self) -> str:
        """Whatever shapes the question beside ``frame``."""
        return ""

    @property
    def classes(self) -> Ints:
        """The groups of rows that splits share out, and that a resampler balances."""
        return self.observed[0].answers

    def answers_of(self, classes: Ints) -> Ints:
        return classes

    def influence(self, weighted: Floats) -> Floats:
        """From how far each row moves a figure by its own weighted answer, how far it moves it in all."""
        return weighted


@dataclass(frozen=True, eq=False)
class YesNo(Target):
    """An outcome that is known for everyone."""

    events: Ints

    @cached_property
    def observed(self) -> tuple[Question, ...]:
        return (Question.unweighted(self.events),)

    def take(self, rows: Ints | Bools) -> "YesNo":
        return YesNo(self.events[rows], sampling=self.sampling.take(rows))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"outcome": self.events})


@dataclass(frozen=True, eq=False)
class WeighedApart(Target):
    """A Target for the rates at a threshold. Its rows get their weights within two groups, those who screen positive
    and negative, and within their sites."""

    whole: Target
    is_inside: Bools

    @cached_property
    def _groups(self) -> list[tuple[Bools, Target]]:
        return [(rows, self.whole.take(rows)) for rows in (self.is_inside, ~self.is_inside) if rows.any()]

    @cached_property
    def observed(self) -> tuple[Question, ...]:
        weights = np.empty(len(self.is_inside))
        for rows, group in self._groups:
            weights[rows] = group.observed[0].weights
        return (Question(self.whole.question.answers, weights),)

    def _for_population(self, own: Question) -> Question:
        return super()._for_population(own).within_sites

    @classmethod
    def of(cls, whole: Target, is_inside: Bools) -> "WeighedApart":
        return cls(whole, is_inside, sampling=whole.sampling)

    def take(self, rows: Ints | Bools) -> "WeighedApart":
        return WeighedApart.of(self.whole.take(rows), self.is_inside[rows])

    def frame(self) -> pd.DataFrame:
        return self.whole.frame()

    @property
    def classes(self) -> Ints:
        return self.whole.classes

    def influence(self, weighted: Floats) -> Floats:
        total = np.empty(len(weighted))
        for rows, group in self._groups:
            total[rows] = group.influence(weighted[rows])
        return total
