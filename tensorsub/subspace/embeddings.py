"""Graph embeddings of flattened samples, plain and exponential. Attributes are those of ``VectorSubspace``."""

import numpy as np

from tensorsub.subspace import criteria
from tensorsub.subspace.base import OptionalLabels
from tensorsub.subspace.criteria import Codes, ScatterPair
from tensorsub.subspace.engine import Rule
from tensorsub.subspace.rules import Exponential
from tensorsub.subspace.vector import VectorSubspace


class Embedding(VectorSubspace):
    """A vector method that weighs two graph scatters against each other.

    Parameters
    ----------
    n_components : int, optional
        By default one fewer than the classes, but at least 40; 40 without labels.
    shrinkage : float from 0 to 1, or "auto"
        As in ``TensorSubspace``.
    n_axes : int, optional
        Reduce by PCA first. The classical methods do that, with ``shrinkage=0``, against singular scatters.
    """

    def _default_components(self, codes: Codes) -> int | None:
        return 40 if codes is None else max(len(self.classes_) - 1, 40)


class LPP(OptionalLabels, Embedding):
    """Locality preserving projection (He and Niyogi 2003): ``X'DX v = value X'Lap(W)X v``. See ``Embedding``.

    Parameters
    ----------
    supervised : bool
        If labels are given, ``W`` joins all pairs within each class.
    n_neighbors : int
        Otherwise it joins two samples if either is among the other's nearest.
    heat : float, optional
        The ``t`` of the weights ``exp(-d**2 / t)``; by default the mean of ``d**2`` over all pairs.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        supervised: bool = True,
        n_neighbors: int = 5,
        heat: float | None = None,
        shrinkage: float | str = "auto",
        n_axes: int | None = None,
    ) -> None:
        self.n_components, self.shrinkage, self.n_axes = n_components, shrinkage, n_axes
        self.supervised, self.n_neighbors, self.heat = supervised, n_neighbors, heat

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.locality(X, codes, self.n_neighbors, self.heat)


class DLPP(Embedding):
    """Discriminant LPP (Yu, Teng and Liu 2006): the vector form of ``DTSA``. See ``Embedding`` and ``DTSA``."""

    _needs_labels = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        heat: float | None = None,
        shrinkage: float | str = "auto",
        n_axes: int | None = None,
    ) -> None:
        self.n_components, self.heat, self.shrinkage, self.n_axes = n_components, heat, shrinkage, n_axes

    def _limits(self, n_samples: int) -> tuple[int | None, int | None]:
        most = len(self.classes_) - 1  # the class means span no more
        return super()._limits(n_samples)[0], min(self.n_components or most, most)

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.discriminant_locality(X, codes, self.heat)


class UDP(Embedding):
    """Unsupervised discriminant projection (Yang, Zhang, Yang and Niu 2007). See ``Embedding``.

    It shrinks the pairs that are among each other's ``n_neighbors`` nearest, and spreads all other pairs.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        shrinkage: float | str = "auto",
        n_axes: int | None = None,
    ) -> None:
        self.n_components, self.shrinkage, self.n_axes = n_components, shrinkage, n_axes
        self.n_neighbors = n_neighbors

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.nonlocality(X, codes, self.n_neighbors)


class MFA(Embedding):
    """Marginal Fisher analysis (Yan and others 2007). See ``Embedding``.

    Both graphs are built for each sample, not for each class, with weights 1, and join a pair if either
    sample chose the other.

    Parameters
    ----------
    n_neighbors : int
        How many nearest samples of its own class each sample is pulled towards.
    n_rivals : int
        How many nearest samples of other classes it is pushed from.
    """

    _needs_labels = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        n_rivals: int = 20,
        shrinkage: float | str = "auto",
        n_axes: int | None = None,
    ) -> None:
        self.n_components, self.shrinkage, self.n_axes = n_components, shrinkage, n_axes
        self.n_neighbors, self.n_rivals = n_neighbors, n_rivals

    def _scatters(self, X: np.ndarray, codes: Codes) -> ScatterPair:
        return criteria.margin(X, codes, self.n_neighbors, self.n_rivals)


class ExponentialEmbedding(Embedding):
    """Solves ``exp(spread) v = value exp(shrink) v``, which is never singular and needs no PCA step.

    Parameters
    ----------
    spread_norm, shrink_norm : float
        The Frobenius norms that the scatters are scaled to, as in ``rules.Exponential``.
    """

    spread_norm: float
    shrink_norm: float | None

    def _rule(self) -> Rule:
        return Exponential(self.spread_norm, self.shrink_norm)


class ExponentialLPP(ExponentialEmbedding, LPP):
    """``LPP`` on matrix exponentials. See ``ExponentialEmbedding``."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        supervised: bool = True,
        n_neighbors: int = 5,
        heat: float | None = None,
        spread_norm: float = 8.0,
        shrink_norm: float | None = None,
    ) -> None:
        self.n_components, self.spread_norm, self.shrink_norm = n_components, spread_norm, shrink_norm
        self.supervised, self.n_neighbors, self.heat = supervised, n_neighbors, heat


class ExponentialUDP(ExponentialEmbedding, UDP):
    """``UDP`` on matrix exponentials. See ``ExponentialEmbedding``."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        spread_norm: float = 10.0,
        shrink_norm: float | None = 1.0,
    ) -> None:
        self.n_components, self.n_neighbors = n_components, n_neighbors
        self.spread_norm, self.shrink_norm = spread_norm, shrink_norm


class ExponentialMFA(ExponentialEmbedding, MFA):
    """``MFA`` on matrix exponentials. See ``ExponentialEmbedding``."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        n_rivals: int = 20,
        spread_norm: float = 0.3,
        shrink_norm: float | None = 1.0,
    ) -> None:
        self.n_components, self.spread_norm, self.shrink_norm = n_components, spread_norm, shrink_norm
        self.n_neighbors, self.n_rivals = n_neighbors, n_rivals
