"""Fingerprints of estimators and their code, so that a resumed run reuses only what would come out the same."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import io
import pickle
import platform
import secrets
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import cv2
import joblib

import tensorsub


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that results depend on."""
    libraries = {
        name: importlib.metadata.version(name) for name in ("numpy", "scipy", "scikit-learn", "tensorly", "pywavelets")
    }
    return {
        "tensorsub": tensorsub.__version__,
        "python": platform.python_version(),
        **libraries,
        "opencv": cv2.__version__,
    }


@cache
def package_fingerprint() -> str:
    """Return a digest of this package's source, and of the versions."""
    sources = [path.read_bytes() for path in sorted(Path(tensorsub.__file__).parent.rglob("*.py"))]
    return hashlib.sha256(b"".join(sources) + repr(versions()).encode()).hexdigest()


def fingerprint(estimator: Any) -> str:
    """Return a digest of an estimator's parameters and of the code behind it.

    Code that has no file, as in a notebook, gets a digest that never comes again.
    """
    try:
        return joblib.hash([estimator, code_fingerprint(defining_modules(estimator))])
    except (pickle.PicklingError, TypeError, AttributeError, OSError):
        return secrets.token_hex(16)


def defining_modules(value: Any) -> list[str]:
    """Return the modules that define the classes and functions in ``value``, and their base classes."""
    modules: set[str] = set()

    class Recorder(pickle.Pickler):
        def persistent_id(self, part: Any) -> Any:
            if not isinstance(part, type | FunctionType):
                return None
            modules.update(kind.__module__ for kind in getattr(part, "__mro__", [part]))
            return 0

    Recorder(io.BytesIO()).dump(value)
    return sorted(modules)


def code_fingerprint(modules: list[str]) -> str:
    """Return a digest of the modules' files, and of all that they import of the user's own code."""
    pending, sources = list(modules), {}
    installed = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    while pending:
        name = pending.pop()
        if name in sources or name.partition(".")[0] in {"tensorsub", *sys.stdlib_module_names} - {"__main__"}:
            continue
        path = _source_file(name)
        if path is None and name in modules:
            raise OSError(f"{name} has no source file")
        is_own = path is not None and not any(map(path.is_relative_to, installed))
        sources[name] = path.read_bytes() if path and (is_own or name in modules) else b""
        if path and is_own and path.suffix == ".py":
            pending += _imports(sources[name], name if path.stem == "__init__" else name.rpartition(".")[0])
    return joblib.hash([package_fingerprint(), sorted(item for item in sources.items() if item[1])])


def _source_file(name: str) -> Path | None:
    try:
        origin = sys.modules[name].__file__ if name in sys.modules else importlib.util.find_spec(name).origin  # type: ignore[union-attr]
    except (ImportError, AttributeError, ValueError):
        return None
    return Path(origin) if origin and Path(origin).is_file() else None


def _imports(source: bytes, package: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names
