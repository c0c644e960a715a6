"""The running text of the report."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from . import design, leakage
    from .first_page import abstract, calibration_sentence, conclusion, default_title, objective
    from .leakage import terminal_lines
    from .limits import (
        ENOUGH_TESTED,
        MANY_DROPPED,
        OFTEN_MISSING,
        often_missing,
        rarer_tested,
        study_limits,
        subgroup_limits,
    )
    from .literature import references
    from .methods import final_model, methods_of, validation_sentence
    from .repeat import command_rows, repeat_command, repeat_script, role_flags
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
