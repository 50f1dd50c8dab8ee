"""`tasks` on a trace.dat, and the cdict that is exported from it."""

import shutil
import subprocess
from pathlib import Path

from harness import CORESIFT, FIXTURES, Bench, Word, made, unzstd
from tracedat_stretch import stretch


def quietly(*command: Word) -> None:
    subprocess.run(command, check=True, capture_output=True)


def plain_trace(millions: int) -> Path:
    recording = unzstd(FIXTURES / "trace-dat" / "sched-v6.dat.zst")
    return made(f"sched-{millions}m-v6.dat", lambda out: stretch(
        recording, cpus=4, period_ns=600_000_000, times=216 * millions, target=out))


def run(bench: Bench) -> None:
    plain = plain_trace(2)
    traces = {"version 6": plain}
    if shutil.which("trace-cmd"):
        traces["version 7, zstd"] = made("sched-2m-v7.dat", lambda out: quietly(
            "trace-cmd", "convert", "--file-version", "7", "--compression", "zstd",
            "-i", plain, "-o", out))
    for kind, trace in traces.items():
        bench.section(f"A trace.dat of 2 M events: {kind}")
        peer = bench.peer("trace-cmd report", "trace-cmd", "report", "-i", trace)
        bench.faster(bench.ours("tasks", "tasks", trace), peer, times=10, megabytes=64)

    bench.section("Its cdict: 0.5 M rows")
    export: list[Word] = ["export", plain, "--as", "cdict", "-o"]
    cdict = made("sched-2m.cdict", lambda out: quietly(CORESIFT, *export, out))
    writing = bench.ours("export --as cdict", *export, "-")
    reading = bench.ours("tasks", "tasks", cdict)
    bench.expect("writing or reading a cdict, MB", max(writing.megabytes, reading.megabytes),
                 most=64)
