"""Performance within groups of patients."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from clinml.data.cohort import MOST_SUBGROUPS
from clinml.data.inputs import Input, plain_number
from clinml.evidence.calibration import observed_expected
from clinml.evidence.discrimination import auc_interval
from clinml.evidence.scored import Scored

FEWEST = 10


def usual_columns(inputs: Sequence[Input]) -> list[str]:
    """Sex and age, where they are among the inputs."""
    first = {each.analyte: each.name for each in reversed(inputs)}
    return [first[kind] for kind in ("sex", "age") if kind in first]


def group_labels(values: pd.Series) -> pd.Series:
    """A category as it is; a number in thirds, cut at round values."""
    if values.dtype == float and values.nunique() > 3:
        cuts = sorted({float(plain_number(cut, 2)) for cut in values.quantile([1 / 3, 2 / 3])})
        names = [f"under {cuts[0]:g}", *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts))]
        return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=[*names, f"{cuts[-1]:g} or more"])
    return values.map(plain_number, na_action="ignore") if values.dtype == float else values


def subgroups(scored: Scored, columns: pd.DataFrame) -> list[dict[str, Any]]:
    """One entry for each group of each column. A group with under 10 patients of either outcome has no figures."""
    entries = []
    for name in columns:
        labels = group_labels(columns[name].reset_index(drop=True))
        for label, rows in list(labels.groupby(labels, observed=True).groups.items())[:MOST_SUBGROUPS]:
            part = scored[labels.index.isin(rows)]
            entry = {"column": name, "group": str(label), "rows": len(part), "events": int(part.y.sum())}
            entry["too_few"] = part.fewest_patients < FEWEST
            if not entry["too_few"]:
                entry["auc"] = auc_interval(part)
                entry["sensitivity"] = part.proportion(part.positive, part.y == 1)
                entry["specificity"] = part.proportion(~part.positive, part.y == 0)
                entry["observed_expected"] = observed_expected(part)
            entries.append(entry)
    return entries
