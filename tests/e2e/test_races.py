"""Every use of threads, with a result that does not depend on them. ./dev test-threads runs this
under ThreadSanitizer, which fails a run that has a race."""

import gzip
import resource

import pytest

import perfdata
from parquet_reader import read_footer
from support import BEFORE, FIXTURES, LATE_AUDIO, MS, S, US, lttng_fixture, run, tables

TURNS, STEPS = 70, 500


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A damaged recording that is long enough to be read ahead, from a mapping."""
    data = perfdata.PerfData()
    for turn in range(TURNS):
        for cpu in (1, 0):
            for step in range(STEPS):
                prev, next = (10 + cpu, 0) if step % 2 else (0, 10 + cpu)
                data.switch(S + turn * MS + step * US + cpu, cpu, prev, "R", next)
        data.add(perfdata.FINISHED_ROUND)
        if turn == 55:
            data.add(perfdata.SAMPLE)
    folder = tmp_path_factory.mktemp("long")
    (folder / "plain").write_bytes(data.file())
    (folder / "packed").write_bytes(gzip.compress(data.pipe(), 1))
    return folder


@pytest.mark.parametrize("words", [["tasks"], ["why"], ["events", "--from", "45ms", "--top", "2"]],
                         ids=lambda words: words[0])
def test_reading_ahead_changes_nothing(long, words):
    # A pipe is read without a thread.
    alone = tables(*words, "-", input=(long / "packed").read_bytes())
    assert alone == tables(*words, long / "plain") == tables(*words, long / "packed")


@pytest.mark.parametrize("words", [["summary"], ["events", "--top", "20000"], ["info"]],
                         ids=lambda words: words[0])
def test_several_traces_give_the_same_on_any_number_of_threads(long, words, tmp_path):
    traces = [BEFORE, long / "plain", tmp_path / "missing", LATE_AUDIO,
              FIXTURES / "reported" / "tid-reuse.ftrace.txt", lttng_fixture("lttng-ust", tmp_path)]
    one, many = (run(*words, *traces, "--format", "json", "--jobs", jobs, status=1)
                 for jobs in (1, 6))
    assert (one.out, one.err) == (many.out, many.err)


@pytest.mark.parametrize("words", [["breakdown", "--format", "csv"], ["report", "-o", "-"]],
                         ids=lambda words: words[0])
def test_observers_on_a_second_thread_change_nothing(long, words):
    one, many = (run(*words, long / "plain", "--jobs", jobs) for jobs in (1, 2))
    assert "running" in one.out
    assert one.out == many.out


def test_symbols_are_found_on_several_threads_at_once():
    folder = FIXTURES / "profile"
    words = ["profile", *[folder / "cpu-clock.data.zst"] * 3, "--symfs", folder / "binaries",
             "--kallsyms", folder / "cpu-clock.kallsyms.zst"]
    assert tables(*words, "--jobs", 1) == tables(*words, "--jobs", 3)


def test_parquet_is_encoded_on_a_thread_that_also_meets_a_full_disk(long, tmp_path):
    words = ["export", long / "plain", "--as", "parquet", "-o", tmp_path]
    run(*words)
    assert read_footer(tmp_path / "events" / "coresift.parquet")[3] == 2 * TURNS * STEPS
    done = run(*words, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "cannot write" in done.err


def test_a_query_takes_its_rows_from_a_thread_and_may_stop_early(long):
    def answer(query):
        return tables("sql", query, long / "plain")["result"]

    assert answer("SELECT count(*) AS n FROM events") == [{"n": 2 * TURNS * STEPS}]
    assert answer("SELECT time_ns FROM events LIMIT 1") == [{"time_ns": S}]
    assert answer("SELECT count(*) AS n FROM (SELECT 1 FROM events LIMIT 3), "
                  "(SELECT 1 FROM intervals LIMIT 2)") == [{"n": 6}]
