"""The Data page's columns: which of them are inputs, and how each is read."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from clinml.base import DataError, listing
from clinml.clinical import pretty
from clinml.data import Column, Table
from clinml.data.audit import Examined, Inspection
from clinml.data.columns import Input, plain_number
from clinml.ui.actions import columns as actions
from clinml.ui.actions import data
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, bind, bullets, literal, panel

_BARS = 12
_MOST_LISTED = 150  # columns; the rest are found by name
_ROW_HEIGHT = 35  # pixels, as Streamlit draws it
_MOST_ROWS_IN_SIGHT = 7  # those that need a look come first


@dataclass(frozen=True)
class Row:
    name: str
    picture: list[int]
    meaning: str
    unit: str
    codes: str
    missing: float


def _picture(column: Column, values: pd.Series) -> list[int]:
    """A histogram of numbers, or the sizes of the commonest categories."""
    if values.dtype != float and column.kind == "numeric":
        values = pd.Series(column.cell_numbers[column.codes])
    known = values.dropna()
    if known.dtype != float:
        return known.value_counts().head(_BARS).tolist()
    if known.nunique() <= _BARS:
        return known.value_counts().sort_index().tolist()
    low, high = known.quantile([0.01, 0.99])
    return np.histogram(known.clip(low, high), _BARS)[0].tolist()


def _share_shown(share: float) -> float:
    """In whole percents, since the table would cut the rest off. Only none is 0%, and only all is 100%."""
    return share if share in (0, 1) else min(max(round(share, 2), 0.01), 0.99)


def _row(examined: Examined) -> Row:
    input = examined.input
    return Row(
        name=examined.column.name,
        picture=_picture(examined.column, examined.values),
        meaning=actions.meaning_of(examined),
        unit=f"{actions.FEMALE}{input.female}" if input.female else pretty(input.unit),
        codes=", ".join(plain_number(code, 8) for code in input.missing_values),
        missing=_share_shown(float(examined.values.isna().mean())),
    )


def choose_inputs(space: Workspace, table: Table, inspection: Inspection | None) -> None:
    """The one place where a column is used or left out, even one that stops the audit."""
    roles = space.roles
    unread = (Examined(c, "excluded" if c.name in roles.exclude else "input", Input(c.name), c.labels) for c in table)
    taken = (roles.outcome, *roles.design_columns, *roles.compare)
    columns = [
        each
        for each in (inspection.columns if inspection else unread)
        if each.role in ("input", "excluded") and each.column.name not in taken
    ]
    out = [each.column.name for each in columns if each.role == "excluded"]
    label = f"Inputs: {len(columns) - len(out):,} are used. Left out: {listing(out, 4) or 'none'}"
    with panel(literal(label), "inputs", "checklist") as fold:
        if not fold.open:
            return
        st.caption("Untick a column to leave it out. Tick one only if it was known on the day of screening.")
        if len(columns) > _MOST_LISTED:
            part = st.text_input("Find a column", placeholder=f"The first {_MOST_LISTED} are listed").casefold()
            columns = [each for each in columns if part in each.column.name.casefold()]
        with st.container(horizontal=True, gap="xsmall"):
            for each in sorted(columns[:_MOST_LISTED], key=lambda each: each.objection is not None):
                name = each.column.name
                st.checkbox(
                    literal(f"{name}: {each.objection.reason}" if each.objection else name),
                    help=literal(each.column.label or "") or None,
                    width=2000 if each.objection else 220,  # pixels: a reason gets a whole line
                    wrap=True,
                    **bind(f"input-{name}", each.role == "input", partial(data.set_input, space, name)),
                )


def show_columns(space: Workspace, inspection: Inspection) -> None:
    """Those with something to check come first."""
    to_check = {finding.column: finding.sentence for finding in inspection.findings if finding.is_about("check")}
    ordered = sorted(inspection.columns, key=lambda each: (each.column.name not in to_check, each.role != "input"))
    rows = space.memo("columns", (space.table, space.roles), lambda: list(map(_row, ordered)))
    st.caption("Scroll down the list, and double-click a cell to change it.")
    # The editor remembers its edits by row number, so each state of the roles has an editor of its own.
    key = "columns-" + hashlib.sha256(repr((rows, space.roles, space.problem)).encode()).hexdigest()[:12]

    def apply() -> None:
        for number, cells in st.session_state[key]["edited_rows"].items():
            for field, value in cells.items():
                try:
                    actions.edit(space, rows[int(number)].name, field, value or "")
                except DataError as error:  # the top of the page says so too, but is out of sight from here
                    st.toast(literal(error.sentence), icon=":material/warning:", duration="long")
                    raise

    unit_help = f"Type another, or clear it to have it inferred. For sex, type '{actions.FEMALE}2'."
    codes_help = "Numbers that mean 'not done', with commas between them. Add one, or take one out."
    st.data_editor(
        pd.DataFrame(rows),
        key=key,
        on_change=act(apply),
        hide_index=True,
        height=_ROW_HEIGHT * (min(len(rows), _MOST_ROWS_IN_SIGHT) + 1) + 3,
        disabled=["name", "picture", "missing"],
        column_config={
            "name": st.column_config.TextColumn("Column", width=150),
            "picture": st.column_config.BarChartColumn("Values", width=90, y_min=0),
            "meaning": st.column_config.SelectboxColumn("Meaning", options=actions.MEANINGS, width=170),
            "unit": st.column_config.TextColumn("Unit", help=unit_help, width=110),
            "codes": st.column_config.TextColumn("Missing codes", help=codes_help, width=115),
            "missing": st.column_config.NumberColumn("Empty", format="percent", step=0.01, width=60),
        },
    )
    if to_check:
        st.markdown(bullets(list(to_check.values())))
