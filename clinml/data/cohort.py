"""A Cohort: the patients of a study, with their inputs and outcomes settled."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from clinml.base import Bools, DataError, Floats, Ints, OpenQuestions, count, listing, require_answered
from clinml.base.findings import Finding
from clinml.clinical import SITE, demographic
from clinml.data.audit import (
    Examined,
    Inspection,
    basic_positions,
    comparator_values,
    identifier,
    in_periods,
    inspect_table,
    with_site,
)
from clinml.data.columns import MOST_SUBGROUPS, Input, to_matrix
from clinml.data.identity import Identity, count_patients, group_rows, id_keys, identify
from clinml.data.leakage import Doubt
from clinml.data.origin import FlowStep, Origin
from clinml.data.outcome import Outcome, Target, without_naming
from clinml.data.roles import Roles
from clinml.data.sampling import Recruitment, recruit, site_labels, with_weight
from clinml.data.table import ReadOptions, Table
from clinml.data.values import rare_labels

FEWEST_PER_CLASS = 10
MOST_FEATURES = 5_000
PICKED = Finding.of("inputs-picked")


@dataclass(eq=False)
class Cohort:
    """One row for each row of the file that has an outcome.

    Attributes
    ----------
    frame
        The inputs in the file's own units, any compared score, and any other column with few values, for subgroups.
    rows
        Each row's number in the file, from 1.
    groups
        A number shared by the rows that must stay on one side of a split.
    doubts
        The columns that may be known only after screening: those left out, and those that the user vouched for.
    ids, persons
        Each row's ID as the file has it, and the key of its person. They differ where the IDs are of scans or visits.
    sites_and_periods
        The columns that were left out as a site, a wave or a year, and whose values can be held out in turn.
    dropped
        The eligible rows that had no usable outcome.
    recruitment
        How the patients came to be in the file. Each row's weight, cluster and site are in ``target.sampling``.

    Examples
    --------
    >>> cohort.matrix.shape == (len(cohort.y), len(cohort.inputs))
    True
    """

    source: str
    inputs: tuple[Input, ...]
    outcome: Outcome
    frame: pd.DataFrame
    target: Target
    rows: Ints
    groups: Ints
    ids: pd.Series | None
    file_rows: int
    findings: list[Finding] = field(default_factory=list)
    roles: Roles = field(default_factory=Roles)
    options: ReadOptions = field(default_factory=ReadOptions)
    doubts: tuple[Doubt, ...] = ()
    persons: pd.Series | None = None
    origin: Origin | None = None
    is_synthetic: bool = False
    sites_and_periods: tuple[str, ...] = ()
    dropped: tuple[FlowStep, ...] = ()
    recruitment: Recruitment = field(default_factory=Recruitment)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def y(self) -> Ints:
        """1 for each row that is known to have the outcome, and otherwise 0."""
        return self.target.question.answers

    @cached_property
    def matrix(self) -> Floats:
        return to_matrix(self.frame, self.inputs)

    @property
    def events(self) -> int:
        return int(self.y.sum())

    def patients_in(self, rows: Bools) -> int:
        persons = self.ids if self.persons is None else self.persons
        return int(rows.sum()) if persons is None else count_patients(persons[rows])

    @cached_property
    def patients(self) -> int:
        return self.patients_in(np.ones(len(self), bool))

    @cached_property
    def patients_with_outcome(self) -> int:
        return self.patients_in(self.y == 1)

    @property
    def identity(self) -> Identity | None:
        if self.ids is None:
            return None
        return Identity(self.ids, id_keys(self.ids) if self.persons is None else self.persons)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that a fit can depend on."""
        described = [(i.name, i.categories, i.analyte, i.unit, i.female) for i in self.inputs]
        digest = hashlib.sha256((repr(described) + self.target.settings).encode())
        for array in (np.nan_to_num(self.matrix, nan=np.inf), *self.target.frame().to_numpy().T, self.groups):
            digest.update(np.ascontiguousarray(array, "<f8").tobytes())
        for _, values in self.target.sampling.frame().items():
            numbers = values.cat.codes if values.dtype == "category" else values
            digest.update(np.ascontiguousarray(numbers, "<f8").tobytes())
        return digest.hexdigest()

    def asking(self, number: int) -> "Cohort":
        """The same patients, with another question in hand."""
        return replace(self, outcome=self.outcome.asking(number), target=self.target.asking(number))

    def held_out_by(self, column: str | None) -> "Cohort":
        """The same patients, for a study that holds out the values of a column. It is then no input, and unless it
        is a period, its values are the sites."""
        cohort = self.without({column})
        if column not in self.frame or column == self.recruitment.site or column in self.periods:
            return cohort
        sampling = self.target.sampling.with_sites(site_labels(self.frame[column]))
        return replace(cohort, target=self.target.sampled(sampling), recruitment=replace(self.recruitment, site=column))

    @property
    def periods(self) -> list[str]:
        return [name for name in self.sites_and_periods if name != self.recruitment.site and demographic(name) != SITE]

    def without(self, names: Collection[str | None], picked: bool = False) -> "Cohort":
        """The same patients with fewer inputs. ``picked`` says that results were seen before these were chosen."""
        dropped = [input.name for input in self.inputs if input.name in names]
        if not dropped:
            return self
        if len(dropped) == len(self.inputs):
            raise DataError(f"Without {listing(dropped)}, no column is left to predict from.")
        keep = tuple(name for name in self.roles.keep if name not in dropped)
        roles = replace(
            self.roles,
            exclude=(*self.roles.exclude, *dropped),
            keep=keep,
            basic=tuple(name for name in self.roles.basic if name not in dropped),
            picked=self.roles.picked or picked,
        )
        findings = [finding for finding in self.findings if finding.column not in dropped]
        findings += [Finding.of("excluded", name) for name in dropped]
        if picked and not self.roles.picked:
            findings.append(PICKED)
        inputs = tuple(input for input in self.inputs if input.name not in dropped)
        doubts = tuple(doubt for doubt in self.doubts if doubt.column not in dropped)
        return replace(self, inputs=inputs, roles=roles, findings=findings, doubts=doubts)


def make_cohort(table: Table, roles: Roles) -> Cohort:
    """Audit a table, and build the cohort that a study runs on.

    Examples
    --------
    >>> len(clinml.make_cohort(table, clinml.Roles("dementia"))) == len(table)
    True
    """
    return cohort_from(inspect_table(table, roles))


def cohort_from(inspection: Inspection) -> Cohort:
    table, roles, target = inspection.table, inspection.roles, inspection.target
    if inspection.outcome_error and not isinstance(inspection.outcome_error, OpenQuestions):
        raise DataError(inspection.outcome_error.sentence, inspection.outcome_error.option)
    require_answered(inspection.questions)
    if inspection.outcome is None or inspection.observed is None or target is None:
        raise DataError("Choose the outcome column.")
    findings = list(inspection.findings)
    rows, origin = with_weight(table, roles, inspection.observed.is_known)
    target = inspection.observed.target.take(rows)
    _require_enough(inspection.outcome, target, rows)
    used, others = ([each for each in inspection.columns if each.role == role] for role in ("input", "excluded"))
    if not used:
        why = [finding.sentence for each in others if (finding := each.finding)][:3]
        raise DataError(" ".join(["No column is left to predict from.", *why, "Restore one."]), "--keep COL")
    column = table[inspection.outcome.column]
    sited = with_site(table, roles)
    identity = identify(inspection.id, table.columns, column, findings, sited).take(rows) if inspection.id else None
    groups = group_rows(identity, _views(used, others, rows, target.frame().to_numpy()), findings)
    _require_enough(inspection.outcome, target, groups)
    frame = _frame(inspection, used, others).iloc[rows]
    inputs = _inputs(used, frame, groups, findings)
    words = table.origin.words if table.origin else {}
    inputs = tuple(replace(each, label=words.get(each.name, each.label)) for each in inputs)
    basic_positions(inputs, roles.basic)
    values = frame[[each.name for each in inputs]]
    target, recruitment = recruit(table, sited, rows, target, groups, identity, values, findings)
    if roles.picked:
        findings.append(PICKED)
    outcome = inspection.outcome.without_lone_labels(column.labels.iloc[rows], groups, findings)
    splitting = (each.column.name for each in others if each.can_split and each.column.name not in roles.exclude)
    return Cohort(
        source=table.source,
        inputs=inputs,
        outcome=outcome,
        frame=frame.reset_index(drop=True),
        target=target,
        rows=rows + 1,
        groups=groups,
        ids=identity.ids if identity else None,
        file_rows=len(table),
        findings=findings,
        roles=without_naming(roles, column, outcome),
        options=table.options,
        doubts=tuple(inspection.doubts),
        persons=identity.persons if identity else None,
        origin=origin,
        is_synthetic=table.is_synthetic,
        sites_and_periods=tuple(name for name in splitting if name in frame and frame[name].nunique() > 1),
        dropped=inspection.dropped,
        recruitment=recruitment,
    )


def _frame(inspection: Inspection, used: list[Examined], others: list[Examined]) -> pd.DataFrame:
    """The inputs, the compared scores, and the other columns that can form subgroups."""
    frame = pd.DataFrame({each.column.name: each.values for each in used})
    for each in inspection.columns:
        if each.column.name in inspection.roles.compare:
            frame[each.column.name] = comparator_values(each)
    unused = [each for each in others if each.column.name not in frame]
    coarse = [each.column for each in unused if 0 < each.column.levels.max() < MOST_SUBGROUPS]
    periods = [
        in_periods(each.values).rename(each.column.name)
        for each in unused
        if each.can_split and each.column not in coarse
    ]
    return pd.concat([frame, *(column.labels.astype("str") for column in coarse), *periods], axis=1)


def _inputs(used: list[Examined], frame: pd.DataFrame, groups: Ints, findings: list[Finding]) -> tuple[Input, ...]:
    """Each with the categories that these patients share. The others are emptied in ``frame``."""
    for each in used:
        if each.input.categories and (each.column.kind == "categorical" or each.input.coding) and not each.objection:
            frame[each.column.name] = _without_lone_labels(frame[each.column.name], each.input, groups, findings)
    inputs = tuple(_seen_only(each.input, frame[each.column.name]) for each in used)
    if sum(len(input.categories) or 1 for input in inputs) > MOST_FEATURES:
        widest = max(inputs, key=lambda input: len(input.categories))
        raise DataError(f"The inputs have over {MOST_FEATURES:,} categories in all. Leave out '{widest.name}'.")
    return inputs


def _views(used: list[Examined], others: list[Examined], rows: Ints, observed: np.ndarray) -> list[Ints]:
    """What copies are judged by: the inputs and outcome; then the unused columns too; then dates, which an export
    may stamp anew. Never identifiers."""
    unused = [examined for examined in others if not (examined.flaw and examined.flaw.check is identifier)]
    undated = [examined for examined in unused if examined.column.kind != "date"]
    views = (used, [*used, *undated], [*used, *unused])
    outcomes = [pd.factorize(values, sort=True)[0] for values in observed.T]
    return [np.column_stack([*(examined.column.levels[rows] for examined in view), *outcomes]) for view in views]


def _without_lone_labels(labels: pd.Series, input: Input, groups: Ints, findings: list[Finding]) -> pd.Series:
    """A label that very few patients have teaches nothing, and may be a name or a note that must not reach a report."""
    holders = pd.Series(groups, labels.index).groupby(labels).nunique()
    lone = rare_labels(holders[holders > 0].to_dict(), are_coded=input.coding is not None)
    if len(lone) in (0, len(holders)):
        return labels
    findings.append(Finding.of("lone-label", str(labels.name), count=len(lone)))
    return labels.mask(labels.isin(lone))


def _seen_only(input: Input, values: pd.Series) -> Input:
    """The input without categories that only dropped rows had."""
    if not input.categories:
        return input
    seen = set(values.dropna())
    categories = tuple(category for category in input.categories if category in seen)
    return replace(input, categories=categories, female=input.female if input.female in seen else None)


def _require_enough(outcome: Outcome, target: Target, groups: Ints) -> None:
    outcome.require_usable(target, groups, FEWEST_PER_CLASS)
    for value, which in ((1, "with"), (0, "without")):
        patients = len(np.unique(groups[target.question.answered(value)]))
        if patients < FEWEST_PER_CLASS:
            raise DataError(
                f"Too few events to learn from: only {count(patients, 'patient')} {which} the outcome ({outcome}). "
                f"A study needs at least {FEWEST_PER_CLASS} with it and {FEWEST_PER_CLASS} without."
            )
