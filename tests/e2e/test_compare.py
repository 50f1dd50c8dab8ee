"""`diff`, `check`, and several traces at once."""

import csv
import io

import pytest

from perfdata import PerfData
from support import BEFORE, EXAMPLES, FIXTURES, LATE_AUDIO, MS, S, US, by, pick, run, tables
from workloads import said

SAMPLES = FIXTURES / "reported" / "attr-larger.data"


def periodic(path, wait, run_for=MS, periods=10, tid=10, hog=b"hog", wakes=True):
    """Every 10 ms `audio` wakes, waits behind a hog, and runs."""
    data, names = PerfData(), {tid: b"audio", 99: hog}
    for period in range(periods):
        start = S + period * 10 * MS
        data.switch(start, 0, 0, "R", 99, names)
        if wakes:
            data.wake(start, 0, 99, tid, 0)
        data.switch(start + wait, 0, 99, "S", tid, names)
        data.switch(start + wait + run_for, 0, tid, "S", 0, names)
    data.switch(S + periods * 10 * MS, 0, 0, "R", 99, names)
    path.write_bytes(data.file())
    return path


def change(result, name, metric):
    found = [row for row in result["changes"]
             if pick(row, "table", "name", "metric") == ("tasks", name, metric)]
    return found[0] if found else None


def test_the_wait_of_audio_is_the_worst_regression():
    result = tables("diff", BEFORE, LATE_AUDIO)
    assert pick(result["changes"][0], "table", "name", "metric", "noise") == (
        "tasks", "audio", "wait_ns", None)
    antagonists = by("name", result["new_antagonists"])
    assert "audio behind hog-0" in antagonists and "audio behind hog-1" in antagonists
    assert "scaled to the base's duration of 2.04 s" in said(
        "diff", BEFORE, LATE_AUDIO, "--scale", "always")


def test_a_trace_does_not_differ_from_itself():
    result = tables("diff", BEFORE, BEFORE)
    assert result["changes"] == result["turnover"] == result["new_antagonists"] == []


def test_tasks_match_by_name_and_totals_scale_to_one_duration(tmp_path):
    result = tables("diff", periodic(tmp_path / "a", MS),
                    periodic(tmp_path / "b", 3 * MS, periods=40, tid=77))
    assert pick(change(result, "audio", "wait_ns"), "base", "new", "delta", "ratio", "verdict") == (
        10 * MS, 30 * MS, 20 * MS, 3, "regression")
    assert pick(change(result, "audio", "wait_max_ns"), "base", "new") == (MS, 3 * MS)
    assert change(result, "audio", "run_ns") is None
    assert change(result, "audio", "sleep_ns")["verdict"] == "context"
    assert [row["scale"] for row in result["runs"]] == [1, 0.25]


def test_tasks_that_came_or_went_are_listed(tmp_path):
    result = tables("diff", periodic(tmp_path / "a", MS), periodic(tmp_path / "b", MS, hog=b"new"))
    assert {row["name"]: row["change"] for row in result["turnover"]} == {
        "hog": "went", "new": "came"}
    assert pick(result["changes"][0], "name", "base", "ratio") == ("new", 0, None)


def test_repeats_tell_a_change_from_noise(tmp_path):
    words = []
    for side, wait, runs in (("base", MS, (900, 1000, 1100)), ("new", 3 * MS, (950, 1050, 1150))):
        for run_us in runs:
            words += [f"--{side}", periodic(tmp_path / str(run_us), wait, run_us * US)]
    result = tables("diff", *words)
    assert pick(change(result, "audio", "wait_ns"), "noise", "verdict") == (0, "regression")
    noisy = change(result, "audio", "run_ns")
    assert pick(noisy, "delta", "within_noise", "verdict") == (500 * US, True, "noise")
    assert noisy["noise"] == pytest.approx(2.776 * MS * (2 / 3) ** 0.5, abs=1)


def test_waits_are_not_compared_with_a_trace_that_lacks_wakes(tmp_path):
    words = ("diff", periodic(tmp_path / "a", MS, wakes=False), periodic(tmp_path / "b", 2 * MS))
    assert change(tables(*words), "audio", "wait_ns") is None
    assert "wake events" in run(*words).err


def test_diff_warns_only_of_what_it_compares():
    assert "sched_switch" in run("cpus", SAMPLES).err
    assert "sched_switch" not in run("diff", SAMPLES, SAMPLES).err
    records = FIXTURES / "reported" / "switch-cpu-wide.data"
    assert run("diff", records, records).err.count("no wake events") == 1


def test_halted_time_is_not_compared_with_a_trace_that_lacks_wakes(tmp_path):
    def halt(path, wake):
        path.write_text("".join(f"vcpu 7 [000] 1.00{n}000: {event}\n" for n, event in enumerate([
            "kvm:kvm_exit: reason HLT rip 0x1 info 0 0",
            "sched:sched_switch: vcpu:7 [120] S ==> swapper:0 [120]",
            "sched:sched_waking: comm=vcpu pid=7 prio=120 target_cpu=000" if wake else "a:b: c=1",
            "sched:sched_switch: swapper:0 [120] R ==> vcpu:7 [120]",
            "kvm:kvm_entry: vcpu 0"])))
        return path

    paths = halt(tmp_path / "a", False), halt(tmp_path / "b", True)
    assert [tables("kvm", path)["vcpus"][0]["halted_ns"] for path in paths] == [2 * MS, MS]
    assert [row for row in tables("diff", *paths)["changes"] if row["table"] != "cpus"] == []


def test_traces_of_different_formats_are_compared():
    text = FIXTURES / "reported" / "flags-column-widths.ftrace.txt"
    result = tables("diff", FIXTURES / "reported" / "switch-cpu-wide.data", text)
    assert pick(result["changes"][0], "name", "metric", "base", "new") == (
        "c", "run_ns", 0, 1500 * US)


def test_traces_with_nothing_in_common_are_refused():
    assert "nothing in common" in run("diff", BEFORE, SAMPLES, status=1).err
    assert "BASE NEW" in run("diff", BEFORE, status=2).err


AUDIO_RULE = "tasks[name=^audio$].wait_max < 30ms"


def test_a_failed_rule_exits_3_and_comes_first():
    run("check", BEFORE, AUDIO_RULE, "trace.lost_events == 0")
    rules = tables("check", LATE_AUDIO, "trace.lost_events == 0", AUDIO_RULE, status=3)["rules"]
    assert [pick(row, "rule", "name", "value", "limit", "passed") for row in rules] == [
        (AUDIO_RULE, "audio", 52134695, 30 * MS, False),
        ("trace.lost_events == 0", None, 0, 0, True)]


@pytest.mark.parametrize("rule, passes", [
    ("tasks[tid=250].wait_max_ns == 52134695", True),
    ("tasks[tid=250].wait_max<52.134695ms", False),
    ("tasks[tid=25].run <= 1ms", True),
    ("tasks[name=^hog-[01]$, tid!=248].switch_ins == 94", True),
    (r"tasks[name=^=SUM\(A1,B1\)$].rows == 1", True),
    ("tasks[name=^hog].switch_ins > 94", False),
    ("tasks[name=nobody].rows == 0", True),
    ("cpus[cpu=2].busy_share > 90%", True),
    ("CPUS.Busy_Share < 0.9", False),
    ("trace.events >= 13k", True),
    ("trace.first_ns == @31.614217977", True),
    ("answers[command=tasks].available == true", True),
])
def test_rules(rule, passes):
    run("check", LATE_AUDIO, rule, status=0 if passes else 3)


@pytest.mark.parametrize("trace, rule, reason", [
    (LATE_AUDIO, "tasks[name=nobody].wait_max < 1s", "no row matches"),
    (FIXTURES / "reported" / "switch-cpu-wide.data", "tasks.blocked != 1s", "does not tell"),
    (SAMPLES, "tasks.rows == 0", "none. Record them with: perf record -a -e sched:"),
    (LATE_AUDIO, "successors.rows == 0", "needs --task"),
])
def test_a_rule_never_passes_for_want_of_data(trace, rule, reason):
    assert reason in run("check", trace, rule, status=3).err


@pytest.mark.parametrize("option, value", [("--from", "99s"), ("--cpu", 77), ("--task", "typo")])
def test_a_rule_never_passes_because_a_filter_leaves_nothing(option, value):
    assert "leave" in run("tasks", BEFORE, option, value).err
    assert "leave nothing of the trace" in run(
        "check", BEFORE, "findings.rows == 0", option, value, status=3).err


@pytest.mark.parametrize("rule, place, hint", [
    ("task.run < 1s", "task.", "'tasks'"),
    ("tasks.wiat_max < 1s", "wiat", "'wait_max_ns'"),
    ("tasks.run < 5", "5", "with a unit"),
    ("tasks.run < 1,5ms", "1,5", "with a unit"),
    ("tasks.run ~ 5ms", "~", "one of <"),
    ("tasks[name=(].run < 1s", "(", "regular expression"),
    ("tasks[name].run < 1s", "]", "= or !="),
    ("cpus.busy_share < 50", "50", "25%"),
    ("trace.scope == system", "scope", "is text"),
])
def test_a_bad_rule_exits_2_and_points_at_the_place(rule, place, hint):
    err = run("check", "missing.data", rule, status=2).err
    assert hint in err and f"  {rule}\n  {' ' * rule.index(place)}^" in err


def test_rules_come_from_a_file_however_it_was_saved(tmp_path):
    source = EXAMPLES / "audio.rules"
    expected = tables("check", BEFORE, "--rules", source)
    text = source.read_text()
    for content in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"),
                    "".join(f'"{line}";\n' for line in text.splitlines()).encode(),
                    text.replace("0ms\n", "0ms  # a frame\n").encode()):
        (tmp_path / "rules").write_bytes(content)
        assert tables("check", BEFORE, "--rules", tmp_path / "rules") == expected
    (tmp_path / "rules").write_text("\n\ntasks.run < soon\n")
    assert "rules: line 3:" in run("check", BEFORE, "--rules", tmp_path / "rules", status=2).err
    (tmp_path / "rules").write_text("# none\n")
    assert "no rule" in run("check", BEFORE, "--rules", tmp_path / "rules", status=2).err


def test_several_traces_get_a_trace_column_whatever_the_number_of_jobs():
    result = tables("tasks", LATE_AUDIO, BEFORE, "--jobs", 1)
    assert result == tables("tasks", LATE_AUDIO, BEFORE, "--jobs", 4)
    for name, rows in result.items():
        assert rows == [{"trace": str(path), **row}
                        for path in (LATE_AUDIO, BEFORE) for row in tables("tasks", path)[name]]


def test_streamed_rows_of_several_traces_keep_their_order():
    out = run("events", BEFORE, SAMPLES, LATE_AUDIO, "--format", "csv", "--jobs", 3).out
    assert [row["trace"] for row in csv.DictReader(io.StringIO(out))] == (
        [str(BEFORE)] * 16360 + [str(SAMPLES)] * 3 + [str(LATE_AUDIO)] * 13181)


def test_one_bad_trace_costs_the_others_only_the_exit_status():
    rows = tables("cpus", "missing.data", BEFORE, status=1)["cpus"]
    assert [row["trace"] for row in rows] == [str(BEFORE)] * 4
    done = run("cpus", BEFORE, "missing.data", LATE_AUDIO, status=1)
    assert "missing.data" in done.err and done.out.count("\nCPUs\n") == 2


@pytest.mark.parametrize("pipe", ["-", "/dev/stdin"])
def test_a_map_in_a_pipe_cannot_name_only_one_of_several_traces(pipe):
    for command in ("diff", "tasks"):
        done = run(command, BEFORE, LATE_AUDIO, "--map", pipe, input=b"186,a\n", status=2)
        assert "Save it to a file" in done.err
    run("diff", "--base", pipe, "--new", LATE_AUDIO, input=BEFORE.read_bytes())
