"""The whole pipeline, TDCS -> privacy stage -> SVM, with all features and with half of them lost."""

import numpy as np
from common import publish, summarise
from sklearn.pipeline import make_pipeline

import tensorsub as ts
from tensorsub.benchmark import PublishedSplits, RandomPerClass

SETS = {
    "orl-32": PublishedSplits("orl-32", 5, 20),
    "yale-32": PublishedSplits("yale-32", 5, 20),
    "yaleb-32": PublishedSplits("yaleb-32", 10, 20),
    "georgia-tech": RandomPerClass(8, 20),
}
STAGES = {
    "none, mean filling": ("passthrough", "mean"),
    "none": ("passthrough", "mixture"),
    "FeatureELE": (ts.FeatureELE(ts.Key(bytes(32))), "mixture"),  # a fixed key, so that the run repeats
    "DUCAFilter": (ts.DUCAFilter(), "mixture"),
}
rng, rows = np.random.default_rng(0), []
for name, protocol in SETS.items():
    faces = ts.datasets.load(name, size=32)
    for train, test in ((faces[a], faces[b]) for a, b in protocol.split(faces.images, faces.labels)):
        for title, (stage, strategy) in STAGES.items():
            model = make_pipeline(ts.TDCS(), stage, ts.MissingFeatureSVC(strategy=strategy))
            sent = model.fit(train.images, train.labels)[:-1].transform(test.images)
            for share in (0, 0.5):
                received = np.where(rng.random(sent.shape) < share, np.nan, sent)
                rows.append((title, share, name, model[-1].score(received, test.labels)))
publish("privacy_pipeline", summarise(rows, ["stage", "missing"], "data"))
