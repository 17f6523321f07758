"""The rows of ``speed.py``: each module's ``cases()`` yields those of one part of the package."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Case:
    """One call of ours, and the peers that do the same job on the same input."""

    call: str
    input: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]  # {"matrix products": ...} where there is no peer
