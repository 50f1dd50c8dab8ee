#!/usr/bin/env python3
"""Checks that includes point only the way that docs/architecture.md says."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "architecture.md"
ROW = re.compile(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(\w+)/', re.MULTILINE)


def allowed_includes() -> dict[str, set[str]]:
    """The page's table of layers. A layer may name only those above it, so there is no cycle."""
    layers: dict[str, set[str]] = {}
    for name, listed in ROW.findall(PAGE.read_text()):
        uses = set(re.findall(r"`(\w+)`", listed)) or set(layers if "all" in listed else [])
        if later := uses - set(layers):
            sys.exit(f"{PAGE.name}: {name} may not include {sorted(later)}, which come after it")
        layers[name] = uses | {name}
    return layers


def main() -> int:
    layers = allowed_includes()
    faults = []
    for path in map(Path, sys.argv[1:]):
        layer = path.parts[1]
        if layer not in layers:
            faults.append(f"{path}: {PAGE.name} does not list the layer {layer}")
            continue
        for used in sorted(set(INCLUDE.findall(path.read_text())) - layers[layer]):
            faults.append(f"{path}: {layer} may not include {used}; see {PAGE.name}")
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
