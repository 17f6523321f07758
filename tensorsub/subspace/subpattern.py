"""Sub-pattern PCA."""

import numpy as np

from tensorsub.algebra.grid import grid_blocks
from tensorsub.algebra.span import Span
from tensorsub.parameters import check_number, check_pair
from tensorsub.subspace.base import Orthonormal
from tensorsub.subspace.criteria import Codes
from tensorsub.subspace.vector import VectorSubspace


class SpPCA(Orthonormal, VectorSubspace):
    """Sub-pattern PCA (Chen and Zhu 2004): one PCA for each block of the image, ranked together by variance.

    Parameters
    ----------
    n_components : int, optional
        By default all ``rank`` features of every block.
    grid : (rows, columns)
        How many blocks the image is cut into.
    rank : int
        The most principal axes of one block.
    """

    def __init__(self, n_components: int | None = None, *, grid: tuple[int, int] = (4, 4), rank: int = 10) -> None:
        self.n_components, self.grid, self.rank = n_components, grid, rank

    def _fit(self, X: np.ndarray, codes: Codes) -> int:
        check_number("rank", self.rank, 1, whole=True)
        flat = X.reshape(len(X), -1)
        blocks = grid_blocks(self.sample_shape_, check_pair("grid", self.grid))
        mean, axes, energies = np.empty(flat.shape[1]), [], []
        for pixels in blocks:
            span = Span(flat.take(pixels, axis=1), self.rank)
            mean[pixels] = span.mean
            axes.append(np.zeros((span.rank, len(mean))))
            axes[-1][:, pixels] = span.lift()
            energies.append(span.energies)
        return self._keep(mean, np.vstack(axes)[np.argsort(-np.concatenate(energies), kind="stable")], X)
