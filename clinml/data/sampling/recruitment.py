"""From the columns that the roles name to each row's weight, cluster and site."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinml.base import Bools, DataError, Floats, Ints, count
from clinml.base.findings import Finding
from clinml.data.columns import row_numbers
from clinml.data.identity import Identity, joined_by
from clinml.data.origin import FlowStep, Origin
from clinml.data.outcome import Sampling, Target
from clinml.data.roles import Roles
from clinml.data.sampling.signs import Signs
from clinml.data.table import Column, Table

_NO_SITE = "not recorded"
_FEWEST_CLUSTERS = 6  # so that nested splits still have clusters to learn from
_MATCHED_ON = 0.25  # the most that an input varies within sets, as a share of what chance would give


@dataclass(frozen=True)
class Recruitment:
    """
    Attributes
    ----------
    site
        The column of the sites, where there are several.
    cases_were_chosen
        The file's share of cases is the researcher's choice, so there is no risk without a stated prevalence.
    matched_on
        The inputs in which the members of a matched set are alike.
    leaving_is_modelled
        Leaving follow-up may depend on the inputs. A study that was made without this keeps its figures.
    """

    site: str | None = None
    cases_were_chosen: bool = False
    leaving_is_modelled: bool = False
    matched_on: tuple[str, ...] = ()


def _weights(column: Column) -> Floats:
    weights = column.numbers
    if (is_wrong := (weights < 0) | np.isinf(weights) | column.unreadable).any():
        raise DataError(
            f"The weights in '{column.name}' must be numbers, of 0 or more. They are not in rows: "
            f"{row_numbers(is_wrong)}."
        )
    return np.where(weights > 1e-30, weights, 0)  # SAS writes a zero as 5e-79


def with_weight(table: Table, roles: Roles, is_known: Bools) -> tuple[Ints, Origin | None]:
    """The known rows that are in the sample, and the table's origin with a step for those that have no weight."""
    _require_one_use(table, roles)
    is_outside = is_known & (_weights(table[roles.weight]) == 0 if roles.weight else False)
    if not is_outside.any():
        return np.flatnonzero(is_known), table.origin
    origin = table.origin or Origin("", len(table))
    step = FlowStep(f"Not in the weighted sample ('{roles.weight}' is 0 or empty)", int(is_outside.sum()))
    return np.flatnonzero(is_known & ~is_outside), replace(origin, steps=(*origin.steps, step))


def site_labels(values: pd.Series) -> pd.Series:
    """As categories. Numbers are codes, and come in their own order."""
    numbers = pd.to_numeric(values.astype(object), errors="coerce")
    is_numeric = numbers.nunique() == values.nunique()
    codes, names = pd.factorize(numbers if is_numeric else values.astype("str"), sort=True)
    labels = [np.format_float_positional(float(name), trim="-") if is_numeric else name for name in names]
    labels += [_NO_SITE] * (_NO_SITE not in labels)
    return pd.Series(pd.Categorical.from_codes(np.where(codes < 0, labels.index(_NO_SITE), codes), labels))


def _complete(column: Column, rows: Ints) -> Ints:
    if (is_empty := column.missing & np.isin(np.arange(len(column.missing)), rows)).any():
        raise DataError(f"Every row needs a value in '{column.name}'. These have none: {row_numbers(is_empty)}.")
    return pd.factorize(column.levels[rows])[0]


def _require_one_use(table: Table, roles: Roles) -> None:
    if (roles.cluster or roles.stratum) and not roles.weight:
        raise DataError("Clusters and strata are parts of a survey. Name its weights too.", "--weight COL")
    named = [table[name].name for name in roles.design_columns]
    for name in named:
        if named.count(name) > 1 or name in (roles.outcome, roles.time, *roles.keep, *roles.compare):
            raise DataError(f"'{name}' tells how the patients were chosen, so it can have no other role beside that.")


def read_sampling(table: Table, roles: Roles, rows: Ints, patients: Ints, persons: Ints | None = None) -> Sampling:
    """Of these rows, which all have a weight. Clusters are numbered within their strata, and hold whole patients.

    Equal rows in two of a survey's clusters are two people, so only ``persons`` with one ID join those.
    """
    sampling = Sampling()
    if roles.weight:
        weights = _weights(table[roles.weight])[rows]
        sampling = replace(sampling, weights=weights / weights.mean())
    strata = _complete(table[roles.stratum], rows) if roles.stratum else np.zeros(len(rows), np.int64)
    keys = [table[roles.matched].levels[rows]] if roles.matched else []
    if roles.cluster:
        keys.append(strata * len(rows) + _complete(table[roles.cluster], rows))
    if keys or roles.stratum:
        same = [patients] if not roles.cluster else [] if persons is None else [persons]
        clusters = joined_by([*same, *keys], len(rows))
        if (found := int(clusters.max()) + 1) < _FEWEST_CLUSTERS:
            advice = "" if roles.matched or roles.stratum else " If they are numbered within strata, name those too."
            raise DataError(
                f"'{roles.cluster or roles.matched or roles.stratum}' makes only {count(found, 'group')} of patients, "
                f"and {_FEWEST_CLUSTERS} are needed.{advice}",
                advice and "--stratum COL",
            )
        sampling = replace(sampling, clusters=clusters, strata=strata[np.unique(clusters, return_index=True)[1]])
    if roles.site and (labels := site_labels(table[roles.site].labels.iloc[rows])).nunique() > 1:
        sampling = sampling.with_sites(labels)
    return sampling


def _matched_on(inputs: pd.DataFrame, sets: Ints) -> tuple[str, ...]:
    """The inputs in which the members of a set are far more alike than any two patients."""
    order = np.argsort(sets, kind="stable")
    is_pair = np.diff(sets[order]) == 0
    matched = []
    for name, values in inputs.iloc[order].items():
        if values.dtype == float:
            within, chance = (values.diff() ** 2)[1:][is_pair].mean(), 2 * values.var()
        else:
            codes = pd.Series(pd.factorize(values)[0]).where(values.notna().to_numpy())
            within = codes.diff()[1:][is_pair].dropna().ne(0).mean()
            chance = 1 - (values.value_counts(normalize=True) ** 2).sum()
        if within < _MATCHED_ON * chance:
            matched.append(str(name))
    return tuple(matched)


def recruit(
    table: Table,
    roles: Roles,
    rows: Ints,
    target: Target,
    patients: Ints,
    identity: Identity | None,
    inputs: pd.DataFrame,
    findings: list[Finding],
) -> tuple[Target, Recruitment]:
    """The target of these rows with their sampling. ``inputs`` are those of the same rows."""
    sampling = read_sampling(table, roles, rows, patients, pd.factorize(identity.persons)[0] if identity else None)
    if roles.weight and sampling.weights is not None:
        effective = sampling.weights.sum() ** 2 / (sampling.weights**2).sum()
        findings.append(Finding.of("survey-design", roles.weight, count=round(effective)))
    alike = _matched_on(inputs, joined_by([table[roles.matched].levels[rows]], len(rows))) if roles.matched else ()
    if roles.matched:
        quoted = tuple(f"'{name}'" for name in alike)
        findings.append(Finding.of("matched-sets", roles.matched, case="" if alike else "unknown", inputs=quoted))
    signs = Signs.of(table, roles, rows, target)
    findings += [Finding.of("sampling-overruled", sign=sign) for sign in signs.overruled]
    recruitment = Recruitment(None if sampling.sites is None else roles.site, signs.cases_were_chosen, True, alike)
    return target.sampled(replace(sampling, is_case_control=signs.cases_were_chosen)), recruitment
