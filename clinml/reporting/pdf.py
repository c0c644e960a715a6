"""PDFs, set by typst. Text reaches the templates as JSON data, so it is never read as markup."""

import json
import re
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import typst

from clinml.base.errors import listing
from clinml.reporting.document import Document
from clinml.reporting.exhibit import Exhibit
from clinml.reporting.exhibits import patient
from clinml.reporting.exhibits.follow_up import patient_course
from clinml.reporting.exhibits.stages import patient_stages
from clinml.reporting.fonts import FAMILIES, font_files, printable
from clinml.reporting.static import ONE_COLUMN_MM, render, width_mm
from clinml.screening.model import DISCLAIMER
from clinml.screening.patient import Screening

_TEMPLATES = Path(__file__).with_name("templates")
_LONG_WORD = re.compile(r"[!-~]{34,}")
_FEW_COLUMNS = 4  # up to which the wordiest column, and not the first, takes the spare width
_MANY_COLUMNS = 5  # beyond which long cells no longer fit across the page
_LONG_CELL = 14  # characters


def _ready(value: Any) -> Any:
    """Every text in printable form, with places to break a word that is too long for a line. An SVG is bytes."""
    if isinstance(value, str):
        return _LONG_WORD.sub(lambda word: "\u200b".join(re.findall(".{1,16}", word[0])), printable(value))
    if isinstance(value, dict):
        return {key: _ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_ready(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def _compile(template: str, data: dict[str, Any]) -> bytes:
    inputs = {"data": json.dumps(_ready({**data, "fonts": FAMILIES, "disclaimer": DISCLAIMER}))}
    fonts = sorted({str(file.parent) for file in font_files()})
    return typst.compile(str(_TEMPLATES / template), font_paths=fonts, ignore_system_fonts=True, sys_inputs=inputs)


def _is_crowded(table: pd.DataFrame) -> bool:
    return table.shape[1] > _MANY_COLUMNS and bool(table.iloc[:, 1:].map(len).max(axis=None) > _LONG_CELL)


def _exhibit(exhibit: Exhibit) -> dict[str, Any]:
    table = exhibit.texts() if exhibit.printed and exhibit.table is not None else None
    is_narrow = width_mm(exhibit.chart) == ONE_COLUMN_MM and table is None if exhibit.chart else False
    return {
        "title": exhibit.title,
        "reading": exhibit.reading,
        "svg": exhibit.chart and render(exhibit.chart, "svg", live_text=True),
        "header": None if table is None else table.columns.tolist(),
        "rows": None if table is None else table.to_numpy().tolist(),
        "widest": 0 if table is None or table.shape[1] > _FEW_COLUMNS else int(table.map(len).mean().argmax()),
        "crowded": table is not None and _is_crowded(table),
        "narrow": is_narrow or (not exhibit.chart and exhibit.key.endswith(("confusion", "per-thousand"))),
    }


def _paired(exhibits: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Rows of the page: two narrow exhibits stand side by side."""
    rows: list[list[dict[str, Any]]] = []
    for exhibit in exhibits:
        if exhibit["narrow"] and rows and len(rows[-1]) == 1 and rows[-1][0]["narrow"]:
            rows[-1].append(exhibit)
        else:
            rows.append([exhibit])
    return rows


def pdf_bytes(document: Document) -> bytes:
    sections = [
        {"title": each.title, "paragraphs": each.paragraphs, "rows": _paired([_exhibit(e) for e in each.exhibits])}
        for each in document.sections
    ]
    opening = {"title": document.title, "byline": document.byline, "headline": document.headline}
    return _compile("study.typ", opening | {"opening": list(document.opening.items()), "sections": sections})


def patient_pdf(screening: Screening, reference: str = "") -> bytes:
    """One page for the patient's chart. ``reference`` is printed, and kept nowhere."""
    model = screening.model
    ratios = patient.ratios(screening)
    marks = dict.fromkeys(screening.outside_training, " (!)")
    missing = listing((model.labels[at] for at in screening.missing), 25)
    data = {
        "byline": " · ".join(
            filter(None, [reference.strip() and f"Patient: {reference.strip()}", date.today().isoformat()])
        ),
        "verdict": patient.verdict(screening),
        "positive": screening.positive,
        "meaning": patient.meaning(screening),
        "cautions": patient.cautions(screening),
        "values": [(model.labels[at], text + marks.get(at, "")) for at, text in screening.typed.items()],
        "ratios": ratios.texts().to_numpy().tolist() if ratios else [],
        "missing": f"{missing}. {patient.missing_sentence(screening)}" if missing else "Every input was entered.",
        "course": [_exhibit(each) for each in (patient_course(screening), patient_stages(screening)) if each],
        "reasons": _exhibit(patient.waterfall(screening)),
        "about": patient.about(model),
    }
    return _compile("patient.typ", data)
