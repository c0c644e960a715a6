"""Which column of a new file is which input of a model, and which of its labels is which category."""

from collections.abc import Iterator, Sequence
from itertools import product

from clinml.base.errors import DataError, listing
from clinml.base.findings import Finding
from clinml.clinical.recognition import names_sex, recognise, sex_codes
from clinml.clinical.units import pretty, split_header, unit_key
from clinml.data.inputs import Input
from clinml.data.labels import MISSING, find_label, label_key, sex_label
from clinml.data.table import Column, Table, header_key

_MOLAR = "mmol/L"  # the one unit in which urea and BUN are the same number


def same_name(each: Input, column: Column) -> bool:
    return header_key(split_header(each.name)[0]) == header_key(split_header(column.name)[0])


def _same_test(each: Input, column: Column) -> bool:
    if each.is_sex:
        return names_sex(column.name)
    return [match.analyte.key for match in recognise(column.name)] == [each.analyte]


def _is_twin(each: Input, column: Column) -> bool:
    named = {match.analyte.key for match in recognise(column.name)}
    return each.lab is not None and named | {each.analyte} == {"bun", "urea"}


def _same_in_moles(each: Input, column: Column) -> bool:
    return _is_twin(each, column) and unit_key(column.stated_unit or "") == unit_key(_MOLAR)


def near_misses(absent: Sequence[Input], unused: Sequence[Column]) -> Iterator[Finding]:
    """Columns that would match an input, if their header had a unit."""
    for each, column in product(absent, (column for column in unused if not column.stated_unit)):
        if each.lab and (_is_twin(each, column) or any(m.analyte == each.lab for m in recognise(column.name))):
            unit = _MOLAR if _is_twin(each, column) else pretty(each.lab.unit)
            yield Finding.of("column-unmatched", column.name, measurement=each.lab.label, unit=unit)


def match_columns(inputs: Sequence[Input], table: Table) -> dict[str, Column]:
    """By input name. A column matches by its name, then by its name without a unit, then as the same measurement."""
    exact = {each.name: table.find(each.name) for each in inputs}
    matched = {name: column for name, column in exact.items() if column and column.name == name}
    for name, column in exact.items():
        if column and column not in matched.values():
            matched[name] = column
    for is_match in (same_name, _same_test, _same_in_moles):
        for each in (each for each in inputs if each.name not in matched):
            found = [column for column in table if column not in matched.values() and is_match(each, column)]
            rivals = [other for other in inputs if other.name not in matched and found and is_match(other, found[0])]
            if len(found) > 1:
                names = listing(f"'{column.name}'" for column in found)
                raise DataError(
                    f"The columns {names} could each be the input '{each.name}'. Give one of them that name."
                )
            if found and len(rivals) == 1:
                matched[each.name] = found[0]
    return matched


def match_category(each: Input, text: str) -> str | None:
    """The model's category for a label, whatever the other patients have."""
    own, sex = find_label(text, each.categories, each.is_sex), sex_label(text)
    if own or not (sex and each.female):
        return own
    others = [category for category in each.categories if category != each.female]
    return each.female if sex == "Female" else others[0] if len(others) == 1 else None


def match_cells(each: Input, column: Column, female: str | None) -> list[str | None]:
    """The model's category for each distinct cell. A code for sex means something only under the model's own
    header, or where the header or the user (``female``) says what it stands for."""
    cells = column.cells.tolist()
    if not each.is_sex or (column.name == each.name and not female):
        return [match_category(each, cell) for cell in cells]
    keys = [label_key(cell) for cell in cells]
    words = {code: sex for sex, code in sex_codes(column.name).items()}
    if female:
        others = {key for key in keys if not MISSING.fullmatch(key)} - {label_key(female)}
        if len(others) > 1:
            raise DataError(
                f"With '{female}' as the code for women, '{column.name}' must have one other code, but it has "
                f"{listing(sorted(others))}. Correct the code, or write Female and Male."
            )
        words = {label_key(female): "Female", **{key: sex_label(key) or "Male" for key in others}}
    is_own = same_name(each, column) and not words
    return [
        match_category(each, words.get(key, cell)) if key in words or is_own or sex_label(cell) else None
        for key, cell in zip(keys, cells, strict=True)
    ]
