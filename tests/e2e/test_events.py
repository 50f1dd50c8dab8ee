"""The `events` command."""
import csv
import io

from support import FIXTURES, run, tables
from tracedat_writer import STACK, Writer

TRACE = FIXTURES / "trace-dat" / "sched.dat"


def events(*options):
    return tables("events", TRACE, *options)["events"]


def test_every_event_is_listed_in_time_order():
    times = [row["time_ns"] for row in events()]
    assert len(times) == 4639 and times == sorted(times)


def test_filters_choose_among_the_same_rows():
    rows = events()
    start = rows[0]["time_ns"]
    chosen = [row for row in rows if row["cpu"] == 2 and row["name"] == "audio" and
              row["event"] in ("sched_switch", "sched_stat_runtime") and
              start + 10**8 <= row["time_ns"] <= start + 3 * 10**8]
    assert chosen and chosen == events("--cpu", "2", "--task", "^audio$", "--from", "100ms", "--to",
                                       "300ms", "--event", "switch", "--event", "runtime$")


def test_an_event_may_be_named_with_its_subsystem():
    assert {row["event"] for row in events("--event", "^sched:sched_wakeup")} == {
        "sched_wakeup", "sched_wakeup_new"}
    assert "--event" in run("events", TRACE, "--event", "irq:sched_switch").err
    run("events", TRACE, "--event", "(", status=2)


def test_a_switch_is_listed_under_the_name_that_it_gives_its_task():
    rows = [row for row in events("--event", "sched_switch") if row["tid"]]
    assert rows and all(row["name"] == row["fields"]["prev_comm"] for row in rows)


def test_top_stops_before_the_damage_further_on(tmp_path):
    cut = tmp_path / "cut.txt"
    line = "a 1 [000] 1.000001: irq:softirq_entry: vec=1 [action=TIMER]\n"
    cut.write_text(line * 100_000 + "?\n")
    assert run("events", cut, "--top", "2", "--strict", "--format", "csv").out.count("\n") == 3
    run("events", cut, "--event", "none", "--strict", status=1)


def test_fields_are_an_object_in_json_and_text_elsewhere(tmp_path):
    w, path = Writer(), tmp_path / "trace.dat"
    w.page(0, 1, w.note(0, b'a "b"\x1b[2J'), w.event(0, STACK, 1, w.pack("3L", 2, 16, 2**64 - 1)))
    path.write_bytes(w.build())
    assert [row["fields"] for row in tables("events", path)["events"]] == [
        {"text": 'a "b"\x1b[2J'}, {"size": 2, "caller": [16, 2**64 - 1]}]
    rows = csv.DictReader(io.StringIO(run("events", path, "--format", "csv").out))
    assert [row["fields"] for row in rows] == [
        'text="a \\"b\\"\x1b[2J"', "size=2 caller=[0x10, 0xffffffffffffffff]"]
    text = run("events", path).out
    assert "caller=[0x10, " in text and "\x1b" not in text
