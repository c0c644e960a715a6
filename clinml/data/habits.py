"""Ordering habits: tests whose being recorded tells the outcome, whatever their result."""

from collections.abc import Mapping

from clinml.base.arrays import Bools, Ints
from clinml.base.findings import Finding

HABIT_AUC = 0.75


def recording_auc(missing: Bools, y: Ints) -> float:
    """The AUC of whether a test was recorded, in whichever direction it points."""
    cases = y == 1
    if cases.all() or not cases.any():
        return 0.5
    return float(0.5 + abs(missing[cases].mean() - missing[~cases].mean()) / 2)


def habit_findings(missing: Mapping[str, Bools], y: Ints) -> list[Finding]:
    """One finding for all the inputs that were ordered by habit. ``missing`` has each input's gaps."""
    habits = [name for name, gaps in missing.items() if recording_auc(gaps, y) >= HABIT_AUC]
    return [Finding.of("ordering-habit", *habits)] if habits else []
