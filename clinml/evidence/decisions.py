"""What acting on the risks would do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats, Ints

# Hundredths made by division equal their literals; numpy.arange lands just above 0.15, and drops the ties there.
THRESHOLDS = [step / 100 for step in range(1, 81)]


def decision_curve(y: Ints, risk: Floats, thresholds: Sequence[float] = THRESHOLDS) -> pd.DataFrame:
    """Net benefit of the model, and of referring everyone. Referring no one has none."""
    cuts = np.array(thresholds)
    harm = cuts / (1 - cuts)
    found, needless = (((y == v).sum() - np.searchsorted(np.sort(risk[y == v]), cuts)) / len(y) for v in (1, 0))
    everyone = y.mean() - (1 - y.mean()) * harm
    return pd.DataFrame({"threshold": cuts, "model": found - needless * harm, "everyone": everyone})


def risk_distribution(y: Ints, risk: Floats) -> pd.DataFrame:
    """The share of each outcome group in each band of five percentage points."""
    edges = np.arange(21) / 20
    events, others = (np.histogram(risk[y == value], edges)[0] / (y == value).sum() for value in (1, 0))
    return pd.DataFrame({"risk": (edges[:-1] + 0.025).round(3), "events": events, "others": others})


def per_thousand(sensitivity: float, specificity: float, prevalence: float) -> dict[str, float]:
    """What happens to 1,000 screened people at a prevalence, and the predictive values there."""
    found, needless = prevalence * sensitivity, (1 - prevalence) * (1 - specificity)
    missed, cleared = prevalence - found, 1 - prevalence - needless
    return {
        "prevalence": prevalence,
        "found": round(1000 * found),
        "missed": round(1000 * missed),
        "needless": round(1000 * needless),
        "ppv": found / (found + needless) if found + needless > 1e-12 else np.nan,
        "npv": cleared / (cleared + missed) if cleared + missed > 1e-12 else np.nan,
    }
