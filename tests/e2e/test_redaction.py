"""`report --redact` keeps only text that is known to be public, wherever an input can put text."""

import json
import re

import pytest

from pages import data_of, tables_of, write_page
from script_writer import (enter, kvm_entry, kvm_exit, leave, line, moving_task, script, switch,
                           waking)
from support import FIXTURES, LATE_AUDIO, lttng_fixture, unzstd

SWITCHES = [waking(0, 1), switch(5, 0, "R", 1), enter(6, 1, "fsync"), leave(8, 1, "fsync"),
            switch(9, 1, "S", 0)]


def both_pages(folder, *args):
    """The data of the plain page and of the redacted one."""
    return [data_of(write_page(folder, *args, *more)) for more in ([], ["--redact"])]


def assert_hidden(folder, secrets, *args):
    plain, hidden = both_pages(folder, *args)
    for secret in secrets:
        assert secret in json.dumps(plain) and secret not in json.dumps(hidden), secret
    return hidden["runs"][0]


@pytest.mark.parametrize("text", ["password=hunter2 zebra", "the host is 10.20.30.40"])
def test_an_unreadable_line_is_not_quoted(text, tmp_path):
    (tmp_path / "t").write_bytes(script(*SWITCHES[:3], text + "\n", *SWITCHES[3:]))
    hidden = assert_hidden(tmp_path, [text.split()[-1]], tmp_path / "t")
    assert "lines that could not be read" in " ".join(hidden["warnings"])


def test_a_damaged_stream_is_not_named(tmp_path):
    session = lttng_fixture("lttng-ust", tmp_path)
    stream = max((path for path in session.rglob("*_*") if path.is_file()),
                 key=lambda path: path.stat().st_size)
    stream.with_name("zebra_0").write_bytes(stream.read_bytes()[:100])
    stream.unlink()
    assert_hidden(tmp_path, ["zebra"], session)


@pytest.mark.parametrize("event", ["probe_app:zebra", "probe:zebra", "sdt_a:zebra", "kprobes:zebra",
                                   "user_events:zebra", "my_app:sched_zebra"])
def test_an_event_that_a_program_defined_is_not_named(event, tmp_path):
    (tmp_path / "t").write_bytes(script(*SWITCHES, line(20, 1, event), line(30, 1, event)))
    hidden = json.dumps(tables_of(assert_hidden(tmp_path, ["zebra"], tmp_path / "t")))
    assert all(f'"{name}"' in hidden for name in ("sched_switch", "sys_enter_fsync", "fsync"))


def test_a_probe_that_is_called_like_one_of_our_words_is_not_named(tmp_path):
    (tmp_path / "t").write_bytes(script(*SWITCHES, line(20, 1, "probe_app:timeline")))
    plain, hidden = (json.dumps(tables_of(page["runs"][0])).count('"timeline"')
                     for page in both_pages(tmp_path, tmp_path / "t"))
    assert (plain, hidden) == (1, 0)


def test_the_kernels_events_and_files_keep_their_names(tmp_path):
    plain, hidden = (tables_of(page["runs"][0]) for page in both_pages(tmp_path, LATE_AUDIO))
    assert plain["event_types"] == hidden["event_types"]
    page = write_page(tmp_path, FIXTURES / "profile" / "cpu-clock.data.zst", "--redact")
    assert "copy /proc/kallsyms as root" in " ".join(data_of(page)["runs"][0]["warnings"])


def test_cgroups_are_not_named_in_tables_or_filters(tmp_path):
    (tmp_path / "t").write_bytes(moving_task(1000).replace(b"/batch", b"/zebra/1"))
    assert_hidden(tmp_path, ["zebra"], tmp_path / "t", "--cgroup", "/zebra")


def sentences(page):
    held = tables_of(page["runs"][0])
    return [*page["runs"][0]["warnings"],
            *(row["text"] for rows in held.values() for row in rows if row.get("text"))]


@pytest.mark.parametrize("trace", [
    LATE_AUDIO, FIXTURES / "syscalls.data.zst", FIXTURES / "kvm-a.data.zst",
    FIXTURES / "perf" / "lost.data.zst"], ids=lambda path: path.name)
def test_our_own_words_all_stay(trace, tmp_path):
    (tmp_path / "t").write_bytes(unzstd(trace))
    plain, hidden = both_pages(tmp_path, tmp_path / "t")
    assert len(sentences(plain)) == len(sentences(hidden)) > 0
    assert not [text for text in sentences(hidden) if re.search(r"\bword-\d", text)]


def test_the_pictures_hold_no_text(tmp_path):
    exits = [step for us, reason in [(6, "ZEBRA"), (16, "HLT")]
             for step in (kvm_exit(us, 1, reason), kvm_entry(us + 2, 1))]
    (tmp_path / "t").write_bytes(script(*SWITCHES[:2], *exits, switch(30, 1, "S", 0)))
    (page,) = data_of(write_page(tmp_path, tmp_path / "t"))["runs"]
    assert tables_of(page)["heat_reasons"] == [{"reason": "ZEBRA"}, {"reason": "HLT"}]
    assert not re.search("ZEBRA|HLT", json.dumps(page["series"]))
