"""ferret traces: the reader, `load` on them, and the three drop-ins."""

import csv
import io
import json
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import (BINARY, ENVIRONMENT, FIXTURES, MS, anomalies, assert_survives_cuts, pick, run,
                     tables, unzstd)

CASES = FIXTURES / "compat/ferret"
OLD = CASES / "v1-convert/old.log.zst"
HEADER = "I _SC_CLK_TCK 100\nI CPUList 1 0\n"


def status(tid, ticks, cpu=0, name="a", start=7):
    return f"S {tid} ({name}) 1 {ticks} 0 0 0 1 {start} {cpu}\n"


def sample(ms, *threads, frequencies="0 1000000 1 2000000"):
    return f"T {ms * 1000}\nF {frequencies}\n" + "".join(threads)


@pytest.fixture
def trace(tmp_path):
    def write(*parts, header=HEADER):
        (tmp_path / "t.data").write_text(header + "".join(parts))
        return tmp_path / "t.data"
    return write


def load(path, *columns, options=()):
    return [pick(row, *columns) for row in tables("load", path, *options)["load"]]


def report(path, *flags):
    return json.loads(run("compat", "ferret.py", "-j", *flags, path).out)[str(path)]


def content(path):
    return unzstd(path if path.exists() else f"{path}.zst")


@pytest.mark.parametrize("case, name, expected", [
    ("biglittle-offline", "run.data", "load.csv"), ("damaged", "run.data", "stdout"),
    ("recorded", "ferret_run_0.data", "stdout"), ("tid-reuse", "run.data", "stdout")])
def test_load_gives_the_numbers_of_ferret_py(case, name, expected):
    text = content(CASES / case / "expected" / expected).decode()
    theirs = {(int(row["pid"]), row["name"], int(column[5:])):
              [float(row[key]) for key in (column, "MHz" + column[4:], "active" + column[4:],
                                           "duration")]
              for row in csv.DictReader(io.StringIO(text), skipinitialspace=True)
              for column in row if column.startswith("MCyc") and float(row[column])}
    ours = {pick(row, "tid", "name", "cpu"):
            [row["mcycles"], row["mhz"], row["active_ns"] / 1e9, row["duration_ns"] / 1e9]
            for row in tables("load", CASES / case / f"{name}.zst")["load"]}
    assert theirs
    for key, numbers in theirs.items():
        assert ours[key] == pytest.approx(numbers, abs=1e-6)


def test_both_versions_give_the_same_tables():
    converted = CASES / "v1-convert/expected/ferret2/old.log.zst"
    assert tables("load", OLD) == tables("load", converted)
    assert tables("info", OLD)["trace"][0]["format"] == "ferret"
    assert anomalies("-", input=unzstd(OLD) + b"noise\n\n1.0") == {"bad_line": 1, "truncated": 1}


def test_the_later_record_of_a_tid_counts_whatever_the_order_of_f(trace):
    path = trace(sample(0, status(5, 0)), "T 10000\n", status(5, 9, start=8), status(5, 1, cpu=1),
                 "F 1 2000000\n")
    assert load(path, "cpu", "active_ns", "mcycles") == [(1, 10 * MS, 20)]


def test_time_without_a_frequency_has_no_cycles(trace):
    path = trace(sample(0, status(5, 0)), sample(10, status(5, 1), frequencies="0 -1 1 5000"),
                 sample(20, status(5, 2, cpu=1), frequencies=""), sample(40, status(5, 2)))
    assert load(path, "cpu", "active_ns", "mcycles") == [(0, 10 * MS, None), (1, 10 * MS, None)]
    assert [pick(row, "cpu", "khz", "share") for row in tables("load", path)["frequencies"]] == [
        (0, 1000000, 0.25), (0, None, 0.75), (1, 5000, 0.25), (1, 2000000, 0.25), (1, None, 0.5)]
    assert "each task's time" in run("load", path, "--format", "svg").out.replace("&#39;", "'")


def test_a_window_holds_the_periods_that_lie_in_it_whole(trace):
    path = trace(*(sample(ms, status(5, ms // 10)) for ms in range(0, 60, 10)))
    window = ("--from", "5ms", "--to", "35ms")
    assert load(path, "active_ns", "duration_ns", options=window) == [(20 * MS, 20 * MS)]
    assert report(path, "-s", "0.005", "-e", "0.04")[0]["active"] == {"0": 0.02, "1": 0}


def test_merged_threads_add_up_and_mhz_is_the_geometric_mean_of_their_polls(trace):
    path = trace(sample(0, status(5, 0), status(6, 0, cpu=1)),
                 sample(10, status(5, 1, cpu=1), status(6, 3), frequencies="0 4000000 1 2000000"))
    assert load(path, "tid", "cpu", "mcycles", "mhz", "active_mhz", options=["--by-name"]) == [
        (None, 0, 120, pytest.approx(2000), 4000), (None, 1, 20, 2000, 2000)]


def test_cpu_time_that_falls_counts_for_nothing(trace):
    path = trace(sample(0, status(5, 50)), sample(10, status(5, 2)), sample(20, status(5, 3)))
    assert load(path, "active_ns") == [(10 * MS,)] and anomalies(path) == {"bad_record": 1}


@pytest.mark.parametrize("bad", [
    "X 1\n", "S 5 (a) 1 2\n", "S 5 a 1 2 0 0 0 1 7 0\n", status(5, 10**19), "F 0\n", "F 70000 1\n",
    "I _SC_CLK_TCK 1\n", "T soon\n" + status(5, 99)])
def test_a_malformed_line_is_skipped_by_load_and_stops_ferret_py(trace, tmp_path, bad):
    path = trace(sample(0, status(5, 0)), sample(10, status(5, 1)), bad, sample(20, status(5, 2)))
    assert load(path, "active_ns", "mcycles") == [(20 * MS, 20)]
    assert anomalies(path) == {"bad_line": 1}
    (tmp_path / "out").write_text("kept")
    assert "t.data: line 9: " in run("compat", "ferret.py", "-o", tmp_path / "out", path,
                                     status=1).err
    assert (tmp_path / "out").read_text() == "kept"


@pytest.mark.parametrize("header, cause", [
    ("I CPUList 0\n", "_SC_CLK_TCK"), ("I _SC_CLK_TCK 100\n", "CPUList"),
    ("I _SC_CLK_TCK 0\n", "ticks per second"), ("I CPUList 0 0\n", "twice"),
    (HEADER + "I Status pid comm\n", "Status"), (HEADER + status(5, 0), "before the first T")])
def test_ferret_py_refuses_a_bad_header(trace, header, cause):
    assert cause in run("compat", "ferret.py", trace(sample(0), header=header), status=1).err


@pytest.mark.parametrize("path", [CASES / "damaged/run.data.zst", OLD])
def test_cut_corrupted_and_resaved_traces(tmp_path, path):
    whole, rng, copy = unzstd(path)[:3000], random.Random(1), tmp_path / "copy"
    assert_survives_cuts(whole, copy, range(0, 3000, 230), command="load")
    for _ in range(8):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[rng.randrange(200, 3000)] = rng.choice(b"\0\n (),-9T")
        copy.write_bytes(damaged)
        assert "skipped" in run("load", copy).err
    copy.write_bytes(whole.decode().replace("\n", "\r\n").encode("utf-16"))
    assert tables("load", copy) == tables("load", "-", input=whole)


def test_ferret_py_leaves_out_idle_and_brief_threads_and_strange_cpus(trace):
    path = trace(sample(0, status(5, 0), status(6, 0), status(7, 0)),
                 sample(10, status(5, 1), status(6, 0), status(7, 1)),
                 sample(1000, status(5, 4, cpu=9), status(6, 0)))
    done = run("compat", "ferret.py", path)
    assert done.out.splitlines()[1:] == [f"{path}, a, 5, 1.0, 10.0, 0, 0.01, 0.0, 1000.0, 0"]
    assert "2 of 3 threads left out" in done.err and "not in CPUList: 3" in done.err


def test_ferret_py_spells_names_as_python_does(trace):
    name = 'é😀"\\<\t,\x7f'
    path = trace(sample(0, status(5, 0)), sample(10, status(5, 1, name=name)))
    text = run("compat", "ferret.py", "--json", path).out
    assert text == json.dumps(json.loads(text)) + "\n" and report(path)[0]["name"] == name
    assert ', "é😀""\\<\t,\x7f", 5, ' in run("compat", "ferret.py", path).out


def test_the_exit_statuses_of_ferret_py(trace, tmp_path):
    path = trace(sample(0))
    assert run("compat", "ferret.py", path).out.startswith("file, name, pid, duration, MCyc 0")
    for words in ([], ["-s", "soon", path], ["-o", tmp_path / "no/out", path], ["-o", path, path]):
        run("compat", "ferret.py", *words, status=2)
    for words in ([path, path], [tmp_path / "none"], [tmp_path], [OLD]):
        run("compat", "ferret.py", *words, status=1)


def test_the_converter_keeps_names_and_times_and_writes_below_its_folder(tmp_path):
    old, work = tmp_path / "old", tmp_path / "work"
    text = "1.000001,f cpu0 5\n1500000000.000002,f cpu0 5,s 5 (a b,s (c)) R 1 2 3 0 0 1 7 0\n"
    old.write_text(text)
    work.mkdir()
    assert not run("compat", "ferret1to2.py", old, "../old", cwd=work).out
    for result in (work / "ferret2/old", Path(f"{work}/ferret2{old}")):
        assert result.read_text().endswith(
            "I CPUList 0\nT 1500000000000002\nF 0 5\nS 5 (a b,s (c)) 1 2 3 0 0 1 7 0\n")
    assert old.read_text() == text
    assert "both become" in run("compat", "ferret1to2.py", "old", "../old", cwd=work, status=1).err


@pytest.mark.parametrize("records", ["f cpu0 5,x 1", "f cpu0 5,f cpu0 5", "f cpu0 5,s 1 (a) R 1",
                                     "s 5 (a) R 1 2 3 0 0 1 7 0,s 6 (a) R 1 2 3 0 0 1 7 0"])
def test_the_converter_writes_nothing_for_a_malformed_trace(tmp_path, records):
    (tmp_path / "old").write_text(f"1.0,{records}\n")
    assert "old: line 1: " in run("compat", "ferret1to2.py", "old", cwd=tmp_path, status=1).err
    assert not (tmp_path / "ferret2/old").exists()


@pytest.fixture
def burrow(tmp_path):
    """A burrow that waits for a shell of a name that no other process has, and that name."""
    if not os.path.isdir("/sys/devices/system/cpu"):
        pytest.skip("needs a mounted /sys")
    program = tmp_path / "the work"
    program.symlink_to(shutil.which("sh"))
    words = [BINARY, "compat", "burrow", "-c", str(os.cpu_count() - 1), "-o", tmp_path, program]
    with subprocess.Popen(words, env=ENVIRONMENT) as process:
        yield process, program
        process.kill()


def wait_until_polling(process):
    def holds_cpu_folder():
        with suppress(FileNotFoundError):  # it closes other files meanwhile
            return any(os.readlink(fd) == "/sys/devices/system/cpu"
                       for fd in Path(f"/proc/{process.pid}/fd").iterdir())

    deadline = time.monotonic() + 30
    while not holds_cpu_folder():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    time.sleep(0.2)


def test_load_finds_the_workload_that_burrow_recorded(burrow, tmp_path):
    process, program = burrow
    loop = "read go; i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"
    with subprocess.Popen([program, "-c", loop], stdin=subprocess.PIPE) as work:
        wait_until_polling(process)
        work.stdin.close()
        assert process.wait(60) == 0
        used = os.wait4(work.pid, 0)[2]
    path = tmp_path / "ferret_run_0.data"
    rows = load(path, "tid", "name", "active_ns", options=("--task", work.pid))
    assert {row[:2] for row in rows} == {(work.pid, "the_work")} and anomalies(path) == {}
    assert sum(row[2] for row in rows) / 1e9 == pytest.approx(used.ru_utime + used.ru_stime,
                                                              abs=0.05)
    assert f"\nS {process.pid} (" in path.read_text()
    assert work.pid in [thread["pid"] for thread in report(path)]


def test_ctrl_c_leaves_a_whole_trace(burrow, tmp_path):
    process, program = burrow
    with subprocess.Popen([program, "-c", "read go"], stdin=subprocess.PIPE):
        wait_until_polling(process)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert tables("info", tmp_path / "ferret_run_0.data", "--strict")["trace"][0]["events"] >= 4


def test_burrow_exits_1_on_a_timeout_and_2_on_bad_arguments(tmp_path):
    (tmp_path / "ferret_run_0.data").write_text("kept")
    absent = tmp_path / "absent"
    assert "no process ran" in run("compat", "burrow", "-c0", "-t0", absent, cwd=tmp_path,
                                   status=1).err
    assert (tmp_path / "ferret_run_0.data").read_text() == "kept"
    for words in ([absent], ["-c", "1"], ["-c", "x", absent], ["-c1", "-t", "x", absent]):
        run("compat", "burrow", *words, cwd=tmp_path, status=2)
