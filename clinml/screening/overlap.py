"""Which patients of a validation file the model was trained on."""

import numpy as np
import pandas as pd

from clinml.arrays import Bools, Floats
from clinml.data.identity import id_keys
from clinml.errors import count
from clinml.findings import Finding
from clinml.study.study import Study

_DISTINCTIVE_VALUES = 5


def trained_on(study: Study | None, ids: pd.Series | None, matrix: Floats, findings: list[Finding]) -> Bools:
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
