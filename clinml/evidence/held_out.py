"""A study's held-out rows as Scored patients."""

import numpy as np
import pandas as pd

from clinml.evidence.scored import Scored
from clinml.study.cache import once_for_each
from clinml.study.predictions import held_out_risks, held_out_thresholds
from clinml.study.study import Study


@once_for_each
def held_out(study: Study) -> Scored:
    tested = study.scores.tested
    return Scored(
        target=study.cohort.target.take(tested),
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
