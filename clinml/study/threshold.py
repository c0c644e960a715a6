"""The risk at or above which a patient screens positive."""

import numpy as np

from clinml.base.arrays import Floats, Ints
from clinml.study.recipe import Threshold


def choose_threshold(y: Ints, risks: Floats, rule: Threshold) -> float:
    """Apply the rule to the out-of-fold risks of training rows."""
    if rule.rule == "risk":
        return rule.value
    cuts = np.unique(risks)
    cuts = np.append(cuts, min(cuts[-1] + 1e-9, 1.0))
    cases, controls = np.sort(risks[y == 1]), np.sort(risks[y == 0])
    sensitivity = 1 - np.searchsorted(cases, cuts) / len(cases)
    specificity = np.searchsorted(controls, cuts) / len(controls)
    if rule.rule == "sensitivity":
        chosen = np.flatnonzero(sensitivity >= rule.value - 1e-12)[-1]
    elif rule.rule == "specificity":
        chosen = min(np.count_nonzero(specificity < rule.value - 1e-12), len(cuts) - 1)
    else:
        chosen = np.argmax(sensitivity + specificity)
    # Just below the risk itself, so that patients who tie with it screen alike whatever the last digit does.
    return float(cuts[chosen] * (1 - 1e-12))
