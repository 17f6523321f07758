"""The command line on the uncropped Yale photos: train on five of each person, and identify the rest."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from common import publish, summarise

import tensorsub as ts


def tensorsub(*arguments):
    return subprocess.run([sys.executable, "-m", "tensorsub", *arguments], capture_output=True, check=True).stdout


faces, rows = ts.datasets.load("yale"), []
for train, test in ts.benchmark.RandomPerClass(5, 5).split(faces.images, faces.labels):
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            Path(scratch, "train" if row in train else "test", f"{label}_{row}.png")
            for row, label in enumerate(faces.labels)
        ]
        for path, image in zip(paths, faces.images, strict=True):
            path.parent.mkdir(exist_ok=True)
            cv2.imwrite(path, image)
        tensorsub("train", Path(scratch, "train"), "--out", model := Path(scratch, "people.model"))
        for rejection, options in {"off": ["--threshold", "off"], "default": []}.items():
            found = json.loads(tensorsub("identify", model, *(paths[row] for row in test), "--json", *options))
            rows.append(
                (
                    rejection,
                    "named rightly",
                    sum(Path(face["file"]).name.startswith(face["name"]) for face in found) / len(test),
                )
            )
publish("own_photos", summarise(rows, ["rejection"], "measure"))
