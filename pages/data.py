"""The file, the question, what clinml needs to know, and then Ready."""

import streamlit as st

from clinml.base import DataError, OpenQuestions, count
from clinml.ui import link, page
from clinml.ui.data import choose_source, offer_return, offer_undo, show_reading, welcome
from clinml.ui.widgets import answer, literal, panel

with page("data") as space:
    top = st.container()
    choose_source(space)
    show_reading(space)
    table = space.table
    if table is None or space.borrowed:
        with top:
            if borrowed := space.borrowed:
                size = f"{len(borrowed):,} rows and {count(len(borrowed.inputs), 'input')}"
                answer(f"In use: the open study's {size}, from {borrowed.source}.")
                offer_return(space, borrowed)
            elif space.draft:
                answer(f"{space.draft.upload.name} could not be read.")
                from clinml.ui.data import offer_extraction

                offer_extraction(space, None)
            else:
                welcome(space)
        st.stop()

    # Imported here, so that the first screen does not wait for pandas.
    from clinml.reporting.text import naming_advice
    from clinml.ui.data import column_table, conversation, labs, more, roles, rows, sampling
    from clinml.ui.linked import show_question
    from clinml.ui.widgets import show_findings

    with top:
        rows.offer_extraction(space, table)
    st.subheader("What should the model predict?")
    is_settled = bool(table.origin) and show_question(space, table)
    with panel("Ask another question of this table", "data-question", "edit") if is_settled else st.container():
        roles.choose_outcome(space, table)

    inspection = cohort = problem = None
    try:
        inspection = space.inspection
        questions = inspection.questions
        cohort = space.cohort
    except OpenQuestions as stop:
        questions = inspection.questions if inspection else list(stop.questions)
    except DataError as error:
        questions, problem = inspection.questions if inspection else [], error.sentence

    with st.container():  # always there, so that the folds below keep their place
        others = sampling.ask(space, inspection) if inspection else questions
        if inspection:
            conversation.offer_changes(space, inspection)
        conversation.ask_next(space, others)
        if problem:
            for place in (top, st):
                place.info(literal(problem), icon=":material/edit:")
        elif questions:
            with top:
                may_train = "You can train now, but the figures are surer if you first answer a question."
                answer(may_train if cohort else "Not ready yet: clinml has a question for you.")
                st.markdown("[Go to the question](#what-clinml-needs-to-know)")
        elif cohort:
            synthetic = "synthetic " if cohort.is_synthetic else ""
            people = f" from {cohort.patients:,} patients" if cohort.patients < len(cohort) else ""
            ready = (
                f"Ready: {len(cohort):,} {synthetic}rows{people}, {cohort.patients_with_outcome:,} "
                f"{cohort.outcome.state}, and {count(len(cohort.inputs), 'input')}."
            )
            with top:
                answer(ready)
            st.success(literal(ready), icon=":material/check:")
            if advice := naming_advice(cohort.outcome, cohort.origin):
                st.info(literal(advice.sentence), icon=":material/edit:")
        with st.container(horizontal=True, vertical_alignment="center"):
            if cohort:
                link("explore")
                link("design", "Skip to Design")
            offer_undo(space)
        if inspection:
            roles.offer_published(space, table)
            labs.ask_about_labs(space, inspection)
        conversation.show_answers(space)

    column_table.choose_inputs(space, table, inspection)
    with panel("How each column is read: its meaning, unit and missing codes", "data-columns", "table") as fold:
        if inspection and fold.open:
            column_table.show_columns(space, inspection)
    more.more_options(space, table)
    if inspection and cohort:
        rows.show_flow(inspection.table)
        show_findings([each for each in cohort.findings if not (questions and each.is_about("confirmation"))])
