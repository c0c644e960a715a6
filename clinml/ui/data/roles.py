"""The Data page's questions on the outcome and the inputs."""

from contextlib import suppress
from functools import partial

import streamlit as st

from clinml.base import DataError
from clinml.data import Choices, Table
from clinml.screening.published import fitting_models, library
from clinml.ui.actions import data, kind_of, models, use_choices
from clinml.ui.data.question_form import ask_follow_up, ask_kind, ask_stages, kind_is_open
from clinml.ui.shell import act_and_go
from clinml.ui.state import EventAnswer, Workspace
from clinml.ui.widgets import act, ask_event, bind, download, one_of, required, uploader

_LONGEST_NAME = 80


def choose_outcome(space: Workspace, table: Table) -> None:
    name = space.roles.outcome
    left, middle, right = st.columns(3, gap="medium")
    left.selectbox(
        "Outcome column",
        table.names,
        None,
        placeholder="Choose what to screen for",
        help="The column that says who has the condition.",
        **required("outcome", name, lambda new: data.set_outcome(space, new)),
    )
    if name is None:
        return
    kind = kind_of(space.roles)
    right.text_input(
        "The outcome in words",
        max_chars=_LONGEST_NAME,
        placeholder="Optional, such as: dementia" if kind == "Yes or no" else "Such as: dementia",
        help="The study, its reports and a patient's page then call it this.",
        **bind(
            "outcome-name",
            space.roles.outcome_name or "",
            lambda text: data.set_roles(space, outcome_name=text.strip() or None),
        ),
    )
    column = table[name]
    if kind_is_open(space, table, column):
        with left:
            ask_kind(space, column)
    with middle:
        if space.roles.label_groups:
            ask_stages(space, column)
        else:
            answer = space.event or EventAnswer.of(column, space.roles)
            ask_event(column, answer, partial(data.set_event, space), "event")
    if kind == "By a time":
        ask_follow_up(space, table, column)


def choose_id(space: Workspace, table: Table) -> None:
    found = None
    with suppress(DataError):  # the page says what is still needed
        found = space.inspection.id
    st.selectbox(
        "Patient ID",
        help="All of a patient's rows are kept together, so that the model is never tested on someone it has seen.",
        format_func=lambda name: name or "None: each row is another patient",
        **one_of(
            "patient-id",
            [None, *(name for name in table.names if name != space.roles.outcome)],
            found.name if found else space.roles.id,
            lambda name: data.set_id(space, name or ""),
        ),
    )


def choose_comparators(space: Workspace, table: Table) -> None:
    roles = space.roles
    names = [name for name in table.names if name != roles.outcome]
    left, right = st.columns(2, gap="large")
    published = space.memo("fitting", (table, roles.outcome, roles.outcome_name), lambda: fitting_models(table, roles))
    left.multiselect(
        "Scores already in use",
        list(dict.fromkeys([*published, *names, *roles.compare])),
        format_func=lambda name: f"Published: {library()[name].name}" if name in published else name,
        placeholder="None",
        help="The model is compared with each, such as MMSE or a published risk. They are then no inputs.",
        **bind("compare", list(roles.compare), lambda new: data.set_roles(space, compare=tuple(new))),
    )
    right.multiselect(
        "Inputs that cost nothing",
        names,
        placeholder="The demographics",
        help="A model of these alone shows what the tests add.",
        **bind("basic", list(roles.basic), lambda new: data.set_roles(space, basic=tuple(new))),
    )


def offer_published(space: Workspace, table: Table) -> None:
    roles = space.roles
    for key in space.memo("fitting", (table, roles.outcome, roles.outcome_name), lambda: fitting_models(table, roles)):
        if key not in roles.compare:
            with st.container(horizontal=True, vertical_alignment="center", border=True):
                st.markdown(f"Your table has all that the **{library()[key].name}** needs.", width="stretch")
                st.button(
                    "Test it here first",
                    key=f"test-{key}",
                    on_click=act_and_go("validate", models.try_published, space, key),
                )
                compares = act(data.set_roles, space, compare=(*roles.compare, key))
                st.button("Compare my model with it", key=f"rival-{key}", on_click=compares)


def keep_choices(space: Workspace) -> None:
    if space.draft is None:
        return
    choices = Choices(space.roles, space.draft.upload.options)
    left, right = st.columns(2, gap="large", vertical_alignment="center")
    with left:
        help = "For next month's export: load it here, or give it to clinml run as --choices."
        download("Save the choices", "choices.toml", lambda: choices.to_toml().encode(), help=help)
    with right:
        uploader("Load saved choices", "choices", partial(use_choices, space), type=["toml"])
