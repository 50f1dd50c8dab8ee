"""Seeded damage to a recording of each format: the result is unchanged or called damaged, and no
wait is longer than the longest true one. DAMAGE_SEEDS sets how often each kind is tried."""

import json
import os
import random
import re
import struct

import pytest

from support import FIXTURES, LATE_AUDIO, S, lttng_fixture, run, tables, unzstd

SEEDS = range(int(os.environ.get("DAMAGE_SEEDS", 3)))
# These once lengthened a wait: lines that ran together, and shifted bytes that passed for times.
HARD_SEEDS = {("ftrace-text", "doubled"): [23], ("trace-dat-6", "removed"): [14]}
FILES = {
    "perf-data": LATE_AUDIO,
    "perf-pipe": FIXTURES / "perf" / "pipe.data.zst",
    "perf-zstd": FIXTURES / "perf" / "zstd.data.zst",
    "perf-script": FIXTURES / "health" / "late-audio.txt.zst",
    "ftrace-text": FIXTURES / "health" / "ftrace.txt.zst",
    "trace-dat-6": FIXTURES / "trace-dat" / "sched-v6.dat.zst",
    "trace-dat-7": FIXTURES / "trace-dat" / "sched.dat",
    "cdict": FIXTURES / "cdict" / "bin.cdict",
}


def stretch(content, chance):
    start = chance.randrange(len(content))
    return start, min(start + chance.choice([512, 4096, 65536]), len(content))


def zeroed(content, chance, _):
    start, end = stretch(content, chance)
    return content[:start] + bytes(end - start) + content[end:]


def cut(content, chance, _):
    return content[:chance.randrange(len(content))]


def removed(content, chance, _):
    start, end = stretch(content, chance)
    return content[:start] + content[end:]


def doubled(content, chance, _):
    start, end = stretch(content, chance)
    return content[:end] + content[start:]


def joined(content, chance, _):
    return content + content[:chance.choice([len(content), len(content) // 2])]


def wild_time(content, chance, span):
    """Moves a time that is written as text, or else as 64 bits."""
    first_ns, last_ns = span
    shift_s = chance.choice([1, 800, 10**6, -(first_ns // S)])
    spelt = list(re.finditer(rb" (\d+)\.\d{6,9}: ", content))
    if len(spelt) > 100:
        time = chance.choice(spelt)
        return b"%s%d%s" % (content[:time.start(1)], int(time[1]) + shift_s, content[time.end(1):])
    # In CTF, those of the packets: its events have fewer bits.
    packets = [found.start() for found in re.finditer(b"\xc1\x1f\xfc\xc1", content)]
    places = [at for at in [at + field for at in packets for field in (32, 40)]
              or range(0, len(content) - 7, 8)
              if first_ns <= struct.unpack_from("<Q", content, at)[0] <= last_ns]
    if not places:
        pytest.skip("its times are compressed")
    out, at = bytearray(content), chance.choice(places)
    struct.pack_into("<Q", out, at, struct.unpack_from("<Q", out, at)[0] + shift_s * S)
    return bytes(out)


def waits(tasks):
    return max(max(row["wait_max_ns"] or 0, row["open_wait_ns"] or 0) for row in tasks)


@pytest.fixture(scope="module", params=[*FILES, "ctf", "perfetto"])
def recording(request, tmp_path_factory):
    """The trace, its files that hold events, its tasks, and the span of its clock."""
    folder = tmp_path_factory.mktemp("damage")
    if request.param == "ctf":
        trace = lttng_fixture("lttng-kernel", folder)
        files = sorted((trace / "kernel").glob("chan_*"))
        offset_ns = int(re.search(rb"offset = (\d+);", (trace / "kernel/metadata").read_bytes())[1])
    else:
        trace, offset_ns = folder / "trace", 0
        if request.param == "perfetto":
            run("export", LATE_AUDIO, "--as", "perfetto", "-o", trace)
        else:
            trace.write_bytes(unzstd(FILES[request.param]))
        files = [trace]
    (info,) = tables("info", trace, "--strict")["trace"]
    return (trace, files, tables("tasks", trace)["tasks"],
            (info["first_ns"] - offset_ns, info["last_ns"] - offset_ns))


@pytest.mark.parametrize("harm", [zeroed, cut, removed, doubled, joined, wild_time])
def test_damage_is_harmless_or_noticed_and_lengthens_no_wait(recording, harm, request):
    trace, files, truth, span = recording
    kind = request.node.callspec.params["recording"]
    # perf script counts nothing, so what is left may be the text of another sound recording.
    may_pass_unseen = kind == "perf-script" and harm is removed
    faults = []
    for seed in [*SEEDS, *HARD_SEEDS.get((kind, harm.__name__), [])]:
        chance = random.Random(f"{harm.__name__} {seed}")
        path = chance.choice(files)
        content = path.read_bytes()
        path.write_bytes(harm(content, chance, span))
        try:
            done = run("tasks", trace, "--format", "json", status=(0, 1))
            if done.returncode:
                assert done.err.count("error:") == 1
                continue
            tasks = json.loads(done.out)["tasks"]
            if (tasks != truth and not may_pass_unseen
                    and run("info", trace, "--strict", status=(0, 1)).returncode == 0):
                faults.append((seed, "changed, and not called damaged"))
            if tasks and waits(tasks) > waits(truth):
                faults.append((seed, f"a wait of {waits(tasks)} ns, beyond {waits(truth)}"))
        finally:
            path.write_bytes(content)
    assert not faults
