"""Widgets that hold no state of their own: each shows a value of the workspace, and calls an action when it is used."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import streamlit as st

from clinml.ui.job import explain_failure

WORKSPACE = "workspace"
_ABSENT = object()
_EMPTY: tuple[object, ...] = (None, "", [])  # a new widget shows these by itself, so they are never sent again
_SENT = "values-sent"  # when each widget was last given a value
_TO_RESEND = "values-to-resend"
_TIME_TO_MOUNT = 5  # seconds that a browser may need before a new widget takes its value


def act(action: Callable[..., object], *arguments: Any, **keywords: Any) -> Callable[[], None]:
    """A widget's callback. If the action fails, the top of the page says why."""

    def callback() -> None:
        space = st.session_state[WORKSPACE]
        space.problem = None
        try:
            action(*arguments, **keywords)
        except Exception as error:  # noqa: BLE001  (no page shows a traceback)
            space.problem = explain_failure(error)

    return callback


def bind(key: str, value: Any, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The keywords that make a widget show ``value``, and give what the user enters to ``on_change``."""
    to_resend = st.session_state.get(_TO_RESEND, set())
    shown = st.session_state.get(key, _ABSENT)
    if key in to_resend or shown != value:  # always would overwrite what is being typed
        st.session_state[key] = value
        to_resend.discard(key)
        if shown is not _ABSENT or not (value is False or value in _EMPTY):
            st.session_state.setdefault(_SENT, {})[key] = time.monotonic()
    return {"key": key, "on_change": act(lambda: on_change(st.session_state[key]))}


def one_of(key: str, options: Iterable[Any], value: Any, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """``bind`` for a selectbox whose options may lack its value. None is offered as ''."""
    listed = ["" if each is None else each for each in dict.fromkeys([*options, value])]
    listed.sort(key=bool)  # a new selectbox shows its first option
    return {"options": listed, **bind(key, value or "", lambda new: on_change(new or None))}


def some_of(key: str, options: Iterable[str], values: list[str], on_change: Callable[[Any], object]) -> dict[str, Any]:
    """``bind`` for a multiselect whose options may lack its values."""
    return {"options": list(dict.fromkeys([*options, *values])), **bind(key, values, on_change)}


def redraw() -> NoReturn:
    """Run the page again without the user's doing. Values that were only just sent are sent again: a browser that had
    not yet taken them would report the widgets' defaults as the user's changes."""
    since = time.monotonic() - _TIME_TO_MOUNT
    st.session_state[_TO_RESEND] = {key for key, sent in st.session_state.get(_SENT, {}).items() if sent > since}
    st.rerun()
