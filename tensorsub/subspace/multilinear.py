"""Tensor methods that project every mode.

Their parameters and attributes are those of ``TensorSubspace``, unless they say otherwise.
"""

from collections.abc import Sequence

import numpy as np

from tensorsub.subspace import criteria
from tensorsub.subspace.base import OptionalLabels, Orthonormal
from tensorsub.subspace.criteria import Codes, ScatterPair
from tensorsub.subspace.rules import IndependentComponents, PrincipalAxes, Ratio, Sparse
from tensorsub.subspace.tensor import Ranks, Rules, TensorSubspace, one_a_mode


class MPCA(Orthonormal, TensorSubspace):
    """Multilinear principal component analysis (Lu, Plataniotis and Venetsanopoulos 2008).

    Each factor holds the top eigenvectors of its mode's total scatter. See ``TensorSubspace``.
    """

    def __init__(
        self,
        ranks: Ranks = None,
        n_components: int | None = None,
        *,
        max_iter: int = 3,
        tol: float = 1e-3,
        verbose: bool = False,
    ) -> None:
        self.ranks, self.n_components = ranks, n_components
        self.max_iter, self.tol, self.verbose = max_iter, tol, verbose

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.variance(X)

    def _rules(self, shape: tuple[int, ...]) -> Rules:
        return [PrincipalAxes()] * len(shape)


class TDCS(TensorSubspace):
    """Tensor discriminant colour space: linear discriminant analysis of rows, columns and colour in turn.

    Each factor solves ``S_b u = value S_w u`` for its mode's between- and within-class scatters. On grey
    images this is two-sided 2DLDA. See ``TensorSubspace``.
    """

    _needs_labels = True

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.discriminant(X, codes)


class STDCS(TDCS):
    """Sparse TDCS: the factors come from lasso or elastic-net regressions. See ``TensorSubspace``.

    Parameters
    ----------
    l1 : float, or one a mode
        The sparsity penalty of ``rules.Sparse``; 0 gives TDCS. A single number spares the colour mode.
    l2 : float
        The elastic net's ridge; 0 gives the lasso.
    """

    def __init__(
        self,
        ranks: Ranks = None,
        n_components: int | None = None,
        *,
        l1: float | Sequence[float] = 0.11,
        l2: float = 10.0,
        shrinkage: float | str = "auto",
        max_iter: int = 3,
        tol: float = 1e-3,
        verbose: bool = False,
    ) -> None:
        super().__init__(ranks, n_components, shrinkage=shrinkage, max_iter=max_iter, tol=tol, verbose=verbose)
        self.l1, self.l2 = l1, l2

    def _rules(self, shape: tuple[int, ...]) -> Rules:
        penalties = one_a_mode("l1", self.l1, shape)
        if np.ndim(self.l1) == 0 and shape[2:] == (3,):
            penalties[2] = 0
        return [Sparse(l1, self.l2) for l1 in penalties]


class FTCS(TDCS):
    """Fusion tensor colour space: discriminant rows and columns, and independent colour components.

    Colour is the last mode. See ``TensorSubspace``.
    """

    def _rules(self, shape: tuple[int, ...]) -> Rules:
        if len(shape) == 2 and shape[-1] > 4:
            raise ValueError(f"FTCS needs colour images, but samples of shape {shape} have no colour.")
        return [*[Ratio()] * (len(shape) - 1), IndependentComponents()]


class DTSA(TensorSubspace):
    """Discriminant tensor subspace analysis: DLPP on every mode in turn. See ``TensorSubspace``.

    Each factor solves ``S(Lap(B)) u = value S(Lap(W)) u``, where ``W`` has heat weights within each class
    and ``B`` between the class means.

    Parameters
    ----------
    heat : float, optional
        The ``t`` of the weights ``exp(-d**2 / t)``; by default the mean of ``d**2`` over all pairs.
    """

    _needs_labels = True

    def __init__(
        self,
        ranks: Ranks = None,
        n_components: int | None = None,
        *,
        heat: float | None = None,
        shrinkage: float | str = "auto",
        max_iter: int = 3,
        tol: float = 1e-3,
        verbose: bool = False,
    ) -> None:
        super().__init__(ranks, n_components, shrinkage=shrinkage, max_iter=max_iter, tol=tol, verbose=verbose)
        self.heat = heat

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.discriminant_locality(X, codes, self.heat)


class TSA(OptionalLabels, TensorSubspace):
    """Tensor subspace analysis (He, Cai and Niyogi 2005): LPP on every mode in turn.

    Each factor solves ``S(D) u = value S(Lap(W)) u``. See ``TensorSubspace``, and ``LPP`` for
    ``supervised``, ``n_neighbors`` and ``heat``.
    """

    def __init__(
        self,
        ranks: Ranks = None,
        n_components: int | None = None,
        *,
        supervised: bool = True,
        n_neighbors: int = 5,
        heat: float | None = None,
        shrinkage: float | str = "auto",
        max_iter: int = 3,
        tol: float = 1e-3,
        verbose: bool = False,
    ) -> None:
        super().__init__(ranks, n_components, shrinkage=shrinkage, max_iter=max_iter, tol=tol, verbose=verbose)
        self.supervised, self.n_neighbors, self.heat = supervised, n_neighbors, heat

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.locality(X, codes, self.n_neighbors, self.heat)
