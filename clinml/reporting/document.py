"""The study report as sections of sentences and exhibits. HTML, PDF, the workbook and the figures all come from it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from clinml.base.errors import ClinmlError, suggest
from clinml.base.progress import Progress
from clinml.evidence import importance
from clinml.evidence.hazard_ratios import hazard_ratios
from clinml.evidence.results import Results, StudyResults
from clinml.evidence.slow import cached_table
from clinml.evidence.study_results import study_results
from clinml.evidence.synthetic import study_resamplers, synthetic_check
from clinml.reporting import hindsight, sentences, tripod
from clinml.reporting.exhibit import Exhibit, table_of
from clinml.reporting.exhibits import (
    cohort,
    comparators,
    comparison,
    explanation,
    follow_up,
    linked,
    performance,
    printed,
    stages,
    synthetic,
)
from clinml.reporting.methods_text import methods_paragraph
from clinml.reporting.repeat import command_rows, repeat_command
from clinml.study.study import Study

Content = list[str | Exhibit | None]
MOST_LIMITS_ON_PAGE_ONE = 6


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str]
    exhibits: list[Exhibit]


@dataclass(frozen=True)
class Document:
    """``opening`` is page one, which stands alone: its headings with their paragraphs."""

    title: str
    byline: str
    headline: str
    opening: dict[str, list[str]]
    sections: list[Section] = field(default_factory=list)

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]


@dataclass(frozen=True)
class _Sources:
    study: Study
    results: StudyResults
    notes: Mapping[str, str]
    progress: Progress


def _patients(sources: _Sources) -> Content:
    entries = sources.results.cohort
    return [
        linked.selection(sources.study.cohort.origin),
        cohort.flow(sources.results),
        hindsight.exhibit(sources.study.cohort.doubts),
        cohort.characteristics(entries),
        cohort.missing_values(entries),
    ]


def _methods(sources: _Sources) -> Content:
    return [methods_paragraph(sources.study), sentences.sample_size(sources.results.sample_size)]


def _comparison(sources: _Sources) -> Content:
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


def _evidence(results: Results) -> list[Exhibit]:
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


def _by_target(results: Results) -> list[Exhibit]:
    """What only a follow-up, or only stages, can show."""
    exhibits: list[Exhibit | None] = []
    if results.over_time:
        exhibits += [follow_up.incidence(results.over_time.incidence), follow_up.by_risk_group(results.over_time)]
    if results.stages:
        exhibits += [stages.questions(results.stages), stages.confusion(results.stages)]
    return [exhibit for exhibit in exhibits if exhibit]


def _follow_up(sources: _Sources) -> Content:
    if sources.results.over_time is None:
        return []
    return [*_by_target(sources.results), follow_up.hazard_ratios(hazard_ratios(sources.study))]


def _stages(sources: _Sources) -> Content:
    if sources.results.stages is None:
        return []
    content: Content = [*_by_target(sources.results)]
    for number, question in enumerate(sources.study.questions[1:], 2):
        results = study_results(question)
        name = f"at least {sources.results.stages.names[number]}"
        own_limits = [limit for limit in sentences.limits(results) if limit not in sentences.limits(sources.results)]
        content.append(" ".join([f"For {name}:", sentences.headline(results.performance), *own_limits]))
        content += [
            replace(exhibit, key=f"stage-{number}-{exhibit.key}", title=f"{exhibit.title}: {name}")
            for exhibit in (*_evidence(results), performance.baselines(results), performance.subgroups(results))
        ]
    return content


def _performance(sources: _Sources) -> Content:
    return [*_evidence(sources.results), performance.baselines(sources.results)]


def _synthetic(sources: _Sources) -> Content:
    checks = [synthetic_check(sources.study, name, sources.progress) for name in study_resamplers(sources.study)]
    if not checks:
        return []
    feature = synthetic.furthest_measurement(checks[0])
    overlays = [synthetic.overlay(checks[0], feature)] if feature else []
    maps = map(synthetic.tsne, checks)
    distances = map(synthetic.distances, checks)
    return [*map(synthetic.sentence, checks), synthetic.summary(checks), *maps, *overlays, *distances]


def _importance(sources: _Sources) -> Content:
    study = sources.study
    if study.pipeline.unavailable:
        return [study.pipeline.unavailable]
    values = importance.shap_values(study, sources.progress)
    impurity = importance.impurity_importance(study)
    content: Content = [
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


def _further(sources: _Sources) -> Content:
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


def _external(sources: _Sources) -> Content:
    content: Content = []
    for number, results in enumerate(sources.study.own_validations, 1):
        said = [sentences.patients(results), sentences.testing(results), sentences.headline(results.performance)]
        content.append(" ".join([*said, *sentences.limits(results)]))
        exhibits = [
            *_evidence(results),
            *_by_target(results),
            performance.subgroups(results),
            cohort.shift(results, sources.results.cohort),
            cohort.findings(results),
        ]
        content += [
            replace(exhibit, key=f"site-{number}-{exhibit.key}", title=f"{exhibit.title}: {results.source}")
            for exhibit in exhibits
        ]
    return content


def _repeating(sources: _Sources) -> Content:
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


SECTIONS: dict[str, tuple[str, Callable[[_Sources], Content]]] = {
    "patients": ("Patients", _patients),
    "methods": ("Methods", _methods),
    "model": ("The model in full", lambda sources: [*printed.of_study(sources.study)]),
    "comparison": ("Comparison of candidates", _comparison),
    "performance": ("How well the model does", _performance),
    "subgroups": ("Performance by group", lambda sources: [performance.subgroups(sources.results)]),
    "follow-up": ("Over time", _follow_up),
    "stages": ("The worse stages", _stages),
    "synthetic": ("Synthetic data", _synthetic),
    "importance": ("What the model relies on", _importance),
    "further": ("Further analyses", _further),
    "external": ("External validation", _external),
    "findings": ("Findings", lambda sources: [cohort.findings(sources.results)]),
    "repeat": ("Repeating this study", _repeating),
    "tripod": ("Appendix: TRIPOD+AI", lambda sources: [tripod.appendix(sources.study, sources.notes)]),
}


def study_document(
    study: Study,
    sections: Collection[str] | None = None,
    notes: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Document:
    """``notes`` adds to the study's own: the ``title``, the ``authors``, and TRIPOD+AI answers by item number."""
    if unknown := [name for name in sections or () if name not in SECTIONS]:
        raise ClinmlError(f"The report has no section '{unknown[0]}'. {suggest(unknown[0], SECTIONS)}")
    results = study_results(study)
    given = {key: text for key, text in (study.author_notes | dict(notes or {})).items() if text}
    sources = _Sources(study, results, {"1": given.get("title", ""), **given}, progress or Progress())
    limits = sentences.limits(results)
    if len(limits) > MOST_LIMITS_ON_PAGE_ONE:
        limits[MOST_LIMITS_ON_PAGE_ONE:] = [f"{len(limits) - MOST_LIMITS_ON_PAGE_ONE} more are among the findings."]
    external = [
        f"At {validation.source}, the AUC was {sentences.estimate(validation.performance.auc)}."
        for validation in study.own_validations[-3:]
    ]
    document = Document(
        given.get("title", study.name),
        " · ".join(filter(None, [given.get("authors"), study.created[:10]])),
        sentences.headline(results.performance),
        {
            "The question": [sentences.question(results), *hindsight.sentences(study.cohort.doubts)],
            "The patients": [sentences.patients(results)],
            "The answer": [f"The model is: {results.model.label}.", *sentences.summary(results), *external],
            "What limits it": limits + ([] if external else ["It has not been tested on another hospital's patients."]),
        },
    )
    for name, (title, build) in SECTIONS.items():
        content = build(sources) if sections is None or name in sections else []
        paragraphs = [part for part in content if isinstance(part, str)]
        exhibits = [part for part in content if isinstance(part, Exhibit)]
        if paragraphs or exhibits:
            document.sections.append(Section(title, paragraphs, exhibits))
    return document
