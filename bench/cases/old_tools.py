"""The drop-ins for perfwhiz, delta_processor, wrstat and events_per_cpu.py, on 1 M rows each."""

import random
import shutil
import subprocess
import zlib
from pathlib import Path
from typing import Optional

from cases.ctf import lttng_trace
from harness import CORESIFT, FIXTURES, WORK, Bench, Word, made
from recordings import stretched

ROWS = 10**6
LOOP = ["kvm_exit", "sys_exit_ppoll", "sys_enter_pread64", "sys_exit_pread64", "kvm_entry"]
OUT = WORK / "old-tools"


def write_events(path: Path, as_script: bool) -> None:
    rng, time_us = random.Random(1), 8_000_000_000
    with path.open("w") as out:
        out.write("" if as_script else "tstamp,entry\n")
        for row in range(ROWS):
            time_us += rng.randrange(1, 900)
            time, name = f"{time_us // 10**6}.{time_us % 10**6:06}", LOOP[row % len(LOOP)]
            rest = {"kvm_exit": "kvm:kvm_exit: reason IO_INSTRUCTION rip 0x1 info 0 0",
                    "kvm_entry": "kvm:kvm_entry: vcpu 0"}.get(name, f"syscalls:{name}: 0x1")
            out.write(f"  qemu-kvm  7312 [002]  {time}: {rest}\n" if as_script
                      else f"{time},{name}\n")


def write_test_directory(path: Path) -> None:
    """A thousand symbols in each of a thousand applications, on two CPUs."""
    rng = random.Random(1)
    (path / "samples").mkdir(parents=True)
    (path / "wrstat.config").write_text("modules oprofile\noprofile_app_filter app1 app2\n")
    with (path / "samples/oprofile").open("w") as out:
        out.write("samples  %        samples  %        app name                 symbol name\n")
        for row in range(ROWS):
            out.write(f"{rng.randrange(999):<8} 0.0001   {rng.randrange(999):<8} 0.0001   "
                      f"app{row // 1000:<21} function_{row % 1000}\n")


def cdict_rows(path: Path) -> int:
    """From the header of the first column, which follows its name."""
    head = zlib.decompressobj().decompress(path.read_bytes()[:4096], 64)
    return int.from_bytes(head[head.index(b"\xdd") + 1:][:4], "big")


def measure(bench: Bench, original: int, *words: Word, rows: int = ROWS, times: int = 10,
            label: Optional[str] = None) -> None:
    timing = bench.ours(label or " ".join(map(str, words[:2])), "compat", *words, cwd=OUT)
    # GNU time counts in hundredths of a second.
    bench.expect(f"{timing.label}, rows per CPU-second; the original has {original:,}",
                 rows / max(timing.cpu_seconds, 0.01), least=times * original)


def run_perfwhiz(bench: Bench) -> None:
    bench.section("perfwhiz: 1 M rows; zlib is the limit where the target is 4 times")
    trace = stretched(FIXTURES / "kvm-a.data.zst", 3)
    capture: list[Word] = ["perfcap", "--switches", "--use-perf-data", trace]
    subprocess.run([CORESIFT, "compat", *capture], cwd=OUT, check=True, stderr=subprocess.DEVNULL)
    rows = cdict_rows(OUT / "perf.cdict")
    measure(bench, 26_000, *capture, rows=rows)
    measure(bench, 26_000, "perfmap", "--convert", "new", "perf", rows=rows)
    measure(bench, 375_000, "perfmap", "--list", "perf", rows=rows, times=4)
    for flag in ("--successors-of=0", "--task=.*"):
        measure(bench, 375_000, "perfmap", flag, "--headless", "perf", rows=rows, times=4)
    measure(bench, 375_000, "perfmap", "--heatmaps", "-t.*", "--headless", "perf", rows=rows,
            times=4)


def run_delta(bench: Bench) -> None:
    bench.section("delta_processor: 1 M rows")
    events = made("delta-1m.csv", lambda path: write_events(path, False))
    (OUT / "conf").write_text(f"[Native]\nskim_native = {'|'.join(LOOP)}\n"
                              f"order = {'|'.join(LOOP[:-1])}\n")
    for flag in ("--per_metric=False", "--per_metric=True", "--mode=1"):
        measure(bench, 64_000, "delta_processor", flag, "-cconf", "-o.", "-i", events)
    # The driver prefers the CSV that it has written, unless it is given a file.
    script = OUT / "script.data"
    script.symlink_to(made("delta-1m.txt", lambda path: write_events(path, True)))
    timing = bench.time("coresift perf_script_processor", "env", "DELTA_PROCESSOR_CONF=conf",
                        CORESIFT, "compat", "perf_script_processor", "-p", script, cwd=OUT)
    bench.expect(f"{timing.label}, rows per CPU-second; the original has 64,000",
                 ROWS / max(timing.cpu_seconds, 0.01), least=640_000)


def run(bench: Bench) -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    run_perfwhiz(bench)
    run_delta(bench)
    bench.section("wrstat and events_per_cpu.py: 1 M rows")
    for name in ("wrstat-parser.py", "wrstat-graph.py"):
        measure(bench, 4_700, name, made("wrstat-1m", write_test_directory), label=name)
    measure(bench, 99_000, "events_per_cpu.py", lttng_trace(1), label="events_per_cpu.py")
    shutil.rmtree(OUT)
