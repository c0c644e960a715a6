"""Screening one patient: the risk, its reasons, and what the missing tests could change."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import DataError, listing, suggest
from clinml.clinical.analytes import ANY_AGE
from clinml.clinical.ratios import RATIOS
from clinml.clinical.units import pretty, unit_key
from clinml.data.inputs import Input, part_values
from clinml.data.labels import MISSING
from clinml.data.numbers import read_cell
from clinml.evidence.categories import category_words
from clinml.evidence.profile import Profile
from clinml.evidence.shapley import shapley_values
from clinml.methods.plain.hazards import OverTime
from clinml.screening.checks import (
    age_position,
    doubted_units,
    impossible,
    judged_ages,
    likely_units,
    outside_training,
    stands_for_missing,
)
from clinml.screening.matching import is_missing_code, match_category
from clinml.screening.model import ScreeningModel
from clinml.screening.stray_codes import is_typed_code

NOT_ENTERED = "Tests not entered"
_CURVE_POINTS = 30  # enough for a smooth line
_MOST_SUGGESTED = 6


def quantity(text: str) -> str:
    """A value and its unit, kept apart where the unit is itself a number: '240 × 10⁹/L'."""
    return re.sub(r"(?<=\d) (?=10[⁰¹²³⁴-⁹^*])", " × ", text)


def read_field(
    each: Input, profile: Profile, typed: str | float | None, unit: str | None = None, age: float | None = None
) -> float:
    """One field of the form in the model's units and codes; NaN if it is empty. A value in doubt is refused.
    ``age`` is from ``field_ages``; without it, a value as low as the training file's is allowed."""
    text = "" if typed is None else str(typed).strip()
    if each.categories and (category := match_category(each, text)):
        return float(each.categories.index(category))
    if typed is None or MISSING.fullmatch(text) or (each.categories and is_missing_code(each, text)):
        return math.nan
    if each.categories:
        raise DataError(f"'{typed}' is not one of: {listing(each.categories)}.")
    point, comma, written = read_cell(typed) if isinstance(typed, str) else (float(typed), math.nan, "")
    if "," in str(typed) and abs(point - comma) > 0:
        raise DataError(f"{typed} could be {point:g} or {comma:g}. Type it without the comma.")
    value = np.array([comma if math.isnan(point) else point])
    if not np.isfinite(value[0]):
        raise DataError(f"'{typed}' is not a number.")
    stated = written or unit or each.unit
    unit = each.lab.find_unit(stated or "") if each.lab else stated
    if each.unit and (unit is None or (not each.lab and unit_key(unit) != unit_key(each.unit))):
        raise DataError(f"The model cannot take this in {stated}. Use {pretty(each.unit)}.")
    if stands_for_missing(each, value, unit)[0]:
        return math.nan
    if age is None:
        age = ANY_AGE if each.lab and profile.low < each.lab.plausible[0] else math.nan
    ages = np.array([age])
    if likely := likely_units(each, profile, value, unit, ages)[0]:
        raise DataError(f"{value[0]:g} looks like {pretty(likely)}, not {pretty(unit)}. Change the unit, or the value.")
    if each.lab and impossible(each, value, unit, ages)[0]:
        bounds = (each.lab.lowest(each.lab.possible[0], ages)[0], each.lab.possible[1])
        low, high = (quantity(each.show(bound, unit)) for bound in bounds)
        raise DataError(f"{value[0]:g} is not possible: it lies between {low} and {high}. Leave it empty if unknown.")
    if is_typed_code(each, profile, value[0], unit) and not _says_it_is_measured(typed):
        measured = f"{value[0]:.1f}" if value[0].is_integer() else f"{value[0]:g}0"
        raise DataError(
            f"{value[0]:g} often stands for 'not done', and is far from the training values. Leave it empty, or type "
            f"{measured} if it is a true result."
        )
    return float(each.to_model(value, unit)[0])


def _says_it_is_measured(typed: str | float) -> bool:
    """No one writes a code with a spare decimal, as in 999.0. A phone's number pad can type one."""
    return isinstance(typed, str) and bool(re.search(r"[.,]\d*0(?!\d)", typed))


def field_ages(
    model: ScreeningModel, values: Mapping[str, str | float | None], units: Mapping[str, str | None]
) -> list[float]:
    """For each field of the form, the age in years by which its value is judged; NaN for an adult's bounds."""
    age = math.nan
    if (at := age_position(model.inputs)) is not None:
        each = model.inputs[at]
        with suppress(DataError):  # the field of the age shows its own error
            age = read_field(each, model.profiles[at], values.get(each.name), units.get(each.name))
    return [float(judged_ages(model.inputs, model.profiles, at, np.array([age]))[0]) for at in range(len(model.inputs))]


@dataclass(frozen=True, eq=False)
class Screening:
    """One patient's result. ``row`` is in the model's units. ``typed`` has each entered value as it was typed, and
    ``units`` its unit, both by position."""

    model: ScreeningModel
    row: Floats
    typed: dict[int, str]
    units: dict[int, str | None]
    risk: float

    @property
    def positive(self) -> bool:
        return self.risk >= self.model.threshold

    @property
    def interval(self) -> tuple[float, float] | None:
        """The risk's 95% interval, for the uncertainty of fitting. It does not cover what empty fields hide."""
        bounds = self.model.interval(self.row[None], np.array([self.risk]))
        return None if bounds is None else (float(bounds[0, 0]), float(bounds[1, 0]))

    @cached_property
    def at_least(self) -> Floats:
        """The risk of at least each stage but the first. Without stages, it holds just the risk."""
        return self.model.stage_risks(self.row[None])[:, 0]

    @cached_property
    def over_time(self) -> pd.DataFrame | None:
        """The ``risk``, and the chance of the ``competing`` event, at each ``time``, if the model has hazards.

        The hazards give the shapes. The risk is scaled to end at the one that was tested, and the competing event
        keeps its share of the remaining chance.
        """
        pipeline = self.model.pipeline
        cohort = self.model.evidence.incidence
        if cohort is None or not isinstance(pipeline.classifier, OverTime):
            return None
        event, competing = pipeline.classifier.incidence(pipeline.transform(self.row[None]), np.array(cohort.times))[
            :, 0
        ]
        risk = self.risk * (event / event[-1] if event[-1] else np.linspace(0, 1, len(event)))
        competing = competing * (1 - self.risk) / max(1 - event[-1], np.finfo(float).eps)
        return pd.DataFrame({"time": cohort.times, "risk": risk, "competing": np.minimum(competing, 1 - self.risk)})

    @property
    def missing(self) -> list[int]:
        return [at for at in self.model.used if math.isnan(self.row[at])]

    @property
    def outside_training(self) -> list[int]:
        profiles = self.model.profiles
        return [at for at in self.typed if profiles[at].quantiles and outside_training(profiles[at], self.row[[at]])[0]]

    @property
    def doubted_units(self) -> dict[int, str]:
        return doubted_units(self.model.inputs, self.model.profiles, self.units, self.row)

    @property
    def ratios(self) -> dict[str, float]:
        """The model's ratios whose parts were all measured."""
        parts = part_values(self.model.inputs, self.row[None])
        values = {name: float(RATIOS[name].compute(parts)[0]) for name in self.model.pipeline.encoder.ratios}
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
        each = self.model.inputs[position]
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
    model: ScreeningModel, values: Mapping[str, str | float | None], units: Mapping[str, str] | None = None
) -> Screening:
    """Screen one patient, whose values and units go by the names of the model's inputs.

    Examples
    --------
    >>> values = {"age": 81, "sex": "F", "weight_kg": 108, "sbp": 155, "creatinine": "80 µmol/L"}
    >>> result = clinml.screen_patient(model, values, {"weight_kg": "lb"})
    >>> 0 < result.risk < 1
    True
    """
    names = [each.name for each in model.inputs]
    units = units or {}
    if unknown := [name for name in (*values, *units) if name not in names]:
        raise DataError(f"The model has no input '{unknown[0]}'. {suggest(unknown[0], names)}")
    row = np.full(len(names), np.nan)
    typed = {}
    used = {}
    ages = field_ages(model, values, units)
    for at, each in zip(model.used, model.used_inputs, strict=True):
        value = values.get(each.name)
        unit = units.get(each.name) or each.unit
        try:
            row[at] = read_field(each, model.profiles[at], value, unit, ages[at])
        except DataError as error:
            raise DataError(f"{model.labels[at]}: {error}") from None
        written = "" if each.categories else read_cell(str(value)).unit
        used[at] = each.lab.find_unit(written or unit or "") if each.lab else None
        if math.isnan(row[at]):
            continue
        if each.categories:
            typed[at] = category_words(each)[int(row[at])]
        else:
            typed[at] = quantity(f"{str(value).strip()} {'' if written else pretty(unit)}".strip())
    if len(typed) < model.fewest_inputs:
        empty = [model.labels[at] for at in model.used if at not in typed]
        raise DataError(
            f"A risk needs at least {model.fewest_inputs} of the {len(model.used)} inputs, and there are {len(typed)}. "
            f"Enter {model.fewest_inputs - len(typed)} more of: {listing(empty, _MOST_SUGGESTED)}."
        )
    return Screening(model, row, typed, used, float(model.risks(row[None])[0]))
