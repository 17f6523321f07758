"""Mode products and unfoldings of a stack of tensors.

Axis 0 runs over samples, so mode ``k`` is axis ``k + 1``. A factor is ``I_k x L_k``, or None for the identity.
"""

import math
from collections.abc import Sequence

import numpy as np

from tensorsub.algebra.blocks import row_blocks

Factors = Sequence[np.ndarray | None]

_THIN = 4  # BLAS is slow on matrices this narrow, which is what a colour mode makes


def mode_product(tensors: np.ndarray, factor: np.ndarray, mode: int) -> np.ndarray:
    """Return each tensor times ``factor.T`` along ``mode``, without moving any axis."""
    before, size, after = tensors.shape[: mode + 1], len(factor), tensors.shape[mode + 2 :]
    width = math.prod(after)
    if width > _THIN:
        product = factor.T @ tensors.reshape(-1, size, width)
    else:
        product = tensors.reshape(-1, size * width) @ _widen(factor, width)
    return product.reshape(*before, factor.shape[1], *after)


def project(tensors: np.ndarray, factors: Factors, dtype: np.dtype) -> np.ndarray:
    """Multiply every mode by its factor, in ``dtype``, converting one block of samples at a time."""
    steps = [
        (mode, factor.astype(dtype, copy=False)) for mode, factor in enumerate(factors) if factor is not None
    ]
    if not steps:
        return np.asarray(tensors, dtype)
    parts = []
    for rows in row_blocks(len(tensors), math.prod(tensors.shape[1:]) * dtype.itemsize):
        block = np.asarray(tensors[rows], dtype)
        for mode, factor in steps:
            block = mode_product(block, factor, mode)
        parts.append(block)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def projected_shape(shape: Sequence[int], factors: Factors) -> tuple[int, ...]:
    """Return the shape that ``project`` gives to one sample."""
    return tuple(
        size if factor is None else factor.shape[1] for size, factor in zip(shape, factors, strict=True)
    )


def unfold(tensors: np.ndarray, mode: int) -> np.ndarray:
    """Return the ``mode`` fibres of all the tensors as the columns of one matrix."""
    size, width = tensors.shape[mode + 1], math.prod(tensors.shape[mode + 2 :])
    stack = tensors.reshape(-1, size, width)
    if width > _THIN:
        return stack.transpose(1, 0, 2).reshape(size, -1)
    return stack.transpose(0, 2, 1).reshape(-1, size).T


def _widen(factor: np.ndarray, width: int) -> np.ndarray:
    """Return ``kron(factor, eye(width))``, at a fraction of ``np.kron``'s cost."""
    if width == 1:
        return factor
    wide = np.zeros((len(factor), width, factor.shape[1], width), factor.dtype)
    for channel in range(width):
        wide[:, channel, :, channel] = factor
    return wide.reshape(len(factor) * width, -1)
