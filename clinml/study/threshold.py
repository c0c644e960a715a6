"""The risk at or above which a patient screens positive."""

import numpy as np

from clinml.base.arrays import Floats
from clinml.data.target import Question
from clinml.study.recipe import Threshold

_ROUNDING = 1e-12


def _share_below(cuts: Floats, risks: Floats, weights: Floats) -> Floats:
    order = np.argsort(risks)
    below = np.concatenate([[0], np.cumsum(weights[order])])
    return below[np.searchsorted(risks[order], cuts)] / below[-1]


def choose_threshold(question: Question, risks: Floats, rule: Threshold) -> float:
    """Apply the rule to the out-of-fold risks of training rows."""
    if rule.rule == "risk":
        return rule.value
    cuts = np.unique(risks)
    cuts = np.append(cuts, min(cuts[-1] + 1e-9, 1.0))  # at the last, no one is positive
    cases = question.answered(1)
    controls = question.answered(0)
    sensitivity = 1 - _share_below(cuts, risks[cases], question.weights[cases])
    specificity = _share_below(cuts, risks[controls], question.weights[controls])
    if rule.rule == "sensitivity":
        chosen = np.flatnonzero(sensitivity >= rule.value - _ROUNDING)[-1]
    elif rule.rule == "specificity":
        chosen = min(np.count_nonzero(specificity < rule.value - _ROUNDING), len(cuts) - 1)
    else:
        chosen = np.argmax(sensitivity + specificity)
    # Just below the risk itself, so that patients who tie with it screen alike whatever the last digit does.
    return float(cuts[chosen] * (1 - _ROUNDING))
