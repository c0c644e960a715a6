"""Who the patients are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.findings import merged
from clinml.clinical.units import with_unit
from clinml.data.cohort import Cohort
from clinml.data.inputs import plain_number
from clinml.evidence.description import GroupSummary, InputSummary
from clinml.evidence.readings import HOW_TO_READ
from clinml.evidence.results import Results, Shift, StudyResults, ValidationResults
from clinml.reporting.chart import (
    EVENT,
    LOW_TO_HIGH,
    MODEL,
    NO_EVENT,
    REFERENCE,
    Axis,
    Bars,
    Chart,
    Dots,
    Heat,
    Layer,
    Line,
    Rule,
    stage_colours,
)
from clinml.reporting.exhibit import Exhibit, Number, table_of
from clinml.reporting.exhibits.masking import FEW, MASKED, SMALL, is_small, masked

WITH = "With the outcome"
WITHOUT = "Without it"
LEFT_EARLY = "Left follow-up before the horizon"
MOST_BARS = 25
_NOTABLE_SHIFT = 0.25  # standard deviations: the usual limit for a standardised difference


def flow(results: Results) -> Exhibit:
    rows = [("Rows in the file", results.file_rows)]
    if dropped := results.file_rows - results.rows:
        rows += [("Left out: see the findings", dropped), ("Rows analysed", results.rows)]
    if results.patients < results.rows:
        rows.append(("Different patients among them", results.patients))
    rows += [(WITH, results.events), (WITHOUT, results.rows - results.events - results.unanswered)]
    if results.unanswered:
        rows.append((LEFT_EARLY, results.unanswered))
    if isinstance(results, StudyResults):
        tested = results.tested.rows
        trained = results.rows - tested if results.validation.scheme == "holdout" else results.rows
        rows += [("Rows that the final model was fitted on", trained), ("Rows scored while held out", tested)]
    return Exhibit("flow", "Participant flow", "From the file to the figures.", table_of(rows, "Step", "Number"))


def balance(cohort: Cohort) -> Exhibit:
    rows = len(cohort)
    unanswered = cohort.target.question.unanswered
    groups = [(WITH, cohort.events, EVENT), (WITHOUT, rows - cohort.events - unanswered, NO_EVENT)]
    if unanswered:
        groups.append((LEFT_EARLY, unanswered, REFERENCE))
    if stages := cohort.outcome.stage_names:
        groups = list(zip(stages, np.bincount(cohort.target.classes).tolist(), stage_colours(len(stages)), strict=True))
    bars: list[Layer] = [
        Bars([n], [at], "", colour, texts=[f"{n:,} ({n / rows:.0%})"]) for at, (_, n, colour) in enumerate(groups)
    ]
    names = [name for name, _, _ in groups]
    chart = Chart(Axis("Rows", (0, 1.25 * max(n for _, n, _ in groups))), Axis(names=names), bars)
    table = table_of([group[:2] for group in groups], "Group", "Rows")
    return Exhibit(
        key="balance",
        title="Class balance",
        reading="The rarer group limits what can be learned.",
        table=table,
        chart=chart,
        printed=False,
    )


def _category_cells(group: GroupSummary) -> list[str]:
    """A percentage would tell how many values are known, so there is none where that is hidden."""
    texts = []
    for cell in masked(group.counts, group.missing):
        if isinstance(cell.shown, str):
            texts.append(cell.shown)
        elif _hides_missing(group):
            texts.append(f"{cell.shown:,}")
        else:
            texts.append(f"{cell.shown:,} ({cell.shown / max(group.known, 1):.0%})")
    return texts


def _hides_missing(group: GroupSummary) -> bool:
    return is_small(group.missing) or (is_small(group.known) and group.missing > 0)


def _missing_share(group: GroupSummary) -> Number | str:
    if not _hides_missing(group):
        return Number(group.missing / (group.missing + group.known), ".1%")
    return f"{FEW} rows" if is_small(group.missing) else f"all but {FEW} rows"


def _shown_missing(group: GroupSummary) -> int:
    """As many as a reader can tell, so that the order of a table says no more than its cells."""
    if not _hides_missing(group):
        return group.missing
    return 1 if is_small(group.missing) else group.missing + group.known - SMALL


def _quartiles(group: GroupSummary) -> str:
    if group.known < SMALL:
        return "too few"
    low, median, high = (plain_number(value) for value in group.quartiles)
    return f"{median} ({low} to {high})"


def characteristics(entries: list[InputSummary]) -> Exhibit:
    rows: list[tuple[str, str, str]] = []
    for entry in entries:
        if entry.categories:
            names = (f"{entry.label}: {category}" for category in entry.categories)
            rows += zip(names, _category_cells(entry.events), _category_cells(entry.others), strict=True)
        else:
            name = with_unit(entry.label, entry.unit)
            rows.append((name, _quartiles(entry.events), _quartiles(entry.others)))
    sizes = [group.known + group.missing for group in (entries[0].events, entries[0].others)]
    table = table_of(rows, "Input", f"{WITH} ({sizes[0]:,})", f"{WITHOUT} ({sizes[1]:,})")
    reading = f"{HOW_TO_READ['cohort']} Counts under {SMALL} are masked, and so are those that would reveal them."
    return Exhibit("cohort", "Patients by outcome", reading, table)


def missing_values(entries: list[InputSummary]) -> Exhibit:
    gaps = [entry for entry in entries if entry.events.missing + entry.others.missing]
    gaps.sort(key=lambda entry: -_shown_missing(entry.events) - _shown_missing(entry.others))
    rows = [(entry.label, _missing_share(entry.events), _missing_share(entry.others)) for entry in gaps]
    if not rows:
        return Exhibit("missing", "Missing values", "No input has a missing value.")
    top = rows[:MOST_BARS]
    is_masked = any(isinstance(cell, str) for row in rows for cell in row[1:])
    shares = [[cell.value if isinstance(cell, Number) else 0 for cell in row[1:]] for row in top]
    reading = "A test that is missing more often in one group can carry information that may not hold elsewhere."
    chart = Chart(
        Axis("Share missing", percent=True), Axis(names=[row[0] for row in top]), _paired(*np.array(shares).T)
    )
    return Exhibit(
        key="missing",
        title="Missing values",
        reading=reading,
        table=table_of(rows, "Input", WITH, WITHOUT),
        chart=chart,
        printed=len(rows) > MOST_BARS or is_masked,
    )


def _paired(events: Any, others: Any) -> list[Layer]:
    places = np.arange(len(events))
    return [
        Bars(events, places - 0.2, WITH, EVENT, thickness=0.38),
        Bars(others, places + 0.2, WITHOUT, NO_EVENT, thickness=0.38, hatched=True),
    ]


def by_outcome(x: Any, events: Any, others: Any) -> list[Layer]:
    """Two overlaid histograms."""
    return [
        Line(x, events, WITH, EVENT, area=True),
        Line(x=x, y=others, name=WITHOUT, colour=NO_EVENT, dash="dash", area=True),
    ]


def distribution(table: pd.DataFrame, label: str, unit: str) -> Exhibit:
    share = Axis("Share of the group", percent=True)
    if table["x"].dtype == float:
        chart = Chart(
            Axis(with_unit(label, unit)),
            share,
            by_outcome(table["x"], table["events"], table["others"]),
        )
    else:
        chart = Chart(share, Axis(names=table["x"].tolist()), _paired(table["events"], table["others"]))
    reading = "The further apart the two groups lie, the more this input says by itself."
    return Exhibit(key="distribution", title=label, reading=reading, table=table, chart=chart, printed=False)


def correlations(table: pd.DataFrame) -> Exhibit:
    places = list(range(len(table)))
    names = table.columns.tolist()
    chart = Chart(
        Axis(names=names),
        Axis(names=names),
        [Heat(z=table, x=places, y=places, name="Rank correlation", colours=LOW_TO_HIGH, limits=(-1, 1))],
    )
    reading = "Strongly correlated inputs share their importance, so each can look weaker than it is."
    return Exhibit(
        key="correlations",
        title="Correlations",
        reading=reading,
        table=table.rename_axis(" ").reset_index(),
        chart=chart,
        printed=False,
    )


def _rounded(value: float, decimals: int, sign: str = "") -> Number:
    """An exact mean is a fraction, whose denominator is the number of known values."""
    return Number(round(value, decimals), f"{sign},.{decimals}f")


def _site_cells(mean: Number, missing: float, summary: InputSummary | None) -> tuple[Number | str, Number | str]:
    """One site's mean and missing share. Either is masked where it would complete a masked table."""
    groups = (summary.events, summary.others) if summary else ()
    hides_count = any(cell.is_hidden for group in groups for cell in masked(group.counts, group.missing))
    hides_missing = any(map(_hides_missing, groups))
    return MASKED if hides_count else mean, MASKED if hides_missing else Number(missing, ".0%")


@dataclass(frozen=True)
class _ShiftRow:
    label: str
    distance: float | None
    cells: tuple[Number | str, ...]


def _shift_row(entry: Shift, training: InputSummary | None, here: InputSummary | None) -> _ShiftRow:
    decimals = 1 if abs(entry.training) >= 10 else 2
    before, missing_before = _site_cells(_rounded(entry.training, decimals), entry.missing_training, training)
    now, missing_now = _site_cells(_rounded(entry.here, decimals), entry.missing_here, here)
    is_masked = MASKED in (before, now)
    distance = MASKED if is_masked else _rounded(entry.shift, 2, "+")
    return _ShiftRow(
        label=entry.label,
        distance=None if is_masked else round(float(np.nan_to_num(entry.shift)), 2),
        cells=(with_unit(entry.label, entry.unit), before, now, distance, missing_before, missing_now),
    )


def shift(results: ValidationResults, training: Sequence[InputSummary] = ()) -> Exhibit:
    """``training`` describes the study's own patients, where they are shown beside this."""
    before = {summary.input: summary for summary in training}
    here = {summary.input: summary for summary in results.cohort}
    entries = [_shift_row(entry, before.get(entry.input), here.get(entry.input)) for entry in results.shift]
    entries.sort(key=lambda entry: -abs(entry.distance or 0))
    rows = [entry.cells for entry in entries]
    top = [entry for entry in entries if entry.distance is not None][:MOST_BARS]
    moved = Dots([entry.distance for entry in top], range(len(top)), colour=MODEL)
    layers: list[Layer] = [
        Rule(-_NOTABLE_SHIFT),
        Rule(_NOTABLE_SHIFT),
        Line([0, 0], [-1, len(top)], colour=REFERENCE),
        moved,
    ]
    chart = Chart(
        Axis("Shift from the training patients, in standard deviations"), Axis(names=[e.label for e in top]), layers
    )
    table = table_of(rows, "Input", "Mean in training", "Mean here", "Shift", "Missing in training", "Missing here")
    return Exhibit("shift", "How the patients differ", HOW_TO_READ["shift"], table, chart if top else None)


def findings(results: Results) -> Exhibit:
    rows = [(line.code, line.text) for line in merged(results.findings)]
    reading = "Everything that was left out, changed or approximated." if rows else "Nothing was left out or changed."
    return Exhibit("findings", "All findings", reading, table_of(rows, "Code", "Finding") if rows else None)
