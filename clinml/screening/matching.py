"""Which column of a new file is which input of a model, and which of its labels is which category."""

from collections.abc import Sequence

from clinml.clinical.recognition import female_code, names_sex, recognise, squash
from clinml.clinical.units import split_header
from clinml.data.inputs import Input
from clinml.data.labels import find_label, label_key, sex_label
from clinml.data.table import Column, Table
from clinml.errors import DataError, listing


def same_name(each: Input, column: Column) -> bool:
    return squash(split_header(each.name)[0]) == squash(split_header(column.name)[0])


def _same_test(each: Input, column: Column) -> bool:
    if each.is_sex:
        return names_sex(column.name)
    return [match.analyte.key for match in recognise(column.name)] == [each.analyte]


def match_columns(inputs: Sequence[Input], table: Table) -> dict[str, Column]:
    """By input name. A column matches by its name, then by its name without a unit, then as the same measurement."""
    exact = {each.name: table.find(each.name) for each in inputs}
    matched = {name: column for name, column in exact.items() if column and column.name == name}
    for name, column in exact.items():
        if column and column not in matched.values():
            matched[name] = column
    for is_match in (same_name, _same_test):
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


def match_category(each: Input, text: str, column: Column | None = None, female: str | None = None) -> str | None:
    """The model's category for a cell. A number for sex means something only under the model's own header, or
    with the code for women."""
    if not each.is_sex:
        return find_label(text, each.categories)
    sex, key = sex_label(text), label_key(text)
    code = female or (female_code(column.name) if column else None)
    if not sex and code and key in ("0", "1", "2"):
        sex = "Female" if key == code else "Male"
    if sex and each.female and len(each.categories) == 2:
        return each.female if sex == "Female" else next(c for c in each.categories if c != each.female)
    if column and key.isdecimal() and not same_name(each, column):
        return None
    return find_label(sex or text, each.categories, is_sex=True)
