"""What every command shares: options, output formats, messages and exit statuses."""

import csv
import fcntl
import io
import os
import pty
import re
import resource
import struct
import subprocess
import termios
import unicodedata

import pytest

from perfdata import PerfData
from support import BINARY, ENVIRONMENT, FIXTURES, LATE_AUDIO, MS, ROOT, S, by, run, tables, unzstd


def commands():
    return re.findall(r"^  ([a-z]+)  ", run("--help").out, re.MULTILINE)


def test_every_command_has_help_with_examples():
    assert {"info", "cpus", "tasks"} <= set(commands())
    for command in commands():
        text = run(command, "--help").out
        assert f"Examples\n  coresift {command}" in text or command == "summary"
        assert text == run("help", command).out


def test_options_go_anywhere_and_the_default_trace_is_perf_data(tmp_path):
    (tmp_path / "perf.data").write_bytes(unzstd(LATE_AUDIO))
    expected = run("cpus", LATE_AUDIO, "--format", "csv").out
    assert run("--format=csv", "cpus", cwd=tmp_path).out == expected
    assert run("cpus", "--format", "csv", "--", "perf.data", cwd=tmp_path).out == expected
    with open(tmp_path / "perf.data") as file:
        assert run("cpus", "-", "--format", "csv", stdin=file).out == expected


@pytest.mark.parametrize("words, hint", [
    (["taks", LATE_AUDIO], "Did you mean 'tasks'?"),
    (["tasks", LATE_AUDIO, "--form", "json"], "Did you mean '--"),
    (["tasks", LATE_AUDIO, "--format", "jsno"], "Did you mean 'json'?"),
    (["tasks", LATE_AUDIO, "--table", "task_cpu"], "Did you mean 'task_cpus'?"),
    (["tasks", LATE_AUDIO, "--sort", "wiat_ns"], "Did you mean 'wait_ns'?"),
    (["tasks", LATE_AUDIO, "--table", "successors"], "needs --task"),
    (["tasks", LATE_AUDIO, "--top"], "needs a value"),
    (["tasks", LATE_AUDIO, "--top", "-1"], "whole number"),
    (["tasks", LATE_AUDIO, "--from", "5"], "1.5s or 200ms"),
    (["tasks", LATE_AUDIO, "--from", "2s", "--to", "1s"], "is after"),
    (["tasks", LATE_AUDIO, "--cpu", "3-1"], "0,2-5"),
    (["tasks", LATE_AUDIO, "--task", "[gc"], "not a regular expression"),
])
def test_wrong_usage_exits_2_with_a_hint(words, hint):
    done = run(*words, status=2)
    assert hint in done.err and done.out == ""


@pytest.mark.parametrize("content, cause", [
    (b"", "it is empty"),
    (b"\x89PNG\r\n\x1a\n" + bytes(100), "The known formats are"),
    (b"PK\3\4" + bytes(100), "cannot be unpacked"),
    (b"\x1f\x8b\x08\0\0", "cut short"),
    (b"PERFILE2\x68" + bytes(20), "ends inside its header"),
    (None, "No such file"),
])
def test_unreadable_input_exits_1_with_its_name_and_the_cause(content, cause, tmp_path):
    path = tmp_path / "trace.data"
    if content is not None:
        path.write_bytes(content)
    done = run("tasks", path, status=1)
    assert done.err.startswith(f"coresift: error: {path}: ") and cause in done.err


def test_input_that_unpacks_without_bound_is_refused():
    data = PerfData()
    data.records = [data.record(82, bytes(65000))] * 1500
    data.compress(60000)
    assert "1000 times" in run("info", "-", input=data.file(), status=1).err


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    assert run("tasks", LATE_AUDIO, stdout=writer).err == ""
    os.close(writer)


def test_a_full_disk_is_reported_and_leaves_the_old_file(tmp_path):
    with open("/dev/full", "w") as full:
        assert "No space left" in run("tasks", LATE_AUDIO, stdout=full, status=1).err
    out = tmp_path / "out.json"
    out.write_text("old")
    done = run("tasks", "-", "--format", "json", "-o", out, status=1, input=named(b"a").pipe(),
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write" in done.err
    assert out.read_text() == "old" and os.listdir(tmp_path) == ["out.json"]


def test_an_interrupted_run_leaves_no_output(tmp_path):
    with subprocess.Popen([BINARY, "tasks", "-", "-o", tmp_path / "out"], stdin=subprocess.PIPE,
                          env=ENVIRONMENT) as process:
        process.stdin.write(unzstd(LATE_AUDIO)[:200000])  # more than a pipe holds, so it has begun
        process.stdin.flush()
        process.terminate()
    assert os.listdir(tmp_path) == []


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "a.data"
    path.write_bytes(named(b"a").file())
    (tmp_path / "link").symlink_to(path)
    assert "would overwrite" in run("tasks", path, "-o", tmp_path / "link", status=2).err
    assert path.read_bytes() == named(b"a").file()


def named(name):
    data = PerfData()
    data.switch(S, 0, 0, "R", 10, {10: name})
    data.switch(S + MS, 0, 10, "S", 0, {10: name})
    return data


@pytest.mark.parametrize("name, in_json, in_csv, in_text", [
    (b"=SUM(A1,B1)", "=SUM(A1,B1)", "'=SUM(A1,B1)", "=SUM(A1,B1)"),
    (b'a"b\nc', 'a"b\nc', 'a"b\nc', 'a"b\\nc'),
    (b"\x1b[2Jx\xc2\x9b", "\x1b[2Jx\x9b", "\x1b[2Jx\x9b", "\\x1b[2Jx\\xc2\\x9b"),
    (b"caf\xc3", "caf\ufffd", "caf\ufffd", "caf\\xc3"),
    (b"sixteen_letters!", "sixteen_letters!", "sixteen_letters!", "sixteen_letters!"),
])
def test_a_name_stays_text_in_every_format(name, in_json, in_csv, in_text):
    content = named(name).file()
    assert tables("tasks", "-", input=content)["tasks"][0]["name"] == in_json
    written = run("tasks", "-", "--format", "csv", input=content).out
    assert next(csv.DictReader(io.StringIO(written, newline="")))["name"] == in_csv
    text = run("tasks", "-", input=content).out
    assert in_text in text and "\x1b" not in text


def test_csv_has_the_rows_of_json_and_null_is_empty():
    rows = list(csv.DictReader(io.StringIO(run("tasks", LATE_AUDIO, "--format", "csv").out)))
    tasks = tables("tasks", LATE_AUDIO)["tasks"]
    assert [list(row) for row in rows] == [list(task) for task in tasks]
    assert [int(row["run_ns"]) for row in rows] == [task["run_ns"] for task in tasks]
    assert ",,,," in run("tasks", "-", "--format", "csv", input=named(b"a").file()).out


def test_sort_top_and_table():
    result = tables("tasks", LATE_AUDIO, "--sort", "wait_max", "--top", 2, "--table", "tasks")
    assert list(result) == ["tasks"]
    assert [task["name"] for task in result["tasks"]] == ["audio", "hog-0"]
    tids = [task["tid"] for task in tables("tasks", LATE_AUDIO, "--sort", "tid:desc")["tasks"]]
    assert tids == sorted(tids, reverse=True)
    assert "… and 29 more rows" in run("tasks", LATE_AUDIO).out


def display_width(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


@pytest.mark.parametrize("width", [50, 80, 140])
def test_text_fits_the_terminal_and_aligns_by_display_width(width):
    lines = run("tasks", LATE_AUDIO, "--table", "tasks", env={"COLUMNS": str(width)}).out
    rows = lines.splitlines()[4:-1]
    assert any("日本語" in row for row in rows) and max(map(display_width, rows)) <= width
    assert len({display_width(re.split(r"\d [mu]?s", row)[0]) for row in rows}) <= 2


def test_the_core_map_of_256_cpus_fits_the_terminal():
    data = PerfData()
    for cpu in range(256):
        data.switch(S, cpu, 0, "R", 1000 + cpu)
        data.switch(S + MS, cpu, 1000 + cpu, "S", 0)
    text = run("tasks", "-", "--table", "task_cpus", input=data.file(), env={"COLUMNS": "80"}).out
    assert "█" in text and max(map(len, text.splitlines())) <= 80


def on_terminal(*args, **env):
    leader, follower = pty.openpty()
    fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    run(*args, stdout=follower, env={"TERM": "xterm", **env})
    text = os.read(leader, 1 << 16).decode()
    os.close(leader)
    os.close(follower)
    return text


def test_colour_is_for_terminals_and_no_color_holds():
    assert "\x1b[" in on_terminal("cpus", LATE_AUDIO)
    assert "\x1b[" not in on_terminal("cpus", LATE_AUDIO, NO_COLOR="1")


def test_info_describes_the_recording():
    info = tables("info", LATE_AUDIO)
    assert list(info) == ["trace", "event_types", "anomalies", "answers"]
    assert info["trace"][0].items() >= {
        "format": "perf-data", "events": 13181, "cpus": 4, "first_ns": 31614217977,
        "lost_events": 0, "scope": "system", "host": "labhost"}.items()
    assert by("event", info["event_types"])["sched_switch"]["count"] == 2594


def test_the_docs_list_every_kind_of_anomaly():
    kinds = re.findall(r'X\(\w+, "(\w+)"', (ROOT / "src/trace/anomaly.h").read_text())
    page = (ROOT / "docs/definitions.md").read_text()
    assert len(kinds) > 10 and [kind for kind in kinds if f"`{kind}`" not in page] == []


def test_a_format_that_cannot_tell_of_lost_events_does_not_claim_none(tmp_path):
    (tmp_path / "csv").write_text("tstamp,entry\n1.0,a\n2.0,b\n")
    run("export", LATE_AUDIO, "--as", "cdict", "-o", tmp_path / "cdict")
    for path in tmp_path.iterdir():
        result = tables("summary", path)
        assert result["trace"][0]["lost_events"] is None
        assert "lost_events" not in [finding["kind"] for finding in result["findings"]]


def test_the_remedy_for_lost_events_names_the_tracer_that_lost_them():
    assert "buffer_size_kb" in run("info", FIXTURES / "reported" / "dropped-events.ftrace.txt").err
    assert "perf record -m" in run("info", FIXTURES / "reported" / "lost-records.data").err
