"""Output never depends on the number of threads, for sound files or damaged ones."""

import gzip
import random
import subprocess
import sys

import pytest

from perfdata import FINISHED_ROUND, PerfData
from support import MS, ROOT, S, US, lttng_fixture, run, tool, unzstd
from test_damage import FILES, cut, doubled, joined, removed, zeroed

sys.path.append(str(ROOT / "bench"))
from tracedat_stretch import stretch  # noqa: E402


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


def assert_same_for_any_jobs(*args, counts=(1, 2, 3, 16)):
    first, *others = [run(*args, "--jobs", jobs, status=(0, 1)) for jobs in counts]
    for other in others:
        assert (other.returncode, other.out, other.err) == (first.returncode, first.out, first.err)
    return first


def long_text(dialect):
    """About 4 MB, which is enough for unpacking to get a thread too."""
    chance, running, lines = random.Random(1), [0] * 4, []
    for step in range(10_000):
        cpu = chance.randrange(4)
        prev, next = running[cpu], chance.choice([tid for tid in range(10, 40)
                                                  if tid not in running])
        running[cpu] = next
        head = {"perf": f"{f'task {prev}':>16} {prev:6} [{cpu:03}] {1 + step / 1e4:.6f}: sched:",
                "ftrace": f"{f'task {prev}':>16}-{prev:<6} [{cpu:03}] d..2. {1 + step / 1e4:.6f}: "
                }[dialect]
        lines.append(f"{head}sched_waking: comm=task {next} pid={next} prio=120 target_cpu={cpu}\n")
        lines.append(f"{head}sched_switch: prev_comm=task {prev} prev_pid={prev} prev_prio=120 "
                     f"prev_state={'S' if prev else 'R'} ==> next_comm=task {next} "
                     f"next_pid={next} next_prio=120\n")
        lines.append("\tffffffff81e5a4b2 __schedule+0x412 ([kernel.kallsyms])\n" * 3 + "\n"
                     if dialect == "perf" else f"{head}tracing_mark_write: {'note ' * 25}\n")
    return "".join(lines).encode()


def pack_zstd(content):
    return subprocess.run([tool("zstd"), "-c"], input=content, capture_output=True).stdout


@pytest.fixture(scope="module", params=["perf", "ftrace", "ftrace.gz", "perf.zst", "perf-data",
                                        "perf-pipe.zst", "ctf", "trace-dat", "perfetto"])
def long_trace(request, tmp_path_factory, long_recording):
    """A trace that is long enough for threads to start, and its file that is to be harmed."""
    folder = tmp_path_factory.mktemp("threads")
    trace, (name, _, packing) = folder / "trace", request.param.partition(".")
    if name == "ctf":
        trace = lttng_fixture("lttng-kernel", folder)
        return trace, max((trace / "kernel").glob("chan_*"), key=lambda path: path.stat().st_size)
    if name == "perfetto":
        (folder / "source").write_bytes(long_recording)
        run("export", folder / "source", "--as", "perfetto", "-o", trace)
    elif name == "trace-dat":
        stretch(unzstd(FILES["trace-dat-6"]), 4, 600 * MS, 3, trace)
    else:
        content = long_recording if name.startswith("perf-") else long_text(name)
        trace.write_bytes({"": bytes, "gz": gzip.compress, "zst": pack_zstd}[packing](content))
    return trace, trace


@pytest.mark.parametrize("harm", [None, zeroed, cut, removed, doubled, joined])
def test_one_trace_gives_the_same_on_any_number_of_threads(long_trace, harm):
    trace, path = long_trace
    content = path.read_bytes()
    start = len(content) * 3 // 4
    if harm is joined:
        path.write_bytes(content + content)
    elif harm:
        path.write_bytes(content[:start] + harm(content[start:], random.Random(1), None))
    try:
        first = assert_same_for_any_jobs("summary" if harm else "tasks", trace, "--format", "json")
    finally:
        path.write_bytes(content)
    assert first.returncode == 0 or harm
    assert "wait_max_ns" in first.out or harm


def test_fields_are_the_same_on_any_number_of_threads(long_trace):
    first = assert_same_for_any_jobs("events", long_trace[0], "--format", "csv", counts=(1, 16))
    assert first.out.count("sched_switch") > 1000


def test_threads_end_when_reading_stops_early(long_trace):
    first = assert_same_for_any_jobs("events", long_trace[0], "--top", 9000, "--format", "csv",
                                     counts=(1, 16))
    assert first.out.count("\n") == 9001


def test_a_line_that_is_too_long_is_placed_on_any_number_of_threads(tmp_path):
    (tmp_path / "trace").write_bytes(long_text("ftrace") + b"x" * 2**21)
    assert "line 30001" in assert_same_for_any_jobs("tasks", tmp_path / "trace").err


def five_buffers(turns):
    data, chance = PerfData(), random.Random(1)
    for turn in range(turns):
        for cpu in range(5):
            for step in range(2 * chance.randrange(300, 700)):
                prev, next = (10 + cpu, 0) if step % 2 else (0, 10 + cpu)
                data.switch(S + turn * 2 * MS + step * US, cpu, prev, "R", next)
        data.add(FINISHED_ROUND)
    return data


@pytest.fixture(scope="module")
def long_recording():
    """Five CPUs' buffers of uneven length, enough for the reader to start its second thread."""
    return five_buffers(12).pipe()


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    """A perf.data that is large enough to be unpacked into a mapping, in several steps."""
    path = tmp_path_factory.mktemp("large") / "perf.data"
    path.write_bytes(five_buffers(24).file())
    assert path.stat().st_size > 12 * 2**20
    return path


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


@pytest.mark.parametrize("flags, harm, complaint", [
    ([], bytes, None),
    (["--no-check"], bytes, None),
    (["--no-content-size"], bytes, None),
    ([], lambda packed: packed + pack_zstd(b""), None),
    ([], lambda packed: flip(packed, len(packed) - 1), "checksum"),
    ([], lambda packed: flip(packed, len(packed) // 2), "compressed data is damaged"),
    ([], lambda packed: packed[:-2], "cut short"),
    ([], lambda packed: packed + b"rubbish", "compressed data is damaged"),
])
def test_a_zstd_file_gives_what_its_stream_does(tmp_path, large_file, flags, harm, complaint):
    path = tmp_path / "perf.data.zst"
    subprocess.run([tool("zstd"), "-q", *flags, large_file, "-o", path], check=True)
    path.write_bytes(harm(path.read_bytes()))
    whole = assert_same_for_any_jobs("tasks", path, "--format", "csv")
    piped = run("tasks", "-", "--format", "csv", input=path.read_bytes(), status=whole.returncode)
    assert whole.out == piped.out
    if complaint:
        assert complaint in whole.err
    else:
        assert whole.out == run("tasks", large_file, "--format", "csv").out
        assert "damaged" not in whole.err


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
