"""--format svg."""

from xml.etree import ElementTree

import pytest
from support import BEFORE, LATE_AUDIO, run

SVG = "{http://www.w3.org/2000/svg}"


def chart(*args):
    """The texts and the tooltips of a chart, which must hold shapes and text alone."""
    root = ElementTree.fromstring(run(*args, "--format", "svg").stdout)
    allowed = {SVG + tag for tag in ("svg", "title", "style", "rect", "path", "text")}
    assert {element.tag for element in root.iter()} <= allowed
    assert not [key for element in root.iter() for key in element.attrib
                if key.startswith("on") or "href" in key]
    return ([element.text for element in root.iter(SVG + "text")],
            [element.text for element in root.iter(SVG + "title")])


def switches(path, names):
    """A trace in which the task on CPU n has names[n], and runs for a second."""
    path.write_text("".join(
        f"x-{old} [{cpu:03}] d..2. {time}.000000: sched_switch: prev_comm={name} prev_pid={old} "
        f"prev_prio=120 prev_state=S ==> next_comm={name} next_pid={new} next_prio=120\n"
        for time in (1, 2) for cpu, name in enumerate(names)
        for old, new in [(0, 100 + cpu) if time == 1 else (100 + cpu, 0)]))
    return path


def test_tasks_have_a_title_a_legend_units_and_tooltips():
    texts, tips = chart("tasks", LATE_AUDIO)
    assert texts[0].startswith("Each task's time") and "13,181 events" in texts[1]
    assert {"run", "waited", "audio (250)", "time"} <= set(texts)
    assert [tip for tip in tips if tip.startswith("audio (250), waited: ") and tip.endswith("s")]


def test_sort_and_top_choose_the_lines():
    texts, _ = chart("tasks", LATE_AUDIO, "--sort", "tid:desc", "--top", 1)
    assert len([text for text in texts if text and text.endswith(")")]) == 1
    assert "more not shown" in texts[-1]


def test_every_one_of_256_cpus_is_drawn(tmp_path):
    trace = switches(tmp_path / "wide.txt", ["w"] * 256)
    assert "CPU 255, busy: 1.00 s" in chart("cpus", trace)[1]
    _, tips = chart("tasks", trace, "--table", "task_cpus", "--by-name")
    assert len([tip for tip in tips if tip.startswith("w, CPU ")]) == 256


@pytest.mark.parametrize("table", ["tasks", "task_cpus"])
def test_names_stay_text(tmp_path, table):
    trace = switches(tmp_path / "odd.txt", ["</text><a>&\"'", "日本語", "a\x1b[2Jb"])
    texts, _ = chart("tasks", trace, "--table", table)
    assert {"</text><a>&\"' (100)", "日本語 (101)", "a\\x1b[2Jb (102)"} <= set(texts)


def test_a_table_without_a_chart_is_refused(tmp_path):
    done = run("info", LATE_AUDIO, "--format", "svg", "-o", tmp_path / "a.svg", status=2)
    assert "has no chart" in done.err and not list(tmp_path.iterdir())


def test_each_of_several_traces_has_its_own_chart():
    texts, _ = chart("cpus", BEFORE, LATE_AUDIO)
    assert texts.count("CPU 0") == 2
    assert texts.index(str(BEFORE)) < texts.index("CPU 0") < texts.index(str(LATE_AUDIO))
