"""Methods that multiply an image from the right alone: they project its columns and keep its rows."""

from collections.abc import Sequence

import numpy as np

from tensorsub.parameters import check_number
from tensorsub.subspace import criteria
from tensorsub.subspace.base import OptionalLabels, Orthonormal
from tensorsub.subspace.criteria import Codes, ScatterPair
from tensorsub.subspace.engine import Rule
from tensorsub.subspace.rules import Difference, PrincipalAxes, Ratio
from tensorsub.subspace.tensor import Rules, TensorSubspace

DEFAULT_RANK = 5


class OneSided(TensorSubspace):
    """A tensor method with a rule for the columns (mode 1) only; the other factors are identities.

    Parameters
    ----------
    rank : int
        The columns of the one factor.
    n_components : int, optional
        How many of the ``height * rank`` features to keep; all by default.
    """

    verbose = False

    def __init__(self, rank: int = DEFAULT_RANK, n_components: int | None = None) -> None:
        self.rank, self.n_components = rank, n_components

    def _rule(self) -> Rule:
        return Ratio()

    def _rules(self, shape: tuple[int, ...]) -> Rules:
        return [self._rule() if mode == min(1, len(shape) - 1) else None for mode in range(len(shape))]

    def _ranks(self, shape: tuple[int, ...]) -> Sequence[int]:
        check_number("rank", self.rank, 1, whole=True)
        return [self.rank] * len(shape)

    def _default_components(self, codes: Codes) -> int | None:
        return None


class TwoDPCA(Orthonormal, OneSided):
    """Two-dimensional PCA (Yang, Zhang, Frangi and Yang 2004). See ``OneSided``."""

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.variance(X)

    def _rule(self) -> Rule:
        return PrincipalAxes()


class TwoDLPP(OptionalLabels, OneSided):
    """Two-dimensional locality preserving projection: one-sided ``TSA``. See ``OneSided`` and ``LPP``."""

    def __init__(
        self,
        rank: int = DEFAULT_RANK,
        n_components: int | None = None,
        *,
        supervised: bool = True,
        n_neighbors: int = 5,
        heat: float | None = None,
        shrinkage: float | str = "auto",
    ) -> None:
        super().__init__(rank, n_components)
        self.supervised, self.n_neighbors, self.heat, self.shrinkage = supervised, n_neighbors, heat, shrinkage

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.locality(X, codes, self.n_neighbors, self.heat)


class TwoDDLPP(OneSided):
    """Two-dimensional discriminant LPP: one-sided ``DTSA``. See ``OneSided`` and ``DTSA``."""

    _needs_labels = True

    def __init__(
        self,
        rank: int = DEFAULT_RANK,
        n_components: int | None = None,
        *,
        heat: float | None = None,
        shrinkage: float | str = "auto",
    ) -> None:
        super().__init__(rank, n_components)
        self.heat, self.shrinkage = heat, shrinkage

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.discriminant_locality(X, codes, self.heat)


class TwoDDLPPMSD(Orthonormal, TwoDDLPP):
    """2D-DLPP by maximum scatter difference: the top eigenvectors of ``S(Lap(B)) - alpha S(Lap(W))``.

    It inverts no matrix, and its factor is orthonormal. See ``OneSided`` and ``DTSA``.

    Parameters
    ----------
    alpha : float, optional
        The balance; by default the ratio of the two scatters' traces.

    Attributes
    ----------
    alpha_ : float
    """

    def __init__(
        self,
        rank: int = DEFAULT_RANK,
        n_components: int | None = None,
        *,
        alpha: float | None = None,
        heat: float | None = None,
    ) -> None:
        self.rank, self.n_components, self.alpha, self.heat = rank, n_components, alpha, heat

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        pair = super()._scatters(X, codes)
        assert pair.shrink is not None
        self.alpha_ = self.alpha
        if self.alpha is None:
            self.alpha_ = pair.spread.diagonal().sum() / (pair.shrink.diagonal().sum() or np.inf)
        return pair

    def _rule(self) -> Rule:
        return Difference(self.alpha)

    def _merit(self, spread: np.ndarray, shrink: np.ndarray) -> np.ndarray:
        return spread - self.alpha_ * shrink
