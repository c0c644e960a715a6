"""From the ID column to the person, who may have several IDs: one for each scan or visit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinml.base import Bools, Ints
from clinml.base.findings import Finding
from clinml.data.identity.corroboration import Neighbours
from clinml.data.identity.id_column import MOST_CANDIDATES, find_id, has_witness, patient_ids, without
from clinml.data.identity.numbering import numbering_site, within
from clinml.data.identity.signs import distinct, names_person, repeats
from clinml.data.identity.visits import may_name_visits, person_stems
from clinml.data.roles import Roles
from clinml.data.table import Column, Table

_NESTED = 0.95  # share of a visit column's IDs that have one person; the rest are slips


@dataclass(frozen=True, eq=False)
class Identity:
    """For each row, its ID as the file has it, and a key that all the rows of its person share. Where each
    ``site`` numbers its own patients, the key holds the site too."""

    ids: pd.Series
    persons: pd.Series
    site: Column | None = None

    def take(self, rows: Ints | Bools) -> "Identity":
        ids, persons = (each.iloc[rows].reset_index(drop=True) for each in (self.ids, self.persons))
        return replace(self, ids=ids, persons=persons)

    @property
    def keys(self) -> list[pd.Series]:
        """Rows that are equal in any of these stay together."""
        return [self.persons] if self.site else [id_keys(self.ids), self.persons]


def id_keys(ids: pd.Series) -> pd.Series:
    """IDs as they are compared. A spreadsheet turns 00017 into 17, and it is still the same patient."""
    return ids.str.casefold().str.replace(r"^0+(\d)", r"\1", regex=True)


def count_patients(persons: pd.Series) -> int:
    """A row without a key is a patient of its own."""
    return int(persons.nunique() + persons.isna().sum())


@dataclass(frozen=True)
class IdColumn:
    """It ``has_visits`` if some people have several rows, or several IDs. Its IDs may start anew at each ``site``."""

    column: Column
    has_visits: bool
    site: Column | None = None

    @property
    def levels(self) -> Ints:
        return within(self.column.levels, self.site) if self.site else self.column.levels


def person_numbers(column: Column | None, table: Table, outcome: Column | None, roles: Roles | None = None) -> Ints:
    """A number from 0 for each row's person. A row without an ID is a person of its own."""
    if column is None:
        return np.arange(len(table))
    persons = pd.factorize(identify(column, table.columns, outcome, [], roles).persons)[0]
    return pd.factorize(np.where(persons < 0, len(table) + np.arange(len(table)), persons))[0]


def _telling_people(columns: list[Column], roles: Roles | None) -> list[Column]:
    """What the members of each matched set share tells nothing of who they are, unless its header says so."""
    sets = next((column for column in columns if roles and column.name == roles.matched), None)
    if sets is None:
        return columns
    return [
        each
        for each in columns
        if names_person(each) or pd.Series(each.levels).groupby(sets.levels).nunique().max() > 1
    ]


def choose_id(table: Table, roles: Roles, outcome: Column | None, findings: list[Finding]) -> IdColumn | None:
    """The user's ID column, or else the one that is found."""
    columns = _telling_people(table.columns, roles)
    if roles.id is not None:
        column = table[roles.id] if roles.id else None
    else:
        design = [table[name] for name in roles.design_columns]
        column = find_id(without(columns, *design), outcome)
        if column is None or (column.name in roles.keep and distinct(column) == len(table)):
            return None
        findings.append(Finding.of("patient-id", column.name))
    if column is None:
        return None
    found = _find_persons(column, columns, outcome, findings)
    patients = column.levels if found is None else pd.factorize(id_keys(found))[0]
    if site := numbering_site(patients, without(table.columns, column), roles):
        _note(findings, Finding.of("ids-by-site", site.name))
        return IdColumn(column, bool(pd.Series(within(patients, site)[patients >= 0]).duplicated().any()), site)
    return IdColumn(column, found is not None or repeats(column))


def identify(
    column: Column, columns: list[Column], outcome: Column | None, findings: list[Finding], roles: Roles | None = None
) -> Identity:
    """Whose each row is, given the ID column."""
    identity = _by_id_alone(column, _telling_people(columns, roles), outcome, findings)
    patients = pd.factorize(identity.persons)[0]
    site = numbering_site(patients, without(columns, column), roles or Roles())
    if site is None:
        return identity
    _note(findings, Finding.of("ids-by-site", site.name))
    sites = site.labels.astype("str").groupby(patients).ffill().groupby(patients).bfill().fillna("")
    return Identity(identity.ids, identity.persons + " at " + sites.str.casefold(), site)


def _by_id_alone(column: Column, columns: list[Column], outcome: Column | None, findings: list[Finding]) -> Identity:
    ids = patient_ids(column, columns, findings)
    keys = id_keys(ids)
    found = _find_persons(column, columns, outcome, findings)
    if found is None:
        return Identity(ids, keys)
    persons = id_keys(found)
    persons = persons.fillna(persons.groupby(keys).transform("first"))
    return Identity(ids, persons.fillna("id " + keys))  # marked, since a visit's number may be another's person number


def _find_persons(
    column: Column, columns: list[Column], outcome: Column | None, findings: list[Finding]
) -> pd.Series | None:
    """Each row's person, or None where the ID column already names the person."""
    if holder := _person_column(column, columns, outcome):
        _note(findings, Finding.of("person-id", holder.name, visits=column.name))
        labels = holder.labels.astype("str")
        return labels if repeats(holder) else labels.ffill()
    sources = [column]
    if not repeats(column):
        sources += filter(may_name_visits, without(columns, column, outcome))
    for source in sources[:MOST_CANDIDATES]:
        stems = person_stems(source, without(columns, column, source))
        if stems is not None and (source is column or not names_person(column) or names_person(source)):
            _note(findings, Finding.of("visit-ids", source.name, count=stems.nunique()))
            return stems
    return None


def _person_column(column: Column, columns: list[Column], outcome: Column | None) -> Column | None:
    """Another ID column, each of whose values gathers several of this one's."""
    others = without(columns, column)
    holder = find_id(others, outcome)
    if holder is None or distinct(holder) >= distinct(column):
        return None
    if names_person(holder):
        holds_people = repeats(holder) or (not holder.missing[0] and has_witness(holder, others))
    else:
        is_mixed = Neighbours.of(holder.levels).mix_sexes(others)
        holds_people = not names_person(column) and not is_mixed and has_witness(holder, others)
    if not holds_people:
        return None
    known = (column.levels >= 0) & (holder.levels >= 0)
    persons_per_id = pd.Series(holder.levels[known]).groupby(column.levels[known]).nunique()
    return holder if (persons_per_id == 1).mean() >= _NESTED else None


def _note(findings: list[Finding], finding: Finding) -> None:
    if finding not in findings:
        findings.append(finding)
