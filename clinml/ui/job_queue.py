"""A shared server runs only so many jobs at once. The rest wait in their order of arrival."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from clinml.base.errors import count
from clinml.base.progress import Progress

_DEFAULT_JOBS = 2  # each can use every core, so more only slows all of them, and fills the memory
_LOOK_AGAIN = 0.2  # seconds, so that Cancel is noticed


class JobQueue:
    def __init__(self, most: int) -> None:
        self._most = most
        self._line: list[object] = []
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, progress: Progress) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                self._line.append(ticket)
                while (place := self._line.index(ticket)) >= self._most:
                    progress.update(0, f"Waiting for the server: {count(place, 'job')} ahead of yours")
                    self._changed.wait(_LOOK_AGAIN)
            progress.started = time.monotonic()
            progress.update(0, "Starting")
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()


SHARED_QUEUE = JobQueue(max(1, int(os.environ.get("CLINML_MOST_JOBS") or _DEFAULT_JOBS)))
