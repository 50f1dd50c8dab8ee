"""`report`: how long the page takes to write, how large it is, and how long it takes to draw."""

import random
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

from harness import ROOT, WORK, Bench, made
from recordings import scheduler_trace

VIEWS = ("overview", "timeline&stall=0", "breakdown", "deadlines", "path", "tasks", "cores", "heat")


def write_crowd(out: Path, tasks: int, turns: int, cpus: int = 256) -> None:
    """An ftrace text in which tasks wake, wait and run, each among a few CPUs, so many times."""
    chance = random.Random(1)
    running = list(range(cpus))
    queued = list(range(cpus, 2 * cpus))
    asleep = [list(range(2 * cpus + group, tasks, cpus // 4)) for group in range(cpus // 4)]
    now = 100.0
    with out.open("w") as file:
        for _ in range(tasks * turns):
            cpu = chance.randrange(cpus)
            group = asleep[cpu // 4]
            place = int(len(group) * chance.random() ** 3)
            old, new, woken = running[cpu], queued[cpu], group[place]
            running[cpu], queued[cpu], group[place] = new, woken, old
            now += 1e-5
            head = f"[{cpu:03}] d..2. {now:.6f}:"
            file.write(f" worker-{old}-{old + 1000} {head} sched_switch: prev_comm=worker-{old} "
                       f"prev_pid={old + 1000} prev_prio=120 prev_state=S ==> "
                       f"next_comm=worker-{new} next_pid={new + 1000} next_prio=120\n"
                       f" worker-{new}-{new + 1000} {head} sched_waking: comm=worker-{woken} "
                       f"pid={woken + 1000} prio=120 target_cpu={cpu:03}\n")


def crowd(tasks: int, turns: int = 100) -> Path:
    return made(f"crowd-{tasks}x{turns}.txt", lambda out: write_crowd(out, tasks, turns))


def slowest_view_seconds(page: Path) -> float:
    sys.path.append(str(ROOT / "tests" / "e2e"))
    from browser import chromium  # type: ignore[import]

    with closing(chromium(shutil.which("chromium"), shutil.which("chromedriver"))) as browser:
        seconds = []
        for view in VIEWS:
            start = time.perf_counter()
            browser.open(page, f"view={view}")
            seconds.append(time.perf_counter() - start)
    return max(seconds)


def judge_page(bench: Bench, page: Path) -> None:
    bench.expect("the page, MB", page.stat().st_size / 1e6, most=5)
    if shutil.which("chromedriver"):
        bench.expect("its slowest view, seconds to load and draw", slowest_view_seconds(page),
                     most=2)
    else:
        print("  drawing: skipped, chromedriver is not installed")


def run(bench: Bench) -> None:
    page, trace = WORK / "report.html", scheduler_trace()
    bench.section("The page for a perf.data: 5 M events, 4 CPUs")
    bench.ours("report", "report", trace, "-o", page)
    judge_page(bench, page)

    # These have no peer: perf takes minutes for the first, and cannot read the second.
    for title, wide in (
            ("a perf.data: 5 M events, 256 CPUs", scheduler_trace(cpus=256)),
            ("an ftrace text: 2 M events, 256 CPUs, 10,000 tasks", crowd(10_000))):
        bench.section(f"The page for {title}")
        ours = bench.ours("report", "report", wide, "-o", page)
        bench.expect("coresift report, MB", ours.megabytes, most=256)
        judge_page(bench, page)
