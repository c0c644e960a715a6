"""Which column of a new file is which input of a model, and which of its labels is which category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from clinml.base.findings import Finding
from clinml.clinical.recognition import names_sex, sex_codes
from clinml.clinical.units import pretty, split_header, unit_key
from clinml.data.cells.diagnosis_codes import group_of
from clinml.data.cells.grades import are_plus_grades, same_grade
from clinml.data.cells.pairs import with_parts
from clinml.data.inputs import Input
from clinml.data.labels import MISSING, find_label, label_key, sex_label
from clinml.data.labs import measurements_in
from clinml.data.table import Column, Table, header_key
from clinml.data.value_labels import match_labelled
from clinml.screening.mapping import UNDECIDED, FileMapping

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


def match_category(each: Input, text: str) -> str | None:
    """The model's category for a label, whatever the other patients have."""
    if own := find_label(text, each.categories, each.is_sex):
        return own
    if each.coding or are_plus_grades(each.categories):
        return (group_of if each.coding == "icd" else same_grade)(text, each.categories)
    sex = sex_label(text)
    if not (sex and each.female):
        return None
    if sex == "Female":
        return each.female
    others = [category for category in each.categories if category != each.female]
    return others[0] if len(others) == 1 else None


def placed_labels(column: Column, mapping: FileMapping) -> dict[str, str]:
    """What the user has said of the column's labels, by their ``label_key``."""
    said = dict.fromkeys(mapping.codes_of(column).declared, "") | mapping.labels.get(column.name, {})
    return {label_key(label): category for label, category in said.items() if category != UNDECIDED}


def match_cells(each: Input, column: Column, mapping: FileMapping) -> list[str | None]:
    """The model's category for each distinct cell: '' where the user takes it as missing, None where it is unknown."""
    placed = placed_labels(column, mapping)
    categories = usual_categories(each, column, mapping.female)
    for position, cell in enumerate(column.cells.tolist()):
        if (said := placed.get(label_key(cell))) is not None:
            categories[position] = match_category(each, said) if said else ""
    return categories


def other_sex_codes(column: Column, female: str) -> set[str]:
    """The keys of the column's labels, but for the women's."""
    keys = {label_key(cell) for cell in column.cells.tolist()}
    return {key for key in keys if not MISSING.fullmatch(key)} - {label_key(female)}


def is_missing_code(each: Input, text: str) -> bool:
    return label_key(text) in {f"{code:.10g}" for code in each.missing_values}


def usual_categories(each: Input, column: Column, female: str | None) -> list[str | None]:
    """The model's category for each distinct cell, before the user places any; '' for a code of 'not done'."""
    categories = _categories(each, column, female)
    if column.value_labels and (not each.is_sex or same_name(each, column)):
        categories = [
            own or match_labelled(cell, column.value_labels, each.categories)
            for cell, own in zip(column.cells, categories, strict=True)
        ]
    return ["" if is_missing_code(each, cell) else own for cell, own in zip(column.cells, categories, strict=True)]


def _categories(each: Input, column: Column, female: str | None) -> list[str | None]:
    """A code for sex means something only
    under the model's own header, or where the header or the user (``female``) says what it stands for."""
    cells = column.cells.tolist()
    if not each.female:
        female = None  # the model has only its own codes to go by
    if not each.is_sex or (column.name == each.name and not female):
        return [match_category(each, cell) for cell in cells]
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
        is_understood = word or has_own_codes or sex_label(cell)
        categories.append(match_category(each, word or cell) if is_understood else None)
    return categories
