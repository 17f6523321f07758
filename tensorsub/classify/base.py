"""What classifiers that score every person share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from tensorsub.base import TensorEstimator


class ScoringClassifier(ClassifierMixin, TensorEstimator):
    """A classifier that gives each class a score, and names the highest.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    """

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """Return a score for each sample and class, of shape (n, n_classes); higher is likelier."""
        return self._scores(self._check_probes(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return ``class_scores``; for two classes, as scikit-learn expects, the second's lead, of shape (n,)."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the highest score, for each sample."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError
