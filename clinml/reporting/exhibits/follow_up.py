"""An outcome over time: in the cohort, by predicted risk, and for one patient."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clinml.data.columns import plain_number
from clinml.evidence import MASKED, SMALL
from clinml.evidence.explanation import FEWEST_PER_TERM
from clinml.evidence.metrics import LISTED, Incidence, OverTime
from clinml.reporting.charts import (
    EVENT,
    MODEL,
    NO_EVENT,
    REFERENCE,
    RIVALS,
    Axis,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Layer,
    Line,
    Rule,
    risk_text,
    table_of,
)
from clinml.screening import Screening

_HEADROOM = 1.15
_MOST_TERMS_DRAWN = 25
_WIDEST_RATIO = 16
_COMPETING = "Died first, or another end"
_GROUP_LOOKS = ((NO_EVENT, "dash"), (RIVALS[0], "dashdot"), (EVENT, "solid"))


def _chart(curve: Incidence, title: str, lines: list[Line]) -> Chart:
    top = min(1.02, _HEADROOM * max(max(line.y) for line in lines) + 0.005)
    axis, scale = curve.as_said
    layers: list[Layer] = [replace(line, x=scale * np.asarray(line.x)) for line in lines]
    return Chart(Axis(axis, (0, scale * curve.times[-1])), Axis(title, (0, top), percent=True), layers)


def incidence(curve: Incidence, is_weighted: bool = False) -> Exhibit:
    lines = [Line(curve.times, curve.event, "The outcome", EVENT)]
    at_risk = [MASKED if curve.at_risk[at] is None else curve.at_risk[at] for at in LISTED]
    rows: list[tuple[object, ...]] = [
        ("Still at risk", *at_risk),
        ("Have had the outcome", *(Formatted(curve.event[at], ".1%") for at in LISTED)),
    ]
    if curve.competing[-1]:
        lines.append(Line(curve.times, curve.competing, _COMPETING, REFERENCE, "dash"))
        rows.append((_COMPETING, *(Formatted(curve.competing[at], ".1%") for at in LISTED)))
    axis, scale = curve.as_said
    table = table_of(rows, axis, *(plain_number(scale * curve.times[at], 4) for at in LISTED))
    whom = "In the population that the figures are for" if is_weighted else f"Of these {curve.at_risk[0]:,} rows"
    reading = f"{whom}, {curve.event[-1]:.1%} have the outcome {curve.within}, allowing for those who left follow-up."
    if MASKED in at_risk:
        reading += f" A number at risk is masked if it, or its fall, is under {SMALL}."
    return Exhibit("incidence", "Cumulative incidence", reading, table, _chart(curve, "Share of patients", lines))


def by_risk_group(course: OverTime) -> Exhibit | None:
    if len(course.groups) < 2:
        return None
    curve = course.incidence
    lines = [
        Line(curve.times, group.event, group.name, *look)
        for group, look in zip(course.groups, _GROUP_LOOKS, strict=False)
    ]
    rows = [
        (each.name, each.rows, Formatted(each.risk, ".1%"), Formatted.of(each.observed, ".1%"))
        for each in course.groups
    ]
    return Exhibit(
        key="incidence-by-risk",
        title="Cumulative incidence by predicted risk",
        reading="The further apart the curves, the better. Each should end near its predicted risk. Equal risks stay "
        "in one group.",
        table=table_of(rows, "Group", "Rows", "Predicted", f"Observed {curve.within}"),
        chart=_chart(curve, "Share with the outcome", lines),
    )


def ratio_cell(row: Any) -> Formatted | str:
    return "cannot be estimated" if np.isnan(row.ratio) else Formatted(row.ratio, ".2f", row.low, row.high)


def p_cell(row: Any) -> Formatted | str:
    return "<0.001" if row.p < 0.001 else Formatted(row.p)


def gaps_in_ratios(imputations: int) -> str:
    return f"Gaps were imputed {imputations} times, and the results pooled by Rubin's rules. " if imputations else ""


def lost_ratios(ratios: pd.DataFrame) -> str:
    """To end a reading with."""
    why = " A ratio cannot be estimated where all or none of a group have the outcome, or an input repeats others."
    return why if ratios["ratio"].isna().any() else ""


def forest_plot(ratios: pd.DataFrame, axis: str) -> Chart | None:
    """Of the clearest terms, from their ``ratio``, ``low`` and ``high``."""
    ratios = ratios.dropna()
    if ratios.empty:
        return None
    clearest = (
        (np.log(ratios["ratio"]) / np.log(ratios["high"] / ratios["low"])).abs().nlargest(_MOST_TERMS_DRAWN).index
    )
    drawn = ratios.loc[clearest].sort_values("ratio", ascending=False)
    ratio, low, high = (drawn[end].clip(1 / _WIDEST_RATIO, _WIDEST_RATIO) for end in ("ratio", "low", "high"))
    layers: list[Layer] = [Rule(1), Dots(ratio, np.arange(len(drawn)), low=low, high=high)]
    ends = (min(low.min(), 1), max(high.max(), 1))
    across = Axis.of_ratios(axis, *ends)
    return Chart(across, Axis(names=drawn["term"].tolist()), layers)


def hazard_ratios(ratios: pd.DataFrame, imputations: int) -> Exhibit:
    title = "Hazard ratios"
    shown = [cause for cause in ("event", "competing") if (ratios["cause"] == cause).any()]
    if "event" not in shown:
        return Exhibit("hazard-ratios", title, f"These need at least {FEWEST_PER_TERM} events for each term.")
    numbers = {(row.term, row.cause): ratio_cell(row) for row in ratios.itertuples()}
    own = ratios[ratios["cause"] == "event"]
    tests = {(row.term, row.cause): p_cell(row) for row in ratios.itertuples()}
    rows = [(term, *(each[term, cause] for cause in shown for each in (numbers, tests))) for term in own["term"]]
    headings = {"event": ("The outcome", "p"), "competing": (_COMPETING, "Its p")}
    chart = forest_plot(own, "Hazard ratio for the outcome")
    reading = (
        "Above 1, an input goes with having the outcome sooner (Cox's cause-specific hazards, with 95% intervals). "
        f"{gaps_in_ratios(imputations)}"
        f"Each is adjusted for the other inputs, and is no causal effect.{lost_ratios(ratios)}"
    )
    return Exhibit(
        "hazard-ratios",
        title,
        reading,
        table_of(rows, "Input", *(name for cause in shown for name in headings[cause])),
        chart,
    )


def patient_course(screening: Screening) -> Exhibit | None:
    cohort = screening.model.evidence.incidence
    course = screening.over_time
    if cohort is None or course is None:
        return None
    lines = [
        Line(course["time"], course["risk"], "This patient", MODEL),
        Line(cohort.times, cohort.event, "All tested patients", REFERENCE, "dot"),
    ]
    reading = f"The risk reaches {risk_text(screening.risk)} {cohort.within}; in everyone, {cohort.event[-1]:.1%}."
    if cohort.competing[-1]:
        lines.append(Line(course["time"], course["competing"], f"This patient: {_COMPETING.lower()}", NO_EVENT, "dash"))
        chance = risk_text(course["competing"].iloc[-1])
        reading += f" The chance of dying first, or of another end before the outcome, is {chance}."
    reading += " Only the risk at the end of the curve has been tested."
    return Exhibit("course", "Risk over time", reading, course, _chart(cohort, "Chance", lines), printed=False)
