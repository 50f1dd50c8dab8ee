"""`tasks` on LTTng traces: wide, rotated and small."""

import struct
import subprocess
from pathlib import Path

from harness import FIXTURES, Bench, made, unzstd

FIXTURE_EVENTS = 29_601

# Offsets in the fixture's packets, which are little-endian and have LTTng's large event headers.
INSTANCE, BEGIN, END, CONTENT_BITS, PACKET_BITS, SEQUENCE, CPU = 24, 32, 40, 48, 56, 64, 80
EXTENDED_ID, EXTENDED_TIME = b"\xff\xff", 6

# Longer than the fixture, and a multiple of 2^32, so that the 32-bit times stay as they are.
LAP_NS = 2 << 32


def unpack(out: Path) -> None:
    out.mkdir()
    subprocess.run(["tar", "-x", "-C", out], check=True,
                   input=unzstd(FIXTURES / "lttng-kernel.tar.zst"))


def word(data: bytes, at: int) -> int:
    return int.from_bytes(data[at:at + 8], "little")


class Stream:
    """A stream file as one huge integer, so that a single addition moves it on by a lap."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.packets, end = [], 0
        while end < len(data):
            self.packets.append(end)
            end += word(data, end + PACKET_BITS) // 8
        step = bytearray(len(data))
        for packet in self.packets:
            struct.pack_into("<Q", step, packet + SEQUENCE, len(self.packets))
            for at in [packet + BEGIN, packet + END, *self.full_times(packet)]:
                struct.pack_into("<Q", step, at, LAP_NS)
        self.step = int.from_bytes(step, "little")

    def full_times(self, packet: int) -> list[int]:
        """Where the extended headers' times are: after the top id, and within the packet's span."""
        span = range(word(self.data, packet + BEGIN), word(self.data, packet + END) + 1)
        found, at, end = [], packet, packet + word(self.data, packet + CONTENT_BITS) // 8
        while (at := self.data.find(EXTENDED_ID, at + 1, end)) >= 0:
            if word(self.data, at + EXTENDED_TIME) in span:
                found.append(at + EXTENDED_TIME)
        return found

    def write(self, out: Path, cpu: int, laps: int, rotate: bool) -> None:
        data = bytearray(self.data)
        for packet in self.packets:
            struct.pack_into("<Q", data, packet + INSTANCE, cpu)
            struct.pack_into("<I", data, packet + CPU, cpu)
        number = int.from_bytes(data, "little")
        for lap in range(laps):
            with (out / f"chan_{cpu}_{lap if rotate else 0}").open("ab") as file:
                file.write(number.to_bytes(len(data), "little"))
            number += self.step


def lttng_trace(millions: int, cpus: int = 4, rotate: bool = False) -> Path:
    """The fixture over and over. Task state jumps at each seam, so it is for speed and memory."""
    source = made("lttng-kernel", unpack) / "kernel"

    def make(out: Path) -> None:
        streams = [Stream(path.read_bytes()) for path in sorted(source.glob("chan_*"))]
        laps = -(-millions * 10**6 * len(streams) // (FIXTURE_EVENTS * cpus))
        out.mkdir()
        (out / "metadata").write_bytes((source / "metadata").read_bytes())
        for cpu in range(cpus):
            streams[cpu % len(streams)].write(out, cpu, laps, rotate)

    return made(f"lttng-{millions}m-{cpus}cpus{'-rotated' * rotate}", make)


def run(bench: Bench) -> None:
    bench.section("Wide and rotated LTTng traces")
    wide = bench.ours("tasks, 3.8 M events, 256 CPUs", "tasks", lttng_trace(3, cpus=256))
    rotated = bench.ours("tasks, 15 M events, 2,028 files", "tasks", lttng_trace(15, rotate=True))
    bench.expect("LTTng with 256 CPUs, MB", wide.megabytes, most=64)
    bench.expect("LTTng with 2,028 files, MB", rotated.megabytes, most=64)

    bench.section("A small LTTng trace: 29,601 events, and 350 kB of metadata")
    small = bench.ours("tasks", "tasks", made("lttng-kernel", unpack))
    bench.expect("a small LTTng trace, ms", small.seconds * 1000, most=15)
