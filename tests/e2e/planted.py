"""The recordings with one planted cause each, and what their programs measured themselves."""

import json

from support import FIXTURES

FOLDER = FIXTURES / "causes"
TRUTHS = json.loads((FOLDER / "truth.json").read_text())


def recording(scenario):
    return FOLDER / f"{scenario}.data.zst"


def with_symbols(scenario):
    return recording(scenario), "--kallsyms", FOLDER / TRUTHS[scenario]["kallsyms"]
