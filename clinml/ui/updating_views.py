"""What follows a validation on the Another hospital page: updating, new markers, and its own report."""

from dataclasses import replace
from functools import partial

import streamlit as st

from clinml.base import count, listing
from clinml.evidence import RUNGS, ValidationResults
from clinml.reporting import validation_document
from clinml.reporting.exhibits import patient, performance, updating
from clinml.reporting.text import sentences
from clinml.reporting.writers import document_bytes
from clinml.screening import ScreeningModel
from clinml.screening.validation import (
    ExternalValidation,
    can_update,
    extend_model,
    recalibrate,
    try_markers,
    update_ladder,
    update_model,
)
from clinml.ui.actions import models
from clinml.ui.model_source import offer_export
from clinml.ui.shell import act_and_go
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, download, file_stem, literal, panel, say, show, some_of

_FORMS = {"PDF": "pdf", "Word": "docx", "HTML": "html", "Excel": "xlsx"}
_WAYS = {
    "as-it-is": "Not at all",
    "intercept": "Move all risks up or down",
    "slope": "Also change their spread",
    "refit": "Also reweigh the inputs",
}


def update(space: Workspace, validation: ExternalValidation) -> None:
    if len(validation.questions) > 1:
        say("Recalibration keeps the ranking, and learns the risks and the thresholds anew from these patients.")
        _offer(space, validation, space.memo("updated", validation, partial(recalibrate, validation)))
        return
    ladder = space.memo("ladder", validation, partial(update_ladder, validation))
    st.markdown(f"**{updating.advice(ladder)}**")
    names = [rung.name for rung in ladder.rungs]
    rung = st.radio(
        "How far to update it",
        names,
        names.index(ladder.recommended),
        lambda name: _WAYS[name] + " (recommended)" * (name == ladder.recommended),
        captions=[RUNGS[name] for name in names],
        horizontal=True,
    )
    _offer(space, validation, space.memo("updated", (validation, rung), partial(update_model, validation, rung)))
    with panel("The ways to update it, side by side", "ladder"):
        show(updating.ladder(ladder))


def _offer(space: Workspace, validation: ExternalValidation, updated: ScreeningModel) -> None:
    say(
        f"{patient.referral_level(updated)} Tested on patients whom the update had not seen: "
        f"{sentences.headline(updated.evidence.performance)}"
    )
    st.button(
        "Use this model",
        type="primary",
        help="Screen patients with it now. An open study keeps its own model, and its report notes this one.",
        on_click=act_and_go("screen", models.use_recalibrated, space, validation, updated),
    )
    offer_export(space, updated)
    with panel("All its figures", "updated-figures"):
        show(performance.metrics(updated.evidence.performance))


def new_markers(space: Workspace, validation: ExternalValidation) -> None:
    site, table = space.site, validation.table
    used = {column.name for column in validation.columns} | {site.outcome, site.roles.time}
    st.multiselect(
        "Which columns may add something to the model?",
        help="Choose only what is known on the day of screening.",
        **some_of(
            "site-markers",
            [name for name in table.names if name not in used],
            list(site.markers),
            partial(models.set_markers, site),
        ),
    )
    if not site.markers:
        return
    given = (validation, site.markers)
    added = space.memo("markers", given, partial(try_markers, *given))
    st.markdown(f"**{literal(updating.marker_sentence(added))}**")
    show(updating.markers(added))
    if validation.model.source:
        st.subheader(literal(f"The model with {listing(added.names)}"), anchor=False)
        _offer(space, validation, space.memo("extended", given, partial(extend_model, *given)))


def _in_full(space: Workspace, validation: ExternalValidation) -> ValidationResults:
    if len(validation.questions) > 1 or not can_update(validation):
        return validation.results
    site = space.site
    markers = try_markers(validation, site.markers) if site.markers else None
    return replace(validation.results, updating=update_ladder(validation), markers=markers)


def report(space: Workspace, validation: ExternalValidation) -> None:
    results = space.memo("in-full", (validation, space.site.markers), partial(_in_full, space, validation))
    say("A validation paper: who was left out, how well the model does here, and any update or new marker.")
    with st.container(horizontal=True):
        _downloads(results, f"validation-{file_stem(validation.model)}")
        if space.library:
            help = "It is then listed under Saved studies. It holds figures, and no patient's row."
            st.button("Save this validation", help=help, on_click=act(models.save_validation, space, results))
    if space.library and results.key in (folder.name for folder in space.library.validations()):
        st.caption("It is among your saved studies.")


def _downloads(results: ValidationResults, stem: str) -> None:
    for label, form in _FORMS.items():
        write = partial(lambda form: document_bytes(validation_document(results), form), form)
        download(f"Report ({label})", f"{stem}.{form}", write)


def saved_validations(space: Workspace) -> None:
    saved = space.library.validations() if space.library else {}
    if not saved:
        return
    st.subheader(count(len(saved), "saved validation"))
    for folder, results in saved.items():
        with panel(
            literal(f"{results.name}, on {results.source} ({results.created[:10]})"), f"saved-{folder.name}"
        ) as fold:
            if not fold.open:
                continue
            say(sentences.patients(results), sentences.headline(results.performance), sentences.trust(results))
            with st.container(horizontal=True):
                _downloads(results, f"validation-{folder.name}")
                st.button("Delete", key=f"delete-{folder.name}", on_click=act(models.delete_validation, space, folder))
            show(performance.roc(results), None if results.is_score else performance.calibration(results))
