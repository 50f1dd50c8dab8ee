"""`check`: selectors, sums, limits relative to a base, and rules that must not pass by accident."""

import random
import re

import pytest

from script_writer import line, script, switch
from support import (BEFORE, EXAMPLES, FIXTURES, LATE_AUDIO, MS, ROOT, by, pick, run, shared,
                     tables, unzstd)
from workloads import Script, said, turns

SAMPLES = FIXTURES / "reported" / "attr-larger.data"
NO_WAKES = FIXTURES / "reported" / "switch-cpu-wide.data"
NO_STARVED = "findings[kind=starved].rows == 0"


def rules(*words, status=0):
    return tables("check", *words, status=status)["rules"]


@pytest.mark.parametrize("selectors, names", [
    ("name==hog-0", ["hog-0"]),
    ("name==hog", []),
    ("name==^hog-0$", ["hog-0"]),
    ("name=='[gc] w/1 [002]'", ["[gc] w/1 [002]"]),
    ('name=="=SUM(A1,B1)", run>0', ["=SUM(A1,B1)"]),
    ("name=^hog,name!==hog-0", ["hog-1"]),
    ("run>900ms", ["hog-0", "hog-1"]),
    ("run>100ms,run_share<10%,wait_max>=52.134695ms", ["audio"]),
    ("tid=248|250", ["audio", "hog-0"]),
    ("tid=24[89]", ["hog-0", "hog-1"]),
    ("wait_max=52.134695ms", ["audio"]),
])
def test_selectors(selectors, names):
    rows = rules(LATE_AUDIO, f"tasks[{selectors}].run >= 0", status=0 if names else 3)
    assert sorted(row["name"] for row in rows if row["passed"]) == names


@pytest.mark.parametrize("quantity", ["sum(tasks[name=^hog].run)", "tasks[name=^hog].SUM( run )"])
def test_a_sum_adds_the_selected_rows(quantity):
    total = sum(row["run_ns"] for row in tables("tasks", LATE_AUDIO, "--task", "^hog")["tasks"])
    assert [pick(row, "value", "passed") for row in rules(
        LATE_AUDIO, f"{quantity} < 1.5s", status=3)] == [(total, False)]


def test_a_sum_of_nothing_is_zero_unless_the_name_is_wrong():
    assert rules(BEFORE, "sum(tasks[name==audio,run>1h].run) < 1ms")[0]["value"] == 0
    assert rules(BEFORE, "sum(tasks[name==audoi].run) < 1ms", status=3)[0]["reason"] == (
        "no row matches")


@pytest.mark.parametrize("rule, hint", [
    ("findings[kind=starvd].rows == 0", "Did you mean 'starved'"),
    ("findings[kind=Starved].rows == 0", "Did you mean 'starved'"),
    ("findings[kind==starve].rows == 0", "can never match"),
    ("findings[kind!=starvd].rows == 0", "can never match"),
    ("findings[kind=^(starved|long_wiat)$].rows == 0", "'long_wait'"),
    ("findings[kind=starved,long_wait].rows == 0", "can never match"),
    ("findings[kind=starved,kind=long_wait].rows == 0", "kind=A|B"),
    ("latency[kind=sycall].rows == 0", "'syscall'"),
    ("anomalies[kind=lost_event_].rows == 0", "'lost_events'"),
    ("tasks[tid=abc].rows == 0", "can never match"),
    ("tasks[tid=].rows == 0", "can never match"),
    ("cpus[cpu=0-3].rows == 0", "can never match"),
    ("cpus[cpu=1,2].rows == 0", "can never match"),
    ("cpus[cpu=1,cpu=2].rows == 0", "can never match"),
    ("answers[available=no].rows == 0", "true or false"),
    ("tasks[run>5ms,run<1ms].rows == 0", "can never match"),
    ("tasks[name==a,name==b].rows == 0", "can never match"),
    ("tasks[rows=1].rows == 0", "cannot choose"),
    ("tasks[run>5].rows == 0", "with a unit"),
    ("tasks[name>a].rows == 0", "no order"),
    ("tasks[name=audio].wait_max < 5M", "not M"),
    ("tasks[wait_max>5M].rows == 0", "not M"),
    ("sum(tasks.tid) < 5", "does not add up"),
    ("sum(tasks.run < 5s", "closing )"),
    ("tasks.run < +10%", "--base"),
])
def test_a_rule_that_cannot_mean_what_it_says_exits_2(rule, hint):
    assert hint in run("check", "missing.data", rule, status=2).err


def test_a_rule_can_name_every_kind_of_finding_in_the_manual():
    manual = (ROOT / "docs" / "commands" / "summary.md").read_text()
    kinds = [kind for table in re.findall(r"(?m)^\| `kind` .*\n((?:\|.*\n)+)", manual)
             for line in table.splitlines() for kind in re.findall(r"`(\w+)`", line.split("|")[1])]
    assert len(kinds) >= 16
    run("check", BEFORE, *(f"findings[kind=={kind}].rows >= 0" for kind in kinds))


@pytest.mark.parametrize("trace, rule, reason", [
    (SAMPLES, NO_STARVED, "starved was not examined: the trace has no timed context switches"),
    (NO_WAKES, NO_STARVED, "starved was not examined: the trace has no wake events"),
    (BEFORE, "findings[kind=starved|slow_io].rows == 0", "slow_io was not examined"),
    (BEFORE, "sum(findings[kind=slow_syscall].cost) < 1s", "no syscall events"),
    (NO_WAKES, "findings[kind=long_blocked].rows == 0", "does not tell blocking from sleeping"),
    (NO_WAKES, "sum(tasks.wait) < 1h", "only a bound: the trace has no wake events"),
    (NO_WAKES, "tasks[wait>1h].rows == 0", "only a bound"),
    (NO_WAKES, "tasks[blocked>1s].rows == 0", "does not tell blocked_ns"),
])
def test_what_was_not_examined_does_not_pass(trace, rule, reason):
    assert reason in rules(trace, rule, status=3)[0]["reason"]
    assert reason in run("check", trace, rule, status=3).err


def test_what_was_examined_passes():
    run("check", BEFORE, NO_STARVED, "findings[kind=^long_wait$,name=nobody].rows == 0",
        "findings[kind!=starved,cost>1h].rows == 0", "findings[symptom_of!=.,cost>1h].rows == 0")
    run("check", NO_WAKES, "sum(tasks.wait) >= 0", "sum(tasks.sleep) < 1h")


def test_an_event_that_was_recorded_and_never_came_was_examined():
    run("check", shared("causes/healthy-idle/perf.data.zst"), "findings[kind=slow_io].rows == 0",
        "latency[kind=block].rows == 0")


def test_a_cdict_cannot_show_that_nobody_starved(tmp_path):
    run("export", "--as", "cdict", LATE_AUDIO, "-o", tmp_path / "a.cdict")
    assert "starved was not examined" in run(
        "check", tmp_path / "a.cdict", NO_STARVED, status=3).err


def test_a_cut_file_can_break_a_rule_but_not_meet_an_upper_limit(tmp_path):
    text = (FIXTURES / "reported" / "waking-before-sleep.ftrace.txt").read_text()
    (tmp_path / "cut").write_text(text[:-20])
    found = by("rule", rules(tmp_path / "cut", NO_STARVED, "sum(tasks.run) < 1h",
                             "sum(tasks.run) < 1ns", "sum(tasks.run) > 1ns",
                             "anomalies.rows < 9", status=3))
    assert {rule: (row["passed"], bool(row["reason"])) for rule, row in found.items()} == {
        NO_STARVED: (False, True), "sum(tasks.run) < 1h": (False, True),
        "sum(tasks.run) < 1ns": (False, False), "sum(tasks.run) > 1ns": (True, False),
        "anomalies.rows < 9": (True, False)}


def test_a_rule_that_a_hole_could_overturn_does_not_pass(tmp_path):
    lines = [f"{task} [001] 1.000000: sched:sched_switch: {switch}\n" for task, switch in [
        ("idle 0", "idle:0 [120] R ==> calm:5 [120]"),
        ("calm 5", "calm:5 [120] X ==> idle:0 [120]")]]
    for ms, event in [
            (0, "sched_waking: comm=audio pid=7 prio=120 target_cpu=000"),
            (1, "sched_switch: idle:0 [120] R ==> audio:7 [120]"),
            (2, "sched_switch: audio:7 [120] R ==> hog:8 [120]"),
            (3, "sched_switch: hog:8 [120] R ==> audio:7 [120]"),
            (4, "sched_switch: audio:7 [120] R ==> hog:8 [120]"),
            (44, "sched_switch: other:9 [120] S ==> audio:7 [120]"),
            (45, "sched_switch: audio:7 [120] S ==> idle:0 [120]")]:
        name, tid = (re.findall(r"switch: (\w+):(\d+)", event) or [("idle", 0)])[0]
        lines.append(f"{name} {tid} [000] 1.{ms:03}000: sched:{event}\n")
    (tmp_path / "t").write_text("".join(lines))
    row = rules(tmp_path / "t", "tasks[name==audio].wait_max < 30ms", status=3)[0]
    assert row["value"] == MS and "40.0 ms unknown" in row["reason"]
    run("check", tmp_path / "t", "tasks[name==audio].wait_max < 50ms")
    assert re.search("unknown.* --task", run("check", tmp_path / "t", NO_STARVED, status=3).err)
    run("check", tmp_path / "t", NO_STARVED, "--to", "3ms")
    run("check", tmp_path / "t", "findings[kind=starved,name==audio].rows == 0", status=3)
    run("check", tmp_path / "t", "findings[kind=starved,name==calm].rows == 0")
    run("check", tmp_path / "t", NO_STARVED, "--task", "calm")


def with_holes(path, count, hole_us, window_us=900_000):
    """t1 leaves its CPU unseen `count` times, and is switched in again `hole_us` later."""
    lines = [switch(0, 0, "R", 1)]
    for us in range(1000, window_us, window_us // count):
        lines += [line(us, 1, "probe:alive"), switch(us + hole_us, 0, "R", 1)]
    path.write_bytes(script(*lines, switch(window_us, 1, "S", 0)))
    return path


@pytest.mark.parametrize("count, hole_us, undecided", [
    (100, 5, []), (100, 50, ["switch_storm"]),
    (100, 150, ["switch_storm", "throttled"]),
    (1, 6000, ["switch_storm", "throttled"]),
    (1, 60000, ["switch_storm", "throttled", "long_blocked"])])
def test_holes_hide_only_the_findings_that_they_have_room_for(tmp_path, count, hole_us, undecided):
    trace = with_holes(tmp_path / "t", count, hole_us)
    words = [f"findings[kind={kind}].rows == 0"
             for kind in ("switch_storm", "throttled", "long_blocked")]
    failed = [row for row in rules(trace, *words, status=3 if undecided else 0) if row["reason"]]
    assert [row["rule"] for row in failed] == [f"findings[kind={k}].rows == 0" for k in undecided]


def test_only_the_hole_of_a_real_time_task_hides_real_time_throttling(tmp_path):
    trace, rule = with_holes(tmp_path / "t", 1, 60000), "findings[kind=rt_throttled].rows == 0"
    run("check", trace, rule)
    trace.write_bytes(trace.read_bytes().replace(b"_pid=1 next_prio=120", b"_pid=1 next_prio=49")
                      .replace(b"_pid=1 prev_prio=120", b"_pid=1 prev_prio=49"))
    run("check", trace, rule, status=3)


def test_a_count_for_a_task_that_is_not_there_is_told_of():
    assert "names no task" in run("check", BEFORE, "findings[name==audoi].rows == 0").err
    assert not run("check", BEFORE, "findings[name==audio].rows == 0", "tasks[name==x].rows == 0",
                   "sum(findings[name==audio].cost) < 1ms").err
    run("check", BEFORE, "sum(findings[name==audoi].cost) < 1ms", status=3)


def test_a_finding_that_the_summary_leaves_out_still_fails_a_rule(tmp_path):
    lines = [f"w{cpu} {10 + cpu} [00{cpu}] 1.000000: sched:sched_switch: "
             f"w{cpu}:{10 + cpu} [120] D ==> idle:0 [120]\n" for cpu in range(5)]
    for cpu in range(5):
        lines += [f"idle 0 [00{cpu}] 1.{cpu + 1}00000: sched:{event}\n" for event in (
            f"sched_waking: comm=w{cpu} pid={10 + cpu} prio=120 target_cpu=00{cpu}",
            f"sched_switch: idle:0 [120] R ==> w{cpu}:{10 + cpu} [120]")]
    (tmp_path / "t").write_text("".join(lines))
    assert "w0" not in [row["name"] for row in tables("summary", tmp_path / "t")["findings"]]
    assert rules(tmp_path / "t", "findings[name==w0].rows == 0", status=3)[0]["value"] == 1


def test_by_takes_the_words_of_each_command():
    assert not run("check", BEFORE, "--by", "process", "tasks[name==audio].rows == 0").err
    assert "no table" in run("check", BEFORE, "--by", "binary", "tasks[name==audio].rows == 1").err
    assert "no table" not in run("check", SAMPLES, "--by", "binary", "profile.rows > 0").err


def job(tmp_path, *milliseconds, name="job", **options):
    return turns(tmp_path / f"{name}{milliseconds}",
                 [(name, ms * MS) for ms in milliseconds], **options)


@pytest.mark.parametrize("limit, ms, expected, passes", [
    ("< +10%", 109, 110, True), ("< +10%", 111, 110, False), ("<= +50ms", 150, 150, True),
    ("< +50ms", 150, 150, False), ("< -10%", 100, 90, False), ("> -10%", 89, 90, False),
    ("< 105ms", 104, 105, True)])
def test_a_limit_with_a_sign_is_relative_to_the_base(tmp_path, limit, ms, expected, passes):
    row, = rules(job(tmp_path, ms), "--base", job(tmp_path, 100), f"tasks[name=^job$].run {limit}",
                 status=0 if passes else 3)
    assert pick(row, "name", "value", "limit", "passed") == ("job", ms * MS, expected * MS, passes)


def test_threads_of_one_name_are_held_against_the_base_together(tmp_path):
    row, = rules(job(tmp_path, 10, 190), "--base", job(tmp_path, 100, 50, 50),
                 "tasks[name==job].run < +1%")
    assert pick(row, "value", "base", "tid") == (200 * MS, 200 * MS, None)


def test_a_name_with_a_pid_in_it_finds_its_base(tmp_path):
    row, = rules(job(tmp_path, 101, name="job-77"), "--base", job(tmp_path, 100, name="job-12"),
                 "tasks[name=^job].run < +5%")
    assert pick(row, "name", "base") == ("job-*", 100 * MS)


def test_a_change_within_the_noise_of_several_bases_passes_and_says_so(tmp_path):
    words = [word for ms in (90, 110) for word in ("--base", job(tmp_path, ms))]
    words.append("tasks[name==job].run < +5%")
    assert "within the noise" in said("check", job(tmp_path, 115), *words)
    assert "within the noise" not in said("check", job(tmp_path, 101), *words)
    assert pick(rules(job(tmp_path, 200), *words, status=3)[0], "base", "within_noise") == (
        100 * MS, False)
    run("check", job(tmp_path, 100), *words[:-1], "tasks[name==job].run < -5%", status=3)


def test_recordings_of_a_fixed_time_are_scaled_to_the_base(tmp_path):
    words = ("check", job(tmp_path, 200, length=2000 * MS), "--base", job(tmp_path, 100),
             "tasks[name==job].run < +10%")
    assert "scaled to the base's duration" in said(*words)
    assert "not scaled" in said(*words, "--scale", "never", status=3)


def test_nothing_is_no_worse_than_nothing(tmp_path):
    run("check", job(tmp_path, 100), "--base", job(tmp_path, 100),
        "tasks[name==job].blocked < +10%")


@pytest.mark.parametrize("rule, reason", [
    ("tasks[name==new].run < +10%", "in the base"),
    ("tasks[name=new|old].run < +10%", "no base has such a row"),
    ("tasks[name=new|old].wait_max < +1s", "has no such row")])
def test_a_row_without_a_base_fails(tmp_path, rule, reason):
    assert reason in run("check", job(tmp_path, 1, name="new"), "--base",
                         job(tmp_path, 100, name="old"), rule, status=3).err


def test_a_base_is_never_overwritten(tmp_path):
    base = tmp_path / "base"
    base.write_bytes(unzstd(BEFORE))
    run("check", BEFORE, "--base", base, "sum(tasks.run) < +1%", "-o", base, status=2)
    assert "missing.data" in run(
        "check", BEFORE, "--base", "missing.data", "sum(tasks.run) < +1%", status=1).err


@pytest.mark.parametrize("content, message", [
    ("trace.events > 0\n" * 10001, "line 10001: there are more rules than the limit of 10,000"),
    (f"tasks[name={'a' * 5000}].rows == 0", "limit of 4096 bytes"),
    (f"tasks[{'name=a,' * 8}name=a].rows == 0", "limit of 8 selectors"),
    ("trace.events > 1\0" + "000", "NUL")], ids=["rules", "bytes", "selectors", "NUL"])
def test_a_rule_file_has_limits(tmp_path, content, message):
    (tmp_path / "rules").write_text(content)
    assert message in run("check", BEFORE, "--rules", tmp_path / "rules", status=2).err


def test_rows_past_the_limit_are_checked_and_each_failure_is_listed(tmp_path):
    (tmp_path / "rules").write_text("tasks.run >= 0\n" * 3000 + "tasks[name=hog].run < 1ms\n")
    done = run("check", BEFORE, "--rules", tmp_path / "rules", "--top", 1, status=3)
    assert "are not listed" in done.err and "tasks[name=hog].run < 1ms" in done.out


def test_the_example_rules_tell_the_late_run_from_the_good_one():
    words = "--base", BEFORE, "--rules", EXAMPLES / "audio-base.rules"
    run("check", BEFORE, *words)
    assert [row["name"] for row in rules(LATE_AUDIO, *words, status=3) if not row["passed"]] == [
        "audio"]


@pytest.mark.parametrize("seed", range(12))
def test_no_damage_lets_a_rule_pass_that_the_whole_trace_breaks(tmp_path, seed):
    chance, script, now = random.Random(seed), Script(), 0
    tasks = [(f"t{letter}", 10 + n) for n, letter in enumerate("abc")]
    script.switch(now, 0, Script.IDLE, "R", tasks[0])
    for _ in range(60):
        now += chance.randint(1, 30)
        following = tasks.pop(chance.randint(1, 2))
        script.switch(now, 0, tasks[0], "R", following)
        tasks.insert(0, following)
    whole = script.write(tmp_path / "whole")
    broken = [f"tasks[name=={task['name']}].{column} < {task[column]}"
              for task in tables("tasks", whole)["tasks"]
              for column in ("run_ns", "wait_ns", "wait_max_ns", "switch_ins")]
    text = whole.read_bytes()
    start, length = chance.randrange(len(text) // 4, len(text) // 2), chance.randrange(100, 1000)
    whole.write_bytes(text[:start] + (b"\0" * length + text[start + length:] if seed % 3 else b"x"))
    assert [row["rule"] for row in rules(whole, *broken, status=3) if row["passed"]] == []
