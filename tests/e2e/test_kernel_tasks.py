"""Who a task is and what state it is in, as the kernel's events tell it."""

import random

import ctf_writer
import pytest
from perfdata import PerfData
from script_writer import enter, leave, line, script, switch, waking
from support import FIXTURES, MS, US, anomalies, by, pick, run, tables
from tracedat_writer import event_format

KERNEL = FIXTURES / "kernel"


def tasks(trace, *columns, **options):
    return sorted(pick(task, "tid", *columns)
                  for task in tables("tasks", trace, **options)["tasks"])


def test_64_is_dead_on_an_old_kernel():
    found = by("name", tables("tasks", KERNEL / "lttng-dead-64.ctf")["tasks"])
    assert pick(found["brief"], "sleep_ns", "blocked_ns", "unknown_ns") == (0, 0, 0)


@pytest.mark.parametrize("release, state, spent", [
    ("4.4.0-31-generic", 64, None), ("4.13", 64, None), ("4.14.0", 64, "sleep_ns"),
    ("3.2.0", 512, "open_wait_ns"), ("3.10.0-957.el7", 512, "sleep_ns"),  # parked
    ("3.10.0-957.el7", 1024, "open_wait_ns"), ("4.4.0", 2048, "open_wait_ns"),
    ("4.9.0", 4096, "open_wait_ns"), ("4.9.0", 130, "blocked_ns"), ("4.9.0", 1026, "sleep_ns"),
    ("6.1.0", 128, "sleep_ns"), ("6.1.0", 256, "open_wait_ns")])
def test_a_bare_state_has_the_bits_of_its_kernel(release, state, spent, tmp_path):
    tracer = ctf_writer.Lttng()
    metadata = tracer.metadata.replace("env {", f'env {{ kernel_release = "{release}";')
    ctf_writer.write_trace(tmp_path / "ctf", metadata, cpu0=tracer.packet([
        ctf_writer.switch(100, 0, 1, 0), ctf_writer.switch(200, 1, 2, state),
        ctf_writer.switch(900, 2, 0)]))
    task = by("tid", tables("tasks", tmp_path / "ctf")["tasks"])[1]
    assert {column: task[column] for column in ("sleep_ns", "blocked_ns", "open_wait_ns")
            if task[column]} == ({spent: 700} if spent else {})


def test_a_stack_shows_that_an_interrupt_woke_a_task():
    text = (KERNEL / "waker-in-irq-stack.txt").read_bytes()
    story = run("why", "-", "--task", "reader", input=text).out
    assert "after a softirq woke it" in story
    for name in b"__do_softirq", b"irq_exit", b"do_IRQ":
        text = text.replace(name, b"poll")
    assert "after ui (780) woke it" in run("why", "-", "--task", "reader", input=text).out


def test_a_task_has_one_tid_inside_and_outside_its_pid_namespace():
    trace = KERNEL / "pid-namespace.txt"
    call, = tables("latency", trace, "--arch", "x86_64")["worst"]
    assert pick(call, "name", "tid", "run_ns", "wait_ns", "sleep_ns") == (
        "fsync", 52007, 2 * MS, MS, 7 * MS)
    assert tasks(trace, "name", "run_ns") == [(52007, "store", 4 * MS), (52008, "flush", 8 * MS)]
    assert not anomalies(trace)


def test_a_task_outside_the_pid_namespace_is_not_idle(tmp_path):
    data, inside = PerfData(), {52007: 7}

    def leaves(us, prev, state, following):
        data.tracepoint("sched_switch", us * US, 0, inside.get(prev, 0), prev_pid=prev,
                        prev_state=state, next_pid=following, prev_comm=b"t%d" % prev,
                        next_comm=b"t%d" % following)

    leaves(10, 0, 0, 52007)
    leaves(20, 52007, 1, 900)
    data.wake(70 * US, 0, 0, 52007, 0)
    leaves(80, 900, 1, 52007)
    data.wake(85 * US, 0, 7, 900, 0)
    leaves(90, 52007, 1, 900)
    (tmp_path / "perf.data").write_bytes(data.file())
    events = tables("events", tmp_path / "perf.data")["events"]
    assert [event["tid"] for event in events] == [0, 52007, 900, 900, 52007, 52007]
    assert tasks(tmp_path / "perf.data", "pid", "run_ns") == [(900, None, 60 * US),
                                                              (52007, 52007, 20 * US)]


def test_a_thread_that_calls_exec_takes_its_leaders_tid():
    trace = KERNEL / "exec-from-thread.txt"
    assert tasks(trace, "name", "run_ns", "unknown_ns") == [(720, "srv", 1300 * US, 0),
                                                            (720, "tool", 63500 * US, 0)]
    calls = by("name", tables("latency", trace, "--arch", "x86_64")["latency"])
    assert pick(calls["execve"], "count", "total_ns", "unmatched") == (1, 2 * MS, 0)
    assert not anomalies(trace)
    assert "tool (720) waited 1 ms" in run("why", trace, "--task", "tool").out


def of_process(text):
    return text.replace(" 2/2 ", " 1/2 ")


EXIT = line(10, 1, "sched:sched_process_exit", "comm=t1 pid=1 prio=120", cpu=1)
EXEC = line(60, 1, "sched:sched_process_exec", "filename=/bin/t1 pid=1 old_pid=2")


@pytest.mark.parametrize("lines, leader_us, thread_us", [
    # It is preempted between the exchange of tids and the event that tells of it.
    ([switch(20, 1, "Z", 0, cpu=1), switch(30, 1, "R+", 0), switch(50, 0, "R", 1), EXEC], 20, 70),
    # The leader leaves its CPU only after the exchange, so under the thread's tid.
    ([EXEC, switch(65, 2, "X", 0, cpu=1)], 65, 90),
    # The exec itself was not recorded.
    ([switch(20, 1, "Z", 0, cpu=1), leave(70, 1, 59)], 20, 90),
])
def test_an_exec_is_followed_whatever_shows_it_first(lines, leader_us, thread_us):
    trace = script(switch(0, 0, "R", 2), switch(0, 0, "R", 1, cpu=1), of_process(enter(5, 2, 59)),
                   EXIT, *lines, switch(90, 1, "S", 0))
    assert tasks("-", "run_ns", "unknown_ns", input=trace) == [(1, leader_us * US, 0),
                                                               (1, thread_us * US, 0)]
    assert not anomalies("-", input=trace)


def test_an_exec_is_followed_in_a_pid_namespace():
    trace = script(switch(0, 0, "R", 2), switch(0, 0, "R", 1, cpu=1), of_process(enter(5, 2, 59)),
                   EXIT, switch(20, 1, "Z", 0, cpu=1), switch(30, 1, "R+", 0),
                   switch(50, 0, "R", 1), EXEC, switch(90, 1, "S", 0))
    trace = trace.replace(b" 1/1 ", b" 8/8 ").replace(b" 1/2 ", b" 8/9 ")
    assert tasks("-", "pid", "run_ns", input=trace) == [(1, 1, 20 * US), (1, 1, 70 * US)]
    assert not anomalies("-", input=trace)


def test_both_tids_of_an_exec_may_be_used_again():
    def fork(us, child):
        return line(us, 9, "sched:sched_process_fork",
                    f"comm=t9 pid=9 child_comm=t{child} child_pid={child}")

    found = tables("tasks", "-", input=script(
        switch(0, 0, "R", 2), switch(0, 0, "R", 1, cpu=1), EXIT, switch(20, 1, "Z", 0, cpu=1), EXEC,
        switch(70, 1, "X", 9), fork(71, 1), fork(72, 2), switch(73, 9, "S", 1),
        switch(76, 1, "S", 2), switch(80, 2, "S", 0)))["tasks"]
    assert sorted(pick(task, "tid", "run_ns") for task in by("task_id", found).values()) == [
        (1, 3 * US), (1, 20 * US), (1, 70 * US), (2, 4 * US), (9, 3 * US)]


def test_a_preempted_softirq_goes_on_with_its_task():
    def softirq(us, side):
        return line(us, 1, f"irq:softirq_{side}", "vec=3 [action=NET_RX]")

    trace = script(switch(0, 0, "R", 1), softirq(10, "entry"), switch(20, 1, "R+", 2),
                   switch(30, 2, "S", 1),
                   line(40, 1, "sched:sched_waking", "comm=t2 pid=2 prio=120 target_cpu=000"),
                   softirq(50, "exit"), switch(60, 1, "S", 2))
    assert "the NET_RX softirq woke it" in run("why", "-", "--task", "2", input=trace).out


def test_a_suspend_is_nobodys_time():
    trace = KERNEL / "suspend.txt"
    assert tasks(trace, "run_ns", "waits", "wait_ns", "sleep_ns", "unknown_ns") == [
        (41, 2 * MS, 2, 3 * MS, 0, 0), (400, 6 * MS, 0, 0, 2 * MS, 0)]
    assert not tables("summary", trace)["findings"]
    assert "suspended for 5.00 s from 30.004" in run("summary", trace, "--strict").err


def step(us, name, side, tid=0):
    return line(us, tid, "power:suspend_resume", f"{name}[1] {side}")


def test_suspend_to_idle_may_wake_in_between():
    trace = script(
        switch(0, 0, "R", 1), enter(5, 1, "write"), step(10, "machine_suspend", "begin", 1),
        switch(20, 1, "S", 0), step(30, "timekeeping_freeze", "begin"),
        step(300030, "timekeeping_freeze", "end"), step(300040, "timekeeping_freeze", "begin"),
        step(800040, "timekeeping_freeze", "end"), waking(800050, 1), switch(800055, 0, "R", 1),
        step(800060, "machine_suspend", "end", 1), leave(900060, 1, "write"),
        switch(900060, 1, "S", 0))
    assert tasks("-", "run_ns", "sleep_ns", input=trace) == [(1, 100025 * US, 30 * US)]
    assert anomalies("-", input=trace) == {"suspended": 2}
    assert not tables("latency", "-", input=trace)["worst"]


def test_a_binary_trace_names_its_steps_of_suspend_by_address(tmp_path):
    strings = b'0x1000 : "sync_filesystems"\n0x2000 : "machine_suspend"\n'

    class Suspending(PerfData):
        def format_of(self, name):
            return super().format_of(name) if "switch" in name else event_format(
                name, 999, [("const char * action", 8), ("int val", 4), ("bool start", 1)]).decode()

        def tracing_data(self):
            data = super().tracing_data()
            end = data.rindex(b"\n") + 1
            return data[:end] + self.pack("II", 0, len(strings)) + strings + bytes(8)

    data = Suspending(events=("sched_switch", "suspend_resume"))
    data.switch(MS, 0, 0, "R", 1)
    for ms, action, start in (2, 0x1000, 1), (52, 0x1000, 0), (53, 0x2000, 1), (953, 0x2000, 0):
        data.tracepoint("suspend_resume", ms * MS, 0, 1, action=action, start=start)
    data.switch(954 * MS, 0, 1, "S", 0)
    (tmp_path / "perf.data").write_bytes(data.file())
    assert tasks(tmp_path / "perf.data", "run_ns") == [(1, 53 * MS)]


def test_a_devlib_marker_sets_the_frequency():
    text = (KERNEL / "marker-frequency.txt").read_text()
    report = text.replace("tracing_mark_write:", "print:   0xffff00000819ff24s:")
    only_markers = text.replace("cpu_frequency: ", "tracing_mark_write: cpu_frequency_devlib: ")
    for trace in text, report, only_markers:
        found = by("name", tables("load", "-", input=trace.encode())["load"])
        assert found["bench"]["mcycles"] == 30


def test_a_rename_in_a_pid_namespace_is_not_that_of_the_hosts_task():
    def inside(text):
        return text.replace(" 52007/52007 ", " 7/7 ")

    trace = script(switch(0, 0, "R", 7), switch(5, 7, "S", 52007).replace(" 7/7 ", " 0/0 "),
                   inside(line(6, 52007, "task:task_rename",
                               "oldcomm=t52007 newcomm=db oom_score_adj=0")),
                   inside(switch(9, 52007, "S", 0)))
    assert tasks("-", "name", input=trace) == [(7, "t7"), (52007, "t52007")]


@pytest.mark.parametrize("seed", range(4))
def test_kernel_events_in_any_order_give_times_that_fit_the_trace(seed, tmp_path):
    chance, lines, us = random.Random(seed), [], 0
    pick_one = chance.choice
    for _ in range(1500):
        us += pick_one([0, 1, 30] * 30 + [15000])
        tid, other, cpu = chance.randrange(5), chance.randrange(5), chance.randrange(2)
        side, n = pick_one(["entry", "exit"]), chance.randrange(7)
        sectors = f"{pick_one([0, 8, 16])} + {pick_one([0, 8, 16])} [0]"
        text = pick_one([
            *[switch(us, tid, pick_one("RSDX"), other, cpu)] * 3, waking(us, other, cpu),
            *(line(us, tid, event, fields, cpu) for event, fields in [
                ("sched:sched_process_exec", f"filename=/a pid={tid} old_pid={other}"),
                ("sched:sched_process_exit", f"comm=a pid={tid} prio=120"),
                ("sched:sched_process_fork", f"comm=a pid={tid} child_comm=a child_pid={other}"),
                ("power:suspend_resume", f"machine_suspend[3] {pick_one(['begin', 'end'])}"),
                (f"irq:irq_handler_{side}", f"irq={n} " + ("name=a" if side == "entry" else "")),
                (f"irq:softirq_{side}", "vec=3 [action=NET_RX]"),
                (f"irq_vectors:local_timer_{side}", "vector=236"),
                ("block:block_rq_issue", f"8,0 R 512 () {sectors}"),
                (f"block:block_rq_{pick_one(['requeue', 'complete'])}", f"8,0 R () {sectors}"),
                (f"block:block_bio_{pick_one(['queue', 'complete'])}", f"9,0 R {sectors}")])])
        in_namespace = seed == 3
        lines.append(text.replace(f" {tid}/{tid} ", f" 9/{tid + 9} ") if in_namespace else text)
    trace = tmp_path / "trace.txt"
    trace.write_bytes(script(*lines))
    for task in by("task_id", tables("tasks", trace)["tasks"]).values():
        assert all(0 <= task[state] <= us * US for state in ("run_ns", "wait_ns", "sleep_ns"))
    for cpu in tables("cpus", trace)["cpus"]:
        assert min(pick(cpu, "busy_ns", "idle_ns", "unknown_ns")) >= 0
    assert all(0 <= row["duration_ns"] <= us * US
               for row in tables("latency", trace, "--each")["instances"])
    run("why", trace, "--top", "20")
    run("summary", trace)
    run("export", trace, "--as", "perfetto", "-o", tmp_path / "out")
