"""Identification and verification figures from scores, and the paired test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr
from sklearn.metrics import roc_curve

from tensorsub.classify.risk import equal_error_rate

FALSE_ACCEPTS = np.logspace(-4, 0, 41)


def true_ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return where each probe's own column ``truth`` ranks, from 1. Ties go to the earlier column, as in argmax.

    A probe whose person has no column (``truth`` is -1) has rank infinity.
    """
    own = np.take_along_axis(scores, truth[:, None], axis=1)
    ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) < truth[:, None]))
    return np.where(truth >= 0, 1 + ahead.sum(axis=1), np.inf)


@dataclass
class Verification:
    """How well one threshold parts probes' scores for their own person from those for all others.

    Attributes
    ----------
    eer : float
        The equal error rate.
    true_accepts : list of float
        The best rate that stays within each rate of ``FALSE_ACCEPTS``.
    """

    eer: float
    true_accepts: list[float]

    @classmethod
    def from_scores(cls, genuine: ArrayLike, impostor: ArrayLike) -> Self:
        """Measure two sets of scores, where higher is likelier."""
        scores = np.r_[genuine, impostor]
        false, true, _ = roc_curve(np.arange(len(scores)) < np.size(genuine), scores, drop_intermediate=False)
        reached = np.searchsorted(false, FALSE_ACCEPTS * (1 + 1e-9), side="right") - 1
        return cls(equal_error_rate(1 - true, false), true[reached].tolist())

    def at(self, false_accepts: float) -> float:
        """Return the true accepts at one of the rates of ``FALSE_ACCEPTS``, such as 0.01."""
        return self.true_accepts[np.isclose(FALSE_ACCEPTS, false_accepts).tolist().index(True)]


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> float:
    """Return the two-sided p-value that paired differences over splits have mean 0 (Nadeau and Bengio 2003).

    Splits share images, so the mean's variance is ``1 / k + n_test / n_train`` times theirs, not ``1 / k``.
    """
    gaps = np.asarray(differences, float)
    if len(gaps) < 2:
        return np.nan
    error = np.sqrt((1 / len(gaps) + test_to_train) * gaps.var(ddof=1))
    if not error:
        return float(gaps.mean() == 0)
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))
