"""How well the model does. These serve a study and an external validation alike."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from clinml.data.outcome import WITH, WITHOUT
from clinml.evidence import FEW, HOW_TO_READ, MASKED, SMALL, Cell, Results, StudyResults, masked
from clinml.evidence.metrics import FEWEST, LABELS, RISK_TOPS, Curves, Interval, Performance, Subgroup, masked_subgroups
from clinml.reporting.charts import (
    DASHES,
    MODEL,
    REFERENCE,
    RIVALS,
    Axis,
    Band,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Layer,
    Line,
    Rule,
    table_of,
)
from clinml.reporting.exhibits.cohort import by_outcome
from clinml.reporting.text import sentences

_SHARES = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
_MEANINGS = {
    "auc": "0.5 is chance, 1 is perfect",
    "sensitivity": "Cases that screen positive",
    "specificity": "Non-cases that screen negative",
    "ppv": "Positives who have the outcome",
    "npv": "Negatives who don't have it",
    "accuracy": "Screened correctly",
    "f1": "Higher is better",
    "mcc": "0 is chance, 1 is perfect",
    "brier": "Lower is better",
    "calibration_intercept": "0 is ideal; below, risks are too high",
    "calibration_slope": "1 is ideal; below, risks are too extreme",
    "observed_expected": "1 is ideal",
}
_MAIN = ("auc", "calibration_slope", "observed_expected", "brier", "sensitivity", "specificity", "ppv", "npv")
_BEYOND_THRESHOLD = 1.5
_HIGHEST_REFERRAL = 0.8  # where the decision curve ends
_TOO_FEW = ("too few", "", "", "")
DIAGONAL = Line([0, 1], [0, 1], colour=REFERENCE, dash="dot")


def figure(name: str, interval: Interval) -> Formatted:
    return Formatted.of(interval, ".1%" if name in _SHARES else ".3f")


def metrics(figures: Performance) -> Exhibit:
    rows = [(label, figure(name, figures[name]), _MEANINGS[name]) for name, label in LABELS.items()]
    return Exhibit(
        "performance", "Performance", HOW_TO_READ["performance"], table_of(rows, "Measure", "Estimate", "Meaning")
    )


def main_metrics(figures: Performance) -> Exhibit:
    """Rounded as the text is."""
    styles = dict.fromkeys(_SHARES, ".0%") | {"brier": ".3f"}
    rows = [(LABELS[name], Formatted.of(figures[name], styles.get(name, ".2f")), _MEANINGS[name]) for name in _MAIN]
    table = table_of(rows, "Measure", "Estimate", "Meaning")
    return Exhibit("main-performance", "Performance in unseen patients", "With 95% intervals.", table)


def confusion(results: Results) -> Exhibit:
    counts = results.confusion
    columns = ([cell.shown for cell in masked(pair)] for pair in ((counts.tp, counts.fn), (counts.fp, counts.tn)))
    rows = list(zip(("Screened positive", "Screened negative"), *columns, strict=True))
    reading = HOW_TO_READ["confusion"]
    if results.sites:
        reading += " These are estimates, for as many patients at one hospital like these."
    elif results.tested.are_weighted:
        reading += " These are estimates, for as many patients from the population."
    elif results.tested.unanswered:
        reading += " These are estimates, which share out those who left follow-up early."
    return Exhibit("confusion", "Confusion matrix", reading, table_of(rows, "Result", WITH, WITHOUT))


def curve_chart(curves: dict[str, Curves], column: str, extra: list[Layer]) -> tuple[pd.DataFrame, Chart]:
    """Overlaid ROC or precision-recall curves. The first is the model's."""
    table = pd.DataFrame(
        {"x": next(iter(curves.values())).x, **{name: getattr(curve, column) for name, curve in curves.items()}}
    )
    origin = [0] if column == "sensitivity" else []
    lines: list[Layer] = [
        Line(
            x=[*origin, *table["x"]],
            y=[*origin, *table[name]],
            name=name,
            colour=(MODEL, *RIVALS)[at],
            dash=DASHES[(at - 1) % 3] if at else "solid",
        )
        for at, name in enumerate(curves)
    ]
    across = "Non-cases referred (1 − specificity)"
    up = "Cases found (sensitivity)"
    if column == "precision":
        across = "Cases found (recall)"
        up = "Positives who are cases (precision)"
    chart = Chart(Axis(across, (0, 1), percent=True), Axis(up, (0, 1.02), percent=True), [*lines, *extra])
    return table.rename(columns={"x": across}), chart


def _with_baselines(results: Results) -> dict[str, Curves]:
    """And the scores in use, as far as there are colours."""
    curves = {"Model": results.curves}
    for score in results.comparators:
        if score.detail:
            whom = f", in the {score.rows:,} who have it" if score.rows < results.tested.rows else ""
            curves[f"'{score.label}'{whom}"] = score.detail.comparator.curves
    simpler = results.baselines if isinstance(results, StudyResults) else []
    curves |= {baseline.label: baseline.curves for baseline in simpler if not baseline.is_same}
    return dict(list(curves.items())[: 1 + len(RIVALS)])


def roc(results: Results) -> Exhibit:
    sensitivity, specificity = (results.performance[name].value for name in ("sensitivity", "specificity"))
    point = Dots([1 - specificity], [sensitivity], "At the threshold", marker="diamond")
    table, chart = curve_chart(_with_baselines(results), "sensitivity", [DIAGONAL, point])
    reading = HOW_TO_READ["curves"]
    if results.sites:
        reading += " It is the mean of the sites' own curves."
    return Exhibit(key="roc", title="ROC curve", reading=reading, table=table, chart=chart, printed=False)


def precision_recall(results: Results) -> Exhibit:
    chance = Line(x=[0, 1], y=[results.per_thousand.prevalence] * 2, name="Chance", colour=REFERENCE, dash="dot")
    table, chart = curve_chart(_with_baselines(results), "precision", [chance])
    return Exhibit(
        key="precision-recall",
        title="Precision and recall",
        reading=HOW_TO_READ["precision_recall"],
        table=table,
        chart=chart,
        printed=False,
    )


def axis_top(*risks: float) -> float:
    """A round end for an axis of risks, so that those of a rare outcome do not huddle in a corner."""
    return next(top for top in RISK_TOPS if top >= min(np.nanmax(risks), 1))


def decision_axis(results: Results) -> Axis:
    top = axis_top(*results.calibration.risk, _BEYOND_THRESHOLD * results.threshold)
    return Axis("Risk at which you would refer", (0, min(top, _HIGHEST_REFERRAL)), percent=True)


def calibration(results: Results) -> Exhibit:
    curve = results.calibration
    bands = results.risk_bands
    before = results.before_recalibration if isinstance(results, StudyResults) else None
    layers: list[Layer] = [
        Band(curve.risk, curve.low, curve.high),
        DIAGONAL,
        Line(curve.risk, curve.observed, "Model"),
        Dots([band.risk for band in bands], [band.rate for band in bands], "Groups of patients"),
    ]
    slope, intercept = (
        Formatted.of(results.performance[f"calibration_{name}"], ".2f") for name in ("slope", "intercept")
    )
    ratio, brier = (
        Formatted(results.performance.observed_expected.value, ".2f"),
        Formatted(results.performance.brier.value),
    )
    reading = (
        f"{HOW_TO_READ['calibration']} Slope {slope}, intercept {intercept}, observed/expected {ratio}, Brier {brier}."
    )
    if before:
        layers.append(
            Line(
                x=before.calibration.risk,
                y=before.calibration.observed,
                name="Before recalibration",
                colour=RIVALS[0],
                dash="dash",
            )
        )
        reading += f" Before recalibration, the intercept was {Formatted.of(before.intercept, '.2f')}."
    rates = [band.rate for band in bands]
    top = axis_top(*curve.risk, *curve.observed, *rates, *(before.calibration.risk if before else ()))
    across = Axis("Predicted risk", (0, top), percent=True)
    chart = Chart(across, Axis("Observed rate", (0, 1.02 * top), percent=True), layers)
    return Exhibit(
        key="calibration",
        title="Calibration",
        reading=reading,
        table=pd.DataFrame(asdict(curve)),
        chart=chart,
        printed=False,
    )


def decision_curve(results: Results) -> Exhibit:
    table = pd.DataFrame(asdict(results.decision_curve))
    top = results.per_thousand.prevalence
    layers: list[Layer] = [
        Line(table["threshold"], table["model"], "Model"),
        Line(x=table["threshold"], y=table["everyone"], name="Refer everyone", colour=REFERENCE, dash="dashdot"),
        Line(x=[0, 0.8], y=[0, 0], name="Refer no one", colour=REFERENCE, dash="dot"),
        Rule(results.threshold, "Threshold"),
    ]
    chart = Chart(
        decision_axis(results),
        Axis("Net benefit", (-0.15 * top, 1.1 * top)),
        layers,
    )
    return Exhibit(
        key="decision-curve",
        title="Decision curve",
        reading=HOW_TO_READ["decision_curve"],
        table=table,
        chart=chart,
        printed=False,
    )


def risk_distribution(results: Results) -> Exhibit:
    table = pd.DataFrame(asdict(results.risk_distribution))
    edges = np.repeat(np.linspace(0, table["risk"].iloc[[0, -1]].sum(), len(table) + 1), 2)[1:-1]
    steps = by_outcome(edges, np.repeat(table["events"], 2), np.repeat(table["others"], 2))
    layers = [*steps, Rule(results.threshold, "Threshold")]
    top = axis_top(*table["risk"], results.threshold)
    chart = Chart(Axis("Predicted risk", (0, top), percent=True), Axis("Share of the group", percent=True), layers)
    return Exhibit(
        key="risk-distribution",
        title="Risks by outcome",
        reading=HOW_TO_READ["risk_distribution"],
        table=table,
        chart=chart,
        printed=False,
    )


def thousand(results: Results) -> Exhibit:
    settings = {"In the population" if results.tested.are_weighted else "These patients": results.per_thousand}
    shares = {"prevalence": "Have the outcome", "ppv": LABELS["ppv"], "npv": LABELS["npv"]}
    counts = {"found": "Cases found", "missed": "Cases missed", "needless": "Needless referrals"}
    rows = [(label, *(getattr(setting, key) for setting in settings.values())) for key, label in counts.items()]
    rows += [
        (label, *(Formatted(getattr(setting, key), ".1%") for setting in settings.values()))
        for key, label in shares.items()
    ]
    return Exhibit(
        "per-thousand", "Per 1,000 screened", HOW_TO_READ["per_thousand"], table_of(rows, "Measure", *settings)
    )


def baselines(results: StudyResults) -> Exhibit:
    rows: list[tuple[object, ...]] = [
        (results.model.label + " (this model)", Formatted.of(results.performance.auc), "")
    ]
    rows += [
        (baseline.label, Formatted.of(baseline.auc), Formatted.of(baseline.difference, "+.3f"))
        for baseline in sentences.other_models(results)
    ]
    table = table_of(rows, "Model", "AUC", "This model's lead")
    return Exhibit("baselines", "Beside other models", HOW_TO_READ["baselines"], table)


def _subgroup_figures(group: Subgroup, events: Cell, others: Cell) -> tuple[Formatted | str, ...]:
    """The AUC, sensitivity, specificity and observed/expected.

    A rate or its interval tells its denominator, even when rounded, so none is given over a masked count. An AUC to
    two decimals does not. Whether a masked group has too few patients is itself kept back.
    """
    if FEW in (events.shown, others.shown):
        return _TOO_FEW
    if any(cell.is_hidden and cell.least < FEWEST for cell in (events, others)):
        return (MASKED, "", "", "")
    if not (group.auc and group.sensitivity and group.specificity and group.observed_expected):
        return _TOO_FEW
    sensitivity = Formatted.of(group.sensitivity, ".0%")
    specificity = Formatted.of(group.specificity, ".0%")
    if not (events.is_hidden or others.is_hidden):
        return Formatted.of(group.auc, ".2f"), sensitivity, specificity, Formatted.of(group.observed_expected, ".2f")
    area = Formatted(round(group.auc.value, 2), ".2f", round(group.auc.low, 2), round(group.auc.high, 2))
    return area, MASKED if events.is_hidden else sensitivity, MASKED if others.is_hidden else specificity, MASKED


def subgroups(results: Results, is_later_stage: bool = False) -> Exhibit:
    rows = []
    drawn = {}
    for each in masked_subgroups(results.subgroups, results.tested, both_sides=is_later_stage):
        name = f"{each.group.column}: {each.group.group}"
        area, *rates = _subgroup_figures(each.group, each.events, each.others)
        rows.append((name, each.events.shown, each.others.shown, area, *rates))
        if isinstance(area, Formatted):
            drawn[name] = (area.value, area.low, area.high)
    if not rows:
        return Exhibit("subgroups", "Subgroups", "No sex or age was recognised, and no other column was chosen.")
    areas = pd.DataFrame(drawn.values(), columns=["value", "low", "high"])
    layers: list[Layer] = [
        Rule(results.performance.auc.value, "Everyone"),
        Dots(x=areas["value"], y=areas.index, name="", colour=MODEL, low=areas["low"], high=areas["high"]),
    ]
    table = table_of(rows, "Group", WITH, WITHOUT, "AUC", "Sensitivity", "Specificity", "Observed / expected")
    chart = Chart(Axis("AUC with its 95% interval"), Axis(names=list(drawn)), layers) if drawn else None
    reading = HOW_TO_READ["subgroups"]
    if any(MASKED in row for row in rows):
        reading += f" Counts under {SMALL} are masked, and so are the figures that would reveal them."
    return Exhibit(key="subgroups", title="Subgroups", reading=reading, table=table, chart=chart)


def side_by_side(studies: list[StudyResults]) -> Exhibit:
    """Saved studies, each on its own held-out patients."""
    rows: list[tuple[object, ...]] = [
        ("Outcome", *(results.outcome for results in studies)),
        ("Rows", *(results.rows for results in studies)),
        ("Inputs", *(len(results.inputs) for results in studies)),
        ("Model", *(results.model.label for results in studies)),
    ]
    rows += [
        (label, *(figure(name, results.performance[name]) for results in studies)) for name, label in LABELS.items()
    ]
    names = [f"{letter}: {results.name}" for letter, results in zip("AB", studies, strict=True)]
    chart = curve_chart({name: r.curves for name, r in zip(names, studies, strict=True)}, "sensitivity", [DIAGONAL])[1]
    reading = "Each study was tested on its own unseen patients. For a paired test, put both methods into one study."
    return Exhibit(
        key="side-by-side",
        title="Side by side",
        reading=reading,
        table=table_of(rows, "Measure", "A", "B"),
        chart=chart,
    )
