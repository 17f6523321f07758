"""The whole pipeline, TDCS -> privacy stage -> SVM, with all features and with half of them lost."""

from common import publish, summarise

import tensorsub as ts
from tensorsub import benchmark

SETS = {
    "orl-32": benchmark.PublishedSplits("orl-32", 5, 20),
    "yale-32": benchmark.PublishedSplits("yale-32", 5, 20),
    "yaleb-32": benchmark.PublishedSplits("yaleb-32", 10, 10),
    "georgia-tech": benchmark.RandomPerClass(8, 20),
}
STAGES = {
    "none, mean filling": {"classifier": "svm:strategy=mean"},
    "none": {"classifier": "svm"},
    "FeatureELE": {"classifier": "svm", "privacy": "ele"},
    "DUCAFilter": {"classifier": "svm", "privacy": "duca-filter"},
}
rows = []
for name, protocol in SETS.items():
    faces = ts.datasets.load(name, size=32)
    for stage, options in STAGES.items():
        losses = benchmark.run(faces, ["tdcs"], protocol, missing=[0, 0.5], **options).losses()
        rows += [(stage, row.level, name, row.accuracy) for row in losses.query("method == 'tdcs'").itertuples()]
publish("privacy_pipeline", summarise(rows, ["stage", "missing"], "data"))
