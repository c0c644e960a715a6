"""The commands and examples in the manual run, and its tables are current."""

import json
import re

import pytest

from docs.tables import refreshed
from tests.support import ROOT, SHARED, commands, manual, needs_shared, succeed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """Blocks marked `console` start servers or need outside files. They run below, in test_cluster.py and in
    browser/test_serving.py."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "toml":
            (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            for program, *arguments in commands(code):
                assert program == "clinml"
                assert succeed(*arguments)


@needs_shared
@pytest.mark.parametrize("command", commands(manual("papers.md", "--preset")), ids=lambda command: command[-3])
def test_the_papers_page_prints_what_its_commands_give(command, tmp_path):
    _, verb, data, *options, _ = command
    path = next(path for path in (ROOT / "sample_data" / data, SHARED / "data" / data) if path.exists())
    succeed(verb, path, *options, tmp_path / "study", "--jobs", 1)
    auc = json.loads((tmp_path / "study" / "results.json").read_text())["performance"]["auc"]["value"]
    printed = re.search(rf"^\| `{options[-2]}` .*\| ([\d.]+) \(.*;", (ROOT / "docs" / "papers.md").read_text(), re.M)
    assert auc == pytest.approx(float(printed[1]), abs=0.015)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert refreshed(text) == text, "run: python -m docs.tables"
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_pages_that_the_source_names_exist():
    files = [path for pattern in ("*.py", "*.toml") for path in (ROOT / "clinml").rglob(pattern)]
    named = {name for path in files for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_what_the_guide_says_to_click_is_on_a_page():
    """In the guide, bold words are the dashboard's own, unless they open a paragraph and end with a stop or a comma."""
    source = "".join(path.read_text() for folder in ("clinml", "pages") for path in (ROOT / folder).rglob("*.py"))
    bold = re.findall(r"\*\*(.+?)\*\*", " ".join((ROOT / "docs" / "guide.md").read_text().split()))
    labels = [words for words in bold if not words.endswith((".", ","))]
    assert labels
    assert [label for label in labels if f'"{label}' not in source] == []
