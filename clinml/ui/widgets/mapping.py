"""One screen for a new file's columns, units and labels, with every problem that they have."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from clinml.base import DataError, listing
from clinml.clinical import pretty
from clinml.data import Column, Table
from clinml.data.columns import Input, Profile, category_of
from clinml.data.values import label_key
from clinml.evidence.cohort import category_text
from clinml.screening import ScreeningModel
from clinml.screening.new_file import (
    ANY_OTHER,
    FileMapping,
    Problem,
    file_labels,
    find_problems,
    match_columns,
    placed_labels,
    reader_for,
    stated_unit,
    usual_categories,
)
from clinml.ui.widgets.bound import WORKSPACE, bind
from clinml.ui.widgets.exhibits import download, panel
from clinml.ui.widgets.text import bullets, literal
from clinml.ui.widgets.uploads import uploader

_FEW_INPUTS = 12  # with more, only those that need a look are shown at first
_WIDTH = 180  # pixels, of each picker
_COLUMN_WIDTH = 240  # headers are longer than units and labels


@dataclass(frozen=True)
class _Row:
    """One input as this file has it. ``labels`` has the category that each would get without the user's word.
    ``codes`` are the numbers that may stand for missing."""

    input: Input
    label: str
    column: Column | None
    problem: Problem | None
    labels: dict[str, str | None]
    codes: list[str]


@dataclass
class _Editor:
    """Several fields may change before the page is drawn again, so each change builds on the last."""

    mapping: FileMapping
    on_change: Callable[[FileMapping], None]
    is_outdated: bool = False

    def bind(self, key: str, value: Any, change: Callable[..., FileMapping], *arguments: Any) -> dict[str, Any]:
        def apply(new: Any) -> None:
            if not self.is_outdated:
                self.mapping = change(self.mapping, *arguments, new)
                self.on_change(self.mapping)

        return bind(key, value, apply)


def mapping_form(
    model: ScreeningModel,
    table: Table,
    mapping: FileMapping,
    on_change: Callable[[FileMapping], None],
    key: str,
    any_scale: bool = False,
) -> bool:
    """Returns whether the file can be scored. With ``any_scale``, a column that looks like another unit is no bar."""
    space = st.session_state[WORKSPACE]
    said = mapping.for_table(table)
    problems, rows = space.memo(f"mapping-{key}", (model, table, said), lambda: _review(model, table, said))
    problems = [problem for problem in problems if not (any_scale and problem.kind == "scale")]
    editor = _Editor(said, on_change)
    # Another file or a loaded mapping gets new fields. The browser may still report the old ones' values as changes.
    editions = space.memo(f"mapping-editions-{key}", (model.inputs, table), lambda: [secrets.token_hex(4)])

    def replace_all(new: FileMapping) -> None:
        editor.is_outdated = True
        editions.append(secrets.token_hex(4))
        on_change(new)

    opens = space.memo(f"mapping-opens-{key}", (model, table), lambda: bool(problems))
    with st.container():  # always there, so that the panel keeps its place
        if problems:
            messages = bullets([problem.message for problem in problems])
            st.error(
                f"This file is scored once you have settled these, in the panel below.\n\n{messages}",
                icon=":material/error:",
            )
        if units := {each.column: each.likely_unit for each in problems if each.column and each.likely_unit}:
            named = listing(f"{name} in {pretty(unit)}" for name, unit in units.items())
            accepted = replace(said, units=said.units | units)
            label = f"Yes, {'those are the units' if len(units) > 1 else 'that is the unit'} that it looks like"
            st.button(label, type="primary", help=literal(named), on_click=replace_all, args=(accepted,))
        _offer_as_missing(rows, said, replace_all)
    with panel("Columns, units and labels in this file", f"mapping-{key}-{opens}", "straighten", opens):
        st.caption("A unit in a header or a cell is used. Otherwise it is the model's own, unless you set it here.")
        shows_all = len(rows) <= _FEW_INPUTS or st.toggle(f"Show all {len(rows)} inputs", key=f"{key}-all-inputs")
        for position, row in enumerate(rows):
            if shows_all or _needs_a_look(row, said):
                with st.container(border=True, horizontal=True, vertical_alignment="bottom", key=f"{key}-{position}"):
                    _fields(row, table, editor, f"{key}-{editions[-1]}-{position}")
        _keep_or_load(mapping, replace_all, key)
    return not problems


def _offer_as_missing(rows: list[_Row], said: FileMapping, on_change: Callable[[FileMapping], None]) -> None:
    """A model holds no label that few patients had, so only the user can tell such a one from a slip."""
    unknown = [
        (row.column.name, label)
        for row in rows
        for label, usual in row.labels.items()
        if row.column and not row.problem and usual is None
        if placed_labels(row.column, said).keys().isdisjoint({label_key(label), ANY_OTHER})
    ]
    if unknown:
        named = listing(f"'{label}' in '{column}'" for column, label in unknown)
        st.markdown(literal(f"The model does not know {named}, so those patients get no risk."))
        for column, _ in unknown:
            said = said.with_label(column, ANY_OTHER, "")
        help = "A label that under five patients had was taken so when the model was built. Correct a slip below."
        st.button("They are right, but rare: score them as not known", help=help, on_click=on_change, args=(said,))


def _review(model: ScreeningModel, table: Table, mapping: FileMapping) -> tuple[list[Problem], list[_Row]]:
    problems = find_problems(model, table, mapping)
    by_input = {problem.input: problem for problem in problems}
    columns = match_columns(model.inputs, table, mapping)
    rows = []
    for at, each in zip(model.used, model.used_inputs, strict=True):
        column = columns.get(each.name)
        labels = {}
        if column and each.categories:
            usual = dict(zip(column.cells.tolist(), usual_categories(each, column, mapping.female), strict=True))
            labels = {text: usual[text] for text in file_labels(column)}
        codes = _codes(each, model.profiles[at], column, mapping) if column and not each.categories else []
        rows.append(_Row(each, model.labels[at], column, by_input.get(each.name), labels, codes))
    return problems, rows


def _codes(each: Input, profile: Profile, column: Column, mapping: FileMapping) -> list[str]:
    said = mapping.codes_of(column)
    try:
        reader = reader_for(each, profile, column, mapping)
        found = reader.stray_codes(np.setdiff1d(column.cell_numbers, each.missing_values))
    except DataError:  # the column's problem says why
        found = []
    return sorted({*said.declared, *said.ordinary, *(f"{code:.10g}" for code in found)})


def _needs_a_look(row: _Row, mapping: FileMapping) -> bool:
    if row.problem or row.codes or row.column is None or None in row.labels.values():
        return True
    return row.column.name in mapping.column_names


def _fields(row: _Row, table: Table, editor: _Editor, key: str) -> None:
    mapping = editor.mapping
    column = row.column
    name = column.name if column else None
    st.selectbox(
        (":red[:material/error:] " if row.problem else "") + literal(f"Column for {row.label}"),
        table.names,
        None,
        placeholder="Not in this file",
        width=_COLUMN_WIDTH,
        **editor.bind(f"{key}-column", name, FileMapping.with_column, row.input.name, name),
    )
    if column is None:
        return
    if row.input.categories:
        _label_fields(row, column, editor, key)
    else:
        _unit_fields(row, column, editor, key)
        _code_fields(row, column, editor, key)
    if mapping.confirms(column) or (row.problem and row.problem.kind in ("scale", "codes")):
        st.checkbox(
            literal(f"'{column.name}' is right as it is"),
            help="Its numbers or codes mean what the model takes them to mean.",
            **editor.bind(f"{key}-confirmed", mapping.confirms(column), FileMapping.with_confirmation, column.name),
        )


def _unit_fields(row: _Row, column: Column, editor: _Editor, key: str) -> None:
    mapping = editor.mapping
    each = row.input
    if each.lab:
        given = each.lab.find_unit(mapping.units.get(column.name, ""))
        st.selectbox(
            literal(f"Unit of '{column.name}'"),
            each.lab.all_units,
            None,
            pretty,
            placeholder=pretty(stated_unit(each, column, replace(mapping, units={})) or each.unit),
            width=_WIDTH,
            **editor.bind(f"{key}-unit", given, FileMapping.with_unit, column.name),
        )
    is_unconvertible = row.problem is not None and row.problem.kind == "unit"
    if not each.lab or is_unconvertible or column.name in mapping.factors:
        target = pretty(each.unit) or "the model's unit"
        st.number_input(
            literal(f"Multiply '{column.name}' by"),
            value=None,
            step=1.0,
            format="%g",
            placeholder="1",
            help=literal(f"The factor that turns this file's values into {target}."),
            width=_WIDTH,
            **editor.bind(f"{key}-factor", mapping.factors.get(column.name), FileMapping.with_factor, column.name),
        )


def _code_fields(row: _Row, column: Column, editor: _Editor, key: str) -> None:
    said = editor.mapping.codes_of(column)
    answers = dict.fromkeys(said.ordinary, False) | dict.fromkeys(said.declared, True)
    for code in row.codes:
        st.selectbox(
            literal(f"{code} in '{column.name}' is"),
            [True, False],
            None,
            lambda is_missing: "Missing" if is_missing else "A true value",
            placeholder="Choose",
            help="Some files write such a number where a test was not done.",
            width=_WIDTH,
            **editor.bind(f"{key}-code-{code}", answers.get(code), FileMapping.with_code, column.name, code),
        )


def _label_fields(row: _Row, column: Column, editor: _Editor, key: str) -> None:
    each = row.input
    placed = placed_labels(column, editor.mapping)

    def in_words(category: str) -> str:
        if not category:
            return "Missing"
        text = category_text(each, category)
        return text if text == category else f"{text} ({category})"

    for label, usual in row.labels.items():
        said = placed.get(label_key(label), placed.get(ANY_OTHER) if usual is None else None)
        category = said and category_of(each, said)
        unsaid = "Choose" if row.problem or usual is None else in_words(usual)
        st.selectbox(
            literal(f"'{label}' in '{column.name}' is"),
            [*each.categories, ""],
            None,
            in_words,
            placeholder=unsaid,
            help=literal(f"The model's label for what this file calls '{label}'."),
            width=_WIDTH,
            **editor.bind(f"{key}-label-{label}", category, FileMapping.with_label, column.name, label),
        )


def _keep_or_load(mapping: FileMapping, on_change: Callable[[FileMapping], None], key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        uploader(
            "Load answers that you saved",
            f"mapping-{key}",
            lambda upload: on_change(FileMapping.from_toml(upload.content, upload.name)),
            type=["toml"],
        )
        help = "For this clinic's next file, here or on the command line, where it is called a mapping."
        download("Save these answers", "mapping.toml", lambda: mapping.to_toml().encode(), help=help)
        st.button("Clear it", key=f"{key}-clear", on_click=on_change, args=(FileMapping(),))
