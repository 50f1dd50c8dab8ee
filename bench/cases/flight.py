"""The flight recorder's memory, over ten minutes of a machine that does nothing but fork."""

import re
import tempfile
import time
from pathlib import Path
from statistics import median

from cases.record import RULE, load, running, with_perf
from harness import CORESIFT, Bench

ON_REQUEST = True
MINUTES = 10


def number_in(path: str, label: str) -> int:
    return int(re.findall(rf"^{label}\s+(\d+)", Path(path).read_text(), re.MULTILINE)[0])


def typical_megabytes(pids: list[int]) -> float:
    """Over the next minute. perf's buffers are the kernel's, and of a fixed size."""
    samples = []
    for _ in range(60):
        time.sleep(1)
        samples.append(sum(number_in(f"/proc/{pid}/status", "RssAnon:") for pid in pids))
    return median(samples) * 1.024e-3


def run(bench: Bench) -> None:
    bench.section("The flight recorder under a forking load")
    if not (program := load()):
        return
    forks = number_in("/proc/stat", "processes")
    with tempfile.TemporaryDirectory() as folder, running(
            program, "forks", "0", "1000", folder=folder), running(
            CORESIFT, "record", "-q", "--keep", "5s", "--until", RULE, folder=folder) as child:
        time.sleep(5)
        pids, minutes = with_perf(child.pid), []
        for minute in range(MINUTES):
            minutes.append(typical_megabytes(pids))
            print(f"  minute {minute + 1:2}: {minutes[-1]:6.1f} MB with perf's, after "
                  f"{number_in('/proc/stat', 'processes') - forks:,} forks", flush=True)
    bench.expect("the last minute's memory, in % of the second's", 100 * minutes[-1] / minutes[1],
                 most=110)
