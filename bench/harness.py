"""Times commands beside their peers, and prints each comparison with its target."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
CORESIFT = ROOT / "build" / "coresift"
EXAMPLES = ROOT / "examples"
LATE_AUDIO = EXAMPLES / "late-audio.data.zst"
FIXTURES = ROOT / "tests" / "fixtures"
WORK = ROOT / "build" / "bench"

Word = Union[str, Path]


@dataclass
class Timing:
    label: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def unzstd(path: Path) -> bytes:
    return subprocess.run(["zstd", "-dcfq", path], check=True, stdout=subprocess.PIPE).stdout


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A large input in build/bench, a file or a folder. `make` writes it the first time."""
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            make(Path(folder) / name)
            (Path(folder) / name).rename(path)
    return path


def read_afresh(*paths: Path) -> None:
    """Has the page cache hold these files or folders as one plain read from disk leaves them.

    Otherwise a time would depend on what came before: a virtual machine may drop an idle file, or
    parts of it, and what is then read again may come in single pages, which are slow to map.
    """
    os.sync()
    for path in paths:
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                subprocess.run(["cat"], stdin=opened, stdout=subprocess.DEVNULL, check=True)


def run_once(label: str, command: Sequence[Word], cwd: Optional[Path]) -> Timing:
    # GNU time measures, since a child of this process would inherit its peak memory.
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        done = subprocess.run(["time", "-o", report.name, "-f", "%U %S %M", *command], cwd=cwd,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{label} failed: {done.stderr.decode(errors='replace')[-500:]}")
        user, system, kilobytes = map(float, report.read().split())
    return Timing(label, seconds, user + system, kilobytes * 1.024e-3)


def median_of(runs: Sequence[Timing]) -> Timing:
    return Timing(runs[0].label, statistics.median(run.seconds for run in runs),
                  statistics.median(run.cpu_seconds for run in runs),
                  statistics.median(run.megabytes for run in runs))


def key_of(command: Sequence[Word], cwd: Optional[Path] = None) -> str:
    return repr((tuple(command), cwd))


class Bench:
    def __init__(self) -> None:
        self.missed: list[str] = []
        self.timings: dict[str, Timing] = {}

    def section(self, title: str) -> None:
        print(f"\n{title}", flush=True)

    def alternate(self, *commands: Sequence[Word]) -> None:
        """Times the commands in turn, so that a busy spell of the machine touches all alike: seven
        rounds, or at least three if they take over half a minute. `time` then reports these."""
        runs: dict[str, list[Timing]] = {key_of(command): [] for command in commands}
        start, rounds = time.perf_counter(), 0
        while rounds < 3 or (rounds < 7 and time.perf_counter() - start < 30):
            rounds += 1
            for command in commands:
                with suppress(RuntimeError):  # `time` tries again, and says why it fails
                    runs[key_of(command)].append(run_once("", command, None))
        self.timings.update({key: median_of(each) for key, each in runs.items()
                             if len(each) == rounds})

    def time(self, label: str, *command: Word, cwd: Optional[Path] = None) -> Timing:
        """The median of several runs: up to nine, and as many as start within six seconds."""
        key = key_of(command, cwd)
        if key not in self.timings:
            runs: list[Timing] = []
            while len(runs) < 9 and sum(run.seconds for run in runs) < 6:
                runs.append(run_once(label, command, cwd))
            self.timings[key] = median_of(runs)
        timing = replace(self.timings[key], label=label)
        print(f"  {label:<44}{timing.seconds:8.3f} s{timing.cpu_seconds:8.2f} s CPU"
              f"{timing.megabytes:8.1f} MB", flush=True)
        return timing

    def ours(self, label: str, *arguments: Word, cwd: Optional[Path] = None) -> Timing:
        return self.time(f"coresift {label}", CORESIFT, *arguments, cwd=cwd)

    def peer(self, label: str, *command: Word, cwd: Optional[Path] = None) -> Optional[Timing]:
        """None, and says so, where the peer is not installed or cannot run."""
        try:
            if shutil.which(command[0]):
                return self.time(label, *command, cwd=cwd)
            print(f"  {label}: skipped, {command[0]} is not installed")
        except RuntimeError as error:
            print(f"  skipped, {error}")
        return None

    def expect(self, what: str, value: float, least: Optional[float] = None,
               most: Optional[float] = None) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bound = f"at least {least:,g}" if least is not None else f"at most {most:,g}"
        print(f"  -> {what}: {value:,.{0 if value >= 1000 else 1 if value >= 1 else 2}f} "
              f"({bound}{'' if met else ': MISSED'})")
        if not met:
            self.missed.append(what)

    def faster(self, ours: Timing, peer: Optional[Timing], times: float,
               megabytes: Optional[float] = None) -> None:
        if peer:
            self.expect(f"{ours.label}, times as fast as {peer.label}",
                        peer.seconds / ours.seconds, least=times)
        if megabytes:
            self.expect(f"{ours.label}, MB", ours.megabytes, most=megabytes)
