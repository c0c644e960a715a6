"""The open study. A change applies to what is on disk now, so one tab never undoes another's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from clinml.base import ClinmlError, Progress, StoreError
from clinml.evidence import ValidationResults
from clinml.screening.validation import (
    ExternalValidation,
    with_validation,
    with_validations_current,
    without_validation,
)
from clinml.storage import Change, OpenStudy
from clinml.study import Study
from clinml.study.design import Threshold
from clinml.study.run import refit_final, with_pipeline, with_prevalence, with_subgroups, with_threshold
from clinml.ui.actions.design import borrow
from clinml.ui.state import NewPatients, Previews, Workspace, host_workers


def use_study(space: Workspace, opened: OpenStudy | None) -> None:
    """Whatever was computed from the study before goes with it. A pick that is still fitting is saved all the same."""
    space.opened = opened
    space.study = opened.study if opened else None
    space.other_model = None
    space.revising = None
    space.previews = Previews()
    space.omitted_sections = frozenset()
    space.site = NewPatients()
    space.batch = NewPatients()
    space.monitored = NewPatients()
    for name in list(space.jobs):
        space.drop_job(name)


def continue_from(space: Workspace, opened: OpenStudy) -> None:
    """Make a saved study the current one, with its cohort and design."""
    use_study(space, opened)
    borrow(space, opened.study.cohort, opened.study.recipe.changed(pick=None))


def open_folder(space: Workspace, folder: Path) -> None:
    continue_from(space, OpenStudy.load(folder))


def close(space: Workspace) -> None:
    if space.borrowed:
        space.borrowed = None
        space.design = None
    space.fits = None
    use_study(space, None)
    space.forget_computed()


def catch_up(space: Workspace) -> None:
    """Take in what another tab, or a pick in the background, has changed. Nothing is written."""
    if space.revising and space.revising.is_done():
        space.problem = space.revising.error
        space.revising = None
    if space.opened is None or space.study is None:
        return
    if space.opened.is_deleted:
        space.problem = f"'{space.study.name}' has been deleted, so it was closed."
        close(space)
        return
    try:
        space.opened.refresh()
    except StoreError as error:
        space.problem = f"The study was closed. {error.sentence}"
        close(space)
        return
    before, now = space.study, space.opened.study
    space.study = now
    if now.fingerprint != before.fingerprint:
        space.previews = Previews(question=space.previews.question)
    changed = {
        name: getattr(now.recipe, name)
        for name in ("threshold", "subgroups", "prevalence", "questions")
        if getattr(now.recipe, name) != getattr(before.recipe, name)
    }
    if changed and space.study_has_this_data:
        space.design = space.recipe.changed(**changed)
        if "prevalence" in changed:
            _restate_prevalence(space, now.cohort.roles.prevalence)


def _restate_prevalence(space: Workspace, prevalence: float | Literal[""] | None) -> None:
    """One that the Data page states would overrule the design's."""
    if space.borrowed:
        space.borrowed = replace(space.borrowed, roles=replace(space.borrowed.roles, prevalence=prevalence))
    elif space.draft and space.roles.prevalence:
        space.draft = replace(space.draft, roles=replace(space.roles, prevalence=prevalence))


def _change(space: Workspace, change: Change) -> None:
    if space.opened:
        try:
            space.opened.change(change)
        finally:
            catch_up(space)


def previewed(study: Study, previews: Previews) -> Study:
    """With the prevalence and the threshold that are being tried."""
    if previews.prevalence is not None:
        study = with_prevalence(study, previews.prevalence, study.asked)
    chosen = previews.threshold or study.threshold_rule
    return with_threshold(study, chosen.rule, chosen.value, study.asked)


def try_prevalence(space: Workspace, study: Study, prevalence: float | None) -> None:
    with_prevalence(study, prevalence, study.asked)  # which refuses one that cannot hold
    space.previews.prevalence = prevalence or ""


def use_previewed(space: Workspace, question: int) -> None:
    previews = space.previews
    if previews.prevalence is not None:
        set_prevalence(space, previews.prevalence or None, question)
    if previews.threshold:
        use_threshold(space, previews.threshold, question)


def use_threshold(space: Workspace, threshold: Threshold, question: int = 0) -> None:
    _change(
        space, lambda study: with_validations_current(with_threshold(study, threshold.rule, threshold.value, question))
    )
    space.previews.threshold = None


def set_prevalence(space: Workspace, prevalence: float | None, question: int = 0) -> None:
    _change(space, lambda study: with_validations_current(with_prevalence(study, prevalence, question)))
    space.previews.prevalence = None


def set_subgroups(space: Workspace, columns: Sequence[str]) -> None:
    _change(space, lambda study: with_subgroups(study, columns))


def set_note(space: Workspace, name: str, text: str) -> None:
    _change(space, lambda study: replace(study, author_notes=study.author_notes | {name: text.strip()}))


def pick(space: Workspace, name: str) -> None:
    """The fit runs in the background, and is applied when it ends, whichever page is open then."""
    opened = space.opened
    if opened is None or space.revising:
        return

    def work(progress: Progress) -> None:
        pipelines = refit_final(opened.study, name, host_workers(), progress)
        opened.change(lambda study: with_validations_current(with_pipeline(study, name, pipelines)))

    space.revising = space.start(work)


def add_validation(space: Workspace, validation: ExternalValidation) -> None:
    if space.study is None or validation.results.risk_fingerprint != space.study.risk_fingerprint:
        raise ClinmlError("The model has changed since this validation was made, so it was not added.")
    _change(space, lambda study: with_validation(study, validation))


def remove_validation(space: Workspace, results: ValidationResults) -> None:
    _change(space, lambda study: without_validation(study, results))


def design_on_panel(space: Workspace, inputs: Sequence[str]) -> None:
    """The next study has these inputs alone. A candidate that the user picked stays the model."""
    if (study := space.study) is None:
        return
    recipe = study.recipe.changed(name=f"{study.recipe.name}, smallest panel", pick=None)
    if study.recipe.pick:
        recipe = recipe.changed(candidates=(), **study.candidate().choices)
    recipe = recipe.within(list(inputs))
    dropped = {each.name for each in study.cohort.inputs} - set(inputs)
    borrow(space, study.cohort.without(dropped, picked=True), recipe)
