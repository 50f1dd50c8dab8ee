"""The `tstamp,entry` CSV."""

import pytest
from support import FIXTURES, anomalies, assert_survives_cuts, pick, run, tables, unzstd

LOOPS = FIXTURES / "kvm-io.csv.zst"


def events(content):
    content = content.encode() if isinstance(content, str) else content
    return [pick(row, "time_ns", "event") for row in tables("events", "-", input=content)["events"]]


@pytest.mark.parametrize("content", [
    "tstamp,entry\n1523.000125,kvm_exit\n",
    "\ufefftstamp,entry\r\n1523.000125000,kvm:kvm_exit",
    "Run 1\n\n;;\nTSTAMP;Entry\n 1523,000125 ; kvm_exit \n;;\n",
    'sep=,\n"tstamp","entry"\n"1,523.000125","kvm_exit"\ntstamp,entry\n',
    "entry;tstamp\nkvm_exit;1.523,000125\n",
    "tstamp;entry\n1\u202f523,000125;kvm_exit\n",
    ",tstamp,entry\n0,1.523000125E+03,kvm_exit\n",
    "tstamp\tentry\r\n1523.000125\tkvm_exit\r\n".encode("utf-16"),
], ids=range(8))
def test_every_way_to_save_it_gives_the_same_event(content):
    assert events(content) == [(1_523_000_125_000, "kvm_exit")]


def test_wall_clock_times_keep_every_nanosecond():
    trace = b"tstamp,entry\n1700000000.000000001,a_entry\n1700000000.000000051,a_exit\n"
    (row,) = tables("latency", "-", input=trace)["latency"]
    assert pick(row, "name", "total_ns", "max_at_ns", "max_tid") == ("a", 50, 17 * 10**17 + 1, None)


def test_rows_stay_in_file_order_and_a_step_is_never_negative():
    trace = b"tstamp,entry\n2,a\n1,b\n"
    assert events(trace) == [(2 * 10**9, "a"), (10**9, "b")]
    assert anomalies("-", input=trace) == {"time_backwards": 1}
    assert tables("latency", "-", "--pair", "a,b", input=trace)["latency"][0]["min_ns"] == 0


@pytest.mark.parametrize("row",
                         ["n/a,a", "-1,a", "1.5,", "1,5,a", "1.2.3,a", '"1,2.5",a', "1e99,a"])
def test_a_bad_row_is_skipped_with_its_line(row):
    done = run("events", "-", input=f"tstamp,entry\n1,good\n{row}\n".encode())
    assert "line 3" in done.err and len(done.out.splitlines()) == 2
    assert "line 2" in run("info", "-", input=f"tstamp,entry\n{row}\n".encode(), status=1).err


def test_all_rows_are_one_key_so_a_sequence_finds_the_loops_of_delta_processor():
    chain = "kvm_exit,sys_exit_ppoll,sys_enter_pread64,sys_exit_pread64"
    steps = tables("latency", LOOPS, "--sequence", chain)["latency"]
    assert [pick(step, "count", "mean_ns", "stddev_ns") for step in steps] == [
        (132, 2_125_379, 1_993_022), (132, 270_644, 555_286), (132, 2_014_008, 1_750_073)]


def test_calls_of_different_threads_may_interleave():
    trace = (b"tstamp,entry\n1,sys_enter_ppoll\n2,sys_enter_pread64\n3,sys_exit_ppoll\n"
             b"5,sys_exit_pread64\n")
    assert [pick(row, "kind", "name", "total_ns") for row in
            tables("latency", "-", input=trace)["latency"]] == [
        ("syscall", "pread64", 3 * 10**9), ("syscall", "ppoll", 2 * 10**9)]


def test_a_cut_file_gives_its_intact_part(tmp_path):
    assert_survives_cuts(unzstd(LOOPS), tmp_path / "cut.csv", range(0, 400, 13), "latency")
