"""--map, and the map beside a trace."""
import gzip
import os
import shutil

import pytest
from support import FIXTURES, run, tables

TRACE = FIXTURES / "trace-dat" / "version7-zstd.dat"  # tids 821 and 822, named a and b


def names(*options, trace=TRACE):
    return {row["tid"]: row["name"] for row in tables("tasks", trace, *options)["tasks"]}


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "map.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write


@pytest.mark.parametrize("content", [
    "821,web.05.vcpu0",
    "821,first\n821,web.05.vcpu0\n5001000,other\n",
    "821,x,vcpu0,x,x,5,web\n",
    "tid,instance,type,uuid,chain type,chain,name\r\n821,,vcpu0,,,5.0,web,,\r\n",
    "Threads, May 2024\n\n;;\nTID;Name\n 821 ; web.05.vcpu0 \n",
    "2024\nsep\n821\tweb.05.vcpu0\r",
    "sep=|\n8.2100E+02|web.05.vcpu0\n",
    '\ufeff"tid","name"\n"821","web.05.vcpu0"\n"5,001,000","two\nlines, ""quoted"""\n',
    ",,\n,tid,name\n,821.00,web.05.vcpu0\n",
    "name,pid,tid,run_ns\nweb.05.vcpu0,822,821,9\n",
    "tid\tname\r\n821\tweb.05.vcpu0\r\n".encode("utf-16"),
    gzip.compress(b"821,web.05.vcpu0\n", mtime=0),
], ids=range(12))
def test_every_way_to_save_a_map_gives_the_same_name(save, content):
    done = run("tasks", TRACE, "--map", save(content))
    assert not done.err.count("map.csv")
    assert names("--map", save(content)) == {821: "web.05.vcpu0", 822: "b"}


def test_a_quoted_name_keeps_its_separators_and_quotes(save):
    assert names("--map", save('821,"a,b;""c"""\n'))[821] == 'a,b;"c"'


@pytest.mark.parametrize("content, message", [
    ("821,a\n8.2E+02,b\n", "line 2: '8.2E+02' is not a tid"),
    ("821,a,b\n", "line 1: the row has 3 cells"),
    ("821,x,vcpu0,x,x,five,web\n", "chain id 'five'"),
    ('821,a\n822,"b\n823,c\n', "line 2: a quote is never closed"),
    ("web,821\n", "no row has a tid"),
])
def test_a_map_that_cannot_be_meant_so_is_refused(save, content, message):
    assert message in run("tasks", TRACE, "--map", save(content), status=1).err


def test_a_row_without_a_tid_is_skipped_with_a_warning(save):
    assert "line 2" in run("tasks", TRACE, "--map", save("821,x\nB22,y\n")).err
    assert "line 1" in run("tasks", TRACE, "--map", save("#N/A,x\n822,y\n")).err
    assert "names no task" in run("tasks", TRACE, "--map", save("")).err


def test_filters_and_merging_see_the_mapped_name(save):
    path = save("821,vm\n822,vm\n")
    row, = tables("tasks", TRACE, "--map", path, "--task", "^vm$", "--by-name")["tasks"]
    assert row["run_ns"] - row["run_edge_ns"] == 3_000_000


def test_a_map_beside_the_trace_is_used_unless_another_is_given(tmp_path):
    trace = shutil.copy(TRACE, tmp_path / "run.dat")
    (tmp_path / "run.dat.map.csv").write_text("821,beside\n")
    assert names(trace=trace)[821] == "beside"
    assert "run.dat.map.csv" in run("tasks", trace).err
    assert names("--map", os.devnull, trace=trace)[821] == "a"


def test_a_pipe_beside_the_trace_is_not_waited_for(tmp_path):
    trace = shutil.copy(TRACE, tmp_path / "run.dat")
    os.mkfifo(tmp_path / "run.dat.map.csv")
    assert "not a regular file" in run("tasks", trace, status=1).err
