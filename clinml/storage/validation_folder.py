"""An external validation as a folder. It holds summary figures only."""

from pathlib import Path

from clinml.base.errors import StoreError
from clinml.evidence.results import Results
from clinml.storage.documents import json_bytes, opening, read_document
from clinml.storage.files import write_folder


def save_validation(results: Results, folder: Path) -> None:
    write_folder(folder, {"results.json": json_bytes(results)})


def load_validation(folder: Path) -> Results:
    with opening(str(folder), "validation"):
        results = read_document((folder / "results.json").read_bytes(), str(folder))
        if results["kind"] != "validation":
            raise StoreError(f"{folder} is a study, not the output of 'clinml validate'.")
        return results
