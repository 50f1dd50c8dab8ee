"""Writes report pages and traces for them, and reads a page's data without a browser."""

import json
import re

from support import run

DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
FIRST_TASK = 2  # in a track; 0 is unknown time, and 1 a task that has no number


def write_page(folder, *args, name="page.html"):
    run("report", *args, "-o", folder / name)
    return folder / name


def data_of(page):
    pattern = r'<script id="data" type="application/json">(.*?)</script>'
    return json.loads(re.search(pattern, page.read_text(), re.DOTALL)[1])


def unpack(text):
    numbers, value, shift = [], 0, 0
    for digit in map(DIGITS.index, text):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            numbers.append(value)
            value = shift = 0
    return numbers


def groups_of(size, text):
    return list(zip(*[iter(unpack(text))] * size))


def signed(number):
    return -(number + 1) // 2 if number % 2 else number // 2


def pieces_of(track, size=3):
    """(start, end, what it holds) for each piece. A lane's have one more number."""
    pieces, end = [], 0
    for gap, length, *holds in groups_of(size, track):
        start = end + signed(gap)
        end = start + length
        pieces.append((start, end, *holds))
    return pieces


def total_of(layer):
    return sum(value for _, value in groups_of(2, layer))


def tables_of(holder):
    """The tables of a run or a comparison, as the commands' JSON has them."""
    def cell(table, column, value):
        kind, value = value if isinstance(value, list) else (column["type"], value)
        if column["name"] == "stack":
            return ";".join(table["frames"][index] for index in unpack(value))
        return int(value) if isinstance(value, str) and kind != "text" else value

    return {table["name"]: [{column["name"]: cell(table, column, value)
                             for column, value in zip(table["columns"], row)}
                            for row in table["rows"]]
            for table in holder["tables"]}


class Script:
    """An ftrace text, written switch by switch. Times are nanoseconds; names are bytes."""

    def __init__(self, names):
        self.names, self.running, self.lines = {0: b"swapper", **names}, {}, []

    def event(self, time, cpu, text):
        tid = self.running.get(cpu, 0)
        self.lines.append(b" x-%d [%03d] d..2. %d.%09d: %s\n"
                          % (tid, cpu, *divmod(time, 10**9), text))

    def wake(self, time, cpu, tid):
        self.event(time, cpu, b"sched_waking: comm=%s pid=%d prio=120 target_cpu=%03d"
                   % (self.names[tid], tid, cpu))

    def switch(self, time, cpu, tid, state=b"S"):
        old = self.running.get(cpu, 0)
        self.event(time, cpu, b"sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s"
                   b" ==> next_comm=%s next_pid=%d next_prio=120"
                   % (self.names[old], old, state, self.names[tid], tid))
        self.running[cpu] = tid

    def save(self, path):
        path.write_bytes(b"# tracer: nop\n" + b"".join(self.lines))
        return path


def crowd_trace(path, cpus=256, tasks=10_000, rounds=280):
    """Too many slices to keep. Each lasts 1 ms, and tid 7 waits once, for 5 ms on CPU 3."""
    script = Script({7: b"victim", **{100 + i: b"worker-%d" % i for i in range(tasks)}})
    for turn in range(rounds):
        for cpu in range(cpus):
            time, tid = 10**9 + turn * 10**6 + cpu * 1000, 100 + (turn * cpus + cpu) % tasks
            if (turn, cpu) == (200, 3):
                script.wake(time, cpu, 7)
            if (turn, cpu) == (205, 3):
                script.switch(time, cpu, 7)
            else:
                script.wake(time - 100, cpu, tid)
                script.switch(time, cpu, tid)
    return script.save(path)
