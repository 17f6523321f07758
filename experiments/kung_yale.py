"""Kung's experiment: do the best 399 of Yale's 4,096 wavelet coefficients do as well as all of them?"""

import pandas as pd
from common import publish
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import tensorsub as ts

rows = {}
for name in ("yale-64", "yale"):
    faces = ts.datasets.load(name, size=64)
    for kept, selection in {"all 4,096": None, "best 399": ts.DUCAFilter(399)}.items():
        model = make_pipeline(ts.WaveletTransform(), selection, ts.MissingFeatureSVC())
        rows[name, kept] = (
            100 * cross_val_score(model, faces.images, faces.labels, cv=ts.benchmark.LeaveOneImageOut()).mean()
        )
publish("kung_yale", pd.Series(rows).unstack())
