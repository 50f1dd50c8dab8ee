"""`profile`: its sums, filters and outputs. test_symbols.py has how addresses get their names."""

import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from support import (FIXTURES, LATE_AUDIO, MS, by, pick, public_counts, read_csv, run, shared,
                     tables)

PROFILE = FIXTURES / "profile"
CPU_CLOCK = (PROFILE / "cpu-clock.data.zst", "--kallsyms", PROFILE / "cpu-clock.kallsyms.zst",
             "--symfs", PROFILE / "binaries")
SWITCHES = (PROFILE / "switches.data.zst", "--kallsyms", PROFILE / "switches.kallsyms.zst")
TWO_EVENTS = FIXTURES / "reported" / "period-and-two-events.perf.txt"


def rows(*args, **options):
    return tables("profile", *args, **options)["profile"]


def folded(*args, **options):
    lines = run("profile", *args, "--format", "folded", **options).out.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def svg_texts(*args, **options):
    return list(ElementTree.fromstring(run("profile", *args, "--format", "svg", **options).out)
                .itertext())


def test_samples_by_cpu_binary_and_symbol_are_those_of_perf_report():
    expected = {(int(row["cpu"]), row["binary"], row["symbol"]): int(row["samples"])
                for row in read_csv(PROFILE / "cpu-clock.report.csv")}
    found = {pick(row, "cpu", "binary", "symbol"): row["samples"]
             for row in rows(*CPU_CLOCK, "--by", "cpu,binary,symbol")
             if row["samples"] and row["binary"] in ("wl-prof", "[kernel.kallsyms]")}
    assert found == expected


def test_a_total_includes_callees_and_counts_recursion_once():
    symbols = by("symbol", rows(*CPU_CLOCK, "--binary", "wl-prof"))
    assert pick(symbols["cool_ten"], "samples", "total_samples") == (173, 174)
    assert pick(symbols["recurse"], "samples", "total_samples") == (1, 175)
    assert symbols["hot_sixty"]["time_ns"] == 1076 * 1001001


def test_filters_keep_shares_of_the_whole_and_show_the_remainder():
    found = tables("profile", *CPU_CLOCK, "--symbol", "^hot_", "--cpu", 1, "--task", "wl-prof")
    (row,), (total,) = found["profile"], found["totals"]
    assert row["share"] == pytest.approx(1076 / 7056)
    assert pick(total, "samples", "hidden_samples") == (7056, 7056 - 1076)
    assert "hide 5,980 samples, 84.8%" in run("profile", *CPU_CLOCK, "--symbol", "^hot_").out


def test_the_window_is_the_whole():
    found = tables("profile", *CPU_CLOCK, "--from", "1s", "--to", "1.5s")
    assert 1000 < found["totals"][0]["samples"] < 2001
    assert sum(row["share"] for row in found["profile"]) == pytest.approx(1)


@pytest.mark.parametrize("keys", ["cpu", "task", "binary", "module", "symbol", "task,cpu,symbol"])
def test_every_grouping_adds_up_and_has_distinct_keys(keys):
    found = rows(*CPU_CLOCK, "--by", keys, "--by-name")
    assert sum(row["samples"] for row in found) == 7056
    assert len({pick(row, *keys.split(",")) for row in found}) == len(found)
    assert all(row["samples"] <= row["total_samples"] <= 7056 for row in found)


def test_a_module_can_be_chosen_by_its_name():
    found = {pick(row, "module", "symbol") for row in rows(*CPU_CLOCK, "--binary", "^ext4$")}
    assert ("ext4", "__es_tree_search.isra.0") in found
    assert {module for module, _ in found} == {"ext4"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_symbols_from_a_list(tmp_path, encoding):
    (tmp_path / "list").write_bytes("hot_sixty \r\n\r\ncool_ten\r\nabsent".encode(encoding))
    found = rows(*CPU_CLOCK, "--symbols-from", tmp_path / "list")
    assert [row["symbol"] for row in found] == ["hot_sixty", "cool_ten"]


def test_symbols_from_an_elf_file():
    found = rows(*CPU_CLOCK, "--symbols-from", PROFILE / "binaries" / "wl-prof", "--by", "binary")
    assert pick(found[0], "binary", "samples") == ("wl-prof", 1808)


def test_events_stay_apart_and_shares_go_by_period():
    found = {pick(row, "event", "symbol"): row for row in rows(TWO_EVENTS)}
    assert pick(found["cycles", "setup"], "samples", "period", "share") == (3, 10, 0.01)
    assert pick(found["instructions", "work"], "period", "share", "time_ns") == (7000, 1, None)
    assert folded(TWO_EVENTS) == {"cycles;app;main;work": 990, "cycles;app;main;setup": 10,
                                  "instructions;app;main;work": 1}
    assert list(folded(TWO_EVENTS, "--event", "^ins")) == ["app;main;work"]
    assert "cycles, instructions" in run("profile", TWO_EVENTS, "--event", "x", status=1).err


def test_frames_keep_their_punctuation():
    trace = FIXTURES / "reported" / "frame-punctuation.perf.txt"
    assert list(folded(trace)) == [
        "app;main;demo.Cache.lookup;(anonymous namespace)::Job<void (int&)>::operator()() const;"
        "Grid<(Mode)2>::step"]
    assert by("symbol", rows(trace))["main"]["binary"] == "app (deleted)"


def test_what_a_text_leaves_out_is_null():
    found = rows(FIXTURES / "reported" / "no-cpu-column.perf.txt", "--by", "cpu,task")
    assert [pick(row, "cpu", "tid", "task") for row in found] == [(None, 440, "app"),
                                                                  (None, 441, "app")]


def test_a_frame_stays_one_harmless_frame():
    text = b"a;b 1 [000] 1.0: 5 cycles:\n\t 401000 <script>;\x1b[2J (/bin/x)\n\n"
    assert list(folded("-", input=text)) == ["a:b;<script>:\\x1b[2J"]
    assert any("<script>:" in words for words in svg_texts("-", input=text))


def test_folded_stacks_count_samples_that_weigh_the_same():
    stacks = folded(*CPU_CLOCK)
    assert sum(stacks.values()) == 7056
    assert [count for stack, count in stacks.items()
            if stack.endswith("main;handle_request" + ";recurse" * 6 + ";cool_ten")] == [173]
    assert "stacks" not in tables("profile", *CPU_CLOCK)


def test_the_chart_is_a_flame_graph_or_else_shares():
    assert "hot_sixty: 1,078 (15.28%)" in svg_texts(*CPU_CLOCK)
    shares = " ".join(svg_texts(PROFILE / "opreport.txt"))
    assert "others" in shares and "CPU 2" in shares and "doCustom" in shares


def test_a_trace_without_samples_or_a_wrong_key_is_explained():
    assert "perf record -a -g" in run("profile", LATE_AUDIO, status=1).err
    assert "sched_switch" in run("profile", *CPU_CLOCK, "--off-cpu", status=1).err
    assert "symbol" in run("profile", *CPU_CLOCK, "--by", "symbl", status=2).err
    assert "profile" in run("tasks", LATE_AUDIO, "--format", "folded", status=2).err


def switch(ms, prev, state, next, *frames):
    names = {0: "swapper", 10: "A"}
    return (f"{names[prev]} {prev} [000] {100 + ms / 1000:.6f}: sched:sched_switch: "
            f"prev_comm={names[prev]} prev_pid={prev} prev_prio=120 prev_state={state} ==> "
            f"next_comm={names[next]} next_pid={next} next_prio=120\n" +
            "".join(f"\tffffffff81000000 {frame} ([kernel.kallsyms])\n"
                    for frame in ("__schedule", *frames)) + "\n")


def test_off_cpu_weighs_a_stack_by_the_time_until_the_task_runs_again():
    text = "".join([switch(0, 0, "R", 10), switch(1, 10, "S", 0, "schedule", "pipe_read"),
                    switch(8, 0, "R", 10), switch(9, 10, "D", 0, "io_schedule", "fsync"),
                    switch(12, 0, "R", 10), switch(13, 10, "S", 0, "never_returns")]).encode()
    assert folded("-", "--off-cpu", input=text) == {"A;pipe_read;schedule;__schedule": 7 * MS,
                                                    "A;fsync;io_schedule;__schedule": 3 * MS}
    clipped = rows("-", "--off-cpu", "--from", "6ms", input=text)
    assert [pick(row, "symbol", "time_ns") for row in clipped[:2]] == [("fsync", 3 * MS),
                                                                       ("pipe_read", 2 * MS)]
    assert "ends before the task runs again: 1" in run("profile", "-", "--off-cpu", input=text).err


def test_off_cpu_finds_stacks_that_begin_late_in_a_trace():
    bare = [switch(ms, *((10, "S", 0) if ms % 2 else (0, "R", 10))).splitlines(True)[0]
            for ms in range(20_001)]
    text = "".join([*bare, switch(20_001, 10, "D", 0, "io_schedule"), switch(20_006, 0, "R", 10),
                    switch(20_007, 10, "X", 0)]).encode()
    assert folded("-", "--off-cpu", input=text) == {"A;io_schedule;__schedule": 5 * MS}


def test_off_cpu_time_agrees_with_tasks():
    ours = by("tid", rows(*SWITCHES, "--off-cpu", "--by", "task"))[771]
    task = by("tid", tables("tasks", SWITCHES[0])["tasks"])[771]
    # Its first wait comes before it has ever left a CPU.
    off_ns = task["wait_ns"] + task["sleep_ns"] + task["blocked_ns"]
    assert off_ns - task["wait_max_ns"] <= ours["time_ns"] <= off_ns


def plain(frame):
    """A frame without what flame graph tools rename."""
    frame = re.sub(r"_\[[kji]\]$|::h[0-9a-f]{16}$", "", frame)
    if frame.startswith("_Z"):
        frame = subprocess.check_output(["c++filt", "-p", frame], text=True).strip()
    frame = re.sub(r"\$u(..)\$", lambda code: chr(int(code[1], 16)), frame)
    frame = frame.replace("$LT$", "<").replace("$GT$", ">")
    frame = re.sub(r"^\[.*\]$", "?", frame)
    return re.sub(r"^L|[\"']", "", re.sub(r"(?<!\.)\((?!anonymous).*", "", frame)) or "?"


@pytest.mark.parametrize("path, events", public_counts("perf-script"))
def test_public_stacks_agree_with_their_folded_results(path, events):
    if not (theirs := path.parent / "folded" / f"{path.stem}.folded").exists():
        pytest.skip("has no folded result")
    stacks = tables("profile", path, "--stacks")["stacks"]
    assert sum(row["samples"] for row in stacks) == events

    def key(stack):
        return tuple(map(plain, stack.split(";")[1:]))

    expected, samples, periods = Counter(), Counter(), Counter()
    for line in theirs.read_text().splitlines():
        expected[key(line.rsplit(" ", 1)[0])] += int(line.rsplit(" ", 1)[1])
    period = tables("profile", path)["totals"][0]
    for row in stacks:
        if row["event"].split(":")[0] == period["event"].split(":")[0]:
            samples[key(row["stack"])] += row["samples"]
            periods[key(row["stack"])] += row["weight"]
    scaled = Counter({stack: count * (period["period"] or 0) // period["samples"]
                      for stack, count in samples.items()})
    # They drop a last stack that no empty line ends.
    dropped = not path.read_bytes().endswith(b"\n\n")
    assert any(not expected - ours and len(ours - expected) <= dropped
               for ours in (samples, periods, scaled)), (expected - samples, samples - expected)


@pytest.mark.parametrize("path, events", public_counts("perf-data"))
def test_public_recordings_lose_no_sample(path, events):
    done = run("profile", path, "--format", "csv", "--table", "totals", status=(0, 1))
    if done.returncode:
        assert "error:" in done.err
        return
    found = tables("profile", path)
    assert sum(row["samples"] for row in found["profile"]) == \
        sum(row["samples"] for row in found["totals"])
    # The other counters of a group have no records of their own.
    recorded = {row["event"] for row in tables("info", path)["event_types"] if row["count"]}
    assert sum(row["samples"] for row in found["totals"] if row["event"] in recorded) <= events
    assert all(row["samples"] <= events for row in found["totals"])


def test_a_recording_and_its_text_give_the_same_kernel_stacks():
    text = shared("corpus/profile/expected/script-ns.txt.zst")
    assert folded(*CPU_CLOCK, "--task", "swapper") == folded(text, "--task", "swapper")


def test_missing_symbols_are_no_concern_of_a_profile_that_shows_none():
    assert "symbols are lacking" in run("profile", CPU_CLOCK[0]).err
    assert run("profile", CPU_CLOCK[0], "--by", "cpu,task").err == ""
