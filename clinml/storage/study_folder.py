"""A study as a folder. study.json is the record; results.json, recipe.toml and predictions.csv are made from it."""

import hashlib
import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.errors import StoreError
from clinml.base.findings import Finding
from clinml.data.cohort import Cohort
from clinml.data.hindsight import Doubt
from clinml.data.inputs import Input
from clinml.data.outcome import Outcome
from clinml.data.roles import Roles
from clinml.data.spreadsheet import csv_bytes
from clinml.data.table import ReadOptions
from clinml.evidence.results import FORMAT, study_results
from clinml.screening.model import ScreeningModel, screening_model
from clinml.storage.documents import json_bytes, opening, read_document, restore
from clinml.storage.estimators import check_patients, dump_pipeline, load_pipeline, verify
from clinml.storage.files import replace_files, write_folder
from clinml.storage.model_file import read_model_file
from clinml.study.candidate import Candidate
from clinml.study.recipe import Recipe
from clinml.study.study import Entry, Study

RECORD = "study.json"


def _pipeline_name(study: Study) -> str:
    """Each candidate has its own file, so that picking another never leaves the record without its pipeline."""
    return f"pipeline-{list(study.entries).index(study.chosen) + 1}.skops"


def _tables(study: Study) -> dict[str, bytes]:
    cohort = study.cohort
    ids = {} if cohort.ids is None else {"id": cohort.ids}
    if cohort.persons is not None:
        ids["person"] = cohort.persons
    tables = {
        "data": cohort.frame,
        "rows": pd.DataFrame({"row": cohort.rows, "outcome": cohort.y, "group": cohort.groups, **ids}),
        "scores": study.scores,
        "baselines": study.baselines,
    }
    return {f"{name}.parquet": table.to_parquet(index=False) for name, table in tables.items()}


def _record(study: Study, digests: dict[str, str]) -> dict[str, Any]:
    cohort, model = study.cohort, screening_model(study)
    return {
        "format": FORMAT,
        "name": study.name,
        "created": study.created,
        "versions": study.versions,
        "digest": cohort.digest,
        "files": digests,
        "cohort": {
            "source": cohort.source,
            "inputs": [asdict(each) for each in cohort.inputs],
            "outcome": asdict(cohort.outcome),
            "id": None if cohort.ids is None else cohort.ids.name,
            "file_rows": cohort.file_rows,
            "findings": [asdict(finding) for finding in cohort.findings],
            "roles": asdict(cohort.roles),
            "options": asdict(cohort.options),
            "doubts": [asdict(doubt) for doubt in cohort.doubts],
        },
        "recipe": study.recipe.model_dump(exclude_none=True),
        "splits": study.split_labels,
        "entries": {
            name: {
                "choices": entry.candidate.choices,
                "parameters": entry.candidate.parameters,
                "tuned": {level: candidate.parameters for level, candidate in entry.tuned.items()},
                "training": entry.training,
                "notes": entry.notes,
                "error": entry.error,
            }
            for name, entry in study.entries.items()
        },
        "pipeline": _pipeline_name(study),
        "background": model.background.tolist(),
        "check_scores": study.pipeline.scores(check_patients(model.background)).tolist(),
        "findings": [asdict(finding) for finding in study.findings],
        "validations": study.validations,
        "author_notes": study.author_notes,
    }


def _with_record(study: Study, files: dict[str, bytes], known: dict[str, str]) -> dict[str, bytes]:
    digests = known | {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return files | {
        RECORD: json_bytes(_record(study, digests)),
        "results.json": json_bytes(study_results(study)),
        "predictions.csv": csv_bytes(study.predictions),
        "recipe.toml": study.recipe.to_toml().encode(),
    }


def save_study(study: Study, folder: str | Path) -> None:
    """Write the study to a new folder that only its owner can read. An existing one is never overwritten."""
    files = _tables(study) | {_pipeline_name(study): dump_pipeline(study.pipeline)}
    write_folder(Path(folder), _with_record(study, files, {}))
    study.folder = Path(folder)


def update_study(study: Study) -> None:
    """Save a change of name, threshold, candidate, notes or validations to the study's own folder."""
    if study.folder is None:
        return
    with opening(str(study.folder), "study"):
        saved = read_document((study.folder / RECORD).read_bytes(), str(study.folder))
    if (saved["digest"], saved["created"]) != (study.cohort.digest, study.created):
        raise StoreError(f"{study.folder} now holds another study, so this change was not saved.")
    name = _pipeline_name(study)
    files = {} if name in saved["files"] else {name: dump_pipeline(study.pipeline)}
    replace_files(study.folder, _with_record(study, files, saved["files"]))


def load_study(folder: str | Path) -> Study:
    folder = Path(folder)
    with opening(str(folder), "study"):
        if not (folder / RECORD).is_file():
            raise StoreError(f"{folder} is not a study folder: it has no {RECORD}.")
        record = read_document((folder / RECORD).read_bytes(), str(folder))

        def read(name: str) -> bytes:
            content = (folder / Path(name).name).read_bytes()
            if hashlib.sha256(content).hexdigest() != record["files"][name]:
                raise StoreError(f"{name} in {folder} has changed since the study was saved. Restore it from a backup.")
            return content

        data, rows, scores, baselines = (
            pd.read_parquet(io.BytesIO(read(f"{name}.parquet"))) for name in ("data", "rows", "scores", "baselines")
        )
        pipeline = load_pipeline(read(record["pipeline"]))
        checks = check_patients(np.array(record["background"], float))
        verify(pipeline.scores(checks), record["check_scores"], record["versions"])
        return Study(
            record["name"],
            record["created"],
            _cohort(record["cohort"], data, rows),
            Recipe(**record["recipe"]),
            record["splits"],
            {name: _entry(**entry) for name, entry in record["entries"].items()},
            scores,
            baselines,
            pipeline,
            restore(list[Finding], record["findings"]),
            record["versions"],
            record["validations"],
            record["author_notes"],
            folder,
        )


def _cohort(record: dict[str, Any], data: pd.DataFrame, rows: pd.DataFrame) -> Cohort:
    return Cohort(
        record["source"],
        restore(tuple[Input, ...], record["inputs"]),
        restore(Outcome, record["outcome"]),
        data,
        rows["outcome"].to_numpy(),
        rows["row"].to_numpy(),
        rows["group"].to_numpy(),
        rows["id"].rename(record["id"]) if record["id"] else None,
        record["file_rows"],
        restore(list[Finding], record["findings"]),
        restore(Roles, record["roles"]),
        restore(ReadOptions, record["options"]),
        restore(tuple[Doubt, ...], record.get("doubts", ())),
        rows.get("person"),
    )


def _entry(choices: dict[str, str], parameters: Any, tuned: dict[str, Any], **rest: Any) -> Entry:
    points = {int(level): Candidate.of(choices, point) for level, point in tuned.items()}
    return Entry(Candidate.of(choices, parameters), points, **rest)


def load_model(path: str | Path) -> ScreeningModel:
    """The model in a study folder or a .clinml file."""
    return screening_model(load_study(path)) if Path(path).is_dir() else read_model_file(Path(path))
