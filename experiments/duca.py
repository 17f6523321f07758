"""CMU faces: keep the pose and hide the person, with PCA, DCA and DUCA."""

import pandas as pd
from common import publish, summarise
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import tensorsub as ts

faces = ts.datasets.load("cmu-faces")
X, pose, person = faces.images, faces.column("pose"), faces.labels
stages = {"PCA": ts.Eigenfaces(3), "DCA": ts.DCA(), "DUCA": ts.DUCA(), "KernelDUCA": ts.KernelDUCA()}
attacks = {
    "pose": (SVC(kernel="linear"), pose),
    "person, linear SVM": (SVC(kernel="linear"), person),
    "person, RBF SVM": (SVC(), person),
    "person, RBF SVM, C = 100": (SVC(C=100), person),
    "person, nearest neighbour": (ts.NearestNeighborClassifier(), person),
}
rows, figure = [], Figure((11, 5.4), layout="constrained")
axes = dict(zip(stages, figure.subplots(2, 4).T, strict=True))
for fold, (train, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(X, person)):
    for name, stage in stages.items():
        stage.fit(X[train], pose[train], **({"private": person[train]} if "DUCA" in name else {}))
        features = stage.transform(X) / stage.transform(X[train]).std()
        for attack, (model, labels) in attacks.items():
            rows.append((name, attack, model.fit(features[train], labels[train]).score(features[test], labels[test])))
        for ax, labels, what in zip(axes[name], (pose, person), ("pose", "person"), strict=True) if fold == 0 else []:
            ax.scatter(
                *features[test, :2].T,
                s=14,
                c=pd.factorize(labels[test])[0],
                cmap="tab20" if what == "person" else "Dark2",
            )
            ax.set(title=f"{name}, by {what}", xticks=[], yticks=[])
publish("duca", summarise(rows, ["stage"], "predicted"), figure)
