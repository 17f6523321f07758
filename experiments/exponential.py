"""Are exponential embeddings more accurate than plain ones and PCA, steadier in k, and truer to close pairs?"""

import numpy as np
from common import panels, publish, summarise
from sklearn import datasets
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler

import tensorsub as ts


def methods(k, d, n_axes):
    """The plain methods are the classical ones: a PCA step, and no shrinkage."""
    shared, classical = {"n_components": d, "n_neighbors": k}, {"shrinkage": 0, "n_axes": n_axes}
    return {
        "PCA": ts.Eigenfaces(d),
        "LPP": ts.LPP(supervised=False, **shared, **classical),
        "ExponentialLPP": ts.ExponentialLPP(supervised=False, **shared),
        "UDP": ts.UDP(**shared, **classical),
        "ExponentialUDP": ts.ExponentialUDP(**shared),
        "MFA": ts.MFA(**shared, **classical),
        "ExponentialMFA": ts.ExponentialMFA(**shared),
    }


def measure(method, train, test, y_train, y_test):
    """Return the accuracy, and the share of each probe's five nearest probes that stay so."""
    gallery, probes = method.fit_transform(train, y_train), method.transform(test)
    kept = kneighbors_graph(test.reshape(len(test), -1) * 1.0, 5).multiply(kneighbors_graph(probes, 5)).sum()
    return ts.NearestNeighborClassifier().fit(gallery, y_train).score(probes, y_test), kept / (5 * len(test))


faces, rows = ts.datasets.load("georgia-tech", size=32, grey=True), []
for train, test in ts.benchmark.RandomPerClass(8, 20).split(faces.images, faces.labels):
    parts = faces.images[train], faces.images[test], faces.labels[train], faces.labels[test]
    for k in (2, 5, 10, 20):
        others = {
            "ExponentialLPP, labels": ts.ExponentialLPP(n_neighbors=k),
            "ExponentialLPP, separate norms": ts.ExponentialLPP(
                supervised=False, n_neighbors=k, spread_norm=1, shrink_norm=1
            ),
            "ExponentialMFA, equal norms": ts.ExponentialMFA(n_neighbors=k, spread_norm=1),
            "MFA, shrinkage": ts.MFA(n_neighbors=k),
        }
        for name, method in (methods(k, None, 100) | others).items():
            accuracy, kept = measure(method, *parts)
            rows += [(name, f"k = {k}", accuracy), *[(name, "pairs kept", kept)] * (k == 5)]
table, (figure, (ax,)) = summarise(rows, ["method"], "measure"), panels(1, 4)
curves = table.drop(columns="pairs kept").iloc[:7].T
curves.plot(ax=ax, marker="o", xlabel="", ylabel="Accuracy on Georgia Tech, %").legend(fontsize=8, loc=(1.02, 0.2))
publish("exponential_faces", table, figure)

roll, turn = datasets.make_swiss_roll(1000, random_state=0)
sets = {
    name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("iris", "wine", "breast_cancer", "digits")
}
rows = []
for data, (X, y) in (sets | {"swiss roll": (roll, np.digitize(turn, [7, 9.5, 12]))}).items():
    for train, test in StratifiedShuffleSplit(10, test_size=0.5, random_state=0).split(X, y):
        scale = StandardScaler(with_std=data in ("wine", "breast_cancer")).fit(X[train]).transform
        for name, method in methods(5, 2, 40).items():
            accuracy, kept = measure(method, scale(X[train]), scale(X[test]), y[train], y[test])
            rows += [("accuracy", name, data, accuracy), ("pairs kept", name, data, kept)]
publish(
    "exponential_two_dimensions",
    summarise(rows, ["measure", "method"], "data").sort_index(level=0, sort_remaining=False),
)
