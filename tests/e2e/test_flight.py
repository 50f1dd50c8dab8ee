"""The flight recorder, on this machine."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from fake_host import Machine
from live import compile_c, perf_script, stored
from support import BINARY, ENVIRONMENT, MS, S, anomalies, run, tables

# Naps for 2 ms again and again, but for one long sleep, in a syscall that few programs use, at
# each time that it is given. It prints the time at which each of those ended, and goes on until
# there is a recording.
STALLER = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}
__attribute__((noinline)) void work_between_naps(void) { for (volatile int i = 0; i < 99999; i++); }
static void nap(void) { work_between_naps(); usleep(2000); }
int main(int count, char **times) {
    static sigset_t none;
    double start = now();
    for (int i = 1; i < count; i++) {
        while (now() < start + atof(times[i])) nap();
        sigtimedwait(&none, 0, &(struct timespec){0, 300000000});
        printf("%f\n", now()), fflush(stdout);
    }
    while (access("perf.data", F_OK) && now() < start + 40) nap();
}
"""
RULE = "latency[name=^rt_sigtimedwait$].max > 200ms"


@pytest.fixture
def staller(real_perf, tmp_path):
    return compile_c(STALLER, tmp_path / "staller")


@contextmanager
def start(folder, *words):
    with subprocess.Popen([BINARY, "record", "-q", "--with", "sched", "--duration", "100s",
                           *map(str, words)], cwd=folder, env=ENVIRONMENT, text=True,
                          stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        assert f"kill -USR1 {child.pid}" in child.stderr.readline()
        yield child


def span_ns(path):
    [trace] = tables("info", path)["trace"]
    return trace["first_ns"], trace["last_ns"]


def test_a_stall_after_six_seconds_is_caught_with_the_time_before_it(staller, tmp_path):
    done = run("record", "--keep", "2s", "--until", RULE, "--with", "+samples", "--", staller, 6,
               cwd=tmp_path)
    stall_ns = float(done.out.partition("\n")[0]) * S
    path = tmp_path / "perf.data"
    first_ns, last_ns = span_ns(path)
    assert f"on '{RULE}' for" in done.err and "Findings" in done.out
    assert stall_ns - 4 * S < first_ns < stall_ns - S and stall_ns < last_ns
    assert 1.9 * S < last_ns - first_ns < 5 * S
    assert path.stat().st_mode & 0o777 == 0o600
    assert not {"truncated", "missing_format", "bad_record", "out_of_order"} & set(anomalies(path))
    run("check", path, RULE)
    # Its name and its mappings were told four seconds before the file's first event.
    lines = perf_script(path, "-F", "comm,tid,event")
    assert len(lines) == tables("info", path)["trace"][0]["events"]
    assert any(line.split()[0] == "staller" for line in lines)
    staller.unlink()
    assert "work_between_naps" in run("profile", "--task", "^staller$", cwd=tmp_path).out
    found = stored(path)
    assert [task["name"] for task in found.tasks if task["tid"] == found.subject_pid] == ["staller"]


def test_each_stall_is_caught_once_until_the_count(staller, tmp_path):
    done = run("record", "-q", "--keep", "3s", "--until", RULE, "--count", "3", "--",
               staller, 0.5, 4, cwd=tmp_path)
    stalls_ns = [float(line) * S for line in done.out.split()[:2]]
    assert sorted(path.name for path in tmp_path.glob("perf*")
                  if path.suffix != ".csv") == ["perf.data", "perf.data.2"]
    for name, stall_ns in zip(["perf.data", "perf.data.2"], stalls_ns):
        first_ns, last_ns = span_ns(tmp_path / name)
        assert first_ns < stall_ns - 300 * MS < last_ns


def test_a_program_asks_with_a_signal_and_outlives_the_recorder(real_perf, tmp_path):
    done = run("record", "-q", "--with", "sched", "--keep", "500ms", "--exit-status", "--", "sh",
               "-c", "sleep 1.5; kill -USR1 $CORESIFT_PID; until [ -e perf.data ]; do sleep 0.1; "
               "done; sleep 1; exit 9", cwd=tmp_path, status=9)
    first_ns, last_ns = span_ns(tmp_path / "perf.data")
    assert "on a signal" in done.err and 0.5 * S < last_ns - first_ns


def test_ctrl_c_saves_what_is_kept(real_perf, tmp_path):
    with start(tmp_path, "--until", "tasks[name=^nobody$].run > 1ms", "--keep", "200ms") as child:
        assert "cannot be decided: " in child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert "on the end of the recording" in child.stderr.read()
    assert child.returncode == 0 and tables("tasks", cwd=tmp_path)["tasks"]


def test_a_killed_perf_loses_nothing_that_was_kept(real_perf, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\necho $$ > pid\nexec perf "$@"\n')
    wrapper.chmod(0o755)
    with start(tmp_path, "--keep", "5s", "--perf", wrapper) as child:
        time.sleep(1)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        assert "perf was ended by signal 9" in child.stderr.read()
    assert child.returncode == 1 and tables("tasks", cwd=tmp_path)["tasks"]


def test_a_rule_that_never_comes_true_leaves_no_file(real_perf, tmp_path):
    done = run("record", "--with", "sched", "--until", "tasks.run > 1h", "--duration", "300ms",
               cwd=tmp_path)
    assert "nothing was saved" in done.err and not list(tmp_path.iterdir())


def test_memory_and_disk_are_bounded(real_perf, tmp_path):
    with start(tmp_path, "--with", "syscalls", "--keep", "1h", "--memory", "2MB", "--count", "99",
               "--max-size", "3MB", "--no-compression") as child:
        while child.poll() is None:
            subprocess.run("dd if=/dev/zero of=/dev/null bs=1 count=30000 2>&-", shell=True)
            time.sleep(0.5)
            child.send_signal(signal.SIGUSR1)
        said = child.stderr.read()
    assert "--memory had room for" in said and "to stay within 3.00 MB" in said
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) < 3 * 10**6


@pytest.mark.parametrize("words, hint", [
    (["--until", "tasks.wait_mx > 1ms"], "Did you mean 'wait_max_ns'?"),
    (["--count", "2"], "need --keep or --until"),
    (["--keep", "0"], "more than 0"),
    (["--keep", "1s", "--with", "load"], "does not go with")])
def test_wrong_usage_runs_nothing(tmp_path, words, hint):
    machine = Machine(tmp_path)
    assert hint in machine.record(*words, status=2).err
    assert not (machine.root / "call.json").exists() and not machine.files()
