"""How another hospital's patients differ from the training patients."""

from dataclasses import replace

import numpy as np

from clinml.base import Floats
from clinml.base.findings import Finding
from clinml.clinical import pretty
from clinml.data.columns import Input, Profile, profiles_of
from clinml.evidence import Shift
from clinml.screening.model import ScreeningModel
from clinml.screening.published import YES_NO

_FAR_MORE_MISSING = 0.25  # of the rows


def input_shift(model: ScreeningModel, matrix: Floats, weights: Floats | None = None) -> list[Shift]:
    """A published formula has no training patients to differ from."""
    here = profiles_of(model.inputs, matrix, weights)
    shifts = list(map(_shift, model.inputs, model.labels, model.profiles, here))
    if model.source:
        return [replace(each, training=np.nan, shift=np.nan, missing_training=1.0) for each in shifts]
    return shifts


def _shift(each: Input, label: str, before: Profile, now: Profile) -> Shift:
    """For a category, it is that of the level that moved most."""
    if each.categories:
        level = int(np.abs(np.subtract(now.shares, before.shares)).argmax()) if each.categories != YES_NO else 1
        means = np.array([before.shares[level], now.shares[level]])
        variance = np.mean(means * (1 - means))
        shown = 100 * means
        unit = f"% {each.categories[level]}"
    else:
        means = np.array([before.mean, now.mean])
        variance = (before.sd**2 + now.sd**2) / 2
        shown = each.from_model(means)
        unit = pretty(each.unit)
    is_known = now.missing < 1
    return Shift(
        input=each.name,
        label=label,
        unit=unit,
        training=float(shown[0]),
        here=float(shown[1]) if is_known else np.nan,
        shift=float((means[1] - means[0]) / np.sqrt(variance)) if is_known and variance else np.nan,
        missing_training=before.missing,
        missing_here=now.missing,
    )


def more_missing(shifts: list[Shift]) -> list[Finding]:
    return [
        Finding.of("more-missing", each.input, label=each.label, here=each.missing_here, training=each.missing_training)
        for each in shifts
        if each.missing_here > each.missing_training + _FAR_MORE_MISSING
    ]
