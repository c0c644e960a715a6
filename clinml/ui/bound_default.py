"""Bound widgets for a page that background work keeps redrawing.

``bind`` sends a widget its value once. If the page is drawn again at once, a browser misses that, and reports the
widget's default as a change. Here the value is the default, and a value that the user did not enter gets a new widget.
"""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from clinml.ui.bound import act

Action = Callable[[Any], object]


def _keywords(name: str, value: Any, on_change: Action) -> dict[str, Any]:
    record = f"shown-{name}"
    number, shown = st.session_state.get(record, (0, value))
    if shown != value:
        number += 1
    st.session_state[record] = (number, value)
    key = f"{name}-{number}"

    def entered() -> None:
        st.session_state[record] = (number, st.session_state[key])
        on_change(st.session_state[key])

    return {"key": key, "on_change": act(entered)}


def holding(name: str, value: Any, on_change: Action) -> dict[str, Any]:
    """The keywords for a checkbox, or a field of text, a number or a date."""
    return {"value": value, **_keywords(name, value, on_change)}


def one_of(name: str, options: Iterable[Any], value: Any, on_change: Action) -> dict[str, Any]:
    """The keywords for a selectbox. None is offered as ''."""
    listed = ["" if each is None else each for each in dict.fromkeys([*options, value])]
    keywords = _keywords(name, value or "", lambda new: on_change(new or None))
    return {"options": listed, "index": listed.index(value or ""), **keywords}


def some_of(name: str, options: Iterable[str], values: Iterable[str], on_change: Action) -> dict[str, Any]:
    """The keywords for a multiselect."""
    chosen = list(values)
    return {
        "options": list(dict.fromkeys([*options, *chosen])),
        "default": chosen,
        **_keywords(name, chosen, on_change),
    }
