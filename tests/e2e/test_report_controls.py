"""The page's searches, tables and history, with a mouse, a finger and the keyboard alone."""

import csv
import io

import pytest

from page_use import (FIRST_LANE, address, column, download, lanes, pause, tip,
                      visit_every_view)
from pages import Script, write_page
from support import BEFORE, FIXTURES, LATE_AUDIO, MS, US


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("page"), LATE_AUDIO)


@pytest.fixture(scope="module")
def flames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flames")
    stacks = {"parse serve main": 6000, "zip main": 2999, "[perf] main": 1000, "rare zip main": 1}
    (folder / "stacks.txt").write_text("".join(
        f"app 7 [000] 1.{index:06}: {period} cycles:\n"
        + "".join(f"\t1000 {frame} (/bin/app)\n" for frame in stack.split()) + "\n"
        for index, (stack, period) in enumerate(stacks.items())))
    return write_page(folder, folder / "stacks.txt")


def search(browser, words):
    browser.press("/")
    browser.type(words)


def focused(browser, member="id"):
    """Of the element that has the focus, which must be in view."""
    assert browser.evaluate("""(({top, bottom}) => bottom > 0 && top < innerHeight)(
        document.activeElement.getBoundingClientRect())""")
    return browser.evaluate(f"document.activeElement.{member}")


def test_a_download_is_what_the_table_shows_and_the_whole_is_on_offer(browser, page):
    def names(button):
        return [row["name"] for row in csv.DictReader(io.StringIO(download(browser, button)))]

    browser.open(page, "view=tasks&tasks.sort=-name")
    search(browser, "hog")
    assert names("csv-tasks") == ["hog-1", "hog-0"]
    assert len(names("csv-all-tasks")) > 20


def test_escape_clears_a_search_and_its_filter(browser, page):
    browser.open(page, "view=tasks")
    before = column(browser, "tasks", "name")
    search(browser, "hog")
    browser.press("escape")
    assert browser.texts("input", "value") == [""] and column(browser, "tasks", "name") == before
    assert address(browser) == {"view": "tasks"}


@pytest.mark.parametrize("words, found", [
    ("[perf]", "in 10.0% of the graph"), ("[gc]", "in no stack"),
    ("^(zip|parse)$", "in 90.0% of the graph")])
def test_a_symbol_as_it_is_printed_is_no_pattern(browser, flames, words, found):
    browser.open(flames, "view=profile")
    search(browser, words)
    assert browser.text("output.found") == found


def test_a_task_is_found_as_the_page_prints_it(browser, page):
    browser.open(page, "view=tasks")
    search(browser, "audio (250)")
    assert column(browser, "tasks", "tid") == ["250"]
    browser.open(page, "view=timeline")
    search(browser, "audio (250)")
    assert browser.texts(".chips > *") == ["1 task found", "audio (250)"]


@pytest.mark.parametrize("words, frame", [("parse", None), ("rare", "app;main;zip;rare")])
def test_a_search_in_a_flame_graph_goes_to_its_match(browser, flames, words, frame):
    browser.open(flames, "view=profile&frame=app;main;[perf]")
    search(browser, words)
    assert address(browser).get("frame") == frame


def test_a_search_on_a_binned_timeline_goes_to_its_match_or_says_why_not(browser, tmp_path):
    script = Script({5: b"ping", 6: b"pong", 7: b"brief", 8: b"late"})
    # The longest stalls, around which slices are kept, come first.
    for turn in [*range(0, 90, 3), *range(90, 110_000)]:
        script.switch(turn * 100 * US, 0, 5 + turn % 2, b"S" if turn == 70_001 else b"R")
        if turn == 70_000:
            script.switch(turn * 100 * US + 99 * US, 0, 7, b"R")
    script.switch(11_000 * MS, 0, 8)
    script.switch(11_020 * MS, 0, 0)
    page = write_page(tmp_path, script.save(tmp_path / "trace"))
    browser.open(page, "view=timeline&from=0&to=1000000000")
    search(browser, "late")
    assert int(address(browser)["from"]) > 10_900 * MS and not browser.text(".absent")
    browser.open(page, "view=timeline")
    search(browser, "brief")
    assert browser.text(".absent").startswith("None of them was the busiest task of a bin")
    browser.click(".chip")
    assert lanes(browser) == ["brief (7)"]


@pytest.mark.parametrize("traces", [[BEFORE, LATE_AUDIO], [FIXTURES / "kvm-a.data.zst"]])
def test_every_view_fits_a_phone(browser, tmp_path, traces):
    browser.resize(390, 800)
    assert len(visit_every_view(browser, write_page(tmp_path, *traces))) > 5


def test_a_finger_steps_through_stalls_and_reads_values(browser, page):
    browser.resize(390, 800)
    browser.open(page, "view=timeline")
    for button in "next", "next", "previous":
        browser.tap(f"#{button}-stall")
    assert address(browser)["stall"] == "0"
    browser.tap("#timeline", 0.6, FIRST_LANE)
    assert tip(browser)[1]["lasted"] == "52.1 ms" and address(browser)["stall"] == "0"
    browser.tap('[data-bars="causes"] .bar > div')
    assert "hog" in tip(browser)[0]


def test_the_keyboard_zooms_a_flame_graph_and_keeps_its_place(browser, flames):
    browser.open(flames, "view=profile")
    browser.focus("#csv-stacks")
    browser.press("tab", "arrow_down", "arrow_down", "arrow_down", "arrow_right")
    assert tip(browser)[0] == "zip"
    browser.press("enter")
    assert (address(browser)["frame"], focused(browser)) == ("app;main;zip", "flame")
    browser.focus("#zoom-out")
    browser.press("enter")
    assert "frame" not in address(browser) and focused(browser) == "flame"


def test_the_focus_goes_to_the_first_new_row_and_then_to_what_it_opens(browser, page):
    browser.open(page, "view=tasks")
    browser.focus("#more-tasks")
    browser.press("enter")
    assert focused(browser) == "row-tasks-20"
    browser.press("enter")
    assert focused(browser, "tagName") == "MAIN" and browser.evaluate("scrollY") == 0


def test_keys_do_nothing_behind_the_dialog(browser, page):
    browser.open(page, "view=tasks")
    browser.press("?", "2", "t")
    assert address(browser) == {"view": "tasks"}
    browser.press("escape")
    browser.press("2")
    assert address(browser) == {"view": "timeline"}


def test_back_undoes_a_zoom(browser, page):
    browser.open(page)
    browser.click("#tab-timeline")
    ranges = [browser.text(".shown")]
    for _ in range(2):
        browser.wheel(browser.place("#timeline"), -350)
        ranges.append(browser.text(".shown"))
        pause(browser, 700)
    assert len(set(ranges)) == 3
    for earlier in ranges[1::-1]:
        browser.back()
        assert browser.text(".shown") == earlier


@pytest.mark.parametrize("view, table", [("tasks", "tasks"), ("timeline", "stalls")])
def test_a_table_stays_as_it_was_when_a_row_is_chosen(browser, page, view, table):
    browser.open(page, f"view={view}")
    if view == "tasks":
        browser.click("#more-tasks")
        search(browser, "^[^h]")
    browser.click(f"#sort-{table}-tid")
    before = column(browser, table, "tid")
    browser.click(f"#row-{table}-{len(before) - 1}")
    assert column(browser, table, "tid") == before == sorted(before, key=int)
    assert browser.texts("tr.open", "id") == [f"row-{table}-{len(before) - 1}"]
    assert len(before) > (20 if view == "tasks" else 10)
