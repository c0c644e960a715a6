"""Rows that are no patients of their own: those that SMOTE made up, and imputed copies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from clinml.base import Answer, Bools, Clarification, Floats, Ints
from clinml.clinical import WORDS, squash
from clinml.data.table import Column

_REAL = Answer.of("Every row is a different, real patient", real_rows=True)
_FEWEST_VALUES = 8  # distinct ones, for a column to tell rows apart
_LARGEST_HEAP = 0.3  # of the rows
_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 40
_FEWEST_PATIENTS = 20
_MOST_COPIES = 200
_TRIED_ROWS = 120  # of each outcome
_MOST_ROWS = 20_000  # among which their neighbours are sought
_NEIGHBOURS = 10  # by each of two measures of distance
_MOST_DECIMALS = 6
_LEAST_SHARE = 0.1  # of one outcome's rows
_TIMES_CHANCE = 3


def made_up_questions(columns: Sequence[Column], events: Floats, are_grouped: bool) -> list[Clarification]:
    """``columns`` are the inputs. Where rows ``are_grouped``, by a patient or a set, copies stay together anyway."""
    rows = ~np.isnan(events)
    found = [_oversampled(columns, events), None if are_grouped else _copies(columns, rows, events[rows])]
    return [question for question in found if question]


def _oversampled(columns: Sequence[Column], events: Floats) -> Clarification | None:
    """SMOTE puts each new row on the line between two neighbours. Rounded values can do that by chance, but then as
    often with either outcome, and with each column shuffled."""
    numbers = (column.cell_numbers[column.codes] for column in columns if column.kind == "numeric")
    full = [each for each in numbers if all(_is_measured(each[events == side][:_MOST_ROWS]) for side in (0, 1))]
    if len(full) < _FEWEST_COLUMNS:
        return None
    matrix = np.column_stack(full[:_MOST_COLUMNS])
    steps = np.array([_rounding(values) for values in matrix.T])
    sides = [matrix[events == side][:_MOST_ROWS] for side in (0, 1)]
    sides = [pd.DataFrame(side).drop_duplicates().to_numpy() for side in sides]
    if min(map(len, sides)) < 2 * _FEWEST_PATIENTS:
        return None
    shares = [_share_between(side, steps) for side in sides]
    rarer = int(np.argmin(shares))
    if max(shares) < _LEAST_SHARE:
        return None
    # Neighbours lie closer where there are more rows, so chance is judged on about as many as the other side has.
    thinned = sides[1 - rarer][:: max(1, len(sides[1 - rarer]) // len(sides[rarer]))]
    by_chance = max(min(shares), _share_between(np.random.default_rng(0).permuted(thinned, axis=0), steps))
    if _share_between(thinned, steps) < _TIMES_CHANCE * by_chance + _LEAST_SHARE:
        return None
    sentence = (
        f"About {max(shares):.0%} of the rows {'without' if rarer else 'with'} the outcome lie exactly between two "
        "others, as rows that were made up by oversampling (SMOTE) do. A model that is tested on them looks far "
        "better than it is. Was this file saved after oversampling?"
    )
    before = Answer("Yes: use the file as it was before. clinml can oversample for you, in training alone")
    return Clarification("oversampled", (), sentence, (before, _REAL))


def _is_measured(values: Floats) -> bool:
    """Not so a column with gaps, which SMOTE cannot take; nor one that is mostly one value; nor a running number."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < _FEWEST_VALUES or np.isnan(distinct).any() or counts.max() > _LARGEST_HEAP * len(values):
        return False
    return len(distinct) < len(values) or bool((distinct % 1).any())


def _rounding(values: Floats) -> float:
    sample = values[~np.isnan(values)][:: 1 + len(values) // 1_000]
    decimals = next((d for d in range(_MOST_DECIMALS) if np.abs(sample.round(d) - sample).max() < 1e-9), _MOST_DECIMALS)
    return max(10.0**-decimals, 1e-6 * float(np.abs(sample).max()))  # single precision rounds too


def _share_between(rows: Floats, steps: Floats) -> float:
    tried = np.linspace(0, len(rows) - 1, min(_TRIED_ROWS, len(rows))).astype(int)
    near = []
    for scaled in (rows, rows / np.maximum(rows.std(axis=0), 1e-12)):
        distances = cdist(scaled[tried], scaled, "sqeuclidean")
        distances[np.arange(len(tried)), tried] = np.inf
        near.append(np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS])
    offsets = (rows[np.hstack(near)] - rows[tried, None]) / steps  # tried rows by neighbours by columns
    first, second = (offsets[:, side] for side in np.triu_indices(2 * _NEIGHBOURS, 1))
    line = second - first
    along = -(first * line).sum(axis=2) / np.maximum((line**2).sum(axis=2), 1e-12)
    is_on_it = np.abs(first + along[..., None] * line).max(axis=2) <= 1.05
    is_inside = np.minimum(np.abs(first).max(axis=2), np.abs(second).max(axis=2)) > 2
    return float((is_on_it & is_inside & (along > 0) & (along < 1)).any(axis=1).mean())


def _copies(columns: Sequence[Column], rows: Bools, events: Floats) -> Clarification | None:
    """Among k copies, every value of a column that had no gaps occurs a multiple of k times."""
    sizes = {column: np.unique(column.levels[rows], return_counts=True)[1] for column in columns}
    counters = [column for column, each in sizes.items() if 2 <= len(each) <= _MOST_COPIES and np.ptp(each) == 0]
    named = [
        column
        for column, each in sizes.items()
        if squash(column.name) in WORDS["imputed_copy"] and len(each) > 2 and np.ptp(each[1:]) == 0
    ]
    complete = [column for column, each in sizes.items() if np.gcd.reduce(each) > 1 and column not in counters]
    copies = len(sizes[named[0]]) if named else _times_each(complete, sizes, rows, events)
    differing = [column for column in columns if column not in complete and column not in counters]
    if copies < 2 or not differing:  # whole copies are found, and kept together, when the cohort is made
        return None
    sentence = (
        f"Each patient seems to stand in this file {copies} times, as when imputed copies are stacked. A model would "
        "be tested on patients whom it had already seen. Which rows should be used?"
    )
    counter = next(iter(named or [column for column in counters if len(sizes[column]) == copies]), None)
    one_copy = Answer("Save the file with one row for each patient, and its gaps left empty")
    if counter:
        first = counter.labels[rows].iloc[counter.levels[rows].argmin()]
        one_copy = Answer.of(f"Only those where {counter.name} is {first}", where=(f"{counter.name} = {first}",))
    with_id = Answer("If a column names the patient, make it the patient ID", how="--id COL")
    return Clarification("stacked-copies", (counter.name,) if counter else (), sentence, (one_copy, with_id, _REAL))


def _times_each(complete: list[Column], sizes: dict[Column, Ints], rows: Bools, events: Floats) -> int:
    """A column of few values has counts with a common factor by chance, so the finest columns go first."""
    kinds, copies = events.astype(np.int64), 0
    for column in sorted(complete, key=lambda column: -len(sizes[column])):
        finer = pd.factorize(kinds * (len(column.cells) + 1) + column.levels[rows])[0]
        if (common := int(np.gcd.reduce(np.bincount(finer)))) > 1:
            kinds, copies = finer, common
    return copies if kinds.max(initial=0) >= _FEWEST_PATIENTS and copies <= _MOST_COPIES else 0
