"""The Methods paragraph, written from the recipe that ran."""

from clinml.base.errors import count
from clinml.clinical.ratios import RATIOS
from clinml.data.outcome import Outcome
from clinml.evidence.held_out import held_out
from clinml.evidence.study_results import study_results
from clinml.reporting import hindsight, sentences
from clinml.study.candidate import Candidate
from clinml.study.study import Study


def _method(candidate: Candidate, axis: str) -> str:
    settings = ", ".join(f"{key} = {value}" for key, value in getattr(candidate, axis).parameters)
    method = candidate.method(axis)
    return f"{method.label} ({settings or method.help[0].lower() + method.help[1:].rstrip('.')})"


def _joined(*parts: object) -> str:
    """The sentences whose condition held."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _validation(study: Study) -> str:
    recipe = study.recipe
    splits = len(study.scores.outer)
    candidates = len(study.entries)
    scheme = {
        "holdout": f"a stratified hold-out of {recipe.validation.test_share:.0%} of the patients",
        "nested": f"nested cross-validation with {splits} outer folds",
        "site": f"holding out each of the {splits} values of '{recipe.validation.by}' in turn",
    }[recipe.validation.scheme]
    choice = "the one with the highest mean AUC on the inner folds was chosen within each outer split"
    if recipe.pick:
        choice = "this one was picked after held-out figures had been seen"
    return _joined(
        f"Performance was estimated by {scheme}, with {len(set(study.scores.inner(1).folds))} inner folds.",
        "Every step was learned from training rows alone.",
        held_out(study).repeats and "A patient's rows stayed on one side of every split.",
        recipe.tune and "Hyperparameters were tuned by grid search on the inner folds.",
        candidates > 1 and f"Of {candidates} candidates, {choice}.",
        splits > 1 and "The final model was refitted on all rows.",
    )


def _target(outcome: Outcome) -> str:
    if outcome.stages:
        return (
            f"The stages were, from the mildest: {'; '.join(outcome.stage_names)}. A model was fitted for each 'at "
            "least this stage', on the same splits, and its risk was capped at that of the stage before."
        )
    timing = outcome.timing
    if timing is None:
        return ""
    competing = f"{timing.competing_column or outcome.column}: {' or '.join(timing.competing)}"
    return _joined(
        f"Follow-up ran from '{timing.start}' to '{timing.column}'."
        if timing.start
        else f"The follow-up time was '{timing.column}'.",
        f"The risk is the cumulative incidence {timing}.",
        f"A competing event ({competing}) counted as no event." if timing.competing else "No event competed with it.",
        "Censoring was taken to be independent, and was handled by inverse-probability weights from the reverse "
        "Kaplan-Meier estimate; for fitting, from training rows alone.",
    )


def method_parts(study: Study) -> dict[str, str]:
    """Sentences by subject, in the order of the paragraph. The TRIPOD+AI appendix quotes them too."""
    results = study_results(study)
    candidate = study.candidate()
    scored = held_out(study)
    ratios = [RATIOS[name].label for name in study.pipeline.encoder.ratios]
    libraries = ", ".join(f"{name} {study.versions[name]}" for name in ("clinml", "scikit-learn", "imbalanced-learn"))
    outcome = study.cohort.outcome
    named = f"{outcome.name}, defined as '{outcome.definition}'" if outcome.name else f"'{outcome.definition}'"
    parts = {
        "participants": _joined(
            f"We analysed {sentences.patients(results)} The outcome was {named}.", _target(outcome)
        ),
        "predictors": _joined(
            f"The model {'chose from' if len(results.inputs) < len(study.cohort.inputs) else 'used'} "
            f"{count(len(study.cohort.inputs), 'input')}.",
            *hindsight.sentences(study.cohort.doubts),
            ratios and f"Ratios were derived from them after imputation: {'; '.join(ratios)}.",
        ),
        "missing": _joined(
            f"The imputation method, fitted within each training set, was {_method(candidate, 'imputer')}.",
            study.pipeline.adjustment
            and "Risks were averaged over the unknown values by an adjustment that was learned from training rows.",
        ),
        "model": _joined(
            "Numbers were standardised, and categories were coded as indicators.",
            candidate.reducer.name != "none" and f"Features were reduced by {_method(candidate, 'reducer')}.",
            f"The classifier was {_method(candidate, 'classifier')}.",
        ),
        "imbalance": _joined(
            "No resampling was used."
            if candidate.resampler.name == "none"
            else f"Class imbalance was handled by {_method(candidate, 'resampler')}, in training rows only.",
            "Scores were recalibrated by Platt scaling on real out-of-fold rows.",
        ),
        "validation": _validation(study),
        "threshold": sentences.threshold(results),
        "intervals": _joined(
            "The 95% intervals are DeLong's for the AUC and Wilson's for proportions.",
            scored.question.is_weighted and "They allow for the estimation of the censoring weights.",
            scored.repeats and "Variances were clustered by patient.",
            scored.widening > 1
            and f"Standard errors were multiplied by {scored.widening:.2f}, as folds are correlated.",
        ),
        "notes": _joined(*study.entries[study.chosen].notes),
        "software": f"We used {libraries}, with seed {study.recipe.seed}.",
    }
    if candidate.method("classifier").is_printed:
        parts["missing"] = "A missing input got the value that keeps the training rows' mean risk."
        parts["model"] = _joined(
            f"The model was {_method(candidate, 'classifier')}, with {count(len(results.inputs), 'input')}.",
            candidate.classifier.name == "points"
            and "Inputs, bands and points were chosen within each training set, to come nearest to a penalised "
            "additive model of all inputs.",
        )
    return parts


def methods_paragraph(study: Study) -> str:
    return _joined(*method_parts(study).values())
