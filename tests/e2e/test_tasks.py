"""`tasks` and `cpus`, on real recordings with known answers and on hand-made ones."""

import shlex
import struct
from collections import Counter

import pytest

from perfdata import SAMPLE, PerfData
from support import (BEFORE, FIXTURES, LATE_AUDIO, MS, S, by, pick, ran, read_csv, run, shared,
                     tables)

PERF = FIXTURES / "perf"


def assert_matches(tasks, expected_csv):
    found = by("tid", tasks)
    expected = read_csv(expected_csv)
    assert set(found) == {int(row["tid"]) for row in expected}
    for row in expected:
        task = found[int(row["tid"])]
        task["closed_run_ns"] = ran(task)
        for column, text in row.items():
            want = text if column == "name" else int(text) if text else None
            if want and column in ("wait_p50_ns", "wait_p99_ns"):
                want = pytest.approx(want, rel=0.01)
            assert task[column] == want, (row["tid"], column)


@pytest.mark.parametrize("path", [BEFORE, LATE_AUDIO, PERF / "pipe.data.zst",
                                  PERF / "zstd.data.zst"], ids=lambda path: path.name)
def test_real_recordings_have_their_known_answers(path):
    assert_matches(tables("tasks", path)["tasks"], PERF / f"{path.name.split('.')[0]}.tasks.csv")


@pytest.mark.parametrize("name", ["sched-6.12", "kvm-6.12", "kvm-io", "syscalls", "perf-plain",
                                  "perf-threads", "perf-callchain"])
def test_the_corpus_has_its_known_answers(name):
    folder = shared(f"corpus/{name}")
    assert_matches(tables("tasks", folder / "perf.data")["tasks"], folder / "expected/tasks.csv")


def without_guest_samples(content):
    """Turns the samples that interrupted a guest into records that hold nothing."""
    content = bytearray(content)
    at, size = struct.unpack_from("<QQ", content, 40)
    end = at + size
    while at < end:
        kind, misc, size = struct.unpack_from("<IHH", content, at)
        if kind == SAMPLE and misc & 7 in (4, 5):
            content[at] = 82
        at += size
    return bytes(content)


def test_wakeups_that_perf_script_drops_are_kept():
    """perf script leaves out host tracepoints that fire in an interrupt of a guest, and the
    reference table of this recording lacks them too."""
    folder = shared("corpus/kvm-a")
    content = (folder / "perf.data").read_bytes()
    stripped = tables("tasks", "-", input=without_guest_samples(content))["tasks"]
    assert_matches(stripped, folder / "expected/tasks.csv")
    worker = by("tid", tables("tasks", "-", input=content)["tasks"])[32]
    assert pick(worker, "waits", "wait_ns") == (4, 783156 + 62061068544 - 62060926809)


ONE_WAKEUP_OF_3 = {"waits": 1, "wakeup_wait_ns": 3 * MS, "preempt_wait_ns": 0}
ONE_PREEMPTION_OF_7 = {"waits": 1, "wakeup_wait_ns": None, "preempt_wait_ns": 7 * MS}


@pytest.mark.parametrize("name, expected", {
    "1-waking-only": ONE_WAKEUP_OF_3,
    "2-waking-and-wakeup": ONE_WAKEUP_OF_3,
    "3-preempt-R": ONE_PREEMPTION_OF_7,
    "4-preempt-Rplus": ONE_PREEMPTION_OF_7,
    "5-woken-while-on-cpu": {"waits": 1, "wakeup_wait_ns": 7 * MS, "sleep_ns": 0},
    "6-spurious-wake": ONE_WAKEUP_OF_3,
    "7-edges": {"run_ns": 50 * MS, "run_edge_ns": 50 * MS, "accounted_ns": 54 * MS},
    "8-starved-at-end": {"waits": 0, "wait_max_ns": None, "open_wait_ns": 495 * MS},
    "9-lost": {"waits": 0, "wait_ns": 0, "uncertain_waits": 1},
    "10-wakeup-only": ONE_WAKEUP_OF_3,
    "11-missing-switch-in": {"run_ns": MS, "unknown_ns": 99 * MS, "sleep_ns": 0},
}.items())
def test_hand_made_cases(name, expected):
    (task,) = tables("tasks", FIXTURES / "scheduler" / f"{name}.data.zst", "--task", 10)["tasks"]
    assert {column: task[column] for column in expected} == expected


def story(names=None, wakes=True):
    """On CPU 0, task 10 runs from 0 to 10 ms, waits behind 20 until 30, and moves to CPU 1."""
    data = PerfData()
    data.switch(S, 0, 0, "R", 10, names)
    data.switch(S, 1, 30, "S", 0, names)
    data.switch(S + 10 * MS, 0, 10, "R", 20, names)
    data.switch(S + 30 * MS, 1, 0, "R", 10, names)
    if wakes:
        data.wake(S + 35 * MS, 0, 20, 30, 0)
    data.switch(S + 40 * MS, 0, 20, "S", 30, names)
    data.switch(S + 50 * MS, 1, 10, "S", 0, names)
    return data.file()


def task_10(*filters):
    return tables("tasks", "-", "--task", 10, *filters, input=story())["tasks"][0]


def test_a_window_clips_sums_and_keeps_whole_the_waits_that_end_in_it():
    columns = ("run_ns", "wait_ns", "waits", "wait_max_ns", "switch_ins", "migrations")
    assert pick(task_10(), *columns) == (30 * MS, 20 * MS, 1, 20 * MS, 2, 1)
    assert pick(task_10("--from", "25ms", "--to", "@1.035"), *columns) == (
        5 * MS, 5 * MS, 1, 20 * MS, 1, 1)
    assert pick(task_10("--to", "15ms"), *columns) == (10 * MS, 5 * MS, 0, None, 1, 0)


def test_a_wait_belongs_to_the_cpu_that_ends_it():
    assert pick(task_10("--cpu", 0), "run_ns", "waits") == (10 * MS, 0)
    assert pick(task_10("--cpu", "1,5-7"), "run_ns", "waits") == (20 * MS, 1)


def test_the_core_map_and_the_successors():
    result = tables("tasks", "-", "--task", "^t10$", input=story())
    assert [pick(row, "cpu", "run_ns", "switch_ins") for row in result["task_cpus"]] == [
        (0, 10 * MS, 1), (1, 20 * MS, 1)]
    assert [pick(row, "next_name", "count", "share") for row in result["successors"]] == [
        ("swapper", 1, 0.5), ("t20", 1, 0.5)]
    assert "successors" not in tables("tasks", "-", input=story())


def core_map(data, *options):
    text = run("tasks", "-", *options, input=data.file(), env={"COLUMNS": "100"}).out
    return text.split("share of each CPU\n")[1].split("\n\n")[0].splitlines()


def test_tasks_that_had_one_tid_and_name_in_turn_have_a_line_each_in_the_core_map():
    data = PerfData()
    data.switch(S, 0, 0, "R", 10)
    data.switch(S + 3 * MS, 0, 10, "X", 0)
    data.switch(S + 9 * MS, 0, 0, "R", 10)
    data.switch(S + 10 * MS, 0, 10, "X", 0)
    assert [line.split()[-1] for line in core_map(data)[1:]] == ["30.0%", "10.0%"]


def test_the_core_map_counts_the_tasks_that_it_leaves_out_and_keeps_their_cpus():
    data = PerfData()
    for turn in range(40):
        cpu, start = 5 if turn == 35 else turn % 2, S + turn * MS
        data.switch(start, cpu, 0, "R", 100 + turn)
        data.switch(start + MS - turn * 1000 - 1, cpu, 100 + turn, "S", 0)
    lines = core_map(data)
    assert lines[0].split() == ["CPU", "0", "CPU", "1", "CPU", "5"]
    assert lines[-1] == "… and 30 more rows (--top 40 shows all)"
    assert lines == core_map(data, "--table", "task_cpus")
    assert len(core_map(data, "--top", 40)) == 41


def test_a_window_that_holds_the_whole_trace_counts_the_same_events():
    def counts(*filters):
        return [row["events"] for row in tables("cpus", LATE_AUDIO, *filters)["cpus"]]

    assert counts() == counts("--from", "0s") and min(counts()) > 0


def test_a_cpus_times_add_up_to_the_window():
    def times(*filters):
        return [pick(cpu, "busy_ns", "idle_ns", "unknown_ns", "switches")
                for cpu in tables("cpus", "-", *filters, input=story())["cpus"]]

    assert times() == [(40 * MS, 0, 10 * MS, 3), (20 * MS, 30 * MS, 0, 3)]
    assert times("--from", "20ms", "--cpu", 1) == [(20 * MS, 10 * MS, 0, 2)]
    first = tables("cpus", "-", "--task", 20, input=story())["cpus"][0]
    assert pick(first, "busy_ns", "other_ns", "events") == (30 * MS, 10 * MS, 2)


@pytest.mark.parametrize("start", ["1ms", "500ms"])
def test_a_cpu_counts_the_events_of_the_window(start):
    listed = Counter(row["cpu"] for row in tables("events", LATE_AUDIO, "--from", start)["events"])
    assert {row["cpu"]: row["events"]
            for row in tables("cpus", LATE_AUDIO, "--from", start)["cpus"]} == listed


def test_tasks_merge_by_name_and_per_cpu():
    names = {10: b"kworker/0:1", 20: b"kworker/u8:2", 30: b"CPU 0/KVM"}
    merged = by("name", tables("tasks", "-", "--merge-per-cpu", input=story(names))["tasks"])
    assert pick(merged["kworker"], "tid", "run_ns") == (None, 60 * MS)
    assert merged["CPU 0/KVM"]["tid"] == 30
    apart = tables("tasks", LATE_AUDIO, "--task", "^true$")["tasks"]
    (true,) = tables("tasks", LATE_AUDIO, "--task", "^true$", "--by-name")["tasks"]
    assert len(apart) == 12 and true["wait_ns"] == sum(task["wait_ns"] for task in apart)
    assert true["wait_max_ns"] == max(task["wait_max_ns"] for task in apart)


def test_without_wake_events_wakeup_waits_are_unknown_and_a_warning_says_so():
    content = story(wakes=False)
    task = by("tid", tables("tasks", "-", input=content)["tasks"])[10]
    assert pick(task, "wait_ns", "wakeup_wait_ns", "accounted_ns") == (20 * MS, None, None)
    assert "sched_waking" in run("tasks", "-", input=content).err


def test_a_task_seen_on_another_cpu_is_not_billed_for_the_one_it_left_unseen():
    data = PerfData()
    data.switch(S, 0, 0, "R", 10)
    data.switch(S + 2 * MS, 1, 0, "R", 10)
    data.switch(S + 3 * MS, 1, 10, "S", 0)
    data.wake(S + 8 * MS, 0, 20, 30, 0)
    data.switch(S + 9 * MS, 0, 20, "S", 30)
    assert by("tid", tables("tasks", "-", input=data.file())["tasks"])[10]["run_ns"] == 3 * MS


def test_a_trace_without_switches_says_how_to_record_them():
    path = FIXTURES / "reported" / "attr-larger.data"
    assert "perf record -a -e sched:sched_switch" in run("tasks", path, status=1).err
    answer = by("command", tables("info", path)["answers"])["tasks"]
    assert answer["available"] is False and "sched:sched_switch" in answer["needs"]


def test_a_window_without_a_switch_does_not_make_blocked_time_known():
    records = FIXTURES / "reported" / "switch-cpu-wide.data"
    for window in ((), ("--from", "1us", "--to", "2us")):
        assert {task["blocked_ns"] for task in tables("tasks", records, *window)["tasks"]} == {None}


def test_the_suggested_command_keeps_the_window_and_the_cpus():
    out = run("tasks", LATE_AUDIO, "--from", "1s", "--to", "1.2s", "--cpu", 2).out
    stall = tables(*shlex.split(out.splitlines()[-1])[1:])["stall"][0]
    assert f"The longest wait for a CPU was {stall['duration_ns'] / MS:.1f} ms" in out


def test_info_and_cpus_count_the_events_of_a_task_under_its_last_name():
    def events(command, table, column, task):
        return sum(row[column] for row in tables(command, BEFORE, "--task", task)[table])

    assert events("info", "event_types", "count", "^true$") == events(
        "cpus", "cpus", "events", "^true$") > 0


def test_a_window_that_ends_before_it_starts_has_no_tasks():
    assert tables("tasks", BEFORE, "--from", "@14.5", "--to", "1ms")["tasks"] == []
