"""Which rows are events."""

import re
from dataclasses import dataclass

import numpy as np

from clinml.arrays import Floats
from clinml.clinical.recognition import squash
from clinml.data.labels import find_label, label_key
from clinml.data.numbers import read_cell
from clinml.data.roles import Roles
from clinml.data.table import Column
from clinml.errors import DataError, listing

_EVENT = set("yes positive pos present case event dead died death deceased impaired demented dementia abnormal".split())
_EVENT |= {"malignant", "disease", "diseased", "sick"}
_NO_EVENT = set("no negative neg absent control controls healthy normal alive survived survivor benign none".split())
_UNSURE = set("unknown nottested untested notdone pending missing indeterminate unclear other".split())


@dataclass(frozen=True)
class Outcome:
    """The definition of the event: by labels, or as a value strictly above or below a cut-off."""

    column: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    above: float | None = None
    below: float | None = None

    def __str__(self) -> str:
        if self.above is not None:
            return f"{self.column} above {self.above:g}"
        if self.below is not None:
            return f"{self.column} below {self.below:g}"
        if self.positive in (("1",), ("Yes",)) and self.negative in (("0",), ("No",)):
            return self.column
        return f"{self.column}: {' or '.join(self.positive)}"

    def events(self, column: Column) -> Floats:
        """1 or 0 for each row; NaN where the outcome is missing, or its label is left out."""
        if not self.positive:
            values = column.numbers
            is_event = values > self.above if self.above is not None else values < (self.below or 0)
            sign, cut = (">", self.above) if self.above is not None else ("<", self.below)
            is_event |= np.asarray(column.cells.str.match(rf"{sign}(?!=)"), bool)[column.codes] & (
                values == cut
            )  # '>10'
            return np.where(np.isnan(values), np.nan, is_event)
        places = {**dict.fromkeys(self.negative, 0.0), **dict.fromkeys(self.positive, 1.0)}
        known = [places.get(find_label(label, places) or "", np.nan) for label in column.labels.cat.categories]
        return np.array([*known, np.nan])[column.labels.cat.codes]


def outcome_labels(column: Column) -> list[str]:
    """The labels that an outcome column offers. A stray word among numbers is not one."""
    return sorted(column.labels[~column.unreadable if column.kind == "numeric" else slice(None)].dropna().unique())


def plain_event(labels: list[str]) -> str | None:
    """Of two labels, the event, where their words leave no doubt."""
    if len(labels) != 2:
        return None
    if set(labels) == {"0", "1"}:
        return "1"
    if any(squash(label) in _UNSURE for label in labels):
        return None
    for event, other in (labels, labels[::-1]):
        a, b = squash(event), squash(other)
        is_negated = b in (f"no{a}", f"non{a}") and a not in _NO_EVENT  # 'stable' and 'unstable' say nothing
        if is_negated or (b in _NO_EVENT and a not in _NO_EVENT) or (a in _EVENT and b not in _EVENT):
            return event
    return None


def define_outcome(column: Column, roles: Roles) -> Outcome:
    if roles.above is not None or roles.below is not None:
        if roles.positive or roles.negative or (roles.above is not None and roles.below is not None):
            raise DataError("Define the outcome in one way: by its labels, or by one cut-off.")
        return Outcome(column.name, above=_cutoff(column, roles.above), below=_cutoff(column, roles.below))
    labels = outcome_labels(column)
    if len(labels) < 2:
        found = f"only the value '{labels[0]}'" if labels else "no values"
        raise DataError(f"The outcome '{column.name}' has {found}. A model needs patients with and without the event.")
    positive = [_label(column, text, labels) for text in roles.positive]
    negative = [_label(column, text, labels) for text in roles.negative]
    if both := set(positive) & set(negative):
        raise DataError(f"The label '{both.pop()}' is given as both positive and negative.")
    if not positive and not negative:
        if not (event := plain_event(labels)):
            hint = ", or give a cut-off (--above 140, --below 25%)" if column.kind == "numeric" and labels[2:] else ""
            raise DataError(
                f"It is not plain which label of '{column.name}' is the event: {listing(labels)}. "
                f"Say which are positive (--positive LABEL){hint}."
            )
        positive = [event]
    positive = positive or [label for label in labels if label not in negative]
    negative = negative or [label for label in labels if label not in positive]
    if not positive or not negative:
        raise DataError(f"Every label of '{column.name}' is on one side. A model needs both positives and negatives.")
    return Outcome(column.name, tuple(dict.fromkeys(positive)), tuple(dict.fromkeys(negative)))


def _label(column: Column, text: str, labels: list[str]) -> str:
    coded = [label for label in labels if label_key(re.split("[=:]", label)[0]) == label_key(text)]  # '1=Hepatitis'
    if label := find_label(text, labels) or (coded[0] if len(coded) == 1 else None):
        return label
    raise DataError(f"The outcome '{column.name}' has no label '{text}'. Its labels are: {listing(labels, 12)}.")


def _cutoff(column: Column, text: str | None) -> float | None:
    if text is None:
        return None
    if column.kind != "numeric":
        raise DataError(f"A cut-off needs numbers, but '{column.name}' has labels. Say which are positive instead.")
    reading = read_cell(text)
    value = reading.comma if np.isnan(reading.point) else reading.point
    if np.isnan(value) or (reading.unit == "%" and not 0 < value < 100):
        raise DataError(f"'{text}' is not a cut-off. Give a number such as 140, or a percentile such as 75%.")
    return float(np.nanpercentile(column.numbers, value)) if reading.unit == "%" else value
