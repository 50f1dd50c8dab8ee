"""For tests that record this machine, and for looking inside what `record` writes."""

import os
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import tool

CGROUPS = Path("/sys/fs/cgroup")
MACHINE_FEATURE = 250
UNLIMITED = 2**63 - 1
COUNTERS = ("at_ns periods throttled_periods throttled_ns memory_max_hits memory_high_hits "
            "oom_kills cpu_pressure_ns memory_pressure_ns io_pressure_ns")
TABLES = {
    "machine": "subject_pid subject_cgroup recorder_pid perf_pid rt_runtime_ns rt_period_ns "
               "isolated_cpus has_only_blocking_syscalls in_pid_namespace cut_short_by",
    "tasks": "tid pid parent_pid seen_ns name command cgroup memory_cgroup affinity "
             "affinity_since_ns policy rt_priority nice",
    "cgroups": "path cpu_quota_ns cpu_period_ns memory_max_bytes memory_high_bytes "
               + " ".join(f"{name}_before {name}_after" for name in COUNTERS.split()) + " is_v1",
    "cpus": "cpu package core node capacity",
    "vm_threads": "tid name vm",
    "binaries": "path build_id is_stripped symbol_count",
    "symbols": "start size name",
}


def stored_section(content):
    """The offset and the size of the description of the machine, which is the last feature."""
    data_offset, data_size = struct.unpack_from("=QQ", content, 40)
    bits = int.from_bytes(content[72:104], "little")
    assert bits >> MACHINE_FEATURE == 1
    return struct.unpack_from("=QQ", content,
                              data_offset + data_size + 16 * (bin(bits).count("1") - 1))


def stored(path):
    """What `record` has stored, read as docs/formats/perf-data.md describes it."""
    content = Path(path).read_bytes()
    at = stored_section(content)[0]

    def take(form):
        nonlocal at
        at += struct.calcsize(form)
        return struct.unpack_from(form, content, at - struct.calcsize(form))[0]

    def value():
        form = take("B")
        if form == 2:
            return take(f"{take('<I')}s").decode(errors="replace")
        return take("<q") if form else None

    assert take("8s") == b"coresift"
    found = {}
    for table, fields in TABLES.items():
        rows, count = take("<I"), take("<I")
        found[table] = [dict(zip(fields.split(), [value() for _ in range(count)]))
                        for _ in range(rows)]
    return SimpleNamespace(**found.pop("machine")[0], **found)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def compile_c(source, path, *flags):
    subprocess.run([tool("cc"), "-xc", "-", "-o", path, "-pthread", *flags], input=source.encode(),
                   check=True)
    return path


def perf_script(path, *options):
    """The lines of a file's events, by a perf that finds no fault with it."""
    done = subprocess.run([tool("perf"), "script", "-i", path, "-G", *options],
                          capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@contextmanager
def cgroup(controller, v1, v2):
    """A cgroup with the limits of this machine's version; yields its folder."""
    is_v1 = (CGROUPS / controller / "tasks").exists()
    folder = CGROUPS / (controller if is_v1 else "") / f"coresift-test-{os.getpid()}"
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("needs the right to make a cgroup")
    try:
        for name, value in (v1 if is_v1 else v2).items():
            if not (folder / name).exists():
                pytest.skip(f"needs the {controller} controller")
            (folder / name).write_text(value)
        yield folder
    finally:
        # The last of a command's threads may still be on its way out.
        for _ in range(200):
            if not (folder / "cgroup.procs").read_text():
                break
            time.sleep(0.05)
        folder.rmdir()


def inside(folder, *command):
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder, *command]
