"""Output never depends on the number of threads, for sound files or damaged ones."""

import random

import pytest

from perfdata import FINISHED_ROUND, PerfData
from support import MS, S, US, lttng_fixture, run, unzstd
from test_damage import FILES, cut, doubled, removed, zeroed


@pytest.mark.parametrize("command", ["info", "tasks"])
def test_any_number_of_jobs_prints_the_same(tmp_path, command):
    traces = [lttng_fixture(name, tmp_path) for name in ("lttng-kernel", "lttng-discarded")]
    for name, source in FILES.items():
        content = unzstd(source)
        middle = len(content) // 2
        damaged = content[:middle] + bytes(999) + content[middle + 999:]
        for suffix, variant in (("", content), ("-zeroed", damaged)):
            traces.append(tmp_path / (name + suffix))
            traces[-1].write_bytes(variant)
    first, *others = [run(command, *traces, "--jobs", jobs, "--format", "json", status=(0, 1))
                      for jobs in (1, 2, 3, 16)]
    assert "zeroed bytes" in first.err and first.out.count("ftrace-text") >= 2
    for other in others:
        assert (other.returncode, other.out, other.err) == (first.returncode, first.out, first.err)


@pytest.fixture(scope="module")
def long_recording():
    """Five CPUs' buffers of uneven length, enough for the reader to start its second thread."""
    data, chance = PerfData(), random.Random(1)
    for turn in range(12):
        for cpu in range(5):
            for step in range(2 * chance.randrange(300, 700)):
                prev, next = (10 + cpu, 0) if step % 2 else (0, 10 + cpu)
                data.switch(S + turn * 2 * MS + step * US, cpu, prev, "R", next)
        data.add(FINISHED_ROUND)
    return data.pipe()


@pytest.mark.parametrize("harm", [None, zeroed, cut, removed, doubled])
def test_reading_ahead_in_a_file_gives_what_a_pipe_does(tmp_path, long_recording, harm):
    content, path = long_recording, tmp_path / "long.data"
    if harm:
        start = len(content) * 3 // 4
        content = content[:start] + harm(content[start:], random.Random(1), None)
    path.write_bytes(content)
    threaded = run("tasks", path, "--format", "json")
    plain = run("tasks", "-", "--format", "json", input=content)
    assert threaded.out == plain.out
    assert threaded.err.replace(f"{path}: ", "") == plain.err
    assert harm not in (zeroed, cut) or "between @" in plain.err
