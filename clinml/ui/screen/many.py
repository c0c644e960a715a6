"""The Screen page for a file of patients."""

from functools import partial

import streamlit as st

from clinml.base import listing
from clinml.screening import ScreeningModel, screen_table
from clinml.ui.actions import set_mapping
from clinml.ui.screen.results import screened_patients
from clinml.ui.state import Workspace
from clinml.ui.widgets import (
    bind,
    computed,
    literal,
    mapping_form,
    new_patients,
    say,
)

_MOST_NAMED = 25


def many_patients(space: Workspace, model: ScreeningModel) -> None:
    top = st.container()
    st.caption(
        literal(
            "Columns may come in any order, with extras. The model reads: "
            f"{listing((each.name for each in model.used_inputs), _MOST_NAMED)}."
        )
    )
    table = new_patients(space, "batch", space.batch, "Upload a table of patients", keep_blank_rows=True)
    if table is None:
        return
    mapping = space.batch.mapping
    if not mapping_form(model, table, mapping, partial(set_mapping, space.batch), "batch"):
        return
    with st.container():
        if model.uncertainty:
            wanted = bind("intervals", space.batch.with_intervals, partial(setattr, space.batch, "with_intervals"))
            st.checkbox("Add each risk's 95% interval", help="For the uncertainty of fitting.", **wanted)
    interval = space.batch.with_intervals and model.uncertainty is not None
    screened = computed(
        space,
        "batch",
        (model, table, mapping, interval),
        lambda progress: screen_table(model, table, progress=progress, mapping=mapping, interval=interval),
    )
    if screened is None:
        return
    if any(finding.is_about("units") for finding in screened.findings):
        say("To give a whole column's unit, open 'Columns, units and labels in this file', above.")
    screened_patients(space, model, screened, top)
