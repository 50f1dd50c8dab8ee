"""Real programs, recorded with no options and read elsewhere: the planted cause is named first,
and a healthy twin gets no finding."""

import os
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from live import cgroup, compile_c, inside
from support import FIXTURES, MS, by, run, tables, tool

SOURCES = FIXTURES / "live"
CANNOT = 77  # a program's exit status if this machine does not allow its scenario
ATTEMPTS = 3
CPUS = sorted(os.sched_getaffinity(0))

# What other programs on the machine, or its host, can truly do to a healthy one.
FROM_OUTSIDE = {"starved", "long_wait", "still_waiting", "realtime_hog", "disk_wait", "slow_io",
                "slow_syscall", "long_blocked", "long_interrupt", "saturated_cpu", "lost_events"}


@pytest.fixture(scope="module")
def service(real_perf, tmp_path_factory):
    return compile_c((SOURCES / "service.c").read_text(),
                     tmp_path_factory.mktemp("live") / "service", "-O1")


def record(folder, command, quota_us, period_us, is_realtime):
    """Returns the tables of a recording. A cgroup of the greatest weight keeps other programs out
    of the command's way."""
    with nullcontext() if is_realtime else cgroup(
            "cpu", {"cpu.shares": "262144", "cpu.cfs_period_us": str(period_us),
                    "cpu.cfs_quota_us": str(quota_us or -1)},
            {"cpu.weight": "10000", "cpu.max": f"{quota_us or 'max'} {period_us}"}) as favoured:
        done = run("record", "-q", "--exit-status", "--",
                   *(inside(favoured, *command) if favoured else command),
                   cwd=folder, status=(0, CANNOT))
    if done.returncode:
        pytest.skip(f"needs more of this machine: {done.err}")
    alone = folder / "elsewhere"
    alone.mkdir()
    shutil.move(folder / "perf.data", alone)
    return Recording(alone)


class Recording:
    def __init__(self, folder):
        self.folder = folder
        self.tasks = by("task_id", tables("tasks", cwd=folder)["tasks"])
        summary = tables("summary", cwd=folder)
        [self.trace] = summary["trace"]
        self.findings = []
        for row in summary["findings"]:
            victim, culprit = (self.tasks.get(row[key], {})
                               for key in ("task_id", "culprit_task_id"))
            is_outside = row["kind"] in FROM_OUTSIDE and not culprit.get("subject")
            if victim.get("subject") and not is_outside:
                self.findings.append(
                    {**row, "names": (row["kind"], victim["name"], culprit.get("name"))})

    def shows(self, names):
        """Whether the first finding about the command has this kind, victim and culprit."""
        if not names:
            return not self.findings
        return bool(self.findings) and self.findings[0]["names"] == names and bool(
            self.findings[0]["remedy"])

    def disturbance(self, needs_idle_cpu):
        """What the rest of the machine did to the command, if that was enough to matter."""
        if self.trace["lost_events"]:
            return "events were lost"
        own = {task_id for task_id, task in self.tasks.items() if task["subject"]}
        others_ns = sum(task["run_ns"] or 0 for task in self.tasks.values() if not task["subject"])
        if needs_idle_cpu and others_ns > self.trace["duration_ns"] / 5:
            return f"other programs ran for {others_ns // MS} ms"
        for row in tables("breakdown", cwd=self.folder)["breakdown"]:
            is_outside = row["cause"] in ("unknown", "wakeup") or (
                row["cause"] in ("task", "disk", "softirq")
                and row["culprit_task_id"] not in {None, *own})
            if row["task_id"] in own and is_outside and (
                    row["max_ns"] > 10 * MS or row["duration_ns"] > self.trace["duration_ns"] / 20):
                return (f"{row['name']} lost {row['duration_ns'] // MS} ms to "
                        f"{row['culprit'] or row['cause']}")
        return None


def assert_diagnosis(folder, command, health, *names, quota_us=None, period_us=100000,
                     is_realtime=False):
    """`names` are the kind, the victim and the culprit for a sick command.

    A hypervisor can spoil one recording unseen, so it takes two wrong ones that nothing disturbed
    to fail.
    """
    wrong, disturbances = [], []
    for _ in range(ATTEMPTS):
        recording = record(folder, command, quota_us, period_us, is_realtime)
        try:
            if recording.shows(names if health == "sick" else None):
                return
            disturbance = recording.disturbance(needs_idle_cpu="confined" in names)
        finally:
            shutil.rmtree(recording.folder)
        if disturbance:
            disturbances.append(disturbance)
        else:
            wrong.append([row["text"] for row in recording.findings])
        assert len(wrong) < 2, wrong
    pytest.skip(f"needs a quieter machine: {'; '.join(disturbances)}")


twins = pytest.mark.parametrize("health", ["sick", "healthy"])


@twins
@pytest.mark.parametrize("lock", ["mutex", "rwlock", "pi", "flock"])
def test_a_lock(service, lock, health, tmp_path):
    assert_diagnosis(tmp_path, [service, lock, health, tmp_path], health,
                     "lock_contention", "frontend", "flusher")


@twins
def test_an_inversion(service, health, tmp_path):
    assert_diagnosis(tmp_path, [service, "inversion", health, tmp_path], health,
                     "priority_inversion", "control", "planner", is_realtime=True)


@twins
@pytest.mark.parametrize("period_us", [100000, 25000])
def test_a_quota(service, period_us, health, tmp_path):
    assert_diagnosis(tmp_path, [service, "quota", health, tmp_path], health,
                     "throttled", "api", None, period_us=period_us, quota_us=period_us * 3 // 10)


def needs_disk(folder):
    if subprocess.check_output(["stat", "-fc%T", folder]).strip() in (b"tmpfs", b"overlayfs"):
        pytest.skip("needs a temporary folder on a disk")


@twins
def test_a_memory_limit(service, health, tmp_path):
    needs_disk(tmp_path)
    with open(tmp_path / "index", "wb") as index:
        index.write(b"x" * (48 << 20))
        os.fsync(index)
    limit = "12M" if health == "sick" else "200M"
    with cgroup("memory", {"memory.limit_in_bytes": limit}, {"memory.max": limit}) as folder:
        assert_diagnosis(tmp_path, inside(folder, service, "memory", health, tmp_path), health,
                         "memory_pressure", "search", None)


@twins
def test_a_disk(service, health, tmp_path):
    needs_disk(tmp_path)
    assert_diagnosis(tmp_path, [service, "disk", health, tmp_path], health,
                     "disk_wait", "ledger", "archiver")


@twins
def test_softirqs(service, health, tmp_path):
    if len(CPUS) < 2 or CPUS[-1] > 31:
        pytest.skip("needs from 2 to 32 CPUs")
    # The loopback device of a network namespace of its own.
    steer = (f"mount -t sysfs sysfs /sys && {tool('ip')} link set lo up && "
             f"echo {1 << CPUS[-1]:x} > /sys/class/net/lo/queues/rx-0/rps_cpus || exit {CANNOT}; "
             'exec "$@"')
    assert_diagnosis(tmp_path, [tool("unshare"), "-nm", "sh", "-c", steer, "sh", service,
                                "softirq", health, tmp_path], health,
                     "interrupt_load", "render", "replicator")


@twins
def test_a_pool_on_one_cpu(service, health, tmp_path):
    if len(CPUS) < 2:
        pytest.skip("needs a second CPU")
    assert_diagnosis(tmp_path, [service, "pool", health, tmp_path], health,
                     "confined", "resizer", None)


@twins
def test_cpp_workers_wait_for_a_mutex_and_not_for_their_jobs(real_perf, health, tmp_path):
    subprocess.run([tool("g++"), "-O1", "-pthread", SOURCES / "pool.cpp", "-o", tmp_path / "pool"],
                   check=True)
    assert_diagnosis(tmp_path, [tmp_path / "pool", health], health,
                     "lock_contention", "worker", "reloader")


@twins
def test_pythons_interpreter_lock(real_perf, health, tmp_path):
    assert_diagnosis(tmp_path, [sys.executable, SOURCES / "interpreter.py", health], health,
                     "lock_contention", "handler", "cruncher")


@twins
def test_an_event_loop_of_node(real_perf, health, tmp_path):
    assert_diagnosis(tmp_path, [tool("node"), SOURCES / "event_loop.js", health], health,
                     "busy_stretch", "node", None)


def test_a_parallel_build_is_healthy(real_perf, tmp_path):
    (tmp_path / "Makefile").write_text(
        ".PHONY: all\nall: a.o b.o c.o d.o e.o f.o g.o h.o\n"
        f"%.o:\n\t@{tool('cc')} -O2 -c {SOURCES / 'service.c'} -o $@\n")
    assert_diagnosis(tmp_path, [tool("make"), "-s", f"-j{2 * len(CPUS)}"], "healthy")


def test_a_pipeline_is_healthy(real_perf, tmp_path):
    pipeline = "seq 2000000 | tr 0-9 a-j | gzip -1 | gzip -d | wc -l > /dev/null"
    assert_diagnosis(tmp_path, ["sh", "-c", pipeline], "healthy")
