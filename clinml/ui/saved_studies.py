"""The list of saved studies."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from clinml.reporting import sentences
from clinml.storage.library import Library, Saved
from clinml.storage.study_folder import load_study
from clinml.ui.navigation import go_to
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace


def title(saved: Saved) -> str:
    results = saved.results
    if results is None:
        return saved.folder.name
    return f"{results.name} ({results.created[:19].replace('T', ' ')})"


def open_folder(space: Workspace, folder: Path) -> None:
    with st.spinner("Opening the study"):
        space.open_study(load_study(folder))
    go_to("results")


def study_card(space: Workspace, library: Library, saved: Saved) -> None:
    folder, results = saved.folder, saved.results
    current = space.study if space.study and space.study.folder == folder else None
    with st.container(border=True):
        st.markdown(f"**{literal(title(saved))}**" + (" · open now" if current else ""))
        if results:
            st.caption(
                literal(
                    f"{results.model.label}, AUC {sentences.estimate(results.performance.auc)}. "
                    f"{sentences.patients(results)} Outcome: {results.outcome}."
                )
            )
        else:
            st.caption("Its summary cannot be read.")
        with st.container(horizontal=True):
            if st.button("Open", key=f"open-{folder.name}", type="primary"):
                open_folder(space, folder)
            with st.popover("Rename"), st.form(f"rename-{folder.name}", border=False):
                name = st.text_input("New name", results.name if results else "", max_chars=120).strip()
                if st.form_submit_button("Save the name") and name:
                    if current:
                        space.revise(replace(current, name=name))
                    else:
                        space.save_change(replace(load_study(folder), name=name))
                    st.rerun()
            with st.popover("Delete"):
                st.markdown("This deletes the study, its model and its patient rows. It cannot be undone.")
                if st.button("Delete for good", key=f"delete-{folder.name}"):
                    library.delete(folder)
                    if current:
                        space.borrowed = space.fits = None
                        space.use_study(None)
                    st.rerun()
