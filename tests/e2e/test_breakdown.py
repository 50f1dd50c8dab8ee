"""Every nanosecond has one cause, and all commands agree on it."""

from collections import Counter
from xml.etree import ElementTree

import pytest

from planted import TRUTHS, recording
from script_writer import moving_task, script, switch
from support import (FIXTURES, LATE_AUDIO, MS, SHARED, US, by, lttng_fixture, pick, run, shared,
                     tables)

CAUSES_OF = {
    "running": {"irq", "softirq", "reclaim", "page_fault", "lock", "running"},
    "waiting": {"unknown", "throttled", "rt_throttled", "irq", "softirq", "task", "wakeup",
                "timer"},
    "asleep": {"reclaim", "page_fault", "lock", "disk", "peer", "timer", "input"},
    "blocked": {"reclaim", "page_fault", "lock", "disk", "peer", "timer", "blocked"},
    "unknown": {"unknown"},
}


def assert_causes_add_up(*words):
    found, expected = Counter(), Counter()
    for row in tables("breakdown", *words)["breakdown"]:
        assert row["cause"] in CAUSES_OF[row["state"]]
        assert 0 < row["max_ns"] <= row["duration_ns"]
        found[row["task_id"], row["state"]] += row["duration_ns"]
    for task in tables("tasks", *words)["tasks"]:
        for state, columns in STATE_COLUMNS.items():
            expected[task["task_id"], state] = sum(task[column] or 0 for column in columns)
    assert found and found == +expected


STATE_COLUMNS = {"running": ["run_ns"], "waiting": ["wait_ns", "open_wait_ns"],
                 "asleep": ["sleep_ns"], "blocked": ["blocked_ns"], "unknown": ["unknown_ns"]}
OWN = [*map(recording, TRUTHS), *sorted((FIXTURES / "scheduler").iterdir()),
       FIXTURES / "perf" / "lost.data.zst", FIXTURES / "perf" / "switch-events.data.zst",
       FIXTURES / "trace-dat" / "sched.dat", FIXTURES / "health" / "ftrace.txt.zst",
       FIXTURES / "health" / "late-audio.txt.zst", FIXTURES / "kernel" / "suspend.txt",
       FIXTURES / "kvm-a.data.zst", FIXTURES / "syscalls.data.zst"]


@pytest.mark.parametrize("trace", OWN, ids=lambda path: path.name)
def test_causes_add_up_to_the_states(trace):
    assert_causes_add_up(trace)


@pytest.mark.parametrize("name", ["lttng-kernel", "lttng-discarded"])
def test_causes_add_up_in_lttng(name, tmp_path):
    assert_causes_add_up(lttng_fixture(name, tmp_path))


@pytest.mark.parametrize("options", [
    ["--from", "500ms", "--to", "1234567us"], ["--cpu", "1,2"], ["--cgroup", "/services"],
    ["--task", "api"], ["--from", "1s", "--cpu", "0,1", "--cgroup", "/services/api"]])
def test_causes_add_up_under_filters(options):
    assert_causes_add_up(recording("throttle"), *options)


EMPTY_ZSTD = 13  # bytes


def corpus():
    patterns = ["*/perf.data", "*/trace*", "*/expected/script-ns.txt.zst"]
    return sorted(str(path.relative_to(SHARED)) for pattern in patterns
                  for path in (SHARED / "corpus").glob(pattern)
                  if path.is_dir() or path.stat().st_size > EMPTY_ZSTD) or ["corpus"]


@pytest.mark.parametrize("trace", corpus())
def test_causes_add_up_in_the_corpus(trace):
    can = by("command", tables("info", shared(trace))["answers"])
    assert can["breakdown"]["available"] == can["tasks"]["available"]
    if can["tasks"]["available"]:
        assert_causes_add_up(shared(trace))


def test_sleeps_are_told_apart():
    rows = tables("breakdown", recording("critical-path"))["breakdown"]
    longest = {}
    for row in sorted(rows, key=lambda row: row["duration_ns"]):
        longest[row["name"], row["state"]] = pick(row, "cause", "culprit", "detail")
    assert longest["signer", "asleep"][0] == "timer"
    assert longest["cc1", "asleep"] == ("peer", "cpp", "read")
    assert longest["make", "asleep"][::2] == ("peer", "wait4")


def test_why_divides_a_stall_as_breakdown_does():
    told = tables("why", LATE_AUDIO, "--task", 250)
    start_ns, ns = pick(told["stall"][0], "start_ns", "duration_ns")
    rows = tables("breakdown", LATE_AUDIO, "--task", "^audio$", "--from", f"@{start_ns}ns",
                  "--to", f"@{start_ns + ns}ns")["breakdown"]
    assert ns > MS and sorted(pick(row, "cause", "duration_ns") for row in rows) == sorted(
        pick(row, "kind", "duration_ns") for row in told["causes"])


@pytest.mark.parametrize("group, key", [("process", "pid"), ("cgroup", "cgroup")])
def test_groups_add_up_their_tasks(group, key):
    each, grouped = (tables("breakdown", recording("throttle"), *options)["breakdown"]
                     for options in ([], ["--by", group]))
    assert {row["task_id"] for row in grouped} == {None}
    assert sum(row["duration_ns"] for row in each) == sum(row["duration_ns"] for row in grouped)
    shares = Counter()
    for row in grouped:
        shares[row[key]] += row["share"]
    assert list(shares.values()) == pytest.approx([1] * len(shares), abs=1e-3)


def test_a_process_has_the_time_of_its_threads():
    threads = tables("tasks", recording("pool"))["tasks"]
    pid = next(row["pid"] for row in threads if row["name"] == "resize-0")
    process = by("pid", tables("tasks", recording("pool"), "--by", "process")["tasks"])[pid]
    own = [row["run_ns"] for row in threads if row["pid"] == pid]
    assert len(own) >= 8 and process["run_ns"] == sum(own)


def test_time_counts_for_the_cgroup_that_the_task_was_in():
    rows = tables("breakdown", "-", "--by", "cgroup", input=moving_task())["breakdown"]
    assert {pick(row, "cgroup", "cause"): row["duration_ns"] for row in rows if row["cgroup"]} == {
        ("/web", "running"): 10 * US, ("/web", "task"): 20 * US,
        ("/batch", "running"): 30 * US, ("/batch", "task"): 60 * US}
    [task] = tables("tasks", "-", "--cgroup", "/web", input=moving_task())["tasks"]
    assert pick(task, "tid", "run_ns", "wait_ns", "cgroup") == (1, 10 * US, 20 * US, "/batch")


def test_a_cgroup_holds_those_below_it_and_not_those_of_a_longer_name():
    def names(cgroup):
        return {row["name"] for row in
                tables("tasks", recording("throttle"), "--cgroup", cgroup)["tasks"]}
    assert {"api-0", "api-1"} <= names("/services") and "encoder" not in names("/services")
    assert not names("/services/ap")


def test_a_tree_holds_all_descendants():
    everyone = by("tid", tables("tasks", recording("critical-path"))["tasks"])
    tree = {row["name"] for row in
            tables("tasks", recording("critical-path"), "--tree", 360)["tasks"]}
    assert {"make", "protoc", "cpp", "cc1", "signer", "ld", "lint"} <= tree
    assert not tree & {"encoder", "launcher"}
    assert everyone[everyone[360]["ppid"]]["name"] == "launcher"


def test_a_task_has_one_id_in_every_command_and_window():
    trace = recording("futex")
    ids = {row["task_id"] for command, table, options in [
        ("tasks", "tasks", []), ("tasks", "tasks", ["--from", "1.5s"]), ("why", "stall", []),
        ("breakdown", "breakdown", ["--cpu", "0-3"]), ("summary", "findings", [])]
        for row in tables(command, trace, "--task", "^frontend$", *options)[table]}
    assert len(ids) == 1 and None not in ids


def test_text_is_a_tree_with_delays_first():
    lines = run("breakdown", recording("throttle"), "--task", "^api-0$").out.splitlines()
    top = next(i for i, line in enumerate(lines) if line.startswith("api-0 (205)"))
    assert lines[top + 1].startswith("├ throttled") and "█" in lines[top + 1]


def test_the_chart_names_tasks_and_causes():
    chart = ElementTree.fromstring(run("breakdown", recording("throttle"), "--format", "svg").out)
    text = " ".join(chart.itertext())
    assert "api-0" in text and "throttled" in text


def test_beyond_its_limit_a_task_keeps_its_heavy_culprits_and_its_totals():
    """t1 waits 1 us behind each of 300 real-time tasks, and then 50 times 100 us behind t2."""
    lines, now = [switch(0, 0, "R", 1)], 0
    for culprit, us in [*((tid, 1) for tid in range(100, 400)), *[(2, 100)] * 50]:
        lines += [switch(now + 1, 1, "R", culprit).replace("next_prio=120", "next_prio=50"),
                  switch(now + 1 + us, culprit, "S", 1).replace("prev_prio=120", "prev_prio=50")]
        now += 1 + us
    rows = tables("breakdown", "-", "--task", 1, input=script(*lines))["breakdown"]
    behind = by("culprit_tid", [row for row in rows if row["cause"] == "task"])
    assert len(behind) == 65 and behind[2]["duration_ns"] == 5000 * US
    assert sum(row["duration_ns"] for row in behind.values()) == 5300 * US
    first = tables("summary", "-", input=script(*lines))["findings"][0]
    assert pick(first, "kind", "culprit_tid") == ("realtime_hog", 2)
