"""`why`: the causes of a wait, the chain behind a sleep, and how the stall is chosen."""

import os
import random
import subprocess

import pytest

from machine import FSYNC, Machine, futex_and_fsync
from script_writer import at
from support import FIXTURES, LATE_AUDIO, MS, US, by, pick, run, tables, tool, unzstd

TASKS = {10: "late", 11: ("hog", 110), 12: "other", 13: "holder"}


def why(machine, *args):
    return tables("why", "-", "--arch", "x86_64", *args, input=machine.text())


def causes(found):
    return [(*pick(row, "kind", "name", "cpu"), row["duration_ns"] // US)
            for row in found["causes"]]


def chain(found):
    return [pick(row, "name", "state", "detail") for row in found["chain"]]


def story(found):
    return " ".join(row["text"] for row in found["explanation"])


def test_the_longest_wait_of_a_real_trace_is_divided_exactly():
    found = tables("why", LATE_AUDIO)
    (stall,) = found["stall"]
    assert pick(stall, "tid", "state", "cpu", "start_ns") == (250, "waiting", 2, 31812855432)
    assert round(stall["duration_ns"], -3) == 52135 * US
    assert sum(row["duration_ns"] for row in found["causes"]) == stall["duration_ns"]
    assert [row["name"] for row in found["causes"]] == ["hog-0", "hog-1"]
    assert [row["name"] for row in found["antagonists"]][:2] == ["hog-1", "hog-0"]
    assert "52.135 ms" in story(found) and "nice -10" in story(found)


def test_a_pipe_is_read_twice_too():
    assert tables("why", "-", input=unzstd(LATE_AUDIO)) == tables("why", LATE_AUDIO)


@pytest.mark.parametrize("trace", ["perf/lost.data.zst", "syscalls.data.zst", "kvm-a.data.zst"])
def test_each_task_is_explained_by_the_longest_wait_that_tasks_reports(trace):
    for task in tables("tasks", FIXTURES / trace, "--sort", "wait_max", "--top", 4)["tasks"]:
        found = tables("why", FIXTURES / trace, "--task", task["tid"], "--at",
                       f"@{task['wait_max_at_ns']}ns")
        assert found["stall"][0]["duration_ns"] == task["wait_max_ns"]
        assert sum(row["duration_ns"] for row in found["causes"]) == task["wait_max_ns"]


def test_causes_follow_the_task_from_queue_to_queue():
    m = Machine(3, 9000, TASKS)
    m.run(0, 11, 10, 8000)
    m.run(1, 12, 10, 6000)
    m.run(2, 13, 10, 3000)
    m.wake(1000, 10, 2, by=12, cpu=1)
    m.wake(1020, 10, 0, by=12, cpu=1, event="sched_wakeup")
    m.irq(0, 2000, 2300, tid=11)
    m.softirq(0, 2300, 2500, tid=11)
    m.migrate(4000, 10, 0, 1)
    m.run(1, 10, 6050, 7000)
    found = why(m)
    assert causes(found) == [("task", "hog", 0, 2480), ("task", "other", 1, 2000),
                             ("irq", "nvme0q1", 0, 300), ("softirq", "NET_RX", 0, 200),
                             ("wakeup", None, 1, 50), ("wakeup", None, None, 20)]
    assert found["stall"][0]["idle_cpu_ns"] == 3050 * US
    assert [pick(row, "name", "duration_ns") for row in found["antagonists"]] == [
        ("hog", 2480 * US), ("other", 2000 * US)]


def test_the_tasks_own_idle_cpu_is_not_another_one():
    m = Machine(2, 9000, TASKS)
    m.run(1, 11, 1, 9000)
    m.job(0, 10, 1000, 5000, 6000)
    found = why(m)
    assert causes(found) == [("wakeup", None, 0, 4000)]
    assert found["stall"][0]["idle_cpu_ns"] == 0


@pytest.mark.parametrize("seed", range(6))
def test_idle_time_is_the_union_over_the_other_cpus(seed):
    rng = random.Random(seed)
    length = 200000 if seed == 0 else 3000
    m = Machine(4, length, {**TASKS, 21: "a", 22: "b", 23: "c"})
    m.run(0, 11, 1, length - 100)
    m.job(0, 10, 100, length - 100, length - 50)
    busy = []
    for cpu in (1, 2, 3):
        busy.append(set())
        now = 1
        while (end := now + rng.randint(1, 60)) < length:
            m.run(cpu, 20 + cpu, now, end)
            busy[-1].update(range(now, end))
            now = end + rng.randint(1, 9)
    idle = set(range(100, length - 100)) - set.intersection(*busy)
    assert why(m)["stall"][0]["idle_cpu_ns"] == len(idle) * US


def test_a_wait_that_never_ends_is_explained():
    m = Machine(1, 9000, TASKS)
    m.run(0, 11, 10, 9000)
    m.wake(1000, 10, 0, by=11)
    found = why(m)
    assert causes(found) == [("task", "hog", 0, 8000)]
    assert "when the trace ended" in story(found)


def test_a_wait_with_a_second_wake_in_it_is_doubted():
    found = tables("why", FIXTURES / "kvm-a.data.zst", "--task", 9)
    assert "Do not trust this wait" in story(found)
    assert 9 not in [row["tid"] for row in tables(FIXTURES / "kvm-a.data.zst")["findings"]]


def test_a_sleep_in_futex_leads_to_the_fsync_of_its_waker():
    found = why(futex_and_fsync(), "--task", "worker", "--at", "5ms")
    assert story(found) == (
        "worker (10) slept 7.8 ms in futex, from 100.002000000 s, until log-writer (11) woke it. "
        "log-writer had been in fsync for nearly all of that time (7.79 ms), blocked for 7.75 ms, "
        "until the nvme0q1 interrupt woke it.")
    assert chain(found) == [("worker", "asleep", "futex"), ("log-writer", "blocked", "fsync"),
                            ("nvme0q1", "irq", None)]


def test_the_example_of_a_slow_log_is_the_generated_one():
    example = LATE_AUDIO.parent / "slow-log.txt"
    assert example.read_bytes() == b"# arch : x86_64\n" + futex_and_fsync().text()


def test_the_chain_finds_who_kept_a_lock_holder_from_running():
    m = Machine(2, 9000, TASKS)
    m.run(1, 13, 10, 900, "R")
    m.run(1, 11, 900, 7000)
    m.run(1, 13, 7000, 7200)
    m.run(0, 10, 10, 1000, "D")
    m.lock(0, 10, 990, 7130)
    m.wake(7100, 10, 0, by=13, cpu=1)
    m.run(0, 10, 7120, 8000)
    found = why(m, "--state", "blocked")
    assert chain(found) == [("late", "blocked", "mutex"), ("holder", "waiting", None),
                            ("hog", "running", None)]


def test_the_start_of_a_slow_call_leads_to_the_stall_inside_it():
    trace = futex_and_fsync()
    found = why(trace, "--task", 11, "--at", f"@{at(1500)}ns")
    assert pick(found["stall"][0], "state", "start_ns") == ("blocked", at(1900))
    found = why(futex_and_fsync(), "--task", 11, "--at", f"@{at(1600)}ns")
    assert pick(found["stall"][0], "state", "start_ns") == ("running", at(210))


def test_a_long_sleep_in_a_busy_trace_keeps_its_long_stretches():
    m = Machine(3, 10**6, TASKS)
    m.run(0, 10, 10, 100)
    m.run(1, 13, 10, 200, "D")
    m.call(1, 13, FSYNC, 150, 990020)
    m.job(1, 13, 990000, 990010, 990100)
    m.wake(990050, 10, 0, by=13, cpu=1)
    m.run(0, 10, 990060, 990100)
    for us in range(100, 990000, 20):
        m.job(2, 12, us, us + 2, us + 5)
    found = why(m, "--task", "late", "--state", "asleep")
    assert chain(found)[1] == ("holder", "blocked", "fsync")
    assert found["chain"][1]["duration_ns"] == 989800 * US


def test_the_timeline_fits_a_narrow_terminal_and_names_its_letters():
    out = run("why", LATE_AUDIO, env={"COLUMNS": "60"}).out
    strips = by(0, [line.split("  ", 1) for line in out.splitlines() if line.startswith("CPU ")])
    assert set(strips["CPU 2"][1].strip()) == set("ab█") and "a hog-0 (248)" in out
    assert max(len(line) for line in out.splitlines() if "░" in line or "·" in line) <= 60


@pytest.mark.parametrize("args, status, message", [
    (["--task", "nobody"], 1, "no task matches --task nobody"),
    (["--at", "10s"], 1, "outside the trace"),
    (["--at", "soon"], 2, "is not a time"),
    (["--task", "^hog", "--state", "asleep"], 1, "no chosen task is seen asleep"),
])
def test_a_question_without_an_answer_is_refused(args, status, message):
    assert message in run("why", LATE_AUDIO, *args, status=status).err


def test_a_real_program_tells_the_same_story(tmp_path):
    if os.geteuid() or not os.path.isdir("/sys/kernel/tracing/events/raw_syscalls"):
        pytest.skip("needs root and tracefs")
    program, trace = tmp_path / "slow-log", tmp_path / "perf.data"
    subprocess.run([tool("cc"), "-O1", "-pthread", FIXTURES / "slow_log.c", "-o", program],
                   check=True)
    done = subprocess.run([tool("perf"), "record", "-a", "-m", "2048", "-o", trace, "-e",
                           "sched:sched_switch,sched:sched_waking", "-e", "raw_syscalls:*",
                           "--exclude-perf", "--", program, tmp_path / "log"], capture_output=True)
    if done.returncode:
        pytest.skip("perf cannot record here")
    calls = tables("latency", trace, "--task", "^log-writer$", "--name", "^fsync$")["worst"]
    calls = [call for call in calls if call["duration_ns"] > MS // 2 and call["sleep_ns"]]
    if not calls:
        pytest.skip("fsync does not wait for a disk here")
    # On a busy machine, the committer may still be waiting for a CPU during one of them.
    for call in calls:
        middle = call["start_ns"] + call["duration_ns"] // 2
        found = tables("why", trace, "--task", "^committer$", "--at", f"@{middle}ns")
        if found["stall"][0]["state"] == "asleep":
            break
    assert chain(found)[0] == ("committer", "asleep", "futex")
    assert chain(found)[1][::2] == ("log-writer", "fsync")
    assert "log-writer had been in fsync" in story(found)


@pytest.mark.parametrize("seed", range(12))
def test_causes_add_up_even_when_the_events_contradict_each_other(seed):
    rng = random.Random(seed)
    m = Machine(0, 0, TASKS)
    running = [0, 0, 0]
    for us in sorted(rng.randrange(200000) for _ in range(150)):
        cpu, tid, other = rng.randrange(3), rng.choice(list(TASKS)), rng.randrange(3)
        what = rng.random()
        if what < 0.4:
            prev = running[cpu] if rng.random() < 0.95 else rng.choice(list(TASKS))
            running[cpu] = rng.choice([0, tid])
            m.switch(us, cpu, prev, rng.choice("RRSD"), running[cpu])
        elif what < 0.7:
            m.wake(us, tid, other, running[cpu], cpu, rng.choice(["sched_waking", "sched_wakeup"]))
        elif what < 0.8:
            m.migrate(us, tid, cpu, other)
        elif what < 0.99:
            rng.choice([m.irq, m.softirq])(cpu, us, us + rng.randrange(3000))
        else:
            m.add(us, cpu, 0, "PERF_RECORD_LOST", "lost 5")
    for args in ([], ["--state", "blocked"], ["--task", 10, "--at", "100ms"]):
        found = why(m, *args)
        (stall,) = found["stall"]
        if stall["state"] in ("waiting", "running"):
            assert sum(row["duration_ns"] for row in found["causes"]) == stall["duration_ns"]
            assert 0 <= (stall["idle_cpu_ns"] or 0) <= stall["duration_ns"]
        assert all(row["duration_ns"] > 0 for row in found["causes"] + found["antagonists"])
        assert sum(row["share"] for row in found["antagonists"]) <= 1.000001
    assert all(row["duration_ns"] > 0 for row in tables("-", input=m.text())["contention"])
