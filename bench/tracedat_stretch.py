"""Turns a short trace.dat into a long one, by repeating each CPU's pages later in time."""
import struct
from pathlib import Path

from recordings import add

PAGE_SIZE, PAGE_HEADER_SIZE = 4096, 16
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31


def absolute_stamps(page: bytes) -> list[int]:
    """Where a page has records that set the time, and do not merely add to it."""
    found, at = [], PAGE_HEADER_SIZE
    end = at + struct.unpack_from("<Q", page, 8)[0] % 2**30
    while at < end:
        kind, length = page[at] & 31, int.from_bytes(page[at + 4:at + 8], "little")
        if kind == TIME_STAMP:
            found.append(at)
        at += 8 if kind >= TIME_EXTEND else 4 + (length if kind in (0, PADDING) else 4 * kind)
    return found


def delayed(page: bytes, stamps: list[int], delay_ns: int) -> bytearray:
    copy = bytearray(page)
    for at, shift in [(0, 0)] + [(stamp, 5) for stamp in stamps]:
        add(copy, at, delay_ns << shift, "<Q")
    return copy


def stretch(data: bytes, cpus: int, period_ns: int, times: int, target: Path) -> None:
    """`data` is of version 6, little-endian and 64-bit, and lasts less than `period_ns`."""
    table = data.index(b"flyrecord\0") + 10
    extents = [struct.unpack_from("<QQ", data, table + 16 * cpu) for cpu in range(cpus)]
    head = bytearray(data[:extents[0][0]])
    offset = len(head)
    for cpu, (_, size) in enumerate(extents):
        struct.pack_into("<QQ", head, table + 16 * cpu, offset, size * times)
        offset += size * times
    with target.open("wb") as out:
        out.write(head)
        for start, size in extents:
            pages = [data[at:at + PAGE_SIZE] for at in range(start, start + size, PAGE_SIZE)]
            stamps = [absolute_stamps(page) for page in pages]
            for turn in range(times):
                for page, places in zip(pages, stamps):
                    out.write(delayed(page, places, turn * period_ns))
