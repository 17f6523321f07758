"""Three networks on plain, LE, EtC and ELE images (Madono and others 2020), at a scale that two cores allow.

python experiments/adaptation.py FOLDER_OR_ZIP    (one folder a class; needs the `deep` extra)
"""

import sys

import numpy as np
import pandas as pd
from common import publish
from sklearn.model_selection import train_test_split

import tensorsub as ts

EPOCHS, SEEDS = 5, range(3)
source = sys.argv[1] if len(sys.argv) > 1 else ts.datasets.data_home() / "cifar10" / "cifar10_test_jpeg.zip"
data = ts.datasets.load(source, size=32)
train, test = train_test_split(np.arange(len(data)), test_size=0.2, stratify=data.labels, random_state=0)

rows = []
for seed in SEEDS:
    key = ts.Key(bytes([seed]) * 32)  # fixed, so that the run repeats; never do this with real data
    for scheme in (None, ts.LE, ts.EtC, ts.ELE):
        images = scheme(key).transform(data.images) if scheme else data.images
        for adaptation in (None, "le", "ele"):
            network = ts.AdaptationNetClassifier(adaptation, epochs=EPOCHS, random_state=seed)
            accuracy = network.fit(images[train], data.labels[train]).score(images[test], data.labels[test])
            rows.append((adaptation or "none", scheme.__name__ if scheme else "plain", 100 * accuracy))

table = pd.DataFrame(rows, columns=["adaptation", "images", "accuracy"])
publish("adaptation", table.groupby(["adaptation", "images"], sort=False).accuracy.agg(["mean", "min", "max"]))
