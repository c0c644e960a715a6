"""Page one of the report: a title that states the question, and a structured abstract."""

from clinml.base import count
from clinml.evidence import Results, StudyResults, own_validations, study_results
from clinml.reporting.charts import Formatted, Paragraph, joined
from clinml.reporting.narrative import leakage
from clinml.reporting.narrative.limits import study_limits
from clinml.reporting.narrative.literature import classifier_words, uncited
from clinml.reporting.narrative.methods import validation_sentence
from clinml.reporting.text import sentences, wording
from clinml.study import Study

MOST_LIMITS = 6  # so that the abstract fits its page
_MOST_SITES = 3
_AT_HAND = ("age", "age_sex", "basic")
_KINDS = {"points": "points score", "equation": "risk equation"}


def _inputs(study: Study) -> str:
    used = set(study_results(study).inputs)
    return wording.input_words([each for each in study.cohort.inputs if each.name in used])


def _outcome(study: Study) -> str:
    return wording.outcome_words(study.cohort.outcome, study.cohort.origin)


def _kind(study: Study) -> str:
    return _KINDS.get(study.candidate().classifier.name, "prediction model")


def default_title(study: Study) -> str:
    cohort = study.cohort
    question = f"Can {_inputs(study)} predict {_outcome(study)}?"
    patients = count(cohort.patients, "synthetic patient" if cohort.is_synthetic else "patient")
    if own_validations(study):
        return f"{question} Development of a {_kind(study)} in {patients}, and its external validation"
    return f"{question} Development and internal validation of a {_kind(study)} in {patients}"


def objective(study: Study) -> str:
    tested = "internally and on other patients" if own_validations(study) else "internally"
    return f"To develop a {_kind(study)} for {_outcome(study)} from {_inputs(study)}, and to validate it {tested}."


def calibration_sentence(results: Results) -> str:
    figures = results.calibrated
    slope, ratio = (Formatted.of(each, ".2f") for each in (figures.calibration_slope, figures.observed_expected))
    start = "At the average site, the" if figures is results.sites else "The"
    if isinstance(results, StudyResults) and results.prevalence:
        return f"{start} calibration slope is {slope}; 1 is ideal. The stated prevalence sets the level of the risks."
    return f"{start} calibration slope is {slope}, and observed/expected {ratio}; 1 is ideal for both."


def _results(study: Study, results: StudyResults) -> str:
    stages = results.stages
    rivals = [f"{each.auc.value:.2f} for {name}" for name, each in sentences.rivals(results).items()]
    return joined(
        *(
            f"In the external validation at {validation.source}, the AUC was "
            f"{sentences.estimate(validation.performance.auc)}. {calibration_sentence(validation)}"
            for validation in own_validations(study)[-_MOST_SITES:]
        ),
        bool(own_validations(study)) and "The figures that follow are from the development patients.",
        *sentences.population(results),
        results.over_time and not results.prevalence and sentences.observed_risk(results.over_time),
        stages and f"The first figures are for {stages.asked()}.",
        f"The AUC{' within sites' if results.sites else ''} is {sentences.estimate(results.performance.auc)}.",
        rivals and f"It is {wording.and_list(rivals)}.",
        calibration_sentence(results),
        *sentences.new_hospital(results.sites),
        sentences.at_threshold(results),
        *(
            f"For {stages.asked(number)}, the AUC is {sentences.estimate(each.performance.auc)}."
            for number, each in enumerate(stages.questions if stages else ())
            if stages and number
        ),
        stages and sentences.agreement(stages),
    )


def _limits(study: Study) -> str:
    facts = [limit.fact for limit in study_limits(study) if limit.in_abstract][:MOST_LIMITS]
    return joined(*facts)


def conclusion(study: Study) -> str:
    """It says only what the intervals bear out."""
    results = study_results(study)
    outcome = results.stages.state if results.stages else _outcome(study)
    if not results.better_than_chance:
        return f"These inputs have not been shown to predict {outcome}. The model is not fit for use."
    external = [
        f"At {each.source}, the AUC was {each.performance.auc.value:.2f}. {sentences.trust(each)}"
        for each in own_validations(study)[-_MOST_SITES:]
    ]
    closing = (
        "Whether using it helps patients has not been studied." if external else "It needs an external validation."
    )
    return joined(*external, *_verdict(results, outcome, "the development" if external else "these"), closing)


def _verdict(results: StudyResults, outcome: str, whose: str) -> list[str]:
    """What a clinic has already, such as a score or age and sex, decides it. Other models only qualify it."""
    rivals = sentences.rivals(results)
    at_hand = [name for name, each in rivals.items() if each.name in _AT_HAND or getattr(each, "detail", None)]
    ahead = [name for name, each in rivals.items() if each.difference.is_behind]
    behind = [name for name, each in rivals.items() if each.difference.is_ahead]
    start = f"In {whose} patients,"
    if better := [name for name in at_hand if name in ahead]:
        return [f"{start} the model predicts {outcome} less well than {wording.and_list(better)}."]
    if level := [name for name in at_hand if name not in behind]:
        return [
            f"{start} the model has not been shown to predict {outcome} better than {wording.and_list(level, 'or')}."
        ]
    area = f"with an AUC of {results.performance.auc.value:.2f}"
    said = [
        f"{start} the model predicts {outcome} {area}"
        + (f", better than {wording.and_list(at_hand)}." if at_hand else ".")
    ]
    if ahead:
        said.append(f"It does worse than {wording.and_list(ahead)}.")
    if alike := [name for name, each in rivals.items() if name not in (*ahead, *behind) and each.name != "auto"]:
        said.append(f"It has not been shown to differ from {wording.and_list(alike, 'or')}.")
    return said


def abstract(study: Study) -> list[Paragraph]:
    results = study_results(study)
    competing = wording.competing_words(study.cohort.outcome, study.cohort.origin)
    methods = joined(
        competing and f"The risk is the cumulative incidence, with {competing} as a competing event.",
        f"The model was {uncited(classifier_words(study))}.",
        len(study.entries) > 1 and f"It was one of {len(study.entries)} candidates.",
        validation_sentence(study),
        sentences.threshold(results),
        *leakage.sentences(study.cohort.doubts),
    )
    paragraphs = [
        Paragraph(objective(study), "Objective"),
        Paragraph(sentences.patients(results), "Patients"),
        Paragraph(methods, "Methods"),
        Paragraph(_results(study, results), "Results"),
        Paragraph(_limits(study), "Limitations"),
        Paragraph(conclusion(study), "Conclusion"),
    ]
    return [paragraph for paragraph in paragraphs if paragraph.text]
