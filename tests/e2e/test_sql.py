"""`sql`. The manual's queries are run by test_docs.py."""

import os
import pty

import pytest

from support import FIXTURES, LATE_AUDIO, MS, by, run, tables, unzstd

SCHED = FIXTURES / "trace-dat" / "sched.dat"
SYSCALLS = FIXTURES / "syscalls.data.zst"


def query(sql, trace=SCHED, *args, **options):
    return tables("sql", sql, trace, *args, **options)["result"]


def values(sql, *args, **options):
    return [tuple(row.values()) for row in query(sql, *args, **options)]


@pytest.mark.parametrize("trace", [LATE_AUDIO, SCHED, FIXTURES / "perf" / "lost.data.zst"],
                         ids=lambda path: path.name)
def test_sums_equal_the_commands_own_tables(trace):
    tasks = by("task_id", tables("tasks", trace)["tasks"])
    sums = query("""SELECT task_id, name,
        coalesce(sum(duration_ns) FILTER (WHERE state = 'running'), 0) AS run_ns,
        coalesce(sum(duration_ns) FILTER (WHERE state = 'waiting' AND NOT open), 0) AS wait_ns
        FROM intervals GROUP BY 1""", trace)
    assert len(sums) > 3
    for row in sums:
        assert row == {column: tasks[row["task_id"]][column] or 0 for column in row}
    assert dict(values("SELECT event, count(*) FROM events GROUP BY 1", trace)) == {
        row["event"]: row["count"] for row in tables("info", trace)["event_types"]}


def test_a_commands_table_is_the_same_here():
    assert query("SELECT * FROM tasks") == tables("tasks", SCHED)["tasks"]
    assert query("SELECT * FROM instances", SYSCALLS, "--task", "syncer") == tables(
        "latency", SYSCALLS, "--each", "--task", "syncer")["instances"]
    columns = "time_ns", "cpu", "tid", "name", "event", "task_id"
    assert values(f"SELECT {', '.join(columns)} FROM events") == [
        tuple(row[column] for column in columns) for row in tables("events", SCHED)["events"]]


def test_every_table_is_listed_with_its_meaning_and_needs_no_trace(tmp_path):
    listed = by("name", tables("sql", ".tables", cwd=tmp_path)["result"])
    assert {"events", "intervals", "tasks", "findings"} <= set(listed)
    assert values("SELECT name FROM columns WHERE meaning IS NULL "
                  "AND table_name IN ('events', 'intervals', 'cpus', 'latency')") == []
    assert "needs a trace" in run("sql", "SELECT * FROM tasks", cwd=tmp_path, status=1).err


def test_only_the_tables_that_a_query_uses_must_be_answerable():
    assert "needs" in run("sql", "SELECT * FROM vcpus", SCHED, status=1).err
    assert "needs --task" in run("sql", "SELECT * FROM successors", SCHED, status=2).err


# Each is also run over a plain copy, where SQLite does everything itself.
@pytest.mark.parametrize("sql", [
    "SELECT count(*) FROM {e} WHERE cpu = 1 AND event = 'sched_switch'",
    "SELECT count(*) FROM {e} WHERE cpu > 0.5 AND cpu <= '2'",
    "SELECT count(*) FROM {e} WHERE cpu IN (0, 3) AND event IN ('sched_switch', 'sched_waking')",
    "SELECT count(*) FROM {e} WHERE cpu = 1 OR event = 'sched_switch'",
    "SELECT count(*) FROM {e} WHERE event = 'SCHED_SWITCH' COLLATE NOCASE",
    "SELECT count(*) FROM {e} WHERE time_ns < (SELECT median(time_ns) FROM {e})",
    "SELECT name, count(*), count(DISTINCT cpu) FROM {e} WHERE tid > 0 GROUP BY 1 ORDER BY 1",
    "SELECT event, cpu, count(*) FROM {e} GROUP BY 1, 2 ORDER BY 1 DESC, 2 DESC",
    "SELECT cpu, count(*) FROM {e} GROUP BY cpu ORDER BY cpu DESC",
    "SELECT name, cpu, count(*) FROM {e} GROUP BY name, cpu ORDER BY cpu, name DESC",
    "SELECT name, cpu FROM {e} ORDER BY cpu DESC, name LIMIT 2000",
    "SELECT DISTINCT cpu FROM {e} ORDER BY 1",
    "SELECT tid, (SELECT count(*) FROM {e} e WHERE e.task_id = t.task_id) FROM tasks t ORDER BY 1",
    "SELECT count(*), sum(e.cpu) FROM {i} i JOIN {e} e ON e.cpu = i.cpu AND e.time_ns >= i.start_ns"
    " AND e.time_ns < i.start_ns + i.duration_ns WHERE i.state = 'running' AND i.cpu = 1",
    "SELECT t.tid, count(e.cpu) FROM tasks t LEFT JOIN {e} e ON e.tid = t.tid AND e.cpu IN (1, 2)"
    " GROUP BY 1",
    "SELECT name, state, count(*) FROM {i} WHERE name IN (SELECT name FROM tasks) GROUP BY 1, 2"
    " ORDER BY 1, 2"])
def test_shortcuts_change_no_answer(sql):
    copies = ("WITH ce AS MATERIALIZED (SELECT * FROM events), "
              "ci AS MATERIALIZED (SELECT * FROM intervals) ")
    both = tables("sql", sql.format(e="events", i="intervals") + ";"
                  + copies + sql.format(e="ce", i="ci"), SCHED)
    fast, plain = ([list(row.values()) for row in rows] for rows in both.values())
    assert fast == plain and fast != [[0]] and fast


def test_fields_and_functions():
    switch = next(row for row in tables("events", SCHED)["events"]
                  if row["event"] == "sched_switch")
    assert values("SELECT fields ->> 'next_pid' FROM events WHERE event = 'sched_switch' LIMIT 1"
                  ) == [(switch["fields"]["next_pid"],)]
    assert values("""WITH v(x) AS (VALUES (4), (1), (NULL), (3), (9007199254740993))
        SELECT percentile(x, 0), median(x), percentile(x, 51), percentile(x, 100), ns('1.5ms'),
        duration(52100000), seconds(ns('@31.5')) FROM v""") == [
        (1, 3, 4, 9007199254740993, 1.5 * MS, "52.1 ms", "31.500000000")]


def test_values_keep_their_types_and_text_stays_text():
    assert query("SELECT 1 AS a, 2 AS a, x'00ff' AS b, 1 AS c UNION ALL SELECT 1.5, NULL, '', 'x'"
                 ) == [{"a": 1, "a_2": 2, "b": "00ff", "c": "1"},
                       {"a": 1.5, "a_2": None, "b": "", "c": "x"}]
    assert "\x1b" not in run("sql", "SELECT char(27) AS \"\x1b[1m\"").out
    assert run("sql", "SELECT max(1, 2)", "--format", "csv").out == '"max(1, 2)"\r\n2\r\n'
    assert query("SELECT 1 AS 'a\"\n b'") == [{"a_ b": 1}]
    assert "1.50 ms" in run("sql", "SELECT avg(1500000) AS mean_ns").out


def test_a_long_answer_is_whole_and_top_ends_an_endless_one():
    count = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    assert values(count + " LIMIT 30000") == [(i,) for i in range(1, 30001)]
    assert len(run("sql", count + " LIMIT 50").out.splitlines()) == 53
    assert values(count, SCHED, "--top", 2) == [(1,), (2,)]


@pytest.mark.parametrize("sql", [
    "DELETE FROM tasks", "DROP TABLE tasks", "CREATE TABLE t (a)", "ATTACH 'x' AS x",
    "VACUUM INTO 'x'", "PRAGMA temp_store_directory = '.'", "COMMIT", "SELECT load_extension('x')",
    "INSERT INTO tables (name) VALUES ('x') RETURNING name"])
def test_it_is_read_only(sql, tmp_path):
    run("sql", sql, SCHED, status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sql, parts", [
    ("SELECT 1;\nSELECT nane FROM tasks",
     ["line 2, column 8: no such column: nane", "  SELECT nane FROM tasks\n         ^", "'name'"]),
    ("SELECT * FROM task", ["column 15: no such table", "'tasks'"]),
    ('SELECT "nope" FROM tasks', ["no such column"]),
    ("SELECT * FORM tasks", ["column 10", "syntax error"]),
    ("SELECT name,\u00a0tid FROM tasks", ["no-break space"]),
    ("SELECT tid FROM tasks WHERE\u00a0name <> 'a'", ["no-break space"]),
    ("SELECT ns('soon')", ["ns() needs"])])
def test_an_error_points_at_its_place(sql, parts):
    done = run("sql", sql, SCHED, status=2)
    assert [part for part in parts if part not in done.err] == [] and done.out == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_queries_from_a_file_over_a_piped_trace(encoding, tmp_path):
    text = "-- counts\r\nSELECT count(*) AS n FROM events;\r\n\r\nselect events as n from TRACE\r\n"
    (tmp_path / "q.sql").write_bytes(text.encode(encoding))
    found = tables("sql", "--file", tmp_path / "q.sql", "-", input=unzstd(SCHED))
    assert found["result"] == found["result_2"] and found["result"][0]["n"] > 0


def test_the_prompt_goes_on_after_an_error():
    ours, theirs = pty.openpty()
    os.write(ours, b"SELECT nope;\nSELECT 6 *\n7 AS answer;\n.columns events\n\x04")
    done = run("sql", SCHED, stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert "no such column" in done.err and "...>" in done.err
    assert "42" in done.out and "time_ns" in done.out
