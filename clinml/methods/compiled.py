"""Compiling a loop with numba. Importing this takes about half a second, so it is put off until a loop is needed."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The machine code is cached beside the source, else in the user's cache folder, else made in each process."""
    try:
        return njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # there is nowhere to write
        return njit(nogil=True, error_model="numpy")(function)
