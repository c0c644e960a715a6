"""Array types, and the rank statistic that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def placements(scores: Floats, among: Floats) -> Floats:
    """For each score, the share of ``among`` that lies below it, counting ties as half."""
    ordered = np.sort(among)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(among))


def auc(y: Ints, scores: Floats) -> float:
    """The area under the ROC curve; NaN unless both outcomes are present."""
    cases = np.sort(scores[y == 1])  # sorted values are looked up several times faster
    controls = scores[y == 0]
    return float(placements(cases, controls).mean()) if len(cases) and len(controls) else float("nan")
