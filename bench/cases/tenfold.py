"""Every command on its usual input, and on ten times as much: of events, tasks or stacks.

The large inputs take up to 7 GB each, so each is removed once it has been measured.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from cases import ctf, ferret, profiles, report, tracedat
from harness import FIXTURES, WORK, Bench, Timing, Word, read_afresh
from recordings import scheduler_trace, stretched

ON_REQUEST = True  # it takes a quarter of an hour

MOST_TIMES = 12

Command = Sequence[Word]
TRACE = "TRACE"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def timed(bench: Bench, label: str, words: Command, trace: Path) -> Timing:
    read_afresh(trace)
    return bench.ours(label, *(trace if word == TRACE else word for word in words))


def compare(bench: Bench, title: str, trace_of: Callable[[int], Path],
            commands: dict[str, Command]) -> None:
    bench.section(f"Ten times {title}")
    traces = {scale: trace_of(scale) for scale in (1, 10)}
    for label, words in commands.items():
        usual, large = (timed(bench, f"{label}, x{scale}", words, trace)
                        for scale, trace in traces.items())
        bench.expect(f"{label}, times as long", large.seconds / usual.seconds, most=MOST_TIMES)
    remove(traces[10])


def plain(*names: str) -> dict[str, Command]:
    return {name: [*name.split(), TRACE] for name in names}


def scheduler_commands(out: Path) -> dict[str, Command]:
    (out / "rules").write_text("tasks.wait_max < 1000s\n")
    targets: dict[str, Word] = {"perfetto": "-", "cdict": "-", "parquet": out / "tree"}
    exports: dict[str, Command] = {
        f"export --as {form}": ["export", TRACE, "--as", form, "-o", target]
        for form, target in targets.items()}
    return {**plain("info", "cpus", "tasks", "summary", "why", "events"),
            "diff": ["diff", TRACE, TRACE],
            "check": ["check", TRACE, "--rules", out / "rules"],
            "report": ["report", TRACE, "-o", out / "page.html"],
            **exports}


def profile_commands(*forms: str) -> dict[str, Command]:
    symbols = profiles.symbol_options()
    return {f"profile --format {form}": ["profile", TRACE, "--format", form, *symbols]
            for form in forms}


def run(bench: Bench) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        commands = scheduler_commands(Path(folder))
        compare(bench, "5 M scheduler events of 9,000 tasks",
                lambda scale: scheduler_trace(5 * scale), commands)
        commands = {name: commands[name] for name in ("tasks", "summary", "why", "diff", "report")}
        compare(bench, "2 M lines of ftrace text, for the same 10,000 tasks on 256 CPUs",
                lambda scale: report.crowd(10_000, 100 * scale), commands)
        compare(bench, "those lines, and those tasks too",
                lambda scale: report.crowd(10_000 * scale), commands)
    for name, command in ("kvm-a", "kvm"), ("syscalls", "latency"):
        compare(bench, f"5 M events for {command}",
                lambda scale: stretched(FIXTURES / f"{name}.data.zst", 5 * scale),
                plain(command, "summary"))
    compare(bench, "5 M samples", lambda scale: stretched(profiles.SOURCE, 5 * scale),
            profile_commands("text", "svg"))
    compare(bench, "250,000 different stacks", lambda scale: profiles.scattered(250_000 * scale),
            profile_commands("text", "folded", "svg"))
    compare(bench, "3 M LTTng events", lambda scale: ctf.lttng_trace(3 * scale), plain("tasks"))
    compare(bench, "2 M events in a trace.dat", lambda scale: tracedat.plain_trace(2 * scale),
            plain("tasks"))
    compare(bench, "1 M ferret lines", ferret.trace, plain("load"))
