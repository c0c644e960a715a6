"""Writes keras_networks.json: what Keras's own layers give with random weights.

KERAS_BACKEND=jax python tests/reference/keras_networks.py
"""

import json
from pathlib import Path

import keras
import numpy as np
from keras import layers

random = np.random.default_rng(0)
X = random.normal(size=(5, 4)).round(2)
reference = {"keras": keras.__version__, "X": X.tolist()}
for name, cell in (("rnn", layers.SimpleRNN), ("lstm", layers.LSTM)):
    model = keras.Sequential([keras.Input((4, 1)), cell(3), layers.Dense(3, "relu"), layers.Dense(1, "sigmoid")])
    weights = [random.normal(0.1, 0.6, each.shape).round(2) for each in model.get_weights()]
    model.set_weights(weights)
    risks = np.asarray(model(X[..., None]))[:, 0]
    reference[name] = {"weights": [each.tolist() for each in weights], "risks": risks.tolist()}
Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")
