"""`profile --wall`: time on and off the CPU in one profile."""

import pytest
from support import FIXTURES, LATE_AUDIO, MS, by, pick, run, shared, tables
from test_profile import CPU_CLOCK, SWITCHES, folded, rows, svg_texts

NAMES = {0: "swapper", 10: "app", 11: "db", 12: "hog"}


def line(ms, cpu, tid, event, frames=""):
    return (f"{NAMES[tid]} {tid} [00{cpu}] {100 + ms / 1000:.6f}: {event}\n" +
            "".join(f"\tffffffff81000000 {frame} ([kernel.kallsyms])\n"
                    for frame in frames.split()) + "\n")


def switch(ms, cpu, prev, state, next, frames=""):
    return line(ms, cpu, prev, f"sched:sched_switch: prev_comm={NAMES[prev]} prev_pid={prev} "
                f"prev_prio=120 prev_state={state} ==> next_comm={NAMES[next]} next_pid={next} "
                "next_prio=120", frames)


def sample(ms, frames):
    return line(ms, 0, 10, "1000000 cpu-clock:", frames)


# app runs 4 ms, sleeps 6 until db wakes it, waits 3 behind hog, and runs 5.
STORY = "".join([
    switch(0, 0, 0, "R", 10), switch(0, 1, 0, "R", 11), sample(3, "parse main"),
    switch(4, 0, 10, "S", 12, "__schedule schedule wait_for_reply main"),
    line(10, 1, 11, "sched:sched_waking: comm=app pid=10 prio=120 target_cpu=000",
         "perf_trace_sched_wakeup_template try_to_wake_up reply main"),
    switch(13, 0, 12, "S", 10), sample(16, "render main"), switch(18, 0, 10, "X", 0)]).encode()


def test_all_of_a_tasks_time_has_a_stack_and_time_off_ends_in_its_cause():
    assert folded("-", "--wall", "--task", "app", input=STORY) == {
        "app;main;parse": 3 * MS, "app;main;render": 4 * MS, "app;[running]": 2 * MS,
        "app;main;wait_for_reply;[peer];waker: db;waker: main;waker: reply;waker: try_to_wake_up":
            6 * MS,
        "app;main;wait_for_reply;[task];behind: hog": 3 * MS}


def test_a_cause_has_the_time_as_its_own_and_a_waker_has_none():
    found = by("symbol", rows("-", "--wall", "--task", "app", input=STORY))
    assert pick(found["[peer]"], "time_ns", "chosen_share") == (6 * MS, pytest.approx(1 / 3))
    assert found["main"]["total_period"] == 16 * MS
    assert not any(symbol.startswith(("waker", "behind")) for symbol in found)


def test_the_window_clips_time_on_and_off_the_cpu():
    found = rows("-", "--wall", "--task", "app", "--from", "2ms", "--to", "11ms", input=STORY)
    assert {row["symbol"]: row["time_ns"] for row in found if row["time_ns"]} == {
        "parse": MS, "[running]": MS, "[peer]": 6 * MS, "[task]": MS}


def assert_agrees_with_breakdown(*args):
    ours = {}
    for row in rows(*args, "--wall", "--by", "task,symbol"):
        if row["time_ns"]:
            ours[row["task_id"], row["symbol"]] = row["time_ns"]
    theirs = {}
    for row in tables("breakdown", *args)["breakdown"]:
        cause = row["cause"].replace("unknown", "unknown cause")
        key = row["task_id"], "[running]" if row["state"] == "running" else f"[{cause}]"
        theirs[key] = theirs.get(key, 0) + row["duration_ns"]
    assert ours == theirs != {}


@pytest.mark.parametrize("args", [SWITCHES, (LATE_AUDIO,), (LATE_AUDIO, "--from", "1s")])
def test_the_times_are_those_of_breakdown(args):
    assert_agrees_with_breakdown(*args)


@pytest.mark.parametrize("name", ["throttle", "futex", "disk"])
def test_the_times_of_planted_causes_are_those_of_breakdown(name):
    assert_agrees_with_breakdown(shared(f"causes/{name}/perf.data.zst"), "--kallsyms",
                                 shared("causes/kallsyms-6.12.zst"))


def test_the_flame_graph_is_in_time():
    assert "[peer]: 6.00 ms (33.33%)" in svg_texts("-", "--wall", "--task", "app", input=STORY)


def test_what_the_trace_lacks_is_told():
    assert "sched_switch" in run("profile", *CPU_CLOCK, "--wall", status=1).err
    assert "no samples" in run("profile", LATE_AUDIO, "--wall").err
    assert "only one" in run("profile", FIXTURES, "--wall", "--off-cpu", status=2).err
