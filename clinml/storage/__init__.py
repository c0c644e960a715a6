"""Studies and models on disk, in open formats and without pickle. docs/report.md describes them."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from . import outputs
    from .drafts import Draft, Upload
    from .files import atomic_file, clear_abandoned, remove, replace_files, require_free, write_file
    from .library import UNDO_SECONDS, Library, Saved
    from .model_file import model_bytes, model_from_bytes
    from .open_study import Change, OpenStudy
    from .origins import known_origin, remember_origin
    from .outputs import require_safe
    from .study_folder import load_model, load_study, save_study
    from .validation_folder import is_validation, load_validation, read_validation, save_validation
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
