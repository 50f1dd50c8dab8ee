"""Who a task is and what state it is in, as the kernel's events tell it."""

import ctf_writer
import pytest
from perfdata import PerfData
from support import FIXTURES, MS, US, anomalies, by, pick, run, tables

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

    def switch(us, prev, state, following):
        data.tracepoint("sched_switch", us * US, 0, inside.get(prev, 0), prev_pid=prev,
                        prev_state=state, next_pid=following, prev_comm=b"t%d" % prev,
                        next_comm=b"t%d" % following)

    switch(10, 0, 0, 52007)
    switch(20, 52007, 1, 900)
    data.wake(70 * US, 0, 0, 52007, 0)
    switch(80, 900, 1, 52007)
    data.wake(85 * US, 0, 7, 900, 0)
    switch(90, 52007, 1, 900)
    (tmp_path / "perf.data").write_bytes(data.file())
    events = tables("events", tmp_path / "perf.data")["events"]
    assert [event["tid"] for event in events] == [0, 52007, 900, 900, 52007, 52007]
    assert tasks(tmp_path / "perf.data", "run_ns") == [(900, 60 * US), (52007, 20 * US)]
