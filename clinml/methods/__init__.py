"""The steps of a model, one registry each, and clinml's own estimators, which work in any scikit-learn pipeline.

Estimators are imported when first used, so that reading a registry does not load scikit-learn.
"""

from importlib import import_module
from typing import Any

from clinml.methods.classifiers import CLASSIFIERS
from clinml.methods.imputers import IMPUTERS
from clinml.methods.reducers import REDUCERS
from clinml.methods.resamplers import RESAMPLERS

REGISTRIES = {registry.axis: registry for registry in (IMPUTERS, REDUCERS, RESAMPLERS, CLASSIFIERS)}
ESTIMATORS = {
    "Blend": "blend",
    "FeatureBattery": "battery",
    "FeaturePairEnsemble": "pair_ensemble",
    "LSTM": "networks",
    "NeighbourImputer": "neighbours",
    "SMOTEWENN": "wenn",
    "SimpleRNN": "networks",
    "WideAndDeep": "networks",
}


def __getattr__(name: str) -> Any:
    if name not in ESTIMATORS:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{ESTIMATORS[name]}"), name)
