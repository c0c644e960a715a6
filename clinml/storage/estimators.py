"""A fitted pipeline as skops bytes, and the checks that make it safe to load one from a stranger."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from clinml.base.arrays import Floats
from clinml.base.errors import StoreError, listing
from clinml.methods.pipeline import Pipeline

MAX_UNZIPPED = 2 * 2**30
# Beside what skops trusts by itself: plain data, NumPy arrays and scikit-learn's public estimators.
ALLOWED = frozenset(
    {
        "clinml.data.inputs.Input",
        "clinml.methods.allowance.Allowance",
        "clinml.methods.battery.FeatureBattery",
        "clinml.methods.blend.Blend",
        "clinml.methods.neighbours.NeighbourImputer",
        "clinml.methods.pair_ensemble.FeaturePairEnsemble",
        "clinml.methods.pipeline.Pipeline",
        "clinml.methods.preparation.Encoder",
        "clinml.methods.preparation.Filler",
        "imblearn.ensemble._forest.BalancedRandomForestClassifier",
        "imblearn.pipeline.Pipeline",
        "imblearn.under_sampling._prototype_selection._random_under_sampler.RandomUnderSampler",
        "numpy.dtype",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
        "sklearn.gaussian_process.kernels.ConstantKernel",
        "sklearn.gaussian_process.kernels.Product",
        "sklearn.gaussian_process.kernels.RBF",
        "sklearn.impute._iterative.IterativeImputer",
        "sklearn.impute._iterative._ImputerTriplet",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.tree._tree.Tree",
    }
)


def check_unzipped(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED:
        raise StoreError("The model unzips to more than the limit of 2 GB.")


def dump_pipeline(pipeline: Pipeline) -> bytes:
    import skops.io

    return skops.io.dumps(pipeline)


def load_pipeline(content: bytes) -> Pipeline:
    import skops.io

    check_unzipped(zipfile.ZipFile(io.BytesIO(content)))
    if foreign := set(skops.io.get_untrusted_types(data=content)) - ALLOWED:
        raise StoreError(f"The model contains parts that clinml does not load: {listing(sorted(foreign), 3)}.")
    pipeline = skops.io.loads(content, trusted=sorted(ALLOWED))
    if not isinstance(pipeline, Pipeline) or not all(_is_sound(*part) for part in _parts(pipeline, None, set())):
        raise StoreError("The model is damaged: its parts do not fit together.")
    return pipeline


def _parts(value: Any, width: int | None, seen: set[tuple[int, int | None]]) -> Iterator[tuple[Any, int]]:
    """Every object within ``value``, with the fewest features that an estimator around it accepts."""
    if isinstance(value, str | int | float) or (id(value), width) in seen:
        return
    seen.add((id(value), width))
    if hasattr(value, "fit") and hasattr(value, "predict"):
        own = getattr(value, "n_features_in_", 0)
        width = None if type(value).__name__ in ("Pipeline", "Blend") else own if width is None else min(width, own)
    yield value, width or 0
    if isinstance(value, np.ndarray):
        children = list(value.flat) if value.dtype == object else []
    else:
        inside = getattr(value, "__dict__", value)
        children = list(
            inside.values() if isinstance(inside, dict) else inside if isinstance(inside, list | tuple) else []
        )
    for child in children:
        yield from _parts(child, width, seen)


def _is_sound(part: Any, width: int) -> bool:
    """Compiled code follows these indices without checking them, so a bad one would read outside its array."""
    kind = type(part).__name__
    if kind == "Tree":
        if not 0 < part.node_count == part.capacity:
            return False
        return _is_tree(part.children_left, part.children_right, part.feature, part.children_left == -1, width)
    if kind == "TreePredictor":
        nodes = part.nodes
        is_numeric = len(nodes) > 0 and not nodes["is_categorical"].any()
        return is_numeric and _is_tree(
            nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] != 0, width
        )
    if hasattr(part, "support_vectors_"):
        vectors = len(part.support_vectors_)
        shapes = (part.support_vectors_, part.support_, part._dual_coef_, part._intercept_, part._n_support)
        fits = [array.shape for array in shapes] == [(vectors, width), (vectors,), (1, vectors), (1,), (2,)]
        is_plain = kind == "SVC" and part.kernel in ("rbf", "poly", "sigmoid") and not part._sparse
        return fits and is_plain and part._n_support.min() >= 0 and part._n_support.sum() == vectors
    return True


def _is_tree(left: Any, right: Any, feature: Any, is_leaf: Any, width: int) -> bool:
    """Children come after their parent, which also rules out a loop."""
    node = np.flatnonzero(~is_leaf)
    children = np.array([left[node], right[node]], np.int64)
    return bool(
        ((children > node) & (children < len(left))).all() and ((feature[node] >= 0) & (feature[node] < width)).all()
    )


def check_patients(background: Floats) -> Floats:
    """The made-up patients, some with gaps, so that the imputer is checked too."""
    rows, columns = np.indices(background.shape)
    return np.where((rows % 2 == 1) & ((rows // 2 + columns) % 4 == 0), np.nan, background)


def verify(now: Floats, saved: list[float], versions: dict[str, str]) -> None:
    if not np.allclose(now, saved, rtol=0, atol=1e-6):
        raise StoreError(
            "The model no longer gives its check patients the risks that it gave when it was saved, so it is not used. "
            f"It was altered, or needs its own versions: clinml {versions['clinml']}, scikit-learn "
            f"{versions['scikit-learn']}."
        )
