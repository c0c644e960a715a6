"""Python's garbage collector, in the processes that are clinml's own."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's default is 700 or 2,000


def collect_seldom() -> None:
    """Libraries load hundreds of thousands of objects, and searching those for cycles, as they load and again on
    leaving, takes a sixth of a short command."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
