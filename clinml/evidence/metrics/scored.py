"""Scored patients, and how uncertain a figure computed from them is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from clinml.base import Bools, Figure, Floats, Ints
from clinml.data.outcome import Question, Target, WeighedApart
from clinml.study import Study, held_out_risks, held_out_target, held_out_thresholds, once_for_each
from clinml.study.design import FEWEST_AT_A_SITE, large_sites

Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval."""

    value: Figure
    low: Figure
    high: Figure


UNDEFINED = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Scored:
    """Outcomes with their risks. ``widening`` multiplies every standard error: see ``nested_widening``.

    Standard errors come from each row's influence on a figure. Where rows repeat, influences are first summed by
    patient, which gives in closed form the spread that resampling whole patients approaches. In a survey or in matched
    sets they are summed by cluster, within strata, as in R's ``survey``.
    """

    target: Target
    risk: Floats
    threshold: Floats
    groups: Ints
    widening: float = 1.0

    def __len__(self) -> int:
        return len(self.risk)

    def __getitem__(self, rows: Bools) -> "Scored":
        return Scored(
            target=self.target.take(rows),
            risk=self.risk[rows],
            threshold=self.threshold[rows],
            groups=self.groups[rows],
            widening=self.widening,
        )

    def with_risks(self, risk: Floats) -> "Scored":
        return replace(self, risk=risk)

    @property
    def question(self) -> Question:
        return self.target.question

    @property
    def positive(self) -> Bools:
        return self.risk >= self.threshold

    def risk_quantiles(self, shares: Sequence[float] | Floats) -> Floats:
        """In the population."""
        if (weights := self.question.population) is None:
            return np.quantile(self.risk, shares)
        return np.quantile(self.risk, shares, weights=weights, method="inverted_cdf")

    @cached_property
    def by_decision(self) -> "Scored":
        """For the figures at the threshold: those who screen positive stand in only for one another, and so do the
        rest. The risk in each group is then its own Aalen-Johansen estimate."""
        is_plain = not self.question.is_weighted and self.question.sites is None
        return self if is_plain else replace(self, target=WeighedApart.of(self.target, self.positive))

    @cached_property
    def patient(self) -> Ints:
        return pd.factorize(self.groups)[0]

    @property
    def repeats(self) -> bool:
        return bool(self.patient.max() + 1 < len(self))

    @property
    def is_simple_sample(self) -> bool:
        """Whether each row is one patient who counts once, as the textbook variances assume."""
        return not self.repeats and not self.question.is_weighted and self.target.sampling.clusters is None

    def patients(self, rows: Bools) -> int:
        return len(np.unique(self.patient[rows]))

    @cached_property
    def fewest_patients(self) -> int:
        """The number of patients in the smaller class."""
        return min(self.patients(self.question.answered(answer)) for answer in (0, 1))

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a standard error. Few clusters call for Student's t."""
        sampling = self.target.sampling
        if sampling.clusters is not None and sampling.strata is not None:
            present = np.unique(sampling.clusters)
            return len(present) - len(np.unique(sampling.strata[present])) or max(len(present) - 1, 1)
        return max(self.fewest_patients - 1, 1) if self.repeats else np.inf

    @property
    def quantile(self) -> float:
        """What a standard error is multiplied by for a 95% interval."""
        return Z if np.isinf(freedom := self.freedom) else float(stdtrit(freedom, 0.975))

    @cached_property
    def by_site(self) -> list[tuple[str, Bools, bool]]:
        """Each large site's name and rows, and then the small ones' together. The flag says that it is one site."""
        sampling = self.target.sampling
        if sampling.sites is None:
            return []
        large = large_sites(self.target, self.groups)
        parts = [(sampling.site_names[site], sampling.sites == site, True) for site in large]
        rest = ~np.isin(sampling.sites, large)
        with_it, without = (sampling.sites[rest & self.question.answered(answer)] for answer in (1, 0))
        paired = np.intersect1d(with_it, without)
        if len(paired) and self.at_site(np.isin(sampling.sites, paired)).fewest_patients >= FEWEST_AT_A_SITE:
            parts.append((f"{len(np.unique(sampling.sites[rest]))} smaller sites", rest, False))
        return parts

    def at_site(self, rows: Bools) -> "Scored":
        """One model scored the whole site, so its intervals are those of a fixed model."""
        return replace(self[rows], widening=1.0)

    def by_patient(self, influence: Floats, unweighted: Floats | float = 0.0) -> Floats:
        """From how far each row moves a figure, through its weighted answer and apart from that, how far each
        patient or cluster does. The squares add up to the variance."""
        sampling = self.target.sampling
        total = self.target.influence(influence) + unweighted
        if sampling.is_exact:  # the prevalence was stated, and so has no error
            classes, weights = self.target.classes, self.question.weights
            total = total - weights * (np.bincount(classes, total) / (np.bincount(classes, weights) + 1e-300))[classes]
        if sampling.clusters is None or sampling.strata is None:
            return np.bincount(self.patient, total).astype(float)
        totals = np.bincount(sampling.clusters, total, len(sampling.strata))
        sizes = np.bincount(sampling.strata)[sampling.strata]
        means = np.bincount(sampling.strata, totals)[sampling.strata] / sizes
        # A stratum's only cluster is set against the mean of all, which is 0.
        return np.where(sizes > 1, (totals - means) * np.sqrt(sizes / np.maximum(sizes - 1, 1)), totals)

    def standard_error(self, influence: Floats, unweighted: Floats | float = 0.0) -> float:
        return float(np.sqrt(np.sum(self.by_patient(influence, unweighted) ** 2)) * self.widening)

    def interval(self, value: float, error: float, low: float = -np.inf, high: float = np.inf) -> Interval:
        margin = self.quantile * error
        return Interval(value, float(np.maximum(value - margin, low)), float(np.minimum(value + margin, high)))

    def proportion(self, hits: Bools, among: Bools) -> Interval:
        """Wilson's interval, on the effective number of rows where patients repeat or have weights."""
        weights = self.question.weights * among
        if not weights.any():
            return UNDEFINED
        share = float(np.average(hits, weights=weights))
        effective = self.patients(weights > 0) / self.widening**2
        error = 0 if self.is_simple_sample else self.standard_error(weights * (hits - share) / weights.sum())
        if error > 1e-12:
            most = np.count_nonzero(among) / self.widening**2 if self.question.population is None else np.inf
            effective = min(share * (1 - share) / error**2, most)
        return wilson(share, effective, self.quantile)


def wilson(share: float, rows: float, z: float = Z) -> Interval:
    centre = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    margin = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return Interval(share, float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1)))


@dataclass(frozen=True)
class Tested:
    """Figures ``are_weighted`` for a population other than these rows: a survey's, or one with a stated prevalence."""

    rows: int
    events: int
    widening: float
    unanswered: int = 0
    are_weighted: bool = False
    prevalence: float | None = None


@once_for_each
def held_out(study: Study) -> Scored:
    tested = study.scores.tested
    return Scored(
        target=held_out_target(study),
        risk=held_out_risks(study),
        threshold=held_out_thresholds(study),
        groups=study.cohort.groups[tested],
        widening=nested_widening(study),
    )


def nested_widening(study: Study) -> float:
    """How much wider than a fixed model's the intervals of pooled folds must be: from 1 to √3.

    Pooled folds are correlated, because each row also trains the models that score the others, and none of those
    models is the final one. Both errors grow with the share of the score that is noise of fitting, so that share is
    added to the variance twice. The cap is a doubling, the limit for a model that is nothing but noise.

    The share is estimated from how much one row's out-of-fold score differs between outer splits. Fits on random
    fractions f of the rows differ by (1/f − 1) times the variance of a fit on all of them. Where the k inner folds are
    the other outer folds, the fits are a jackknife's, and differ by (k + 1) / (k − 1)² times that variance. The same
    fits then calibrate two splits each, so the share of the calibrators' slopes that differs between splits is added.
    """
    if len(study.scores.outer) == 1:
        return 1.0
    scores = []
    fractions = []
    slopes = []
    for number in study.scores.outer:
        inner = study.scores.inner(number)
        raw = pd.Series(inner[study.selections[number].candidate], inner.positions)
        scores.append((raw - raw.mean()) / (raw.std() or 1))
        slopes.append(study.selections[number].calibrator.slope * raw.std())
        fractions.append(len(inner) / len(study.cohort) * (1 - 1 / len(np.unique(inner.folds))))
    disagreement = pd.concat(scores, axis=1).var(axis=1).mean()
    first = study.scores.inner(1)
    folds = len(np.unique(first.folds))
    is_shared = np.array_equal(first.positions[first.folds == 1], study.scores.held_out(2).positions)
    is_jackknife = is_shared and folds == len(study.scores.outer) - 1
    if not is_jackknife:
        return float(np.sqrt(1 + np.fmin(1, 2 * disagreement / (1 / np.mean(fractions) - 1))))
    noise = disagreement * (folds - 1) ** 2 / (folds + 1)
    calibration = np.var(slopes) / (np.mean(np.square(slopes)) or 1)
    return float(np.sqrt(1 + np.fmin(1, 2 * noise) + calibration))
