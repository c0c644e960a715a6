"""One user's saved studies. A study's name is text in its record, and never becomes a path."""

import secrets
import shutil
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from clinml.base.errors import StoreError
from clinml.base.records import restore
from clinml.evidence.results import StudyResults
from clinml.storage.documents import opening, read_document
from clinml.storage.files import PARTIAL
from clinml.storage.migration import records as migration
from clinml.storage.study_folder import RECORD, save_study
from clinml.study.study import Study

_ABANDONED_AFTER = 120  # seconds without a write


@dataclass(frozen=True)
class Saved:
    """``results`` is None where they cannot be read."""

    folder: Path
    results: StudyResults | None


@dataclass(frozen=True)
class Library:
    root: Path

    def add(self, study: Study) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Could not create {self.root}: {error.strerror}.") from error
        save_study(study, self.root / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")

    def studies(self) -> list[Saved]:
        """Newest first."""
        folders = [record.parent for record in self.root.glob(f"*/{RECORD}") if not record.parent.name.startswith(".")]
        saved = [Saved(folder, _results(folder)) for folder in folders]
        return sorted(saved, key=lambda each: each.results.created if each.results else "", reverse=True)

    def delete(self, folder: Path) -> None:
        """Delete a study with its patient rows."""
        if folder.parent != self.root or not (folder / RECORD).is_file():
            raise StoreError(f"{folder} is not one of your saved studies.")
        try:
            shutil.rmtree(folder.rename(self.root / f"{PARTIAL}{secrets.token_hex(4)}"))
        except OSError as error:
            raise StoreError(f"Could not delete {folder}: {error.strerror}.") from error

    def clear_interrupted(self) -> int:
        """Remove what a save left behind when it was killed, since that holds patient rows. Returns how many."""
        left = [
            path for path in self.root.glob(f"{PARTIAL}*/") if time.time() - path.stat().st_mtime > _ABANDONED_AFTER
        ]
        for path in left:
            shutil.rmtree(path, ignore_errors=True)
        return len(left)


def _results(folder: Path) -> StudyResults | None:
    try:
        with opening(str(folder), "study"):
            document = read_document((folder / "results.json").read_bytes(), str(folder))
            return restore(StudyResults, migration.results(document))
    except StoreError:
        return None
