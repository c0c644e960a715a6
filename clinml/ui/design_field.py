"""A field of the design, which goes on showing a value that was refused."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from clinml.ui.bound import bind
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace


def design_field(space: Workspace, name: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    return bind(f"design-{name}", space.refused[name].value if name in space.refused else value, on_change)


def show_refusal(space: Workspace, *names: str) -> None:
    if reasons := [space.refused[name].reason for name in names if name in space.refused]:
        st.error(literal(" ".join(reasons)), icon=":material/error:")
