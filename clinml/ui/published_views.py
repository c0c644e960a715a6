"""The Published models page: pick one, or type one in from its paper and check it against a worked example."""

import hashlib
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from clinml.base import DataError
from clinml.clinical import with_unit
from clinml.data.values import read_number
from clinml.reporting.exhibits import patient, printed
from clinml.screening import ScreeningModel, screen_patient
from clinml.screening.published import FORMS, KINDS, Entry, Line, agrees_with_paper, library, model_of
from clinml.ui.actions import models
from clinml.ui.shell import act_and_go
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, bind, download, file_stem, literal, panel, say, sheet, uploader

_CONSTANTS = {"logistic": "Intercept", "survival": "Mean of the sum, if the paper subtracts one"}


def choose(space: Workspace) -> None:
    names = list(library())
    key = st.selectbox("Model", names, format_func=lambda name: library()[name].name, key="published-name", width=520)
    model = space.memo("published", key, lambda: model_of(library()[key]))
    say(f"{patient.risk_name(model)}. {patient.referral_level(model)}", *patient.scope(model), patient.about(model))
    _offer(space, model)
    help = "One that 'Save the formula' gave. Its name ends in .toml."
    uploader("Or open a formula's file", "formula", partial(models.open_model_file, space), type=["toml"], help=help)
    if space.other_model and space.other_model.source:
        st.caption(literal(f"In use on the Screen and Another hospital pages: {space.other_model.name}."))


def _offer(space: Workspace, model: ScreeningModel) -> None:
    with st.container(horizontal=True):
        st.button(
            "Test it on my patients", type="primary", on_click=act_and_go("validate", models.use_model, space, model)
        )
        st.button("Screen patients with it", on_click=act_and_go("screen", models.use_model, space, model))
        if source := model.source:
            download("Save the formula", f"{file_stem(model)}.toml", source.definition.encode)
    with panel("The formula", "published-formula"):
        for exhibit in printed.in_full(model):
            sheet(exhibit.texts())
            st.caption(literal(exhibit.reading))


def enter(space: Workspace) -> None:
    entry = space.entry or Entry()

    def field(name: str) -> dict[str, Any]:
        return bind(f"entry-{name}", getattr(entry, name), lambda new: models.set_entry(space, **{name: new}))

    left, right = st.columns(2, gap="large")
    left.text_input("The model's name", **field("name"))
    right.text_input("What it predicts", placeholder="Such as: dementia", **field("outcome"))
    left.text_input("Its paper", placeholder="Optional", **field("source"))
    right.text_input("Whom it is for", placeholder="Optional", **field("population"))
    st.radio("The paper gives", list(KINDS), format_func=KINDS.__getitem__, horizontal=True, **field("kind"))
    _lines(space, entry)
    with st.container(horizontal=True):
        if entry.kind in _CONSTANTS:
            st.number_input(_CONSTANTS[entry.kind], value=None, format="%g", **field("constant"))
        if entry.kind == "survival":
            st.number_input("Baseline survival, S₀", value=None, format="%g", **field("survival"))
        if entry.kind == "points":
            help = "From each total on, the risk in percent. Leave it empty if the points are only a score."
            st.text_input("Risk for each total", placeholder="0: 1, 6: 1.9, 8: 4.2", help=help, **field("risks"))
        help = "Leave it empty if the model is for having the condition now."
        st.number_input("Within how many years", 0.0, value=None, format="%g", help=help, **field("horizon"))
        unit = "points" if entry.kind == "points" and not entry.risks else "a risk of (%)"
        st.number_input(f"Refer from {unit}", value=None, format="%g", **field("threshold"))
    try:
        model = space.memo("entered", entry, lambda: model_of(entry.published()))
    except DataError as error:
        st.info(literal(error.sentence), icon=":material/edit:")
        return
    _worked_example(space, model)
    _offer(space, model)


def _lines(space: Workspace, entry: Entry) -> None:
    """The editor remembers its edits by row number, so each state of the table has an editor of its own."""
    lines = [*entry.lines, Line()]
    key = "entry-lines-" + hashlib.sha256(repr(lines).encode()).hexdigest()[:12]

    def apply() -> None:
        state = st.session_state[key]
        for number, cells in state["edited_rows"].items():
            lines[int(number)] = _edited(lines[int(number)], cells)
        kept = [line for number, line in enumerate(lines) if number not in state["deleted_rows"]]
        added = [_edited(Line(), cells) for cells in state["added_rows"]]
        models.set_entry(space, lines=tuple(line for line in (*kept, *added) if line != Line()))

    st.caption("One line for each row of the paper's table. Double-click a cell to type, or paste from a spreadsheet.")
    columns = st.column_config
    st.data_editor(
        pd.DataFrame(map(asdict, lines)).astype({"coefficient": float}),
        key=key,
        on_change=act(apply),
        hide_index=True,
        num_rows="dynamic",
        column_config={
            "input": columns.TextColumn("Input", help="Such as age, sex, albumin or smoker."),
            "unit": columns.TextColumn("Unit", help="The paper's, such as mg/dL. clinml converts from any other."),
            "form": columns.SelectboxColumn("It counts", options=list(FORMS)),
            "value": columns.TextColumn("Value", help="Such as 60, or F. For a band: 47 to 53."),
            "coefficient": columns.NumberColumn("Points" if entry.kind == "points" else "Coefficient", format="plain"),
            "when": columns.TextColumn(
                "Only for", help="Optional: 'women', 'men', or a yes/no input, as in 'treated' or 'no treated'."
            ),
        },
    )


def _edited(line: Line, cells: dict[str, Any]) -> Line:
    texts = {
        name: str(value or getattr(Line(), name)).strip() for name, value in cells.items() if name != "coefficient"
    }
    return replace(line, **texts, coefficient=cells.get("coefficient", line.coefficient))


def _worked_example(space: Workspace, model: ScreeningModel) -> None:
    st.subheader("Check it against the paper")
    st.caption("Type one of the paper's worked examples. A slip in a coefficient or a unit then shows at once.")
    typed = space.example

    def field(name: str, empty: str | None) -> dict[str, Any]:
        return bind(f"example-{name}", typed.get(name) or empty, partial(models.set_example, space, name))

    with st.container(horizontal=True):
        for label, each in zip(model.labels, model.inputs, strict=True):
            if each.categories:
                st.selectbox(literal(label), each.categories, None, width=200, **field(each.name, None))
            else:
                st.text_input(literal(with_unit(label, each.unit)), width=200, **field(each.name, ""))
        st.text_input("The paper's result" + " (%)" * (not model.is_score), width=200, **field("", ""))
    if not all(typed.get(each.name) for each in model.inputs):
        return
    try:
        result = screen_patient(model, {each.name: typed[each.name] for each in model.inputs}).risk
    except DataError as error:
        st.error(literal(error.sentence))
        return
    own = f"clinml gets {result:.4g}" if model.is_score else f"clinml gets {100 * result:.4g}%"
    if pd.isna(read_number(printed_result := typed.get("", "")).value):
        st.info(f"{own}.")
    elif agrees_with_paper(result if model.is_score else 100 * result, printed_result):
        st.success(f"{own}, which agrees with the paper.", icon=":material/check:")
    else:
        st.error(f"{own}, which is not the paper's result. Check each coefficient, its sign, and the units.")
