"""Candidates against each other."""

import numpy as np
import pandas as pd

from clinml.evidence import HOW_TO_READ, StudyResults
from clinml.evidence.comparison import CandidateRow, Comparison
from clinml.reporting.charts import (
    MODEL,
    REFERENCE,
    WORSE_TO_BETTER,
    Axis,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Heat,
    Layer,
    Line,
    Rule,
    table_of,
)
from clinml.reporting.exhibits.performance import DIAGONAL, curve_chart
from clinml.study import METRICS, NativeMetrics

PARTS = {"cv": "cross-validated, mean ± SD", "held_out": "on unseen patients", "training": "on the training rows"}
MOST_RANKED = 24


def _finished(results: StudyResults) -> dict[str, CandidateRow]:
    return {row.name: row for row in results.candidates if not row.error}


def _marked(results: StudyResults, row: CandidateRow) -> str:
    """Its label, which says so if it is the study's model among several."""
    if row.name != results.model.name or results.comparison is None:
        return row.label
    return f"{row.label} ({'in use' if row.name == results.comparison.winner else 'your pick'})"


def _metric(metrics: NativeMetrics | None, name: str) -> float:
    return metrics[name] if metrics else np.nan


def _p(value: float) -> Formatted | str:
    return "<0.001" if value < 0.001 else Formatted(value)


def leaderboard(results: StudyResults, part: str) -> Exhibit:
    def cell(row: CandidateRow, metric: str) -> Formatted:
        if part == "cv":
            return Formatted(_metric(row.cv_mean, metric), sd=_metric(row.cv_sd, metric))
        return Formatted(_metric(row.held_out if part == "held_out" else row.training, metric))

    rows = [(_marked(results, row), *(cell(row, metric) for metric in METRICS)) for row in _finished(results).values()]
    table = table_of(rows, "Method", *METRICS.values())
    return Exhibit(f"leaderboard-{part}", f"Leaderboard, {PARTS[part]}", HOW_TO_READ["candidates"], table)


def failures(results: StudyResults) -> Exhibit | None:
    rows = [(row.label, row.error) for row in results.candidates if row.error]
    reading = "These could not be fitted. The others are unaffected."
    return Exhibit("failures", "Methods that failed", reading, table_of(rows, "Method", "Cause")) if rows else None


def overlaid(results: StudyResults, compared: Comparison, column: str) -> Exhibit:
    rows = _finished(results)
    is_roc = column == "sensitivity"
    curves = {_marked(results, rows[name]): curve for name, curve in compared.curves.items()}
    table, chart = curve_chart(curves, column, [DIAGONAL] if is_roc else [])
    title = (
        f"{'ROC' if is_roc else 'Precision-recall'} curves of the "
        f"{'leading ' if len(curves) < len(rows) else ''}methods"
    )
    return Exhibit(
        key=f"candidates-{column}",
        title=title,
        reading="All are scored on the same unseen patients.",
        table=table,
        chart=chart,
        printed=False,
    )


def heat_map(results: StudyResults, metric: str = "auc") -> Exhibit:
    cells = []
    for row in _finished(results).values():
        classifier, _, configuration = row.label.partition(" · ")
        cells.append((configuration or "As designed", classifier, _metric(row.held_out, metric)))
    table = (
        pd.DataFrame(cells)
        .pivot(index=0, columns=1, values=2)
        .astype(float)
        .rename_axis(index="Configuration", columns=None)
    )
    if table.shape[1] > max(6, len(table)):
        table = table.T.rename_axis(index="Classifier", columns=None)
    texts = table.map(lambda value: "" if np.isnan(value) else f"{value:.3f}").to_numpy().tolist()
    limits = (table.min(axis=None), table.max(axis=None) + 1e-9)
    heat = Heat(
        z=table,
        x=range(table.shape[1]),
        y=range(len(table)),
        name=METRICS[metric],
        colours=WORSE_TO_BETTER,
        limits=limits,
        texts=texts,
    )
    chart = Chart(Axis(names=table.columns.tolist()), Axis(names=table.index.tolist()), [heat])
    title = f"{METRICS[metric]} of each method, on unseen patients"
    return Exhibit(
        key="heat-map",
        title=title,
        reading="Darker is better. Small differences are chance.",
        table=table.reset_index(),
        chart=chart,
        printed=False,
    )


def ranks(results: StudyResults, compared: Comparison, metric: str = "auc") -> Exhibit:
    """The table has every metric's ranks, and the critical-difference diagram shows one."""
    tests = compared.friedman
    rows = _finished(results)
    difference = compared.critical_difference
    mean_ranks = tests[metric].mean_ranks
    order = sorted(rows, key=lambda name: np.nan_to_num(mean_ranks[name]))
    body = [(rows[name].label, *(Formatted(tests[m].mean_ranks[name], ".1f") for m in METRICS)) for name in order]
    table = table_of([*body, ("Friedman's p", *(_p(tests[m].p) for m in METRICS))], "Method", *METRICS.values())
    top = np.array([mean_ranks[name] for name in order[:MOST_RANKED]], float)
    near = top <= top[0] + difference
    places = np.arange(len(top))
    layers: list[Layer] = [
        Line([top[0], top[0] + difference], [0, 0], f"Critical difference ({difference:.1f})"),
        Rule(top[0] + difference),
        Dots(top[near], places[near], "Not told apart from the best", MODEL),
    ]
    if not near.all():
        layers.append(Dots(top[~near], places[~near], "Ranked worse", REFERENCE, marker="square"))
    names = [rows[name].label for name in order[:MOST_RANKED]]
    chart = Chart(Axis(f"Mean rank by {METRICS[metric]} over the folds (1 is best)"), Axis(names=names), layers)
    reading = f"{HOW_TO_READ['comparison']} Folds share training rows, so take these tests as a guide."
    return Exhibit(key="ranks", title="Friedman ranks", reading=reading, table=table, chart=chart)


def paired_tests(results: StudyResults, compared: Comparison) -> Exhibit:
    rows = _finished(results)
    body = [(rows[t.name].label, Formatted.of(t, "+.3f"), _p(t.p), _p(t.p_holm)) for t in compared.delong]
    reading = (
        "The winner against each other method, on unseen patients. A corrected p below 0.05 is a clear difference."
    )
    return Exhibit(
        "delong", "Paired DeLong tests", reading, table_of(body, "Method", "Winner's lead in AUC", "p", "p, Holm")
    )


def ablation(results: StudyResults, compared: Comparison) -> Exhibit | None:
    rows = _finished(results)
    body = [
        (
            f"{variant.variant}: {rows[variant.name].label}",
            *(Formatted(_metric(rows[variant.name].held_out, m)) for m in METRICS),
        )
        for variant in compared.ablation
    ]
    reading = "A step earns its place only if the AUC falls when it is taken away (an ablation)."
    return (
        Exhibit("ablation", "What each step adds", reading, table_of(body, "Variant", *METRICS.values()))
        if body
        else None
    )
