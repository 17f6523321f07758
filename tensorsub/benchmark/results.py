"""The results of a run, as tidy tables."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tensorsub.benchmark.metrics import Verification, corrected_t_test
from tensorsub.benchmark.trial import Outcome
from tensorsub.datasets import ImageSet

FORMAT, VERSION = "tensorsub benchmark record", 1


@dataclass(eq=False)
class Split:
    """One division of the rows, the ``number``-th of its protocol."""

    train_per_class: int
    number: int
    train: np.ndarray
    test: np.ndarray
    held_out: str | None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.r_[self.number, self.train, -1, self.test].astype("<i8")).hexdigest()


@dataclass
class Trial:
    """One method's outcome on one split."""

    method: str
    split: Split
    outcome: Outcome


@dataclass
class Series:
    """One method's trials at one training size."""

    method: str
    train_per_class: int
    trials: list[Trial] = field(default_factory=list)

    def values(self, name: str) -> list[Any]:
        """Return a field of each trial's outcome."""
        return [getattr(trial.outcome, name) for trial in self.trials]

    @cached_property
    def sweep(self) -> pd.Series:
        """The mean accuracy by dimension. A split with fewer features counts with all that it has."""
        curves = [pd.Series(*curve) for curve in zip(self.values("sweep"), self.values("dimensions"), strict=True)]
        return pd.DataFrame(dict(enumerate(curves)), dtype=float).sort_index().ffill().dropna().mean(axis=1)

    @cached_property
    def verification(self) -> Verification | None:
        """The mean over the splits or, if each has one probe, the figures of their pooled scores."""
        genuine, impostor = (np.concatenate(self.values(name)) for name in ("genuine", "impostor"))
        if measured := [trial.outcome for trial in self.trials if trial.outcome.true_accepts]:
            curve = np.mean([outcome.true_accepts for outcome in measured], axis=0)
            return Verification(float(np.mean([outcome.eer or 0 for outcome in measured])), curve.tolist())
        return Verification.from_scores(genuine, impostor) if len(genuine) and len(impostor) else None

    def rank_accuracy(self, k: int) -> float:
        """Return the mean share of probes whose person is among the ``k`` best scores."""
        return float(np.mean([np.mean(np.less_equal(ranks, k)) if ranks else np.nan for ranks in self.values("ranks")]))


@dataclass(repr=False)
class Results:
    """What ``run`` measured. Accuracies and rates are fractions.

    Attributes
    ----------
    errors : dict
        The first error of each method that failed.
    record : dict
        The data's checksum, the parameters, the seed and the versions.
    folder : Path or None
        Where the report is.
    """

    data: ImageSet
    trials: list[Trial]
    errors: dict[str, str]
    record: dict[str, Any]
    folder: Path | None = None

    def __repr__(self) -> str:
        return "\n".join(
            [self.formatted().to_string(index=False), *(f"{name} failed: {why}" for name, why in self.errors.items())]
        )

    @cached_property
    def series(self) -> list[Series]:
        """The trials, grouped by training size and method."""
        groups: dict[tuple[str, int], Series] = {}
        for trial in self.trials:
            key = trial.method, trial.split.train_per_class
            groups.setdefault(key, Series(*key)).trials.append(trial)
        return list(groups.values())

    def scores(self) -> pd.DataFrame:
        """Return one row for each method and split, at the headline dimension."""

        def row(trial: Trial) -> list[list[Any]]:
            outcome, split = trial.outcome, trial.split
            return [
                [
                    outcome.n_components,
                    outcome.accuracy,
                    outcome.eer,
                    len(split.test),
                    outcome.fit_seconds,
                    outcome.predict_seconds,
                    split.held_out,
                ]
            ]

        table = self._tidy(row, "n_components accuracy eer n_test fit_seconds predict_seconds held_out")
        return table.astype({"n_components": "Int64"})

    def sweep(self) -> pd.DataFrame:
        """Return one row for each method, split and dimension."""
        return self._tidy(lambda t: zip(t.outcome.dimensions, t.outcome.sweep, strict=True), "n_components accuracy")

    def losses(self) -> pd.DataFrame:
        """Return one row for each method, split and share of missing features or kind of occlusion."""
        return self._tidy(lambda trial: trial.outcome.losses, "loss level accuracy")

    def table(self) -> pd.DataFrame:
        """Return one row for each training size and method.

        ``accuracy`` is the headline. ``best_on_test`` picks its dimension on the test images, as papers often
        do, and is therefore too high. ``p_value`` is the corrected paired test against eigenfaces.
        """
        baselines = {s.train_per_class: s.values("accuracy") for s in self.series if s.method == "eigenfaces"}
        columns = (
            "method train_per_class accuracy sd n_components best_on_test best_n_components rank_5 eer "
            "tar_at_0.1% tar_at_1% fit_ms predict_ms p_value"
        )
        rows = [_summarise(series, baselines.get(series.train_per_class)) for series in self.series]
        return pd.DataFrame(rows, columns=columns.split())

    def formatted(self) -> pd.DataFrame:
        """Return ``table`` as texts to print, with rates in per cent."""
        table = self.table()

        def text(column: str, pattern: str, scale: float = 1) -> list[str]:
            return ["" if pd.isna(value) else pattern.format(scale * value) for value in table[column]]

        def joined(first: list[str], second: list[str]) -> list[str]:
            return [left + right for left, right in zip(first, second, strict=True)]

        columns = {
            "Method": table.method,
            "Train": text("train_per_class", "{}"),
            "Accuracy %": joined(text("accuracy", "{:.1f}", 100), text("sd", " ± {:.1f}", 100)),
            "Dim": text("n_components", "{:.0f}"),
            "Best on test % (dim)": joined(text("best_on_test", "{:.1f}", 100), text("best_n_components", " ({:.0f})")),
            "p vs eigenfaces": [p.replace("0.000", "< 0.001") for p in text("p_value", "{:.3f}")],
            "Rank-5 %": text("rank_5", "{:.1f}", 100),
            "EER %": text("eer", "{:.1f}", 100),
            "TAR % at 0.1 % FAR": text("tar_at_0.1%", "{:.1f}", 100),
            "TAR % at 1 % FAR": text("tar_at_1%", "{:.1f}", 100),
            "Fit ms": text("fit_ms", "{:,.0f}"),
            "Predict ms a face": text("predict_ms", "{:.3f}"),
        }
        return pd.DataFrame(columns)

    def formatted_losses(self) -> pd.DataFrame:
        """Return the mean accuracy in per cent under each loss, as texts; empty if none was measured."""
        losses = self.losses()
        losses["level"] = [level if isinstance(level, str) else f"{100 * level:g} % missing" for level in losses.level]
        return _spread(losses, "level")

    def formatted_conditions(self) -> pd.DataFrame:
        """Return the accuracy in per cent on each held-out condition, as texts; empty under other protocols."""
        return _spread(self.scores().dropna(subset="held_out"), "held_out")

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the tables, the figures, the record and ``report.html``, and return the report's path."""
        from tensorsub.benchmark.report import write_report  # Matplotlib is slow to import

        if not overwrite:
            check_folder(Path(folder), self.record["run"])
        return write_report(self, Path(folder))

    def _tidy(self, rows_of: Any, columns: str) -> pd.DataFrame:
        rows = [
            (self.data.name, trial.method, trial.split.train_per_class, trial.split.number, *row)
            for trial in self.trials
            for row in rows_of(trial)
        ]
        return pd.DataFrame(rows, columns=["dataset", "method", "train_per_class", "split", *columns.split()])


def check_folder(folder: Path, run_id: str) -> None:
    """Refuse a folder that holds results of anything but this very run."""
    try:
        earlier = json.loads((folder / "record.json").read_bytes())["run"]
    except (OSError, ValueError, KeyError, TypeError):
        earlier = None
    outputs = (
        "record.json",
        "results.csv",
        "sweep.csv",
        "losses.csv",
        "table.md",
        "table.tex",
        "report.html",
        "figures",
    )
    if earlier != run_id and any((folder / name).exists() for name in outputs):
        raise FileExistsError(
            f"{folder} holds results from other data, parameters or code. Choose another folder, or replace them "
            "with --overwrite (overwrite=True), which reuses only the trials that still apply."
        )


def _summarise(series: Series, baseline: list[float] | None) -> list[Any]:
    accuracy, sweep, verification = pd.Series(series.values("accuracy")), series.sweep, series.verification
    n_train, n_test = np.sum([(len(trial.split.train), len(trial.split.test)) for trial in series.trials], axis=0)
    is_compared = baseline is not None and series.method != "eigenfaces"
    return [
        *(series.method, series.train_per_class, accuracy.mean(), accuracy.std() if n_test > len(accuracy) else np.nan),
        np.median(np.array(series.values("n_components"), float)),
        *((sweep.max(), sweep.idxmax()) if len(sweep) else (np.nan, np.nan)),
        series.rank_accuracy(5),
        *((verification.eer, verification.at(0.001), verification.at(0.01)) if verification else [np.nan] * 3),
        *(1e3 * np.median(series.values("fit_seconds")), 1e3 * sum(series.values("predict_seconds")) / n_test),
        corrected_t_test(accuracy - baseline, n_test / n_train) if is_compared else np.nan,
    ]


def _spread(rows: pd.DataFrame, across: str) -> pd.DataFrame:
    table = rows.pivot_table("accuracy", ["train_per_class", "method"], across, sort=False)
    texts = table.map(lambda value: "" if pd.isna(value) else f"{100 * value:.1f}").rename_axis(["Train", "Method"])
    return texts.swaplevel().reset_index(allow_duplicates=True)
