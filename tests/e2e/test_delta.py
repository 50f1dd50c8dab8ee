"""delta_processor, its driver, and events_per_cpu.py. Their cases run in test_compat.py."""

import errno
import os
import signal
import subprocess
import time

import pytest
from ctf_writer import Lttng, bare_tsdl, mark, write_trace
from old_tools import old
from support import BINARY, ENVIRONMENT

CONFIG = "[Native]\nskim_native = kvm_exit|sys_exit_ppoll\norder = kvm_exit|sys_exit_ppoll\n"
DEFAULT = {"DELTA_PROCESSOR_CONF": "conf"}


def prepare(folder, events, order="a|b|c"):
    (folder / "conf").write_text(f"[Native]\norder = {order}\n")
    (folder / "perf_data.csv").write_text(
        "tstamp,entry\n" + "".join(f"{i + 1}.000000,{name}\n" for i, name in enumerate(events)))


def loops(folder, events, **options):
    prepare(folder, events)
    old(folder, "delta_processor", "-c", "conf", "-o", "out", **options)
    return [row.split(",")[1:4] for row in (folder / "out/loop_diff.csv").read_text().split()[1:]]


@pytest.mark.parametrize("events, found", [
    ("cabc", [["2.0", "3.0", "4.0"]]),
    ("abcc", [["1.0", "2.0", "3.0"]]),
    ("babc", [["2.0", "3.0", "4.0"]]),
    ("aabxc", [["2.0", "3.0", "5.0"]]),
    ("ababc", [["3.0", "4.0", "5.0"]]),
    ("cba", []),
])
def test_a_loop_has_each_event_once_and_in_order(tmp_path, events, found):
    assert loops(tmp_path, events) == found


def test_the_log_has_exact_statistics_and_the_figure_has_each_delta(tmp_path):
    loops(tmp_path, "abcaxbcabc" "axxxxbc")
    log = (tmp_path / "delta_output.log").read_text()
    assert "b__a stats:\n\tStandard Dev: 1.8929694486\n" in log
    assert "\tMean: 2.25\n\tMedian: 1.5\n" in log and "Dev: 0.0\n\tMean: 1.0\n" in log
    figure = (tmp_path / "out/delta_figure.svg").read_text()
    assert all(word in figure for word in ("b__a", "c__b", "Max", "Mean", "Min", "2.25 s"))
    loops(tmp_path, "abc")
    assert "Standard Dev: nan\n" in (tmp_path / "delta_output.log").read_text()


def test_an_event_that_never_occurs_leaves_only_the_metrics_in_the_log(tmp_path):
    prepare(tmp_path, "ba")
    assert "event c" in old(tmp_path, "delta_processor", "-cconf", "-oout", status=1).err
    assert (tmp_path / "delta_output.log").read_text() == (
        "\n" + "*" * 22 + "\nUnique metrics found:\n\ta\n\tb\n")


def test_the_generation_follows_the_flags_and_the_default_config(tmp_path):
    prepare(tmp_path, "abc")
    done = old(tmp_path, "delta_processor", env={"DELTA_PROCESSOR_CONF": "absent"})
    assert done.out == "Unique metrics found:\n\ta\n\tb\n\tc\n"
    assert (tmp_path / "delta_processed.csv").exists()
    old(tmp_path, "delta_processor", "--output", "x/y/z", env=DEFAULT)
    assert sorted(os.listdir(tmp_path / "x/y/z")) == ["delta_figure.svg", "loop_diff.csv"]
    for value, first in [("FALSE", "delta_processed.csv"), ("0", "delta_processed.csv"),
                         ("No", "delta_processed.csv"), ("", "delta_processed.csv"),
                         ("y", "a.csv")]:
        old(tmp_path, "delta_processor", "--output", f"_{value}", f"--per_metric={value}",
            env=DEFAULT)
        assert min(os.listdir(tmp_path / f"_{value}")) == first


def test_rows_stay_in_file_order_and_names_stay_in_the_folder(tmp_path):
    (tmp_path / "in").write_text("tstamp,entry\n2.00000005,../x\n1.5,../x\n")
    old(tmp_path, "delta_processor", "--input=in", "--output=out", "--per_metric=1")
    assert (tmp_path / "out/.._x.csv").read_text() == "entry,tstamp\n../x,\n../x,-500000.05\n"
    prepare(tmp_path, ["perf_data"])
    assert "overwrite" in old(tmp_path, "delta_processor", "--per_metric=1", status=(1, 2)).err


def test_a_config_may_use_all_of_ini(tmp_path):
    prepare(tmp_path, "abc")
    (tmp_path / "conf").write_bytes("\ufeff; c\r\n[DEFAULT]\r\nOrder: a | b |\r\n  c ; why\r\n"
                                    "[Threads]\r\nsubmission = x\r\n".encode())
    old(tmp_path, "delta_processor", "-t1", "-m7", "-oout", env=DEFAULT)
    assert (tmp_path / "out/loop_diff.csv").read_text().startswith(",a,b,c,delta:b__a,")
    assert not (tmp_path / "out/a.csv").exists()


@pytest.mark.parametrize("words, status, cause", [
    (["-t", "2"], 1, "type 2"), (["-t", "x"], 2, "type"), (["-t", "1"], 1, "[Threads]"),
    (["-c", "absent"], 1, "absent"), (["-i", "empty"], 1, "empty"), (["-i", "head"], 1, "head"),
    (["-o", "conf/x"], 1, "conf"), (["--nothing"], 2, "nothing"),
])
def test_each_failure_has_its_status(tmp_path, words, status, cause):
    prepare(tmp_path, "abc")
    (tmp_path / "empty").touch()
    (tmp_path / "head").write_text("tstamp,entry\n")
    assert cause in old(tmp_path, "delta_processor", "-oout", *words, env=DEFAULT,
                        status=status).err


def drive(folder, *lines, **options):
    (folder / "conf").write_text(CONFIG)
    (folder / "run").mkdir(exist_ok=True)
    (folder / "run/raw_perf").write_text("".join(f"{text}\n" for text in lines))
    return old(folder, "perf_script_processor", "-p", "run", env=DEFAULT, **options)


def test_the_driver_keeps_the_io_exits_of_any_vcpu_thread(tmp_path):
    drive(tmp_path,
          "CPU 0/KVM 7 [000] 5.000000100: kvm:kvm_exit: vcpu 0 reason IO_INSTRUCTION rip 0x1",
          "CPU 0/KVM 7 [000] 5.000000200: kvm:kvm_exit: vcpu 0 reason HLT rip 0x1",
          "CPU 12/KVM 8 [001] 5.000000300: kvm:kvm_exit: vcpu 12 reason io rip 0x1",
          "sshd 9 [000] 5.000000400: syscalls:sys_exit_ppoll: 0x1",
          "qemu-system-x86 6 [000] 5.000001000: syscalls:sys_exit_ppoll: 0x1")
    assert (tmp_path / "run/perf_data.csv").read_text().split() == [
        "tstamp,entry", "5.000000100,kvm_exit", "5.000000300,kvm_exit",
        "5.000001000,sys_exit_ppoll"]
    (tmp_path / "run/raw_perf").write_text("junk")
    (tmp_path / "run/loop_diff.csv").unlink()
    old(tmp_path, "perf_script_processor", "-p", "run", env=DEFAULT)
    assert (tmp_path / "run/loop_diff.csv").read_text().endswith(",0.0000007\n")


def test_a_driver_that_fails_says_so_and_leaves_no_csv(tmp_path):
    for comm in ("sshd", "qemu-kvm"):
        drive(tmp_path, f"{comm} 9 [000] 5.000400: syscalls:sys_exit_ppoll: 0x1", status=1)
        assert not (tmp_path / "run/perf_data.csv").exists()
    old(tmp_path, "perf_script_processor", "-p", "nowhere", env=DEFAULT, status=1)
    old(tmp_path, "perf_script_processor", "-p", "run", env={"DELTA_PROCESSOR_CONF": "no"},
        status=1)


def test_an_interrupt_removes_the_drivers_results(tmp_path):
    (tmp_path / "conf").write_text(CONFIG)
    for name in ("loop_diff.csv", "delta_output.log"):
        (tmp_path / name).write_text("earlier")
    os.mkfifo(tmp_path / "raw_perf")
    with subprocess.Popen([os.path.abspath(BINARY), "compat", "perf_script_processor", "-p", "."],
                          cwd=tmp_path, env={**ENVIRONMENT, **DEFAULT}) as driver:
        while driver.poll() is None:
            try:
                writer = os.open(tmp_path / "raw_perf", os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                assert error.errno == errno.ENXIO
                time.sleep(0.01)
                continue
            driver.terminate()
            driver.wait(60)
            os.close(writer)
    assert driver.returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path)) == ["conf", "raw_perf"]


def test_a_tiny_share_is_cut_to_zero_and_a_slow_clock_is_exact(tmp_path):
    lttng = Lttng(clock="freq = 3;")
    write_trace(tmp_path / "t", lttng.metadata, a=lttng.packet([mark(3)], cpu=0),
                b=lttng.packet([mark(6)] * 10_001, cpu=2))
    assert [row.split() for row in old(tmp_path, "events_per_cpu.py", "t", "x").out.splitlines()][
        1:4] == [["0", "1", "0.00", "%"], ["1", "0", "0.00", "%"], ["2", "10001", "99.99", "%"]]
    assert "CPU 0\n\n(1000000000, '" in (tmp_path / "events_per_cpu.txt").read_text()


def test_events_without_a_cpu_are_counted_aloud_and_other_input_is_refused(tmp_path):
    write_trace(tmp_path / "t", bare_tsdl("u8 x;"), stream=b"\1\2")
    done = old(tmp_path, "events_per_cpu.py", "t")
    assert "Total event count: 0\n" in done.out and done.err.count("cpu_id") == 1
    listing = (tmp_path / "events_per_cpu.txt").read_text()
    prepare(tmp_path, "abc")
    for path in ("absent", "perf_data.csv"):
        assert not old(tmp_path, "events_per_cpu.py", path, status=1).out
    assert (tmp_path / "events_per_cpu.txt").read_text() == listing == "(timestamp, event)\n"
