"""The question on how patients were chosen, from the Data page to another hospital."""

import numpy as np

from clinml.storage import Upload
from clinml.ui.actions import data, design, models, training
from tests.support import quick, simulated
from tests.ui.test_pages import app, go, well, widget  # noqa: F401
from tests.ui.test_workspace import text_of, wait

CHOSEN = "How were these patients chosen?"
SHARE = "Of 100 patients where you will screen, how many have it?"


def upload(frame):
    return Upload("chosen.csv", frame.to_csv(index=False).encode())


def test_an_answer_shows_among_the_inputs_and_is_changed_there(app):  # noqa: F811
    space = app.session_state["workspace"]
    data.upload(space, upload(simulated(200, inputs=1, signal=2).assign(age=np.arange(200) % 40 + 40)))
    data.set_outcome(space, "y")
    app.session_state["panel-inputs"] = True
    assert "You can train now" in text_of(app.run())
    widget(app.button, "No, it came later").click().run()
    app.session_state["panel-inputs"] = True
    assert not widget(well(app.run()).checkbox, "x0").value
    widget(app.checkbox, "x0").check().run()
    assert (space.roles.keep, space.roles.exclude, space.inspection.questions) == (("x0",), (), [])


def test_the_answer_on_shared_ids_is_taken_back(app):  # noqa: F811
    space = app.session_state["workspace"]
    data.upload(space, upload(simulated(180).assign(id=np.arange(180) % 60, hospital=np.arange(180) // 60 + 1)))
    data.set_outcome(space, "y")
    data.set_roles(space, shared_ids="same")
    widget(app.run().button, "Take back").click().run()
    assert space.roles.shared_ids is None


def test_chosen_cases_from_several_hospitals(app):  # noqa: F811
    space = app.session_state["workspace"]
    data.upload(space, upload(simulated(360, events=0.5).assign(hospital=np.arange(360) % 4 + 1)))
    data.set_outcome(space, "y")
    data.set_roles(space, known="all")
    assert widget(well(app.run()).radio, CHOSEN).value is None
    widget(app.radio, CHOSEN).set_value("cases").run()
    assert not app.success
    widget(app.number_input, SHARE).set_value(6).run()
    assert well(app).success
    design.use_recipe(space, quick(validation={}))
    assert go(app, "design").toggle[0].value
    training.start(space)
    wait(space.training)
    assert "6 in 100" in text_of(go(app, "results"))
    assert "new hospital" in text_of(app)
    widget(app.button_group, "View").set_value("Threshold").run()
    widget(app.number_input, SHARE).set_value(20).run()
    assert space.study.prevalence == 0.06
    widget(app.button, "Adapt the model to my clinic").click().run()
    assert (space.roles.prevalence, space.study_has_this_design) == (0.2, True)

    models.use_patients(space.site, upload(simulated(200, events=0.5, seed=1)))
    assert widget(go(app, "validate").radio, CHOSEN).value is None
