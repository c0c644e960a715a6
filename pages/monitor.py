"""Check whether the model in use is still right."""

from functools import partial
from typing import Any

import streamlit as st

from clinml.base import Progress
from clinml.data import Roles
from clinml.reporting import monitoring_document
from clinml.reporting.charts import EVENT, NO_EVENT
from clinml.reporting.exhibits import monitoring
from clinml.reporting.writers import document_bytes
from clinml.screening import ScreeningModel, dated_table, extract_inputs
from clinml.screening.monitoring import Monitoring, date_columns, monitor_model
from clinml.ui import link, need_model, page, validation_views
from clinml.ui.actions import linked, models, set_mapping
from clinml.ui.screen import choose_files
from clinml.ui.state import Workspace
from clinml.ui.widgets import (
    answer,
    answered,
    bind,
    bullets,
    download,
    file_stem,
    mapping_form,
    new_patients,
    panel,
    say,
    show,
    show_findings,
    tabs,
)


def from_linked_files(space: Workspace, model: ScreeningModel) -> Monitoring | None:
    todays, on = space.batch.linked, space.monitored.screened_on
    files = choose_files(space, model, bind("screened-on", on, partial(setattr, space.monitored, "screened_on")))
    say(
        "Give today's export, and a day on which you screened, such as a year ago. Each patient's risk on that day "
        "is set against what has happened since. Unless the files say when a patient left, all count as followed."
    )
    if files is None or on is None:
        return None

    def work(progress: Progress) -> Monitoring:
        given: dict[str, Any] = {"answers": todays.answers, "confined": files.confined, "followed": True}
        table = dated_table(extract_inputs(model, files.place, on, progress, **given))
        return monitor_model(model, table, study=None if space.other_model else space.study, progress=progress)

    return answered(space, "monitored-files", (model, todays, on), work, partial(linked.answer_for_today, space))


def from_table(space: Workspace, model: ScreeningModel) -> Monitoring | None:
    clinic = space.monitored
    table = new_patients(space, "monitored", clinic, "Upload the patients screened so far, each with the date")
    if table is None:
        say("It needs each patient's inputs and the day of screening. Add their outcomes as those arrive.")
        return None
    possible = space.memo(
        "dates", (model, table, clinic.roles), lambda: date_columns(table, model.outcome, clinic.roles)
    )
    date = clinic.date or (possible[0] if len(possible) == 1 else None)
    with st.container(horizontal=True):
        dated = bind("monitored-date", date, partial(setattr, clinic, "date"))
        st.selectbox("Day of screening", table.names, None, width=300, **dated)
        st.radio("By", ["quarter", "month"], horizontal=True, **bind("by", clinic.by, partial(setattr, clinic, "by")))
    roles = validation_views.choose_outcome(clinic, model, table, is_needed=False)
    can_be_scored = mapping_form(
        model, table, clinic.mapping, partial(set_mapping, clinic), "monitored", any_scale=True
    )
    if date is None:
        st.info("Say which column has the day on which each patient was screened.")
    elif roles is None and table.find(clinic.outcome or model.outcome.column):
        validation_views.ask_for_outcome(model)
    elif can_be_scored:
        given = (table, date, clinic.by, roles or Roles())
        work = partial(monitor_model, model, *given, None if space.other_model else space.study, mapping=clinic.mapping)
        depends_on = (model.fingerprint, *given, clinic.mapping)
        return answered(space, "monitored", depends_on, work, lambda settings: models.set_roles(clinic, **settings))
    return None


with page("monitor") as space:
    model = need_model(space)
    top = st.container()
    with st.container():
        views = {"Linked files": from_linked_files, "One table": from_table}
        is_linked = model.origin and model.origin.definition
        watched = views[tabs(list(views), "monitor-view") if is_linked else "One table"](space, model)
    if watched:
        with top:
            answer(monitoring.verdict(watched), NO_EVENT if watched.verdict == "holds" else EVENT)
            st.markdown(bullets(monitoring.grounds(model, watched)))
            say(monitoring.advice(watched))
            document = monitoring_document(model, watched)
            download("Report (PDF)", f"check-{file_stem(model)}.pdf", partial(document_bytes, document, "pdf"))
            show_findings(watched.findings)
            with panel("The figures, period by period", "monitor-figures", "monitoring"):
                show(monitoring.periods(model, watched))
                show(monitoring.shares(model, watched), monitoring.observed_expected(watched))
                show(monitoring.inputs(model, watched))
    if watched and watched.verdict == "recalibrate":
        link("validate", "Update it under Another hospital")
    else:
        link("screen", "Screen a patient")
