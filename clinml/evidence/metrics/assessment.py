"""The evidence that any scored patients give, whether held out of a study or from another hospital."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinml.base.findings import Finding
from clinml.evidence.metrics.calibration import CalibrationCurve, RiskBand, calibration_curve, risk_bands
from clinml.evidence.metrics.decisions import (
    DecisionCurve,
    PerThousand,
    RiskDistribution,
    decision_curve,
    per_thousand,
    risk_distribution,
)
from clinml.evidence.metrics.discrimination import Curves, curves
from clinml.evidence.metrics.headline import Performance, performance
from clinml.evidence.metrics.scored import Scored, Tested
from clinml.evidence.metrics.sites import Sites, site_figures
from clinml.evidence.metrics.subgroups import Subgroup, subgroups
from clinml.study import confusion_counts

_FEW_TESTED = 30  # patients with the rarer outcome; with fewer, the AUC's interval is wider than 0.2
_TOLERANCE = 0.1  # of the calibration intercept and slope


@dataclass(frozen=True)
class Confusion:
    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Assessment:
    performance: Performance
    tested: Tested
    confusion: Confusion
    per_thousand: PerThousand
    curves: Curves
    calibration: CalibrationCurve
    risk_bands: list[RiskBand]
    decision_curve: DecisionCurve
    risk_distribution: RiskDistribution
    subgroups: list[Subgroup]
    sites: Sites | None = None

    @property
    def calibrated(self) -> Performance | Sites:
        """Whose slope and observed/expected to judge the risks by. Over all rows together, sites that differ in their
        share of cases would bend the slope."""
        return self.sites if self.sites and not np.isnan(self.sites.calibration_slope.value) else self.performance


def assess(scored: Scored, groups: pd.DataFrame, sites_were_unseen: bool = True) -> Assessment:
    """``groups`` has the columns to form subgroups by."""
    question = scored.question
    figures = performance(scored)
    is_weighted = scored.target.sampling.is_weighted
    # From the weights of the other figures at the threshold, so that a predictive value is the same in every table.
    screenings = per_thousand(
        figures.sensitivity.value, figures.specificity.value, scored.by_decision.question.prevalence
    )
    return Assessment(
        performance=figures,
        tested=Tested(
            len(scored),
            int(question.answered(1).sum()),
            scored.widening,
            question.unanswered,
            is_weighted,
            question.prevalence,
        ),
        confusion=Confusion(*(round(cell) for cell in confusion_counts(scored.by_decision.question, scored.positive))),
        per_thousand=replace(screenings, prevalence=question.prevalence),
        curves=curves(scored),
        calibration=calibration_curve(scored),
        risk_bands=risk_bands(scored),
        decision_curve=decision_curve(scored.target, scored.risk),
        risk_distribution=risk_distribution(question.within_sites, scored.risk),
        subgroups=subgroups(scored, groups),
        sites=site_figures(scored, sites_were_unseen),
    )


def performance_findings(
    scored: Scored, figures: Performance, calibrated: Performance | Sites | None = None
) -> list[Finding]:
    findings = []
    if not figures.beats_chance:
        findings.append(Finding.of("no-better-than-chance"))
    elif not figures["mcc"].low > 0:
        findings.append(Finding.of("threshold-no-better-than-chance"))
    if scored.fewest_patients < _FEW_TESTED:
        findings.append(Finding.of("few-tested-events", count=scored.fewest_patients))
    intercept = figures.calibration_intercept
    slope = (calibrated or figures).calibration_slope
    is_shifted = intercept.low > _TOLERANCE or intercept.high < -_TOLERANCE
    is_stretched = slope.low > 1 + _TOLERANCE or slope.high < 1 - _TOLERANCE
    if figures.beats_chance and (is_shifted or is_stretched):
        findings.append(Finding.of("miscalibrated"))
    return findings
