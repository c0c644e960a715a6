"""Performance within each site, pooled over the sites, and to be expected at a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from clinml.base import Ints
from clinml.evidence.metrics.calibration import calibration_slope
from clinml.evidence.metrics.discrimination import auc_within, pooled_auc
from clinml.evidence.metrics.pooling import Estimate, Pooled, on_logit_scale, pool
from clinml.evidence.metrics.scored import UNDEFINED, Interval, Scored, Z

_FEW_EVENTS = 5
_MANY_EVENTS = 20
_SUREST = 0.999  # an AUC of 1 has no logit


@dataclass(frozen=True)
class SiteFigures:
    """Of one site; or of all the small ones, whose AUC is from the pairs within each, and which have no slope."""

    site: str
    rows: int
    events: int
    auc: Interval
    calibration_slope: Interval
    observed_expected: Interval


@dataclass(frozen=True)
class Sites:
    """``count`` has the small sites too. The pooled figures are NaN with under three in ``each``.

    Only sites that ``were_unseen`` by the models that scored them tell what to expect at a new one.
    """

    count: int
    each: list[SiteFigures]
    auc: Pooled
    calibration_slope: Pooled
    observed_expected: Pooled
    were_unseen: bool = True

    @property
    def are_pooled(self) -> bool:
        return not np.isnan(self.auc.value)


def _log_ratio(scored: Scored) -> Estimate:
    """Of observed to expected. What is expected counts as fixed, as is usual in a meta-analysis."""
    question = scored.question
    influence = question.weights * (question.answers - question.prevalence) / (question.weights @ question.answers)
    ratio = question.prevalence / max(question.mean(scored.risk), 1e-12)
    return Estimate(float(np.log(ratio)), scored.standard_error(influence))


def _log_ratios(scored: Scored, sites: Ints) -> list[Estimate]:
    """Of every site that should have a few events. To pick sites by the events that they had would pick high ratios.

    For the same reason, a small site's error comes from the events that it should have.
    """
    question = scored.question
    overall = question.prevalence / max(question.mean(scored.risk), 1e-12)
    of_cases = question.weights * question.answers
    case_weight = of_cases @ of_cases / of_cases.sum()  # it is the cases among the rows that carry the evidence
    estimates = []
    for site in np.flatnonzero(np.bincount(sites, question.has_answer) >= _FEW_EVENTS):
        own = scored.at_site(sites == site)
        risk, weights = own.question.mean(own.risk), own.question.weights
        rate, rows = min(overall * risk, _SUREST), weights.sum() / case_weight
        if rate * rows >= _MANY_EVENTS and own.fewest_patients:
            estimates.append(_log_ratio(own))
        elif rate * rows >= _FEW_EVENTS:
            ratio = (own.question.prevalence + 0.5 / rows) / risk  # half an event makes the logarithm unbiased
            estimates.append(Estimate(float(np.log(ratio)), float(np.sqrt((1 - rate) / (rate * rows)))))
    return estimates


def site_figures(scored: Scored, were_unseen: bool = True) -> Sites | None:
    if (sites := scored.target.sampling.sites) is None:
        return None
    each, slopes = [], []
    for name, rows, is_one in scored.by_site:
        own = scored.at_site(rows)
        ends = own.interval(*_log_ratio(own))
        ratio = Interval(*np.exp([ends.value, ends.low, ends.high]).tolist())
        slope = calibration_slope(own) if is_one else UNDEFINED
        each.append(SiteFigures(name, len(own), int(own.question.answered(1).sum()), auc_within(own), slope, ratio))
        slopes.append(Estimate(slope.value, (slope.high - slope.value) / own.quantile))
    pooled = (
        pooled_auc(scored),
        pool(slopes, widening=scored.widening),
        pool(_log_ratios(scored, sites), np.exp, scored.widening),
    )
    return Sites(len(np.unique(sites)), each, *pooled, were_unseen)


def pooled_sites(each: Sequence[SiteFigures]) -> Sites:
    """From finished figures, such as those of several external validations. Their intervals give their errors."""

    def estimate(value: float, low: float, high: float) -> Estimate:
        return Estimate(value, max(value - low, high - value) / Z)

    areas = [estimate(**vars(site.auc)) for site in each]
    return Sites(
        len(each),
        list(each),
        pool([on_logit_scale(np.clip(area, 1 - _SUREST, _SUREST), error) for area, error in areas], expit),
        pool([estimate(**vars(site.calibration_slope)) for site in each]),
        pool([estimate(*np.log(list(vars(site.observed_expected).values()))) for site in each], np.exp),
    )
