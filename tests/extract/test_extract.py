"""Linked files to one table. Expected values are worked out by hand, or by pandas alone."""

import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinml
from clinml.base.errors import Cancelled
from clinml.clinical import CODE_GROUPS, bare_code, groups_of, systems_of
from clinml.data.values.dates import date_of, read_days
from tests.support import codes

PATIENTS = """id,born,sex,bmi,seen,left,dead
a,1950-06-15,F,21.5,2020-06-15,2023-06-15,0
b,1955-06-16,M,30.25,2020-06-15,2021-06-15,1
c,1940-01-20,F,,2020-06-15,2022-06-15,0
d,1945-01-20,M,25,2020-06-15,2022-06-15,0
e,1945-01-20,M,25,2020-06-15,2020-06-15,1
"""
LABS = """id,date,test,value,unit
a,2019-06-15,Creatinine,9,mg/dL
a,2019-06-16,Creatinine,1.0,mg/dL
a,2020-06-15 14:30,Creatinine,176.8,umol/L
a,2020-06-15 14:30,Creatinine,4,mg/dl
a,2020-06-16,Creatinine,8,mg/dL
b,2020-01-20,creatinine,0.5,mg/dL
b,2020-01-20,Zeta,3,U
"""
DIAGNOSES = """id,date,code
a,2020-06-15,I50.9
a,2020-07-15,F01.9
b,2020-06-16,I50.9
c,2022-06-16,G30.9
d,2020-06-15,331.0
"""
DEFINITION = """
[patients]
file = "patients.csv"
id = "id"
index = "seen"
birth = "born"
keep = ["sex", "bmi"]

[[measurements]]
file = "labs.csv"
id = "id"
time = "date"
name = "test"
value = "value"
unit = "unit"
lookback_days = 365
summaries = ["last", "mean", "count", "min", "max", "slope"]

[[diagnoses]]
file = "diagnoses.csv"
id = "id"
time = "date"
code = "code"
groups = ["charlson"]

[outcome]
file = "diagnoses.csv"
id = "id"
time = "date"
code = "code"
groups = ["dementia"]
follow_up_end = "left"
died = "dead"
"""


def write(folder, definition=DEFINITION, **files):
    for name, text in ({"patients": PATIENTS, "labs": LABS, "diagnoses": DIAGNOSES} | files).items():
        (folder / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / "definition.toml").write_text(definition)
    return folder / "definition.toml"


def extract(folder, definition=DEFINITION, **files):
    return clinml.extract_table(write(folder, definition, **files))


def steps(extraction):
    return {step.reason: step.left_out for step in extraction.origin.steps}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return extract(tmp_path_factory.mktemp("clean"))


def test_a_small_hospital_gives_the_table_worked_out_by_hand(clean):
    table = clean.frame.set_index("id")
    expected = {
        "age": [70, 64.99, 80.4],
        "Creatinine (mg/dL)": [3, 0.5, np.nan],
        "Creatinine_mean (mg/dL)": [2, 0.5, np.nan],
        "Creatinine_count": [2, 1, 0],
        "Creatinine_min (mg/dL)": [1, 0.5, np.nan],
        "Creatinine_max (mg/dL)": [3, 0.5, np.nan],
        "Creatinine_slope": [2 * 365.25 / (365 + 14.5 / 24), np.nan, np.nan],
        "had_heart_failure": [1, 0, 0],
        "outcome": [1, 2, 0],
        "follow_up_days": [30, 365, 730],
    }
    assert table.index.tolist() == ["a", "b", "c"]
    for name, values in expected.items():
        assert table[name].tolist() == pytest.approx(values, rel=1e-4, nan_ok=True), name
    assert steps(clean) == {"Had the outcome by the day of screening": 1, "No follow-up after screening": 1}
    assert {"linked-units", "outcome-after-end"} == set(codes(clean.origin.findings))
    assert (clean.roles.positive, clean.roles.competing, clean.roles.time) == (("1",), ("2",), "follow_up_days")
    assert clean.table()["Zeta"].stated_unit == "U"


def _local(text, dates):
    text = pd.Series([text]).str.replace(r"(\d{4})-(\d\d)-(\d\d)", dates, regex=True)[0]
    return text.replace(",", ";").replace(";0.5;", ";<0,5;").replace("176.8", "176,8").replace("1.0;", "1,0;")


@pytest.mark.parametrize("dates", [r"\3.\2.\1", r"\2/\3/\1", r"\1/\2/\3"])
def test_local_spellings_give_the_same_table(dates, clean, tmp_path):
    files = {
        "patients": "\ufeff" + _local(PATIENTS, dates).replace("21.5", "21,5").replace("30.25", "30,25"),
        "labs": _local(LABS, dates).replace("umol", "µmol").replace("14:30", "2:30 PM").encode("cp1252"),
        "diagnoses": "Export of diagnoses\n\n" + _local(DIAGNOSES, dates).replace("\na;", "\n a ;"),
    }
    pd.testing.assert_frame_equal(extract(tmp_path, **files).frame, clean.frame)


def test_other_containers_give_the_same_table(clean, tmp_path):
    definition = clinml.Definition.read(write(tmp_path))
    labs = pd.read_csv(tmp_path / "labs.csv")
    labs["date"] = pd.to_datetime(labs["date"], format="mixed")
    labs[:3].to_parquet(tmp_path / "labs_1.parquet")
    labs[3:].to_parquet(tmp_path / "labs_2.parquet")
    pd.read_csv(tmp_path / "patients.csv").to_excel(tmp_path / "patients.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "a[1].zip", "w") as archive:
        archive.writestr("in/d.csv.gz", gzip.compress(DIAGNOSES.encode()))
    names = {"patients.csv": "patients.xlsx", "labs.csv": "labs_*.parquet", "diagnoses.csv": "a[1].zip/in/d.csv.gz"}
    pd.testing.assert_frame_equal(clinml.extract_table(definition.with_files(names.get), tmp_path).frame, clean.frame)


def test_headers_and_cells_stay_text(tmp_path):
    odd = "x'); DROP TABLE t0; --"
    extraction = extract(
        tmp_path, DEFINITION.replace('"test"', f'"{odd}"'), labs=LABS.replace("test", odd).replace("Zeta", odd)
    )
    assert extraction.frame[odd].tolist()[1] == 3


@pytest.mark.parametrize(
    ("include", "left", "reason"),
    [
        ("min_age = 65", "ac", "Younger than 65"),
        ("max_age = 70", "ab", "Older than 70"),
        ('require = ["I50*"]', "a", "No I50* by the day of screening"),
        ('exclude = ["heart_failure"]', "bc", "Had heart_failure by the day of screening"),
        ("history_days = 200", "a", "Under 200 days of history"),
    ],
)
def test_who_is_in(include, left, reason, tmp_path):
    extraction = extract(tmp_path, f"{DEFINITION}\n[include]\n{include}")
    assert "".join(extraction.frame["id"]) == left
    assert reason in steps(extraction)


def test_an_outcome_in_the_gap_or_without_a_date_is_not_taken_as_health(tmp_path):
    extraction = extract(tmp_path, DEFINITION + "gap_days = 30", diagnoses=DIAGNOSES + "b,,F03\n")
    assert extraction.frame["id"].tolist() == ["c"]
    assert steps(extraction)["Had the outcome within 30 days of screening"] == 1
    assert steps(extraction)["The outcome is recorded without a date"] == 1
    [limit] = [each.sentence for each in extraction.origin.findings if each.limits]
    assert "free of the outcome 30 days after screening" in limit
    assert "(1 patient here)" in limit


def test_who_is_in_is_a_limit_that_travels_with_the_model(tmp_path):
    extraction = extract(tmp_path, f'{DEFINITION}\n[include]\nmin_age = 65\nrequire = ["I50*"]')
    limits = [each.sentence for each in extraction.origin.findings if each.limits]
    assert "The table is only of patients who are aged 65 or more, and with a record of I50*." in limits


def test_an_index_with_a_time_of_day_shuts_out_the_rest_of_that_day(tmp_path):
    visits = "id,at\na,2020-06-15 09:00\na,2021-01-01 09:00\n"
    definition = DEFINITION.replace('"seen"', '{ file = "visits.csv", id = "id", time = "at" }').replace("365", "366")
    extraction = extract(tmp_path, definition, visits=visits)
    assert extraction.frame["Creatinine"].tolist() == [1]
    assert steps(extraction) == {"No day of screening": 4}


def test_rare_tests_are_listed_and_an_unknown_test_keeps_only_its_commonest_unit(tmp_path):
    labs = (
        LABS + "a,2020-01-20,Zeta,4,U\nc,2020-01-20,Zeta,4000,mU\nc,2020-01-20,Omega,1,\nc,2020-01-21,Omega,clotted,\n"
    )
    extraction = extract(tmp_path, "min_share = 0.3" + DEFINITION, labs=labs)
    assert extraction.frame["Zeta (U)"].tolist() == pytest.approx([4, 3, np.nan], nan_ok=True)
    assert extraction.rare["labs.csv"] == ("Omega",)
    assert "linked-rows" in codes(extraction.origin.findings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"diagnoses": "id,date,code\na,01/02/2020,F03\n"}, "ambiguous: each could have the day or the month"),
        ({"diagnoses": "id,date,code\na,13/02/2020,F03\na,02/13/2020,F03\n"}, "some dates have the day first"),
        ({"diagnoses": "id,date,code\na,12,F03\n"}, "numbers of days in column 'date' of diagnoses.csv"),
        ({"diagnoses": "id,date,code\nz,2020-01-01,F03\n"}, "match none in column 'id' of patients.csv"),
        ({"diagnoses": "id,date,code\na,2020-01-01,I10\n"}, "No row of diagnoses.csv has the outcome"),
        ({"labs": LABS.replace("\nb,", "\n00b,")}, "leading zeros"),
        ({"labs": 'id,date,test,value,unit\na,2020-01-01,x,"1,234",\n'}, "decimal mark"),
        ({"labs": LABS + "b,2020-01-20,Zeta,3,U\n" * 30 + "b,2020-01-20,Zeta,3,5,U\n"}, "Line 39 of labs.csv has more"),
        (
            {"patients": PATIENTS.replace("21.5", '"21,500"').replace("30.25", "30")},
            "'bmi' of patients.csv are ambiguous",
        ),
        ({"labs": ""}, "labs.csv is empty"),
        ({"patients": PATIENTS + "a,1950-06-15,F,28,2020-06-15,2023-06-15,0\n"}, "1 patient differ in 'bmi'"),
        ({"patients": PATIENTS.replace(",1\n", ",2\n")}, "Which means that the patient died"),
        ({"definition": DEFINITION.replace('"bmi"', '"dead"')}, "cannot be kept as an input"),
        ({"definition": DEFINITION.replace("lookback_days", "lookback")}, "Did you mean 'lookback_days'"),
        ({"definition": DEFINITION.replace('"unit"', '"units"')}, "no column 'units' in labs.csv"),
        ({"definition": DEFINITION.replace("labs.csv", "lab.csv")}, "no file lab.csv"),
        ({"definition": DEFINITION + "[include]\nmin_age = 99"}, r"No patient is left.*younger than 99 \(5\)"),
    ],
)
def test_a_mistake_is_named(change, message, tmp_path):
    with pytest.raises(clinml.ClinmlError, match=message):
        extract(tmp_path, **change)


def test_a_visitor_reads_nothing_outside_the_folder(tmp_path):
    definition = clinml.Definition.read(write(tmp_path)).with_files(lambda name: f"../{name}")
    (tmp_path / "own").mkdir()
    with pytest.raises(clinml.ClinmlError, match="not among the uploaded files"):
        clinml.extract_table(definition, tmp_path / "own", confined=True)


def test_cancelling_leaves_nothing_on_disk_nor_what_a_killed_run_left(tmp_path, monkeypatch):
    (tmp_path / "clinml-extract-99999999-abc").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    progress = clinml.Progress(lambda _, stage: "labs" in stage and progress.cancel.set())
    with pytest.raises(Cancelled):
        clinml.extract_table(write(tmp_path), progress=progress)
    assert not list(tmp_path.glob("clinml-extract-*"))


@pytest.mark.parametrize(
    "cell",
    ["31 Jan 2020", "31JAN2020", "January 31st, 2020", "31 de enero de 2020", "20200131", "31/1/20", "31/01/2563"],
)
def test_spellings_of_one_date(cell):
    assert str(date_of(read_days([cell], None, "a column")[cell])) == "2020-01-31"


@pytest.mark.parametrize(
    ("code", "version", "group", "is_in"),
    [
        ("331.0", "", "dementia", True),
        ("331.0", "", "charlson_dementia", False),
        ("I639", "10", "cerebrovascular_disease", True),
        ("C44.9", "", "cancer", False),
        ("V434", "9", "peripheral_vascular_disease", True),
        ("V434", "10", "peripheral_vascular_disease", False),
        ("29012345", "", "dementia", False),
        ("26929004", "http://snomed.info/sct", "dementia", True),
        ("26929004", "OMOP", "dementia", False),
        ("F10.27", "http://hl7.org/fhir/sid/icd-10-cm", "dementia", True),
        ("F03ZZ0Z", "ICD10PCS", "dementia", False),
        ("0930", "", "peripheral_vascular_disease", True),
    ],
)
def test_groups_of_codes(code, version, group, is_in):
    bare = bare_code(code)
    assert any(group in groups_of(bare, system) for system in systems_of(bare, version)) == is_in


def test_each_snomed_code_has_its_check_digit():
    """Verhoeff's, in the symmetries of a pentagon."""

    def is_sound(code):
        check = 0
        for place, digit in enumerate(map(int, reversed(code))):
            for _ in range(place % 8):
                digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
            check = (check + (digit if check < 5 else -digit)) % 5 + 5 * ((check < 5) != (digit < 5))
        return check == 0

    assert not is_sound("26929005")
    assert [code for group in CODE_GROUPS.values() for code in group.snomed.split() if not is_sound(code)] == []


_LATER = st.tuples(st.sampled_from("abcde"), st.integers(0, 900), st.integers(0, 23))
_LATER_LAB = st.tuples(
    _LATER,
    st.sampled_from(["Creatinine", "CREATININE", "Zeta", "New"]),
    st.sampled_from(["7", "<0.1", "900", "lost", ""]),
    st.sampled_from(["umol/L", "mg/dL", "mU", ""]),
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(_LATER_LAB, max_size=30), st.lists(st.tuples(_LATER, st.sampled_from(["I50.9", "F03", "E11.9"]))))
def test_nothing_after_the_index_reaches_an_input(clean, labs, diagnoses):
    """Every later event is deleted, and others are drawn in their place."""

    def replaced(text, rows):
        header, *lines = text.splitlines()
        earlier = [line for line in lines if line.split(",")[1] < "2020-06-16"]
        start = pd.Timestamp("2020-06-16")
        later = [
            f"{id},{start + pd.Timedelta(days=day, hours=hour)},{','.join(rest)}" for (id, day, hour), *rest in rows
        ]
        return "\n".join([header, *later, *earlier, ""])

    with tempfile.TemporaryDirectory() as folder:
        changed = extract(Path(folder), labs=replaced(LABS, labs), diagnoses=replaced(DIAGNOSES, diagnoses))
    pd.testing.assert_frame_equal(changed.frame.iloc[:, :-2], clean.frame.iloc[:, :-2])
