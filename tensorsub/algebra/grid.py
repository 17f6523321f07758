"""Cutting images into a grid of blocks."""

from collections.abc import Sequence
from itertools import product

import numpy as np


def grid_blocks(shape: Sequence[int], grid: Sequence[int]) -> list[np.ndarray]:
    """Return the flat pixel positions of each block, when the leading modes are cut into ``grid`` near-equal parts."""
    positions = np.arange(np.prod(shape)).reshape(shape)
    cuts = [np.array_split(np.arange(size), min(parts, size)) for size, parts in zip(shape, grid, strict=False)]
    return [positions[np.ix_(*ranges)].ravel() for ranges in product(*cuts)]
