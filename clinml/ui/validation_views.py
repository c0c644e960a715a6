"""The parts of the Another hospital page."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from clinml.base import count
from clinml.clinical import DAYS_IN
from clinml.data import Column, Roles, Table
from clinml.data.outcome import Outcome, Timing, outcome_labels, stage_labels
from clinml.evidence import ValidationResults, earlier_validations, own_validations, pooled_validations
from clinml.reporting import enough_events
from clinml.reporting.exhibits import cohort, performance
from clinml.reporting.text import sentences
from clinml.screening import ScreeningModel
from clinml.screening.published import library
from clinml.screening.validation import ExternalValidation, sampling_signs
from clinml.study import Study
from clinml.ui import results_views, updating_views
from clinml.ui.actions import models
from clinml.ui.actions import study as study_actions
from clinml.ui.data import ask_question
from clinml.ui.state import EventAnswer, NewPatients, Workspace
from clinml.ui.widgets import act, ask_event, ask_how_chosen, ask_site, bind, literal, panel, show, tabs


def choose_outcome(site: NewPatients, model: ScreeningModel, table: Table, is_needed: bool = True) -> Roles | None:
    """Where and how this file records the outcome; None until that is settled."""
    column = table.find(site.outcome or model.outcome.column)
    with panel(
        "Outcome in this file", "site-outcome", "flag", expanded=is_needed and (column is None or bool(model.source))
    ):
        sets_column = bind("site-outcome", column and column.name, partial(models.set_outcome, site))
        st.selectbox("Outcome column", table.names, None, **sets_column)
        if column is None:
            return None

        if model.outcome.timing:
            _ask_time(site, model.outcome.timing, table, model.outcome.is_defined)

        def set_coding(is_same: bool) -> None:
            models.set_event(site, None if is_same else EventAnswer.of(column, Roles()))

        if not model.outcome.is_defined:
            return _ask_event(site, model, column)
        st.toggle(
            "It is written as in the file that the model learned from",
            **bind("site-coding", site.event is None, set_coding),
        )
        roles = replace(site.roles, outcome=column.name)
        if site.event is None:
            st.caption(literal(f"In that file: {model.outcome.definition}."))
            return replace(roles, competing=(), stages=(), classes=())
        if model.outcome.class_names:
            return _ask_stages(site, model.outcome, column)
        ask_event(column, site.event, partial(models.set_event, site), "site-event")
        if model.outcome.timing and model.outcome.timing.competing:
            sets = bind("site-competing", list(roles.competing), lambda new: models.set_roles(site, competing=new))
            st.multiselect("Which value means that they died first?", outcome_labels(column), **sets)
    roles = site.event.applied(column, roles)
    return roles if roles.positive or roles.above or roles.below else None


def ask_for_outcome(model: ScreeningModel) -> None:
    also = ", and which column says how long each was followed" if model.outcome.timing else ""
    st.info(f"Under 'Outcome in this file', say which column and which value mean that a patient has it{also}.")


def _ask_event(site: NewPatients, model: ScreeningModel, column: Column) -> Roles | None:
    """A published model does not know how any file records its outcome."""
    ask_event(column, site.event or EventAnswer.of(column, site.roles), partial(models.set_event, site), "site-event")
    roles = replace(site.roles, outcome=column.name)
    if roles.competing or roles.visits or roles.at_zero:
        unsaid = {"competing": (), "visits": None, "visit_time": None, "at_zero": None}
        st.button("Take back my answers on follow-up", on_click=act(models.set_roles, site, **unsaid))
    if model.outcome.timing and not roles.time:
        return None
    return site.event.applied(column, roles) if site.event else roles


def choose_comparators(site: NewPatients, table: Table) -> tuple[str, ...]:
    st.multiselect(
        "Compare with scores in use here, or with published models",
        [*table.names, *(key for key in library() if not table.find(key))],
        format_func=lambda name: name if table.find(name) else f"Published: {library()[name].name}",
        placeholder="Optional. The study's own are used, if this file has them",
        help="Points or a risk, in either direction.",
        **bind("site-compare", list(site.roles.compare), lambda new: models.set_roles(site, compare=tuple(new))),
    )
    return site.roles.compare


def choose_sampling(
    site: NewPatients, model: ScreeningModel, table: Table, roles: Roles, study: Study | None
) -> Roles | None:
    """The roles with how this file's patients were chosen; None while that is open."""
    roles = replace(
        roles, **{name: getattr(site.roles, name) for name in ("sampling", "prevalence", *Roles.DESIGN_COLUMNS)}
    )
    signs = sampling_signs(model, table, roles, study)
    question = signs.question
    with panel("How these patients were chosen", "site-sampling", "groups", expanded=signs.way != "everyone"):
        ask_how_chosen(table, signs, partial(models.set_roles, site), "site")
        ask_site(table, signs.roles.site, partial(models.set_roles, site), "site")
    if question and signs.way:
        st.info(literal(question.sentence), icon=":material/edit:")
    return None if question else roles


def _ask_time(site: NewPatients, trained: Timing, table: Table, is_trained: bool) -> None:
    fields = (
        ("time", "Follow-up ends at", table.names, trained.column, "Choose"),
        ("start", "Follow-up starts at", table.names, trained.start, "Only for dates"),
        ("time_unit", "Unit of the time", list(DAYS_IN), trained.unit, "As its header says"),
    )

    def sets(name: str, value: str | None) -> None:
        models.set_roles(site, **{name: value})

    for place, (name, label, options, before, hint) in zip(st.columns(len(fields)), fields, strict=True):
        bound = bind(f"site-{name}", getattr(site.roles, name), partial(sets, name))
        place.selectbox(
            label, options, None, placeholder=f"As before: {before or 'none'}" if is_trained else hint, **bound
        )


def _ask_stages(site: NewPatients, outcome: Outcome, column: Column) -> Roles | None:
    names, role = outcome.class_names, "classes" if outcome.chances_add_up else "stages"
    given = getattr(site.roles, role) or ("",) * len(names)

    def sets(at: int, labels: list[str]) -> None:
        models.set_roles(site, **{role: (*given[:at], ",".join(labels), *given[at + 1 :])})

    for at, name in enumerate(names):
        chosen = list(stage_labels(column, given[at])) if given[at] else []
        bound = bind(f"site-stage-{at}", chosen, partial(sets, at))
        st.multiselect(literal(f"This file's labels for {name}"), outcome_labels(column), **bound)
    named: dict[str, Any] = {role: given}
    return Roles(column.name, **named) if all(given) else None


def show_results(space: Workspace, model: ScreeningModel, validation: ExternalValidation) -> None:
    results = validation.questions[ask_question(space, model.outcome.question_names)].results
    results_views.lead(results, sentences.trust(results))
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_to_report(space, validation)
        st.caption(f"{enough_events(results)} [Change the file, or how it is read](#the-file-and-how-it-is-read)")
    views = ["Overview", "Calibration", "Subgroups", "Differences", "Update", "New marker", "Report"]
    view = tabs([name for name in views if name != "Calibration" or not model.is_score], "site-view")
    if view == "Overview":
        results_views.overview(results)
    elif view == "Calibration":
        results_views.calibration(results)
        show(performance.thousand(results))
    elif view == "Subgroups":
        results_views.site_by_site(results.sites)
        show(performance.subgroups(results))
    elif view == "Differences":
        show(cohort.shift(results))
    elif view == "Update":
        updating_views.update(space, validation)
    elif view == "New marker":
        updating_views.new_markers(space, validation)
    else:
        updating_views.report(space, validation)


def _offer_to_report(space: Workspace, validation: ExternalValidation) -> None:
    results = validation.results
    if space.study is None or results.fingerprint != space.study.fingerprint:
        return
    if any(each.key == results.key for each in own_validations(space.study)):
        st.caption("This result is in the report.")
    else:
        help = "The study keeps these patients' risks and outcomes, with no IDs, so that it can follow a new threshold."
        adds = act(study_actions.add_validation, space, validation)
        st.button("Add to the report", type="primary", help=help, on_click=adds)


def in_the_report(space: Workspace, study: Study) -> None:
    """The study's validations. Those of an earlier model or threshold are kept, but their figures are not shown."""
    own = own_validations(study)
    earlier = earlier_validations(study)
    if own:
        st.subheader("In the report")
    for results in own:
        _listed(space, results, f"AUC {sentences.estimate(results.performance.auc)}. Outcome: {results.outcome}.")
    if pooled := pooled_validations(study):
        st.subheader("All validations together")
        results_views.site_by_site(pooled)
    if earlier:
        with panel(f"{count(len(earlier), 'validation')} of an earlier model or threshold", "earlier-validations"):
            st.caption("Each comes back into the report if you go back to its model and threshold.")
            for results in earlier:
                _listed(space, results, f"{results.model.label}, with {results.threshold_rule.text}.")


def _listed(space: Workspace, results: ValidationResults, about: str) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        when = results.created[:16].replace("T", " ")
        st.markdown(literal(f"{results.source} ({count(results.rows, 'row')}, {when}): {about}"), width="stretch")
        st.button(
            "Remove",
            key=f"remove-{results.key}-{results.fingerprint}",
            on_click=act(study_actions.remove_validation, space, results),
        )
