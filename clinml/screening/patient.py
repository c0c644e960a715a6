"""Screening one patient: the risk, its reasons, and what the missing tests could change."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base import DataError, Floats, listing, suggest
from clinml.clinical import RATIOS, pretty
from clinml.data.columns import CellReader, CodeChoices, Verdict, category_of, part_values
from clinml.data.io import cell_text
from clinml.data.values import read_number
from clinml.evidence.cohort import category_words
from clinml.evidence.explanation import shapley_values
from clinml.methods.fitted import Points
from clinml.screening.checks import doubted_units
from clinml.screening.model import ScreeningModel

NOT_ENTERED = "Tests not entered"
_CURVE_POINTS = 30  # enough for a smooth line
_MOST_SUGGESTED = 6


def quantity(text: str) -> str:
    """A value and its unit, kept apart where the unit is itself a number: '240 × 10⁹/L'."""
    return re.sub(r"(?<=\d) (?=10[⁰¹²³⁴-⁹^*])", " × ", text)


# Why a typed number is refused. The calculator has the same words.
REFUSALS = {
    Verdict.UNREADABLE: "'{text}' is not a number.",
    Verdict.AMBIGUOUS: "{text} could be {point} or {comma}. Type it without a separator for thousands.",
    Verdict.WRONG_UNIT: "The model cannot take '{text}' in that unit. Use {unit}.",
    Verdict.OTHER_UNIT: "{number} looks like {other}, not {unit}. Change the unit, or the value.",
    Verdict.IMPOSSIBLE: "{number} is not possible{bounds}. Leave it empty if unknown.",
    Verdict.STRAY_CODE: "{number} often stands for 'not done', and is far from the usual values. Leave it empty, or "
    "confirm that it is a true result.",
}


@dataclass(frozen=True)
class FieldValue:
    """One field of the form. ``value`` is in the model's units and codes, and ``refusal`` says why it is not taken."""

    verdict: Verdict
    value: float = math.nan
    refusal: str | None = None


def read_field(
    model: ScreeningModel,
    at: int,
    typed: str | float | None,
    unit: str | None = None,
    age: float = math.nan,
    is_confirmed: bool = False,
) -> FieldValue:
    """``is_confirmed``: the user says that a number which looks like a code is a true result."""
    each = model.inputs[at]
    text = cell_text(typed).strip()
    if each.categories:
        category = category_of(each, text)
        if category is None:
            return FieldValue(Verdict.UNKNOWN_LABEL, refusal=f"'{text}' is not one of: {listing(each.categories)}.")
        return FieldValue(Verdict.VALUE, each.categories.index(category)) if category else FieldValue(Verdict.EMPTY)
    reader: CellReader | None = CellReader(each, model.profiles[at], said=CodeChoices(looks_for_codes=not is_confirmed))
    if reader and unit and unit != each.unit and text:
        reader = reader.in_unit(unit)
    if reader is None:
        return FieldValue(Verdict.WRONG_UNIT, refusal=f"The model cannot take this in {unit}. Use {pretty(each.unit)}.")
    ages = model.judged_ages(at, np.array([age]))
    readout = reader.read_text(text, ages[0])
    verdict = Verdict(readout.verdicts[0])
    if not verdict.refuses:
        return FieldValue(verdict, float(readout.values[0]))
    point, comma, written = read_number(text)
    unit = ((written and reader.in_unit(written)) or reader).own_unit
    bounds = ""
    if lab := each.lab:
        low, high = (
            quantity(each.show(bound, unit)) for bound in (lab.lowest(lab.possible[0], ages)[0], lab.possible[1])
        )
        bounds = f": it lies between {low} and {high}"
    numbers = {
        name: f"{value:.10g}" for name, value in (("point", point), ("comma", comma), ("number", readout.written[0]))
    }
    other = pretty(readout.looks_like[0])
    return FieldValue(
        verdict, refusal=REFUSALS[verdict].format(text=text, unit=pretty(unit), other=other, bounds=bounds, **numbers)
    )


def read_form(
    model: ScreeningModel,
    values: Mapping[str, str | float | None],
    units: Mapping[str, str],
    confirmed: Collection[str] = (),
) -> dict[int, FieldValue]:
    """Each field that the model asks for, by position. A child's values are judged by the age that was typed."""

    def read(at: int, age: float = math.nan) -> FieldValue:
        name = model.inputs[at].name
        return read_field(model, at, values.get(name), units.get(name), age, name in confirmed)

    age = math.nan if model.age_position is None else read(model.age_position).value
    return {at: read(at, age) for at in model.used}


@dataclass(frozen=True, eq=False)
class Screening:
    """One patient's result. ``row`` is in the model's units. ``typed`` has each entered value as it was typed, and
    ``units`` its unit, both by position."""

    model: ScreeningModel
    row: Floats
    typed: dict[int, str]
    units: dict[int, str | None]
    risk: float

    @classmethod
    def of(
        cls, model: ScreeningModel, row: Floats, texts: Mapping[str, object], units: Mapping[str, str | None]
    ) -> "Screening":
        """``row`` was read from these texts, in these units, both by the names of the inputs."""
        typed = {}
        used = {}
        for at in model.used:
            each = model.worded_inputs[at]
            text = str(texts.get(each.name)).strip()
            unit = units.get(each.name, each.unit)
            written = "" if each.categories else read_number(text).unit
            used[at] = each.lab.find_unit(written or unit or "") if each.lab else None
            if math.isnan(row[at]):
                continue
            if each.categories:
                typed[at] = category_words(each)[int(row[at])]
            else:
                typed[at] = quantity(f"{text} {'' if written else pretty(unit)}".strip())
        return cls(model, row, typed, used, float(model.risks(row[None])[0]))

    @property
    def positive(self) -> bool:
        return self.risk >= self.model.threshold

    @property
    def interval(self) -> tuple[float, float] | None:
        """The risk's 95% interval, for the uncertainty of fitting. It does not cover what empty fields hide."""
        bounds = self.model.interval(self.row[None], np.array([self.risk]))
        return None if bounds is None else (float(bounds[0, 0]), float(bounds[0, 1]))

    @cached_property
    def at_least(self) -> Floats:
        """The risk for each question: of at least each stage but the first, or of each class."""
        return np.array(self.model.question_risks(self.row[None]))[:, 0]

    @cached_property
    def over_time(self) -> pd.DataFrame | None:
        """The ``risk``, and the chance of the ``competing`` event, at each ``time``, if the model has a curve."""
        cohort = self.model.evidence.incidence
        if cohort is None or not self.model.has_curve:
            return None
        risk, competing = self.model.course(self.row[None], np.array([self.risk]), np.array(cohort.times))
        return pd.DataFrame({"time": cohort.times, "risk": risk[0], "competing": competing[0]})

    @property
    def points(self) -> dict[int, int]:
        """Each input's points, by position, if the model is a points score. An empty field has its own."""
        card = self.model.pipeline.classifier
        bands = card.bands if isinstance(card, Points) else ()
        return {each.position: int(each.apply(self.row[None])[0]) for each in bands}

    @property
    def total(self) -> float | None:
        """The points, if the model has any."""
        totals = self.model.points(self.row[None])
        return None if totals is None else float(totals[0])

    @property
    def missing(self) -> list[int]:
        return [at for at in self.model.used if math.isnan(self.row[at])]

    @property
    def outside_training(self) -> list[int]:
        profiles = self.model.profiles
        return [at for at in self.typed if profiles[at].quantiles and profiles[at].is_outside(self.row[[at]])[0]]

    @property
    def doubted_units(self) -> dict[int, str]:
        return doubted_units(self.model.inputs, self.model.profiles, self.units, self.row)

    @property
    def ratios(self) -> dict[str, float]:
        """The model's ratios whose parts were all measured."""
        parts = part_values(self.model.inputs, self.row[None])
        values = {
            name: float(RATIOS[name].compute(parts, for_adults=True)[0]) for name in self.model.pipeline.encoder.ratios
        }
        return {name: value for name, value in values.items() if not math.isnan(value)}

    @property
    def derived(self) -> dict[str, float]:
        """The inputs that the model derives by the researcher's formulas, where their parts were all measured."""
        known = (each for each in self.model.pipeline.derived if not np.isnan(self.row[each.positions]).any())
        values = {each.name: float(each.own_values(self.row[None])[0]) for each in known if each.bounds}
        return {name: value for name, value in values.items() if not math.isnan(value)}

    @cached_property
    def reasons(self) -> tuple[float, pd.DataFrame]:
        """The risk of an average patient, and what each entered value adds to it, largest first. They add up to the
        risk. Empty fields share one row, since what was filled in for them is not the patient's own."""
        players = np.full(len(self.row), len(self.typed))
        players[list(self.typed)] = np.arange(len(self.typed))
        start, effects = shapley_values(self.model.risks, self.row, self.model.background, players)
        names = [(self.model.labels[at], text) for at, text in self.typed.items()] + [(NOT_ENTERED, "")]
        if not self.missing:  # any other inputs are those that a card does not ask for
            effects = effects[: len(self.typed)]
        table = pd.DataFrame(names[: len(effects)], columns=["input", "value"]).assign(effect=effects)
        return start, table.sort_values("effect", key=abs, ascending=False, ignore_index=True)

    @property
    def effect_of_gaps(self) -> float:
        """What the empty fields add to the risk, through their imputed values and any missing-value flags."""
        reasons = self.reasons[1]
        return float(reasons["effect"][reasons["value"] == ""].sum())

    def _varied(self, values: dict[int, Floats]) -> dict[int, Floats]:
        """The risks when one input at a time takes other values."""
        rows = [np.where(np.arange(len(self.row)) == at, each[:, None], self.row) for at, each in values.items()]
        risks = self.model.risks(np.vstack(rows)) if rows else np.zeros(0)
        return dict(zip(values, np.split(risks, np.cumsum([len(each) for each in rows])), strict=False))

    @cached_property
    def missing_tests(self) -> pd.DataFrame:
        """How far the risk could move with each empty field, over its plausible values.

        ``chance`` is the share of training patients whose value would change this patient's decision.
        """
        profiles = self.model.profiles
        values = {at: np.array(profiles[at].quantiles or profiles[at].plausible) for at in self.missing}
        rows = []
        for at, risks in self._varied(values).items():
            weights = [share for share in profiles[at].shares if share] or None
            chance = np.average((risks >= self.model.threshold) != self.positive, weights=weights)
            rows.append((self.model.labels[at], risks.min(), risks.max(), chance, np.ptp(risks)))
        table = pd.DataFrame(rows, columns=["input", "low", "high", "chance", "span"])
        return table.sort_values(["chance", "span"], ascending=False, ignore_index=True).drop(columns="span")

    def what_if(self, position: int) -> pd.DataFrame:
        """The risk over one input's plausible values, in the unit that was typed, with all else as it is."""
        each = self.model.worded_inputs[position]
        values = self.model.profiles[position].plausible
        shown: Floats | list[str]
        if each.categories:
            shown = [category_words(each)[int(value)] for value in values]
        else:
            own = [self.row[position]] if position in self.typed else []
            ends = [values[0], values[-1], *own]
            values = np.unique([*np.linspace(min(ends), max(ends), _CURVE_POINTS), *own])
            shown = each.from_model(values, self.units[position])
        return pd.DataFrame({"value": shown, "risk": self._varied({position: values})[position]})


def screen_patient(
    model: ScreeningModel,
    values: Mapping[str, str | float | None],
    units: Mapping[str, str] | None = None,
    *,
    confirmed: Collection[str] = (),
) -> Screening:
    """Screen one patient, whose values and units go by the names of the model's inputs.

    ``confirmed`` names the inputs whose value is a true result, although it looks like a code for 'not done'.

    Examples
    --------
    >>> values = {"age": 81, "sex": "F", "weight_kg": 108, "sbp": 155, "creatinine": "80 µmol/L"}
    >>> result = clinml.screen_patient(model, values, {"weight_kg": "lb"})
    >>> 0 < result.risk < 1
    True
    """
    names = [each.name for each in model.inputs]
    units = units or {}
    if unknown := [name for name in (*values, *units, *confirmed) if name not in names]:
        raise DataError(f"The model has no input '{unknown[0]}'. {suggest(unknown[0], names)}")
    row = np.full(len(names), np.nan)
    for at, read in read_form(model, values, units, confirmed).items():
        if read.refusal:
            raise DataError(f"{model.labels[at]}: {read.refusal}")
        row[at] = read.value
    empty = [model.labels[at] for at in model.used if math.isnan(row[at])]
    given = len(model.used) - len(empty)
    if needed := [model.labels[at] for at in model.required if math.isnan(row[at])]:
        raise DataError(f"This formula has no rule for a missing value. Enter: {listing(needed, _MOST_SUGGESTED)}.")
    if given >= model.fewest_inputs and not model.can_score(row[None])[0]:
        raise DataError("The formula gives no result for these values. Check them.")
    if given < model.fewest_inputs:
        raise DataError(
            f"A risk needs at least {model.fewest_inputs} of the {len(model.used)} inputs, and there are {given}. "
            f"Enter {model.fewest_inputs - given} more of: {listing(empty, _MOST_SUGGESTED)}."
        )
    return Screening.of(model, row, values, {name: unit for name, unit in units.items() if unit})
