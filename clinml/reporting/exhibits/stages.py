"""Stages and classes: how well they are told apart, and one patient's chance of each."""

import numpy as np

from clinml.evidence import SMALL, masked
from clinml.evidence.metrics import StageResults
from clinml.reporting.charts import Axis, Bars, Chart, Exhibit, Formatted, Layer, class_colours, risk_text, table_of
from clinml.reporting.text import sentences
from clinml.screening import Screening


def confusion(stages: StageResults) -> Exhibit:
    rows = [
        (name, *(cell.shown for cell in masked(counts)))
        for name, counts in zip(stages.names, stages.confusion, strict=True)
    ]
    table = table_of(rows, f"True {stages.noun}", *(f"Predicted {name}" for name in stages.names))
    rule = "the worst that is at least as likely as not" if stages.are_ordered else "the likeliest"
    reading = f"The predicted {stages.noun} is {rule}. {sentences.agreement(stages)} 0 is chance, and 1 is perfect."
    if any(isinstance(cell, str) for row in rows for cell in row[1:]):
        reading += f" So that no patient can be picked out, counts under {SMALL} are masked, with any that reveal them."
    return Exhibit(
        "stage-confusion", f"True and predicted {'stages' if stages.are_ordered else 'classes'}", reading, table
    )


def questions(stages: StageResults) -> Exhibit:
    rows = [
        (
            f"At least {question.stage}" if stages.are_ordered else f"{question.stage} against the rest",
            Formatted.of(question.performance.auc, ".2f"),
            Formatted(question.threshold, ".1%"),
            Formatted.of(question.performance.sensitivity, ".0%"),
            Formatted.of(question.performance.specificity, ".0%"),
            Formatted.of(question.performance.observed_expected, ".2f"),
        )
        for question in stages.questions
    ]
    table = table_of(rows, "Question", "AUC", "Threshold", "Sensitivity", "Specificity", "Observed / expected")
    title = f"{stages.noun.capitalize()} by {stages.noun}"
    return Exhibit("stage-questions", title, "Each has its own model and threshold. Referral goes by the first.", table)


def patient_stages(screening: Screening) -> Exhibit | None:
    outcome = screening.model.outcome
    names, noun = outcome.class_names, outcome.class_noun
    if not names:
        return None
    chances = outcome.chances(screening.at_least)
    starts = np.cumsum(chances) - chances
    colours = class_colours(outcome)
    bars: list[Layer] = [
        Bars([chance], [0], f"{name}: {risk_text(chance)}", colour, [start])
        for name, chance, colour, start in zip(names, chances, colours, starts, strict=True)
    ]
    said = "; ".join(f"{risk_text(chance)} for {noun} {name}" for name, chance in zip(names, chances, strict=True))
    return Exhibit(
        key="stage-chances",
        title=f"The chance of each {noun}",
        reading=f"They add up to 100%: {said}.",
        table=table_of(list(zip(names, chances, strict=True)), noun.capitalize(), "Chance"),
        chart=Chart(Axis("Chance", (0, 1), percent=True), Axis(names=[screening.model.outcome.column]), bars),
        printed=False,
    )
