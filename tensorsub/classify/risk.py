"""Judging a risk estimate by how well it foretells errors (meta-recognition)."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve


def meta_recognition_curve(correct: ArrayLike, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return MRFAR, MRMDR and the falling thresholds, from which up a risk counts as high.

    MRFAR is the share of wrong answers called low-risk, and MRMDR the share of right answers called high-risk.

    Parameters
    ----------
    correct : bool array of shape (n,)
    risk : array of shape (n,)
    """
    wrong = ~np.asarray(correct, bool)
    if wrong.all() or not wrong.any():
        raise ValueError("correct must hold both right and wrong answers.")
    mrmdr, caught, thresholds = roc_curve(wrong, risk)
    return 1 - caught, mrmdr, thresholds


def equal_error_rate(falling: np.ndarray, rising: np.ndarray) -> float:
    """Return the rate at which two error curves, given at the same thresholds, cross."""
    return float(np.interp(0, rising - falling, rising))
