"""`export --as parquet`. tests/fleet reads the same files with DuckDB and Spark."""

import ctypes
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from parquet_reader import BYTE_ARRAY, INT64, RLE_DICTIONARY, read_footer, read_rows
from script_writer import at, line, moving_task, script, switch, waking
from support import (BEFORE, BINARY, ENVIRONMENT, FIXTURES, LATE_AUDIO, US, folder_fixture, pick,
                     run, tables)

SMALL = FIXTURES / "reported" / "tid-reuse.ftrace.txt"
KVM = FIXTURES / "scheduler" / "13-kvm-svm.data.zst"


def export(trace, root, *options, **more):
    return run("export", trace, "--as", "parquet", "-o", root, *options, **more)


def rows(root, table, partition=""):
    return read_rows(root / table / partition / "coresift.parquet")


def contents(root):
    """Everything below a folder, hidden or empty too."""
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes()
            for path in root.rglob("*")}


@pytest.mark.parametrize("trace", [
    FIXTURES / "syscalls.data.zst", KVM, FIXTURES / "cdict" / "old.cdict",
    FIXTURES / "reported" / "comm-cut-utf8.perf.txt",
    FIXTURES / "reported" / "no-cpu-column.perf.txt"], ids=lambda path: path.name)
def test_every_table_equals_that_of_its_command(trace, tmp_path):
    export(trace, tmp_path)
    expected = {}
    for command in (row["command"] for row in tables("info", trace)["answers"] if row["available"]):
        options = ["--histogram"] if command in ("tasks", "latency") else []
        done = run(command, trace, *options, "--format", "json", status=(0, 1))
        expected |= json.loads(done.out or "{}")
    expected |= tables("info", trace) | tables("events", trace)
    assert {path.name for path in tmp_path.iterdir()} == {*expected, "intervals"}
    for table, wanted in expected.items():
        found = rows(tmp_path, table)
        if table == "events":
            found = [{**row, "fields": json.loads(row["fields"])} for row in found]
        assert found == wanted, table


@pytest.mark.parametrize("trace, filters", [
    (LATE_AUDIO, []), (FIXTURES / "perf" / "lost.data.zst", []),
    (LATE_AUDIO, ["--from", "300ms", "--to", "700ms", "--cpu", "2"]),
    (LATE_AUDIO, ["--task", "audio"])])
def test_intervals_and_histograms_add_up_to_the_tasks_table(trace, filters, tmp_path):
    export(trace, tmp_path, *filters)
    found, wanted = Counter(), Counter()
    for row in rows(tmp_path, "intervals"):
        found[pick(row, "tid", "name", "state")] += row["duration_ns"]
        found[row["tid"], "waits"] += row["state"] == "waiting" and not row["open"]
    for row in rows(tmp_path, "wait_histogram"):
        found[row["tid"], "in buckets"] += row["count"]
    for task in tables("tasks", trace, *filters)["tasks"]:
        for state, column in [("running", "run"), ("waiting", "wait"), ("waiting", "open_wait"),
                              ("asleep", "sleep"), ("blocked", "blocked"), ("unknown", "unknown")]:
            wanted[task["tid"], task["name"], state] += task[column + "_ns"]
        wanted[task["tid"], "waits"] += task["waits"]
        wanted[task["tid"], "in buckets"] += task["waits"]
    assert +found == +wanted and +wanted


def test_a_window_clips_intervals(tmp_path):
    trace = script(switch(0, 0, "R", 1), switch(10, 1, "D", 0), waking(30, 1),
                   switch(35, 0, "R", 1), switch(60, 1, "S", 0))
    export("-", tmp_path, "--from", "20us", "--to", "40us", input=trace)
    assert [pick(row, "state", "start_ns", "duration_ns", "open")
            for row in rows(tmp_path, "intervals")] == [
        ("blocked", at(20), 10 * US, False), ("waiting", at(30), 5 * US, False),
        ("running", at(35), 5 * US, True)]


def test_many_rows_make_several_row_groups_with_statistics(tmp_path):
    chance = random.Random(1)
    wanted = [(us * 3 + chance.randrange(3), chance.randrange(1, 70_000)) for us in range(20_000)]
    # Short rows fill a page by their number, and long ones a page and a group by their size.
    export("-", tmp_path, input=script(*(line(us, tid, "x:y", "n=" + "x" * (us // 30_000 * 5500))
                                         for us, tid in wanted)))
    assert [pick(row, "time_ns", "tid", "name") for row in rows(tmp_path, "events")] == [
        (at(us), tid, f"t{tid}") for us, tid in wanted]
    footer = read_footer(tmp_path / "events" / "coresift.parquet")
    name = footer[4][0][1][3][3]
    assert len(footer[4]) == 2 and RLE_DICTIONARY in name[2] and {5, 6} <= set(name[12])
    assert [pick(column, 1, 3) for column in footer[2][1:]] == (
        [(INT64, 1)] * 3 + [(BYTE_ARRAY, 1)] * 3 + [(INT64, 1)])
    assert footer[5] == [{1: b"coresift.schema_version", 2: b"2"}]


def test_an_analysis_that_finds_nothing_to_say_is_left_out(tmp_path):
    done = export(SMALL, tmp_path, "--task", "nobody")
    assert "`why` is left out" in done.err and rows(tmp_path, "tasks") == []


@pytest.mark.parametrize("value, folder", [
    ("../a b/c=d%", "..%2Fa%20b%2Fc%3Dd%25"), ("höst*\n", "höst%2A%0A"), ("NULL", "%4EULL")])
def test_a_label_is_escaped(value, folder, tmp_path):
    export(SMALL, tmp_path, "--label", f"host={value}", "--label", "run=1")
    trace, = rows(tmp_path, "trace", f"host={folder}/run=1")
    assert "host" not in trace and "trace_host" in trace


@pytest.mark.parametrize("labels, message", [
    (["host"], "no value"), (["host="], "no value"), (["../a=b"], "no usable key"),
    (["a=1", "A=2"], "twice"), (["CPU=1"], "would hide"), (["a=" + "/" * 90], "too long"),
    (["a=\udcff"], "not UTF-8")])
def test_a_bad_label_is_refused(labels, message, tmp_path):
    options = [f"--label={label}" for label in labels]
    assert message in export(SMALL, tmp_path / "tree", *options, status=2).err
    assert not contents(tmp_path)


@pytest.fixture
def tree(tmp_path):
    export(KVM, tmp_path / "tree", "--label", "host=a")
    export(KVM, tmp_path / "tree", "--label", "host=b")
    (tmp_path / "tree" / "exits" / "host=a" / "notes.txt").write_text("mine")
    return tmp_path / "tree"


def test_an_export_replaces_its_own_partition_and_nothing_else(tree, tmp_path):
    (tree / "mine" / "host=a").mkdir(parents=True)
    (tree / "mine" / "host=a" / "coresift.parquet").write_text("PAR1 not coresift's PAR1")
    others = {name: content for name, content in contents(tree).items()
              if "host=a" not in name or name.startswith("mine") or name.endswith("notes.txt")}
    export(SMALL, tree, "--label", "host=a")
    export(SMALL, tmp_path / "fresh", "--label", "host=a")
    assert contents(tree) == {**others, **contents(tmp_path / "fresh"), "exits/host=a": False}


def test_other_keys_are_refused_in_one_tree(tree):
    before = contents(tree)
    assert "--label host=..." in export(SMALL, tree, status=2).err
    export(SMALL, tree, "--label", "host=a", "--label", "run=1", status=2)
    assert contents(tree) == before


def test_a_file_of_someone_else_is_never_replaced(tree):
    (tree / "tasks" / "host=a" / "coresift.parquet").write_text("mine")
    before = contents(tree)
    assert "in the way" in export(SMALL, tree, "--label", "host=a", status=1).err
    assert "not a folder" in export(SMALL, tree / "exits/host=a/notes.txt", status=2).err
    assert contents(tree) == before


def test_a_commit_that_fails_half_way_is_undone(tree):
    (tree / "vcpus" / "host=a" / ".coresift-replaced").mkdir()
    before = contents(tree)
    assert "cannot replace" in export(SMALL, tree, "--label", "host=a", status=1).err
    assert contents(tree) == before


def test_a_full_disk_or_a_bad_trace_changes_nothing(tree):
    before = contents(tree)
    done = export(BEFORE, tree, "--label", "host=a", status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)))
    assert "cannot write" in done.err
    export("-", tree, "--label", "host=a", input=b"\1\2 no trace", status=1)
    assert contents(tree) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_nothing(number, tree):
    before = contents(tree)
    with subprocess.Popen([BINARY, "export", "-", "--as=parquet", "-o", tree, "--label=host=a"],
                          stdin=subprocess.PIPE, env=ENVIRONMENT) as child:
        # More than a pipe holds, so the export is under way once it is written.
        child.stdin.write(script(*(line(us, 1, "x:y") for us in range(50_000))))
        child.stdin.flush()
        child.send_signal(number)
        assert child.wait() == -number
    assert contents(tree) == before


def test_exports_at_once_leave_one_of_them_whole(tmp_path):
    wholes = []
    for trace in SMALL, KVM:
        export(trace, tmp_path / "tree", "--label", "host=a")
        wholes.append(contents(tmp_path / "tree"))
        shutil.rmtree(tmp_path / "tree")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda trace: export(trace, tmp_path / "tree", "--label", "host=a"),
                      [SMALL, KVM] * 8))
    assert contents(tmp_path / "tree") in wholes


def test_no_table_is_missing_while_a_partition_is_replaced(tree):
    folders = [path.parent for path in tree.glob("*/host=a/coresift.parquet")]
    libc = ctypes.CDLL(None)
    moved_from, moved_to, deleted = 0x40, 0x80, 0x200
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as changes:
        for folder in folders:
            libc.inotify_add_watch(changes.fileno(), bytes(folder), moved_from | moved_to | deleted)
        export(KVM, tree, "--label", "host=a")
        # Each name is padded to 32 bytes, and follows a header with the kind of change.
        found = re.findall(rb"(?s)....(.)\0{3}.... \0{3}coresift\.parquet\0", changes.read())
    assert found == [bytes([moved_to])] * len(folders)


def test_intervals_tell_apart_the_tasks_of_one_tid(tmp_path):
    export(SMALL, tmp_path)
    tasks, ran = rows(tmp_path, "tasks"), Counter()
    assert len({task["tid"] for task in tasks}) < len(tasks)
    for row in rows(tmp_path, "intervals"):
        ran[row["task_id"]] += row["duration_ns"] * (row["state"] == "running")
    assert +ran == +Counter({task["task_id"]: task["run_ns"] for task in tasks})


def test_time_is_exported_in_the_cgroup_in_which_it_was_spent(tmp_path):
    export("-", tmp_path, input=moving_task())
    found = rows(tmp_path, "cgroup_breakdown")
    assert found == tables("breakdown", "-", "--by", "cgroup", input=moving_task())["breakdown"]
    assert {pick(row, "cgroup", "culprit", "duration_ns") for row in found
            if row["cause"] == "task" and row["duration_ns"]} == {
        ("/web", "t2", 20 * US), ("/batch", "t2", 60 * US)}


def test_every_exported_tid_has_its_task_id(tmp_path):
    for trace in KVM, FIXTURES / "syscalls.data.zst":
        export(trace, tmp_path)
        for path in tmp_path.glob("*/coresift.parquet"):
            columns = {column[4].decode() for column in read_footer(path)[2][1:]}
            assert {name[:-3] + "task_id" for name in columns if name.endswith("tid")} <= columns


def test_a_tree_of_the_first_release_takes_new_partitions_and_keeps_its_meaning(tmp_path):
    tree = folder_fixture("fleet-v1", tmp_path)
    before = {folder.name: rows(tree, folder.name, "host=old") for folder in tree.iterdir()}
    export(LATE_AUDIO, tree, "--label", "host=new")
    for table, old in before.items():
        assert rows(tree, table, "host=old") == old
        new = rows(tree, table, "host=new")
        assert not old or list(new[0])[:len(old[0])] == list(old[0]), table
        if table not in ("answers", "findings", "explanation"):
            assert not (Counter(tuple(row.values()) for row in old)
                        - Counter(tuple(row.values())[:len(old[0])] for row in new)), table
    export(SMALL, tree, "--label", "host=old")
    assert rows(tree, "trace", "host=old")[0]["format"] != before["trace"][0]["format"]
