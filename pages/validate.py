"""Test the model on another hospital's patients."""

from dataclasses import replace
from functools import partial

import streamlit as st

from clinml.screening import ScreeningModel
from clinml.screening.validation import ExternalValidation, validate_model
from clinml.ui import link, need_model, page, validation_views
from clinml.ui.actions import models, set_mapping
from clinml.ui.state import Workspace
from clinml.ui.widgets import answered, mapping_form, new_patients, say


def validated(space: Workspace, model: ScreeningModel) -> ExternalValidation | None:
    site = space.site
    table = new_patients(space, "site", site, "Upload another hospital's patients, with their outcomes")
    if table is None:
        say("The model is applied as it is. Columns are matched by name or by measurement, and units are converted.")
        return None
    roles = validation_views.choose_outcome(site, model, table)
    can_be_scored = mapping_form(model, table, site.mapping, partial(set_mapping, site), "site")
    if roles is None:
        validation_views.ask_for_outcome(model)
    if roles is None or not can_be_scored:
        return None
    study = None if space.other_model else space.study
    if (roles := validation_views.choose_sampling(site, model, table, roles, study)) is None:
        return None
    roles = replace(roles, compare=validation_views.choose_comparators(site, table))
    work = partial(validate_model, model, table, roles, study, mapping=site.mapping)
    given = (model.fingerprint, table, roles, site.mapping)
    return answered(space, "site", given, work, lambda settings: models.set_roles(site, **settings))


with page("validate") as space:
    model = need_model(space)
    top = st.container()
    heading = st.container()
    with st.container():
        validation = validated(space, model)
    if validation:
        heading.subheader("The file, and how it is read")
        with top:
            validation_views.show_results(space, model, validation)
    if space.study and not space.other_model:
        validation_views.in_the_report(space, space.study)
        link("report")
    else:
        link("screen")
