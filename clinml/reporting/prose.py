"""The running text of a document."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    text: str
    heading: str = ""


def joined(*parts: object) -> str:
    """The sentences whose condition held."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def without_overrides(text: str) -> str:
    """Without Unicode's overrides of direction. One in a user's name would reverse the digits that follow the name."""
    return text.replace("\u202d", "").replace("\u202e", "")
