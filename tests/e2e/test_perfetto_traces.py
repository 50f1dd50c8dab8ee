"""Reading Perfetto's traces."""

import random
import subprocess

import pytest

from perfetto_writer import (BLOCKED_REASON, CLEARED, GENERIC, bundle, compact, compressed, event,
                             message, numbered, packet, switch, thread_track, track_event, waking)
from support import (FIXTURES, LATE_AUDIO, MS, S, anomalies, assert_survives_cuts, by, pick, ran,
                     read_csv, run, shared, tables)

# Task 7 runs for 2 ms and sleeps. Task 8, on another CPU, wakes it; it waits 3 ms and runs for 4.
PLAIN = [bundle(0, switch(S, 0, 0, 7), switch(S + 2 * MS, 7, 1, 0)),
         bundle(0, switch(S + 8 * MS, 0, 0, 7), switch(S + 12 * MS, 7, 2, 0)),
         bundle(1, switch(S, 0, 0, 8), waking(S + 5 * MS, 8, 7, 0), switch(S + 13 * MS, 8, 1, 0))]
COMPACT = [bundle(0, compact([(S, 0, 7), (S + 2 * MS, 1, 0)])),
           bundle(0, compact([(S + 8 * MS, 0, 7), (S + 12 * MS, 2, 0)])),
           bundle(1, compact([(S, 0, 8), (S + 13 * MS, 1, 0)], [(S + 5 * MS, 7, 0)]))]


def of(command, *packets, args=()):
    return tables(command, "-", *args, input=b"".join(packets))


def events(*packets):
    return of("events", *packets)["events"]


def damage(*packets):
    return anomalies("-", input=b"".join(packets))


@pytest.mark.parametrize("packets", [
    PLAIN, COMPACT, PLAIN[::-1], [compressed(*COMPACT[:2]), compressed(COMPACT[2])],
    [PLAIN[0], compressed(COMPACT[1]), COMPACT[2]]],
    ids=["plain", "compact", "out of order", "compressed", "mixed"])
def test_every_form_gives_the_same_times(packets):
    task = by("tid", of("tasks", *packets)["tasks"])[7]
    assert pick(task, "name", "run_ns", "wait_ns", "blocked_ns") == ("task7", 6 * MS, 3 * MS, MS)
    assert damage(*packets) == {}


def test_the_compact_form_gets_back_what_it_leaves_out():
    plain, short = events(*PLAIN), events(*COMPACT)
    assert short[0]["fields"]["prev_pid"] is None
    del plain[3]["fields"]["success"]
    assert short[2:] == plain[2:]


def test_many_blocks_are_merged_in_time_order():
    rng = random.Random(1)
    times = list(range(S, S + 60000))
    rng.shuffle(times)
    packets = [bundle(at // 200 % 4, *(event(time, 0, 13, 1, 0) for time in times[at:at + 200]))
               for at in range(0, len(times), 200)]
    packets[::2] = map(compressed, packets[::2])
    packets += [track_event(time, 5, "x" * 900) for time in times[:6000]]
    info = of("info", *packets)
    assert info["anomalies"] == [] and info["trace"][0]["events"] == 66000


def test_the_process_tree_tells_processes_even_if_it_comes_last():
    tree = packet((8, 2 * S), (2, [(1, numbered(1, 0, "init")), (1, numbered(5, 1, "/bin/app")),
                                   (2, [(1, 7), (3, 5)])]))
    assert pick(by("tid", of("tasks", *PLAIN, tree)["tasks"])[7], "pid", "ppid") == (5, 1)
    assert [row["tid"] for row in of("tasks", *PLAIN, tree, args=["--tree", 1])["tasks"]] == [7]


def test_kernel_symbols_belong_to_their_generation():
    def blocked(time, name):
        return bundle(0, event(time, 8, BLOCKED_REASON, 7, 1, 0),
                      also=[CLEARED, (12, [(26, numbered(1, name))])])

    found = events(blocked(S, "io_schedule"), blocked(2 * S, "mutex_lock"))
    assert [row["fields"]["caller"] for row in found] == ["io_schedule", "mutex_lock"]


def test_tracepoints_that_perfetto_or_we_do_not_know():
    generic = (GENERIC, [(1, "sched_migrate_task"), (2, [(1, "pid"), (4, -7)]),
                         (2, [(1, "comm"), (3, "a")])])
    descriptor = (11, numbered(70000, [(1, "own"), (2, [(1, "size"), (3, 2)])]))
    found = events(bundle(0, (2, [(1, S), (2, 7), generic]), event(S, 7, 9999, 5),
                          event(S, 7, 70000, 1, 2), descriptor))
    assert [pick(row, "event", "fields") for row in found] == [
        ("sched_migrate_task", {"pid": -7, "comm": "a"}), ("ftrace_9999", {"field_1": 5}),
        ("own", {"field_1": 1, "size": 2})]


def test_every_clock_becomes_the_time_since_boot():
    snapshot = packet((6, [(1, numbered(6, 100 * S)), (1, numbered(3, 40 * S))]))
    own_clock = packet(CLEARED, (6, [(1, numbered(3, 41 * S)), (1, numbered(64, 500, 1, 1000))]),
                       (59, [(58, 64), (11, [(11, 9)])]), (12, [(2, numbered(1, "draw"))]),
                       sequence=3)
    steps = [packet((8, 2), (11, [(9, 1), (10, 1)]), sequence=3),
             packet((8, 5), (11, [(9, 2)]), sequence=3)]
    local = bundle(0, switch(2 * S, 0, 0, 7), (5, 3), (6, 3 * S), (7, 103 * S))
    found = events(snapshot, own_clock, *steps, local, thread_track(9, 5, 7, "ui"))
    assert [pick(row, "time_ns", "tid") for row in found] == [
        (101 * S + 2000, 7), (101 * S + 7000, 7), (102 * S, 0)]
    assert found[0]["fields"]["name"] == "draw"


def stats(phase, overrun):
    return packet((34, [(1, phase), (2, [(1, 0), (3, overrun)])]))


@pytest.mark.parametrize("field, also, extra, expected", [
    ([(3, 1)], [], [], {"uncounted_loss": 1}),
    ([(3, 1)], [], [stats(1, 10), stats(2, 52)], {"lost_events": 42}),
    ([], [(42, 1)], [], {"lost_packets": 1})])
def test_a_loss_makes_a_gap(field, also, extra, expected):
    packets = [bundle(0, switch(S, 0, 0, 7), also=[(42, 1)]),
               bundle(0, switch(2 * S, 7, 1, 0), *field, also=also), *extra]
    assert damage(*packets) == expected
    assert by("tid", of("tasks", *packets)["tasks"])[7]["run_ns"] == 0


def test_samples_have_their_interned_stacks():
    interned = [(5, numbered(2, "_Z4worki")), (17, numbered(1, "bin")),
                (17, numbered(2, "app")), (19, [(1, 1), (7, 1), (7, 2)]),
                (6, numbered(1, 0, 1, 0x40)), (6, numbered(2, 2, 1)),
                (7, [(1, 1), (2, 1), (2, 2)]), (7, [(1, 2), (2, 1)])]
    packets = [packet(CLEARED, (59, [(12, [(1, [(2, 100), (4, 1)])])]), (12, interned)),
               *(packet((8, S + i), (66, numbered(0, 5, 7, stack)))
                 for i, stack in enumerate([1, 1, 2])), thread_track(9, 5, 7, "app"),
               packet((61, [(1, "/bin/app"), (3, numbered(0x40, [(1, "main")]))]))]
    folded = run("profile", "-", "--format", "folded", input=b"".join(packets)).out
    assert sorted(folded.splitlines()) == ["app;main 1", "app;main;work 2"]
    top = of("profile", *packets)["profile"][0]
    assert pick(top, "symbol", "samples", "period") == ("work", 2, 20 * MS)


def test_packets_may_be_compressed_with_zstd():
    packed = subprocess.run(["zstd", "-c"], input=b"".join(PLAIN), stdout=subprocess.PIPE).stdout
    assert events(message((1, [(133, packed)]))) == events(*PLAIN)


def test_reading_goes_on_after_damage():
    more = [bundle(2, switch(S + i, 0, 0, 0)) for i in range(4)]
    broken = message((1, [(50, b"\x78\x9c not deflate")]))
    packets = [*PLAIN, b"\xff" * 50, *more[:2], broken, compressed(*more[2:])]
    assert damage(*packets)["bad_packet"] == 2
    assert len(events(*packets)) == 11


def test_a_cut_trace_is_read_as_far_as_it_goes(tmp_path):
    content = b"".join([*PLAIN, compressed(*COMPACT)])
    assert damage(content[:-5]) == {"truncated": 1}
    assert_survives_cuts(content, tmp_path / "cut", range(1, len(content), 23))


def test_compressed_packets_may_not_unpack_without_bounds():
    bomb = compressed(packet((900, bytes(8 << 20))))
    assert "unpacks to over" in run("info", "-", input=bomb * 4, status=1).err


@pytest.mark.parametrize("trace", [LATE_AUDIO, FIXTURES / "trace-dat" / "sched.dat",
                                   FIXTURES / "perf" / "lost.data.zst"], ids=lambda path: path.name)
def test_our_own_export_gives_the_same_answers(trace, tmp_path):
    run("export", trace, "--as", "perfetto", "-o", tmp_path / "out")
    before, after = (by("tid", tables("tasks", path)["tasks"])
                     for path in (trace, tmp_path / "out"))
    # Next to a gap, or to a CPU's first event, the export tells less about waits.
    columns = ["name", "pid", "run_ns", *["wait_ns", "wait_max_ns"] * (trace == LATE_AUDIO)]
    busy = [tid for tid, task in before.items() if task["run_ns"]]
    assert len(busy) > 3
    assert {tid: pick(after[tid], *columns) for tid in busy} == {
        tid: pick(before[tid], *columns) for tid in busy}


@pytest.mark.parametrize("name, counts", [
    ("mptla-android", {"sched_switch": 15267}),
    ("perfetto-startup-compact", {"sched_switch": 11086, "sched_waking": 6857})])
def test_public_traces_agree_with_the_trace_processor(name, counts):
    path = shared(f"public/more/{name}.perfetto-trace")
    found = by("event", tables("info", path)["event_types"])
    assert {event: found[event]["count"] for event in counts} == counts
    assert tables("summary", path)["findings"] == []
    tasks = by("tid", tables("tasks", path)["tasks"])
    for row in read_csv(shared(f"public/more/{name}.runs.csv")):
        assert ran(tasks[int(row["tid"])]) == pytest.approx(int(row["closed_run_ns"]), rel=0.02)
