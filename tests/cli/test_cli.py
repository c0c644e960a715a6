import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.support import SAMPLE, cli, patients, quick, succeed


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients(300).to_csv("data.csv", index=False)
    patients(600)[300:].to_csv("other.csv", index=False)
    (tmp_path / "quick.toml").write_text(quick(imputer="knn").to_toml())
    return tmp_path


def test_the_public_files(folder):
    train = ("run", "data.csv", "--outcome", "dementia", "--jobs", 1, "--recipe")
    assert "Finds" in succeed(*train, "quick.toml", "--seed", 3, "--out", "a")
    results = json.loads((folder / "a/results.json").read_text())
    assert (results["format"], results["rows"], results["events"]) == (3, 300, patients(300)["dementia"].sum())
    assert results["inputs"] == patients(1).columns[1:-1].tolist()
    predictions = pd.read_csv("a/predictions.csv")
    assert predictions.columns.tolist() == ["patient_id", "row", "split", "outcome", "risk", "threshold", "screen"]
    succeed(*train, "a/recipe.toml", "--out", "b")
    assert (folder / "b/predictions.csv").read_bytes() == (folder / "a/predictions.csv").read_bytes()

    succeed("screen", "a", "data.csv", "--out", "screened.csv")
    np.testing.assert_allclose(pd.read_csv("screened.csv")["risk"][predictions["row"] - 1], predictions["risk"])
    assert cli("export", "a", "--out", "m.clinml")[0] == 2
    assert "no patient's row" in succeed("export", "a", "--out", "m.clinml", "--refit", "--jobs", 1)
    succeed("validate", "m.clinml", "other.csv", "--out", "site", "--recalibrate", "site.clinml")
    assert json.loads((folder / "site/results.json").read_text())["performance"].keys() == results["performance"].keys()
    succeed("screen", "site.clinml", "other.csv", "--out", "screened.xlsx")
    succeed("validate", "a", "other.csv", "--out", "own-site")
    succeed("report", "a", "--out", "r.html", "--section", "external", "--validation", "own-site", "--title", "A & B")
    assert "Calibration: other.csv" in (folder / "r.html").read_text(encoding="utf-8")
    assert "would be lost" in cli("screen", "a", "other.csv", "--out", "other.csv")[2]


def test_inspect(folder):
    summary = json.loads(succeed("inspect", "data.csv", "--outcome", "dementia", "--json"))
    values = patients(300)["wbc"]
    expected = {"kind": "numeric", "role": "input", "missing": values.isna().sum(), "analyte": "wbc", "unit": "/uL"}
    assert next(c for c in summary["columns"] if c["name"] == "wbc") == {
        "missing_codes": [],
        "name": "wbc",
        "mean": pytest.approx(values.mean()),
        **expected,
    }
    assert [summary["columns"][at]["role"] for at in (0, -1)] == ["id", "outcome"]
    assert "[patient-id]" in succeed("inspect", "data.csv")


def test_the_synthetic_sample_is_called_synthetic_under_any_name(folder):
    succeed("sample", "dementia", "--out", "x.csv")
    assert (folder / "x.csv").read_bytes() == SAMPLE.read_bytes()
    assert "[synthetic-data]" in succeed("inspect", "x.csv")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run absent.csv --outcome y --out s", "Cannot open absent.csv"),
        ("run data.csv --outcome dementa --out s", "Did you mean 'dementia'"),
        ("run data.csv --out s", "outcome"),
        ("run data.csv --outcome age --out s", "cut-off"),
        ("run data.csv --outcome dementia --positive 7 --out s", "no label '7'"),
        ("run data.csv --outcome dementia --preset best --out s", "no preset 'best'"),
        ("run data.csv --outcome dementia --recipe data.csv --out s", "not a readable TOML"),
        ("run data.csv --outcome dementia --unit creatinine=kg --out s", "not a unit of Creatinine"),
        ("run data.csv --outcome dementia --unit creatinine --out s", "COLUMN=VALUE"),
        ("run data.csv --outcome dementia --seed -1 --out s", "'seed' is not valid"),
        ("run data.csv --outcome dementia --out .", "never overwritten"),
        ("screen data.csv data.csv --out s.csv", "not a whole clinml model"),
        ("report . --out s.pdf", "not a study folder"),
        ("metrics data.csv --outcome dementia --risk age --threshold 0.2", "from 0 to 1"),
        ("sample dementia --out data.csv", "already exists"),
        ("sample iris --out s", "no sample 'iris'"),
    ],
)
def test_a_mistake_gets_one_message(folder, command, message):
    status, out, errors = cli(*command.split())
    assert (status, out, len(errors.splitlines())) == (2, "", 1)
    assert message in errors
    assert not (folder / "s").exists()


def test_help_loads_no_heavy_library():
    script = "import sys, clinml.cli; print({'pandas', 'sklearn', 'streamlit', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
