"""Calibrating the score below which a probe is nobody known."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

MIN_PEOPLE = 6


def calibrate_threshold(
    codes: np.ndarray, stranger_scores: Callable[[np.ndarray], np.ndarray], false_accepts: float
) -> float:
    """Return the score that a share ``false_accepts`` of strangers would pass; minus infinity for too few people.

    A sixth of the people play the strangers, round after round until there are a hundred scores. So few show
    no tail, so a normal distribution is fitted. With fewer people enrolled strangers score higher, which errs
    on the safe side.

    Parameters
    ----------
    codes : int ndarray of shape (n,)
        The person in each training sample.
    stranger_scores : callable
        Takes a mask of samples, fits on all others, and returns the masked ones' best scores.
    """
    if codes.max() + 1 < MIN_PEOPLE:
        return -np.inf
    scores = np.empty(0)
    for part in range(MIN_PEOPLE):
        if len(scores) < 100:
            scores = np.append(scores, stranger_scores(codes % MIN_PEOPLE == part))
    return float(scores.mean() - ndtri(false_accepts) * scores.std())
