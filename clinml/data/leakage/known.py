"""The questions on when each input was known. Only those that the figures rest on are asked about."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from clinml.base import Answer, Clarification, Ints, count, listing
from clinml.clinical import SITE, WORDS, Concept, demographic
from clinml.data.columns import AuditedColumn, Family, Header, families, time_mark
from clinml.data.leakage.doubt import Hint
from clinml.data.leakage.quick_model import QuickModel

KNOWN_AT_SCREENING = "known-at-screening"
NEGLIGIBLE_AUC = 0.01  # what all the columns that are not asked about may add together
_MOST_IN_A_ROUND = 6
_LEAST_SHARE = 0.15  # of the strongest one's gain, to be asked about in the same round
_LEAST_EVIDENCE = 2.0  # which noise seldom reaches
_AGE_OR_SEX = Concept(frozenset({"age", "agegroup", "women", "female", "male"}))
_GROUPED = Concept(frozenset({"group", "band", "cat", "category", "years"}))


@dataclass(frozen=True, eq=False)
class _Subject:
    """What one question is about: a column, or the unconfirmed members of a family."""

    columns: list[AuditedColumn]
    family: Family | None = None


def needs_no_asking(column: AuditedColumn) -> bool:
    """Demographics, routine measurements and history, unless the header has the mark of a later time."""
    header = Header(column.name)
    mark = time_mark(column.name)
    if header.later_measure is not None or (mark and not mark.is_baseline):
        return False
    is_history = header.says_before or header.is_only(WORDS["history"], WORDS["history_qualifier"])
    is_demographic = demographic(column.name) not in (None, SITE) or header.is_only(_AGE_OR_SEX, _GROUPED)
    return column.is_recognised or is_history or is_demographic or bool(mark)


def known_questions(
    inputs: Sequence[AuditedColumn],
    unconfirmed: Collection[str],
    hints: Mapping[str, Hint],
    names: Sequence[str],
    patients: Ints,
    reaches_later: bool,
) -> list[Clarification]:
    """All that must be asked if each answer is yes, the strongest first. Later columns stand in for each other, so
    a no may bring more.

    Parameters
    ----------
    names
        Every header of the file.
    reaches_later
        Whether the outcome or another column shows that the file reaches past the day of screening.
    """
    y = inputs[0].y if inputs else None
    if y is None or not unconfirmed or not QuickModel.can_fit(y):
        return []
    by_name = families(names)
    subjects = _subjects([column for column in inputs if column.name in unconfirmed], by_name)
    carrying: list[_Subject] = []
    known = [column for column in inputs if column.name not in unconfirmed]
    model = QuickModel(known, y, patients)
    while (rest := [each for each in subjects if each not in carrying]) and (more := _carrying(model, rest)):
        carrying += more
        known += [column for subject in more for column in subject.columns]
        model.know(known)
    # A later visit or a follow-up time would stand on the form as an input, even if it added nothing.
    looks_later = [
        subject
        for subject in subjects
        if (subject.family and subject.family.is_later)
        or any((hint := hints.get(each.name)) and hint.is_time and hint.is_strong for each in subject.columns)
    ]
    asked = carrying + [subject for subject in looks_later if subject not in carrying]
    stops = (
        reaches_later
        or any(family.is_later for family in by_name.values())
        or any(hint.is_strong for name, hint in hints.items() if name in unconfirmed)
    )
    return [_question(subject, hints, stops) for subject in asked]


def _subjects(columns: list[AuditedColumn], by_name: Mapping[str, Family]) -> list[_Subject]:
    subjects: dict[str | Family, _Subject] = {}
    for column in columns:
        family = by_name.get(column.name)
        subjects.setdefault(family or column.name, _Subject([], family)).columns.append(column)
    return list(subjects.values())


def _carrying(model: QuickModel, subjects: list[_Subject]) -> list[_Subject]:
    """The few that add most, unless all together add little."""

    def columns(some: Sequence[_Subject]) -> list[AuditedColumn]:
        return [column for subject in some for column in subject.columns]

    gains = model.gains([each.columns for each in subjects])
    ranked = sorted(zip(gains, subjects, strict=True), key=lambda pair: -pair[0].evidence)
    beyond_chance = 2 * math.log(len(subjects))
    clear = [(gain, subject) for gain, subject in ranked if gain.evidence > beyond_chance]
    groups = {len(some): some for some in (subjects, [subject for _, subject in clear])}  # noise can hide a signal
    together = [model.gain(columns(some)) for some in groups.values()]
    if not any(gain.auc > NEGLIGIBLE_AUC and gain.evidence > _LEAST_EVIDENCE for gain in together):
        return []
    strongest = (clear or ranked)[:_MOST_IN_A_ROUND]
    least = min(_LEAST_SHARE * strongest[0][0].evidence, strongest[0][0].evidence)
    return [subject for gain, subject in strongest if gain.evidence >= least]


def _question(subject: _Subject, hints: Mapping[str, Hint], stops: bool) -> Clarification:
    names = tuple(column.name for column in subject.columns)
    if subject.family and len(names) > 1:
        sentence = (
            f"Were the {count(len(names), 'column')} '{subject.family.pattern}' known on the day of screening? "
            f"They are {listing(names, 4)}."
        )
        yes, no = "Yes, they were known by then", "No, they came later"
    else:
        hint = hints.get(names[0])
        why = f"Note that {hint.reason}." if hint else "If it came later, the model would look better than it is."
        sentence = f"Was '{names[0]}' known on the day of screening? {why}"
        yes, no = "Yes, it was known by then", "No, it came later"
    answers = (Answer.of(yes, keep=names), Answer.of(no, exclude=names))
    return Clarification(KNOWN_AT_SCREENING, names, sentence, answers, stops)
