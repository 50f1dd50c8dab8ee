"""`load` on scheduler traces: cycles, frequencies and idle states."""

import random
import re
import subprocess
from collections import defaultdict

import pytest
from support import LATE_AUDIO, MS, pick, run, shared, tables, tool

LEAVE = 4294967295


def line(ms, cpu, event, tid=0):
    return f"t{tid}-{tid} [{cpu:03}] d..2. {100 + ms / 1000:.6f}: {event}\n"


def switch(ms, cpu, old, new):
    return line(ms, cpu, f"sched_switch: prev_comm=t{old} prev_pid={old} prev_prio=120 "
                f"prev_state=S ==> next_comm=t{new} next_pid={new} next_prio=120", old)


def frequency(ms, cpu, mhz, writer=9):
    return line(ms, writer, f"cpu_frequency: state={mhz * 1000} cpu_id={cpu}")


def idle(ms, cpu, state):
    return line(ms, cpu, f"cpu_idle: state={state} cpu_id={cpu}")


@pytest.fixture
def trace(tmp_path):
    def write(*lines):
        (tmp_path / "trace.txt").write_text("".join(lines))
        return tmp_path / "trace.txt"
    return write


def rows(table, *columns):
    return [pick(row, *columns) for row in table]


def two_speeds(trace):
    return trace(switch(0, 0, 0, 1), frequency(10, 0, 1000), frequency(30, 0, 2000),
                 switch(40, 0, 1, 2), switch(50, 0, 2, 0), switch(60, 1, 0, 2),
                 switch(100, 1, 2, 0))


def test_a_slice_is_split_at_each_change_and_has_no_cycles_before_the_first(trace):
    done = tables("load", two_speeds(trace))
    assert rows(done["load"], "tid", "cpu", "active_ns", "unclocked_ns", "mcycles", "mhz") == [
        (1, 0, 40 * MS, 10 * MS, 40, pytest.approx(4000 / 3)),
        (2, 0, 10 * MS, 0, 20, 2000),
        (2, 1, 40 * MS, 40 * MS, None, None)]
    assert rows(done["load"], "duration_ns") == [(100 * MS,), (60 * MS,), (60 * MS,)]
    assert rows(done["frequencies"], "cpu", "khz", "duration_ns", "share") == [
        (0, 1000000, 20 * MS, 0.2), (0, 2000000, 70 * MS, 0.7), (0, None, 10 * MS, 0.1)]
    assert "55.6% of the active time has no known frequency" in run("load", two_speeds(trace)).err


def test_filters_clip_and_choose(trace):
    path = two_speeds(trace)
    done = tables("load", path, "--from", "25ms", "--to", "45ms")
    assert rows(done["load"], "tid", "active_ns", "mcycles") == [(1, 15 * MS, 25), (2, 5 * MS, 10)]
    assert rows(done["frequencies"], "khz", "share") == [(1000000, 0.25), (2000000, 0.75)]
    done = tables("load", path, "--cpu", "1")
    assert rows(done["load"], "tid", "cpu") == [(2, 1)] and not done["frequencies"]
    assert rows(tables("load", path, "--task", "t1")["load"], "tid") == [(1,)]


@pytest.mark.parametrize("window, cycles", [([], 4500), (["--from", "1s", "--to", "2s"], 1500)])
def test_thousands_of_changes_in_and_after_a_slice_stay_exact(trace, window, cycles):
    changes = [frequency(ms, 0, 1000 + ms % 2 * 1000) for ms in range(7000)]
    last_event = line(3000, 0, "irq_handler_entry: irq=1 name=x", 1)
    path = trace(switch(0, 0, 0, 1), *changes[:3000], last_event, *changes[3000:])
    assert rows(tables("load", path, *window)["load"], "mcycles", "mhz") == [(cycles, 1500)]


def test_idle_states_last_until_the_cpu_leaves_them(trace):
    path = trace(idle(0, 0, LEAVE), idle(10, 0, 1), idle(30, 0, LEAVE), idle(40, 0, 1),
                 idle(45, 0, 2), idle(50, 0, LEAVE), idle(60, 0, 0), idle(100, 1, LEAVE))
    assert rows(tables("load", path)["idle_states"], "state", "entries", "duration_ns",
                "share") == [(0, 1, 40 * MS, 0.4), (1, 2, 25 * MS, 0.25), (2, 1, 5 * MS, 0.05)]
    assert "no cpu_frequency events" in run("load", path).err


def test_lost_events_make_the_frequencies_that_they_may_hide_unknown(trace):
    path = trace(frequency(0, 0, 1000), frequency(0, 1, 1000, writer=1), switch(0, 0, 0, 1),
                 frequency(10, 0, 1000), "CPU:9 [LOST 5 EVENTS]\n", frequency(30, 0, 2000),
                 switch(40, 0, 1, 0))
    done = tables("load", path)
    assert rows(done["load"], "mcycles", "unclocked_ns") == [(30, 20 * MS)]
    assert (1, 1000000, 1) in rows(done["frequencies"], "cpu", "khz", "share")


def test_a_trace_without_frequencies_is_refused_with_the_remedy():
    assert "power:cpu_frequency" in run("load", LATE_AUDIO, status=1).err


@pytest.mark.parametrize("table, tip", [
    ("load", "t1 (1), CPU 0: 40"), ("frequencies", "CPU 0, MHz 2000: 70.0 ms"),
    ("idle_states", "Each CPU")])
def test_each_table_has_a_chart(trace, table, tip):
    done = run("load", two_speeds(trace), "--table", table, "--format", "svg")
    assert f"<title>{tip}" in done.out


def cycles_of(text):
    """Megacycles by tid and CPU, stepping every CPU from each event of a text to the next."""
    events = [(round(float(time) * 1e9), int(cpu), name, rest) for cpu, time, name, rest
              in re.findall(r"\[(\d+)\][^:\n]* (\d+\.\d+): (\w+): +(.*)", text)]
    last_event = {cpu: time for time, cpu, _, _ in events}
    running, khz, cycles, before = {}, {}, defaultdict(float), 0
    first_task = {cpu: int(re.search(r"prev_pid=(\d+)", rest)[1])
                  for _, cpu, name, rest in reversed(events) if name == "sched_switch"}
    for time, cpu, name, rest in events:
        for number, tid in running.items():
            if tid and number in khz and before < time <= last_event[number]:
                cycles[tid, number] += (time - before) * khz[number] / 1e12
        before = time
        running.setdefault(cpu, first_task.get(cpu))
        if name == "sched_switch":
            running[cpu] = int(re.search(r"next_pid=(\d+)", rest)[1])
        elif name == "cpu_frequency":
            state, number = map(int, re.findall(r"=(\d+)", rest))
            khz[number] = state
    return cycles


def assert_cycles_agree(path, text):
    load = tables("load", path)["load"]
    ours = {(row["tid"], row["cpu"]): row["mcycles"] for row in load if row["mcycles"]}
    assert len(ours) > 10 and ours == pytest.approx(cycles_of(text), rel=1e-9)
    assert sorted(rows(load, "tid", "cpu", "active_ns")) == sorted(
        row for row in rows(tables("tasks", path)["task_cpus"], "tid", "cpu", "run_ns") if row[2])


@pytest.mark.parametrize("seed", range(4))
def test_random_traces_agree_with_a_plain_calculation(trace, seed):
    rng, running, lines, ms = random.Random(seed), [0] * 4, [], 0
    for _ in range(400):
        ms, cpu = ms + rng.randrange(3), rng.randrange(4)
        if rng.random() < 0.4:
            lines.append(frequency(ms, cpu, rng.choice([450, 800, 1100])))
        else:
            new = rng.choice([tid for tid in range(1, 9) if tid not in running] + [0])
            lines.append(switch(ms, cpu, running[cpu], new))
            running[cpu] = new
    assert_cycles_agree(trace(*lines), "".join(lines))


def test_a_real_trace_agrees_with_what_trace_cmd_reports():
    path = shared("public/trace-dat/lisa-sched-load.dat")
    assert_cycles_agree(path, subprocess.run([tool("trace-cmd"), "report", "-t", "-R", path],
                                             check=True, stdout=subprocess.PIPE, text=True).stdout)
