"""What the Methods say of how the patients were chosen, of their sites, and of those who left follow-up."""

from clinml.data import Cohort
from clinml.data.outcome import LARGEST_WEIGHT, FollowUp
from clinml.evidence import study_results
from clinml.evidence.metrics import held_out
from clinml.reporting.charts import joined
from clinml.reporting.text import wording
from clinml.study import Study
from clinml.study.design import FEWEST_AT_A_SITE


def sampling(study: Study) -> str:
    roles, recruitment = study.cohort.roles, study.cohort.recruitment
    if roles.weight:
        parts = {"clusters": roles.cluster, "strata": roles.stratum}
        design = [f"the {part} in '{name}'" for part, name in parts.items() if name]
        chosen = joined(
            f"The patients were a weighted sample. The weights in '{roles.weight}' entered fitting, calibration and "
            "every measure of performance; counts of patients are unweighted.",
            design and f"Variances were linearised, and followed {wording.and_list(design)}.",
            roles.cluster and "Each cluster stayed on one side of every split.",
        )
    elif recruitment.cases_were_chosen:
        chosen = "This was a case-control study, so the file's share of cases is not a clinic's."
    elif roles.prevalence:
        chosen = "The file's share of cases was not taken as a clinic's. How its patients were chosen was not stated."
    else:
        chosen = "The patients were analysed as a cohort of those who would be screened, without sampling weights."
    return joined(
        chosen,
        roles.matched and f"The matched sets in '{roles.matched}' stayed whole in every split and in the variances.",
        study.prevalence
        and f"Risks and figures are for a stated prevalence of {100 * study.prevalence:.3g}%: each outcome's rows were "
        "weighted to its share, and the calibration intercept was set for it.",
        recruitment.cases_were_chosen
        and study.cohort.outcome.timing
        and "Cases whose event came after the horizon had the same sampling weight as the other cases.",
    )


def visits(cohort: Cohort) -> str:
    """How a patient's several rows were used. Empty if each has one."""
    own = cohort.outcome.visits
    if own and own.basis == "first":
        return "Only each patient's first visit was used."
    if own:
        return joined(
            "Every visit before the outcome was a starting point, from which follow-up was counted anew.",
            own.changes and f"The change since the first visit was an input for {wording.and_list(own.changes)}.",
        )
    return "Patients had several rows, each analysed with its own outcome." if cohort.patients < len(cohort) else ""


def answers(cohort: Cohort) -> list[str]:
    """What the authors said of the file, where no other sentence has it."""
    roles = cohort.roles
    codes = [f"{name} ({', '.join(codes)})" for name, codes in roles.missing.items()]
    said = [
        roles.units and f"the unit of {wording.and_list([f'{name} ({unit})' for name, unit in roles.units.items()])}",
        codes and f"which codes mean a missing value in {wording.and_list(codes)}",
        roles.categorical and f"that {wording.and_list(roles.categorical)} held categories",
        roles.later_from and f"that the columns from {roles.later_from} on were recorded later",
        roles.at_zero and f"that events at time zero be {'kept' if roles.at_zero == 'keep' else 'left out'}",
        roles.time == "" and "that the length of follow-up be ignored",
        roles.prevalence == "" and "that the file's share with the outcome is the clinic's",
        roles.id == "" and "that each row is another patient",
        roles.real_rows and "that rows which looked copied are different patients",
    ]
    stated = [each for each in said if isinstance(each, str) and each]
    return [f"The authors stated {'; '.join(stated)}."] if stated else []


def sites(study: Study) -> str:
    """Empty for a study of one site."""
    found = study_results(study).sites
    if found is None:
        return ""
    splits = study.scores.outer
    kept = sum(study.candidate(number).site_intercepts for number in splits)
    final = "has" if study.candidate().site_intercepts else "does without"
    return joined(
        f"The patients came from {found.count:,} sites ('{study.cohort.recruitment.site}'). Every AUC compares only "
        "patients of the same site. For sensitivity, specificity and the measures that follow from them, cases and "
        "non-cases were standardised to the same mix of sites by Mantel-Haenszel weights.",
        found.are_pooled
        and "Each site's AUC (on the logit scale), calibration slope and log ratio of observed to expected were pooled "
        "by random effects (REML, with the Hartung-Knapp error), with a 95% prediction interval for a new site. Sites "
        f"with under {FEWEST_AT_A_SITE} patients of either outcome counted together for the AUC, and had no slope.",
        "Other measures count all patients together.",
        found.are_pooled
        and found.were_unseen
        and "A fit with an intercept for each site, by weights or an offset, was tried on the inner folds. It won in "
        f"{kept} of {len(splits)} outer splits, and the final model {final} it.",
    )


def leaving_inputs(study: Study) -> list[str]:
    """Those on which the censoring weights of the figures depend."""
    target = held_out(study).target
    leaving = target.leaving if isinstance(target, FollowUp) else None
    return [study.cohort.inputs[at].name for at in leaving.inputs] if leaving else []


def censoring(study: Study) -> str:
    if names := leaving_inputs(study):
        return (
            f"Censoring depended on {wording.and_list(names)}, and was handled by inverse-probability weights from a "
            f"Cox model, bounded at {LARGEST_WEIGHT}; for fitting, from a model of training rows alone."
        )
    checked = "No input bore clearly on censoring. It" if study.cohort.recruitment.leaving_is_modelled else "Censoring"
    return (
        f"{checked} was taken to be independent, and was handled by inverse-probability weights from the reverse "
        "Kaplan-Meier estimate; for fitting, from training rows alone."
    )
