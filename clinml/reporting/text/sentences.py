"""The results in plain words. Pages, reports and the command line all print these."""

import math
from collections.abc import Iterable

from clinml.base import count, listing
from clinml.base.findings import Finding, merged, without_instructions
from clinml.clinical import WORDS
from clinml.data import Cohort
from clinml.data.columns import plain_number
from clinml.evidence import Baseline, Results, StudyResults, ValidationResults, earlier_validations
from clinml.evidence.cohort import follow_up_quartiles
from clinml.evidence.comparison import CandidateRow, Comparator, Comparison
from clinml.evidence.metrics import (
    Interval,
    OverTime,
    Performance,
    SampleSize,
    Sites,
    StageResults,
    Subgroup,
    clear_gaps,
    in_hundred,
)
from clinml.reporting.charts import Formatted, percent, risk_text
from clinml.study import Study

_SIGNIFICANCE = 0.05  # to match the 95% intervals
_WIDEST_RATIOS = 25  # from a fifth to five times as many cases as predicted
_MANY_SITES = 0.15  # of them with risks that are off; chance alone gives 0.05
_WIDEST_RANGE = 0.6  # of AUCs; a wider one promises nothing
_LEAST_PRINTED = 0.0005  # a smaller difference in AUC is printed as 0.000


def estimate(interval: Interval, style: str = ".2f") -> str:
    number = Formatted.of(interval, style)
    return f"{number.point} (95% interval {number.span})"


def headline(figures: Performance) -> str:
    if not figures.beats_chance:
        return f"This model has not been shown to do better than chance: its AUC is {estimate(figures.auc)}."
    found = round(100 * figures.sensitivity.value)
    referred = 100 - round(100 * figures.specificity.value)
    return f"Finds {found} of 100 cases, and refers {referred} of 100 people who don't have it."


def discrimination(results: Results) -> str:
    where, same = (" within sites", " at one site") if results.sites else ("", "")
    return (
        f"The AUC{where} is {estimate(results.performance.auc)}: of two patients{same}, one with the outcome and one "
        "without, "
        f"the model ranks the right one higher {percent(results.performance.auc.value)} of the time. Chance is 50%."
    )


def new_hospital(sites: Sites | None) -> list[str]:
    """The range to expect there, if the sites can tell it."""
    if not (sites and sites.are_pooled and sites.were_unseen):
        return []
    area, ratio = sites.auc, sites.observed_expected
    if area.prediction_high - area.prediction_low > _WIDEST_RANGE:
        return ["These sites are too few, or differ too much, to tell what to expect at a new hospital."]
    said = f"At a new hospital like these, expect an AUC of {area.prediction_low:.2f} to {area.prediction_high:.2f}"
    if math.isnan(ratio.value):
        return [f"{said}."]
    if ratio.prediction_high > _WIDEST_RATIOS * ratio.prediction_low:
        return [f"{said}. These sites cannot tell how far its risks may be too high or too low there."]
    return [f"{said}, and {ratio.prediction_low:.2f} to {ratio.prediction_high:.2f} times as many cases as predicted."]


def population(results: Results) -> list[str]:
    """Whom the figures are for, where that is not the file's own patients."""
    if not results.tested.are_weighted:
        return []
    return [
        f"The figures are for a population in which {in_hundred(results.per_thousand.prevalence)} have the outcome."
    ]


def threshold(results: Results) -> str:
    if results.is_score:
        return f"A score of {results.threshold:g} or more screens positive."
    rule = results.threshold_rule
    how = "" if rule.rule == "risk" else f" It was set on training patients for {rule.text}."
    picked = " It was picked after seeing the test figures." if rule.picked else ""
    return f"A risk of {risk_text(results.threshold)} or more screens positive.{how}{picked}"


def trust(results: Results) -> str:
    """Whether the risks can be taken at their word, as far as the intervals tell."""
    if not results.better_than_chance:
        return "The model has not been shown to predict the outcome in these patients, and should not be used for them."
    if results.is_score:
        return "The score ranks these patients better than chance. It gives no risks, until it is updated."
    ratio, slope = results.calibrated.observed_expected, results.calibrated.calibration_slope
    faults = [
        *(["too low"] if ratio.low > 1 else ["too high"] if ratio.high < 1 else []),
        *(["too extreme"] if slope.high < 1 else ["too close together"] if slope.low > 1 else []),
    ]
    each = results.sites.each if results.sites else []
    off = sum(site.observed_expected.low > 1 or site.observed_expected.high < 1 for site in each)
    if not faults and off > _MANY_SITES * len(each):
        return (
            f"On average, the risks agree with what happened. But they are too high or too low at {off} of "
            f"{count(len(each), 'site')}, so check them at your own."
        )
    if not faults and isinstance(results, StudyResults) and results.prevalence:
        return "The risks rise and fall as they should. Their level is only as true as the prevalence that you gave."
    if not faults:
        return "In these patients, the model's risks agree with what happened, within the play of chance."
    meaning = ": high ones overstate, and low ones understate" if faults == ["too extreme"] else ""
    return f"In these patients, the model's risks are {' and '.join(faults)}{meaning}."


def at_threshold(results: Results) -> str:
    sensitivity, specificity, ppv = (
        estimate(results.performance[name], ".0%") for name in ("sensitivity", "specificity", "ppv")
    )
    return f"Sensitivity is {sensitivity} and specificity {specificity}. Of those referred, {ppv} have the outcome."


def other_models(results: StudyResults) -> list[Baseline | Comparator]:
    """The baselines that are not the model itself, and the best single input."""
    single = [each for each in results.comparators if each.name == "best_input" and not each.detail]
    return [*(baseline for baseline in results.baselines if not baseline.is_same), *single]


def rivals(results: StudyResults) -> dict[str, Baseline | Comparator]:
    """Every other model and score, under its name in the midst of a sentence."""
    named = {each.label[0].lower() + each.label[1:]: each for each in other_models(results)}
    return named | {f"the score '{each.label}'": each for each in results.comparators if each.detail}


def _against(other: Baseline | Comparator) -> str:
    difference = other.difference
    neither = "not clearly different" if difference.low <= 0 <= difference.high else "much the same"
    verdict = "better" if difference.is_ahead else "worse" if difference.is_behind else neither
    number = Formatted.of(difference, "+.3f")
    return (
        f"{other.label}: AUC {other.auc.value:.2f}. The model is {verdict} (difference {number.point}, {number.span})."
    )


def baselines(results: StudyResults) -> list[str]:
    sentences = []
    for other in other_models(results):
        advice = (
            "That is the price of printing it." if other.name == "auto" else "The simpler model may serve you better."
        )
        sentences.append(f"{_against(other)} {advice}" if other.difference.is_behind else _against(other))
    return sentences


def against_rivals(results: StudyResults) -> list[str]:
    """As a paper says it, without advice."""
    return [
        f"Against {name} (AUC {each.auc.value:.2f}), the difference in AUC is {estimate(each.difference, '+.3f')}."
        for name, each in rivals(results).items()
    ]


def comparators(results: Results) -> list[str]:
    return [
        f"{_against(each)} At {percent(detail.sensitivity)} sensitivity on the ROC curves, the model's specificity is "
        f"{percent(detail.model.specificity)} and the score's {percent(detail.comparator.specificity)}, in the "
        f"{count(each.rows, 'row')} with both."
        for each in results.comparators
        if (detail := each.detail)
    ]


def unequal_rates(groups: list[Subgroup]) -> list[str]:
    def rates(group: Subgroup) -> str:
        found, cleared = (percent(rate.value) for rate in (group.sensitivity, group.specificity) if rate)
        return f"finds {found} of cases and clears {cleared} of the rest"

    return [
        f"Where {low.column} is {low.group}, the model {rates(low)}; where it is {high.group}, it {rates(high)}."
        for low, high in clear_gaps(groups)
    ]


def gaps(results: StudyResults) -> list[str]:
    """What the model takes from which tests were done, and the habitual tests that it takes nothing from."""
    sentences = []
    flags = results.flags
    if flags and max(-flags.difference.low, flags.difference.high) < _LEAST_PRINTED:
        sentences.append("Knowing which tests were skipped adds nothing to the AUC.")
    elif flags:
        number = Formatted.of(flags.difference, "+.3f")
        sentences.append(
            f"Without knowing which tests were skipped, the AUC is {flags.auc_without.value:.2f}: knowing it "
            f"adds {number.point} ({number.span}), which may not hold where tests are ordered differently."
        )
    if ignored := results.ignored_inputs:
        names = listing(f"'{name}'" for name in ignored)
        sentences.append(
            f"The model gives no weight to {names}: among those who were tested, the results added nothing clear."
        )
    return sentences


def patients(results: Results) -> str:
    who = count(results.patients, "synthetic patient" if results.synthetic else "patient")
    has_visits = results.patients < results.rows
    source = f"{results.rows:,} rows from {who} in {results.source}" if has_visits else f"{who} in {results.source}"
    if results.patients_with_outcome is not None and results.over_time:
        within = results.over_time.incidence.within
        left = f" In {count(results.unanswered, 'row')}, follow-up ended before then." if results.unanswered else ""
        people = count(results.patients_with_outcome, "patient")
        return f"{source}; {people} had the outcome {within} of a visit, in {count(results.events, 'row')}.{left}"
    if results.over_time:
        left = f", and {results.unanswered:,} left follow-up before then" if results.unanswered else ""
        rows = " of the rows" if has_visits else ""
        return f"{source}; {results.events:,}{rows} had the outcome {results.over_time.incidence.within}{left}."
    share = f"{results.events:,} ({percent(results.events / results.rows)})"
    state = (
        f"are {'at' if stages.are_ordered else 'in'} {stages.state}"
        if (stages := results.stages)
        else "have the outcome"
    )
    whose = f", from {count(results.patients_with_outcome, 'patient')}" if results.patients_with_outcome else ""
    return f"{source}; {share} {'of the rows ' if has_visits else ''}{state}{whose}."


def observed_risk(course: OverTime) -> str:
    return f"The observed risk {course.incidence.within} is {estimate(course.observed, '.1%')}."


def without_deaths(results: Results) -> list[str]:
    """For a risk by a time, unless deaths compete with the outcome or are the outcome."""
    course = results.over_time
    if course is None or course.incidence.competing[-1] or WORDS["death"].in_label(results.outcome):
        return []
    return ["No one is recorded as having died first. If some did, the risks are too high."]


def agreement(stages: StageResults) -> str:
    kappa = "the quadratic weighted kappa" if stages.are_ordered else "Cohen's kappa"
    return f"Over all {count(len(stages.names), stages.noun)}, {kappa} is {estimate(stages.kappa)}."


def follow_up(cohort: Cohort) -> str:
    """Empty for a study without follow-up."""
    quartiles = follow_up_quartiles(cohort)
    if quartiles is None or cohort.outcome.timing is None:
        return ""
    low, median, high = map(plain_number, quartiles)
    time = f"{median} {cohort.outcome.timing.unit or ''}".strip()
    return f"The median time to the outcome or the end of follow-up was {time} (quartiles {low} to {high})."


def testing(results: StudyResults | ValidationResults) -> str:
    if isinstance(results, ValidationResults):
        before = results.development.auc.value
        developed = f" Its AUC in development was {before:.2f}." if before > 0 else ""
        return f"The model was applied, unchanged, to these patients.{developed}"
    validation = results.validation
    if validation.scheme == "holdout":
        return f"The figures come from {count(results.tested.rows, 'row')} that the model never saw."
    parts = f"each value of '{validation.by}'" if validation.by else f"each of {validation.splits} folds"
    if results.sites and results.sites.were_unseen:
        return (
            f"Each of the {results.sites.count:,} sites was tested by a model that never saw it; the final model was "
            "then fitted on everyone."
        )
    return f"The whole method was tested on {parts} in turn; the final model was then fitted on everyone."


def summary(results: StudyResults | ValidationResults) -> list[str]:
    """What follows the headline."""
    sentences = [discrimination(results), *new_hospital(results.sites), *population(results)]
    sentences.append(f"{threshold(results)} {at_threshold(results)}")
    if results.over_time and not results.prevalence:
        sentences.append(observed_risk(results.over_time))
    if results.stages:
        sentences.append(f"These figures are for {results.stages.asked()}. {agreement(results.stages)}")
    sentences += [*comparators(results), *unequal_rates(results.subgroups)]
    if isinstance(results, StudyResults):
        sentences += [*baselines(results), *gaps(results)]
    return [*sentences, testing(results)]


def limits(results: Results) -> list[str]:
    return [line.text for line in merged(results.findings) if line.limits]


def limits_for_readers(findings: Iterable[Finding]) -> list[str]:
    """Without what the catalogue tells the user to do."""
    return [without_instructions(line.text) for line in merged(findings) if line.limits]


def sample_size(size: SampleSize) -> str:
    verdict = "enough" if size.available >= size.needed else "fewer than that, so risks may be unstable"
    return (
        f"Riley's rule asks for {size.needed:,} patients, given {count(size.parameters, 'parameter')} and an "
        f"assumed AUC of {size.assumed_auc:.2f}. The model has {size.available:,} with a known outcome, which is "
        f"{verdict}."
    )


def enough_patients(size: SampleSize) -> str:
    """``sample_size``, for a reader with no statistics."""
    needs = f"{size.available:,} to learn from with a known outcome, where this many inputs need about {size.needed:,}."
    if size.available >= size.needed:
        return f"There are enough patients: {needs}"
    return f"There are few patients, so take each risk as rough: {needs} Fewer inputs need fewer patients."


def comparison(compared: Comparison, candidates: list[CandidateRow]) -> str:
    tests = compared.delong
    winner = next(row.label for row in candidates if row.name == compared.winner)
    clear = [test.value for test in tests if test.p_holm < _SIGNIFICANCE]
    if not clear:
        return f"{winner} did best in training, but on unseen patients it cannot be told apart from any other method."
    ahead = sum(value > 0 for value in clear)
    behind = sum(value < 0 for value in clear)
    parts = [
        f"is clearly ahead of {ahead}" if ahead else "",
        f"is clearly behind {behind}" if behind else "",
        f"cannot be told apart from {len(tests) - len(clear)}" if len(clear) < len(tests) else "",
    ]
    verdict = " and ".join(filter(None, parts))
    return f"{winner} did best in training. Against {count(len(tests), 'other')}, on unseen patients, it {verdict}."


def recalibration(results: ValidationResults) -> str:
    if (update := results.recalibration) is None:
        return ""
    figures = update.performance
    return (
        f"The model was then recalibrated to {results.source}, as {update.fingerprint}, with a threshold of "
        f"{risk_text(update.threshold)}. Cross-validated there, its calibration intercept is "
        f"{estimate(figures.calibration_intercept)}, and its slope {estimate(figures.calibration_slope)}."
    )


def earlier_validation(study: Study) -> str:
    sites = list(dict.fromkeys(each.source for each in earlier_validations(study)))
    said = f"An earlier model or threshold of this study was validated on {listing(sites)}, but this one has not been."
    return said if sites else ""
