"""The rows of ``speed.py``: each area's ``cases(wanted)`` yields its own, and may skip unwanted ones."""

from collections.abc import Callable
from dataclasses import dataclass

Call = Callable[[], object]


@dataclass
class Case:
    """One call of ours, and the peers that do the same job on the same input. It is timed before the next is made."""

    call: str
    input: str
    ours: Call
    peers: dict[str, Call]
