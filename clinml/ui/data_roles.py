"""The Data page's questions on the outcome, the ID and the inputs."""

from functools import partial

import streamlit as st

from clinml.data.table import Table
from clinml.ui.actions import data
from clinml.ui.bound import bind
from clinml.ui.event_answer import EventAnswer
from clinml.ui.event_form import ask_event
from clinml.ui.workspace import Workspace

_LONGEST_NAME = 80


def choose_outcome(space: Workspace, table: Table) -> None:
    name = space.roles.outcome
    left, right = st.columns(2, gap="large")
    left.selectbox(
        "Outcome column",
        table.names,
        None,
        placeholder="Choose what to screen for",
        help="The column that says who has the condition.",
        **bind("outcome", name, partial(data.set_outcome, space)),
    )
    if name is None:
        return
    left.text_input(
        "The outcome in words",
        max_chars=_LONGEST_NAME,
        placeholder="Optional, such as: dementia at the memory clinic",
        help="Results, reports and a patient's page then call it this.",
        **bind(
            "outcome-name",
            space.roles.outcome_name or "",
            lambda text: data.set_roles(space, outcome_name=text.strip() or None),
        ),
    )
    with right:
        answer = space.event or EventAnswer.of(table[name], space.roles)
        ask_event(table[name], answer, partial(data.set_event, space), "event")


def choose_columns(space: Workspace, table: Table) -> None:
    others = [name for name in table.names if name != space.roles.outcome]
    left, right = st.columns(2, gap="large")
    ids = [None, "", *others]
    left.selectbox(
        "Patient ID",
        range(len(ids)),
        format_func=lambda at: ids[at] or ("Find it for me", "None: each row is a different patient")[at],
        help="A patient's rows always stay on one side of a split.",
        **bind("id", ids.index(space.roles.id), lambda at: data.set_id(space, ids[at])),
    )
    right.multiselect(
        "Columns to leave out",
        others,
        placeholder="None",
        help="Leave out whatever is not known at the time of screening.",
        **bind("exclude", list(space.roles.exclude), partial(data.set_excluded, space)),
    )
