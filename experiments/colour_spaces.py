"""Do learned colour spaces help on Georgia Tech, and do they hold up under noise and occlusion?"""

import numpy as np
import pandas as pd
from common import panels, publish, summarise
from sklearn.pipeline import make_pipeline

import tensorsub as ts

faces, rng = ts.datasets.load("georgia-tech", size=32), np.random.default_rng(0)
X, y = faces.images, faces.labels
occluded = X.copy()
for image, (top, left) in zip(occluded, rng.integers(0, 23, (len(X), 2)), strict=True):
    image[top : top + 10, left : left + 10] = 0
probes = {"clean": X, "noise, sd 20": (X + rng.normal(0, 20, X.shape)).clip(0, 255), "black 10 x 10": occluded}
methods = {kind.__name__: kind() for kind in (ts.Eigenfaces, ts.CID, ts.TDCS, ts.STDCS, ts.FTCS)}
methods["STDCS, lasso"] = ts.STDCS(l2=0)

rows, zeros = [], []
for train, test in ts.benchmark.RandomPerClass(8, 20).split(X, y):
    for name, method in methods.items():
        model = make_pipeline(method, ts.NearestNeighborClassifier()).fit(X[train], y[train])
        rows += [(name, kind, model.score(images[test], y[test])) for kind, images in probes.items()]
    zeros.append(100 * np.mean(np.vstack(methods["STDCS"].factors_[:2]) == 0))

table, (figure, (bars, swatches)) = summarise(rows, ["method"], "probes"), panels(2, 3.6)
table.plot.bar(ax=bars, ylabel="Accuracy, %", xlabel="", rot=30, ylim=(0, 125), yticks=range(0, 101, 20))
bars.legend(ncols=3, fontsize=7, loc="upper center")
axes = [methods["CID"].colour_, *(axis for name in ("TDCS", "STDCS", "FTCS") for axis in methods[name].factors_[2].T)]
swatches.imshow(
    [0.5 + 0.5 * np.outer(np.linspace(-1, 1, 64), axis / np.abs(axis).max()) for axis in axes],
    aspect="auto",
    interpolation="nearest",
)
labels = ["CID", *(f"{name} {axis}" for name in ("TDCS", "STDCS", "FTCS") for axis in (1, 2, 3))]
swatches.set(yticks=range(10), yticklabels=labels, xticks=[], title="Learned colour axes, through grey")
publish("colour_spaces", table, figure)
publish("stdcs_zeros", pd.DataFrame({"% of spatial entries": zeros}).agg(["mean", "min"]))
