from .base.errors import ClinmlError
from .base.progress import Progress
from .data.choices import Choices
from .data.cohort import Cohort, make_cohort
from .data.inspection import inspect_table
from .data.reader import read_table
from .data.roles import Roles
from .data.table import ReadOptions, Table
from .evidence.learning_curve import learning_curve
from .evidence.results import StudyResults, ValidationResults
from .evidence.shortcuts import shortcut_effects
from .evidence.smallest_panel import smallest_panel
from .evidence.study_results import study_results
from .extract.definition import Definition
from .extract.extraction import Extraction, extract_table
from .extract.sample import write_linked_sample
from .extract.suggest import suggest_definition
from .reporting.export import export_model
from .reporting.outputs import write_report
from .screening.batch import screen_table
from .screening.external import validate_model
from .screening.linked import extract_inputs
from .screening.mapping import FileMapping
from .screening.model import ScreeningModel, screening_model
from .screening.patient import screen_patient
from .screening.recalibration import recalibrate
from .storage.study_folder import load_model, load_study, save_study
from .study.presets import preset
from .study.recipe import Recipe
from .study.revision import with_candidate, with_subgroups, with_threshold
from .study.runner import run_study
from .study.study import Study
from .study.workers import Workers

__all__ = [
    "Choices",
    "ClinmlError",
    "Cohort",
    "Definition",
    "Extraction",
    "FileMapping",
    "Progress",
    "ReadOptions",
    "Recipe",
    "Roles",
    "ScreeningModel",
    "Study",
    "StudyResults",
    "Table",
    "ValidationResults",
    "Workers",
    "export_model",
    "extract_inputs",
    "extract_table",
    "inspect_table",
    "learning_curve",
    "load_model",
    "load_study",
    "make_cohort",
    "preset",
    "read_table",
    "recalibrate",
    "run_study",
    "save_study",
    "screen_patient",
    "screen_table",
    "screening_model",
    "shortcut_effects",
    "smallest_panel",
    "study_results",
    "suggest_definition",
    "validate_model",
    "with_candidate",
    "with_subgroups",
    "with_threshold",
    "write_linked_sample",
    "write_report",
]
