"""The TRIPOD+AI appendix (BMJ 2024;385:e078378). It drafts what the software knows, and claims no compliance."""

from collections.abc import Mapping

from clinml.base.errors import count, listing
from clinml.data.audit import CHECKS
from clinml.data.hindsight import CODES
from clinml.data.inputs import display_names
from clinml.evidence.study_results import study_results
from clinml.reporting import sentences
from clinml.reporting.exhibit import Exhibit, table_of
from clinml.reporting.methods_text import method_parts
from clinml.study.study import Study

OPEN = "OPEN: for the authors to answer."
ITEMS = dict(
    enumerate(
        (
            *("Title", "Abstract", "Context", "Aims", "Data source", "Setting and eligibility", "Data cleaning"),
            *("Outcome definition", "Predictors", "Sample size", "Missing values", "Analysis"),
            *("Imbalance and recalibration", "Fairness", "Output and thresholds", "Development against evaluation"),
            *("Ethics", "Open science", "Patient involvement", "Participants", "Counts", "The model", "Performance"),
            *("Model updating", "Interpretation", "Limitations", "Use in practice"),
        ),
        1,
    )
)
FOR_AUTHORS = (1, 2, 3, 4, 5, 6, 8, 17, 18, 19, 25, 26, 27)


def _drafts(study: Study) -> dict[int, str]:
    results = study_results(study)
    parts = method_parts(study)
    audited = [f.column for f in study.cohort.findings if f.code in {*CODES, *(check.code for check in CHECKS)}]
    groups = list(dict.fromkeys(entry.column for entry in results.subgroups))
    external = [
        f"{validation.source}: AUC {sentences.estimate(validation.performance.auc)}."
        for validation in study.own_validations
    ]
    return {
        7: "Units were settled, and impossible values were set to missing. "
        + (f"The audit left out: {listing(audited, 12)}." if audited else "The audit left out no column."),
        9: f"{parts['predictors']} Inputs: {listing(display_names(study.cohort.inputs), 25)}.",
        10: sentences.sample_size(results.sample_size),
        11: parts["missing"],
        12: f"{parts['model']} {parts['validation']} {parts['intervals']}",
        13: parts["imbalance"],
        14: (f"Performance is reported by {listing(groups)}." if groups else "No subgroups were examined.")
        + " The model was not adjusted for fairness.",
        15: f"The output is a probability of the outcome. {parts['threshold']}",
        16: "Development and internal evaluation used one file. "
        + (
            "Shifts in the inputs are given with each external validation."
            if external
            else "There was no external validation."
        ),
        20: sentences.patients(results),
        21: (
            f"{count(results.tested.rows, 'row')} with {count(results.tested.events, 'event')} were "
            "scored while held out."
        ),
        22: f"{results.model.label}. 'clinml export' writes it to a file that others can run.",
        23: " ".join([sentences.discrimination(results), sentences.at_threshold(results), *external]),
        24: "The model in this report was not updated after development.",
    }


def appendix(study: Study, answers: Mapping[str, str]) -> Exhibit:
    """``answers`` go by item number, as text. An author's answer takes the place of a draft."""
    drafts = _drafts(study)
    rows = []
    for number, topic in ITEMS.items():
        answer = answers.get(str(number), "").strip()
        if answer:
            source = "Authors"
        elif number in drafts:
            source = "Drafted"
        else:
            source = "Open"
        rows.append((f"{number}. {topic}", source, answer or drafts.get(number, OPEN)))
    still_open = sum(row[1] == "Open" for row in rows)
    reading = f"A working aid, not a statement of compliance. Still open: {still_open} of {len(ITEMS)} items."
    return Exhibit("tripod", "Checklist", reading, table_of(rows, "Item", "Source", "Answer"))
