"""The definition and the flow stay with a study, and build the inputs of new patients."""

import datetime
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import clinml
from clinml.data.columns import display_names
from clinml.extract.layouts import outcome_entries
from clinml.reporting.document import study_document
from clinml.reporting.narrative.repeat import repeat_command, repeat_script
from clinml.screening import screen_extraction
from clinml.storage import Upload
from clinml.ui.actions import data, linked, models
from clinml.ui.linked.source import drafted
from clinml.ui.state.workspace import Visitor, Workspace
from tests.export.test_passed_on import readable
from tests.extract import hospital
from tests.extract.hospital import INDEX, Hospital
from tests.reporting.test_reports import HOSTILE
from tests.support import ROOT, cli, codes, patients, run, succeed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    succeed("sample", "linked", "--out", folder / "files")
    succeed("extract", folder / "files" / "definition.toml", "--out", folder / "table.csv")
    roles = replace(clinml.extract_table(folder / "files" / "definition.toml").roles, where=("age >= 65",))
    clinml.save_study(run(clinml.make_cohort(clinml.read_table(folder / "table.csv"), roles)), folder / "study")
    clinml.export_model(clinml.load_model(folder / "study"), folder / "model.clinml")
    return folder


def test_the_study_and_its_report_have_the_definition_and_the_flow(folder):
    study = clinml.load_study(folder / "study")
    table = pd.read_csv(folder / "table.csv")
    assert clinml.Definition.read(folder / "study" / "definition.toml") == clinml.Definition.read(
        folder / "files" / "definition.toml"
    )
    exhibits = {each.key: each.table for each in study_document(study, ["patients", "repeat"]).exhibits}
    flow = dict(exhibits["flow"].to_numpy())
    assert flow["Patients in the linked files"] == 1200
    assert flow["Did not meet: age >= 65"] == (table["age"] < 65).sum()
    assert flow["Patients analysed"] == 1200 - flow["Not eligible"] == len(study.cohort)
    assert 'index = "index_date"' in exhibits["definition"].iloc[0, 0]
    assert '--where "age >= 65"' in repeat_command(study)
    assert study.cohort.is_synthetic


def test_the_repeat_script_starts_from_the_linked_files(folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["repeat.py", str(folder / "files")])
    script = repeat_script(clinml.load_study(folder / "study"))
    exec(script[: script.index("study = clinml.run_study")], {})
    assert capsys.readouterr().err == ""


def test_a_changed_table_loses_its_origin(folder, tmp_path):
    (tmp_path / "t.csv").write_bytes((folder / "table.csv").read_bytes().rpartition(b'\n"')[0])
    (tmp_path / "t.csv.origin.json").write_bytes((folder / "table.csv.origin.json").read_bytes())
    table = clinml.read_table(tmp_path / "t.csv")
    assert (table.origin, "origin-outdated" in codes(table.findings)) == (None, True)


def test_new_patients_get_the_training_inputs_in_the_training_units(folder, tmp_path):
    """Their files have no follow-up, only SI creatinine, and no sodium."""
    people = pd.read_csv(folder / "files" / "patients.csv")[:40]
    people.drop(columns=["last_contact", "death_date"]).to_csv(tmp_path / "patients.csv", index=False)
    pd.read_csv(folder / "files" / "diagnoses.csv").to_csv(tmp_path / "diagnoses.csv", index=False)
    labs = pd.read_csv(folder / "files" / "labs.csv").query("test != 'Sodium'")
    is_conventional = (labs["test"] == "Creatinine") & (labs["unit"] == "mg/dL")
    labs.loc[is_conventional, "value"] *= 88.4
    labs.loc[is_conventional, "unit"] = "umol/L"
    labs.to_csv(tmp_path / "labs.csv", index=False)
    assert "'Sodium'" in succeed(
        "extract", tmp_path, "--for", folder / "model.clinml", "--own-index", "--out", tmp_path / "new.csv"
    )
    new = pd.read_csv(tmp_path / "new.csv", index_col=0)
    trained = pd.read_csv(folder / "table.csv", index_col=0).drop(columns=["outcome", "follow_up_days"])
    both = trained.index.intersection(new.index)
    assert (len(both) > 30, set(new.columns)) == (True, set(trained.columns))
    expected = trained.loc[both].assign(Sodium=np.nan)
    pd.testing.assert_frame_equal(new.loc[both, trained.columns], expected, rtol=1e-3)
    succeed("screen", folder / "model.clinml", tmp_path / "new.csv", "--out", tmp_path / "risks.csv")
    assert pd.read_csv(tmp_path / "risks.csv")["risk"].notna().sum() > 30


def test_on_a_later_day_the_dead_and_the_diagnosed_are_left_out(folder):
    day = datetime.date(2017, 1, 1)
    new = clinml.extract_inputs(clinml.load_model(folder / "study"), folder / "files", day).frame
    people = pd.read_csv(folder / "files" / "patients.csv")
    cases = pd.read_csv(folder / "files" / "diagnoses.csv").query("icd10 in ('G30.9', 'F01.9', 'F03')")
    gone = {*people["patient_id"][people["death_date"] <= str(day)], *cases["patient_id"][cases["date"] <= str(day)]}
    assert set(new["patient_id"]) == set(people["patient_id"]) - gone


def test_new_patients_are_taken_as_of_today(folder, tmp_path):
    said = succeed("extract", folder / "files", "--for", folder / "model.clinml", "--out", tmp_path / "new.csv")
    people = pd.read_csv(folder / "files" / "patients.csv", index_col=0)
    assert people.loc[pd.read_csv(tmp_path / "new.csv")["patient_id"], "death_date"].isna().all()
    assert ("as of today" in said, "days before the day of screening" in said) == (True, True)


def test_a_later_export_checks_the_model_on_patients_whom_the_study_had_too(folder):
    given = ("monitor", folder / "study", folder / "files")
    assert "--on YYYY-MM-DD" in cli(*given)[2]
    (period,) = json.loads(succeed(*given, "--on", "2018-01-01", "--json"))["periods"]
    assert (period["name"], period["outcomes"]["patients"] > 500) == ("2018 Q1", True)


def test_a_check_follows_everyone_to_the_export_and_not_to_their_last_encounter(tmp_path):
    own = Hospital.make(90)
    hospital.fhir(own, tmp_path)
    extraction = hospital.extracted(tmp_path, INDEX.date())[1]
    model = clinml.screening_model(run(clinml.make_cohort(extraction.table(), replace(extraction.roles, known="all"))))
    hospital.fhir(replace(own, patients=own.patients.assign(end=INDEX + pd.Timedelta(days=30))), tmp_path)
    frame = clinml.extract_inputs(model, tmp_path, INDEX.date(), followed=True).frame
    assert frame.query("outcome == 0")["follow_up_days"].min() > 1300
    assert (frame["outcome"] == 1).sum() == 30


def test_the_words_of_fhir_files_stay_text_and_no_id_is_passed_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, typst, formula, _ = HOSTILE
    own = Hospital.make(90)
    text = json.dumps(hospital.resources(own)).replace("Creatinine", formula).replace("2160-0", "local-1")
    text = text.replace("Albumin", image).replace("1751-7", "local-2").replace("Alzheimer's disease", typst)
    Path("files").mkdir()
    hospital.write_ndjson(json.loads(re.sub(r'(": "|Patient/)(10\d\d)"', r'\1=QZ\2"', text)), Path("files"))
    definition = clinml.suggest_definition("files", on=INDEX.date()).definition
    ending = {"codes": ["26929004"], "name": typst, "follow_up_end": "last record"}
    extraction = clinml.extract_table(definition.changed(outcome=ending), "files")
    study = run(clinml.make_cohort(extraction.table(), replace(extraction.roles, known="all")))
    clinml.save_study(study, "s")
    for name in ("report.html", "report.py"):
        succeed("report", "s", "--out", name, "--section", "patients", "--section", "repeat")
    for name in ("model.clinml", "model.html"):
        succeed("export", "s", "--out", name)
    succeed("monitor", "s", "files", "--on", "2018-03-01", "--out", "check.html")
    assert [path.name for path in Path().glob("*.*") if "QZ10" in readable(path)] == []
    assert {image in readable(path) for path in Path().glob("*.html")} == {False}
    compile(Path("report.py").read_text(), "report.py", "exec")
    succeed("extract", "files", "--for", "s", "--on", "2016-06-01", "--out", "new.csv")
    for form in ("pdf", "csv", "xlsx"):
        succeed("screen", "s", "new.csv", "--top", 5, "--out", f"week.{form}")
    assert ("=QZ10" in readable(Path("week.pdf")), "<f>" in readable(Path("week.xlsx"))) == (True, False)
    assert not re.search(r'(^|,)"?=', Path("new.csv").read_text() + Path("week.csv").read_text(), re.MULTILINE)


def test_each_patient_in_renamed_files_has_a_risk_or_a_reason(folder, tmp_path):
    for old, new in {"patients": "list", "labs": "results_2017", "diagnoses": "Diagnoses"}.items():
        (tmp_path / f"{new}.csv").write_bytes((folder / "files" / f"{old}.csv").read_bytes())
    model = clinml.load_model(folder / "model.clinml")
    extraction = clinml.extract_inputs(model, tmp_path, datetime.date(2016, 1, 1))
    results = screen_extraction(model, extraction).frame().set_index("patient_id")
    people = pd.read_csv(tmp_path / "list.csv", index_col=0)
    cases = pd.read_csv(tmp_path / "Diagnoses.csv").query("icd10 in ('G30.9', 'F01.9', 'F03') and date <= '2016-01-01'")
    dead = people.index[people["death_date"] <= "2016-01-01"].difference(cases["patient_id"])
    assert (results.index.tolist(), set(results["as_of"])) == (people.index.tolist(), {"2016-01-01"})
    assert set(results.loc[cases["patient_id"], "note"]) == {"Already has the outcome."}
    assert set(results.loc[dead, "note"]) == {"Has died."}
    alone = clinml.screen_table(model, extraction.table()).frame().set_index("patient_id")["risk"]
    pd.testing.assert_series_equal(results["risk"].dropna(), alone.dropna())
    assert "Had heart failure" in display_names(model.inputs)


def test_choices_outlast_other_files_and_a_saved_table_keeps_its_origin(folder):
    space = Workspace(Visitor(None))
    files = {path.name: path.read_bytes() for path in (folder / "files").glob("*.csv")}

    def now():
        state = space.linked
        return state.revisions.applied(
            drafted(state.files, state.kinds, state.saved, None, clinml.Progress()).suggestion
        )

    linked.add_files(space, files)
    draft = now()
    stroke = next(
        each for each in outcome_entries(draft, space.linked.files.folder, clinml.Progress()) if each.code == "stroke"
    )
    linked.set_outcome(space.linked, [], stroke, True)
    linked.answer(space.linked, draft, {"measurements.1.lookback_days": 90, "outcome.gap_days": 30})
    chosen = now().definition
    linked.remove_file(space.linked, "labs.csv")
    assert now().definition == chosen.changed(measurements=())
    linked.add_files(space, {"labs.csv": files["labs.csv"]})
    assert (now().definition, chosen.measurements[0].lookback_days, chosen.outcome.gap_days) == (chosen, 90, 30)
    linked.clear(space)
    linked.add_files(space, {"stroke.toml": chosen.with_files("/old/place/{}".format).to_toml().encode()})
    linked.add_files(space, files)
    assert now().definition == chosen
    extraction = clinml.extract_table(chosen, space.linked.files.folder)
    data.upload(space, Upload("renamed.csv", linked.saved_table(space, extraction)))
    assert (extraction.name, space.roles, space.table.origin.definition) == (
        "stroke",
        extraction.roles,
        chosen.to_toml(),
    )


def test_another_look_back_and_an_output_over_an_input_are_refused(folder):
    files = folder / "files"
    (files / "other.toml").write_text((files / "definition.toml").read_text().replace("730", "30"))
    status, _, error = cli("extract", files / "other.toml", "--for", folder / "study", "--out", folder / "new.csv")
    assert (status, "lookback_days" in error) == (2, True)
    status, _, error = cli("extract", files / "definition.toml", "--out", files / "labs.csv")
    assert (status, "would be lost" in error) == (2, True)


def test_a_patient_whom_the_study_would_have_left_out_gets_a_note(tmp_path):
    frame = patients()
    study = run(clinml.make_cohort(clinml.read_table(frame), clinml.Roles("dementia", where=["sex = F"])))
    clinml.export_model(clinml.screening_model(study), tmp_path / "women.clinml")
    model = clinml.load_model(tmp_path / "women.clinml")

    def noted(new):
        return [
            "only for patients with sex = F" in each
            for each in clinml.screen_table(model, clinml.read_table(new)).notes
        ]

    is_male = frame["sex"].str.startswith("M", na=False)
    assert noted(frame) == is_male.tolist()
    assert set(noted(frame[is_male])) == {True}
    assert set(noted(frame.drop(columns="sex"))) == {False}


def test_row_filters_keep_the_rows_numbers():
    frame = patients()
    cohort = clinml.make_cohort(clinml.read_table(frame), clinml.Roles("dementia", where=["age 65 or more", "sex = f"]))
    is_old = (frame["age"] >= 65).to_numpy()
    is_female = frame["sex"].str.startswith("F", na=False).to_numpy()
    assert cohort.rows.tolist() == (np.flatnonzero(is_old & is_female) + 1).tolist()
    assert [step.left_out for step in cohort.origin.steps] == [(~is_old).sum(), (is_old & ~is_female).sum()]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("old", "is no condition"),
        ("dementia = 1", "not known on the day"),
        ("sex > F", "only with"),
        ("age > 200", "No row is left"),
    ],
)
def test_a_bad_row_filter_is_named(condition, message):
    with pytest.raises(clinml.ClinmlError, match=message):
        clinml.make_cohort(clinml.read_table(patients()), clinml.Roles("dementia", where=condition))


def test_a_visitor_can_name_no_path_and_uploads_are_removed(folder):
    space = Workspace(Visitor(None))
    with pytest.raises(clinml.ClinmlError, match="only be uploaded"):
        linked.use_folder(space, str(folder))
    linked.add_files(space, {"../labs.csv": b"id\n1\n"})
    place = space.linked.files.place
    assert [path.name for path in place.iterdir()] == ["labs.csv"]
    linked.clear(space)
    assert not place.exists()


def test_the_page_hands_the_table_to_data(monkeypatch):
    monkeypatch.setattr("clinml.ui.server.access.is_shared", lambda *_: True)
    monkeypatch.setattr("clinml.ui.widgets.waiting._NEEDS_NO_BAR", 60)
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120).run().switch_page("pages/linked.py").run()
    assert not app.text_input

    def widget(widgets, start):
        assert not (app.exception or app.error)
        return next(each for each in widgets if each.label.startswith(start))

    widget(app.button, "Use three synthetic files").click().run()
    widget(app.checkbox, "Dementia of any cause").check().run()
    widget(app.number_input, "Youngest age").set_value(70).run()
    widget(app.button, "Use this table").click().run()
    cohort = app.session_state["workspace"].cohort
    assert (cohort.outcome.timing.horizon, cohort.outcome.timing.competing) == (1826, ("2",))
    assert (cohort.frame["age"].min() >= 70, cohort.origin.steps[0].reason) == (True, "Younger than 70")


def test_the_screen_page_takes_todays_files(folder, monkeypatch):
    monkeypatch.setattr("clinml.ui.widgets.waiting._NEEDS_NO_BAR", 60)
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120).run()
    space = app.session_state["workspace"]
    models.use_model(space, clinml.load_model(folder / "model.clinml"))
    linked.add_todays_files(space, {path.name: path.read_bytes() for path in (folder / "files").glob("*.csv")})
    linked.screen_as_of(space, datetime.date(2016, 1, 1))
    app.session_state["screen-view"] = "Linked files"
    app.switch_page("pages/screen.py").run()
    said = " ".join(each.value for each in app.markdown)
    assert not (app.exception or app.error or "Too few" in " ".join(each.value for each in app.warning))
    assert all(
        words in said for words in ("as of 1 January 2016", "Has died", "Already has the outcome", "to see first")
    )
