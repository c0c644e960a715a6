"""The networks in JAX, and one update of their weights. No other module imports the ``networks`` extra.

Compiling an update takes longer than a small fit, and is needed for each new shape. So a batch always has the same
number of rows, and its columns are padded to one of a few widths: the folds of a study share one compiled update.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from clinml.base.arrays import Floats
from clinml.methods.plain.classifiers import Layer, Network
from clinml.methods.plain.networks import GATES, RecurrentNetwork, WideAndDeepNetwork

PlainNetwork = RecurrentNetwork | WideAndDeepNetwork
_NARROWEST = 8  # padded width; the others are its doubles
_LONGEST_GRADIENT = 1.0  # a recurrent network's gradient can explode
_ADAM = optax.flatten(optax.chain(optax.clip_by_global_norm(_LONGEST_GRADIENT), optax.scale_by_adam()))
_THREADS = "PJRT_NPROC"


class Dense(NamedTuple):
    weights: Any
    bias: Any


class Weights(NamedTuple):
    """``layers`` end in the log-odds. A recurrent network has a ``cell`` before them, and the other ``wide`` beside."""

    layers: tuple[Dense, ...]
    cell: Dense | None = None
    wide: Any = None


class Batch(NamedTuple):
    """``kept`` has a factor for each unit of each hidden layer: 0 where it is dropped out."""

    X: Any
    y: Any
    weights: Any
    kept: tuple[Any, ...]


@cache
def _processor() -> Any:
    """XLA sizes its thread pool once, when it starts."""
    is_set = _THREADS in os.environ
    os.environ.setdefault(_THREADS, "1")
    try:
        return jax.devices("cpu")[0]
    finally:
        if not is_set:
            os.environ.pop(_THREADS, None)


@contextmanager
def _on_processor(double_precision: bool = False) -> Iterator[None]:
    with jax.default_device(_processor()), jax.enable_x64(double_precision):
        yield


def _last_state(cell: Dense, X: Any, is_feature: Any) -> Any:
    units = len(cell.weights) - 1

    def step(before: tuple[Any, Any], column: tuple[Any, Any]) -> tuple[Any, None]:
        state, memory = before
        values, is_real = column
        total = jnp.column_stack([values, state]) @ cell.weights + cell.bias
        if len(cell.bias) == units:
            state = jnp.tanh(total)
        else:
            admit, retain, candidate, emit = jnp.split(total, GATES, axis=1)
            memory = jax.nn.sigmoid(retain) * memory + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
            state = jax.nn.sigmoid(emit) * jnp.tanh(memory)
        return (state * is_real, memory * is_real), None  # the padding comes first, and leaves both at 0

    empty = jnp.zeros((len(X), units), X.dtype)
    (state, _), _ = jax.lax.scan(step, (empty, empty), (X.T, is_feature))
    return state


def _log_odds(weights: Weights, X: Any, is_feature: Any, kept: tuple[Any, ...]) -> Any:
    hidden = X if weights.cell is None else _last_state(weights.cell, X, is_feature)
    for layer, factors in zip(weights.layers[:-1], kept, strict=True):
        hidden = jax.nn.relu(hidden @ layer.weights + layer.bias) * factors
    deep = (hidden @ weights.layers[-1].weights + weights.layers[-1].bias)[:, 0]
    return deep if weights.wide is None else deep + X @ weights.wide


@partial(jax.jit, compiler_options={"xla_cpu_multi_thread_eigen": False})
def _update(weights: Weights, moments: Any, batch: Batch, is_feature: Any, rate: Any) -> tuple[Weights, Any]:
    def loss(weights: Weights) -> Any:
        log_odds = _log_odds(weights, batch.X, is_feature, batch.kept)
        return (optax.sigmoid_binary_cross_entropy(log_odds, batch.y) * batch.weights).mean()

    steps, moments = _ADAM.update(jax.grad(loss)(weights), moments)
    return jax.tree.map(lambda weight, step: weight - rate * step, weights, steps), moments


def _single(tree: Any) -> Any:
    return jax.tree.map(lambda array: np.asarray(array, np.float32), tree)


class Trainer:
    """Adam on the weighted log loss, in single precision, from the weights of ``start``."""

    def __init__(self, start: PlainNetwork, learning_rate: float) -> None:
        self._features = start.features if isinstance(start, RecurrentNetwork) else len(start.wide)
        self._padding = max(_NARROWEST, 1 << (self._features - 1).bit_length()) - self._features
        self._is_feature = self.padded(np.ones((1, self._features)))[0]
        self._rate = np.float32(learning_rate)
        if isinstance(start, RecurrentNetwork):
            layers = tuple(Dense(layer.weights, layer.bias) for layer in start.head.layers)
            weights = Weights(layers, cell=Dense(start.cell.weights, start.cell.bias))
        else:
            first, *others = (Dense(layer.weights, layer.bias) for layer in start.deep)
            first = first._replace(weights=self.padded(first.weights.T).T)
            weights = Weights((first, *others), wide=self.padded(start.wide[None])[0])
        with _on_processor():
            self._weights = jax.device_put(_single(weights))
            shapes = jax.eval_shape(_ADAM.init, self._weights)  # Adam starts from zeros, which need no compiling
            self._moments = jax.device_put(jax.tree.map(lambda each: np.zeros(each.shape, each.dtype), shapes))

    @property
    def hidden_units(self) -> list[int]:
        return [len(layer.bias) for layer in self._weights.layers[:-1]]

    def padded(self, X: Floats, precision: type = np.float32) -> np.ndarray:
        return np.pad(X.astype(precision), ((0, 0), (self._padding, 0)))

    def learn(self, rows: Batch, batch_rows: int) -> None:
        """One update for each ``batch_rows`` of the rows, in their order."""
        X, y, weights, kept = _single(rows._replace(X=self.padded(rows.X)))
        with _on_processor():
            for start in range(0, len(y), batch_rows):
                part = slice(start, start + batch_rows)
                batch = Batch(X[part], y[part], weights[part], tuple(factors[part] for factors in kept))
                self._weights, self._moments = _update(
                    self._weights, self._moments, batch, self._is_feature, self._rate
                )

    def plain(self) -> PlainNetwork:
        weights = jax.tree.map(lambda array: np.asarray(array).astype(float), self._weights)
        layers = tuple(Layer(*layer) for layer in weights.layers)
        if weights.cell is None:
            first = Layer(layers[0].weights[self._padding :], layers[0].bias)
            return WideAndDeepNetwork(weights.wide[self._padding :], (first, *layers[1:]))
        cell = Layer(*weights.cell)
        return RecurrentNetwork(self._features, cell, len(cell.bias) >= len(cell.weights), Network(layers))

    def probabilities(self, X: Floats) -> Floats:
        """By the function that training differentiates, without dropout, and in double precision."""
        weights = jax.tree.map(lambda array: np.asarray(array).astype(float), self._weights)
        kept = (1.0,) * len(self.hidden_units)
        with _on_processor(double_precision=True):
            return np.array(_probabilities(weights, self.padded(X, float), self._is_feature, kept))


@jax.jit
def _probabilities(weights: Weights, X: Any, is_feature: Any, kept: tuple[float, ...]) -> Any:
    return jax.nn.sigmoid(_log_odds(weights, X, is_feature, kept))
