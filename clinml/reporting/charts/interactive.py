"""A Chart as a Plotly figure, for the dashboard and the HTML report."""

import html
from typing import Any

import numpy as np

from clinml.reporting.charts.chart import (
    REFERENCE,
    Axis,
    Band,
    Bars,
    Chart,
    Cloud,
    Dots,
    Heat,
    Layer,
    Line,
    Rule,
    shorten,
)

CONFIG = {"displaylogo": False, "displayModeBar": False, "responsive": True}
_INK = "#1a1a1a"


def _text(text: str) -> str:
    """Plotly renders some HTML, and takes a pair of dollar signs for mathematics."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def _numbers(values: Any) -> Any:
    array = np.asarray(values, float).round(6)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def _tint(colour: str, opacity: float) -> str:
    return f"rgba({','.join(str(part) for part in bytes.fromhex(colour[1:]))},{opacity})"


def _traces(layer: Layer) -> list[dict[str, Any]]:
    if isinstance(layer, Rule):
        return []
    if isinstance(layer, Band):
        outline = {
            "x": _numbers([*layer.x, *list(layer.x)[::-1]]),
            "y": _numbers([*layer.high, *list(layer.low)[::-1]]),
        }
        fill = {"fill": "toself", "fillcolor": _tint(layer.colour, 0.2), "mode": "none"}
        return [{"type": "scatter", **outline, **fill, "hoverinfo": "skip", "showlegend": False}]
    trace: dict[str, Any] = {
        "name": _text(shorten(layer.name, 60)),
        "showlegend": bool(layer.name),
        "y": _numbers(layer.y),
    }
    if isinstance(layer, Bars):
        marker: dict[str, Any] = {
            "color": layer.colour,
            "pattern": {"shape": "/" if layer.hatched else "", "fillmode": "overlay"},
        }
        trace |= {"type": "bar", "orientation": "h", "x": _numbers(layer.length), "base": _numbers(layer.start)}
        labels = {"text": [_text(text) for text in layer.texts or []], "textposition": "outside", "cliponaxis": False}
        return [
            trace | labels | {"width": layer.thickness, "marker": marker, "hoverinfo": "skip" if layer.texts else "x"}
        ]
    trace |= {"type": "scatter", "x": _numbers(layer.x)}
    if isinstance(layer, Heat):
        return _heat(layer, trace)
    if isinstance(layer, Line):
        line = {"color": layer.colour, "dash": layer.dash, "shape": "hvh" if layer.area else "linear"}
        fill = {"fill": "tozeroy", "fillcolor": _tint(layer.colour, 0.2)} if layer.area else {}
        return [trace | fill | {"mode": "lines+markers" if layer.marked else "lines", "line": line}]
    is_cloud = isinstance(layer, Cloud)
    marker = {
        "color": layer.colour,
        "symbol": layer.marker,
        "size": 6 if is_cloud else 10,
        "opacity": 0.85 if is_cloud else 1,
    }
    if isinstance(layer, Cloud) and layer.faint:
        marker |= {"size": 5, "opacity": 0.6}
    if isinstance(layer, Dots) and layer.low is not None:
        ends = {
            "array": _numbers(np.subtract(layer.high, layer.x)),
            "arrayminus": _numbers(np.subtract(layer.x, layer.low)),
        }
        trace["error_x"] = {"type": "data", "symmetric": False, "color": layer.colour, **ends}
    if isinstance(layer, Dots) and layer.texts:
        place = "bottom center" if layer.is_below else "top center"
        labels = {"text": [_text(text) for text in layer.texts], "textposition": place, "hoverinfo": "skip"}
        return [trace | labels | {"mode": "markers+text", "marker": marker, "textfont": {"size": 11}}]
    return [trace | {"mode": "markers", "marker": marker, "hoverinfo": "skip" if is_cloud else "all"}]


def _heat(layer: Heat, trace: dict[str, Any]) -> list[dict[str, Any]]:
    trace |= {"z": _numbers(layer.z), "showlegend": False}
    scale = [[step / (len(layer.colours) - 1), colour] for step, colour in enumerate(layer.colours)]
    heat = trace | {"type": "heatmap", "colorscale": scale, "zmin": layer.limits[0], "zmax": layer.limits[1]}
    heat |= {"colorbar": {"title": {"text": _text(layer.name)}, "thickness": 12}, "showscale": not layer.texts}
    if layer.texts:
        heat |= {"text": layer.texts, "texttemplate": "%{text}", "textfont": {"color": _INK}, "xgap": 2, "ygap": 2}
    if layer.contour is None:
        return [heat]
    level = {"start": layer.contour, "end": layer.contour, "size": 1, "coloring": "none"}
    return [
        heat,
        trace | {"type": "contour", "contours": level, "line": {"color": _INK, "width": 2}, "showscale": False},
    ]


def _axis(axis: Axis, from_top: bool) -> dict[str, Any]:
    layout: dict[str, Any] = {"title": {"text": _text(axis.title)}, "automargin": True, "zeroline": False}
    layout |= {"showticklabels": not axis.bare, "showgrid": not (axis.bare or axis.names)}
    layout |= {"gridcolor": _tint(REFERENCE, 0.2), "fixedrange": True}
    if axis.percent:
        layout["tickformat"] = ".1~%"
    if axis.log_ticks:
        layout |= {"type": "log", "tickvals": list(axis.log_ticks), "ticktext": [f"{t:g}" for t in axis.log_ticks]}
    if axis.names:
        ends = [-0.6, len(axis.names) - 0.4]
        ticks = {"tickvals": list(range(len(axis.names))), "ticktext": [_text(shorten(name)) for name in axis.names]}
        layout |= ticks | {"range": ends[::-1] if from_top else ends}
    return layout | ({"range": list(axis.limits)} if axis.limits else {})


def plotly_figure(chart: Chart) -> dict[str, Any]:
    traces = [trace for layer in chart.layers for trace in _traces(layer)]
    rules = [layer for layer in chart.layers if isinstance(layer, Rule)]
    named = sum(trace["showlegend"] for trace in traces) + sum(bool(rule.name) for rule in rules)
    plot = (
        max(70, 26 * round(chart.row_height * round(chart.row_height * len(chart.y.names))))
        + (110 if chart.x.names else 0)
        if chart.y.names
        else 290
    )
    shapes = [
        {"type": "line", "x0": rule.x, "x1": rule.x, "y0": 0, "y1": 1, "yref": "paper"}
        | {
            "line": {"color": REFERENCE, "dash": "dash", "width": 1.5},
            "name": _text(rule.name),
            "showlegend": bool(rule.name),
        }
        for rule in rules
    ]
    layout = {
        "xaxis": _axis(chart.x, from_top=False),
        "yaxis": _axis(chart.y, from_top=True),
        "shapes": shapes,
        "barmode": "overlay",
        "height": plot + 70 + 20 * min(named, 6),
        "margin": {"l": 10, "r": 25, "t": 10, "b": 10},
        "showlegend": named > 0,
        # Placed against the plot instead, a legend slides over the data when the window is resized.
        "legend": {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0, "traceorder": "normal"},
    }
    return {"data": traces, "layout": layout}
