"""The columns that roles name, as a table spells them."""

from dataclasses import replace

from clinml.base.errors import DataError
from clinml.data.cells.pairs import part_names
from clinml.data.roles import Roles
from clinml.data.table import Table


def _true_names(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """A column that was split stands for its parts."""
    found = []
    for name in names:
        parts = [] if table.find(name) else [part.name for part in map(table.find, part_names(name)) if part]
        found += parts or [table[name].name]
    return tuple(found)


def with_true_names(table: Table, roles: Roles) -> Roles:
    """The roles with each column named exactly as the table names it."""
    roles = replace(
        roles,
        outcome=roles.outcome and table[roles.outcome].name,
        id=roles.id and table[roles.id].name,
        time=roles.time and table[roles.time].name,
        start=table[roles.start].name if roles.start else None,
        later_from=table[roles.later_from].name if roles.later_from else None,
        exclude=_true_names(table, roles.exclude),
        keep=_true_names(table, roles.keep),
        compare=tuple(dict.fromkeys(table[name].name for name in roles.compare)),
        basic=_true_names(table, roles.basic),
        categorical=tuple(table[name].name for name in roles.categorical),
        units={table[name].name: unit for name, unit in roles.units.items()},
        labs={table[name].name: lab for name, lab in roles.labs.items()},
        missing={table[name].name: codes for name, codes in roles.missing.items()},
    )
    if roles.outcome and roles.outcome in (roles.id, *roles.keep):
        raise DataError(f"'{roles.outcome}' is the outcome, so it cannot also be the ID or an input.")
    if roles.time and roles.time in (roles.id, *roles.keep):
        raise DataError(f"'{roles.time}' is the follow-up time, so it cannot also be the ID or an input.")
    if both := set(roles.keep) & {*roles.exclude, roles.id}:
        raise DataError(f"'{both.pop()}' is to be kept as an input, but is also excluded or the ID. Choose one.")
    return roles
