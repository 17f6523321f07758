import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from support import make_people

import tensorsub as ts


@pytest.mark.parametrize(("metric", "scipy_name"), [("euclidean",) * 2, ("l1", "cityblock"), ("cosine",) * 2])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_scores_are_minus_the_distance_to_each_persons_nearest(metric, scipy_name, dtype):
    X, y = make_people((5,), each=500, noise=1)
    X, rows = (20 * X).astype(dtype), np.random.default_rng(0).permutation(len(y))
    train, probes = rows[:1500], X[rows[1500:]]
    model, distances = (
        ts.NearestNeighborClassifier(metric).fit(X[train], y[train]),
        cdist(probes, X[train], scipy_name),
    )
    expected = np.array([-distances[:, y[train] == person].min(axis=1) for person in range(5)]).T
    np.testing.assert_allclose(
        model.decision_function(probes), expected, rtol=1e-4, atol=1e-6 if metric == "cosine" else 1e-3
    )
    if dtype is np.float64:
        peer = KNeighborsClassifier(1, metric=scipy_name).fit(X[train], y[train])
        np.testing.assert_array_equal(model.predict(probes), peer.predict(probes))


def test_a_blank_image_has_no_direction_but_a_finite_score():
    model = ts.NearestNeighborClassifier("cosine").fit([[0, 0], [1, 0], [0, 1]], ["blank", "a", "b"])
    np.testing.assert_array_equal(model.class_scores([[0, 0], [2, 0]]), [[-1, -1, -1], [0, -1, -1]])


def test_a_float64_probe_keeps_its_precision_against_a_gallery_of_bytes():
    model = ts.NearestNeighborClassifier().fit(np.array([[0], [200]], np.uint8), [0, 1])
    assert model.predict([[100 - 1e-7], [100 + 1e-7]]).tolist() == [0, 1]
