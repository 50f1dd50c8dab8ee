"""Whatever is clicked on the page leads to that very task or interval."""

import shlex

import pytest

from page_use import address, click_link, clock, column, lanes, tile, tip
from pages import Script, data_of, tables_of, write_page
from support import BEFORE, FIXTURES, LATE_AUDIO, MS, tables

SYSCALLS = FIXTURES / "syscalls.data.zst"
KVM = FIXTURES / "kvm-a.data.zst"


@pytest.fixture(scope="module")
def reused(tmp_path_factory):
    """Tids 5 and 6 live twice, a second apart. `audio` waits 10 and then 30 ms behind `hog`, which
    runs 100 ms the first time and 35 ms the second."""
    folder = tmp_path_factory.mktemp("reused")
    script = Script({5: b"audio", 6: b"hog", 9: b"init"})
    for start, hog_ms, wait_ms in ((1000 * MS, 100, 10), (2000 * MS, 35, 30)):
        end = start + hog_ms * MS
        script.switch(start - 2 * MS, 0, 9, b"R")
        for tid in 5, 6:
            script.event(start - MS, 0, b"sched_process_fork: comm=init pid=9 child_comm=%s "
                         b"child_pid=%d" % (script.names[tid], tid))
        script.switch(start, 0, 6)
        script.wake(end - wait_ms * MS, 0, 5)
        script.event(end - 1, 0, b"sched_process_exit: comm=hog pid=6 prio=120")
        script.switch(end, 0, 5, b"X")
        script.event(end + 1, 0, b"sys_enter: NR 18 (0, 0, 0, 0, 0, 0)")
        script.event(end + wait_ms * MS // 10, 0, b"sys_exit: NR 18 = 1")
        script.event(end + 4 * MS, 0, b"sched_process_exit: comm=audio pid=5 prio=120")
        script.switch(end + 5 * MS, 0, 0, b"X")
    return write_page(folder, script.save(folder / "trace"), "--arch", "x86_64")


@pytest.fixture(scope="module")
def syscalls(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("syscalls"), SYSCALLS)


def test_a_culprit_is_the_task_that_had_the_tid_at_the_time(browser, reused):
    browser.open(reused, "view=timeline&stall=0")
    assert "audio (5) was waiting for 30.0 ms" in browser.texts("h2")[1]
    browser.click('[data-bars="causes"] a')
    assert (browser.texts("h2")[0], tile(browser, "Ran")) == ("hog (6)", "35.0 ms")


def test_the_longest_wait_of_each_life_is_its_own(browser, reused):
    waits = []
    for row in range(2):
        browser.open(reused, "view=tasks&tasks.find=audio&tasks.sort=wait_max_ns")
        browser.click(f"#row-tasks-{row}")
        click_link(browser, "Its longest wait")
        waits.append(browser.texts("h2")[1][-7:])
    assert waits == ["10.0 ms", "30.0 ms"]


def test_a_cell_of_the_core_map_opens_its_own_life(browser, reused):
    browser.open(reused, "view=cores&cores.find=hog")
    browser.click("canvas", 0.4, 26 + 2 * 23 + 10)
    assert tile(browser, "Ran") == "35.0 ms"


def test_the_slowest_call_leads_to_the_life_that_made_it(browser, reused):
    browser.open(reused, "view=latency")
    click_link(browser, "The slowest")
    assert browser.texts("h2")[1] == "audio (5): pwrite64, 3.00 ms"
    click_link(browser, "More about")
    assert tile(browser, "Longest wait") == "30.0 ms"


def test_links_of_a_comparison_stay_in_their_run(browser, tmp_path):
    page = write_page(tmp_path, BEFORE, LATE_AUDIO)
    first, second = ([row for row in tables("tasks", trace)["tasks"] if row["name"] == "audio"][0]
                     for trace in (BEFORE, LATE_AUDIO))
    browser.open(page, "view=compare&cores1.find=audio")
    browser.click('canvas[aria-label*="late-audio"]', 0.72, 26 + 23 + 10)
    assert address(browser) == {"view": "tasks", "run": "1", "task": str(second["tid"])}
    browser.focus("#run")
    browser.press("arrow_up")
    assert address(browser) == {"view": "tasks", "task": str(first["tid"])}
    browser.open(page)
    browser.click("#row-changes-0")
    assert (address(browser)["run"], tile(browser, "Longest wait")) == ("1", "52.1 ms")


def test_the_list_of_stalls_has_the_ten_longest_with_their_times(browser, tmp_path):
    script = Script({5: b"often", 6: b"once", 7: b"hog"})
    for turn, (tid, wait_ms) in enumerate([(5, 40 + extra) for extra in range(12)] + [(6, 1)]):
        script.switch(turn * 100 * MS, 0, 7)
        script.wake((turn * 100 + 90 - wait_ms) * MS, 0, tid)
        script.switch((turn * 100 + 90) * MS, 0, tid)
    browser.open(write_page(tmp_path, script.save(tmp_path / "trace")), "view=timeline")
    assert column(browser, "stalls", "duration_ns", "title") == [
        str(wait_ms * MS) for wait_ms in [*range(51, 41, -1), 1]]
    assert column(browser, "stalls", "start_ns")[0] == "1.139000000"


def test_the_slowest_follow_the_chosen_pair(browser, syscalls):
    browser.open(syscalls, "view=latency&latency.find=pwrite64")
    browser.click("#row-latency-0")
    worst = tables("latency", SYSCALLS, "--name", "^pwrite64$", "--top", 10)["worst"]
    assert column(browser, "slowest", "duration_ns", "title") == [
        str(row["duration_ns"]) for row in worst]


def test_a_marked_call_is_named_and_has_a_command_that_explains_it(browser, syscalls):
    slowest = tables("latency", SYSCALLS, "--name", "^pread64$")["worst"][0]
    browser.open(syscalls, "view=latency&pair=syscall:pread64")
    browser.click("#row-slowest-0")
    name = f"{slowest['task']} ({slowest['tid']})"
    assert browser.texts("h2")[1].startswith(f"{name}: pread64, ") and lanes(browser)[0] == name
    assert not browser.texts(".story") and browser.texts('[data-bars="causes"] .bar')
    browser.hover("#timeline", 0.55, 26 + 29 + 8)
    title, facts = tip(browser)
    assert (title, facts["from"]) == ("pread64", clock(slowest["start_ns"]))
    (stall,) = tables(*shlex.split(browser.text(".command"))[1:])["stall"]
    middle = slowest["start_ns"] + slowest["duration_ns"] // 2
    assert stall["tid"] == slowest["tid"] and 0 <= middle - stall["start_ns"] < stall["duration_ns"]


@pytest.mark.parametrize("task", ["", "250"])
def test_a_heat_cell_tells_the_clock_and_leads_to_its_longest_interval(browser, tmp_path, task):
    (stall,) = tables("why", LATE_AUDIO, "--task", 250)["stall"]
    browser.open(write_page(tmp_path, LATE_AUDIO), f"view=heat&task={task}")
    browser.focus("canvas")
    browser.settle()
    facts = tip(browser)[1]
    assert (facts["the longest"], facts["from"]) == ("audio (250)", clock(stall["start_ns"]))
    end = clock(stall["start_ns"] + stall["duration_ns"])
    assert facts["ended after"] <= end < facts["and before"]
    browser.press("enter")
    assert browser.texts("h2")[1] == "Why audio (250) was waiting for 52.1 ms"


def test_a_pair_without_an_instance_says_so(browser, syscalls):
    pairs = tables_of(data_of(syscalls)["runs"][0])["latency"]
    pair = next(row for row in pairs if not row["count"])
    browser.open(syscalls, f"view=latency&pair={pair['kind']}:{pair['name']}")
    assert browser.texts(".hint")[0].startswith("No complete instance")


def test_host_time_is_one_thing_and_can_be_narrowed_to_a_reason(browser, tmp_path):
    page, kvm = write_page(tmp_path, KVM), tables("kvm", KVM)
    browser.open(page, "view=kvm&by=host_ns&vcpus.all=1")
    assert browser.texts('[data-bars="reason-bars"] .bar-figure') == column(browser, "vcpus",
                                                                            "host_ns")
    halts = max(kvm["reasons"], key=lambda row: row["total_ns"])
    browser.open(page, f"view=heat&reason={halts['reason']}")
    browser.focus('canvas[aria-label="Heat map of exits"]')
    browser.settle()
    browser.press("enter")
    assert f": {halts['reason']} exit, " in browser.texts("h2")[1]
