"""What more inputs add to a model. The AUC is slow to show it, so there are four measures."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, expit, logit

from clinml.base import Figure, Floats
from clinml.evidence.metrics import Difference, Interval, Scored, auc_difference
from clinml.methods import fit_logistic

_SIGNIFICANCE = 0.05
_NEARLY_CERTAIN = 1e-12
_MOSTLY_DISTINCT = 0.95  # of the rows: a few equal rows do not undo a test


@dataclass(frozen=True)
class AddedValue:
    """The differences are those of held-out risks: with the inputs, less without them.

    Attributes
    ----------
    statistic, freedom, p
        Of the likelihood-ratio test. With weights or repeated rows that test does not hold, and it ``is_wald``:
        a Wald test with robust errors.
    net_benefit
        At the risk ``threshold``.
    """

    statistic: Figure
    freedom: int
    p: Figure
    is_wald: bool
    auc: Difference
    brier: Interval
    net_benefit: Interval
    threshold: float

    @property
    def is_shown(self) -> bool:
        return self.p < _SIGNIFICANCE


def log_odds(risks: Floats) -> Floats:
    return logit(np.clip(risks, _NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN))


def row_losses(scored: Scored, risks: Floats) -> Floats:
    odds = log_odds(risks)
    return np.logaddexp(0, odds) - scored.question.answers * odds


def mean_with_interval(scored: Scored, values: Floats) -> tuple[Interval, float]:
    """Of something that needs each row's answer; and its standard error."""
    weights = scored.question.weights / scored.question.weights.sum()
    mean = float(weights @ values)
    error = scored.standard_error(weights * (values - mean))
    return scored.interval(mean, error), error


def _test(scored: Scored, base: Floats, added: Floats) -> tuple[float, bool]:
    question = scored.question
    weights = question.weights / question.weights[question.has_answer].mean()
    smaller = np.column_stack([np.ones(len(base)), base])
    larger = np.column_stack([smaller, added])
    fits = [fit_logistic(design, question.answers, weights=weights) for design in (smaller, larger)]
    risks = [expit(design @ fit.coefficients) for design, fit in zip((smaller, larger), fits, strict=True)]
    is_independent = scored.patient.max() >= _MOSTLY_DISTINCT * len(scored) and scored.target.sampling.clusters is None
    if is_independent and not question.is_weighted:
        return float(2 * (row_losses(scored, risks[0]) - row_losses(scored, risks[1])).sum()), False
    influences = (larger * (weights * (question.answers - risks[1]))[:, None]) @ fits[1].covariance[:, 2:]
    by_patient = np.column_stack([scored.by_patient(each) for each in influences.T])
    own = fits[1].coefficients[2:]
    return float(own @ np.linalg.pinv(by_patient.T @ by_patient) @ own), True


def added_value(scored: Scored, without: Floats, base: Floats, added: Floats, threshold: float) -> AddedValue:
    """``scored`` has the held-out risks with the inputs, and ``without`` those without them. The test is of the
    columns ``added`` to the log-odds ``base``."""
    statistic, is_wald = _test(scored, base, added)
    y = scored.question.answers
    benefit = y - (1 - y) * threshold / (1 - threshold)
    referred = (scored.risk >= threshold) * 1.0 - (without >= threshold)
    return AddedValue(
        statistic=max(statistic, 0.0),
        freedom=added.shape[1],
        p=float(chdtrc(added.shape[1], max(statistic, 0.0))),
        is_wald=is_wald,
        auc=auc_difference(scored, without),
        brier=mean_with_interval(scored, (scored.risk - y) ** 2 - (without - y) ** 2)[0],
        net_benefit=mean_with_interval(scored, referred * benefit)[0],
        threshold=threshold,
    )


def beyond_basic(scored: Scored, basic: Floats, threshold: float) -> AddedValue:
    """What a study's model adds to that of the basic inputs. Its own share of the log-odds is tested as one term, and
    only a share that points the right way counts."""
    base = log_odds(basic)
    own = log_odds(scored.risk) - base
    design = np.column_stack([np.ones(len(base)), base, own])
    helps = fit_logistic(design, scored.question.answers, weights=scored.question.weights).coefficients[2] > 0
    value = added_value(scored, basic, base, own[:, None], threshold)
    return value if helps else replace(value, statistic=0.0, p=1.0)
