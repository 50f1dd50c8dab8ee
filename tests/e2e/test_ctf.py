"""The CTF reader: its type system, its framing, its tracers, and damage."""
import json
import random
import re
import resource
import struct
import subprocess

import pytest
from ctf_writer import (SCHED_EVENTS, Bits, Lttng, bare_json, bare_tsdl, json_int, json_sequence,
                        json_struct, mark, packetise, switch, waking, write_trace)
from support import by, lttng_fixture, public_counts, run, shared, tables, tool

BOTH_ORDERS = pytest.mark.parametrize("order", ["le", "be"])


def events(trace):
    return tables("events", trace)["events"]


def times(trace):
    return [event["time_ns"] for event in events(trace)]


def fields(tmp_path, metadata, data):
    (event,) = events(write_trace(tmp_path / "trace", metadata, stream=data))
    return event["fields"]


def summary(trace):
    """The number of events, and the anomalies."""
    info = tables("info", trace)
    return info["trace"][0]["events"], {row["kind"]: row["count"] for row in info["anomalies"]}


def tasks(trace):
    return by("tid", tables("tasks", trace)["tasks"])


def refusal(trace):
    return run("info", trace, status=1).err


# The type system


@BOTH_ORDERS
def test_integers_of_any_width_are_read_at_any_bit(tmp_path, order):
    chance, out, declared, expected = random.Random(1), Bits(order), "", {}
    for i, size in enumerate(chance.sample(range(1, 65), 64) * 2):
        signed, align = chance.randrange(2), chance.choice([1, 1, 1, 4, 8, 32])
        expected[f"f{i}"] = chance.getrandbits(size) - (signed << size - 1)
        declared += f"integer {{ size = {size}; align = {align}; signed = {signed}; }} f{i};"
        out.put(expected[f"f{i}"], size, align)
    assert fields(tmp_path, bare_tsdl(declared, order), out.bytes()) == expected


def test_tsdl_declarations_and_compound_types(tmp_path):
    before = """
        env { pairs = 2; };
        typealias integer { size = 16; byte_order = network; } := unsigned short;
        typedef u8 pair[env.pairs];  // a comment
        enum kind : u8 { none, "_one" = 0x2, many = 03 ... 9, };
        variant choice { struct {} none; i8 _one; string many; };
        struct point { i8 x, y; } align(32);"""
    declared = """
        unsigned short _port; pair grid[2]; struct point at;
        struct { u8 _n; } head; enum kind tag;
        struct { variant choice <event.fields.tag> v; u8 list[head._n]; } inner[2];
        char label[4]; char rest[head._n];
        floating_point { exp_dig = 8; mant_dig = 24; } single;
        floating_point { exp_dig = 11; mant_dig = 53; byte_order = be; } twice;"""
    data = (b"\x01\x02" b"\1\2\3\4" b"..\xff\x05" b"\x02" b"\x04" b"a\0\7\x08" b"\0\x09\x0a"
            b"ok\0x" b"hi" + struct.pack("<f", -1.5) + struct.pack(">d", 1e300))
    assert fields(tmp_path, bare_tsdl(declared, before=before), data) == {
        "port": 258, "grid": [[1, 2], [3, 4]], "at": {"x": -1, "y": 5}, "head": {"n": 2}, "tag": 4,
        "inner": [{"v": "a", "list": [7, 8]}, {"v": "", "list": [9, 10]}],
        "label": "ok", "rest": "hi", "single": -1.5, "twice": 1e300}


def test_ctf2_field_classes(tmp_path):
    def optional(selector):
        return {"type": "optional", "field-class": "u8",
                "selector-field-location": {"path": [selector]}}

    def option(value, **members):
        return {"selector-field-ranges": [[value, value]], "field-class": json_struct(**members)}

    metadata = bare_json(
        yes=json_int(1, "boolean"), no=json_int(1, "boolean"),
        reversed=json_int(6, "bit-array", bit_order="last-to-first"),
        present=optional("yes"), absent=optional("no"),
        big={"type": "variable-length-unsigned-integer"},
        negative={"type": "variable-length-signed-integer"},
        either={"type": "variant", "selector-field-location": {"path": ["negative"]},
                "options": [option(7, n="u8"), option(-2, pad="u8", n="u8")]},
        nested=json_struct(blob={"type": "dynamic-length-blob",
                                 "length-field-location": {"path": [None, "either", "n"]}}),
        wide={"type": "null-terminated-string", "encoding": "utf-16be"},
        wider={"type": "static-length-string", "length": 8, "encoding": "utf-32le"},
        half=json_int(16, "floating-point-number"), huge=json_int(128))
    data = (b"\x05" b"\x2a" b"\xe5\x8e\x26" b"\x7e" b"\0\2" b"\xab\xcd"
            + "é🙂\0".encode("utf-16be") + "日\0".encode("utf-32le") + struct.pack("<e", 0.75)
            + bytes(16))
    assert fields(tmp_path, metadata, data) == {
        "yes": True, "no": False, "reversed": 32, "present": 42, "absent": None, "big": 624485,
        "negative": -2, "either": {"pad": 0, "n": 2}, "nested": {"blob": [0xAB, 0xCD]},
        "wide": "é🙂", "wider": "日", "half": 0.75, "huge": None}


def test_packet_context_is_listed_and_can_hold_a_length(tmp_path):
    metadata = bare_tsdl("u8 list[stream.packet.context.n]; u8 n;",
                         before="stream { packet.context := struct { u8 cpu_id; u8 n; }; };")
    (event,) = events(write_trace(tmp_path, metadata, stream=b"\3\2\7\x08\x09"))
    assert (event["cpu"], event["time_ns"]) == (3, None)
    assert event["fields"] == {"packet.n": 2, "list": [7, 8], "n": 9}


def test_event_larger_than_a_window_is_read_whole(tmp_path):
    trace = write_trace(tmp_path, bare_tsdl("string s;"), stream=b"a\0" + b"x" * 300000 + b"\0b\0")
    assert [len(event["fields"]["s"]) for event in events(trace)] == [1, 300000, 1]


# Metadata, time and streams


@pytest.mark.parametrize("save", [
    lambda text: packetise(text, "le"), lambda text: packetise(text, "be"),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16"),
])
def test_metadata_is_read_however_it_was_saved(tmp_path, save):
    tracer = Lttng()
    write_trace(tmp_path / "kernel", save(tracer.metadata), s=tracer.packet([mark(5)]))
    assert times(tmp_path) == times(tmp_path / "kernel/metadata") == [5]


@BOTH_ORDERS
def test_compact_times_wrap_and_extended_headers_reset_them(tmp_path, order):
    tracer, wrap = Lttng(order), 1 << 27
    written = [wrap - 2, wrap + 1, 2 * wrap, 9 * wrap, 9 * wrap + 3]
    packet = tracer.packet([*map(mark, written), (10 * wrap, 1000, [b"end\0"])])
    trace = write_trace(tmp_path, tracer.metadata, s=packet)
    assert times(trace) == [*written, 10 * wrap]
    assert tables("info", trace)["trace"][0]["last_ns"] == 10 * wrap


def test_clock_is_scaled_in_integers(tmp_path):
    tracer = Lttng(clock="freq = 2400000001; offset_s = 1700000000; offset = -7;")
    cycles = [10, 2**40 + 1, 2**62 + 12345]
    trace = write_trace(tmp_path, tracer.metadata, s=tracer.packet([*map(mark, cycles)]))
    assert times(trace) == [1700000000 * 10**9 + (n - 7) * 10**9 // 2400000001 for n in cycles]


def test_backward_step_is_counted_and_read(tmp_path):
    tracer = Lttng()
    trace = write_trace(tmp_path, tracer.metadata, s=tracer.packet([mark(9), mark(4), mark(10)]))
    assert summary(trace) == (3, {"time_backwards": 1})


def test_traces_of_a_folder_merge_and_ties_go_by_file_name(tmp_path):
    one, other = Lttng(), Lttng("be", clock="offset = 2;", uuid=bytes(16))
    write_trace(tmp_path / "x", one.metadata, b=one.packet([mark(5, 2), mark(7, 5)], cpu=0),
                a=one.packet([mark(5, 0), mark(5, 1)], cpu=1))
    write_trace(tmp_path / "y/z", other.metadata, a=other.packet([mark(3, 3), mark(4, 4)]))
    assert [event["fields"]["n"] for event in events(tmp_path)] == [0, 1, 2, 3, 4, 5]


def test_rotated_files_and_overlapping_snapshots_are_one_stream(tmp_path):
    tracer = Lttng()
    packets = [tracer.packet([mark(10 * i), mark(10 * i + 5)], sequence=i, discarded=4)
               for i in range(3, 7)]
    write_trace(tmp_path / "late", tracer.metadata, c_0_0=packets[3], c_0_1=packets[1] + packets[2])
    write_trace(tmp_path / "old", tracer.metadata, c_0=packets[0] + packets[1])
    assert times(tmp_path) == list(range(30, 70, 5))
    assert summary(tmp_path) == (8, {})


def test_many_streams_and_files_need_few_descriptors(tmp_path):
    tracer = Lttng()
    streams = {f"c_{cpu}_{i}": tracer.packet([mark(1000 * i + cpu)], cpu, sequence=i, padding=0)
               for cpu in range(256) for i in range(4)}
    write_trace(tmp_path, tracer.metadata, **streams)
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, before[1]))
    try:
        assert summary(tmp_path) == (1024, {})
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


# What the tracers mean


def test_contexts_give_names_and_pids(tmp_path):
    tracer = Lttng(context="i32 _pid; i32 _tid; char _procname[16];")
    packet = tracer.packet([
        (1, 0, [0, 0, "idle", *switch(1, 0, 7)[2]]),
        (2, 1, [5, 7, "t7", *waking(2, 9)[2]]),
        (3, 2, [5, 7, "renamed", 0])])
    trace = write_trace(tmp_path, tracer.metadata, s=packet)
    assert (tasks(trace)[7]["pid"], tasks(trace)[7]["name"]) == (5, "renamed")
    assert events(trace)[1]["fields"] == {
        "pid": 5, "context.tid": 7, "procname": "t7",
        "comm": "t9", "tid": 9, "prio": 20, "target_cpu": 0}


@pytest.mark.parametrize("state, value, column", [
    ("i64", 2, "blocked_ns"), ("i64", 1026, "sleep_ns"), ("i64", 4096, "preempt_wait_ns"),
    ("enum : i64 { TASK_INTERRUPTIBLE = 2, TASK_UNINTERRUPTIBLE = 4 }", 2, "sleep_ns"),
    ("enum : i64 { TASK_INTERRUPTIBLE = 2, TASK_UNINTERRUPTIBLE = 4 }", 4, "blocked_ns"),
])
def test_prev_state_goes_by_the_enumeration_if_there_is_one(tmp_path, state, value, column):
    tracer = Lttng(state=state)
    packet = tracer.packet([switch(10, 7, 0, value), waking(40, 7), switch(40, 0, 7)])
    assert tasks(write_trace(tmp_path, tracer.metadata, s=packet))[7][column] == 30


def test_discarded_events_are_a_gap_at_the_end_of_their_packet(tmp_path):
    tracer = Lttng()
    full = tracer.packet([switch(10, 0, 7), waking(20, 8)], discarded=6, end=900)
    after = tracer.packet([switch(900, 7, 8), mark(950)], sequence=1, discarded=6)
    trace = write_trace(tmp_path, tracer.metadata, s=full + after)
    assert summary(trace) == (4, {"lost_events": 6})
    assert tasks(trace)[7]["run_ns"] == 10
    assert (tasks(trace)[8]["waits"], tasks(trace)[8]["uncertain_waits"]) == (0, 1)


def test_lost_packets_are_a_gap_of_unknown_size(tmp_path):
    tracer = Lttng()
    data = tracer.packet([switch(10, 0, 7), mark(20)]) + tracer.packet([mark(90)], sequence=4)
    trace = write_trace(tmp_path, tracer.metadata, s=data)
    assert summary(trace) == (3, {"lost_packets": 3})
    assert tables("info", trace)["trace"][0]["lost_events"] is None
    assert tables("cpus", trace)["cpus"][0]["unknown_ns"] == 70


def test_real_recordings_have_their_known_answers(tmp_path):
    kernel = lttng_fixture("lttng-kernel", tmp_path)
    count, anomalies = summary(lttng_fixture("lttng-discarded", tmp_path))
    assert (count, anomalies["lost_events"]) == (4637, 20797)
    assert summary(kernel)[0] == 29601
    assert (tasks(kernel)[1099]["name"], tasks(kernel)[1099]["pid"]) == ("audio", 1096)
    user = events(lttng_fixture("lttng-ust", tmp_path))
    assert {event["name"] for event in user if event["tid"] == 1230} == {"ls"}


# References


def flatten(value):
    """The names and the values in some fields, in order."""
    if isinstance(value, dict):
        return [part for name, item in value.items()
                for part in [name.removeprefix("context."), *flatten(item)]]
    return [part for item in value for part in flatten(item)] if type(value) is list else [value]


def babeltrace_events(trace):
    printed = subprocess.run([tool("babeltrace2"), "--clock-seconds", "--no-delta", "-f", "emf",
                              trace],
                             capture_output=True, check=True).stdout.decode(errors="replace")
    line = re.compile(r"\[(\d+)\.(\d+)\] (\S+): \{ cpu_id = (\d+) \}(.*)")
    field = re.compile(r'(?:(\w+)|\]) = (?:\( .*? container = )?(?:"((?:[^"\\]|\\.)*)"|(-?\w+))?')
    for seconds, fraction, name, cpu, rest in line.findall(printed):
        parts = []
        for key, text, number in (match.groups() for match in field.finditer(rest)):
            parts += [key] if key else []
            parts += [re.sub(r"\\(.)", r"\1", text)] if text is not None else []
            parts += [int(re.sub(r"^0(?=\d)", "0o", number), 0)] if number else []
        yield int(seconds + fraction), int(cpu), name, parts


@pytest.mark.parametrize("name", ["kernel", "discarded", "ust", "full-statedump"])
def test_events_equal_babeltrace2s(tmp_path, name):
    trace = (shared(f"corpus/lttng-{name}/trace") if name == "full-statedump"
             else lttng_fixture(f"lttng-{name}", tmp_path))
    ours = [(e["time_ns"], e["cpu"], e["event"], flatten(e["fields"])) for e in events(trace)]
    theirs = list(babeltrace_events(trace))
    assert len(ours) == len(theirs) > 0
    assert [event[0] for event in ours] == [event[0] for event in theirs]
    for got, expected in zip(*(sorted(both, key=lambda e: e[:2]) for both in (ours, theirs))):
        # For an empty string, babeltrace2 2.0 prints what the field held in an earlier event.
        stale = [b if a == "" and isinstance(b, str) else a for a, b in zip(got[3], expected[3])]
        assert (*got[:3], stale, len(got[3])) == (*expected, len(expected[3]))


@pytest.mark.parametrize("path, count", public_counts("ctf", "ctf2"))
def test_public_trace_has_its_count(path, count):
    assert summary(path)[0] == count


@pytest.mark.parametrize("name", ["lttng-tracefile-rotation-kernel", "sequence", "2packets"])
def test_ctf2_trace_equals_its_twin(name):
    assert (events(shared(f"public/ctf2/babeltrace-{name}"))
            == events(shared(f"public/ctf/babeltrace-{name}")))


def test_perfs_export_has_the_tasks_of_its_recording(tmp_path):
    recording, export = shared("corpus/syscalls/perf.data"), tmp_path / "ctf"
    if subprocess.run([tool("perf"), "data", "convert", "-f", "-i", recording, "--to-ctf", export],
                      capture_output=True).returncode:
        pytest.skip("this perf cannot write CTF")
    assert tables("info", export)["event_types"] == tables("info", recording)["event_types"]
    for column in ("run_ns", "wait_ns", "blocked_ns", "preempted"):
        assert ({tid: row[column] for tid, row in tasks(export).items()}
                == {tid: row[column] for tid, row in tasks(recording).items()})


# Damage


def three_packets(tracer):
    return [tracer.packet([mark(10 * i), mark(10 * i + 1)], sequence=i, padding=8)
            for i in range(3)]


def test_cut_stream_gives_every_whole_event(tmp_path):
    tracer = Lttng()
    data = b"".join(three_packets(tracer))
    ends = [start + 80 + 8 * n for start in range(0, len(data), 104) for n in (1, 2)]
    for size in range(1, len(data), 11):
        assert summary(write_trace(tmp_path, tracer.metadata, s=data[:size])) == (
            sum(end <= size for end in ends), {"truncated": 1} if size % 104 else {})


@pytest.mark.parametrize("at, junk, count, cause", [
    (0, b"X", 4, "byte 104: a packet cannot be read: it lacks the magic number"),
    (4, b"X", 4, "its UUID is not the metadata's"),
    (20, b"X", 4, "its stream is not in the metadata"),
    (52, b"X", 4, "its sizes are impossible"),
    (60, b"X", 6, "into the packet of"),
    (88, b"\x1e", 5, "byte 192: an event cannot be read: its id is not in the metadata"),
    (88, b"\x00", 5, "it runs past the end of its packet"),
])
def test_damage_costs_one_packet_at_most(tmp_path, at, junk, count, cause):
    tracer = Lttng()
    first, second, third = three_packets(tracer)
    trace = write_trace(tmp_path, tracer.metadata,
                        s=first + second[:at] + junk + second[at + 1:] + third)
    assert summary(trace)[0] == count
    assert cause in " ".join(run("info", trace).err.split())
    run("info", "--strict", trace, status=1)


def test_cut_or_corrupted_recording_is_read_or_refused(tmp_path):
    trace, chance = lttng_fixture("lttng-discarded", tmp_path), random.Random(2)
    for path in [trace / "kernel/metadata", trace / "kernel/chan_1"] * 6:
        whole = path.read_bytes()
        data = bytearray(whole[:chance.randrange(len(whole)) | 1])
        for _ in range(chance.choice([0, 20])):
            data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        done = run("tasks", trace, status=(0, 1))
        assert path.name in done.err
        path.write_bytes(whole)


def test_cut_metadata_keeps_the_events_declared_before(tmp_path):
    tracer = Lttng()
    trace = write_trace(tmp_path, tracer.metadata[:-30], s=tracer.packet([mark(1)]))
    assert summary(trace) == (1, {"truncated": 1})


def test_one_bad_trace_does_not_hide_the_others(tmp_path):
    tracer = Lttng()
    write_trace(tmp_path / "a", "/* CTF 1.8 */ trace { ! };")
    write_trace(tmp_path / "b", tracer.metadata, s=tracer.packet([mark(1)]))
    assert summary(tmp_path) == (1, {"bad_metadata": 1})


@pytest.mark.parametrize("metadata, cause", [
    ("", "it is empty"),
    ("/* CTF 1.8 */\ntrace { byte_order = le; }\nevent", "line 3: expected ';', and found 'event'"),
    (bare_tsdl("u7 x;"), "the type 'u7' is not declared"),
    (bare_tsdl("integer { size = 8; align = 3; } x;"), "a power of two"),
    (bare_tsdl("struct {" * 100), "nested over 64 deep"),
    (bare_tsdl("u8 x;", before="clock { freq = 0; };"), "frequency is 0"),
    (bare_tsdl("u8 x;", before="event { name = twin; };"), "have the id 0"),
    (bare_json(x={"type": "tensor"}), "line 4: the field class 'tensor' is not known"),
    (json_sequence({"type": "preamble", "version": 2, "extensions": {"a": {}}}), "extensions"),
    ("\x1e" + json.dumps({"type": "preamble", "version": 3}), "CTF 3"),
], ids=range(10))
def test_bad_metadata_is_refused_with_its_cause(tmp_path, metadata, cause):
    assert cause in refusal(write_trace(tmp_path, metadata))


def test_lone_stream_file_asks_for_its_folder(tmp_path):
    tracer = Lttng()
    write_trace(tmp_path, tracer.metadata, s=tracer.packet([mark(1)]))
    assert "Give the folder" in refusal(tmp_path / "s")


DOUBLINGS = "struct t0 { u8 a; };" + "".join(
    f"struct t{i + 1} {{ struct t{i} a, b; }};" for i in range(60))


@pytest.mark.parametrize("declared, before, anomaly", [
    ("u64 n; struct {} nothing[n];", "", "bad_packet"),
    ("struct {} nothing[1000000][1000000][1000000]; u8 x;", "", "bad_packet"),
    ("u64 n; u64 many[n];", "", "truncated"),
    ("", "", "bad_packet"),
    ("struct t60 tree;", DOUBLINGS, "bad_metadata"),
    ("u8 x[later]; u8 later;", "", "bad_metadata"),
], ids=range(6))
def test_declarations_cannot_make_a_small_stream_endless(tmp_path, declared, before, anomaly):
    trace = write_trace(tmp_path, bare_tsdl(declared, before=before), stream=b"\xff" * 64)
    count, anomalies = summary(trace)
    assert count <= 1 and anomalies[anomaly] == 1


@pytest.mark.parametrize("size", [5, 16, 17, 64, 65])
def test_names_of_any_size_outlast_their_window(tmp_path, size):
    """Enough events for the reader to use its window and its room for arguments many times."""
    tracer = Lttng(events=SCHED_EVENTS.replace("[16]", f"[{size}]"))
    count = 1500

    def name(tid):
        return f"t{tid}".ljust(min(size, 15), "x")

    def stream():
        for tid in range(1, count + 1):
            prev, following = (name(each).encode().ljust(size, b"\0") for each in (tid, tid + 1))
            yield tid * 1000, 0, [prev, tid, 20, (1, 64), following, tid + 1, 20]
            yield from (mark(tid * 1000 + step) for step in range(1, tid % 4))

    trace = write_trace(tmp_path / "trace", tracer.metadata, chan_0=tracer.packet(list(stream())))
    rows = by("tid", tables("tasks", trace)["tasks"])
    for tid in range(2, count + 1):
        assert (rows[tid]["name"], rows[tid]["run_ns"]) == (name(tid), 1000)
