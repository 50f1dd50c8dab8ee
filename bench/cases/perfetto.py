"""`tasks` on a Perfetto trace, beside Perfetto's trace processor; and `sql`, beside perf.

TRACE_PROCESSOR is the command that loads a trace, whose path is added to it.
"""

import os
import random
import shlex
import sys
from pathlib import Path

from harness import ROOT, Bench, made
from recordings import scheduler_trace

sys.path.append(str(ROOT / "tests" / "e2e"))
from perfetto_writer import bundle, compact, switch, varint, waking  # noqa: E402

CPUS, ROUNDS, LAP_NS, START_NS = 8, 333, 200_000_000, 0x7f << 42


def lap_of(cpu: int, is_compact: bool) -> bytes:
    """A bundle in which some of the CPU's 50 tasks are woken, run and sleep in turn."""
    rng = random.Random(cpu)
    step_ns = LAP_NS // ROUNDS
    turns = [(START_NS + i * step_ns + rng.randrange(step_ns // 2) * bool(i),
              1000 + 50 * cpu + rng.randrange(50)) for i in range(ROUNDS)]
    if is_compact:
        return bytes(bundle(cpu, compact(
            [row for at, tid in turns for row in ((at + 5000, 0, tid), (at + 25000, 1, 0))],
            [(at, tid, cpu) for at, tid in turns])))
    return bytes(bundle(cpu, *(event for at, tid in turns for event in (
        waking(at, 0, tid, cpu), switch(at + 5000, 0, 0, tid), switch(at + 25000, tid, 1, 0)))))


def write_trace(out: Path, events: int, is_compact: bool) -> None:
    """Each lap is the first with other last bytes in its times; no other number has those."""
    laps = b"".join(lap_of(cpu, is_compact) for cpu in range(CPUS))
    with open(out, "wb") as file:
        for lap in range(-(-events // (3 * ROUNDS * CPUS))):
            file.write(laps.replace(varint(START_NS)[4:], varint(START_NS + (lap << 28))[4:]))


def run(bench: Bench) -> None:
    processor = shlex.split(os.environ.get("TRACE_PROCESSOR", "trace_processor_shell -q /dev/null"))
    for form in "compact", "plain":
        trace = made(f"sched-5m-{form}.pftrace",
                     lambda out: write_trace(out, 5_000_000, form == "compact"))
        bench.section(f"A Perfetto trace of 5 M events: {form}")
        peer = bench.peer("the trace processor's loading", *processor, trace)
        bench.faster(bench.ours("tasks", "tasks", trace), peer, times=10, megabytes=64)

    trace = scheduler_trace(millions=5)
    bench.section("SQL on a perf.data of 5 M events")
    peer = bench.peer("perf sched latency", "perf", "sched", "latency", "-i", trace)
    count = "SELECT cpu, event, count(*) FROM events GROUP BY 1, 2"
    bench.faster(bench.ours("sql, a grouped count", "sql", count, trace), peer, times=1,
                 megabytes=64)
