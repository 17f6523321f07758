"""Centring and projecting flattened samples."""

import numpy as np

from tensorsub.algebra.blocks import BLOCK_BYTES, row_blocks, working_dtype


def centre_and_project(X: np.ndarray, mean: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Return ``(X - mean) @ components.T`` for samples of any shape, without a centred copy of them all."""
    dtype = np.result_type(working_dtype(X), components)
    features = np.empty((len(X), len(components)), dtype)
    for rows in row_blocks(len(X), mean.size * dtype.itemsize, max(BLOCK_BYTES, components.nbytes)):
        centred = np.subtract(X[rows], mean, dtype=dtype).reshape(-1, mean.size)
        np.matmul(centred, components.T, out=features[rows])
    return features
