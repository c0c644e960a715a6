"""The top of the Data page: where the table comes from."""

import streamlit as st

from clinml.data.roles import Roles
from clinml.data.samples import SAMPLES
from clinml.ui import training
from clinml.ui.navigation import link
from clinml.ui.text import answer, literal
from clinml.ui.waiting import computed
from clinml.ui.workspace import Workspace


def welcome(space: Workspace) -> None:
    answer("Turn a table of patients into a screening model whose figures hold at the next hospital.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(
            "Try it on a synthetic cohort", type="primary", icon=":material/play_arrow:", disabled=bool(space.training)
        ):
            _use_sample(space, "dementia", SAMPLES["dementia"].content())
            space.use_recipe(None)
            training.start(space)
        link("screen", "I have a model file")
        if space.visitor.folder:
            link("studies", "Open a saved study")


def _use_sample(space: Workspace, name: str, content: bytes) -> None:
    from clinml.data.reader import read_bytes

    sample = SAMPLES[name]
    space.reset("file", "uploader")
    space.upload = (sample.file, content)
    space.use_table(read_bytes(content, sample.file), sample.roles)


def _take_upload(space: Workspace) -> None:
    """The uploader forgets its file on a page switch, so the bytes are copied."""
    if upload := st.session_state[space.key("uploader")]:
        space.upload = (upload.name, upload.getvalue())
        space.reset("file")


def choose_source(space: Workspace) -> None:
    left, right = st.columns(2, gap="large")
    left.file_uploader(
        "Upload your table: one row for each patient or visit",
        key=space.key("uploader"),
        on_change=_take_upload,
        args=(space,),
        help="CSV, TSV, Excel, Parquet, SPSS, Stata or SAS, as your hospital exports it.",
    )
    with right:
        names = [name for name in SAMPLES if name != "nhanes" or space.visitor.is_host]
        name = st.selectbox("Or pick a sample", names, format_func=lambda name: SAMPLES[name].label)
        st.caption(literal(SAMPLES[name].help))
        is_download = name == "nhanes"
        clicked = st.button("Download from CDC" if is_download else "Use this sample")
        if clicked or (is_download and name in space.jobs):
            content = computed(space, name, lambda progress: SAMPLES[name].content(progress=progress))
            if content:
                del space.jobs[name]
                _use_sample(space, name, content)
                st.rerun()


def read_source(space: Workspace) -> None:
    """Read the last file. If it cannot be read, the table before it stays."""
    if space.upload is None:
        return
    from clinml.ui.reading import read_upload

    table, before = read_upload(space, "file", *space.upload), space.table
    if table is None or (before and before.options == table.options and space.read_from is space.upload):
        return
    has_same_columns = before is not None and before.names == table.names
    space.use_table(table, space.roles if has_same_columns and space.read_from is space.upload else Roles())
