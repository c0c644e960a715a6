"""A Document as one HTML file that needs no network."""

import base64
from pathlib import Path

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from clinml.reporting.document import Document
from clinml.reporting.interactive import CONFIG, plotly_figure
from clinml.reporting.static import render
from clinml.screening.model import DISCLAIMER


def html_bytes(document: Document) -> bytes:
    """A Plotly figure embeds every point that it draws, so a figure of patients goes in as an image instead."""
    charts = {exhibit.key: exhibit.chart for exhibit in document.exhibits if exhibit.chart}
    images = {
        key: base64.b64encode(render(chart, "png")).decode() for key, chart in charts.items() if chart.shows_patients
    }
    figures = {key: plotly_figure(chart) for key, chart in charts.items() if key not in images}
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("study.html")
    plotly = Markup(get_plotlyjs() if figures else "")
    return template.render(
        document=document, images=images, figures=figures, config=CONFIG, plotly=plotly, disclaimer=DISCLAIMER
    ).encode()
