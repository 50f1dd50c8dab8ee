"""`tasks` on text, beside the tool that wrote it."""

import shutil
import subprocess
from pathlib import Path

from harness import Bench, made
from recordings import scheduler_trace


def run(bench: Bench) -> None:
    trace = scheduler_trace(millions=2)
    bench.section("Scheduler analysis of perf script text: 2 M events")
    if not shutil.which("perf"):
        print("  skipped, perf is not installed")
        return

    def write(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(["perf", "script", "-i", trace], stdout=file,
                           stderr=subprocess.DEVNULL, check=True)

    text = made("before-2m.perf.txt", write)
    peer = bench.peer("perf script", "perf", "script", "-i", trace)
    bench.faster(bench.ours("tasks", "tasks", text), peer, times=8, megabytes=64)
