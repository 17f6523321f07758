"""Imports point one way."""

import ast
from pathlib import Path

import tensorsub

LAYERS = [
    "parameters",
    "algebra",
    "base",
    "images",
    "output",
    "datasets",
    "classify",
    "subspace",
    "privacy",
    "recognizer",
    "benchmark",
    "cli",
    "__main__",
]


def test_no_module_imports_from_a_layer_above_its_own():
    root, imports = Path(tensorsub.__file__).parent, set()
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tensorsub."):
                imports.add((path.relative_to(root).parts[0].removesuffix(".py"), node.module.split(".")[1]))
    assert len(imports) > 30
    assert [(own, other) for own, other in imports if LAYERS.index(other) > LAYERS.index(own)] == []
