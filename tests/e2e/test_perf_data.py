"""The perf.data reader: every shape of the format, and every way for a file to be damaged."""

import gzip
import random
import shutil
import struct

import pytest

import perfdata as pd
from perfdata import PerfData
from support import (FIXTURES, LATE_AUDIO, MS, S, US, anomalies, assert_survives_cuts, by, pick,
                     public_counts, ran, run, shared, tables, unzstd)

PERF = FIXTURES / "perf"


def small(**shape):
    """Task 10 runs 1 ms, blocks for 2, waits for 3 and runs for 4; CPU 1 is written first."""
    data = PerfData(**shape)
    data.wake(S + 3 * MS, 1, 0, 10, 0)
    data.switch(S, 0, 0, "R", 10)
    data.switch(S + 1 * MS, 0, 10, "D", 20)
    data.switch(S + 6 * MS, 0, 20, "R+", 10)
    data.switch(S + 10 * MS, 0, 10, "S", 0)
    return data


def assert_small(content):
    done = tables("tasks", "-", "--strict", input=content)
    task = by("tid", done["tasks"])[10]
    assert pick(task, "name", "pid", "run_ns", "blocked_ns", "wait_ns") == (
        "t10", 10, 5 * MS, 2 * MS, 3 * MS)


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("long_size", [4, 8])
@pytest.mark.parametrize("order", "<>")
def test_byte_order_and_word_size_come_from_the_file(order, long_size, mode):
    assert_small(getattr(small(order=order, long_size=long_size), mode)())


@pytest.mark.parametrize("shape", [
    {"sample_type": pd.USUAL & ~pd.ID | pd.IDENTIFIER},
    {"sample_type": pd.USUAL & ~pd.IP & ~pd.PERIOD},
    {"sample_type": pd.USUAL | pd.ADDR | pd.STREAM_ID | pd.CALLCHAIN},
    {"sample_type": pd.USUAL | pd.READ | pd.CALLCHAIN, "read_format": 1 | 4 | 8},
    {"attr_size": 64},
    {"attr_size": 200},
])
def test_any_sample_layout_and_attribute_size_reads_alike(shape):
    assert_small(small(**shape).file())


@pytest.mark.parametrize("piece", [1, 50, 60000])
def test_compressed_records_may_be_cut_anywhere(piece):
    data = small()
    data.compress(piece)
    assert_small(data.file())
    assert_small(gzip.compress(data.pipe()))


def test_unknown_records_are_counted_and_harm_nothing():
    data = small()
    data.records.insert(2, data.record(999, bytes(24)))
    assert_small(data.file())
    assert anomalies("-", input=data.file()) == {"unknown_record": 1}


@pytest.mark.parametrize("path, events", public_counts("perf-data"))
def test_public_recordings_have_their_counts(path, events):
    assert tables("info", path)["trace"][0]["events"] == events


@pytest.mark.parametrize("name, lost, damage", [
    ("attr-larger", 0, {}),
    ("compressed2-split", 0, {}),
    ("killed-record", 0, {"truncated": 1}),
    ("lost-records", 5, {"lost_events": 5}),
])
def test_reported_recordings_have_their_three_samples(name, lost, damage):
    info = tables("info", FIXTURES / "reported" / f"{name}.data")
    assert pick(info["trace"][0], "events", "first_ns", "last_ns", "lost_events") == (
        3, S, S + 2 * MS, lost)
    assert pick(info["event_types"][0], "event", "count") == ("cpu-clock", 3)
    assert {row["kind"]: row["count"] for row in info["anomalies"]} == damage


def test_cpu_wide_switch_records_stand_in_for_the_tracepoint():
    path = FIXTURES / "reported" / "switch-cpu-wide.data"
    tasks = tables("tasks", path)["tasks"]
    assert {task["name"]: ran(task) for task in tasks} == {"a": MS, "b": 2 * MS}
    assert [pick(cpu, "cpu", "events", "switches") for cpu in tables("cpus", path)["cpus"]] == [
        (0, 0, 3)]


def test_switch_records_cannot_tell_blocked_from_asleep():
    path = PERF / "switch-events.data.zst"
    assert sum(cpu["switches"] for cpu in tables("cpus", path)["cpus"]) == pytest.approx(794, abs=2)
    audio = tables("tasks", path, "--task", "^audio$")["tasks"][0]
    assert audio["run_ns"] > 0 and audio["sleep_ns"] > 0
    assert pick(audio, "blocked_ns", "wakeup_wait_ns") == (None, None)


@pytest.mark.parametrize("sample_type", [pd.USUAL, pd.USUAL & ~pd.CPU])
def test_chosen_tasks_are_followed_by_their_switch_records(sample_type):
    data = PerfData(sample_type=sample_type, flags=[pd.CONTEXT_SWITCH])
    data.chosen_tasks(10)
    data.sideband(pd.SWITCH, S, 0, 10)
    data.sideband(pd.SWITCH, S + 1 * MS, 0, 10, misc=pd.SWITCH_OUT | pd.PREEMPT)
    data.sideband(pd.SWITCH, S + 3 * MS, 0, 10)
    data.switch(S + 7 * MS, 0, 10, "D", 99)
    data.sideband(pd.SWITCH, S + 7 * MS, 0, 10, misc=pd.SWITCH_OUT)
    data.sideband(pd.SWITCH, S + 15 * MS, 0, 10)
    data.sideband(pd.EXIT, S + 31 * MS, 0, 10, data.pack("4IQ", 10, 1, 10, 1, 0))
    (task,) = tables("tasks", "-", input=data.file())["tasks"]
    assert pick(task, "tid", "run_ns", "wait_ns", "blocked_ns") == (10, 21 * MS, 2 * MS, 8 * MS)
    assert tables("info", "-", input=data.file())["trace"][0]["scope"] == "tasks"


def test_chosen_tasks_without_switch_records_have_no_run_or_idle_time():
    data = PerfData()
    data.chosen_tasks(10)
    data.switch(S, 0, 10, "S", 99)
    data.wake(S + 4 * MS, 0, 10, 98, 0)
    data.switch(S + 5 * MS, 0, 10, "R", 0)
    (task,) = tables("tasks", "-", input=data.file())["tasks"]
    assert pick(task, "tid", "run_ns", "waits", "voluntary", "preempted") == (10, None, None, 1, 1)
    assert tables("cpus", "-", input=data.file())["cpus"][0]["idle_ns"] is None
    assert "only chosen tasks were recorded" in run("tasks", "-", input=data.file()).err


def test_a_wake_from_an_interrupt_of_a_guest_counts():
    data = small()
    data.records.pop(0)
    data.wake(S + 3 * MS, 1, 0, 10, 0, misc=4)
    assert_small(data.file())


def test_lost_events_are_counted_once():
    info = tables("info", PERF / "lost.data.zst")
    assert pick(info["trace"][0], "events", "lost_events") == (3412, 379)
    assert "time_backwards" not in by("kind", info["anomalies"])
    assert "379" in run("tasks", PERF / "lost.data.zst").err
    assert run("tasks", PERF / "lost.data.zst", "--strict", status=1).out == ""


def test_a_gap_begins_at_its_cpus_last_event_not_at_the_lost_record():
    data = PerfData()
    data.switch(S, 0, 10, "R", 20)
    data.switch(S + 5 * MS, 1, 0, "R", 10)  # it may have run on CPU 0 meanwhile
    data.sideband(pd.LOST, S + 9 * MS, 0, 20, data.pack("QQ", 100, 40))
    data.switch(S + 9 * MS, 0, 20, "S", 0)
    task = by("tid", tables("tasks", "-", input=data.file())["tasks"])[10]
    assert pick(task, "waits", "uncertain_waits") == (0, 1)


def test_a_task_sent_to_a_cpu_that_went_offline_is_not_said_to_starve():
    path = PERF / "cpu-offline.data.zst"
    (task,) = tables("tasks", path, "--task", 951)["tasks"]
    assert pick(task, "open_wait_ns", "uncertain_waits") == (0, 1)
    assert anomalies(path)["silent_cpu"] == 1


@pytest.mark.parametrize("cpu_map", [("4H", 0, 1, 0, 0), ("3HI2x", 1, 1, 4, 1), ("4H", 2, 0, 0, 0)])
def test_a_wait_queued_on_a_cpu_that_was_left_out_is_uncertain(cpu_map):
    data = PerfData()
    data.add(80, data.pack("QII", 7, 2, 2))  # the machine has two CPUs
    data.add(74, data.pack(*cpu_map))  # CPU 0 is recorded
    data.wake(S, 0, 0, 10, 1)
    data.switch(S + MS, 0, 0, "R", 10)
    (task,) = tables("tasks", "-", input=data.pipe())["tasks"]
    assert pick(task, "waits", "uncertain_waits") == (0, 1)
    assert "only some CPUs were recorded" in run("tasks", "-", input=data.pipe()).err


def test_a_killed_recording_is_counted_and_asks_for_its_formats():
    path = PERF / "killed.data.zst"
    assert tables("info", path)["trace"][0]["events"] == 3469
    assert "--formats" in run("tasks", path, status=1).err


def test_formats_come_from_a_folder_a_tracefs_tree_or_another_recording(tmp_path):
    for file in (FIXTURES / "formats").iterdir():
        folder = tmp_path / "events" / "sched" / file.name
        folder.mkdir(parents=True)
        (folder / "format").write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    results = [tables("tasks", PERF / "killed.data.zst", "--formats", source)
               for source in (FIXTURES / "formats", tmp_path, PERF / "pipe.data.zst", LATE_AUDIO)]
    assert "audio" in {task["name"] for task in results[0]["tasks"]}
    assert all(result == results[0] for result in results)
    refusal = run("tasks", PERF / "killed.data.zst", "--formats", PERF / "pipe.tasks.csv", status=1)
    assert "no tracepoint format" in refusal.err


def per_cpu_records(cpus, switches):
    """Each CPU's records: its two tasks preempt one another every 10 us."""
    data, streams = PerfData(), []
    for cpu in range(cpus):
        data.records = []
        tids = (1000 + cpu, 2000 + cpu)
        for step in range(switches):
            data.switch(S + step * 10 * US + cpu, cpu, tids[step % 2], "R", tids[1 - step % 2])
        streams.append(data.records)
    return data, streams


def assert_in_order(cpus, switches, *source, **options):
    tasks = tables("tasks", *source, "--strict", **options)["tasks"]
    assert len(tasks) == 2 * cpus
    assert sum(task["run_ns"] for task in tasks) == cpus * (switches - 1) * 10 * US


@pytest.mark.parametrize("seed", range(3))
def test_events_come_out_in_time_order_however_the_buffers_were_written(seed):
    rng = random.Random(seed)
    data, streams = per_cpu_records(64, 600)
    data.records, done = [], 0
    while done < 600:
        step = rng.randint(1, 200)
        for stream in rng.sample(streams, 64):
            data.records += stream[done:done + step]
        done += step
        data.add(pd.FINISHED_ROUND)
    assert_in_order(64, 600, "-", input=data.file())


@pytest.mark.parametrize("cpus", [3, 20])
def test_events_of_the_same_time_keep_the_order_of_the_file(cpus, tmp_path):
    """Buffers range from one sample to several blocks."""
    rng, data, written = random.Random(cpus), PerfData(), []
    for turn in range(3):
        for cpu in rng.sample(range(cpus), cpus):
            for step in sorted(rng.choices(range(400), k=rng.choice([1, 40, 700, 1500]))):
                written.append((S + turn * MS + step * US, cpu, len(written) + 1))
                data.switch(*written[-1], "R", 0)
        data.add(pd.FINISHED_ROUND)
    (tmp_path / "ties.data").write_bytes(data.file())
    for source, content in (tmp_path / "ties.data", None), ("-", data.pipe()):
        events = tables("events", source, input=content)["events"]
        assert [pick(event, "time_ns", "cpu", "tid") for event in events] == sorted(
            written, key=lambda event: event[0])


def test_one_round_larger_than_the_memory_budget_is_still_in_order(tmp_path):
    data, streams = per_cpu_records(4, 50000)
    data.records = [record for stream in streams for record in stream]
    (tmp_path / "one.data").write_bytes(data.file())
    assert_in_order(4, 50000, tmp_path / "one.data")
    assert_in_order(4, 50000, "-", input=data.pipe())


def test_a_threads_folder_is_merged(tmp_path):
    data, streams = per_cpu_records(3, 3000)
    data.records = [data.record(pd.FINISHED_ROUND)]
    (tmp_path / "data").write_bytes(data.file())
    for index, stream in enumerate(streams):
        (tmp_path / f"data.{index}").write_bytes(b"".join(stream))
    assert_in_order(3, 3000, tmp_path)


def test_a_threads_folder_without_its_files_says_so(tmp_path):
    source = shared("corpus/perf-threads/perf.data/data")
    assert tables("info", source)["trace"][0]["events"] == 3129
    shutil.copy(source, tmp_path)
    assert "data.0" in run("info", tmp_path).err


def test_reading_resumes_after_damage_in_the_middle():
    data, (stream,) = per_cpu_records(1, 100)
    data.records = stream[:50] + [bytes(len(stream[50]))] + stream[51:]
    info = tables("info", "-", input=data.file())
    assert info["trace"][0]["events"] == 99
    assert by("kind", info["anomalies"])["bad_record"]["count"] == 1
    assert tables("cpus", "-", input=data.file())["cpus"][0]["unknown_ns"] == 20 * US


@pytest.mark.parametrize("time", [5, 2**50])
def test_one_corrupt_timestamp_does_not_stretch_the_trace(time):
    data = PerfData()
    for step in range(9):
        data.wake(time if step == 4 else 100 * S + step * MS, 0, 0, 10, 0)
    info = tables("info", "-", input=data.file())
    assert pick(info["trace"][0], "events", "duration_ns") == (8, 8 * MS)
    assert by("kind", info["anomalies"])["bad_record"]["count"] == 1


def test_a_format_with_an_absurd_offset_is_not_followed():
    content = small().file().replace(b"offset:56;", b"offset:999")
    assert anomalies("-", input=content)["bad_metadata"] >= 1
    content = small().file().replace(b"\toffset:56;", b"offset:999;")
    assert anomalies("-", input=content)["bad_payload"] == 4


def test_a_cut_file_keeps_every_whole_sample():
    data = small()
    content = data.pipe()
    for kept in range(len(data.records)):
        end = len(content) - sum(map(len, data.records[kept:])) + 20
        info = tables("info", "-", input=content[:end])
        assert info["trace"][0]["events"] == kept
        assert "truncated" in by("kind", info["anomalies"])


@pytest.mark.parametrize("source", [LATE_AUDIO, PERF / "pipe.data.zst", PERF / "zstd.data.zst"])
def test_a_recording_cut_anywhere_is_read_or_refused(source, tmp_path):
    content = unzstd(source)
    offsets = [1, 8, 15, 16, 71, 103, 104, 300, *range(2001, len(content), len(content) // 12)]
    assert_survives_cuts(content, tmp_path / "cut.data", offsets + [len(content) - 9])


def test_corrupted_recordings_never_crash():
    rng = random.Random(1)
    for _ in range(60):
        content = bytearray(rng.choice([PerfData.file, PerfData.pipe])(small()))
        for _ in range(rng.randint(1, 8)):
            struct.pack_into("<H", content, rng.randrange(8, len(content) - 2),
                             rng.choice([0, 1, 0xffff, rng.getrandbits(16)]))
        run("tasks", "-", input=bytes(content), status=(0, 1))


@pytest.mark.parametrize("damaged", [False, True])
def test_a_file_long_enough_for_threads_reads_as_it_does_through_a_pipe(tmp_path, damaged):
    data = PerfData()
    for turn in range(70):
        for cpu in (1, 0):
            for step in range(500):
                prev, next = (10 + cpu, 0) if step % 2 else (0, 10 + cpu)
                data.switch(S + turn * MS + step * US + cpu, cpu, prev, "R", next)
        data.add(pd.FINISHED_ROUND)
        if damaged and turn == 55:
            data.add(pd.SAMPLE)
    content, path = data.file(), tmp_path / "long.data"
    path.write_bytes(content)
    result = tables("tasks", path)
    assert result == tables("tasks", "-", input=content)
    assert [row["switch_ins"] for row in result["tasks"]] == [70 * 250] * 2
    assert anomalies(path) == ({"bad_record": 1} if damaged else {})
    assert len(tables("events", path, "--from", "45ms", "--top", 2)["events"]) == 2
