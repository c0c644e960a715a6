"""The first look at a table: the role of each column, the rows that are studied, and what was found."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .checks import identifier
    from .comparators import basic_positions, comparator_values, require_comparable
    from .deaths import find_censored_deaths
    from .examined import Examined
    from .follow_up import follow_up_questions
    from .inspection import Inspection
    from .names import with_true_names
    from .row_filter import conditions_of, failing_rows
    from .site_or_period import in_periods, site_questions, with_site
    from .steps import inspect_table
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
