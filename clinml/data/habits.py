"""Ordering habits: tests whose being recorded tells the outcome, whatever their result."""

from collections.abc import Mapping

from clinml.base.arrays import Bools, Ints
from clinml.base.errors import listing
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
    if not habits:
        return []
    names = listing((f"'{name}'" for name in habits), 25)
    message = (
        f"Who was tested follows the outcome closely for {names}. That is one clinic's habit, so the model learns "
        "from the results alone, and not from whether the test was ordered."
    )
    return [Finding("ordering-habit", message, habits[0] if len(habits) == 1 else None)]
