#!/usr/bin/env python3
"""Checks that the layers keep to what docs/architecture.md says of them."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "architecture.md"
ROW = re.compile(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(\w+)/', re.MULTILINE)
ANALYSIS = re.compile(r'^#include "analyses/(\w+)/', re.MULTILINE)
READS_TABLE = (r"\b(table_cell|table_row|result_find_table)\(",
               "reads a table; take the value from the facts")
FORBIDDEN = {
    "analyses": READS_TABLE,
    "causes": READS_TABLE,
    "report": (r"\b(model_observe|pair_matcher_create|bindings_add)\(",
               "collects by itself; put the collector in facts/"),
}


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
        text = path.read_text()
        for used in sorted(set(INCLUDE.findall(text)) - layers[layer]):
            faults.append(f"{path}: {layer} may not include {used}; see {PAGE.name}")
        for other in sorted(set(ANALYSIS.findall(text)) - {path.parts[2]}):
            if layer == "analyses":
                faults.append(f"{path}: includes the analysis {other}; share it through facts/")
        if layer in FORBIDDEN and re.search(FORBIDDEN[layer][0], text):
            faults.append(f"{path}: {FORBIDDEN[layer][1]}")
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
