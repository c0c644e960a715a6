"""Widgets that hold no state of their own: each shows a value of the workspace, and calls an action when it is used."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from clinml.ui.job import explain_failure

WORKSPACE = "workspace"
_ABSENT = object()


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
    if st.session_state.get(key, _ABSENT) != value:  # setting it anyway would overwrite what is being typed
        st.session_state[key] = value
    return {"key": key, "on_change": act(lambda: on_change(st.session_state[key]))}
