"""The patient on the Screen page. It lives in memory for one visit, and is never stored."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Literal, get_args

from clinml.base.errors import DataError, listing

if TYPE_CHECKING:  # the first page comes up before these are imported
    from clinml.data.inputs import Input
    from clinml.evidence.profile import Profile
    from clinml.screening.model import ScreeningModel
    from clinml.screening.patient import Screening

System = Literal["As in training", "SI", "Conventional"]
SYSTEMS: tuple[System, ...] = get_args(System)
_CONVERTED_DIGITS = 5  # more than any lab reports, so that the risk stays
_EXACT_DIGITS = 12  # the rest is the noise of a conversion
_BOUND = re.compile(r"\s*([<>]=?|[≤≥])?")


@dataclass(frozen=True)
class Entry:
    """What is typed in a field, and its unit. ``original`` is what was typed, where this was converted from it."""

    text: str
    unit: str | None
    original: Entry | None = None


@dataclass
class PatientState:
    """
    Attributes
    ----------
    entries
        By input, so that they stay for another model that has the same input.
    system, units
        The clinic's units, which outlast a patient. ``units`` are those chosen one by one, by input.
    refusal
        Why the last request gave no result.
    """

    entries: dict[Input, Entry] = field(default_factory=dict)
    system: System = "As in training"
    units: dict[Input, str] = field(default_factory=dict)
    result: Screening | None = None
    refusal: str | None = None
    reference: str = ""

    def text(self, each: Input) -> str:
        return self.entries[each].text if each in self.entries else ""

    def unit(self, each: Input) -> str | None:
        return self.entries[each].unit if each in self.entries else self._clinic_unit(each)

    def error(self, model: ScreeningModel, position: int) -> str | None:
        try:
            self._read(model, position)
        except DataError as error:
            return str(error)
        return None

    def is_missing_code(self, model: ScreeningModel, position: int) -> bool:
        """Whether a field without an error holds something, which counts as nothing."""
        return bool(self.text(model.inputs[position])) and math.isnan(self._read(model, position))

    def _read(self, model: ScreeningModel, position: int) -> float:
        from clinml.screening.patient import field_ages, read_field

        each = model.inputs[position]
        age = field_ages(model, *self._typed(model))[position] if self.text(each) else None
        return read_field(each, model.profiles[position], self.text(each), self.unit(each), age)

    def _typed(self, model: ScreeningModel) -> tuple[dict[str, str], dict[str, str]]:
        """The texts and their units, by the name of the input."""
        values = {each.name: self.text(each) for each in model.inputs}
        return values, {each.name: unit for each in model.inputs if (unit := self.unit(each))}

    def result_of(self, model: ScreeningModel) -> Screening | None:
        """Another model's result is never shown."""
        return self.result if self.result and self.result.model.fingerprint == model.fingerprint else None

    def enter(self, each: Input, text: str | None) -> None:
        if text and text.strip():
            self.entries[each] = Entry(text, self.unit(each))
        else:
            self.entries.pop(each, None)
        self._drop_result()

    def choose_unit(self, each: Input, unit: str) -> None:
        """The number stays: this is how the user says what unit it is in."""
        self.units[each] = unit
        if each in self.entries:
            self.entries[each] = Entry(self.text(each), unit)
        self._drop_result()

    def choose_system(self, model: ScreeningModel, system: System) -> None:
        """Every lab moves to this system, and what is typed is converted. Weight in lb stays in lb."""
        from clinml.methods.plain.printed import Points

        has_bands = any(isinstance(each.pipeline.classifier, Points) for each in model.questions)
        self.system = system
        self.units = {each: unit for each, unit in self.units.items() if not (each.lab and each.lab.si)}
        for each, profile in zip(model.inputs, model.profiles, strict=True):
            if each in self.entries and each.lab and each.lab.si:
                self.entries[each] = _converted(each, profile, self.entries[each], self._clinic_unit(each), has_bands)
        self._drop_result()

    def screen(self, model: ScreeningModel) -> None:
        from clinml.screening.patient import screen_patient

        self._drop_result()
        if refused := [label for position, label in enumerate(model.labels) if self.error(model, position)]:
            self.refusal = f"First, correct or clear: {listing(refused)}."
            return
        try:
            self.result = screen_patient(model, *self._typed(model))
        except DataError as error:
            self.refusal = str(error)

    def set_reference(self, text: str) -> None:
        self.reference = text.strip()

    def new_patient(self) -> None:
        self.entries = {}
        self.reference = ""
        self._drop_result()

    def _clinic_unit(self, each: Input) -> str | None:
        if each in self.units:
            return self.units[each]
        if self.system == "As in training" or not (each.lab and each.lab.si):
            return each.unit
        return each.lab.si if self.system == "SI" else each.lab.unit

    def _drop_result(self) -> None:
        self.result = None
        self.refusal = None


def _converted(each: Input, profile: Profile, entry: Entry, unit: str | None, rounds_up: bool) -> Entry:
    """The same amount in another unit. A number that was refused stays as it is, since its unit was the mistake.
    A card's bands start at their cut-offs, so a value on one stays in its band only if it ``rounds_up``."""
    import numpy as np

    from clinml.data.inputs import plain_number
    from clinml.screening.patient import read_field

    original = entry.original or entry
    if original.unit == unit:
        return original
    try:
        value = read_field(each, profile, original.text, original.unit)
    except DataError:
        return Entry(original.text, unit)
    if math.isnan(value):
        return Entry("", unit, original)
    bound = _BOUND.match(original.text)
    amount = each.from_model(np.array([value]), unit)[0]
    if rounds_up:
        amount = float(Context(_CONVERTED_DIGITS, ROUND_CEILING).create_decimal(f"{amount:.{_EXACT_DIGITS}g}"))
    number = plain_number(amount, _CONVERTED_DIGITS)
    return Entry(f"{bound[0].strip() if bound else ''}{number}", unit, original)
