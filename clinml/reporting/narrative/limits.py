"""The limits that follow from one study's own data and results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, permutations

from clinml.base import count, listing
from clinml.base.findings import merged
from clinml.data.columns import Input
from clinml.evidence import StudyResults, own_validations, study_results
from clinml.evidence.cohort import left_out_text, patient_flow
from clinml.evidence.diagnostics import complete_cases
from clinml.evidence.metrics import Interval, Subgroup, clear_gaps, masked_subgroups
from clinml.reporting.charts import Formatted, joined, percent
from clinml.reporting.narrative import design
from clinml.reporting.text import sentences, wording
from clinml.study import Study

ENOUGH_TESTED = 100  # of the rarer outcome: the usual least for judging calibration
OFTEN_MISSING = 0.2  # of the rows
MANY_DROPPED = 0.05  # of the eligible rows; fewer are listed, but not in the abstract
_RISKS_OFF = 1.25  # observed over expected, or its inverse


@dataclass(frozen=True)
class Limit:
    """``fact`` is what the study found, and ``effect`` what that does to its result."""

    heading: str
    fact: str
    effect: str = ""
    in_abstract: bool = True


def _findings(results: StudyResults) -> Iterator[Limit]:
    for text in sentences.limits_for_readers(each for each in results.findings if not each.is_about("own-limit")):
        yield Limit("Cautions", text)


def _unconfirmed(study: Study) -> Iterator[Limit]:
    for finding in study.cohort.findings:
        if finding.is_about("confirmation") and finding.limits:
            yield Limit("Inputs that nobody placed in time", finding.sentence)


def _overruled(study: Study) -> Iterator[Limit]:
    kept = [finding for finding in study.cohort.findings if finding.is_about("overruled")]
    doubted = [doubt.column for doubt in study.cohort.doubts if doubt.overruled]
    columns = list(dict.fromkeys([*doubted, *(name for finding in kept for name in finding.columns)]))
    if columns:
        is_serious = bool(doubted) or any(finding.limits for finding in kept)
        yield Limit(
            "Overruled findings",
            f"The audit would have left out {listing(columns, 12)}, and the authors overruled it.",
            joined(
                *(line.text for line in merged(kept)),
                is_serious and "If such an input is not known on the day of screening, every figure is too good.",
            ),
            is_serious,
        )


def _dropped(study: Study) -> Iterator[Limit]:
    flow = patient_flow(study.cohort)
    if lost := sum(step.left_out for step in flow.dropped):
        reasons = "; ".join(f"{step.reason.lower()} ({left_out_text(step)})" for step in flow.dropped)
        is_flagged = any(
            each.limits and each.is_about("lost-rows") and each.is_about("own-limit") for each in study.cohort.findings
        )
        yield Limit(
            "Dropped rows",
            f"Dropped for having no usable outcome: {flow.share(flow.dropped)}.",
            f"The reasons were: {reasons}. If those patients differ from the rest, the risks are biased.",
            is_flagged or lost >= MANY_DROPPED * flow.eligible,
        )
    if flow.eligible < flow.start:
        yield Limit(
            "Dropped rows",
            f"Not eligible: {flow.share(flow.ineligible, *flow.dropped)}.",
            "The model says nothing about patients like them.",
            in_abstract=False,
        )


def _follow_up(study: Study, results: StudyResults) -> Iterator[Limit]:
    cohort = study.cohort
    if cohort.roles.time == "":
        yield Limit(
            "Follow-up",
            "The outcome was taken as a plain yes or no, whatever the length of follow-up.",
            "A patient who left early counts as free of it, so the risk is for no stated time, and may be too low.",
        )
    if cohort.outcome.timing is None:
        return
    if results.unanswered:
        yield Limit(
            "Follow-up",
            f"{percent(results.unanswered / results.rows)} ({results.unanswered:,}) left follow-up early.",
            "Similar patients who stayed stand in for them. If leaving depends on more than the inputs, figures are "
            "biased."
            if design.leaving_inputs(study)
            else "Those who stayed stand in for them. If leaving depends on their health, figures are biased.",
        )
    if said := sentences.without_deaths(results):
        yield Limit("Follow-up", said[0])
    elif not wording.competing_words(cohort.outcome, cohort.origin):
        yield Limit("Follow-up", "Unless the outcome includes every death, the risks are too high.", in_abstract=False)


def _design(study: Study, results: StudyResults) -> Iterator[Limit]:
    heading, roles = "Study design", study.cohort.roles
    if study.cohort.recruitment.cases_were_chosen:
        yield Limit(
            heading,
            "Cases and controls were chosen by the researchers.",
            "If they differ from a clinic's patients, as clear cases and healthy volunteers do, figures are too good.",
        )
    elif study.prevalence:
        fact = "The risks were set to a stated prevalence, without patients from a clinic that has it."
        yield Limit(heading, fact, "If those differ in more than their share of cases, the risks are wrong.", False)
    if roles.weight:
        effect = "A clinic's patients are sicker than a survey's population, and may have other risks."
        narrow = not roles.cluster and "No clusters were named. If the sample has any, the intervals are too narrow."
        yield Limit(heading, "The risks are for the population that the weights stand for.", joined(effect, narrow))
    if (sites := results.sites) and not sites.are_pooled:
        fact = f"Too few of the {sites.count:,} sites are large enough to tell how much hospitals differ."
        yield Limit(heading, fact, "The figures at a new hospital may lie outside these intervals.", False)


def rarer_tested(results: StudyResults) -> int:
    tested = results.tested
    return min(tested.events, tested.rows - tested.events - tested.unanswered)


def _sample_size(results: StudyResults) -> Iterator[Limit]:
    size = results.sample_size
    if size.available < size.needed:
        yield Limit(
            "Sample size",
            f"The model learned from {size.available:,} patients with a known outcome, and this many inputs need about "
            f"{size.needed:,}.",
            "Another sample of this size could give the same patient a clearly different risk.",
        )
    if rarer_tested(results) < ENOUGH_TESTED:
        yield Limit(
            "Sample size",
            f"Only {rarer_tested(results)} tested rows had the rarer outcome.",
            f"With under {ENOUGH_TESTED}, the figures are uncertain, and calibration most of all: the interval of its "
            f"slope is {Formatted.of(results.performance.calibration_slope, '.2f').span}.",
        )


def often_missing(results: StudyResults) -> list[str]:
    """The labels of the model's inputs that many rows lack."""
    used = set(results.inputs)
    return [
        entry.label
        for entry in results.cohort
        if entry.input in used
        and entry.events.missing + entry.others.missing >= OFTEN_MISSING * (results.rows - results.unanswered)
    ]


def _complete(study: Study) -> Iterator[Limit]:
    found = complete_cases(study)
    if found.performance and (way := _way_off(ratio := found.performance.observed_expected)):
        yield Limit(
            "Missing values",
            f"Risks are too {way} in the {found.rows:,} rows that have every input, with observed/expected "
            f"{Formatted.of(ratio, '.2f')}.",
            "So who was tested bears on the outcome, and the model does not allow for it.",
        )


def _missing(results: StudyResults) -> Iterator[Limit]:
    if labels := often_missing(results):
        yield Limit(
            "Missing values",
            f"Missing in {OFTEN_MISSING:.0%} of the rows or more: {listing(labels)}.",
            joined(
                "Each gap was filled once, and the figures may not hold where other tests are skipped.",
                *sentences.gaps(results),
            ),
            in_abstract=False,
        )


def _ranked_worse(groups: list[Subgroup]) -> Iterator[str]:
    """Groups are set against each other. Against everyone, any band of a strong input would look worse."""
    for column, members in groupby(groups, key=lambda group: group.column):
        areas = [(group.group, group.auc) for group in members if group.auc]
        apart = [(worse, better) for worse, better in permutations(areas, 2) if worse[1].high < better[1].low]
        if apart:
            (worse, low), (better, high) = max(apart, key=lambda pair: pair[1][1].value - pair[0][1].value)
            yield f"by {column}, {low.value:.2f} for {worse}, but {high.value:.2f} for {better}"


def _way_off(ratio: Interval) -> str:
    """Whether risks are clearly too 'low' or too 'high', by observed over expected. Otherwise it is empty."""
    if ratio.low <= 1 <= ratio.high or 1 / _RISKS_OFF < ratio.value < _RISKS_OFF:
        return ""
    return "low" if ratio.value > 1 else "high"


def _risks_off(groups: list[Subgroup]) -> Iterator[str]:
    for group in groups:
        if (ratio := group.observed_expected) and (way := _way_off(ratio)):
            shown = Formatted.of(ratio, ".2f")
            yield f"too {way} where {group.column} is {group.group}, with observed/expected {shown}"


def subgroup_limits(results: StudyResults, inputs: Sequence[Input]) -> Iterator[Limit]:
    heading = "Subgroups"
    if not results.subgroups:
        yield Limit(heading, "No subgroups were examined.", "The model may serve some patients worse.", False)
        return
    shown = [each.group for each in masked_subgroups(results.subgroups, results.tested) if not each.is_hidden]
    if ranked := list(_ranked_worse(shown)):
        yield Limit(heading, f"The AUC differs clearly between groups: {'; '.join(ranked)}.")
    if off := list(_risks_off(shown)):
        yield Limit(heading, f"Risks are {'; '.join(off)}.", "Among many groups, one such result may be chance.")
    if unequal := [low.column for low, _ in clear_gaps(results.subgroups)]:
        # Any threshold on a risk that rises with age finds more of the old cases.
        ages = {each.name for each in inputs if each.analyte == "age"}
        telling = [name for name in unequal if name not in ages]
        fact = f"The one threshold acts unequally by {wording.and_list([repr(name) for name in unequal])}."
        yield Limit(heading, fact, joined(*sentences.unequal_rates(shown)), bool(telling))
    if small := sum(group.too_few for group in shown) + len(results.subgroups) - len(shown):
        fact = f"For {small} of {count(len(results.subgroups), 'subgroup')}, figures are masked or patients too few."
        yield Limit(heading, fact, "The model may serve those worse.", False)


def _simpler(results: StudyResults) -> Iterator[Limit]:
    rivals = sentences.rivals(results)
    if better := [f"{name} (AUC {each.auc.value:.2f})" for name, each in rivals.items() if each.difference.is_behind]:
        yield Limit("Other models", f"The model does clearly worse than {wording.and_list(better)}.", in_abstract=False)


def _other_questions(study: Study, results: StudyResults) -> Iterator[Limit]:
    said = {limit.fact for limit in (*_findings(results), *_sample_size(results))}
    for number, question in enumerate(study.each_question[1:], 1):
        own = study_results(question)
        facts = [limit.fact for limit in (*_findings(own), *_sample_size(own)) if limit.fact not in said]
        if facts and (stages := results.stages):
            heading = "The worse stages" if stages.are_ordered else "The other classes"
            yield Limit(heading, f"For {stages.asked(number)}: {joined(*facts)}", in_abstract=False)


def _external(study: Study) -> Iterator[Limit]:
    heading = "External validation"
    by = study.recipe.validation.by
    if not own_validations(study):
        yield Limit(
            heading,
            f"Each value of '{by}' was held out in turn, but the final model has not been tested on other data."
            if by
            else sentences.earlier_validation(study) or "The model has not been tested on another hospital's patients.",
            "Its figures hold for patients like these, measured in the same way. Elsewhere, risks often need "
            "recalibrating.",
        )
    for results in own_validations(study):
        area = results.performance.auc
        before = results.development.auc.value
        fell = area.high < before and f"The AUC fell to {area.value:.2f}, from {before:.2f} in development."
        if facts := joined(fell, *sentences.limits_for_readers(results.findings)):
            yield Limit(heading, f"At {results.source}: {facts}")


def study_limits(study: Study) -> list[Limit]:
    """Those that matter most to a reader come first."""
    results = study_results(study)
    return [
        *_findings(results),
        *_overruled(study),
        *_design(study, results),
        *_unconfirmed(study),
        *_external(study),
        *_complete(study),
        *_sample_size(results),
        *_dropped(study),
        *_follow_up(study, results),
        *subgroup_limits(results, study.cohort.inputs),
        *_simpler(results),
        *_missing(results),
        *_other_questions(study, results),
    ]
