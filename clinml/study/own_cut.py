"""The figures that the papers print: at the classifier's own cut, before any calibration."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats, Ints
from clinml.base.ranks import auc

METRICS = {"auc": "AUC", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1", "mcc": "MCC"}


def confusion_counts(y: Ints, positive: np.ndarray) -> Floats:
    """True positives, false positives, false negatives and true negatives."""
    return np.bincount(2 * y + positive, minlength=4)[[3, 1, 2, 0]].astype(float)


def confusion_rates(counts: Floats) -> dict[str, Floats]:
    """Rates from counts along the last axis. One with an empty denominator is NaN, but MCC is then 0."""
    tp, fp, fn, tn = np.moveaxis(counts, -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "ppv": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "accuracy": (tp + tn) / (tp + fp + fn + tn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": np.nan_to_num((tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        }


def own_cut_metrics(y: Ints, scores: Floats) -> dict[str, float]:
    """Precision is 0 where nothing is called positive, as in scikit-learn."""
    rates = confusion_rates(confusion_counts(y, scores > 1e-12))
    rates |= {"precision": np.nan_to_num(rates["ppv"]), "recall": rates["sensitivity"]}
    return {name: auc(y, scores) if name == "auc" else float(rates[name]) for name in METRICS}


def mean_metrics(parts: Sequence[tuple[Ints, Floats]]) -> dict[str, float | None]:
    means = pd.DataFrame([own_cut_metrics(y, scores) for y, scores in parts]).mean()
    return {str(name): None if np.isnan(value) else float(value) for name, value in means.items()}
