"""The one verdict on a trace, each kind of hole, and times as each format defines them."""

import re

import pytest

from perfdata import PerfData
from script_writer import at, line, script, switch, waking
from support import (FIXTURES, LATE_AUDIO, MS, S, SHARED, US, anomalies, by, lttng_fixture, pick,
                     run, shared, tables, unzstd)
from tracedat_writer import Writer

HEALTH = FIXTURES / "health"
AUDIO_LONGEST_NS = 52_200 * US


@pytest.fixture(scope="module")
def audio():
    return unzstd(HEALTH / "late-audio.txt.zst")


@pytest.fixture(scope="module")
def ftrace():
    return unzstd(HEALTH / "ftrace.txt.zst")


def ask(command, trace, *args, **options):
    """The tables of a path, or of a trace's bytes."""
    if isinstance(trace, bytes):
        return tables(command, "-", *args, input=trace, **options)
    return tables(command, trace, *args, **options)


def health(trace):
    return ask("info", trace)["trace"][0]["health"]


def task(trace, name):
    (row,) = ask("tasks", trace, "--task", f"^{name}$")["tasks"]
    return row


def times(trace):
    return [event["time_ns"] for event in ask("events", trace)["events"]]


def damage_of(content):
    """The warnings of a trace that --strict refuses."""
    return run("tasks", "-", "--strict", input=content, status=1).err


# The verdict


def test_every_command_and_export_gives_the_same_verdict(audio, tmp_path):
    path = tmp_path / "grepped.txt"
    path.write_bytes(b"".join(row for row in audio.splitlines(True) if b"audio" in row))
    warnings = run("info", path).err.splitlines()
    assert len(warnings) == 2 and "switches" in warnings[0]
    assert re.search(r"it is unknown what .*CPU.* did for .*, and what \d tasks did for .* in all, "
                     r"of which \S+ \(\d+\) has .*\. That time lies between @31\.\d+ and @33\.\d+",
                     warnings[1])
    for command in (["summary"], ["tasks"], ["cpus"], ["why"], ["events"],
                    ["report", "-o", tmp_path / "page.html"],
                    ["export", "--as", "perfetto", "-o", tmp_path / "out.pftrace"]):
        assert set(warnings) <= set(run(*command, path).err.splitlines()), command
        run(*command, path, "--strict", status=1)
    assert "The trace is damaged: switches are missing." in run("summary", path).out
    holes = {row["name"]: row["unknown_ns"] for row in ask("info", path)["holes"]}
    assert holes["audio"] == task(path, "audio")["unknown_ns"] > 700 * MS
    run("check", path, "tasks[name=^audio$].wait_max < 30ms", status=3)


def test_a_whole_trace_has_no_warning_and_no_holes(audio, ftrace):
    for content in (audio, ftrace):
        assert run("info", "-", "--strict", input=content).err == ""
        assert health(content) == "whole" and "holes" not in ask("info", content)


def test_holes_say_whose_time_is_unknown_and_when():
    trace = script(switch(0, 0, "R", 7), line(100, 7, "a:b"), switch(400, 8, "S", 0),
                   switch(900, 0, "R", 7))
    assert [pick(row, "cpu", "tid", "holes", "from_ns", "to_ns")
            for row in ask("info", trace)["holes"]] == [
        (None, 7, 1, at(100), at(900)), (0, None, 1, at(100), at(400))]


def test_many_holes_add_up_exactly():
    trace = script(*(switch(100 * n, 7, "S", 8) for n in range(60)))
    (row,) = [row for row in ask("info", trace)["holes"] if row["cpu"] == 0]
    assert pick(row, "holes", "unknown_ns", "longest_ns") == (59, 5900 * US, 100 * US)


def test_cpus_without_events_are_mentioned():
    path = HEALTH / "freq-all-idle-cpu.txt"
    assert "3 of the 4 CPUs have no events" in " ".join(run("summary", path).out.split())
    assert "left out: 1-3" in run("cpus", path).err


# Switches that a virtual machine omits


def test_another_tasks_own_event_ends_the_slice_before_it():
    trace = script(waking(0, 8), switch(10, 0, "R", 7), line(20, 7, "a:b"),
                   *(line(us, 8, "a:b") for us in (5000, 60000, 121000)), switch(121100, 8, "S", 0))
    tasks = by("tid", ask("tasks", trace)["tasks"])
    assert (tasks[7]["run_ns"], tasks[8]["run_ns"]) == (10 * US, 116100 * US)
    assert anomalies("-", input=trace) == {"missing_switch": 1}


@pytest.mark.parametrize("stranger", [0, 9])
def test_events_of_an_unproven_task_end_it_once_a_switch_confirms_them(stranger):
    trace = script(switch(10, 0, "R", 7), line(20, 7, "a:b"), line(5000, stranger, "a:b"),
                   line(9000, stranger, "a:b"), switch(9100, stranger, "R", 8))
    assert task(trace, "t7")["run_ns"] == 10 * US


def test_a_task_may_write_a_moment_after_its_switch():
    trace = script(switch(0, 0, "R", 7), switch(10, 7, "S", 8), line(11, 7, "tlb:tlb_flush"),
                   switch(50, 8, "S", 0))
    assert health(trace) == "whole"


def test_a_task_woken_twice_beside_an_idle_cpu_has_run_unseen():
    trace = script(switch(0, 7, "S", 0), waking(10, 7), waking(60000, 7), switch(60010, 0, "R", 7))
    assert health(trace) == "damaged"
    assert pick(task(trace, "t7"), "waits", "uncertain_waits") == (0, 1)


def test_a_few_records_that_perf_wrote_twice_do_no_harm():
    data = PerfData()
    for step in range(1000):
        data.switch(S + step * US, 0, *((7, "S", 0) if step % 2 else (0, "R", 7)))
    whole, records = data.file(), data.records
    for doubled, verdict in ((3, "whole"), (50, "damaged")):
        data.records = records[:200] + records[200 - doubled:]
        assert health(data.file()) == verdict
        assert task(data.file(), "t7") == task(whole, "t7")


# Text


@pytest.mark.parametrize("size", [64 << 10, 1500 << 10])
def test_no_wait_spans_a_zeroed_block(audio, size):
    start = len(audio) * 4 // 5 if size < len(audio) // 5 else 100_000
    content = audio[:start] + bytes(size) + audio[start + size:]
    assert "zeroed bytes" in damage_of(content)
    assert task(content, "audio")["wait_max_ns"] <= AUDIO_LONGEST_NS


def test_a_text_is_held_to_the_count_in_its_header(ftrace):
    cut = b"".join(ftrace.splitlines(True)[:1000])
    assert "counts 4,639 events, and 988 follow" in damage_of(cut)
    assert health(cut.replace(b"4639/4639", b"30624/30624")) == "whole"  # Perfetto's constant


def test_no_interval_spans_the_joint_of_two_texts(ftrace):
    later = re.sub(rb" 14(\d\.\d{6}: )", rb" 16\1", ftrace)
    assert "line 4652 is a second header" in damage_of(ftrace + later)
    for row in ask("tasks", ftrace + later)["tasks"]:
        assert row["run_ns"] + row["wait_ns"] + row["sleep_ns"] + row["blocked_ns"] < 2 * S
    assert "is left out" in damage_of(later + ftrace)
    assert ask("tasks", later + ftrace) == ask("tasks", later)


@pytest.mark.parametrize("path", [LATE_AUDIO, FIXTURES / "perf" / "pipe.data.zst",
                                  FIXTURES / "trace-dat" / "sched.dat",
                                  FIXTURES / "trace-dat" / "sched-v6.dat.zst"])
def test_a_second_binary_recording_is_named_and_left_out(path):
    content = unzstd(path)
    assert f"byte {len(content)}: a second header" in damage_of(content * 2)
    assert ask("tasks", content * 2) == ask("tasks", content)


def test_one_wild_time_costs_its_line():
    path = HEALTH / "one-wild-time.txt.zst"
    assert "line 60: 900.2211" in damage_of(unzstd(path))
    assert pick(ask("info", path)["trace"][0], "events", "duration_ns") == (206, S)
    assert any(row["name"] == "victim" for row in ask("summary", path)["findings"])


@pytest.mark.parametrize("index", [0, 1, 100, -2, -1])
@pytest.mark.parametrize("wild", ["000", "900"])
@pytest.mark.parametrize("form", ["t1 1 [000] {}.{:06}: a:b: c=1\n", "{}.{:06},tick\n"])
def test_a_wild_time_costs_one_event_wherever_it_stands(form, wild, index):
    rows = [form.format(100, n * 1000) for n in range(200)]
    rows[index] = rows[index].replace("100.", wild + ".")
    content = script("tstamp,entry\n" * ("," in form), *rows)
    info = ask("info", content)
    assert pick(info["trace"][0], "events", "health") == (199, "damaged")
    assert info["trace"][0]["duration_ns"] < S


def test_escaped_states_are_unknown_and_the_cause_is_named(ftrace):
    escaped = ftrace.replace(b"<", b"&lt;").replace(b">", b"&gt;")
    assert "HTML-escaped" in damage_of(escaped)
    assert not any(row["sleep_ns"] for row in ask("tasks", escaped)["tasks"])


@pytest.mark.parametrize("colour", [b"\x1b[01;31m\x1b[K%s\x1b[m\x1b[K",
                                    b"\x1b[0m\x1b[1m\x1b[31m%s\x1b[0m"])
def test_colours_change_nothing(audio, colour):
    assert ask("tasks", audio.replace(b"sched_", colour % b"sched_")) == ask("tasks", audio)


def test_a_made_up_clock_sync_does_not_start_the_trace():
    path = HEALTH / "clock-sync-zero.html"
    assert pick(ask("info", path)["trace"][0], "duration_ns", "health") == (100 * MS, "whole")
    assert ask("cpus", path)["cpus"][0]["busy_share"] == pytest.approx(0.9)


def test_shifted_states_starve_and_block_nobody():
    path = HEALTH / "shifted-states.txt"
    assert "idle task fell asleep" in run("tasks", path).err
    assert not any(row["wait_ns"] or row["blocked_ns"] for row in ask("tasks", path)["tasks"])
    assert not [row for row in ask("summary", path)["findings"] if row["tid"]]


def test_no_wait_spans_the_overwritten_start_of_a_cpu():
    def event(cpu, time, text):
        return f" t-1 [00{cpu}] d..2. {time}: {text}\n"

    trace = script(
        "# tracer: nop\n# entries-in-buffer/entries-written: 2/900   #P:2\n",
        event(0, "1.000000", "sched_waking: comm=a pid=7 prio=120 target_cpu=001"),
        event(0, "6.000000", "sched_switch: prev_comm=t prev_pid=1 prev_prio=120 prev_state=S ==> "
              "next_comm=a next_pid=7 next_prio=120"))
    assert health(trace) == "partial"
    assert pick(task(trace, "a"), "waits", "uncertain_waits") == (0, 1)


# CTF


def test_packets_of_another_uuid_are_read_with_a_warning():
    path = HEALTH / "uuid-differs.ctf"
    assert len(times(path)) == 4 and "UUID" in run("info", path).err


def test_two_hosts_are_refused_by_name():
    error = run("tasks", HEALTH / "two-hosts.ctf", status=1).err
    assert "'a'" in error and "'b'" in error
    assert task(HEALTH / "two-hosts.ctf" / "a", "app")["run_ns"] == 110 * MS


def test_the_time_between_two_sessions_is_a_gap():
    path = HEALTH / "two-sessions.ctf"
    assert health(path) == "damaged"
    assert pick(task(path, "app"), "wait_ns", "run_ns") == (0, 20 * MS)
    assert task(path, "db")["run_ns"] == 0


def test_events_in_two_channels_take_effect_once():
    path = HEALTH / "two-channels.ctf"
    assert health(path) == "whole"
    assert pick(task(path, "app"), "switch_ins", "run_ns") == (2, 110 * MS)
    assert [pick(row, "count", "total_ns") for row in ask("latency", path)["latency"]
            if row["kind"] == "syscall"] == [(1, 5 * MS)]


@pytest.mark.parametrize("name, expected", [
    ("clock-begin", [100 * S + 5, 160 * S + 5]),
    ("clock-in-payload", [10, 20, 21_474_836_510]),
    ("before-origin", [-9 * S, -8 * S, -5 * S]),
])
def test_ctf_times_are_as_the_format_defines_them(name, expected):
    path = HEALTH / f"{name}.ctf"
    assert times(path) == expected
    assert "The trace is whole" in run("summary", path).out
    assert pick(ask("info", path)["trace"][0], "duration_ns", "health") == (
        expected[-1] - expected[0], "whole")


def test_a_clock_before_its_origin_changes_only_the_times(tmp_path):
    def durations(command):
        return {name: [{key: value for key, value in row.items() if isinstance(value, (int, float))
                        and not re.search("(_at|^at|start|end|first|last|time)_ns$", key)}
                       for row in rows] for name, rows in ask(command, trace).items()}

    trace, commands = lttng_fixture("lttng-kernel", tmp_path), ("tasks", "cpus", "latency", "why")
    before, metadata = list(map(durations, commands)), trace / "kernel" / "metadata"
    text, count = re.subn(rb"offset = \d(\d{18});", rb"offset = -\1;", metadata.read_bytes())
    metadata.write_bytes(text)
    assert count and anomalies(trace) == {"shifted_clock": 1}
    assert list(map(durations, commands)) == before
    for command in (["summary"], ["report", "-o", tmp_path / "page.html"],
                    ["export", "--as", "perfetto", "-o", tmp_path / "out.pftrace"]):
        run(*command, trace)


# trace.dat


def test_only_true_copies_in_a_filtered_instance_are_dropped():
    path = HEALTH / "filtered-instance.dat.zst"
    assert health(path) == "whole"
    assert task(path, "t2")["run_ns"] == pytest.approx(30 * MS, abs=100)


def test_an_instance_that_counts_cycles_is_left_out():
    path = HEALTH / "instance-clock.dat.zst"
    assert "x86-tsc" in run("info", path).err and times(path) == [S, S + 10 * MS]


def test_an_offset_may_have_a_plus_sign():
    path = HEALTH / "offset-plus.dat.zst"
    assert times(path) == [6 * S] and health(path) == "whole"


def test_sections_of_options_may_come_in_any_order():
    path = HEALTH / "options-backwards.dat.zst"
    assert len(times(path)) == 2 and health(path) == "whole"


@pytest.mark.parametrize("second_start", [5, 5000])
def test_a_cut_uncompressed_version_7_keeps_its_cpus_apart(second_start):
    writer = Writer(7)
    for cpu, start in enumerate((100, second_start)):
        for time in (start, start + 10):
            writer.page(cpu, time, writer.note(0))
    content = writer.build()[:-4096 - 200]
    assert "ends" in damage_of(content)
    assert sorted(pick(event, "cpu", "time_ns") for event in ask("events", content)["events"]) == [
        (0, 100), (0, 110), (1, second_start)]


@pytest.mark.parametrize("compression", ["none", "zlib"])
@pytest.mark.parametrize("wild", [1, 900 * S])
def test_a_wild_time_costs_its_page_and_no_other(compression, wild):
    writer = Writer(7, compression=compression)
    writer.options.append((2, b"CPU: 1\nnow ts:   101.000000\n\0"))
    for time in (100 * S, wild, 100 * S + MS):
        writer.page(0, time, writer.note(0))
    assert times(writer.build()) == [100 * S, 100 * S + MS] and health(writer.build()) == "damaged"


# Real recordings

# Those that say themselves that they lost events, or are excerpts under the header of the whole.
NOT_HEALTHY = re.compile(
    r"lost|killed|discarded|multi-domains|g_fp|offcpu_v2|sleep.compressed2.pipe|idle-unsorted|"
    r"systrace.html|tracecompass-atrace|android-sched-irq")
RECORDINGS = [path.relative_to(SHARED) for pattern in (
    "corpus/*/perf.data", "corpus/*/trace", "corpus/*/trace.*", "causes/*/perf.data.zst",
    "public/ctf*/*", "public/ftrace-text/*", "public/perf-data/*", "public/perf-script/*.txt",
    "public/trace-dat/*") for path in sorted(SHARED.glob(pattern))
    if not NOT_HEALTHY.search(str(path.relative_to(SHARED)))]


@pytest.mark.parametrize("path", RECORDINGS or ["corpus"], ids=str)
def test_no_healthy_recording_is_called_damaged(path):
    run("info", shared(path), "--strict")


@pytest.mark.parametrize("window, expected", [
    (["--from", "@-8.5"], [-8, -5]), (["--to", "@-8"], [-9, -8]), (["--from", "-3.5s"], [-8, -5])])
def test_a_window_may_lie_before_the_clocks_origin(window, expected):
    events = tables("events", HEALTH / "before-origin.ctf", *window)["events"]
    assert [row["time_ns"] for row in events] == [each * S for each in expected]
