"""`load`, ferret.py and ferret1to2.py on ferret traces."""

import random
from pathlib import Path

from harness import WORK, Bench, made

ORIGINAL_LINES_PER_CPU_SECOND = 186_000
CPUS, THREADS = 8, 48


def write_trace(path: Path, lines: int, version: int) -> None:
    """As many samples as take `lines` lines in version 2."""
    rng = random.Random(1)
    ticks, cpus = [0] * THREADS, [0] * THREADS
    with path.open("w") as out:
        if version == 2:
            out.write(f"I _SC_CLK_TCK 100\nI CPUList {' '.join(map(str, range(CPUS)))}\n")
        for sample in range(lines // (THREADS + 2)):
            for thread in rng.sample(range(THREADS), CPUS):
                ticks[thread] += 1
                cpus[thread] = rng.randrange(CPUS)
            time_us = 1_700_000_000_000_000 + sample * 5000
            prefix, state = ("", "") if version == 2 else ("cpu", " R")
            pairs = " ".join(f"{prefix}{cpu} {rng.randrange(3, 30)}00000" for cpu in range(CPUS))
            threads = [f"{4100 + i} (Job.Worker_{i}){state} 611 {ticks[i]} 40 0 0 {THREADS} 52000 "
                       f"{cpus[i]}" for i in range(THREADS)]
            if version == 2:
                out.write("\nS ".join([f"T {time_us}\nF {pairs}", *threads]) + "\n")
            else:
                out.write(",s ".join([f"{time_us / 1e6:.6f},f {pairs}", *threads]) + "\n")


def trace(millions: int, version: int = 2) -> Path:
    return made(f"ferret-{millions}m-v{version}.data",
                lambda path: write_trace(path, millions * 10**6, version))


def run(bench: Bench) -> None:
    bench.section(f"ferret traces; the original reads {ORIGINAL_LINES_PER_CPU_SECOND:,} lines per "
                  "CPU-second")
    for label, words, lines, times in [
        ("load, 5 M lines", ["load", trace(5).name], 5e6, 20),
        ("ferret.py, 1 M lines", ["compat", "ferret.py", trace(1).name], 1e6, 10),
        ("ferret1to2.py, 1 M lines out", ["compat", "ferret1to2.py", trace(1, 1).name], 1e6, 10),
    ]:
        timing = bench.ours(label, *words, cwd=WORK)
        # GNU time counts in hundredths of a second.
        bench.expect("lines per CPU-second", lines / max(timing.cpu_seconds, 0.01),
                     least=times * ORIGINAL_LINES_PER_CPU_SECOND)
