"""Runs the program as a user would. CORESIFT names the binary; ./dev test sets it."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
BINARY = os.environ.get("CORESIFT", str(ROOT / "build" / "coresift"))

# Two runs of one workload. In the second, `audio` (tid 250) shares CPU 2 with two hogs.
BEFORE = EXAMPLES / "before.data.zst"
LATE_AUDIO = EXAMPLES / "late-audio.data.zst"

US, MS, S = 10**3, 10**6, 10**9
SANITIZER_STATUS = 99
ENVIRONMENT = {
    **{k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")},
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
}


def run(*args, status=0, input=None, env=None, **options):
    """Runs coresift, and checks its exit status: one, or any of a tuple.

    `out` and `err` of the result are its output as text, which must be valid UTF-8.
    """
    options = {"stdout": subprocess.PIPE, "timeout": 120, **options}
    if input is None:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([BINARY, *map(str, args)], input=input, stderr=subprocess.PIPE,
                          env={**ENVIRONMENT, **(env or {})}, **options)
    done.err = done.stderr.decode()
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.err
    if done.stdout is not None and b"\0" not in done.stdout:
        done.out = done.stdout.decode()
    return done


def command_names():
    return re.findall(r"^  (\w+)  ", run("--help").out, re.MULTILINE)


def tables(*args, **options):
    """The tables of a command, from its JSON."""
    return json.loads(run(*args, "--format", "json", **options).out)


def by(key, rows):
    """Rows by a column that identifies them."""
    found = {row[key]: row for row in rows}
    assert len(found) == len(rows), f"{key} does not identify the rows"
    return found


def pick(row, *columns):
    return tuple(row[column] for column in columns)


def ran(task):
    """A task's time in slices that have both ends in the trace."""
    return task["run_ns"] - task["run_edge_ns"]


def anomalies(*args, **options):
    return {row["kind"]: row["count"] for row in tables("info", *args, **options)["anomalies"]}


def read_csv(path):
    with open(path, newline="", encoding="utf-8", errors="replace") as file:
        return list(csv.DictReader(file))


def unzstd(path):
    """The content of a file, unpacked if it is compressed."""
    return subprocess.run(["zstd", "-dcfq", path], check=True, stdout=subprocess.PIPE).stdout


def folder_fixture(name, folder):
    """Unpacks NAME.tar.zst below `folder`, and returns where."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder / name], check=True,
                   input=unzstd(FIXTURES / f"{name}.tar.zst"))
    return folder / name


def lttng_fixture(name, folder):
    """The session lttng-kernel, lttng-discarded or lttng-ust."""
    return folder_fixture(name, folder)


def shared(relative):
    """A path in the reference material beside the checkout; skips the test without it."""
    if not (SHARED / relative).exists():
        pytest.skip("needs the reference material in ../shared")
    return SHARED / relative


def public_counts(*formats):
    """Parameters (path, events) for the public files of some formats, or one that skips."""
    listing = SHARED / "public" / "counts.tsv"
    if not listing.exists():
        reason = "needs the reference material in ../shared"
        return [pytest.param(None, None, marks=pytest.mark.skip(reason=reason))]
    rows = [line.split("\t") for line in listing.read_text().splitlines()]
    return [pytest.param(listing.parent / row[0], int(row[2]), id=row[0])
            for row in rows if row[1] in formats]


def tool(name):
    """The path of another program; skips the test without it."""
    return shutil.which(name) or pytest.skip(f"needs {name}")


def assert_survives_cuts(content, path, offsets, command="info"):
    """A file cut at any offset gives its intact part, or one clear refusal."""
    for offset in offsets:
        path.write_bytes(content[:offset])
        done = run(command, path, "--format", "json", status=(0, 1))
        if done.returncode:
            assert done.err.count("error:") == 1 and str(path) in done.err, offset
        else:
            assert json.loads(done.out), offset
