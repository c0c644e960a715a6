"""A two-dimensional t-SNE map."""

import numpy as np

from clinml.base.arrays import Floats


def tsne_map(X: Floats, seed: int) -> Floats:
    from openTSNE import TSNE

    if len(X) < 5:  # too few to have neighbourhoods; any distinct places will do
        return np.column_stack([np.arange(len(X)), np.arange(len(X)) % 2]).astype(float)
    spans_a_plane = np.linalg.matrix_rank(X - X.mean(axis=0)) > 1
    tsne = TSNE(
        perplexity=min(30, (len(X) - 1) / 3),
        early_exaggeration_iter=125,
        n_iter=250,
        initialization="pca" if spans_a_plane else "random",
        neighbors="exact",
        negative_gradient_method="bh",
        random_state=seed,
    )
    return np.array(tsne.fit(X))
