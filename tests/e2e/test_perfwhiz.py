"""perfcap, and perfmap's text. Their cases run in test_compat.py."""

import os
import shutil
import subprocess
import time

import pytest
from old_tools import SLEEP, SWITCH, need_recording, old, read_cdict, write_cdict
from script_writer import kvm_entry, kvm_exit, line, script, switch
from support import FIXTURES, run, tables, tool, unzstd

ROWS = [(SWITCH, 0, 0, 7, "a", 60, 8, "b/1"), (SLEEP, 0, 50, 7, "a", 50, 0, None),
        (SWITCH, 0, 2000, 8, "b/1", 40, 7, "a")]


def runtime(us, tid, ns, cpu=0):
    return line(us, tid, "sched:sched_stat_runtime", f"comm=t{tid} pid={tid} runtime={ns} [ns]",
                cpu)


def capture(folder, *lines, flags=()):
    (folder / "trace").write_bytes(script(*lines))
    old(folder, "perfcap", "--switches", "--use-perf-data", "trace", *flags)
    return read_cdict(folder / "perf.cdict")


def test_run_time_belongs_to_its_tid_wherever_it_was_reported(tmp_path):
    assert capture(tmp_path, switch(0, 1, "S", 7), runtime(5, 7, 3999, cpu=1), runtime(6, 9, 8000),
                   switch(10, 7, "S", 8)) == [(SWITCH, 0, 0, 7, "t7", 3, 8, "t8")]


def test_a_kvm_event_at_time_zero_has_its_partner(tmp_path):
    assert capture(tmp_path, kvm_entry(0, 7), kvm_exit(4, 7, "MSR_WRITE")) == [
        ("kvm_exit", 0, 4, 7, "t7", 4, None, 32)]


def test_the_config_fills_only_what_is_unset_and_a_map_may_have_a_header(tmp_path):
    (tmp_path / "vms.csv").write_text("tid,id,type,uuid,chain,id,vm\n7,x,vcpu0,x,x,5,CSR\n")
    config = tmp_path / ".mkcdict.cfg"
    config.write_text("# c\nperf_data\xa0= 'absent'\nmap: vms.csv # mine\nx = 1\n")
    assert capture(tmp_path, kvm_entry(0, 7), kvm_exit(4, 7, "HLT"))[0][4] == "CSR.05.vcpu0"
    assert "absent" in old(tmp_path, "perfcap", "--all", status=1).err


def test_samples_in_a_guests_interrupts_are_left_out_aloud(tmp_path):
    trace = FIXTURES / "kvm-a.data.zst"
    done = old(tmp_path, "perfcap", "--switches", "--use-perf-data", trace)
    run("export", trace, "--as", "cdict", "-o", tmp_path / "whole.cdict")
    ours, whole = (sum(row[5] for row in read_cdict(tmp_path / name) if row[0] == SWITCH)
                   for name in ("perf.cdict", "whole.cdict"))
    assert ours < whole and "export --as cdict" in done.err


def test_the_stats_list_every_task_by_falling_switches_and_then_the_exits(tmp_path):
    trace = FIXTURES / "kvm-a.data.zst"
    old(tmp_path, "perfcap", "--stats", "--use-perf-data", trace, "vm", umask=0o077)
    assert [path.name for path in tmp_path.iterdir()] == ["vm.stats"]
    assert (tmp_path / "vm.stats").stat().st_mode & 0o777 == 0o664
    text = (tmp_path / "vm.stats").read_text()
    tasks = sorted(tables("tasks", trace)["tasks"], key=lambda task: -task["switch_ins"])
    tids = [next(word for word in row.split() if word.isdigit())
            for row in text.split("\n\n")[1].splitlines()[2:]]
    assert tids == [str(task["tid"]) for task in tasks]
    assert "cpuid" in text.split("\n\n")[2]


def test_failures_have_a_status_and_lose_nothing(tmp_path):
    (tmp_path / "perf.cdict").write_text("earlier")
    (tmp_path / "junk").write_text("junk")
    (tmp_path / "idle").write_bytes(script(line(0, 7, "irq:softirq_raise", "vec=1")))
    old(tmp_path, "perfcap", "--all", "one", "two", status=2)
    old(tmp_path, "perfcap", "--all", "--use-perf", tool("false"), status=1)
    for trace in ("junk", "idle"):
        assert trace in old(tmp_path, "perfcap", "--all", "--use-perf-data", trace, status=1).err
    assert sorted(os.listdir(tmp_path)) == ["idle", "junk", "perf.cdict"]
    assert (tmp_path / "perf.cdict").read_text() == "earlier"


def test_a_cut_file_is_not_remapped_in_place(tmp_path):
    cut = unzstd(FIXTURES / "cdict/bin.cdict")[:-3]
    (tmp_path / "a.cdict").write_bytes(cut)
    (tmp_path / "map").write_text("7,x\n")
    assert "cut" in old(tmp_path, "perfcap", "--remap", "a", "--map", "map", status=1).err
    assert (tmp_path / "a.cdict").read_bytes() == cut


def test_a_real_recording_has_the_workload(tmp_path):
    need_recording(tmp_path, "-e", "sched:sched_switch")
    shutil.copy(tool("sh"), tmp_path / "capworkload")
    with subprocess.Popen([tmp_path / "capworkload", "-c", "while :; do sleep 0.01; done"]) as load:
        try:
            old(tmp_path, "perfcap", "--all", "-s", "0.3", "real")
        finally:
            load.terminate()
    assert (tmp_path / "perf.data").exists()
    assert "capworkload" in (tmp_path / "real.stats").read_text()
    assert f"capworkload:{load.pid} " in old(tmp_path, "perfmap", "--successors-of", load.pid,
                                             "real").out


@pytest.mark.parametrize("rows, words, cause", [
    ([], ["--list"], "no rows"),
    (ROWS, ["-t", "nobody"], "nobody"),
    (ROWS, ["-t", "1"], "'1'"),
    (ROWS, ["--heatmaps", "-t", "99"], "99"),
])
def test_nothing_to_show_is_one_line_and_exit_1(tmp_path, rows, words, cause):
    write_cdict(tmp_path / "a.cdict", rows)
    done = old(tmp_path, "perfmap", "--headless", *words, "a", status=1)
    assert cause in done.err and done.err.count("\n") == 1
    assert os.listdir(tmp_path) == ["a.cdict"]


def test_an_unknown_tid_has_no_successors_like_an_unknown_name(tmp_path):
    write_cdict(tmp_path / "a.cdict", ROWS)
    for task in ("99", "nobody"):
        done = old(tmp_path, "perfmap", "--successors-of", task, "a")
        assert done.out == "a:\n" and task in done.err
    assert old(tmp_path, "perfmap", "--succ", "7", "a").out.splitlines()[2:] == [
        "   count  percent", "b      1  100.00%"]


def test_a_long_list_of_successors_keeps_its_middle(tmp_path):
    write_cdict(tmp_path / "a.cdict",
                [(SWITCH, 0, i, 7, "a", 1, 100 + i, f"n{i:03}\x1b") for i in range(200)])
    lines = old(tmp_path, "perfmap", "--successors-of", "a", "a").out.splitlines()[3:]
    assert [text[:4] for text in lines] == [f"n{i:03}" for i in range(200)]
    assert "\x1b" not in "".join(lines)


def test_the_page_is_opened_unless_headless(tmp_path):
    write_cdict(tmp_path / "a.cdict", ROWS)
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text('#!/bin/sh\necho "$1" >>seen && mv seen opened\n')
    browser.chmod(0o755)
    old(tmp_path, "perfmap", "--headless", "-t", "a", "a", env={"BROWSER": str(browser)})
    assert not opened.exists()
    old(tmp_path, "perfmap", "-t", "b/", "a", env={"BROWSER": str(browser)})
    for _ in range(500):
        if not opened.exists():
            time.sleep(0.01)
    assert opened.read_text() == f"{tmp_path}/a-charts_b_.html\n"
