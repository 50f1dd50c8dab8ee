"""The page of `report`, used in headless Chromium."""

import csv
import json

import pytest

from page_use import GUTTER, address, column, download, lanes, tip, visit_every_view
from pages import (FIRST_TASK, Script, crowd_trace, data_of, groups_of, pieces_of, tables_of,
                   write_page)
from support import BEFORE, FIXTURES, LATE_AUDIO, MS, SHARED, by, run, tables

STACKS = b"".join(
    b"app 7 [%03d] 1.%06d: 1000 cpu-clock:\n%s\n"
    % (index % 2, index, b"".join(b"\t1000 %s (/bin/app)\n" % frame for frame in stack))
    for index, stack in enumerate([[b"parse", b"serve", b"main"]] * 3 + [[b"zip", b"main"]]))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("page"), LATE_AUDIO)


def shown(browser):
    state = address(browser)
    return int(state["from"]), int(state["to"])


SCHEDULER_VIEWS = ["overview", "timeline", "breakdown", "tasks", "cores", "heat"]
# Of a recorded command with a periodic task.
WORKLOAD_VIEWS = SCHEDULER_VIEWS[:3] + ["deadlines", "path"] + SCHEDULER_VIEWS[3:]


@pytest.mark.parametrize("traces, views", [
    ([LATE_AUDIO], WORKLOAD_VIEWS),
    ([FIXTURES / "kvm-a.data.zst"],
     [view for view in WORKLOAD_VIEWS if view != "deadlines"] + ["kvm", "latency"]),
    ([FIXTURES / "syscalls.data.zst"], WORKLOAD_VIEWS + ["latency"]),
    ([FIXTURES / "reported" / "frame-punctuation.perf.txt"], ["overview", "profile"]),
    ([BEFORE, LATE_AUDIO], ["overview", "compare"] + WORKLOAD_VIEWS[1:]),
    ([LATE_AUDIO, "--from", "9s"], ["overview"]),
    ([LATE_AUDIO, "--by-name", "--redact", "--from", "0.2s", "--to", "2s"], WORKLOAD_VIEWS),
])
def test_a_page_has_the_views_that_its_trace_has_data_for(browser, tmp_path, traces, views):
    assert visit_every_view(browser, write_page(tmp_path, *traces)) == views


def test_firefox_draws_every_view_and_follows_a_finding(firefox, page):
    assert visit_every_view(firefox, page) == WORKLOAD_VIEWS
    firefox.open(page)
    firefox.click(".finding")
    firefox.hover("#timeline", 0.55, 40)
    assert "52.1 ms" in firefox.text(".tooltip")
    seen = firefox.text(".shown")
    firefox.press("w")
    assert firefox.text(".shown") != seen


def test_frequencies_have_a_view(browser, tmp_path):
    script = Script({5: b"work"})
    script.event(0, 0, b"cpu_frequency: state=2000000 cpu_id=0")
    script.switch(MS, 0, 5, b"R")
    script.switch(11 * MS, 0, 0)
    page = write_page(tmp_path, script.save(tmp_path / "trace"))
    assert visit_every_view(browser, page)[-1] == "load"
    assert column(browser, "load", "mcycles") == ["20"]


def test_every_view_of_the_corpus_is_drawn(browser, tmp_path):
    traces = [path for name in ("perf.data", "trace", "trace.txt", "trace.dat")
              for path in sorted(SHARED.glob(f"corpus/*/{name}"))]
    if not traces:
        pytest.skip("needs the reference material in ../shared")
    for trace in traces:
        assert "overview" in visit_every_view(browser, write_page(tmp_path, trace)), trace


def test_it_opens_on_the_finding_which_leads_to_its_evidence(browser, page):
    browser.open(page)
    assert browser.texts(".finding .text") == [
        finding["text"] for finding in tables("summary", LATE_AUDIO)["findings"]
        if not finding["symptom_of"]]
    assert browser.texts(".tile dd")[0] == "Intact"
    browser.click(".finding")
    assert browser.texts(".story") == [
        row["text"] for row in tables("why", LATE_AUDIO, "--task", "250")["explanation"]]
    assert browser.text(".shown").startswith("99.1 ms from 31.78")
    browser.hover("#timeline", 0.55, 40)
    assert browser.text(".tooltip strong") == "Waiting"
    assert "52.1 ms" in browser.text(".tooltip") and "31.812855432" in browser.text(".tooltip")
    browser.back()
    assert address(browser) == {} and browser.texts(".finding")


def test_the_timeline_zooms_and_pans_and_its_address_brings_that_back(browser, page):
    browser.open(page, "view=timeline")
    span = tables("info", LATE_AUDIO)["trace"][0]["duration_ns"]
    left, right = browser.place("#timeline", 0), browser.place("#timeline", 1)
    quarter = (right[0] - left[0] - GUTTER) / 4
    points = [(left[0] + GUTTER + quarter * i, left[1]) for i in range(4)]

    browser.drag(points[1], points[2], shift=True)
    assert shown(browser) == pytest.approx((span / 4, span / 2), abs=span / 400)
    browser.drag(points[3], points[1])
    assert shown(browser) == pytest.approx((span * 3 / 8, span * 5 / 8), abs=span / 400)
    browser.wheel(points[2], -350)
    start, end = shown(browser)
    assert (start + end) / 2 == pytest.approx(span / 2, rel=0.01) and end - start < span / 8
    browser.press("d")
    assert shown(browser)[0] == pytest.approx(start + (end - start) / 5, abs=2)

    seen = browser.text(".shown")
    browser.open(page, browser.evaluate("location.hash.slice(1)"))
    assert browser.text(".shown") == seen
    browser.press("f")
    assert shown(browser) == (0, span)


def test_a_search_fades_other_tasks_and_a_click_follows_one(browser, page):
    browser.open(page, "view=timeline&from=215000000&to=220000000")
    on_cpu_2 = ("#timeline", 0.5, 26 + 2 * 46 + 5)
    picture = "document.getElementById('timeline').toDataURL()"
    before = browser.evaluate(picture)
    browser.press("/")
    browser.type("^p.ng$")
    assert browser.texts(".chips > *") == ["2 tasks found", "pong (252)", "ping (251)"]
    assert browser.evaluate(picture) != before
    browser.back()
    browser.hover(*on_cpu_2)
    assert browser.text(".tooltip strong") == "hog-0 (248)"
    browser.click(*on_cpu_2)
    assert address(browser)["task"] == "248"


def test_the_numbers_on_the_screen_are_those_of_the_json(browser, page):
    browser.open(page, "view=tasks&tasks.all=1")
    browser.click('[data-table="tasks"] + footer button')
    rows = tables("tasks", LATE_AUDIO)["tasks"]
    for name in rows[0].keys() - {"name", "cgroup"}:
        titles = column(browser, "tasks", name, "title")
        assert [None if title.startswith("The trace") else json.loads(title)
                for title in titles] == [row[name] for row in rows], name
    place = [row["tid"] for row in rows].index(250)
    assert column(browser, "tasks", "wait_max_ns")[place] == "52.1 ms"


def test_a_table_sorts_searches_and_opens_a_row_from_the_keyboard(browser, page):
    browser.open(page, "view=tasks")
    browser.click("#sort-tasks-wait_max_ns")
    assert column(browser, "tasks", "name")[0] == "audio"
    browser.press("/")
    browser.type("HOG")
    assert column(browser, "tasks", "name") == ["hog-0", "hog-1"]
    browser.focus("#row-tasks-0")
    browser.press("arrow_down", "enter")
    assert browser.texts("h2")[0] == "hog-1 (249)"
    assert browser.texts(".bar-label a")[0] == "hog-0 (248)"
    assert address(browser) == {"view": "tasks", "task": "249", "tasks.sort": "-wait_max_ns",
                                "tasks.find": "HOG"}


def test_a_download_is_the_commands_csv(browser, page):
    browser.open(page, "view=tasks")
    saved = download(browser, "csv-tasks")
    # Only in how they write the exponent of a small share may the two differ.
    ours, theirs = ([{**row, "run_share": float(row["run_share"])}
                     for row in csv.DictReader(text.splitlines())]
                    for text in (saved, run("tasks", LATE_AUDIO, "--format", "csv").out))
    assert ours == theirs
    assert "\"'=SUM(A1,B1)\"" in saved


def test_keys_change_the_view_and_the_theme(browser, page):
    background = "getComputedStyle(document.documentElement).backgroundColor"
    browser.open(page, "theme=light")
    light = browser.evaluate(background)
    for key in "t2]]":
        browser.press(key)
    assert address(browser) == {"view": "deadlines", "theme": "dark"}
    assert browser.evaluate(background) != light
    browser.press("?")
    assert "Next and previous stall" in browser.text("dialog")


def test_the_core_map_shows_run_time_or_switches(browser, page):
    browser.open(page, "view=cores&cores.find=audio")
    browser.click("#by-switches")
    browser.hover("canvas", 0.72, 26 + 23 + 10)
    (row,) = [row for row in tables("tasks", LATE_AUDIO)["task_cpus"]
              if (row["tid"], row["cpu"]) == (250, 2)]
    assert browser.text(".tooltip strong") == "audio (250) on CPU 2"
    assert browser.texts(".tooltip dd")[-1] == str(row["switch_ins"])


def test_the_flame_graph_zooms_and_searches(browser, tmp_path):
    (tmp_path / "stacks.txt").write_bytes(STACKS)
    browser.open(write_page(tmp_path, tmp_path / "stacks.txt"), "view=profile")
    browser.press("/")
    browser.type("pars")
    assert browser.text("output.found") == "in 75.0% of the graph"
    browser.click("#flame", 0.9, 3 * 21 + 10)
    assert address(browser)["frame"] == "app;main;zip"
    browser.hover("#flame", 0.1, 3 * 21 + 10)
    assert browser.texts(".tooltip :is(strong, dd)") == ["zip", "1", "25.0%"]


def test_the_comparison_puts_the_worst_regression_first(browser, tmp_path):
    browser.open(write_page(tmp_path, BEFORE, LATE_AUDIO))
    worst = tables("diff", BEFORE, LATE_AUDIO)["changes"][0]
    assert browser.text(".opening") in " ".join(run("diff", BEFORE, LATE_AUDIO).out.split())
    assert column(browser, "changes", "name")[0] == worst["name"] == "audio"
    assert column(browser, "changes", "delta", "title")[0] == str(worst["delta"])


def test_hostile_names_stay_text_and_epoch_times_stay_exact(browser, tmp_path):
    attack = "</script><img src=x onerror=console.log(1)><!--<script>"
    start = 1_700_000_000_123_456_789
    script = Script({5: b"x", 6: b"caf\xc3\xff\x1b"})
    script.switch(start, 0, 6, b"R")
    script.wake(start + 2, 0, 5)
    script.switch(start + 500 * MS + 1, 0, 5)
    script.switch(start + 501 * MS, 0, 0)
    (tmp_path / "map.csv").write_text(f"5,{attack}\n")
    page = write_page(tmp_path, script.save(tmp_path / "<img>"), "--map", tmp_path / "map.csv")
    assert visit_every_view(browser, page) == SCHEDULER_VIEWS
    for fragment in ("view=overview", "view=timeline&stall=0", "view=tasks&task=5&tasks.all=1"):
        browser.open(page, fragment)
        assert attack in browser.text("main") and not browser.texts("img")
    assert column(browser, "tasks", "name") == ["caf\ufffd\ufffd\\u{1b}", attack]
    assert column(browser, "tasks", "wait_max_at_ns")[1] == "1700000000.123456791"
    browser.open(page, "view=timeline&stall=0")
    browser.hover("#timeline", 0.55, 40)
    assert browser.texts(".tooltip dd")[-1] == "1700000000.123456791"


@pytest.mark.parametrize("fragment", [
    "view=nothing&run=7", "view=timeline&from=x&to=-1&stall=99&task=__proto__&mark=_&find=(",
    "view=timeline&finding=-1&lanes=,,x&mark=5_9e99&what=%", "view=breakdown&by=x&owners.rows=-1",
    "view=tasks&tasks.sort=constructor&task=0.5", "view=cores&cores.first=1e9&by=%", "run=0.5"])
def test_a_damaged_address_still_gives_a_view(browser, page, fragment):
    browser.open(page, fragment)
    assert browser.texts("main .card")


def test_a_crowded_trace_is_binned_but_exact_around_its_stall(browser, tmp_path):
    page = write_page(tmp_path, crowd_trace(tmp_path / "crowd.txt"))
    assert page.stat().st_size <= 5_000_000
    (ours,) = data_of(page)["runs"]
    held, timeline = tables_of(ours), ours["series"]["timeline"]
    assert len(held["tasks"]) == 10_001 and len(timeline["cpus"]) == 256
    for track in timeline["cpus"][::51]:
        busy = sum(part for part, _, _ in groups_of(3, track["bins"])) * timeline["step"] / 100
        assert busy == pytest.approx(by("cpu", held["cpus"])[track["cpu"]]["busy_ns"], rel=0.01)
    stall = held["stalls"][0]
    start = stall["start_ns"] - int(ours["series"]["origin"])
    holders = [held["task_index"][holds - FIRST_TASK]["tid"]
               for begin, end, holds in pieces_of(timeline["cpus"][3]["slices"])
               if start <= begin and end <= start + 5 * MS]
    assert (stall["tid"], stall["duration_ns"]) == (7, 5 * MS)
    assert holders == [100 + (turn * 256 + 3) % 10_000 for turn in range(200, 205)]

    assert visit_every_view(browser, page) == SCHEDULER_VIEWS
    browser.open(page, "view=timeline&stall=0&cpus=3&lanes=none")
    assert browser.text("main .badge").startswith("Binned by")
    browser.hover("#timeline", 0.55, 26 + 40 + 20)
    assert browser.text(".tooltip strong") == "worker-1715 (1815)"
    browser.open(page, "view=cores")
    assert f"the first {len(held['task_cpus']):,} of 71," in browser.text(".cut")
    browser.open(page, "view=tasks&tasks.find=victim")
    assert column(browser, "tasks", "wait_max_ns") == ["5.00 ms"]
    victim = [row["tid"] for row in held["task_index"]].index(7)
    assert {str(victim)} < ours["series"]["heat"]["tasks"].keys() & timeline["lanes"].keys()


def test_a_symbol_leads_to_its_callers_and_callees(browser, tmp_path):
    def frames():
        """Down from the root, and then to the right."""
        browser.focus("#flame")
        seen = []
        for key in ("arrow_down",) * 2 + ("arrow_right",):
            browser.press(key)
            title, facts = tip(browser)
            seen.append((title, int(facts["samples"])))
        return seen

    (tmp_path / "stacks.txt").write_bytes(STACKS)
    browser.open(write_page(tmp_path, tmp_path / "stacks.txt"), "view=profile&shape=inverted")
    assert frames() == [("parse", 3), ("serve", 3), ("main", 1)]
    browser.open(tmp_path / "page.html", "view=profile&profile.find=main")
    browser.focus("#row-profile-0")
    browser.press("enter")
    assert browser.texts("h2")[0] == "Callers of main" and frames()[:2] == [("main", 4), ("app", 4)]
    browser.focus("#shape-callees")
    browser.press("enter")
    calls = tables("profile", tmp_path / "stacks.txt", "--callees", "main")["calls"]
    assert frames() == [(row["symbol"], row["samples"]) for row in calls if row["depth"] < 2]


def test_a_lane_shows_markers_and_who_woke_it(browser, tmp_path):
    script = Script({5: b"worker", 6: b"boss"})
    script.switch(0, 0, 6, b"R")
    script.switch(1, 1, 5, b"R")
    script.event(2 * MS, 1, b"tracing_mark_write: B|5|frame")
    script.switch(3 * MS, 1, 0)
    script.wake(5 * MS, 0, 5)
    script.switch(6 * MS, 1, 5, b"R")
    script.event(8 * MS, 1, b"tracing_mark_write: E|5")
    script.switch(10 * MS, 1, 0)
    browser.open(write_page(tmp_path, script.save(tmp_path / "trace")), "view=timeline&task=5")
    browser.hover("#timeline", 0.55, 26 + 29 + 8)
    assert tip(browser) == ("frame", {"lasted": "6.00 ms", "from": "0.002000000"})
    ink_between_lanes = f"""(canvas => [...canvas.getContext("2d").getImageData(
        Math.round({GUTTER} + (canvas.width - {GUTTER}) / 2), 76, 1, 1).data])(
        document.getElementById("timeline"))"""
    before = browser.evaluate(ink_between_lanes)
    browser.click("#chip-6")
    assert lanes(browser) == ["worker (5)", "boss (6)"]
    assert browser.evaluate(ink_between_lanes) != before
