"""Which rows are events."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Floats, Ints
from clinml.base.errors import DataError, listing
from clinml.base.findings import Finding
from clinml.clinical.recognition import squash
from clinml.data.cut_off import Comparison, read_cut_off, with_stated_cut_off
from clinml.data.labels import find_label, label_key
from clinml.data.numbers import read_cell
from clinml.data.roles import Roles
from clinml.data.table import Column
from clinml.data.timing import Timing
from clinml.data.unknown import codes_apart, has_two_meanings, is_unknown, may_be_unknown
from clinml.data.value_labels import counterpart, match_labelled, trained_labels

__all__ = [
    "Outcome",
    "define_outcome",
    "doubtful_labels",
    "dropped_rows",
    "holds_numbers",
    "named_label",
    "outcome_labels",
    "plain_event",
    "unknown_labels",
    "with_stated_cut_off",
    "without_naming",
]

_EVENT = set("yes positive pos present case event dead died death deceased impaired demented dementia abnormal".split())
_EVENT |= {"malignant", "disease", "diseased", "sick"}
_NO_EVENT = set("no negative neg absent control controls healthy normal alive survived survivor benign none".split())
_NEGATION = re.compile(r"(?:not?|nicht|keine?|sin|sans)\s", re.IGNORECASE)
_STRAY_SHARE = 0.05  # more words than this among numbers are categories, not slips of the pen
_NEAR_CUT_OFF = 5  # -1 is an answer where the event is 'below 0', but -4 is none where it is 'below 24'
_FEWEST_ROWS_TO_QUOTE = 5  # a rarer label may be a note about one patient, and findings reach reports

_GRADE = re.compile(r"-?\d{1,2}(\.\d)?")  # too short to say anything of a patient
_RARE_LABELS = "a rare label"


@dataclass(frozen=True)
class Outcome:
    """The definition of the event: by labels, or by a cut-off, which is itself an event if ``inclusive``.
    ``name`` is the user's name for it, which then stands for the definition wherever the outcome is mentioned.
    ``value_labels`` pairs codes with their labels, where the training file had both. With ``timing``, the event
    counts up to a horizon. With ``stages``, the positive labels are those of a stage and of all that are worse."""

    column: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    above: float | None = None
    below: float | None = None
    inclusive: bool = False
    name: str | None = None
    value_labels: tuple[tuple[str, str], ...] = ()
    timing: Timing | None = None
    stages: tuple[tuple[str, ...], ...] = ()

    def __str__(self) -> str:
        if self.name and self.stages:
            return f"{self.name}: at least {self._least_stage}"
        return f"{self.name} {self.timing}" if self.name and self.timing else self.name or self.definition

    @property
    def stage_names(self) -> tuple[str, ...]:
        return tuple(" or ".join(labels) for labels in self.stages)

    @property
    def _least_stage(self) -> str:
        return next(" or ".join(labels) for labels in self.stages if labels[0] in self.positive)

    def asking(self, number: int) -> "Outcome":
        """The outcome of one question on the stages, counted from 0."""
        if not self.stages:
            return self
        return replace(self, negative=sum(self.stages[: number + 1], ()), positive=sum(self.stages[number + 1 :], ()))

    @property
    def definition(self) -> str:
        if self.stages:
            return f"{self.column}: at least {self._least_stage}"
        if self.timing is None:
            return self._event
        return f"{self._event}{', ' if self._event != self.column else ' '}{self.timing}"

    @property
    def _event(self) -> str:
        if self.above is not None:
            return f"{self.column} {Comparison('above', self.inclusive)} {self.above:.10g}"
        if self.below is not None:
            return f"{self.column} {Comparison('below', self.inclusive)} {self.below:.10g}"
        competing = self.timing.competing if self.timing and not self.timing.competing_column else ()
        others = tuple(label for label in self.negative if label not in competing)
        if self.positive in (("1",), ("Yes",)) and others in (("0",), ("No",)):
            return self.column
        return f"{self.column}: {' or '.join(self.positive)}"

    def without_lone_labels(self, labels: pd.Series, groups: Ints, findings: list[Finding]) -> "Outcome":
        """The outcome as it may be passed on. A label that only one patient has may be a note about that patient.

        ``labels`` and ``groups`` are those of the rows that were used.
        """
        holders = pd.Series(groups).groupby(labels.astype("str").to_numpy()).nunique()
        named = (*self.positive, *self.negative)
        lone = {label for label in named if holders.get(label, 0) <= 1 and not _GRADE.fullmatch(label)}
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
        timing = self.timing
        if timing and timing.competing and not timing.competing_column:
            timing = replace(timing, competing=shared(timing.competing))
        return replace(
            self,
            positive=shared(self.positive),
            negative=shared(self.negative),
            value_labels=pairs,
            timing=timing,
            stages=tuple(map(shared, self.stages)),
        )

    def events(self, column: Column) -> Floats:
        """1 or 0 for each row; NaN where the outcome is missing or unknown, or its label is left out."""
        if not self.positive:
            return self._events_by_cut_off(column)
        places = {**dict.fromkeys(self.negative, 0.0), **dict.fromkeys(self.positive, 1.0)}
        # A model that an earlier version saved may list an unknown label.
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
        is_code = _holds_code(values)
        if not is_event[~is_code].any():
            is_code &= np.abs(values - cut) > _NEAR_CUT_OFF
        return np.where(np.isnan(values) | is_code, np.nan, is_event)


def _is_bound(column: Column, sign: str) -> Bools:
    return np.asarray(column.cells.str.match(rf"{sign}(?!=)"), bool)[column.codes]


def _holds_code(values: Floats) -> Bools:
    return np.isin(values, codes_apart(np.unique(values[~np.isnan(values)])))


def unknown_labels(column: Column) -> list[str]:
    """The column's labels which say that the outcome is not known."""
    return [label for label in column.labels[column.unreadable].dropna().unique() if is_unknown(label)]


def _is_unknown(column: Column) -> Bools:
    return column.labels.isin(unknown_labels(column)).to_numpy(bool)


def holds_numbers(column: Column) -> bool:
    """Whether the known outcomes are numbers, however many rows say 'unknown'."""
    if column.kind != "categorical":
        return column.kind == "numeric"
    if column.value_labels:
        return not column.unreadable.any()
    is_unknown_row = _is_unknown(column)
    known = ~column.missing & ~is_unknown_row
    return bool(is_unknown_row.any() and known.any() and column.unreadable[known].mean() <= _STRAY_SHARE)


def _has_no_outcome(column: Column) -> Bools:
    return column.missing | (column.unreadable if holds_numbers(column) else _is_unknown(column))


def outcome_labels(column: Column) -> list[str]:
    """The labels that an outcome column offers. A word for 'unknown' is not one, nor is a stray word among numbers."""
    return sorted(column.labels[~_has_no_outcome(column)].dropna().unique())


def doubtful_labels(labels: list[str]) -> list[str]:
    """Labels that probably mean 'unknown', such as 9 beside 0 and 1. They are left out unless the user places them."""
    words = [label for label in labels if has_two_meanings(label)]
    return [*words, *_doubtful_codes([label for label in labels if label not in words])]


def _doubtful_codes(labels: list[str]) -> list[str]:
    numbers = {label: read_cell(label).point for label in labels}
    if not np.isnan(list(numbers.values())).any():
        codes = codes_apart(numbers.values())
        return [label for label in labels if numbers[label] in codes]
    doubtful = [label for label in labels if may_be_unknown(label)]
    rest = [label for label in labels if label not in doubtful]
    if plain_event(rest):
        return doubtful
    if len(rest) >= 2 and all(np.isnan(numbers[label]) for label in rest):
        return [label for label in doubtful if not np.isnan(numbers[label])]
    return []


def plain_event(labels: list[str]) -> str | None:
    """Of two labels, the event, where their words leave no doubt."""
    if len(labels) != 2:
        return None
    if set(labels) == {"0", "1"}:
        return "1"
    if any(is_unknown(label) or may_be_unknown(label) or squash(label) == "other" for label in labels):
        return None
    for event, other in (labels, labels[::-1]):
        word, opposite = squash(event), squash(other)
        # 'Not alive' is an event, but 'Not seen again' may be anything.
        if _NEGATION.match(event) and word != f"not{opposite}":
            continue
        is_negated = opposite in (f"no{word}", f"non{word}")  # 'stable' and 'unstable' say nothing
        is_beside_no_event = (is_negated or opposite in _NO_EVENT) and word not in _NO_EVENT
        if is_beside_no_event or (word in _EVENT and opposite not in _EVENT):
            return event
    return None


def define_outcome(column: Column, roles: Roles) -> Outcome:
    return replace(_define(column, roles), name=roles.outcome_name)


def without_naming(roles: Roles, column: Column, shared: Outcome) -> Roles:
    """Roles that define the same outcome by only the labels that ``shared`` has, if any do. A report prints them."""
    if not (roles.positive or roles.negative):
        return roles
    outcome = define_outcome(column, roles)
    hidden = {*outcome.positive, *outcome.negative} - {*shared.positive, *shared.negative}
    if not any(_find(text, list(hidden)) for text in (*roles.positive, *roles.negative)):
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


def _define(column: Column, roles: Roles) -> Outcome:
    if roles.above is None and roles.below is None:
        return _by_labels(column, roles)
    if roles.positive or roles.negative or (roles.above is not None and roles.below is not None):
        raise DataError("Define the outcome in one way: by its labels, or by one cut-off.")
    if not holds_numbers(column):
        raise DataError(f"A cut-off needs numbers, but '{column.name}' has labels. Say which are positive instead.")
    values = column.numbers
    cut_off = read_cut_off(column, values[~_holds_code(values)], roles)
    if cut_off.comparison.side == "above":
        return Outcome(column.name, above=cut_off.value, inclusive=cut_off.comparison.inclusive)
    return Outcome(column.name, below=cut_off.value, inclusive=cut_off.comparison.inclusive)


def _by_labels(column: Column, roles: Roles) -> Outcome:
    labels = outcome_labels(column)
    if not labels or (len(labels) == 1 and not unknown_labels(column)):
        found = f"only the value '{labels[0]}'" if labels else "no known values"
        raise DataError(f"The outcome '{column.name}' has {found}. A model needs patients with and without the event.")
    positive = [_label(column, text, labels) for text in roles.positive]
    negative = [_label(column, text, labels) for text in roles.negative]
    if len(labels) == 1:
        raise DataError(
            f"It is not plain which label of '{column.name}' is the event (--positive LABEL). Only '{labels[0]}' is "
            f"an outcome: {_quoted(unknown_labels(column))} means that it is not known. A model needs patients with "
            "and without the event, so choose another column, or write their outcomes in the file."
        )
    if both := set(positive) & set(negative):
        raise DataError(f"The label '{both.pop()}' is given as both positive and negative.")
    doubtful = doubtful_labels(labels)
    sure = [label for label in labels if label not in doubtful]
    if not positive and not negative:
        if not (event := plain_event(sure)):
            hint = ", or give a cut-off (--above 140, --below 25%)" if holds_numbers(column) and sure[2:] else ""
            raise DataError(
                f"It is not plain which label of '{column.name}' is the event: {listing(labels)}. "
                f"Say which are positive (--positive LABEL){hint}."
            )
        positive = [event]
    positive = positive or [label for label in sure if label not in negative]
    negative = negative or [label for label in sure if label not in positive]
    if not positive or not negative:
        unplaced = [label for label in doubtful if label not in (*positive, *negative)]
        hint = f" {_quoted(unplaced)} may mean 'unknown', and counts only if you name it." if unplaced else ""
        raise DataError(
            f"Every label of '{column.name}' is on one side. A model needs both positives and negatives.{hint}"
        )
    placed = {label_key(label) for label in (*positive, *negative)}
    pairs = tuple(pair for pair in column.value_labels.items() if placed.intersection(map(label_key, pair)))
    return Outcome(column.name, tuple(dict.fromkeys(positive)), tuple(dict.fromkeys(negative)), value_labels=pairs)


def _quoted(labels: list[str]) -> str:
    return listing(f"'{label}'" for label in labels)


def _find(text: str, labels: list[str]) -> str | None:
    coded = [label for label in labels if label_key(re.split("[=:]", label)[0]) == label_key(text)]  # '1=Hepatitis'
    return find_label(text, labels) or (coded[0] if len(coded) == 1 else None)


def named_label(column: Column, text: str) -> str:
    """The column's label that the user means."""
    return _label(column, text, outcome_labels(column))


def _label(column: Column, text: str, labels: list[str]) -> str:
    if counterpart(text, column.value_labels):
        if label := match_labelled(text, column.value_labels, labels):
            return label
    elif label := _find(text, labels):
        return label
    if unknown := _find(text, unknown_labels(column)):
        raise DataError(
            f"'{unknown}' in '{column.name}' means that the outcome is not known, so it is neither positive nor "
            f"negative, and its rows are dropped. Choose from: {listing(labels, 12)}. If it is a true outcome, "
            "give it another name in the file."
        )
    raise DataError(f"The outcome '{column.name}' has no label '{text}'. Its labels are: {listing(labels, 12)}.")


def dropped_rows(column: Column, events: Floats) -> list[Finding]:
    """Count the rows that are neither events nor free of the event, by the reason."""
    dropped = np.isnan(events)
    absent = dropped & _has_no_outcome(column)
    doubtful = doubtful_labels(outcome_labels(column)) if (dropped & ~absent).any() else []
    coded = dropped & column.labels.isin(doubtful).to_numpy(bool)
    unknown = _examples(column, absent & _is_unknown(column))
    unplaced = dropped & ~absent & ~coded
    findings = [
        Finding.of("no-outcome", column.name, count=absent.sum(), examples=unknown),
        Finding.of("label-left-out", column.name, count=coded.sum(), case="code", examples=_examples(column, coded)),
        Finding.of("label-left-out", column.name, count=unplaced.sum()),
    ]
    return [finding for finding in findings if finding.count]


def _examples(column: Column, rows: Bools) -> str:
    sizes = column.labels[rows].value_counts()
    common = sizes.index[sizes >= _FEWEST_ROWS_TO_QUOTE].tolist()
    return f", such as {_quoted(common)}" if common else ""
