"""The symbols that simpleperf stores in its recordings."""

import struct

import pytest

from perfetto_writer import message, numbered
from support import by, pick, shared, tables

ELF, DEX = 2, 3
# A path, a type, the lowest address and its offset, a symbol's address; where that is mapped from
# which offset; and an address in the symbol.
FILES = [("/system/lib64/libc.so", ELF, 0x21000, 0x20000, 0x21100, 0x70020000, 0x20000, 0x70020104),
         ("/data/base.vdex", DEX, 0, None, 0x3000, 0x80000000, 0x1000, 0x80002004),
         ("perf.data_jit_app_cache:0-784", ELF, 0, 0, 0x9c000100, 0x9c000100, 784, 0x9c000104)]


def packed_entry(path, kind, lowest, offset, address):
    return (path.encode() + struct.pack("<xIQIQI", kind, lowest, 1, address, 16)
            + b"in_" + path[-4:].encode() + b"\0"
            + (bytes(4) if offset is None else struct.pack("<Q", offset)))


def protobuf_entry(path, kind, lowest, offset, address):
    return message(*numbered(path, kind, lowest, numbered(address, 16, "in_" + path[-4:])),
                   *([] if offset is None else [(6, [(1, offset)])]))


def recording(feature, entry):
    def record(kind, body):
        return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

    data = b"".join(record(1, struct.pack("<IIQQQ32s", 7, 7, start, 0x10000, offset, path.encode()))
                    + record(9, struct.pack("<QIIQ", address, 7, 7, 1000))
                    for path, *_, start, offset, address in FILES)
    entries = [entry(*file[:5]) for file in FILES]
    section = b"".join(struct.pack("<I", len(one)) + one for one in entries)
    attr = struct.pack("<II3Q", 1, 64, 0, 1000, 7).ljust(80, b"\0")
    return (b"PERFILE2" + struct.pack("<8Q", 104, 80, 104, 80, 184, len(data), 0, 0)
            + (1 << feature).to_bytes(32, "little") + attr + data
            + struct.pack("<QQ", 184 + len(data) + 16, len(section)) + section)


@pytest.mark.parametrize("feature, entry", [(128, packed_entry), (132, protobuf_entry)])
def test_native_interpreted_and_compiled_code_is_named(feature, entry):
    rows = tables("profile", "-", input=recording(feature, entry))["profile"]
    assert {pick(row, "binary", "symbol") for row in rows} == {
        ("libc.so", "in_c.so"), ("base.vdex", "in_vdex"), ("[JIT app cache]", "in_-784")}


def test_a_public_recording():
    found = tables("profile", shared("public/more/simpleperf-symbols.data"))
    samples = {row["symbol"]: row["samples"] for row in found["profile"]}
    assert samples["longest_match"] == 10
    # Thirteen in its own code and its callees, and one in a page fault that they raised.
    (counting,) = [row for row in found["profile"]
                   if row["symbol"] == "art::VMDebug_countInstancesOfClasses"]
    assert round(counting["total_share"] * sum(row["samples"] for row in found["profile"])) == 14
    libart = by("path", found["binaries"])["/apex/com.android.runtime/lib64/libart.so"]
    assert pick(libart, "samples", "unnamed_samples") == (173, 0)
