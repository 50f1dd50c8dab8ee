"""The exports for Perfetto and for SQL engines, beside `perf script`."""

import tempfile
from pathlib import Path

from harness import WORK, Bench
from recordings import scheduler_trace

MILLIONS = 5


def run(bench: Bench) -> None:
    trace = scheduler_trace(MILLIONS)
    bench.section(f"Exporting a perf.data: {MILLIONS} M events")
    peer = bench.peer("perf script", "perf", "script", "-i", trace)
    for form in "perfetto", "parquet":
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            ours = bench.ours(f"export --as {form}", "export", trace, "--as", form,
                              "-o", Path(folder) / form)
            size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        bench.faster(ours, peer, times=3, megabytes=256)
        print(f"  -> for a million events: {ours.cpu_seconds / MILLIONS:.2f} s CPU, "
              f"{size / MILLIONS / 1e6:.1f} MB written")
