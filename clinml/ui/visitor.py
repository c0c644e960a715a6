"""Whose work it is."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Visitor:
    """``folder`` holds their studies. Without one, nothing of theirs is written to disk.

    Only the host, alone on their own machine, may name paths or start downloads.
    """

    folder: Path | None
    is_host: bool = False
