"""Runs the drop-ins and their cases, and reads and writes cdicts."""

import os
import re
import shutil
import subprocess
import zlib

import msgpack
import pytest
from support import BINARY, ENVIRONMENT, SHARED, run, tool, unzstd

PAGE_VIEWS = (".tasks.csv", ".exits.csv", ".coremap.csv", ".points.csv", ".info")
COLUMNS = "event cpu usecs pid task_name duration next_pid next_comm".split()
SWITCH, SLEEP = "sched__sched_switch", "sched__sched_stat_sleep"


def old(folder, *words, **options):
    """Runs a drop-in in a folder."""
    return run("compat", *words, cwd=folder, **options)


def play_case(case, folder):
    """Runs a case in a copy. Returns that copy, and the folder of what is expected."""
    work, wanted, links = folder / "work", folder / "expected", folder / "links"
    shutil.copytree(case, work)
    subprocess.run(["chmod", "-R", "u+w", work], check=True)
    for packed in list(work.rglob("*.zst")):
        packed.with_suffix("").write_bytes(unzstd(packed))
        packed.unlink()
    for line in (work / "inputs").read_text().splitlines() if (work / "inputs").exists() else []:
        (work / line.split()[0]).symlink_to(SHARED / "corpus" / line.split()[1])
    (work / "expected").rename(wanted)
    links.mkdir()
    for name in re.findall(r"^  (\S+)", run("compat").out, re.M):
        (links / name).symlink_to(os.path.abspath(BINARY))
    environment = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("OS_")}
    done = subprocess.run(["sh", "cmd"], cwd=work, stdin=subprocess.DEVNULL, timeout=120,
                          stdout=subprocess.PIPE,
                          env={**environment, "PATH": f"{links}:{os.environ['PATH']}"})
    (work / "stdout").write_bytes(done.stdout)
    (work / "exit").write_text(f"{done.returncode}\n")
    return work, wanted


def write_cdict(path, rows):
    columns = {name: [row[i] for row in rows] for i, name in enumerate(COLUMNS)}
    path.write_bytes(zlib.compress(msgpack.packb(columns)))


def read_cdict(path):
    columns = msgpack.unpackb(zlib.decompress(path.read_bytes()), unicode_errors="replace")
    return list(zip(*(columns[name] for name in COLUMNS)))


def need_recording(folder, *words):
    """Skips the test unless perf may record the whole machine here."""
    trial = subprocess.run([tool("perf"), "record", "-a", "-N", "-o", folder / "trial", *words,
                            "true"], capture_output=True)
    (folder / "trial").unlink(missing_ok=True)
    if trial.returncode:
        pytest.skip("needs the right to record the whole machine with perf")
