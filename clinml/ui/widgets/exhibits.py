"""Exhibits, findings and downloads on a page."""

import html
import re
import secrets
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from clinml.base.findings import Finding, merged
from clinml.reporting.charts import CONFIG, Exhibit, plotly_figure
from clinml.reporting.text import KeyFigure
from clinml.ui.widgets.text import bullets, literal

if TYPE_CHECKING:
    from clinml.screening import ScreeningModel

_LONGEST_STEM = 40  # characters of a model's name in a file's
_UNBROKEN = re.compile(r"\([^() ]+ to [^() ]+\)|± [\d.]+")  # an interval stays on one line
_MOST_WARNINGS = 5
_TYPES = {"html": "text/html", "pdf": "application/pdf", "csv": "text/csv"}


def sheet(texts: pd.DataFrame, whole: bool = False) -> None:
    """A table whose cells wrap, and that a screen reader can read. A long one scrolls, unless ``whole``."""

    def row(tag: str, cells: Any) -> str:
        texts = (_UNBROKEN.sub(r"<span>\g<0></span>", html.escape(str(cell))) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(row("td", cells) for cells in texts.to_numpy())
    classes = "sheet whole" if whole else "sheet"
    st.html(f'<div class="{classes}" tabindex="0"><table>{row("th", texts.columns)}{body}</table></div>')


def show(*exhibits: Exhibit | None, whole: bool = False) -> None:
    """One exhibit, or several side by side."""
    present = [exhibit for exhibit in exhibits if exhibit]
    places = st.columns(len(present), gap="medium") if len(present) > 1 else [st.container() for _ in present]
    for place, exhibit in zip(places, present, strict=True):
        with place:
            st.markdown(f"**{literal(exhibit.title)}**")
            st.caption(literal(exhibit.reading))
            draw(exhibit)
            if exhibit.table is not None and exhibit.printed:
                sheet(exhibit.texts(), whole)


def draw(exhibit: Exhibit, height: int | None = None) -> None:
    """Its chart alone."""
    if exhibit.chart:
        figure = plotly_figure(exhibit.chart)
        height = figure["layout"]["height"] = height or figure["layout"]["height"]
        st.plotly_chart(figure, height=height, config=CONFIG, key=f"chart-{exhibit.key}", alt=exhibit.title)


def show_key_figures(figures: Sequence[KeyFigure]) -> None:
    tiles = "".join(
        f"<div><dt>{html.escape(each.label)}</dt><dd><b>{each.number.point}</b> "
        f'<span title="95% interval">{each.number.span}</span></dd></div>'
        for each in figures
    )
    st.html(f'<dl class="figures">{tiles}</dl>')


def warn(findings: Sequence[Finding], cautions: Sequence[str] = ()) -> list[str]:
    """What limits the result. The first few that can be acted on get a box. Returns the other lines."""
    scope = [each for each in findings if each.limits and each.is_about("scope")]
    if scope:
        st.markdown(literal(" ".join(line.text for line in merged(scope))))
    lines = merged((each for each in findings if each not in scope), with_rows=True)
    limits = [*(line.text for line in lines if line.limits), *cautions]
    notes = limits[_MOST_WARNINGS:] + [line.text for line in lines if not line.limits]
    if limits[_MOST_WARNINGS:]:
        limits[_MOST_WARNINGS:] = [f"And {len(limits) - _MOST_WARNINGS} more, at the top of the list below."]
    if limits:
        st.warning(bullets(limits) if limits[1:] else literal(limits[0]), icon=":material/warning:")
    return notes


def fold_notes(notes: list[str]) -> None:
    if notes:
        with panel(f"What was left out, changed or assumed ({len(notes)})", "findings"):
            st.markdown(bullets(notes))


def show_findings(findings: Sequence[Finding]) -> None:
    """Those that limit the result in sight, and the rest folded away."""
    fold_notes(warn(findings))


def file_stem(model: "ScreeningModel") -> str:
    """For the name of whatever comes of a model, so that no two models' files are mistaken for each other."""
    words = re.findall(r"[^\W_]+", model.name.casefold())
    return f"{'-'.join(words)[:_LONGEST_STEM].rstrip('-')}-{model.fingerprint}"


def download(label: str, name: str, make: Callable[[], bytes], primary: bool = False, help: str | None = None) -> None:
    """The file is made on the click. Its address is built from its name, so a random part keeps that private."""
    stem, _, extension = name.rpartition(".")
    token = st.session_state.setdefault(f"token-{name}", secrets.token_hex(6))
    st.download_button(
        label,
        make,
        f"{stem}-{token}.{extension}",
        _TYPES.get(extension, "application/octet-stream"),
        key=f"download-{name}",
        help=help,
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
    )


def panel(label: str, key: str, icon: str | None = None, expanded: bool = False) -> Any:
    """An expander that stays as the user left it, whatever comes or goes above it, and whatever its label becomes."""
    key = f"panel-{key}"
    is_open = st.session_state.get(key, expanded)
    return st.expander(label, is_open, key=key, icon=icon and f":material/{icon}:", on_change="rerun")


def tabs(names: list[str], key: str) -> str:
    """Tabs of which only the open one is computed. Returns its name."""
    return st.segmented_control(
        "View", names, default=names[0], required=True, key=key, label_visibility="collapsed", persist_state="session"
    )
