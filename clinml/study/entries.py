"""How each candidate of a study fared, and what it is called."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from clinml.study.candidate import AXES, Candidate, choice_label
from clinml.study.native_threshold import NativeMetrics


@dataclass
class Entry:
    """``tuned`` has the best grid point of each outer split, and ``training`` the mean figures on training rows."""

    candidate: Candidate
    tuned: dict[int, Candidate] = field(default_factory=dict)
    training: NativeMetrics | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def candidate_labels(entries: Mapping[str, Entry]) -> dict[str, str]:
    """Each candidate in words: its classifier, and whatever else tells it from the others."""
    choices = {name: entry.candidate.choices for name, entry in entries.items()}
    varying = [axis for axis in reversed(AXES) if len({chosen[axis] for chosen in choices.values()}) > 1]
    shown = dict.fromkeys(["classifier", *varying])
    return {name: " · ".join(choice_label(axis, own[axis]) for axis in shown) for name, own in choices.items()}
