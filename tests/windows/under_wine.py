"""The Windows installer and the portable zip, as a user meets them. .ci/windows sets up Wine and runs this file."""

import os
import re
import shutil
import socket
import subprocess
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.browser.conftest import browser, visit  # noqa: F401
from tests.browser.driver import Server
from tests.browser.test_main_job import test_the_main_job as do_the_main_job
from windows.build import ROOT, RUNTIME, install

DIST = Path(os.environ["CLINML_DIST"]).resolve()
DRIVE = Path(os.environ["WINEPREFIX"], "drive_c")
USER = DRIVE / "users" / os.environ["USER"]
FOLDER = USER / "AppData/Local/Programs/clinml"
STUDIES = USER / "AppData/Local/clinml/clinml"
PYTHON = FOLDER / RUNTIME / "python.exe"
MENU = "Microsoft/Windows/Start Menu/Programs/clinml/clinml.lnk"
(INSTALLER,) = DIST.glob("*-setup.exe")
SAMPLE = "sample diabetes --out data.csv"
RUN = "run data.csv --outcome progression --above 75% --known all --out s"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "cp1252"}


@pytest.fixture(autouse=True)
def home(monkeypatch):
    monkeypatch.delenv("CLINML_HOME", raising=False)


def wine(*command, cwd=USER):
    process = subprocess.Popen(["wine", *map(str, command)], cwd=cwd, errors="replace", **PIPES)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def clinml(cwd, *commands, python=PYTHON):
    """In one process, since Wine is slow to load the libraries."""
    script = (
        "import sys, clinml.cli\n"
        "for line in sys.argv[1:]:\n"
        "    sys.argv[1:] = line.split()\n"
        "    try: clinml.cli.main()\n"
        "    except SystemExit as ending: assert not ending.code, line"
    )
    return wine(python, "-c", script, *commands, cwd=cwd)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def double_click(folder):
    """Gives the process, and the port that it prints."""
    process = subprocess.Popen(["wine", "cmd", "/c", "Open clinml.cmd"], cwd=folder, **PIPES)
    port = next(int(found[1]) for line in process.stdout if (found := re.search(r":(\d+)/\?token", line)))
    wait_until(lambda: is_listening(port))
    return process, port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module", autouse=True)
def installed():
    wine(INSTALLER, "/S")


def test_it_installs_for_one_user_with_its_licences():
    assert INSTALLER.stat().st_size < 300e6
    assert (USER / "AppData/Roaming" / MENU).is_file()
    for library in ("python", "openssl", "numpy", "streamlit", "clinml"):
        assert any((FOLDER / RUNTIME / "Licences" / library).glob("*LICENSE*"))
    assert "Usage: clinml" in wine("cmd", "/c", "clinml.cmd", "--help", cwd=FOLDER)


def test_the_main_job(visit, tmp_path):  # noqa: F811
    through_a_pipe = ["bash", "-c", ': | wine "$@" 2>&1 | cat', "-"]  # Wine's Python cannot print to a Linux file
    script = "import sys, clinml.ui.server as s; lock = s.claim(); s.launch(int(sys.argv[1]), False, on_desktop=True)"
    server = Server(home="", cwd=USER, command=[*through_a_pipe, PYTHON, "-c", script])
    try:
        do_the_main_job(lambda: server, visit, tmp_path)
    finally:
        assert "has stopped" in wine("cmd", "/c", "Stop clinml.cmd", cwd=FOLDER)
        server.process.wait(60)
    assert not re.search("Traceback|skills", server.log())
    assert any(STUDIES.glob("*/results.json"))


def test_each_export_is_written(tmp_path):
    starts = {"pdf": b"%PDF", "html": b"<!doctype", "docx": b"PK", "xlsx": b"PK", "zip": b"PK", "py": b""}
    models = ("clinml", "toml", "html", "onnx", "pdf")
    clinml(
        tmp_path,
        SAMPLE,
        f"{RUN} --preset points --jobs 2",
        *(f"report s --out report.{ending}" for ending in starts),
        *(f"export s --out model.{ending}" for ending in models),
        "screen model.clinml data.csv --out windows.csv",
    )
    for ending, start in starts.items():
        assert (tmp_path / f"report.{ending}").read_bytes().lower().startswith(start.lower())
    assert all((tmp_path / f"model.{ending}").stat().st_size > 500 for ending in models)
    on_linux = [ROOT / ".venv/bin/python", "-m", "clinml", "screen", "model.clinml", "data.csv", "--out", "linux.csv"]
    subprocess.run(on_linux, cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "windows.csv"), pd.read_csv(tmp_path / "linux.csv"))


def test_a_closed_pipe_prints_no_traceback(tmp_path):
    shutil.copy(ROOT / "sample_data" / "diabetes.csv", tmp_path / "data.csv")
    script = (
        "import subprocess as s, sys; p = s.Popen([sys.executable, '-m', 'clinml', 'inspect', 'data.csv'], "
        "stdout=s.PIPE, stderr=s.PIPE); p.stdout.close(); print(p.stderr.read(), p.wait())"
    )
    assert wine(PYTHON, "-c", script, cwd=tmp_path).strip() == "b'' 1"


def test_storage_and_the_command_line_on_windows_s_python(tmp_path):
    install(tmp_path / "tools", "pytest", "hypothesis", "openpyxl", "pypdf")
    for folder in ("tests", "sample_data"):  # copied, so that the installed clinml is the one that is imported
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    script = "import sys; sys.path.append('tools'); import pytest; sys.exit(pytest.main(sys.argv[1:]))"
    assert " passed" in wine(PYTHON, "-c", script, "-q", "tests/storage", "tests/cli", cwd=tmp_path)


def test_the_portable_zip_runs_read_only_beside_a_busy_port_and_only_once(tmp_path):
    (archive,) = DIST.glob("*-portable.zip")
    with zipfile.ZipFile(archive) as portable:
        portable.extractall(tmp_path / "Données du service")
    folder = tmp_path / "Données du service" / "clinml"
    before = {path: path.stat().st_mtime for path in folder.rglob("*")}
    with socket.create_server(("127.0.0.1", 8501)):
        process, port = double_click(folder)
    assert port != 8501
    assert "already running" in wine("cmd", "/c", "Open clinml.cmd", cwd=folder)
    assert "has stopped" in wine("cmd", "/c", "Stop clinml.cmd", cwd=folder)
    with process:
        assert process.wait(60) == 0 and not is_listening(port)  # so its window closes by itself
    clinml(tmp_path, SAMPLE, f"{RUN} --jobs 1", python=folder / RUNTIME / "python.exe")
    assert {path: path.stat().st_mtime for path in folder.rglob("*")} == before  # so it needs no right to write there


def test_upgrading_and_uninstalling_keep_the_studies():
    def studies():
        return {path: path.read_bytes() for path in STUDIES.glob("*/*") if path.is_file()}

    before = studies()
    (left_over := FOLDER / RUNTIME / "Lib/site-packages/older.py").touch()
    (own := FOLDER / "my notes.txt").touch()
    process, port = double_click(FOLDER)
    wine(INSTALLER, "/S")
    process.communicate(timeout=60)
    assert PYTHON.is_file() and not left_over.exists() and not is_listening(port)
    wine(FOLDER / "Uninstall clinml.exe", "/S")
    wait_until(lambda: not (USER / "AppData/Roaming" / MENU).exists())
    assert list(FOLDER.iterdir()) == [own]
    assert before and studies() == before


def test_an_it_department_installs_silently_for_all_users():
    folder, shortcut = DRIVE / "Program Files/clinml", DRIVE / "ProgramData" / MENU
    wine(INSTALLER, "/S", "/ALLUSERS")
    assert "Usage: clinml" in wine("cmd", "/c", "clinml.cmd", "--help", cwd=folder) and shortcut.is_file()
    wine(folder / "Uninstall clinml.exe", "/S", "/ALLUSERS")
    wait_until(lambda: not shortcut.exists() and not folder.exists())
