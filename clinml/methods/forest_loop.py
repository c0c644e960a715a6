"""The compiled growth of one tree. Features run down the arrays and rows across, so that a feature is read in order."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from clinml.base.arrays import Floats, Ints
from clinml.methods.compiled import compiled, vectorised

BINS = 64  # one bit each in a word
_NO_CUT = -1.0
_CONSTANT = -2.0


@compiled
def _purity(weight: float, events: float, left_weight: float, left_events: float) -> float:
    """The larger this is, the smaller is the Gini impurity of the two sides."""
    return left_events**2 / left_weight + (events - left_events) ** 2 / (weight - left_weight)


@vectorised
def _gather(columns: Any, which: int, rows: Any, values: Any) -> tuple[float, float]:
    """Copy a feature's values for these rows into ``values``, and return their range."""
    low = high = columns[which, rows[0]]
    for at in range(len(rows)):
        value = columns[which, rows[at]]
        values[at] = value
        low = value if value < low else low
        high = value if value > high else high
    return low, high


@vectorised
def _sums_below(values: Any, weights: Any, events: Any, cut: Any, count: int) -> tuple[int, float, float]:
    rows = np.int32(0)
    weight = np.float32(0)
    event = np.float32(0)
    for at in range(count):
        is_below = values[at] <= cut
        rows = np.int32(rows + is_below)
        weight += weights[at] * np.float32(is_below)
        event += events[at] * np.float32(is_below)
    return int(rows), float(weight), float(event)


@compiled
def grow(
    columns: Any,
    bins: Any,
    bin_ranges: Any,
    row_weights: Floats,
    y: Ints,
    tries: int,
    fewest: int,
    random_cuts: bool,
    random: np.random.Generator,
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """A tree on the rows that have a weight: its nodes' children, features, thresholds, shares of events and weights.

    Each node tries ``tries`` features, with one random cut or with the best cut between two ``bins``. No leaf has
    under ``fewest`` rows.
    """
    rows = np.empty(len(y), np.uint32)
    drawn = 0
    for row in range(len(y)):
        rows[drawn] = row
        drawn += int(row_weights[row] > 0)
    most = 2 * (drawn // fewest) + 1
    children = np.empty((most, 2), np.int32)
    feature = np.zeros(most, np.int32)
    threshold = np.zeros(most)
    share = np.zeros(most)
    cover = np.zeros(most)
    spans = np.zeros((most, 2), np.int64)
    spans[0, 1] = drawn
    order = np.arange(len(columns))
    weights = np.empty(drawn, np.float32)
    events = np.empty(drawn, np.float32)
    values = np.empty(drawn, np.float32)
    above = np.empty(drawn, np.uint32)
    histogram = np.zeros((BINS, 3))

    nodes = 1
    node = -1
    while (node := node + 1) < nodes:
        start = spans[node, 0]
        count = spans[node, 1] - start
        own = rows[start : start + count]
        weight = 0.0
        event = 0.0
        for at in range(count):
            weights[at] = row_weights[own[at]]
            events[at] = weights[at] * y[own[at]]
            weight += weights[at]
            event += events[at]
        children[node, 0] = children[node, 1] = node
        share[node] = event / weight
        cover[node] = weight
        if count < 2 * fewest or event == 0 or event == weight:
            continue

        best = _CONSTANT
        for tried in range(len(order)):
            if tried >= tries and best != _CONSTANT:
                break
            pick = tried + int(random.random() * (len(order) - tried))
            order[tried], order[pick] = order[pick], order[tried]
            which = order[tried]
            purity = _CONSTANT
            cut = np.float32(0)
            if random_cuts:
                low, high = _gather(columns, which, own, values)
                if low < high:
                    purity = _NO_CUT
                    cut = np.float32(low + random.random() * (high - low))
                    left, left_weight, left_event = _sums_below(values, weights, events, cut, count)
                    if fewest <= left <= count - fewest:
                        purity = _purity(weight, event, left_weight, left_event)
            else:
                occupied = np.uint64(0)
                for at in range(count):
                    bin = bins[which, own[at]]
                    occupied |= np.uint64(1) << np.uint64(bin)
                    histogram[bin, 0] += 1
                    histogram[bin, 1] += weights[at]
                    histogram[bin, 2] += events[at]
                left, left_weight, left_event = 0, 0.0, 0.0
                while occupied:
                    bin = trailing_zeros(occupied)
                    occupied &= occupied - np.uint64(1)
                    left += int(histogram[bin, 0])
                    left_weight += histogram[bin, 1]
                    left_event += histogram[bin, 2]
                    histogram[bin, 0] = histogram[bin, 1] = histogram[bin, 2] = 0
                    if occupied:
                        is_allowed = fewest <= left <= count - fewest
                        here = _purity(weight, event, left_weight, left_event) if is_allowed else _NO_CUT
                        if here > purity:
                            purity = here
                            below = bin_ranges[which, bin, 1]
                            beyond = bin_ranges[which, trailing_zeros(occupied), 0]
                            middle = np.float32(below / 2 + beyond / 2)
                            cut = middle if middle < beyond else below
            if purity > best:
                best = purity
                if purity >= 0:
                    feature[node] = which
                    threshold[node] = cut
        if best < 0:
            continue

        left = 0
        for at in range(count):  # both sides keep their order, and no branch has to be guessed
            moved = own[at]
            own[left] = moved
            above[at - left] = moved
            left += int(columns[feature[node], moved] <= threshold[node])
        for at in range(count - left):
            own[left + at] = above[at]
        children[node, 0], children[node, 1] = nodes, nodes + 1
        spans[nodes, 0], spans[nodes, 1] = start, start + left
        spans[nodes + 1, 0], spans[nodes + 1, 1] = start + left, start + count
        nodes += 2
    return children[:nodes], feature[:nodes], threshold[:nodes], share[:nodes], cover[:nodes]
