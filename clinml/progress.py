"""How long work reports its progress, and learns that it has been cancelled."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from clinml.errors import Cancelled


@dataclass
class Progress:
    """Shared between the work and whoever watches it. Set ``cancel`` from any thread to stop the work."""

    listener: Callable[[float, str], None] | None = None
    cancel: Event = field(default_factory=Event)
    share: float = 0.0
    stage: str = "Starting"

    def update(self, share: float, stage: str) -> None:
        self.check()
        self.share, self.stage = min(share, 1.0), stage
        if self.listener:
            self.listener(self.share, stage)

    def check(self) -> None:
        if self.cancel.is_set():
            raise Cancelled("Cancelled. Earlier results are kept.")
