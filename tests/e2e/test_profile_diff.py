"""`diff` of profiles: chosen symbols, stacks, and the differential flame graph."""

from xml.etree import ElementTree

import pytest
from support import BEFORE, LATE_AUDIO, MS, pick, run, tables
from test_profile_samples import text


@pytest.fixture
def traces(tmp_path):
    """Two runs of 99 ms. `parse` triples, `old` is gone, and the rest is idle."""
    def write(name, **counts):
        samples = [(7, MS, f"{symbol} main") for symbol, count in counts.items()
                   for _ in range(count)]
        (tmp_path / name).write_bytes(text(*samples, *[(0, MS, "halt")] * (100 - len(samples))))
        return tmp_path / name

    return write("base", parse=20, same=10, old=5), write("new", parse=60, same=10)


def stacks(*args):
    return [pick(row, "stack", "base", "new", "delta")
            for row in tables("diff", *args, "--table", "stacks")["stacks"]]


def test_stacks_are_compared_in_time(traces):
    assert stacks(*traces, "--task", "t7") == [
        ("t7;main;parse", 20 * MS, 60 * MS, 40 * MS), ("t7;main;same", 10 * MS, 10 * MS, 0),
        ("t7;main;old", 5 * MS, 0, -5 * MS)]


def test_several_runs_of_a_side_are_averaged(traces):
    base, new = traces
    assert stacks("--base", base, "--base", new, new)[0] == (
        "t7;main;parse", 40 * MS, 60 * MS, 20 * MS)


def test_stacks_without_a_time_are_compared_in_samples(tmp_path):
    (tmp_path / "a").write_text("main;f 3\n")
    (tmp_path / "b").write_text("main;f 8\n")
    assert stacks(tmp_path / "a", tmp_path / "b") == [("main;f", 3, 8, 5)]
    assert run("diff", tmp_path / "a", tmp_path / "b", "--format", "folded").out == "main;f 3 8\n"


def test_the_flame_graph_shows_what_rose_and_what_is_gone(traces):
    chart = ElementTree.fromstring(run("diff", *traces, "--task", "t7", "--format", "svg").out)
    boxes = {box[0].text: box for box in chart.iter() if box.tag.endswith("rect") and len(box)}

    def redness(tooltip):
        red, _, blue = bytes.fromhex(boxes[tooltip].get("fill")[1:])
        return red - blue

    assert redness("parse: 20.0 ms → 60.0 ms (+40.0 ms)") > \
        redness("main: 35.0 ms → 70.0 ms (+35.0 ms)") > \
        redness("same: 10.0 ms → 10.0 ms (no change)") == 0 > \
        redness("old: 5.00 ms → 0 (-5.00 ms)")


def test_a_symbol_can_be_chosen(traces):
    changes = tables("diff", *traces, "--symbol", "^parse$")["changes"]
    assert {pick(row, "table", "name") for row in changes} == {("profile", "app parse")}
    assert pick(changes[0], "metric", "delta", "verdict") == ("time_ns", 40 * MS, "regression")


def test_more_idle_time_is_no_regression(traces):
    changes = tables("diff", *reversed(traces))["changes"]
    assert {row["verdict"] for row in changes if "halt" in row["name"]} == {"context"}


def test_traces_without_samples_have_no_stacks_to_compare():
    assert "samples of the same event" in \
        run("diff", BEFORE, LATE_AUDIO, "--table", "stacks", status=2).err
