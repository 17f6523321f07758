"""Scatter matrices of tensors, summed over blocks of samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tensorsub.algebra.blocks import BLOCK_BYTES, row_blocks, take_rows
from tensorsub.algebra.modes import Factors, project, projected_shape, unfold


@dataclass
class Scatter:
    """The sum over ``i`` and ``j`` of ``G[i, j] * Z_i @ Z_j.T``, with ``Z_i`` a sample less its centre.

    Samples are projected before they are centred, so no centred copy of them is ever made.

    Attributes
    ----------
    samples : ndarray of shape (n, I_1, ..., I_N), of any real dtype
    centres : ndarray of shape (m, I_1, ..., I_N)
        Their dtype is the one that is computed in.
    groups : int ndarray of shape (n,), optional
        Each sample's centre, if there are several.
    weights : ndarray of shape (n,), or sparse symmetric array of shape (n, n), optional
        The diagonal of ``G``, or all of it. By default ``G`` is the identity.
    """

    samples: np.ndarray
    centres: np.ndarray
    groups: np.ndarray | None = None
    weights: Any = None

    def matrix(self, mode: int, factors: Factors) -> np.ndarray:
        """Return the ``I_k x I_k`` scatter of one mode, after projecting all the others."""
        others = [None if index == mode else factor for index, factor in enumerate(factors)]
        total = np.zeros((self.samples.shape[mode + 1],) * 2)
        for left, right in self._blocks(others, least_rows=len(total) if len(factors) == 1 else 1):
            fibres = unfold(left, mode)
            total += fibres @ (fibres if right is left else unfold(right, mode)).T
        return (total + total.T) / 2 if sparse.issparse(self.weights) else total

    def diagonal(self, factors: Factors | None = None) -> np.ndarray:
        """Return the scatter of each single feature of the projected samples, as a flat array."""
        blocks = self._blocks(factors or [None] * (self.samples.ndim - 1))
        return np.sum([np.einsum("i...,i...->...", *pair).ravel() for pair in blocks], axis=0, dtype=float)

    def _blocks(self, factors: Factors, least_rows: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield blocks of ``Z`` and of ``G @ Z``, or twice the same array if ``G`` is diagonal."""
        dtype = self.centres.dtype
        centres = project(self.centres, factors, dtype)

        def deviations(rows: np.ndarray | slice) -> np.ndarray:
            projected = project(take_rows(self.samples, rows), factors, dtype)
            if self.groups is None:
                return projected - centres
            own = centres[self.groups[rows]]
            return np.subtract(projected, own, out=own)

        if sparse.issparse(self.weights):
            for needed, own, weights in self._graph_blocks:
                block = deviations(needed)
                left = take_rows(block, own)
                yield left, (weights @ block.reshape(len(block), -1)).reshape(left.shape)
            return
        row_bytes = math.prod(projected_shape(self.samples.shape[1:], factors)) * dtype.itemsize
        for rows in row_blocks(len(self.samples), row_bytes, max(BLOCK_BYTES // 4, least_rows * row_bytes)):
            block = deviations(rows)
            if self.weights is not None:
                block *= np.sqrt(self.weights[rows], dtype=dtype).reshape(-1, *[1] * len(factors))
            yield block, block

    @cached_property
    def _graph_blocks(self) -> list[tuple[np.ndarray, np.ndarray, Any]]:
        """Cut ``G`` into blocks of rows: the samples each needs, its own among them, and its entries."""
        graph, dtype = sparse.csr_array(self.weights), self.centres.dtype
        part = connected_components(graph, connection="strong")[1]
        part = np.unique(part, return_index=True)[1][part]  # named by its first sample
        order = np.argsort(part, kind="stable")
        step = max(16, 2 * BLOCK_BYTES // (self.samples[0].size * dtype.itemsize))
        cuts = np.arange(step, len(order), step)
        # Cutting between connected parts, where one begins near by, spares projecting samples twice.
        starts = np.searchsorted(part[order], part[order[cuts]])
        blocks = []
        for rows in np.split(order, np.where(cuts - starts < step, starts, cuts)):
            entries = graph[rows := np.sort(rows)]
            needed = np.union1d(rows, np.flatnonzero(np.bincount(entries.indices)))
            entries = entries[:, needed].astype(dtype)
            is_dense = entries.nnz > 0.1 * len(rows) * len(needed)
            blocks.append((needed, np.searchsorted(needed, rows), entries.toarray() if is_dense else entries))
        return blocks
