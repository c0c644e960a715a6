"""Fitting a frozen model's risks and threshold to another hospital."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Ints
from clinml.base.errors import DataError
from clinml.base.findings import Finding
from clinml.evidence.results import assess, plain
from clinml.evidence.scored import Scored
from clinml.methods.calibration import Calibrator
from clinml.screening.external import ExternalValidation
from clinml.screening.model import ScreeningModel, carried_evidence
from clinml.study.splits import make_folds
from clinml.study.threshold import choose_threshold

FEWEST_TO_RECALIBRATE = 20
_OWN_TO_THE_OLD_SITE = ("no-better-than-chance", "few-tested-events", "miscalibrated")


def recalibrate(validation: ExternalValidation, seed: int = 0) -> ScreeningModel:
    """A new model whose calibration and threshold are learned at this site. Its figures are cross-validated."""
    model, scored, scores = validation.model, validation.scored, validation.scores
    if scored.fewest_patients < FEWEST_TO_RECALIBRATE:
        raise DataError(f"Recalibration needs at least {FEWEST_TO_RECALIBRATE} patients with each outcome.")

    def learn(rows: Ints) -> tuple[Calibrator, float]:
        calibrator = Calibrator.fit(scores[rows], scored.y[rows])
        return calibrator, choose_threshold(scored.y[rows], calibrator.risks(scores[rows]), model.threshold_rule)

    everyone, risks, thresholds = np.arange(len(scored)), np.empty(len(scored)), np.empty(len(scored))
    for fold in make_folds(scored.y, scored.groups, everyone, 10, seed):
        calibrator, thresholds[fold.test] = learn(fold.train)
        risks[fold.test] = calibrator.risks(scores[fold.test])
    lasting = [Finding(**f) for f in model.evidence["findings"] if f["code"] not in _OWN_TO_THE_OLD_SITE]
    results = assess(Scored(scored.y, risks, thresholds, scored.groups), pd.DataFrame(), lasting)
    calibrator, threshold = learn(everyone)
    return replace(
        model,
        name=f"{model.name}, recalibrated to {validation.results['source']}",
        calibrator=calibrator,
        threshold=threshold,
        traces=(*model.traces, *validation.traces),
        evidence=carried_evidence(plain({**results, "synthetic": model.evidence["synthetic"]})),
    )
