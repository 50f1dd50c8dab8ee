"""perf script, ftrace, trace-cmd and systrace text."""

import gzip
import random
import subprocess

import pytest
from support import (FIXTURES, LATE_AUDIO, S, US, anomalies, assert_survives_cuts, by, pick,
                     public_counts, ran, run, shared, tables, tool, unzstd)

REPORTED = FIXTURES / "reported"
SCHED_DAT = FIXTURES / "trace-dat" / "sched.dat"


def reported(name):
    (path,) = REPORTED.glob(f"{name}.*.txt")
    return path


def tasks_of(trace, **options):
    return by("tid", tables("tasks", trace, **options)["tasks"])


def events_of(trace, **options):
    return tables("events", trace, **options)["events"]


PROCESS = ["pid", "ppid", "subject"]  # which a text tells only on request


def without(rows, *columns):
    return {tid: {k: v for k, v in row.items() if k not in columns} for tid, row in rows.items()}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "perf.data"
    path.write_bytes(unzstd(LATE_AUDIO))
    return path


@pytest.mark.parametrize("path, events", public_counts("perf-script", "ftrace-text"))
def test_public_text_has_its_count_and_no_bad_line(path, events):
    info = tables("info", path)
    assert pick(info["trace"][0], "format", "events") == (path.parent.name, events)
    assert "bad_line" not in [row["kind"] for row in info["anomalies"]]


@pytest.mark.parametrize("path", sorted(REPORTED.glob("*.txt")), ids=lambda path: path.name)
def test_reported_text_has_its_count(path):
    expected = (REPORTED / f"{path.name.split('.')[0]}.expect").read_text().split()[1]
    trace = tables("info", path)["trace"][0]
    assert trace["events"] == int(expected)
    assert trace["format"] == ("perf-script" if ".perf." in path.name else "ftrace-text")


@pytest.mark.parametrize("name, expected", [
    ("clock-skew", {671: ("a", 3000)}),
    ("cpus-start-apart", {661: ("a", 1000), 662: ("b", 2000)}),
    ("dropped-events", {651: ("a", 3000), 652: ("b", 0), 653: ("c", 0)}),
    ("flags-column-widths", {601: ("a", 1000), 602: ("b", 2000), 603: ("c", 3000)}),
    ("integer-timestamps", {691: ("a", 250)}),
    ("lost-name-and-tgid", {611: ("disk scan-2", 2000), 612: ("ui-7 main", 1000)}),
    ("prev-state-letters", {621: ("a", 2000), 622: ("kworker/0:1", 1000), 623: ("b", 1000)}),
    ("switch-compact-form", {510: ("kworker/1:2", 1000), 511: ("rt loop", 2500)}),
    ("tid-minus-one", {501: ("brief", 3000)}),
])
def test_reported_tasks_ran_so_many_microseconds(name, expected):
    found = {tid: (task["name"], ran(task) / US) for tid, task in tasks_of(reported(name)).items()}
    assert found == expected


def test_a_reused_tid_is_two_tasks():
    rows = tables("tasks", reported("tid-reuse"))["tasks"]
    assert sorted((row["tid"], row["name"], ran(row)) for row in rows) == [
        (639, "spawner", 2000 * US), (640, "first", 1000 * US), (640, "second", 4000 * US)]


def test_only_a_known_tgid_is_a_pid():
    tasks = tasks_of(reported("lost-name-and-tgid"))
    assert (tasks[611]["pid"], tasks[612]["pid"]) == (None, 610)


def test_state_letters_tell_preempted_idle_and_blocked_apart():
    tasks = tasks_of(reported("prev-state-letters"))
    assert pick(tasks[621], "preempted", "voluntary", "wait_ns") == (1, 1, 2000 * US)
    assert pick(tasks[622], "sleep_ns", "blocked_ns") == (2000 * US, 0)
    assert pick(tasks[623], "sleep_ns", "blocked_ns") == (0, 1000 * US)


def test_a_wake_while_running_waits_from_the_switch_out():
    task = tasks_of(reported("waking-before-sleep"))[711]
    assert (ran(task), task["waits"], task["wait_ns"]) == (2000 * US, 1, 105 * US)


def test_each_cpu_has_its_own_idle_task():
    cpus = by("cpu", tables("cpus", reported("idle-per-cpu"))["cpus"])
    assert (cpus[0]["idle_ns"], cpus[1]["idle_ns"]) == (4000 * US, 8000 * US)


def test_skewed_clocks_give_one_migration():
    assert tasks_of(reported("clock-skew"))[671]["migrations"] == 1
    assert anomalies(reported("clock-skew"))["clock_skew"] == 1


def test_time_without_events_is_unknown():
    assert tables("info", reported("dropped-events"))["trace"][0]["lost_events"] == 40
    assert tables("info", reported("tid-minus-one"))["trace"][0]["lost_events"] is None
    assert tables("cpus", reported("dropped-events"))["cpus"][0]["unknown_ns"] == 499_000 * US
    late = by("cpu", tables("cpus", reported("cpus-start-apart"))["cpus"])[1]
    assert late["unknown_ns"] == 900_000 * US


def test_a_clock_without_a_unit_is_pointed_out():
    assert "nanoseconds" in run("tasks", reported("integer-timestamps")).err


@pytest.mark.parametrize("name, expected", [
    ("comm-spaces", [(301, "io pool 7", 0), (302, "[net 0]", 1), (303, "q [012] 5", 0),
                     (304, "pump: a/b", 1), (301, "io pool 7", 0)]),
    ("crlf", [(430, "app", 0)] * 2),
    ("header-and-tabs", [(450, "app", 1)]),
    ("no-cpu-column", [(440, "app", None), (441, "app", None)]),
])
def test_reported_samples_have_their_tasks(name, expected):
    assert [pick(event, "tid", "name", "cpu") for event in events_of(reported(name))] == expected


def test_half_a_character_ends_only_its_own_name():
    first, second = events_of(reported("comm-cut-utf8"))
    assert first["name"].startswith("mesur-donnée-") and second["name"] == "plain"


def test_events_with_and_without_stacks_mix():
    assert [event["event"] for event in events_of(reported("mixed-stack-and-no-stack"))] == [
        "sys_enter_read", "sys_enter_getpid", "cpu-clock", "sched_wakeup"]


def test_periods_stay_with_their_events():
    events = events_of(reported("period-and-two-events"))
    assert [(event["event"], event["fields"]["period"]) for event in events] == [
        ("cycles", 1), ("cycles", 4), ("cycles", 5), ("cycles", 990), ("instructions", 7000)]


def test_every_spelling_of_a_wakeup_has_the_same_fields():
    events = events_of(reported("wakeup-runtime-forms"))
    assert [pick(event["fields"], "comm", "pid", "target_cpu") for event in events[:4]] == [
        ("a", 521, 1), ("b", 522, 2), ("c", 523, 3), ("d", 524, 4)]
    assert sum(event["fields"]["runtime"] for event in events[4:]) == 3000 * US


def test_every_spelling_of_an_exit_has_its_reason():
    events = events_of(reported("kvm-exit-forms"))
    assert [event["fields"]["exit_reason"] for event in events if event["event"] == "kvm_exit"] == [
        "MSR_WRITE", "HLT", "npf", "PF excp", "EPT_VIOLATION"]


@pytest.mark.parametrize("options, lacks", [
    ([], PROCESS),
    (["--header", "-F", "+pid,+misc,+period,+ip,+sym,+dso", "--show-task-events"], ["ppid"]),
    (["-F", "trace:cpu,time,event,trace"], PROCESS),
])
def test_perf_script_gives_the_tasks_of_its_recording(perf_data, options, lacks):
    text = output_of(tool("perf"), "script", "-i", perf_data, "--ns", *options)
    assert without(tasks_of("-", input=text), *lacks) == without(tasks_of(perf_data), *lacks)


@pytest.mark.parametrize("options", [[], ["-R"], ["-N"], ["-l"], ["--ts-diff"]])
def test_trace_cmd_report_gives_the_tasks_of_its_recording(options):
    text = output_of(tool("trace-cmd"), "report", "-t", *options, "-i", SCHED_DAT)
    assert without(tasks_of("-", input=text), "pid") == without(tasks_of(SCHED_DAT), "pid")


@pytest.mark.parametrize("folder, text", [
    *[(folder, "script-ns") for folder in (
        "sched-a", "sched-b", "sched-6.12", "kvm-io", "syscalls", "perf-plain", "perf-pipe",
        "perf-zstd", "perf-threads", "perf-callchain", "perf-cpu-offline")],
    # Only --show-lost-events and --show-switch-events print what these two need.
    ("perf-lost", "script-records"),
    ("perf-switch-events", "script-records"),
])
def test_corpus_text_gives_the_tasks_of_its_recording(folder, text):
    corpus = shared(f"corpus/{folder}")
    from_text = tasks_of(corpus / "expected" / f"{text}.txt.zst")
    assert without(from_text, *PROCESS) == without(tasks_of(corpus / "perf.data"), *PROCESS)


# Without --guest-code, perf script drops the events that were written while a guest ran.
@pytest.mark.parametrize("folder", ["kvm-a", "kvm-6.12"])
def test_text_with_guest_events_gives_the_tasks_of_its_recording(folder):
    recording = shared(f"corpus/{folder}/perf.data")
    text = output_of(tool("perf"), "script", "-f", "-i", recording, "--ns", "--guest-code")
    assert without(tasks_of("-", input=text), *PROCESS) == without(tasks_of(recording), *PROCESS)


@pytest.mark.parametrize("folder", ["ftrace-text", "ftrace-tgid"])
def test_the_kernels_text_agrees_with_trace_dat_to_the_microsecond(folder):
    corpus = shared(f"corpus/{folder}")
    from_text, from_dat = tasks_of(corpus / "trace.txt"), tasks_of(corpus / "trace.dat")
    assert from_text.keys() == from_dat.keys()
    for tid, task in from_dat.items():
        exact = ("name", "switch_ins", "voluntary", "preempted", "migrations", "waits")
        assert pick(from_text[tid], *exact) == pick(task, *exact)
        for column in ("run_ns", "wait_ns", "sleep_ns", "blocked_ns"):
            assert abs(from_text[tid][column] - task[column]) <= (task["switch_ins"] + 1) * US


@pytest.mark.parametrize("name", ["comm-spaces", "tid-reuse"])
@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", " \n\n").encode(),
    lambda text: text.rstrip().encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: gzip.compress(text.encode()),
], ids=["crlf", "cr", "spaced", "unterminated", "bom", "utf-16", "gzip"])
def test_text_reads_the_same_however_it_was_saved(name, save):
    saved = save(reported(name).read_text())
    done = run("events", "-", "--format", "json", "--strict", input=saved)
    assert done.out == run("events", reported(name), "--format", "json").out


def test_a_bad_line_is_named_and_the_rest_is_read():
    lines = reported("tid-reuse").read_bytes().splitlines(keepends=True)
    text = b"".join(lines[:4] + [b"Connection reset by peer\n"] + lines[4:])
    assert "line 5: 'Connection reset by peer'" in run("info", "-", input=text).err
    assert events_of("-", input=text) == events_of(reported("tid-reuse"))
    run("info", "-", "--strict", input=text, status=1)


def test_times_beyond_a_double_keep_their_nanoseconds():
    text = b"app 7 [000] 1800000000.000000001: cycles:\napp 7 [000] 1800000000.000000002: cycles:\n"
    assert [e["time_ns"] - 1_800_000_000 * S for e in events_of("-", input=text)] == [1, 2]


@pytest.mark.parametrize("text, cause", [
    (b"<!DOCTYPE html>\n<title>Android System Trace</title>\n</html>\n", "no kernel trace"),
])
def test_text_without_tasks_is_refused_with_its_cause(text, cause):
    assert cause in run("info", "-", input=text, status=1).err


@pytest.mark.parametrize("name", ["mixed-stack-and-no-stack", "lost-name-and-tgid"])
def test_text_cut_anywhere_gives_its_start(name, tmp_path):
    content = reported(name).read_bytes()
    assert_survives_cuts(content, tmp_path / "cut.txt", range(1, len(content), 37))


def test_corrupted_lines_cost_only_themselves():
    lines = reported("prev-state-letters").read_bytes().splitlines(keepends=True)[2:] * 40
    chance = random.Random(1)
    for index in chance.sample(range(len(lines)), 20):
        at = chance.randrange(60)
        noise = bytes([chance.randrange(14, 256)]) * 9
        lines[index] = lines[index][:at] + noise + lines[index][at + 9:]
    info = tables("info", "-", input=b"".join(lines))
    bad = by("kind", info["anomalies"])["bad_line"]["count"]
    assert 0 < bad <= 20 and info["trace"][0]["events"] == len(lines) - bad
