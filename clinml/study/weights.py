"""Weights of training rows: through a resampler, and for a classifier that takes none."""

import numpy as np

from clinml.base.arrays import Floats, Ints


def balanced(classes: Ints, weights: Floats | None) -> Floats:
    """The weights, scaled so that every class counts the same."""
    weights = np.ones(len(classes)) if weights is None else weights
    totals = np.bincount(classes, weights)
    return weights * len(classes) / (np.count_nonzero(totals) * totals[classes])


def inherited(X: Floats, classes: Ints, real: Floats, real_classes: Ints, real_weights: Floats) -> Floats:
    """Each resampled row has the weight of the nearest real row of its class, which is itself or a parent.

    The weights of a class average 1, so the classes stay in the balance that the resampler gave them.
    """
    from sklearn.metrics import pairwise_distances_argmin

    weights = np.empty(len(X))
    for value in np.unique(classes):
        parents = real_classes == value
        own = real_weights[parents][pairwise_distances_argmin(X[classes == value], real[parents])]
        weights[classes == value] = own / own.mean()
    return weights


def repeated_rows(weights: Floats, seed: int) -> Ints:
    """Each row as often as its weight over the smallest, rounded by systematic sampling. No row is lost."""
    edges = np.cumsum(weights / weights.min()) + np.random.default_rng(seed).random()
    return np.repeat(np.arange(len(weights)), np.diff(np.floor(np.r_[0, edges]).astype(int)))
