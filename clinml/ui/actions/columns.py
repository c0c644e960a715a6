"""Edits to the table of columns, as changes to the roles."""

import re

from clinml.base import DataError, OpenQuestions
from clinml.clinical import ANALYTES, SEX
from clinml.data import NO_CODES, Choices
from clinml.data.audit import Examined, inspect_table, with_true_names
from clinml.data.columns import NO_LAB, as_numbers, plain_number
from clinml.data.outcome import with_stated_cut_off
from clinml.storage import Upload
from clinml.ui.actions import data
from clinml.ui.state import Workspace

FEMALE = "female = "
_NUMBER = "Number"
_CATEGORY = "Category"
_CODINGS = {"ordered": "Ordered grades", "icd": "Diagnosis codes"}
_LABS = {"Sex": SEX} | {analyte.label: key for key, analyte in ANALYTES.items()}
MEANINGS = [_NUMBER, _CATEGORY, *_CODINGS.values(), "Date", *sorted(_LABS)]


def meaning_of(examined: Examined) -> str:
    input = examined.input
    if input.analyte:
        return "Sex" if input.is_sex else ANALYTES[input.analyte].label
    if input.coding:
        return _CODINGS[input.coding]
    if examined.column.kind == "date":
        return "Date"
    return _NUMBER if examined.column.kind == "numeric" and not input.categories else _CATEGORY


def edit(space: Workspace, name: str, field: str, value: str) -> None:
    """An edit that the audit refuses is taken back, since the table could not then be drawn to undo it."""
    before = space.draft
    examined = next(each for each in space.inspection.columns if each.column.name == name)
    edits = {"meaning": _set_meaning, "unit": _set_unit, "codes": _set_codes}
    try:
        edits[field](space, examined, value.strip())
        if refused := [each for each in space.inspection.questions if each.code == "unit" and name in each.columns]:
            raise OpenQuestions(refused)
    except DataError:
        space.draft = before
        data.save_draft(space)
        raise


def _set_meaning(space: Workspace, examined: Examined, label: str) -> None:
    """Clearing it hands the column back to the audit."""
    name = examined.column.name
    if label in (*_CODINGS.values(), "Date"):
        data.set_lab(space, name, None)
        data.set_categorical(space, name, False)
        now = next(each for each in space.inspection.columns if each.column.name == name)
        if meaning_of(now) != label:
            raise DataError(f"The cells of '{name}' cannot be read as: {label.lower()}.")
        return
    if label == _NUMBER and examined.column.kind != "numeric":
        raise DataError(f"Column '{name}' does not hold numbers.")
    data.set_lab(space, name, _LABS.get(label, NO_LAB) if label else None)
    data.set_categorical(space, name, label == _CATEGORY)


def _set_unit(space: Workspace, examined: Examined, text: str) -> None:
    if examined.input.is_sex:
        data.set_roles(space, female=text.rpartition("=")[2].strip() or None)
    else:
        data.set_unit(space, examined.column.name, text or None)


def _set_codes(space: Workspace, examined: Examined, text: str) -> None:
    """What is typed is the whole list, so no other code is looked for."""
    name = examined.column.name
    words = [word for word in re.split(r"\s*[,;]\s*", text) if word]
    if examined.column.kind == "numeric":
        words = [plain_number(number, 8) for number in as_numbers(" ".join(words).split(), name)]
    data.set_roles(space, missing=space.roles.missing | {name: (NO_CODES, *words)})


def use_choices(space: Workspace, file: Upload) -> None:
    """Choices that do not fit the file change nothing."""
    choices = Choices.from_toml(file.content, file.name)
    before = space.draft
    try:
        data.reread(space, choices.options)
        if space.table is None:
            raise DataError(f"The file cannot be read as {file.name} says.")
        roles = with_true_names(space.table, with_stated_cut_off(space.table, choices.roles))
        inspect_table(space.table, roles)
    except DataError:
        space.draft = before
        data.save_draft(space)
        raise
    data.set_roles(space, **vars(roles))
