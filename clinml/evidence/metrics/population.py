"""Whom weighted figures are for, and where too few patients stand behind them."""

from collections.abc import Sequence

import numpy as np

from clinml.base import Bools, Floats
from clinml.base.findings import Finding
from clinml.data.columns import Input
from clinml.data.outcome import EVENT, FollowUp
from clinml.evidence.masking import SMALL
from clinml.evidence.metrics.scored import Scored

_HARDLY_FOLLOWED = 0.1  # a chance of reaching the horizon
_FEW = 0.01  # of the rows; a model of leaving always has a thin tail
_APART = 0.5  # standard deviations of an input, between those rows and everyone


def in_hundred(share: float) -> str:
    """Such as '6 in 100', '6.5 in 100' or '4 in 1,000'."""
    people = next((each for each in (100, 1_000, 10_000) if share * each >= 1), 100_000)
    return f"{share * people:.3g} in {people:,}"


def stated_prevalence(share: float) -> Finding:
    return Finding.of("stated-prevalence", people=in_hundred(share), is_serious=True)


def _who(rows: Bools, inputs: Sequence[Input], X: Floats, positions: Sequence[int]) -> str:
    """Such as "patients with a high 'age'". It names no patient's value."""
    traits = []
    for at in positions:
        each, values = inputs[at], X[:, at]
        own = values[rows & ~np.isnan(values)]
        if not len(own):
            continue
        if each.is_nominal:
            level = np.bincount(own.astype(int)).argmax()
            if np.mean(own == level) - np.mean(values == level) > _APART / 2:
                traits.append(f"'{each.name}' {each.categories[level]}")
        elif abs(gap := (own.mean() - np.nanmean(values)) / np.nanstd(values)) > _APART:
            traits.append(f"a {'high' if gap > 0 else 'low'} '{each.name}'")
    return f"patients with {' and '.join(traits)}" if traits else "some patients"


def population_findings(scored: Scored, inputs: Sequence[Input], X: Floats) -> list[Finding]:
    """``X`` has the scored rows' inputs."""
    target = scored.target
    findings = []
    if target.sampling.class_weights is not None:
        findings.append(stated_prevalence(scored.question.prevalence))
        if isinstance(target, FollowUp) and not target.sampling.is_case_control and target.sampling.weights is None:
            later = int(np.count_nonzero((target.status == EVENT) & (target.time > target.horizon)))
            if later >= SMALL:
                findings.append(Finding.of("sampling-unsaid", count=later))
    if isinstance(target, FollowUp) and target.leaving:
        findings.append(Finding.of("leaving-modelled", *(inputs[at].name for at in target.leaving.inputs)))
        rows = target.chance_followed < _HARDLY_FOLLOWED
        if rows.sum() >= max(SMALL, _FEW * len(rows)):
            findings.append(
                Finding.of("few-followed", count=rows.sum(), who=_who(rows, inputs, X, target.leaving.inputs))
            )
    return findings
