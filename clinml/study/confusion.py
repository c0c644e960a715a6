"""The confusion matrix, and the rates that follow from it."""

import numpy as np

from clinml.base.arrays import Bools, Floats, Ints
from clinml.data.target import Question


def confusion_cells(question: Question, positive: Bools) -> Ints:
    """Each row's cell: 0 for a true positive, 1 a false positive, 2 a false negative, and 3 a true negative."""
    return 2 * ~positive + (question.answers == 0)


def confusion_counts(question: Question, positive: Bools) -> Floats:
    """The weight in each of the four cells."""
    return np.bincount(confusion_cells(question, positive), question.weights, minlength=4).astype(float)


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
