"""The sections of the study report, and what each puts into the supplement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from clinml.base import Progress
from clinml.evidence import Results, StudyResults, cached_table, own_validations, pooled_validations, study_results
from clinml.evidence.diagnostics import complete_cases, known_stability, study_resamplers, synthetic_check
from clinml.evidence.explanation import hazard_ratios, importance, imputations
from clinml.methods.fitted import Equation
from clinml.reporting.charts import Exhibit, Paragraph, joined, table_of
from clinml.reporting.checklists import probast, tripod
from clinml.reporting.exhibits import (
    characteristics,
    cohort,
    comparators,
    comparison,
    effects,
    explanation,
    final_settings,
    follow_up,
    linked,
    performance,
    printed,
    robustness,
    sites,
    stages,
    synthetic,
)
from clinml.reporting.narrative import command_rows, leakage, repeat_command
from clinml.reporting.text import sentences
from clinml.screening import screening_model
from clinml.study import Study

Content = list[str | Paragraph | Exhibit | None]
_IN_MANUSCRIPT = ("roc", "calibration", "decision-curve", "risk-distribution")
_MOST_LINES = 30  # of a manuscript's table


@dataclass(frozen=True)
class ReportSources:
    """``numbers`` holds those of the exhibits that are already in the report, by their keys."""

    study: Study
    results: StudyResults
    title: str
    notes: Mapping[str, str]
    numbers: Mapping[str, str]
    progress: Progress


def is_long(*exhibits: Exhibit) -> bool:
    return sum(len(each.texts()) for each in exhibits) > _MOST_LINES


def _patients(sources: ReportSources) -> Content:
    table = characteristics(sources.study.cohort)
    doubted = leakage.exhibit(sources.study.cohort.doubts)
    return [table if is_long(table) else None, cohort.missing_values(sources.results.cohort), doubted]


def _model(sources: ReportSources) -> Content:
    study = sources.study
    content: Content = [final_settings(study)]
    if study.candidate().method("classifier").is_printed and not study.pipeline.unavailable:
        in_full = printed.in_full(screening_model(study))
        content += [*in_full, effects.nomogram(screening_model(study))] if is_long(*in_full) else []
    if isinstance(study.pipeline.classifier, Equation):
        content += [printed.ratios(study), *effects.effects(study)]
    return content


def _tripod(sources: ReportSources) -> Content:
    return [tripod.appendix(sources.study, sources.title, sources.notes, sources.numbers)]


def _comparison(sources: ReportSources) -> Content:
    results = sources.results
    compared = results.comparison
    if compared is None:
        return [comparison.failures(results)]
    return [
        sentences.comparison(compared, results.candidates),
        comparison.ablation(results, compared),
        comparison.heat_map(results),
        *(comparison.overlaid(results, compared, column) for column in ("sensitivity", "precision")),
        *(comparison.leaderboard(results, part) for part in comparison.PARTS),
        comparison.ranks(results, compared),
        comparison.paired_tests(results, compared),
        comparison.failures(results),
    ]


def evidence_exhibits(results: Results) -> list[Exhibit]:
    if results.is_score:
        ranking = (performance.roc, performance.precision_recall, performance.confusion, performance.thousand)
        rivals = (exhibit for exhibits in comparators.head_to_head(results) for exhibit in exhibits)
        return [performance.metrics(results.performance), *(each(results) for each in ranking), *rivals]
    return [
        performance.metrics(results.performance),
        performance.roc(results),
        performance.precision_recall(results),
        performance.calibration(results),
        performance.decision_curve(results),
        performance.risk_distribution(results),
        performance.confusion(results),
        performance.thousand(results),
        *(exhibit for exhibits in comparators.head_to_head(results) for exhibit in exhibits),
    ]


def by_target(results: Results) -> list[Exhibit]:
    """What only a follow-up, or only stages, can show."""
    exhibits: list[Exhibit | None] = []
    if results.over_time:
        exhibits += [
            follow_up.incidence(results.over_time.incidence, results.tested.are_weighted),
            None if results.is_score else follow_up.by_risk_group(results.over_time),
        ]
    if results.stages:
        exhibits += [stages.questions(results.stages), stages.confusion(results.stages)]
    return [exhibit for exhibit in exhibits if exhibit]


def _sites(sources: ReportSources) -> Content:
    found = sources.results.sites
    if found is None:
        return []
    main = sites.forest(found)
    return [each for each in sites.exhibits(found) if not (main and each.key == main.key)]


def _follow_up(sources: ReportSources) -> Content:
    if sources.results.over_time is None:
        return []
    return [
        *by_target(sources.results),
        follow_up.hazard_ratios(hazard_ratios(sources.study), imputations(sources.study)),
    ]


def _stages(sources: ReportSources) -> Content:
    if sources.results.stages is None:
        return []
    content: Content = [stages.confusion(sources.results.stages)]
    for number, question in enumerate(sources.study.each_question[1:], 2):
        results = study_results(question)
        name = sources.results.stages.asked(number - 1)
        said = sentences.limits_for_readers(sources.results.findings)
        own_limits = [limit for limit in sentences.limits_for_readers(results.findings) if limit not in said]
        content.append(Paragraph(joined(sentences.headline(results.performance), *own_limits), f"For {name}"))
        groups = performance.subgroups(results, is_later_stage=True)
        content += [
            replace(exhibit, key=f"stage-{number}-{exhibit.key}", title=f"{exhibit.title}: {name}")
            for exhibit in (*evidence_exhibits(results), performance.baselines(results), groups)
        ]
    return content


def _performance(sources: ReportSources) -> Content:
    results = sources.results
    return [
        f"Here and in the subgroups, the outcome is {results.stages.state}." if results.stages else None,
        *(each for each in evidence_exhibits(results) if each.key not in _IN_MANUSCRIPT),
        performance.baselines(results),
        joined(*sentences.comparators(results), *sentences.gaps(results)),
        comparators.beyond_basic(results),
        robustness.complete_cases(complete_cases(sources.study), results.performance),
    ]


def _synthetic(sources: ReportSources) -> Content:
    checks = [synthetic_check(sources.study, name, sources.progress) for name in study_resamplers(sources.study)]
    if not checks:
        return []
    feature = synthetic.furthest_measurement(checks[0])
    overlays = [synthetic.overlay(checks[0], feature)] if feature else []
    maps = map(synthetic.tsne, checks)
    distances = map(synthetic.distances, checks)
    return [*map(synthetic.sentence, checks), synthetic.summary(checks), *maps, *overlays, *distances]


def _importance(sources: ReportSources) -> Content:
    study = sources.study
    if study.pipeline.unavailable:
        return [study.pipeline.unavailable]
    values = importance.shap_values(study, sources.progress)
    impurity = importance.impurity_importance(study)
    content: Content = [
        f"This is for {sources.results.stages.asked()}." if sources.results.stages else None,
        importance.permutation_obstacle(study)
        or explanation.permutation(importance.permutation_importance(study, sources.progress)),
        None if impurity is None else explanation.impurity(impurity),
        explanation.shap_bar(values),
        explanation.shap_beeswarm(values),
    ]
    if study.candidate().reducer.name == "anova":
        pair = importance.strongest_numbers(study)[:2]
        content += [
            explanation.f_values(importance.f_values(study)),
            explanation.surface(study, *pair) if len(pair) == 2 else None,
        ]
    return content


def _further(sources: ReportSources) -> Content:
    """Only what the user has asked to have computed."""
    panel, curve, shortcuts = (
        cached_table(sources.study, name) for name in ("smallest-panel", "learning-curve", "shortcuts")
    )
    return [
        None if panel is None else explanation.panel_sentence(sources.study, panel),
        None if panel is None else explanation.smallest_panel(panel),
        None if curve is None else explanation.learning_curve(curve),
        None if shortcuts is None else explanation.shortcuts(shortcuts),
    ]


def _stability(sources: ReportSources) -> Content:
    if (found := known_stability(sources.study)) is None:
        return []
    return [*robustness.stability(found, sources.results.threshold)]


def _external(sources: ReportSources) -> Content:
    content: Content = []
    if pooled := pooled_validations(sources.study):
        content.append(Paragraph(joined(*sentences.new_hospital(pooled)), "All validations together"))
        content += [replace(exhibit, key=f"external-{exhibit.key}") for exhibit in sites.exhibits(pooled)]
    for number, results in enumerate(own_validations(sources.study), 1):
        said = [sentences.patients(results), sentences.testing(results), sentences.headline(results.performance)]
        content.append(
            Paragraph(
                joined(*said, *sentences.limits_for_readers(results.findings), sentences.recalibration(results)),
                results.source,
            )
        )
        exhibits = [
            *evidence_exhibits(results),
            *by_target(results),
            *([sites.table(results.sites)] if results.sites else []),
            performance.subgroups(results),
            cohort.shift(results, sources.results.cohort),
            cohort.findings(results),
        ]
        content += [
            replace(exhibit, key=f"site-{number}-{exhibit.key}", title=f"{exhibit.title}: {results.source}")
            for exhibit in exhibits
        ]
    return content


def _repeating(sources: ReportSources) -> Content:
    study = sources.study
    command = repeat_command(study)
    rows = [*command_rows(study), ("Seed", str(study.recipe.seed)), ("Data digest (SHA-256)", study.cohort.digest)]
    rows.append(("Model fingerprint", study.fingerprint))
    rows.append(("Versions", ", ".join(f"{name} {version}" for name, version in study.versions.items())))
    if "--recipe" in command:
        rows += [
            ("" if at else "recipe.toml", part) for at, part in enumerate(study.recipe.to_toml().strip().split("\n\n"))
        ]
    reading = "The same data, recipe and seed give the same figures, on any number of cores."
    return [
        Exhibit("repeat", "Command and versions", reading, table_of(rows, "Item", "Value")),
        linked.definition(study.cohort.origin),
    ]


SECTIONS: dict[str, tuple[str, Callable[[ReportSources], Content]]] = {
    "methods": ("Methods", lambda _: []),
    "patients": ("Patients", _patients),
    "performance": ("How well the model does", _performance),
    "subgroups": ("Performance by group", lambda sources: [performance.subgroups(sources.results)]),
    "sites": ("Site by site", _sites),
    "follow-up": ("Over time", _follow_up),
    "stages": ("The other stages or classes", _stages),
    "external": ("External validation", _external),
    "model": ("The final model", _model),
    "comparison": ("Methods compared", _comparison),
    "synthetic": ("Synthetic data", _synthetic),
    "importance": ("What the model relies on", _importance),
    "stability": ("Stability", _stability),
    "further": ("Further analyses", _further),
    "limits": ("Limitations", lambda _: []),
    "findings": ("Findings", lambda sources: [cohort.findings(sources.results)]),
    "repeat": ("Repeating this study", _repeating),
    "tripod": ("TRIPOD+AI", _tripod),
    "probast": ("PROBAST+AI", lambda sources: [probast.appendix(sources.study)]),
}
