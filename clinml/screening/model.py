"""A ScreeningModel: all that is needed to screen a patient, without the training data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clinml.base.arrays import Bools, Floats
from clinml.base.findings import without_rows
from clinml.data.inputs import Input, display_names
from clinml.data.outcome import Outcome
from clinml.evidence.profile import Profile, profiles_of, synthetic_background
from clinml.evidence.results import Results, study_results
from clinml.methods.calibration import Calibrator
from clinml.methods.pipeline import Pipeline
from clinml.screening.trace import Trace
from clinml.study.recipe import Threshold
from clinml.study.study import Study

DISCLAIMER = "A research and screening aid. It is not a diagnosis, and not a certified medical device."
LARGE_EFFECT = 0.05  # of gaps on a risk, from which the user is told
_CARRIED = ("performance", "better_than_chance", "tested", "risk_bands", "synthetic")


@dataclass(frozen=True, eq=False)
class ScreeningModel:
    """
    Attributes
    ----------
    background
        Made-up patients, against whom one patient's risk is explained.
    evidence
        Figures from held-out patients, under their keys in results.json, and the ``findings`` that limit them.
    row_holders
        The labels of the steps whose fitted form contains patients' rows.
    traces
        One for each set of patients that the model has met, so that none passes for an external test.
    """

    name: str
    label: str
    outcome: Outcome
    pipeline: Pipeline
    calibrator: Calibrator
    threshold: float
    threshold_rule: Threshold
    profiles: tuple[Profile, ...]
    background: Floats
    evidence: dict[str, Any]
    row_holders: tuple[str, ...]
    versions: dict[str, str]
    traces: tuple[Trace, ...] = ()

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.pipeline.encoder.inputs

    @cached_property
    def labels(self) -> list[str]:
        return display_names(self.inputs)

    @property
    def fewest_inputs(self) -> int:
        """With under a quarter of the inputs, a patient gets no risk."""
        return math.ceil(len(self.inputs) / 4)

    def can_score(self, matrix: Floats) -> Bools:
        return (~np.isnan(matrix)).sum(axis=1) >= self.fewest_inputs

    def risks(self, matrix: Floats) -> Floats:
        """The probability of the outcome, for rows in the model's own units and codes."""
        return self.calibrator.risks(self.pipeline.scores(matrix))

    def effect_of_lacking(self, names: list[str]) -> float:
        """How far the mean risk of the made-up patients moves when these inputs are taken from them."""
        lacking = np.where([each.name in names for each in self.inputs], np.nan, self.background)
        return float(self.risks(lacking).mean() - self.risks(self.background).mean())

    def band(self, risk: float) -> dict[str, Any]:
        """The held-out patients whose risk was similar."""
        bands = self.evidence["risk_bands"]
        return next((band for band in bands if risk < band["end"]), bands[-1])


def carried_evidence(results: Results) -> dict[str, Any]:
    limits = [f | {"message": without_rows(f["message"])} for f in results["findings"] if f["limits"]]
    return {key: results[key] for key in _CARRIED} | {"findings": limits}


def _traces(study: Study) -> tuple[Trace, ...]:
    matrix = study.cohort.matrix
    split = study.split(study.final_level)
    training = Trace.of("training", matrix[split.train])
    if not len(split.test):
        return (training,)
    return Trace.of("study", matrix), training, Trace.of("held-out", matrix[split.test])


def screening_model(study: Study) -> ScreeningModel:
    """The study's final model."""

    def build() -> ScreeningModel:
        training = study.cohort.matrix[study.split(study.final_level).train]
        profiles = profiles_of(study.cohort.inputs, training)
        return ScreeningModel(
            study.name,
            study.label(),
            study.cohort.outcome,
            study.pipeline,
            study.calibrator(study.final_level),
            study.threshold(),
            study.recipe.threshold,
            profiles,
            synthetic_background(profiles, training, study.recipe.seed),
            carried_evidence(study_results(study)),
            tuple(method.label for method in study.candidate().row_holders),
            study.versions,
            _traces(study),
        )

    return study.remember(f"model-{study.name}", build)
