"""The headline comparisons, on real data."""

import cv2
import numpy as np
from kale.embed.factorization import MPCA as KaleMPCA
from missing_data import usps
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from tensorly.decomposition import partial_tucker

import tensorsub as ts
from timing import Case, peers
from timing.peers import flat


def load(name, size=None):
    faces = ts.datasets.load(name, size)
    return faces.images * 1.0, np.unique(faces.labels, return_inverse=True)[1].astype(np.int32)


def cases(wanted):
    yield from subspaces()
    yield from systems()


def subspaces():
    (X, y), orl = load("orl"), "ORL, 400 x 112 x 92, float64"
    pca = {
        "scikit-learn PCA": lambda: PCA(100).fit(flat(X)),
        "OpenCV": lambda: cv2.PCACompute(flat(X), None, maxComponents=100),
    }
    yield Case("Eigenfaces(100).fit", orl, lambda: ts.Eigenfaces(100).fit(X), pca)
    lda = {
        "PCA + LDA": lambda: peers.pca_lda(X, y).fit(flat(X), y),
        "OpenCV": lambda: cv2.face.FisherFaceRecognizer_create().train(list(X), y),
    }
    yield Case("Fisherfaces.fit", orl, lambda: ts.Fisherfaces().fit(X, y), lda)

    ranks = [int(rank) for rank in KaleMPCA(max_iter=1).fit(X).shape_out]  # pykale chooses its own
    for rounds in (1, 3):
        ours = ts.MPCA(ranks, max_iter=rounds, tol=0)
        for name, peer in {
            "pykale": lambda: KaleMPCA(max_iter=rounds).fit(X),
            "tensorly": lambda: partial_tucker(X - X.mean(axis=0), ranks, [1, 2], n_iter_max=rounds, tol=0),
        }.items():
            yield Case(
                "MPCA.fit", f"{orl}, ranks {ranks[0]} x {ranks[1]}, rounds {rounds}", lambda: ours.fit(X), {name: peer}
            )

    tucker = {"tensorly": lambda: partial_tucker(X - X.mean(axis=0), [16, 16], [1, 2], n_iter_max=3, tol=0)}
    yield Case("MPCA.fit", f"{orl}, ranks 16 x 16, rounds 3", lambda: ts.MPCA(tol=0).fit(X), tucker)

    for size in (32, 128):
        X, y = load("georgia-tech", size)
        name, ours = f"Georgia Tech, 750 x {size} x {size} x 3, float64", ts.TDCS((10, 10, 3), tol=0)
        for library, solve in {"SciPy": peers.scipy_solve, "NumPy": peers.numpy_solve}.items():
            plain = {f"tensorly, with {library}'s eigh": lambda: peers.tdcs(X, y, (10, 10, 3), 3, solve)}
            yield Case("TDCS((10, 10, 3)).fit", name, lambda: ours.fit(X, y), plain)
        yield Case("STDCS.fit", name, lambda: ts.STDCS().fit(X, y), {"our TDCS": lambda: ts.TDCS().fit(X, y)})

    X, y = load("orl-64")
    dense = {"dense expm + eigh": lambda: peers.dense_exponential(X)}
    yield Case(
        "ExponentialMFA.fit, the slowest of the three",
        "400 x 64 x 64, float64",
        lambda: ts.ExponentialMFA().fit(X, y),
        dense,
    )


def systems():
    X, y = load("orl-32")

    def sweep():
        model = ts.Eigenfaces(100)
        ts.benchmark.sweep_dimensions(
            model.fit_transform(X[::2]), y[::2], model.transform(X[1::2]), y[1::2], range(1, 101)
        )

    loop = {"PCA + KNeighborsClassifier each": lambda: peers.sweep(flat(X[::2]), y[::2], flat(X[1::2]), y[1::2])}
    yield Case("fit and sweep of 100 dimensions", "ORL, 200 + 200 x 32 x 32", sweep, loop)

    ((train, labels, test, _),) = usps()
    test = np.where(np.random.default_rng(0).random(test.shape) < 0.5, np.nan, test)
    svm, imputed = (
        ts.MissingFeatureSVC().fit(train, labels),
        make_pipeline(KNNImputer(), SVC(kernel="linear")).fit(train, labels),
    )
    yield Case(
        "MissingFeatureSVC.predict",
        "USPS, 2,007 masks of 50 %",
        lambda: svm.predict(test),
        {"KNNImputer + SVC": lambda: imputed.predict(test)},
    )

    images = ts.datasets.load("georgia-tech", 32).images
    key, scramble = ts.Key.generate(), peers.block_scrambler(images.shape[1:])
    yield Case(
        "ELE(key).transform",
        "750 x 32 x 32 x 3",
        lambda: ts.ELE(key).transform(images),
        {"loop over blocks": lambda: scramble(images)},
    )

    X = ts.datasets.load("orl").images
    ours, lbph = ts.FaceRecognizer(), peers.lbph(X[::2], y[::2])
    yield Case(
        "FaceRecognizer.fit",
        "ORL, 200 x 112 x 92",
        lambda: ours.fit(X[::2], y[::2]),
        {"OpenCV LBPH": lambda: peers.lbph(X[::2], y[::2])},
    )
    ours.fit(X[::2], y[::2])
    for probes in (X[1::2], X[1:2]):
        yield Case(
            "FaceRecognizer.predict",
            f"ORL, {len(probes)} x 112 x 92",
            lambda: ours.predict(probes),
            {"OpenCV LBPH": lambda: [lbph.predict(x) for x in probes]},
        )
