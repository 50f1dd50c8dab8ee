"""`deadlines` on a simulated loop, whose own count of its misses is known."""

import random
import xml.etree.ElementTree as ET

import pytest
from machine import FUTEX, NANOSLEEP, READ, Machine
from script_writer import at
from support import MS, US, by, pick, run, tables

LOOP, OTHER, PERIOD, START = 10, 11, 10000, 5000
CLOCK_NANOSLEEP, EPOLL_WAIT, SCHED_YIELD, POLL, RECVFROM = 230, 232, 24, 7, 45
OVERRUNS = {5: 14000, 30: 34000, 45: 24000}  # by release; the first is before any period shows
EVERYTHING, TIMERS, SYSCALLS, NEITHER = ("timers", "syscalls"), ("timers",), ("syscalls",), ()


class Loop(Machine):
    """`loop` has CPU 0, and `other` runs on CPU 1 unless a test says otherwise."""

    def __init__(self, events=EVERYTHING, call=CLOCK_NANOSLEEP, prio=49, length=620000):
        super().__init__(2, length, {LOOP: ("loop", prio), OTHER: ("other", 9)})
        self.recorded, self.number = events, call
        self.run(0, LOOP, 10, 100)
        self.free = 100  # when it last fell asleep

    def text(self):
        return b"# arch : x86_64\n" + super().text()

    def syscall(self, start, end, number=None):
        number = self.number if number is None else number
        if "syscalls" in self.recorded:
            self.add(start, 0, LOOP, "raw_syscalls:sys_enter:", f"NR {number} (1, 1, 0, 0, 0, 0)")
            self.add(end, 0, LOOP, "raw_syscalls:sys_exit:", f"NR {number} = 0")

    def timer(self, due, fired, by=0):
        if "timers" in self.recorded:
            timer = "hrtimer=0xffff1000 function=hrtimer_wakeup"
            self.add(self.free - 1, 0, LOOP, "timer:hrtimer_start:",
                     f"{timer} expires={at(due)} softexpires={at(due)} mode=0x0")
            self.add(fired, 0, by, "timer:hrtimer_expire_entry:", f"{timer} now={at(fired)}")
        self.wake(fired, LOOP, 0, by=by)
        if "timers" in self.recorded:
            self.add(fired, 0, by, "timer:hrtimer_expire_exit:", "hrtimer=0xffff1000")

    def interrupt(self, due, fired):
        self.irq(0, fired - 1, fired + 1, "snd_hda")
        self.wake(fired, LOOP, 0)

    def peer(self, due, fired):
        self.job(1, OTHER, fired - 30, fired - 20, fired + 5)
        self.wake(fired, LOOP, 0, by=OTHER, cpu=1)

    def work(self, start, end, number=None):
        """It returns from its sleep, and works."""
        self.syscall(self.free - 2, start + 1, number)
        self.run(0, LOOP, start, end)
        self.free = end

    def skipping(self, overruns=OVERRUNS, waker=None, jitter=0, releases=range(60)):
        """After an overrun it sleeps until the next release that is still to come."""
        chance = random.Random(1)
        for release in releases:
            due = START + release * PERIOD
            if due > self.free:
                fired = due + chance.randint(0, jitter)
                (waker or Loop.timer)(self, due, fired)
                self.work(fired + 20, due + overruns.get(release, 1000 + jitter + release % 7 * 50))
        return self

    def catching_up(self, merges=False, own_calls=0):
        """It serves the releases that have passed one by one, or only the latest of them."""
        release = 0
        while release < 60:
            now = start = START + release * PERIOD + 20
            self.timer(start - 20, start - 20)
            while True:
                for i in range(own_calls):
                    self.syscall(now + 100 + 10 * i, now + 105 + 10 * i)
                now += OVERRUNS.get(release, 1000)
                if START + (release + 1) * PERIOD > now:
                    break
                release = (now - START) // PERIOD if merges else release + 1
                self.syscall(now, now + 1)
            self.work(start, now)
            release += 1
        return self

    def relative(self, varies=True):
        for i in range(40):
            self.timer(self.free + PERIOD, self.free + PERIOD)
            start = self.free + PERIOD + 20
            self.work(start, start + (34000 if i == 25 else 500 + varies * (i % 7) * 50))
        return self


def deadlines(machine, *options):
    found = tables("deadlines", "-", *options, input=machine.text())
    return by("tid", found["deadlines"]).get(LOOP), [
        (round((row["release_ns"] - at(START)) / (PERIOD * US)), row["skipped"])
        for row in found["misses"] if row["tid"] == LOOP]


def findings(machine):
    return [row for row in tables("summary", "-", input=machine.text())["findings"]
            if row["kind"] == "deadline_miss"]


def preempted(events=EVERYTHING, prio=49):
    """`other` has the CPU from just before release 30 until 25 ms after it."""
    m, due = Loop(events, prio=prio).skipping({}, releases=range(30)), START + 30 * PERIOD
    m.job(0, OTHER, due - 600, due - 500, due + 25000)
    m.timer(due, due, by=OTHER)
    m.work(due + 25000, due + 26000)
    return m.skipping({}, releases=range(33, 60))


@pytest.mark.parametrize("events", [EVERYTHING, TIMERS, SYSCALLS, NEITHER])
def test_skipped_releases_are_misses(events):
    row, late = deadlines(Loop(events).skipping())
    assert late == [(5, 1), (30, 3), (45, 2)]
    assert pick(row, "period_ns", "deadline_ns", "activations", "misses") == (
        10 * MS, 10 * MS, 54, 9)
    assert pick(row, "latency_max_ns", "response_max_ns", "max_at_ns") == (
        20 * US, 34 * MS, at(START + 30 * PERIOD))
    assert 1000 * US <= row["response_p50_ns"] <= 1300 * US


@pytest.mark.parametrize("events", [EVERYTHING, NEITHER])
def test_jitter_hides_neither_the_period_nor_a_miss(events):
    row, late = deadlines(Loop(events).skipping(jitter=700))
    assert late == [(5, 1), (30, 3), (45, 2)]
    assert row["period_ns"] == pytest.approx(10 * MS, rel=0.002)
    assert (row["latency_max_ns"] > 600 * US) == ("timers" in events)


@pytest.mark.parametrize("waker", [Loop.interrupt, Loop.peer])
@pytest.mark.parametrize("events", [EVERYTHING, NEITHER])
def test_an_interrupt_or_a_task_may_set_the_pace(waker, events):
    row, late = deadlines(Loop(events, POLL).skipping(waker=waker))
    assert (row["period_ns"], row["misses"], late) == (10 * MS, 9, [(5, 1), (30, 3), (45, 2)])


def test_a_timer_that_interrupts_another_task_is_a_release_like_the_rest():
    m = Loop(NEITHER)
    for release in range(60):
        due, busy = START + release * PERIOD, release % 3 == 2
        if busy:
            m.job(0, OTHER, due - 600, due - 500, due + 20)
        m.timer(due, due, by=OTHER if busy else 0)
        m.work(due + 20, due + 1000)
    assert pick(deadlines(m)[0], "period_ns", "activations", "misses") == (10 * MS, 60, 0)


@pytest.mark.parametrize("events", [EVERYTHING, SYSCALLS])
def test_a_task_that_catches_up_skips_nothing(events):
    row, late = deadlines(Loop(events).catching_up())
    assert late == [(5, 0), (30, 0), (31, 0), (32, 0), (45, 0), (46, 0)]
    assert pick(row, "activations", "misses", "latency_max_ns") == (60, 6, 24020 * US)


@pytest.mark.parametrize("own_calls", [0, 2])
def test_a_timerfd_hands_over_all_that_have_passed(own_calls):
    row, late = deadlines(Loop(call=READ).catching_up(merges=True, own_calls=own_calls))
    assert late == [(5, 0), (30, 2), (45, 1)]
    assert pick(row, "activations", "misses", "response_max_ns") == (57, 6, 34020 * US)


def test_reads_that_make_an_activation_long_are_no_releases():
    m = Loop(call=READ).skipping()
    for i in range(20):
        m.syscall(START + 31 * PERIOD + i * 1000, START + 31 * PERIOD + i * 1000 + 5)
    assert deadlines(m)[1] == [(5, 1), (30, 3), (45, 2)]


@pytest.mark.parametrize("events, call, varies", [
    (EVERYTHING, NANOSLEEP, False), (SYSCALLS, NANOSLEEP, True), (NEITHER, NANOSLEEP, True),
    (NEITHER, NANOSLEEP, False), (EVERYTHING, POLL, True), (EVERYTHING, POLL, False),
    (EVERYTHING, CLOCK_NANOSLEEP, True)])
def test_a_relative_sleep_has_no_deadline_unless_it_is_given_one(events, call, varies):
    m = Loop(events, call).relative(varies)
    row, late = deadlines(m)
    assert (row["deadline_ns"], row["misses"], late) == (None, None, [])
    assert not findings(Loop(events, call).relative(varies))
    row, late = deadlines(Loop(events, call).relative(varies), "--deadline", "5ms")
    assert (row["deadline_ns"], row["misses"], len(late)) == (5 * MS, 1, 1)


def test_a_task_that_polls_on_a_busy_machine_can_be_given_a_deadline():
    m, chance = Loop(call=NANOSLEEP), random.Random(3)
    latencies = [chance.randrange(20, 8000) for _ in range(40)]
    for latency in latencies:
        m.timer(m.free + PERIOD, m.free + PERIOD)
        m.work(m.free + PERIOD + latency, m.free + PERIOD + latency + 100)
    row, _ = deadlines(m, "--deadline", "5ms")
    assert (row["activations"], row["misses"]) == (40, sum(us > 4900 for us in latencies))


def test_a_few_regular_wakes_among_many_are_chance():
    m, chance = Loop(NEITHER), random.Random(2)
    for i in range(100):
        woken = m.free + (2000 if i > 84 else chance.randint(500, 9000))
        m.peer(woken, woken)
        m.work(woken + 20, woken + 500)
    assert deadlines(m) == (None, [])


def test_a_task_that_starts_a_new_grid_after_an_overrun_has_missed():
    m, due = Loop(), START
    for i in range(40):
        m.timer(due, due)
        m.work(due + 20, due + (15000 if i == 25 else 1000 + i % 7 * 50))
        due = m.free + PERIOD if i == 25 else due + PERIOD
    assert deadlines(m)[1] == [(25, 1)]


def test_a_tighter_deadline_makes_misses_and_a_looser_one_leaves_the_skipped():
    row, late = deadlines(Loop().skipping({20: 4000}), "--deadline", "3ms")
    assert (row["misses"], late) == (1, [(20, 0)])
    row, late = deadlines(Loop().skipping(), "--deadline", "30ms")
    assert (row["misses"], late) == (7, [(30, 3)])
    assert deadlines(Loop().catching_up(), "--deadline", "40ms")[0]["misses"] == 0


def test_a_given_period_judges_a_task_that_shows_none():
    def few():
        return Loop(NEITHER).skipping({2: 14000}, releases=range(6))
    assert deadlines(few()) == (None, [])
    row, late = deadlines(few(), "--period", "10ms", "--task", LOOP)
    assert (row["activations"], late) == (5, [(2, 1)])
    assert deadlines(Loop().skipping(), "--period", "7ms") == (None, [])
    assert deadlines(Loop().skipping(), "--period", "10ms")[0]["misses"] == 9


@pytest.mark.parametrize("option, value", [("--period", "0"), ("--deadline", "0ms"),
                                           ("--period", "fast"), ("--deadline", "-1ms")])
def test_a_wrong_time_is_refused(option, value):
    assert option in run("deadlines", "-", f"{option}={value}", input=preempted().text(),
                         status=2).err


def test_a_window_counts_the_releases_in_it():
    row, late = deadlines(Loop().skipping(), "--from", "200ms", "--to", "400ms")
    assert (row["activations"], row["misses"], late) == (17, 4, [(30, 3)])


def test_irregular_wakes_have_no_period():
    m, chance = Loop(NEITHER), random.Random(2)
    for _ in range(50):
        woken = m.free + chance.randint(500, 15000)
        m.timer(woken, woken)
        m.work(woken + 20, woken + 500)
    assert deadlines(m) == (None, [])


def with_second_sleep(call, second_call):
    """In each period it sleeps again, until `other` wakes it; in period 30 that takes 12 ms."""
    m = Loop(call=call)
    for release in range(60):
        due = START + release * PERIOD
        if due > m.free:
            answered = due + (12000 if release == 30 else 2000)
            m.timer(due, due)
            m.work(due + 20, due + 500)
            m.peer(answered, answered)
            m.work(answered + 20, answered + 500, second_call)
    return m


def test_a_wait_for_a_reply_is_part_of_the_response():
    found = tables("deadlines", "-", "--task", LOOP,
                   input=with_second_sleep(CLOCK_NANOSLEEP, RECVFROM).text())
    assert found["deadlines"][0]["response_p50_ns"] == pytest.approx(2500 * US, rel=0.01)
    assert [pick(row, "response_ns", "skipped", "cause", "culprit_tid")
            for row in found["misses"]] == [(12500 * US, 1, "peer", OTHER)]


@pytest.mark.parametrize("call", [EPOLL_WAIT, FUTEX])
def test_an_event_loop_is_done_once_it_waits_for_events_again(call):
    row, late = deadlines(with_second_sleep(call, call))
    assert (row["response_max_ns"], late) == (500 * US, [])


def sched_deadline(events, yields):
    """In period 30 it runs out of runtime, and ends its work in the next."""
    m = Loop(events, prio=-1)
    for release in range(60):
        due = START + release * PERIOD
        if not yields and release != 31:
            m.timer(due, due)
        elif not release:
            m.wake(due, LOOP, 0)
        if release != 31:
            m.syscall(m.free - 2, due + 21, SCHED_YIELD if yields and release else None)
        m.free = due + (3000 if release == 30 else 1000)
        m.run(0, LOOP, due + 20, m.free, "R" if release == 30 or yields and release < 59 else "S")
    return m


@pytest.mark.parametrize("events, yields", [(EVERYTHING, True), (EVERYTHING, False),
                                            (NEITHER, False)])
def test_sched_deadline_misses_when_its_runtime_is_spent(events, yields):
    found = tables("deadlines", "-", input=sched_deadline(events, yields).text())
    assert found["deadlines"][0]["period_ns"] == pytest.approx(10 * MS, rel=0.001)
    assert [pick(row, "skipped", "cause") for row in found["misses"]] == [(1, "rt_throttled")]
    assert "more runtime" in findings(sched_deadline(events, yields))[0]["remedy"]


def test_a_yield_under_sched_deadline_is_no_delay():
    trace = sched_deadline(EVERYTHING, True).text()
    assert {(row["cause"], row["detail"]): row["count"]
            for row in tables("breakdown", "-", "--task", LOOP, input=trace)["breakdown"]
            if row["state"] == "waiting" and row["cause"] != "wakeup"} == {
        ("timer", "sched_yield"): 58, ("rt_throttled", "SCHED_DEADLINE"): 1}
    assert "after it yielded" in run("why", "-", "--task", LOOP, "--at", "10ms", input=trace).out


def test_a_sleep_until_a_past_time_serves_the_release_that_its_timer_names():
    """Release 30 takes 34 ms. The loop then skips two, and does release 33 in time."""
    m, due = Loop().skipping({}, releases=range(30)), START + 30 * PERIOD
    m.timer(due, due)
    m.work(due + 20, due + 35000)
    timer, now = "hrtimer=0xffff1000 function=hrtimer_wakeup", due + 34000
    m.syscall(now, now + 9)
    m.add(now + 1, 0, LOOP, "timer:hrtimer_start:",
          f"{timer} expires={at(due + 30000)} softexpires={at(due + 30000)} mode=0x0")
    m.add(now + 3, 0, LOOP, "timer:hrtimer_expire_entry:", f"{timer} now={at(now + 3)}")
    m.add(now + 5, 0, LOOP, "timer:hrtimer_expire_exit:", "hrtimer=0xffff1000")
    row, late = deadlines(m.skipping({}, releases=range(34, 60)))
    assert (row["misses"], late) == (3, [(30, 2)])


def test_sched_deadline_yields_show_a_period_without_syscalls():
    row, _ = deadlines(sched_deadline(NEITHER, True))
    assert row["period_ns"] == pytest.approx(10 * MS, rel=0.001)


def test_a_release_that_is_still_waiting_at_the_end_is_a_miss():
    m, due = Loop().skipping({}, releases=range(55)), START + 55 * PERIOD
    m.job(0, OTHER, due - 600, due - 500, m.length)
    m.timer(due, due, by=OTHER)
    found = tables("deadlines", "-", input=m.text())
    assert [pick(row, "response_ns", "skipped", "culprit_tid") for row in found["misses"]] == [
        (65 * MS, 5, OTHER)]


@pytest.mark.parametrize("state, misses", [("R", 6), ("X", 0)])
def test_work_that_never_ends_is_a_miss_but_the_way_out_is_not(state, misses):
    m, due = Loop().skipping({}, releases=range(55)), START + 55 * PERIOD
    m.timer(due, due)
    m.run(0, LOOP, due + 20, m.length - (state == "X"), state)
    assert deadlines(m)[0]["misses"] == misses


def test_an_omitted_switch_from_idle_loses_no_miss():
    m = Loop().skipping()
    for tick in range(306000, 339000, 1000):
        m.irq(0, tick, tick + 2, tid=LOOP)
    lines = m.text().splitlines(keepends=True)
    kept = [line for line in lines if not (b"100.305020" in line and b"sched_switch" in line)]
    assert len(kept) == len(lines) - 1
    row, = tables("deadlines", "-", input=b"".join(kept))["deadlines"]
    assert pick(row, "activations", "misses", "response_max_ns") == (54, 9, 34 * MS)


def test_an_omitted_expiry_makes_no_miss():
    lines = Loop(call=READ).skipping({}).text().splitlines(keepends=True)
    kept = [line for line in lines
            if not (b"hrtimer_expire" in line and line.split()[3] in (b"100.085000:",
                                                                      b"100.405000:"))]
    assert len(kept) == len(lines) - 4
    row, = tables("deadlines", "-", input=b"".join(kept))["deadlines"]
    assert pick(row, "activations", "misses") == (60, 0)


@pytest.mark.parametrize("events", [EVERYTHING, NEITHER])
def test_a_miss_names_its_culprit(events):
    miss, = tables("deadlines", "-", input=preempted(events).text())["misses"]
    assert pick(miss, "response_ns", "skipped", "cause", "culprit_tid", "culprit") == (
        26 * MS, 2, "task", OTHER, "other")
    finding, = findings(preempted(events))
    assert pick(finding, "tid", "culprit_tid", "certainty") == (
        LOOP, OTHER, "measured" if events else "inferred")
    assert "missed 3 of its 60 deadlines" in finding["text"]


def test_a_daemon_that_polls_on_a_slow_grid_is_no_victim():
    m = Loop(prio=120, length=8 * 10**6)
    for due in range(START, 7 * 10**6, 200000):
        if due > m.free:
            m.timer(due, due)
            m.work(due + 20, due + (250000 if due == START + 4 * 10**6 else 300))
    text = m.text()
    assert tables("deadlines", "-", input=text)["deadlines"][0]["misses"] == 2
    assert "deadline_miss" not in [row["kind"]
                                   for row in tables("summary", "-", input=text)["findings"]]


@pytest.mark.parametrize("rule", ["deadlines[name=^loop$].misses == 0", "misses.rows == 0",
                                  "findings[kind=deadline_miss].rows == 0"])
def test_check_forbids_a_miss(rule):
    run("check", "-", rule, input=preempted().text(), status=3)
    run("check", "-", rule, input=Loop().skipping({}).text())


def test_check_does_not_pass_a_task_that_has_no_deadline():
    run("check", "-", "deadlines[name=^loop$].misses == 0", status=3,
        input=Loop(call=NANOSLEEP).relative().text())


def test_the_chart_has_each_response_and_the_deadline():
    m = Loop()
    m.tasks[LOOP] = ("<loop>&", 49)
    chart = ET.fromstring(run("deadlines", "-", "--format", "svg", input=m.skipping().text()).out)
    texts = [each.text for each in chart.iter() if each.text]
    marks = [each for each in chart if each.get("class") == "tip"]
    assert {"<loop>& (10)", "deadline", "10.0 ms"} <= set(texts)
    assert len(marks) == 54
    assert [mark[0].text for mark in marks if mark.tag.endswith("path")] == [
        "response: 14.0 ms at @100.055000000", "response: 34.0 ms at @100.305000000",
        "response: 24.0 ms at @100.455000000"]


def test_a_long_series_is_thinned_and_keeps_its_worst():
    m = Loop(NEITHER, length=13 * 10**6).skipping({777: 9000}, releases=range(1290))
    points = tables("deadlines", "-", input=m.text())["responses"]
    assert 256 <= len(points) <= 512
    assert max(pick(row, "response_ns", "release_ns") for row in points) == (
        9 * MS, at(START + 777 * PERIOD))
