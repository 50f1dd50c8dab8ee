"""`export --as perfetto`, read by a decoder that shares nothing with the writer."""

from collections import Counter

import pytest
from perfetto_reader import Timeline
from script_writer import (at, enter, kvm_entry, kvm_exit, leave, line, lost, script, switch,
                           waking)
from support import FIXTURES, LATE_AUDIO, lttng_fixture, run, tables


@pytest.fixture
def export(tmp_path):
    def timeline(trace, *options):
        piped = {"input": trace} if isinstance(trace, bytes) else {}
        run("export", "-" if piped else trace, "--as", "perfetto", "-o", tmp_path / "out", *options,
            **piped)
        return Timeline((tmp_path / "out").read_bytes())
    return timeline


def power(us, event, value, cpu=0):
    return line(us, 0, f"power:{event}", f"state={value} cpu_id={cpu}", cpu)


def slices(timeline, track):
    return [each[1:] for each in timeline.slices if each[0] == track]


@pytest.mark.parametrize("filters", [[], ["--from", "20ms", "--to", "90ms"], ["--cpu", "1"]])
@pytest.mark.parametrize("name", ["trace-dat/sched.dat", "perf/lost.data.zst", "lttng-kernel",
                                  "perf/switch-events.data.zst"])
def test_cpu_tracks_add_up_to_the_tasks_table(name, filters, export, tmp_path):
    trace = FIXTURES / name if "/" in name else lttng_fixture(name, tmp_path)
    timeline, found, wanted = export(trace, *filters), Counter(), Counter()
    for _, tid, _, start, end, _ in timeline.runs:
        found[tid] += end - start
    for tid, state, start, end, _ in slices(timeline, "State"):
        found[tid] += end - start if state == "running" else 0
    for task in tables("tasks", trace, *filters)["tasks"]:
        wanted[task["tid"]] += task["run_ns"]
    assert +found == +wanted and (filters or +wanted)


def test_runnable_time_is_the_wait_of_the_tasks_table(export):
    timeline = export(LATE_AUDIO)
    tasks = [task for task in tables("tasks", LATE_AUDIO)["tasks"] if not task["unknown_ns"]]
    for task in tasks:
        states = timeline.states[task["tid"]]
        assert task["wait_ns"] == sum(
            end - start for (start, state), (end, _) in zip(states, states[1:]) if state == "R")
        assert not task["pid"] or (
            {"tid": task["tid"], "name": task["name"], "tgid": task["pid"]} in timeline.threads)
    assert len(tasks) > 10


@pytest.mark.parametrize("name", ["syscalls.data.zst", "kvm-io.data.zst"])
def test_slices_add_up_to_the_latency_table(name, export):
    found, wanted = Counter(), Counter()
    for track, _, title, start, end, arguments in export(FIXTURES / name).slices:
        if end and not track.startswith(("State", "Critical path")) and title != "guest" and (
                "unfinished" not in arguments):
            found.update({(title, "count"): 1, (title, "ns"): end - start})
    for row in tables("latency", FIXTURES / name)["latency"]:
        wanted.update({(row["name"], "count"): row["count"],
                       (row["name"], "ns"): row["total_ns"] or 0})
    assert +found == +wanted and +wanted


def test_a_window_starts_in_the_state_that_the_trace_was_in(export):
    timeline = export(script(
        power(0, "cpu_frequency", 800000), power(1, "cpu_frequency", 2000000),
        power(1, "cpu_idle", 2, cpu=1), switch(2, 0, "R", 3), switch(4, 3, "D", 2),
        switch(6, 2, "R", 1), enter(8, 1, "fsync"), leave(30, 1, "fsync", -5),
        switch(32, 1, "S", 2), power(33, "cpu_idle", 4294967295, cpu=1), waking(35, 3),
        power(45, "cpu_frequency", 1), switch(50, 2, "S", 3), switch(60, 3, "S", 0)),
        "--from", "20us", "--to", "40us")
    assert timeline.runs == [(0, 1, "t1", at(20), at(32), "S"), (0, 2, "t2", at(32), at(40), "R")]
    assert timeline.states[2][0] == (at(20), "R") and timeline.states[3] == [(at(35), "R")]
    assert slices(timeline, "State") == [(3, "blocked", at(20), at(35), {})]
    assert slices(timeline, "Syscalls") == [(1, "fsync", at(20), at(30), {"result": -5})]
    assert timeline.counters == {("cpu_frequency", 0): [(at(20), 2000000)],
                                 ("cpu_idle", 1): [(at(20), 2), (at(33), 4294967295)]}


def test_a_wake_that_comes_before_the_switch_out_still_starts_a_wait(export):
    timeline = export(script(
        switch(0, 0, "R", 1, cpu=1), switch(0, 0, "R", 2),
        line(9, 2, "sched:sched_waking", "comm=t1 pid=1 prio=120 target_cpu=001"),
        switch(10, 1, "S", 0, cpu=1), switch(15, 0, "R", 1, cpu=1), switch(20, 1, "S", 0, cpu=1)))
    assert timeline.states[1][1:4] == [(at(10), "S"), (at(10), "R"), (at(15), "Running")]
    assert timeline.wakers == [(at(10), 1, 2)]


def test_lost_events_are_marked_as_unknown_time(export):
    timeline = export(script(switch(0, 0, "R", 1), enter(5, 1, "read"), lost(20, 0),
                             switch(20, 0, "R", 2), switch(30, 2, "S", 0)))
    assert timeline.runs[0] == (0, 1, "t1", at(0), at(5), "S") and timeline.lossy_cpus == {0}
    assert slices(timeline, "State, CPU 0") == [(None, "unknown", at(5), at(20), {})]
    assert (1, "unknown", at(5), at(30), {}) in slices(timeline, "State")


def test_an_exit_may_outlast_its_syscall_and_a_call_the_trace(export):
    timeline = export(script(enter(0, 7, "ioctl"), kvm_entry(1, 7), kvm_exit(4, 7, "HLT"),
                             leave(5, 7, "ioctl"), enter(8, 7, "ioctl"), kvm_entry(9, 7),
                             line(12, 8, "app:note", "n=3")))
    assert (7, "HLT", at(4), at(9), {}) in slices(timeline, "KVM")
    assert slices(timeline, "Syscalls") == [(7, "ioctl", at(0), at(5), {"result": 0}),
                                            (7, "ioctl", at(8), at(12), {"unfinished": True})]
    assert slices(timeline, "Events") == [(8, "note", at(12), None, {"fields": {"n": 3}})]


def test_a_tid_that_is_used_again_is_another_thread(export):
    timeline = export(FIXTURES / "reported" / "tid-reuse.ftrace.txt")
    first, second = [each for each in timeline.runs if each[1] == 640]
    (time, tid), = timeline.freed
    assert tid == 640 and first[4] < time < second[3] and first[5] == "X"


def test_odd_names_and_cpus_do_not_spoil_the_file(export):
    trace = script(switch(0, 0, "R", 1, cpu=2000), switch(5, 1, "S", 0, cpu=2000),
                   switch(6, 0, "R", 2), switch(7, 2, "S", 0)).replace(b"t2", b"caf\xc3")
    timeline = export(trace)
    assert timeline.runs == [(0, 2, "caf\ufffd", at(6), at(7), "S")]
    assert (1, "running", at(0), at(5), {}) in slices(timeline, "State")


def test_the_runs_of_a_cdict_do_not_overlap(export):
    assert len(export(FIXTURES / "cdict" / "old.cdict").runs) > 100


def test_labels_are_for_parquet_alone(tmp_path):
    done = run("export", LATE_AUDIO, "--as=perfetto", "-o", tmp_path / "x", "--label=a=b", status=2)
    assert "--label does not go with" in done.err
