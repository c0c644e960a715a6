"""Missing codes, pairs, grades and diagnosis codes: in training, in a batch and in the form."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinml
from clinml.base.errors import DataError
from clinml.clinical.icd import levels
from clinml.data.columns.missing_codes import find_codes
from clinml.data.values.grades import in_order, same_grade
from clinml.storage.drafts import Upload
from clinml.ui.actions import columns, data
from clinml.ui.state.workspace import Visitor, Workspace
from tests.support import ROOT, cli, cohort_of, run, simulated, succeed

CASES = ROOT / "tests" / "cases"
RANDOM = np.random.default_rng(0)


def inspected(path, *options):
    summary = json.loads(succeed("inspect", path, "--outcome", "dementia", "--json", *options))
    return {column["name"]: column for column in summary["columns"]}


@pytest.mark.parametrize(
    ("file", "means"),
    [
        ("missing_codes.csv", {"mmse": 25.314, "trails_a": 40.764}),
        ("true_extremes.csv", {"diastolic": 84.413, "alt": 42.838}),
        ("blood_pressure.csv", {"BP systolic": 138.381, "BP diastolic": 77.969}),
    ],
)
def test_the_cases_have_their_means(file, means):
    found = inspected(CASES / file)
    assert {name: found[name]["mean"] for name in means} == pytest.approx(means, abs=6e-4)
    assert {found[name]["role"] for name in means} == {"input"}


def codes_in(values):
    return find_codes(*np.unique(np.array(values, float), return_counts=True))


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        ([0, 1], [9]),
        ([1, 2], [7, 9]),
        ([0, 1, 2], [8]),
        ([0, 1, 2, 3], [-4, 8, 9]),
        ([0, 0.5, 1, 2, 3], [99]),
        (range(31), [-4, 95, 96, 97, 98]),
        (range(15, 300), [995, 996]),
        (np.arange(17, 45, 0.1).round(1), [88.8, 999.9]),
        (range(8, 21), [-1]),
        (range(0, 12), [-9, -8, -1]),
        (np.linspace(-3, 3, 50).round(2), [-999]),
        (np.linspace(-2.5, 2.5, 50).round(2), [-99, -9, 99]),
        (np.linspace(-3, 3, 50).round(2), [-999, 999]),
    ],
)
def test_codes_that_stand_apart(ordinary, codes):
    assert codes_in([*ordinary, *ordinary, *np.repeat(codes, 4)]) == codes


@pytest.mark.parametrize(
    "values",
    [
        [6, 7, 8, 9],
        [3, 6, 9],
        [0, 2, 4, 8],
        [0, 1, 2, 3, 4, 8],
        range(11),
        [-1, 0, 1],
        range(-4, 5),
        range(60, 100),
        [*range(50, 91), 99],
        [0, 99],
    ],
)
def test_the_same_numbers_as_ordinary_values(values):
    assert codes_in(np.repeat(list(values), 5)) == []


@given(st.integers(0, 2**32 - 1), st.sampled_from([60, 400]), st.sampled_from([3, 8, 40, 90, 700]))
def test_a_measurement_has_no_codes(seed, rows, centre):
    random = np.random.default_rng(seed)
    for values in (random.normal(centre, centre / 5, rows), random.lognormal(np.log(centre), 0.5, rows)):
        assert codes_in(values.round(1 if centre < 10 else 0)) == []


def test_a_code_is_declared_and_undone():
    path = CASES / "missing_codes.csv"
    assert inspected(path, "--missing", "trails_a=88")["trails_a"]["missing_codes"] == [88, 995, 999]
    assert inspected(path, "--missing", "trails_a=not:995", "--lab", "trails_a=none")["trails_a"]["missing"] == 8
    assert inspected(path, "--missing", "trails_a=none", "--lab", "trails_a=none")["trails_a"]["missing"] == 0
    assert cli("inspect", path, "--missing", "mmse=often")[0] == 2


def risks(model, frame):
    return clinml.screen_table(model, clinml.read_table(frame)).risk


def test_the_model_remembers_the_codes():
    frame = pd.read_csv(CASES / "missing_codes.csv").assign(stroke=RANDOM.choice([0, 1, 9], 160))
    model = clinml.screening_model(run(cohort_of(frame, "dementia")))
    coded = frame[:30].assign(mmse=88, stroke=9)
    np.testing.assert_allclose(risks(model, coded), risks(model, coded.assign(mmse=np.nan, stroke=np.nan)))
    typed = clinml.screen_patient(model, {"age": 74, "sex": "M", "mmse": 88, "trails_a": 45, "stroke": 9})
    assert typed.risk == pytest.approx(risks(model, coded)[0])


def test_a_pressure_is_the_same_in_one_cell_or_two():
    frame = pd.read_csv(CASES / "blood_pressure.csv")
    model = clinml.screening_model(run(cohort_of(frame, "dementia")))
    assert [each.analyte for each in model.inputs[-2:]] == ["sbp", "dbp"]
    apart = frame.assign(SBP=frame["BP"].str.split("/").str[0], DBP=frame["BP"].str.split("/").str[1]).drop(
        columns="BP"
    )
    np.testing.assert_allclose(risks(model, frame), risks(model, apart))
    np.testing.assert_allclose(risks(model, frame[:1].assign(BP="143 / 77 mmHg")), risks(model, frame)[:1])
    assert "BP" in clinml.screen_table(model, clinml.read_table(frame)).frame()
    assert len(cohort_of(frame, "dementia", exclude="BP").inputs) == 3


def test_a_score_with_its_maximum_is_the_score():
    scores = RANDOM.integers(10, 31, 200)
    cohort = cohort_of(simulated().assign(recall=[f"{score}/30" for score in scores]))
    assert cohort.frame["recall"].tolist() == scores.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["[0-10)", "[10-20)", "[70-80)", "[90-100)"],
        ["<50", "50-59", "60 to 69 years", "70+"],
        ["under 65", "65–74", "75 or older"],
        ["(0,5]", "(5,10]", "(10,20]"],
        ["negative", "trace", "+", "++", "+++"],
        ["0", "1+", "2+"],
        ["I", "II", "IIIa", "IIIb", "IV"],
        ["Stage 1", "Stage 2", "Stage 4"],
        ["T1", "T2a", "T2b", "T3"],
        ["None", "Mild", "Moderate", "Severe"],
    ],
)
def test_grades_are_put_in_order(labels):
    assert in_order(sorted(labels, reverse=True)) == tuple(labels)


@pytest.mark.parametrize("labels", [["A", "B", "AB"], ["0-5", "3-8", "9-12"], ["I", "II", "other"], ["A+", "B+", "O-"]])
def test_other_labels_have_no_order(labels):
    assert in_order(labels) is None


def test_a_grade_is_one_feature_and_a_minus_is_a_result():
    frame = simulated(400)
    frame["dipstick"] = np.array(["-", "+", "++", "+++"])[RANDOM.binomial(3, 0.25 + 0.4 * frame["y"])]
    study = run(cohort_of(frame))
    assert [feature.name for feature in study.pipeline.features] == ["x0", "x1", "x2", "x3", "dipstick"]
    model = clinml.screening_model(study)
    one_by_one = [risks(model, frame[:1].assign(dipstick=grade))[0] for grade in ("-", "1+", "++", "3+")]
    assert np.all(np.diff(one_by_one) > 0)
    notes = clinml.screen_table(model, clinml.read_table(frame[:2].assign(dipstick=["-", ""]))).frame()["note"]
    assert ["Empty: dipstick" in note for note in notes] == [False, True]


def test_grades_that_the_user_calls_categories_lose_only_their_order():
    frame = simulated().assign(
        arm=RANDOM.choice(["G1", "G2", "G3"], 200), dipstick=RANDOM.choice(["-", "+", "++"], 200)
    )
    cohort = cohort_of(frame, categorical=["arm", "dipstick"], labs={"dipstick": "none"})
    assert [each.is_nominal for each in cohort.inputs[-2:]] == [True, True]
    assert (cohort.frame["dipstick"] == "negative").tolist() == (frame["dipstick"] == "-").tolist()
    model = clinml.screening_model(run(cohort))
    np.testing.assert_allclose(risks(model, frame), risks(model, frame.replace({"dipstick": {"-": "negative"}})))


def test_a_narrower_band_falls_in_a_wider_one():
    bands = ["<50", "50-59", "60-69", "70+"]
    assert [same_grade(text, bands) for text in ("90+", "60-64", "55-64", "55")] == ["70+", "60-69", None, "50-59"]


def test_a_category_that_looks_like_a_pair_is_never_split_in_a_new_file():
    frame = simulated().assign(tablets=np.tile(["1/2", "1/4", "1", "2"], 50))
    model = clinml.screening_model(run(cohort_of(frame)))
    np.testing.assert_allclose(risks(model, frame[:2]), risks(model, frame)[:2])


def test_a_german_header_names_the_patient():
    assert clinml.inspect_table(clinml.read_table(CASES / "headers_german.csv")).id.name == "Patienten-Nr"


def test_prothrombin_time_is_no_patient_id():
    def role(values):
        (*_, examined) = clinml.inspect_table(clinml.read_table(simulated().assign(PT=values))).columns
        return examined.role, examined.input.analyte

    assert role(RANDOM.normal(12.5, 1, 200).round(1)) == ("input", "prothrombin_time")
    assert role(np.repeat(np.arange(10, 30), 10)) == ("id", None)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("250.01", ("250.01", "250", "Other: endocrine")),
        ("25001", ("250.01", "250", "Other: endocrine")),
        ("38.9", ("038.9", "038", "Other: infections")),
        ("V57.89", ("V57.89", "V57", "Other: V codes")),
        ("E888.9", ("E888.9", "E888", "Other: E codes")),
        ("e119", ("E11.9", "E11", "Other: endocrine")),
        ("F01.50", ("F01.50", "F01", "Other: mental")),
    ],
)
def test_the_levels_of_a_code(code, expected):
    assert levels(code) == expected


def test_diagnosis_codes_are_categories_that_the_rows_support():
    found = inspected(CASES / "diagnosis_codes.csv")["diag_1"]
    assert (found["kind"], found["role"], found["missing"], found["mean"]) == ("categorical", "input", 0, None)
    frame = pd.read_csv(CASES / "diagnosis_codes.csv", dtype={"diag_1": str})
    cohort = cohort_of(frame, "dementia")
    sizes = cohort.frame["diag_1"].value_counts()
    assert (sizes["Other: V codes"], sizes["Other codes"], sizes["250.01"]) == (6, 2, 26)
    model = clinml.screening_model(run(cohort))
    unseen, seen = (risks(model, frame[:1].assign(diag_1=code)) for code in ("V70.0", "V57.89"))
    assert unseen == seen


def test_amounts_and_ids_are_no_diagnosis_codes():
    frame = simulated().assign(age_at_diagnosis=RANDOM.integers(40, 90, 200), bed=[f"B{n:02}" for n in range(20)] * 10)
    assert [each.coding for each in cohort_of(frame).inputs] == [None] * 6


@pytest.mark.parametrize(
    ("name", "role"),
    [("admission_type_id", "input"), ("RaceID", "input"), ("hospital_id", "excluded"), ("surgeon_id", "excluded")],
)
def test_a_few_repeated_codes_are_a_category(name, role, tmp_path):
    pd.read_csv(CASES / "coded_category.csv").rename(columns={"admission_type_id": name}).to_csv(
        tmp_path / "a.csv", index=False
    )
    found = inspected(tmp_path / "a.csv")[name]
    assert found["role"] == role
    assert role == "excluded" or found["kind"] == "categorical"


def test_edits_to_the_table_save_to_a_file_that_the_commands_take(tmp_path):
    space = Workspace(Visitor(None))
    frame = pd.read_csv(CASES / "missing_codes.csv").assign(
        total_cost=RANDOM.integers(1, 999, 160), w=RANDOM.integers(1, 4, 160)
    )
    frame.to_csv(tmp_path / "export.csv", index=False)
    data.upload(space, Upload("export.csv", (tmp_path / "export.csv").read_bytes()))
    data.set_outcome(space, "dementia")
    data.set_input(space, "sex", False)
    for name, field, value in (
        ("w", "meaning", "Category"),
        ("trails_a", "codes", "88, 995, 999"),
    ):
        columns.edit(space, name, field, value)
    digest = space.cohort.digest
    with pytest.raises(DataError, match="not a unit of Age"):
        columns.edit(space, "age", "unit", "kg")
    assert space.cohort.digest == digest

    saved = clinml.Choices(space.roles).to_toml()
    (tmp_path / "choices.toml").write_text(saved)
    (tmp_path / "quick.toml").write_text('classifier = "lda"')
    options = ["--choices", tmp_path / "choices.toml", "--recipe", tmp_path / "quick.toml", "--jobs", 1]
    succeed("run", tmp_path / "export.csv", *options, "--out", tmp_path / "study")
    assert clinml.load_study(tmp_path / "study").cohort.digest == digest
    assert (tmp_path / "study" / "choices.toml").read_text() == saved
    assert (
        inspected(tmp_path / "export.csv", "--choices", tmp_path / "choices.toml", "--keep", "sex")["sex"]["role"]
        == "input"
    )
    other = Workspace(Visitor(None))
    data.upload(other, space.draft.upload)
    columns.use_choices(other, Upload("choices.toml", saved.encode()))
    assert other.cohort.digest == digest
