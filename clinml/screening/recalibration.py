"""Fitting a frozen model's risks and threshold to another hospital."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats, Ints
from clinml.base.errors import DataError
from clinml.evidence.assessment import assess, performance_findings
from clinml.evidence.scored import Scored
from clinml.methods.calibration import Calibrator
from clinml.screening.external import ExternalValidation
from clinml.screening.model import ModelEvidence, ScreeningModel
from clinml.study.splits import make_folds
from clinml.study.threshold import choose_threshold

FEWEST_TO_RECALIBRATE = 20
_FOLDS = 10
_OWN_TO_THE_OLD_SITE = ("no-better-than-chance", "few-tested-events", "miscalibrated", "flat-risks")


def recalibrate(validation: ExternalValidation, seed: int = 0) -> ScreeningModel:
    """A new model whose calibration and threshold are learned at this site. Its figures are cross-validated.

    Examples
    --------
    >>> local = clinml.recalibrate(clinml.validate_model(model, other_site))
    >>> local.fingerprint == model.fingerprint
    False
    """
    models = []
    ceiling = np.ones(len(validation.scored))
    for question in validation.questions:
        model, ceiling = _recalibrated(question, ceiling, seed)
        models.append(model)
    return replace(models[0], higher=tuple(models[1:]))


def _recalibrated(validation: ExternalValidation, ceiling: Floats, seed: int) -> tuple[ScreeningModel, Floats]:
    """One question's model, and its cross-validated risks. ``ceiling`` has those of the stage before."""
    model = validation.model
    scored = validation.scored
    scores = validation.scores
    if scored.fewest_patients < FEWEST_TO_RECALIBRATE:
        raise DataError(
            f"Recalibration needs at least {FEWEST_TO_RECALIBRATE} patients with each outcome ({model.outcome})."
        )

    def learn(rows: Ints) -> tuple[Calibrator, float]:
        question = scored.target.take(rows).question
        calibrator = Calibrator.fit(scores[rows], question.answers, question.weights)
        return calibrator, choose_threshold(question, calibrator.risks(scores[rows]), model.threshold_rule)

    everyone = np.arange(len(scored))
    risks = np.empty(len(scored))
    thresholds = np.empty(len(scored))
    for fold in make_folds(scored.target, scored.groups, everyone, _FOLDS, seed):
        calibrator, thresholds[fold.test] = learn(fold.train)
        risks[fold.test] = calibrator.risks(scores[fold.test])
    tested = Scored(scored.target, np.minimum(risks, ceiling), thresholds, scored.groups)
    assessment = assess(tested, pd.DataFrame())
    findings = performance_findings(tested, assessment.performance)
    findings += [finding for finding in model.evidence.findings if finding.code not in _OWN_TO_THE_OLD_SITE]
    calibrator, threshold = learn(everyone)
    updated = replace(
        model,
        name=f"{model.name}, recalibrated to {validation.results.source}",
        calibrator=calibrator,
        threshold=threshold,
        uncertainty=None,
        traces=(*model.traces, *validation.traces),
        evidence=ModelEvidence.of(assessment, model.evidence.synthetic, findings, validation.results.over_time),
    )
    return updated, tested.risk
