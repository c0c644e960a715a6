"""A model file for a clinic where the outcome is commoner or rarer, without that clinic's data."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from clinml.base import DataError
from clinml.data import read_prevalence
from clinml.data.columns import in_proportion
from clinml.evidence.metrics import LABELS, UNDEFINED, stated_prevalence
from clinml.screening.model import ModelEvidence, ScreeningModel

_UNMOVED = ("auc", "sensitivity", "specificity", "calibration_slope")


def _own_prevalence(evidence: ModelEvidence) -> float:
    """An older model has only its counts."""
    tested, incidence = evidence.tested, evidence.incidence
    return tested.prevalence or (incidence.event[-1] if incidence else tested.events / tested.rows)


def _moved(evidence: ModelEvidence, own: float, prevalence: float) -> ModelEvidence:
    incidence = evidence.incidence and replace(
        evidence.incidence,
        event=(np.array(evidence.incidence.event) * prevalence / own).tolist(),
        competing=(np.array(evidence.incidence.competing) * (1 - prevalence) / (1 - own)).tolist(),
    )
    return replace(
        evidence,
        performance=replace(evidence.performance, **{name: UNDEFINED for name in LABELS if name not in _UNMOVED}),
        tested=replace(evidence.tested, prevalence=prevalence, are_weighted=True),
        findings=[
            stated_prevalence(prevalence),
            *(each for each in evidence.findings if not each.is_about("population")),
        ],
        incidence=incidence,
    )


def for_prevalence(model: ScreeningModel, prevalence: float | str) -> ScreeningModel:
    """The model for a clinic where this share of patients have the outcome. The same patients screen positive.

    A model holds no held-out rows, so the figures that depend on the prevalence become undefined. With the study at
    hand, ``with_prevalence`` gives those too.

    Examples
    --------
    >>> clinml.for_prevalence(model, 0.02).threshold < model.threshold
    True
    """
    if not (share := read_prevalence(prevalence)):
        return model
    if model.source:
        raise DataError(
            "A published formula does not say how common the outcome was among its own patients, so it cannot be "
            "moved to another prevalence. Test it on your patients, and update it."
        )
    question, *later = model.questions
    if later or question.threshold_rule.rule == "risk":
        why = "has stages or classes" if later else "refers at a fixed risk"
        raise DataError(f"This model {why}, so only its study can be adapted to another prevalence. Ask its authors.")
    own = _own_prevalence(question.evidence)
    shift = float(logit(share) - logit(own))
    uncertainty = question.uncertainty
    if uncertainty:
        intercept, *slopes = uncertainty.coefficients
        uncertainty = replace(uncertainty, coefficients=[intercept + shift, *slopes])
    adapted = replace(
        question,
        calibrator=replace(question.calibrator, intercept=question.calibrator.intercept + shift),
        threshold=float(expit(logit(question.threshold) + shift)),
        evidence=_moved(question.evidence, own, share),
        uncertainty=uncertainty,
    )
    risks = model.risks(model.background)
    order, weights = np.argsort(risks), risks * share / own + (1 - risks) * (1 - share) / (1 - own)
    return replace(model, questions=(adapted,), background=in_proportion(model.background[order], weights[order]))
