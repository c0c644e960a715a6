"""Scored patients, and how uncertain a figure computed from them is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from clinml.base.arrays import Bools, Floats, Ints

Interval = dict[str, float]
Z = float(ndtri(0.975))


@dataclass(frozen=True, eq=False)
class Scored:
    """Outcomes with their risks. ``widening`` multiplies every standard error: see ``nested_widening``.

    Standard errors come from each row's influence on a figure. Where rows repeat, influences are first summed by
    patient, which gives in closed form the spread that resampling whole patients approaches.
    """

    y: Ints
    risk: Floats
    threshold: Floats
    groups: Ints
    widening: float = 1.0

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Bools) -> "Scored":
        return Scored(self.y[rows], self.risk[rows], self.threshold[rows], self.groups[rows], self.widening)

    def with_risks(self, risk: Floats) -> "Scored":
        return replace(self, risk=risk)

    @property
    def positive(self) -> Bools:
        return self.risk >= self.threshold

    @cached_property
    def patient(self) -> Ints:
        return pd.factorize(self.groups)[0]

    @property
    def repeats(self) -> bool:
        return bool(self.patient.max() + 1 < len(self))

    @cached_property
    def fewest_patients(self) -> int:
        """The number of patients in the smaller class."""
        return min(len(np.unique(self.patient[self.y == value])) for value in (0, 1))

    @property
    def quantile(self) -> float:
        """What a standard error is multiplied by for a 95% interval. Few clusters call for Student's t."""
        return float(stdtrit(max(self.fewest_patients - 1, 1), 0.975)) if self.repeats else Z

    def standard_error(self, influence: Floats) -> float:
        """``influence`` is how far each row moves the figure."""
        return float(np.sqrt(np.sum(np.bincount(self.patient, influence) ** 2)) * self.widening)

    def interval(self, value: float, error: float, low: float = -np.inf, high: float = np.inf) -> Interval:
        margin = self.quantile * error
        return {
            "value": value,
            "low": float(np.maximum(value - margin, low)),
            "high": float(np.minimum(value + margin, high)),
        }

    def proportion(self, hits: Bools, among: Bools) -> Interval:
        """Wilson's interval, on the effective number of rows where patients repeat."""
        rows = int(among.sum())
        if not rows:
            return dict.fromkeys(("value", "low", "high"), np.nan)
        share = float(hits[among].mean())
        effective = len(np.unique(self.patient[among])) / self.widening**2
        if self.repeats and (error := self.standard_error(among * (hits - share) / rows)) > 1e-12:
            effective = min(share * (1 - share) / error**2, rows / self.widening**2)
        return wilson(share, effective, self.quantile)


def wilson(share: float, rows: float, z: float = Z) -> Interval:
    centre = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    margin = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return {
        "value": share,
        "low": float(np.clip(centre - margin, 0, share)),
        "high": float(np.clip(centre + margin, share, 1)),
    }
