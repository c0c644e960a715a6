"""Which columns may not be known on the day of screening. These rules see the whole table."""

from clinml.data.hindsight.doubt import CODES, QUESTION, Doubt, Sheet
from clinml.data.hindsight.search import find_doubts

__all__ = ["CODES", "QUESTION", "Doubt", "Sheet", "find_doubts"]
