"""The Screen page."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .linked import choose_files, from_linked_files
    from .many import many_patients
    from .one import one_patient
    from .results import screened_patients
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
