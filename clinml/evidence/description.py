"""The cohort described: by outcome, by what is missing, and input against input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats, Ints
from clinml.clinical.units import pretty
from clinml.data.cohort import Cohort
from clinml.data.inputs import Input, display_names

MOST_CORRELATED = 25


def cohort_table(inputs: Sequence[Input], matrix: Floats, y: Ints) -> list[dict[str, Any]]:
    """For each input, in each outcome group: quartiles or category counts, and the number missing."""
    entries = []
    for position, (each, label) in enumerate(zip(inputs, display_names(inputs), strict=True)):
        entry: dict[str, Any] = {"input": each.name, "label": label, "unit": pretty(each.unit)}
        entry["categories"] = list(each.categories)
        for group, value in (("others", 0), ("events", 1)):
            values = matrix[y == value, position]
            known = values[~np.isnan(values)]
            entry[group] = {"known": len(known), "missing": len(values) - len(known)}
            if each.categories:
                entry[group]["counts"] = np.bincount(known.astype(int), minlength=len(each.categories)).tolist()
            elif len(known):
                entry[group]["quartiles"] = each.from_model(np.quantile(known, [0.25, 0.5, 0.75])).tolist()
        entries.append(entry)
    return entries


def histogram(groups: dict[str, Floats], bins: int = 24) -> pd.DataFrame:
    """The share of each group in common bins over the middle 99% of the values. ``x`` is a bin's centre."""
    pooled = np.concatenate(list(groups.values()))
    pooled = pooled[~np.isnan(pooled)]
    low, high = np.quantile(pooled, [0.005, 0.995])
    edges = np.histogram_bin_edges([low, high], bins)
    if not (pooled % 1).any():  # whole numbers need bins of a whole width, or the bars would alternate
        width = max(1, round((high - low) / bins))
        edges = np.arange(np.floor(low) - 0.5, high + width + 0.5, width)
    shares = {
        name: np.histogram(v[~np.isnan(v)], edges)[0] / max((~np.isnan(v)).sum(), 1) for name, v in groups.items()
    }
    return pd.DataFrame({"x": (edges[:-1] + edges[1:]) / 2, **shares})


def distribution(cohort: Cohort, each: Input) -> pd.DataFrame:
    """One input by outcome, in the file's unit."""
    groups = {name: cohort.frame[each.name][cohort.y == value] for name, value in (("others", 0), ("events", 1))}
    if not each.categories:
        return histogram({name: values.to_numpy(float) for name, values in groups.items()})
    shares = {name: values.value_counts(normalize=True).reindex(each.categories) for name, values in groups.items()}
    return pd.DataFrame(shares).fillna(0).rename_axis("x").reset_index()


def correlations(cohort: Cohort) -> pd.DataFrame:
    """Correlations between the ranks of the numeric inputs; of many inputs, the 25 most correlated with another."""
    frame = pd.DataFrame(cohort.matrix[:: 1 + len(cohort) // 5_000], columns=display_names(cohort.inputs))
    table = frame.loc[:, [not each.categories for each in cohort.inputs]].rank().corr(min_periods=10)
    strongest = table.abs().where(~np.eye(len(table), dtype=bool)).max().fillna(0).nlargest(MOST_CORRELATED)
    keep = table.columns[table.columns.isin(strongest.index)]
    return table.loc[keep, keep]
