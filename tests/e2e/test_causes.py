"""The first finding names the planted cause, and fewer events never make it name a wrong one."""

import pytest

from planted import FOLDER, TRUTHS, recording, with_symbols, without_events
from support import FIXTURES, MS, S, US, by, pick, run, tables
from workloads import said

# The first finding's kind, and the causes that fill the worst stall.
PLANTED = {
    "throttle": ("throttled", {"throttled"}),
    "rt-throttle": ("rt_throttled", {"rt_throttled"}),
    "futex": ("lock_contention", {"lock"}),
    "inversion": ("priority_inversion", {"lock"}),
    "deadline": ("deadline_miss", {"task"}),
    "reclaim": ("memory_pressure", {"reclaim", "page_fault"}),
    "disk": ("disk_wait", {"disk"}),
    "softirq": ("interrupt_load", {"softirq"}),
    "pool": ("confined", {"task"}),
}
HEALTHY = ["healthy-idle", "healthy-batch", "critical-path"]


def clock(ns):
    return f"@{ns // S}.{ns % S:09}"


def worst_stall(scenario):
    stall = TRUTHS[scenario]["worst_stall"]
    return ("--task", stall["tid"], "--from", clock(stall["start_ns"]),
            "--to", clock(stall["start_ns"] + stall["duration_ns"]))


@pytest.mark.parametrize("scenario", PLANTED)
@pytest.mark.parametrize("has_symbols", [True, False])
def test_one_finding_names_victim_cause_culprit_and_remedy(scenario, has_symbols):
    truth, kind = TRUTHS[scenario], PLANTED[scenario][0]
    first, *rest = tables("summary", *with_symbols(scenario)[:3 if has_symbols else 1])["findings"]
    assert first["kind"] == kind and first["symptom_of"] is None
    assert first["tid"] in truth["victim_tids"]
    assert first["culprit_tid"] in (truth["culprit_tids"] or [None])
    assert first["remedy"] and first["certainty"] in ("measured", "inferred")
    assert {row["symptom_of"] for row in rest} <= {kind}
    assert not {row["culprit_tid"] for row in rest} & set(truth["innocent_tids"])


@pytest.mark.parametrize("scenario", HEALTHY)
def test_a_healthy_recording_has_no_finding(scenario):
    assert tables("summary", *with_symbols(scenario))["findings"] == []
    assert tables("summary", recording(scenario))["findings"] == []


@pytest.mark.parametrize("scenario", PLANTED)
def test_breakdown_and_why_give_the_worst_stall_to_its_cause(scenario):
    stall, (kind, causes) = TRUTHS[scenario]["worst_stall"], PLANTED[scenario]
    parts = [row for row in tables("breakdown", *with_symbols(scenario),
                                   *worst_stall(scenario))["breakdown"]
             if row["tid"] == stall["tid"]]
    assert sum(row["duration_ns"] for row in parts) == stall["duration_ns"]
    is_whole_request = kind in ("memory_pressure", "interrupt_load")
    assert sum(row["duration_ns"] for row in parts if row["cause"] in causes) > (
        stall["duration_ns"] * (0.5 if is_whole_request else 0.9))
    told = tables("why", *with_symbols(scenario), "--task", stall["tid"],
                  "--at", clock(stall["start_ns"] + stall["duration_ns"] // 2))["causes"]
    assert next(row["kind"] for row in told if row["kind"] != "running") in causes


def test_a_quota_is_estimated():
    truth = TRUTHS["throttle"]
    text = tables("summary", recording("throttle"))["findings"][0]["text"]
    assert "/services/api, about 30 ms in 100 ms" in text
    rows = tables("breakdown", recording("throttle"), "--by", "cgroup")["breakdown"]
    [throttled] = [row for row in rows if row["cause"] == "throttled"]
    assert pick(throttled, "cgroup", "culprit_tid") == ("/services/api", None)
    assert throttled["duration_ns"] == pytest.approx(truth["throttled_usec"] * US, rel=0.01)


def test_a_lock_is_told_with_what_its_holder_did():
    text = said("summary", recording("futex"))
    assert "0x4f3c40, which flusher (229) held" in text and "in fsync" in text


def test_an_inversion_names_all_three_tasks():
    text = tables("summary", recording("inversion"))["findings"][0]["text"]
    assert text.index("control (247)") < text.index("logger (252)") < text.index("planner (251)")
    told = said("why", recording("inversion"), "--task", 247, "--at", "@22.1")
    assert "waiting behind planner (251). That is a priority inversion" in told


@pytest.mark.parametrize("zone, time", [
    ("UTC", "12:16:12.9"), ("JST-9", "21:16:12.900"), ("JST-9", "2026-12-25T12:16:12.9Z"),
    ("EST5", "2026-12-25 07:16:12,900")])
def test_why_takes_a_time_of_day_from_a_log(zone, time):
    """The recording's header has 12:16:10.759186 UTC for 13.910472 s, so this is 16.05 s."""
    [stall] = tables("why", recording("futex"), "--task", 226, "--at", time,
                     env={"TZ": zone})["stall"]
    assert pick(stall, "state", "start_ns") == ("asleep", 15997644631)


def test_a_time_of_day_needs_a_trace_that_has_it_and_holds_it():
    assert "outside the trace" in run("why", recording("futex"), "--at", "12:16:20",
                                      env={"TZ": "UTC"}, status=1).err
    assert "time of day" in run("why", text_trace("quota-throttle"), "--at", "12:16:12",
                                status=(1, 2)).err


SCHEDULER_ONLY = "(?!sched_).*"
REMOVED = ["sys_.*", "hrtimer_.*", "block_.*", "(soft)?irq_.*", "mm_.*", "page_fault_.*",
           "cpu_idle", "sched_wakeup", "sched_waking", "sched_migrate_task", "sched_stat_runtime",
           "sched_process_.*", "cgroup_.*", SCHEDULER_ONLY, "(?!sched_switch).*"]
# True of the victim whatever the cause is, or of a task that is behind it.
VAGUE = {"long_wait", "long_blocked", "starved", "slow_syscall", "slow_io", "busy_stretch",
         "saturated_cpu", "realtime_hog", "long_interrupt"}
VAGUE_CAUSES = {"running", "task", "wakeup", "peer", "input", "blocked", "timer", "unknown"}
# An inversion is a wait for a lock, and a major fault one for a disk.
ALSO_TRUE = {"inversion": {"lock_contention"}, "reclaim": {"disk"}}


@pytest.mark.parametrize("scenario", [*PLANTED, *HEALTHY])
@pytest.mark.parametrize("declared", [False, True])
def test_fewer_events_give_a_vaguer_answer_and_never_a_wrong_one(scenario, declared, tmp_path):
    truth = TRUTHS[scenario]
    kind, causes = PLANTED.get(scenario, (None, None))
    right = {kind, *causes, *VAGUE, *VAGUE_CAUSES, *ALSO_TRUE.get(scenario, ())} if kind else set()
    guilty = {None, *truth["victim_tids"], *truth["culprit_tids"], *truth["involved_tids"]}
    wrong = []
    for events in REMOVED:
        path = without_events(scenario, events, tmp_path / "fewer.data", declared)
        wrong += [(events, row["text"]) for row in tables("summary", path)["findings"]
                  if row["kind"] not in right or not {row["tid"], row["culprit_tid"]} <= guilty]
        if kind:
            stall_ns = truth["worst_stall"]["duration_ns"]
            wrong += [(events, row["cause"], row["culprit"])
                      for row in tables("breakdown", path, *worst_stall(scenario))["breakdown"]
                      if row["tid"] == truth["worst_stall"]["tid"]
                      and row["duration_ns"] > stall_ns / 5
                      and (row["cause"] not in right or row["culprit_tid"] not in guilty)]
    assert not wrong


@pytest.mark.parametrize("scenario", ["throttle", "rt-throttle", "pool"])
def test_switches_alone_show_some_causes(scenario, tmp_path):
    path = without_events(scenario, SCHEDULER_ONLY, tmp_path / "sched.data")
    first = tables("summary", path)["findings"][0]
    assert pick(first, "kind", "certainty") == (PLANTED[scenario][0], "inferred")


def test_why_says_what_to_record(tmp_path):
    path = without_events("disk", SCHEDULER_ONLY, tmp_path / "sched.data")
    stall = TRUTHS["disk"]["worst_stall"]
    assert "coresift record" in said("why", path, "--task", stall["tid"], "--at",
                                     clock(stall["start_ns"] + stall["duration_ns"] // 2))


def text_trace(name):
    return FOLDER / f"{name}.txt.zst"


def test_throttling_is_inferred_from_a_text_of_switches():
    rows = tables("breakdown", text_trace("quota-throttle"))["breakdown"]
    assert [pick(row, "name", "duration_ns", "certainty") for row in rows
            if row["cause"] == "throttled"] == [("api", 800 * MS, "inferred")]
    assert "about 20 ms in 100 ms" in said("summary", text_trace("quota-throttle"))


def test_a_driver_thread_that_idles_in_state_d_is_no_victim():
    trace = text_trace("driver-thread-idles-in-d")
    assert tables("summary", trace)["findings"] == []
    assert "display_wait_for_vblank" in said("why", trace, "--task", 260, "--at", "@10.1")


def test_a_slow_call_stays_with_its_task_when_the_tid_is_reused():
    trace = text_trace("tid-reused-after-call")
    [found] = tables("summary", trace, "--arch", "x86_64")["findings"]
    assert found["text"].startswith("One fsync call by db (10)")
    assert by("task_id", tables("tasks", trace)["tasks"])[found["task_id"]]["name"] == "db"
    assert "One call of syscall 74 by db" in said("summary", trace)


def test_no_display_option_changes_a_diagnosis():
    plain, merged = ([pick(row, "kind", "task_id", "culprit_task_id") for row in tables(
        "summary", text_trace("vcpus-of-one-name"), *options)["findings"]]
        for options in ([], ["--by-name"]))
    assert plain == merged and [kind for kind, *_ in plain].count("vcpu_preempted") == 2


def test_a_priority_counts_as_it_was_at_the_time():
    findings = tables("summary", text_trace("priority-changes-late"))["findings"]
    assert [pick(row, "kind", "tid", "culprit_tid") for row in findings] == [("starved", 10, 11)]


def test_nested_interrupts_each_get_their_own_time():
    rows = tables("breakdown", FIXTURES / "kernel" / "irq-nested.txt", "--task", 101)["breakdown"]
    assert {(row["cause"], row["detail"] or row["culprit"]): row["duration_ns"] for row in rows
            if row["state"] == "waiting"} == {
        ("irq", "vmd0"): 6100 * US, ("irq", "nvme0q1"): 900 * US, ("task", "app"): 2 * MS}


def test_symptoms_keep_their_rows_for_gates():
    run("check", recording("inversion"), "findings[kind=realtime_hog].rows == 0", status=3)
