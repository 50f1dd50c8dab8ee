"""OProfile's reports."""

import random

import pytest
from support import (FIXTURES, anomalies, assert_survives_cuts, pick, public_counts, run, tables)

REPORT = FIXTURES / "profile" / "opreport.txt"
COUNTED = "Counted {} events (what) with a unit mask of 0x00 (No unit mask) count {}\n"


def rows(text, *columns):
    found = tables("profile", "-", "--by", "cpu,task,binary,symbol", input=text.encode())
    return [pick(row, *columns) for row in found["profile"]]


@pytest.mark.parametrize("path, events", public_counts("opreport"))
def test_public_reports_have_their_counts(path, events):
    assert pick(tables("info", path)["trace"][0], "format", "events") == ("opreport", events)
    assert sum(row["samples"] for row in tables("profile", path)["profile"]) == events
    assert anomalies(path) == {}


def test_columns_are_cpus_by_their_own_numbers():
    found = tables("profile", REPORT, "--by", "cpu", "--symbol", "^doCustom$")["profile"]
    assert {row["cpu"]: row["samples"] for row in found} == {0: 7293, 2: 8364, 3: 5803}
    assert pick(found[0], "period", "total_samples", "time_ns") == (8364 * 100000, None, None)


def test_columns_without_labels_are_events_or_else_numbered():
    table = "samples  %  samples  %  symbol name\n3 50.0 4 50.0 f\n"
    assert rows(COUNTED.format("A", 10) + COUNTED.format("B", 20) + table,
                "event", "cpu", "period") == [("A", None, 30), ("B", None, 80)]
    assert rows(table, "cpu", "samples", "period") == [(1, 4, None), (0, 3, None)]
    assert rows("Samples on CPU all\nSamples on CPU 5\n" + table, "cpu") == [(5,), (None,)]


@pytest.mark.parametrize("header, row, expected", [
    ("symbol name", "f(int, long) const", (None, None, "f(int, long) const")),
    ("app name symbol name", "Web Content              (no symbols)",
     ("Web Content", "Web Content", None)),
    ("image name app name symbol name", "a-name-that-overflows-its-column.so app g h",
     ("app", "a-name-that-overflows-its-column.so", "g h")),
    ("image name app name symbol name", "anon (tgid:7 range:0x1-0x2) java (no symbols)",
     ("java", "anon (tgid:7 range:0x1-0x2)", None)),
    ("linenr info image name symbol name", "(no location information)   /lib/x.so f",
     ("/lib/x.so", "x.so", "f")),
    ("linenr info app name symbol name", "a.c:3                       app                      f",
     ("app", "app", "f")),
])
@pytest.mark.parametrize("before, numbers", [
    ("samples  %", "7  9.9e-04"), ("vma  samples  %", "0804a0c0 7  100.000"),
    ("samples  cum. samples  %  cum. %", "7  9  50.0  99.0")])
def test_every_layout(before, numbers, header, row, expected):
    assert rows(f"{before}  {header}\n{numbers}  {row}\n",
                "samples", "task", "binary", "symbol") == [(7, *expected)]


def test_a_call_graph_counts_each_symbol_once():
    text = "samples  %  symbol name\n-----\n  9 90.0 caller\n5 50.0 f\n  5 100.0 f [self]\n-----\n"
    assert rows(text, "symbol", "samples") == [("f", 5)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_as_people_save_it(encoding):
    saved = ("My run\n\n" + REPORT.read_text()).replace("\n", "\r\n")
    saved = saved.replace("  ", " \N{NO-BREAK SPACE}").encode(encoding)
    assert tables("profile", "-", input=saved) == tables("profile", REPORT)


def test_damage_is_counted_or_explained():
    assert anomalies("-", input=b"samples % symbol name\n1 1.0 f\nx\n") == {"bad_line": 1}
    summary = COUNTED.format("A", 1) + "CPU_CLK_UNHALT...|\n  samples|      %|\n"
    assert "opreport -l" in run("profile", "-", input=summary.encode(), status=1).err


def test_cut_and_corrupted_reports(tmp_path):
    content, chance = REPORT.read_bytes(), random.Random(1)
    assert_survives_cuts(content, tmp_path / "cut", range(0, len(content), 131), "profile")
    for _ in range(15):
        damaged = bytearray(content)
        for _ in range(10):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        done = run("profile", "-", input=bytes(damaged), status=(0, 1))
        assert "Profile" in done.out or "error:" in done.err
