"""Upload a table, and settle what each column is."""

import streamlit as st

from clinml.base.errors import DataError, count
from clinml.ui.data_source import choose_source, read_source, welcome
from clinml.ui.navigation import link
from clinml.ui.shell import page
from clinml.ui.text import answer, literal

with page("data") as space:
    top = st.container()
    choose_source(space)
    read_source(space)
    if space.table is None or space.borrowed:
        with top:
            if kept := space.borrowed:
                size = f"{len(kept):,} rows and {count(len(kept.inputs), 'input')}"
                answer(f"In use: the open study's {size}, from {kept.source}.")
                if space.table:
                    st.button(
                        literal(f"Go back to the upload, {space.table.source}"),
                        on_click=setattr,
                        args=(space, "borrowed", None),
                    )
                link("design")
            else:
                welcome(space)
        st.stop()

    # Imported here, so that the first screen does not wait for pandas.
    from clinml.ui import data_audit, data_labs, data_roles
    from clinml.ui.widgets import show_findings

    table = space.table
    st.subheader(literal(f"{table.source}: {count(len(table), 'row')}, {count(len(table.names), 'column')}"))
    st.dataframe(table.frame(slice(100)), height=180, hide_index=True)
    st.subheader("Outcome")
    data_roles.choose_outcome(space, table)
    st.subheader("Inputs")
    data_roles.choose_columns(space, table)
    try:
        data_audit.show_audit(space, space.inspection)
        data_labs.show_labs(space, space.inspection)
        cohort = space.cohort
    except DataError as error:
        data_labs.correct_lab(space, table)
        for place in (top, st):
            place.info(literal(str(error)), icon=":material/edit:")
        st.stop()
    data_labs.correct_lab(space, table)

    with top:
        synthetic = "synthetic " if cohort.is_synthetic else ""
        answer(
            f"Ready: {len(cohort):,} {synthetic}rows, {cohort.events:,} with the outcome, "
            f"and {count(len(cohort.inputs), 'input')}."
        )
    show_findings(cohort.findings)
    with st.container(horizontal=True):
        link("explore")
        link("design", "Skip to Design")
