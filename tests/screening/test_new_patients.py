"""Files and forms that differ from the training file."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clinml
from clinml.base.errors import DataError
from clinml.data.io.reader import read_bytes
from clinml.reporting.exhibits.patient import limits, verdict
from clinml.reporting.narrative.methods import methods_of
from clinml.reporting.narrative.repeat import repeat_command
from clinml.screening.new_file.mapping import FileMapping
from clinml.screening.new_file.problems import UnmappedFile, find_problems
from clinml.storage.model_file import model_bytes, model_from_bytes
from clinml.ui.state.patient import PatientState
from tests.support import ROOT, cli, codes, cohort_of, in_si, patients, run, succeed

CASES = ROOT / "tests" / "cases"
BASE = pd.read_csv(CASES / "base.csv")
WHOLE = pd.read_csv(CASES / "new_whole.csv")
NEW = patients(900)[600:].reset_index(drop=True)
TYPED = {"age": "78", "sex": "f", "weight_kg": "52", "creatinine": "1.03", "sbp": "120", "dbp": "80"}


def trained(frame, **roles):
    return clinml.screening_model(run(cohort_of(frame, "dementia", **roles)))


def screen(model, frame, **mapping):
    return clinml.screen_table(model, clinml.read_table(frame), mapping=FileMapping(**mapping))


def problems(model, frame, **mapping):
    found = find_problems(model, clinml.read_table(frame), FileMapping(**mapping))
    return [(problem.kind, problem.column) for problem in found]


@pytest.fixture(scope="module")
def base():
    return trained(BASE)


def test_one_and_two_are_refused_until_both_are_placed(base):
    coded = pd.read_csv(CASES / "new_coded_1_2.csv")
    assert problems(base, coded) == [("codes", "stroke")]
    assert problems(base, coded, labels={"stroke": {2: 1}}) == [("codes", "stroke")]
    mapped = screen(base, coded, labels={"stroke": {1: 0, 2: 1}})
    np.testing.assert_array_equal(mapped.risk, screen(base, coded.assign(stroke=coded["stroke"] - 1)).risk)
    assert "mapped" in codes(mapped.findings)
    assert problems(base, coded, confirmed="stroke") == []


def test_a_saved_recoding_is_not_applied_to_a_file_in_the_old_codes(base):
    assert problems(base, WHOLE, labels={"stroke": {1: 0, 2: 1}}) == [("codes", "stroke")]


@pytest.mark.parametrize(
    ("usual", "new", "is_refused"),
    [
        ([0, 0, 0, 1], [1] * 99 + [2], True),
        ([1, 1, 1, 0], [1] * 97 + [2, 2, 9], True),
        ([1, 1, 2], [1] * 95 + [0] * 5, True),
        (["No", "No", "Yes"], [1] * 95 + [2] * 5, True),
        ([0, 0, 0, 1], [1] * 95 + [5] * 5, True),
        ([0, 0, 0, 1], [0] * 80 + [1] * 18 + [2, 9], False),
        ([0, 0, 0, 1], [0] * 98 + [9, 9], False),
        ([0, 0, 0, 1], [1] * 100, False),
    ],
)
def test_other_codings(usual, new, is_refused):
    model = trained(BASE.assign(stroke=np.resize(usual, len(BASE))))
    assert bool(problems(model, WHOLE[:100].assign(stroke=new))) == is_refused


@pytest.mark.parametrize("name", ["crp", "crp (mg/L)", "marker"])
@pytest.mark.parametrize("factor", [0.1, 10, 1000])
def test_a_lab_on_another_scale_is_refused_until_confirmed_or_mapped(name, factor):
    model = trained(BASE.rename(columns={"crp": name}))
    usual = WHOLE.rename(columns={"crp": name})
    scaled = usual.assign(**{name: usual[name] * factor})
    assert problems(model, scaled) == problems(model, scaled[:25]) == [("scale", name)]
    assert problems(model, scaled, confirmed=name) == []
    np.testing.assert_allclose(screen(model, scaled, factors={name: 1 / factor}).risk, screen(model, usual).risk)


def test_a_unit_confirms_a_scale_only_if_it_does_not_explain_it(base):
    table = clinml.read_table(CASES / "new_other_unit.csv")
    assert not np.isnan(clinml.screen_table(base, table, {"crp": "mg/L"}).risk).any()
    with pytest.raises(UnmappedFile, match="Give a factor"):
        clinml.screen_table(base, table, {"crp": "mg/dL"})
    known = trained(BASE, units={"crp": "mg/L"})
    assert not np.isnan(clinml.screen_table(known, table, {"crp": "mg/dL"}).risk).any()


def test_a_clinic_is_never_refused_for_being_sicker(base):
    assert not np.isnan(screen(base, pd.read_csv(CASES / "new_sicker_clinic.csv")).risk).any()
    random = np.random.default_rng(0)
    marker = np.exp(random.normal(4, 0.8, len(BASE))) * np.where(BASE["dementia"], 10, 1)
    only_cases = WHOLE.assign(marker=10 * np.exp(random.normal(4, 0.8, len(WHOLE))))
    assert problems(trained(BASE.assign(marker=marker.round(1))), only_cases) == []


def test_every_problem_is_named_at_once(model):
    si = in_si(NEW).set_axis(NEW.columns, axis=1).assign(sex=NEW["sex"].map({"Male": 1, "Female": 2}))
    with pytest.raises(UnmappedFile) as refusal:
        screen(model, si)
    columns = {problem.column for problem in refusal.value.problems}
    assert columns == {"sex", "creatinine", "hemoglobin", "wbc", "cholesterol", "hdl", "ldl"} | {
        "glucose_fasting",
        "triglyceride",
    }
    assert all(f"'{name}'" in str(refusal.value) for name in columns)


def test_columns_are_mapped_and_set_aside(base):
    renamed = WHOLE.rename(columns={"albumin": "ALB_S"}).assign(albumin=WHOLE["sbp"])
    mapped = screen(base, renamed, columns={"ALB_S": "albumin", "gone": "age"})
    np.testing.assert_array_equal(mapped.risk, screen(base, WHOLE).risk)
    assert "mapping-unused" in codes(mapped.findings)
    assert "column-missing" in codes(screen(base, WHOLE, columns={"albumin": ""}).findings)
    assert problems(base, WHOLE, columns={"albumin": "albumen"}) == [("columns", "albumin")]


def test_a_code_for_women_is_never_refused_with_the_advice_to_give_one():
    model = trained(BASE.assign(sex=np.resize([0, 1], len(BASE))))
    same = WHOLE.assign(sex=np.resize([0, 1], len(WHOLE)))
    np.testing.assert_array_equal(screen(model, same, female=0).risk, screen(model, same).risk)
    with pytest.raises(UnmappedFile, match="not told which") as refusal:
        screen(model, same.assign(sex=same["sex"] + 1), female=2)
    assert "--female" not in str(refusal.value)


def test_the_command_line_drafts_and_takes_a_mapping(base, tmp_path):
    model, data, saved = tmp_path / "m.clinml", tmp_path / "new.csv", tmp_path / "map.toml"
    clinml.export_model(base, model)
    WHOLE.assign(stroke=WHOLE["stroke"] + 1, crp=WHOLE["crp"] / 10).to_csv(data, index=False)
    assert succeed("mapping", model, data, "--out", saved).count("\n- ") == 1
    status, _, errors = cli("screen", model, data, "--mapping", saved, "--out", tmp_path / "out.csv")
    assert (status, "2 problems" in errors) == (2, True)
    saved.write_text(saved.read_text().replace('1 = "?"', "1 = 0").replace('2 = "?"', "2 = 1") + "[factors]\ncrp = 10")
    succeed("screen", model, data, "--mapping", saved, "--out", tmp_path / "out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["risk"], screen(base, WHOLE).risk)
    succeed("validate", model, data, "--mapping", saved, "--out", tmp_path / "site")
    assert cli("mapping", model, data, "--out", saved)[0] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit = 1", "Did you mean 'units'"),
        ("units = 1", "at units"),
        ("[factors]\ncrp = 0", "above 0"),
        ("[labels]\nsex = 2", "at labels.sex"),
        ("a = " + "[" * 5000, "not a readable"),
        (b"\x89PNG\r\n\x1a\n\x00", "not a readable"),
    ],
    ids=range(6),
)
def test_a_faulty_mapping(text, message):
    with pytest.raises(DataError, match=message):
        FileMapping.from_toml(text)


def test_the_form_and_a_batch_agree_on_impossible_values():
    training = BASE.copy()
    training.loc[:5, "sbp"] = 0
    training.loc[6:8, "age"] = 999
    training.loc[9, "age"] = 740
    model = model_from_bytes(model_bytes(trained(training)), "model")
    patient = WHOLE.iloc[0][["age", "sbp", "crp", "albumin", "stroke"]].to_dict()
    for name, value in (("sbp", 0), ("age", 999)):
        empty = clinml.screen_patient(model, patient | {name: None}).risk
        assert clinml.screen_patient(model, patient | {name: value}).risk == empty
        assert screen(model, pd.DataFrame([patient | {name: value}])).risk[0] == pytest.approx(empty)
    for name, value in (("age", 740), ("sbp", 999)):
        with pytest.raises(DataError, match="not possible"):
            clinml.screen_patient(model, patient | {name: value})
        refused = screen(model, pd.DataFrame([patient | {name: value}]))
        assert np.isnan(refused.risk[0])
        assert refused.notes[0].startswith(f"'{name}' cannot be right")


def test_each_note_names_its_empty_inputs(base):
    gaps = pd.read_csv(CASES / "new_gaps.csv")
    for note, (_, row) in zip(screen(base, gaps).notes, gaps.iterrows(), strict=True):
        assert note.partition("Empty: ")[2].rstrip(".") == ", ".join(row.index[row.isna()])


def test_other_columns_come_back_as_written(base):
    cells = ["2024.1", "2024.10", "2024.100", "7.50", "1e3", "+5", "-1,5", "-", "12345678901234567890", "1 000"]
    frame = WHOLE[: len(cells)].assign(patient_id=cells, dose=1.234)
    for table in (read_bytes(frame.to_csv(index=False).encode(), "a.csv"), clinml.read_table(frame)):
        screened = clinml.screen_table(base, table)
        text, book = io.BytesIO(), io.BytesIO()
        screened.write_csv(text)
        screened.write_excel(book)
        rows = list(csv.DictReader(io.StringIO(text.getvalue().decode())))
        assert [row["patient_id"] for row in rows] == cells
        assert rows[0]["dose"] == "1.234"
        sheet = {column[0]: column[1:] for column in openpyxl.load_workbook(book).active.iter_cols(values_only=True)}
        assert list(sheet["patient_id"]) == cells
        assert (sheet["dose"][0], sheet["age"][0]) == (1.234, frame["age"][0])


def test_a_column_that_is_ordinary_only_in_the_training_unit_is_not_doubted(model):
    frame = NEW.assign(creatinine=NEW["creatinine"] * 88.4)
    assert screen(model, frame, units={"creatinine": "umol/L"}).frame()["risk"].notna().any()


def test_no_unit_warning_on_the_training_units():
    frame = in_si(patients(500)).assign(**{"hba1c (%)": np.resize([5.2, 5.8, 6.4, 7.1, 7.5, 9.0, 5.5], 500)})
    model = trained(frame[:400])
    assert screen(model, frame[400:]).frame()["risk"].notna().any()
    typed = {each.name: frame[each.name].dropna().iloc[0] for each in model.inputs}
    assert not clinml.screen_patient(model, typed).doubted_units


@pytest.mark.parametrize("text", [".9", ",9", " .90 ", "<.9", ".9 mg/dL", "+.9"])
def test_a_number_needs_no_leading_zero(model, text):
    usual = clinml.screen_patient(model, TYPED | {"creatinine": 0.9}).risk
    assert clinml.screen_patient(model, TYPED | {"creatinine": text}).risk == usual
    assert screen(model, pd.DataFrame([TYPED | {"creatinine": text}])).risk[0] == pytest.approx(usual)


def test_the_patients_page_is_in_words():
    frame = patients(150).rename(columns={"sex": "Gender"})
    frame["Gender"] = (frame["Gender"] == "Male").astype(int)
    model = trained(frame, female=0, outcome_name="dementia at the next visit")
    values = {name: text for name, text in TYPED.items() if name != "sex"} | {"Gender": "0", "wbc": "7.2"}
    result = clinml.screen_patient(model, values, {"wbc": "10^9/L"})
    assert {"Female", "7.2 × 10⁹/L"} <= set(result.typed.values())
    assert "few patients" in " ".join(limits(result.model))
    assert "dementia at the next visit" in verdict(result)


def test_the_outcomes_name_is_used_and_its_definition_stated(tmp_path):
    study = run(cohort_of(BASE, "albumin", below=38, outcome_name="low albumin"))
    clinml.save_study(study, tmp_path / "study")
    study = clinml.load_study(tmp_path / "study")
    model = model_from_bytes(model_bytes(clinml.screening_model(study)), "model")
    assert clinml.study_results(study).outcome == str(model.outcome) == "low albumin"
    assert model.outcome.definition in methods_of(study).outcome
    assert '--outcome-name "low albumin"' in repeat_command(study)
    site = clinml.read_table(WHOLE)
    assert clinml.validate_model(model, site).results.outcome == "low albumin"
    assert clinml.validate_model(model, site, clinml.Roles(below=39)).results.outcome.endswith(" 39")


@pytest.mark.parametrize(
    "roles",
    [
        {"positive": "yes"},
        {"negative": "no"},
        {"positive": "yes", "negative": ["no", "see letter ZQX17"]},
        {"positive": ["yes", "see letter ZQX17"]},
    ],
)
@pytest.mark.parametrize("visits", [1, 2])
def test_one_patients_outcome_label_is_in_no_model_or_report(roles, visits, tmp_path):
    frame = pd.read_csv(CASES / "lone_label.csv")
    study = run(cohort_of(pd.concat([frame.assign(age=frame["age"] + n) for n in range(visits)]), "dementia", **roles))
    archive = zipfile.ZipFile(io.BytesIO(model_bytes(clinml.screening_model(study))))
    assert b"ZQX17" not in archive.read("model.json")
    assert "ZQX17" not in repeat_command(study) + repr(clinml.study_results(study)) + str(methods_of(study))
    assert "lone-label" in codes(study.cohort.findings)


@pytest.fixture
def state(model):
    state = PatientState()
    for each in model.inputs:
        state.enter(each, TYPED.get(each.name))
    return state


def named(model, name):
    return next(each for each in model.inputs if each.name == name)


def test_a_new_patient_keeps_the_clinics_units(model, state):
    weight = named(model, "weight_kg")
    state.choose_unit(weight, "lb")
    state.choose_system("SI")
    state.settle_system(model, converts=True)
    state.set_reference("MRN 1")
    state.new_patient()
    assert (state.unit(weight), state.unit(named(model, "creatinine"))) == ("lb", "umol/L")
    assert (state.text(weight), state.reference) == ("", "")


def test_another_system_converts_what_is_typed(model, state):
    urea = named(model, "bun")
    state.choose_system("SI")
    state.settle_system(model, converts=True)
    state.enter(urea, "6")
    state.screen(model)
    before = state.result.risk
    state.choose_system("Conventional")
    state.settle_system(model, converts=True)
    state.screen(model)
    assert (state.text(urea), state.text(named(model, "creatinine"))) == ("16.807", "1.03")
    assert state.result.risk == pytest.approx(before, abs=1e-4)


def test_a_correction_drops_the_result_but_not_the_reference(model, state):
    state.screen(model)
    state.set_reference("MRN 1")
    state.enter(named(model, "age"), "740")
    assert (state.result, state.reference) == (None, "MRN 1")
    state.screen(model)
    assert "Age" in state.notice


def test_a_column_that_is_possible_in_two_units_but_usual_in_the_other_is_asked_about(model):
    text = 'name = "Hb"\noutcome = "dementia"\nrisk = "logistic(4 - 0.45 * hemoglobin)"\nthreshold = 0.1'
    formula = clinml.model_of(clinml.Published.from_toml(text + '\n[units]\nhemoglobin = "g/dL"'))
    frame = patients(200)
    in_mmol = clinml.read_table(frame.assign(hemoglobin=frame["hemoglobin"] / 1.611344))
    for each in (model, formula):
        with pytest.raises(clinml.ClinmlError, match="and usual in mmol/L"):
            clinml.screen_table(each, in_mmol)
        said = clinml.screen_table(each, in_mmol, mapping=clinml.FileMapping(units={"hemoglobin": "mmol/L"}))
        np.testing.assert_allclose(said.risk, clinml.screen_table(each, clinml.read_table(frame)).risk, atol=1e-4)
