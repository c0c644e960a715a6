"""The Data page's controls for a follow-up time and for stages, and the one control that picks a stage's question."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import get_args

import streamlit as st

from clinml.base import DataError, capitalised
from clinml.clinical import DAYS_IN
from clinml.data import Column, Table
from clinml.data.audit import Inspection
from clinml.data.leakage import KNOWN_AT_SCREENING, MOST_STATES
from clinml.data.outcome import (
    FEWEST_STAGES,
    FollowUp,
    holds_dates,
    is_within_reach,
    outcome_labels,
    proposed_horizon,
    stage_labels,
    time_unit,
)
from clinml.evidence.metrics import incidence
from clinml.reporting.exhibits import follow_up
from clinml.ui.actions import data, question
from clinml.ui.state import MOST_LABELS, Workspace
from clinml.ui.widgets import bind, required, show


def _may_be_stages(column: Column) -> bool:
    return FEWEST_STAGES <= len(outcome_labels(column)) <= MOST_LABELS


def kind_is_open(space: Workspace, table: Table, column: Column) -> bool:
    """Whether the file could answer more than a plain yes or no: it has a time, or the outcome has several labels."""
    if question.kind_of(space.roles) != "Yes or no" or space.roles.time is not None or _may_be_stages(column):
        return True
    with suppress(DataError):
        if space.inspection.own_time or any(doubt.is_time for doubt in space.inspection.doubts):
            return True
    return any(each.kind == "date" for each in table)


def ask_kind(space: Workspace, column: Column) -> None:
    kind = question.kind_of(space.roles)
    may_be_stages = bool(space.roles.label_groups) or _may_be_stages(column)
    st.segmented_control(
        "The question",
        [each for each in get_args(question.Kind) if each not in ("Stages", "Subtypes") or may_be_stages],
        required=True,
        help="'By a time' allows for patients who left follow-up early, or who died first. Stages have an order, "
        "and subtypes have none.",
        **bind("question-kind", kind, partial(question.set_kind, space)),
    )


def ask_stages(space: Workspace, column: Column) -> None:
    stages: list[tuple[str, ...]] = []
    with suppress(DataError):  # the page says which label is unknown
        stages = [stage_labels(column, text) for text in space.roles.label_groups if text]
    ordered = [label for stage in stages for label in stage]
    joined = [label for stage in stages for label in stage[1:]]
    noun = "subtype" if space.roles.classes else "stage"
    st.multiselect(
        "Subtypes, first the one you screen for" if space.roles.classes else "Stages, from the mildest to the worst",
        outcome_labels(column),
        help="Pick them in order. Rows with any other label are left out.",
        **bind("stages", ordered, lambda labels: question.set_stages(space, labels, joined)),
    )
    st.multiselect(
        f"Join to the {noun} before",
        ordered[1:],
        placeholder="None",
        help=f"For a {noun} that has too few patients by itself.",
        **bind("stages-joined", joined, lambda labels: question.set_stages(space, ordered, labels)),
    )


def _competing_options(space: Workspace, table: Table, column: Column) -> list[str]:
    """The outcome's other labels, and those of the columns that record other events."""
    labels = outcome_labels(column)
    own = [label for label in labels if label not in space.roles.positive] if 2 < len(labels) <= MOST_LABELS else []
    others = []
    with suppress(DataError):
        for doubt in space.inspection.doubts:
            if len(states := outcome_labels(table[doubt.column])) <= MOST_STATES:
                others += [f"{doubt.column}={state}" for state in states]
        if deaths := space.inspection.deaths:
            others += deaths.competing
    return list(dict.fromkeys([question.NONE, *own, *others, *space.roles.competing]))


def ask_follow_up(space: Workspace, table: Table, column: Column) -> None:
    roles = space.roles
    clocks = [each.name for each in table if each.kind in ("numeric", "date") and each is not column]
    time = table.find(roles.time) if roles.time else None
    unit = None
    with suppress(DataError):
        unit = time_unit(time, roles) if time else None
    left, right = st.columns(2, gap="medium")
    with left:
        st.selectbox(
            "Follow-up ends at",
            clocks,
            None,
            placeholder="A duration, or a date",
            help="Up to the outcome, death or the last contact, whichever came first.",
            **required("time", time and time.name, lambda new: question.set_timing(space, time=new, time_unit=None)),
        )
        st.selectbox(
            "Follow-up starts at",
            [name for name in clocks if name != roles.time or roles.visits],
            None,
            placeholder="Choose the first date" if time and holds_dates(time) else "Zero",
            help="The date or the age at screening, where the end is a date or an age.",
            **bind("time-start", roles.start, lambda name: question.set_timing(space, start=name)),
        )
        if not (time and holds_dates(time)):
            st.selectbox(
                "Follow-up is counted in",
                list(DAYS_IN),
                None,
                placeholder="Choose its unit",
                help="The unit of the numbers in the file.",
                **required("time-unit", unit, lambda new: question.set_time_unit(space, new)),
            )
        with st.container(horizontal=True):
            st.number_input(
                "Risk within",
                0.0,
                value=None,
                step=1.0,
                format="%g",
                help="The model gives the risk of the outcome by this time, which is called the horizon.",
                **required("horizon", roles.horizon, lambda value: data.set_roles(space, horizon=value)),
            )
            st.selectbox(
                "Days, months or years",
                list(DAYS_IN),
                None,
                placeholder="As the column",
                help="It need not be the column's unit: clinml converts it.",
                **required(
                    "horizon-unit",
                    roles.horizon_unit or unit,
                    lambda new: data.set_roles(space, horizon_unit=new),
                ),
            )
        st.multiselect(
            "Which value means that they died first?",
            _competing_options(space, table, column),
            format_func=lambda label: label or "None does",
            placeholder="Such as death",
            help="Or any other end after which the outcome can no longer happen: a competing event. Other patients "
            "without the outcome count for as long as they were followed: they are censored.",
            **bind("competing", list(roles.competing), partial(question.set_competing, space)),
        )
    with right, suppress(DataError):
        _draw_incidence(space.inspection)


def _draw_incidence(inspection: Inspection) -> None:
    """Not while an answer could change it. For a horizon that too few patients reach, it ends at one that would do."""
    if any(each.code != KNOWN_AT_SCREENING for each in inspection.questions):
        return
    timing = inspection.outcome.timing if inspection.outcome else None
    target = inspection.observed.target.take(inspection.observed.is_known) if inspection.observed else None
    if timing is None or not isinstance(target, FollowUp) or not len(target):
        return
    horizon = timing.horizon if is_within_reach(target) else proposed_horizon(target, timing.unit)
    if curve := incidence(replace(target, horizon=horizon), replace(timing, horizon=horizon)):
        drawn = follow_up.incidence(curve)
        show(replace(drawn, reading=f"{drawn.reading} The study refines this first estimate.", printed=False))


def ask_question(space: Workspace, names: tuple[str, ...]) -> int:
    """The number of the question that the page is to show. What is being tried belongs to one question."""
    if not names:
        return 0

    def show(number: int) -> None:
        space.previews = replace(space.previews, question=number, threshold=None, prevalence=None)

    asked = min(space.previews.question, len(names) - 1)
    words = [capitalised(name) for name in names]
    st.selectbox(
        "Question", range(len(names)), format_func=words.__getitem__, width=220, **bind("stage-question", asked, show)
    )
    return asked
