"""Small counts, which could point to a person."""

from collections.abc import Sequence

SMALL = 5


def masked(counts: Sequence[int]) -> list[int | str]:
    """Counts that add up to a known total, without those from 1 to 4. One hidden count could be had by subtraction,
    so the next smallest is then hidden too."""
    cells: list[int | str] = [f"<{SMALL}" if 0 < number < SMALL else number for number in counts]
    shown = [position for position, number in enumerate(counts) if number >= SMALL]
    if cells.count(f"<{SMALL}") == 1 and shown:
        cells[min(shown, key=lambda position: counts[position])] = "masked"
    return cells
