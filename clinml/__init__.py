"""clinml's Python API: file → Table → Cohort, Cohort + Recipe → Study, Study → reports and a ScreeningModel.

Names are imported when first used, so that the command line and the first page come up at once.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "base.errors": ["ClinmlError"],
    "base.progress": ["Progress"],
    "data.table": ["ReadOptions", "Table"],
    "data.reader": ["read_table"],
    "data.roles": ["Roles"],
    "data.inspection": ["inspect_table"],
    "data.cohort": ["Cohort", "make_cohort"],
    "study.recipe": ["Recipe"],
    "study.presets": ["preset"],
    "study.workers": ["Workers"],
    "study.study": ["Study"],
    "study.runner": ["run_study"],
    "study.revision": ["with_candidate", "with_subgroups", "with_threshold"],
    "evidence.results": ["study_results"],
    "evidence.economy": ["learning_curve", "smallest_panel"],
    "evidence.shortcuts": ["shortcut_effects"],
    "screening.model": ["ScreeningModel", "screening_model"],
    "screening.patient": ["screen_patient"],
    "screening.batch": ["screen_table"],
    "screening.external": ["validate_model"],
    "screening.recalibration": ["recalibrate"],
    "storage.study_folder": ["load_model", "load_study", "save_study"],
    "storage.model_file": ["export_model"],
    "reporting.outputs": ["write_report"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clinml' has no attribute '{name}'")
    return getattr(import_module(f"clinml.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
