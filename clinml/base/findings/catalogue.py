"""The kinds of finding, as catalogue.toml describes them."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Literal

Topic = Literal[
    "audit",
    "timing",
    "check",
    "units",
    "figures",
    "population",
    "lost-rows",
    "overruled",
    "own-limit",
    "confirmation",
    "scope",
]


@dataclass(frozen=True)
class Wording:
    """The templates of one sentence. catalogue.toml explains them."""

    says: str
    merged: str | None = None
    item: str = "{column}"
    note: str | None = None
    option: str = ""


@dataclass(frozen=True)
class FindingKind:
    section: str
    meaning: str
    remedy: str
    weight: Literal["note", "limit", "varies"] = "note"
    about: list[Topic] = field(default_factory=list)
    wordings: dict[str, Wording] = field(default_factory=dict)


def _read() -> dict[str, FindingKind]:
    sections = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
    kinds = {}
    for section, entries in sections.items():
        for code, entry in entries.items():
            wordings = {name: Wording(**templates) for name, templates in entry.pop("case", {}).items()}
            templates = {key: entry.pop(key) for key in ("says", "merged", "item", "note", "option") if key in entry}
            if templates:
                wordings[""] = Wording(**templates)
            kinds[code] = FindingKind(section, **entry, wordings=wordings)
    return kinds


CATALOGUE = _read()
# The sentences of limiting findings that tell the user what to do. A paper leaves them out.
INSTRUCTIONS = (
    "Correct it, or leave it empty.",
    "Correct it.",
    "Correct the value, or state its unit.",
    "State its unit.",
    "Write it without separators.",
    "Leave it empty, or say that it is a true value.",
    "Do not use its risks for patients.",
    "Check that every input is known on the day of screening.",
    "State it again to adapt the risks too.",
    "Build a table with one row for each patient from it first.",
)
