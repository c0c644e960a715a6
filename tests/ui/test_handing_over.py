"""What reaches a ward or a colleague: the card, the form, a recalibrated model and the repeat script."""

import io
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import clinml
from clinml.data.columns.inputs import Input, display_names
from clinml.data.origin import Origin
from clinml.export.forms import export_bytes
from clinml.reporting.exhibits import patient, printed
from clinml.reporting.narrative.repeat import repeat_script
from clinml.storage.library import Library
from clinml.study.cache import TableCache
from clinml.ui.actions import models
from clinml.ui.actions import study as actions
from clinml.ui.state.patient import PatientState
from tests.support import SAMPLE, cohort_of, quick, run, simulated
from tests.ui.test_pages import app, go  # noqa: F401

DEFINITION = """
patients = { file = "p.csv", id = "id", index = 0, age = "age" }
include = { min_age = 65, exclude = ["cancer"] }
diagnoses = [{ file = "d.csv", id = "id", time = "day", code = "code" }]
outcome = { file = "d.csv", id = "id", time = "day", code = "code", codes = ["stroke"] }
"""


@pytest.fixture(scope="module")
def card_study():
    """Trained in µmol/L, with an input that the card leaves out."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"creatinine (µmol/L)": random.integers(50, 160, 600), "had_htn": random.integers(0, 2, 600)})
    odds = 0.05 * (frame["creatinine (µmol/L)"] - 120) + 1.5 * frame["had_htn"]
    frame = frame.assign(noise=random.normal(size=600), y=(random.logistic(size=600) < odds).astype(int))
    return run(cohort_of(frame), quick(classifier="points", parameters={"classifier": {"points": {"max_inputs": 2}}}))


@pytest.fixture(scope="module")
def card(card_study):
    return clinml.screening_model(card_study)


def opened(page, study, home):
    saved = replace(study, cache=TableCache())
    Library(home).add(saved)
    space = page.session_state["workspace"]
    actions.open_folder(space, saved.folder)
    return space


def test_a_change_of_units_keeps_a_value_in_its_band(card):
    creatinine, had_htn, _ = card.inputs
    for value in range(50, 160, 5):
        totals = []
        state = PatientState()
        state.enter(creatinine, str(value))
        state.enter(had_htn, "1")
        for system in ("SI", "Conventional"):
            state.choose_system(system)
            state.settle_system(card, converts=True)
            state.screen(card)
            totals.append(card.points(state.result.row[None])[0])
        assert totals[0] == totals[1], value


def test_a_full_form_has_no_reason_for_tests_not_entered_and_says_yes(card):
    result = clinml.screen_patient(card, {"creatinine (µmol/L)": 120, "had_htn": "1"})
    start, reasons = result.reasons
    assert sorted(reasons["value"]) == ["120 µmol/L", "Yes"]
    assert start + reasons["effect"].sum() == pytest.approx(result.risk)


def test_the_card_is_one_page_with_every_line(card, model):
    (page,) = PdfReader(io.BytesIO(export_bytes(card, "pdf"))).pages
    text = page.extract_text()
    points, risks = (each.texts() for each in printed.in_full(card))
    assert all(cell in text for cell in (*points["Value"], *risks["Risk"]))
    assert "Creatinine 50 to 160" in " ".join(text.split())
    with pytest.raises(clinml.ClinmlError, match="--preset points"):
        export_bytes(model, "pdf")


def test_a_card_of_synthetic_patients_says_so():
    cohort = clinml.make_cohort(clinml.read_table(SAMPLE), clinml.Roles("dementia"))
    model = clinml.screening_model(run(cohort, quick(classifier="equation")))
    assert "rests on synthetic patients" in PdfReader(io.BytesIO(export_bytes(model, "pdf"))).pages[0].extract_text()


def test_the_results_page_never_cuts_a_card_short(app, card_study, home):  # noqa: F811
    opened(app, card_study, home)
    go(app, "results").segmented_control[0].set_value("The model").run()
    sheets = [each.proto.body for each in app.get("html") if "<table>" in each.proto.body]
    assert [each.startswith('<div class="sheet whole"') for each in sheets] == [True, True]


def test_the_form_and_the_calculator_say_whom_the_model_is_for(app, card):  # noqa: F811
    linked = replace(card, origin=Origin(DEFINITION, 600))
    expected = ["only for patients with age >= 65.", "not for patients who have already had stroke or cancer."]
    assert all(words in " ".join(patient.scope(linked)) for words in expected)
    assert expected[1] in export_bytes(linked, "html").decode()
    models.use_model(app.session_state["workspace"], linked)
    assert any("already had stroke" in each.value for each in go(app, "screen").caption)


def test_a_mean_is_not_asked_for_as_one_result():
    assert display_names([Input("creatinine_mean (mg/dL)", analyte="creatinine", unit="mg/dL")]) == ["Creatinine, mean"]


def test_the_script_repeats_a_validation_with_its_mapping(tmp_path, monkeypatch, capsys):
    simulated().to_csv(tmp_path / "here.csv", index=False)
    simulated(seed=1).rename(columns={"x0": "first", "y": "ill"}).to_csv(tmp_path / "there.csv", index=False)
    study = run(clinml.make_cohort(clinml.read_table(tmp_path / "here.csv"), clinml.Roles("y")))
    site = clinml.read_table(tmp_path / "there.csv")
    mapping = clinml.FileMapping(columns={"first": "x0"})
    validation = clinml.validate_model(clinml.screening_model(study), site, clinml.Roles("ill"), study, mapping=mapping)
    script = repeat_script(replace(study, validations=(validation.results,)))

    monkeypatch.setattr(sys, "argv", ["repeat.py", str(tmp_path / "absent.csv")])
    with pytest.raises(SystemExit, match="holds no data"):
        exec(script, {})
    monkeypatch.setattr(sys, "argv", ["repeat.py", str(tmp_path / "here.csv")])
    monkeypatch.setattr(clinml, "run_study", partial(clinml.run_study, workers=clinml.Workers(1)))
    exec(script, {})
    lines = capsys.readouterr().out.splitlines()
    assert f"there.csv: AUC {validation.results.performance.auc.value}" in lines
    assert f"there.csv, recalibrated: brier {clinml.recalibrate(validation).evidence.performance.brier.value}" in lines
