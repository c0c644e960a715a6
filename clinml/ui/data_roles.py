"""The Data page's questions on the outcome, the ID and the inputs."""

from typing import Any

import streamlit as st

from clinml.base.errors import listing
from clinml.data.cut_off import COMPARISONS, Comparison, read_statement
from clinml.data.outcome import doubtful_labels, holds_numbers, outcome_labels, plain_event, unknown_labels
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

MOST_LABELS = 30
_NO_DEFINITION: dict[str, Any] = {"positive": (), "negative": (), "above": None, "below": None}


def position(options: list[Any], value: Any) -> int | None:
    return options.index(value) if value in options else None


def choose_outcome(space: Workspace, table: Table) -> None:
    left, right = st.columns(2, gap="large")
    name = left.selectbox(
        "Outcome column",
        table.names,
        position(table.names, space.roles.outcome),
        key=space.key("roles", "outcome"),
        placeholder="Choose what to screen for",
        help="The column that says who has the condition.",
    )
    if name != space.roles.outcome:
        keep = tuple(kept for kept in space.roles.keep if kept != name)
        space.set_roles(
            outcome=name, keep=keep, id=None if space.roles.id == name else space.roles.id, **_NO_DEFINITION
        )
    if name:
        with right:
            space.set_roles(**_NO_DEFINITION | define_event(table[name], space.roles, space.key("roles", name)))


def define_event(column: Column, roles: Roles, key: str) -> dict[str, Any]:
    """Ask which values are the event, and return the answer as fields of Roles."""
    labels = outcome_labels(column)
    if unknown := unknown_labels(column):
        st.caption(literal(f"Rows whose outcome is not known are left out: {listing(unknown)}."))
    by_cutoff = holds_numbers(column) and len(labels) > 2
    if by_cutoff and len(labels) <= MOST_LABELS:
        by_cutoff = st.toggle(
            "Use a cut-off", bool(roles.above or roles.below), key=f"{key}-by", help="In place of labels."
        )
    if by_cutoff:
        return _ask_cut_off(roles, key)
    if len(labels) > MOST_LABELS:
        st.info(f"This column has {len(labels):,} different labels, so it is not a yes/no outcome.")
        return {}
    return _ask_labels(labels, roles, key)


def _ask_cut_off(roles: Roles, key: str) -> dict[str, Any]:
    """The side is picked from a list, unless a sign is typed."""
    given = roles.above or roles.below or ""
    before = read_statement(given)
    row = st.container(horizontal=True)
    side_place = row.container()
    text = row.text_input(
        "Cut-off",
        given if before.column else before.amount,
        key=f"{key}-cut",
        placeholder="140, ≥ 0.5, or 75%",
        help="A number, or a percentile. A sign that you type, such as ≥ or ≤, sets the side.",
    ).strip()
    typed = read_statement(text)
    shown = typed.comparison or before.comparison or Comparison("below" if roles.below else "above", inclusive=False)
    choices = {str(comparison): comparison for comparison in COMPARISONS}
    choice = side_place.selectbox(
        "The event is a value",
        list(choices),
        COMPARISONS.index(shown),
        key=f"{key}-side-{typed.comparison}",
        disabled=typed.comparison is not None,
        help="With 'at or', the cut-off itself is an event.",
    )
    comparison = typed.comparison or choices[choice]
    if not typed.amount:
        return {}
    needs_sign = comparison.inclusive and typed.comparison is None
    return {comparison.side: comparison.sign + text if needs_sign else text}


def _ask_labels(labels: list[str], roles: Roles, key: str) -> dict[str, Any]:
    doubtful = doubtful_labels(labels)
    positive = st.multiselect(
        "Positive labels",
        labels,
        [label for label in roles.positive if label in labels]
        or plain_event([label for label in labels if label not in doubtful]),
        key=f"{key}-positive",
        placeholder="Which labels are the event?",
        help="Patients with these labels have the outcome. The others are negative, unless they are left out.",
    )
    rest = [label for label in labels if label not in positive]
    left_out = []
    if len(labels) > 2 or doubtful:
        if roles.negative:
            unplaced = [label for label in rest if label not in (*roles.negative, *roles.positive)]
        else:
            unplaced = [label for label in rest if label in doubtful]
        left_out = st.multiselect(
            "Labels to leave out",
            rest,
            unplaced,
            key=f"{key}-out",
            placeholder="None",
            help="Their rows are dropped. A code that stands apart, such as 9 beside 0 and 1, often means 'unknown'.",
        )
    negative = [label for label in rest if label not in left_out] if positive and (left_out or doubtful) else []
    return {"positive": tuple(positive), "negative": tuple(negative)}


def choose_columns(space: Workspace, table: Table) -> None:
    others = [name for name in table.names if name != space.roles.outcome]
    left, right = st.columns(2, gap="large")
    ids = [None, "", *others]
    chosen = left.selectbox(
        "Patient ID",
        range(len(ids)),
        position(ids, space.roles.id) or 0,
        lambda at: ids[at] or ("Find it for me", "None: each row is a different patient")[at],
        key=space.key("roles", f"id-{space.roles.outcome}"),
        help="A patient's rows always stay on one side of a split.",
    )
    exclude = right.multiselect(
        "Columns to leave out",
        others,
        [name for name in space.roles.exclude if name in others],
        key=space.key("roles", f"exclude-{space.roles.outcome}"),
        placeholder="None",
        help="Leave out whatever is not known at the time of screening.",
    )
    keep = tuple(name for name in space.roles.keep if name not in (*exclude, ids[chosen]))
    space.set_roles(id=ids[chosen], exclude=tuple(exclude), keep=keep)
