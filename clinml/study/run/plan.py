"""What a run will do, settled before any fit: its splits, its comparison models, its cost and its caveats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinml.base import Ints, RecipeError, suggest
from clinml.base.findings import Finding
from clinml.clinical import ANALYTES, RATIOS, ratio_names
from clinml.data import Cohort
from clinml.data.audit import basic_positions, require_comparable
from clinml.data.columns import ratio_parts
from clinml.data.outcome import FollowUp
from clinml.methods import usable_ratios
from clinml.methods.registries import REGISTRIES
from clinml.study.design import (
    FEWEST_SITES,
    Candidate,
    Recipe,
    Split,
    Validation,
    make_folds,
    other_folds,
    outer_splits,
    preset,
    site_folds,
)
from clinml.study.run.fold import steps_of
from clinml.study.scores import FINAL

BASELINES = {
    "logistic": "Plain logistic regression",
    "hazards": "Plain hazards regression",
    "age_sex": "Age and sex alone",
    "age": "Age alone",
    "basic": "The basic inputs alone",
    "auto": "The automatic model",
}
_TRAINING_SHARE = 0.8  # of the rows, in a typical outer split
_MOST_RATIOS_NAMED = 5  # so that a finding stays one sentence
_START_SECONDS = 7  # whatever the size of the study
_OVERHEAD = 1.2  # for the work around the fits


@dataclass(eq=False)
class OuterSplit:
    """Training rows, the inner folds that divide them, and any held-out rows."""

    split: Split
    folds: list[Split]

    @cached_property
    def fold_numbers(self) -> Ints:
        """For each training row, the fold that leaves it out, from 1."""
        numbers = np.zeros(self.split.train.max() + 1, np.int64)
        for number, fold in enumerate(self.folds, 1):
            numbers[fold.test] = number
        return numbers[self.split.train]


def plan_splits(cohort: Cohort, recipe: Recipe, splits: Sequence[Split] | None = None) -> dict[int, OuterSplit]:
    """Each outer split by its number, and, where there are several, one more for the model fitted on every row."""

    def folds(rows: Ints) -> list[Split]:
        return make_folds(cohort.target, cohort.groups, rows, recipe.validation.folds, recipe.seed)

    outer = list(splits or outer_splits(cohort, recipe.validation, recipe.seed))
    is_by_site = _holds_out_sites(cohort, recipe.validation) and _are_folds(cohort, outer, len(outer))
    is_shared = _shares_folds(recipe.validation) and _are_folds(cohort, outer, recipe.validation.outer_folds)
    is_shared |= is_by_site and len(outer) > FEWEST_SITES
    plans = {
        number: OuterSplit(split, other_folds(split, outer) if is_shared else folds(split.train))
        for number, split in enumerate(outer, 1)
    }
    if len(outer) == 1:
        return plans
    rows = np.arange(len(cohort))
    reusable = is_by_site or (recipe.validation.scheme == "nested" and splits is None)
    return {FINAL: OuterSplit(Split(rows, rows[:0]), outer if reusable else folds(rows)), **plans}


def _holds_out_sites(cohort: Cohort, validation: Validation) -> bool:
    return validation.by is not None and validation.by == cohort.recruitment.site


def grid_points(cohort: Cohort, recipe: Recipe, candidate: Candidate) -> list[Candidate]:
    """Where sites are held out, each point is tried with an intercept for each site too. It must win to be kept."""
    points = recipe.grid_points(candidate)
    if not _holds_out_sites(cohort, recipe.validation) or len(cohort.target.sampling.site_names) < FEWEST_SITES:
        return points
    return [*points, *(replace(point, site_intercepts=True) for point in points)]


def _shares_folds(validation: Validation) -> bool:
    return validation.scheme == "nested" and validation.folds == validation.outer_folds - 1


def _are_folds(cohort: Cohort, splits: list[Split], folds: int) -> bool:
    """Whether these hold out each row once, and leave both answers to learn from when any two are taken away."""
    tested = np.sort(np.concatenate([split.test for split in splits]))
    if len(splits) != folds or not np.array_equal(tested, np.arange(len(cohort))):
        return False
    sides = (question.answered(answer) for question in cohort.target.questions for answer in (0, 1))
    return all(sum(side[split.test].any() for split in splits) > 2 for side in sides)


def check_subgroups(cohort: Cohort, columns: Sequence[str]) -> None:
    for name in columns:
        if name not in cohort.frame:
            problem = f"'{name}' cannot form subgroups: it is neither an input nor a column with few values."
            raise RecipeError(f"{problem} {suggest(name, cohort.frame.columns)}")


def check_comparators(cohort: Cohort, plans: dict[int, OuterSplit]) -> None:
    tested = np.concatenate([plan.split.test for plan in plans.values()])
    for name in cohort.roles.compare:
        values = cohort.frame[name].to_numpy(float)[tested]
        require_comparable(name, values, cohort.target.take(tested), cohort.groups[tested])


def baseline_candidates(cohort: Cohort, recipe: Recipe) -> dict[str, Candidate]:
    age = [position for position, input in enumerate(cohort.inputs) if input.analyte == "age"][:1]
    sex = [position for position, input in enumerate(cohort.inputs) if input.is_sex][:1]
    name, plain = "logistic", Candidate()
    if isinstance(cohort.target, FollowUp):
        name, plain = "hazards", plain.using(classifier="hazards")
    simplest = {"age_sex" if sex else "age": replace(plain, columns=(*age, *sex))} if age else {}
    basic = basic_positions(cohort.inputs, cohort.roles.basic)
    if basic and not (age and set(basic) == {*age, *sex}):
        simplest["basic"] = replace(plain, columns=basic)
    if age and cohort.inputs[age[0]].name in cohort.recruitment.matched_on and not cohort.roles.basic:
        simplest = {}  # matching left age nothing to predict, so any model would seem to add to it
    is_printed = all(each.method("classifier").is_printed for each in recipe.expand().values())
    automatic = {"auto": next(iter(preset().expand().values()))} if is_printed else {}
    return {**automatic, name: plain, **simplest}


def planning_findings(cohort: Cohort, recipe: Recipe, plans: dict[int, OuterSplit]) -> list[Finding]:
    findings = ratio_findings(cohort, recipe)
    findings += [
        Finding.of("setting-ignored", model=label, settings=", ".join(own))
        for label, own in recipe.ignored_steps().items()
    ]
    inner = min(len(plan.folds) for number, plan in plans.items() if number != FINAL)
    outer = len(plans) - 1 if recipe.validation.scheme == "nested" else recipe.validation.outer_folds
    for made, asked, kind in (
        (inner, recipe.validation.folds, "inner"),
        (outer, recipe.validation.outer_folds, "outer"),
    ):
        if 0 < made < asked and not _holds_out_sites(cohort, recipe.validation):
            findings.append(Finding.of("fewer-folds", count=made, asked=asked, kind=kind))
    return findings


def _wanted_ratios(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(r for c in recipe.expand().values() for r in ratio_names(c.ratios.name)))


def computed_ratios(cohort: Cohort, recipe: Recipe) -> list[str]:
    return list(usable_ratios(_wanted_ratios(recipe), cohort.inputs, cohort.matrix))


def ratio_findings(cohort: Cohort, recipe: Recipe) -> list[Finding]:
    wanted, usable = _wanted_ratios(recipe), computed_ratios(cohort, recipe)
    recognised = {"female" if input.is_sex else input.analyte or "" for input in cohort.inputs} & {*ANALYTES, "female"}
    left_out: dict[str, list[str]] = {"ratio-needs-unit": [], "ratio-needs-inputs": [], "ratio-for-adults": []}
    for name in (name for name in wanted if name not in usable):
        code = "ratio-needs-unit" if RATIOS[name].parts(recognised) else "ratio-needs-inputs"
        left_out["ratio-for-adults" if RATIOS[name].parts(ratio_parts(cohort.inputs)) else code].append(name)
    return [Finding.of(code, ratios=_ratio_list(names)) for code, names in left_out.items() if names]


def _ratio_list(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_RATIOS_NAMED} more" if len(names) > _MOST_RATIOS_NAMED else ""
    return "; ".join(RATIOS[name].label for name in names[:_MOST_RATIOS_NAMED]) + more


@dataclass(frozen=True)
class Cost:
    candidates: int
    fits: int
    seconds: float


def estimate_cost(cohort: Cohort, recipe: Recipe, jobs: int) -> Cost:
    """The number of classifier fits, and a rough time from each method's measured speed."""
    recipe = recipe.for_cohort(cohort)
    validation = recipe.validation
    cohort = cohort.held_out_by(validation.by) if len(cohort.inputs) > 1 else cohort
    candidates = list(recipe.expand().values())
    points = [point for candidate in candidates for point in grid_points(cohort, recipe, candidate)]
    if validation.scheme == "holdout":
        folds = validation.folds
        refits = len(candidates)
        share = 1 - validation.test_share
    elif _holds_out_sites(cohort, validation):
        outer = len(site_folds(cohort.target, validation.outer_folds))
        folds = outer + (outer * (outer - 1) // 2 if outer > FEWEST_SITES else outer * validation.folds)
        refits = 1
        share = _TRAINING_SHARE
    elif validation.by:
        sites = cohort.frame[validation.by].nunique(dropna=False) if validation.by in cohort.frame else 1
        folds = (sites + 1) * validation.folds
        refits = sites * len(candidates) + 1
        share = _TRAINING_SHARE
    else:
        inner = validation.outer_folds * validation.folds
        folds = validation.outer_folds + (inner // 2 if _shares_folds(validation) else inner)
        refits = 1
        share = _TRAINING_SHARE
    size = (0.1 + len(cohort) * share / 10_000) * (0.5 + len(cohort.inputs) / 40)
    seconds = sum(point.method("classifier").seconds for point in points)
    for axis, depth in (("imputer", 2), ("reducer", 4), ("resampler", 5)):
        shared = {steps_of(point)[:depth]: point.choices[axis] for point in points}
        seconds += sum(REGISTRIES[axis][name].seconds for name in shared.values())
    return Cost(
        len(candidates), folds * len(points) + refits, _START_SECONDS + _OVERHEAD * seconds * size * (folds / jobs + 1)
    )
