import sys
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

import clinml
from clinml.base.extras import NETWORKS
from clinml.reporting.charts.exhibit import risk_text
from clinml.storage.library import Library
from clinml.study.cache import TableCache
from clinml.study.design.presets import PRESETS
from clinml.ui.actions import columns
from clinml.ui.navigation import PAGES
from clinml.ui.server.access import is_shared
from tests.support import ROOT, lightened, run


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr("clinml.ui.server.access.is_shared", lambda *_: False)
    return AppTest.from_file(ROOT / "app.py", default_timeout=120).run()


def go(app, name):
    app.switch_page(f"pages/{name}.py").run()
    return well(app)


def well(app):
    assert [element.value for element in (*app.exception, *app.error)] == []
    return app


def widget(widgets, label):
    return next(each for each in widgets if each.label == label)


@pytest.mark.parametrize(
    "name", [name for name in PAGES if name not in ("linked", "data", "studies", "plan", "published")]
)
def test_a_page_opened_too_early_says_what_to_do_and_links_there(app, name):
    go(app, name)
    assert app.info[0].value.startswith("First")
    assert app.get("page_link")


def test_a_study_is_planned_without_data_and_the_entries_are_kept(app):
    widget(go(app, "plan").number_input, "How many inputs?").set_value(28).run()
    widget(app.number_input, "Of 100 patients, how many have it?").set_value(32.5).run()
    widget(app.number_input, "The AUC that you expect").set_value(0.8).run()
    assert "at least 923 patients" in go(go(app, "data"), "plan").code[0].value


def test_an_untouched_preset_stays_itself_and_edits_are_kept(app):
    widget(app.button, "Use this sample").click().run()
    space = go(app, "design").session_state["workspace"]
    for name, preset in PRESETS.items():
        widget(app.selectbox, "Method").set_value(name).run()
        assert well(go(app, "design")) and space.recipe == preset.recipe
    widget(app.selectbox, "Method").set_value("feb-svm").run()
    widget(app.text_input, "Cost of errors (C)").set_value("2, 20").run()
    widget(app.multiselect, "Clinical ratios").set_value(["bmi", "tyg"]).run()
    go(go(app, "data"), "design")
    assert space.recipe.grid_of("classifier", "svm_rbf") == {"C": [2, 20], "gamma": [0.001, 0.01, 0.1, 1]}
    assert (space.recipe.ratios, space.recipe.name) == (("bmi+tyg",), "feb-svm, changed")


def test_without_the_networks_extra_the_design_page_names_the_command(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "optax", None)
    widget(app.button, "Use this sample").click().run()
    widget(go(app, "design").multiselect, "Classifier").set_value(["lstm", "lda"]).run()
    assert NETWORKS.command in app.warning[0].value
    assert not widget(app.button, "Train and test").disabled
    widget(app.multiselect, "Classifier").set_value(["lstm"]).run()
    assert widget(app.button, "Train and test").disabled


def test_a_unit_can_be_corrected_and_handed_back(app):
    widget(app.button, "Use this sample").click().run()
    for choice, unit in (("mmol/L", "mmol/L"), ("", "g/dL")):
        columns.edit(app.session_state["workspace"], "hemoglobin", "unit", choice)
        app.run()
        inputs = well(app).session_state["workspace"].cohort.inputs
        assert next(each.unit for each in inputs if each.name == "hemoglobin") == unit


def test_saved_studies_are_compared_reopened_and_marked_when_the_design_changes(app, study, forest_study, home):
    for each in (study, forest_study):
        Library(home).add(replace(each, cache=TableCache()))
    folders = [each.folder for each in Library(home).studies()]
    widget(go(app, "studies").multiselect, "Compare two").set_value(folders).run()
    widget(app.text_input, "New name").set_value("Renamed")
    widget(app.button, "Save the name").click().run()
    assert any("Renamed" in text.value for text in well(app).markdown)
    assert any("Side by side" in text.value for text in well(app).markdown)
    widget(app.button, "Open").click().run()
    for view in ("Calibration", "Threshold", "Subgroups", "Methods compared", "More checks"):
        go(app, "results").segmented_control[0].set_value(view).run()
        assert not any("changed after" in warning.value for warning in well(app).warning)
    widget(go(app, "design").number_input, "Seed").set_value(5).run()
    assert "design changed after" in go(app, "results").warning[0].value


@pytest.mark.parametrize(
    ("address", "hosts", "headers", "shared"),
    [
        ("127.0.0.1", ["localhost"], {"Host": "localhost:8501"}, False),
        (None, [], {}, True),  # Streamlit's own default: every interface
        ("0.0.0.0", ["localhost"], {"Host": "localhost:8501"}, True),
        ("127.0.0.1", ["clinml.example"], {"Host": "localhost"}, True),
        ("127.0.0.1", [], {"Host": "clinml.example"}, True),
        ("127.0.0.1", ["localhost"], {"Host": "localhost", "X-Real-IP": "127.0.0.2"}, True),
    ],
)
def test_any_sign_of_sharing_is_enough(address, hosts, headers, shared):
    assert is_shared(address, hosts, headers) == shared


@pytest.mark.parametrize("name", [name for name in PRESETS if not name.endswith("-comparison")])
def test_each_proposed_model_screens_from_the_form(app, cohort, home, name):
    study = run(cohort, lightened(PRESETS[name].recipe).changed(tune=False))
    Library(home).add(study)
    widget(go(app, "studies").button, "Open").click().run()
    go(app, "screen")
    typed = {"age": "81", "weight_kg": "49", "sbp": "142", "dbp": "70", "creatinine": "0.9"}
    model = clinml.screening_model(study)
    for each, label in zip(model.inputs, model.labels, strict=True):
        if each.name in typed and each in model.used_inputs:
            widget(app.text_input, label).set_value(typed[each.name])
    widget(app.button, "Screen this patient").click().run()
    risk = risk_text(clinml.screen_patient(model, typed).risk)
    assert any(f": {risk}" in element.proto.body for element in well(app).get("html"))


def test_the_unit_switch_leaves_a_weight_in_pounds(app, study, home):
    Library(home).add(replace(study))
    widget(go(app, "studies").button, "Open").click().run()
    widget(go(app, "screen").selectbox, "Unit of Weight").set_value("lb").run()
    for system, creatinine in (("SI", "umol/L"), ("Conventional", "mg/dL")):
        widget(app.radio, "Units on the lab slip").set_value(system).run()
        units = [widget(well(app).selectbox, f"Unit of {name}").value for name in ("Weight", "Creatinine")]
        assert units == ["lb", creatinine]


def test_a_header_with_the_wrong_unit_is_corrected_on_the_page(app):
    path = ROOT / "tests" / "cases" / "cells" / "wrong_header_unit.csv"
    app.file_uploader[0].upload(path.name, path.read_bytes()).run()
    next(button for button in well(app).button if button.key and button.key.startswith("ask-unit")).click().run()
    units = {each.input.analyte: each.input.unit for each in well(app).session_state["workspace"].inspection.columns}
    assert units["creatinine"] == "umol/L"
