"""One method on one split."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from tensorsub.algebra.blocks import working_dtype
from tensorsub.algebra.classes import rank_in_class
from tensorsub.base import fit_with
from tensorsub.benchmark.images import occlude, preprocess
from tensorsub.benchmark.metrics import Verification, true_ranks
from tensorsub.benchmark.sweep import dimension_grid, sweep_dimensions
from tensorsub.classify.base import ScoringClassifier
from tensorsub.datasets import ImageSet
from tensorsub.images.imputer import PixelImputer
from tensorsub.privacy.compressive import release


@dataclass(frozen=True)
class Setup:
    """What all trials of a run share. ``run`` describes each field."""

    classifier: Any
    dimension: int | str
    preprocessing: str
    privacy: Any
    private: str | None
    missing: tuple[float, ...]
    occlusions: tuple[str, ...]
    seed: int


@dataclass
class Outcome:
    """What one trial measured, in plain types so that it can be kept as JSON.

    Attributes
    ----------
    predictions : the class number given to each probe
    ranks : where each probe's own person ranked; empty if the classifier gives no scores
    genuine, impostor : the scores of a split with one probe, which only mean something pooled with others
    eer, true_accepts : the ``Verification`` of any other split
    dimensions, sweep : the accuracy against dimension
    losses : [kind, level, accuracy] with missing features or hidden pixels
    basis : pictures of the best basis images, from the first split
    """

    n_components: int | None
    accuracy: float
    fit_seconds: float
    predict_seconds: float
    predictions: list[int]
    ranks: list[float] = field(default_factory=list)
    genuine: list[float] = field(default_factory=list)
    impostor: list[float] = field(default_factory=list)
    eer: float | None = None
    true_accepts: list[float] = field(default_factory=list)
    dimensions: list[int] = field(default_factory=list)
    sweep: list[float] = field(default_factory=list)
    losses: list[list[Any]] = field(default_factory=list)
    basis: list[Any] = field(default_factory=list)


class System:
    """A method fitted on a training set, with the privacy stage and the classifier behind it."""

    def __init__(self, method: Any, setup: Setup, train: ImageSet, rng: np.random.Generator) -> None:
        self.setup, self.rng, self.labels = setup, rng, train.labels
        self.images = preprocess(train.images, setup.preprocessing)
        self.n_components: int | None = None
        self.stage, self.is_whole = None, is_classifier(method)
        method = None if method is None else clone(method, safe=False)
        if self.is_whole and setup.privacy is not None:
            if "privacy" not in method.get_params() or setup.private:
                raise ValueError("It is a classifier of its own, with no place for this privacy stage.")
            method.set_params(privacy=setup.privacy)
        conditions = train.conditions if train.conditions.shape[1] else None
        self.method: Any = None if method is None else _fit(method, self.images, self.labels, conditions)
        if self.is_whole:
            self.classifier: Any = self.method
            return

        self.ranked = self.rank(self.images)
        self.n_components = min(self._dimension(method, train), self.ranked.shape[1])
        if setup.privacy is not None:
            private = train.column(setup.private) if setup.private else None
            self.stage = fit_with(
                clone(setup.privacy), self.ranked[:, : self.n_components], self.labels, private=private
            )
        self.inputs = self.protect(self.ranked)
        self.classifier = clone(setup.classifier).fit(self.inputs, self.labels)

    def rank(self, images: np.ndarray) -> np.ndarray:
        """Return all features of the images, best first; for a method that classifies, the images."""
        if self.is_whole:
            return images
        features: Any = (
            images if self.method is None else getattr(self.method, "transform_all", self.method.transform)(images)
        )
        return np.asarray(features.toarray() if sparse.issparse(features) else features).reshape(len(images), -1)

    def protect(self, ranked: np.ndarray) -> np.ndarray:
        """Return what the classifier is given."""
        features = ranked[:, : self.n_components]
        return features if self.stage is None else release(self.stage, features, self.rng)

    def _dimension(self, method: Any, train: ImageSet) -> int:
        default, choice = getattr(method, "n_components_", None) or self.ranked.shape[1], self.setup.dimension
        if method is None or choice == "default":
            return default
        if not isinstance(choice, str):
            return choice
        # Up to three rounds, each of which tests one training image of every person who can spare one.
        grid, turn = dimension_grid(self.ranked.shape[1], self.setup.classifier), rank_in_class(self.labels)
        turn[np.bincount(self.labels)[self.labels] < 2] = -1
        if turn.max() < 0:
            raise ValueError("Choosing the dimension on training data takes two training images a person.")
        hits = np.zeros(len(grid))
        for held in (turn == round_ for round_ in range(min(3, turn.max() + 1))):
            inner = System(method, replace(self.setup, dimension="default", privacy=None), train[~held], self.rng)
            hits += np.interp(grid, *inner.sweep(inner.rank(self.images[held]), self.labels[held]))
        return grid[int(hits.argmax())]

    def sweep(self, ranked: np.ndarray, labels: np.ndarray) -> tuple[list[int], list[float]]:
        """Return dimensions, and the accuracy at each; nothing where the features are not ordered."""
        if self.is_whole or self.method is None or self.stage is not None:
            return [], []
        grid = sorted({*dimension_grid(ranked.shape[1], self.setup.classifier), self.n_components or 1})
        return grid, sweep_dimensions(self.ranked, self.labels, ranked, labels, grid, self.setup.classifier).tolist()


def is_classifier(method: Any) -> bool:
    """Say whether a method names people itself, and so needs no classifier behind it."""
    return hasattr(method, "predict")


def run_trial(method: Any, setup: Setup, data: ImageSet, train: np.ndarray, test: np.ndarray, number: int) -> Outcome:
    """Fit on the rows ``train`` and measure on the rows ``test``. The labels of ``data`` are class numbers."""
    start = perf_counter()
    system = System(method, setup, data[train], np.random.default_rng([setup.seed, number]))
    fitted, truth = perf_counter(), data.labels[test]
    ranked = system.rank(preprocess(data.images[test], setup.preprocessing))
    inputs = system.protect(ranked)
    predictions, scores = _classify(system.classifier, inputs)
    seconds = fitted - start, perf_counter() - fitted

    outcome = Outcome(system.n_components, float(np.mean(predictions == truth)), *seconds, predictions.tolist())
    if scores is not None:
        _add_score_figures(outcome, scores, np.unique(system.labels), truth)
    outcome.dimensions, outcome.sweep = system.sweep(ranked, truth)
    outcome.losses = _losses(system, data.images[test], inputs, truth, number)
    if number == 0 and hasattr(system.method, "basis_images"):
        from tensorsub.output.pictures import thumbnail  # Matplotlib is slow to import

        outcome.basis = [thumbnail(image, stretch=True).tolist() for image in system.method.basis_images()]
    return outcome


def _fit(method: Any, images: np.ndarray, labels: np.ndarray, conditions: Any) -> Any:
    """Fit on tensors or, if scikit-learn's input check says that the method takes rows, on flattened images."""
    try:
        return fit_with(method, images, labels, conditions=conditions)
    except ValueError as error:
        if "Found array with dim" not in str(error):
            raise
    flatten = FunctionTransformer(lambda X: X.reshape(len(X), -1).astype(working_dtype(X), copy=False))
    return fit_with(make_pipeline(flatten, method), images, labels, conditions=conditions)


def _classify(classifier: Any, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    if isinstance(classifier, ScoringClassifier):
        scores = classifier.class_scores(inputs)
        return classifier.classes_[scores.argmax(axis=1)], scores
    predictions = np.asarray(classifier.predict(inputs))
    for name in ("decision_function", "predict_proba"):
        if hasattr(classifier, name):
            scores = np.asarray(getattr(classifier, name)(inputs))
            return predictions, scores if scores.ndim == 2 else np.c_[-scores, scores]
    return predictions, None


def _add_score_figures(outcome: Outcome, scores: np.ndarray, known: np.ndarray, truth: np.ndarray) -> None:
    if scores.shape[1] != len(known) or not np.isfinite(scores).all():
        raise ValueError(f"The classifier must give one finite score for each of the {len(known)} classes.")
    is_own = truth[:, None] == known
    outcome.ranks = true_ranks(scores, np.where(is_own.any(axis=1), is_own.argmax(axis=1), -1)).tolist()
    if len(truth) == 1:
        outcome.genuine, outcome.impostor = scores[is_own].tolist(), scores[~is_own].tolist()
    elif is_own.any() and not is_own.all():
        verification = Verification.from_scores(scores[is_own], scores[~is_own])
        outcome.eer, outcome.true_accepts = verification.eer, verification.true_accepts


def _losses(system: System, images: np.ndarray, inputs: np.ndarray, truth: np.ndarray, number: int) -> list[list[Any]]:
    """Measure with features, or pixels, taken from the probes. Every method meets the same hidden pixels."""
    setup, losses = system.setup, []

    def accuracy(features: np.ndarray) -> float:
        return float(np.mean(system.classifier.predict(features) == truth))

    if setup.missing and not system.is_whole:
        fill = _filler(system.classifier, system.inputs)
        draws = np.random.default_rng([setup.seed, number, 1]).random(inputs.shape)
        losses += [
            ["missing", share, accuracy(fill(np.where(draws < share, np.nan, inputs)))] for share in setup.missing
        ]
    if setup.occlusions:
        fill = _filler(system.method, system.images)
        for kind in setup.occlusions:
            hidden = preprocess(
                occlude(images, kind, np.random.default_rng([setup.seed, number, 2])), setup.preprocessing
            )
            losses.append(["occlusion", kind, accuracy(system.protect(system.rank(fill(hidden))))])
    return losses


def _filler(estimator: Any, training: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that estimates NaN from the training data, unless the estimator copes with them itself."""
    first = estimator[0] if isinstance(estimator, Pipeline) else estimator
    if isinstance(first, ScoringClassifier | PixelImputer) and get_tags(first).input_tags.allow_nan:
        return lambda samples: samples
    return PixelImputer().fit(training).transform
