"""A fitted model, from a patient's inputs to a score, and the map from that score to a risk."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from clinml.arrays import Floats, Ints
from clinml.logistic import fit_logistic
from clinml.methods.allowance import Allowance
from clinml.methods.preparation import Encoder, Feature, Filler

_MARGIN = 0.002  # keeps a unanimous vote from becoming infinite log-odds
_FLATTEST = 1e-3
_BLOCK = 20_000


def classifier_scores(classifier: Any, features: Floats) -> Floats:
    """Log-odds, or the decision value of a classifier that has no probabilities. Above 0 is its own 'positive'."""
    if hasattr(classifier, "predict_proba"):
        return logit(_MARGIN + (1 - 2 * _MARGIN) * classifier.predict_proba(features)[:, 1].astype(float))
    return classifier.decision_function(features).astype(float)


def score_probabilities(scores: Floats) -> Floats:
    """The classifier's own probabilities, back from its scores."""
    return np.clip((expit(scores) - _MARGIN) / (1 - 2 * _MARGIN), 0, 1)


def reduced_features(features: list[Feature], reducer: Any) -> list[Feature]:
    if reducer is None:
        return features
    if hasattr(reducer, "get_support"):
        return [features[position] for position in reducer.get_support(indices=True)]
    return [Feature(name) for name in reducer.get_feature_names_out()]


@dataclass
class Pipeline:
    """The steps that a new patient passes through. The resampler is not one of them."""

    filler: Filler
    encoder: Encoder
    reducer: Any
    classifier: Any
    allowance: Allowance | None = None

    @property
    def features(self) -> list[Feature]:
        return reduced_features(self.encoder.features, self.reducer)

    def transform(self, X: Floats) -> Floats:
        features = self.encoder.encode(self.filler.fill(X), X)
        return features if self.reducer is None else self.reducer.transform(features)

    def scores(self, X: Floats) -> Floats:
        step = max(100, min(_BLOCK, 2_000_000 // X.shape[1]))
        blocks = (X[start : start + step] for start in range(0, len(X), step))
        scores = np.concatenate([[], *(classifier_scores(self.classifier, self.transform(block)) for block in blocks)])
        return self.allowing_for_gaps(scores, X)

    def allowing_for_gaps(self, scores: Floats, X: Floats) -> Floats:
        return self.allowance.apply(scores, self.encoder.unknown(X)) if self.allowance else scores

    def without_flags(self) -> "Pipeline":
        return replace(self, encoder=self.encoder.without_flags())


@dataclass(frozen=True)
class Calibrator:
    """Platt scaling with a positive slope, so that it never reverses the ranking."""

    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def fit(cls, scores: Floats, y: Ints) -> "Calibrator":
        """Fit to the scores of real rows, from models that had not seen them."""
        events = y.sum()
        # Platt's softened targets keep the fit finite where the scores separate the classes.
        targets = np.where(y == 1, (events + 1) / (events + 2), 1 / (len(y) - events + 2))
        centre, spread = scores.mean(), scores.std()
        intercept, slope = logit(targets.mean()), 0.0
        if spread > 1e-9:
            design = np.column_stack([np.ones(len(y)), (scores - centre) / spread])
            fitted = fit_logistic(design, targets).coefficients
            intercept, slope = fitted if fitted[1] > _FLATTEST else (intercept, _FLATTEST)
            slope /= spread
        return cls(float(intercept - slope * centre), float(slope))

    def risks(self, scores: Floats) -> Floats:
        return expit(self.intercept + self.slope * scores)
