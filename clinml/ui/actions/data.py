"""The file on the Data page, and the corrections to it. Each is saved at once, for a visitor who has a folder."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from clinml.base import DataError
from clinml.data import Cohort, ReadOptions, Roles
from clinml.data.io import Sample
from clinml.storage import Draft, Upload, known_origin
from clinml.study.design import Recipe, preset
from clinml.ui.state import EventAnswer, Workspace


def save_draft(space: Workspace) -> None:
    """A file that cannot be read holds no work, and is not kept."""
    if space.draft is None or space.borrowed:
        return
    space.draft = replace(space.draft, recipe=space.design.model_dump(exclude_none=True) if space.design else None)
    if space.library and space.table:
        space.library.drafts.save(space.draft)


def use_draft(space: Workspace, draft: Draft | None) -> None:
    """Each file has its own design. The one that is left is offered for reuse."""
    if space.design not in (None, preset()):
        space.previous_design = space.design
    if space.table and space.draft and not (draft and draft.upload.key == space.draft.upload.key):
        space.previous_draft = space.draft
    if draft and space.previous_draft and space.previous_draft.upload.key == draft.upload.key:
        space.previous_draft = None
    space.draft = draft
    space.event = None
    space.history = []
    space.borrowed = None
    space.design = Recipe(**draft.recipe) if draft and draft.recipe else None
    space.refused = {}


def upload(space: Workspace, file: Upload) -> None:
    """A file that has a draft comes back with its corrections, and the open study's file with the study's."""
    known = [draft for draft in (space.draft, space.previous_draft) if draft and draft.upload.key == file.key]
    if not known and space.library and file.key in space.library.drafts.names():
        known.append(space.library.drafts.load(file.key))
    draft = known[0] if known else _new_draft(space, file)
    is_the_studys = space.borrowed and space.borrowed.source == file.name
    use_draft(space, _as_in_the_study(space, draft) if is_the_studys else draft)
    save_draft(space)


def _new_draft(space: Workspace, file: Upload) -> Draft:
    """A table that clinml extracted comes with its origin and its question."""
    origin = next((each for each in space.origins if each.describes(file.content)), None)
    if origin is None and space.visitor.folder:
        origin = known_origin(space.visitor.folder, file.content)
    return Draft(replace(file, origin=origin), origin.roles or Roles()) if origin else Draft(file)


def _as_in_the_study(space: Workspace, draft: Draft) -> Draft:
    if (cohort := space.borrowed) is None:
        return draft
    recipe = space.design.model_dump(exclude_none=True) if space.design else None
    return Draft(replace(draft.upload, options=cohort.options), cohort.roles, recipe)


def draft_of(space: Workspace, cohort: Cohort) -> str | None:
    """The key of the kept file that a study was made from, unless several have its name."""
    names = other_drafts(space) | ({space.draft.upload.key: space.draft.upload.name} if space.draft else {})
    keys = [key for key, name in names.items() if name == cohort.source]
    return keys[0] if len(keys) == 1 else None


def return_to(space: Workspace, key: str) -> None:
    if draft := _find(space, key):
        use_draft(space, _as_in_the_study(space, draft))
        save_draft(space)


def use_sample(space: Workspace, sample: Sample, content: bytes) -> None:
    use_draft(space, Draft(Upload(sample.file, content), sample.roles))
    save_draft(space)


def other_drafts(space: Workspace) -> dict[str, str]:
    """The names of the files that can be gone back to, by their keys."""
    names = space.library.drafts.names() if space.library else {}
    if space.previous_draft:
        names = {space.previous_draft.upload.key: space.previous_draft.upload.name} | names
    return {key: name for key, name in names.items() if not (space.draft and key == space.draft.upload.key)}


def _find(space: Workspace, key: str) -> Draft | None:
    held = (draft for draft in (space.draft, space.previous_draft) if draft and draft.upload.key == key)
    return next(held, None) or (space.library.drafts.load(key) if space.library else None)


def resume(space: Workspace, key: str) -> None:
    if draft := _find(space, key):
        use_draft(space, draft)


def discard(space: Workspace, key: str) -> None:
    if space.draft and space.draft.upload.key == key:
        use_draft(space, None)
    if space.previous_draft and space.previous_draft.upload.key == key:
        space.previous_draft = None
    if space.library:
        space.library.drafts.discard(key)
    space.fits = None
    space.forget_computed()


def reread(space: Workspace, options: ReadOptions) -> None:
    if space.draft is None:
        return
    space.draft = replace(space.draft, upload=replace(space.draft.upload, options=options))
    space.event = None
    save_draft(space)


def can_undo(space: Workspace) -> bool:
    """One click may change the roles several times, so the steps of the history are those that were shown."""
    if space.draft and space.history[-1:] != [space.draft.roles]:
        space.history.append(space.draft.roles)
    return len(space.history) > 1


def undo(space: Workspace) -> None:
    if can_undo(space):
        space.history.pop()
        space.event = None
        _use_roles(space, space.history[-1])


def set_roles(space: Workspace, **changes: Any) -> None:
    _use_roles(space, replace(space.roles, **changes))


def _use_roles(space: Workspace, roles: Roles) -> None:
    if space.draft:
        space.draft = replace(space.draft, roles=roles)
        save_draft(space)


def _without(names: tuple[str, ...], *dropped: str | None) -> tuple[str, ...]:
    return tuple(name for name in names if name not in dropped)


def set_outcome(space: Workspace, name: str | None) -> None:
    roles = space.roles
    space.event = None
    set_roles(
        space,
        outcome=name,
        outcome_name=None,
        prevalence=None,
        positive=(),
        negative=(),
        above=None,
        below=None,
        id=None if roles.id == name else roles.id,
        keep=_without(roles.keep, name),
        exclude=_without(roles.exclude, name),
        compare=_without(roles.compare, name),
        basic=_without(roles.basic, name),
        stages=(),
        classes=(),
        known=None if roles.outcome else roles.known,
        **Roles.UNTIMED,
    )
    preselect_follow_up(space)


def preselect_follow_up(space: Workspace) -> bool:
    """Ask 'by a time' where a plain yes/no would be wrong, unless the user has said which to ask."""
    try:
        leavers = space.inspection.early_leavers
    except DataError:  # the page says what is still needed
        return False
    if leavers:
        keep = _without(space.roles.keep, leavers.time)
        set_roles(space, **leavers.by_a_time.settings, horizon_unit=None, keep=keep)
    preselect_death(space)
    if leavers and space.roles.competing:  # a death is no early leaving, so follow-up may be good for longer
        set_roles(space, horizon=horizon_to_propose(space) or leavers.horizon)
    return leavers is not None


def horizon_to_propose(space: Workspace) -> float | None:
    with suppress(DataError):  # the page says what is still needed
        from clinml.data.outcome import FollowUp, proposed_horizon

        outcome, observed = space.inspection.outcome, space.inspection.observed
        if outcome and outcome.timing and observed:
            target = observed.target.take(observed.is_known)
            if isinstance(target, FollowUp):
                return proposed_horizon(target, outcome.timing.unit)
    return None


def preselect_death(space: Workspace) -> None:
    """Let death compete where the file plainly records it, unless the user has said what competes."""
    with suppress(DataError):  # the page says what is still needed
        deaths = space.inspection.deaths
        if deaths and deaths.is_plain:
            set_roles(space, competing=deaths.competing)


def set_event(space: Workspace, answer: EventAnswer) -> None:
    if space.table and space.roles.outcome:
        space.event = answer
        roles = replace(space.roles, competing=_without(space.roles.competing, *answer.positive))
        _use_roles(space, answer.applied(space.table[space.roles.outcome], roles))
        preselect_follow_up(space)


def set_id(space: Workspace, name: str | None) -> None:
    set_roles(space, id=name, keep=_without(space.roles.keep, name))


def set_input(space: Workspace, name: str, is_input: bool) -> None:
    """To use a column is to say that it was known in time."""
    keep, exclude = _without(space.roles.keep, name), _without(space.roles.exclude, name)
    set_roles(space, keep=keep + (name,) * is_input, exclude=exclude + (name,) * (not is_input))


def _with(mapping: dict[str, str], name: str, value: str | None) -> dict[str, str]:
    return {key: item for key, item in {**mapping, name: value}.items() if item}


def set_lab(space: Workspace, name: str, lab: str | None) -> None:
    """The unit goes with the measurement that it was given for."""
    set_roles(space, labs=_with(space.roles.labs, name, lab), units=_with(space.roles.units, name, None))


def set_unit(space: Workspace, name: str, unit: str | None) -> None:
    set_roles(space, units=_with(space.roles.units, name, unit))


def set_categorical(space: Workspace, name: str, is_coded: bool) -> None:
    others = _without(space.roles.categorical, name)
    set_roles(space, categorical=(*others, name) if is_coded else others)
