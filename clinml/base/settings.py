"""A small TOML file of the user's own settings."""

import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from clinml.base.encoding import encoding_of
from clinml.base.errors import DataError, suggest

_MOST_BYTES = 2**20  # far above the settings for the widest table

_FILE = re.compile(r'(?:^|(?<=[{,.]))[ \t]*file *= *"[^"\n]*"(?=\s*(?:[,}#]|$))', re.MULTILINE)
_ESCAPE = re.compile(r"\\\\|\\u[0-9A-Fa-f]{4}")


def _with_path_as_typed(setting: re.Match[str]) -> str:
    """A path pasted from Windows. To TOML, the ``\\\\n`` of ``data\\\\new.csv`` would be a line break."""
    is_pasted = "\\" in _ESCAPE.sub("", setting[0])
    return setting[0].replace("\\", "\\\\") if is_pasted else setting[0]


def settings_bytes(path: str | Path) -> bytes:
    """No more of the file than shows that it is too large."""
    try:
        with Path(path).open("rb") as file:
            return file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}.") from error


def parse_settings(content: str | bytes, name: str, purpose: str, advice: str = "") -> dict[str, Any]:
    """``purpose`` completes 'too large to', and ``advice`` ends each error."""
    if len(content) > _MOST_BYTES:
        raise DataError(f"{name} is too large to {purpose}. {advice}".rstrip())
    try:
        text = content if isinstance(content, str) else content.decode(encoding_of(content) or "utf_8")
        return tomllib.loads(_FILE.sub(_with_path_as_typed, text.removeprefix("\ufeff")))
    except (ValueError, RecursionError) as error:
        if re.search(r"hex value|Unescaped '\\'", str(error)):
            advice = f"Put text that holds a backslash in 'single quotes'. {advice}"
        raise DataError(f"{name} is not a readable TOML file ({error}). {advice}".rstrip()) from None


def require_fields(settings: dict[str, Any], record: type, name: str) -> None:
    """Refuse a setting that is no field of the dataclass ``record``."""
    known = [each.name for each in fields(record)]
    if unknown := [key for key in settings if key not in known]:
        raise DataError(f"{name} has no setting '{unknown[0]}'. {suggest(unknown[0], known)}")
