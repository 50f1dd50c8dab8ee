"""What a sample stands for: idle time, periods, groups, and stacks that come late or cut."""

import random
import struct
from collections import Counter

import pytest
from perfdata import CALLCHAIN, CPU, IP, PERIOD, RAW, SAMPLE, TID, TIME, PerfData
from support import FIXTURES, MS, US, anomalies, by, pick, run, tables
from test_profile import CPU_CLOCK, folded, rows
from test_symbols import Samples

FAULTS = FIXTURES / "profile" / "faults"
KERNEL_MARK, USER_MARK, DEFERRED_MARK = 2**64 - 128, 2**64 - 512, 2**64 - 640


def text(*samples, event="cpu-clock"):
    """Each sample is (tid, period, frames from the leaf), a millisecond after the last."""
    return "".join(
        f"t{tid} {tid} [000] {10 + index / 1000:.6f}: {period} {event}:\n" +
        "".join(f"\t401000 {frame} (/bin/app)\n" for frame in frames.split()) + "\n"
        for index, (tid, period, frames) in enumerate(samples)).encode()


def hot(*args, **options):
    return [row["text"] for row in tables("summary", *args, **options)["findings"]
            if row["kind"] == "hot_symbol"]


def recording(parts, records, config=0, kind=1, rate=None, name=None):
    """A perf pipe of one event. `records` are the bodies of its samples."""
    data = PerfData(())
    attr = data.pack("II5Q", kind, 128, config, rate or 1, parts, 0, 1 << 10 if rate else 0)
    content = data.magic() + data.pack("Q", 16)
    content += data.record(64, attr.ljust(128, b"\0") + data.pack("Q", 100))
    if name:
        content += data.record(78, data.pack("QQ16s", 2, 100, name))
    return content + b"".join(data.record(SAMPLE, body, 2) for body in records)


def test_idle_is_a_matter_of_the_task_and_not_of_a_name():
    assert "select_idle_sibling in [kernel.kallsyms] took 80% of the 899 " in \
        hot(FAULTS / "symbol-named-idle.txt.zst")[0]
    assert hot(FAULTS / "idle-under-hypervisor.txt.zst") == []
    assert tables("profile", FAULTS / "idle-under-hypervisor.txt.zst")["totals"][0][
        "idle_samples"] == 40


def test_an_interrupt_under_the_idle_task_is_work():
    samples = text(*[(0, MS, "halt do_idle")] * 50, *[(7, MS, "work")] * 10,
                   *[(0, MS, "napi_poll handle_softirqs asm_common_interrupt halt do_idle")] * 40)
    found = by("symbol", rows("-", input=samples))
    assert pick(found["halt"], "share", "busy_share", "idle") == (0.5, 0, True)
    assert pick(found["napi_poll"], "share", "busy_share", "idle") == (0.4, 0.8, False)
    assert "napi_poll in app took 80% of the 50 cpu-clock" in hot("-", input=samples)[0]
    shown = run("profile", "-", input=samples).out
    assert "halt" not in shown and "idle in 50 samples, 50.0%" in shown
    assert "halt" in run("profile", "-", "--sort", "share", input=samples).out


def test_without_tasks_the_idle_loop_is_known_by_name():
    stacks = b"swapper;do_idle;intel_idle 90\napp;select_idle_sibling 40\n"
    assert "select_idle_sibling took 100% of the 40 " in hot("-", input=stacks)[0]


def test_a_second_share_is_of_what_was_chosen():
    found = rows(*CPU_CLOCK, "--task", "^wl-prof$")
    assert sum(row["chosen_share"] for row in found) == pytest.approx(1)
    assert found[0]["share"] == pytest.approx(1076 / 7056)
    assert found[0]["chosen_share"] == pytest.approx(1076 / sum(row["samples"] for row in found))


def test_warnings_about_symbols_follow_the_filters():
    data = Samples()
    for pid in (5, 6):
        data.map(pid, 0x1000, 0x1000, f"/program-{pid}")
        data.sample(pid, 0x1000)
    assert [row["path"] for row in data.profile("--task", 6)["binaries"]] == ["/program-6"]
    assert "/usr/bin/perf" not in run("profile", *CPU_CLOCK, "--task", 0).err


def test_an_impossible_period_weighs_as_the_one_before():
    trace = FAULTS / "broken-period.txt.zst"
    assert "1 sample of cycles had an impossible period" in run("profile", trace).err
    assert "impossible period" in run("summary", trace).err
    assert rows(trace, "--event", "cycles")[0]["share"] == pytest.approx(60 / 61)
    assert "solve in app took 98%" in hot(trace)[0]


@pytest.mark.parametrize("periods, total", [
    ((2 * MS, 2**32, 2 * MS), 6 * MS), ((2**47, 2 * MS), 2 * MS),
    ((5 * 10**9,) * 3, 15 * 10**9), ((1, 11, 318, 10652, 551136), 562118)])
def test_only_what_no_counter_can_reach_is_impossible(periods, total):
    samples = text(*[(7, period, "work") for period in periods], event="cycles")
    assert rows("-", input=samples)[0]["period"] == total


def test_summary_weighs_samples_as_profile_does():
    samples = text(*[(7, 1, "often")] * 60, *[(7, 18, "heavy")] * 30, event="cycles")
    assert "heavy in app took 90%" in hot("-", input=samples)[0]


@pytest.mark.parametrize("gap_ns, times", [(MS, [3600 * US, 400 * US]), (10 * US, [None, None])])
def test_the_time_of_cycles_agrees_with_their_shares_or_is_unknown(gap_ns, times):
    samples = [struct.pack("<QiiQQ", 0x1000, 5, 5 + index // 3, 10**9 + index * gap_ns, period)
               for index, period in enumerate((8000, 72000, 720000, 7200000))]
    content = recording(IP | TID | TIME | PERIOD, samples, kind=0, rate=1000)
    assert [row["time_ns"] for row in rows("-", "--by", "task", input=content)] == times


def test_both_kinds_of_core_get_a_time():
    assert {row["event"]: row["time_ns"] for row in rows(FAULTS / "hybrid.data.zst")} == {
        "cpu_core/cycles:P/": 10 * MS, "cpu_atom/cycles/P": 10 * MS}


def test_each_counter_of_a_group_is_an_event():
    trace = FAULTS / "leader.data.zst"
    assert [pick(row, "event", "samples", "period") for row in rows(trace)] == [
        ("cpu-clock", 10, 10 * MS), ("page-faults", 10, 70)]
    assert [pick(row, "samples", "period")
            for row in rows(trace, "--event", "faults", "--from", "5ms")] == [(5, 35)]


def test_a_deferred_user_stack_goes_under_the_kernel_frames():
    ((stack, count),) = folded(FAULTS / "deferred.data.zst").items()
    assert (stack.split(";")[:4], count) == (["app", "[app]", "[app]", "[kernel.kallsyms]"], 10)
    assert not any(anomalies(FAULTS / "deferred.data.zst").values())


def test_a_deferred_stack_serves_only_the_samples_with_its_cookie():
    data = Samples()
    data.map(5, 0x1000, 0x1000, "/app")
    kernel = 0xffffffff81000000
    for cookie in (1, 2, 2):
        fixed = data.pack("QiiQIIQ", kernel, 5, 5, data.now(), 0, 0, 1)
        data.add(SAMPLE, fixed + data.pack("5Q", 4, KERNEL_MARK, kernel, DEFERRED_MARK, cookie), 1)
    data.sideband(22, data.now(), 0, 5, data.pack("3Q", 2, 1, 0x1010))
    assert {row["binary"]: row["total_samples"] for row in data.profile()["profile"]} == {
        "[kernel.kallsyms]": 3, "app": 2}


def test_the_totals_of_perf_record_off_cpu_do_not_stretch_the_trace():
    trace = FAULTS / "off-cpu.data.zst"
    assert tables("info", trace)["trace"][0]["duration_ns"] == 100 * MS
    assert [pick(row, "event", "time_ns") for row in rows(trace, "--off-cpu")] == [
        ("offcpu-time", 60 * MS)]
    assert "no time for --from" in run("profile", trace, "--off-cpu", "--from", "1ms").err


def test_an_off_cpu_sample_may_have_its_task_and_stack_in_its_raw_data():
    raw = struct.pack("<iiQ5Q", 9, 9, 700 * MS, 3, USER_MARK, 0x1000, 0x2000, 0) + bytes(4)
    body = struct.pack("<QiiQIIQI", 1, 0, 0, 10**9, 0, 0, 1, len(raw)) + raw
    content = recording(IP | TID | TIME | CPU | PERIOD | RAW, [body], 10, name=b"offcpu-time")
    found = tables("profile", "-", "--off-cpu", "--by", "task", "--stacks", input=content)
    assert pick(found["profile"][0], "tid", "time_ns") == (9, 700 * MS)
    assert found["stacks"][0]["stack"].count(";") == 2


def test_a_branch_is_sampled_at_its_source():
    assert {row["symbol"]: row["samples"] for row in rows(FAULTS / "pt-branches.txt")} == {
        "work": 2, "main": 1}


def test_source_lines_in_text():
    trace = FAULTS / "srcline.txt"
    assert [pick(row, "binary", "share") for row in rows(trace, "--by", "binary")] == [("app", 1)]
    assert {pick(row, "symbol", "line", "inlined", "samples", "total_samples")
            for row in rows(trace, "--by", "symbol,line", "--inline")} == {
        ("add", "vec.h:12", True, 1, 1), ("work", "work.c:30", False, 0, 1),
        ("work", "work.c:31", False, 1, 1), ("main", None, False, 0, 2)}
    flat = b"app 8 [000] 1.0: 5 cycles:            401000 work (/bin/app)\n  work.c:7\n"
    assert pick(rows("-", "--by", "line", input=flat)[0], "line", "total_share") == (
        "work.c:7", None)


def test_stacks_that_were_cut_are_counted():
    assert "3 of 4 stacks were cut at 127 frames" in \
        run("profile", FAULTS / "stack-cut.txt.zst").err
    lost = b"a 1 [000] 1.0: 5 cycles:\n\t1000 f (/a)\n\tffffffffffffffff [unknown] ([unknown])\n"
    assert "1 of 1 stacks were cut where unwinding stopped" in run("profile", "-", input=lost).err


@pytest.mark.parametrize("depths, warns", [((126, 127), True), ((127, 128), False)])
def test_a_deeper_stack_shows_that_the_limit_was_raised(depths, warns):
    samples = [struct.pack(f"<Q{depth + 2}Q", 0x1000, depth + 1, USER_MARK, *[0x1000] * depth)
               for depth in depths]
    done = run("profile", "-", input=recording(IP | CALLCHAIN, samples))
    assert ("1 of 2 stacks were cut at 127" in done.err) == warns


def test_timerlat_tells_latencies():
    trace = FAULTS / "timerlat.txt"
    assert run("latency", trace, "--strict").err == ""
    assert {row["name"]: pick(row, "count", "max_ns")
            for row in tables("latency", trace)["latency"]} == {
        "timerlat irq": (2, 932), "timerlat thread": (2, 900 * US)}
    assert [row["fields"] for row in tables("events", trace)["events"]][3] == {
        "seqnum": 2, "context": 1, "timer_latency": 900 * US}


@pytest.mark.parametrize("addresses", [3, 200, 10**6])
def test_samples_add_up_however_often_their_chains_repeat(addresses):
    chance, data, expected = random.Random(addresses), Samples(), Counter()
    for index in range(20000):
        if index % 5000 == 0:
            name = f"build-{index}"
            data.map(5, 0x1000, 2 * 10**6, f"/{name}")
        pid = chance.choice((5, 6))
        data.sample(pid, 0x1000 + chance.randrange(addresses), 0x1000)
        expected[name if pid == 5 else None] += 1
    assert data.counts("binary") == expected
