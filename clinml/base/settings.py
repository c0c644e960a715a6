"""A small TOML file of the user's own settings."""

import tomllib
from pathlib import Path
from typing import Any

from clinml.base.errors import DataError

_MOST_BYTES = 2**20  # far above the settings for the widest table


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
        return tomllib.loads(content if isinstance(content, str) else content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name} is not a readable TOML file ({error}). {advice}".rstrip()) from None
