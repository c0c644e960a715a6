"""Writes that either happen whole or leave the old file as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from clinml.base.errors import StoreError

PARTIAL = ".partial-"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise StoreError(f"Could not write {path}: {cause}. What was saved before is unchanged.") from error


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that only its owner can read, and that takes the place of ``path`` once it is complete."""
    with _explained(path):
        if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=PARTIAL)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)


def require_free(folder: Path) -> None:
    """Refuse a place that already holds something."""
    with _explained(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise StoreError(f"{folder} already exists, and is never overwritten. Choose another name, or delete it.")


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Create a folder that only its owner can read. It appears with all of its files, or not at all."""
    require_free(folder)
    with _explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent, prefix=PARTIAL))
        try:
            for name, content in files.items():
                with open(partial / name, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            if folder.exists():
                folder.rmdir()
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def replace_files(folder: Path, files: dict[str, bytes]) -> None:
    """Write every file in full before any takes its place, so that a full disk changes nothing."""
    with ExitStack() as pending:
        for name, content in reversed(files.items()):
            file = pending.enter_context(atomic_file(folder / name))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
