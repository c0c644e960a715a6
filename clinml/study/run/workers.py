"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from ipaddress import ip_address
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from clinml.base import CLUSTER, ClinmlError, Progress, collect_seldom

Result = TypeVar("Result")
MOST_DEFAULT_WORKERS = 8  # each holds its own libraries and its own copy of a fold
_SLOW_IMPORTS = ("clinml.study.run.tasks", "sklearn.ensemble")  # a worker loads them while it waits for its first task
_NICENESS = 5
_LINGER_SECONDS = 300
_WAITING: dict[tuple[int, bool], Any] = {}  # at most one idle pool of each kind; it holds no task and no data
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 30
_POLL_SECONDS = 0.1  # how soon a cancellation is noticed
_TAKE_UP_SECONDS = 1
_TAKE_UP_POLL_SECONDS = 0.0005
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


def default_jobs() -> int:
    from joblib import cpu_count

    return min(cpu_count(), MOST_DEFAULT_WORKERS)


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Ctrl-C takes effect on leaving, so that no process is left half started or half stopped."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    presses: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses:
            handler(signal.SIGINT, None)


@contextmanager
def _children_shielded() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too. Those that start in here inherit a mask that keeps it from them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it later would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int, gives_way: bool) -> None:
    """A worker never outlives its parent. The dashboard's workers give way to it, so that its pages stay quick."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops it
    collect_seldom()
    import psutil

    def watch() -> None:
        while psutil.pid_exists(parent):
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if gives_way and hasattr(os, "nice"):
        os.nice(_NICENESS)
    for module in _SLOW_IMPORTS:
        import_module(module)


def _is_private(address: str) -> bool:
    """Whether what is sent there is encrypted, or stays on this machine. Dask takes a bare address as tcp://."""
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tls", "wss", "inproc") or parts.hostname == "localhost":
            return True
        return ip_address(parts.hostname or "").is_loopback
    return False


class Workers:
    """A context that runs tasks. Processes start when they are first needed, and are killed on leaving.

    Contexts may be nested, so that several analyses share one start. With one job, tasks run in this process,
    unless ``isolated``: only another process can be stopped mid-fit.

    Parameters
    ----------
    jobs
        By default, one for each core, up to 8.
    scheduler
        The address of a Dask scheduler to run them on.
    unencrypted
        Allow patients' rows to travel without TLS to a scheduler or a worker on another machine.
    lingers
        After work that ended well, the processes wait five minutes for the next ``Workers`` that lingers.

    Examples
    --------
    >>> clinml.Workers(2).jobs
    2
    """

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        isolated: bool = False,
        lingers: bool = False,
        *,
        unencrypted: bool = False,
    ) -> None:
        self._unencrypted = unencrypted
        self._require_private([scheduler] if scheduler else [])
        self.jobs = jobs if jobs and jobs > 0 else default_jobs()
        self._scheduler = scheduler
        self._inline = self.jobs == 1 and not isolated and not scheduler
        self._isolated = isolated
        self._lingers = lingers and not scheduler
        self._depth = 0
        self._unfinished = 0
        self._exits = ExitStack()
        self._executor: Any = None
        self._failures: tuple[type[Exception], ...] = (BrokenExecutor,)

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._depth -= 1
        is_idle = failure is None and not self._unfinished
        if is_idle and self._depth:
            return
        executor, self._executor = self._executor, None
        self._unfinished = 0
        with _interrupt_deferred():
            if is_idle and self._lingers and executor and _WAITING.setdefault(self._kind, executor) is executor:
                self._exits.pop_all()
            self._exits.close()

    @property
    def are_remote(self) -> bool:
        return bool(self._scheduler)

    @property
    def _kind(self) -> tuple[int, bool]:
        return self.jobs, self._isolated

    def _require_private(self, addresses: Iterable[str]) -> None:
        if not self._unencrypted and (exposed := [each for each in addresses if not _is_private(each)]):
            raise ClinmlError(
                f"Patients' rows would travel unencrypted to {exposed[0]}. Use a tls:// address, or say that this "
                "network is trusted with them.",
                "--unencrypted",
            )

    def _start(self) -> None:
        if self._scheduler:
            self._connect(self._scheduler)
            return
        from joblib.externals.loky import ProcessPoolExecutor

        if self._lingers and (waiting := _WAITING.pop(self._kind, None)):
            self._adopt(waiting)
            with suppress(BrokenExecutor):  # one of its processes was killed while it waited
                self._submit(int).result()
                return
        with _interrupt_deferred():
            executor = ProcessPoolExecutor(
                self.jobs,
                timeout=_LINGER_SECONDS if self._lingers else None,
                initializer=_start_worker,
                initargs=(os.getpid(), self._isolated),
                env=_ONE_THREAD,
            )
            self._adopt(executor)

    def _adopt(self, executor: Any) -> None:
        self._exits.callback(executor.shutdown, kill_workers=True)
        self._executor = executor

    def _submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Any submission may start processes."""
        future: Future[Result]
        if self._scheduler:
            future = self._executor.submit(function, *arguments)
            return future
        with _interrupt_deferred(), _children_shielded():
            future = self._executor.submit(function, *arguments)
            # The pool's own thread fails if it is shut down before it has taken up a submission.
            deadline = time.monotonic() + _TAKE_UP_SECONDS
            while not (future.running() or future.done()) and time.monotonic() < deadline:
                time.sleep(_TAKE_UP_POLL_SECONDS)
        return future

    def warm_up(self) -> None:
        """Start the processes now, so that they load their libraries while this one reads the data."""
        if not (self._inline or self._scheduler or self._executor):
            self._start()
            self._submit(int)

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise ClinmlError(f"A scheduler needs Dask. {CLUSTER.advice}") from None
        try:
            client = self._exits.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClinmlError(f"No Dask scheduler with a worker answers at {address}: {error}") from error
        self._require_private(client.nthreads())
        self.jobs = sum(client.nthreads().values())
        self._executor = client.get_executor(pure=False)
        self._failures = (KilledWorker, OSError, CancelledError)

    def map(
        self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], progress: Progress
    ) -> Iterator[tuple[int, Result]]:
        """Yield each call's number and result as it finishes. Only a few calls' arguments exist at a time."""
        running: dict[Future[Result], int] = {}

        def finished() -> Iterator[tuple[int, Result]]:
            progress.check()
            for future in wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                result = future.result()
                self._unfinished -= 1
                yield running.pop(future), result

        try:
            for number, arguments in enumerate(calls):
                progress.check()
                if self._inline:
                    yield number, function(*arguments)
                    continue
                if self._executor is None:
                    self._start()
                while len(running) >= self.jobs:
                    yield from finished()
                self._unfinished += 1
                running[self._submit(function, *arguments)] = number
            while running:
                yield from finished()
        except self._failures as error:
            raise ClinmlError(
                "A worker process stopped unexpectedly, most often for lack of memory. Earlier results are kept. "
                "Try again with fewer workers or a lighter method.",
                "--jobs 1",
            ) from error
