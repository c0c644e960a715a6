"""What happened after the index: the outcome, a death, or the end of follow-up."""

import datetime
import re
from dataclasses import dataclass

import numpy as np

from clinml.base import Bools, DataError, Floats, Ints, suggest
from clinml.base.findings import Finding
from clinml.clinical import CODE_GROUPS, header_words
from clinml.data.outcome import CENSORED, COMPETING, EVENT
from clinml.data.values import DAY, YEAR, date_of, has_died, label_key, period_of, says_no_number, seconds_of
from clinml.extract.definition import LAST_RECORD, Event, OutcomeDefinition
from clinml.extract.patients.moments import by_patient, event_rows, record_span, times_of
from clinml.extract.patients.population import LAST_INSTANT, Population
from clinml.extract.sources import Linked, chosen_codes, codes_in

_YEAR = re.compile(r"(19[5-9]|20[0-4])\d(\.0)?")  # days from the index would not all fall in so short a span
_MOST_CODES_FOR_DEATH = 6
_BULK = 0.99  # of the patients; among the rest, a date that is over a year after the one before is a slip


@dataclass(frozen=True)
class Followed:
    outcomes: Ints
    days: Floats


def leave_out_prevalent(linked: Linked, population: Population) -> Floats:
    """Returns the time of each patient's first outcome."""
    onset = np.full(len(linked), np.nan)
    for event in linked.definition.outcome_events:
        onset = np.fmin(onset, times_of(linked, event, "the outcome"))
    population.leave_out(onset <= population.closes, "Had the outcome by the day of screening")
    return onset


def _undated(linked: Linked, event: Event) -> Bools:
    return by_patient(linked, f"SELECT DISTINCT patient, 1 FROM {event_rows(linked, event)} WHERE time IS NULL") == 1


def _leave_out_undated(linked: Linked, population: Population) -> None:
    is_undated = np.any([_undated(linked, event) for event in linked.definition.outcome_events], axis=0)
    population.leave_out(is_undated, "The outcome is recorded without a date")


def _check_codes(linked: Linked, outcome: OutcomeDefinition) -> None:
    """A mistyped code would otherwise make everyone healthy."""
    definition = linked.definition
    events = [event for event in definition.outcome_events if event.code]
    if not events:
        return
    found = [codes_in(linked, event) for event in events]
    chosen = {code for event in events for code in chosen_codes(linked, event, event.codes, event.groups)}
    if not chosen:
        wanted = (*outcome.codes, *outcome.groups)[0]
        hint = suggest(wanted, dict.fromkeys(code.label for codes in found for code in codes.codes))
        places = " or ".join(event.file for event in events)
        raise DataError(f"No row of {places} has the outcome '{wanted}' in its column '{events[0].code}'. {hint}")
    for pattern in outcome.codes:
        if not any(codes.matching(pattern) for codes in found):
            linked.note(Finding.of("code-unseen", pattern=pattern))
    for part in definition.diagnoses:
        if part.file not in {event.file for event in events} and chosen_codes(
            linked, part, outcome.codes, outcome.groups
        ):
            linked.note(Finding.of("outcome-elsewhere", file=part.file))
    for group in set(outcome.groups) & CODE_GROUPS.keys():
        words = set(group.split("_"))
        others = {code.label for codes in found for code in codes.codes if code not in chosen and not code.is_icd}
        if alike := sum(words <= set(header_words(label)) for label in others):
            linked.note(Finding.of("outcome-elsewhere", case="named", count=alike, group=group.replace("_", " ")))


def latest_time(linked: Linked) -> datetime.date | float:
    """The last in the dated files, which stands for the day of the export."""
    times = record_span(linked, "max")
    outcome = linked.definition.outcome
    if outcome and isinstance(outcome.follow_up_end, str) and linked.own.find(outcome.follow_up_end):
        times = np.fmax(times, times_of(linked, outcome.follow_up_end, "follow_up_end", np.full(len(linked), np.nan)))
    times = times[np.isfinite(times)]
    if not len(times):
        raise DataError("No row of these files has a time, so nobody can be followed up.")
    if linked.kind == "dates" and np.median(times) <= (today := seconds_of(datetime.date.today()) + DAY):
        times = times[times < today]
    last_few = np.sort(times)[int(_BULK * (len(times) - 1)) :]
    is_cut = np.r_[np.diff(last_few) > YEAR, True]
    latest = float(last_few[is_cut.argmax()] if len(times) > 1 / (1 - _BULK) else last_few[-1])
    return date_of(latest) if linked.kind == "dates" else latest / linked.times.unit


def _death_span(linked: Linked, population: Population, outcome: OutcomeDefinition) -> tuple[Floats, Floats]:
    """The first and the last time at which each death can have been: without limits, where only the fact is known."""
    died = outcome.died
    if died is None:
        return np.full(len(linked), np.nan), np.full(len(linked), np.nan)
    if isinstance(died, str) and linked.own.find(died):
        texts = linked.texts(died)
        labels = {label: has_died(label) for label in sorted(texts.dropna().unique()) if not says_no_number(label)}
        if linked.kind == "dates" and labels and all(map(_YEAR.fullmatch, labels)):
            spans = {label: period_of(label[:4]) or (np.nan, np.nan) for label in labels}
            first, last = (texts.map({k: span[side] for k, span in spans.items()}).to_numpy(float) for side in (0, 1))
            return first, last
        are_codes = len(labels) <= _MOST_CODES_FOR_DEATH and all(len(each) < 2 or each[0].isalpha() for each in labels)
        are_codes &= not any(len(label) > 5 and label[-1].isdigit() for label in labels)
        if outcome.dead:
            labels = {label: label_key(label) in map(label_key, outcome.dead) for label in labels}
        elif are_codes and None in labels.values():
            linked.questions.who_died(died, labels)
        if are_codes or None not in labels.values():
            is_dead = texts.isin([label for label, is_dead in labels.items() if is_dead]).to_numpy()
            if outcome.yes_no and not population.is_new:
                population.leave_out(~texts.isin(list(labels)).to_numpy(), "Not known whether they died")
            return np.where(is_dead, -np.inf, np.nan), np.where(is_dead, np.inf, np.nan)
    first, last = (times_of(linked, died, "died", population.index, bound) for bound in ("first", "last"))
    if isinstance(died, Event) and (died.code or died.file != linked.definition.patients.file):
        is_undated = np.isnan(first) & _undated(linked, died)
        first, last = np.where(is_undated, -np.inf, first), np.where(is_undated, np.inf, last)
    if undated := int((population.is_in & np.isinf(first)).sum()):
        linked.note(Finding.of("death-undated", count=undated))
    return first, last


def _nearest(end: Floats, first: Floats, last: Floats) -> Floats:
    """A death whose day is not known is put as near to the end of follow-up as its cell allows."""
    with np.errstate(invalid="ignore"):
        return np.clip(np.where(np.isnan(end), (first + last) / 2, end), first, last)


def _ends(linked: Linked, population: Population, outcome: OutcomeDefinition) -> tuple[Floats, Floats]:
    """The end of follow-up, and the time of death."""
    given = outcome.follow_up_end
    first, last = _death_span(linked, population, outcome)
    is_unstated = given is None and population.observed_until is None
    if given == LAST_RECORD or (is_unstated and outcome.exported is None):
        if given is None:
            linked.questions.follow_up_end(latest_time(linked))
        linked.note(Finding.of("follow-up-assumed"))
        end = record_span(linked, "max")
        death = _nearest(end, first, last)
        return np.fmax(end, death), death
    end = np.full(len(linked), np.nan) if given is None else times_of(linked, given, "follow_up_end", population.index)
    if population.observed_until is not None:
        end = np.fmin(end, population.observed_until)
    if (is_unplaced := np.isnan(end) & np.isinf(first)).any():
        end = np.where(is_unplaced, record_span(linked, "max"), end)
    death = _nearest(end, first, last)
    if outcome.exported is not None:
        exported = times_of(linked, outcome.exported, "exported", population.index)
        return np.where(np.isnan(end), exported, end), death
    is_open = population.is_in & np.isnan(end) & np.isnan(death)
    if isinstance(given, str) and is_open.any() and not (outcome.needs_end or outcome.yes_no):
        linked.questions.blank_end(given, int(is_open.sum()), latest_time(linked))
    if outcome.needs_end:
        population.leave_out(np.isnan(end), "The end of follow-up is not known")
    return np.where(np.isnan(end) & isinstance(given, str), death, end), death


def _through(linked: Linked, times: Floats) -> Floats:
    """A date takes in its whole day."""
    return np.where((times % DAY == 0) & (linked.kind == "dates"), times + LAST_INSTANT, times)


def leave_out_unscreenable(linked: Linked, population: Population, outcome: OutcomeDefinition) -> None:
    """New patients who have died, or may have the outcome. Their files need not say anything of follow-up."""
    _leave_out_undated(linked, population)
    if outcome.died is None:
        return
    first, last = _death_span(linked, population, outcome)
    end = np.full(len(linked), np.nan)
    if np.isinf(first).any() and isinstance(outcome.follow_up_end, str) and linked.own.find(outcome.follow_up_end):
        end = times_of(linked, outcome.follow_up_end, "follow_up_end", population.index)
    death = np.where(np.isnan(end), first, _nearest(end, first, last))
    population.leave_out(death <= population.closes, "Died by the day of screening")


def follow(linked: Linked, population: Population, outcome: OutcomeDefinition, onset: Floats) -> Followed:
    """Leaves out those whose outcome cannot be known, or falls in the gap."""
    _check_codes(linked, outcome)
    _leave_out_undated(linked, population)
    seen, death = _ends(linked, population, outcome)
    is_counted = death <= _through(linked, seen) + outcome.death_within_days * DAY
    if outcome.exported is not None and outcome.follow_up_end is None:
        is_counted &= death <= _through(linked, seen)
    end = np.where(is_counted, death, seen)
    has_event = onset <= _through(linked, end)
    outcomes = np.select([has_event, is_counted], [EVENT, EVENT if outcome.is_death else COMPETING], CENSORED)
    last = np.where(has_event, onset, end)
    population.leave_out(~(last > population.closes), "No follow-up after screening")
    if gap := outcome.gap_days:
        is_in_gap = last <= population.closes + gap * DAY
        if early := int((population.is_in & is_in_gap & (outcomes == EVENT)).sum()):
            linked.note(Finding.of("outcome-gap", count=early, days=f"{gap:g}"))
        population.leave_out(is_in_gap & (outcomes == EVENT), f"Had the outcome within {gap:g} days of screening")
        population.leave_out(is_in_gap, f"Follow-up ended within {gap:g} days of screening")
    died_later = population.is_in & ~has_event & (death > _through(linked, seen))
    for case, which in (("", is_counted), ("censored", ~is_counted)):
        if outcome.death_within_days and (patients := int((died_later & which).sum())):
            linked.note(Finding.of("death-after-end", case=case, count=patients, days=f"{outcome.death_within_days:g}"))
    if late := int((population.is_in & (onset > _through(linked, end))).sum()):
        linked.note(Finding.of("outcome-after-end", count=late))
    days = (last - population.index) / DAY
    return Followed(outcomes, np.where(population.closes > population.index, np.floor(days), days))
