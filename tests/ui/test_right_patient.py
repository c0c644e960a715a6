"""Never the wrong patient, and never the wrong model."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import clinml
from clinml.evidence import own_validations
from clinml.evidence.explanation import importance
from clinml.reporting import study_document
from clinml.reporting.exhibits import explanation, patient
from clinml.ui.actions import models
from clinml.ui.actions import study as actions
from clinml.ui.state.patient import PatientState
from tests.data.outcome.test_stages import staged
from tests.support import ROOT, cli, cohort_of, followed, lightened, patients, quick, run, simulated, succeed
from tests.ui.test_handing_over import opened
from tests.ui.test_pages import app, go, well, widget  # noqa: F401
from tests.ui.test_workspace import tab, text_of, upload, wait


def model_of(*columns, frame=None):
    frame = patients(300) if frame is None else frame
    return clinml.screening_model(run(cohort_of(frame[[*columns, "dementia"]], "dementia")))


def fill(state, model, **values):
    state.follow(model)
    for each in model.inputs:
        if each.name in values:
            state.enter(each, values[each.name])


def test_no_value_waits_behind_another_model():
    first, second = model_of("age", "bun", "sbp"), model_of("age", "hdl")
    state = PatientState(reference="First")
    fill(state, first, age="90", bun="40", sbp="180")
    state.follow(second)
    assert state.text(second.inputs[0]) == "90"
    assert "Urea nitrogen (BUN), Systolic pressure" in state.notice
    state.set_reference("Second")
    fill(state, second, age="60", hdl="50")
    state.follow(first)
    assert (state.reference, state.screening(first).typed) == ("Second", {0: "60 years"})


@pytest.mark.parametrize(("converts", "expected"), [(False, ["6.4", "1.1"]), (True, ["2.2848", "97.24"])])
def test_a_switch_of_units_asks_and_treats_every_number_alike(converts, expected):
    model = model_of("bun", "creatinine")
    state = PatientState()
    fill(state, model, bun="6.4", creatinine="1.1")
    assert state.system_of(model) == "Conventional"
    state.choose_system("SI")
    state.screen(model)
    assert ([state.text(each) for each in model.inputs], state.result) == (["6.4", "1.1"], None)
    state.settle_system(model, converts)
    assert [float(state.text(each)) for each in model.inputs] == pytest.approx(list(map(float, expected)), rel=1e-3)
    assert [state.unit(each) for each in model.inputs] == ["mmol/L (as urea)", "umol/L"]


def test_the_most_useful_inputs_come_first():
    frame = simulated(600, signal=0).assign(
        x3=lambda frame: frame["x3"] + frame["y"], x1=lambda frame: frame["x1"] + frame["y"] / 2
    )
    assert clinml.screening_model(run(cohort_of(frame))).by_usefulness[:2] == [3, 1]


def test_sex_is_offered_in_words_once_its_code_is_known(app):  # noqa: F811
    frame = patients(300).assign(sex=lambda frame: (frame["sex"] == "Male").astype(int))
    models.use_model(app.session_state["workspace"], model_of("age", "sex", frame=frame))
    assert widget(go(app, "screen").selectbox, "Sex").disabled
    widget(app.selectbox, "Which code in the training file's 'sex' is for women?").set_value("0").run()
    sex = widget(well(app).selectbox, "Sex")
    assert (sex.options, sex.disabled) == (["Female", "Male"], False)


def test_the_researchers_words_reach_the_result_and_the_model_file(app, study, home, tmp_path):  # noqa: F811
    space = opened(app, study, home)
    models.set_words(space, space.model, "if_positive", "Book the memory clinic.")
    succeed("export", space.study.folder, "--out", tmp_path / "m.clinml", "--if-negative", "Repeat in a year.")
    model = clinml.load_model(tmp_path / "m.clinml")
    values = {"weight_kg": 50, "sbp": 130, "dbp": 70, "hdl": 50}
    steps = [patient.next_step(clinml.screen_patient(model, values | {"age": age})) for age in (99, 55)]
    assert (steps, model.fingerprint) == (["Book the memory clinic.", "Repeat in a year."], study.fingerprint)


def test_a_reload_keeps_this_tabs_own_work(app, study, model, home):  # noqa: F811
    space = opened(app, study, home)
    actions.design_on_panel(space, ["age", "sbp"])
    local = clinml.recalibrate(clinml.validate_model(model, clinml.read_table(patients(1000)[600:])))
    models.use_model(space, local)
    models.use_patients(space.site, upload(patients(50)))
    models.set_outcome(space.site, "dementia")
    go(app, "results").segmented_control[0].set_value("Threshold").run()
    assert "Screen does not use it" in text_of(app)
    other = AppTest.from_file(ROOT / "app.py", default_timeout=120).run()
    actions.open_folder(other.session_state["workspace"], space.study.folder)

    reloaded = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    reloaded.query_params["tab"] = space.tab
    again = reloaded.run().session_state["workspace"]
    assert (again.model, again.site, len(again.cohort.inputs)) == (local, space.site, 2)


def test_a_loaded_mapping_is_not_undone_by_a_field_of_the_old_one(app, model):  # noqa: F811
    space = app.session_state["workspace"]
    models.use_model(space, model)
    models.use_patients(space.batch, upload(patients(40).assign(creatinine=lambda frame: frame["creatinine"] * 88.4)))
    go(app, "screen").segmented_control[0].set_value("Many patients").run()
    saved = clinml.FileMapping(units={"creatinine": "umol/L"})
    field = widget(app.selectbox, "Unit of 'creatinine'")
    widget(app.file_uploader, "Load answers that you saved").upload("clinic.toml", saved.to_toml().encode()).run()
    assert space.batch.mapping == saved
    assert widget(app.selectbox, "Unit of 'creatinine'").key != field.key


def report_text(study):
    document = study_document(study, ["external", "limits", "tripod"])
    tables = (each.texts().to_csv() for each in document.exhibits if each.table is not None)
    return " ".join([*(each.text for section in document.sections for each in section.paragraphs), *tables])


@pytest.mark.parametrize(
    ("frame", "roles"),
    [
        (simulated(700).assign(sex=["F", "M"] * 350, score=np.arange(700) % 7), {"compare": ("score",)}),
        (followed(700)[0].rename(columns={"status": "y"}), {"time": "years", "horizon": 5, "competing": 2}),
        (staged(700), {"stages": tuple(staged(700)["y"].value_counts().index[:3])}),
    ],
    ids=["yes-no", "by-horizon", "stages"],
)
def test_a_validation_follows_the_threshold(frame, roles, home):
    study = run(cohort_of(frame[:400], **roles))
    clinml.save_study(study, home / "study")
    space, site = tab(home, home / "study"), clinml.read_table(frame[400:])
    actions.add_validation(space, clinml.validate_model(space.model, site, study=study))
    space = tab(home, home / "study")
    actions.use_threshold(space, space.recipe.threshold.changed(rule="risk", value=0.4))
    (kept,) = own_validations(clinml.load_study(home / "study"))
    fresh = clinml.validate_model(space.model, site, study=study).results
    assert (kept.threshold, replace(kept, created=fresh.created).to_dict()) == (0.4, fresh.to_dict())
    actions.remove_validation(space, kept)
    assert not list(home.rglob("validation-*"))


def test_the_report_tells_of_a_recalibration_and_of_an_earlier_validation(app, study, home):  # noqa: F811
    space = opened(app, study, home)
    validation = clinml.validate_model(space.model, clinml.read_table(patients(1000)[600:]))
    local = clinml.recalibrate(validation)
    models.use_recalibrated(space, validation, local)
    text = report_text(space.study)
    assert (local.fingerprint in text, "updating" in text.replace("Model updating", "")) == (True, False)
    text = report_text(clinml.with_threshold(space.study, "risk", 0.4))
    assert ("An earlier model or threshold" in text, "no external validation" in text) == (True, False)


def test_the_ablation_is_of_the_pick(cohort):
    study = run(cohort, quick(classifier=["lda", "naive_bayes"], resampler=["none", "smote"]))
    for name in (name for name in study.finished if "smote" in name and name != study.chosen):
        assert clinml.study_results(clinml.with_candidate(study, name)).comparison.ablation[0].name == name


def test_a_category_with_two_gaps_is_not_called_missing():
    frame = simulated(300).assign(smoker=[{0: "pipe", 1: "cigars"}.get(row % 16, "never") for row in range(300)])
    frame.loc[[2, 3], "smoker"] = None
    recipe = lightened(quick(classifier="extra_trees", imputer="mean", validation={"scheme": "nested"}))
    values = importance.shap_values(run(cohort_of(frame), recipe))
    clouds = explanation.shap_beeswarm(values[values["feature"].str.contains("smoker")]).chart.layers[1:]
    assert sum(len(cloud.x) for cloud in clouds if "missing" in cloud.name) <= 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x0": lambda frame: frame["x0"] - 20}, "Every value of 'x0' is outside the model's range"),
        ({"smoker": ["ja-ish", "nix"] * 10}, "No label of 'smoker' is known"),
    ],
)
def test_a_column_that_is_strange_throughout_is_asked_about(change, message, tmp_path):
    frame = simulated().assign(smoker=["never", "former"] * 100)
    clinml.export_model(clinml.screening_model(run(cohort_of(frame))), tmp_path / "m.clinml")
    frame[:20].assign(**change).to_csv(tmp_path / "new.csv", index=False)
    given = (tmp_path / "m.clinml", tmp_path / "new.csv", "--out")
    assert message in cli("screen", *given, tmp_path / "risks.csv")[2]
    assert "as it is" not in succeed("mapping", *given, tmp_path / "mapping.toml")


def test_a_batch_names_its_model_and_keeps_its_semicolons(app, model, tmp_path):  # noqa: F811
    patients(30).assign(remark="a; b, c").to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    screened, file = clinml.screen_table(model, clinml.read_table(tmp_path / "new.csv")), io.BytesIO()
    screened.write_csv(file)
    back = pd.read_csv(io.BytesIO(file.getvalue()), sep=";", decimal=",")
    np.testing.assert_allclose(back[["risk", "threshold"]], np.c_[screened.risk, np.full(30, model.threshold)])
    assert (set(back["model"]), set(back["remark"])) == ({model.fingerprint}, {"a; b, c"})

    space = app.session_state["workspace"]
    models.use_model(space, model)
    models.use_patients(space.batch, upload(patients(30).assign(age=["old", *[70] * 29])))
    go(app, "screen").segmented_control[0].set_value("Many patients").run()
    wait(space.jobs["batch"][1])
    assert patient.in_use(model) in text_of(app.run())
    assert app.dataframe[0].proto.HasField("placeholder")  # which is empty, where Streamlit's own is 'None'
    assert model.fingerprint in widget(app.get("download_button"), "Results (CSV)").key
