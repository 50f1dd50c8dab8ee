"""What `report` puts in its page. test_report_page.py has what a browser makes of it."""

import json
import re
from collections import Counter
from itertools import accumulate

import pytest

from pages import (FIRST_TASK, Script, crowd_trace, data_of, groups_of, pieces_of, tables_of,
                   total_of, write_page)
from script_writer import kvm_entry, kvm_exit, switch
from support import BEFORE, FIXTURES, LATE_AUDIO, MS, by, run, shared, tables, unzstd

KVM = FIXTURES / "kvm-a.data.zst"
SYSCALLS = FIXTURES / "syscalls.data.zst"
STACKS = FIXTURES / "reported" / "frame-punctuation.perf.txt"


def run_of(folder, *args):
    return data_of(write_page(folder, *args))["runs"][0]


@pytest.mark.parametrize("trace, filters, commands", [
    (LATE_AUDIO, [], ["info", "summary", "cpus", "tasks", "breakdown", "deadlines"]),
    (LATE_AUDIO, ["--from", "0.5s", "--to", "1s", "--cpu", "1-2", "--by-name"], ["cpus", "tasks"]),
    (LATE_AUDIO, ["--task", "^audio$"], ["summary", "tasks"]),
    (KVM, [], ["kvm"]),
    (SYSCALLS, [], ["latency --histogram"]),
    (STACKS, [], ["profile"]),
])
def test_the_tables_are_those_of_the_commands(tmp_path, trace, filters, commands):
    held = tables_of(run_of(tmp_path, trace, *filters))
    for command in commands:
        for name, rows in tables(*command.split(), trace, *filters).items():
            assert held[name] == rows, name


def test_the_stacks_and_each_cpus_profile_are_those_of_profile(tmp_path):
    held = tables_of(run_of(tmp_path, STACKS))
    assert by("stack", held["stacks"]) == by("stack",
                                             tables("profile", STACKS, "--stacks")["stacks"])
    assert held["profile_cpus"] == tables("profile", STACKS, "--by", "cpu,binary,symbol")["profile"]


def test_each_stall_is_explained_as_by_why(tmp_path):
    held = tables_of(run_of(tmp_path, SYSCALLS))
    assert {"waiting", "blocked"} <= {stall["state"] for stall in held["stalls"]}
    for stall in held["stalls"][::3]:
        seconds, ns = divmod(stall["start_ns"] + stall["duration_ns"] // 2, 10**9)
        told = tables("why", SYSCALLS, "--task", stall["tid"], "--at", f"@{seconds}.{ns:09}")
        for ours, theirs in [("stalls", "stall"), ("stall_causes", "causes"),
                             ("stall_chain", "chain"), ("stall_text", "explanation")]:
            assert [row for row in held[ours] if row["stall"] == stall["stall"]] == [
                {"stall": stall["stall"], **row} for row in told[theirs]]


def test_the_comparison_is_that_of_diff(tmp_path):
    data = data_of(write_page(tmp_path, BEFORE, LATE_AUDIO))
    assert data["view"] == "compare"
    assert [each["name"] for each in data["runs"]] == [BEFORE.name, LATE_AUDIO.name]
    assert tables_of(data["runs"][1]["comparison"]) == tables("diff", BEFORE, LATE_AUDIO)


def test_runs_with_nothing_in_common_still_get_a_page(tmp_path):
    comparison = data_of(write_page(tmp_path, STACKS, LATE_AUDIO))["runs"][1]["comparison"]
    assert not comparison["tables"] and "nothing in common" in comparison["remarks"][-1]


@pytest.mark.parametrize("filters", [[], ["--from", "0.3s", "--to", "1.1s", "--task", "hog"],
                                     ["--by-name", "--cpu", "0,3"]])
def test_the_pictures_add_up_to_the_tables(tmp_path, filters):
    ours = run_of(tmp_path, LATE_AUDIO, *filters)
    held, timeline, heat = tables_of(ours), ours["series"]["timeline"], ours["series"]["heat"]
    ran = Counter()
    for track in timeline["cpus"]:
        for start, end, holds in pieces_of(track["slices"]):
            assert 0 <= start <= end <= ours["series"]["span"]
            ran[holds - FIRST_TASK] += end - start
    assert timeline["step"] == 0
    assert held["task_index"] == [{key: row[key] for key in ("task_id", "tid", "name")}
                                  for row in held["tasks"]]
    for number, task in enumerate(held["tasks"]):
        assert ran[number] == task["run_ns"]
        assert total_of(heat["waits"].get(str(number), "")) == task["waits"]
        assert total_of(heat["tasks"][str(number)].get("wait", "")) == task["waits"]
    assert total_of(heat["all"]["wait"]) == sum(task["waits"] for task in held["tasks"])


def test_a_wait_is_counted_where_it_ends_and_by_its_length(tmp_path):
    script = Script({5: b"late"})
    script.switch(0, 0, 0, b"R")
    script.wake(90 * MS, 0, 5)
    script.switch(100 * MS, 0, 5)
    script.switch(200 * MS - 1, 0, 0)
    heat = run_of(tmp_path, script.save(tmp_path / "trace"))["series"]["heat"]
    ((place, count),) = groups_of(2, heat["all"]["wait"])
    column, row = divmod(place, len(heat["edges"]))
    assert (heat["step"], column, heat["edges"][row], count) == (MS, 100, 10 * MS, 1)


def test_a_lane_has_the_wake_at_the_first_moment_of_the_window(tmp_path):
    script = Script({5: b"worker", 6: b"boss"})
    script.switch(0, 0, 5, b"R")
    script.switch(MS, 0, 6)
    script.wake(2 * MS, 0, 5)
    script.switch(3 * MS, 0, 5)
    script.switch(4 * MS, 0, 0)
    ours = run_of(tmp_path, script.save(tmp_path / "trace"), "--from", "2ms")
    number = {row["tid"]: at for at, row in enumerate(tables_of(ours)["task_index"])}
    lane = ours["series"]["timeline"]["lanes"][str(number[5])]
    assert pieces_of(lane["wakes"], 4) == [(0, 0, 0, number[6] + 1)]


def test_a_lane_has_the_time_that_a_cpu_reports_late(tmp_path):
    ours = run_of(tmp_path, FIXTURES / "kvm-io.data.zst")
    number = {row["tid"]: at for at, row in enumerate(tables_of(ours)["task_index"])}
    pieces = pieces_of(ours["series"]["timeline"]["lanes"][str(number[431])]["pieces"], 4)
    assert len(pieces) > 10
    assert all(earlier[1] == later[0] for earlier, later in zip(pieces, pieces[1:]))


def test_without_a_temporary_file_the_remedy_is_named(tmp_path):
    trace = crowd_trace(tmp_path / "trace", cpus=4, tasks=8, rounds=3000)
    page = tmp_path / "page.html"
    done = run("report", trace, "-o", page, env={"TMPDIR": "/dev/null/none"}, status=1)
    assert "TMPDIR" in done.err and not page.exists()


def test_a_table_that_is_cut_begins_as_the_commands_and_counts_all_its_rows(tmp_path):
    trace = crowd_trace(tmp_path / "trace", cpus=8, tasks=11_000, rounds=3000)
    ours = run_of(tmp_path, trace)
    totals = {table["name"]: table["total"] for table in ours["tables"]}
    whole = {**tables("breakdown", trace), **tables("tasks", trace, "--histogram")}
    for name in "breakdown", "wait_histogram", "task_cpus":
        rows = tables_of(ours)[name]
        assert len(rows) < totals[name] == len(whole[name]) > 10_000
        assert rows == whole[name][:len(rows)]
    assert totals["breakdown_sums"] == len({(row["task_id"], row["cause"])
                                            for row in whole["breakdown"]})


def test_kvm_heat_maps_count_each_timed_exit(tmp_path):
    ours = run_of(tmp_path, KVM)
    timed = sum(row["count"] - row["untimed"] for row in tables_of(ours)["exits"])
    assert total_of(ours["series"]["heat"]["all"]["host"]) == timed
    assert total_of(ours["series"]["heat"]["all"]["guest"]) >= timed


@pytest.mark.parametrize("switches", [
    [switch(89_997, 7, "R", 9), switch(89_998, 9, "S", 7)],
    [switch(89_998, 0, "R", 9, cpu=1)],
], ids=["late", "of another CPU"])
def test_exits_before_a_vcpus_first_switch_are_on_the_heat_map(tmp_path, switches):
    lines = [line for us in range(0, 100_000, 10)
             for line in (kvm_entry(us, 7), kvm_exit(us + 6, 7, "IO_INSTRUCTION"))]
    lines[18_000:18_000] = switches
    (tmp_path / "trace").write_text("".join(lines))
    assert total_of(run_of(tmp_path, tmp_path / "trace")["series"]["heat"]["all"]["host"]) == 9999


def test_a_run_that_ends_in_a_later_column_adds_to_the_cell_where_it_began(tmp_path):
    busy = [switch(us, *((7, "R", 8) if us % 2 else (8, "R", 7))) for us in range(120_000)]
    # Task 9 leaves CPU 1 for a moment in the middle of each column of 600 µs.
    for us in reversed(range(300, 120_000, 600)):
        busy[us + 1:us + 1] = [switch(us, 9, "R", 10, cpu=1), switch(us, 10, "R", 9, cpu=1)]
    (tmp_path / "trace").write_text("".join(busy))
    ours = run_of(tmp_path, tmp_path / "trace")
    number = [row["tid"] for row in tables_of(ours)["task_index"]].index(9)
    cells = groups_of(2, ours["series"]["heat"]["tasks"][str(number)]["places"])
    assert list(cells)[1:-1] == [(2, 1000)] * 198


def test_the_heat_map_of_a_reason_holds_its_host_time(tmp_path):
    ours = run_of(tmp_path, KVM)
    heat, reasons = ours["series"]["heat"], by("reason", tables_of(ours)["reasons"])
    edges = heat["edges"]
    assert max(row["total_ns"] / row["host_ns"] for row in reasons.values()) > 2
    for number, reason in enumerate(row["reason"] for row in tables_of(ours)["heat_reasons"]):
        cells = groups_of(2, heat["all"][f"host:{number}"])
        rows = [place % len(edges) for place in accumulate(gap for gap, _ in cells)]
        low, high = (sum(edges[row + step] * count for row, (_, count) in zip(rows, cells))
                     for step in (0, 1))
        assert low <= reasons[reason]["host_ns"] < high, reason


def test_a_cdict_has_slices_sleeps_and_exits_but_no_waits(tmp_path):
    run("export", KVM, "--as", "cdict", "-o", tmp_path / "run.cdict")
    layers = run_of(tmp_path, tmp_path / "run.cdict")["series"]["heat"]["all"]
    assert set(filter(str.isalpha, layers)) == {"run", "sleep", "guest", "host"}


def test_a_pipe_gives_the_same_pictures_as_a_file(tmp_path):
    run("report", "-", "-o", tmp_path / "piped.html", input=unzstd(LATE_AUDIO))
    piped = data_of(tmp_path / "piped.html")["runs"][0]
    assert piped["series"] == run_of(tmp_path, LATE_AUDIO)["series"]


def test_a_window_outside_the_trace_gives_a_page_without_pictures(tmp_path):
    ours = run_of(tmp_path, LATE_AUDIO, "--from", "9s")
    assert ours["series"] is None and "leave nothing" in ours["warnings"][0]


def names_in(value, keys):
    """Every text under one of `keys`, in tables."""
    return {row[key] for rows in value.values() for row in rows for key in keys if row.get(key)}


def assert_redacted(folder, *args):
    plain = data_of(write_page(folder, *args))
    hidden = data_of(write_page(folder, *args, "--redact"))
    secrets = {str(arg) for arg in args if "/" in str(arg)}
    for each in plain["runs"]:
        held = tables_of(each)
        secrets |= names_in({"": held.get("task_index", [])}, ["name"]) | {each["name"]}
        secrets |= names_in(held, ["host", "vm", "symbol", "binary", "path", "task"])
    # The schema's own words and the packed numbers are no names, though a task may be called so.
    texts = [hidden["title"], hidden["filters"]]
    for each in hidden["runs"]:
        for holder in (each, each["comparison"]):
            texts += [cell for name, rows in tables_of(holder).items() if name != "answers"
                      for row in rows for key, cell in row.items()
                      if isinstance(cell, str) and key not in ("format", "meaning")]
        texts += [each["name"], *each["warnings"], *each["comparison"]["remarks"]]
    everything = "\n".join(set(texts)).replace("perf record", "")
    assert len(secrets) > 3
    for secret in secrets - {"swapper", "[unknown]"}:
        assert not re.search(rf"(?<!\w){re.escape(secret)}(?!\w)", everything), secret
    return plain, hidden


def test_redaction_keeps_the_numbers_and_gives_each_name_one_alias(tmp_path):
    plain, hidden = assert_redacted(tmp_path, BEFORE, LATE_AUDIO)
    aliases = set()
    for before, after in zip(plain["runs"], hidden["runs"]):
        assert before["series"] == after["series"]
        for old, new in zip(tables_of(before)["tasks"], tables_of(after)["tasks"], strict=True):
            assert {**old, "name": new["name"]} == new
            aliases.add((old["name"], new["name"]))
    assert len(aliases) == len(dict(aliases)) == len({alias for _, alias in aliases})
    finding = tables_of(hidden["runs"][1])["findings"][0]
    assert finding["text"].startswith(f"{dict(aliases)['audio']} (250) waited")


def test_redaction_keeps_advice_and_the_names_of_interrupts(tmp_path):
    held = tables_of(run_of(tmp_path, SYSCALLS, "--redact"))
    assert "SCHED" in {cause["name"] for cause in held["stall_causes"]}
    (tmp_path / "map.csv").write_text("5,perf\n")
    script = Script({5: b"x"})
    script.switch(0, 0, 5, b"R")
    script.switch(MS, 0, 0)
    ours = run_of(tmp_path, script.save(tmp_path / "t"), "--map", tmp_path / "map.csv", "--redact")
    assert "record them with: perf record" in ours["warnings"][0]


def test_redaction_covers_vms_filters_and_symbols(tmp_path):
    assert_redacted(tmp_path, KVM, "--map", FIXTURES / "kvm-a.tids.csv", "--task", "web|db")
    assert_redacted(tmp_path, STACKS)


def test_redaction_covers_a_real_profile(tmp_path):
    folder = shared("corpus/profile")
    assert_redacted(tmp_path, folder / "perf.data", "--symfs", folder,
                    "--kallsyms", folder / "kallsyms.zst")


def test_redaction_covers_a_name_that_a_sentence_cuts_short(tmp_path):
    (tmp_path / "map.csv").write_text("250," + "secret customer " * 20 + "\n")
    page = write_page(tmp_path, LATE_AUDIO, "--map", tmp_path / "map.csv", "--redact")
    assert "customer" not in json.dumps(data_of(page))


def test_the_label_is_the_title_and_stays_text(tmp_path):
    page = write_page(tmp_path, LATE_AUDIO, "--label", "</title><b>&", "--view", "heat")
    assert "<title>&lt;/title&gt;&lt;b&gt;&amp; - coresift</title>" in page.read_text()
    assert (data_of(page)["title"], data_of(page)["view"]) == ("</title><b>&", "heat")


def test_a_failure_leaves_an_earlier_page_alone(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("earlier")
    assert "missing" in run("report", LATE_AUDIO, tmp_path / "missing", "-o", page, status=1).err
    assert "Save it to a file" in run("report", LATE_AUDIO, "-", "-o", page, status=2).err
    assert "-o FILE.html" in run("report", LATE_AUDIO, status=2).err
    run("report", page, "-o", page, status=2)
    assert page.read_text() == "earlier"
