"""Long and wide perf.data files, made from short real ones.

Task state jumps at each seam, as it does after lost events, so these are for speed and memory only.
"""

import re
import struct
from pathlib import Path
from typing import Iterator

from harness import EXAMPLES, made, unzstd

SAMPLE, FINISHED_ROUND = 9, 68
SEAM_NS = 1_000_000
PART_BITS = {"identifier": 1 << 16, "ip": 1, "tid": 2, "time": 4, "addr": 8, "id": 1 << 6,
             "stream": 1 << 9, "cpu": 1 << 7, "period": 1 << 8}


class Recording:
    """An uncompressed little-endian perf.data in file mode, whose samples share one layout."""

    def __init__(self, path: Path) -> None:
        self.blob = unzstd(path)
        attrs, _, self.start, size = struct.unpack_from("<4Q", self.blob, 24)
        self.end = self.start + size
        (sample_type,) = struct.unpack_from("<Q", self.blob, attrs + 24)
        parts = [name for name, bit in PART_BITS.items() if sample_type & bit]
        self.at = {name: 8 + 8 * index for index, name in enumerate(parts + ["rest"])}

    def records(self) -> Iterator[tuple[int, bytes]]:
        at = self.start
        while at < self.end:
            kind, _, size = struct.unpack_from("<IHH", self.blob, at)
            yield kind, self.blob[at:at + size]
            at += size

    def value(self, sample: bytes, part: str, form: str = "<Q") -> int:
        return int(struct.unpack_from(form, sample, self.at[part])[0])

    def write(self, out: Path, lap: list[bytes], events: int) -> None:
        """Writes the records that are not samples once, and then the lap over and over."""
        is_sample = [record[0] == SAMPLE for record in lap]
        times = [self.value(record, "time") for record in lap if record[0] == SAMPLE]
        laps = -(-events // len(times))
        setup = b"".join(r for kind, r in self.records() if kind not in (SAMPLE, FINISHED_ROUND))
        # The setup reaches to the end of the first lap, so no round may end within that.
        setup += b"".join(record for record in lap if record[0] == SAMPLE)
        size = sum(map(len, lap))
        growth = len(setup) + (laps - 1) * size - (self.end - self.start)

        # As one huge integer, a lap has all its times shifted by a single addition.
        shift = struct.pack("<Q", max(times) - min(times) + SEAM_NS)
        steps = ((bytes(self.at["time"]) + shift if sample else b"").ljust(len(record), b"\0")
                 for record, sample in zip(lap, is_sample))
        step = int.from_bytes(b"".join(steps), "little")
        number = int.from_bytes(b"".join(lap), "little")

        head, tail = bytearray(self.blob[:self.start]), bytearray(self.blob[self.end:])
        add(head, 48, growth, "<Q")
        for feature in range(bin(int.from_bytes(self.blob[72:104], "little")).count("1")):
            add(tail, 16 * feature, growth, "<Q")
        with out.open("wb") as file:
            file.write(head + setup)
            for _ in range(laps - 1):
                number += step
                file.write(number.to_bytes(size, "little"))
            file.write(tail)

    def stretch(self, out: Path, events: int) -> None:
        lap = [record for kind, record in self.records() if kind in (SAMPLE, FINISHED_ROUND)]
        self.write(out, lap, events)

    def widen(self, out: Path, copies: int, events: int) -> None:
        """Runs `copies` of a scheduler recording side by side, each on CPUs and tids of its own."""
        samples = [record for kind, record in self.records() if kind == SAMPLE]
        samples.sort(key=lambda sample: self.value(sample, "cpu", "<I"))
        cpus = self.value(samples[-1], "cpu", "<I") + 1
        fields = {int(match[1]): re.findall(rb"(pid|cpu);\toffset:(\d+);\tsize:4", match[2])
                  for match in re.finditer(rb"\nID: (\d+)\n(.*?)print fmt", self.blob, re.DOTALL)}
        raw = self.at["rest"] + 4
        lap = []
        for copy in range(copies):
            for original in samples:
                sample = bytearray(original)
                places = [(what, raw + int(offset))
                          for what, offset in fields[struct.unpack_from("<H", sample, raw)[0]]]
                places += [(b"pid", self.at["tid"]), (b"pid", self.at["tid"] + 4),
                           (b"cpu", self.at["cpu"])]
                for what, at in places:
                    if what == b"cpu" or struct.unpack_from("<i", sample, at)[0] > 0:
                        add(sample, at, copy * (cpus if what == b"cpu" else 1000), "<i")
                add(sample, self.at["time"], copy * 7919, "<Q")
                lap.append(bytes(sample))
        self.write(out, lap + [struct.pack("<IHH", FINISHED_ROUND, 0, 8)], events)


def add(data: bytearray, at: int, amount: int, form: str) -> None:
    struct.pack_into(form, data, at, struct.unpack_from(form, data, at)[0] + amount)


def stretched(source: Path, millions: int) -> Path:
    """`source`, which may be compressed with zstd, repeated to so many million samples."""
    return made(f"{source.name.split('.')[0]}-{millions}m.data",
                lambda out: Recording(source).stretch(out, millions * 10**6))


def scheduler_trace(millions: int = 5, cpus: int = 4) -> Path:
    """The scheduler recording that most cases use."""
    source = EXAMPLES / "before.data.zst"
    if cpus == 4:
        return stretched(source, millions)
    return made(f"before-{millions}m-{cpus}cpus.data",
                lambda out: Recording(source).widen(out, cpus // 4, millions * 10**6))
