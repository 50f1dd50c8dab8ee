"""Runs the benchmarks in bench/cases: those named, or else all that do not set `ON_REQUEST`.

Each has `run(bench)`.
"""

import importlib
import sys
from pathlib import Path

from harness import WORK, Bench


def main() -> int:
    known = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"bench: no case {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    print(f"Inputs are made once, and kept in {WORK}.")
    bench = Bench()
    for name in sys.argv[1:] or known:
        case = importlib.import_module(f"cases.{name}")
        if sys.argv[1:] or not getattr(case, "ON_REQUEST", False):
            case.run(bench)
        else:
            print(f"\nLeft out, since it takes long: ./dev bench {name}")
    print(f"\nMissed: {'; '.join(bench.missed)}" if bench.missed else "\nEvery target is met.")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
