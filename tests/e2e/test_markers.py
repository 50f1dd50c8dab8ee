"""Slices that programs write, and function_graph's calls, as rows of `latency`."""

import pytest

from perfetto_writer import (bundle, event, marker, packet, switch, thread_track, track_event,
                             waking)
from support import MS, S, US, anomalies, by, pick, run, shared, tables


def text(*lines, event="tracing_mark_write"):
    """Each line is a time in ms, a tid and a payload."""
    return b"# tracer: nop\n" + "".join(
        f"             app-{tid}   [000] ....  {1 + ms / 1000:.6f}: {event}: {payload}\n"
        for ms, tid, payload in lines).encode()


def rows(content, *columns, table="latency"):
    found = tables("latency", "-", input=content)[table]
    return {name: pick(row, *columns) for name, row in by("name", found).items()}


SLICES = [(0, 7, "E|7"), (1, 7, "B|7|frame"), (2, 8, "B|7|a|b"), (3, 7, "B|7|draw"),
          (4, 7, "C|7|heap|5"), (5, 7, "E"), (6, 8, "E|7"), (7, 7, "hello"), (9, 7, "E|7"),
          (10, 7, "B|7|open")]


@pytest.mark.parametrize("content", [
    text(*SLICES), text(*SLICES, event="0"), text(*SLICES, event="print: tracing_mark_write"),
    bundle(0, *(marker(S + ms * MS, tid, line) for ms, tid, line in SLICES))],
    ids=["ftrace", "old Android", "trace-cmd", "Perfetto"])
def test_slices_nest_on_their_thread(content):
    assert rows(content, "kind", "count", "total_ns", "unmatched", "unfinished") == {
        "frame": ("marker", 1, 8 * MS, 0, 0), "a|b": ("marker", 1, 4 * MS, 0, 0),
        "draw": ("marker", 1, 2 * MS, 0, 0), "unknown": ("marker", 0, None, 1, 0),
        "open": ("marker", 0, None, 0, 1)}


def test_asynchronous_slices_go_by_process_name_and_cookie():
    content = text((0, 7, "S|7|load|1"), (1, 7, "S|7|load|2"), (2, 9, "F|9|load|1"),
                   (3, 8, "F|7|load|1"), (8, 8, "F|7|load|2"),
                   (9, 7, "G|7|net|fetch|1"), (11, 8, "H|7|net|1"))
    assert rows(content, "count", "min_ns", "max_ns", "unmatched") == {
        "load": (2, 3 * MS, 7 * MS, 1), "fetch": (1, 2 * MS, 2 * MS, 0)}


def test_frames_share_a_row():
    content = text((0, 7, "B|7|Choreographer#doFrame 81"), (1, 7, "E"), (2, 7, "B|7|worker 2"),
                   (3, 7, "E"), (4, 7, "B|7|Choreographer#doFrame 82"), (9, 7, "E"))
    assert rows(content, "count") == {"Choreographer#doFrame": (2,), "worker 2": (1,)}
    assert tables("latency", "-", input=content)["worst"][0]["detail"] == "number 82"


def test_track_events_and_drivers_slices_are_split_by_state():
    content = b"".join([
        bundle(0, switch(S, 0, 0, 7), switch(S + 2 * MS, 7, 0, 8),
               event(S + 3 * MS, 8, 331, 1, "scale", 8, 0), event(S + 4 * MS, 8, 331, 2, "", 8, 0),
               switch(S + 5 * MS, 8, 1, 7), switch(S + 9 * MS, 7, 1, 0)),
        track_event(S + MS, 1, "frame"), track_event(S + 2 * MS, 2, "request"),
        track_event(S + 7 * MS, 1), track_event(S + 9 * MS, 2),
        thread_track(1, 7, 7, "ui"), packet((60, [(1, 2), (2, "network")]))])
    assert rows(content, "tid", "duration_ns", "run_ns", "wait_ns", table="worst") == {
        "frame": (7, 6 * MS, 3 * MS, 3 * MS), "request": (None, 7 * MS, None, None),
        "scale": (8, MS, MS, 0)}


def test_a_slice_across_lost_events_is_not_measured():
    content = bundle(0, marker(S, 7, "B|7|frame")) + bundle(0, marker(2 * S, 7, "E"), (3, 1))
    assert rows(content, "count", "unmatched") == {"frame": (0, 1)}


def test_the_export_keeps_them(tmp_path):
    run("export", "-", "--as", "perfetto", "-o", tmp_path / "out", input=text(*SLICES[1:]))
    assert rows((tmp_path / "out").read_bytes(), "total_ns") == {
        "frame": (8 * MS,), "a|b": (4 * MS,), "draw": (2 * MS,), "open": (None,)}


CALLS = [("", "vfs_read() {"), ("0.250 us", "  fsnotify();"), ("", "  ext4_read [ext4]() {"),
         ("1.000 us", "    fsnotify(); /* = 0x0 */"), ("+ 12.500 us", "  }"),
         ("! 120.125 us", "} /* vfs_read = 0x10 */")]
LAYOUTS = {
    "default": " 1) {took:14}|  {call}",
    "times, tasks and flags": "  5.{us:06} |   1)    cat-42     |  d..1. | {took:14}|  {call}",
    "trace-cmd": "             cat-42    [001]   5.{us:06}: funcgraph_{side}: {took:14}|  {call}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_function_graph_text(layout):
    content = "".join(
        LAYOUTS[layout].format(took=took, call=call, us=200 + i,
                               side="exit" if "}" in call else "entry") + "\n"
        for i, (took, call) in enumerate(CALLS)).encode()
    assert rows(content, "kind", "count", "total_ns") == {
        "vfs_read": ("function", 1, 120125), "ext4_read": ("function", 1, 12500),
        "fsnotify": ("function", 2, 1250)}
    slowest = tables("latency", "-", input=content)["worst"][0]
    assert pick(slowest, "tid", "start_ns") == (
        (None, None) if layout == "default" else (42, 5 * S + 205 * US - 120125))


def test_function_graph_tells_when_the_task_changes():
    content = b"""# tracer: function_graph
#
# CPU  DURATION                  FUNCTION CALLS
 0)   2.000 us    |    }
 ------------------------------------------
 0)    <idle>-0    =>    cat-42
 ------------------------------------------

 0)               |  schedule() {
 0)   ==========> |
 0)               |    /* sched_waking: comm=a pid=5 prio=120 target_cpu=000 */
 0)   <========== |
 0) # 3000.123 us |  }
"""
    assert rows(content, "tid", "task", "duration_ns", table="worst") == {
        "schedule": (42, "cat", 3000123)}
    assert anomalies("-", input=content) == {}
    assert tables("events", "-", input=content)["events"][2]["event"] == "sched_waking"


def test_public_slices():
    path = shared("public/more/perfetto-startup-compact.perfetto-trace")
    found = by("name", tables("latency", path, "--kind", "marker")["latency"])
    assert pick(found["activityResume"], "count", "max_ns") == (1, 106506104)
    assert pick(found["traversal"], "count", "max_ns") == (13, 11652385)


def binder(ms, tid, reply, to_thread=0, flags=0x10):
    return event(S + ms * MS, tid, 50, 1, 0, 8, to_thread, reply, 1, flags)


# In its second frame, task 7 waits 10 ms for task 8's reply, and is preempted by task 9 for 20 ms.
FRAMES = bundle(
    0, switch(S, 0, 0, 7), marker(S + MS, 7, "B|7|frame"), marker(S + 3 * MS, 7, "E"),
    marker(S + 4 * MS, 7, "B|7|frame"), marker(S + 5 * MS, 7, "B|7|query"), binder(6, 7, 0),
    waking(S + 6 * MS, 7, 8, 0), switch(S + 6 * MS, 7, 1, 8), binder(16, 8, 1, 7),
    waking(S + 16 * MS, 8, 7, 0), switch(S + 16 * MS, 8, 1, 7), marker(S + 17 * MS, 7, "E"),
    marker(S + 18 * MS, 7, "B|7|draw"), waking(S + 19 * MS, 7, 9, 0), switch(S + 19 * MS, 7, 0, 9),
    switch(S + 39 * MS, 9, 1, 7), marker(S + 40 * MS, 7, "E"), marker(S + 44 * MS, 7, "E"),
    binder(45, 7, 0, flags=0x11), switch(S + 46 * MS, 7, 1, 8), waking(S + 48 * MS, 8, 7, 0),
    switch(S + 48 * MS, 8, 1, 7), switch(S + 50 * MS, 7, 1, 0))


def story(found):
    return " ".join(row["text"] for row in found["explanation"])


@pytest.mark.parametrize("choice", [["--slice", "^fra"], ["--task", 7, "--at", "@1.004"]])
def test_why_explains_a_slow_slice(choice):
    found = tables("why", "-", *choice, input=FRAMES)
    assert pick(found["stall"][0], "tid", "start_ns", "duration_ns") == (7, S + 4 * MS, 40 * MS)
    assert {row["kind"]: pick(row, "tid", "duration_ns") for row in found["causes"]
            if row["kind"] != "running"} == {"task": (9, 20 * MS), "peer": (8, 10 * MS)}
    for part in "for its slice 'frame'", "inside it was 'draw', of 22.0 ms", "binder call":
        assert part in story(found)


def test_why_names_the_slice_that_a_stall_fell_in():
    assert "fell in its slice 'draw', within 'frame'" in story(tables("why", "-", input=FRAMES))


@pytest.mark.parametrize("command", ["why", "breakdown"])
def test_a_slice_that_is_not_there(command):
    assert "--kind marker" in run(command, "-", "--slice", "x", input=FRAMES, status=1).err


def causes(*args):
    found = tables("breakdown", "-", "--task", 7, *args, input=FRAMES)["breakdown"]
    return {pick(row, "cause", "culprit_tid", "detail"): row["duration_ns"] for row in found}


def test_breakdown_adds_up_the_time_in_slices():
    assert causes("--slice", "frame|draw") == {
        ("running", None, None): 12 * MS, ("task", 9, None): 20 * MS,
        ("peer", 8, "binder"): 10 * MS}
    assert causes("--slice", "query") == {("running", None, None): 2 * MS,
                                          ("peer", 8, "binder"): 10 * MS}


def test_only_a_call_that_awaits_its_reply_is_binders():
    assert {key: ns for key, ns in causes().items() if key[0] == "peer"} == {
        ("peer", 8, "binder"): 10 * MS, ("peer", 8, None): 2 * MS}
