"""The recordings with one planted cause each, and what their programs measured themselves."""

import json
import re
import struct

from perfdata import SAMPLE
from support import FIXTURES, unzstd

FOLDER = FIXTURES / "causes"
TRUTHS = json.loads((FOLDER / "truth.json").read_text())
SOFTWARE, TRACEPOINT, DUMMY, FINISHED_INIT = 1, 2, 9, 82


def recording(scenario):
    return FOLDER / f"{scenario}.data.zst"


def with_symbols(scenario):
    return recording(scenario), "--kallsyms", FOLDER / TRUTHS[scenario]["kallsyms"]


def without_events(scenario, events, path, declared=False):
    """A copy without those events, whose header still asks for them if they stay `declared`."""
    data = bytearray(unzstd(recording(scenario)))
    attr_size, attrs_at, attrs_size, data_at, data_size = struct.unpack_from("<5Q", data, 16)
    numbers = {int(number) for name, number in re.findall(rb"name: (\w+)\nID: (\d+)", data)
               if re.fullmatch(events, name.decode())}
    ids = set()
    for at in range(attrs_at, attrs_at + attrs_size, attr_size):
        kind, _, config = struct.unpack_from("<IIQ", data, at)
        ids_at, ids_size = struct.unpack_from("<QQ", data, at + attr_size - 16)
        if kind == TRACEPOINT and config in numbers:
            ids.update(struct.unpack_from(f"<{ids_size // 8}Q", data, ids_at))
            if not declared:
                struct.pack_into("<IIQ", data, at, SOFTWARE, attr_size - 16, DUMMY)
    assert ids, events
    at = data_at
    while at < data_at + data_size:
        kind, _, size, id = struct.unpack_from("<IHHQ", data, at)
        if kind == SAMPLE and id in ids:
            struct.pack_into("<I", data, at, FINISHED_INIT)  # which says nothing, at any size
        at += size
    path.write_bytes(data)
    return path
