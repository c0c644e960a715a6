"""A clarification, as a question with a button for each answer."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from clinml.base import Answer, Clarification, OpenQuestions, Progress, count
from clinml.ui.state import Workspace
from clinml.ui.widgets.bound import act
from clinml.ui.widgets.text import answer as lead_with
from clinml.ui.widgets.text import literal
from clinml.ui.widgets.waiting import computed

Result = TypeVar("Result")


def ask(question: Clarification, on_answer: Callable[[Answer], object], key: str = "ask") -> None:
    """An answer that sets nothing is shown as advice. A button's key names its question, so that a second click
    cannot answer the next one."""
    st.markdown(literal(question.sentence))
    name = "-".join((key, question.code, *question.columns[:1]))
    with st.container(horizontal=True):
        for number, answer in enumerate(question.answers):
            if answer.settings:
                st.button(literal(answer.label), key=f"{name}-{number}", on_click=act(on_answer, answer))
    for answer in question.answers:
        if not answer.settings:
            st.caption(literal(answer.label))


def or_questions(work: Callable[[Progress], Result], progress: Progress) -> Result | tuple[Clarification, ...]:
    """For a background job whose questions the page is to ask."""
    try:
        return work(progress)
    except OpenQuestions as stop:
        return stop.questions


def answered(
    space: Workspace,
    name: str,
    depends_on: Any,
    work: Callable[[Progress], Result],
    on_answer: Callable[[Mapping[str, Any]], object],
) -> Result | None:
    """Like ``computed``, but it asks whatever the work needs to know."""
    found: Any = computed(space, name, depends_on, partial(or_questions, work))
    if not (isinstance(found, tuple) and isinstance(found[0], Clarification)):
        return found
    ask_first(found, on_answer)
    return None


def ask_first(questions: Sequence[Clarification], on_answer: Callable[[Mapping[str, Any]], object]) -> None:
    if questions:
        lead_with(f"clinml needs {count(len(questions), 'answer')} first.")
        with st.container(border=True):
            ask(questions[0], lambda given: on_answer(given.settings), "first")
