"""A figure, described apart from the library that draws it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clinml.data.outcome import Outcome

_RATIO_TICKS = (
    (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
    (0.1, 0.25, 0.5, 1, 2, 4, 8, 16),
    (0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3),
    (0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.3, 1.4),
)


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


# One colour-blind-safe palette, after Okabe and Ito, that reads on light and on dark. Each colour has one meaning.
EVENT = "#D55E00"
NO_EVENT = "#2B8CC4"
SYNTHETIC = "#009E73"
MODEL = "#8B68C8"
REFERENCE = "#8A8A8A"
RIVALS = ("#E69F00", "#CC79A7", "#56B4E9", "#A89B22", "#A0705A")
DASHES = ("dash", "dot", "dashdot")
LOW_TO_HIGH = (NO_EVENT, "#E4E4E4", EVENT)
WORSE_TO_BETTER = ("#F3EFFA", "#A58AD6")
_STAGES = (NO_EVENT, "#9CCBE6", "#F0E442", "#E69F00", EVENT, "#7A2E00")
Values = Any  # a list, array or Series


@dataclass(frozen=True)
class Line:
    """``area`` draws it as the steps of a histogram."""

    x: Values
    y: Values
    name: str = ""
    colour: str = MODEL
    dash: str = "solid"
    area: bool = False
    marked: bool = False


@dataclass(frozen=True)
class Band:
    x: Values
    low: Values
    high: Values
    colour: str = MODEL


@dataclass(frozen=True)
class Bars:
    """Horizontal bars at the rows ``y``."""

    length: Values
    y: Values
    name: str = ""
    colour: str = MODEL
    start: Values = 0
    texts: list[str] | None = None
    thickness: float = 0.7
    hatched: bool = False


@dataclass(frozen=True)
class Dots:
    """A few summary points, with horizontal intervals where ``low`` and ``high`` are given. ``texts`` label
    them: above, or if ``is_below``, below."""

    x: Values
    y: Values
    name: str = ""
    colour: str = MODEL
    low: Values = None
    high: Values = None
    marker: str = "circle"
    texts: list[str] | None = None
    is_below: bool = False


@dataclass(frozen=True)
class Cloud:
    """A point for each patient. A document shows it only as an image. ``faint`` points are a backdrop for others."""

    x: Values
    y: Values
    name: str = ""
    colour: str = MODEL
    marker: str = "circle"
    faint: bool = False


@dataclass(frozen=True)
class Heat:
    """``z`` is rows by columns, at the places ``x`` and ``y``. ``contour`` is a level to outline."""

    z: Values
    x: Values
    y: Values
    name: str
    colours: tuple[str, ...]
    limits: tuple[float, float]
    texts: list[list[str]] | None = None
    contour: float | None = None


@dataclass(frozen=True)
class Rule:
    """A vertical line."""

    x: float
    name: str = ""


Layer = Line | Band | Bars | Dots | Cloud | Heat | Rule


@dataclass(frozen=True)
class Axis:
    """``names`` label the places 0, 1, 2 and so on; on the y axis, from the top.

    An axis with ``log_ticks`` is logarithmic, and is labelled at those values.
    """

    title: str = ""
    limits: tuple[float, float] | None = None
    percent: bool = False
    names: list[str] | None = None
    bare: bool = False
    log_ticks: tuple[float, ...] = ()

    @classmethod
    def of_ratios(cls, title: str, low: float, high: float) -> "Axis":
        """Logarithmic, with the coarsest round ticks that give a few between these ends."""
        choices = [tuple(tick for tick in ticks if min(low, 1) <= tick <= max(high, 1)) for ticks in _RATIO_TICKS]
        return cls(title, log_ticks=next((ticks for ticks in choices if len(ticks) >= 4), choices[-1]))


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    layers: list[Layer] = field(default_factory=list)

    @property
    def shows_patients(self) -> bool:
        return any(isinstance(layer, Cloud) for layer in self.layers)

    @property
    def row_height(self) -> float:
        """Relative to the usual. Labelled points need room above and below."""
        return 1.6 if any(isinstance(layer, Dots) and layer.texts for layer in self.layers) else 1

    @property
    def is_empty(self) -> bool:
        return not any(map(_has_marks, self.layers))


def _has_marks(layer: Layer) -> bool:
    if isinstance(layer, Rule | Band):
        return False
    if isinstance(layer, Bars):
        return bool(layer.texts) or bool(np.nan_to_num(np.asarray(layer.length, float)).any())
    if isinstance(layer, Cloud):
        return bool(np.nan_to_num(np.asarray(layer.x, float)).any())
    values = layer.z if isinstance(layer, Heat) else np.add(np.asarray(layer.x, float), np.asarray(layer.y, float))
    return bool(np.isfinite(np.asarray(values, float)).any())


def class_colours(outcome: Outcome) -> list[str]:
    """Stages go from the colour of no event, for the mildest, through warmer ones. Classes imply no order."""
    count = len(outcome.class_names)
    if outcome.chances_add_up:
        return [*RIVALS, REFERENCE][:count]
    chosen = {3: (0, 3, 4), 4: (0, 2, 3, 4), 5: (0, 2, 3, 4, 5)}.get(count, range(count))
    return [_STAGES[at] for at in chosen]


def shorten(text: str, most: int = 46) -> str:
    """A label that leaves room for its figure. The table has it in full."""
    return text if len(text) <= most else f"{text[: most * 3 // 5]}…{text[-(most * 2 // 5) + 1 :]}"
