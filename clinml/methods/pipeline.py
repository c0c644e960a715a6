"""A fitted model, from a patient's inputs to a score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from clinml.base.arrays import Floats
from clinml.methods.allowance import Allowance
from clinml.methods.preparation import Encoder, Feature, Filler

_MARGIN = 0.002  # keeps a unanimous vote from becoming infinite log-odds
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

    unavailable = None

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.classifier, "predict_proba")

    @property
    def digest(self) -> str:
        import hashlib

        X = np.outer([0.0, 1.0], np.ones(len(self.encoder.inputs)))
        return hashlib.sha256(self.scores(X).round(8).tobytes()).hexdigest()
