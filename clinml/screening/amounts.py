"""A column of numbers in a new file, and the unit that it is in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clinml.base.arrays import Bools, Floats
from clinml.base.errors import DataError
from clinml.clinical.units import unit_key
from clinml.data.cells.missing_codes import as_numbers
from clinml.data.inputs import Input
from clinml.data.labs import in_one_unit, known_unit, measurements_in
from clinml.data.table import Column
from clinml.screening.checks import stands_for_missing
from clinml.screening.mapping import FileMapping


@dataclass(frozen=True)
class Amounts:
    """Each row's number as ``written``, which ``factor`` turns into ``unit``. A row ``is_code`` if training took its
    value as missing, and ``is_declared`` if the user does."""

    written: Floats
    unit: str | None
    is_code: Bools
    is_declared: Bools
    factor: float = 1

    @cached_property
    def values(self) -> Floats:
        """In ``unit``, and NaN where missing."""
        return np.where(self.is_code | self.is_declared, np.nan, self.factor * self.written)


def stated_unit(each: Input, column: Column, mapping: FileMapping) -> str | None:
    """The unit that the user or the file gives. The training file's own header means what it meant there."""
    if declared := mapping.units.get(column.name):
        return declared
    if column.name == each.name:
        return column.row_unit
    implied = (match.unit for match in measurements_in(column) if match.analyte.key == each.analyte)
    return column.stated_unit or next(implied, None)


def read_amounts(each: Input, column: Column, mapping: FileMapping) -> Amounts:
    """A factor takes the place of a unit: it leads to the training file's."""
    declared = as_numbers(mapping.codes_of(column).declared, column.name)
    if factor := mapping.factors.get(column.name):
        values = in_one_unit(column, None, next(iter(column.cell_units()), None))
        is_code = stands_for_missing(each, values, each.unit)
        return Amounts(values, each.unit, is_code, np.isin(values, declared) & ~is_code, factor)
    stated = stated_unit(each, column, mapping)
    unit = known_unit(each.lab, stated, column.name) if each.lab and stated else each.unit
    in_file = stated or next(iter(column.cell_units()), None)
    if in_file and each.unit and not each.lab and unit_key(in_file) != unit_key(each.unit):
        raise DataError(
            f"Column '{column.name}' is in {in_file}, but the model needs {each.unit}. Give a factor, or convert it."
        )
    values = in_one_unit(column, each.lab, unit or next(iter(column.cell_units()), None))
    is_code = stands_for_missing(each, values, unit)
    return Amounts(values, unit, is_code, np.isin(values, declared) & ~is_code)
