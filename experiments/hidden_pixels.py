"""ORL with each probe's lower half hidden: PixelImputer against the mean face, in front of DTSA and the SVM."""

import numpy as np
from common import publish, summarise
from sklearn.pipeline import make_pipeline

import tensorsub as ts

faces, rows = ts.datasets.load("orl-32"), []
for train, test in ((faces[train], faces[test]) for train, test in ts.datasets.published_splits("orl-32", 5)):
    model = make_pipeline(ts.PixelImputer(), ts.DTSA(), ts.MissingFeatureSVC()).fit(train.images, train.labels)
    lower = np.arange(32)[:, None] >= 16
    hidden, by_mean = (np.where(lower, np.nan, test.images), np.where(lower, train.images.mean(axis=0), test.images))
    for name, probes in {"nothing hidden": test.images, "mean face": by_mean, "PixelImputer": hidden}.items():
        rows.append((name, "errors", 1 - model.score(probes, test.labels)))
    recognizer = ts.FaceRecognizer(None).fit(train.images, train.labels)
    rows.append(("FaceRecognizer", "errors", 1 - recognizer.score(hidden, test.labels)))
publish("hidden_pixels", summarise(rows, ["probes"], "measure"))
