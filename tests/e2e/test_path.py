"""`path` on simulated programs, whose chain is known."""

import random
import xml.etree.ElementTree as ET

import pytest
from machine import FUTEX, NANOSLEEP, READ, Machine
from perfetto_reader import Timeline
from script_writer import at, lost
from support import US, pick, run, tables

WAIT4, SENDTO, RECVFROM = 61, 44, 45
MAKE, CC, LINT, LD = 10, 11, 12, 13


class Program(Machine):
    def text(self):
        return b"# arch : x86_64\n" + super().text()

    def fork(self, us, cpu, parent, child, target):
        self.add(us, cpu, parent, "sched:sched_process_fork:",
                 f"comm={self.tasks[parent][0]} pid={parent} child_comm={self.tasks[parent][0]} "
                 f"child_pid={child}")
        self.wake(us, child, target, by=parent, cpu=cpu, event="sched_wakeup_new")

    def exec(self, us, cpu, tid, program):
        self.add(us, cpu, tid, "sched:sched_process_exec:",
                 f"filename={program} pid={tid} old_pid={tid}")

    def hand_over(self, us, cpu, waker, tid, target):
        self.wake(us, tid, target, by=waker, cpu=cpu)


def build(program="/usr/bin/cc"):
    """`make` runs `cc`, which also sleeps, and then `ld`. `lint` works longest, beside them."""
    m = Program(3, 10000, {MAKE: "make", CC: "cc", LINT: "lint", LD: "ld"})
    m.job(0, MAKE, 90, 100, 400)
    m.fork(200, 0, MAKE, CC, 1)
    m.fork(300, 0, MAKE, LINT, 2)
    m.call(0, MAKE, WAIT4, 390, 5020)
    m.run(1, CC, 210, 3000)
    m.exec(220, 1, CC, program)
    m.call(1, CC, NANOSLEEP, 2990, 4020)
    m.job(1, CC, 4000, 4010, 5005, "X")
    m.hand_over(5000, 1, CC, MAKE, 0)
    m.run(0, MAKE, 5010, 5200)
    m.fork(5100, 0, MAKE, LD, 1)
    m.run(2, LINT, 310, 7005, "X")
    m.hand_over(7000, 2, LINT, MAKE, 0)
    m.run(0, MAKE, 7010, 7100)
    m.run(1, LD, 5110, 9005, "X")
    m.hand_over(9000, 1, LD, MAKE, 0)
    m.run(0, MAKE, 9010, 9500, "X")
    return m


def path(machine, *options):
    """(tid, cause, start, end) in microseconds."""
    rows = tables("path", "-", *options, input=machine.text())["path"]
    return [(row["tid"], row["cause"], (row["start_ns"] - at(0)) // US,
             (row["start_ns"] + row["duration_ns"] - at(0)) // US) for row in rows]


def chain(machine, *options):
    """(tid, start, end) of each stay in one task."""
    links = []
    for tid, _, start, end in path(machine, *options):
        if links and links[-1][0] == tid:
            start = links.pop()[1]
        links.append((tid, start, end))
    return links


def test_it_follows_children_and_forks_and_keeps_a_timer():
    assert path(build(), "--task", MAKE) == [
        (MAKE, "wakeup", 90, 100), (MAKE, "running", 100, 200),
        (CC, "wakeup", 200, 210), (CC, "running", 210, 3000), (CC, "timer", 3000, 4000),
        (CC, "wakeup", 4000, 4010), (CC, "running", 4010, 5000),
        (MAKE, "wakeup", 5000, 5010), (MAKE, "running", 5010, 5100),
        (LD, "wakeup", 5100, 5110), (LD, "running", 5110, 9000),
        (MAKE, "wakeup", 9000, 9010), (MAKE, "running", 9010, 9500)]


def test_the_task_that_used_the_most_cpu_is_not_on_it():
    rows = tables("path", "-", "--task", "^make$", input=build().text())["path_tasks"]
    assert [pick(row, "tid", "duration_ns", "command") for row in rows] == [
        (CC, 4800 * US, "/usr/bin/cc"), (LD, 3900 * US, None), (MAKE, 710 * US, None)]
    assert sum(row["share"] for row in rows) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("window, wanted", [
    (["--from", "3500us"], [(CC, 3500, 5000), (MAKE, 5000, 5100), (LD, 5100, 9000),
                            (MAKE, 9000, 9500)]),
    (["--to", "7050us"], [(MAKE, 90, 300), (LINT, 300, 7000), (MAKE, 7000, 7050)]),
    (["--from", "1ms", "--to", "2ms"], [(CC, 1000, 2000)]),
])
def test_a_window_sets_its_ends(window, wanted):
    assert chain(build(), "--task", MAKE, *window) == wanted


def test_a_child_has_a_path_of_its_own():
    assert chain(build(), "--task", LD) == [(LD, 5100, 9005)]


@pytest.mark.parametrize("call", [READ, FUTEX, None])
def test_a_pipe_or_a_condition_leads_to_the_stage_before(call):
    m = Program(3, 10000, {10: "main", 11: "writer", 12: "reader"})
    m.job(0, 10, 90, 100, 400)
    m.fork(200, 0, 10, 11, 1)
    m.fork(300, 0, 10, 12, 2)
    m.run(1, 11, 210, 6000, "X")
    m.run(2, 12, 310, 1000)
    if call is not None:
        m.call(2, 12, call, 990, 4020)
    m.hand_over(4000, 1, 11, 12, 2)
    m.run(2, 12, 4010, 8005, "X")
    m.hand_over(8000, 2, 12, 10, 0)
    m.run(0, 10, 8010, 9000, "X")
    assert chain(m, "--task", 10) == [(10, 90, 200), (11, 200, 4000), (12, 4000, 8000),
                                      (10, 8000, 9000)]


def test_a_lock_leads_to_its_holder_only_while_it_was_wanted():
    m = Program(2, 10000, {10: "main", 11: "holder"})
    m.job(0, 10, 90, 100, 3000)
    m.fork(200, 0, 10, 11, 1)
    m.run(1, 11, 210, 8000)
    m.add(2990, 0, 10, "raw_syscalls:sys_enter:", f"NR {FUTEX} (7f00, 80, 2, 0, 0, 0)")
    m.add(6020, 0, 10, "raw_syscalls:sys_exit:", f"NR {FUTEX} = 0")
    m.hand_over(6000, 1, 11, 10, 0)
    m.run(0, 10, 6010, 9000, "X")
    assert chain(m, "--task", 10) == [(10, 90, 3000), (11, 3000, 6000), (10, 6000, 9000)]


def test_a_socket_leads_to_the_server_only_while_it_was_awaited():
    m = Program(2, 10000, {10: "client", 20: "server"})
    m.job(0, 10, 90, 100, 3000)
    m.call(0, 10, RECVFROM, 2990, 6020)
    m.job(1, 20, 40, 50, 8000)
    m.call(1, 20, SENDTO, 5980, 6010)
    m.add(5990, 1, 20, "irq:softirq_raise:", "vec=3 [action=NET_RX]")
    m.softirq(1, 5995, 6005, tid=20)
    m.hand_over(6000, 1, 20, 10, 0)
    m.run(0, 10, 6010, 9000, "X")
    assert chain(m, "--task", 10) == [(10, 90, 3000), (20, 3000, 6000), (10, 6000, 9000)]


def test_a_task_that_took_the_cpu_or_was_interrupted_is_not_followed():
    m = Program(1, 10000, {10: "main", 20: "hog"})
    m.job(0, 10, 90, 100, 3000)
    m.job(0, 20, 2900, 3000, 7000)
    m.irq(0, 4990, 5000, tid=20)
    m.wake(4995, 10, 0, by=20)
    m.run(0, 10, 7000, 9000, "X")
    assert [pick(step, 0, 1) for step in path(m, "--task", 10)] == [
        (10, cause) for cause in ("wakeup", "running", "input", "irq", "task", "running")]


def test_without_a_task_it_says_how_to_choose_one():
    assert "--task" in run("path", "-", input=build().text(), status=1).err
    assert "no task" in run("path", "-", "--task", 99, input=build().text(), status=1).err


def random_program(chance):
    """Tasks that fork, sleep and wake each other at random. Task 10 lives from 1 us to the end."""
    m = Program(3, 0, {10 + i: f"t{i}" for i in range(8)})
    unborn, asleep, queued, running, now = list(range(11, 18)), [], [10], {}, 1
    m.wake(now, 10, 0)
    for _ in range(300):
        now, cpu = now + chance.randint(1, 40), chance.randrange(3)
        tid, action = running.get(cpu, (0,))[0], chance.random()
        if not tid and queued:
            running[cpu] = (queued.pop(0), now)
        elif action < 0.4 and asleep:
            queued.append(asleep.pop(chance.randrange(len(asleep))))
            m.wake(now, queued[-1], cpu, by=tid)
        elif tid and action < 0.5 and unborn:
            queued.append(unborn.pop())
            m.fork(now, cpu, tid, queued[-1], cpu)
        elif tid:
            state = chance.choice("SSSSSSDRR" + "X" * (tid != 10))
            if state == "S" and chance.random() < 0.3:
                m.add(now, cpu, tid, "raw_syscalls:sys_enter:",
                      f"NR {FUTEX} (7f00, 80, 2, 0, 0, 0)")
            m.run(cpu, *running.pop(cpu), now, state)
            {"R": queued, "X": []}.get(state, asleep).append(tid)
    m.length = now + 10
    for cpu, (tid, start) in running.items():
        m.run(cpu, tid, start, m.length)
    return m


def contradict(text, chance):
    """Loses, repeats and swaps events, and gives them to other tasks."""
    lines = []
    for line in text.splitlines(keepends=True)[1:]:
        fate = chance.randrange(40)
        if fate == 0:
            line = line.replace(b"pid=1%d" % chance.randrange(8), b"pid=1%d" % chance.randrange(8))
        elif fate == 1:
            lines.append(lost(int(line.split()[3][4:-1]), chance.randrange(3)).encode())
        if fate > 5 or fate < 2:
            lines.append(line)
        elif fate == 2:
            lines += [line, line]
        elif fate == 3:
            lines.insert(max(len(lines) - chance.randint(1, 9), 0), line)
    return b"".join(lines)


def span_of(found):
    steps = found["path"]
    ends = [step["start_ns"] + step["duration_ns"] for step in steps]
    assert all(step["duration_ns"] > 0 for step in steps)
    assert [step["start_ns"] for step in steps[1:]] == ends[:-1]
    assert sum(row["duration_ns"] for row in found["path_tasks"]) == ends[-1] - steps[0]["start_ns"]
    return steps[0]["start_ns"], ends[-1]


@pytest.mark.parametrize("seed", range(12))
def test_the_path_tiles_its_span(seed):
    chance = random.Random(seed)
    m = random_program(chance)
    text = m.text()
    first, last = sorted(chance.sample(range(2, m.length), 2))
    window = ["--from", f"{first}us", "--to", f"{last}us"]
    assert span_of(tables("path", "-", "--task", 10, input=text)) == (at(1), at(m.length))
    assert span_of(tables("path", "-", "--task", 10, *window, input=text)) == (at(first), at(last))
    for _ in range(3):
        start, end = span_of(tables("path", "-", "--task", 10, input=contradict(text, chance)))
        assert at(0) <= start < end <= at(m.length)


def test_two_tasks_that_wake_each_other_at_once_end_the_walk():
    m = Program(2, 10000, {10: "a", 11: "b"})
    for cpu, tid, other in (0, 10, 11), (1, 11, 10):
        m.job(cpu, tid, 90, 100, 1000)
        m.hand_over(5000, cpu, tid, other, 1 - cpu)
        m.run(cpu, tid, 5010, 9000, "X")
    assert span_of(tables("path", "-", "--task", 10, input=m.text())) == (at(90), at(9000))


def test_text_is_a_sentence_and_a_waterfall_of_commands():
    out = run("path", "-", "--task", MAKE, input=build("/opt/bin/gcc-12").text()).out
    assert "make (10) took 9.41 ms. To shorten that, start with cc (11)" in out
    lanes = [line for line in out.split("Tasks on the path")[0].splitlines() if "██" in line]
    assert [lane.split()[:2] for lane in lanes] == [["10", "make"], ["11", "gcc-12"], ["13", "ld"]]
    assert lanes[1].index("█") < lanes[1].index("─") < lanes[2].index("█")


def drawn(*options):
    chart = ET.fromstring(run("path", "-", "--task", MAKE, "--format", "svg", *options,
                              input=build("/bin/<cc>&").text()).out)
    return ([each.text for each in chart if each.get("class") == "end"],
            [each for each in chart if each.get("class") == "tip"])


def test_the_chart_has_a_lane_for_each_task_and_a_bar_for_each_segment():
    lanes, bars = drawn()
    assert lanes == ["10 make", "11 <cc>&", "13 ld"]
    assert len(bars) == 13 and bars[4][0].text == "timer: 1.00 ms at @100.003000000"
    for bar, following in zip(bars, bars[1:]):
        assert float(bar.get("x")) + float(bar.get("width")) == pytest.approx(
            float(following.get("x")), abs=0.02)
    assert drawn("--top", 1)[0] == ["11 <cc>&", "others"]
    assert drawn("--table", "path")[0] == ["make (10)", "cc (11)", "ld (13)"]


def test_the_perfetto_export_has_it_as_a_track(tmp_path):
    run("export", "-", "--as", "perfetto", "--task", MAKE, "-o", tmp_path / "out",
        input=build().text())
    track = [each[2:5] for each in Timeline((tmp_path / "out").read_bytes()).slices
             if each[0] == "Critical path"]
    assert track == [(f"{build().tasks[tid][0]} ({tid}): {cause}", at(start), at(end))
                     for tid, cause, start, end in path(build(), "--task", MAKE)]
