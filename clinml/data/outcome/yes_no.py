"""An Outcome: which rows are events, and everything that depends on the kind of outcome."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from clinml.base import SMALL, Bools, DataError, Floats, Ints
from clinml.base.findings import Finding
from clinml.data.outcome.cut_off import Inequality
from clinml.data.outcome.definition import event_definition, holds_code
from clinml.data.outcome.labels import find_written
from clinml.data.outcome.target import Target, YesNo
from clinml.data.outcome.timing import Timing
from clinml.data.outcome.visits import NOT_THE_FIRST, Visits, last_rows, unused_visits, visit_order
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.data.values import find_label, is_plain_label, is_unknown, match_labelled, trained_labels

_NEAR_CUT_OFF = 5  # -1 is an answer where the event is 'below 0', but -4 is none where it is 'below 24'

_RARE_LABELS = "a rare label"


WITH = "With the outcome"
WITHOUT = "Without it"
LEFT_EARLY = "Left follow-up early"


@dataclass(frozen=True, eq=False)
class Observed:
    """For each row of a table, ``events`` has 1 if it ever had the event, 0 if not, and NaN if it cannot be used.
    ``target`` has meaning only for the others. ``unused`` marks, by the reason, rows that the design leaves out."""

    events: Floats
    target: Target
    findings: list[Finding]
    unused: dict[str, Bools] = field(default_factory=dict)

    def without(self, unused: dict[str, Bools]) -> "Observed":
        is_unused = np.logical_or.reduce(list(unused.values()))
        return replace(self, events=np.where(is_unused, np.nan, self.events), unused=self.unused | unused)

    @property
    def is_known(self) -> Bools:
        return ~np.isnan(self.events)


@dataclass(frozen=True)
class Outcome:
    """The definition of the event: by labels, or by a cut-off, which is itself an event if ``inclusive``.
    ``name`` is the user's name for it, which then stands for the definition wherever the outcome is mentioned.
    ``value_labels`` pairs codes with their labels, where the training file had both. Only a kind
    with follow-up has a ``timing``. ``visits`` is set where the rows to predict from are built from repeated visits.

    This is the plain yes/no. Another kind of outcome is a subclass, and answers for itself where it differs.
    """

    WRITTEN_TOO: ClassVar = ("kind",)
    kind: ClassVar[str] = "yes-no"
    class_noun: ClassVar[str] = "stage"  # what each of ``class_names`` is
    chances_add_up: ClassVar[bool] = False  # to one, so that each question's risk depends on every question's model

    column: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    above: float | None = None
    below: float | None = None
    inclusive: bool = False
    name: str | None = None
    value_labels: tuple[tuple[str, str], ...] = ()
    timing: Timing | None = None
    visits: Visits | None = None

    @classmethod
    def is_asked_for(cls, roles: Roles) -> bool:
        return True

    @classmethod
    def define(cls, table: Table, roles: Roles) -> "Outcome":
        if roles.horizon is not None or any(roles.competing) or roles.start or roles.time_unit:
            raise DataError("A horizon or a competing event needs the column of follow-up times.", "--time COL")
        return cls(**event_definition(table[roles.outcome or ""], roles))

    @property
    def is_defined(self) -> bool:
        """A published model names its outcome, and leaves it to each file to say how that is recorded."""
        return bool(self.positive) or self.above is not None or self.below is not None

    # What a table records

    def recorded(self, table: Table) -> Floats:
        """For each row, 1 if it ever had the event, 0 if not, and NaN if that is not known."""
        return self.events(table[self.column])

    def observe(self, table: Table, roles: Roles) -> Observed:
        events = self.recorded(table)
        return Observed(events, YesNo(np.nan_to_num(events).astype(np.int64)), [])

    def observe_visits(self, table: Table, roles: Roles, patients: Ints, is_eligible: Bools | None) -> Observed:
        """As ``observe``, with the outcome that each visit leads to. ``patients`` numbers each row's person."""
        observed = self.observe(table, roles)
        if self.visits is None:
            return observed
        if self.visits.basis != "first":
            raise DataError("To predict from any visit, say by when the outcome counts.", "--time COL --horizon H")
        chosen = self.visits.chosen(table, patients, is_eligible)
        if self.class_names or pd.Series(observed.events).groupby(patients).nunique().max() < 2:
            return observed.without({NOT_THE_FIRST: ~chosen})
        moments = visit_order(table, self.visits.column)
        last = last_rows(patients, moments, (observed.events == 1) * 1, observed.is_known)
        events = np.where((last < 0) | np.isnan(moments), np.nan, observed.events[last])
        gaps = np.where(last < 0, np.nan, moments[last] - moments)
        later = Observed(events, YesNo(np.nan_to_num(events).astype(np.int64)), [])
        return later.without(unused_visits(chosen, gaps, events == 1))

    def target_from(self, frame: pd.DataFrame) -> Target:
        """The reverse of ``Target.frame``."""
        return YesNo(frame["outcome"].to_numpy())

    def at_site(self, table: Table, roles: Roles, patients: Ints) -> tuple["Outcome", Observed]:
        """A model's outcome, as another hospital's file records it. What the roles leave unsaid is as in training."""
        if roles.time:
            raise DataError("This model predicts no time, so it cannot be tested by a horizon.")
        outcome = self.define(table, roles) if roles.define_outcome or not self.is_defined else self
        here = replace(outcome, column=roles.outcome or self.column, visits=self._visits_at(table, roles, patients))
        return outcome, here.observe_visits(table, roles, patients, None)

    def _visits_at(self, table: Table, roles: Roles, patients: Ints) -> Visits | None:
        if roles.visits or self.visits is None:
            return Visits.of(roles)
        return self.visits if len(np.unique(patients)) < len(table) else None

    def require_usable(self, target: Target, groups: Ints, fewest: int, advice: str = "", option: str = "") -> None:
        """Whatever this kind needs, beside ``fewest`` patients with each answer."""

    # Its questions

    @property
    def class_names(self) -> tuple[str, ...]:
        """Of ``Target.classes``, where those are more than yes and no."""
        return ()

    @property
    def question_names(self) -> tuple[str, ...]:
        """Such as 'at least mild'. A single question needs no name."""
        return ()

    @property
    def question_keys(self) -> tuple[str, ...]:
        """The same names, as the end of a column's name."""
        return ()

    @property
    def risk_columns(self) -> list[str]:
        return [f"risk_{key}" for key in self.question_keys]

    def asking(self, number: int) -> "Outcome":
        """The outcome of one question, counted from 0."""
        return self

    def reconciled(self, risks: Iterable[Floats]) -> list[Floats]:
        """The risks of the questions' own models, made to agree with each other."""
        return list(risks)

    def chances(self, risks: Floats) -> Floats:
        """From the reconciled risks, with the questions along the first axis, the chance of each class."""
        return -np.diff(risks, axis=0, prepend=1, append=0)

    def predicted_classes(self, risks: Floats) -> Ints:
        """The median: the worst class that is at least as likely as not."""
        return (risks >= 0.5).sum(axis=0)

    def groups(self, target: Target) -> dict[str, Bools]:
        """The rows of each group that the outcome forms. Every row is in one."""
        question = target.question
        groups = {WITH: question.answered(1), WITHOUT: question.answered(0)}
        return groups | {LEFT_EARLY: ~question.has_answer} if question.unanswered else groups

    # In words

    def __str__(self) -> str:
        return self.name or self.definition

    @property
    def definition(self) -> str:
        return self._event

    @property
    def is_named_by_column(self) -> bool:
        """Whether the column's name says what happens, without its labels."""
        return self.positive in (("1",), ("Yes",))

    def predicted(self, event: str) -> str:
        """What the model predicts, given the words for the event: 'stroke within 5 years'."""
        return event

    @property
    def subject(self) -> str:
        """The start of a study's name."""
        return str(self)

    @property
    def state(self) -> str:
        """It follows a count of those whose first answer is yes."""
        return "with the outcome"

    @property
    def of_risk(self) -> str:
        """It follows a risk."""
        return ""

    @property
    def _event(self) -> str:
        if self.above is not None:
            return f"{self.column} {Inequality('above', self.inclusive)} {self.above:.10g}"
        if self.below is not None:
            return f"{self.column} {Inequality('below', self.inclusive)} {self.below:.10g}"
        if not self.is_defined:
            return self.column
        if self.positive in (("1",), ("Yes",)) and self._plain_negative in (("0",), ("No",)):
            return self.column
        return f"{self.column}: {' or '.join(self.positive)}"

    @property
    def _plain_negative(self) -> tuple[str, ...]:
        return self.negative

    def without_lone_labels(self, labels: pd.Series, groups: Ints, findings: list[Finding]) -> "Outcome":
        """The outcome as it may be passed on. A label that very few patients have may be a note about them.

        ``labels`` and ``groups`` are those of the rows that were used.
        """
        holders = pd.Series(groups).groupby(labels.astype("str").to_numpy()).nunique()
        named = (*self.positive, *self.negative)
        lone = {label for label in named if holders.get(label, 0) < SMALL and not is_plain_label(label)}
        if not lone:
            return self

        def shared(side: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(label for label in side if label not in lone) or (_RARE_LABELS,)

        for side, counted_as in ((self.positive, "the event"), (self.negative, "no event")):
            if hidden := lone.intersection(side):
                findings.append(
                    Finding.of("lone-label", self.column, count=len(hidden), case="outcome", side=counted_as)
                )
        pairs = tuple(pair for pair in self.value_labels if lone.isdisjoint(pair))
        return replace(self._with_labels(shared), value_labels=pairs)

    def _with_labels(self, changed: Callable[[tuple[str, ...]], tuple[str, ...]]) -> Self:
        return replace(self, positive=changed(self.positive), negative=changed(self.negative))

    def events(self, column: Column) -> Floats:
        """1 or 0 for each row; NaN where the outcome is missing or unknown, or its label is left out."""
        if not self.positive:
            return self._events_by_cut_off(column)
        places = {**dict.fromkeys(self.negative, 0.0), **dict.fromkeys(self.positive, 1.0)}
        # The vocabulary grows, so a saved model may list a label that is now known to mean 'unknown'.
        places = {label: place for label, place in places.items() if not is_unknown(label)}
        known = [places.get(label or "", np.nan) for label in self._own_labels(column, places)]
        return np.array([*known, np.nan])[column.labels.cat.codes]

    def _own_labels(self, column: Column, known: Collection[str]) -> list[str | None]:
        """A file's own labels say what its codes mean. Only a file without any is read by the training file's."""
        texts = column.labels.cat.categories.tolist()
        if column.value_labels:
            return [match_labelled(text, column.value_labels, known) for text in texts]
        labels = trained_labels(texts, dict(self.value_labels))
        return [find_label(labels.get(text, text), known) or (text if text in known else None) for text in texts]

    def _events_by_cut_off(self, column: Column) -> Floats:
        values = column.numbers
        if self.above is not None:
            cut = self.above
            is_event = values > cut
            beyond, short = ">", "<"
        else:
            cut = self.below or 0
            is_event = values < cut
            beyond, short = "<", ">"
        # A cell such as '>10' has the value 10, but lies to one side of it.
        counts_at_cut = ~_is_bound(column, short) if self.inclusive else _is_bound(column, beyond)
        is_event |= (values == cut) & counts_at_cut
        is_code = holds_code(values)
        if not is_event[~is_code].any():
            is_code &= np.abs(values - cut) > _NEAR_CUT_OFF
        return np.where(np.isnan(values) | is_code, np.nan, is_event)


def _is_bound(column: Column, sign: str) -> Bools:
    return np.asarray(column.cells.str.match(rf"{sign}(?!=)"), bool)[column.codes]


def define_outcome(column: Column, roles: Roles) -> Outcome:
    """The event in this column, whatever else the roles say."""
    return Outcome(**event_definition(column, roles))


def without_naming(roles: Roles, column: Column, shared: Outcome) -> Roles:
    """Roles that define the same outcome by only the labels that ``shared`` has, if any do. A report prints them."""
    if not (roles.positive or roles.negative):
        return roles
    outcome = define_outcome(column, roles)
    hidden = {*outcome.positive, *outcome.negative} - {*shared.positive, *shared.negative}
    if not any(find_written(text, list(hidden)) for text in (*roles.positive, *roles.negative)):
        return roles
    for positive, negative in ((outcome.positive, ()), ((), outcome.negative)):
        if hidden.isdisjoint((*positive, *negative)):
            shorter = replace(roles, positive=positive, negative=negative)
            try:
                events = define_outcome(column, shorter).events(column)
            except DataError:  # the other side has only labels that count when they are named
                continue
            if np.array_equal(events, outcome.events(column), equal_nan=True):
                return shorter
    return roles
