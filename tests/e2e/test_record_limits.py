"""Stored limits make findings measured: real programs, recorded with no options, read elsewhere."""

import os
import shutil
import subprocess

import pytest

from live import cgroup, compile_c, inside
from support import run, tables

# Spins in as many threads as it is told, or reads through a mapped file again and again.
PROGRAM = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
static void *spin(void *unused) { for (;;); }
static void *read_through(void *path) {
    int fd = open(path, O_RDONLY);
    long size = lseek(fd, 0, SEEK_END);
    volatile char *bytes = mmap(0, size, PROT_READ, MAP_SHARED, fd, 0);
    fdatasync(fd), posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    for (;;) for (long at = 0; at < size; at += 4096) bytes[at];
}
int main(int count, char **words) {
    pthread_t thread;
    for (int i = 0; i < atoi(words[1]); i++)
        pthread_create(&thread, 0, count > 2 ? read_through : spin, words[2]);
    usleep(1500000);
}
"""


@pytest.fixture
def program(real_perf, tmp_path):
    return compile_c(PROGRAM, tmp_path / "planted")


def recorded(tmp_path, *words):
    """The recording, alone in a folder."""
    run("record", "-q", *words, cwd=tmp_path)
    (tmp_path / "planted").unlink()
    (tmp_path / "elsewhere").mkdir()
    return shutil.move(tmp_path / "perf.data", tmp_path / "elsewhere")


def finding(path, kind):
    return next(row for row in tables("summary", path, "--task", "^planted$")["findings"]
                if row["kind"] == kind)


def test_a_quota_is_told_as_it_is_set(program, tmp_path):
    with cgroup("cpu", {"cpu.cfs_quota_us": "10000"}, {"cpu.max": "10000 100000"}) as folder:
        path = recorded(tmp_path, "--", *inside(folder, program, 2))
    found = finding(path, "throttled")
    assert found["certainty"] == "measured"
    assert f"/{folder.name}" in found["text"] and "is 10 ms in 100 ms" in found["text"]
    assert str(folder) in found["remedy"]
    assert "is 10 ms in 100 ms" in " ".join(run("why", path, "--task", "^planted$").out.split())
    assert {row["cgroup"] for row in tables("tasks", path, "--task", "^planted$")["tasks"]} == {
        f"/{folder.name}"}


def test_a_memory_limit_is_told_as_it_is_set(program, tmp_path):
    if subprocess.check_output(["stat", "-fc%T", tmp_path]).strip() == b"tmpfs":
        pytest.skip("needs a temporary folder on a disk")
    (tmp_path / "index").write_bytes(b"x" * (48 << 20))
    with cgroup("memory", {"memory.limit_in_bytes": "12M"}, {"memory.max": "12M"}) as folder:
        path = recorded(tmp_path, "--", *inside(folder, program, 1, tmp_path / "index"))
    text = finding(path, "memory_pressure")["text"]
    assert f"/{folder.name}" in text and "is 12 MiB" in text


def test_an_affinity_is_told_as_it_is_set(program, tmp_path):
    cpu = max(os.sched_getaffinity(0))
    path = recorded(tmp_path, "--", "taskset", "-c", cpu, program, 6)
    if not any(row["idle_ns"] > row["busy_ns"] for row in tables("cpus", path)["cpus"]):
        pytest.skip("needs another CPU that is mostly idle")
    found = finding(path, "confined")
    assert found["certainty"] == "measured" and f"may use only CPU {cpu}." in found["text"]


def test_a_cgroup_is_the_subject(program, tmp_path):
    with cgroup("cpu", {}, {}) as folder, subprocess.Popen(
            inside(folder, "sh", "-c", f"while [ -e {program} ]; do {program} 0; done")):
        path = recorded(tmp_path, "--cgroup", folder, "--duration", "2s")
    assert {row["name"] for row in tables("tasks", path)["tasks"] if row["subject"]} == {
        "sh", "planted"}


def test_a_sleep_is_no_subject(real_perf, tmp_path):
    run("record", "-q", "--with", "sched", "--", "sleep", "0.1", cwd=tmp_path)
    assert {row["subject"] for row in tables("tasks", cwd=tmp_path)["tasks"]} == {None}
