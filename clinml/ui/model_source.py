"""Which model the Screen and Another hospital pages use, and passing it on."""

import streamlit as st

from clinml.base.errors import ClinmlError
from clinml.screening.model import ScreeningModel, screening_model
from clinml.screening.rowless import rowless_recipe
from clinml.storage.model_file import model_bytes, model_from_bytes
from clinml.storage.study_folder import load_study
from clinml.ui import training
from clinml.ui.saved_studies import title
from clinml.ui.shell import stop
from clinml.ui.text import literal
from clinml.ui.widgets import download
from clinml.ui.workspace import Workspace


def _open_another(space: Workspace) -> None:
    left, right = st.columns(2, gap="large")
    upload = left.file_uploader(
        "Open a model file", ["clinml"], key=space.key("model"), help="A .clinml file from the Report page."
    )
    saved = {each.folder: title(each) for each in space.library.studies()} if space.library else {}
    folder = None
    if saved:
        folder = right.selectbox(
            "Or a saved study", list(saved), None, saved.__getitem__, key=space.key("model", "study")
        )
    if upload or folder:
        try:
            with st.spinner("Opening the model"):
                if upload:
                    space.model = model_from_bytes(upload.getvalue(), upload.name)
                elif folder:
                    space.open_study(load_study(folder))
        except ClinmlError as error:
            st.error(literal(str(error)), icon=":material/error:")
            return
        space.reset("model")
        st.rerun()


def need_model(space: Workspace) -> ScreeningModel:
    model = space.model or (screening_model(space.study) if space.study else None)
    if model is None:
        _open_another(space)
        if space.training:
            stop("This page fills in when the run has finished. Meanwhile, you can open a model file above.")
        stop("First, open a model file above, or train a model.", ("data", "Go to Data"))
    picker = st.expander(
        literal(f"Model: {model.name}"),
        icon=":material/swap_horiz:",
        key=space.key("model", "picker"),
        on_change="rerun",
    )
    with picker:
        if picker.open:
            _open_another(space)
            if space.model and space.study:
                st.button("Go back to the open study's model", on_click=setattr, args=(space, "model", None))
    return model


def offer_export(space: Workspace, model: ScreeningModel, name: str = "model.clinml") -> None:
    if not model.row_holders:
        download(
            "Model file",
            name,
            lambda: model_bytes(model),
            help="It holds no patient's row, and opens on the Screen page.",
        )
        return
    st.info(
        literal(f"This model contains patients' rows, because it uses: {', '.join(model.row_holders)}."),
        icon=":material/lock:",
    )
    study = space.study
    if study and model is screening_model(study):
        help = "Trains and tests a new study, with the nearest methods that hold no rows."
        if st.button("Refit it without patient rows", help=help, disabled=bool(space.training)):
            space.borrowed = study.cohort
            space.use_recipe(rowless_recipe(study))
            training.start(space)
    if st.checkbox("Export it with the rows. I will protect it as I would the data.", key=space.key("results", name)):
        download("Model file, with patient rows", name, lambda: model_bytes(model, with_patient_data=True))
