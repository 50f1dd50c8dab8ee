"""The Spark job on 200 traces, against the same traces on one machine."""

import json
import os
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from engines import duckdb, spark_submit
from script_writer import enter, leave, moving_task, script, switch, waking
from support import BINARY, LATE_AUDIO, ROOT, US, pick, tables

JOB = ROOT / "spark" / "coresift_fleet.py"
DAMAGED, SLOW_HOST = 77, "web 7"
RANKS = {"p50_ns": 500, "p99_ns": 990, "p999_ns": 999}


def make_trace(seed, fsync_us, durations):
    """Adds the true length of each wait and call to `durations`."""
    chance, lines, now = random.Random(seed), [], 0
    for _ in range(60):
        wait, call = chance.randint(1, 200), chance.randint(fsync_us // 2, fsync_us)
        lines += [waking(now, 1), switch(now + wait, 0, "R", 1), enter(now + wait, 1, "fsync"),
                  leave(now + wait + call, 1, "fsync"), switch(now + wait + call, 1, "S", 0)]
        now += wait + call + 10
        durations["wait", "cpu"].append(wait * US)
        durations["syscall", "fsync"].append(call * US)
    return script(*lines)


class Fleet:
    def __init__(self, folder):
        self.list, self.durations, self.good = folder / "traces.csv", defaultdict(list), []
        rows = ["path,host"]
        for number in range(200):
            path, host = folder / f"{number}.txt", f"web {number % 50}"
            rows.append(f"{path.name},{host}")
            if number == DAMAGED:
                path.write_bytes(b"PERFILE2" + bytes(range(40)))
                continue
            path.write_bytes(make_trace(number, 9000 if host == SLOW_HOST else 600 + number,
                                        self.durations))
            self.good.append(path)
        self.list.write_text("\n".join(rows))

    def on_one_machine(self):
        """Percentiles from the buckets that coresift prints for all the traces at once."""
        buckets = defaultdict(Counter)
        for command, table in ("latency", "histogram"), ("tasks", "wait_histogram"):
            for row in tables(command, *self.good, "--histogram")[table]:
                key = pick(row, "kind", "name") if "kind" in row else ("wait", "cpu")
                buckets[key][(row["low_ns"] + row["high_ns"]) // 2] += row["count"]
        return {key: percentiles(counts.elements()) for key, counts in buckets.items()}

    def check(self, folder):
        report = json.loads((folder / "report.json").read_text())
        found = {(row.pop("kind"), row.pop("name")): row for row in report["percentiles"]}
        assert found == self.on_one_machine()
        for key, durations in self.durations.items():
            assert found[key] == pytest.approx(percentiles(durations), rel=0.01)
        assert report["fleet"] == [{"traces": 199, "failed": 1, "hosts": 50}]
        failure, = report["failures"]
        assert failure["path"].endswith(f"/{DAMAGED}.txt") and "header" in failure["error"]
        assert [pick(row, "host", "name") for row in report["outliers"]] == [(SLOW_HOST, "fsync")]
        assert SLOW_HOST in (folder / "out").read_text()
        assert duckdb("SELECT count(*) AS n FROM 'tree/events/**/*.parquet' WHERE host <> 'old'",
                      folder) == [{"n": 199 * 300}]
        assert not list((folder / "tree").rglob(".*"))


def percentiles(values):
    values = sorted(values)
    return {"count": len(values),
            **{name: values[-(-len(values) * rank // 1000) - 1] for name, rank in RANKS.items()}}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return Fleet(tmp_path_factory.mktemp("traces"))


def submit(fleet, folder, program):
    return spark_submit(folder, JOB, fleet.list, "-o", "tree", "--report", "report.json",
                        "--coresift", program)


def test_the_job_gives_the_percentiles_of_one_machine(fleet, tmp_path):
    subprocess.run([BINARY, "export", LATE_AUDIO, "--as=parquet", "-o", tmp_path / "tree",
                    "--label=host=old", "--label=trace=of-another-run"], check=True)
    with submit(fleet, tmp_path, BINARY):
        pass
    fleet.check(tmp_path)


def ancestors(pid):
    while pid > 1:
        yield pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def test_a_killed_executor_changes_nothing(fleet, tmp_path):
    # The first attempt at one trace waits, with half of its task's partitions written.
    program, held, go = tmp_path / "held-coresift", tmp_path / "held", tmp_path / "go"
    program.write_text(f"""#!/bin/sh
cd {shlex.quote(str(tmp_path))}
echo "$2" >> attempts
case $2 in */105.txt)
    if mkdir once; then
        echo $$ > pid && mv pid held
        until [ -e go ]; do sleep 0.1; done
    fi
esac
exec {shlex.quote(BINARY)} "$@"
""")
    program.chmod(0o755)
    with submit(fleet, tmp_path, program) as driver:
        deadline = time.monotonic() + 300
        while not held.exists():
            assert driver.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        line = list(ancestors(int(held.read_text())))
        executor, = (pid for pid in line[:line.index(driver.pid)]
                     if b"ExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes())
        os.kill(executor, signal.SIGKILL)
        go.touch()
    assert (tmp_path / "attempts").read_text().count("/105.txt") == 2
    fleet.check(tmp_path)


def test_no_label_replaces_a_column_and_any_locale_reads_any_label(tmp_path):
    durations = defaultdict(list)
    (tmp_path / "a.txt").write_bytes(make_trace(1, 600, durations))
    (tmp_path / "b.txt").write_bytes(make_trace(2, 600, durations))
    (tmp_path / "list").write_text("path,host,kind,count,deliberate\n"
                                   "a.txt,bern,web,7,no\nb.txt,zürich,db,9,no\n")
    with spark_submit(tmp_path, JOB, "list", "-o", "tree", "--report", "report.json",
                      "--coresift", BINARY, locale="C"):
        pass
    report = json.loads((tmp_path / "report.json").read_text())
    assert {pick(row, "kind", "name"): row["count"] for row in report["percentiles"]} == {
        key: len(values) for key, values in durations.items()}
    assert report["fleet"] == [{"traces": 2, "failed": 0, "hosts": 2}]
    assert {row["host"] for row in report["causes"]} == {"bern", "zürich"}


def test_an_export_that_is_not_in_the_tree_is_a_failure(tmp_path):
    (tmp_path / "list").write_text("a.txt\n")
    with spark_submit(tmp_path, JOB, "list", "-o", "tree", "--report", "report.json",
                      "--coresift", "true", status=1):
        pass
    (failure,) = json.loads((tmp_path / "report.json").read_text())["failures"]
    assert "Spark does not find it in the tree" in failure["error"]


def test_causes_are_ranked_by_host_and_by_the_cgroup_of_their_time(tmp_path):
    bare = re.sub(rb".*cgroup_attach_task.*\n", b"", moving_task(2))
    for name, trace in {"a": moving_task(), "b": moving_task(10), "c": bare}.items():
        (tmp_path / name).write_bytes(trace)
    (tmp_path / "list").write_text("path,host,cgroup\na,one,x\nb,one,x\nc,two,x\n")
    # An export of another run, from before there was a breakdown.
    subprocess.run([BINARY, "export", LATE_AUDIO, "--as=parquet", "-o", tmp_path / "tree",
                    "--label=host=old", "--label=cgroup=x", "--label=trace=old"], check=True)
    shutil.rmtree(tmp_path / "tree" / "breakdown")
    with spark_submit(tmp_path, JOB, "list", "-o", "tree", "--report", "report.json",
                      "--coresift", BINARY):
        pass
    causes = json.loads((tmp_path / "report.json").read_text())["causes"]
    assert [pick(row, "host", "cgroup", "cause", "duration_ns", "max_ns", "culprit", "certainty")
            for row in causes] == [("one", "/batch", "task", 660 * US, 600 * US, "t2", "measured"),
                                   ("one", "/web", "task", 220 * US, 200 * US, "t2", "measured"),
                                   ("two", None, "task", 160 * US, 120 * US, "t2", "measured")]
    assert [row["share"] for row in causes] == pytest.approx([2 / 3, 2 / 3, 2 / 5])
    assert "66.7%" in (tmp_path / "out").read_text()


def test_an_export_ends_with_its_task(tmp_path):
    os.mkfifo(tmp_path / "trace")
    task = subprocess.Popen([sys.executable, "-c", f"""
import argparse, coresift_fleet as job
job.export(job.Trace("trace", ()),
           argparse.Namespace(coresift={BINARY!r}, output="tree", strict=False, timeout=600))
"""], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(JOB.parent)})
    # Opening returns once the export reads the pipe, and the pipe breaks when that has ended.
    with open(tmp_path / "trace", "wb") as pipe:
        task.kill()
        task.wait()
        broken = select.poll()
        broken.register(pipe, select.POLLERR)
        assert broken.poll(60_000)


@pytest.mark.parametrize("content, message", [
    ("\n", "names no trace"), ("path,host\na.data\n", "lacks a value"),
    ("path,trace\na,b\n", "the job's own")])
def test_a_bad_list_is_refused_before_spark_starts(content, message, tmp_path):
    (tmp_path / "list").write_text(content)
    done = subprocess.run([sys.executable, JOB, tmp_path / "list", "-o", tmp_path / "tree"],
                          capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr


def test_a_list_may_be_saved_by_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(JOB.parent)
    from coresift_fleet import Trace, read_list

    for content in (b"web1/a.data\n\nweb1/a.data\n",
                    "Hosts\r\n\r\nHost;Path\r\nweb1;web1/a.data\r\n;\r\n".encode("utf-16")):
        (tmp_path / "list").write_bytes(content)
        assert read_list(tmp_path / "list") == [
            Trace(str(tmp_path / "web1" / "a.data"), (("host", "web1"),))]
