"""The area under the ROC curve, and the ranks that it is made of."""

import numpy as np

from clinml.base.arrays import Floats, Ints


def placements(scores: Floats, among: Floats, weights: Floats | None = None) -> Floats:
    """For each score, the share of ``among`` that lies below it, counting ties as half. ``weights`` are ``among``'s."""
    if weights is None:
        ordered = np.sort(among)
        weight_below = np.arange(len(among) + 1.0)
    else:
        order = np.argsort(among)
        ordered = among[order]
        weight_below = np.concatenate([[0], np.cumsum(weights[order])])
    below = weight_below[np.searchsorted(ordered, scores, "left")]
    not_above = weight_below[np.searchsorted(ordered, scores, "right")]
    return (below + not_above) / (2 * weight_below[-1])


def auc(y: Ints, scores: Floats, weights: Floats | None = None) -> float:
    """The area under the ROC curve; NaN unless both outcomes are present."""
    counts = np.ones(len(y), bool) if weights is None else weights > 0
    cases = counts & (y == 1)
    controls = counts & (y == 0)
    if not cases.any() or not controls.any():
        return float("nan")
    if weights is None:
        return float(placements(np.sort(scores[cases]), scores[controls]).mean())  # sorted keys are found faster
    return float(np.average(placements(scores[cases], scores[controls], weights[controls]), weights=weights[cases]))
