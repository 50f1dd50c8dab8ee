"""Variants of the causes on a simulated machine, where every number can be checked on paper."""

import re

import pytest

from machine import FUTEX, NANOSLEEP, Machine
from script_writer import at
from support import MS, US, pick, run, tables
from workloads import said

VICTIM, OTHER = 10, 11


def machine(length, victim="victim", cpus=2):
    return Machine(cpus, length, {VICTIM: victim, OTHER: "other"})


def text(m):
    return b"# arch : x86_64\n" + m.text()


def findings(m):
    return tables("summary", "-", input=text(m))["findings"]


def with_stack(trace, moment, event, *functions):
    """Gives a stack of the program, innermost first, to that event."""
    lines = trace.decode().splitlines(keepends=True)
    [index] = [i for i, line in enumerate(lines) if f" 100.{moment:06}: sched:{event}:" in line]
    lines[index] += "".join(f"\t{0x401000 + 16 * (moment + depth):16x} {name}+0x4 (/srv/app)\n"
                            for depth, name in enumerate(functions)) + "\n"
    return "".join(lines).encode()


def mutex_wait(us, victim="victim"):
    """The victim waits for a mutex from 2 ms on, while its holder runs."""
    m = machine(10**6, victim)
    m.job(0, VICTIM, 100, 110, 2000)
    m.add(1990, 0, VICTIM, "raw_syscalls:sys_enter:", f"NR {FUTEX} (4f3c40, 80, 2, 0, 0, 0)")
    m.job(1, OTHER, 200, 210, 2100 + us)
    m.wake(2000 + us, VICTIM, 0, by=OTHER, cpu=1)
    m.run(0, VICTIM, 2020 + us, 3000 + us)
    m.add(2030 + us, 0, VICTIM, "raw_syscalls:sys_exit:", f"NR {FUTEX} = 0")
    return m


def test_a_lock_has_the_call_sites_of_both_sides():
    trace = with_stack(text(mutex_wait(50000)), 2000, "sched_switch",
                       "__lll_lock_wait", "look_up", "main")
    told = said("summary", "-", input=trace)
    assert "waited 50.0 ms in look_up for the lock at 0x4f3c40, which other (11) held." in told
    assert "--with +stacks" in told
    trace = with_stack(trace, 52000, "sched_waking", "__lll_lock_wake", "rebuild", "main")
    told = said("summary", "-", input=trace)
    assert "other released the lock in rebuild." in told and "+stacks" not in told
    told = said("why", "-", "--task", VICTIM, "--at", "10ms", input=trace)
    assert "called from look_up" in told and "woke it from rebuild" in told


def test_syscalls_without_names_get_a_warning_and_their_sleeps_no_finding():
    m = mutex_wait(50000)
    for start in 2500, 2600, 2700:
        m.call(1, OTHER, FUTEX, start, start + 1)
    trace = m.text()
    done = run("summary", "-", input=trace)
    assert "nothing stands out" in done.out and "perf script --header" in done.err
    done = run("summary", "-", "--arch", "x86_64", input=trace)
    assert "for the lock at 0x4f3c40" in done.out and not done.err


def test_a_shorter_wait_for_a_lock_hurts_a_real_time_task():
    assert findings(mutex_wait(8000)) == []
    assert [pick(row, "kind", "culprit_tid", "cost_ns")
            for row in findings(mutex_wait(8000, ("victim", 49)))] == [
        ("lock_contention", OTHER, 8 * MS)]


def test_why_points_from_a_short_wait_to_a_long_one_for_a_lock():
    assert ("victim (10) once lost more, 50.0 ms waiting for a lock: coresift why - --task 10 "
            "--at @100.002000000") in said("why", "-", input=text(mutex_wait(50000)))


def quota(period, turns, is_busy=False, has_timer=False):
    """After some refills the victim gets its CPU: `turns` has the period, the delay and the length
    of each of its runs. Meanwhile that CPU idles, or runs the other task."""
    m, free = machine((turns[-1][0] + 1) * period), 1
    for number, delay, us in turns:
        start = number * period + delay
        if is_busy:
            m.run(0, OTHER, free, start, "R")
        m.run(0, VICTIM, start, free := start + us, "R")
    if is_busy:
        m.run(0, OTHER, free, m.length, "R")
    for refill in range(period, m.length, period) if has_timer else ():
        timer = "hrtimer=0xffff1000"
        m.add(refill, 1, 0, "timer:hrtimer_expire_entry:",
              f"{timer} function=0xffffffff81000000 now={at(refill)}")
        m.add(refill + 2, 1, 0, "timer:hrtimer_expire_exit:", timer)
    return m


def test_a_quota_is_the_mean_since_overruns_are_paid_back():
    """It runs on to a tick at 8 ms, and is then left out of a period."""
    turns = [(i, 10, 8000 if i % 3 else 1000) for i in range(1, 47) if i % 3 < 2]
    assert "about 3 ms in 10 ms" in findings(quota(10000, turns))[0]["text"]


def test_a_short_period_is_found_on_a_busy_cpu_by_its_timer():
    turns = [(number, 1300 + number % 2 * 4000, 4000) for number in range(1, 40)]
    first, *rest = findings(quota(20000, turns, is_busy=True, has_timer=True))
    assert pick(first, "kind", "tid") == ("throttled", VICTIM) and "4 ms in 20 ms" in first["text"]
    # Each waits for the other: the victim after its refills, and the other while the victim runs.
    assert [pick(row, "kind", "cost_ns") for row in rest] == [
        ("saturated_cpu", (19 * 1300 + 19 * 5300 + 39 * 4000) * US)]


def test_a_quota_shows_through_a_cpu_that_is_busy_at_times():
    m = quota(100000, [(number, 10, 20000) for number in range(1, 8)])
    for number in 2, 3, 5, 6, 7:
        start = number * 100000 + 20010
        m.job(0, OTHER, start - 5, start, min(start + 80000, m.length))
    first = findings(m)[0]
    assert pick(first, "kind", "tid") == ("throttled", VICTIM) and first["cost_ns"] >= 479 * MS


def test_a_thread_that_runs_only_to_be_throttled_marks_no_refill():
    m = quota(100000, [(number, 10, 20000) for number in range(1, 8)])
    for woken in 137000, 281000, 455000, 622000:
        m.job(0, OTHER, woken, woken + 5, woken + 10)
    one_process = re.sub(rb" 1\d/", b" 10/", text(m))
    assert "20 ms in 100 ms" in said("summary", "-", input=one_process)


def test_waits_that_end_soon_after_a_fast_timer_by_chance_are_no_throttling():
    turns = [(number, number * 7300 % 15000, 4000) for number in range(1, 40)]
    assert "throttled" not in [row["kind"] for row in findings(
        quota(20000, turns, is_busy=True, has_timer=True))]


@pytest.mark.parametrize("softirqs, kinds", [(100, ["interrupt_load"]), (10, [])])
def test_one_burst_of_softirqs_counts_however_long_the_trace_is(softirqs, kinds):
    m = machine(10**7)
    for start in range(1000, m.length - 10**5, 10**5):
        m.job(0, VICTIM, start, start + 10, start + 10010 + (start == 501000) * softirqs * 300)
    for i in range(softirqs):
        m.softirq(0, 501100 + 400 * i, 501400 + 400 * i, VICTIM)
    found = findings(m)
    assert [row["kind"] for row in found] == kinds
    assert all("30.0 ms of one stretch of work that lasted 40.0 ms" in row["text"] for row in found)


def request(m, cpu, tid, sector, sectors, issued, completed):
    """The task sleeps until its request is complete."""
    m.job(cpu, tid, issued - 100, issued - 90, issued + 10, "D")
    m.add(issued, cpu, tid, "block:block_rq_issue:",
          f"8,0 WS {512 * sectors} () {sector} + {sectors} [t]")
    m.irq(cpu, completed - 1, completed + 5)
    m.add(completed, cpu, 0, "block:block_rq_complete:", f"8,0 WS () {sector} + {sectors} [0]")
    m.job(cpu, tid, completed + 1, completed + 10, completed + 100)


@pytest.mark.parametrize("completed", [80900, 81100])
def test_a_small_request_waits_behind_a_large_one_whichever_completes_first(completed):
    m = machine(10**6)
    request(m, 1, OTHER, 4096, 2048, 1000, 81000)
    request(m, 0, VICTIM, 8, 8, 1500, completed)
    assert [pick(row, "tid", "culprit_tid") for row in findings(m)
            if row["kind"] == "disk_wait"] == [(VICTIM, OTHER)]


def test_one_long_wait_behind_another_counts_among_many_for_its_own_requests():
    m = machine(10**6)
    request(m, 1, OTHER, 4096, 2048, 1000, 51000)
    request(m, 0, VICTIM, 8, 8, 1500, 51100)
    for start in range(60000, 900000, 2000):
        request(m, 0, VICTIM, 8, 8, start, start + 1000)
    assert pick(findings(m)[0], "kind", "tid", "culprit_tid", "cost_ns") == (
        "disk_wait", VICTIM, OTHER, 49490 * US)


@pytest.mark.parametrize("runs_kswapd", [True, False])
def test_a_cold_start_is_no_memory_pressure(runs_kswapd):
    m = Machine(2, 10**6, {VICTIM: "victim", OTHER: "kswapd0"})
    for start in range(1000, 101000, 400):
        m.job(0, VICTIM, start, start + 10, start + 100, "D" if start < 100600 else "S")
        m.add(start + 50, 0, VICTIM, "exceptions:page_fault_user:",
              "address=0x401000 ip=0x401000 error_code=0x14")
    if runs_kswapd:
        m.job(1, OTHER, 500, 510, 5000)
    assert [row["kind"] for row in findings(m)] == ["memory_pressure"] * runs_kswapd


@pytest.mark.parametrize("works", [True, False])
def test_a_parallel_collector_stops_a_thread(works):
    """The victim ticks every 3 ms. Once it sleeps on a futex for 100 ms, until a coordinator wakes
    it, which has slept likewise until a worker was done."""
    coordinator = 12
    m = Machine(3, 10**6, {VICTIM: "victim", OTHER: "gc-0", coordinator: "vm"})
    for start in [*range(1000, 300000, 3000), *range(403000, 700000, 3000)]:
        m.job(0, VICTIM, start, start + 10, start + 100)
        m.call(0, VICTIM, *((FUTEX, start + 90, 400050) if start == 298000 else
                            (NANOSLEEP, start + 90, start + 3020)))
    m.job(2, coordinator, 297000, 297010, 298500)
    m.call(2, coordinator, FUTEX, 298490, 399930)
    m.job(1, OTHER, 298400 if works else 399000, 298410 if works else 399010, 399950)
    m.wake(399900, coordinator, 2, by=OTHER, cpu=1)
    m.run(2, coordinator, 399920, 400100)
    m.wake(400000, VICTIM, 0, by=coordinator, cpu=2)
    m.run(0, VICTIM, 400020, 400200)
    m.call(0, VICTIM, NANOSLEEP, 400190, 403020)
    one_process = re.sub(rb" 1\d/", b" 10/", text(m))
    found = tables("summary", "-", input=one_process)["findings"]
    assert [pick(row, "kind", "tid") for row in found] == [("busy_stretch", VICTIM)] * works
    assert all("stood still while gc-0 (11)" in row["text"] for row in found)


@pytest.mark.parametrize("name", ["poller", "kworker/0:1"])
def test_a_task_behind_the_culprit_of_a_real_time_task_is_a_symptom(name):
    lesser = 12
    m = Machine(2, 10**6, {VICTIM: ("servo", 49), OTHER: ("radar", 29), lesser: name})
    for release in [*range(5000, 300000, 10000), *range(405000, 900000, 10000)]:
        m.job(0, VICTIM, release, release + 10, release + 1000)
    m.job(0, OTHER, 304000, 304010, 396000)
    m.job(0, VICTIM, 305000, 396000, 397000)
    m.job(0, lesser, 306000, 397000, 397100)
    first, *rest = findings(m)
    assert pick(first, "kind", "tid", "culprit_tid") == ("deadline_miss", VICTIM, OTHER)
    assert {row["symptom_of"] for row in rest if row["tid"] == lesser} == {"deadline_miss"}
