"""The compiled walk through trees. It checks no bounds: ``Trees`` has done that."""

import numpy as np

from clinml.base.arrays import Floats, Ints
from clinml.methods.compiled import compiled

_LANES = 8  # rows that descend side by side, so that the processor need not wait for one row's memory
_BLOCK = 2_048  # rows that stay in the cache while every tree passes over them


@compiled
def add_leaves(
    totals: Floats, X: Floats, roots: Ints, children: Ints, feature: Ints, threshold: Floats, value: Floats
) -> None:
    nodes = np.empty(_LANES, np.uint32)
    for block in range(0, len(X), _BLOCK):
        for root in roots:
            for first in range(block, min(block + _BLOCK, len(X)), _LANES):
                rows = X[first : first + _LANES]
                nodes[:] = root
                moved = True
                while moved:
                    moved = False
                    for lane in range(len(rows)):
                        node = nodes[lane]
                        # Unsigned indices spare the test for a negative one.
                        side = np.uint32(rows[lane, np.uint32(feature[node])] > threshold[node])
                        nodes[lane] = children[node, side]
                        moved |= bool(nodes[lane] != node)
                for lane in range(len(rows)):
                    totals[first + lane] += value[nodes[lane]]
