"""Whether the figures would hold with another sample of patients, or without those who have gaps."""

from clinml.evidence.diagnostics import CompleteCases, Stability
from clinml.evidence.metrics import LABELS, Performance
from clinml.reporting.charts import Axis, Band, Chart, Exhibit, Formatted, Line, Rule, joined, table_of
from clinml.reporting.exhibits.performance import DIAGONAL, axis_top, figure
from clinml.reporting.text import sentences

_CHECKED = ("auc", "sensitivity", "specificity", "calibration_slope", "observed_expected")


def complete_sentence(found: CompleteCases) -> str:
    if (figures := found.performance) is None:
        return ""
    return (
        f"In the {found.rows:,} tested rows without any gap, the AUC is {sentences.estimate(figures.auc)}, and "
        f"observed/expected {sentences.estimate(figures.observed_expected)}."
    )


def complete_cases(found: CompleteCases, everyone: Performance) -> Exhibit | None:
    if found.performance is None:
        return None
    rows = [(LABELS[name], figure(name, everyone[name]), figure(name, found.performance[name])) for name in _CHECKED]
    reading = (
        "The same test, without the rows that lack any input. If the two differ much, the figures rest on "
        "how gaps were filled, or on who was tested."
    )
    table = table_of(rows, "Measure", f"All ({found.tested:,})", f"Complete ({found.rows:,})")
    return Exhibit("complete-cases", "Without the rows that have gaps", reading, table)


def stability_sentence(found: Stability) -> str:
    return (
        f"With another sample of this size, a patient's risk moves by {100 * found.movement:.2g} percentage points on "
        f"average, and the decision changes for {Formatted(found.flips, '.0%')} of patients."
    )


def stability(found: Stability, threshold: float) -> list[Exhibit]:
    table = found.by_risk
    top = axis_top(*table["high"], threshold)
    across, rule = Axis("Risk from the final model", (0, top), percent=True), Rule(threshold, "Threshold")
    band = Band(table["risk"], table["low"], table["high"])
    ends = [Line(table["risk"], table[end], marked=True) for end in ("low", "high")]
    risks = Chart(across, Axis("Risk from another sample", (0, top), percent=True), [band, DIAGONAL, *ends, rule])
    flips = Line(table["risk"], table["flips"], marked=True)
    decisions = Chart(across, Axis("Samples with the other decision", (0, 1), percent=True), [flips, rule])
    rows = [
        (name, Formatted(each.apparent), Formatted(each.optimism), Formatted(each.value))
        for name, each in (("AUC", found.auc), ("Calibration slope", found.slope))
    ]
    corrected = joined(
        f"The whole method was repeated on {found.samples:,} bootstrap samples of patients.",
        found.failed and f"It could not be fitted to {found.failed:,} more.",
        "This correction is too small for a model that can learn its rows by heart, such as a forest. Where it "
        "differs from the figures on unseen patients, trust those.",
    )
    spread = "For each group of patients, the band holds 95% of the risks that a patient gets from other samples."
    near = "Decisions change most often near the threshold."
    figures = table_of(rows, "Measure", "On the training rows", "Optimism", "Corrected")
    return [
        Exhibit("stability", "How far one patient's risk moves", spread, table, risks, printed=False),
        Exhibit("flips", "How often the decision changes", near, table[["risk", "flips"]], decisions, printed=False),
        Exhibit("optimism", "Corrected for optimism", corrected, figures),
    ]
