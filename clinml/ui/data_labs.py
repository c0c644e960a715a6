"""The Data page's questions on which column is which lab, and in what unit."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from clinml.base.errors import count
from clinml.clinical.analytes import ANALYTES, SEX
from clinml.clinical.recognition import names_sex, recognise
from clinml.clinical.units import pretty
from clinml.data.inputs import Input
from clinml.data.inspection import Inspection
from clinml.data.labs import NO_LAB
from clinml.data.table import Table
from clinml.ui.actions import data
from clinml.ui.bound import bind
from clinml.ui.text import literal
from clinml.ui.widgets import panel, sheet
from clinml.ui.workspace import Workspace

_LABELS = {NO_LAB: "None of these", SEX: "Sex", **{key: analyte.label for key, analyte in ANALYTES.items()}}


_MOST_CODES = 20


def _set_female(space: Workspace, code: str | None) -> None:
    data.set_roles(space, female=code)


def _ask_what_is_unsettled(space: Workspace, lab: Input) -> None:
    name = literal(lab.name)
    if lab.is_sex and not lab.female:
        help = "eGFR needs it. Without it, the column is still an input."
        answer = bind(f"ask-{lab.name}", None, partial(_set_female, space))
        st.selectbox(f"Which code in {name} means female?", lab.categories, None, help=help, width=360, **answer)
    elif lab.analyte in ANALYTES and not lab.unit:
        help = "Ratios and unit conversion need it."
        answer = bind(f"ask-{lab.name}", None, partial(data.set_unit, space, lab.name))
        units = ANALYTES[lab.analyte].all_units
        st.selectbox(f"Which unit is {name} in?", units, None, pretty, help=help, width=360, **answer)


def _row(space: Workspace, lab: Input, is_inferred: bool) -> tuple[str, str, str, str]:
    if lab.is_sex:
        unit = f"female is '{lab.female}'" if lab.female else ""
    else:
        unit = pretty(lab.unit) or "unknown"
    if is_inferred:
        source = "Inferred from the values"
    elif lab.name in space.roles.units:
        source = "You"
    else:
        source = "The file" if lab.unit or lab.female else ""
    return lab.name, _LABELS[lab.analyte or NO_LAB], unit, source


def show_labs(space: Workspace, inspection: Inspection) -> None:
    """What was recognised, and a question for each unit or coding that could not be settled."""
    labs = [each.input for each in inspection.columns if each.role == "input" and each.input.analyte]
    if not labs:
        st.caption(
            "No routine lab was recognised, so there are no clinical ratios. Every column can still be an input."
        )
        return
    for lab in labs:
        _ask_what_is_unsettled(space, lab)
    inferred = {finding.column for finding in inspection.findings if finding.code == "unit-inferred"}
    rows = [_row(space, lab, lab.name in inferred) for lab in labs]
    with panel(f"Check the {count(len(rows), 'recognised measurement')}", "labs", "labs"):
        sheet(pd.DataFrame(rows, columns=["Column", "Measurement", "Unit", "Unit given by"]))


def _override(
    label: str, options: dict[str, str], current: str | None, on_change: Callable[[str | None], None]
) -> None:
    """A choice that can be handed back to the audit."""
    choices = {"": "As recognised", **options}
    shown = current if current in choices else ""
    chooses = bind(f"override-{label}", shown, lambda choice: on_change(choice or None))
    st.selectbox(label, list(choices), format_func=choices.__getitem__, **chooses)


def correct_lab(space: Workspace, table: Table) -> None:
    with (
        panel("Correct a measurement, unit or type", "correct", "edit"),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.selectbox("Column to correct", table.names, None, key="correct")
        if name is None:
            return
        roles = space.roles
        lab = roles.labs.get(name)
        _override("Measurement", _LABELS, lab, partial(data.set_lab, space, name))
        meant = [lab] if lab else [match.analyte.key for match in recognise(name)]
        if units := {unit: pretty(unit) for key in meant if key in ANALYTES for unit in ANALYTES[key].all_units}:
            _override("Unit", units, roles.units.get(name), partial(data.set_unit, space, name))
        elif lab == SEX or (lab is None and names_sex(name)):
            codes = {label: label for label in table[name].labels.cat.categories[:_MOST_CODES]}
            _override("Code for women", codes, roles.female, partial(_set_female, space))
        else:
            sets_coded = bind("coded", name in roles.categorical, partial(data.set_categorical, space, name))
            st.checkbox("Its numbers are codes", help="Such as 1, 2 and 3 for three wards.", **sets_coded)
