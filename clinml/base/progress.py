"""How long work reports its progress, and learns that it has been cancelled."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from clinml.base.errors import Cancelled


@dataclass
class Progress:
    """Shared between the work and whoever watches it. Set ``cancel`` from any thread to stop the work.

    Examples
    --------
    >>> progress = clinml.Progress(lambda share, stage: print(stage, share))
    >>> progress.update(0.5, "Fitting")
    Fitting 0.5
    """

    listener: Callable[[float, str], None] | None = None
    cancel: Event = field(default_factory=Event)
    share: float = 0.0
    stage: str = "Starting"
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float | None:
        """At the pace so far; None until that says something."""
        spent = time.monotonic() - self.started
        return spent * (1 - self.share) / self.share if self.share > 0.15 and spent > 10 else None

    def update(self, share: float, stage: str) -> None:
        self.check()
        self.share, self.stage = min(share, 1.0), stage
        if self.listener:
            self.listener(self.share, stage)

    def part(self, number: int, parts: int) -> "Progress":
        """For one of several equal parts of the work, counted from 0."""
        return Progress(lambda share, stage: self.update((number + share) / parts, stage), self.cancel)

    def check(self) -> None:
        if self.cancel.is_set():
            raise Cancelled("Cancelled. Earlier results are kept.")
