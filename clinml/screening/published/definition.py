"""A published model as its TOML file states it, and the inputs that its formula names."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import tomli_w
from pydantic import ValidationError

from clinml.base import DataError, listing, parse_settings, require_fields, restore, suggest
from clinml.clinical import DAYS_IN, SEX, WORDS, candidates, names_sex, pretty, sex_codes
from clinml.data.columns import Input, category_of, known_unit
from clinml.data.values import sex_label
from clinml.methods.fitted import SCORE, Expression, parse

YES_NO = ("No", "Yes")
_SEXES = ("Female", "Male")
_MOST_INPUTS = 200
_ONE_USUAL_UNIT = ("age", "sbp", "dbp", "mean_arterial_pressure")


@dataclass(frozen=True)
class Published:
    """A model from a paper. docs/models.md describes each setting.

    Examples
    --------
    >>> text = 'name = "By age"\\noutcome = "dementia"\\nrisk = "logistic(0.1 * (age - 90))"\\nthreshold = 0.2'
    >>> [each.unit for each in clinml.Published.from_toml(text).inputs]
    ['years']
    """

    name: str
    outcome: str
    risk: str | dict[str, str] = ""
    score: str = ""
    threshold: float | None = None
    horizon: float | None = None
    horizon_unit: str = "years"
    population: str = ""
    source: str = ""
    is_synthetic: bool = False
    yes_no: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    missing: dict[str, float | str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    example: dict[str, float | str] = field(default_factory=dict)
    example_gives: str = ""

    @classmethod
    def from_toml(cls, content: str | bytes, name: str = "The model's file") -> "Published":
        settings = parse_settings(content, name, "hold a formula")
        require_fields(settings, cls, name)
        try:
            published = restore(cls, settings)
            published.check()
        except ValidationError as error:
            first = error.errors()[0]
            raise DataError(f"{name}, at {'.'.join(map(str, first['loc'][:2]))}: {first['msg']}.") from None
        except DataError as error:
            raise DataError(f"{name}: {error.sentence}") from None
        return published

    def to_toml(self) -> str:
        defaults = asdict(Published("", ""))
        return tomli_w.dumps({key: value for key, value in asdict(self).items() if value != defaults[key]})

    @property
    def risk_text(self) -> str:
        """One formula, also where each sex has its own."""
        if isinstance(self.risk, str):
            return self.risk
        if set(self.risk) != {"female", "male"}:
            raise DataError("For a formula for each sex, give both risk.female and risk.male.")
        for text in self.risk.values():
            parse(text)  # so that an error has its place in the text that was typed
        return f"if(sex == 'Female', {self.risk['female']}, {self.risk['male']})"

    @cached_property
    def _parts(self) -> list[Expression]:
        return [part for text in (self.score, self.risk_text) if text for part in parse(text).walk()]

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        names = dict.fromkeys(part.value for part in self._parts if part.kind == "name")
        if self.score:
            if SCORE in parse(self.score).names:
                raise DataError("The score cannot be made from itself.")
            names.pop(SCORE, None)
        if not 0 < len(names) <= _MOST_INPUTS:
            raise DataError(f"Give a 'risk' or a 'score' whose formula names from 1 to {_MOST_INPUTS} inputs.")
        return tuple(map(self._input, names))

    def check(self) -> None:
        """Refuse whatever could give a wrong number in silence, such as a unit under a mistyped name."""
        inputs = {each.name: each for each in self.inputs}
        for setting in ("yes_no", "units", "labels", "ranges", "missing", "descriptions", "example"):
            if stray := [name for name in getattr(self, setting) if name not in inputs]:
                raise DataError(f"'{stray[0]}', under '{setting}', is not in the formula. {suggest(stray[0], inputs)}")
        if self.threshold is None:
            raise DataError("Give the 'threshold': the result from which a patient screens positive.")
        if not (0 < self.threshold < 1 if self.risk else abs(self.threshold) < float("inf")):
            raise DataError(f"A threshold on a risk lies between 0 and 1: write 0.2 for 20%, not {self.threshold:g}.")
        if self.horizon_unit not in DAYS_IN or not (self.horizon is None or 0 < self.horizon < float("inf")):
            raise DataError(f"A horizon is above 0, and its unit is one of: {listing(DAYS_IN)}.")
        for name, (low, high) in self.ranges.items():
            if inputs[name].categories or not -float("inf") < low < high < float("inf"):
                raise DataError(f"The range of '{name}' must be the lowest and the highest value of a number.")
        for name in self.missing:
            self.fill_of(inputs[name])

    def fill_of(self, each: Input) -> float:
        said = self.missing[each.name]
        if each.categories and (own := category_of(each, said if isinstance(said, str) else f"{said:g}")):
            return each.categories.index(own)
        if each.categories or isinstance(said, str) or not abs(said) < float("inf"):
            raise DataError(f"'{each.name}' cannot count as '{said}' where it is missing.")
        return said

    def _input(self, name: str) -> Input:
        tests = [part.value for part in self._parts if part.kind == "label" and part.parts[0].value == name]
        is_number = sum(part.kind == "name" and part.value == name for part in self._parts) > len(tests)
        label = self.descriptions.get(name)
        is_answer = bool(tests) and all(test in WORDS["yes"] or test in WORDS["no"] for test in tests)
        if name in self.labels:
            each = Input(name, tuple(dict.fromkeys(self.labels[name])), label=label)
        elif names_sex(name) and tests and all(map(sex_label, tests)):
            each = Input(name, _SEXES, SEX, female=_SEXES[0], label=label)
        elif name in self.yes_no or is_answer:
            each, is_number = Input(name, YES_NO, label=label), False
        elif tests:
            raise DataError(f"List every label that '{name}' can have, under [labels].")
        elif names_sex(name) and not sex_codes(name):
            raise DataError(f"Codes for sex differ between files. Write ({name} == 'F') or ({name} == 'M').")
        else:
            return self._number(name, label)
        if is_number:
            raise DataError(f"'{name}' has labels, so it cannot be used as a number. Compare it with one of them.")
        if unknown := [test for test in tests if not category_of(each, test)]:
            raise DataError(f"'{name}' has no label '{unknown[0]}'. Its labels are: {listing(each.categories)}.")
        return each

    def _number(self, name: str, label: str | None) -> Input:
        unit = self.units.get(name)
        matches = candidates(name)
        fitting = [match for match in matches if unit and match.analyte.find_unit(unit)]
        named = [match for match in matches if not match.is_ambiguous]
        if unit == "" or not (fitting or named):
            return Input(name, unit=unit or None, label=label)
        lab = (fitting or named)[0].analyte
        unit = unit or named[0].unit
        if not unit and (len(named) > 1 or lab.overlap or (lab.common and lab.key not in _ONE_USUAL_UNIT)):
            units = listing(map(pretty, lab.all_units), 4)
            raise DataError(f"Say under [units] which unit the formula expects '{name}' in, such as: {units}.")
        return Input(name, analyte=lab.key, unit=known_unit(lab, unit or lab.unit, name), label=label)
