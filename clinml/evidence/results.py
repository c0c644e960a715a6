"""The content of results.json. Pages and reports are drawn from it, so they cannot disagree with it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.findings import Finding
from clinml.evidence.calibration import calibration_curve, calibration_intercept, calibration_slope, risk_bands
from clinml.evidence.comparison import comparison, leaderboard
from clinml.evidence.decisions import decision_curve, per_thousand, risk_distribution
from clinml.evidence.description import cohort_table
from clinml.evidence.discrimination import auc_difference, auc_interval, curves
from clinml.evidence.held_out import held_out
from clinml.evidence.performance import performance
from clinml.evidence.readings import HOW_TO_READ
from clinml.evidence.sample_size import sample_size
from clinml.evidence.scored import Scored
from clinml.evidence.subgroups import subgroups, usual_columns
from clinml.methods.pipeline import score_probabilities
from clinml.study.own_cut import confusion_counts
from clinml.study.plan import BASELINES
from clinml.study.study import Study

FORMAT = 2
NEARLY_PERFECT = 0.98  # an AUC
NO_BETTER_THAN_CHANCE = "This model has not been shown to do better than chance. Do not use its risks for patients."
Results = dict[str, Any]


def plain(value: Any) -> Any:
    """The same value in JSON's types. An undefined number becomes None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def assess(scored: Scored, groups: pd.DataFrame, findings: Sequence[Finding]) -> Results:
    """The evidence that any scored patients give, whether held out of a study or from another hospital."""
    figures = performance(scored)
    beats_chance = bool(figures["auc"]["low"] > 0.5)
    own = [] if beats_chance else [Finding("no-better-than-chance", NO_BETTER_THAN_CHANCE, limits=True)]
    if scored.fewest_patients < 30:
        message = f"Only {scored.fewest_patients} tested patients had the rarer outcome, so every figure is uncertain."
        own.append(Finding("few-tested-events", message, limits=True))
    intercept, slope = figures["calibration_intercept"], figures["calibration_slope"]
    if beats_chance and (
        intercept["low"] > 0.1 or intercept["high"] < -0.1 or slope["high"] < 0.9 or slope["low"] > 1.1
    ):
        own.append(
            Finding("miscalibrated", "The risks are off for these patients: see the calibration plot.", limits=True)
        )
    rates = (figures["sensitivity"]["value"], figures["specificity"]["value"], float(scored.y.mean()))
    return {
        "format": FORMAT,
        "better_than_chance": beats_chance,
        "performance": figures,
        "tested": {"rows": len(scored), "events": int(scored.y.sum()), "widening": scored.widening},
        "confusion": dict(
            zip(("tp", "fp", "fn", "tn"), map(int, confusion_counts(scored.y, scored.positive)), strict=True)
        ),
        "per_thousand": per_thousand(*rates),
        "curves": curves(scored.y, scored.risk).to_dict("list"),
        "calibration": calibration_curve(scored).to_dict("list"),
        "risk_bands": risk_bands(scored).to_dict("records"),
        "decision_curve": decision_curve(scored.y, scored.risk).to_dict("list"),
        "risk_distribution": risk_distribution(scored.y, scored.risk).to_dict("list"),
        "subgroups": subgroups(scored, groups),
        "findings": [asdict(finding) for finding in (*own, *findings)],
        "how_to_read": HOW_TO_READ,
    }


def study_results(study: Study) -> Results:
    return {"name": study.name, **study.remember("results", lambda: plain(_results(study)))}


def _results(study: Study) -> Results:
    cohort, recipe, scored = study.cohort, study.recipe, held_out(study)
    size, ranked = sample_size(cohort, recipe), leaderboard(study)
    grouping = dict.fromkeys([*usual_columns(cohort.inputs), *recipe.subgroups, *filter(None, [recipe.validation.by])])
    groups = cohort.frame[list(grouping)].iloc[study.tested["position"]]
    return {
        "kind": "study",
        "created": study.created,
        "source": cohort.source,
        "synthetic": cohort.is_synthetic,
        "outcome": str(cohort.outcome),
        "file_rows": cohort.file_rows,
        "rows": len(cohort),
        "patients": cohort.patients,
        "events": cohort.events,
        "inputs": [each.name for each in cohort.inputs],
        "doubtful": [asdict(doubt) for doubt in cohort.doubts],
        "model": {"name": study.chosen, "label": study.label(), "ratios": study.pipeline.encoder.ratios},
        "validation": {**recipe.validation.model_dump(), "splits": len(study.levels)},
        "threshold": study.threshold(),
        "threshold_rule": {**recipe.threshold.model_dump(), "text": str(recipe.threshold)},
        **assess(scored, groups, [*_study_findings(study, size), *cohort.findings, *study.findings]),
        "before_recalibration": _before_recalibration(study, scored),
        "baselines": [
            {
                "name": name,
                "label": BASELINES[name],
                "auc": auc_interval(scored.with_risks(risks.to_numpy())),
                "difference": auc_difference(scored, risks.to_numpy()),
                "curves": curves(scored.y, risks.to_numpy()).to_dict("list"),
            }
            for name, risks in study.baselines.items()
        ],
        "flags": _flags(study, scored),
        "ignored_inputs": [cohort.inputs[position].name for position in study.pipeline.filler.ignored],
        "candidates": ranked,
        "comparison": comparison(study, ranked),
        "sample_size": size,
        "cohort": cohort_table(cohort.inputs, cohort.matrix, cohort.y),
        "seed": recipe.seed,
        "digest": cohort.digest,
        "versions": study.versions,
    }


def _flags(study: Study, scored: Scored) -> Results | None:
    """How much of the AUC rests on which tests were done: the same models, on the same rows, with their flags off."""
    risks = study.flagless_risks()
    if risks is None:
        return None
    encoder = study.pipeline.encoder
    return {
        "inputs": [encoder.inputs[position].name for panel in encoder.flagged for position in panel],
        "auc_without": auc_interval(scored.with_risks(risks)),
        "difference": auc_difference(scored, risks),
    }


def _before_recalibration(study: Study, scored: Scored) -> Results | None:
    """Only a classifier that was trained on resampled rows, and gives probabilities, has a 'before' worth showing."""
    if study.candidate().resampler.name == "none" or not study.pipeline.gives_probabilities:
        return None
    scores = np.concatenate([study.held_out(level)[study.chosen] for level in study.levels])
    raw = scored.with_risks(score_probabilities(scores))
    curve = calibration_curve(raw).to_dict("list")
    return {"intercept": calibration_intercept(raw), "slope": calibration_slope(raw), "calibration": curve}


def _study_findings(study: Study, size: Results) -> list[Finding]:
    findings = []
    if auc_interval(held_out(study))["value"] >= NEARLY_PERFECT:
        message = "The model is nearly perfect, which is rare. Check that every input is known on the day of screening."
        findings.append(Finding("nearly-perfect", message, limits=True))
    if study.recipe.pick:
        message = "The model was picked after seeing held-out figures, so its figures are somewhat high."
        findings.append(Finding("candidate-picked", message, limits=True))
    if study.recipe.threshold.picked:
        findings.append(
            Finding("threshold-picked", "The threshold was picked after seeing held-out figures.", limits=True)
        )
    if size["available"] < size["needed"]:
        message = (
            f"The model was fitted on {size['available']:,} patients, and Riley's rule asks for {size['needed']:,} "
            f"with {size['parameters']} parameters. Individual risks may be unstable."
        )
        findings.append(Finding("small-sample", message, limits=True))
    for name, entry in study.entries.items():
        if entry.error:
            findings.append(Finding("candidate-failed", f"{study.label(name)} could not be fitted: {entry.error}"))
    notes = dict.fromkeys(note for name in study.finished for note in study.entries[name].notes)
    return findings + [Finding("method-note", note) for note in notes]
