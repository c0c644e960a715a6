"""Performance within groups of patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, permutations

import numpy as np
import pandas as pd

from clinml.base import Ints
from clinml.data.columns import MOST_SUBGROUPS, Input, plain_number
from clinml.data.values import rare_labels
from clinml.evidence.masking import MASKED, Cell, masked
from clinml.evidence.metrics.calibration import observed_expected
from clinml.evidence.metrics.discrimination import auc_interval
from clinml.evidence.metrics.scored import Interval, Scored, Tested

FEWEST = 10
CLEAR_GAP = 0.1  # in sensitivity or specificity
_FEWEST_IN_A_GAP = 20  # rows with each outcome
LONE = "(labels that very few patients have)"


@dataclass(frozen=True)
class Subgroup:
    """A group with under 10 patients of either outcome is ``too_few``, and has no figures."""

    column: str
    group: str
    rows: int
    events: int
    too_few: bool
    auc: Interval | None = None
    sensitivity: Interval | None = None
    specificity: Interval | None = None
    observed_expected: Interval | None = None
    unanswered: int = 0  # rows that left follow-up before the horizon


@dataclass(frozen=True)
class MaskedSubgroup:
    """A group with its counts of each outcome as they may be shown."""

    group: Subgroup
    events: Cell
    others: Cell

    @property
    def is_hidden(self) -> bool:
        return self.events.is_hidden or self.others.is_hidden


def usual_columns(inputs: Sequence[Input]) -> list[str]:
    """Sex, age and education, where they are among the inputs."""
    first = {input.analyte: input.name for input in reversed(inputs)}
    return [first[kind] for kind in ("sex", "age", "education") if kind in first]


def group_labels(values: pd.Series) -> pd.Series:
    """A category as it is; a number in thirds, cut at round values."""
    if values.dtype == float and values.nunique() > 3:
        cuts = sorted({float(plain_number(cut, 2)) for cut in values.quantile([1 / 3, 2 / 3])})
        names = [f"under {cuts[0]:g}", *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts))]
        return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=[*names, f"{cuts[-1]:g} or more"])
    return values.map(plain_number, na_action="ignore") if values.dtype == float else values


def _pool_lone(labels: pd.Series, patients: Ints) -> pd.Series:
    """A label that very few patients have may be a name or a note. The ranges of a number are neither."""
    if isinstance(labels.dtype, pd.CategoricalDtype) and labels.cat.ordered:
        return labels
    holders = pd.Series(patients).groupby(labels, observed=True).nunique()
    lone = rare_labels(holders.to_dict())
    return labels.astype("category").cat.add_categories(LONE).mask(labels.isin(lone), LONE) if len(lone) else labels


def subgroups(scored: Scored, columns: pd.DataFrame) -> list[Subgroup]:
    """One for each group of each column."""
    groups = []
    for name in columns:
        labels = _pool_lone(group_labels(columns[name].reset_index(drop=True)), scored.groups)
        for label, rows in list(labels.groupby(labels, observed=True).groups.items())[:MOST_SUBGROUPS]:
            groups.append(_subgroup(name, str(label), scored[labels.index.isin(rows)]))
    return groups


def clear_gaps(groups: Sequence[Subgroup]) -> list[tuple[Subgroup, Subgroup]]:
    """For each column that has one, the two groups furthest apart in a rate, whose intervals do not even meet."""

    def gap(pair: tuple[Subgroup, ...]) -> float:
        rates = ((pair[0].sensitivity, pair[1].sensitivity), (pair[0].specificity, pair[1].specificity))
        return max((b.value - a.value for a, b in rates if a and b and a.high < b.low), default=0.0)

    gaps = []
    for _, members in groupby(groups, key=lambda group: group.column):
        large = [
            each for each in members if min(each.events, each.rows - each.events - each.unanswered) >= _FEWEST_IN_A_GAP
        ]
        widest = max(permutations(large, 2), key=gap, default=None)
        if widest and gap(widest) >= CLEAR_GAP:
            gaps.append((widest[0], widest[1]))
    return gaps


def masked_subgroups(groups: Sequence[Subgroup], tested: Tested, both_sides: bool = False) -> list[MaskedSubgroup]:
    """``both_sides`` is for a later question on stages. The first question's table gives each group's size, so one
    count would give away the other."""
    shown = []
    for _, own in groupby(groups, key=lambda group: group.column):
        members = list(own)
        events = _masked_counts([group.events for group in members], tested.events)
        others = _masked_counts(
            [group.rows - group.events - group.unanswered for group in members],
            tested.rows - tested.events - tested.unanswered,
        )
        for group, with_it, without in zip(members, events, others, strict=True):
            cells = [with_it, without]
            if both_sides and any(cell.is_hidden for cell in cells):
                cells = [cell if cell.is_hidden else Cell(MASKED, cell.least) for cell in cells]
            shown.append(MaskedSubgroup(group, *cells))
    return shown


def _masked_counts(counts: list[int], total: int) -> list[Cell]:
    return masked(counts, missing=total - sum(counts))


def _subgroup(column: str, label: str, scored: Scored) -> Subgroup:
    event = scored.question.answered(1)
    if scored.fewest_patients < FEWEST:
        return Subgroup(
            column, label, len(scored), int(event.sum()), too_few=True, unanswered=scored.question.unanswered
        )
    return Subgroup(
        column,
        label,
        len(scored),
        int(event.sum()),
        too_few=False,
        auc=auc_interval(scored),
        sensitivity=scored.by_decision.proportion(scored.positive, event),
        specificity=scored.by_decision.proportion(~scored.positive, ~event),
        observed_expected=observed_expected(scored),
        unanswered=scored.question.unanswered,
    )
