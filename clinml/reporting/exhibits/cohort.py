"""Who the patients are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clinml.base.findings import merged
from clinml.clinical import with_unit
from clinml.data import Cohort
from clinml.data.outcome import LEFT_EARLY, WITH, WITHOUT
from clinml.evidence import FEW, HOW_TO_READ, MASKED, SMALL, Results, Shift, ValidationResults, is_small, masked
from clinml.evidence.cohort import GroupSummary, InputSummary
from clinml.reporting.charts import (
    EVENT,
    LOW_TO_HIGH,
    MODEL,
    NO_EVENT,
    REFERENCE,
    Axis,
    Bars,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Heat,
    Layer,
    Line,
    Rule,
    class_colours,
    percent,
    table_of,
)

MOST_BARS = 25
_NOTABLE_SHIFT = 0.25  # standard deviations: the usual limit for a standardised difference


def balance(cohort: Cohort) -> Exhibit:
    rows = len(cohort)
    unanswered = cohort.target.question.unanswered
    groups = [(WITH, cohort.events, EVENT), (WITHOUT, rows - cohort.events - unanswered, NO_EVENT)]
    if unanswered:
        groups.append((LEFT_EARLY, unanswered, REFERENCE))
    if stages := cohort.outcome.class_names:
        groups = list(
            zip(stages, np.bincount(cohort.target.classes).tolist(), class_colours(cohort.outcome), strict=True)
        )
    bars: list[Layer] = [
        Bars([n], [at], "", colour, texts=[f"{n:,} ({percent(n / rows)})"]) for at, (_, n, colour) in enumerate(groups)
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


def hides_missing(group: GroupSummary) -> bool:
    return is_small(group.missing) or (is_small(group.known) and group.missing > 0)


def _missing_share(group: GroupSummary) -> Formatted | str:
    if not hides_missing(group):
        return Formatted(group.missing / (group.missing + group.known), ".1%")
    return f"{FEW} rows" if is_small(group.missing) else f"all but {FEW} rows"


def _shown_missing(group: GroupSummary) -> int:
    """As many as a reader can tell, so that the order of a table says no more than its cells."""
    if not hides_missing(group):
        return group.missing
    return 1 if is_small(group.missing) else group.missing + group.known - SMALL


def gaps_sentence(entries: list[InputSummary]) -> str:
    gaps = {each.label: missing for each in entries if (missing := each.events.missing + each.others.missing)}
    most = f", and {max(gaps, key=gaps.__getitem__)} has the most" if gaps else ""
    return f"There are gaps in {len(gaps) or 'none'} of the {len(entries)} inputs{most}."


def closest_pair(table: pd.DataFrame) -> str:
    strengths = np.triu(table.abs().fillna(0), 1)
    first, second = table.columns[list(np.unravel_index(strengths.argmax(), strengths.shape))]
    return f"The two inputs that go together most closely are {first} and {second}." if strengths.any() else ""


def missing_values(entries: list[InputSummary]) -> Exhibit:
    gaps = [entry for entry in entries if entry.events.missing + entry.others.missing]
    gaps.sort(key=lambda entry: -_shown_missing(entry.events) - _shown_missing(entry.others))
    rows = [(entry.label, _missing_share(entry.events), _missing_share(entry.others)) for entry in gaps]
    if not rows:
        return Exhibit("missing", "Missing values", "No input has a missing value.")
    unmasked = [row for row in rows if not any(isinstance(cell, str) for cell in row[1:])]
    top = unmasked[:MOST_BARS]
    shares = [[cell.value for cell in row[1:] if isinstance(cell, Formatted)] for row in top]
    reading = "A test that is missing more often in one group can carry information that may not hold elsewhere."
    chart = None
    if top:
        bars = _paired(*np.array(shares).T)
        chart = Chart(Axis("Share missing", percent=True), Axis(names=[row[0] for row in top]), bars)
    return Exhibit(
        key="missing",
        title="Missing values",
        reading=reading,
        table=table_of(rows, "Input", WITH, WITHOUT),
        chart=chart,
        printed=len(top) < len(rows),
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


def _rounded(value: float, decimals: int, sign: str = "") -> Formatted:
    """An exact mean is a fraction, whose denominator is the number of known values."""
    return Formatted(round(value, decimals), f"{sign},.{decimals}f")


def _site_cells(
    mean: Formatted, missing: float, summary: InputSummary | None
) -> tuple[Formatted | str, Formatted | str]:
    """One site's mean and missing share. Either is masked where it would complete a masked table."""
    groups = (summary.events, summary.others) if summary else ()
    hides_count = any(cell.is_hidden for group in groups for cell in masked(group.counts, group.missing))
    hides_gaps = any(map(hides_missing, groups))
    return MASKED if hides_count else mean, MASKED if hides_gaps else Formatted(missing, ".0%")


@dataclass(frozen=True)
class _ShiftRow:
    label: str
    distance: float | None
    cells: tuple[Formatted | str, ...]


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
    if results.published:
        own = [
            (
                with_unit(each.label, each.unit),
                *_site_cells(_rounded(each.here, 1), each.missing_here, here.get(each.input)),
            )
            for each in results.shift
        ]
        population = results.published.population
        reading = f"Hold these against the paper's patients{f' ({population})' if population else ''}."
        return Exhibit("shift", "These patients", reading, table_of(own, "Input", "Mean here", "Missing here"))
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
    table = table_of(rows, "Input", "Mean in the study", "Mean here", "Shift", "Missing in the study", "Missing here")
    return Exhibit("shift", "How the patients differ", HOW_TO_READ["shift"], table, chart if top else None)


def findings(results: Results) -> Exhibit:
    rows = [(line.code, line.text) for line in merged(results.findings)]
    reading = "Everything that was left out, changed or approximated." if rows else "Nothing was left out or changed."
    return Exhibit("findings", "All findings", reading, table_of(rows, "Code", "Finding") if rows else None)
