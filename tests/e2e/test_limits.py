"""Input past the limits of docs/limits.md, and a world that changes while the program runs."""

import gzip
import os
import re
import resource
import signal
import struct
import subprocess

import pytest

from ctf_writer import bare_tsdl
from perfdata import PerfData
from support import (BINARY, ENVIRONMENT, FIXTURES, LATE_AUDIO, ROOT, anomalies, lttng_fixture, run,
                     tables, unzstd)
from tracedat_writer import Writer

MB = 1 << 20
FTRACE = b"a-1 [000] .... 1.000000: %s: x=1\n"
SAMPLE = b"a 1 [000] 1.000000: 1 cycles:\n"
PROFILE = FIXTURES / "profile" / "cpu-clock.data.zst"


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, check=True, stdout=subprocess.PIPE).stdout


def numbered(form, count):
    return b"".join(form % number for number in range(count))


def perf_of_many_types():
    data = PerfData()
    attr = data.attr("sched_switch")
    return data.magic() + data.pack("Q", 16) + b"".join(
        data.record(64, attr + data.pack("Q", number)) for number in range(65536))


def perf_of_huge_formats():
    data = PerfData()
    data.add(66, data.pack("II", 65 * MB, 0))
    return data.pipe() + bytes(MB)


def perf_bomb():
    data = PerfData()
    data.switch(1, 0, 1, "S", 2)
    data.records = [data.records[0] * (17 * MB // len(data.records[0]))]
    data.compress(60000)
    return data.file()


def trace_dat_with(old, new):
    content = Writer().build()
    assert content.count(old) == 1
    return content.replace(old, new)


def trace_dat_bomb():
    writer = Writer(version=7, compression="zstd")
    writer.names = b"\n" * (17 * MB)
    return writer.build()


# What is in the file, what the refusal says, and the words before the file's name.
PAST_A_LIMIT = {
    "line of ftrace": (lambda: FTRACE % b"e" + b"x" * 2 * MB, "line"),
    "line of perf script": (lambda: SAMPLE + b"x" * 2 * MB, "line"),
    "line of a csv": (lambda: b"tstamp,entry\n1,a\n" + b"x" * 2 * MB, "line"),
    "quoted cell of a csv": (lambda: b'tstamp,entry\n1,"' + b"xxxxxxx\n" * MB, "quot"),
    "line of ferret": (lambda: b"I _SC_CLK_TCK 100\nI CPUList 0\nT 1\n" + b"x" * 2 * MB, "line"),
    "line of opreport": (
        lambda: (FIXTURES / "profile/opreport.txt").read_bytes() + b"x" * 2 * MB, "line"),
    "line of a map": (lambda: b"1," + b"x" * 2 * MB, "line", "tasks", LATE_AUDIO, "--map"),
    "line of rules": (lambda: b"x" * 2 * MB, "line", "check", LATE_AUDIO, "--rules"),
    "line of a kallsyms": (lambda: b"x" * 2 * MB, "line", "profile", PROFILE, "--kallsyms"),
    "names of a map": (lambda: numbered(b"1%d," + b"x" * (MB // 2) + b"\n", 130), "64 MB",
                       "tasks", LATE_AUDIO, "--map"),
    "modules": (lambda: numbered(b"ffffffffc0000000 t f\t[m%d]\n", 65538), "65536 modules",
                "profile", PROFILE, "--kallsyms"),
    "types of a text": (lambda: numbered(FTRACE % b"e%d", 65536), "65535 event types"),
    "types of a csv": (lambda: b"tstamp,entry\n" + numbered(b"1,e%d\n", 65536), "65535 event"),
    "types of a perf.data": (perf_of_many_types, "65535 event"),
    "formats of a perf.data": (perf_of_huge_formats, "64 MB"),
    "cpus of a trace.dat": (
        lambda: trace_dat_with(b"\2\0\0\0options", struct.pack("<I", 65537) + b"options"),
        "limit is 65536"),
    "columns of opreport": (
        lambda: (FIXTURES / "profile/opreport.txt").read_bytes().replace(
            b"Samples on CPU 3\n", numbered(b"Samples on CPU %d\n", 65537)), "65536 columns"),
    "zstd bomb": (lambda: zstd(FTRACE % b"e" * 600_000), "1000 times"),
    "gzip bomb": (lambda: gzip.compress(FTRACE % b"e" + b"\n" * 30 * MB), "1000 times"),
    "bomb in a perf.data": (perf_bomb, "1000 times"),
    "bomb in a trace.dat": (trace_dat_bomb, "1000 times", "info", "--strict"),
    "zstd window": (lambda: b"\x28\xb5\x2f\xfd\x00\xa8\x09\0\0x", "128 MB"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(name, tmp_path):
    content, cause, *words = PAST_A_LIMIT[name]
    (tmp_path / "input").write_bytes(content())
    done = run(*words or ["info"], tmp_path / "input", status=1)
    assert done.err.count("error:") == 1 and str(tmp_path / "input") in done.err
    assert cause in done.err.replace(str(tmp_path), "")


def test_a_line_at_the_limit_is_read():
    line = (FTRACE % b"e").rstrip().ljust(MB - 1, b"1") + b"\n"
    assert tables("info", "-", input=FTRACE % b"e" + line)["trace"][0]["events"] == 2


def test_a_cpu_past_the_limit_is_damage():
    lines = b"".join((FTRACE % b"e").replace(b"[000]", b"[%d]" % cpu) for cpu in (65535, 65536))
    assert anomalies("-", input=lines) == {"bad_line": 1}


def test_frames_past_the_limit_are_damage():
    assert anomalies("-", input=SAMPLE + b"\t1 f (a)\n" * 16390 + b"\n") == {"bad_line": 6}


@pytest.mark.parametrize("fields, sizes, cause", [
    ("u8 x;", {"metadata": 65 * MB}, "64 MB"),
    (numbered(b"u8 f%d;", 4097).decode(), {}, "fields"),
    ("u8 x[20000000];", {"stream": 20_000_000}, "larger than the limit"),
], ids=["metadata", "fields", "event"])
def test_ctf_past_a_limit_is_not_read(tmp_path, fields, sizes, cause):
    (tmp_path / "metadata").write_text(bare_tsdl(fields))
    for name, size in {"stream": 8192, **sizes}.items():
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
    assert cause in run("info", "--strict", tmp_path, status=1).err


def test_the_page_states_each_common_limit():
    page = (ROOT / "docs/limits.md").read_text()
    header = (ROOT / "src/base/limits.h").read_text()
    for name, number, shift in re.findall(r"(LIMIT_\w+) = (\d+)(?: << (\d+))?", header):
        unit = {"": "", "10": " kB", "20": " MB", "30": " GB"}[shift]
        assert f"{int(number):,}{unit}" in page or f"{int(number) << int(shift):,}" in page, name


def long_perf_data():
    data = PerfData()
    data.switch(0, 0, 1, "S", 2)
    head, tail = data.records[0][:24], data.records[0][32:]
    data.records = [head + struct.pack("<Q", time) + tail for time in range(1, 400_000)]
    return data.file()


def long_trace_dat():
    writer = Writer()
    for time in range(4000):
        writer.page(0, time * 1000, writer.switch(1, 1, 2) * 50)
    return writer.build()


def shrink_while_read(trace, file):
    with subprocess.Popen([BINARY, "events", trace], env=ENVIRONMENT, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdout.read(1)  # it has begun, and cannot end until more is taken
        os.truncate(file, 0)
        complaint = process.communicate(timeout=120)[1].decode()
    return process.returncode, complaint


@pytest.mark.parametrize("content", [
    long_perf_data, long_trace_dat, lambda: (FTRACE % b"e").rjust(64) * 400_000,
], ids=["perf.data", "trace.dat", "text"])
def test_a_file_that_shrinks_is_reported(tmp_path, content):
    path = tmp_path / "trace"
    path.write_bytes(content())
    status, complaint = shrink_while_read(path, path)
    assert status == 1 and "shrank" in complaint


def test_a_ctf_stream_that_shrinks_is_reported(tmp_path):
    (tmp_path / "metadata").write_text(bare_tsdl("u64 x;"))
    (tmp_path / "stream").write_bytes(bytes(8 * MB))
    status, complaint = shrink_while_read(tmp_path, tmp_path / "stream")
    assert status == 1 and "shrank" in complaint


def writing_commands():
    formats = re.search(r"\n  --as (\S+)", run("export", "--help").out)[1].split("|")
    return ["events", "summary", "tasks --format svg", "report",
            *(f"export --as {name}" for name in formats)]


def files_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", writing_commands())
def test_a_full_disk_leaves_the_earlier_output_and_nothing_else(tmp_path, command):
    (tmp_path / "run.data").write_bytes(unzstd(
        FIXTURES / "profile" / "cpu-clock.data.zst" if "pprof" in command else LATE_AUDIO))
    words = [*command.split(), tmp_path / "run.data", "-o", tmp_path / "out"]
    run(*words)
    before = files_below(tmp_path)
    largest = max(len(content) for path, content in before.items() if path.name != "run.data")

    for room in (10, largest - 1):
        done = run(*words, status=1, env={"TMPDIR": str(tmp_path)},
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        assert "cannot write" in done.err
        assert files_below(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["int", "kill"])
@pytest.mark.parametrize("command", writing_commands())
def test_an_interrupt_leaves_nothing(tmp_path, command, number):
    with subprocess.Popen([BINARY, *command.split(), "-", "-o", tmp_path / "out"],
                          env={**ENVIRONMENT, "TMPDIR": str(tmp_path)},
                          stdin=subprocess.PIPE) as child:
        # This is more than a pipe holds, so the work has begun.
        child.stdin.write(unzstd(FIXTURES / "perf/pipe.data.zst")[:-1])
        child.stdin.flush()
        child.send_signal(number)
        assert child.wait(120) == -number
    assert os.listdir(tmp_path) == []


def link_to_device(path):
    path.symlink_to("/dev/zero")


SPECIAL = pytest.mark.parametrize("make", [os.mkfifo, link_to_device])


@SPECIAL
def test_a_pipe_or_device_in_a_ctf_folder_is_passed_over(tmp_path, make):
    session = lttng_fixture("lttng-discarded", tmp_path)
    expected = tables("info", session)["trace"]
    (session / "other").mkdir()
    for name in ("kernel/chan_9", "other/metadata", "data"):
        make(session / name)
    assert tables("info", session)["trace"] == expected


@SPECIAL
@pytest.mark.parametrize("name", ["metadata", "data"])
def test_a_folder_whose_main_file_is_a_pipe_or_device_is_refused(tmp_path, make, name):
    make(tmp_path / name)
    assert str(tmp_path) in run("info", tmp_path, status=1).err


@SPECIAL
def test_a_pipe_or_device_in_a_perf_folder_is_not_read(tmp_path, make):
    (tmp_path / "data").write_bytes(unzstd(LATE_AUDIO))
    make(tmp_path / "data.0")
    done = run("info", tmp_path, status=(0, 1))
    assert "13,181" in done.out or "data.0" in done.err


@SPECIAL
def test_a_pipe_or_device_among_formats_or_binaries_is_passed_over(tmp_path, make):
    (tmp_path / "sched/sched_switch").mkdir(parents=True)
    for name in ("sched/sched_switch/format", "sched_waking", "vmlinux"):
        make(tmp_path / name)
    assert "error" not in run("profile", PROFILE, "--symfs", tmp_path).err
    assert "format" in run("tasks", FIXTURES / "perf/killed.data.zst", "--formats", tmp_path,
                           status=1).err
