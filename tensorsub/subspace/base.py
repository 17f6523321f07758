"""What all subspace estimators share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from tensorsub.algebra.span import check_variation
from tensorsub.base import TensorEstimator, check_features
from tensorsub.parameters import check_number
from tensorsub.subspace.criteria import Codes


class Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TensorEstimator):
    """A transformer from tensors to flat features, best first.

    Attributes
    ----------
    n_components_ : int
        How many features ``transform`` returns: ``n_components``, or all there are if that is fewer.
    mean_ : ndarray of shape ``sample_shape_``
    """

    n_components: Any
    mean_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the subspace from samples ``X`` of shape (n, I_1, ..., I_N), and labels ``y`` if it uses them."""
        samples = self._check_training(X, min_samples=2)
        codes = self._check_labels(y, len(samples)) if self._uses_labels(y) else None
        if self.n_components is not None:
            check_number("n_components", self.n_components, 1, whole=True)
        check_variation(samples)
        available = self._fit(samples, codes)
        self.n_components_ = min(self.n_components or self._default_components(codes) or available, available)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the best features of each sample, of shape (n, n_components_)."""
        return self._features(self._check_probes(X), self.n_components_)

    def transform_all(self, X: ArrayLike) -> np.ndarray:
        """Return every feature that the fit found, best first, so that one fit serves a sweep over dimensions."""
        return self._features(self._check_probes(X), None)

    def _uses_labels(self, y: ArrayLike | None) -> bool:
        return self._needs_labels

    def _default_components(self, codes: Codes) -> int | None:
        """Return how many features to keep when ``n_components`` is None; None for all."""
        return None

    def _fit(self, X: np.ndarray, codes: Codes) -> int:
        """Learn from checked samples, and return how many features there are."""
        raise NotImplementedError

    def _features(self, X: np.ndarray, count: int | None) -> np.ndarray:
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


class LinearSubspace(Subspace):
    """A subspace in which each feature is the inner product of a centred sample with a basis image."""

    def basis_images(self, count: int = 8) -> np.ndarray:
        """Return the basis images of the best features, of shape (count, I_1, ..., I_N)."""
        return self._combine(np.eye(min(count, self.n_components_)))

    def _combine(self, features: np.ndarray) -> np.ndarray:
        """Return the sums of the leading basis images, weighted by each row of ``features``."""
        raise NotImplementedError


class Orthonormal(LinearSubspace):
    """A subspace with orthonormal basis images, whose features therefore map back to samples."""

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Return the samples in the subspace that have the features ``X``, of shape (n, n_components_)."""
        return self._combine(check_features(X, self.n_components_)) + self.mean_


class OptionalLabels(Subspace):
    """A subspace whose graph joins each class if there are labels and ``supervised`` is true."""

    supervised: bool

    def _uses_labels(self, y: ArrayLike | None) -> bool:
        return self.supervised and y is not None
