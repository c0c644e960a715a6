"""Riley's minimum sample size for developing a model with a yes/no outcome (BMJ 2020;368:m441)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from clinml.base import Floats
from clinml.clinical import ratio_names
from clinml.data import Cohort
from clinml.data.outcome import Sampling
from clinml.methods import usable_ratios
from clinml.study.design import Recipe

ASSUMED_AUC = 0.75
# Riley's three criteria: the least shrinkage factor, the optimism in R², and the margin of error of the overall risk.
_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_MARGIN = 0.05
_QUADRATURE_POINTS = 80  # ample for so smooth an integrand


@dataclass(frozen=True)
class SampleSize:
    """The patients that a regression on these inputs and ratios needs, beside those that the model is fitted on.
    A patient who left follow-up before the horizon does not count."""

    needed: int
    available: int
    parameters: int
    assumed_auc: float


def _null_log_likelihood(prevalence: float) -> float:
    return prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)


def largest_r2(prevalence: float) -> float:
    return 1 - math.exp(2 * _null_log_likelihood(prevalence))


def binormal_log_odds(auc: float, prevalence: float) -> tuple[Floats, Floats]:
    """Points and weights for a mean over the patients of a calibrated model whose log-odds are normal in each class.
    The cases are the first half."""
    gap = math.sqrt(2) * ndtri(auc)
    points, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_POINTS)
    odds = logit(prevalence) + gap * points
    return np.r_[odds + gap**2 / 2, odds - gap**2 / 2], np.outer([prevalence, 1 - prevalence], weights).ravel() / sum(
        weights
    )


def cox_snell_r2(auc: float, prevalence: float) -> float:
    """The R² of such a model."""
    odds, weights = binormal_log_odds(auc, prevalence)
    likelihood = weights @ np.log(expit(odds * np.repeat([1, -1], _QUADRATURE_POINTS)))
    return float(1 - np.exp(2 * (_null_log_likelihood(prevalence) - likelihood)))


def riley_criteria(r2: float, parameters: int, prevalence: float, largest: float | None = None) -> tuple[int, int, int]:
    """The patients needed for little overfitting, for little optimism in R², and for a precise overall risk.
    ``largest`` is the highest R² that is possible: by default, for a yes or no."""
    largest = largest or largest_r2(prevalence)

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    precise = math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence))
    return for_shrinkage(_SHRINKAGE), for_shrinkage(r2 / (r2 + _OPTIMISM * largest)), precise


def sample_size(cohort: Cohort, recipe: Recipe, auc: float = ASSUMED_AUC, further: int = 0) -> SampleSize:
    ratios = max(
        len(usable_ratios(ratio_names(c.ratios.name), cohort.inputs, cohort.matrix)) for c in recipe.expand().values()
    )
    parameters = sum(max(len(input.categories) - 1, 1) if input.is_nominal else 1 for input in cohort.inputs) + ratios
    parameters += further
    prevalence = cohort.target.sampled(Sampling()).question.prevalence  # events in the file are what a fit learns from
    answered = cohort.patients_in(cohort.target.question.has_answer)
    validation = recipe.resolved(len(cohort)).validation
    return SampleSize(
        needed=max(riley_criteria(cox_snell_r2(auc, prevalence), parameters, prevalence)),
        available=answered - math.ceil(answered * validation.test_share * (validation.scheme == "holdout")),
        parameters=parameters,
        assumed_auc=auc,
    )
