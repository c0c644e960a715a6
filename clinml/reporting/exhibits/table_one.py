"""Table 1: each input in all patients, and in each group of the outcome."""

from collections.abc import Sequence

import numpy as np

from clinml.clinical import with_unit
from clinml.data import Cohort
from clinml.data.columns import Input, display_names, plain_number
from clinml.evidence import HOW_TO_READ, MASKED, SMALL, is_small, masked
from clinml.evidence.cohort import GroupSummary, category_words, group_summary
from clinml.reporting.charts import Exhibit, percent, table_of
from clinml.reporting.exhibits.cohort import hides_missing

ALL = "All"


def _quartiles(group: GroupSummary) -> str:
    if group.known < SMALL:
        return "too few"
    low, median, high = (plain_number(value) for value in group.quartiles)
    return f"{median} ({low} to {high})"


def _count_texts(cells: Sequence[int | str], group: GroupSummary, hides_shares: bool) -> list[str]:
    shares = group.shares or [count / max(group.known, 1) for count in group.counts]
    return [
        cell if isinstance(cell, str) else f"{cell:,}" if hides_shares else f"{cell:,} ({percent(share)})"
        for cell, share in zip(cells, shares, strict=True)
    ]


def _covered(counts: Sequence[int | str], groups: Sequence[Sequence[int | str]]) -> list[int | str]:
    """The counts, without those of a category that any of the groups hides."""
    is_hidden = [any(isinstance(cell, str) for cell in cells) for cells in zip(*groups, strict=True)]
    return [MASKED if hide and isinstance(own, int) else own for own, hide in zip(counts, is_hidden, strict=True)]


def _category_columns(everyone: GroupSummary, groups: list[GroupSummary], are_stages: bool) -> list[list[str]]:
    """A total is shown only where all of its parts are, so it tells nothing new. Nor does a percentage: there is none
    where the number of known values is hidden. Other tables give the sum of the worse stages, which therefore hide
    their counts together."""
    shown = [[cell.shown for cell in masked(group.counts, group.missing)] for group in groups]
    hides = [hides_missing(group) for group in groups]
    if are_stages:
        shown[1:] = [_covered(counts, shown[1:]) for counts in shown[1:]]
        hides[1:] = [any(hides[1:])] * len(hides[1:])
    columns = zip([everyone, *groups], [_covered(everyone.counts, shown), *shown], [any(hides), *hides], strict=True)
    return [_count_texts(cells, group, hide) for group, cells, hide in columns]


def _rows(each: Input, label: str, summaries: list[GroupSummary], are_stages: bool) -> list[tuple[str, ...]]:
    if not each.categories:
        return [(with_unit(label, each.unit), *map(_quartiles, summaries))]
    names = [f"{label}: {category}" for category in category_words(each)]
    return list(zip(names, *_category_columns(summaries[0], summaries[1:], are_stages), strict=True))


def characteristics(cohort: Cohort, positions: Sequence[int] | None = None) -> Exhibit:
    """By default, of every input."""
    groups = {ALL: np.ones(len(cohort), bool), **cohort.outcome.groups(cohort.target)}
    weights = cohort.target.sampling.weights
    rows = []
    labels = display_names(cohort.inputs)
    for at in range(len(labels)) if positions is None else sorted(positions):
        each, label, values = cohort.inputs[at], labels[at], cohort.matrix[:, at]
        summaries = [
            group_summary(each, values[own], None if weights is None else weights[own]) for own in groups.values()
        ]
        rows += _rows(each, label, summaries, bool(cohort.outcome.class_names))
    sizes = {name: int(own.sum()) for name, own in groups.items()}
    headings = {f"{name} ({size:,})": size for name, size in sizes.items()}
    table = table_of(rows, "Input", *headings).drop(columns=[name for name in headings if is_small(headings[name])])
    reading = f"{HOW_TO_READ['cohort']} Counts under {SMALL} are masked, and so are those that would reveal them."
    reading += " It counts visits, not people." if cohort.patients < len(cohort) else ""
    reading += "" if weights is None else " Counts are of the sample; all else is weighted by the survey's weights."
    return Exhibit("cohort", "Characteristics of the patients", reading, table)
