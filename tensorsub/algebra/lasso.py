"""The lasso on a given Gram matrix, solved exactly."""

import numpy as np
from scipy.optimize import nnls


def lasso(gram: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return for each column ``c`` of ``targets`` the ``b`` that minimises ``b'Gb - 2c'b + penalty |b|_1``.

    With ``b`` split into its positive and negative parts this is a non-negative least-squares problem
    (Lawson and Hanson's least-distance programming), whose active-set solver gives exact zeros, and does
    not slow down on the ill-conditioned matrices that neighbouring pixels make.
    """
    size, scale = len(gram), np.trace(gram)
    root = np.linalg.cholesky(gram / scale).T
    system = np.zeros((size + 1, 2 * size))
    system[:size] = np.hstack([root, -root])
    goal = np.eye(size + 1)[-1]
    lengths = np.linalg.norm(np.linalg.solve(root.T, targets), axis=0)
    solution = np.zeros_like(targets)
    for column in np.flatnonzero(lengths):
        target, length = targets[:, column], lengths[column]
        system[-1] = (np.concatenate([target, -target]) - penalties[column] / 2) / length
        parts = nnls(system, goal, maxiter=30 * size)[0]
        solution[:, column] = (parts[:size] - parts[size:]) * length / (scale * (1 - system[-1] @ parts))
    return solution
