"""Time tensorsub against its peers, and print the rows of docs/speed.md.

python experiments/speed.py [AREA ...] [--match REGEX]
"""

import argparse
import importlib
import pkgutil
import re
import time
from collections.abc import Callable

import timing


def best_time(call: Callable[[], object], budget: float = 0.25) -> float:
    """Return the shortest of the runs that fit in the budget; only a call of over a second runs once."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:,.0f}"


def main() -> None:
    areas = [module.name for module in pkgutil.iter_modules(timing.__path__) if module.name[0] != "_"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=areas, help=f"any of: {', '.join(areas)}")
    parser.add_argument("--match", default="", help="only the rows whose call and input match")
    options = parser.parse_args()
    for area in options.areas:
        print(f"\n### {area}\n\n| Call | Input | Ours, ms | Fastest peer | Peer, ms | Speed-up |")
        print("|---|---|--:|---|--:|--:|")
        for case in importlib.import_module(f"timing.{area}").cases():
            if re.search(options.match, f"{case.call} {case.input}"):
                ours = best_time(case.ours)
                theirs, peer = min((best_time(call), name) for name, call in case.peers.items())
                cells = f"`{case.call}`", case.input, milliseconds(ours), peer, milliseconds(theirs)
                print(f"| {' | '.join(cells)} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
