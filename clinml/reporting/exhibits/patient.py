"""One patient's result, for the Screen page and the patient report."""

import numpy as np

from clinml.base import listing
from clinml.base.findings import merged
from clinml.clinical import RATIOS, pretty, with_unit
from clinml.data.columns import Input, plain_number
from clinml.reporting.charts import (
    EVENT,
    MODEL,
    NO_EVENT,
    REFERENCE,
    Axis,
    Bars,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Layer,
    Line,
    Rule,
    percent,
    risk_text,
    table_of,
)
from clinml.reporting.text import sentences, wording
from clinml.screening import LARGE_EFFECT, Screening, ScreeningModel

MOST_REASONS = 8
_HEADROOM = 1.15  # leaves room for the text beside the longest bar
_TOP_OF_AXIS = 1.05  # keeps a risk of 100% off the edge


def scope(model: ScreeningModel) -> list[str]:
    """Whom the model is for, what the risk is a chance of, and from when the values may date."""
    said = wording.eligibility(model.origin)
    if model.source and model.source.population:
        said.append(f"The model is for: {model.source.population}.")
    if model.outcome.timing and not model.is_score:
        chance = f"The risk is the chance of {wording.outcome_words(model.outcome, model.origin)}"
        competing = wording.competing_words(model.outcome, model.origin)
        said.append(
            f"{chance}, unless something else comes first ({competing}). Whoever has that first counts as not having "
            "the outcome, so a low risk need not mean a good outlook."
            if competing
            else f"{chance}. It does not allow for the chance of dying first from another cause."
        )
    return [*said, *wording.windows(model.origin)]


def risk_name(model: ScreeningModel) -> str:
    """Such as 'Risk of stroke within 5 years'."""
    outcome = model.outcome
    if model.is_score:
        return f"{model.name}, a score for {wording.outcome_words(outcome, model.origin)}"
    if outcome.chances_add_up:
        return f"Chance{outcome.of_risk}"
    if outcome.question_names:
        name = outcome.name or wording.spoken(outcome.column)
        return f"Risk{outcome.of_risk} ({name})" if "stage" in name.casefold() else f"Risk of {name} {outcome.state}"
    return f"Risk of {wording.outcome_words(outcome, model.origin)}"


def result_text(model: ScreeningModel, value: float) -> str:
    return f"{round(value, 2):g}" if model.is_score else risk_text(value)


def decision(is_positive: bool) -> str:
    return f"This is {'above' if is_positive else 'below'} the level for referral."


def verdict(screening: Screening) -> str:
    model, points = screening.model, screening.total
    total = "" if points is None else f" ({round(points, 2):g} point{'s' * (points != 1)})"
    said = f"{risk_name(model)}: {result_text(model, screening.risk)}{total}. {decision(screening.positive)}"
    if model.outcome.chances_add_up and (likeliest := int(screening.at_least.argmax())):
        return (
            f"Most likely: {model.outcome.class_names[likeliest]}, {risk_text(screening.at_least[likeliest])}. {said}"
        )
    return said


def next_step(screening: Screening) -> str:
    return step_after(screening.model, screening.positive)


def step_after(model: ScreeningModel, is_positive: bool) -> str:
    """With classes, the decision says nothing about the others."""
    step = model.words.next_step(is_positive)
    if not model.outcome.chances_add_up:
        return step
    return f"As to {model.outcome.class_names[0]}: {step} Weigh the other classes by their own chances."


def referral_level(model: ScreeningModel) -> str:
    picked = " (picked after seeing the test figures)" if model.threshold_rule.picked else ""
    what = "score" if model.is_score else "risk"
    return f"A {what} of {result_text(model, model.threshold)} or more screens positive{picked}."


def in_use(model: ScreeningModel) -> str:
    """What a list of results must say of where they came from."""
    return f"Model: {model.name} (version {model.fingerprint}). {risk_name(model)}. {referral_level(model)}"


def meaning(screening: Screening) -> str:
    said = f"Screen {'positive' if screening.positive else 'negative'}. {referral_level(screening.model)}"
    if screening.interval is None:
        return said
    low, high = screening.interval
    said += f" This risk's 95% interval is {risk_text(low)} to {risk_text(high)}."
    is_close = low < screening.model.threshold <= high
    return f"{said} That spans the threshold, so the decision is a close one." if is_close else said


def limits(model: ScreeningModel) -> list[str]:
    """What weakens every risk of this model."""
    return [line.text for line in merged(model.evidence.findings)]


def cautions(screening: Screening) -> list[str]:
    """What must be read before this patient's risk is acted on, beside the model's ``limits``."""
    model = screening.model
    messages = []
    later = zip(model.outcome.question_names[1:], screening.at_least[1:], model.questions[1:], strict=True)
    for name, risk, question in () if screening.positive or model.outcome.chances_add_up else later:
        if risk >= question.threshold:
            messages.append(
                f"The risk of {name}, {risk_text(risk)}, is above that stage's own level of "
                f"{risk_text(question.threshold)}. Consider a referral all the same."
            )
    for at, other in screening.doubted_units.items():
        messages.append(
            f"Check the unit of {model.labels[at]} {screening.typed[at]}. SI and conventional units are mixed here, "
            f"and this value could be in {pretty(other)}."
        )
    if outside := [f"{model.labels[at]} {screening.typed[at]}" for at in screening.outside_training]:
        whose = "published model" if model.source else "training patients"
        messages.append(f"Outside the range of the {whose}, so check the value and its unit: {listing(outside, 4)}.")
    if not model.is_score and abs(effect := screening.effect_of_gaps) >= LARGE_EFFECT:
        messages.append(
            f"The empty fields {'raise' if effect > 0 else 'lower'} this risk by {abs(100 * effect):.0f} "
            "percentage points, through what the model assumes for them. Enter more of them if you can."
        )
    return messages


def points(screening: Screening) -> Exhibit | None:
    if not (own := screening.points):
        return None
    rows = [(screening.model.labels[at], screening.typed.get(at, "not known"), own[at]) for at in own]
    table = table_of([*rows, ("Total", "", sum(own.values()))], "Input", "Value", "Points")
    return Exhibit("points", "Points", "As on the card.", table)


def about(model: ScreeningModel) -> str:
    evidence = model.evidence
    source = f" Source: {model.source.citation}." if model.source and model.source.citation else ""
    if not model.is_tested:
        untested = "It has not been tested on your patients."
        return f"Model: {model.name} ({model.label}; version {model.fingerprint}).{source} {untested}"
    sensitivity, specificity = (percent(evidence.performance[name].value) for name in ("sensitivity", "specificity"))
    return (
        f"Model: {model.name} ({model.label}; version {model.fingerprint}). "
        f"On {evidence.tested.rows:,} rows that it had not seen, its AUC was "
        f"{sentences.estimate(evidence.performance.auc)}, with sensitivity {sensitivity} and specificity {specificity}."
        f"{source}"
    )


def reference_interval(each: Input, unit: str | None, sex: str | None = None) -> str:
    """The usual adult interval in a unit; for both sexes, where it differs and the sex is not known."""
    if not each.lab:
        return ""
    texts = []
    for who, bounds in each.lab.reference.items():
        if who == "all" or sex in (None, who):
            low, high = (plain_number(value) for value in each.from_model(np.array(bounds, float), unit))
            span = f"under {high}" if np.isinf(bounds[0]) else f"{low}–{high}"
            if np.isinf(bounds[1]):
                span = f"{low} or more"
            texts.append(span if who == "all" else f"{span} {'women' if who == 'female' else 'men'}")
    return ", ".join(texts)


def ratios(screening: Screening) -> Exhibit | None:
    rows = [
        (RATIOS[name].label, f"{plain_number(value)} {RATIOS[name].unit}".strip())
        for name, value in screening.ratios.items()
    ]
    rows += [(name, plain_number(value)) for name, value in screening.derived.items()]
    reading = "Only ratios whose parts were all measured. They use conventional units."
    reading += " The study's own formulas use its file's units." if screening.derived else ""
    return Exhibit("ratios", "Ratios", reading, table_of(rows, "Ratio", "Value")) if rows else None


def waterfall(screening: Screening) -> Exhibit:
    model = screening.model
    first = "A made-up usual patient" if model.source else "An average patient"
    what, step = ("Score", "its own points") if model.is_score else ("Risk", "percentage points")
    start, reasons = screening.reasons
    steps = [
        (f"{name} = {value}" if value else name, effect) for name, value, effect in reasons.itertuples(index=False)
    ]
    if len(steps) > MOST_REASONS + 1:
        steps[MOST_REASONS:] = [("All the others", sum(effect for _, effect in steps[MOST_REASONS:]))]
    names = [name for name, _ in steps]
    effects = np.array([effect for _, effect in steps])
    starts = start + np.cumsum(effects) - effects
    places = np.arange(1, len(steps) + 1)
    layers: list[Layer] = [
        Bars([start], [0], colour=REFERENCE, texts=[result_text(model, start)]),
        Bars([screening.risk], [len(steps) + 1], colour=MODEL, texts=[result_text(model, screening.risk)]),
        Rule(screening.model.threshold, "Threshold"),
    ]
    for rows, name, colour in ((effects > 0, "Raises the risk", EVENT), (effects <= 0, "Lowers the risk", NO_EVENT)):
        if rows.any():
            texts = [str(Formatted(effect if model.is_score else 100 * effect, "+.1f")) for effect in effects[rows]]
            left = np.minimum(starts, starts + effects)[rows]
            layers.append(Bars(np.abs(effects[rows]), places[rows], name, colour, left, texts))
    widest = max(starts.max(), screening.risk, screening.model.threshold)
    chart = Chart(
        Axis(what, (0, _HEADROOM * widest), not model.is_score), Axis(names=[first, *names, "This patient"]), layers
    )
    table = table_of([(first, start), *steps, ("This patient", screening.risk)], "Step", what)
    reading = f"From {first.lower()} to this one, in {step}. These are the model's reasons, not causes."
    return Exhibit("reasons", "Main reasons", reading, table, chart, printed=False)


def missing_sentence(screening: Screening) -> str:
    tests = screening.missing_tests
    decisive = tests[tests["chance"] > 0]["input"]
    if len(decisive):
        return f"Could change the decision, likeliest first: {listing(decisive, 5)}."
    return "No single missing test is likely to change the decision."


def missing_tests(screening: Screening) -> Exhibit | None:
    rows = [
        (
            name,
            f"{result_text(screening.model, low)} to {result_text(screening.model, high)}",
            f"Yes, for about {percent(chance)} of results" if chance else "Unlikely",
        )
        for name, low, high, chance in screening.missing_tests.itertuples(index=False)
    ]
    reading = f"{missing_sentence(screening)} Each test is varied alone, over the middle 95% of its usual values."
    table = table_of(rows, "Not entered", "The risk could be", "Could it change the decision?")
    return Exhibit("missing-tests", "Missing tests", reading, table) if rows else None


def what_if(screening: Screening, position: int) -> Exhibit:
    model = screening.model
    table = screening.what_if(position)
    each = model.inputs[position]
    label = model.labels[position]
    unit = screening.units[position]
    top = _HEADROOM * max(table["risk"].max(), model.threshold)
    risk = Axis("Score", (0, top)) if model.is_score else Axis("Risk", (0, min(_TOP_OF_AXIS, top)), True)
    if each.categories:
        bars = Bars(table["risk"], table.index, texts=[result_text(model, value) for value in table["risk"]])
        chart = Chart(risk, Axis(names=table["value"].tolist()), [bars, Rule(model.threshold, "Threshold")])
    else:
        ends = table["value"].iloc[[0, -1]]
        layers: list[Layer] = [
            Line(table["value"], table["risk"]),
            Line(ends, [model.threshold] * 2, "Threshold", REFERENCE, "dash"),
        ]
        if position in screening.typed:
            layers.append(
                Dots(
                    each.from_model(screening.row[[position]], unit), [screening.risk], "This patient", marker="diamond"
                )
            )
        chart = Chart(Axis(with_unit(label, unit or each.unit)), risk, layers)
    reading = (
        "How the model's risk moves with this input alone. It does not say that changing the input changes the risk."
    )
    if screening.missing and model.row_holders:
        reading += " Empty fields are filled anew at each value, which can make it jump."
    return Exhibit("what-if", f"What if: {label}", reading, table, chart, printed=False)
