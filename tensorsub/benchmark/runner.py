"""``run``: every method on the same splits."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from tensorsub import datasets
from tensorsub.algebra.blocks import require_memory
from tensorsub.benchmark import methods as named
from tensorsub.benchmark.execution import Checkpoints, Task, execute
from tensorsub.benchmark.fingerprint import fingerprint, versions
from tensorsub.benchmark.images import OCCLUSIONS, PREPROCESSING
from tensorsub.benchmark.protocols import default_protocols
from tensorsub.benchmark.results import Results, Split, Trial, check_folder
from tensorsub.benchmark.trial import Outcome, Setup
from tensorsub.datasets import ImageSet
from tensorsub.images.pixels import is_colour
from tensorsub.output.progress import track
from tensorsub.parameters import check_choice, check_number
from tensorsub.privacy.compressive import Desensitizing
from tensorsub.privacy.keys import Key


def run(
    data: ImageSet | str | Path = "orl",
    methods: Iterable[Any] | Mapping[str, Any] = named.DEFAULT_METHODS,
    protocols: Any = None,
    *,
    classifier: Any = "nn",
    dimension: int | str = "default",
    preprocessing: str = "none",
    privacy: Any = None,
    private: str | None = None,
    missing: Sequence[float] = (),
    occlusions: Sequence[str] = (),
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    verbose: bool = False,
) -> Results:
    """Run methods on the same splits of one set. Raw pixels and eigenfaces always take part.

    A method that fails is listed in ``Results.errors``, and the others finish.

    Parameters
    ----------
    data : ImageSet, or what ``datasets.load`` takes
    methods : specs or estimators, or a dict of them by name
        A transformer is followed by ``classifier``; an estimator with ``predict`` stands alone.
    protocols : a scikit-learn splitter, or a list of them, optional
        By default 2 and 5 training images a person: Cai's splits for his sets, else 10 random ones.
    classifier : "nn", "cosine", "l1", "svm", "svm-rbf", or an estimator
    dimension : "default", "cv" or int
        How many features the headline accuracy uses: the method's own number, one chosen on each training
        set, or this many.
    preprocessing : {"none", "unit", "equalize"}
    privacy : "ele", "duca-filter", "duca", "kernel-duca", or a transformer, optional
        A stage between each method and the classifier.
    private : str, optional
        The condition that the stage should hide.
    missing : shares of the classifier's inputs to take from the probes
    occlusions : any of "eyes", "random-block" and "lower-half", to hide in the probes
    seed : int
        For the default splits, the masks, and each ``random_state`` that is None.
    out : folder, optional
        Keeps each trial as it finishes, so that the same call resumes, and receives the report. A name
        with ``{run}`` in it gets this run's fingerprint there.
    overwrite : bool
        Replace the results of another run in ``out``.
    jobs : int
        How many processes; -1 for one a core.
    scheduler : str, optional
        The address of a Dask cluster to run on instead.
    verbose : bool
        Show a progress bar.
    """
    data = data if isinstance(data, ImageSet) else datasets.load(data)
    if len(people := np.unique(data.labels)) < 2:
        raise ValueError(f"{data.name} holds one person only ({people[0]}); a benchmark needs at least two.")
    check_number("seed", seed, whole=True)
    if jobs != -1:
        check_number("jobs, unless -1,", jobs, 1, 1024, whole=True)
    # This key guards nothing, since nothing scrambled is kept. It comes from the seed so that runs repeat.
    key = Key(hashlib.sha256(f"benchmark {seed}".encode()).digest())
    stage = _estimator(privacy, seed, named.STAGES, key=key)
    head = _estimator(classifier, seed, named.CLASSIFIERS)
    setup = Setup(head, dimension, preprocessing, stage, private, tuple(missing), tuple(occlusions), seed)
    _check_setup(setup, data)
    specs = _name_methods(methods)
    estimators = {name: _estimator(spec, seed, named.METHODS) for name, spec in specs.items()}
    protocols = default_protocols(data, seed=seed) if protocols is None else protocols
    protocols = [protocols] if hasattr(protocols, "split") else list(protocols)
    splits = _draw(protocols, data)

    errors = {name: lack for name, spec in specs.items() if (lack := _unmet_need(spec, data))}
    checksum = data.checksum()
    common, prints = (
        joblib.hash([checksum, fingerprint(setup)]),
        {name: fingerprint(e) for name, e in estimators.items()},
    )
    keys = {
        (name, split): hashlib.sha256((common + prints[name] + split.digest).encode()).hexdigest()[:32]
        for split in splits
        for name in specs
    }
    run_id = joblib.hash([data.name, list(specs), list(keys.values())])[:12]
    folder = None if out is None else Path(str(out).replace("{run}", run_id))
    if folder and not overwrite:
        check_folder(folder, run_id)

    tasks = {
        key: Task(key, estimators[name], split.train, split.test, split.number)
        for (name, split), key in keys.items()
        if name not in errors
    }
    numbered = replace(data, labels=np.searchsorted(people, data.labels))
    outcomes = _complete(tasks, setup, numbered, Checkpoints(folder and folder / "trials"), jobs, scheduler, verbose)
    trials = []
    for (name, split), key_ in keys.items():
        if isinstance(outcome := outcomes.get(key_), str):
            errors.setdefault(name, outcome)
        elif outcome is not None:
            trials.append(Trial(name, split, outcome))
    record = {
        "run": run_id,
        "data": {"name": data.name, "shape": data.images.shape, "classes": len(people), "checksum": checksum},
        "protocols": [repr(protocol) for protocol in protocols],
        "methods": {name: _describe(estimator) for name, estimator in estimators.items()},
        **vars(setup) | {"classifier": _describe(head), "privacy": _describe(stage)},
        "versions": versions(),
    }
    results = Results(data, _whole_groups(trials, splits), errors, record, folder)
    if folder:
        results.save(folder, overwrite=True)
    return results


def _complete(
    tasks: dict[str, Task],
    setup: Setup,
    data: ImageSet,
    kept: Checkpoints,
    jobs: int,
    scheduler: str | None,
    verbose: bool,
) -> dict[str, Outcome | str]:
    outcomes: dict[str, Outcome | str] = {key: found for key in tasks if (found := kept.read(key))}
    pending = [task for key, task in tasks.items() if key not in outcomes]
    label = f"Resuming after {len(outcomes)} trials" if outcomes else f"{len(pending)} trials"
    for key, outcome in track(execute(pending, setup, data, jobs, scheduler), label, show=verbose, total=len(pending)):
        outcomes[key] = outcome
        if isinstance(outcome, Outcome):
            kept.write(key, outcome)
    return outcomes


def _whole_groups(trials: list[Trial], splits: list[Split]) -> list[Trial]:
    """Drop a method from a training size at which some split failed: a mean over the others would flatter it."""
    expected = Counter(split.train_per_class for split in splits)
    finished = Counter((trial.method, trial.split.train_per_class) for trial in trials)
    return [t for t in trials if finished[t.method, t.split.train_per_class] == expected[t.split.train_per_class]]


def _name_methods(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        pairs = [(str(name), method) for name, method in methods.items()]
    else:
        listed = (
            named.split_specs(methods)
            if isinstance(methods, str)
            else [methods]
            if hasattr(methods, "fit")
            else methods
        )
        pairs = [(m if isinstance(m, str) else " ".join(repr(m).split()).removesuffix("()"), m) for m in listed]
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"Two methods have the same name among {', '.join(name for name, _ in pairs)}.")
    return {name: name for name in named.BASELINES} | dict(pairs)


def _estimator(spec: Any, seed: int, table: Mapping[str, named.Entry], **extras: Any) -> Any:
    estimator = named.make_method(spec, table, **extras) if isinstance(spec, str) else spec
    if not hasattr(estimator, "get_params"):
        return estimator
    unseeded = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _check_setup(setup: Setup, data: ImageSet) -> None:
    if setup.dimension not in ("default", "cv"):
        check_number("dimension, unless 'default' or 'cv',", setup.dimension, 1, whole=True)
    check_choice("preprocessing", setup.preprocessing, PREPROCESSING)
    for share in setup.missing:
        check_number("each share of missing features", share, 0, 1)
    for kind in setup.occlusions:
        check_choice("each occlusion", kind, OCCLUSIONS)
    if setup.private and pd.isna(data.column(setup.private)).any():
        raise ValueError(f"{setup.private} is unknown for some images of {data.name}.")
    if isinstance(setup.privacy, Desensitizing) and not setup.private:
        raise ValueError(f"{type(setup.privacy).__name__} needs a private condition to hide.")
    if setup.private and setup.privacy is None:
        raise ValueError("A private condition needs a privacy stage to hide it.")


def _draw(protocols: list[Any], data: ImageSet) -> list[Split]:
    splits: list[Split] = []
    for protocol in protocols:
        condition = getattr(protocol, "condition", None)
        groups = data.column(condition) if condition else None
        count = protocol.get_n_splits(data.images, data.labels, groups)
        require_memory(32 * count * len(data), f"Keeping {count:,} splits of {len(data):,} images")
        drawn = list(protocol.split(data.images, data.labels, groups))
        size = getattr(protocol, "train_per_class", None) or round(len(drawn[0][0]) / len(np.unique(data.labels)))
        if any(split.train_per_class == size for split in splits):
            raise ValueError(f"Two protocols train on {size} images a person. Run them one at a time.")
        for number, (train, test) in enumerate(drawn):
            splits.append(Split(size, number, train, test, None if groups is None else str(groups[test[0]])))
    return splits


def _unmet_need(spec: Any, data: ImageSet) -> str | None:
    entry = named.find_entry(spec if isinstance(spec, str) else type(spec).__name__)
    need, images = entry and entry.needs, data.images
    if need == "conditions" and not data.conditions.shape[1]:
        warnings.warn(f"{data.name} has no conditions, so {spec} takes each person's image order as one.", stacklevel=4)
    if (need == "colour" and not is_colour(images)) or (need == "clips" and (images.ndim < 4 or is_colour(images))):
        return f"It needs {need}, and {data.name} has none."
    return None


def _describe(estimator: Any) -> str | None:
    with config_context(print_changed_only=False):
        return None if estimator is None else " ".join(repr(estimator).split())
