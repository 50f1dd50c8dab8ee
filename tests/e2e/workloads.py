"""Writes small traces of tasks that take turns, for comparisons between runs."""

from perfdata import PerfData
from support import MS, S, run


def said(*words, **options):
    """A command's text output, without its line breaks."""
    return " ".join(run(*words, **options).out.split())


def turns(path, tasks, length=1000 * MS):
    """Each of `tasks`, a name and a run time, runs once on a CPU of its own."""
    data = PerfData()
    names = {100 + cpu: name.encode() for cpu, (name, _) in enumerate(tasks)}
    names[9] = b"clock"
    for cpu in range(len(tasks)):
        data.wake(S, cpu, 0, 100 + cpu, cpu)
        data.switch(S, cpu, 0, "R", 100 + cpu, names)
    for ran, cpu in sorted((ran, cpu) for cpu, (_, ran) in enumerate(tasks)):
        data.switch(S + ran, cpu, 100 + cpu, "S", 0, names)
    data.switch(S + length, 0, 0, "R", 9, names)
    path.write_bytes(data.file())
    return path


class Script:
    """Writes `perf script` text. A task is a name and a tid; times are milliseconds."""

    IDLE = ("swapper", 0)

    def __init__(self):
        self.events = []

    def add(self, ms, cpu, task, event):
        self.events.append((ms, f"{task[0]} {task[1]} [{cpu:03}] {1 + ms / 1000:.6f}: {event}\n"))

    def switch(self, ms, cpu, task, state, following):
        self.add(ms, cpu, task, "sched:sched_switch: {}:{} [120] {} ==> {}:{} [120]".format(
            *task, state, *following))

    def run(self, start, end, cpu, task, state="S"):
        self.add(start, cpu, self.IDLE, "sched:sched_waking: comm={} pid={} prio=120 "
                 "target_cpu={:03}".format(*task, cpu))
        self.switch(start, cpu, self.IDLE, "R", task)
        self.switch(end, cpu, task, state, self.IDLE)

    def spawn(self, ms, cpu, parent, task):
        """`parent`, which is running, forks `task`."""
        self.add(ms, cpu, parent, "sched:sched_process_fork: comm={} pid={} child_comm={} "
                 "child_pid={}".format(*parent, *task))

    def execute(self, ms, cpu, task):
        self.add(ms, cpu, task,
                 "sched:sched_process_exec: filename=/bin/{0} pid={1} old_pid={1}".format(*task))

    def write(self, path):
        path.write_text("".join(line for _, line in sorted(self.events, key=lambda e: e[0])))
        return path
