"""A flow diagram, described apart from the library that draws it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    title: str
    lines: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.title} ({'; '.join(self.lines)})" if self.lines else self.title


@dataclass(frozen=True)
class Passage:
    """A box of the main column, and those who leave on the way to the next."""

    box: Box
    left_out: Box | None = None


@dataclass(frozen=True)
class Diagram:
    """A column of ``passages``, the last of which branches into ``ends``."""

    passages: tuple[Passage, ...]
    ends: tuple[Box, ...]

    def __str__(self) -> str:
        boxes = [box for passage in self.passages for box in (passage.box, passage.left_out) if box]
        return " ".join(f"{box}." for box in (*boxes, *self.ends))
