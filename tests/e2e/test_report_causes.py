"""The page shows each planted cause, with the numbers of the commands."""

import shlex
from collections import Counter
from functools import cache

import pytest

from page_use import FIRST_LANE, address, clock, column, lanes, tile, tip, visit_every_view
from pages import Script, data_of, pieces_of, tables_of, write_page
from planted import TRUTHS, with_symbols
from script_writer import attach, line, script, switch
from support import MS, US, tables

PLANTED = ["deadline", "disk", "futex", "inversion", "pool", "reclaim", "rt-throttle", "softirq",
           "throttle"]
RECORDINGS = PLANTED + ["critical-path", "healthy-batch", "healthy-idle"]


class Recording:
    def __init__(self, name, folder):
        self.truth, self.arguments = TRUTHS[name], with_symbols(name)
        self.page = write_page(folder, *self.arguments)

    def tables(self, *command):
        return tables(*command, *self.arguments)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return cache(lambda name: Recording(name, tmp_path_factory.mktemp(name)))


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_view_is_drawn_and_the_lanes_add_up_to_the_breakdown(browser, recording, name):
    ours = recording(name)
    browser.resize(400 if RECORDINGS.index(name) % 2 else 1400, 900)
    assert "breakdown" in visit_every_view(browser, ours.page)
    (run,) = data_of(ours.page)["runs"]
    held, drawn, printed = tables_of(run), Counter(), Counter()
    for number, lane in run["series"]["timeline"]["lanes"].items():
        for start, end, label, _ in pieces_of(lane["pieces"], 4):
            task, label = held["task_index"][int(number)], held["lane_labels"][label]
            drawn[task["task_id"], label["state"], label["cause"]] += end - start
    assert held["breakdown"] == ours.tables("breakdown")["breakdown"]
    for row in held["breakdown"]:
        printed[row["task_id"], row["state"], row["cause"]] += row["duration_ns"]
    assert +drawn == +printed
    assert sum(row["duration_ns"] for row in held["breakdown_sums_cgroup"]) == sum(printed.values())


@pytest.mark.parametrize("name", PLANTED)
def test_one_click_on_the_finding_shows_the_victim_and_who_delayed_it(browser, recording, name):
    ours = recording(name)
    findings = ours.tables("summary")["findings"]
    browser.open(ours.page)
    assert browser.texts(".finding .text") == [
        row["text"] for row in findings if not row["symptom_of"]]
    assert browser.texts(".symptom .text") == [row["text"] for row in findings if row["symptom_of"]]
    assert browser.texts(".certainty")[0] == findings[0]["certainty"]
    assert browser.texts(".remedy > span")[0] == findings[0]["remedy"]
    browser.click(".finding")
    if name == "pool":
        assert address(browser) == {"view": "cores"}
        return
    victim, *others = [int(lane.split("(")[1][:-1]) for lane in lanes(browser)]
    assert victim in ours.truth["victim_tids"]
    assert others == ours.truth["involved_tids"] + ours.truth["culprit_tids"]


def test_a_lane_names_the_holder_and_a_cgroup_has_its_periods(browser, recording):
    browser.open(recording("inversion").page, "view=timeline&finding=0")
    browser.hover("#timeline", 0.55, FIRST_LANE)
    assert tip(browser)[1]["cause"] == "lock held by logger (252): 0x4f3c40"
    ours = recording("throttle")
    browser.open(ours.page, "view=timeline")
    browser.focus("#timeline")
    starts = set()
    for _ in range(12):
        browser.press("arrow_right")
        title, facts = tip(browser)
        if title == "Throttled: /services/api":
            starts.add(facts["from"])
        else:
            break
    assert len(starts) == 8  # after the first of nine


@pytest.mark.parametrize("by", ["task", "process", "cgroup"])
def test_the_breakdown_is_that_of_the_command(browser, recording, by):
    ours = recording("throttle")
    rows = ours.tables("breakdown", "--by", by)["breakdown"]
    browser.open(ours.page, f"view=breakdown&by={by}&breakdown.rows=1000")
    assert column(browser, "breakdown", "duration_ns", "title") == [
        str(row["duration_ns"]) for row in rows]
    browser.hover('[data-bars="owners"] .bar', 0.5)
    title, facts = tip(browser)
    assert (title, facts["share"]) == ("throttled", f"{rows[0]['share']:.1%}")


def test_each_miss_is_a_link_to_its_cause(browser, recording):
    ours = recording("deadline")
    misses = ours.tables("deadlines")["misses"]
    browser.open(ours.page, "view=deadlines")
    assert tile(browser, "Missed releases") == "13"
    assert column(browser, "misses", "response_ns", "title") == [
        str(row["response_ns"]) for row in misses]
    browser.focus("#responses")
    browser.settle()
    assert tip(browser)[1] == {"released": clock(misses[0]["release_ns"]),
                               "cause": "behind scanner (270)", "releases skipped": "2"}
    browser.press("enter")
    assert lanes(browser) == ["mixer (269)", "scanner (270)"]
    assert browser.texts('[data-bars="causes"] a')[0] == "behind scanner (270)"


def test_the_path_is_a_waterfall_that_leads_to_the_timeline(browser, recording):
    ours = recording("critical-path")
    path = ours.tables("path")
    browser.open(ours.page, "view=path")
    assert column(browser, "path_tasks", "duration_ns", "title") == [
        str(row["duration_ns"]) for row in path["path_tasks"]]
    rows = list(dict.fromkeys(row["name"] for row in path["path"]))
    sleep = max((row for row in path["path"] if row["name"] == "signer"),
                key=lambda row: row["duration_ns"])
    in_sleep = ("#waterfall", 0.78, 26 + 26 * rows.index("signer") + 10)
    browser.hover(*in_sleep)
    assert tip(browser)[1]["from"] == clock(sleep["start_ns"])
    browser.click(*in_sleep)
    assert lanes(browser) == [f"signer ({sleep['tid']})"]


@pytest.mark.parametrize("workers, figure", [(20, "20.0 ms"), (200, "at least ")])
def test_antagonists_of_one_name_add_up_and_a_bound_says_so(browser, tmp_path, workers, figure):
    script = Script({5: b"victim", **{100 + i: b"worker" for i in range(workers)}})
    for i in range(workers):
        script.switch(i * 2 * MS, 0, 100 + i)
        script.wake(i * 2 * MS + 100 * US, 0, 5)
        script.switch(i * 2 * MS + 1100 * US, 0, 5)
    browser.open(write_page(tmp_path, script.save(tmp_path / "trace")), "view=tasks&task=5")
    assert browser.text('[data-bars="antagonists"] .bar-label').startswith("worker (")
    assert browser.text('[data-bars="antagonists"] .bar-figure').startswith(figure)
    assert ("too many tasks to name" in browser.text("main")) == (workers == 200)


def test_calls_that_are_too_deep_for_a_row_are_told_of(browser, tmp_path):
    marks = [line(10 + n, 1, "ftrace:print", f"B|1|step{n}" if n < 6 else "E|1") for n in range(12)]
    (tmp_path / "t").write_bytes(script(switch(0, 0, "R", 1), *marks, switch(30, 1, "S", 0)))
    browser.open(write_page(tmp_path, tmp_path / "t"), "view=timeline&task=1")
    assert "leaves out 2 calls nested more than 4 deep" in " ".join(browser.texts("p.cut"))


def test_throttled_cgroups_without_a_row_are_told_of(browser, tmp_path):
    """Each of eight tasks has a CPU and a cgroup, and is stopped for 70 ms in each 100 ms."""
    steps = [(0, attach, tid, f"/{'g' * tid}") for tid in range(1, 9)]
    for us in range(0, 900_000, 100_000):
        for tid in range(1, 9):
            steps += [(us + tid, switch, 0, "R", tid, tid), (us + 30_000, switch, tid, "R", 0, tid)]
    steps.sort(key=lambda step: step[0])
    (tmp_path / "t").write_bytes(script(*(write(us, *rest) for us, write, *rest in steps)))
    browser.open(write_page(tmp_path, tmp_path / "t"), "view=timeline")
    assert "Of 8 throttled cgroups, the 6 " in " ".join(browser.texts("p.cut"))


def test_an_offered_command_has_the_symbols_that_the_page_had(recording):
    ours = recording("disk")
    (run,) = data_of(ours.page)["runs"]
    assert "--kallsyms" in ours.arguments
    assert run["operands"] == shlex.join(map(str, ours.arguments))
    assert all(run["operands"] in row["command"] for row in tables_of(run)["findings"]
               if row["command"].startswith("coresift why"))


def test_a_comparison_has_a_differential_flame_graph(browser, tmp_path):
    (tmp_path / "a").write_text("main;old 10\nmain;parse 20\n")
    (tmp_path / "b").write_text("main;parse 90\n")
    browser.open(write_page(tmp_path, tmp_path / "a", tmp_path / "b"))
    browser.hover("#flame", 0.05, 52)
    assert tip(browser) == ("old", {"base": "10", "new": "0", "change": "−10"})
    browser.hover("#flame", 0.5, 52)
    assert tip(browser) == ("parse", {"base": "20", "new": "90", "change": "+70"})
