"""Rules: each turns one mode's scatters into that mode's factor, best column first.

Any function from a ``Mode`` to an ``(I_k, mode.rank)`` array is a rule. None leaves a mode as it is.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tensorsub.algebra.eigen import exponential, fix_signs, top_eigen, top_generalized, unit_columns, whitener
from tensorsub.algebra.lasso import lasso
from tensorsub.algebra.span import positive_eigen
from tensorsub.parameters import check_choice, check_number
from tensorsub.subspace.engine import Mode, Rule

__all__ = ["Difference", "Exponential", "IndependentComponents", "Mode", "PrincipalAxes", "Ratio", "Rule", "Sparse"]


@dataclass(frozen=True)
class PrincipalAxes:
    """The top eigenvectors of the total scatter."""

    def __call__(self, mode: Mode) -> np.ndarray:
        return top_eigen(mode.total, mode.rank)[1]


@dataclass(frozen=True)
class Ratio:
    """The top solutions of ``spread v = value shrink v``, at unit length.

    The solver's own scaling would blow up the directions in which ``shrink`` is small by chance.
    """

    def __call__(self, mode: Mode) -> np.ndarray:
        return unit_columns(top_generalized(mode.spread, mode.shrink, mode.rank)[1])


@dataclass(frozen=True)
class Difference:
    """The top eigenvectors of ``spread - alpha shrink``; by default ``alpha = tr(spread) / tr(shrink)``."""

    alpha: float | None = None

    def __call__(self, mode: Mode) -> np.ndarray:
        alpha = np.trace(mode.spread) / np.trace(mode.shrink) if self.alpha is None else self.alpha
        check_number("alpha", alpha)
        return top_eigen(mode.spread - alpha * mode.shrink, mode.rank)[1]


@dataclass(frozen=True)
class Sparse:
    """The ratio rule as a series of elastic-net regressions, which leave many entries exactly zero.

    With ``shrink = R'R``, it alternates ``b = argmin b'(spread + l2 shrink)b - 2 (spread R^-1 a)'b + p |b|_1``
    for each column ``a`` of ``A``, and ``A = PQ'`` from the SVD of ``R^-T spread B``.

    Parameters
    ----------
    l1 : float from 0 to below 1
        The penalty ``p``, as a fraction of the one at which the column vanishes. 0 gives the ratio rule.
    l2 : float
        The elastic net's ridge. 0 gives the lasso, as the limit of a small ridge.
    n_steps : int
        How many times the regressions are solved.
    """

    l1: float = 0.11
    l2: float = 10.0
    n_steps: int = 3

    def __call__(self, mode: Mode) -> np.ndarray:
        check_number("l1", self.l1, 0, 0.999)
        check_number("l2", self.l2)
        check_number("n_steps", self.n_steps, 1, whole=True)
        if self.l1 == 0:
            return Ratio()(mode)
        whiten = whitener(mode.shrink)
        pull = mode.spread @ whiten
        ridge = max(self.l2, 1e-6 * np.trace(whiten.T @ pull))
        axes = top_eigen(whiten.T @ pull, mode.rank)[1]
        for _ in range(self.n_steps):
            targets = pull @ axes
            factor = lasso(mode.spread + ridge * mode.shrink, targets, 2 * self.l1 * np.abs(targets).max(axis=0))
            left, _, right = np.linalg.svd(pull.T @ factor, full_matrices=False)
            axes = left @ right
        return unit_columns(factor)


@dataclass(frozen=True)
class IndependentComponents:
    """Whiten the mode, then rotate it so that its components are as independent as they can be.

    Parameters
    ----------
    contrast : {"cumulants", "information"}
        FastICA on the fourth-order cumulant, or on its log-cosh estimate of mutual information.
    """

    contrast: str = "cumulants"

    def __call__(self, mode: Mode) -> np.ndarray:
        from sklearn.decomposition import fastica  # slow to import, and needed only here

        contrasts = {"cumulants": "cube", "information": "logcosh"}
        check_choice("contrast", self.contrast, contrasts)
        energies, axes = positive_eigen(mode.total, mode.rank, floor=1e-6 * np.trace(mode.total) / len(mode.total))
        whiten = fix_signs(axes) / np.sqrt(energies)
        white = mode.fibres() @ whiten
        scale = np.sqrt(np.mean(white**2))
        with warnings.catch_warnings():  # a Gaussian component never settles, and any rotation serves it
            warnings.simplefilter("ignore", ConvergenceWarning)
            _, rotation, _ = fastica(
                white / scale, whiten=False, fun=contrasts[self.contrast], w_init=np.eye(len(energies)), max_iter=100
            )
        explained = rotation**2 @ energies
        return whiten @ rotation[np.argsort(-explained)].T / scale


@dataclass(frozen=True)
class Exponential:
    """The top solutions of ``exp(spread) v = value exp(shrink) v``, at unit length.

    Parameters
    ----------
    spread_norm, shrink_norm : float
        Each matrix is first scaled to this Frobenius norm, which makes the pixels' scale irrelevant.
        With ``shrink_norm=None`` the shrink matrix is scaled by the same factor as the spread matrix.
    """

    spread_norm: float = 0.3
    shrink_norm: float | None = 1.0

    def __call__(self, mode: Mode) -> np.ndarray:
        check_number("spread_norm", self.spread_norm, 0, 30, strict=True)
        spread_scale = shrink_scale = self.spread_norm / (np.linalg.norm(mode.spread) or 1)
        if self.shrink_norm is not None:
            check_number("shrink_norm", self.shrink_norm, 0, 100)
            shrink_scale = self.shrink_norm / np.linalg.norm(mode.shrink)
        whiten = exponential(-shrink_scale / 2 * mode.shrink)
        vectors = top_eigen(whiten @ exponential(spread_scale * mode.spread) @ whiten, mode.rank)[1]
        return unit_columns(whiten @ vectors)
