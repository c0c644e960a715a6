"""A column with other text in its cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Ints
from clinml.data.table import Column


def recoded(column: Column, texts: Sequence[str]) -> Column:
    """``texts`` has the new text of each distinct cell."""
    positions, cells = pd.factorize(pd.Index(texts, dtype="str"))
    return replace(column, cells=cells, codes=positions[column.codes])


def blanked(column: Column, is_blank: Bools) -> Column:
    """``is_blank`` goes by distinct cell."""
    return recoded(column, np.where(is_blank, "", column.cells).tolist())


def cell_counts(column: Column) -> Ints:
    """How many rows have each distinct cell; 0 for those that are missing."""
    return np.bincount(column.codes[~column.missing], minlength=len(column.cells))
