"""The measurements that clinml knows, read from analytes.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from clinml.base.arrays import Bools, Floats
from clinml.clinical.units import unit_key

SEX = "sex"
Value = TypeVar("Value", float, Floats)


@dataclass(frozen=True)
class Analyte:
    """One measurement. The fields are described at the top of analytes.toml."""

    key: str
    label: str
    panel: str
    unit: str
    common: list[str]
    typical: list[float]
    plausible: list[float]
    possible: list[float]
    reference: dict[str, list[float]]
    loinc: list[str]
    aliases: list[str]
    units: dict[str, list[float]] = field(default_factory=dict)
    overlap: bool = False
    si: str | None = None

    @property
    def all_units(self) -> list[str]:
        return [self.unit, *self.units]

    def find_unit(self, text: str) -> str | None:
        """This measurement's name for a unit as someone spelled it, if it has that unit."""
        key = unit_key(text)
        return next((u for u in self.all_units if key in (unit_key(u), unit_key(u.split(" (")[0]))), None)

    def convert(self, values: Value, source: str, target: str | None = None) -> Value:
        """Convert between two units; to the conventional one by default."""
        factor, offset = self.units.get(source, (1, 0))
        to_factor, to_offset = self.units.get(target or self.unit, (1, 0))
        if (factor, offset) == (to_factor, to_offset):
            return values
        return (values * factor + offset - to_offset) / to_factor

    def typical_units(self, median: float, among: list[str] | None = None) -> list[str]:
        """The units, of those in common use by default, in which a cohort could have this median."""
        low, high = self.typical
        return [u for u in among or [self.unit, *self.common] if low <= self.convert(median, u) <= high]

    def counterpart(self, unit: str) -> str | None:
        """The SI unit for the conventional one, and the reverse, where their numbers differ."""
        if self.si is None or self.units[self.si] == [1, 0]:
            return None
        return {self.unit: self.si, self.si: self.unit}.get(unit)

    def is_plausible(self, values: Floats, unit: str) -> Bools:
        return ~_outside(self.convert(values, unit), self.plausible) & ~np.isnan(values)

    def impossible(self, values: Floats, unit: str) -> Bools:
        """Which values no living adult has."""
        return _outside(self.convert(values, unit), self.possible)

    def other_unit(self, values: Floats, unit: str) -> np.ndarray:
        """For each value that is absurd in ``unit`` but ordinary in another common unit, that unit; else ''."""
        likely = np.full(len(values), "", dtype=object)
        absurd = _outside(self.convert(values, unit), self.plausible)
        for widening in (4.0, 1.5, 1.0):  # a closer fit overwrites a looser one
            ordinary = [self.typical[0] / min(widening, 2.0), min(self.typical[1] * widening, self.plausible[1])]
            for other in reversed([self.unit, *self.common]):
                likely[absurd & ~_outside(self.convert(values, other), ordinary)] = other
        return likely


def _outside(values: Floats, bounds: list[float]) -> Bools:
    return (values < bounds[0]) | (values > bounds[1])


_TABLE = tomllib.loads(Path(__file__).with_name("analytes.toml").read_text(encoding="utf-8"))
ANALYTES = {key: Analyte(key, **entry) for key, entry in _TABLE.items()}
