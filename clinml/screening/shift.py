"""How another hospital's patients differ from the training patients."""

from typing import Any

import numpy as np

from clinml.base.arrays import Floats
from clinml.base.errors import listing
from clinml.base.findings import Finding
from clinml.clinical.units import pretty
from clinml.evidence.profile import Profile
from clinml.screening.model import ScreeningModel


def input_shift(model: ScreeningModel, matrix: Floats) -> list[dict[str, Any]]:
    """Each input here against the training rows, as a standardised difference; for a category, of the level that
    moved most."""
    entries = []
    for each, label, before, values in zip(model.inputs, model.labels, model.profiles, matrix.T, strict=True):
        now = Profile.of(each, values)
        if each.categories:
            level = int(np.abs(np.subtract(now.shares, before.shares)).argmax())
            means = np.array([before.shares[level], now.shares[level]])
            variance, shown, unit = np.mean(means * (1 - means)), 100 * means, f"% {each.categories[level]}"
        else:
            means = np.array([before.mean, now.mean])
            variance, shown, unit = (before.sd**2 + now.sd**2) / 2, each.from_model(means), pretty(each.unit)
        is_known = now.missing < 1
        entries.append(
            {
                "input": each.name,
                "label": label,
                "unit": unit,
                "training": shown[0],
                "here": shown[1] if is_known else None,
                "shift": (means[1] - means[0]) / np.sqrt(variance) if is_known and variance else None,
                "missing_training": before.missing,
                "missing_here": now.missing,
            }
        )
    return entries


def more_missing(shift: list[dict[str, Any]]) -> list[Finding]:
    """Inputs that are missing in a quarter more of the rows than they were in training."""
    names = [
        f"{entry['label']} ({entry['missing_here']:.0%}, against {entry['missing_training']:.0%})"
        for entry in shift
        if entry["missing_training"] + 0.25 < entry["missing_here"]
    ]
    message = f"Missing far more often here than in training, so the model had to fill them in: {listing(names, 5)}."
    return [Finding("more-missing", message, limits=True)] if names else []
