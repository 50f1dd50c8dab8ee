"""`summary`: each fault raises its finding, its healthy twin none, and commands show evidence."""

import json
import random
import shlex
import subprocess
from collections import Counter

import pytest

from machine import FSYNC, NANOSLEEP, READ, Machine
from script_writer import enter, leave, line, script, switch
from support import BEFORE, FIXTURES, LATE_AUDIO, US, pick, run, shared, tables

LENGTH = 10**6
TASKS = {10: "victim", 11: "culprit", 12: "decoy", 13: "peer", 14: ("rt", 49)}


def machine():
    """The decoy uses more CPU than anyone, where it is in nobody's way."""
    m = Machine(4, LENGTH, TASKS)
    m.run(3, 12, 1, LENGTH)
    return m


def behind(hog):
    def build(sick):
        m = machine()
        for us in range(100, 800000, 20000):
            m.job(0, hog, us, us + 5, us + 15000)
            start = us + 15000 if sick else us + 1005
            m.job(0 if sick else 1, 10, us + 1000, start, start + 500)
        return m
    return build


def long_wait(sick):
    m = machine()
    m.job(0, 11, 499990, 499995, 560000 if sick else 500010)
    for us in range(0, 900000, 100000):
        m.job(0, 10, us + 5, us + (60000 if sick and us == 500000 else 10), us + 90000)
    return m


def still_waiting(sick):
    m = machine()
    m.job(0, 10, 100, 110, 500000)
    m.job(0, 11, 800000, 800005, LENGTH)
    m.wake(900000 if sick else LENGTH - 50, 10, 0, by=11)
    return m


def saturated(sick):
    m = machine()
    for i, us in enumerate(range(1, LENGTH - 4000, 4000)):
        m.run(0, (11, 13)[i % 2], us, us + (4000 if sick else 1000), "R" if sick else "S")
    return m


def migrations(sick):
    m = machine()
    for i, us in enumerate(range(100, 900000, 1000)):
        m.job(i % 2 if sick else 0, 10, us, us + 5, us + 300)
    return m


def switches(sick):
    m = Machine(2, 100000, TASKS)
    for us in range(100, 90000, 50 if sick else 5000):
        m.job(0, 10, us, us + 2, us + 12)
    return m


def interrupt(sick):
    m = machine()
    m.job(0, 11, 100, 110, 150000)
    m.irq(0, 100000, 140000 if sick else 100020, tid=11)
    m.job(0, 10, 100010 if sick else 149990, 150000, 200000)
    return m


def blocked(sick):
    m = machine()
    m.job(0, 10, 100, 110, 1000, "D" if sick else "S")
    m.job(0, 10, 400000, 400010, 401000)
    return m


def lock(sick):
    m = machine()
    m.job(0, 10, 100, 110, 900000)
    for us in range(1000, 800000, 10000):
        m.lock(0, 10, us, us + (3000 if sick else 3))
    return m


def slow_call(number, state, healthy_number=None):
    def build(sick):
        m = machine()
        slow = sick or healthy_number is not None
        m.job(0, 10, 100, 110, 100000, state if sick else "S")
        for us in range(1000, 90000, 1000):
            m.call(0, 10, number if sick or not slow else healthy_number, us, us + 100)
        if slow:
            m.call(0, 10, number if sick else healthy_number, 99990, 300020)
        m.job(0, 10, 300000, 300010, 301000)
        return m
    return build


def slow_io(sick):
    m = machine()
    for i, us in enumerate(range(1000, 90000, 1000)):
        m.add(us, 0, 0, "block:block_rq_issue:", f"8,0 R 4096 () {8 * i} + 8 [victim]")
        m.add(us + (200000 if sick and i == 7 else 200), 0, 0, "block:block_rq_complete:",
              f"8,0 R () {8 * i} + 8 [0]")
    return m


def exits(sick):
    m = Machine(2, 100000, TASKS)
    m.job(0, 10, 1, 5, 100000)
    for us in range(100, 99000, 40):
        m.exit(0, 10, "IO_INSTRUCTION" if sick else "HLT", us, us + 10)
    return m


def vcpu(sick):
    m = machine()
    for us in range(100, 900000, 20000):
        m.run(0, 10, us, us + 10000, "R" if sick else "S")
        m.exit(0, 10, "EXTERNAL_INTERRUPT" if sick else "HLT", us + 9990, us + 20010)
        m.job(0, 11, us + 9995, us + 10000, us + 20000)
        if not sick:
            m.wake(us + 19995, 10, 0)
    m.run(0, 10, 900100, 901000)
    return m


def hot(sick):
    m = machine()
    for i, us in enumerate(range(1000, 900000, 1000)):
        for cpu, tid, place in ((3, 12, f"work_{0 if sick and i % 4 else i % 10} (/bin/app)"),
                                (0, 0, "default_idle ([kernel.kallsyms])")):
            m.add(us, cpu, tid, "   1000000 cpu-clock:", f" 401000 {place}")
    return m


def loss(sick):
    m = machine()
    m.job(0, 10, 100, 110, 1000)
    if sick:
        m.add(5000, 0, 0, "PERF_RECORD_LOST", "lost 50")
    return m


# The fault, its finding with the victim and the culprit, and what its command must show.
FAULTS = [
    (behind(11), "starved", "victim", "culprit", "culprit (11) held the CPU"),
    (behind(14), "realtime_hog", "victim", "rt", "real-time 50"),
    (long_wait, "long_wait", "victim", "culprit", "waited 59.995 ms"),
    (still_waiting, "still_waiting", "victim", "culprit", "had waited 100 ms"),
    (saturated, "saturated_cpu", None, "culprit", "peer"),
    (migrations, "migration_storm", "victim", None, "899"),
    (switches, "switch_storm", "victim", None, "1,798"),
    (interrupt, "long_interrupt", None, None, "40.0 ms"),
    (blocked, "long_blocked", "victim", None, "blocked for 399 ms"),
    (lock, "lock_contention", "victim", None, "240 ms"),
    (slow_call(FSYNC, "D"), "slow_syscall", "victim", None, "200 ms in fsync"),
    (slow_call(READ, "D", READ), "slow_syscall", "victim", None, "200 ms in read"),
    (slow_call(FSYNC, "S", NANOSLEEP), "slow_syscall", "victim", None, "200 ms in fsync"),
    (slow_io, "slow_io", None, None, "200 ms"),
    (exits, "exit_storm", "victim", None, "IO_INSTRUCTION"),
    (vcpu, "vcpu_preempted", "victim", "culprit", "culprit (11) held the CPU"),
    (hot, "hot_symbol", None, None, "work_0"),
    (loss, "lost_events", None, None, "lost_events"),
]


def findings(*args, **options):
    return tables("summary", *args, **options)["findings"]


def evidence(finding):
    program, *args = shlex.split(finding["command"])
    assert program == "coresift"
    return " ".join(run(*args, env={"COLUMNS": "200"}).out.split())


@pytest.mark.parametrize("build, kind, name, culprit, shown", FAULTS, ids=[f[1] for f in FAULTS])
def test_a_fault_comes_first_and_its_twin_is_healthy(tmp_path, build, kind, name, culprit, shown):
    path = tmp_path / "a trace.txt"
    path.write_bytes(build(sick=True).text())
    found = findings(path, "--arch", "x86_64")
    assert pick(found[0], "kind", "name", "culprit") == (kind, name, culprit)
    assert len(found) <= 2 and "decoy" not in json.dumps(found)
    assert shown in evidence(found[0])
    assert findings("-", "--arch", "x86_64", input=build(sick=False).text()) == []


def assert_audio_is_starved(trace):
    first = findings(trace)[0]
    assert pick(first, "kind", "name") == ("starved", "audio")
    assert first["culprit"].startswith("hog-") and "another CPU was idle" in first["text"]


def test_audio_waits_behind_the_hogs_only_where_it_shares_their_cpu():
    assert_audio_is_starved(LATE_AUDIO)
    assert [pick(row, "kind", "symptom_of") for row in findings(BEFORE)] == [
        ("confined", None), ("saturated_cpu", "confined")]


def test_audio_is_found_under_another_scheduler():
    assert_audio_is_starved(shared("corpus/sched-6.12/perf.data"))


def test_audio_is_found_in_an_lttng_trace(tmp_path):
    subprocess.run(["tar", "-xf", FIXTURES / "lttng-kernel.tar.zst", "-C", tmp_path], check=True)
    assert_audio_is_starved(tmp_path)


@pytest.mark.parametrize("trace", [
    "syscalls.data.zst", "kvm-a.data.zst", "perf/lost.data.zst", "perf/cpu-offline.data.zst",
    "perf/switch-events.data.zst", "perf/killed.data.zst", "trace-dat/sched.dat", "cdict/old.cdict",
])
def test_every_command_of_a_real_trace_runs_and_is_about_its_finding(trace):
    found = tables(FIXTURES / trace)
    assert list(found) == ["findings", "trace", "contention"]
    for finding in found["findings"]:
        shown = evidence(finding)
        assert finding["tid"] is None or str(finding["tid"]) in shown


def test_filters_choose_the_findings():
    assert findings(LATE_AUDIO, "--task", "^ping$") == []
    assert findings(LATE_AUDIO, "--cpu", 1) == []
    whole, part = findings(LATE_AUDIO)[0], findings(LATE_AUDIO, "--from", "1s")[0]
    assert part["name"] == "audio" and part["cost_ns"] < whole["cost_ns"]


def test_contention_agrees_with_the_exact_antagonists_of_why():
    rows = tables(LATE_AUDIO, "--task", "^audio$")["contention"]
    exact = tables("why", LATE_AUDIO, "--task", "^audio$")["antagonists"]
    assert [pick(row, "culprit_tid", "duration_ns") for row in rows] == [
        pick(row, "tid", "duration_ns") for row in exact[:5]]


def crowd(size, seed):
    """Tasks take turns on one CPU, and tid 100 takes every other turn. Returns the true charges."""
    rng = random.Random(seed)
    m = Machine(1, 0, {tid: f"t{tid}" for tid in range(100, 100 + size)})
    now, seen, charges = 1, set(), Counter()
    for turn in range(1500):
        tid, length = rng.randrange(101, 100 + size) if turn % 2 else 100, rng.randint(1, 99)
        m.run(0, tid, now, now + length, "R")
        charges.update({(waiter, tid): length * US for waiter in seen - {tid}})
        seen.add(tid)
        now += length
    m.length = now
    return tables("summary", "-", input=m.text())["contention"], charges


@pytest.mark.parametrize("seed", range(3))
def test_contention_is_exact_among_a_few_tasks(seed):
    rows, charges = crowd(12, seed)
    assert len(rows) == 12 * 5
    assert all(row["duration_ns"] == charges[row["tid"], row["culprit_tid"]] for row in rows)


@pytest.mark.parametrize("size", [20, 100])
def test_contention_in_a_crowd_is_a_lower_bound_that_finds_the_heavy_task(size):
    rows, charges = crowd(size, 0)
    assert all(row["duration_ns"] <= charges[row["tid"], row["culprit_tid"]] for row in rows)
    heavy = [row for row in rows if row["culprit_tid"] == 100]
    assert len(heavy) == size - 1
    assert all(row["duration_ns"] > 0.7 * charges[row["tid"], 100] for row in heavy)


@pytest.mark.parametrize("commands, is_storm", [((1, 2), False), ((1,), True)])
def test_two_commands_of_one_name_are_a_pipeline_but_a_forked_pair_is_not(commands, is_storm):
    lines = [line(0, tid, "sched:sched_process_exec", f"filename=/bin/t pid={tid} old_pid={tid}")
             for tid in commands]
    for turn in range(1200):
        us, own, other = 100 + turn * 100, 1 + turn % 2, 2 - turn % 2
        lines += [leave(us, own, "read"),
                  line(us + 80, own, "sched:sched_waking",
                       f"comm=t{other} pid={other} prio=120 target_cpu=000"),
                  enter(us + 85, own, "read"), switch(us + 90, own, "S", other)]
    text = script(*lines).replace(b"t1", b"gzip").replace(b"t2", b"gzip")
    kinds = [row["kind"] for row in tables("summary", "-", input=text)["findings"]]
    assert ("switch_storm" in kinds) == is_storm
