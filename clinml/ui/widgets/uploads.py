"""Taking a file from the user, and saying how to read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.typing import UploadedFile

from clinml.base import DataError, count
from clinml.ui.state import NewPatients, Workspace
from clinml.ui.streamlit_internals import forget_uploads
from clinml.ui.widgets.bound import act, bind
from clinml.ui.widgets.text import literal

if TYPE_CHECKING:
    from clinml.data import ReadOptions, Table
    from clinml.storage import Upload

_ENCODINGS = [
    *("utf-8", "utf-16"),
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 874)),
    *("gb18030", "big5", "shift_jis", "euc_kr"),
]
_DECIMAL_MARKS = {".": "point", ",": "comma"}
_LAST_HEADER_ROW = 200


def uploader(label: str, name: str, on_upload: Callable[[Upload], object], **settings: Any) -> None:
    """It hands the file over and is empty again, so that the workspace alone holds it."""
    counter = f"uploads-{name}"
    key = f"uploader-{name}-{st.session_state.get(counter, 0)}"

    def take() -> None:
        from clinml.storage import Upload

        if not isinstance(file := st.session_state[key], UploadedFile):  # none, or one that was already handed over
            return
        upload = Upload(file.name, file.getvalue())
        st.session_state[counter] = st.session_state.get(counter, 0) + 1
        forget_uploads(file)
        on_upload(upload)

    st.file_uploader(label, key=key, on_change=act(take), **settings)


def reading_panel(
    name: str, upload: Upload, table: Table | DataError, on_change: Callable[[ReadOptions], None]
) -> None:
    """How the file was read, or why it could not be, with the overrides."""
    from clinml.data.io import SEPARATORS
    from clinml.ui.widgets.exhibits import panel

    options = upload.options

    def bound(field: str) -> dict[str, Any]:
        widget = bind(
            f"{name}-{field}", getattr(options, field), lambda new: on_change(replace(options, **{field: new}))
        )
        return widget | {"placeholder": "Automatic"}

    errors = st.container()
    if isinstance(table, DataError):
        errors.error(literal(table.sentence), icon=":material/error:")
        title = "Read it another way"
        sheets = [options.sheet] if options.sheet else []
    else:
        size = f"{count(len(table), 'row')}, {count(len(table.names), 'column')}"
        title = f"Read as {size}: " + "; ".join(f"{key.lower()} {value}" for key, value in table.how.items())
        sheets = table.sheets
    with panel(literal(title), f"reading-{name}", "settings"), st.container(horizontal=True):
        st.selectbox("Separator", list(SEPARATORS.values()), None, help="What parts the cells.", **bound("separator"))
        help = "Settles cells such as 1,234."
        st.selectbox(
            "Decimal mark", list(_DECIMAL_MARKS), None, _DECIMAL_MARKS.__getitem__, help=help, **bound("decimal")
        )
        help = "Counted from 1. Enter 0 if there is none."
        st.number_input("Header row", 0, _LAST_HEADER_ROW, None, help=help, **bound("header_row"))
        help = "Change it if letters look wrong."
        st.selectbox("Encoding", _ENCODINGS, None, help=help, accept_new_options=True, **bound("encoding"))
        if sheets:
            st.selectbox("Sheet", sheets, None, help="By default, the largest.", **bound("sheet"))


def new_patients(
    space: Workspace, name: str, patients: NewPatients, label: str, keep_blank_rows: bool = False
) -> Table | None:
    """An uploader for a file that a finished model is applied to, and that file if it can be read."""
    from clinml.ui.actions import models

    uploader(label, name, lambda upload: models.use_patients(patients, upload))
    if (upload := patients.upload) is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"In use: **{literal(upload.name)}**")
        st.button("Remove this file", key=f"remove-{name}", on_click=act(models.use_patients, patients, None))
    table = space.read(name, upload, keep_blank_rows)
    reading_panel(name, upload, table, lambda options: models.reread_patients(patients, options))
    return None if isinstance(table, DataError) else table
