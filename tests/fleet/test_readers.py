"""DuckDB and Spark read an export, and find in it what coresift's own tables hold."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from engines import duckdb, spark_submit
from script_writer import line, script, switch
from support import (BEFORE, FIXTURES, LATE_AUDIO, ROOT, SHARED, folder_fixture, lttng_fixture, run,
                     tables)

ODD_NAMES = [b"caf\xc3", b"a 'b' \"c\"", b"</script>", "日本語".encode(), b"\x1b[31m", b"NULL"]
ODD_HOSTS = ["a/b c=d%20+", "höst*?[1]", "NULL", "007", "__HIVE_DEFAULT_PARTITION__", "..", "a:b#"]
COMMANDS = [["info"], ["events"], ["cpus"], ["tasks", "--histogram"], ["latency", "--histogram"],
            ["kvm"], ["load"], ["profile"], ["why"], ["breakdown"]]
STATES = {"running": ["run_ns"], "waiting": ["wait_ns", "open_wait_ns"], "blocked": ["blocked_ns"]}


def gather_traces(folder):
    """Traces by host: the fixtures, and the corpus too if it is beside the checkout."""
    (folder / "odd.txt").write_bytes(b"".join(
        script(switch(tid * 10, 0, "R", tid), switch(tid * 10 + 5, tid, "S", 0))
        .replace(b"t%d" % tid, name) for tid, name in enumerate(ODD_NAMES, 1)))
    (folder / "long.txt").write_bytes(script(*(line(us, us % 70_001, "a:b")
                                               for us in range(270_000))))
    traces = [BEFORE, LATE_AUDIO, FIXTURES / "syscalls.data.zst", FIXTURES / "kvm-io.data.zst",
              FIXTURES / "cdict" / "old.cdict", FIXTURES / "reported" / "no-cpu-column.perf.txt",
              FIXTURES / "compat" / "ferret" / "recorded" / "ferret_run_0.data.zst",
              lttng_fixture("lttng-ust", folder), folder / "long.txt"]
    traces += [path for pattern in ("*/perf.data", "*/trace.dat", "*/trace.txt", "lttng-*/")
               for path in sorted((SHARED / "corpus").glob(pattern))]
    return {**{f"h{number}": trace for number, trace in enumerate(traces)},
            **dict.fromkeys(ODD_HOSTS, folder / "odd.txt")}


def add_up(table, rows):
    """What SQL must say of each column, by the expression that asks."""
    totals = {"count(*)": len(rows)}
    for column in rows[0]:
        values = [row[column] for row in rows if row[column] is not None]
        name = "trace_host" if (table, column) == ("trace", "host") else column
        totals[f"count(t.{name})"] = len(values)
        if values and isinstance(values[0], bool):
            totals[f"count(CASE WHEN t.{name} THEN 1 END)"] = sum(values)
        elif any(isinstance(value, float) for value in values):
            totals[f"sum(t.{name})"] = pytest.approx(sum(values))
        elif values and isinstance(values[0], int):
            totals[f"sum(CAST(t.{name} AS DECIMAL(38, 0)))"] = sum(values)
        elif values and isinstance(values[0], str):
            totals[f"sum(length(t.{name}))"] = sum(map(len, values))
            totals[f"max(t.{name})"] = max(values)
    return totals


class Case:
    def __init__(self, folder):
        self.folder, self.tree = folder, folder / "fleet"
        self.totals = defaultdict(dict)  # by table and host
        for host, trace in gather_traces(folder).items():
            run("export", trace, "--as", "parquet", "-o", self.tree, f"--label=host={host}")
            for command in COMMANDS:
                done = run(*command, trace, "--format", "json", status=(0, 1))
                self.expect(host, json.loads(done.out or "{}"))

    def expect(self, host, own):
        for table, rows in own.items():
            if rows:
                self.totals[table][host] = add_up(table, rows)
        tasks = own.get("tasks", [])
        sums = {f"coalesce(sum(CASE WHEN state = '{state}' THEN duration_ns END), 0)":
                sum(task[column] for task in tasks for column in columns)
                for state, columns in STATES.items() if tasks and tasks[0][columns[0]] is not None}
        if sums:
            self.totals["intervals"][host] = sums

    def questions(self, table):
        return sorted({question for totals in self.totals[table].values() for question in totals})

    def query(self, table, source):
        columns = ", ".join(f"CAST({question} AS STRING) AS c{number}"
                            for number, question in enumerate(self.questions(table)))
        return f"SELECT host, {columns} FROM {source} AS t GROUP BY host"

    def check(self, table, rows):
        found = {row["host"]: {question: row[f"c{number}"]
                               for number, question in enumerate(self.questions(table))}
                 for row in rows}
        assert table == "intervals" or set(found) == set(self.totals[table]), table
        for host, totals in self.totals[table].items():
            for question, answer in totals.items():
                parse = type(answer) if isinstance(answer, (int, str)) else float
                assert parse(found[host][question]) == answer, (table, host, question)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("readers"))


def odd_names(source):
    return f"SELECT name FROM {source} WHERE host = '007' AND tid BETWEEN 1 AND 6 ORDER BY tid"


def assert_odd_names(rows):
    assert [row["name"] for row in rows] == [name.decode(errors="replace") for name in ODD_NAMES]


def test_duckdb_finds_the_counts_and_sums_of_every_table(case):
    assert len(case.totals) > 20
    for table in case.totals:
        source = f"read_parquet('{table}/*/*.parquet', hive_types_autocast = false)"
        case.check(table, duckdb(case.query(table, source), case.tree))
    assert_odd_names(duckdb(odd_names("'tasks/*/*.parquet'"), case.tree))


def test_spark_finds_the_counts_and_sums_of_every_table(case, tmp_path):
    queries = {table: case.query(table, table) for table in case.totals}
    (tmp_path / "queries").write_text(json.dumps({**queries, "odd": odd_names("tasks")}))
    with spark_submit(tmp_path, Path(__file__).with_name("spark_query.py"), case.tree, "queries",
                      "answers"):
        pass
    answers = json.loads((tmp_path / "answers").read_text())
    assert_odd_names(answers.pop("odd"))
    for table in case.totals:
        case.check(table, answers[table])


def test_the_queries_of_the_docs_give_the_answers_of_coresift(tmp_path):
    syscalls = FIXTURES / "syscalls.data.zst"
    for host, trace in {"quiet": BEFORE, "late": LATE_AUDIO, "db": syscalls}.items():
        run("export", trace, "--as", "parquet", "-o", tmp_path / "fleet", f"--label=host={host}")
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "fleet.md").read_text(), re.DOTALL)
    p99s, waiters, holders, findings, wakers = (duckdb(query, tmp_path) for query in queries)

    latency = {row["name"]: row for row in tables("latency", syscalls)["latency"]}
    assert p99s and all(row["p99_ns"] == pytest.approx(latency[row["name"]]["p99_ns"], rel=0.01)
                        for row in p99s)
    audio, = tables("tasks", LATE_AUDIO, "--task", "^audio$")["tasks"]
    assert (waiters[0]["host"], waiters[0]["longest_ns"]) == ("late", audio["wait_max_ns"])
    cause = tables("why", LATE_AUDIO, "--task", "^audio$")["causes"][0]
    assert holders[0] == {"name": cause["name"], "held_ns": cause["duration_ns"]}
    kinds = Counter(kind for trace in (BEFORE, LATE_AUDIO, syscalls)
                    for kind in {row["kind"] for row in tables("summary", trace)["findings"]})
    assert {row["kind"]: row["hosts"] for row in findings} == kinds
    wakes = Counter((row["name"], row["fields"]["comm"])
                    for row in tables("events", LATE_AUDIO, "--event", "^sched_waking$")["events"])
    assert wakers and all(row["wakes"] == wakes[row["waker"], row["woken"]] for row in wakers)


def test_duckdb_reads_the_first_releases_partitions_beside_new_ones(tmp_path):
    tree = folder_fixture("fleet-v1", tmp_path)
    run("export", LATE_AUDIO, "--as", "parquet", "-o", tree, "--label", "host=new")
    new, old = duckdb("""SELECT host, wait_ns, task_id FROM read_parquet('tasks/**/*.parquet',
                         union_by_name = true) WHERE name = 'audio' ORDER BY host""", tree)
    assert old == {"host": "old", "wait_ns": new["wait_ns"], "task_id": None} and new["task_id"]
