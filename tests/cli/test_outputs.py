"""No command destroys anything."""

import errno
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import typer

import clinml
from clinml.base import StoreError
from clinml.storage import files
from clinml.storage.study_folder import update_study
from clinml.ui.server import claim
from tests.study.test_failures import room_for
from tests.support import cli, patients, quick, succeed


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patients(300).iloc[:, [0, 1, 2, 3, 4, -1]].to_excel("cohort.xlsx", index=False, engine="xlsxwriter")
        patients(700)[300:].to_csv("new.csv", index=False)
        patients(20).to_csv("last-week.csv", index=False)
        Path("quick.toml").write_text(quick().to_toml())
        for name in ("letter.pdf", "page.html", "script.py", "notes.docx", "scans.zip", "other.clinml"):
            Path(name).write_text("Someone's work")
        succeed("run", "cohort.xlsx", "--outcome", "dementia", "--recipe", "quick.toml", "--jobs", 1, "--out", "s")
        succeed("export", "s", "--out", "calculator.html")
        patients(700)[300:].assign(seen="2026-03-31").to_csv("dated.csv", index=False)
        Path("age.toml").write_text(clinml.Published("By age", "dementia", "age / 400", threshold=0.2).to_toml())
        succeed("validate", "age.toml", "new.csv", "--out", "tested")
        succeed("sample", "linked", "--out", "linked")
        Path("linked/more-labs.csv").write_text("id,test,value\n1,hdl,50\n")
    return folder


@pytest.fixture
def here(clinic, monkeypatch):
    monkeypatch.chdir(clinic)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    return clinic


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report s --out cohort.xlsx", "the study's source"),
        ("screen s new.csv --out cohort.xlsx", "the study's source"),
        ("screen s new.csv --out s/../new.csv", "an input"),
        ("screen s new.csv --out last-week.csv", "not screening results"),
        ("screen s new.csv --out s/predictions.csv", "part of a study"),
        ("inspect new.csv --save-choices s/choices.toml", "part of a study"),
        ("inspect new.csv --save-choices quick.toml", "not a file of choices"),
        ("mapping s new.csv --out quick.toml", "already exists"),
        ("extract linked/definition.toml --out linked/more-labs.csv", "not an extracted table"),
        ("extract linked --suggest linked/definition.toml", "already exists"),
        ("validate s new.csv --out v --recalibrate other.clinml", "not a model file"),
        *(
            (f"report s --out {name}", "not a report")
            for name in ("letter.pdf", "script.py", "notes.docx", "scans.zip")
        ),
        ("report s --out calculator.html", "not a report"),
        ("export s --out page.html", "not a model"),
        ("export s --out s", "is a folder"),
        ("screen s new.csv --out risks.docx", "End the name in .csv"),
        ("sample dementia --out sample.xlsx", "End the name in .csv."),
        ("mapping s new.csv --out mapping.csv", "End the name in .toml."),
        ("validate s new.csv --out v --recalibrate local.onnx", "End the name in .clinml."),
        ("validate s new.csv --out site.pdf", "writes a folder"),
    ],
)
def test_nothing_is_replaced(here, command, message):
    before = contents(here)
    status, _, errors = cli(*command.split())
    assert (status, message in errors) == (2, True), errors
    assert contents(here) == before


@pytest.mark.parametrize(
    "command",
    [
        *(f"screen s new.csv --out again.{form}" for form in ("csv", "xlsx")),
        *(f"export s --out model.{form}" for form in ("clinml", "html")),
        *(f"report s --section limits --out report.{form}" for form in ("pdf", "docx", "xlsx", "html", "py")),
        "inspect new.csv --outcome dementia --save-choices choices.toml",
        "sample diabetes --out diabetes.csv",
    ],
)
def test_a_command_can_be_repeated(here, command):
    succeed(*command.split())
    out = here / command.split()[-1]
    os.utime(out, (0, 0))
    succeed(*command.split())
    assert out.stat().st_mtime > 0


def test_results_that_someone_has_worked_on_are_kept(here, tmp_path):
    for form in ("csv", "xlsx"):
        succeed("screen", "s", "new.csv", "--out", tmp_path / f"first.{form}")
    (tmp_path / "risks.csv").write_text((tmp_path / "first.csv").read_text().replace("note\n", "note,seen\n", 1))
    with zipfile.ZipFile(tmp_path / "first.xlsx") as old, zipfile.ZipFile(tmp_path / "risks.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<cp:lastModifiedBy>", b"<cp:lastModifiedBy>Ward 3"))
    for form in ("csv", "xlsx"):
        assert "would be lost" in cli("screen", "s", "new.csv", "--out", tmp_path / f"risks.{form}")[2]


def test_python_has_the_same_guard(here):
    with pytest.raises(StoreError, match="the study's source"):
        clinml.write_report(clinml.load_study("s"), "cohort.xlsx")
    with pytest.raises(StoreError, match="not a model"):
        clinml.export_model(clinml.load_model("s"), "letter.pdf")


def refuse_renames(monkeypatch, name, times=1000):
    """As Windows does while another program has the file open."""
    left = [times]

    def rename(source, target, original=os.replace):
        if Path(target).name == name and left[0]:
            left[0] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        original(source, target)

    monkeypatch.setattr(os, "replace", rename)
    monkeypatch.setattr(os, "rename", rename)


def test_a_refused_rename_is_tried_again(here, tmp_path, monkeypatch):
    refuse_renames(monkeypatch, "risks.csv", times=3)
    succeed("screen", "s", "new.csv", "--out", tmp_path / "risks.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["risks.csv"]


def test_a_finished_study_outlasts_a_refused_rename(here, study, tmp_path, monkeypatch):
    refuse_renames(monkeypatch, "study")
    clinml.save_study(replace(study), tmp_path / "study")
    assert clinml.load_study(tmp_path / "study").fingerprint == study.fingerprint
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


@pytest.mark.parametrize("name", ["results.json", "predictions.csv", "study.json"])
def test_a_change_is_saved_whole_or_not_at_all(here, name, monkeypatch):
    before = contents(here)
    refuse_renames(monkeypatch, name)
    with pytest.raises(StoreError, match=f"{name}: it may be open .* Close it"):
        update_study(clinml.with_threshold(clinml.load_study("s"), "risk", 0.4))
    assert contents(here) == before


WRITERS = [
    "monitor s dated.csv --out {}/check.pdf",
    "monitor s dated.csv --out {}/check.xlsx",
    "screen s new.csv --top 5 --out {}/week.pdf",
    "screen s new.csv --top 5 --out {}/week.csv",
    "validate age.toml new.csv --add hemoglobin --update {0}/calculator.html --out {0}/tested",
    "validate s new.csv --update {0}/local.clinml --out {0}/tested",
    "report tested --out {}/tested.docx",
    "extract linked --suggest {}/draft.toml --on 2018-06-30",
    "export age.toml --out {}/formula.toml",
]


def in_sight(folder):
    return {path: content for path, content in contents(folder).items() if ".partial-" not in str(path)}


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_or_a_kill_leaves_no_file_that_only_looks_whole(here, command, tmp_path, monkeypatch):
    """A kill leaves the disk as it is at that moment, so this looks at it after each file has been written."""
    arguments = command.format(tmp_path).split()
    before, moments = contents(here), []
    with room_for(50):
        status, _, errors = cli(*arguments)
    assert (status, errors.count("\n"), "too large" in errors) == (2, 1, True), errors
    assert not [path for path in contents(tmp_path) if path.is_file()]
    monkeypatch.setattr(os, "fsync", lambda _: moments.append(in_sight(tmp_path)))
    succeed(*arguments)
    assert moments
    assert all(moment.items() < in_sight(tmp_path).items() for moment in moments)
    assert (contents(here), contents(tmp_path)) == (before, in_sight(tmp_path))


@pytest.mark.parametrize("command", ["plan --prevalence 0.1 --parameters 5 --auc 0.8", "monitor s dated.csv --json"])
def test_no_room_for_what_is_printed(here, command, monkeypatch):
    def echo(text, err=False, original=typer.echo):
        if not err:
            raise OSError(errno.ENOSPC, "No space left on device")
        original(text, err=True)

    monkeypatch.setattr(typer, "echo", echo)
    status, _, errors = cli(*command.split())
    assert (status, errors.startswith("Error: No space left on device. Make room")) == (2, True)


@pytest.mark.parametrize("command", ["open", "stop"])
def test_no_room_to_ask_the_running_dashboard(command, monkeypatch):
    with claim():
        monkeypatch.setattr(Path, "touch", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
        status, _, errors = cli(command)
    assert (status, "Make room" in errors) == (2, True)


def test_a_validation_and_its_model_are_saved_together(here, monkeypatch):
    refuse_renames(monkeypatch, "local.clinml")
    assert "Close it" in cli("validate", "s", "new.csv", "--out", "v", "--recalibrate", "local.clinml")[2]
    assert not (here / "v").exists()
