"""A study's held-out rows as Scored patients."""

import numpy as np
import pandas as pd

from clinml.evidence.scored import Scored
from clinml.study.study import Study


def held_out(study: Study) -> Scored:
    def build() -> Scored:
        tested = study.tested
        y, risk, threshold = (tested[name].to_numpy() for name in ("y", "risk", "threshold"))
        return Scored(y, risk, threshold, study.cohort.groups[tested["position"]], nested_widening(study))

    return study.remember("held-out", build)


def nested_widening(study: Study) -> float:
    """How much wider than a fixed model's the intervals of pooled folds must be: from 1 to √2.

    Pooled folds are correlated, because each row also trains the models that score the others, and none of those
    models is the final one. Both errors grow with the share of the score that is noise of fitting, so that share is
    added to the variance twice. The cap is a doubling, the limit for a model that is nothing but noise.

    The share is estimated from how much one row's out-of-fold score differs between outer splits. Fits on random
    fractions f of the rows differ by (1/f − 1) times the variance of a fit on all of them.
    """
    if len(study.levels) == 1:
        return 1.0
    scores, fractions = [], []
    for level in study.levels:
        inner = study.inner(level)
        raw = inner[study.used(level)].set_axis(inner["position"])
        scores.append((raw - raw.mean()) / (raw.std() or 1))
        fractions.append(len(inner) / len(study.cohort) * (1 - 1 / inner["fold"].nunique()))
    disagreement = pd.concat(scores, axis=1).var(axis=1).mean()
    noise = disagreement / (1 / np.mean(fractions) - 1)
    return float(np.sqrt(1 + np.fmin(1, 2 * noise)))
