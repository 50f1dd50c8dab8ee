"""The trace.dat reader."""
import gzip
import random
import re
import shutil
import subprocess

import pytest
from support import FIXTURES, anomalies, by, public_counts, ran, run, shared, tables, tool, unzstd
from tracedat_writer import BPRINT, BPUTS, STACK, Writer

RECORDING = FIXTURES / "trace-dat" / "sched.dat"
LAYOUTS = [dict(version=version, compression=compression, order=order, long_size=long_size)
           for version, compression in [(6, "none"), (7, "none"), (7, "zlib"), (7, "zstd")]
           for order in "<>" for long_size in (4, 8)]


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "trace.dat"
        path.write_bytes(content.build() if isinstance(content, Writer) else content)
        return path
    return write


def events(path, *options):
    return tables("events", path, *options)["events"]


def times(path):
    return [event["time_ns"] for event in events(path)]


def reference_events(path):
    """(time, cpu, tid, event, fields as text), from trace-cmd."""
    report = subprocess.run([tool("trace-cmd"), "report", "-t", "-R", "-i", path], check=True,
                            capture_output=True).stdout.decode(errors="replace")
    rows = re.findall(r"(?m)^.*?-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): +(.*)$", report)
    return [(int(seconds + fraction), int(cpu), int(tid), name, text)
            for tid, cpu, seconds, fraction, name, text in rows]


def plainly(text):
    """trace-cmd pads some numbers, and prints others and any name that is not ASCII in hex."""
    text = re.sub(r"ARRAY\[(.*?)\]", lambda match: bytes.fromhex(match[1].replace(",", ""))
                  .partition(b"\0")[0].decode(errors="replace"), text)
    return re.sub(r"(?<==)0(x?)([0-9a-f]+)\b",
                  lambda match: str(int(match[2], 16 if match[1] else 10)), text)


def assert_same_as_trace_cmd(path):
    ours, theirs = events(path), reference_events(path)
    assert [(e["time_ns"], e["cpu"], e["tid"], e["event"]) for e in ours] == [t[:4] for t in theirs]
    for event, (*_, text) in zip(ours, theirs):
        if event["event"].startswith("sched_"):
            assert (" ".join(f"{name}={value}" for name, value in event["fields"].items()) ==
                    plainly(text))


def every_kind_of_record(**layout):
    w = Writer(**layout)
    w.page(0, 1000, w.switch(0, 0, 7), w.extend(2**30), w.note(5, b"x" * 200), w.discarded(10, 8),
           w.switch(1, 7, 0))
    w.page(0, 2**31, w.note(0), w.stamp(2**33), w.note(3))
    w.page(1, 1001, w.note(0, b"other", tid=9))
    return w


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: "".join(map(str, layout.values())))
def test_every_layout_gives_the_same_events(save, layout):
    path = save(every_kind_of_record(**layout))
    rows = events(path)
    assert [(row["time_ns"], row["cpu"], row["tid"]) for row in rows] == [
        (1000, 0, 0), (1001, 1, 9), (2**30 + 1005, 0, 1), (2**30 + 1016, 0, 7), (2**31, 0, 1),
        (2**33 + 3, 0, 1)]
    assert rows[2]["fields"] == {"text": "x" * 200}
    assert rows[3]["fields"] == dict(prev_comm="t7", prev_pid=7, prev_prio=120, prev_state=1,
                                     next_comm="t0", next_pid=0, next_prio=120)
    assert tables("tasks", path)["tasks"][0]["run_ns"] == 2**30 + 16
    assert not anomalies(path)


@pytest.mark.parametrize("layout", [each for each in LAYOUTS if each["compression"] != "zlib"],
                         ids=str)  # Debian's trace-cmd is built without zlib
def test_trace_cmd_reads_the_built_files_alike(save, layout):
    assert_same_as_trace_cmd(save(every_kind_of_record(**layout)))


def test_a_recording_has_the_events_of_trace_cmd():
    assert_same_as_trace_cmd(RECORDING)


@pytest.mark.parametrize("name", [
    "corpus/trace-cmd-v6/trace.dat", "corpus/trace-cmd-v7/trace.dat",
    "corpus/ftrace-tgid/trace.dat", "public/trace-dat/lisa-sched-load.dat",
    "public/trace-dat/trappy-sched.dat", "public/trace-dat/trappy-32bit-thermal.dat"])
def test_other_recordings_have_the_events_of_trace_cmd(name):
    assert_same_as_trace_cmd(shared(name))
    assert not anomalies(shared(name))


@pytest.mark.parametrize("path, count", public_counts("trace-dat"))
def test_public_files_have_their_counts(path, count):
    assert tables("info", path)["trace"][0]["events"] == count


@pytest.mark.parametrize("folder", ["ftrace-text", "ftrace-tgid"])
def test_tasks_equal_those_of_the_kernels_text(folder):
    binary, text = (by("tid", tables("tasks", shared(f"corpus/{folder}/{name}"))["tasks"])
                    for name in ("trace.dat", "trace.txt"))
    assert binary.keys() == text.keys()
    for tid, row in binary.items():
        slack = 2000 * (row["switch_ins"] + 1)  # the text rounds each time to a microsecond
        for column in row.keys() - {"pid", "ppid", "run_share"}:
            expected = row[column]
            if column.endswith("_ns") and expected is not None:
                bucket = expected // 50 if column in ("wait_p50_ns", "wait_p99_ns") else 0
                expected = pytest.approx(expected, abs=slack + bucket)
            assert text[tid][column] == expected, (tid, column)


def test_the_reported_version_7_file_is_read():
    rows = tables("tasks", FIXTURES / "trace-dat" / "version7-zstd.dat")["tasks"]
    assert {row["name"]: ran(row) for row in rows} == {"a": 10**6, "b": 2 * 10**6}


def test_a_compressed_pipe_is_read():
    info = tables("info", "-", input=gzip.compress(RECORDING.read_bytes()))["trace"][0]
    assert (info["format"], info["events"], info["cpus"]) == ("trace-dat", 4639, 4)


def test_an_absolute_stamp_takes_its_high_bits_from_the_page(save):
    w, epoch = Writer(), 1_700_000_000 * 10**9
    w.page(0, epoch, w.stamp(epoch + 5), w.note(0))
    assert times(save(w)) == [epoch + 5]


def shift(w, interpolate):
    return w.pack("QIII6Q", 1, interpolate, 1, 2, 10**9, 3 * 10**9, 100, 300, 1, 1)


@pytest.mark.parametrize("version", [6, 7])
@pytest.mark.parametrize("options, expected", [
    (lambda w: [(7, b"-500\0")], 2 * 10**9 - 500),
    (lambda w: [(1, b"0x10\0"), (7, b"7\0")], 2 * 10**9 + 16007),
    (lambda w: [(14, w.pack("IIQ", 3 << 20, 22, 0)), (7, b"1\0")], 15 * 10**8 + 1),
    (lambda w: [(12, shift(w, False))], 2 * 10**9 + 100),
    (lambda w: [(12, shift(w, True))], 2 * 10**9 + 200),
])
def test_time_options_apply(save, version, options, expected):
    w = Writer(version)
    w.options = options(w)
    w.page(0, 2 * 10**9, w.note(0))
    assert times(save(w)) == [expected]
    if shutil.which("trace-cmd"):
        assert reference_events(save(w))[0][0] == expected


@pytest.mark.parametrize("version", [6, 7])
def test_a_clock_without_a_unit_is_reported(save, version):
    w = Writer(version)
    w.clock, w.fills_clock_option = "x86-tsc", False
    w.page(0, 5, w.note(0))
    assert anomalies(save(w)) == {"unknown_clock": 1}


@pytest.mark.parametrize("long_size", [4, 8])
@pytest.mark.parametrize("missed, lost", [(12, 12), (0, None)])
def test_time_across_missed_events_is_unknown(save, long_size, missed, lost):
    w = Writer(long_size=long_size)
    w.page(0, 1000, w.switch(0, 0, 7), w.note(100, tid=7))
    w.page(0, 9000, w.switch(0, 7, 0), missed=missed)
    assert tables("info", save(w))["trace"][0]["lost_events"] == lost
    task, = tables("tasks", save(w))["tasks"]
    assert (task["run_ns"], task["unknown_ns"]) == (100, 7900)


@pytest.mark.parametrize("version", [6, 7])
def test_a_switch_in_two_instances_takes_effect_once(save, version):
    w = Writer(version)
    w.page(0, 1000, w.switch(0, 0, 7), w.switch(100, 7, 0))
    w.page(0, 1001, w.switch(0, 0, 7), w.switch(100, 7, 0), instance="second")
    assert [row["fields"].get("instance") for row in events(save(w))] == [None, "second"] * 2
    task, = tables("tasks", save(w))["tasks"]
    assert (task["run_ns"], task["switch_ins"]) == (100, 1)


def test_saved_names_give_way_to_those_in_events(save):
    w = Writer()
    w.names = b"5 Web Content\n7 stale\n"
    w.page(0, 1000, w.note(0, tid=5), w.switch(1, 5, 7), w.note(1, tid=7))
    assert [row["name"] for row in events(save(w))] == ["Web Content", "t5", "t7"]


@pytest.mark.parametrize("order, long_size", [("<", 8), (">", 4)])
def test_addresses_become_messages_strings_and_symbols(save, order, long_size):
    w = Writer(7, order, long_size, "zlib")
    w.symbols = b"1000 T schedule\n2000 t helper\t[module]\n"
    w.strings = b'0x50 : "%s|%-4d|%#06lx|%llu|%c%hd|%pS|%.*s%%\\n"\n0x60 : "say \\"hi\\""\n'
    arguments = (b"ab\0\0" + w.pack("iLQ", -7, 255, 2**40) + b"z\0" + w.pack("hLi", -2, 0x2010, 2) +
                 b"xyz\0")
    w.page(0, 1, w.event(0, BPRINT, 1, w.pack("LL", 0x1004, 0x50) + arguments),
           w.event(0, BPUTS, 1, w.pack("LL", 0x10, 0x60)),
           w.event(0, STACK, 1, w.pack("3L", 2, 0x2001, 0x1001)),
           w.event(0, BPRINT, 1, w.pack("LL", 0x1004, 0x50) + b"ab\0\0"))
    message, string, stack, short = (row["fields"] for row in events(save(w)))
    assert message["ip"] == "schedule"
    assert message["buf"] == f"ab|-7  |0x00ff|{2**40}|z-2|helper+0x10|xy%\n"
    assert string == {"ip": 0x10, "str": 'say "hi"'}
    assert stack["caller"] == ["helper", "schedule"]
    assert isinstance(short["buf"], list)


def test_an_event_without_a_format_is_counted(save):
    w = Writer()
    w.page(0, 1, w.event(0, 999, 1, b""), w.note(1))
    assert [row["event"] for row in events(save(w))] == ["tracepoint-999", "note"]
    assert anomalies(save(w)) == {"missing_format": 1}


def test_a_damaged_page_loses_only_its_own_rest(save):
    w = Writer()
    w.page(0, 10, w.note(0), w.header(0, 1) + w.pack("I", 5000), w.note(1))
    w.page(0, 20, w.note(0))
    assert times(save(w)) == [10, 20]
    assert anomalies(save(w)) == {"bad_packet": 1}


def test_a_damaged_chunk_loses_only_its_own_pages(save):
    w = Writer(7, compression="zlib")
    for time in (10, 20, 30):
        w.page(0, time, w.note(0))
    chunk = w.chunk(w.instances[""][0][1])
    path = save(w.build().replace(chunk, chunk[:-1] + bytes([chunk[-1] ^ 1])))
    assert times(path) == [10, 30]
    assert anomalies(path) == {"bad_packet": 1}


def test_a_cut_file_keeps_its_cpu_numbers_when_one_had_no_events(save):
    w = Writer(7, compression="zlib")
    w.page(1, 10, w.note(0))
    path = save(w.build()[:-20])
    assert [row["cpu"] for row in events(path)] == [1]
    assert anomalies(path) == {"truncated": 1}


@pytest.mark.parametrize("name", ["sched.dat", "sched-v6.dat.zst"])
def test_a_cut_recording_gives_its_intact_events_or_is_refused(save, name):
    whole = unzstd(RECORDING.with_name(name))
    known = {str((row["time_ns"], row["cpu"], row["fields"])) for row in events(RECORDING)}
    counts = []
    for size in [11, 20, 300, *range(5000, len(whole) - 5000, len(whole) // 7)]:
        done = run("info", save(whole[:size]), status=(0, 1))
        assert "ends" in done.err
        if done.returncode == 0:
            rows = events(save(whole[:size]))
            assert all(str((row["time_ns"], row["cpu"], row["fields"])) in known for row in rows)
            counts.append(len(rows))
    assert counts == sorted(counts) and counts[-1] > 2500


@pytest.mark.parametrize("version", [6, 7])
def test_a_corrupted_file_is_read_or_refused_once(save, version):
    whole = every_kind_of_record(version=version, page_size=512).build()
    chance = random.Random(version)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(12):
            data[chance.randrange(10, len(data))] = chance.choice([0, 1, 0x7f, 0xff])
        done = run("events", save(data), status=(0, 1))
        assert done.err.count("error:") == done.returncode


@pytest.mark.parametrize("old, new, message", [
    (b"tracing7", b"tracing8", "version '8'"), (b"none\0", b"lzma\0", "compressed with 'lzma'")])
def test_what_we_cannot_read_is_named(save, old, new, message):
    path = save(every_kind_of_record(version=7).build().replace(old, new))
    assert message in run("info", path, status=1).err
