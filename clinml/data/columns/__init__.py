"""What a column is as an Input, and the CellReader that gives any cell its value and verdict."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .audited import MOST_SUBGROUPS, AuditedColumn
    from .cell_reader import CellReader, Readout, Verdict, category_of
    from .description import describe, holds_plus_grades
    from .headers import Header
    from .inputs import Input, display_names, part_values, plain_number, ratio_parts, to_matrix
    from .labs import (
        NO_LAB,
        ages_in,
        describe_column,
        infer_measurement,
        known_unit,
        measurements_in,
        row_numbers,
        scales_in,
    )
    from .marks import Family, families, time_mark
    from .missing_codes import CodeChoices, as_numbers, codes_among, find_codes, rare_code_question
    from .pairs import part_names, parts_of, with_parts
    from .profile import LEVELS, Profile, in_proportion, profiles_of, synthetic_background
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
