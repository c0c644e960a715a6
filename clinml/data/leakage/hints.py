"""What values alone suggest of a column: that it is a follow-up time, or a second outcome. Each is only a question."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr

from clinml.base import Bools, Floats, Ints
from clinml.data.columns import AuditedColumn
from clinml.data.leakage.doubt import MOST_STATES, AuditedTable, Hint
from clinml.data.leakage.later import FEWEST_TIMES, may_be_time
from clinml.data.outcome import Pair, time_shapes

_FEWEST_UNNAMED_TIMES = 25  # scales of function also start at zero, and are low in those who fare badly
_MOST_ZEROS = 0.05  # receptor levels and doses are often exactly zero, and times hardly ever
# Pairs are first compared on a few rows, and only each column's closest partners on more. That keeps the search
# about linear in the size of the table.
_SCREENED_ROWS = 120
_COMPARED_ROWS = 4_000
_MOST_PARTNERS = 6
_SUMMARY_WORDS = {"min", "max", "lowest", "highest", "mean", "worst", "peak"}
_SOONER_AUC = 0.6  # by which a time is shorter with the outcome
_MOST_SLIPS = 0.03  # of the rows: real files have a few mistyped dates
_LOOSELY_FROM_ZERO = 0.6  # lowest tenth over median, where something else already suggests a time
_MOST_LABELS = 20
# An implication has next to no exceptions, where chance would give many, and a strong risk factor some.
_MOST_EXCEPTIONS = 0.02  # of those that chance would give
_LARGEST_CHANCE = 1e-4
_LEAST_ODDS_RATIO = 25


def find_hints(table: AuditedTable) -> dict[str, Hint]:
    """No rule reads another's result. A strong hint goes before a weak one."""
    amounts = [column for column in table.columns if may_be_time(column)]
    varied = [column for column in amounts if not column.is_recognised and column.distinct >= FEWEST_TIMES]
    found = [*_paired_times(table, varied), *_later_ages(table, amounts), *_single_times(table, varied)]
    found += [*_within_follow_up(table, varied), *_second_outcomes(table)]
    hints: dict[str, Hint] = {}
    for hint in sorted(found, key=lambda hint: not hint.is_strong):
        hints.setdefault(hint.column, hint)
    return hints


def _is_often_zero(values: Floats) -> bool:
    return bool(np.count_nonzero(values == 0) > _MOST_ZEROS * len(time_shapes.known(values)))


def _sample(column: AuditedColumn, rows: int) -> Floats:
    return column.amounts[:: 1 + len(column.amounts) // rows]


def _pair(lower: AuditedColumn, upper: AuditedColumn) -> Pair:
    return Pair.of(_sample(lower, _COMPARED_ROWS), _sample(upper, _COMPARED_ROWS))


def _single_times(table: AuditedTable, varied: list[AuditedColumn]) -> Iterator[Hint]:
    """A score of function has the same shape, so the hint is weak where the header names something else."""
    y = table.y
    for column in varied if y is not None else ():
        header, values = table.headers[column.name], column.amounts
        if header.says_before or np.nanmin(values) < 0 or _is_often_zero(values) or y is None:
            continue
        if column.distinct < _FEWEST_UNNAMED_TIMES and not header.says_time:
            continue
        for happened in (y, 1 - y):  # the outcome may mark the survivors
            with_event, without = (time_shapes.known(values[happened == side]) for side in (1, 0))
            if (
                len(without) >= time_shapes.FEWEST_ROWS
                and time_shapes.starts_from_zero(with_event, _LOOSELY_FROM_ZERO)
                and ((header.says_time and happened is y) or time_shapes.has_hard_end(without, most=0.55))
                and time_shapes.is_shorter(values, happened, _SOONER_AUC)
            ):
                is_strong = header.says_duration or header.is_bare_code
                yield Hint(column.name, "it looks like a length of follow-up", True, is_strong)


def _later_ages(table: AuditedTable, amounts: list[AuditedColumn]) -> Iterator[Hint]:
    """An age that is never below the age at screening belongs to a later day. An age at onset is never above it."""
    for first in amounts:
        header = table.headers[first.name]
        is_at_entry = header.says_age and header.says_entry
        for other in amounts if is_at_entry or first.input.analyte == "age" else ():
            # Where each row is a visit, the plain age is the age at that visit.
            may_be_later = not other.is_recognised or (
                other.input.analyte == "age" and is_at_entry and table.patients is None
            )
            if other is not first and may_be_later and _pair(first, other).is_one_clock:
                yield Hint(other.name, f"it is never below '{first.name}', like the age on a later day", True)


def _paired_times(table: AuditedTable, varied: list[AuditedColumn]) -> Iterator[Hint]:
    for lower, upper in _ordered_pairs(varied):
        pair = _pair(lower, upper)
        if pair.is_tied and pair.is_ordered and _are_nested(table, lower, upper, pair):
            for own, other in ((lower, upper), (upper, lower)):
                yield Hint(own.name, f"it looks like a length of follow-up, and often equals '{other.name}'", True)
        elif _is_end_of_a_clock(table, lower, upper, pair):
            yield Hint(upper.name, f"it looks like the end of a follow-up that starts at '{lower.name}'", True)


def _within_follow_up(table: AuditedTable, varied: list[AuditedColumn]) -> Iterator[Hint]:
    for time in [column for column in varied if table.headers[column.name].says_follow_up][:_MOST_PARTNERS]:
        for other in varied:
            if other is not time and not table.headers[other.name].says_before and _pair(other, time).is_ordered:
                yield Hint(other.name, f"it never exceeds '{time.name}', like the day of an event", True)


def _ordered_pairs(columns: list[AuditedColumn]) -> Iterator[tuple[AuditedColumn, AuditedColumn]]:
    """Pairs of overlapping range in which, on a few rows, the first hardly ever exceeds the second."""
    if len(columns) < 2:
        return
    sample = np.array([_sample(column, _SCREENED_ROWS) for column in columns]).T.copy()
    low, high = np.array([np.nanquantile(_sample(column, _COMPARED_ROWS), [0.1, 0.9]) for column in columns]).T
    exceeds = np.array([(values[:, None] > sample).sum(axis=0, dtype=np.int16) for values in sample.T])
    is_known = (~np.isnan(sample)).astype(np.float32)
    equal = (is_known.T @ is_known).astype(np.int16) - exceeds - exceeds.T
    for at, (above, below, ties) in enumerate(zip(exceeds, exceeds.T, equal, strict=True)):
        is_possible = (above <= _MOST_SLIPS * (below + ties)) & (ties + below > 0) & (high[at] > low)
        is_possible[at] = False
        partners = np.flatnonzero(is_possible)
        closest = np.lexsort((low[partners], -ties[partners]))[:_MOST_PARTNERS]
        for partner in partners[closest]:
            yield columns[at], columns[partner]


def _are_nested(table: AuditedTable, lower: AuditedColumn, upper: AuditedColumn, pair: Pair) -> bool:
    """Two times that are equal, unless an event cut the shorter one short."""
    headers = [table.headers[lower.name], table.headers[upper.name]]
    if any(header.says_before or _SUMMARY_WORDS.intersection(header.words) for header in headers):
        return False
    if _is_often_zero(pair.upper):
        return False
    return pair.ends_far_earlier and time_shapes.starts_from_zero(pair.lower, lowest_tenth=_LOOSELY_FROM_ZERO)


def _is_end_of_a_clock(table: AuditedTable, lower: AuditedColumn, upper: AuditedColumn, pair: Pair) -> bool:
    """Two ages or day numbers under any names: entry, and an exit that comes sooner after it with the outcome."""
    if table.y is None or table.headers[upper.name].says_before or time_shapes.starts_from_zero(pair.lower):
        return False
    gaps = upper.amounts - lower.amounts
    if pair.is_one_clock and time_shapes.closes_on_one_day(upper.amounts, table.y):
        return True
    if not pair.is_one_clock or pair.grows_with_the_lower or not time_shapes.is_shorter(gaps, table.y, _SOONER_AUC):
        return False
    return time_shapes.has_hard_end(gaps[table.y == 0])


def _second_outcomes(table: AuditedTable) -> Iterator[Hint]:
    for column in table.columns:
        header = table.headers[column.name]
        if column.y is None or column.is_recognised or header.says_before:
            continue
        if (implied := _implied_outcome(~column.missing, column.y)) is not None:
            yield Hint(column.name, f"it is recorded only for patients {'with' if implied else 'without'} the outcome")
        elif not header.says_treatment and (implied := _implied_by_a_level(column, column.y)) is not None:
            yield Hint(column.name, f"everyone with one of its values {'has' if implied else 'lacks'} the outcome")


def _implied_outcome(rows: Bools, y: Ints) -> int | None:
    """The outcome that all of these rows have, if that can be neither chance nor an ordinary risk factor."""
    inside = np.bincount(y[rows], minlength=2)
    outside = np.bincount(y[~rows], minlength=2)
    if not inside.sum() or not outside.sum():
        return None
    for implied, other in ((1, 0), (0, 1)):
        share = (inside[other] + outside[other]) / len(y)
        odds_ratio = (inside[implied] + 0.5) * (outside[other] + 0.5) / (inside[other] + 0.5) / (outside[implied] + 0.5)
        has_few_exceptions = inside[other] <= _MOST_EXCEPTIONS * share * inside.sum()
        is_no_chance = bdtr(inside[other], int(inside.sum()), share) <= _LARGEST_CHANCE
        if has_few_exceptions and is_no_chance and odds_ratio >= _LEAST_ODDS_RATIO:
            return implied
    return None


def _implied_by_a_level(column: AuditedColumn, y: Ints) -> int | None:
    """The mildest of several stages may have no events by nature. So among more than two levels, those that settle
    the outcome must account for most of the patients who have it, or for most of those who don't."""
    if not 2 <= column.distinct <= (MOST_STATES if column.is_amount else _MOST_LABELS):
        return None
    levels, y = column.levels[~column.missing], y[~column.missing]
    settled = {0: 0, 1: 0}
    for level in range(column.distinct):
        if (implied := _implied_outcome(levels == level, y)) is not None:
            settled[implied] += int(np.count_nonzero(levels == level))
    least_share = 0 if column.distinct == 2 else 0.5
    return next((value for value in (1, 0) if settled[value] > least_share * np.count_nonzero(y == value)), None)
