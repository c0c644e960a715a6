"""The Data page's questions on which column is which lab, and in what unit."""

import pandas as pd
import streamlit as st

from clinml.base.errors import count
from clinml.clinical.analytes import ANALYTES, SEX
from clinml.clinical.recognition import names_sex, recognise
from clinml.clinical.units import pretty
from clinml.data.inspection import Inspection
from clinml.data.labs import NO_LAB
from clinml.data.table import Table
from clinml.ui.data_roles import position
from clinml.ui.text import literal
from clinml.ui.widgets import sheet
from clinml.ui.workspace import Workspace

_LABELS = {NO_LAB: "None of these", SEX: "Sex", **{key: analyte.label for key, analyte in ANALYTES.items()}}


def _with(mapping: dict[str, str], name: str, value: str | None) -> dict[str, str]:
    return {key: item for key, item in {**mapping, name: value}.items() if item}


def show_labs(space: Workspace, inspection: Inspection) -> None:
    """What was recognised, and a question for each unit or coding that could not be settled."""
    labs = [each.input for each in inspection.columns if each.role == "input" and each.input.analyte]
    inferred = {finding.column for finding in inspection.findings if finding.code == "unit-inferred"}
    for each in labs:
        key, name = space.key("roles-answers", each.name), literal(each.name)
        if each.is_sex and not each.female:
            help = "eGFR needs it. Without it, the column is still an input."
            if code := st.selectbox(
                f"Which code in {name} means female?", each.categories, None, key=key, help=help, width=360
            ):
                space.set_roles(female=code)
                st.rerun()
        elif not each.is_sex and not each.unit:
            units, help = ANALYTES[each.analyte or ""].all_units, "Ratios and unit conversion need it."
            if unit := st.selectbox(f"Which unit is {name} in?", units, None, pretty, key=key, help=help, width=360):
                space.set_roles(units=_with(space.roles.units, each.name, unit))
                st.rerun()
    rows = [
        (
            each.name,
            _LABELS[each.analyte or NO_LAB],
            (f"female is '{each.female}'" if each.female else "") if each.is_sex else pretty(each.unit) or "unknown",
            "Inferred from the values"
            if each.name in inferred
            else "You"
            if each.name in space.roles.units
            else "The file"
            if each.unit or each.female
            else "",
        )
        for each in labs
    ]
    if rows:
        with st.expander(f"Check the {count(len(rows), 'recognised measurement')}", icon=":material/labs:"):
            sheet(pd.DataFrame(rows, columns=["Column", "Measurement", "Unit", "Unit given by"]))
    else:
        st.caption(
            "No routine lab was recognised, so there are no clinical ratios. Every column can still be an input."
        )


def _override(label: str, options: dict[str, str], current: str | None, key: str) -> str | None:
    """A choice that can be handed back to the audit."""
    choices = {"": "As recognised", **options}
    return (
        st.selectbox(label, list(choices), position(list(choices), current) or 0, choices.__getitem__, key=key) or None
    )


def correct_lab(space: Workspace, table: Table) -> None:
    with (
        st.expander("Correct a measurement, unit or type", icon=":material/edit:"),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.selectbox("Column to correct", table.names, None, key=space.key("roles", "correct"))
        if name is None:
            return
        roles = space.roles
        unit, female, codes = roles.units.get(name), roles.female, set(roles.categorical) - {name}
        lab = _override("Measurement", _LABELS, roles.labs.get(name), space.key("roles", ("lab", name)))
        meant = [lab] if lab else [match.analyte.key for match in recognise(name)] or [SEX] * names_sex(name)
        if units := {each: pretty(each) for key in meant if key in ANALYTES for each in ANALYTES[key].all_units}:
            unit = _override("Unit", units, unit, space.key("roles", ("unit", name, lab, unit)))
        elif meant == [SEX]:
            labels = {label: label for label in table[name].labels.cat.categories[:20]}
            unit, female = (
                None,
                _override("Code for women", labels, female, space.key("roles", ("female", name, female))),
            )
        else:
            key, help = space.key("roles", ("codes", name)), "Such as 1, 2 and 3 for three wards."
            unit = None
            codes |= (
                {name} if st.checkbox("Its numbers are codes", name in roles.categorical, key=key, help=help) else set()
            )
        space.set_roles(
            labs=_with(roles.labs, name, lab),
            units=_with(roles.units, name, unit),
            female=female,
            categorical=tuple(sorted(codes)),
        )
        if space.roles != roles:
            space.reset("roles-answers")
            st.rerun()
