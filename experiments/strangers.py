"""Whom FaceRecognizer names at its default threshold: members rightly, and strangers at all."""

import numpy as np
from common import publish, summarise
from sklearn.pipeline import make_pipeline

import tensorsub as ts
from tensorsub.benchmark import RandomPerClass, Verification


def divide(labels, n_people, n_photos, seed):
    """Return the rows of the enrolled photos, of the members' other photos, and of strangers."""
    is_member = np.isin(labels, np.random.default_rng(seed).permutation(np.unique(labels))[:n_people])
    train, test = next(RandomPerClass(n_photos, 1, seed).split(data.images, labels))
    return train[is_member[train]], test[is_member[test]], np.flatnonzero(~is_member)


rows = []
for name, n_photos in [("georgia-tech", 8), ("yale", 5), ("yale-32", 5)]:
    data = ts.datasets.load(name)
    forms = {"as distributed": data.images} if name != "yale" else {}
    if name != "yale-32":
        forms["faces found"] = np.array([ts.images.find_faces(image)[0].crop for image in data.images])
    two_thirds = 2 * len(set(data.labels)) // 3
    for form, X in forms.items():
        for people, photos, runs in [(two_thirds, n_photos, 10), (1, 4, 30), (2, 4, 20), (3, 4, 20)]:
            for train, members, strangers in (divide(data.labels, people, photos, seed) for seed in range(runs)):
                model, row = ts.FaceRecognizer().fit(X[train], data.labels[train]), (name, form, people)
                rows.append((*row, "members named", np.mean(model.identify(X[members]) == data.labels[members])))
                rows.append((*row, "strangers named", np.mean(model.identify(X[strangers]) != "unknown")))
publish("strangers", summarise(rows, ["data", "crops", "people"], "measure"))

# With rejection off there is no background, so the bundled ORL plays no part in these figures.
data, rows = ts.datasets.load("orl"), []
for train, members, strangers in (divide(data.labels, 30, 5, seed) for seed in range(20)):
    for name, model in {
        "eigenfaces": make_pipeline(ts.Eigenfaces(), ts.NearestNeighborClassifier()),
        "FaceRecognizer": ts.FaceRecognizer(None),
    }.items():
        scores = model.fit(data.images[train], data.labels[train]).decision_function(data.images)
        best, right = scores.max(axis=1), model.classes_[scores.argmax(axis=1)] == data.labels
        genuine = np.where(right, best, best.min() - 1)[members]
        rows.append(
            (name, "named rightly at 1 % false accepts", Verification.from_scores(genuine, best[strangers]).at(0.01))
        )
publish("open_set_orl", summarise(rows, ["method"], "measure"))
