"""The cohort described: by outcome, by what is missing, and input against input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from clinml.base import Floats
from clinml.clinical import pretty
from clinml.data import Cohort
from clinml.data.columns import Input, display_names
from clinml.data.outcome import Question
from clinml.evidence.cohort.categories import category_words

MOST_CORRELATED = 25
_MOST_ROWS = 5_000  # enough for correlations to about two decimals


@dataclass(frozen=True)
class GroupSummary:
    """One input in one outcome group: the ``counts`` of its categories, or its ``quartiles`` in the file's unit.
    In a survey, the quartiles are weighted, and so are the categories' ``shares``."""

    known: int
    missing: int
    counts: tuple[int, ...] = ()
    quartiles: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()


@dataclass(frozen=True)
class InputSummary:
    input: str
    label: str
    unit: str
    categories: tuple[str, ...]
    others: GroupSummary
    events: GroupSummary


def cohort_table(inputs: Sequence[Input], matrix: Floats, question: Question) -> list[InputSummary]:
    return [
        InputSummary(
            input.name,
            label,
            pretty(input.unit),
            category_words(input),
            others=group_summary(input, values[question.answered(0)]),
            events=group_summary(input, values[question.answered(1)]),
        )
        for input, label, values in zip(inputs, display_names(inputs), matrix.T, strict=True)
    ]


def group_summary(input: Input, values: Floats, weights: Floats | None = None) -> GroupSummary:
    known = values[~np.isnan(values)]
    weights = None if weights is None else weights[~np.isnan(values)]
    missing = len(values) - len(known)
    if input.categories:
        counts, sums = (np.bincount(known.astype(int), each, len(input.categories)) for each in (None, weights))
        shares = () if weights is None else tuple((sums / (sums.sum() or 1)).tolist())
        return GroupSummary(len(known), missing, counts=tuple(counts.tolist()), shares=shares)
    if not len(known):
        return GroupSummary(0, missing)
    method: Literal["linear", "inverted_cdf"] = "linear" if weights is None else "inverted_cdf"
    quartiles = input.from_model(np.quantile(known, [0.25, 0.5, 0.75], method=method, weights=weights))
    return GroupSummary(len(known), missing, quartiles=tuple(quartiles.tolist()))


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


def distribution(cohort: Cohort, input: Input) -> pd.DataFrame:
    """One input by outcome, in the file's unit."""
    question = cohort.target.question
    values = cohort.frame[input.name]
    groups = {"others": values[question.answered(0)], "events": values[question.answered(1)]}
    if not input.categories:
        return histogram({name: values.to_numpy(float) for name, values in groups.items()})
    shares = {name: values.value_counts(normalize=True).reindex(input.categories) for name, values in groups.items()}
    return pd.DataFrame(shares).set_axis(list(category_words(input))).fillna(0).rename_axis("x").reset_index()


def correlations(cohort: Cohort) -> pd.DataFrame:
    """Correlations between the ranks of the numeric inputs; of many inputs, the 25 most correlated with another."""
    frame = pd.DataFrame(cohort.matrix[:: 1 + len(cohort) // _MOST_ROWS], columns=display_names(cohort.inputs))
    table = frame.loc[:, [not input.categories for input in cohort.inputs]].rank().corr(min_periods=10)
    strongest = table.abs().where(~np.eye(len(table), dtype=bool)).max().fillna(0).nlargest(MOST_CORRELATED)
    keep = table.columns[table.columns.isin(strongest.index)]
    return table.loc[keep, keep]
