"""A frozen model at another hospital, and its recalibration there."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from clinml.arrays import Bools, Floats, Ints
from clinml.clinical.units import pretty
from clinml.data.identity import find_id, group_rows, id_keys, patient_ids
from clinml.data.outcome import define_outcome
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.errors import DataError, count
from clinml.evidence.description import cohort_table
from clinml.evidence.profile import Profile
from clinml.evidence.results import Results, assess, plain
from clinml.evidence.scored import Scored
from clinml.evidence.subgroups import usual_columns
from clinml.findings import Finding
from clinml.methods.pipeline import Calibrator
from clinml.progress import Progress
from clinml.screening.batch import score_intake
from clinml.screening.intake import take_in
from clinml.screening.model import ScreeningModel, carried_evidence
from clinml.study.splits import make_folds
from clinml.study.study import Study
from clinml.study.threshold import choose_threshold

FEWEST_TO_VALIDATE = 5
FEWEST_TO_RECALIBRATE = 20
_DISTINCTIVE_VALUES = 5
_OWN_TO_THE_OLD_SITE = ("no-better-than-chance", "few-tested-events", "miscalibrated")


@dataclass(frozen=True, eq=False)
class ExternalValidation:
    """``results`` has the form of a study's results.json. ``scores`` are the raw scores of the ``scored`` rows."""

    model: ScreeningModel
    results: Results
    scored: Scored
    scores: Floats


def validate_model(
    model: ScreeningModel,
    table: Table,
    roles: Roles | None = None,
    study: Study | None = None,
    progress: Progress | None = None,
) -> ExternalValidation:
    """Apply a model to a file with outcomes. Given its study, patients who were trained on are left out."""
    roles = roles or Roles()
    intake = take_in(model, table, roles.units, roles.female)
    findings = intake.findings
    target = table[roles.outcome or model.outcome.column]
    is_redefined = roles.positive or roles.negative or roles.above or roles.below
    outcome = define_outcome(target, roles) if is_redefined else model.outcome
    events = outcome.events(target)
    id_column = _id_column(table, target, roles, study)
    ids = patient_ids(id_column, table.columns, findings) if id_column else None
    matrix = intake.matrix()
    overlap = _overlap(study, ids, matrix, findings)
    for rows, code, why in (
        (np.isnan(events), "no-outcome", "whose outcome is missing, or is a label that the model does not place"),
        (~intake.scorable, "not-scored", "that could not be scored"),
    ):
        if rows.any():
            findings.append(Finding(code, f"Left out {count(int(rows.sum()), 'row')} {why}.", limits=rows.mean() > 0.1))
    used = intake.scorable = intake.scorable & ~np.isnan(events) & ~overlap
    y, matrix = events[used].astype(np.int64), matrix[used]
    if min(np.bincount(y, minlength=2)) < FEWEST_TO_VALIDATE:
        why = " ".join(f.message for f in findings if f.code in ("no-outcome", "not-scored", "overlap", "other-unit"))
        raise DataError(
            f"Validation needs {FEWEST_TO_VALIDATE} patients with the outcome ({outcome}) and {FEWEST_TO_VALIDATE} "
            f"without, and there are {y.sum()} and {len(y) - y.sum()}. {why}".strip()
        )
    ids = None if ids is None else ids[used]
    groups = group_rows(ids, np.column_stack([c.levels[used] for c in table if c is not id_column]), findings)
    scores = score_intake(model, intake, progress)[used]
    scored = Scored(y, model.calibrator.risks(scores), np.full(len(y), model.threshold), groups)
    results = {
        "kind": "validation",
        "name": model.name,
        "created": datetime.now().astimezone().isoformat(timespec="seconds"),
        "source": table.source,
        "synthetic": model.evidence["synthetic"],
        "outcome": str(outcome),
        "file_rows": len(table),
        "rows": len(y),
        "patients": len(y) if ids is None else ids.nunique() + ids.isna().sum(),
        "events": y.sum(),
        "overlap": None if any(f.code == "overlap-not-checked" for f in findings) else overlap.sum(),
        "inputs": [
            each.name for each, values in zip(model.inputs, matrix.T, strict=True) if not np.isnan(values).all()
        ],
        "model": {"label": model.label, "ratios": model.pipeline.encoder.ratios},
        "threshold": model.threshold,
        "threshold_rule": {**model.threshold_rule.model_dump(), "text": str(model.threshold_rule)},
        **assess(scored, _age_and_sex(model, matrix), findings),
        "development": model.evidence["performance"],
        "candidates": [],
        "shift": _shift(model, matrix),
        "cohort": cohort_table(model.inputs, matrix, y),
    }
    return ExternalValidation(model, plain(results), scored, scores)


def _id_column(table: Table, target: Column, roles: Roles, study: Study | None) -> Column | None:
    if roles.id is not None:
        return table[roles.id] if roles.id else None
    trained = study.cohort.ids if study else None
    return (table.find(str(trained.name)) if trained is not None else None) or find_id(table.columns, target)


def _overlap(study: Study | None, ids: pd.Series | None, matrix: Floats, findings: list[Finding]) -> Bools:
    """The rows of patients whose ID and values match a training row, or whose values alone do and are distinctive."""
    rows = np.zeros(len(matrix), bool)
    trained = study.cohort.ids if study else None
    if study is None or not ((trained is not None and ids is not None) or _is_distinctive(study)):
        why = "a model file holds no IDs" if study is None else "there is no patient ID in both files"
        findings.append(Finding("overlap-not-checked", f"Overlap with the training patients was not checked: {why}."))
        return rows
    train = study.split(study.final_level).train
    known = study.cohort.matrix[train]
    if _is_distinctive(study):
        new, old = (pd.util.hash_pandas_object(pd.DataFrame(each).round(6), index=False) for each in (matrix, known))
        rows |= new.isin(old).to_numpy() & ((~np.isnan(matrix)).sum(axis=1) >= _DISTINCTIVE_VALUES)
    keys = pd.Series(np.nan, range(len(matrix))) if ids is None else id_keys(ids)
    if trained is not None and ids is not None:
        left, right = (
            pd.DataFrame({"id": each.to_numpy()}).dropna().reset_index()
            for each in (keys, id_keys(trained.iloc[train]))
        )
        pairs = left.merge(right, on="id")
        a, b = matrix[pairs["index_x"]], known[pairs["index_y"]]
        # The tolerance allows for a copy in other units, rounded as a laboratory would.
        rows[pairs["index_x"][(np.isclose(a, b, rtol=0.02) | np.isnan(a) | np.isnan(b)).all(axis=1)]] = True
    rows |= keys.isin(keys[rows].dropna()).to_numpy()
    if patients := int(keys[rows].nunique() + keys[rows].isna().sum()):
        findings.append(Finding("overlap", f"Left out {count(patients, 'patient')} that the model was trained on."))
    return rows


def _is_distinctive(study: Study) -> bool:
    """Whether two different patients would hardly ever have the same values."""
    return (
        pd.DataFrame(study.cohort.matrix).duplicated().mean() < 0.01 and len(study.cohort.inputs) >= _DISTINCTIVE_VALUES
    )


def _age_and_sex(model: ScreeningModel, matrix: Floats) -> pd.DataFrame:
    wanted = usual_columns(model.inputs)
    columns = {
        each.name: pd.Series(values).map(dict(enumerate(each.categories)))
        if each.categories
        else each.from_model(values)
        for each, values in zip(model.inputs, matrix.T, strict=True)
        if each.name in wanted and not np.isnan(values).all()
    }
    return pd.DataFrame(columns)


def _shift(model: ScreeningModel, matrix: Floats) -> list[dict[str, Any]]:
    """Each input here against the training rows, as a standardised difference; for a category, of the level that
    moved most."""
    entries = []
    for each, label, before, values in zip(model.inputs, model.labels, model.profiles, matrix.T, strict=True):
        now = Profile.of(each, values)
        if each.categories:
            level = int(np.abs(np.subtract(now.shares, before.shares)).argmax())
            means = np.array([before.shares[level], now.shares[level]])
            variance, shown, unit = np.mean(means * (1 - means)), 100 * means, f"% {each.categories[level]}"
        else:
            means = np.array([before.mean, now.mean])
            variance, shown, unit = (before.sd**2 + now.sd**2) / 2, each.from_model(means), pretty(each.unit)
        is_known = now.missing < 1
        entries.append(
            {
                "input": each.name,
                "label": label,
                "unit": unit,
                "training": shown[0],
                "here": shown[1] if is_known else None,
                "shift": (means[1] - means[0]) / np.sqrt(variance) if is_known and variance else None,
                "missing_training": before.missing,
                "missing_here": now.missing,
            }
        )
    return entries


def recalibrate(validation: ExternalValidation, seed: int = 0) -> ScreeningModel:
    """A new model whose calibration and threshold are learned at this site. Its figures are cross-validated."""
    model, scored, scores = validation.model, validation.scored, validation.scores
    if scored.fewest_patients < FEWEST_TO_RECALIBRATE:
        raise DataError(f"Recalibration needs at least {FEWEST_TO_RECALIBRATE} patients with each outcome.")

    def learn(rows: Ints) -> tuple[Calibrator, float]:
        calibrator = Calibrator.fit(scores[rows], scored.y[rows])
        return calibrator, choose_threshold(scored.y[rows], calibrator.risks(scores[rows]), model.threshold_rule)

    everyone, risks, thresholds = np.arange(len(scored)), np.empty(len(scored)), np.empty(len(scored))
    for fold in make_folds(scored.y, scored.groups, everyone, 10, seed):
        calibrator, thresholds[fold.test] = learn(fold.train)
        risks[fold.test] = calibrator.risks(scores[fold.test])
    lasting = [Finding(**f) for f in model.evidence["findings"] if f["code"] not in _OWN_TO_THE_OLD_SITE]
    results = assess(Scored(scored.y, risks, thresholds, scored.groups), pd.DataFrame(), lasting)
    calibrator, threshold = learn(everyone)
    return replace(
        model,
        name=f"{model.name}, recalibrated to {validation.results['source']}",
        calibrator=calibrator,
        threshold=threshold,
        evidence=carried_evidence(plain({**results, "synthetic": model.evidence["synthetic"]})),
    )
