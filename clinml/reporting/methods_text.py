"""The Methods paragraph, written from the recipe that ran."""

from clinml.clinical.ratios import RATIOS
from clinml.errors import count, listing
from clinml.evidence.held_out import held_out
from clinml.evidence.results import study_results
from clinml.reporting import sentences
from clinml.study.candidate import Candidate
from clinml.study.study import Study


def _method(candidate: Candidate, axis: str) -> str:
    settings = ", ".join(f"{key} = {value}" for key, value in getattr(candidate, axis).parameters)
    return candidate.method(axis).label + (f" ({settings})" if settings else "")


def method_parts(study: Study) -> dict[str, str]:
    """Sentences by subject, in the order of the paragraph. The TRIPOD+AI appendix quotes them too."""
    results, cohort, recipe, candidate = study_results(study), study.cohort, study.recipe, study.candidate()
    ratios = [RATIOS[name].label for name in study.pipeline.encoder.ratios]
    folds = study.inner(1)["fold"].nunique()
    scheme = {
        "holdout": f"a stratified hold-out of {recipe.validation.test_share:.0%} of the patients",
        "nested": f"nested cross-validation with {len(study.levels)} outer folds",
        "site": f"holding out each of the {len(study.levels)} values of '{recipe.validation.by}' in turn",
    }[recipe.validation.scheme]
    repeats = held_out(study).repeats
    choice = ""
    if len(study.entries) > 1:
        choice = f" Of {count(len(study.entries), 'candidate')}, the one with the highest mean AUC on the inner folds was chosen within each outer split."
    if recipe.pick:
        choice = (
            f" The model was picked from {count(len(study.entries), 'candidate')} after held-out figures had been seen."
        )
    is_resampled = candidate.resampler.name != "none"
    return {
        "participants": f"We analysed {sentences.patients(results).replace(';', ', and')} The outcome was '{cohort.outcome}'.",
        "predictors": f"The model used {count(len(cohort.inputs), 'input')}"
        + (
            f" and {count(len(ratios), 'ratio')} derived from them after imputation ({'; '.join(ratios)})."
            if ratios
            else "."
        ),
        "missing": f"Missing values were imputed within each training set; the method was: {_method(candidate, 'imputer')}.",
        "model": "Numbers were standardised, and categories were coded as indicators. "
        + (f"Features were reduced by {_method(candidate, 'reducer')}. " if candidate.reducer.name != "none" else "")
        + f"The classifier was: {_method(candidate, 'classifier')}. {candidate.method('classifier').help}",
        "imbalance": (
            f"Class imbalance was handled by {_method(candidate, 'resampler')}, in training rows only. "
            if is_resampled
            else "No resampling was used. "
        )
        + "Scores were recalibrated by Platt scaling on real out-of-fold rows.",
        "validation": f"Performance was estimated by {scheme}, with {folds} inner folds, and every step was learned from training rows alone."
        + (" A patient's rows stayed on one side of every split." if repeats else "")
        + (" Hyperparameters were tuned by grid search on the inner folds." if recipe.tune else "")
        + choice
        + (" The final model was refitted on all rows." if len(study.levels) > 1 else ""),
        "threshold": sentences.threshold(results),
        "intervals": "The 95% intervals are DeLong's for the AUC and Wilson's for proportions"
        + (", with variances clustered by patient" if repeats else "")
        + (
            f", widened by a factor of {results['tested']['widening']:.2f} for the correlation between folds."
            if len(study.levels) > 1
            else "."
        ),
        "notes": " ".join(study.entries[study.chosen].notes),
        "software": f"We used {listing(f'{name} {study.versions[name]}' for name in ('clinml', 'scikit-learn', 'imbalanced-learn'))}, with seed {recipe.seed}.",
    }


def methods_paragraph(study: Study) -> str:
    return " ".join(filter(None, method_parts(study).values()))
