"""The main jobs beside their peers, in runs that alternate. It ends with the table for the docs."""

import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from cases.ctf import lttng_trace
from harness import CORESIFT, FIXTURES, WORK, Bench, Word, made, read_afresh
from recordings import scheduler_trace, stretched


@dataclass
class Job:
    arguments: Sequence[Word]
    times: float  # the least speed that is aimed at, with the peer's as 1
    megabytes: float = 64


def output_of(name: str, *command: Word) -> Optional[Path]:
    def write(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)

    return made(name, write) if shutil.which(command[0]) else None


def write_sleepers(out: Path, tasks: int, cpus: int) -> None:
    """An ftrace text of 3 M events, in which any sleeping task may be woken next, on any CPU."""
    chance = random.Random(1)
    running, asleep = list(range(1000, 1000 + cpus)), list(range(1000 + cpus, 1000 + tasks))
    with out.open("w") as file:
        for turn in range(1_500_000):
            cpu, place = chance.randrange(cpus), chance.randrange(len(asleep))
            old, new = running[cpu], asleep[place]
            running[cpu], asleep[place] = new, old
            head, now = f"          worker-{old} [{cpu:03}] d..2.", 100 + turn * 4e-6
            file.write(f"{head} {now:.6f}: sched_waking: comm=worker pid={new} prio=120 "
                       f"target_cpu={cpu:03}\n"
                       f"{head} {now + 2e-6:.6f}: sched_switch: prev_comm=worker prev_pid={old} "
                       f"prev_prio=120 prev_state=S ==> next_comm=worker next_pid={new} "
                       "next_prio=120\n")


def sleepers(tasks: int, cpus: int) -> Path:
    return made(f"sleepers-{tasks}-{cpus}.txt", lambda out: write_sleepers(out, tasks, cpus))


def race(bench: Bench, source: str, label: str, peer: Sequence[Word], *jobs: Job) -> list[str]:
    """Returns a row of the table for each job."""
    bench.section(f"{source}, beside {label}")
    commands: list[Sequence[Word]] = [peer]
    for job in jobs:
        commands += [[CORESIFT, *job.arguments], [CORESIFT, *job.arguments, "--jobs", "1"]]
    read_afresh(*{word for command in commands for word in command
                  if isinstance(word, Path) and word.parent == WORK and word.exists()})
    bench.alternate(*commands)
    theirs = bench.peer(label, *peer)
    rows = []
    for job in jobs:
        name = job.arguments[0]
        ours = bench.ours(f"{name}, {source}", *job.arguments)
        alone = bench.ours(f"{name} --jobs 1", *job.arguments, "--jobs", "1")
        bench.faster(ours, theirs, times=job.times, megabytes=job.megabytes)
        if theirs:
            rows.append(f"| `{name}` | {source} | {ours.seconds:.2f} s | {alone.seconds:.2f} s | "
                        f"{ours.megabytes:.0f} MB | {label} | {theirs.seconds:.2f} s | "
                        f"{theirs.seconds / ours.seconds:.2g} | {job.times:.2g} |")
    return rows


def run(bench: Bench) -> None:
    trace, short = scheduler_trace(), scheduler_trace(millions=2)
    kvm, calls = (stretched(FIXTURES / f"{name}.data.zst", 5) for name in ("kvm-a", "syscalls"))
    lttng, crowd = lttng_trace(3), sleepers(10_000, 256)
    rows = race(bench, "perf.data, 5 M events", "`perf sched latency`",
                ["perf", "sched", "-i", trace, "latency"],
                Job(["tasks", trace], 12), Job(["summary", trace], 5),
                Job(["report", trace, "-o", WORK / "report.html"], 3, megabytes=256))
    rows += race(bench, "the same", "`cat`", ["cat", trace], Job(["tasks", trace], 1 / 2))
    if text := output_of("before-2m.perf.txt", "perf", "script", "-i", short):
        rows += race(bench, "text, 2 M events", "`perf script`, writing it",
                     ["perf", "script", "-i", short], Job(["tasks", text], 20))
    rows += race(bench, "LTTng, 3 M events", "babeltrace2's dummy sink",
                 ["babeltrace2", lttng, "-o", "dummy"], Job(["tasks", lttng], 20))
    rows += race(bench, "5 M KVM events", "`perf kvm stat report`",
                 ["perf", "kvm", "-i", kvm, "stat", "report"], Job(["kvm", kvm], 8))
    rows += race(bench, "5 M syscall events", "`perf trace -s`",
                 ["perf", "trace", "-i", calls, "-s"], Job(["latency", calls], 8))
    for source, plain in ("perf.data.zst, 5 M events", trace), ("text.zst, 2 M events", text):
        if plain and (packed := output_of(f"{plain.name}.zst", "zstd", "-c", plain)):
            rows += race(bench, source, "`zstd -dc`", ["zstd", "-dc", packed],
                         Job(["tasks", packed], 1 / 1.2))
    rows += race(bench, "text, 3 M events, 10,000 tasks on 256 CPUs", "itself, for 10 tasks on 4",
                 [CORESIFT, "summary", sleepers(10, 4)],
                 Job(["summary", crowd], 1 / 2.5, megabytes=128))

    bench.section("The page for 10,000 tasks on 256 CPUs")
    page = bench.ours("report", "report", crowd, "-o", WORK / "report.html")
    bench.expect("the page for 10,000 tasks, seconds", page.seconds, most=5)
    bench.expect("the page for 10,000 tasks, MB", page.megabytes, most=256)

    bench.section("| Command | Input | Time | On one thread | Memory | Peer | Its time | "
                  "Times as fast | Target |\n|---|---|--:|--:|--:|---|--:|--:|--:|")
    print("\n".join(rows))
