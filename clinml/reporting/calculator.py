"""A ScreeningModel as one HTML page that works offline. Its script evaluates the same graph as the ONNX file."""

import base64
import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from clinml.base.findings import merged
from clinml.base.records import plain
from clinml.clinical.units import pretty
from clinml.evidence.categories import category_words
from clinml.methods.plain.printed import Points
from clinml.methods.plain.trees import Trees
from clinml.reporting import sentences, wording
from clinml.reporting.exhibit import risk_text
from clinml.reporting.exhibits import patient, printed
from clinml.reporting.prose import without_overrides
from clinml.screening.checks import age_position, stands_for_missing, training_range
from clinml.screening.model import DISCLAIMER, ScreeningModel
from clinml.screening.stray_codes import typed_codes
from clinml.storage.portable.formula import printed_total, require_portable, risk_bounds, stage_risks
from clinml.storage.portable.graph import Graph
from clinml.storage.portable.zones import Zones, zones


@dataclass(frozen=True)
class _Unit:
    """A number in this unit, times ``factor`` and plus ``offset``, is in the model's.

    ``missing_codes`` were missing in training, and ``stray_codes`` may stand for missing. ``counterpart`` is the unit
    of the other system: SI or conventional.
    """

    name: str
    label: str
    factor: float
    offset: float
    missing_codes: list[float]
    stray_codes: list[float]
    zones: Zones
    counterpart: str | None
    is_si: bool


@dataclass(frozen=True)
class _Field:
    """The first of ``units`` is the training file's. ``training`` is the range of that file, in the model's unit."""

    position: int
    name: str
    label: str
    categories: list[str]
    units: list[_Unit]
    is_lab: bool
    training: tuple[float, float]


def _unit(model: ScreeningModel, at: int, name: str) -> _Unit:
    each = model.inputs[at]
    factor, offset = each.lab.units.get(name, (1, 0)) if each.lab else (1, 0)
    codes = np.array(each.missing_values, float)
    codes = codes[stands_for_missing(each, codes, name or None)]
    return _Unit(
        name=name,
        label=pretty(name),
        factor=factor,
        offset=offset,
        missing_codes=codes.tolist(),
        stray_codes=typed_codes(each, model.profiles[at], name or None),
        zones=zones(model, at, name),
        counterpart=each.lab.counterpart(name) if each.lab else None,
        is_si=bool(each.lab and name == each.lab.si),
    )


def _field(model: ScreeningModel, at: int) -> _Field:
    each = model.inputs[at]
    names = [each.unit or "", *([each.lab.unit, *each.lab.common, *filter(None, [each.lab.si])] if each.lab else [])]
    return _Field(
        position=at,
        name=each.name,
        label=model.labels[at],
        categories=list(category_words(each)),
        units=[] if each.categories else [_unit(model, at, name) for name in dict.fromkeys(names)],
        is_lab=bool(each.lab),
        training=training_range(model.profiles[at]),
    )


def _tree_table(trees: Trees) -> Any:
    """The roots; then for all nodes the steps to each child, the feature, and the threshold or the leaf's value."""
    steps = trees.children - np.arange(len(trees.value))[:, None]
    numbers = np.where(steps[:, 0] == 0, trees.value, trees.threshold)
    return np.r_[trees.single_precision, len(trees.roots), trees.roots, *steps.T, trees.feature, numbers]


def _packed(graph: Graph) -> tuple[list[Any], str]:
    """Each node as its operation, operands and count of numbers; and all those numbers, compressed."""
    tables = [
        _tree_table(node.data) if node.operation == "Trees" else np.ravel(() if node.data is None else node.data)
        for node in graph.nodes
    ]
    nodes = [[node.operation, node.operands, len(table)] for node, table in zip(graph.nodes, tables, strict=True)]
    # The first bytes of all numbers, then their second bytes, and so on: like stands by like, and compresses better.
    planes = np.concatenate(tables).astype("<f8").view(np.uint8).reshape(-1, 8).T
    return nodes, base64.b64encode(gzip.compress(planes.tobytes(), 6, mtime=0)).decode()


def calculator_bytes(model: ScreeningModel) -> bytes:
    require_portable(model)
    graph = Graph()
    rows = graph.add("Row", len(model.inputs))
    risks = stage_risks(model, rows)
    card = model.pipeline.classifier
    points = printed_total(card, rows).position if isinstance(card, Points) else None
    interval = risk_bounds(model.uncertainty, rows, risks[0]).position if model.uncertainty else None
    nodes, numbers = _packed(graph)
    fields = [_field(model, at) for at in model.used]
    settings = {
        "nodes": nodes,
        "risks": [risk.position for risk in risks],
        "points": points,
        "interval": interval,
        "stages": model.outcome.stage_names[1:],
        "inputs": len(model.inputs),
        "fields": plain(fields),
        "age": age_position(model.inputs),
        "fewest": model.fewest_inputs,
        "threshold": model.threshold,
        "suffix": patient.risk_of(model),
    }
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "ensure_ascii": False}
    page = environment.get_template("calculator.html").render(
        model=model,
        outcome=wording.outcome_words(model.outcome, model.origin),
        scope=patient.scope(model),
        fields=fields,
        settings=settings,
        numbers=numbers,
        threshold=risk_text(model.threshold),
        headline=sentences.headline(model.evidence.performance),
        about=patient.about(model),
        limits=[line.text for line in merged(model.evidence.findings)],
        exhibits=printed.in_full(model),
        disclaimer=DISCLAIMER,
    )
    return without_overrides(page).encode()
