"""Every pair of methods on awkward cohorts. Each cohort gets a seeded share: one in CLINML_STRESS, by default 25."""

import json
import os
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import clinml
from clinml.methods import REGISTRIES
from clinml.reporting.document import study_document
from clinml.study.predictions import candidate_risks
from tests.support import cohort_of, lightened, quick, run, simulated


def categorical():
    frame = simulated(120)
    return frame.assign(
        **{f"x{i}": pd.cut(frame[f"x{i}"], 2 + i % 2, labels=list("abc")[: 2 + i % 2]) for i in range(4)}
    )


AWKWARD = {
    "ten events": simulated(100, events=0.1, signal=0.7),
    "more inputs than rows": simulated(40, 60),
    "all categorical": categorical(),
    "one input": simulated(100)[["x0", "y"]],
    "one yes/no input": categorical()[["x0", "y"]],
    "balanced": simulated(100, events=0.5),
    "mostly events": simulated(100, events=0.85),
    "empty in a fold": simulated(100).assign(x2=[1.5, 2.5] + [None] * 98, x3=[0.1, 0.7, 0.4] + [None] * 97),
    "rare category": simulated(100).assign(ward=["rare"] * 2 + ["a", "b"] * 49),
}


def covering_pairs():
    """Few enough combinations to run, with every pair of choices in at least one."""
    everything = list(product(*REGISTRIES.values()))
    np.random.default_rng(0).shuffle(everything)
    chosen, seen = [], set()
    for fewest_new in (6, 5, 4, 3, 2, 1):
        for row in everything:
            if len((pairs := set(combinations(enumerate(row), 2))) - seen) >= fewest_new:
                chosen.append(dict(zip(REGISTRIES, row, strict=True)))
                seen |= pairs
    return chosen


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cohort(name):
    frame, step = AWKWARD[name], int(os.environ.get("CLINML_STRESS", 25))
    tables = covering_pairs()[list(AWKWARD).index(name) % step :: step]
    cohort = cohort_of(frame, keep=tuple(frame.columns.drop("y")))
    study = run(cohort, lightened(quick(candidates=tables, validation={"scheme": "nested"})))
    # QDA is undefined where a class does not vary at all, and says so. Nothing else may fail.
    assert all("covariance matrix of class" in entry.error for entry in study.entries.values() if entry.error)
    assert all(np.isfinite(candidate_risks(study, each)).all() for each in study.finished)
    assert json.dumps(clinml.study_results(study).to_dict(), allow_nan=False)
    assert len(study_document(study, ["patients", "comparison", "performance", "importance", "tripod"]).sections) == 5
    result = clinml.screen_patient(
        clinml.screening_model(study), frame.iloc[0].drop("y").dropna().astype(str).to_dict()
    )
    assert result.reasons[0] + result.reasons[1]["effect"].sum() == pytest.approx(result.risk)
