"""Each site's figures, their average, and the range to expect at a new hospital."""

import numpy as np

from clinml.evidence import HOW_TO_READ
from clinml.evidence.metrics import LABELS, Pooled, Sites
from clinml.reporting.charts import (
    EVENT,
    MODEL,
    REFERENCE,
    Axis,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Layer,
    Rule,
    table_of,
)
from clinml.study.design import FEWEST_AT_A_SITE, FEWEST_SITES

_AVERAGE = "The average site"
_NEW = "Expected at a new hospital"
_PICKED = "A small site is drawn only if it had many cases, so such sites lie high; the average allows for that."
_MOST_DRAWN = 30
# For each figure: what it would be by chance or at best, the widest that its axis gets, and how to read it.
_FIGURES = {
    "auc": (0.5, (0.0, 1.0), "0.5 is chance."),
    "calibration_slope": (1.0, (-1.0, 3.0), "1 is ideal. Below it, the risks are too extreme."),
    "observed_expected": (1.0, (0.1, 10.0), f"1 is ideal. Above it, the risks are too low. {_PICKED}"),
}


def _foretells(sites: Sites) -> bool:
    return sites.are_pooled and sites.were_unseen


def _range(pooled: Pooled) -> str:
    ends = Formatted(pooled.value, ".2f", pooled.prediction_low, pooled.prediction_high)
    return "–" if np.isnan(pooled.value) else ends.span


def table(sites: Sites) -> Exhibit:
    rows: list[tuple[object, ...]] = [
        (each.site, each.rows, each.events, *(Formatted.of(getattr(each, name), ".2f") for name in _FIGURES))
        for each in sites.each
    ]
    pooled = [getattr(sites, name) for name in _FIGURES]
    reading = f"A site has its own line if {FEWEST_AT_A_SITE} patients have the outcome and {FEWEST_AT_A_SITE} do not."
    if sites.are_pooled:
        rows.append((_AVERAGE, "", "", *(Formatted.of(each, ".2f") for each in pooled)))
    else:
        reading += f" It takes {FEWEST_SITES} such sites to tell how much hospitals differ."
    if _foretells(sites):
        rows.append((_NEW, "", "", *map(_range, pooled)))
        reading += " The last line is the range for 95 of 100 hospitals like these."
    columns = ("Site", "Rows", "With the outcome", *(LABELS[name] for name in _FIGURES))
    return Exhibit("sites", "Site by site", reading, table_of(rows, *columns) if rows else None)


def forest(sites: Sites, name: str = "auc") -> Exhibit | None:
    """Of the largest sites, if there are very many. None with under two."""
    mark, (least, most), meaning = _FIGURES[name]
    known = [each for each in sites.each if not np.isnan(getattr(each, name).value)]
    largest = sorted(known, key=lambda each: -each.rows)[:_MOST_DRAWN]
    drawn = [each for each in known if each in largest]
    if len(drawn) < 2:
        return None
    lines = [
        (f"Site {each.site}" if each.site.isdigit() else each.site, *vars(getattr(each, name)).values())
        for each in drawn
    ]
    pooled = getattr(sites, name)
    if not np.isnan(pooled.value):
        lines.append((_AVERAGE, pooled.value, pooled.low, pooled.high))
        if sites.were_unseen:
            lines.append((_NEW, pooled.value, pooled.prediction_low, pooled.prediction_high))
    names = [line[0] for line in lines]
    value, low, high = np.clip([line[1:] for line in lines], least, most).T
    looks = {len(drawn): (MODEL, "diamond"), len(drawn) + 1: (EVENT, "diamond")}
    groups = [(np.arange(len(drawn)), REFERENCE, "circle")]
    groups += [(np.array([at]), *looks[at]) for at in range(len(drawn), len(lines))]
    layers: list[Layer] = [Rule(mark)]
    layers += [Dots(value[at], at, "", colour, low[at], high[at], marker) for at, colour, marker in groups]
    is_ratio = name == "observed_expected"
    across = Axis.of_ratios(LABELS[name], low.min(), high.max()) if is_ratio else Axis(LABELS[name])
    return Exhibit(
        key=f"sites-{name.replace('_', '-')}",
        title=f"{LABELS[name]} at each site",
        reading=f"{meaning} {HOW_TO_READ['sites']}",
        table=table_of(lines, "Site", LABELS[name], "Low", "High"),
        chart=Chart(across, Axis(names=names), layers),
        printed=False,
    )


def exhibits(sites: Sites) -> list[Exhibit]:
    return [table(sites), *filter(None, (forest(sites, name) for name in _FIGURES))]
