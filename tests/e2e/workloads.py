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
