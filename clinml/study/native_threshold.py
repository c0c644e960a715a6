"""The figures that the papers print: at the classifier's native threshold, before any calibration."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.records import Figure
from clinml.data.target import Question
from clinml.study.confusion import confusion_counts, confusion_rates

METRICS = {"auc": "AUC", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1", "mcc": "MCC"}
_ABOVE_A_TIE = 1e-12  # an even vote is negative, as in scikit-learn


@dataclass(frozen=True)
class NativeMetrics:
    auc: Figure
    accuracy: Figure
    precision: Figure
    recall: Figure
    f1: Figure
    mcc: Figure

    @classmethod
    def of(cls, question: Question, scores: Floats) -> "NativeMetrics":
        """Precision is 0 where nothing is called positive, as in scikit-learn."""
        rates = confusion_rates(confusion_counts(question, scores > _ABOVE_A_TIE))
        return cls(
            auc=question.auc(scores),
            accuracy=float(rates["accuracy"]),
            precision=float(np.nan_to_num(rates["ppv"])),
            recall=float(rates["sensitivity"]),
            f1=float(rates["f1"]),
            mcc=float(rates["mcc"]),
        )

    def __getitem__(self, metric: str) -> float:
        return getattr(self, metric)


def metrics_table(parts: Sequence[NativeMetrics]) -> pd.DataFrame:
    return pd.DataFrame([asdict(part) for part in parts])


def mean_metrics(parts: Sequence[NativeMetrics]) -> NativeMetrics:
    return NativeMetrics(**metrics_table(parts).mean().to_dict())
