"""The commands and examples in the manual run, and its tables are current."""

import re
import shlex

import pytest

from clinml.data.audit import CHECKS
from docs.tables import refreshed
from tests.support import ROOT, succeed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """Blocks marked `console` start servers, install, or need outside files, and are not run."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "toml":
            (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "clinml"
                assert succeed(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert refreshed(text) == text, "run: python -m docs.tables"
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_every_finding_has_a_remedy():
    source = "".join(path.read_text() for path in (ROOT / "clinml").rglob("*.py"))
    codes = set(re.findall(r'Finding\(\s*"([a-z-]+)"', source)) | {check.code for check in CHECKS}
    codes |= set(re.findall(r'intake\.report\(\s*[^,]+,\s*"([a-z-]+)"', source))
    assert len(codes) > 35
    assert (
        codes - set(re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs" / "findings.md").read_text(), re.MULTILINE)) == set()
    )
