"""The .clinml file: a ScreeningModel that can be passed on."""

import hashlib
import io
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from clinml.base.errors import StoreError
from clinml.data.outcome import Outcome
from clinml.evidence.profile import Profile
from clinml.evidence.results import FORMAT
from clinml.methods.calibration import Calibrator
from clinml.screening.model import ScreeningModel
from clinml.screening.trace import Trace
from clinml.storage.documents import json_bytes, opening, read_document, restore
from clinml.storage.estimators import check_patients, check_unzipped, dump_pipeline, load_pipeline, verify
from clinml.storage.files import write_file
from clinml.study.recipe import Threshold

_MANIFEST, _PIPELINE, _SUMS = "model.json", "pipeline.skops", "SHA256SUMS"


def _sums(members: dict[str, bytes]) -> bytes:
    return "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in members.items()).encode()


def model_bytes(model: ScreeningModel, with_patient_data: bool = False) -> bytes:
    if model.row_holders and not with_patient_data:
        raise StoreError(
            f"This model contains patients' rows, because it uses: {', '.join(model.row_holders)}. Refit it with "
            "methods that need none (clinml export STUDY --refit), or export it with the rows (--with-patient-data)."
        )
    manifest = {
        "format": FORMAT,
        "name": model.name,
        "label": model.label,
        "outcome": asdict(model.outcome),
        "inputs": [asdict(each) for each in model.inputs],
        "calibrator": asdict(model.calibrator),
        "threshold": model.threshold,
        "threshold_rule": model.threshold_rule.model_dump(),
        "profiles": [asdict(profile) for profile in model.profiles],
        "background": model.background.tolist(),
        "check_risks": model.risks(check_patients(model.background)).tolist(),
        "evidence": model.evidence,
        "row_holders": model.row_holders,
        "versions": model.versions,
        "traces": [asdict(trace) for trace in model.traces],
    }
    members = {_MANIFEST: json_bytes(manifest), _PIPELINE: dump_pipeline(model.pipeline)}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, content in {**members, _SUMS: _sums(members)}.items():
            archive.writestr(name, content)
    return file.getvalue()


def export_model(model: ScreeningModel, path: str | Path, with_patient_data: bool = False) -> None:
    """Write a .clinml file. A model that holds patients' rows is refused, unless that is asked for."""
    write_file(Path(path), model_bytes(model, with_patient_data))


def model_from_bytes(content: bytes, name: str) -> ScreeningModel:
    with opening(name, "model"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_unzipped(archive)
        manifest = read_document(archive.read(_MANIFEST), name)
        members = {member: archive.read(member) for member in (_MANIFEST, _PIPELINE)}
        if archive.read(_SUMS) != _sums(members) or len(archive.namelist()) != 3:
            raise StoreError(f"{name} has been altered since it was saved, so it is not used. Ask for a new copy.")
        profiles = restore(tuple[Profile, ...], manifest["profiles"])
        traces = restore(tuple[Trace, ...], manifest.get("traces", ())) or (Trace.from_profiles(profiles),)
        model = ScreeningModel(
            manifest["name"],
            manifest["label"],
            restore(Outcome, manifest["outcome"]),
            load_pipeline(members[_PIPELINE]),
            restore(Calibrator, manifest["calibrator"]),
            float(manifest["threshold"]),
            Threshold(**manifest["threshold_rule"]),
            profiles,
            np.array(manifest["background"], float),
            manifest["evidence"],
            tuple(manifest["row_holders"]),
            manifest["versions"],
            traces,
        )
        verify(model.risks(check_patients(model.background)), manifest["check_risks"], model.versions)
        return model


def read_model_file(path: Path) -> ScreeningModel:
    with opening(str(path), "model"):
        return model_from_bytes(path.read_bytes(), path.name)
