"""What each family of methods spreads, and what it shrinks.

A criterion is a function of the samples and their class numbers (None without labels) that gives a
``ScatterPair``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from tensorsub.algebra.classes import SAME_MEANS, class_means
from tensorsub.algebra.graphs import class_graph, laplacian, neighbor_graph
from tensorsub.algebra.scatter import Scatter
from tensorsub.parameters import check_number

Codes = np.ndarray | None


@dataclass
class ScatterPair:
    """The scatters that a method weighs against each other.

    Attributes
    ----------
    total : Scatter
        The samples about their mean.
    spread : Scatter
    shrink : Scatter or None
    freedom : int
        The samples less the classes: how much evidence there is for ``shrink``.
    """

    total: Scatter
    spread: Scatter
    shrink: Scatter | None
    freedom: int


Criterion = Callable[[np.ndarray, Codes], ScatterPair]


def variance(X: np.ndarray, codes: Codes = None) -> ScatterPair:
    """Spread the samples (PCA)."""
    total = _total(X)
    return ScatterPair(total, total, None, len(X) - 1)


def discriminant(X: np.ndarray, codes: Codes) -> ScatterPair:
    """Spread the class means, and shrink each class (LDA)."""
    codes = _required(codes)
    means, counts = class_means(X, codes), np.bincount(codes)
    rounding = 1e-7 if means.dtype == np.float32 else 1e-12
    if np.ptp(means, axis=0).max() <= rounding * np.abs(X[0], dtype=means.dtype).max():
        raise ValueError(SAME_MEANS)
    mean = np.tensordot(counts / len(X), means, 1).astype(means.dtype)[None]
    between, within = Scatter(means, mean, weights=counts), Scatter(X, means, codes)
    return ScatterPair(Scatter(X, mean), between, within, len(X) - len(means))


def discriminant_locality(X: np.ndarray, codes: Codes, heat: float | None = None) -> ScatterPair:
    """Spread class means that lie close together, and shrink close pairs within a class (DLPP)."""
    codes = _required(codes)
    classes = discriminant(X, codes)
    means = classes.spread.samples
    of_means = _total(means)
    between = class_graph(means, np.zeros(len(means), np.intp), of_means.centres, _heat(of_means, heat))
    within = class_graph(X, codes, means, _heat(classes.total, heat))
    return replace(
        classes,
        spread=replace(of_means, weights=laplacian(between)),
        shrink=Scatter(X, means, codes, laplacian(within)),
    )


def locality(X: np.ndarray, codes: Codes = None, n_neighbors: int = 5, heat: float | None = None) -> ScatterPair:
    """Spread the samples by their degree, and shrink the graph's pairs (LPP).

    The graph joins the samples of each class or, without labels, nearest neighbours.
    """
    check_number("n_neighbors", n_neighbors, 1, whole=True)
    total = _total(X)
    if codes is None:
        local, graph = total, neighbor_graph(X, n_neighbors, heat=_heat(total, heat))
    else:
        local = _within(X, codes)
        graph = class_graph(X, codes, local.centres, _heat(total, heat))
    if not (degrees := graph.sum(axis=1)).any():
        raise ValueError("The graph has no edges: no class has two samples, or heat is too small.")
    spread, shrink = replace(total, weights=degrees), replace(local, weights=laplacian(graph))
    return ScatterPair(total, spread, shrink, len(X) - len(local.centres))


def nonlocality(X: np.ndarray, codes: Codes = None, n_neighbors: int = 5) -> ScatterPair:
    """Shrink the pairs of mutual nearest neighbours, and spread all other pairs (UDP)."""
    check_number("n_neighbors", n_neighbors, 1, whole=True)
    total, local = _total(X), laplacian(neighbor_graph(X, n_neighbors, mutual=True))
    # On centred samples, the Laplacian of all pairs acts as n times the identity.
    distant = len(X) * sparse.eye_array(len(X)) - local
    return ScatterPair(total, replace(total, weights=distant), replace(total, weights=local), len(X) - 1)


def margin(X: np.ndarray, codes: Codes, n_neighbors: int = 5, n_rivals: int = 20) -> ScatterPair:
    """Shrink each sample's nearest of its own class, and spread its nearest of the other classes (MFA)."""
    check_number("n_neighbors", n_neighbors, 1, whole=True)
    check_number("n_rivals", n_rivals, 1, whole=True)
    codes, total = _required(codes), _total(X)
    penalty = laplacian(neighbor_graph(X, n_rivals, codes=codes, same_class=False))
    intrinsic = laplacian(neighbor_graph(X, n_neighbors, codes=codes))
    spread, shrink = replace(total, weights=penalty), replace(_within(X, codes), weights=intrinsic)
    return ScatterPair(total, spread, shrink, len(X) - len(shrink.centres))


def _within(X: np.ndarray, codes: np.ndarray) -> Scatter:
    """Centring each class changes no Laplacian scatter of a graph within classes, and spares it rounding error."""
    return Scatter(X, class_means(X, codes), codes)


def _total(X: np.ndarray) -> Scatter:
    return Scatter(X, class_means(X, np.zeros(len(X), np.intp)))


def _heat(total: Scatter, heat: float | None) -> float:
    """By default the mean squared distance between two samples, so that the pixels' scale plays no part."""
    if heat is not None:
        check_number("heat", heat, strict=True)
        return heat
    return 2 * float(total.diagonal().sum()) / (len(total.samples) - 1) or 1.0


def _required(codes: Codes) -> np.ndarray:
    if codes is None:
        raise ValueError("This criterion requires y to be passed, but the target y is None.")
    return codes
