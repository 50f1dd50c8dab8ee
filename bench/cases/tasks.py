"""`tasks` on a perf.data: wide, long and small."""

import subprocess
from pathlib import Path

from harness import CORESIFT, LATE_AUDIO, Bench, made, unzstd
from recordings import scheduler_trace


def count_tasks(trace: Path) -> int:
    command = [str(CORESIFT), "tasks", str(trace), "--format", "csv"]
    return subprocess.run(command, check=True, capture_output=True).stdout.count(b"\n") - 1


def run(bench: Bench) -> None:
    trace = scheduler_trace()
    bench.section("Scheduler analysis of a perf.data: 5 M events, 4 CPUs")
    bench.peer("perf sched timehist -s", "perf", "sched", "-i", trace, "timehist", "-s")
    tasks = bench.ours("tasks", "tasks", trace)
    bench.ours("cpus", "cpus", trace)
    bench.ours("info", "info", trace)

    bench.section("Growth")
    wide = bench.ours("tasks, 64 CPUs", "tasks", scheduler_trace(cpus=64))
    bench.ours("tasks, 256 CPUs", "tasks", scheduler_trace(cpus=256))
    bench.time("cat, 50 M events", "cat", scheduler_trace(millions=50))  # also warms the cache
    long = bench.ours("tasks, 50 M events", "tasks", scheduler_trace(millions=50))
    bench.expect("64 CPUs, times as long as 4", wide.seconds / tasks.seconds, most=2)
    bench.expect("50 M events, times as long as 5 M", long.seconds / tasks.seconds, most=12)
    # Each lap of the recording forks its tasks anew.
    more_tasks = count_tasks(scheduler_trace(millions=50)) - count_tasks(trace)
    bench.expect(f"50 M events, kB for each of {more_tasks:,} further tasks",
                 (long.megabytes - tasks.megabytes) * 1000 / more_tasks, most=2.5)

    bench.section("A small trace: 13,181 events")
    small = made("late-audio.data", lambda out: out.write_bytes(unzstd(LATE_AUDIO)))
    bench.expect("the default command, ms", bench.ours("TRACE", small).seconds * 1000, most=15)
