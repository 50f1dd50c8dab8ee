"""What people type: headings for --sort, names for --task, and times of every kind."""

import re
import struct

import pytest

from perfdata import PerfData
from script_writer import at, line, script, switch
from support import FIXTURES, LATE_AUDIO, MS, S, lttng_fixture, run, tables


@pytest.mark.parametrize("command, trace", [
    ("tasks", LATE_AUDIO), ("cpus", LATE_AUDIO), ("latency", FIXTURES / "syscalls.data.zst"),
    ("profile", FIXTURES / "reported" / "frame-punctuation.perf.txt")])
def test_sort_takes_every_heading_that_is_printed(command, trace):
    lines = run(command, trace, "--table", command, env={"COLUMNS": "400"}).out.splitlines()
    headings = next(words for text in lines if len(words := re.split(r"\s{2,}", text.strip())) > 2)
    for heading in headings:
        run(command, trace, "--sort", heading)


def test_a_heading_sorts_as_its_column_does():
    assert (tables("tasks", LATE_AUDIO, "--sort", "Waited:asc")
            == tables("tasks", LATE_AUDIO, "--sort", "wait_ns:asc") != tables("tasks", LATE_AUDIO))


@pytest.mark.parametrize("names, pattern, hint", [
    (["gcc", "ld"], "g++", r"'g++' matches gcc; for the name itself, write --task 'g\+\+'"),
    (["[gc]", "ld"], "[gc]", None), (["[gc]", "cat"], "[gc]", "matches cat"),
    (["(sd-pam)", "a(1)"], "a(1)", "does not match a(1)"),
    (["web.vcpu0", "ld"], "web.vcpu0", None), (["w1", "w2"], "w[0-9]+", None),
    (["g++", "gcc"], r"g\+\+", None)])
def test_a_name_that_is_read_as_a_pattern_gets_a_hint(names, pattern, hint):
    trace = script(switch(0, 1, "S", 2), switch(5, 2, "S", 1))
    trace = trace.replace(b"t1", names[0].encode()).replace(b"t2", names[1].encode())
    said = run("tasks", "-", "--task", pattern, input=trace).err
    assert hint in said if hint else "regular expression" not in said


EVERY_100_MS = script(*(line(us, 1, "a:b") for us in range(0, 1_000_000, 100_000)))
# The trace starts at 23:59:59.5 UTC.
HEADER = (b"# reference time: 2031-03-02 23:59:58.500000 = 1930262398.500000 (TOD) = "
          b"99.000000000 (monotonic)\n")


def times(*args, trace=HEADER + EVERY_100_MS, zone="UTC"):
    found = tables("events", "-", *args, input=trace, env={"TZ": zone})["events"]
    return [(row["time_ns"] - at(0)) // (100 * MS) for row in found]


def test_a_time_may_count_back_from_the_end():
    assert times("--from", "-200ms") == [7, 8, 9]
    assert times("--from", "300ms", "--to=-0.45s") == [3, 4]
    assert times("--from", "-1h") == list(range(10))
    trace, = tables("info", LATE_AUDIO)["trace"]
    assert (tables("tasks", LATE_AUDIO, "--from", "-1s")
            == tables("tasks", LATE_AUDIO, "--from", f"{trace['duration_ns'] - S}ns"))


@pytest.mark.parametrize("start, end, zone", [
    ("23:59:59.8", "00:00", "UTC"), ("01:59:59,800", "2:00:00", "XXX-2"),
    ("2031-03-02 18:59:59.8", "2031-03-02T19:00:00", "XXX+5"),
    ("2031-03-02T23:59:59.800Z", "2031-03-03T05:30:00+05:30", "XXX+5"),
    ("23:59:59.8 UTC", "14:00:00 +1400", "XXX+11")])
def test_a_time_may_be_the_time_of_day(start, end, zone):
    assert times("--from", start, "--to", end, zone=zone) == [3, 4, 5]


def test_perf_data_and_lttng_tell_the_time_of_day(tmp_path):
    data = PerfData()
    data.add(80, struct.pack("<QIIQQ", 29, 1, 1, 1930262398 * S + 500 * MS, 99 * S))
    for step in range(10):
        data.wake(at(step * 100_000), 0, 1, 2, 0)
    assert times("--to", "23:59:59.7", trace=data.pipe()) == [0, 1, 2]

    session = lttng_fixture("lttng-ust", tmp_path)
    events = tables("events", session)["events"]
    seconds, ns = divmod(events[-2]["time_ns"], S)
    clock = f"{seconds // 3600 % 24}:{seconds // 60 % 60}:{seconds % 60}.{ns:09}Z"
    assert tables("events", session, "--from", clock)["events"] == events[-2:]


def test_a_time_that_cannot_be_placed_is_explained():
    assert "-k monotonic" in run("events", "-", "--to", "14:03", input=EVERY_100_MS, status=1).err
    for text in "-2", "25:00", "14:03 noon", "2031-03-02 14:":
        assert "is not a time" in run("events", LATE_AUDIO, "--to", text, status=2).err
    said = run("events", "-", "--from", "02:00", input=HEADER + EVERY_100_MS, env={"TZ": "UTC"}).err
    assert "starts at 2031-03-02 23:59:59 UTC" in said
