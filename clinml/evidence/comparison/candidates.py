"""Candidates side by side, on the splits that they share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from clinml.base import Figure, Floats
from clinml.evidence.metrics import Curves, Difference, auc_difference, curves, held_out
from clinml.study import METRICS, NativeMetrics, Study, candidate_risks, mean_metrics, metrics_table, once_for_each
from clinml.study.design import preset_name


@dataclass(frozen=True)
class Friedman:
    statistic: Figure
    p: Figure
    mean_ranks: dict[str, Figure]


def friedman(scores: pd.DataFrame) -> Friedman:
    """``scores`` has a row for each fold and a column for each method. Rank 1 is best. Ties are corrected for."""
    from scipy.special import chdtrc

    folds, methods = scores.shape
    ranks = scores.round(12).rank(axis=1, ascending=False)
    middle = (methods + 1) / 2
    spread = float(((ranks - middle) ** 2).to_numpy().sum())
    statistic = (methods - 1) * float(((ranks.sum() - folds * middle) ** 2).sum()) / spread if spread else 0.0
    return Friedman(statistic, float(chdtrc(methods - 1, statistic)), ranks.mean().to_dict())


def critical_difference(methods: int, folds: int) -> float:
    """Mean ranks closer than this do not differ at the 5% level (Demšar 2006)."""
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(0.95, methods, np.inf) * np.sqrt(methods * (methods + 1) / (12 * folds)))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


MOST_CURVES = 6
_REMOVABLE = {"ratios": "ratios", "reducer": "feature reduction", "resampler": "resampling"}


@dataclass(frozen=True, kw_only=True)
class CandidateRow:
    """One line of the leaderboard. A candidate that failed has an ``error``, and no figures."""

    name: str
    label: str
    imputer: str
    ratios: str
    reducer: str
    resampler: str
    classifier: str
    cv_auc: Figure = np.nan
    error: str | None = None
    parameters: dict[str, dict[str, Any]] = field(default_factory=dict)
    training: NativeMetrics | None = None
    cv_mean: NativeMetrics | None = None
    cv_sd: NativeMetrics | None = None
    held_out: NativeMetrics | None = None


@dataclass(frozen=True)
class PairedTest(Difference):
    """The winner's lead over the candidate ``name``."""

    name: str
    p_holm: Figure


@dataclass(frozen=True)
class Variant:
    variant: str
    name: str


@dataclass(frozen=True)
class Comparison:
    """Ranks over the inner folds, and paired tests on the held-out rows of the winner against each other candidate."""

    winner: str
    friedman: dict[str, Friedman]
    critical_difference: Figure
    delong: list[PairedTest]
    curves: dict[str, Curves]
    ablation: list[Variant]


@once_for_each
def _fold_metrics(study: Study) -> dict[str, pd.DataFrame]:
    """For each candidate, a row for each of the final model's inner folds, and a column for each metric."""
    inner = study.scores.inner(study.scores.final)
    folds = [inner.folds == fold for fold in np.unique(inner.folds)]
    return {
        name: metrics_table([NativeMetrics.of(inner.question[rows], inner[name][rows]) for rows in folds])
        for name in study.finished
    }


def leaderboard(study: Study) -> list[CandidateRow]:
    """Every candidate, best first, with those that failed at the end."""
    rows = [_row(study, name) for name in study.entries]
    return sorted(rows, key=lambda row: 1 if row.error else -row.cv_auc)


def _row(study: Study, name: str) -> CandidateRow:
    entry = study.entries[name]
    choices: dict[str, Any] = entry.candidate.choices
    if entry.error:
        return CandidateRow(name=name, label=study.labels[name], **choices, error=entry.error)
    folds = _fold_metrics(study)[name]
    tested = [study.scores.held_out(number) for number in study.scores.outer]
    return CandidateRow(
        name=name,
        label=study.labels[name],
        **choices,
        cv_auc=study.scores.cv_auc(name, study.scores.final),
        parameters=entry.tuned[study.scores.final].parameters,
        training=entry.training,
        cv_mean=NativeMetrics(**folds.mean().to_dict()),
        cv_sd=NativeMetrics(**folds.std().to_dict()),
        held_out=mean_metrics([NativeMetrics.of(side.question, side[name]) for side in tested]),
    )


def comparison(study: Study, ranked: list[CandidateRow]) -> Comparison | None:
    names = [row.name for row in ranked if not row.error]
    if len(names) < 2:
        return None
    winner, *rivals = names
    folds = _fold_metrics(study)
    by_metric = {metric: pd.DataFrame({name: folds[name][metric] for name in names}).dropna() for metric in METRICS}
    risks = {name: candidate_risks(study, name) for name in names}
    best = held_out(study).with_risks(risks[winner])
    leads = [auc_difference(best, risks[name]) for name in rivals]
    adjusted = holm(np.array([lead.p for lead in leads]))
    drawn = list(dict.fromkeys([study.chosen, *names]))[:MOST_CURVES]  # the first has the colour of the model
    return Comparison(
        winner=winner,
        friedman={metric: friedman(scores) for metric, scores in by_metric.items()},
        critical_difference=critical_difference(len(names), max(len(by_metric["auc"]), 1)),
        delong=[
            PairedTest(value=lead.value, low=lead.low, high=lead.high, p=lead.p, name=name, p_holm=float(p_holm))
            for name, lead, p_holm in zip(rivals, leads, adjusted, strict=True)
        ],
        curves={name: curves(best.with_risks(risks[name])) for name in drawn},
        ablation=_ablation(study, names),
    )


def _ablation(study: Study, ranked: list[str]) -> list[Variant]:
    """One full model beside the candidates that lack one of its steps, all of them, or its classifier.

    The full model is the one that the user picked, a paper's proposed one, or else the best of those that have the
    most such variants.
    """
    by_choices = {tuple(study.entries[name].candidate.choices.items()): name for name in ranked}

    def variants(name: str) -> dict[str, str]:
        full = study.entries[name].candidate.choices
        used = [axis for axis in _REMOVABLE if full[axis] != "none"]
        removals = {f"No {_REMOVABLE[axis]}": [axis] for axis in used}
        if len(used) > 1:
            removals["Neither" if len(used) == 2 else "None of them"] = used
        found = {label: tuple({**full, **dict.fromkeys(axes, "none")}.items()) for label, axes in removals.items()}
        return {label: by_choices[choices] for label, choices in found.items() if choices in by_choices}

    proposed = next(iter(study.entries))
    is_papers = preset_name(study.recipe) and study.recipe.candidates and proposed in ranked
    full = study.recipe.pick or (proposed if is_papers else max(ranked, key=lambda name: len(variants(name))))
    rows = {"Full model": full, **variants(full)}
    steps = {**study.entries[full].candidate.choices, "classifier": ""}
    rivals = [n for n in ranked if n != full and {**study.entries[n].candidate.choices, "classifier": ""} == steps]
    if rivals:
        rows["Best other classifier"] = rivals[0]
    return [Variant(variant, name) for variant, name in rows.items()] if len(rows) > 1 else []
