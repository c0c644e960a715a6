"""Gathering a study's results."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from clinml.base import listing
from clinml.base.findings import Finding
from clinml.clinical import SITE, demographic
from clinml.data.audit import basic_positions
from clinml.data.columns import MOST_SUBGROUPS, display_names
from clinml.data.sampling import site_labels
from clinml.evidence.cohort import cohort_table, columns_in_words
from clinml.evidence.comparison import (
    Comparator,
    best_single_input,
    beyond_basic,
    column_comparator,
    comparison,
    leaderboard,
)
from clinml.evidence.metrics import (
    Assessment,
    Performance,
    SampleSize,
    Scored,
    StageResults,
    assess,
    auc_difference,
    auc_interval,
    calibration_curve,
    calibration_intercept,
    calibration_slope,
    curves,
    held_out,
    over_time,
    performance_findings,
    population_findings,
    sample_size,
    stage_results,
    usual_columns,
)
from clinml.evidence.results import Baseline, Flags, ModelName, Scheme, StudyResults, ThresholdRule, Uncalibrated
from clinml.methods import score_probabilities
from clinml.methods.fitted import Equation
from clinml.study import Study, flagless_risks, in_population, once_for_each
from clinml.study.design import FEWEST_SITES, large_sites
from clinml.study.run import BASELINES

NEARLY_PERFECT = 0.98  # an AUC


def study_results(study: Study) -> StudyResults:
    """Every figure of a study, as in its results.json.

    Returns
    -------
    StudyResults
        Typed records as attributes, and the file's JSON under its keys.

    Examples
    --------
    >>> results = clinml.study_results(study)
    >>> results.performance.auc.low > 0.5
    True
    >>> sorted(results["performance"]["auc"])
    ['high', 'low', 'value']
    """
    return _results(study)


@once_for_each
def _results(study: Study) -> StudyResults:
    cohort = study.cohort
    recipe = study.recipe
    scored = held_out(study)
    assessment = assess(scored, _subgroup_columns(study).iloc[study.scores.tested], _holds_out_sites(study))
    size = sample_size(cohort, recipe, further=_further_parameters(study))
    ranked = leaderboard(study)
    baselines = [_baseline(study, scored, name) for name in study.baselines]
    return StudyResults(
        **vars(assessment),
        name=study.name,
        created=study.created,
        source=cohort.source,
        fingerprint=study.fingerprint,
        synthetic=cohort.is_synthetic,
        outcome=str(cohort.outcome),
        file_rows=cohort.file_rows,
        rows=len(cohort),
        patients=cohort.patients,
        events=cohort.events,
        patients_with_outcome=cohort.patients_with_outcome if cohort.patients < len(cohort) else None,
        inputs=[
            cohort.inputs[at].name for at in sorted({at for each in study.each_question for at in each.pipeline.used})
        ],
        doubtful=list(cohort.doubts),
        model=ModelName(study.labels[study.chosen], tuple(study.pipeline.encoder.ratios), study.chosen),
        validation=Scheme(**recipe.validation.model_dump(), splits=len(study.scores.outer)),
        threshold=study.final.threshold,
        threshold_rule=ThresholdRule.of(study.threshold_rule),
        findings=[
            *performance_findings(scored, assessment.performance, assessment.calibrated),
            *population_findings(scored, cohort.inputs, cohort.matrix[study.scores.tested]),
            *_study_findings(study, assessment.performance, size),
            *cohort.findings,
            *study.findings,
        ],
        before_recalibration=_before_recalibration(study, scored),
        baselines=baselines,
        comparators=_comparators(study, scored, baselines),
        flags=_flags(study, scored),
        ignored_inputs=[cohort.inputs[position].name for position in study.pipeline.filler.ignored],
        candidates=ranked,
        comparison=comparison(study, ranked),
        sample_size=size,
        prevalence=study.prevalence,
        cohort=cohort_table(cohort.inputs, cohort.matrix, cohort.target.question),
        seed=recipe.seed,
        digest=cohort.digest,
        versions=study.versions,
        unanswered=cohort.target.question.unanswered,
        over_time=over_time(scored, cohort.outcome.timing),
        stages=_stages(study, assessment),
    )


def _further_parameters(study: Study) -> int:
    """Those of the final model's curves and derived inputs."""
    model = study.pipeline.classifier
    curves = model.curves if isinstance(model, Equation) else ()
    return sum(len(each.knots) - 2 for each in curves) + len(study.pipeline.derived)


def _stages(study: Study, first: Assessment) -> StageResults | None:
    return stage_results(
        outcome=study.cohort.outcome,
        scored=[held_out(question) for question in study.each_question],
        assessments=[first, *map(study_results, study.each_question[1:])],
        thresholds=[question.final.threshold for question in study.each_question],
    )


def _holds_out_sites(study: Study) -> bool:
    return study.recipe.validation.by == study.cohort.recruitment.site


def _subgroup_columns(study: Study) -> pd.DataFrame:
    """Sites and periods are labels, even where they are numbers. Many sites have only their own table."""
    cohort, by = study.cohort, study.recipe.validation.by
    names = dict.fromkeys([*usual_columns(cohort.inputs), *filter(demographic, cohort.frame), *study.recipe.subgroups])
    columns = columns_in_words(cohort.frame[list(names | ({by: None} if by in cohort.frame else {}))], cohort.inputs)
    for name in [name for name in columns if name == by or demographic(name) == SITE]:
        if columns[name].nunique() > MOST_SUBGROUPS:
            columns = columns.drop(columns=name)
        elif columns[name].dtype == float:
            columns = columns.assign(**{name: site_labels(columns[name]).where(columns[name].notna())})
    return columns


def _baseline(study: Study, scored: Scored, name: str) -> Baseline:
    risks = study.baselines[name].to_numpy()
    area = auc_interval(scored.with_risks(risks))
    label = BASELINES[name]
    if name == "basic":
        labels = display_names(study.cohort.inputs)
        label += f" ({listing(labels[at] for at in basic_positions(study.cohort.inputs, study.cohort.roles.basic))})"
    return Baseline(
        name=name,
        label=label,
        auc=area,
        difference=auc_difference(scored, risks),
        curves=curves(scored.with_risks(risks)),
        is_same=_is_the_model(study, name),
    )


def _is_the_model(study: Study, baseline: str) -> bool:
    chosen = {number: study.selections[number].candidate for number in study.scores.outer}
    model = study.pipeline.classifier
    is_plain = isinstance(model, Equation) and not (model.curves or model.derived)
    if baseline == "logistic" and is_plain and all(study.candidate(n).classifier.name == "equation" for n in chosen):
        return True
    scores = np.concatenate([study.scores.held_out(number)[name] for number, name in chosen.items()])
    return np.allclose(score_probabilities(scores), study.baselines[baseline])


def _comparators(study: Study, scored: Scored, baselines: list[Baseline]) -> list[Comparator]:
    """The columns that the user named, the basic inputs, and the best single input."""
    cohort = study.cohort
    splits = [study.scores.split(number) for number in study.scores.outer]
    target = in_population(cohort.target, study.recipe)
    comparators = [
        column_comparator(name, cohort.frame[name].to_numpy(float), target, splits, scored)
        for name in cohort.roles.compare
    ]
    by_name = {baseline.name: baseline for baseline in baselines}
    if basic := by_name.get("basic") or by_name.get("age_sex") or by_name.get("age"):
        # A baseline has no calibrator, which brings the model's risks from the file's share to the population's.
        risks = expit(logit(study.baselines[basic.name].to_numpy()) + scored.question.shift)
        threshold = study.final.threshold
        added = None if basic.is_same or not 0 < threshold < 1 else beyond_basic(scored, risks, threshold)
        comparators.append(Comparator("basic", basic.label, len(scored), basic.auc, basic.difference, added=added))
    if len(cohort.inputs) > 1:
        comparators.append(best_single_input(cohort, splits, scored, display_names(cohort.inputs)))
    return comparators


def _flags(study: Study, scored: Scored) -> Flags | None:
    risks = flagless_risks(study)
    if risks is None:
        return None
    encoder = study.pipeline.encoder
    inputs = [encoder.inputs[position].name for panel in encoder.flagged for position in panel]
    return Flags(inputs, auc_interval(scored.with_risks(risks)), auc_difference(scored, risks))


def _before_recalibration(study: Study, scored: Scored) -> Uncalibrated | None:
    """Only a classifier that was trained on resampled rows, and gives probabilities, has a 'before' worth showing."""
    if study.candidate().resampler.name == "none" or not study.pipeline.gives_probabilities:
        return None
    scores = np.concatenate([study.scores.held_out(number)[study.chosen] for number in study.scores.outer])
    raw = scored.with_risks(score_probabilities(scores))
    return Uncalibrated(calibration_intercept(raw), calibration_slope(raw), calibration_curve(raw))


def _study_findings(study: Study, figures: Performance, size: SampleSize) -> list[Finding]:
    findings = []
    if figures.auc.value >= NEARLY_PERFECT:
        findings.append(Finding.of("nearly-perfect"))
    if figures.beats_chance and study.final.calibrator.flattens(study.scores.inner(study.scores.final)[study.chosen]):
        findings.append(Finding.of("flat-risks"))
    if (site := study.cohort.recruitment.site) and not _holds_out_sites(study):
        is_possible = len(large_sites(study.cohort.target, study.cohort.groups)) >= FEWEST_SITES
        findings.append(Finding.of("sites-seen", site, is_serious=is_possible))
    if study.recipe.pick:
        findings.append(Finding.of("candidate-picked"))
    if study.threshold_rule.picked:
        findings.append(Finding.of("threshold-picked"))
    if size.available < size.needed:
        findings.append(
            Finding.of("small-sample", count=size.available, needed=size.needed, parameters=size.parameters)
        )
    causes = {study.labels[name]: entry.error for name, entry in study.entries.items() if entry.error}
    commonest = max(causes.values(), key=list(causes.values()).count, default=None)
    for label, cause in causes.items():
        case = "alike" if cause == commonest else ""
        findings.append(Finding.of("candidate-failed", case=case, candidate=label, cause=cause))
    notes = dict.fromkeys(note for name in study.finished for note in study.entries[name].notes)
    return findings + [Finding.of("method-note", text=note) for note in notes]
