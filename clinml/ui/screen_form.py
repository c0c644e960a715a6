"""The form for one patient, laid out like a lab slip. What is typed lives only in this visit's widgets."""

import hashlib
from dataclasses import dataclass, field

import streamlit as st

from clinml.base.errors import DataError
from clinml.clinical.analytes import ANALYTES, SEX
from clinml.clinical.units import pretty, with_unit
from clinml.data.inputs import Input, plain_number
from clinml.reporting.exhibits.patient import reference_interval
from clinml.screening.model import ScreeningModel
from clinml.screening.patient import read_field
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

_SYSTEMS = ["As in training", "SI", "Conventional"]
_SLIP = ["age", SEX, *list(ANALYTES)[1:]]


@dataclass
class Form:
    values: dict[str, str | None] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)


def _panels(model: ScreeningModel) -> dict[str, list[int]]:
    def place(position: int) -> int:
        return _SLIP.index(analyte) if (analyte := model.inputs[position].analyte) else len(_SLIP)

    panels: dict[str, list[int]] = {}
    for position in sorted(range(len(model.inputs)), key=place):
        each = model.inputs[position]
        panel = ANALYTES["age" if each.is_sex else each.analyte].panel if each.analyte else "Other inputs"
        panels.setdefault(panel, []).append(position)
    return panels


def patient_form(space: Workspace, model: ScreeningModel) -> Form:
    """Values stay when the model changes, if its inputs are the same."""
    form, prefix = Form(), space.key("patient", hashlib.sha256(repr(model.inputs).encode()).hexdigest()[:8])
    system = _unit_system(model)
    for panel, positions in _panels(model).items():
        with st.container(border=True):
            st.markdown(f"**{panel}**")
            with st.container(horizontal=True):
                for position in positions:
                    with st.container(width=236, gap="xxsmall"):
                        _field(form, model, position, f"{prefix}-{position}", system)
    return form


def _unit_system(model: ScreeningModel) -> str:
    """It outlasts 'New patient', since a clinic's laboratory stays the same."""
    if not any(each.lab and each.lab.si for each in model.inputs):
        return _SYSTEMS[0]
    help = "Sets the unit of every lab at once. You can still change each one."
    return st.radio(
        "Units on the lab slip", _SYSTEMS, horizontal=True, key="unit-system", help=help, persist_state="session"
    )


def _short_names(units: list[str]) -> dict[str, str]:
    """A picker is narrow, so a remark in brackets stays only where it tells two units apart."""
    bare = [unit.split(" (")[0] for unit in units]
    return {unit: pretty(short if bare.count(short) == 1 else unit) for unit, short in zip(units, bare, strict=True)}


def _sex(form: Form, model: ScreeningModel) -> str | None:
    known = ((each, form.values.get(each.name)) for each in model.inputs if each.female)
    return next(("female" if value == each.female else "male" for each, value in known if value), None)


def _category_label(each: Input, category: str) -> str:
    if each.female and len(each.categories) == 2 and category not in ("Female", "Male"):
        return f"{'Female' if category == each.female else 'Male'} ({category})"
    return category


def _field(form: Form, model: ScreeningModel, position: int, key: str, system: str) -> None:
    each, profile, label = model.inputs[position], model.profiles[position], literal(model.labels[position])
    if each.categories:
        form.values[each.name] = st.selectbox(
            label,
            each.categories,
            None,
            lambda c: _category_label(each, c),
            key=key,
            placeholder="Not known",
            persist_state="session",
        )
        return
    unit = each.unit
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xxsmall", wrap=False, key=f"lab-{position}"):
        name = label if each.lab else literal(with_unit(model.labels[position], unit))
        typed = form.values[each.name] = st.text_input(name, key=key, autocomplete="off", persist_state="session")
        if each.lab and unit:
            first = (
                unit if system == _SYSTEMS[0] or not each.lab.si else each.lab.si if system == "SI" else each.lab.unit
            )
            units = list(dict.fromkeys([first, *each.lab.all_units]))
            unit = form.units[each.name] = st.selectbox(
                f"Unit of {label}",
                units,
                format_func=_short_names(units).__getitem__,
                key=f"{key}-unit-{system}" if each.lab.si else f"{key}-unit",  # the switch must not turn lb into kg
                label_visibility="collapsed",
                width=130,
                persist_state="session",
            )
    try:
        read_field(each, profile, typed, unit)
    except DataError as error:
        form.refused.append(model.labels[position])
        st.error(literal(str(error)))
        return
    if interval := reference_interval(each, unit, _sex(form, model)):
        st.caption(literal(f"Reference: {interval}"))
    elif not each.lab:
        st.caption(
            literal(f"Usual in training: {plain_number(profile.quantiles[0])} to {plain_number(profile.quantiles[-1])}")
        )
