"""The running text of a document."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    text: str
    heading: str = ""


def joined(*parts: object) -> str:
    """The sentences whose condition held."""
    return " ".join(part for part in parts if isinstance(part, str) and part)
