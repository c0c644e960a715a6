"""A finished model, and its use on one patient, on many, and at another hospital."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .batch import Screened, fits_excel, require_fits_excel, screen_table
    from .linked import dated_table, extract_inputs, index_in_words, screen_extraction
    from .model import (
        DISCLAIMER,
        LARGE_EFFECT,
        ClinicWords,
        ModelEvidence,
        QuestionModel,
        ScreeningModel,
        Uncertainty,
        rowless_recipe,
        screening_model,
    )
    from .patient import REFUSALS, FieldValue, Screening, read_field, read_form, screen_patient
    from .prevalence import for_prevalence
    from .trace import Moments, Trace
    from .work_lists import MOST_LISTED, WorkList, work_list
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
