"""Test the model on another hospital's patients."""

from functools import partial

import streamlit as st

from clinml.data.roles import Roles
from clinml.reporting import sentences
from clinml.reporting.exhibits import cohort, performance
from clinml.screening.external import validate_model
from clinml.screening.recalibration import recalibrate
from clinml.ui import results_views
from clinml.ui.data_roles import define_event, position
from clinml.ui.model_source import need_model, offer_export
from clinml.ui.navigation import link
from clinml.ui.reading import new_patients, state_units
from clinml.ui.shell import page
from clinml.ui.text import say
from clinml.ui.waiting import computed, job_key
from clinml.ui.widgets import show, tabs

with page("validate") as space:
    model = need_model(space)
    study = None if space.model else space.study
    top = st.container()
    table = new_patients(space, "site", "Upload another hospital's patients, with their outcomes")
    if table is None:
        say("The model is applied as it is. Columns are matched by name or by measurement, and units are converted.")
        for earlier in study.own_validations if study else []:
            say(f"In the report: {earlier.source}, with AUC {sentences.estimate(earlier.performance.auc)}.")
        st.stop()

    usual = table.find(model.outcome.column)
    with st.expander("Outcome in this file", expanded=usual is None, icon=":material/flag:"):
        name = st.selectbox("Outcome column", table.names, position(table.names, usual and usual.name))
        is_same = name is None or st.toggle("It is coded as in training", usual is not None)
        event = {} if is_same or name is None else define_event(table[name], Roles(), space.key("site", name))
    units, female = state_units(space, "site", model, table)
    if name is None or not (is_same or any(event.values())):
        top.info(
            "Say which column holds the outcome in this file, and which of its values are positive.",
            icon=":material/edit:",
        )
        st.stop()
    roles = Roles(name, **event, units=units, female=female)
    key = job_key(space, "site", model, table, roles)
    validation = computed(space, key, partial(validate_model, model, table, roles, study))
    if validation is None:
        st.stop()

    results = validation.results
    if study and results not in study.validations:
        study.validations = (*(each for each in study.validations if each.source != table.source), results)
        space.save_change(study)
    with top:
        results_views.lead(results)
    view = tabs(["Overview", "Calibration", "Subgroups", "Differences", "Recalibrate"], "site-view")
    if view == "Overview":
        results_views.overview(results)
    elif view == "Calibration":
        results_views.calibration(results)
        show(performance.thousand(results))
    elif view == "Subgroups":
        show(performance.subgroups(results))
    elif view == "Differences":
        show(cohort.shift(results))
    else:
        updated = space.memo("recalibrated", validation, partial(recalibrate, validation))
        say("Recalibration keeps the ranking, and learns the risks and the threshold anew from these patients.")
        say(f"Cross-validated here: {sentences.headline(updated.evidence.performance)}")
        show(performance.metrics(updated.evidence.performance))
        offer_export(space, updated, "recalibrated.clinml")
    link("report")
