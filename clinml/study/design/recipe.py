"""A Recipe: everything about a study but its data."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from clinml.base import DataError, Extra, RecipeError, count, listing, parse_settings, settings_bytes, suggest
from clinml.clinical import RATIOS, SETS
from clinml.data import Cohort
from clinml.methods import Derivations
from clinml.methods.registries import REGISTRIES
from clinml.study.design.candidate import AXES, Candidate
from clinml.study.design.sites import FEWEST_SITES, large_sites

_DEFAULT_FOLDS = 5
_FEWER_FOLDS = ((50_000, 3), (5_000, 4))  # above so many rows, so many outer folds leave enough to learn from
MOST_CANDIDATES = 500
MOST_GRID_POINTS = 500
_NO_STEPS = ("median", "none", "none", "none")  # of a classifier that is the whole model; the median is never used
Value = bool | int | float | str
Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0]) if first["loc"] else type(self).__name__.lower()
            if first["type"] == "extra_forbidden":
                hint = suggest(name, type(self).model_fields)
                raise RecipeError(f"The recipe has no setting '{name}' there. {hint}") from None
            raise RecipeError(f"The recipe's '{name}' is not valid: {first['msg'].lower()}.") from None

    def changed(self, **settings: Any) -> Self:
        """A checked copy with some settings replaced."""
        return type(self)(**{**self.model_dump(), **settings})


class Validation(_Section):
    """``auto`` holds out sites where a cohort has enough, and is otherwise ``nested``. It has fewer folds above 5,000
    rows. ``by`` names the column of a ``site`` split."""

    scheme: Literal["auto", "nested", "holdout", "site"] = "auto"
    test_share: float = Field(default=0.3, ge=0.05, le=0.8)
    outer_folds: int = Field(default=_DEFAULT_FOLDS, ge=2, le=20)
    folds: int = Field(default=_DEFAULT_FOLDS, ge=2, le=20)
    by: str | None = None

    @model_validator(mode="after")
    def _site_has_column(self) -> Self:
        if (self.scheme == "site") != bool(self.by):
            raise RecipeError('Splitting by site needs both scheme = "site" and by = "COLUMN" under [validation].')
        return self

    def resolved(self, rows: int) -> Self:
        """With ``auto`` written out. More inner folds than the default are kept, whatever they cost."""
        if self.scheme != "auto":
            return self
        outer = next((folds for above, folds in _FEWER_FOLDS if rows > above), None)
        if outer is None:
            return self.changed(scheme="nested")
        inner = self.folds if self.folds > _DEFAULT_FOLDS else min(self.folds, outer - 1)
        return self.changed(scheme="nested", outer_folds=outer, folds=inner)


class Threshold(_Section):
    """``value`` is the target or the fixed risk. ``picked`` says that it was set after seeing held-out figures."""

    rule: Literal["sensitivity", "specificity", "youden", "risk", "referred"] = "sensitivity"
    value: float = Field(default=0.85, gt=0, lt=1)
    picked: bool = False

    def __str__(self) -> str:
        if self.rule == "youden":
            return "the best sum of sensitivity and specificity (Youden)"
        if self.rule == "referred":
            return f"a capacity to refer {self.value * 100:g}% of patients"
        return f"a fixed risk of {self.value * 100:g}%" if self.rule == "risk" else f"{self.value * 100:g}% {self.rule}"


class QuestionSettings(_Section):
    """One ``[[questions]]`` table: what a question after the first has of its own. They are numbered from 1."""

    number: int = Field(ge=2)
    threshold: Threshold | None = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)


class Axes(_Section):
    """One ``[[candidates]]`` table: the axes on which it departs from the recipe."""

    ratios: Names | None = None
    imputer: Names | None = None
    reducer: Names | None = None
    resampler: Names | None = None
    classifier: Names | None = None

    @field_validator("ratios")
    @classmethod
    def _known_ratios(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        """Single ratios in a list make up one set, as when they are ticked one by one."""
        if names is None:
            return None
        for name in (part for choice in names if choice not in SETS for part in choice.split("+")):
            if name not in RATIOS:
                raise RecipeError(f"There is no ratio or set of ratios '{name}'. {suggest(name, [*SETS, *RATIOS])}")
        ticked = "+".join(name for name in RATIOS if name in names)
        return tuple(dict.fromkeys(ticked if name in RATIOS else name for name in names))

    @field_validator(*REGISTRIES)
    @classmethod
    def _known_methods(cls, names: tuple[str, ...] | None, info: Any) -> tuple[str, ...] | None:
        return names and tuple(dict.fromkeys(REGISTRIES[info.field_name][name].name for name in names))


class Recipe(Axes):
    """The default steps are ``auto``'s. Each axis takes one name or a list, and lists multiply into candidates.

    ``parameters`` and ``grids`` go by axis, then method. ``pick`` names a candidate to use in place of the winner.
    ``subgroups`` names columns to report performance by, beside sex and age. ``prevalence`` is that of the place
    where the model will be used: risks, the threshold and every figure are for it. With several questions, it is the
    first one's, and ``questions`` has the others' own. ``derived`` gives further inputs by name and formula, and
    ``interactions`` pairs such as ``"age * sex"``.

    Examples
    --------
    >>> len(clinml.Recipe(resampler=["none", "smote"], classifier=["lda", "knn"]).expand())
    4
    """

    name: str = "custom"
    ratios: Names = ("all",)
    imputer: Names = ("median_flags",)
    reducer: Names = ("none",)
    resampler: Names = ("none",)
    classifier: Names = ("blend",)
    tune: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    pick: str | None = None
    subgroups: tuple[str, ...] = ()
    interactions: tuple[str, ...] = ()
    derived: dict[str, str] = {}
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    validation: Validation = Validation()
    threshold: Threshold = Threshold()
    questions: tuple[QuestionSettings, ...] = ()
    candidates: tuple[Axes, ...] = ()
    parameters: dict[str, dict[str, dict[str, Value]]] = {}
    grids: dict[str, dict[str, dict[str, Annotated[list[Value], Field(min_length=1)]]]] = {}

    if TYPE_CHECKING:  # a name stands for a list of one, and a dict for a section

        def __init__(self, /, **settings: Any) -> None: ...

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for section in (self.parameters, self.grids):
            for axis, methods in section.items():
                if axis not in REGISTRIES:
                    raise RecipeError(f"Hyperparameters go by axis, and '{axis}' is none. {suggest(axis, REGISTRIES)}")
                for name, values in methods.items():
                    method = REGISTRIES[axis][name]
                    for key, given in values.items():
                        for value in given if isinstance(given, list) else [given]:
                            method.check(key, value)
        try:
            self.derivations.check_syntax()
        except DataError as error:
            raise RecipeError(error.sentence) from None
        names = self.expand()
        if len(names) > MOST_CANDIDATES:
            raise RecipeError(f"The recipe has {len(names):,} candidates, and the limit is {MOST_CANDIDATES}.")
        if self.pick is not None and self.pick not in names:
            raise RecipeError(f"The recipe has no candidate '{self.pick}' to pick. {suggest(self.pick, names)}")
        return self

    @property
    def derivations(self) -> Derivations:
        return Derivations(tuple(self.derived.items()), tuple(dict.fromkeys(self.interactions)))

    def within(self, inputs: list[str]) -> "Recipe":
        """Without the derived inputs and interactions that need other inputs than these."""
        kept = self.derivations.within(inputs)
        return self.changed(derived=dict(kept.formulas), interactions=kept.interactions)

    def ignored_steps(self) -> dict[str, list[str]]:
        """By the label of each classifier that is the whole model, the choices that it does not take."""
        ignored: dict[str, list[str]] = {}
        for row in self._rows():
            if (method := REGISTRIES["classifier"][row[-1]]).is_printed:
                steps = zip(AXES, row, _NO_STEPS, strict=False)
                own = [f'{axis} = "{name}"' for axis, name, plain in steps if name != plain]
                own += ["derived inputs and interactions"] if self.derivations and method.name == "points" else []
                ignored[method.label] = list(dict.fromkeys([*ignored.get(method.label, []), *own]))
        return {label: own for label, own in ignored.items() if own}

    def unused_tables(self) -> list[str]:
        """The hyperparameters of methods that no candidate has, and the grids of a recipe that does not tune."""
        used = self.methods()
        return [
            f"{title}.{axis}.{name}"
            for title, section, is_on in (("parameters", self.parameters, True), ("grids", self.grids, self.tune))
            for axis, methods in section.items()
            for name in methods
            if not (is_on and (axis, name) in used)
        ]

    def _rows(self) -> list[tuple[str, ...]]:
        tables = self.candidates or (Axes(),)
        return [row for each in tables for row in product(*(getattr(each, a) or getattr(self, a) for a in AXES))]

    def settings_of(self, question: int) -> tuple[Threshold, float | None]:
        """The threshold's rule and the prevalence of a question, counted from 0."""
        own = next((each for each in self.questions if each.number == question + 1), None)
        return (
            own and own.threshold
        ) or self.threshold, own.prevalence if own else None if question else self.prevalence

    def prevalences(self, questions: int) -> tuple[float | None, ...]:
        return tuple(self.settings_of(number)[1] for number in range(questions))

    def for_question(self, question: int, **settings: Any) -> "Recipe":
        if not question:
            return self.changed(**settings)
        tables = {each.number: each for each in self.questions}
        tables[question + 1] = tables.get(question + 1, QuestionSettings(number=question + 1)).changed(**settings)
        return self.changed(questions=[tables[number] for number in sorted(tables)])

    def expand(self) -> dict[str, Candidate]:
        """Every candidate, under a name made of its classifier and the other axes on which candidates differ."""
        rows = dict.fromkeys(
            (*_NO_STEPS, row[-1]) if REGISTRIES["classifier"][row[-1]].is_printed else row for row in self._rows()
        )
        varying = [at for at in range(len(AXES) - 1) if len({row[at] for row in rows}) > 1]
        return {"+".join(row[at] for at in [*varying, -1]): self._candidate(row) for row in rows}

    def _candidate(self, row: tuple[str, ...]) -> Candidate:
        choices = dict(zip(AXES, row, strict=True))
        candidate = Candidate.of(choices, {axis: self.parameters_of(axis, choices[axis]) for axis in REGISTRIES})
        return replace(candidate, derived=self.derivations)

    def parameters_of(self, axis: str, name: str) -> dict[str, Any]:
        return {**REGISTRIES[axis][name].defaults, **self.parameters.get(axis, {}).get(name, {})}

    def grid_of(self, axis: str, name: str) -> dict[str, list[Any]]:
        """The recipe's grid, or the method's own without the hyperparameters that the recipe sets."""
        method = REGISTRIES[axis][name]
        fixed = self.parameters.get(axis, {}).get(name, {})
        default = {key: values for key, values in method.grid.items() if key not in fixed}
        return self.grids.get(axis, {}).get(name, default)

    def grid_points(self, candidate: Candidate) -> list[Candidate]:
        """The candidate at each point of its grid; as it is, without tuning."""
        choices = candidate.choices
        grid = {
            (a, key): values for a in REGISTRIES for key, values in self.grid_of(a, choices[a]).items() if self.tune
        }
        points = []
        for values in product(*grid.values()):
            parameters = candidate.parameters
            for (axis, key), value in zip(grid, values, strict=True):
                parameters[axis][key] = value
            points.append(Candidate.of(choices, parameters))
            if len(points) > MOST_GRID_POINTS:
                raise RecipeError(f"A grid has more than the limit of {MOST_GRID_POINTS} points.")
        return points

    def methods(self) -> list[tuple[str, str]]:
        """Each (axis, name) that some candidate uses."""
        return list(dict.fromkeys((a, c.choices[a]) for a in REGISTRIES for c in self.expand().values()))

    def resolved(self, rows: int) -> "Recipe":
        """The recipe with every default written out, so that it means the same in a later release."""
        parameters: dict[str, Any] = {}
        grids: dict[str, Any] = {}
        for axis, name in self.methods():
            if values := self.parameters_of(axis, name):
                parameters.setdefault(axis, {})[name] = values
                if self.tune:
                    grids.setdefault(axis, {})[name] = self.grid_of(axis, name)
        return self.changed(validation=self.validation.resolved(rows), parameters=parameters, grids=grids)

    def for_cohort(self, cohort: Cohort) -> "Recipe":
        """The resolved recipe, with the cohort's stated prevalence, and with its sites held out by default."""
        recipe = self.resolved(len(cohort)).changed(prevalence=cohort.roles.prevalence or self.prevalence)
        if self.validation.scheme != "auto" or len(large_sites(cohort.target, cohort.groups)) < FEWEST_SITES:
            return recipe
        return recipe.changed(validation=recipe.validation.changed(scheme="site", by=cohort.recruitment.site))

    def to_toml(self) -> str:
        settings = self.model_dump(exclude_none=True)
        for table in (settings, *settings["candidates"]):
            table.update({axis: table[axis][0] for axis in AXES if len(table.get(axis, ())) == 1})
        return tomli_w.dumps({key: value for key, value in settings.items() if value not in ((), {})})

    @classmethod
    def from_toml(cls, text: str | bytes, name: str = "The recipe") -> "Recipe":
        try:
            settings = parse_settings(text, name, "be a recipe")
        except DataError as error:
            raise RecipeError(str(error)) from None
        return cls(**settings)

    @classmethod
    def from_file(cls, path: str | Path) -> "Recipe":
        return cls.from_toml(settings_bytes(path), f"The recipe {path}")


def derived_inputs(lines: list[str]) -> dict[str, str]:
    """From lines such as 'pulse pressure = sbp - dbp'."""
    derived = {}
    for line in filter(str.strip, lines):
        name, _, formula = (part.strip() for part in line.partition("="))
        if not (name and formula) or formula[0] == "=" or name[-1] in "<>!" or name in derived:
            raise RecipeError(f"Give each derived input a name of its own, as in 'gap = sbp - dbp', and not '{line}'.")
        derived[name] = formula
    return derived


@dataclass(frozen=True)
class Lacking:
    """``others`` is the number of candidates that can run."""

    labels: tuple[str, ...]
    extra: Extra
    others: int

    @property
    def sentence(self) -> str:
        rest = f", so only {count(self.others, 'candidate')} will run" if self.others else ""
        return f"{listing(self.labels)} cannot be trained here{rest}. {self.extra.advice}"


def lacking_extra(recipe: Recipe) -> Lacking | None:
    methods = [candidate.method("classifier") for candidate in recipe.expand().values()]
    lacking = [(method.label, extra) for method in methods if (extra := method.missing_extra)]
    if not lacking:
        return None
    labels, extras = zip(*lacking, strict=True)
    return Lacking(tuple(dict.fromkeys(labels)), extras[0], len(methods) - len(lacking))


def require_some_candidate(recipe: Recipe) -> None:
    if (lacking := lacking_extra(recipe)) and not lacking.others:
        raise RecipeError(lacking.sentence)


def require_extra(candidate: Candidate) -> None:
    """For a candidate of a saved study, which may have been trained where the extra was installed."""
    method = candidate.method("classifier")
    if extra := method.missing_extra:
        raise RecipeError(Lacking((method.label,), extra, 0).sentence)
