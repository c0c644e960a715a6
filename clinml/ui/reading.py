"""Uploading a table, and saying how to read it."""

import streamlit as st

from clinml.base.errors import DataError
from clinml.clinical.units import pretty
from clinml.data.grid import SEPARATORS
from clinml.data.reader import read_bytes
from clinml.data.table import ReadOptions, Table
from clinml.screening.matching import match_columns
from clinml.screening.model import ScreeningModel
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

_ENCODINGS = [
    "utf-8",
    "utf-16",
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 874)),
    "gb18030",
    "big5",
    "shift_jis",
    "euc_kr",
]


def read_upload(space: Workspace, group: str, name: str, content: bytes, keep_blank_rows: bool = False) -> Table | None:
    """Read a file as its overrides say, and show them with how it was read. None if it cannot be read."""

    def read(options: ReadOptions) -> Table | DataError:
        try:
            return read_bytes(content, name, options, keep_blank_rows=keep_blank_rows)
        except DataError as error:
            return error

    chosen = ReadOptions(**{field: st.session_state.get(space.key(group, field)) for field in vars(ReadOptions())})
    table = space.memo(group, (name, content, chosen), lambda: read(chosen))
    if isinstance(table, DataError):
        st.error(literal(str(table)), icon=":material/error:")
    how = "; ".join(f"{key.lower()} {value}" for key, value in table.how.items()) if isinstance(table, Table) else ""
    with st.expander(literal(f"Read as: {how}") if how else "Read it another way", icon=":material/settings:"):
        _overrides(space, group, table.sheets if isinstance(table, Table) else list(filter(None, [chosen.sheet])))
    return table if isinstance(table, Table) else None


def _overrides(space: Workspace, group: str, sheets: list[str]) -> None:
    def settings(field: str) -> dict:
        return {"key": space.key(group, field), "placeholder": "Automatic", "persist_state": "session"}

    marks = {".": "point", ",": "comma"}
    with st.container(horizontal=True):
        st.selectbox(
            "Separator", list(SEPARATORS.values()), None, help="What parts the cells.", **settings("separator")
        )
        st.selectbox(
            "Decimal mark",
            list(marks),
            None,
            marks.__getitem__,
            help="Settles cells such as 1,234.",
            **settings("decimal"),
        )
        st.number_input(
            "Header row", 0, 200, None, help="Counted from 1. Enter 0 if there is none.", **settings("header_row")
        )
        st.selectbox(
            "Encoding",
            _ENCODINGS,
            None,
            help="Change it if letters look wrong.",
            accept_new_options=True,
            **settings("encoding"),
        )
        if sheets:
            st.selectbox("Sheet", sheets, None, help="By default, the largest.", **settings("sheet"))


def new_patients(space: Workspace, group: str, label: str, keep_blank_rows: bool = False) -> Table | None:
    """An uploader for a file that a finished model is applied to."""
    key = space.key("uploads", group)

    def keep() -> None:
        space.reset(group)
        upload = st.session_state[key]
        space.uploads[group] = (upload.name, upload.getvalue()) if upload else None

    is_shown = st.file_uploader(label, key=key, on_change=keep)
    if (kept := space.uploads.get(group)) is None:
        return None
    if not is_shown:
        st.caption(literal(f"In use: {kept[0]}"))
    return read_upload(space, group, *kept, keep_blank_rows)


def state_units(space: Workspace, group: str, model: ScreeningModel, table: Table) -> tuple[dict[str, str], str | None]:
    """What the user says of a new file's units, and of its code for women."""
    columns, units, female = match_columns(model.inputs, table), {}, None
    with st.expander("Units and codes in this file", icon=":material/straighten:"):
        st.caption(
            "A unit in a header or a cell is used. Otherwise it is taken to be the model's, unless you set it here."
        )
        with st.container(horizontal=True):
            for each, column in ((each, columns[each.name]) for each in model.inputs if each.name in columns):
                key = space.key(group, f"unit-{column.name}")
                if each.lab:
                    usual = pretty(column.stated_unit or each.unit)
                    if unit := st.selectbox(
                        literal(column.name),
                        each.lab.all_units,
                        None,
                        pretty,
                        key=key,
                        placeholder=usual,
                        width=170,
                        persist_state="session",
                    ):
                        units[column.name] = unit
                elif each.female and column.kind == "numeric":
                    female = st.selectbox(
                        "Code for women", ["0", "1", "2"], None, key=key, width=170, persist_state="session"
                    )
    return units, female
