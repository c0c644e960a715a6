"""What is passed on points to no patient, and to no machine."""

import csv
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader

import clinml
from clinml.data import Origin
from clinml.data.columns import Input
from clinml.data.columns.profile import rounded_range
from clinml.evidence.metrics.assessment import Confusion
from clinml.export import export_bytes
from clinml.reporting.exhibits import flow, performance, printed
from clinml.reporting.writers import report_bytes
from tests.evidence.test_masking import SECTIONS, unzipped
from tests.reporting.test_reports import HOSTILE
from tests.support import cli, cohort_of, lightened, quick, run, simulated, succeed


def numbers_in(content):
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return [number for name in archive.namelist() for number in numbers_in(archive.read(name))]
    if content.startswith(b"\x93NUMPY"):
        return np.load(io.BytesIO(content)).astype(float).ravel().tolist()
    found = []
    if content.startswith(b"{"):
        json.loads(content, parse_float=lambda text: found.append(float(text)))
    return found


@pytest.mark.parametrize(
    "recipe", [{"classifier": "blend", "imputer": "median_flags"}, {"classifier": "equation"}, {"imputer": "iterative"}]
)
def test_no_model_holds_a_patients_extreme_value(recipe):
    frame = simulated(150)
    frame.loc[[3, 4], "x2"] = [4.7131, -3.9173]
    nested = {"validation": {"scheme": "nested"}}
    model = clinml.screening_model(run(cohort_of(frame), lightened(quick(**recipe, **nested))))
    assert not np.isclose(np.c_[numbers_in(export_bytes(model, "clinml"))], [4.7131, -3.9173], rtol=0, atol=1e-7).any()
    assert "x2 -4 to 5" in printed.training_ranges(model)[0]


@given(st.lists(st.integers(-3000, 30000), min_size=13, max_size=40, unique=True), st.sampled_from([1e-4, 0.1, 1e3]))
def test_a_range_is_rounded_outwards_and_keeps_its_sign(whole, scale):
    values = np.array(whole) * scale
    low, high = rounded_range(Input("x"), values)
    assert values.min() - values.std() * 1.01 <= low <= values.min()
    assert values.max() <= high <= values.max() + values.std() * 1.01
    assert (np.sign([low, high]) == np.sign([values.min(), values.max()])).all()
    assert not np.isin([low, high], values[values != 0]).any()


def test_a_label_that_two_patients_share_is_not_passed_on_but_a_rare_yes_is_kept():
    frame = simulated(240).assign(ward=["east", "west"] * 120, stroke="no", y=lambda frame: frame["y"].map(str))
    frame.loc[[7, 8], "ward"] = frame.loc[[9, 10], "y"] = "Zebedee"
    frame.loc[[1, 2, 3], "stroke"] = "yes"
    study = run(cohort_of(frame, positive=("1",), keep=("stroke",)), quick(subgroups=["ward"]))
    files = [report_bytes(study, "xlsx", SECTIONS), export_bytes(clinml.screening_model(study), "clinml")]
    assert not [file for file in files if b"zebedee" in unzipped(file).lower()]
    assert study.cohort.frame["stroke"].notna().all()


def readable(path):
    if path.suffix == ".pdf":
        return " ".join(page.extract_text() for page in PdfReader(path).pages)
    return unzipped(path.read_bytes()).decode(errors="replace")


def test_what_comes_of_another_hospitals_file_holds_no_patient_and_no_markup(tmp_path, monkeypatch):
    """One patient has a name for a ward, and the highest of a new marker. The formula's words are all markup."""
    monkeypatch.chdir(tmp_path)
    image, typst, formula, script = HOSTILE
    frame = simulated(240).rename(columns={"x0": image, "x1": formula})
    frame = frame.assign(ward=[script, "west"] * 120, seen=["2026-01-05"] * 120 + ["2026-04-05"] * 120)
    frame.insert(0, "patient_id", [f"QZ{number:04}" for number in range(240)])
    frame.loc[7, ["ward", formula]] = ["Zebedee", 4.7131]
    frame.to_csv("site.csv", index=False)
    words = {"source": script, "population": image, "descriptions": {image: formula}}
    published = clinml.Published(typst + script, "y", f"logistic(`{image}` - 1)", threshold=0.3, **words)
    Path("paper.toml").write_text(published.to_toml())
    succeed(
        "validate", "paper.toml", "site.csv", "--add", "ward", "--add", formula, "--update", "m.clinml", "--out", "v"
    )
    rare = ("site.csv", "--missing", "ward=*")
    for form in ("toml", "html", "pdf"):
        succeed("export", "m.clinml", "--out", f"model.{form}")
    for form in ("html", "pdf", "xlsx"):
        succeed("report", "v", "--out", f"report.{form}")
        succeed("monitor", "paper.toml", *rare, "--out", f"check.{form}")
    passed_on = [path for path in tmp_path.rglob("*.*") if path.name not in ("site.csv", "paper.toml")]
    assert [
        (path.name, own) for path in passed_on for own in ("Zebedee", "QZ0", "4.7131") if own in readable(path)
    ] == []
    for form in ("pdf", "xlsx", "csv"):
        succeed("screen", "m.clinml", *rare, "--top", 3, "--out", f"week.{form}")
    assert [
        path.name for path in tmp_path.glob("*.html") if image in readable(path) or typst + script in readable(path)
    ] == []
    assert [path.name for path in tmp_path.glob("*.pdf") if typst not in " ".join(readable(path).split())] == []
    assert [path.name for path in tmp_path.glob("*.xlsx") if "<f>" in readable(path)] == []
    assert not [
        cell for row in csv.reader(Path("week.csv").read_text().splitlines()) for cell in row if cell[:1] == "="
    ]


def test_a_label_too_rare_to_keep_is_scored_as_in_training_on_the_users_word(tmp_path):
    frame = simulated(240).assign(ward=["east", "west"] * 120)
    frame.loc[[7, 8], "ward"] = "Zebedee"
    study = run(cohort_of(frame))
    clinml.save_study(study, tmp_path / "s")
    frame.to_csv(tmp_path / "new.csv", index=False)
    given = ("screen", tmp_path / "s", tmp_path / "new.csv", "--out", tmp_path / "risks.csv")
    _, said, advice = cli(*given)
    assert ("2 not scored" in said, "--missing 'ward=*'" in advice) == (True, True)
    succeed(*given, "--missing", "ward=*")
    trained = clinml.screening_model(study).risks(study.cohort.matrix)
    assert pd.read_csv(tmp_path / "risks.csv")["risk"].to_numpy() == pytest.approx(trained)


def test_small_counts_are_masked_in_the_confusion_table_and_the_flow(study):
    table = performance.confusion(replace(clinml.study_results(study), confusion=Confusion(57, 40, 3, 80))).texts()
    assert table.to_numpy()[:, 1:].tolist() == [["masked", "40"], ["<5", "80"]]
    frame = simulated(237).astype({"y": float})
    frame.loc[[5, 6, 7], "y"] = np.nan
    short = run(cohort_of(frame))
    assert flow(short).texts()["Number"].tolist()[:4] == ["over 234", "<5", "<5", "234"]
    text = unzipped(report_bytes(short, "xlsx", SECTIONS)).decode(errors="replace")
    assert [words for words in (" 3 rows", ">3 rows", "(3)", " 237 ") if words in text] == []


def test_no_path_of_the_machine_is_passed_on(tmp_path):
    definition = clinml.write_linked_sample(tmp_path / "private-folder")
    (tmp_path / "d.toml").write_text(definition.read_text().replace('file = "', f'file = "{definition.parent}/'))
    succeed("extract", tmp_path / "d.toml", "--out", tmp_path / "t.csv")
    table = clinml.read_table(tmp_path / "t.csv")
    study = run(clinml.make_cohort(table, clinml.Roles("outcome", positive=("1",), time="")))
    model = clinml.screening_model(study)
    files = [report_bytes(study, form, SECTIONS) for form in ("xlsx", "py")] + [export_bytes(model, "clinml")]
    assert not [file for file in files if b"private-folder" in unzipped(file)]
    assert len(clinml.extract_inputs(model, definition.parent).frame)


def test_folders_go_on_windows_too_and_those_below_the_shared_one_stay():
    names = [rf"C:\\Users\\someone\\export\\{name}" for name in ("p.csv", r"hosp\\labs.csv")]
    origin = Origin("".join(f'file = "{name}"\n' for name in names), 10)
    assert origin.without_paths().definition == 'file = "p.csv"\nfile = "hosp\\\\labs.csv"\n'


def test_rows_do_not_leave_unencrypted_unless_told(tmp_path, monkeypatch):
    monkeypatch.setattr(clinml.Workers, "_connect", lambda *_: pytest.fail("No connection may be tried"))
    for address in ("tcp://cluster.invalid:8786", "cluster.invalid:8786", "ws://cluster.invalid"):
        with pytest.raises(clinml.ClinmlError, match="--unencrypted"):
            clinml.Workers(scheduler=address)
        assert clinml.Workers(scheduler=address, unencrypted=True).are_remote
    for address in ("tls://cluster.invalid:8786", "tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786"):
        assert clinml.Workers(scheduler=address).are_remote
    status, _, errors = cli("run", "absent.csv", "--out", tmp_path / "s", "--scheduler", "tcp://cluster.invalid:8786")
    assert (status, "unencrypted" in errors) == (2, True)


def test_a_rare_label_that_was_mapped_by_hand_is_not_passed_on():
    model = clinml.screening_model(run(cohort_of(simulated(203).assign(ward=(["east", "west"] * 102)[:203]))))
    table = clinml.read_table(simulated(203, seed=1).assign(ward=["Zebedee", *["east", "W"] * 101]))
    said = clinml.FileMapping(labels={"ward": {"Zebedee": "", "W": "west"}})
    results = clinml.validate_model(model, table, mapping=said).results
    again = clinml.validate_model(model, table, mapping=clinml.FileMapping.from_toml(results.mapping)).results
    assert "Zebedee" not in str(results.to_dict())
    assert (again.rows, again.performance) == (203, results.performance)
