"""How a table came from linked files: who was left out, the definition, and one patient's timeline."""

from clinml.data import Origin
from clinml.extract import TOO_EARLY, TOO_LATE, USED, Timeline
from clinml.reporting.charts import (
    EVENT,
    MODEL,
    NO_EVENT,
    REFERENCE,
    RIVALS,
    Axis,
    Bars,
    Chart,
    Dots,
    Exhibit,
    Layer,
    Rule,
    shorten,
    table_of,
)

_MOST_TIMELINE_ROWS = 18
_ENDINGS = {
    0: ("Follow-up, to its end", NO_EVENT),
    1: ("Follow-up, to the outcome", EVENT),
    2: ("Follow-up, to death", RIVALS[4]),
}


def selection(origin: Origin | None) -> Exhibit | None:
    """Each grey bar is cut from the end of those who were still in."""
    if origin is None:
        return None
    unit = "Patients" if origin.definition else "Rows"
    left = origin.patients
    rows: list[tuple[str, int | None, int]] = [(f"{unit} in the file{'s' if origin.definition else ''}", None, left)]
    for step in origin.steps:
        left -= step.left_out
        rows.append((step.reason, step.left_out, left))
    places = list(range(len(rows)))
    remaining = [row[2] for row in rows]
    texts = [f"{left:,}" if lost is None else f"−{lost:,}" for _, lost, left in rows]
    layers: list[Layer] = [
        Bars(remaining, places, "Still in", MODEL),
        Bars([row[1] or 0 for row in rows], places, "Left out", REFERENCE, start=remaining, texts=texts),
    ]
    reading = f"Of {origin.patients:,}, {left:,} are in."
    if origin.steps:
        reading += " Each of the others is counted under the first reason that applies."
    if sum(origin.endings.values()) == left:  # a filter on the table's rows outdates them
        for (ending, patients), colour in zip(origin.endings.items(), (EVENT, NO_EVENT, RIVALS[4]), strict=False):
            layers.append(Bars([patients], [len(rows)], "", colour, texts=[f"{patients:,}"]))
            rows.append((f"Then: {ending.lower()}", None, patients))
    chart = Chart(Axis(unit, (0, 1.5 * origin.patients)), Axis(names=[shorten(row[0]) for row in rows]), layers)
    return Exhibit(
        "selection",
        "Who is in, and what became of them" if origin.endings else "Who was left out, and why",
        reading,
        table_of(rows, "Step", "Left out", "Still in"),
        chart,
    )


def definition(origin: Origin | None) -> Exhibit | None:
    if origin is None or not origin.definition:
        return None
    rows = [(part,) for part in origin.definition.strip().split("\n\n")]
    reading = (
        "The table was built from linked files by this definition. Nothing dated after screening reached an input."
    )
    return Exhibit("definition", "Definition of the table", reading, table_of(rows, "definition.toml"))


def timeline(patient: Timeline, outcome: int | None, follow_up_days: float | None) -> Exhibit:
    names = patient.records["name"].value_counts().index[:_MOST_TIMELINE_ROWS].sort_values().tolist()
    records = patient.records[patient.records["name"].isin(names)]
    layers: list[Layer] = [
        Bars([patient.lookback_days], [0], "", MODEL, start=-patient.lookback_days),
        Rule(0, "Screening"),
    ]
    spans = ["Look-back window"]
    if outcome is not None:
        label, colour = _ENDINGS[outcome]
        layers.append(Bars([follow_up_days], [1], "", colour))
        spans.append(label)
    for use, colour, marker in (
        (USED, MODEL, "circle"),
        (TOO_EARLY, REFERENCE, "circle"),
        (TOO_LATE, RIVALS[0], "diamond"),
    ):
        if len(own := records[records["use"] == use]):
            places = [len(spans) + names.index(name) for name in own["name"]]
            layers.append(Dots(own["day"].tolist(), places, use, colour, marker=marker))
    chart = Chart(Axis("Days from screening"), Axis(names=[*spans, *map(shorten, names)]), layers)
    reading = "Each dot is a record. Only those in the window can become inputs; a diagnosis counts however old it is."
    return Exhibit("timeline", "One patient's timeline", reading, patient.records, chart, printed=False)
