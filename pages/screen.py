"""Screen one patient, or many."""

from clinml.ui.model_source import need_model
from clinml.ui.screen_views import many_patients, one_patient
from clinml.ui.shell import page
from clinml.ui.widgets import tabs

with page("screen") as space:
    model = need_model(space)
    view = tabs(["One patient", "Many patients"], "screen-view")
    (one_patient if view == "One patient" else many_patients)(space, model)
