"""`deadlines` and `path` on recordings made here and now, against what the programs measured."""

import subprocess

import pytest
from live import compile_c, stored
from support import FIXTURES, MS, US, run, tables, tool

pytestmark = pytest.mark.usefixtures("real_perf")
PERIOD, ATTEMPTS = 20 * MS, 5

# Reads its input, works on and off or sleeps for so many milliseconds, and logs how long that took.
STEP = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}
int main(int argc, char **argv) {
    getchar();
    long long start = now(), ms = atoi(argv[1]);
    if (argc > 2) usleep(ms * 1000);
    while (now() < start + ms * 1000000)
        if (now() / 1000000 % 4 == 0) usleep(3000);
    fprintf(fopen("log", "a"), "%s %d %lld\n", argv[0] + 2, getpid(), now() - start);
}
"""
MAKEFILE = """
.PHONY: lint
all: link lint
generate: ; ./protoc 300
compile: generate ; ./cpp 400 | ./cc1 350
sign: compile ; ./signer 300 asleep
link: sign ; ./ld 300
lint: ; ./lint 900
"""
CHAIN = ["protoc", "cpp", "cc1", "signer", "ld"]


@pytest.fixture(scope="module")
def periodic(tmp_path_factory):
    return compile_c((FIXTURES / "periodic.c").read_text(),
                     tmp_path_factory.mktemp("periodic") / "periodic")


def record(folder, *command):
    """What the command printed. Where that is allowed, it runs ahead of all other programs."""
    ahead = [tool("chrt"), "-f", "1"]
    if subprocess.run([*ahead, "true"], capture_output=True).returncode:
        ahead = []
    return run("record", "-q", "-o", "trace", "--", *ahead, *command, cwd=folder).out


def is_whole(folder, *task):
    """Some virtual machines omit switches, and then the trace cannot know what the program does."""
    return not any(row["cause"] == "unknown" and row["max_ns"] > PERIOD / 2
                   for row in tables("breakdown", folder / "trace", *task)["breakdown"])


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    (tmp_path / "trace").unlink(missing_ok=True)


@pytest.mark.parametrize("mode", ["skip", "catch-up", "timerfd"])
def test_a_periodic_thread_counts_the_same_misses(mode, periodic, folder):
    for _ in range(ATTEMPTS):
        log = [tuple(map(int, line.split()))
               for line in record(folder, periodic, mode).splitlines()]
        # It reads its clock a little before it sleeps, so on a release the two may differ.
        if is_whole(folder, "--task", "^periodic$") and all(
                (end - release + 300 * US) % PERIOD > 300 * US for release, end, _ in log):
            break
    else:
        pytest.skip("the machine is too noisy")
    late = [each for each in log[:-1] if each[1] - each[0] > PERIOD]
    found = tables("deadlines", folder / "trace", "--task", "^periodic$")
    row, = found["deadlines"]
    assert row["period_ns"] == pytest.approx(PERIOD, rel=0.001)
    assert row["misses"] == sum(1 + skipped for *_, skipped in late) >= 6
    assert [miss["skipped"] for miss in found["misses"]] == [skipped for *_, skipped in late]
    for miss, (release, end, _) in zip(found["misses"], late):
        assert miss["release_ns"] == pytest.approx(release, abs=MS)
        assert miss["response_ns"] == pytest.approx(end - release, rel=0.1)


def test_a_thread_that_sleeps_for_a_relative_time_has_no_deadline(periodic, folder):
    record(folder, periodic, "relative")
    found = tables("deadlines", folder / "trace", "--task", "^periodic$")
    assert not found["misses"]
    assert [row["deadline_ns"] for row in found["deadlines"]] == [None]


def test_the_path_of_a_parallel_make_is_its_chain(folder):
    (folder / "Makefile").write_text(MAKEFILE)
    compile_c(STEP, folder / "lint")
    for name in CHAIN:
        (folder / name).symlink_to("lint")
    for _ in range(ATTEMPTS):
        (folder / "log").write_text("")
        record(folder, tool("make"), "-s", "-j4")
        if is_whole(folder, "--tree", stored(folder / "trace").subject_pid):
            break
    else:
        pytest.skip("the machine is too noisy")
    own = {name: (int(pid), int(ns))
           for name, pid, ns in map(str.split, (folder / "log").read_text().splitlines())}
    found = tables("path", folder / "trace")
    links = {row["tid"]: row for row in found["path_tasks"]}
    for name in CHAIN:
        pid, ns = own[name]
        assert links[pid]["duration_ns"] == pytest.approx(ns, rel=0.1), name
        assert links[pid]["command"].startswith(f"./{name}")
    assert links[own["signer"][0]]["cause"] == "timer"
    assert own["lint"][0] not in links
    order = list(dict.fromkeys(step["tid"] for step in found["path"]))
    assert sorted(CHAIN, key=lambda name: order.index(own[name][0])) == CHAIN
