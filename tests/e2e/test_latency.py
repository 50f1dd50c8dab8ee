"""`latency`."""

import random
import statistics

import pytest
from script_writer import at, enter, kvm_exit, leave, line, lost, script, switch, waking
from support import (FIXTURES, LATE_AUDIO, US, by, lttng_fixture, pick, read_csv, run, shared,
                     tables)

SYSCALLS = FIXTURES / "syscalls.data.zst"
KVM_IO = FIXTURES / "kvm-io.data.zst"


def rows(*args, **options):
    return by("name", tables("latency", *args, **options)["latency"])


def measured(*lines, options=(), columns=("count", "total_ns", "unmatched")):
    found = rows("-", *options, input=script(*lines))
    return {name: pick(row, *columns) for name, row in found.items()}


def instances(*args, **options):
    return tables("latency", *args, "--each", **options)["instances"]


def calls_by_task(trace):
    return {pick(row, "tid", "name"): row
            for row in tables("latency", trace, "--per-task", "--kind", "syscall")["latency"]}


def test_a_recording_gives_its_known_syscalls():
    columns = ("tid", "count", "errors", "total_ns", "max_ns")
    found = calls_by_task(SYSCALLS)
    assert sorted(pick(row, *columns) for row in found.values() if row["count"]) == sorted(
        tuple(map(int, pick(row, *columns))) for row in read_csv(FIXTURES / "syscalls.calls.csv"))
    assert [pick(found[key], "count", "errors") for key in
            [(493, "pread64"), (494, "fsync"), (495, "openat"), (495, "close"), (495, "1000")]] == [
        (200, 0), (40, 0), (400, 400), (7, 7), (1, 1)]
    assert pick(found[493, "clone3"], "count", "unmatched", "total_ns") == (0, 1, None)


def test_interrupts_requests_and_locks_agree_with_perfs_own_reports():
    found = rows(SYSCALLS)
    assert pick(found["virtio2-req.1"], "kind", "count", "errors") == ("irq", 118, None)
    assert pick(found["SCHED"], "kind", "count") == ("softirq", 452)
    assert pick(found["254:16 read"], "kind", "count") == ("block", 200)
    assert pick(found["254:16 flush"], "count", "unmatched") == (80, 0)
    locks = tables("latency", SYSCALLS, "--kind", "lock", "--task", "mapper-1")["latency"]
    assert sum(row["count"] for row in locks) == 256
    assert round(sum(row["total_ns"] for row in locks), -4) == 244_650_000


def test_perf_script_text_gives_the_same_tables_once_told_the_architecture():
    text = shared("corpus/syscalls/expected/script-ns.txt.zst")
    assert tables("latency", text, "--arch", "x86_64") == tables("latency", SYSCALLS)


def test_lttng_calls_go_to_their_threads_without_contexts(tmp_path):
    found = calls_by_task(lttng_fixture("lttng-kernel", tmp_path))
    assert [pick(found[key], "count", "errors") for key in
            [(1119, "pread64"), (1120, "fsync"), (1121, "openat"), (1121, "close"),
             (1122, "clock_nanosleep"), (1125, "mmap")]] == [
        (50, 0), (10, 0), (100, 100), (7, 7), (20, 0), (50, 0)]


def test_calls_around_discarded_events_are_each_one_threads_entry_and_exit(tmp_path):
    trace = lttng_fixture("lttng-discarded", tmp_path)
    events = {(row["time_ns"], row["fields"]["tid"], row["event"].split("_")[1])
              for row in tables("events", trace, "--event", "^syscall_")["events"]}
    calls = instances(trace, "--kind", "syscall")
    assert len(calls) > 500
    for call in calls:
        start, tid = pick(call, "start_ns", "tid")
        assert (start, tid, "entry") in events
        assert (start + call["duration_ns"], tid, "exit") in events


@pytest.mark.parametrize("seed", range(5))
def test_lost_events_never_make_a_call_that_did_not_happen(seed):
    rng = random.Random(seed)
    running, started, losing, lines, truth = {0: 1, 1: 2}, {}, set(), [], set()
    for us in range(3000):
        cpu = rng.randrange(2)
        tid = running[cpu]
        if rng.random() < (0.2 if cpu in losing else 0.01):
            lines += [] if cpu in losing else [lost(us, cpu)]
            losing ^= {cpu}
        if rng.random() < 0.3:
            running[cpu] = rng.choice([t for t in (1, 2, 3, 4) if t not in running.values()])
            event = switch(us, tid, "R", running[cpu], cpu)
        elif tid in started:
            truth.add((tid, at(started[tid]), (us - started.pop(tid)) * US))
            event = leave(us, tid, "read", cpu=cpu)
        else:
            started[tid] = us
            event = enter(us, tid, "read", cpu=cpu)
        lines += [] if cpu in losing else [event]
    found = instances("-", input=script(*lines))
    assert len(truth) / 2 < len(found) < len(truth)
    assert {pick(row, "tid", "start_ns", "duration_ns") for row in found} <= truth


def test_a_gap_elsewhere_breaks_only_the_calls_whose_thread_could_have_gone_there():
    assert measured(
        switch(0, 0, "R", 1), switch(0, 0, "R", 2, cpu=2), enter(1, 1, "fsync"),
        enter(1, 2, "read", cpu=2), switch(2, 2, "S", 0, cpu=2), lost(3, 1),
        switch(4, 0, "R", 2, cpu=2), leave(5, 2, "read", cpu=2), leave(6, 1, "fsync"),
    ) == {"fsync": (1, 5 * US, 0), "read": (0, None, 1)}


def test_syscalls_go_by_number_until_the_architecture_is_known():
    trace = script(enter(0, 1, 3), leave(2, 1, 3, -4095), enter(3, 1, 3), leave(4, 1, 3, -4096))
    assert "--arch" in run("latency", "-", input=trace).err
    for arch, name in [(None, "3"), ("x86_64", "close"), ("i386", "read"), ("arm", "read"),
                       ("arm64", "io_cancel")]:
        found = rows("-", *(("--arch", arch) if arch else ()), input=trace)
        assert pick(found[name], "count", "errors") == (2, 1)


def test_a_call_recorded_as_both_raw_and_named_events_counts_once():
    call = [enter(0, 1, 0), enter(1, 1, "read"), leave(5, 1, 0), leave(6, 1, "read")]
    assert measured(*call, enter(7, 1, 15), leave(9, 1, -1), options=("--arch", "x86_64")) == {
        "read": (1, 5 * US, 0), "rt_sigreturn": (1, 2 * US, 0)}


def test_threads_never_share_a_call_and_an_open_one_is_not_unmatched():
    assert measured(enter(0, 1, "read"), leave(1, 2, "read"), enter(2, 3, "exit_group"),
                    columns=("count", "unmatched", "unfinished")) == {"read": (0, 1, 1)}


def test_a_mutex_that_stops_spinning_is_one_wait_and_locks_nest():
    def lock(us, address, flags=None):
        return line(us, 1, "lock:contention_begin" if flags else "lock:contention_end",
                    f"{address} (flags={flags})" if flags else f"{address} (ret=0)")
    assert measured(lock(0, "0xa0", "SPIN|MUTEX"), lock(1, "0xb0", "SPIN"), lock(2, "0xb0"),
                    lock(3, "0xa0", "MUTEX"), lock(9, "0xa0")) == {
        "mutex": (1, 9 * US, 0), "spinlock": (1, US, 0)}


def test_events_pair_by_their_names_and_nest():
    names = ["f_entry", "f_entry", "f_exit", "f_exit", "a_enter_b", "a_exit_b", "lone_exit"]
    assert measured(*(line(us, 1, f"x:{name}", "n=1") for us, name in enumerate(names))) == {
        "f": (2, 4 * US, 0), "a_b": (1, US, 0)}


def test_the_slowest_are_split_into_running_waiting_and_asleep():
    trace = script(switch(0, 0, "R", 1), enter(10, 1, "fsync"), switch(20, 1, "D", 0),
                   waking(70, 1), switch(90, 0, "R", 1), leave(95, 1, "fsync", -5))
    (row,) = tables("latency", "-", input=trace)["worst"]
    assert pick(row, "start_ns", "duration_ns", "run_ns", "wait_ns", "sleep_ns", "errno") == (
        at(10), 85 * US, 15 * US, 20 * US, 50 * US, 5)
    trace = script(enter(0, 1, "fsync"), leave(1, 1, "fsync"))
    (row,) = tables("latency", "-", input=trace)["worst"]
    assert pick(row, "run_ns", "wait_ns", "sleep_ns") == (None, None, None)


def test_every_table_agrees_with_the_list_of_instances():
    result = tables("latency", SYSCALLS, "--each", "--histogram")
    for row in result["latency"]:
        times = sorted(each["duration_ns"] for each in result["instances"]
                       if pick(each, "kind", "name") == pick(row, "kind", "name"))
        buckets = [bucket for bucket in result["histogram"] if bucket["name"] == row["name"]]
        assert row["count"] == len(times) == sum(bucket["count"] for bucket in buckets)
        for bucket in buckets:
            assert bucket["count"] == sum(bucket["low_ns"] <= t <= bucket["high_ns"] for t in times)
        if len(times) > 1:
            assert pick(row, "min_ns", "max_ns", "total_ns") == (times[0], times[-1], sum(times))
            assert row["stddev_ns"] == pytest.approx(statistics.stdev(times), abs=1)
            assert row["p99_ns"] == pytest.approx(times[-(-len(times) * 99 // 100) - 1], rel=0.01)
    ranked = sorted(result["instances"], key=lambda each: -each["duration_ns"])
    for deliberate in (False, True):
        assert [row for row in result["worst"] if row["deliberate"] == deliberate] == [
            row for row in ranked if row["deliberate"] == deliberate][:20]
    assert all(sum(pick(row, "run_ns", "wait_ns", "sleep_ns")) == row["duration_ns"]
               for row in ranked if row["run_ns"] is not None)


def test_tasks_add_up_to_the_same_rows_as_the_whole():
    columns = ("count", "total_ns", "stddev_ns", "p99_ns", "max_at_ns", "max_tid")
    assert pick(rows(SYSCALLS, "--task", "491")["mmap"], *columns) == pick(
        rows(SYSCALLS)["mmap"], *columns)


def test_calls_that_sleep_on_purpose_do_not_bury_the_others():
    before, after = run("latency", SYSCALLS).out.split("Sleeping on purpose")
    assert "fsync" in before and "futex" not in before and "clock_nanosleep" in after
    assert "futex" not in after.split("The slowest")[1]


def test_a_read_sleeps_on_purpose_only_while_it_awaits_input():
    def read(state):
        return measured(switch(0, 0, "R", 1), enter(1, 1, "read"), switch(2, 1, state, 0),
                        waking(90, 1), switch(91, 0, "R", 1), leave(92, 1, "read"),
                        columns=("deliberate",))["read"]
    assert (read("S"), read("D")) == ((True,), (False,))


def test_a_window_takes_whole_the_calls_that_end_in_it():
    calls = [enter(0, 1, "read"), leave(50, 1, "read"), enter(60, 1, "read"), leave(99, 1, "read")]
    assert measured(*calls, options=("--from", "40us", "--to", "70us")) == {"read": (1, 50 * US, 0)}


def test_the_histogram_is_drawn_and_each_stops_at_top():
    text = run("latency", SYSCALLS, "--name", "^fsync$", "--histogram", "--table", "histogram").out
    assert "syscall fsync" in text and "█" in text
    assert sum(int(row.split()[5]) for row in text.splitlines() if " to " in row) == 40
    listed = run("latency", SYSCALLS, "--each", "--top", 3, "--format", "csv").out
    assert len(listed.splitlines()) == 4


def test_a_pair_is_matched_by_thread_or_by_fields():
    events = [line(0, 1, "x:ask", "id=7 dev=1"), line(1, 2, "x:ask", "id=8 dev=1"),
              line(5, 1, "x:got", "req=8 dev=1"), line(9, 3, "x:got", "req=7 dev=1")]
    pair = ("--pair", "ask,x:got")
    assert measured(*events, options=pair) == {"ask -> x:got": (1, 5 * US, 1)}
    assert measured(*events, options=(*pair, "--key", "dev,id=req")) == {
        "ask -> x:got": (2, 13 * US, 0)}
    assert "got has no field id" in run("latency", "-", *pair, "--key", "id", status=1,
                                        input=script(*events)).err


def test_a_pair_needs_no_entry_and_exit_events_and_never_spans_a_gap():
    pair = ("--pair", "sched_waking,sched_switch", "--key", "pid=next_pid")
    assert "entry and exit" in run("latency", LATE_AUDIO, status=1).err
    assert rows(LATE_AUDIO, *pair)["sched_waking -> sched_switch"]["count"] > 100
    assert measured(waking(0, 5), lost(1, 1), switch(9, 0, "R", 5), options=pair) == {
        "sched_waking -> sched_switch": (0, None, 1)}


def test_a_sequence_crosses_threads_but_not_processes_and_counts_overlaps():
    events = [("a", 11), ("a", 12), ("a", 21), ("f", 10), ("a", 11), ("f", 20), ("c", 10),
              ("d", 10), ("d", 10)]
    trace = script(*(line(us, tid, f"x:{name}", "n=1", pid=tid // 10 * 10)
                     for us, (name, tid) in enumerate(events)))
    result = tables("latency", "-", "--sequence", "a,f,c,d", input=trace)
    columns = ("kind", "name", "count", "total_ns", "overlapped", "unmatched", "unfinished")
    assert [pick(row, *columns) for row in result["latency"] + result["sequence"]] == [
        ("step", "a -> f", 1, 2 * US, 1, 0, 1), ("step", "f -> c", 1, 3 * US, 1, 0, 1),
        ("step", "c -> d", 1, US, 1, 1, 1), ("pair", "a -> d", 1, 6 * US, 1, 1, 1)]


def test_a_sequence_can_start_at_one_exit_reason():
    assert measured(kvm_exit(0, 1, "io"), kvm_exit(3, 1, "hlt"), leave(5, 1, 0), leave(7, 1, 271),
                    options=("--sequence", "kvm_exit=io,sys_exit=ppoll", "--arch", "x86_64")) == {
        "kvm_exit=io -> sys_exit=ppoll": (1, 7 * US, 0)}


def test_overlapping_requests_of_a_recording_give_no_negative_step():
    chain = "kvm_exit,sys_exit_ppoll,sys_enter_io_submit,sys_exit_io_submit,sys_exit_io_getevents"
    steps = rows(KVM_IO, "--sequence", chain).values()
    assert len(steps) == 4 and len({step["count"] for step in steps}) == 1
    assert all(100 < s["count"] <= 200 and s["min_ns"] >= 0 and s["overlapped"] for s in steps)


@pytest.mark.parametrize("options, status, words", [
    (("--pair", "a"), 2, "not two events"),
    (("--sequence", "a,,b"), 2, "not a list"),
    (("--pair", "a,b", "--sequence", "a,b"), 2, "not both"),
    (("--key", "cpu"), 2, "needs --pair"),
    (("--pair", "sys_entr,sys_exit"), 1, "Did you mean sys_enter?"),
])
def test_a_wrong_question_names_its_fault(options, status, words):
    assert words in run("latency", SYSCALLS, *options, status=status).err
