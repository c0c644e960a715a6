"""The way into an ONNX model: from columns as the training file had them to the model's rows, with its refusals."""

from typing import Any

import numpy as np

from clinml.data.inputs import Input
from clinml.screening.checks import age_position
from clinml.screening.matching import match_category
from clinml.screening.model import ScreeningModel
from clinml.storage.portable.graph import Graph, join
from clinml.storage.portable.zones import Zones, zones

_COMMON_LABELS = ("F", "M", "Female", "Male", "Woman", "Man", "Y", "N", "Yes", "No", "True", "False", "0", "1")


def spellings(each: Input) -> dict[str, int]:
    """The texts that are accepted for a category, each with its position."""
    words = [*each.categories, *_COMMON_LABELS]
    texts = [text for word in words for text in (word, word.lower(), word.upper(), word.title(), f"{word}.0")]
    matches = {text: text if text in each.categories else match_category(each, text) for text in texts}
    return {text: each.categories.index(match) for text, match in matches.items() if match}


def read_rows(model: ScreeningModel, graph: Graph) -> tuple[Any, Any]:
    """The rows in the model's units and codes, and which of them get no risk."""
    columns: dict[int, Any] = {}
    typed: dict[int, Any] = {}
    refusals = []
    for at, each in zip(model.used, model.used_inputs, strict=True):
        if each.categories:
            known = spellings(each)
            matches: Any = graph.add("Labels", 1 + len(known), data=(each.name, ["", *known]))
            columns[at] = np.where(matches[1:].sum(), matches[1:] @ list(known.values()), np.nan)
            refusals.append(matches.sum() == 0)
            continue
        values: Any = graph.add("Numbers", 1, data=each.name)
        refusals.append(np.abs(values) == np.inf)
        if each.missing_values:
            values = np.where((values == each.missing_values).sum(), np.nan, values)
        typed[at] = values
        columns[at] = each.to_model(values)
    age = age_position(model.inputs)
    for at, values in typed.items():
        if model.inputs[at].lab:
            table = zones(model, at, model.inputs[at].unit or "")
            refusals.append(_is_refused(table, values, None if age is None else columns.get(age)))
    given: Any = join(list(columns.values()))
    refusals.append((1 - np.isnan(given)).sum() < model.fewest_inputs)
    # An input that is not used gets a copy of its neighbour, which no term reads.
    rows = given[np.minimum(np.searchsorted(model.used, np.arange(len(model.inputs))), given.width - 1)]
    return rows, join(refusals).sum()


def _is_refused(table: Zones, values: Any, ages: Any) -> Any:
    zone = (values > table.edges).sum() + (values >= table.edges).sum()
    if table.ages and ages is not None:
        zone = zone + np.where(np.isnan(ages), 0, 1 + (ages >= table.ages).sum()) * len(table.verdicts[0])
    return (1 - np.isnan(values)) * zone.look_up(np.ravel(table.verdicts) != "")
