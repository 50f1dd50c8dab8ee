"""`profile` on samples with stacks."""

import random
import struct
import subprocess
from pathlib import Path

from harness import FIXTURES, ROOT, Bench, Word, made, unzstd
from recordings import FINISHED_ROUND, SAMPLE, Recording, stretched

PROFILE = FIXTURES / "profile"
SOURCE = PROFILE / "cpu-clock.data.zst"
KERNEL_TEXT, KERNEL_BYTES, CONTEXT_KERNEL = 0xffffffffb2a00000, 0xe00000, 2**64 - 128


def scatter(out: Path, stacks: int) -> None:
    """Samples whose stacks of 16 random kernel addresses all differ, each taken twice."""
    recording, chance = Recording(SOURCE), random.Random(1)
    model = next(r for kind, r in recording.records() if kind == SAMPLE and r[4] & 7 == 1)
    addresses = [KERNEL_TEXT + chance.randrange(KERNEL_BYTES) for _ in range(200_000)]
    lap = []
    for index in range(stacks):
        chain = chance.choices(addresses, k=16)
        sample = bytearray(model[:recording.at["rest"]])
        sample += struct.pack("<18Q", 17, CONTEXT_KERNEL, *chain)
        struct.pack_into("<H", sample, 6, len(sample))
        struct.pack_into("<Q", sample, recording.at["ip"], chain[0])
        struct.pack_into("<Q", sample, recording.at["time"], 70 * 10**9 + index * 1000)
        lap.append(bytes(sample))
    recording.write(out, lap + [struct.pack("<IHH", FINISHED_ROUND, 0, 8)], 2 * stacks)


def scattered(stacks: int) -> Path:
    return made(f"scattered-{stacks}.data", lambda out: scatter(out, stacks))


def kallsyms() -> Path:
    return made("kallsyms", lambda out: out.write_bytes(unzstd(PROFILE / "cpu-clock.kallsyms.zst")))


def symbol_options() -> tuple[Word, ...]:
    return ("--kallsyms", kallsyms(), "--symfs", PROFILE / "binaries")


def record_inlined(folder: Path) -> None:
    """An optimised C++ program, and a recording of it with copied stacks."""
    folder.mkdir()
    # The recording names the program by its path, which must not change.
    program = made("inlined", lambda out: subprocess.run(
        ["g++", "-O2", "-g", ROOT / "tests" / "e2e" / "inlined.cpp", "-o", out], check=True))
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "9999", "--call-graph",
                    "dwarf,2048", "-o", folder / "perf.data", program, "200"], check=True)


def run_inlined(bench: Bench) -> None:
    bench.section("Inlined functions and lines: -O2 -g C++, recorded with --call-graph dwarf")
    try:
        trace = made("inlined-recording", record_inlined) / "perf.data"
    except (OSError, subprocess.CalledProcessError):
        print("  skipped, it needs g++ and a perf that may record")
        return
    report: tuple[Word, ...] = ("perf", "report", "-f", "--stdio", "-g", "none", "-i", trace)
    peer = bench.peer("perf report --inline", *report, "--inline")
    ours = bench.ours("profile --inline", "profile", trace, "--inline")
    bench.ours("profile, without --inline", "profile", trace)
    bench.ours("profile --inline --by symbol,line", "profile", trace, "--inline",
               "--by=symbol,line")
    bench.faster(ours, peer, times=20, megabytes=128)


def run(bench: Bench) -> None:
    symbols = symbol_options()
    report: tuple[Word, ...] = ("perf", "report", "-f", "--stdio", "-g", "none",
                                "--kallsyms", kallsyms(), "-i")

    trace = stretched(SOURCE, 5)
    bench.section("Profile of a perf.data: 5 M samples with stacks")
    # `profile` adds up totals, as `perf report` does by default. Without them it skips stacks.
    peer = bench.peer("perf report", *report, trace)
    quickest = bench.peer("perf report --no-children", *report, trace, "--no-children")
    ours = bench.ours("profile", "profile", trace, *symbols)
    bench.ours("profile --by cpu,task,symbol", "profile", trace, "--by=cpu,task,symbol", *symbols)
    bench.ours("profile --format svg", "profile", trace, "--format", "svg", *symbols)
    bench.faster(ours, peer, times=10, megabytes=128)
    bench.faster(ours, quickest, times=10)

    trace = scattered(250_000)
    bench.section("Profile of 500,000 samples with 250,000 different stacks")
    peer = bench.peer("perf report", *report, trace)
    ours = bench.ours("profile", "profile", trace, *symbols)
    for form in ("folded", "svg"):
        whole = bench.ours(f"profile --format {form}", "profile", trace, "--format", form, *symbols)
        bench.expect(f"{whole.label}, MB", whole.megabytes, most=128)
    bench.faster(ours, peer, times=6, megabytes=128)

    run_inlined(bench)

    small = made("cpu-clock.data", lambda out: out.write_bytes(unzstd(SOURCE)))
    bench.section("A small profile: 7,056 samples")
    bench.expect("profile, ms", bench.ours("profile", "profile", small, *symbols).seconds * 1000,
                 most=15)
