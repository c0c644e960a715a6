"""The Data page's questions on which column is which lab, and in what unit."""

import pandas as pd
import streamlit as st

from clinml.clinical.analytes import ANALYTES, SEX
from clinml.clinical.units import pretty
from clinml.data.inspection import Inspection
from clinml.data.labs import NO_LAB
from clinml.data.table import Table
from clinml.errors import count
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
        key, name = space.key("roles-answers", f"{space.key('roles')}-{each.name}"), literal(each.name)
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


def correct_lab(space: Workspace, table: Table) -> None:
    with (
        st.expander("Correct a measurement, unit or type", icon=":material/edit:"),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.selectbox("Column to correct", table.names, None, key=space.key("roles", "correct"))
        if name is None:
            return
        roles, automatic = space.roles, "As recognised"
        with_own = {"key": space.key("roles", f"lab-{name}"), "placeholder": automatic}
        lab = st.selectbox(
            "Measurement", list(_LABELS), position(list(_LABELS), roles.labs.get(name)), _LABELS.__getitem__, **with_own
        )  # type: ignore[call-overload]
        unit, female, codes = roles.units.get(name) if lab is None else None, roles.female, set(roles.categorical)
        if lab in ANALYTES:
            units = ANALYTES[lab].all_units
            unit = st.selectbox(
                "Unit",
                units,
                position(units, roles.units.get(name)),
                pretty,
                key=space.key("roles", f"unit-{name}-{lab}"),
                placeholder=automatic,
            )
        elif lab == SEX:
            labels = table[name].labels.cat.categories.tolist()[:20]
            female = st.selectbox(
                "Code for women",
                labels,
                position(labels, female),
                key=space.key("roles", f"female-{name}"),
                placeholder=automatic,
            )
        elif st.checkbox(
            "Its numbers are codes",
            name in codes,
            key=space.key("roles", f"codes-{name}"),
            help="Such as 1, 2 and 3 for three wards.",
        ):
            codes.add(name)
        else:
            codes.discard(name)
        space.set_roles(
            labs=_with(roles.labs, name, lab),
            units=_with(roles.units, name, unit),
            female=female,
            categorical=tuple(sorted(codes)),
        )
        if space.roles != roles:
            space.reset("roles-answers")
            st.rerun()
