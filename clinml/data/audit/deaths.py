"""Deaths that a follow-up would count as censored, which overstates the risk."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clinml.base import Answer, Bools, Clarification
from clinml.base.findings import Finding
from clinml.clinical import WORDS
from clinml.data.columns import Header
from clinml.data.leakage import MOST_STATES
from clinml.data.outcome import CENSORED, FollowUp, Observed, Outcome, doubtful_labels, outcome_labels, plain_event
from clinml.data.roles import Roles
from clinml.data.table import Column, Table

CODE = "death-as-censored"
_VITAL = re.compile(r"vital(?:status|stat|state)?|(?:os|surv|survival)(?:status|stat|event)?")
_MOST_LATER = 0.1  # of the deaths, whose own time may outlast the outcome's follow-up


@dataclass(frozen=True)
class CensoredDeaths:
    """
    Attributes
    ----------
    competing
        What ``Roles.competing`` could be: the labels of death, or else each label that may be one.
    is_plain
        The file leaves no doubt that these are deaths, and that they ended the follow-up.
    """

    finding: Finding
    competing: tuple[str, ...]
    is_plain: bool

    @property
    def question(self) -> Clarification:
        answers = [Answer.of("Death ended their follow-up, and rules the outcome out", competing=self.competing)]
        if self.finding.case == "codes":
            answers = [Answer.of(f"The dead have {text}", competing=(text,)) for text in self.competing]
        elif not self.competing:
            answers = [Answer("Name a column that is 1 where death ended the follow-up", how="--competing COL=1")]
        none = no_competing_event("Death did not end it: count them as still at risk")
        return Clarification(CODE, self.finding.columns, self.finding.sentence, (*answers, none))


def no_competing_event(label: str) -> Answer:
    return Answer(label, {"competing": ("",)}, "--competing ''")


def _says(header: Header, concept: str) -> bool:
    return WORDS[concept].in_header(header.words) and not WORDS["negation"].in_header(header.words)


def _dead_labels(column: Column) -> list[str]:
    """The labels that say so themselves, or through the file's value labels."""
    texts = {label: f"{label} {column.value_labels.get(label, '')}" for label in outcome_labels(column)}
    return [
        label for label, text in texts.items() if WORDS["death"].in_label(text) and not WORDS["negation"].in_label(text)
    ]


def _death_flag(column: Column) -> tuple[list[str], bool] | None:
    """The labels of a column that records death, and whether they surely are the deaths."""
    header = Header(f"{column.name} {column.label or ''}")
    if column.kind == "date" or column.levels.max() > MOST_STATES or header.says_before:
        return None
    if dead := _dead_labels(column):
        return dead, True
    labels = outcome_labels(column)
    labels = [label for label in labels if label not in doubtful_labels(labels)]
    is_death, is_life = _says(header, "death"), _says(header, "alive")
    if header.says_estimate or not (is_death or is_life or _VITAL.fullmatch(Header(column.name).squashed)):
        return None
    yes = "1" if labels == ["1"] else "Yes" if labels == ["Yes"] else plain_event(labels)
    if yes and is_death != is_life:
        return [label for label in labels if (label == yes) == is_death], True
    return labels, False


def _candidates(table: Table, outcome: Outcome) -> Iterator[tuple[Column, list[str], bool]]:
    own = table[outcome.column]
    if dead := [label for label in _dead_labels(own) if outcome.positive and label not in outcome.positive]:
        yield own, dead, True
    for column in table:
        if column is not own and (flag := _death_flag(column)):
            yield column, *flag


def _dated_deaths(table: Table, left_early: Bools) -> CensoredDeaths | None:
    """A date of death, or a time to it, that is empty for the living. It has no label to name."""
    for column in table:
        header = Header(column.name)
        is_time = column.kind == "date" or (column.kind == "numeric" and header.says_time)
        if not (is_time and _says(header, "death") and column.missing.any()) or header.says_before:
            continue
        if count := int(np.count_nonzero(left_early & ~column.missing)):
            return CensoredDeaths(Finding.of(CODE, column.name, case="dated", count=count), (), is_plain=False)
    return None


def find_censored_deaths(
    table: Table, outcome: Outcome, observed: Observed, roles: Roles, other_times: Sequence[Column] = ()
) -> CensoredDeaths | None:
    """Once the roles say what competes, only plain deaths are found, and the finding is a limit and not a question.

    A death that came after the outcome's follow-up had ended is no competing event. ``other_times`` may show that.
    """
    target = observed.target
    if not isinstance(target, FollowUp) or not observed.is_known.any():
        return None
    left_early = observed.is_known & (target.status == CENSORED) & (target.time < target.time[observed.is_known].max())
    found = []
    for column, labels, is_sure in _candidates(table, outcome):
        rows = left_early & column.labels.isin(labels).to_numpy(bool)
        if column.name == outcome.column:  # to leave the dead out overstates the risk as well
            rows |= column.labels.isin(set(labels).difference(outcome.negative)).to_numpy(bool)
        if rows.any() and (is_sure or not roles.competing):
            found.append((column, labels, is_sure, rows))
    if not found:
        return None if roles.competing else _dated_deaths(table, left_early)
    # Death from any cause goes before death from one.
    column, labels, is_sure, rows = max(found, key=lambda each: (each[2], each[3].sum()))
    texts = tuple(label if column.name == outcome.column else f"{column.name}={label}" for label in labels)
    if roles.competing:
        return CensoredDeaths(Finding.of(CODE, column.name, case="said", count=rows.sum()), texts, is_plain=False)
    if not is_sure:
        finding = Finding.of(CODE, column.name, case="codes", labels=tuple(labels))
        return CensoredDeaths(finding, texts, is_plain=False)
    for time in other_times if column.name != outcome.column else ():
        if np.mean(time.numbers[rows] > target.time[rows]) > _MOST_LATER:
            finding = Finding.of(CODE, column.name, case="later", count=rows.sum(), time=time.name)
            return CensoredDeaths(finding, texts, is_plain=False)
    return CensoredDeaths(Finding.of(CODE, column.name, count=rows.sum()), texts, is_plain=True)
