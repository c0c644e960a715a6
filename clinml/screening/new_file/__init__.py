"""A file of new patients as a model's rows."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .intake import Intake, take_in
    from .mapping import ANY_OTHER, FileMapping
    from .matching import match_columns, placed_labels, reader_for, stated_unit, usual_categories
    from .problems import Problem, draft, file_labels, find_problems, with_options
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
