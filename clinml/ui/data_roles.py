"""The Data page's questions on the outcome, the ID and the inputs."""

from typing import Any

import streamlit as st

from clinml.data.inspection import Examined, Inspection
from clinml.data.outcome import outcome_labels, plain_event
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

MOST_LABELS = 30
_MOST_IN_SIGHT = 6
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
    by_cutoff = column.kind == "numeric" and len(labels) > 2
    if by_cutoff and len(labels) <= MOST_LABELS:
        by_cutoff = st.toggle(
            "Use a cut-off", bool(roles.above or roles.below), key=f"{key}-by", help="In place of labels."
        )
    if by_cutoff:
        with st.container(horizontal=True):
            side = st.selectbox("The event is a value", ["above", "below"], int(bool(roles.below)), key=f"{key}-side")
            cut = st.text_input(
                "Cut-off",
                roles.above or roles.below or "",
                key=f"{key}-cut",
                placeholder="140, or 75%",
                help="A number, or a percentile. The cut-off itself is no event.",
            )
        return {side: cut.strip() or None}
    if len(labels) > MOST_LABELS:
        st.info(f"This column has {len(labels):,} different labels, so it is not a yes/no outcome.")
        return {}
    positive = st.multiselect(
        "Positive labels",
        labels,
        roles.positive or plain_event(labels),
        key=f"{key}-positive",
        placeholder="Which labels are the event?",
        help="Patients with these labels have the outcome. All other labels are negative.",
    )
    rest = [label for label in labels if label not in positive]
    left_out = []
    if len(labels) > 2:
        unplaced = [label for label in rest if roles.negative and label not in (*roles.negative, *roles.positive)]
        left_out = st.multiselect(
            "Labels to leave out", rest, unplaced, key=f"{key}-out", placeholder="None", help="Their rows are dropped."
        )
    negative = [label for label in rest if label not in left_out] if left_out and positive else []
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


def show_audit(space: Workspace, inspection: Inspection) -> None:
    """The columns that the audit objects to, possible leaks first, each with one click to overrule it."""
    if inspection.id and space.roles.id is None:
        st.caption(literal(f"'{inspection.id.name}' is taken as the patient ID."))
    doubted = [each for each in inspection.columns if each.objection and each.column.name not in space.roles.exclude]
    doubted.sort(key=lambda each: not _is_leak(each))
    for each in doubted[:_MOST_IN_SIGHT]:
        _objection(space, each)
    if doubted[_MOST_IN_SIGHT:]:
        more = st.expander(
            f"{len(doubted) - _MOST_IN_SIGHT} more columns are left out", key="more-doubted", on_change="rerun"
        )
        with more:
            for each in doubted[_MOST_IN_SIGHT:] if more.open else []:
                _objection(space, each)


def _is_leak(each: Examined) -> bool:
    return each.objection is not None and each.objection.code.startswith("leak")


def _objection(space: Workspace, each: Examined) -> None:
    name, is_kept = each.column.name, each.role == "input"
    keep = tuple(kept for kept in space.roles.keep if kept != name) + (() if is_kept else (name,))
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        message = each.objection.message if each.objection and not is_kept else f"'{name}' is used at your request."
        st.markdown(literal(message), width="stretch")
        label = "Leave it out" if is_kept else "Yes, use it" if _is_leak(each) else "Use it"
        is_empty = each.column.kind == "empty"
        st.button(label, key=f"keep-{name}", on_click=space.set_roles, kwargs={"keep": keep}, disabled=is_empty)
