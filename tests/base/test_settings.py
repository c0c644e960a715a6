import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from clinml.base import DataError, parse_settings


def read(text):
    return parse_settings(text, "d.toml", "be a definition")


@pytest.mark.parametrize(
    "path", [r"C:\Users\Zoë\labs.csv", r"data\new.csv", r"export\tests.xlsx", r"\\server\ward\b.csv", r"D:\fhir"]
)
def test_a_path_pasted_from_windows_is_read_as_typed(path):
    typed = f'file = "{path}"  # the ward\'s "own"\nmore = [{{ file = "{path}" }}, {{ file = \'{path}\' }}]'
    assert read(typed) == {"file": path, "more": [{"file": path}] * 2}


def test_a_header_that_looks_like_a_path_keeps_its_line_break():
    settings = {"exclude": ["HbA1c\nmmol.mol"]}
    assert read(tomli_w.dumps(settings)) == settings


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
def test_settings_are_read_as_notepad_saves_them(encoding):
    assert read('creatinine = "µmol/L"\r\n'.encode(encoding)) == {"creatinine": "µmol/L"}


@given(st.text() | st.from_regex(r"[C:\\nu/a]{0,8}\.csv", fullmatch=True), st.booleans())
def test_what_clinml_writes_comes_back_unchanged(text, on_several_lines):
    settings = {"file": text, "nested": tomli_w.dumps({"file": text})}
    written = tomli_w.dumps(settings, multiline_strings=on_several_lines and "\r" not in text)
    assert read(written) == settings


def test_any_other_backslash_is_named_as_the_cause():
    with pytest.raises(DataError, match="backslash in 'single quotes'"):
        read(r'codes = "I6\d"')
