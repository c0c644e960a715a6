"""Which columns may not be known on the day of screening. These rules see the whole table."""

from clinml.data.hindsight.doubt import CODES, QUESTION, Doubt, Sheet
from clinml.data.hindsight.early_leavers import EarlyLeavers, find_early_leavers
from clinml.data.hindsight.search import find_doubts

__all__ = ["CODES", "QUESTION", "Doubt", "EarlyLeavers", "Sheet", "find_doubts", "find_early_leavers"]
