"""What happened after the index: the outcome, a death, or the end of follow-up."""

from dataclasses import dataclass

import numpy as np

from clinml.base.arrays import Floats, Ints
from clinml.base.errors import DataError, suggest
from clinml.base.findings import Finding
from clinml.data.dates import DAY
from clinml.data.follow_up import CENSORED, COMPETING, EVENT
from clinml.extract.codes import chosen_codes, codes_in
from clinml.extract.definition import Event, Outcome
from clinml.extract.linked import Linked
from clinml.extract.moments import by_patient, event_rows, record_span, times_of
from clinml.extract.population import LAST_INSTANT, Population

# Model-labelled.
DEAD = set("1 1.0 yes y true t dead died deceased death ja oui si sí sim".split())
ALIVE = set("0 0.0 no n false f alive living censored nein non não".split())


@dataclass(frozen=True)
class Followed:
    outcomes: Ints
    days: Floats


def leave_out_prevalent(linked: Linked, population: Population, outcome: Outcome) -> Floats:
    """Returns the time of each patient's first outcome."""
    if (event := outcome.event) is None:
        return np.full(len(linked), np.nan)
    onset = times_of(linked, event, "the outcome")
    population.leave_out(onset <= population.closes, "Had the outcome on or before the index")
    return onset


def check_codes(linked: Linked, event: Event) -> None:
    """A mistyped code would otherwise make everyone healthy."""
    if event.code is None:
        return
    codes = codes_in(linked, event)
    if not chosen_codes(linked, event, event.codes, event.groups):
        wanted = (*event.codes, *event.groups)[0]
        hint = suggest(wanted, dict.fromkeys(code.label for code in codes))
        raise DataError(f"No row of {event.file} has the outcome '{wanted}' in its column '{event.code}'. {hint}")
    for pattern in event.codes:
        if not any(code.matches(pattern) for code in codes):
            linked.note(Finding.of("code-unseen", pattern=pattern))


def _ends(linked: Linked, population: Population, outcome: Outcome) -> tuple[Floats, Floats]:
    """The end of follow-up, and the time of death."""
    if outcome.follow_up_end is None:
        end = record_span(linked, "max")
    else:
        end = times_of(linked, outcome.follow_up_end, "follow_up_end", population.index)
    if outcome.died is None:
        return end, np.full(len(linked), np.nan)
    if isinstance(outcome.died, str) and linked.own.find(outcome.died):
        texts = linked.texts(outcome.died).str.casefold()
        labels = set(texts.dropna().unique())
        if labels <= DEAD | ALIVE:
            return end, np.where(texts.isin(DEAD), end, np.nan)
        if all(label.isalpha() or len(label) == 1 for label in labels):
            raise DataError(f"'{outcome.died}' must say who died with 1 and 0, yes and no, or the date of death.")
    death = times_of(linked, outcome.died, "died", population.index)
    return np.fmax(end, death) if outcome.follow_up_end is None else end, death


def leave_out_dead(linked: Linked, population: Population, outcome: Outcome) -> None:
    """For new patients, whose files need not say anything of follow-up."""
    moments = (outcome.follow_up_end, outcome.died)
    lacks_column = any(isinstance(moment, str) and not linked.own.find(moment) for moment in moments)
    if outcome.died is not None and not lacks_column:
        population.leave_out(_ends(linked, population, outcome)[1] <= population.closes, "Died by the index")


def follow(linked: Linked, population: Population, outcome: Outcome, onset: Floats) -> Followed:
    """Leaves out those whose outcome cannot be known, or falls in the gap."""
    if event := outcome.event:
        check_codes(linked, event)
        query = f"SELECT DISTINCT patient, 1 FROM {event_rows(linked, event)} WHERE time IS NULL"
        population.leave_out(by_patient(linked, query) == 1, "The outcome is recorded without a date")
    if outcome.follow_up_end is None:
        linked.note(Finding.of("follow-up-assumed"))
    end, death = _ends(linked, population, outcome)
    end = np.fmin(end, death)
    through = np.where((end % DAY == 0) & (linked.kind == "dates"), end + LAST_INSTANT, end)
    has_event = onset <= through
    outcomes = np.select([has_event, death <= through], [EVENT, COMPETING if event else EVENT], CENSORED)
    last = np.where(has_event, onset, end)
    population.leave_out(~(last > population.closes), "No follow-up after the index")
    if gap := outcome.gap_days:
        is_in_gap = last <= population.closes + gap * DAY
        if early := int((population.is_in & is_in_gap & (outcomes == EVENT)).sum()):
            linked.note(Finding.of("outcome-gap", count=early, days=f"{gap:g}"))
        population.leave_out(is_in_gap & (outcomes == EVENT), f"Had the outcome within {gap:g} days of the index")
        population.leave_out(is_in_gap, f"Follow-up ended within {gap:g} days of the index")
    if late := int((population.is_in & (onset > through)).sum()):
        linked.note(Finding.of("outcome-after-end", count=late))
    days = (last - population.index) / DAY
    return Followed(outcomes, np.where(population.closes > population.index, np.floor(days), days))
