"""Which model the Screen and Another hospital pages use, and passing it on."""

from functools import partial

import streamlit as st

from clinml.base import ONNX
from clinml.export import export_bytes
from clinml.reporting.exhibits import is_printed
from clinml.screening import ClinicWords, ScreeningModel, screening_model
from clinml.ui.actions import models, study, training
from clinml.ui.shell import act_and_go, stop, study_warnings
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, ask_prevalence, bind, download, file_stem, literal, panel, uploader

_LONGEST_STEP = 200  # characters


def _open_another(space: Workspace) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        help = "A .clinml file from the Report page, or a formula that was saved under Published models."
        uploader(
            "Open a model file", "model", partial(models.open_model_file, space), type=["clinml", "toml"], help=help
        )
    if saved := {each.folder: each.title for each in (space.library.studies() if space.library else [])}:
        opens = bind("model-study", None, partial(study.open_folder, space))
        right.selectbox("Or a saved study", list(saved), None, saved.__getitem__, **opens)


def _adapt(space: Workspace, model: ScreeningModel) -> None:
    help = "Adapts the model's risks and its threshold to your clinic, without new data."
    if space.other_model:
        is_stated = any(each.is_about("population") for each in model.evidence.findings)
        share = model.evidence.tested.prevalence if is_stated else None
        ask_prevalence("model-prevalence", share, partial(models.adapt_model, space), help)
    elif space.study:
        ask_prevalence("model-prevalence", space.study.prevalence, partial(study.set_prevalence, space), help)


def need_model(space: Workspace) -> ScreeningModel:
    model = space.model
    if model is None:
        _open_another(space)
        if space.training:
            stop("This page fills in when the run has finished. Meanwhile, you can open a model file above.")
        stop(
            "First, open a model file above, or train a model.",
            ("data", "Go to Data"),
            ("published", "Use a published model"),
        )
    if space.study and not space.other_model:
        study_warnings(space, space.study)
    picker = panel(literal(f"Model: {model.name}"), f"model-{model.fingerprint}", "swap_horiz")
    if picker.open:
        with picker:
            _open_another(space)
            _adapt(space, model)
            clinic_words(space, model)
            if space.other_model and not model.row_holders:
                offer_export(space, model)
            if space.other_model and space.study:
                st.button("Go back to the open study's model", on_click=act(models.use_model, space, None))
    if model.pipeline.unavailable:
        st.stop()
    return model


def ask_for_female(space: Workspace, model: ScreeningModel, key: str) -> None:
    if sex := model.unnamed_sex:
        st.selectbox(
            literal(f"Which code in the training file's '{sex.name}' is for women?"),
            sex.categories,
            None,
            placeholder="Ask whoever made the model",
            help="The model was not told. Once it is, every form offers Female and Male.",
            width=420,
            **bind(f"female-{key}", model.words.female or None, partial(models.set_words, space, model, "female")),
        )


def clinic_words(space: Workspace, model: ScreeningModel) -> None:
    """The researcher's words for those who screen."""
    for place, result in zip(st.columns(2, gap="large"), ("positive", "negative"), strict=True):
        name = f"if_{result}"
        place.text_input(
            f"What to do next, if {result}",
            max_chars=_LONGEST_STEP,
            placeholder=ClinicWords().next_step(result == "positive"),
            help="It is shown with each result, and goes into the model file, the calculator and the card.",
            **bind(name, getattr(model.words, name), partial(models.set_words, space, model, name)),
        )
    ask_for_female(space, model, "words")


def offer_export(space: Workspace, model: ScreeningModel) -> None:
    stem = file_stem(model)
    name = f"{stem}.clinml"

    def export(form: str, with_patient_data: bool = False) -> bytes:
        """With the words as they are at the click, which may follow typing before the page is drawn again."""
        latest = next((each for each in space.models if each.fingerprint == model.fingerprint), model)
        return export_bytes(latest, form, with_patient_data)

    if model.pipeline.unavailable:
        return
    if not model.row_holders:
        help = "It holds no patient's row, and opens on the Screen page."
        with st.container(horizontal=True):
            download("Model file", name, partial(export, "clinml"), help=help)
            help = "One page that works offline, on a phone too."
            download("Calculator (HTML)", f"{stem}.html", partial(export, "html"), help=help)
            if is_printed(model):
                help = "To print, and work out by hand."
                download("Card (PDF)", f"{stem}.pdf", partial(export, "pdf"), help=help)
            if is_printed(model) and len(model.questions) == 1:
                download(
                    "Formula, as a text file",
                    f"{stem}.toml",
                    partial(export, "toml"),
                    help="As a published model is written.",
                )
            if ONNX.is_installed:
                help = "For a hospital's own systems."
                download("ONNX model", f"{stem}.onnx", partial(export, "onnx"), help=help)
            else:
                st.caption(f"For an ONNX model, add the extra: `{ONNX.command}`.")
        return
    st.info(
        literal(
            f"This model contains patients' rows, because it uses: {', '.join(model.row_holders)}. "
            "So it cannot become a calculator or an ONNX model."
        ),
        icon=":material/lock:",
    )
    if space.study and model is screening_model(space.study):
        st.button(
            "Refit it without patient rows",
            help="Trains and tests a new study, with the nearest methods that hold no rows.",
            disabled=bool(space.training),
            on_click=act_and_go("results", training.refit_without_rows, space),
        )
    if st.checkbox("Export it with the rows. I will protect it as I would the data.", key=f"rows-{model.fingerprint}"):
        download("Model file, with patient rows", name, partial(export, "clinml", with_patient_data=True))
