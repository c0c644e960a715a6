"""Rewrite the manual's generated tables from the registries: python -m docs.tables"""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import clinml
from clinml.base.findings.catalogue import CATALOGUE
from clinml.clinical.analytes import ANALYTES
from clinml.clinical.ratios import RATIOS
from clinml.methods import REGISTRIES
from clinml.methods.registries.registry import Method


def _table(header: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [header, "|".join("---" for _ in header.split("|")), *(" | ".join(row) for row in rows)]
    return "\n".join(f"| {line} |" for line in lines)


def _method(method: Method) -> list[str]:
    settings = ", ".join(
        f"`{key}` {value}" + (f" {method.grid[key]}" if key in method.grid else "")
        for key, value in method.defaults.items()
    )
    return [f"`{method.name}`" + "†" * method.holds_rows, f"**{method.label}.** {method.help}", settings]


def _names(names: Iterable[str]) -> str:
    return textwrap.fill(", ".join(f"`{name}`" for name in names) + ".", 120, break_on_hyphens=False)


TABLES = {
    **{
        axis: _table("Name | Method | Hyperparameters", map(_method, methods.values()))
        for axis, methods in REGISTRIES.items()
    },
    "ratios": _table(
        "Name | From set | Formula", ([f"`{r.name}`", r.smallest_set, r.definition] for r in RATIOS.values())
    ),
    "labs": _names(ANALYTES),
    "findings": _names(sorted(CATALOGUE)),
    "api": _names(sorted(vars(clinml)["__all__"])),
}


def refreshed(text: str) -> str:
    return re.sub(
        r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", lambda m: f"{m[1]}{TABLES[m[2]]}\n{m[3]}", text, flags=re.DOTALL
    )


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
