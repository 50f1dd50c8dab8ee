"""`diff` and `check --base` on recordings of a real job, made here and now."""

import os
import subprocess
import sys

import pytest

from support import MS, run, tables, tool
from workloads import said

# It works for a CPU time, and not until a deadline, so a busy machine changes only its waits.
WORK = "import sys, time\nwhile time.process_time() < float(sys.argv[1]): sum(range(10000))"
GATE = "tasks[name=^job$].run < +50%"


@pytest.fixture(scope="module", params=["coresift", "perf"])
def runs(request, real_perf, tmp_path_factory):
    perf = tool("perf")
    if os.geteuid() or not os.path.isdir("/sys/kernel/tracing/events/sched"):
        pytest.skip("needs root and tracefs")
    folder = tmp_path_factory.mktemp("runs")
    (folder / "job").symlink_to(sys.executable)
    for name, seconds in (("base", "0.4"), ("rerun", "0.4"), ("double", "0.8")):
        words = ["-o", folder / name, "--", folder / "job", "-S", "-c", WORK, seconds]
        if request.param == "coresift":
            run("record", "--with", "sched", *words)
        else:
            subprocess.run([perf, "record", "-q", "-a", "-m", "2048", "-N", "-e",
                            "sched:sched_switch,sched:sched_waking", *words], check=True)
    yield {name: folder / name for name in ("base", "rerun", "double")}
    for path in folder.iterdir():
        path.unlink()


def regressions(*paths):
    return [row for row in tables("diff", *paths)["changes"] if row["verdict"] == "regression"]


def test_twice_the_work_is_the_first_regression(runs):
    found = regressions(runs["base"], runs["double"])
    assert found[0]["name"].startswith("job")
    ran, = [row for row in found if (row["table"], row["metric"]) == ("tasks", "run_ns")]
    assert ran["name"] == "job" and ran["delta"] > 200 * MS
    assert "not scaled, because each trace records a whole job" in said(
        "diff", runs["base"], runs["double"])


def test_a_rerun_does_no_more_work_and_the_rest_of_the_machine_is_left_out(runs):
    for row in regressions(runs["base"], runs["rerun"]):
        assert row["metric"] != "run_ns" or row["ratio"] < 1.5
        assert row["table"] != "tasks" or row["name"] == "job"


def test_twice_the_work_fails_the_gate_and_a_rerun_passes(runs):
    row, = tables("check", runs["double"], "--base", runs["base"], GATE, status=3)["rules"]
    assert row["reason"] is None
    run("check", runs["rerun"], "--base", runs["base"], GATE)
