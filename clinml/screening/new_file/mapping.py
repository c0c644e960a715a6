"""A FileMapping: what the user says of a file's columns, units and labels, kept for the clinic's next file."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import tomli_w
from pydantic import ValidationError

from clinml.base import DataError, parse_settings, require_fields, restore, settings_bytes
from clinml.data import NOT_A_CODE, Column, Table
from clinml.data.columns import CodeChoices
from clinml.data.values import label_key, rare_labels

UNDECIDED = "?"  # in a draft, a label that the user has yet to place
ANY_OTHER = "*"  # stands for every label that the model does not know, and so names no patient's own
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class FileMapping:
    """How to read a file for a model. Each key is a column of the file; what is left unsaid is matched as usual.

    Attributes
    ----------
    columns
        The model's input that a column holds, or ``""`` if it holds none.
    units
        A column's unit.
    factors
        What to multiply a column by, where clinml has no conversion to the training file's unit.
    labels
        For a column, the model's category for each label or code, or ``""`` to take it as missing. The label ``"*"``
        is any that the model does not know.
    confirmed
        Columns that look unlike the training file's, but whose numbers and codes mean the same.
    female
        The code for women, where sex is a number.
    missing
        For a column, the values that stand for 'not done'. ``"not:999"`` says that 999 is a true value, and ``"none"``
        that all are.

    Examples
    --------
    >>> import pandas as pd
    >>> clinic = pd.DataFrame({"age": [81], "K": [2], "weight_kg": [108], "sbp": [155], "dbp": [80]})
    >>> mapping = clinml.FileMapping(
    ...     columns={"K": "sex"}, units={"weight_kg": "lb"}, labels={"K": {"1": "Male", "2": "Female"}}
    ... )
    >>> clinml.screen_table(model, clinml.read_table(clinic), mapping=mapping).summary[-13:]
    '0 not scored.'
    >>> clinml.FileMapping.from_toml(mapping.to_toml()) == mapping
    True
    """

    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    confirmed: tuple[str, ...] = ()
    female: str | None = None
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """It is natural to give a code without quotes, and one column without a tuple."""
        labels = {
            column: {str(label): str(category) for label, category in places.items()}
            for column, places in self.labels.items()
        }
        confirmed = [self.confirmed] if isinstance(self.confirmed, str) else self.confirmed
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "missing", {column: _words(codes) for column, codes in self.missing.items()})
        object.__setattr__(self, "confirmed", tuple(confirmed))
        object.__setattr__(self, "female", None if self.female is None else str(self.female))
        if wrong := [column for column, factor in self.factors.items() if not 0 < factor < math.inf]:
            raise DataError(f"The factor of '{wrong[0]}' must be a number above 0.")

    def to_toml(self) -> str:
        return tomli_w.dumps({key: value for key, value in asdict(self).items() if value})

    @classmethod
    def from_toml(cls, content: str | bytes, name: str = "The mapping") -> "FileMapping":
        settings = parse_settings(content, name, "be a mapping")
        require_fields(settings, cls, name)
        try:
            return restore(cls, {key: _quoted(key, value) for key, value in settings.items()})
        except ValidationError as error:
            first = error.errors()[0]
            raise DataError(f"{name}, at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None

    @classmethod
    def read(cls, path: str | Path) -> "FileMapping":
        return cls.from_toml(settings_bytes(path), str(path))

    def for_table(self, table: Table) -> "FileMapping":
        """The part that concerns this table, with each column named exactly as the table names it."""

        def present(said: Mapping[str, Answer]) -> dict[str, Answer]:
            return {column.name: value for name, value in said.items() if (column := table.find(name))}

        return replace(
            self,
            columns=present(self.columns),
            units=present(self.units),
            factors=present(self.factors),
            labels=present(self.labels),
            confirmed=tuple(present(dict.fromkeys(self.confirmed))),
            missing=present(self.missing),
        )

    def to_pass_on(self, table: Table) -> "FileMapping":
        """For this table's report. A rare label that is taken as missing may be a name or a note, and is not named."""
        own, labels = self.for_table(table), {}
        for name, placed in own.labels.items():
            rare = set(map(label_key, rare_labels(table[name].labels.value_counts().to_dict())))
            kept = {label: to for label, to in placed.items() if to or label_key(label) not in rare}
            labels[name] = kept if kept == placed else {ANY_OTHER: ""} | kept
        return replace(own, labels=labels)

    @property
    def column_names(self) -> list[str]:
        names = [*self.columns, *self.units, *self.factors, *self.labels, *self.confirmed, *self.missing]
        return list(dict.fromkeys(names))

    def absent_from(self, table: Table) -> list[str]:
        """The columns that it speaks of, and that the table lacks."""
        return [name for name in self.column_names if table.find(name) is None]

    def confirms(self, column: Column) -> bool:
        return column.name in self.confirmed

    def codes_of(self, column: Column) -> CodeChoices:
        return CodeChoices.of(self.missing.get(column.name, ()))

    def with_column(self, input: str, old: str | None, new: str | None) -> "FileMapping":
        """The input is in the column ``new`` instead of ``old``. What was said of either is forgotten."""
        mapping = self
        for column in filter(None, (old, new)):
            mapping = mapping.with_unit(column, None).with_confirmation(column, False)
            mapping = replace(mapping, labels=_changed(mapping.labels, column, None))
            mapping = replace(mapping, missing=_changed(mapping.missing, column, None))
        columns = {column: name for column, name in self.columns.items() if name != input}
        if old:
            columns[old] = ""
        if new:
            columns[new] = input
        return replace(mapping, columns=columns)

    def with_unit(self, column: str, unit: str | None) -> "FileMapping":
        return replace(self, units=_changed(self.units, column, unit), factors=_changed(self.factors, column, None))

    def with_factor(self, column: str, factor: float | None) -> "FileMapping":
        return replace(self, units=_changed(self.units, column, None), factors=_changed(self.factors, column, factor))

    def with_label(self, column: str, label: str, category: str | None) -> "FileMapping":
        places = _changed(self.labels.get(column, {}), label, category)
        return replace(self, labels=_changed(self.labels, column, places or None))

    def with_code(self, column: str, code: str, is_missing: bool | None) -> "FileMapping":
        """None takes back what was said of the code."""
        words = tuple(word for word in self.missing.get(column, ()) if word.removeprefix(NOT_A_CODE) != code)
        if is_missing is not None:
            words += (code if is_missing else NOT_A_CODE + code,)
        return replace(self, missing=_changed(self.missing, column, words or None))

    def with_confirmation(self, column: str, is_confirmed: bool) -> "FileMapping":
        others = tuple(name for name in self.confirmed if name != column)
        return replace(self, confirmed=(*others, column) if is_confirmed else others)


def _changed(said: Mapping[str, Answer], key: str, value: Answer | None) -> dict[str, Answer]:
    """None takes the key out."""
    others = {name: each for name, each in said.items() if name != key}
    return others if value is None else others | {key: value}


def _words(codes: object) -> tuple[str, ...]:
    return tuple(map(str, codes if isinstance(codes, list | tuple) else [codes]))


def _quoted(key: str, value: object) -> object:
    """The setting with its codes as text, since TOML reads ``female = 2`` as a number."""
    if key == "female" and isinstance(value, int):
        return str(value)
    if key == "missing" and isinstance(value, dict):
        return {column: _words(codes) for column, codes in value.items()}
    if key == "labels" and isinstance(value, dict):
        return {column: _quoted_codes(places) for column, places in value.items()}
    return value


def _quoted_codes(places: object) -> object:
    if not isinstance(places, dict):
        return places
    return {label: str(category) if isinstance(category, int) else category for label, category in places.items()}
