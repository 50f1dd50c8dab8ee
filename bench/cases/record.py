"""What recording costs the workload, and what the flight recorder costs the machine."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Optional, Sequence

from harness import CORESIFT, FIXTURES, Bench, Word, made

RULE = "tasks[name=^load$].wait_max > 1h"


def load() -> Optional[Path]:
    """The program that makes the loads; None, and says so, where nothing can be recorded."""
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run([CORESIFT, "record", "-q", "--with", "sched", "--", "true"], cwd=folder,
                          capture_output=True).returncode:
            print("  skipped: it needs perf, and the right to record tracepoints")
            return None
    return made("load", lambda path: subprocess.run(
        ["cc", "-O2", "-D_GNU_SOURCE", "-fno-omit-frame-pointer", "-o", path,
         FIXTURES / "record_load.c"], check=True))


def round_ns(recorder: Sequence[Word], program: Path, mode: str) -> float:
    """The least CPU time of a round, of nine runs."""
    script = f'for i in $(seq 9); do "$0" {mode} 10000; done'
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*recorder, "sh", "-c", script, program], cwd=folder, check=True,
                              capture_output=True)
    return min(map(float, done.stdout.split()))


@contextmanager
def running(*command: Word, folder: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.terminate()


def with_perf(pid: int) -> list[int]:
    """A recorder and its perf, which is its first child."""
    return [pid, int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])]


def cpu_seconds(pid: int) -> float:
    """With the children that it has awaited: the checks."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def flight_cost(program: Path, events_per_second: int) -> None:
    # A round makes about a dozen events, and the pause is on top of its own time.
    pause_us = max(12 * 10**6 // events_per_second - 20, 1)
    with tempfile.TemporaryDirectory() as folder:
        with running(program, "switches", "0", str(pause_us), folder=folder), running(
                CORESIFT, "record", "-q", "--keep", "5s", "--until", RULE, folder=folder) as child:
            time.sleep(7)
            pids = with_perf(child.pid)
            before = [cpu_seconds(pid) for pid in pids]
            time.sleep(10)
            ours, perfs = [(cpu_seconds(pid) - then) * 10 for pid, then in zip(pids, before)]
        [trace] = json.loads(subprocess.run([CORESIFT, "info", "--format", "json"], cwd=folder,
                                            check=True, capture_output=True).stdout)["trace"]
    rate = trace["events"] * 1e9 / (trace["last_ns"] - trace["first_ns"])
    print(f"  flight recorder at {rate:,.0f} events a second: {ours:.1f}% of a CPU, "
          f"and perf {perfs:.1f}%", flush=True)


def run(bench: Bench) -> None:
    bench.section("Recording: the CPU time of one round of a load")
    if not (program := load()):
        return
    recorders: dict[str, Sequence[Word]] = {
        "perf sched record": ["perf", "sched", "record", "-m", "8192", "-o", "perf.data", "--"],
        "coresift record --with sched": [CORESIFT, "record", "-q", "--with", "sched", "--"],
        "coresift record": [CORESIFT, "record", "-q", "--"],
        "coresift record --with +syscalls": [CORESIFT, "record", "-q", "--with", "+syscalls", "--"]}
    for mode in "switches", "syscalls":
        alone = round_ns([], program, mode)
        print(f"  {mode + ', alone':<48}{alone:8,.0f} ns")
        for label, words in recorders.items():
            print(f"  {mode + ', ' + label:<48}{round_ns(words, program, mode) - alone:+8,.0f} ns",
                  flush=True)
    for events_per_second in 10_000, 100_000:
        flight_cost(program, events_per_second)
