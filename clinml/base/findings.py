"""Findings: everything that clinml left out, changed or fell back on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing that the reader of a result should know.

    ``code`` is stable, and has a remedy in docs/findings.md. ``limits`` marks a finding that limits what the
    result can be used for. Findings travel in reports and model files, so a message never quotes a patient's value.
    """

    code: str
    message: str
    column: str | None = None
    limits: bool = False


def without_rows(message: str) -> str:
    """A finding's message without its list of row numbers, for a document that is passed on."""
    return message.split(" Rows: ")[0]
