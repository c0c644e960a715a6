"""Candidates side by side, on the splits that they share."""

from typing import Any

import numpy as np
import pandas as pd

from clinml.evidence.discrimination import auc_difference, curves
from clinml.evidence.held_out import held_out
from clinml.evidence.ranking import critical_difference, friedman, holm
from clinml.study.own_cut import METRICS, mean_metrics, own_cut_metrics
from clinml.study.presets import preset_name
from clinml.study.study import Study

MOST_CURVES = 6
_REMOVABLE = {"ratios": "ratios", "reducer": "feature reduction", "resampler": "resampling"}


def fold_metrics(study: Study, name: str) -> pd.DataFrame:
    """A row for each of the final model's inner folds, and a column for each metric."""

    def compute() -> pd.DataFrame:
        inner = study.inner(study.final_level)
        y, folds, scores = (inner[column].to_numpy() for column in ("y", "fold", name))
        return pd.DataFrame([own_cut_metrics(y[folds == fold], scores[folds == fold]) for fold in np.unique(folds)])

    return study.remember(f"folds-{name}", compute)


def leaderboard(study: Study) -> list[dict[str, Any]]:
    """Every candidate, best first, with those that failed at the end."""
    rows = []
    for name, entry in study.entries.items():
        row: dict[str, Any] = {"name": name, "label": study.label(name), **entry.candidate.choices}
        row |= {"cv_auc": None, "error": entry.error}
        if not entry.error:
            folds = fold_metrics(study, name)
            tested = [study.held_out(level) for level in study.levels]
            row |= {
                "cv_auc": study.cv_auc(name, study.final_level),
                "parameters": entry.tuned[study.final_level].parameters,
                "training": entry.training,
                "cv_mean": folds.mean().to_dict(),
                "cv_sd": folds.std().to_dict(),
                "held_out": mean_metrics([(part["y"].to_numpy(), part[name].to_numpy()) for part in tested]),
            }
        rows.append(row)
    return sorted(rows, key=lambda row: 1 if row["error"] else -row["cv_auc"])


def comparison(study: Study, ranked: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Ranks over the inner folds, and paired tests on the held-out rows of the winner against each other candidate."""
    names = [row["name"] for row in ranked if not row["error"]]
    if len(names) < 2:
        return None
    by_metric = {m: pd.DataFrame({name: fold_metrics(study, name)[m] for name in names}).dropna() for m in METRICS}
    risks = {name: study.held_out_risks(name) for name in names}
    best = held_out(study).with_risks(risks[names[0]])
    tests = [{"name": name, **auc_difference(best, risks[name])} for name in names[1:]]
    adjusted = holm(np.array([test["p"] for test in tests]))
    return {
        "winner": names[0],
        "friedman": {metric: friedman(scores) for metric, scores in by_metric.items()},
        "critical_difference": critical_difference(len(names), max(len(by_metric["auc"]), 1)),
        "delong": [{**test, "p_holm": float(p)} for test, p in zip(tests, adjusted, strict=True)],
        "curves": {name: curves(best.y, risks[name]).to_dict("list") for name in names[:MOST_CURVES]},
        "ablation": _ablation(study, names),
    }


def _ablation(study: Study, ranked: list[str]) -> list[dict[str, str]]:
    """One full model beside the candidates that lack one of its steps, all of them, or its classifier.

    The full model is a paper's proposed one, or else the best of those that have the most such variants.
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
    full = proposed if is_papers else max(ranked, key=lambda name: len(variants(name)))
    rows = {"Full model": full, **variants(full)}
    steps = {**study.entries[full].candidate.choices, "classifier": ""}
    rivals = [n for n in ranked if n != full and {**study.entries[n].candidate.choices, "classifier": ""} == steps]
    if rivals:
        rows["Best other classifier"] = rivals[0]
    return [{"variant": variant, "name": name} for variant, name in rows.items()] if len(rows) > 1 else []
