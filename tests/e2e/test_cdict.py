"""Reading cdict files, and `export --as cdict`."""
import csv
import io
import struct
import zlib

import msgpack
import pytest
from support import FIXTURES, run, shared, tables, unzstd

COLUMNS = "event cpu usecs pid task_name duration next_pid next_comm".split()
SWITCH, SLEEP = "sched__sched_switch", "sched__sched_stat_sleep"
ROWS = [(SWITCH, 0, 100, 7, "a", 60, 8, "b"),
        (SLEEP, 1, 150, 7, "a", 50, 0, None),
        ("kvm_exit", 2, 200, 9, "vcpu", 30, None, 12),
        (SWITCH, 0, 2**33, 8, "b", 2**32, 7, "a"),
        (SWITCH, 0, 2**33 + 40, 7, "a", 40, 0, "swapper/0")]


def columns_of(rows):
    return {name: [row[i] for row in rows] for i, name in enumerate(COLUMNS)}


def marshal(value, interned):
    if isinstance(value, dict):
        return b"{" + b"".join(marshal(x, interned) for pair in value.items() for x in pair) + b"0"
    if isinstance(value, list):
        return b"[" + struct.pack("<I", len(value)) + b"".join(marshal(x, interned) for x in value)
    if value is None:
        return b"N"
    if isinstance(value, str) and value in interned:
        return b"R" + struct.pack("<I", interned.index(value))
    if isinstance(value, str):
        interned.append(value)
        return b"t" + struct.pack("<I", len(value)) + value.encode()
    if value >= 2**40:
        return b"l" + struct.pack("<i3H", 3, *(value >> shift & 0x7fff for shift in (0, 15, 30)))
    return b"i" + struct.pack("<i", value) if value < 2**31 else b"I" + struct.pack("<q", value)


@pytest.fixture
def save(tmp_path):
    def write(content, name="run.cdict"):
        if isinstance(content, dict):
            content = zlib.compress(msgpack.packb(content))
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return write


def listed(path):
    return [(row["event"], row["cpu"], row["time_ns"] // 1000, *row["fields"].values())
            for row in tables("events", path)["events"]]


def as_listed(rows):
    return [(row[0].removeprefix("sched__"), *row[1:]) for row in rows]


@pytest.fixture
def export(tmp_path):
    def rows(trace, *options):
        run("export", trace, "--as", "cdict", "-o", tmp_path / "out.cdict", *options)
        columns = msgpack.unpackb(zlib.decompress((tmp_path / "out.cdict").read_bytes()),
                                  unicode_errors="replace")
        return list(zip(*(columns[name] for name in COLUMNS), strict=True))
    return rows


def test_every_cell_is_read_as_it_is(save):
    assert listed(save(columns_of(ROWS))) == as_listed(ROWS)


def test_keys_may_be_bin_in_any_order_and_among_others(save):
    columns = {name.encode(): [cell.encode() if isinstance(cell, str) else cell for cell in cells]
               for name, cells in reversed(columns_of(ROWS).items())}
    assert listed(save({**columns, "version": 2, "extra": [1]})) == as_listed(ROWS)


def test_run_time_is_the_sum_of_durations_and_waits_are_unknown(save):
    rows = {row["name"]: row for row in tables("tasks", save(columns_of(ROWS)))["tasks"]}
    assert (rows["a"]["run_ns"], rows["b"]["run_ns"]) == (100_000, 2**32 * 1000)
    assert rows["a"]["wait_ns"] is None


def test_a_vcpu_is_named_by_its_kvm_rows(save):
    assert tables("events", save(columns_of(ROWS)), "--event", "kvm")["events"][0]["name"] == "vcpu"


def test_the_old_format_is_converted(save):
    def runtime(cpu, usecs):
        return ("sched__sched_stat_runtime", cpu, 0, 7, "a", usecs, None, None)

    rows = [runtime(0, 5), (SWITCH, 0, 10, 7, "a", 0, 8, "b"), runtime(0, 3), runtime(1, 50),
            runtime(0, 4), (SWITCH, 0, 2**33, 8, "b", 0, 0, "idle"), runtime(0, 9),
            (SWITCH, 0, 2**41, 0, "idle", 0, 7, "a"), (SLEEP, 0, 2**41, 7, "a", 6, None, None)]
    assert listed(save(zlib.compress(marshal(columns_of(rows), [])))) == as_listed([
        (SWITCH, 0, 10, 7, "a", 0, 8, "b"), (SWITCH, 0, 2**33, 8, "b", 7, 0, "idle"),
        (SWITCH, 0, 2**41, 0, "idle", 0, 7, "a"), (SLEEP, 0, 2**41, 7, "a", 6, 0, 0)])


def test_columns_larger_than_memory_holds_survive_a_round_trip(save, export):
    rows = [(SWITCH, i % 4, i * 1000, 1 + i % 300, f"t{i % 300}", i % 900, 1, "t0")
            for i in range(70_000)]
    assert export(save(columns_of(rows))) == rows


def test_an_empty_cdict_has_no_events(save):
    assert tables("info", save(columns_of([])))["trace"][0]["events"] == 0


@pytest.mark.parametrize("change, message", [
    (lambda c: c.pop("cpu"), "no column cpu"), (lambda c: c["pid"].pop(), "column pid has 4 rows"),
    (lambda c: c.update(pid=3), "not a list"), (lambda c: c.update(pid=[[1]] * 5), "holds a list")])
def test_a_malformed_cdict_is_refused(save, change, message):
    columns = columns_of(ROWS)
    change(columns)
    assert message in run("info", save(columns), status=1).err


def test_a_file_that_unpacks_to_absurdly_many_rows_is_refused(save):
    assert "2000000 rows" in run("info", save({"event": [None] * 2_000_000}), status=1).err


def test_a_row_without_a_time_or_a_duration_is_counted(save):
    path = save(columns_of([*ROWS, (SWITCH, 0, None, 7, "a", 1, 0, ""),
                            (SWITCH, 0, 2**34, 7, "a", -1, 0, "")]))
    assert {row["kind"] for row in tables("info", path)["anomalies"] if row["count"]} == {
        "bad_record", "bad_payload"}


@pytest.mark.parametrize("name", ["old.cdict", "bin.cdict"])
def test_a_cut_file_gives_its_whole_rows_or_is_refused(save, name):
    whole = (FIXTURES / "cdict" / name).read_bytes()
    rows, answers = listed(save(whole)), 0
    for size in [*range(200, len(whole), 900), len(whole) - 40, len(whole) - 1]:
        done = run("info", save(whole[:size]), status=(0, 1))
        assert (done.returncode, "cut short" in done.err) in [(0, False), (1, True)]
        if done.returncode == 0:
            part = listed(save(whole[:size]))
            assert "end early" in done.err and part == rows[:len(part)]
            answers += 1
    assert answers >= 2


def test_a_wrong_checksum_is_refused(save):
    whole = (FIXTURES / "cdict" / "bin.cdict").read_bytes()
    assert "damaged" in run("info", save(whole[:-1] + bytes([whole[-1] ^ 1])), status=1).err


def line(usecs, tid, event, fields, cpu=0):
    return f"{'t%d' % tid:>16} {tid:5} [{cpu:03}] 5.{usecs:06}900: {event}: {fields}\n"


def switch(usecs, prev, following, cpu=0):
    return line(usecs, prev, "sched:sched_switch",
                f"prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state=S ==> "
                f"next_comm=t{following} next_pid={following} next_prio=120", cpu)


def runtime_line(usecs, tid, ns, cpu=0):
    return line(usecs, tid, "sched:sched_stat_runtime",
                f"comm=t{tid} pid={tid} runtime={ns} [ns]", cpu)


def test_run_time_is_summed_by_thread_whichever_cpu_reports_it(save, export):
    text = (runtime_line(1, 7, 9000) + switch(2, 7, 8) + runtime_line(3, 8, 1600, cpu=1) +
            runtime_line(4, 8, 1600) + switch(50, 8, 7) + switch(60, 7, 0))
    assert export(save(text.encode(), "perf.txt")) == [
        (SWITCH, 0, 0, 8, "t8", 3, 7, "t7"), (SWITCH, 0, 10, 7, "t7", 0, 0, "t0")]


def test_without_runtime_events_durations_go_from_switch_to_switch(save, export):
    text = (switch(2, 7, 8) + switch(50, 8, 0) + switch(60, 0, 7) + switch(70, 9, 8) +
            switch(75, 8, 0))
    assert [row[3:6] for row in export(save(text.encode(), "perf.txt"))] == [
        (8, "t8", 48), (0, "t0", 0), (8, "t8", 5)]


def test_kvm_rows_count_from_the_first_kvm_event_and_have_codes(save, export):
    text = "".join(line(usecs, 9, "kvm:kvm_entry", "vcpu 0") +
                   line(usecs + 4, 9, "kvm:kvm_exit", f"reason {reason} rip 0x1 info 0 0")
                   for usecs, reason in [(10, "MSR_WRITE"), (20, "msr")])
    assert export(save(text.encode(), "perf.txt")) == [
        ("kvm_exit", 0, 4, 9, "t9", 4, None, 32), ("kvm_entry", 0, 10, 9, "t9", 6, None, None),
        ("kvm_exit", 0, 14, 9, "t9", 4, None, 124)]


def test_filters_and_the_map_apply(save, export):
    names = save(b"8,mapped\n", "map.csv")
    options = ["--map", names, "--task", "^a$", "--cpu", "0", "--to", "1s"]
    assert export(save(columns_of(ROWS)), *options) == [(SWITCH, 0, 0, 7, "a", 60, 8, "mapped")]


@pytest.mark.parametrize("trace, names, expected", [
    ("compat/cases/perfwhiz/capture-perf-data/sched.data", None,
     "capture-perf-data/expected/perf.cdict.csv"),
    ("compat/cases/perfwhiz/capture-text/perf.txt", "capture-text/vms.csv",
     "capture-text/expected/out/run1.cdict.csv"),
    ("corpus/sched-a/perf.data", None, "sched-capture/expected/a.cdict.csv"),
    # These rows lack the run time in samples taken inside a guest, as perf script's text does.
    ("corpus/kvm-a/expected/script-ns.txt.zst", "kvm-amd/tidmap.csv",
     "kvm-amd/expected/vm.cdict.csv.gz")])
def test_exports_have_the_rows_that_perfcap_must_write(export, trace, names, expected):
    cases = shared("compat/cases/perfwhiz")
    text = unzstd(cases / expected).decode(errors="replace")
    rows = export(shared(trace), *(["--map", cases / names] if names else []))
    assert [["" if cell is None else str(cell) for cell in row] for row in rows] == list(
        csv.reader(io.StringIO(text)))[1:]


def test_run_time_accounted_inside_a_guest_counts(export):
    trace = shared("corpus/kvm-a/perf.data")
    vcpu, = tables("tasks", trace, "--task", "356")["tasks"]
    exported = sum(row[5] for row in export(trace) if row[0] == SWITCH and row[3] == 356)
    assert exported == pytest.approx(vcpu["accounted_ns"] / 1000, abs=vcpu["switch_ins"])


def test_a_failed_export_leaves_the_earlier_file(save):
    earlier = save(b"earlier", "out.cdict")
    trace = save(line(1, 7, "irq:softirq_entry", "vec=1 [action=TIMER]").encode(), "perf.txt")
    assert "scheduler or KVM" in run("export", trace, "--as", "cdict", "-o", earlier, status=1).err
    assert earlier.read_bytes() == b"earlier"


def test_export_needs_a_format_and_a_place_that_is_no_input(save):
    path = save(columns_of(ROWS))
    assert "--as" in run("export", path, "-o", "out", status=2).err
    assert "-o" in run("export", path, "--as", "cdict", status=2).err
    run("export", path, "--as", "cdict", "-o", path, status=2)
    assert listed(path) == as_listed(ROWS)
