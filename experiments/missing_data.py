"""The data of Bendale and Boult's study, as lists of (training rows, training labels, test rows, test labels)."""

import gzip

import h5py
import numpy as np

import tensorsub as ts


def usps():
    with h5py.File(ts.datasets.data_home() / "usps" / "usps.h5") as file:
        return [[file[part][name][:] for part in ("train", "test") for name in ("data", "target")]]


def mnist():
    """Only MNIST's test set is at hand: its even rows train, and a fifth of its odd rows test."""
    images, labels = (
        np.frombuffer(
            gzip.decompress((ts.datasets.data_home() / "mnist" / f"t10k-{name}-ubyte.gz").read_bytes()), np.uint8
        )
        for name in ("images-idx3", "labels-idx1")
    )
    X, y = images[16:].reshape(-1, 784) / 255, labels[8:]
    return [[X[::2], y[::2], X[1::10], y[1::10]]]


def lfw():
    """Ten folds of pairs; a pair is the differences and the products of its 73 binarised attributes."""
    folder = ts.datasets.data_home() / "lfw_attributes"
    with np.load(folder / "lfw_binary_attributes2.npz") as file:
        attributes = file["data"][:, file["attrname"] != b"Female"] * 1.0
    names = [line.rpartition("/")[2] for line in (folder / "filelist.txt").read_text().split()]
    photos, pairs = dict(zip(names, attributes, strict=True)), []
    for number, line in enumerate((folder / "pairs.txt").read_text().splitlines()[1:]):
        fields = line.split()
        shots = [(fields[0], fields[1]), (fields[0 if len(fields) == 3 else 2], fields[-1])]
        first, second = (photos.get(f"{name}_{int(shot):04}.jpg") for name, shot in shots)
        if first is not None and second is not None:
            pairs.append((np.r_[abs(first - second), first * second], len(fields) == 3, number // 600))
    X, y, folds = map(np.array, zip(*pairs, strict=True))
    return [[X[folds != fold], y[folds != fold], X[folds == fold], y[folds == fold]] for fold in range(10)]
