"""The ways to update a model, and what new markers add to it."""

from clinml.base import count, listing
from clinml.evidence import RUNGS, Markers, Updating
from clinml.evidence.comparison import AddedValue
from clinml.reporting.charts import Exhibit, Formatted, risk_text, table_of

_ADVICE = {
    "as-it-is": "Use the model as it is: no update does clearly better in these patients.",
    "intercept": "The risks are off in the same way for everyone, so moving them all (a new intercept) is enough.",
    "slope": "The risks need a new level and a new spread (intercept and slope). Refitting does no clearly better.",
    "refit": "Refit the coefficients: some inputs count for more or less here than they did in the paper.",
}


def advice(updating: Updating) -> str:
    return _ADVICE[updating.recommended]


def ladder(updating: Updating) -> Exhibit:
    rows = [
        (
            RUNGS[rung.name] + " (recommended)" * (rung.name == updating.recommended),
            *(Formatted(value, ".3f") for value in rung.coefficients[:2]),
            Formatted.of(rung.performance.auc, ".3f"),
            Formatted.of(rung.performance.observed_expected, ".2f"),
            Formatted(rung.performance.brier.value, ".4f"),
            Formatted(rung.log_loss, ".4f"),
        )
        for rung in updating.rungs
    ]
    reading = (
        "The new log-odds are the intercept plus the slope times the old. Each way is scored on patients whom it was "
        "not fitted to (ten-fold cross-validation). Lower Brier scores and log losses are better. The simplest way "
        "within one standard error of the least log loss is recommended."
    )
    table = table_of(rows, "Update", "Intercept", "Slope", "AUC", "Observed/expected", "Brier score", "Log loss")
    return Exhibit("ladder", "Ways to update the model", reading, table)


def _p(value: AddedValue) -> str:
    return "p < 0.001" if value.p < 0.001 else f"p = {value.p:.3f}"


def gain_sentence(subject: str, value: AddedValue) -> str:
    if not value.is_shown:
        return f"{subject} has not been shown to add anything ({_p(value)})."
    benefit = value.net_benefit
    decisions = "It also improves" if benefit.low > 0 else "It has not been shown to improve"
    return f"{subject} adds information ({_p(value)}). {decisions} who is referred."


def marker_sentence(markers: Markers) -> str:
    subject = markers.names[0] if len(markers.names) == 1 else f"The set of {listing(markers.names)}"
    return gain_sentence(subject, markers.value)


def gain(value: AddedValue, key: str, title: str, whom: str = "") -> Exhibit:
    test = "Wald test, with robust errors" if value.is_wald else "Likelihood-ratio test"
    rows = [
        (test, f"χ² = {value.statistic:.2f} on {count(value.freedom, 'degree')} of freedom, {_p(value)}"),
        ("Change in AUC", Formatted.of(value.auc, "+.3f")),
        ("Change in Brier score (lower is better)", Formatted.of(value.brier, "+.4f")),
        (f"Change in net benefit at a risk of {risk_text(value.threshold)}", Formatted.of(value.net_benefit, "+.4f")),
    ]
    reading = (
        f"{whom}The test can find a gain that is too small to show in the three changes below it. Those are from "
        "unseen patients, with 95% intervals."
    )
    return Exhibit(key, title, reading, table_of(rows, "Measure", "Result"))


def markers(added: Markers) -> Exhibit:
    whom = f"In the {count(added.rows, 'row')} with a result, against the model with a new intercept and slope. "
    return gain(added.value, "markers", f"Adding {listing(added.names)}", whom)
