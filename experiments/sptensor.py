"""Does Sp-Tensor beat TensorFaces and SpPCA under lights and views of PIE that it has not seen, and build faster?"""

from time import perf_counter

from common import panels, publish, summarise
from sklearn.pipeline import make_pipeline

import tensorsub as ts

faces = ts.datasets.load("pie-grid")
view, lit = faces.conditions.view, faces.conditions.light.isin([0, 7, 14])
protocols = [("unseen lights", lit, ~lit)]
for held in range(5):
    protocols.append(("unseen view", lit & (view != held), lit & (view == held)))
    protocols.append(("unseen view and lights", lit & (view != held), ~lit & (view == held)))
methods = {
    "SpPCA": make_pipeline(ts.SpPCA(), ts.NearestNeighborClassifier()),
    "TensorFaces": ts.TensorFaces(),
    "Sp-Tensor": ts.SpTensor(),
}

rows, seconds = [], dict.fromkeys(methods, float("inf"))
for protocol, train, test in ((name, faces[train], faces[test]) for name, train, test in protocols):
    for name, method in methods.items():
        start = perf_counter()
        method.fit(train.images, train.labels, **({} if name == "SpPCA" else {"conditions": train.conditions}))
        seconds[name] = min(seconds[name], perf_counter() - start)
        rows.append((name, protocol, method.score(test.images, test.labels)))

table, (figure, (ax,)) = summarise(rows, ["method"], "probes"), panels(1)
table.T.plot.bar(ax=ax, ylabel="Accuracy, %", xlabel="", rot=0)
publish("sptensor", table.assign(build_ms=[1e3 * time for time in seconds.values()]), figure)
