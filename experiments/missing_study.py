"""Bendale and Boult's study: one-against-all SVMs on digits, and LFW pairs, as features go missing."""

import warnings

import numpy as np
from common import panels, publish, summarise
from missing_data import lfw, mnist, usps
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

import tensorsub as ts

SHARES, STRATEGIES = (0.25, 0.5, 0.75), ("zero", "mean", "refactor", "conditional", "mixture")
warnings.simplefilter("ignore", ConvergenceWarning)  # IterativeImputer is stopped after three rounds
rng, rows = np.random.default_rng(0), []
for data, folds in {"USPS": usps(), "MNIST": mnist(), "LFW": lfw()}.items():
    for X, y, test, truth in folds:
        draws = rng.random((10, X.shape[1]))[np.arange(len(test)) % 10]  # ten masks, dealt to the probes
        probes = {share: np.where(draws < share, np.nan, test) for share in SHARES}
        imputers = KNNImputer(), IterativeImputer(max_iter=3, n_nearest_features=30, tol=0, random_state=0)
        imputed = {type(imputer).__name__: imputer.fit(X).transform(probes[0.5]) for imputer in imputers}
        for kernel in ("linear", "rbf"):
            for label in [True] if data == "LFW" else range(10):
                model, right = ts.MissingFeatureSVC(kernel).fit(X, y == label), truth == label
                rows += [(data, kernel, name, 0, model.score(test, right)) for name in STRATEGIES]
                for name in STRATEGIES:
                    model.set_params(strategy=name)
                    rows += [(data, kernel, name, share, model.score(probes[share], right)) for share in SHARES]
                rows += [(data, kernel, name, 0.5, model.score(filled, right)) for name, filled in imputed.items()]

table, (figure, axes) = summarise(rows, ["data", "kernel", "strategy"], "missing"), panels(3)
for (data, part), ax in zip(table.groupby("data", sort=False), axes, strict=True):
    curves = part.query("kernel == 'linear'").droplevel([0, 1]).T
    curves.plot(
        ax=ax, marker="o", title=f"{data}, linear", xlabel="Share missing", ylabel="Accuracy, %", legend=ax is axes[0]
    )
axes[0].legend(fontsize=7)
publish("missing_study", table, figure)
