"""Which column of a new file is which input of a model, and how each is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from clinml.base import DataError
from clinml.base.findings import Finding
from clinml.clinical import names_sex, pretty, sex_codes, split_header, unit_key
from clinml.data import Column, Table, header_key
from clinml.data.columns import (
    CellReader,
    Input,
    Profile,
    category_of,
    find_codes,
    known_unit,
    measurements_in,
    with_parts,
)
from clinml.data.values import MISSING, is_unknown, label_key, match_labelled, number_text, sex_label
from clinml.screening.new_file.mapping import ANY_OTHER, UNDECIDED, FileMapping

_MOLAR = "mmol/L"  # the one unit in which urea and BUN are the same number


def same_name(each: Input, column: Column) -> bool:
    return header_key(split_header(each.name)[0]) == header_key(split_header(column.name)[0])


def _same_test(each: Input, column: Column) -> bool:
    if each.is_sex:
        return names_sex(column.name) or names_sex(column.label or "")
    return [match.analyte.key for match in measurements_in(column)] == [each.analyte]


def _is_twin(each: Input, column: Column) -> bool:
    named = {match.analyte.key for match in measurements_in(column)}
    return each.lab is not None and named | {each.analyte} == {"bun", "urea"}


def _same_in_moles(each: Input, column: Column) -> bool:
    return _is_twin(each, column) and unit_key(column.stated_unit or "") == unit_key(_MOLAR)


def near_misses(absent: Sequence[Input], unused: Sequence[Column]) -> Iterator[Finding]:
    """Columns that would match an input, if their header had a unit."""
    for each, column in product(absent, (column for column in unused if not column.stated_unit)):
        if each.lab and (_is_twin(each, column) or any(m.analyte == each.lab for m in measurements_in(column))):
            unit = _MOLAR if _is_twin(each, column) else pretty(each.lab.unit)
            yield Finding.of("column-unmatched", column.name, measurement=each.lab.label, unit=unit)


@dataclass(frozen=True)
class Matches:
    """By input name: its column, or the ``rivals`` that could each be it."""

    columns: dict[str, Column]
    rivals: dict[str, list[Column]]


def match_columns(inputs: Sequence[Input], table: Table, mapping: FileMapping | None = None) -> dict[str, Column]:
    return find_matches(inputs, table, mapping or FileMapping()).columns


def find_matches(inputs: Sequence[Input], table: Table, mapping: FileMapping) -> Matches:
    """A column matches by the user's word, by its name, by its name without a unit, then as the same measurement."""
    table = with_parts(table, inputs)
    said = mapping.for_table(table).columns
    matches = Matches({}, {})
    free = [column for column in table if column.name not in said]

    def unsettled() -> list[Input]:
        return [each for each in inputs if each.name not in matches.columns and each.name not in matches.rivals]

    def settle(each: Input, found: list[Column]) -> None:
        if len(found) > 1:
            matches.rivals[each.name] = found
        elif found:
            matches.columns[each.name] = found[0]
            if found[0] in free:
                free.remove(found[0])

    for each in inputs:
        settle(each, [table[name] for name, input_name in said.items() if input_name == each.name])
    for each in unsettled():
        settle(each, [column for column in free if column.name == each.name])
    for each in unsettled():
        namesake = table.find(each.name)
        settle(each, [column for column in free if column is namesake])
    for is_match in (same_name, _same_test, _same_in_moles):
        for each in unsettled():
            found = [column for column in free if is_match(each, column)]
            is_contested = len(found) == 1 and sum(is_match(other, found[0]) for other in unsettled()) > 1
            if not is_contested:
                settle(each, found)
    return matches


def placed_labels(column: Column, mapping: FileMapping) -> dict[str, str]:
    """What the user has said of the column's labels, by their ``label_key``."""
    said = dict.fromkeys(mapping.codes_of(column).declared, "") | mapping.labels.get(column.name, {})
    return {label_key(label): category for label, category in said.items() if category != UNDECIDED}


def match_cells(each: Input, column: Column, mapping: FileMapping) -> list[str | None]:
    """The model's category for each distinct cell: '' where the user takes it as missing, None where it is unknown."""
    placed = placed_labels(column, mapping)
    categories = usual_categories(each, column, mapping.female)
    for position, cell in enumerate(column.cells.tolist()):
        otherwise = placed.get(ANY_OTHER) if categories[position] is None else None
        if (said := placed.get(label_key(cell), otherwise)) is not None:
            categories[position] = category_of(each, said) if said else ""
    return categories


def other_sex_codes(column: Column, female: str) -> set[str]:
    """The keys of the column's labels, but for the women's."""
    keys = {label_key(cell) for cell in column.cells.tolist()}
    return {key for key in keys if not MISSING.fullmatch(key) and not is_unknown(key)} - {label_key(female)}


def usual_categories(each: Input, column: Column, female: str | None) -> list[str | None]:
    """The model's category for each distinct cell, before the user places any; '' for a code of 'not done'."""
    categories = _categories(each, column, female)
    if column.value_labels and (not each.is_sex or same_name(each, column)):
        categories = [
            own or match_labelled(cell, column.value_labels, each.categories) or own
            for cell, own in zip(column.cells, categories, strict=True)
        ]
    return categories


def _categories(each: Input, column: Column, female: str | None) -> list[str | None]:
    """A code for sex means something only
    under the model's own header, or where the header or the user (``female``) says what it stands for."""
    cells = column.cells.tolist()
    if not each.female:
        female = None  # the model has only its own codes to go by
    if not each.is_sex or (column.name == each.name and not female):
        return [category_of(each, cell) for cell in cells]
    words = {code: sex for sex, code in sex_codes(column.name).items()}
    if female:
        words = {label_key(female): "Female"}
        others = other_sex_codes(column, female)
        if len(others) == 1:
            words |= {key: sex_label(key) or "Male" for key in others}
    has_own_codes = same_name(each, column) and not words
    categories = []
    for cell in cells:
        word = words.get(label_key(cell))
        is_understood = word or has_own_codes or sex_label(cell) or category_of(each, cell) == ""
        categories.append(category_of(each, word or cell) if is_understood else None)
    return categories


def stated_unit(each: Input, column: Column, mapping: FileMapping) -> str | None:
    """The unit that the user or the file gives. The training file's own header means what it meant there."""
    if declared := mapping.units.get(column.name):
        return declared
    if column.name == each.name and column.label in (None, each.label):
        return column.row_unit
    implied = (match.unit for match in measurements_in(column) if match.analyte.key == each.analyte)
    return column.stated_unit or next(implied, None)


def reader_for(each: Input, profile: Profile, column: Column, mapping: FileMapping) -> CellReader:
    """A factor takes the place of a unit: it leads to the training file's."""
    reader = CellReader(each, profile, factor=mapping.factors.get(column.name), said=mapping.codes_of(column))
    stated = None if reader.factor else stated_unit(each, column, mapping)
    if stated and each.lab:
        reader = replace(reader, unit=known_unit(each.lab, stated, column.name))
    elif stated and reader.in_unit(stated) is None:
        raise DataError(
            f"Column '{column.name}' is in {stated}, but the model needs {each.unit}. Give a factor, or convert it."
        )
    if mapping.confirms(column) or column.name in mapping.units:
        # The user vouches for values unlike the training file's, so a code must stand apart from these too.
        numbers = np.unique(column.cell_numbers[~np.isnan(column.cell_numbers)])
        ordinary = set(reader.stray_codes(numbers)) - {0.0, *find_codes(numbers, None)} if numbers[9:].size else set()
        reader = replace(
            reader, said=replace(reader.said, ordinary=(*reader.said.ordinary, *map(number_text, ordinary)))
        )
    return reader
