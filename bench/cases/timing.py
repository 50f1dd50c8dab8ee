"""`deadlines` and `path` on a perf.data, and `path` on a large build."""

import csv
import subprocess
from pathlib import Path
from typing import Iterator

from harness import CORESIFT, Bench, made
from recordings import scheduler_trace

MAKE, PROCESSES, JOBS, SLICES = 100, 10_000, 8, 20


def build_events() -> Iterator[tuple[int, int, int, str]]:
    """(microseconds, CPU, tid, event). `make` starts a batch of compilers, and waits for them."""
    def name(tid: int) -> str:
        return "make" if tid == MAKE else "cc1" if tid else "swapper"

    def switch(us: int, cpu: int, prev: int, state: str, tid: int) -> tuple[int, int, int, str]:
        return us, cpu, prev, (f"sched_switch: prev_comm={name(prev)} prev_pid={prev} "
                               f"prev_prio=120 prev_state={state} ==> next_comm={name(tid)} "
                               f"next_pid={tid} next_prio=120")

    def wake(kind: str, tid: int, cpu: int) -> str:
        return f"{kind}: comm={name(tid)} pid={tid} prio=120 target_cpu={cpu:03}"

    for batch in range(PROCESSES // JOBS):
        start = batch * (SLICES + 1) * 1000
        events = [switch(start, 0, 0, "R", MAKE), switch(start + 500, 0, MAKE, "S", 0)]
        for cpu in range(1, JOBS + 1):
            tid, us = MAKE + batch * JOBS + cpu, start + 10 * cpu
            events += [(us, 0, MAKE, f"sched_process_fork: comm=make pid={MAKE} "
                                     f"child_comm=make child_pid={tid}"),
                       (us + 1, 0, MAKE, wake("sched_wakeup_new", tid, cpu))]
            for left in reversed(range(SLICES)):
                events += [switch(us + 5, cpu, 0, "R", tid),
                           switch(us + 900, cpu, tid, "D" if left else "X", 0)]
                if left:
                    events.append((us + 1000, cpu, 0, wake("sched_waking", tid, cpu)))
                elif cpu == JOBS:
                    events.append((us + 899, cpu, tid, wake("sched_waking", MAKE, 0)))
                us += 1000
        yield from sorted(events)


def write_build(out: Path) -> None:
    with out.open("w") as file:
        for us, cpu, tid, event in build_events():
            name = "make" if tid == MAKE else "cc1" if tid else "swapper"
            file.write(f"{name} {tid}/{tid} [{cpu:03}] {100 + us // 10**6}.{us % 10**6:06}: "
                       f"sched:{event}\n")


def run(bench: Bench) -> None:
    trace = scheduler_trace()
    bench.section("Deadlines and the critical path in a perf.data: 5 M events, 4 CPUs")
    peer = bench.peer("perf sched latency", "perf", "sched", "-i", trace, "latency")
    bench.faster(bench.ours("deadlines", "deadlines", trace), peer, times=4, megabytes=128)
    bench.faster(bench.ours("path", "path", trace, "--task", "^audio$"), peer, times=4,
                 megabytes=128)

    build = made("build-10000.txt", write_build)
    words = ["path", str(build), "--task", str(MAKE)]
    bench.section(f"The critical path of a build: {PROCESSES:,} processes, as perf script")
    bench.ours("tasks", "tasks", build)
    bench.expect("path, MB", bench.ours("path", *words).megabytes, most=128)
    rows = subprocess.run([str(CORESIFT), *words, "--table", "path_tasks", "--format", "csv"],
                          check=True, capture_output=True, text=True).stdout.splitlines()
    bench.expect("compilers on the path, one of each batch",
                 sum(row["name"] == "cc1" for row in csv.DictReader(rows)),
                 least=PROCESSES // JOBS, most=PROCESSES // JOBS)
