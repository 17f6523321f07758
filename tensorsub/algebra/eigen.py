"""Symmetric eigenproblems and systems, through NumPy: mixing in SciPy's own BLAS threads slows both down."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def top_eigen(matrix: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the algebraically largest eigenvalues, falling, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def solve_definite(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a positive definite system. Only a large one repays waking SciPy's threads for its Cholesky solver."""
    if len(matrix) < 2500:
        return np.linalg.solve(matrix, right)
    return cho_solve(cho_factor(matrix.T, check_finite=False), right, check_finite=False)


def whitener(matrix: np.ndarray) -> np.ndarray:
    """Return ``W`` such that ``W.T @ matrix @ W`` is the identity, for a positive definite matrix."""
    return np.linalg.inv(np.linalg.cholesky(matrix)).T


def top_generalized(spread: np.ndarray, shrink: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Solve ``spread @ v = value * shrink @ v`` as ``top_eigen`` does, with ``v @ shrink @ v == 1``."""
    whiten = whitener(shrink)
    values, vectors = top_eigen(whiten.T @ spread @ whiten, count)
    return values, whiten @ vectors


def exponential(matrix: np.ndarray) -> np.ndarray:
    """Return the exponential of a symmetric matrix, divided by its largest eigenvalue against overflow."""
    values, vectors = np.linalg.eigh(matrix)
    root = vectors * np.exp((values - values[-1]) / 2)
    return root @ root.T


def unit_columns(matrix: np.ndarray) -> np.ndarray:
    """Scale each column to length 1, leaving zero columns as they are."""
    lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return matrix / np.where(lengths > 0, lengths, 1)


def fix_signs(matrix: np.ndarray) -> np.ndarray:
    """Flip columns in place so that the largest entry of each is positive, whatever LAPACK chose."""
    matrix *= np.where(matrix.max(axis=0) >= -matrix.min(axis=0) * (1 - 1e-9), 1, -1).astype(matrix.dtype)
    return matrix


def subspace_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the Frobenius distance between the projectors on two column spaces."""
    first, second = np.linalg.qr(first)[0], np.linalg.qr(second)[0]
    return float(np.linalg.norm(first @ first.T - second @ second.T))
