"""Exports many traces to one Parquet tree on Spark's executors, and reports on the whole fleet.

Run it with spark-submit. The traces and the tree must have the same paths on every machine.
"""

from __future__ import annotations

import argparse
import csv
import ctypes
import hashlib
import io
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Callable, Optional

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Row = dict[str, Any]
Report = dict[str, list[Row]]

PR_SET_PDEATHSIG = 1

UNREAD = ("it was exported, but Spark does not find it in the tree. Check that every machine "
          "mounts the tree")

# Tables of buckets, and the kind and name under which each is reported.
DISTRIBUTIONS = {"histogram": "kind, name", "wait_histogram": "'wait' AS kind, 'cpu' AS name"}

# Nearest rank over the added buckets. A bucket stands for its middle, as it does in coresift.
PERCENTILES = """
    SELECT {keys}, max(total) AS count,
           min(CASE WHEN upto * 1000 >= total * 500 THEN middle END) AS p50_ns,
           min(CASE WHEN upto * 1000 >= total * 990 THEN middle END) AS p99_ns,
           min(CASE WHEN upto * 1000 >= total * 999 THEN middle END) AS p999_ns
    FROM (SELECT {keys}, low_ns + (high_ns - low_ns) DIV 2 AS middle,
                 sum(sum(count)) OVER (PARTITION BY {keys} ORDER BY low_ns) AS upto,
                 sum(sum(count)) OVER (PARTITION BY {keys}) AS total
          FROM buckets GROUP BY {keys}, low_ns, high_ns)
    GROUP BY {keys}"""

# The yardstick is the median host, since one bad host can set the fleet's own p99.
OUTLIERS = """
    SELECT host, kind, name, count, p99_ns, usual_p99_ns, p99_ns / usual_p99_ns AS ratio
    FROM (SELECT *, count(*) OVER peers AS hosts,
                 percentile_approx(p99_ns, 0.5, 1000000) OVER peers AS usual_p99_ns
          FROM ({by_host}) WHERE count >= {samples} WINDOW peers AS (PARTITION BY kind, name))
    WHERE hosts >= 3 AND usual_p99_ns > 0 AND p99_ns >= {factor} * usual_p99_ns
    ORDER BY ratio DESC, host, kind, name"""

DELIBERATE = """
    SELECT kind, name FROM latency GROUP BY kind, name HAVING 2 * count_if(deliberate) > count(*)"""

# Where each trace's time went. One that names no cgroup has only the table of its tasks.
TIME_BY_CGROUP = """
    SELECT host, cgroup, cause, culprit, duration_ns, max_ns, certainty FROM cgroup_breakdown"""
TIME_BY_TASK = """
    SELECT host, CAST(NULL AS STRING) AS cgroup, cause, culprit, duration_ns, max_ns, certainty
    FROM breakdown"""

# A share is of the time in which the cgroup had work to do: sleep by choice would dwarf any delay.
CAUSES = """
    SELECT host, cgroup, cause, duration_ns, duration_ns / active_ns AS share, max_ns, culprit,
           certainty
    FROM (SELECT host, cgroup, cause, sum(ns) AS duration_ns, max(max_ns) AS max_ns,
                 sum(sum(ns)) OVER (PARTITION BY host, cgroup) AS active_ns,
                 max_by(culprit, struct(ns, culprit)) AS culprit, min(certainty) AS certainty
          FROM (SELECT host, cgroup, cause, culprit, sum(duration_ns) AS ns, max(max_ns) AS max_ns,
                       min(certainty) AS certainty
                FROM ({time}) WHERE cause NOT IN ('timer', 'input', 'peer', 'unknown')
                GROUP BY host, cgroup, cause, culprit)
          GROUP BY host, cgroup, cause)
    WHERE cause <> 'running' AND duration_ns > 0
    ORDER BY duration_ns DESC, host, cgroup, cause"""


@dataclass(frozen=True)
class Trace:
    path: str
    labels: tuple[tuple[str, str], ...]  # `host` among them

    @property
    def key(self) -> str:
        """The last label: the same on every attempt, and different for every trace."""
        digest = hashlib.sha256(json.dumps([self.path, self.labels]).encode()).hexdigest()
        return re.sub(r"[^A-Za-z0-9.-]", "_", Path(self.path).name)[:40] + "-" + digest[:16]


@dataclass(frozen=True)
class Outcome:
    trace: Trace
    error: Optional[str]
    warnings: list[str]


def read_text(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def read_rows(text: str) -> list[dict[str, str]]:
    """A CSV's rows by the columns of its header, or else a path from each line."""
    lines = [line.strip() for line in text.splitlines()]
    for start, line in enumerate(lines):
        for separator in ",;\t":
            cells = next(csv.reader([line], delimiter=separator))
            header = [cell.strip().lower() for cell in cells]
            if "path" not in header:
                continue
            body = csv.reader(io.StringIO("\n".join(lines[start + 1:])), delimiter=separator)
            rows = [cells for row in body if any(cells := [cell.strip() for cell in row])]
            for row in rows:
                if len(row) != len(header) or not all(row):
                    raise ValueError(f"the row {row} lacks a value for each of {header}")
            return [dict(zip(header, row)) for row in rows]
    return [{"path": line} for line in lines if line]


def read_list(path: Path) -> list[Trace]:
    traces = []
    for row in read_rows(read_text(path)):
        trace = os.path.abspath(path.parent / row.pop("path"))
        if "trace" in row:
            raise ValueError("the label `trace` is the job's own; rename that column")
        row.setdefault("host", Path(trace).parent.name or "unknown")
        traces.append(Trace(trace, tuple(row.items())))
    if not traces:
        raise ValueError("it names no trace")
    return list(dict.fromkeys(traces))


def end_with_this_process() -> Callable[[], None]:
    """For a child to call. Spark ends a task by killing its Python process, and no other."""
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def in_child() -> None:
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))
        if os.getppid() != parent:
            os._exit(1)

    return in_child


def export(trace: Trace, options: argparse.Namespace) -> Outcome:
    """Runs on an executor. Only a program that cannot be started fails the task."""
    labels = [f"--label={key}={value}" for key, value in (*trace.labels, ("trace", trace.key))]
    command = [options.coresift, "export", trace.path, "--as", "parquet", "-o", options.output,
               *labels, *(["--strict"] if options.strict else [])]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, encoding="utf-8", errors="replace",
                          preexec_fn=end_with_this_process()) as child:
        try:
            messages = child.communicate(timeout=options.timeout)[1]
        except subprocess.TimeoutExpired:
            child.terminate()  # which coresift puts off while it replaces files
            return Outcome(trace, f"not done within {options.timeout:g} s", [])
    warnings = re.findall(r"^coresift: warning: (.*)", messages, re.MULTILINE)
    if child.returncode == 0:
        return Outcome(trace, None, warnings)
    cause = messages.partition("coresift: error: ")[2].removeprefix(f"{trace.path}: ")
    error = ". ".join(line.strip() for line in cause.splitlines())
    return Outcome(trace, error or f"coresift ended with status {child.returncode}", warnings)


class Tree:
    """Gives Spark this run's partitions, through links that are named by their traces' keys.

    The tree also holds other runs, and perhaps an earlier export of a trace that has now failed.
    And Java cannot list a folder such as host=zürich unless it was started in a UTF-8 locale.
    """

    def __init__(self, spark: SparkSession, root: Path, links: Path, traces: list[Trace]):
        self.spark, self.root, self.links = spark, root, links
        self.labels = {label for trace in traces for label, _ in trace.labels}
        hosts = {trace.key: dict(trace.labels)["host"] for trace in traces}
        self.hosts = spark.createDataFrame(list(hosts.items()), "trace string, host string")
        found = (root / "trace").glob("*/" * len(self.labels) + "trace=*")
        self.partitions = [path.relative_to(root / "trace") for path in found
                           if path.name.removeprefix("trace=") in hosts]

    def open_table(self, table: str) -> bool:
        """Makes a view of it, with the columns `trace` and `host`. False if no trace has it."""
        held = [path for path in self.partitions
                if (self.root / table / path / "coresift.parquet").exists()]
        if not held:
            return False
        (self.links / table).mkdir()
        for path in held:
            (self.links / table / path.name).symlink_to(self.root / table / path)
        rows = self.spark.read.parquet(
            re.sub(r"([][{}*?\\])", r"\\\1", f"file://{self.links / table}"))
        # A column that has a label's name is stored as TABLE_COLUMN.
        for label in self.labels - {"host"}:
            rows = rows.withColumnRenamed(f"{table}_{label}", label)
        rows.join(self.hosts.hint("broadcast"), "trace").createOrReplaceTempView(table)
        return True


def query(spark: SparkSession, text: str) -> list[Row]:
    return [row.asDict() for row in spark.sql(text).collect()]


def find_unread(spark: SparkSession, traces: list[Trace], has_table: Callable[[str], bool]
                ) -> set[Trace]:
    """Spark skips a folder that it cannot list, without a word."""
    rows = query(spark, "SELECT trace FROM trace") if has_table("trace") else []
    found = {row["trace"] for row in rows}
    return {trace for trace in traces if trace.key not in found}


def rank_causes(spark: SparkSession, has_table: Callable[[str], bool]) -> list[Row]:
    if not has_table("breakdown"):
        return []
    time = TIME_BY_TASK
    if has_table("cgroup_breakdown"):
        time += f" LEFT ANTI JOIN cgroup_breakdown USING (trace) UNION ALL {TIME_BY_CGROUP}"
    return query(spark, CAUSES.format(time=time))


def rank_latencies(spark: SparkSession, has_table: Callable[[str], bool],
                   options: argparse.Namespace) -> Report:
    parts = [f"SELECT host, {names}, low_ns, high_ns, count FROM {table}"
             for table, names in DISTRIBUTIONS.items() if has_table(table)]
    if not parts:
        return {"percentiles": [], "outliers": []}
    spark.sql(" UNION ALL ".join(parts)).cache().createOrReplaceTempView("buckets")
    fleet = query(spark, PERCENTILES.format(keys="kind, name") + " ORDER BY count DESC, kind, name")
    outliers = query(spark, OUTLIERS.format(by_host=PERCENTILES.format(keys="host, kind, name"),
                                            samples=options.samples, factor=options.factor))
    # A long poll or halt is no fault.
    if outliers and has_table("latency"):
        sleeps = {(row["kind"], row["name"]) for row in query(spark, DELIBERATE)}
        outliers = [row for row in outliers if (row["kind"], row["name"]) not in sleeps]
    return {"percentiles": fleet, "outliers": outliers}


def check_locale(spark: SparkSession, tree: str) -> None:
    ask = "SELECT reflect('java.lang.System', 'getProperty', 'sun.jnu.encoding') AS encoding"
    if not tree.isascii() and query(spark, ask)[0]["encoding"] != "UTF-8":
        sys.exit(f"coresift_fleet: error: {tree}: Java cannot open this path in its locale. Run "
                 "Spark with LC_ALL=C.UTF-8, or choose a path in ASCII.")


def run(spark: SparkSession, traces: list[Trace], options: argparse.Namespace) -> Report:
    # A trace's key is text, even if it could be read as a number.
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    context = spark.sparkContext
    tasks = context.parallelize(traces, min(len(traces), 8 * context.defaultParallelism))
    outcomes: list[Outcome] = tasks.map(lambda trace: export(trace, options)).collect()
    exported = [each.trace for each in outcomes if not each.error]
    root = Path(options.output)
    with TemporaryDirectory(prefix=".links-", dir=root if root.is_dir() else None) as links:
        os.chmod(links, 0o755)  # the executors may run as another user
        return report_on(spark, Tree(spark, root, Path(links), exported), outcomes, options)


def report_on(spark: SparkSession, tree: Tree, outcomes: list[Outcome],
              options: argparse.Namespace) -> Report:
    has_table = tree.open_table
    unread = find_unread(spark, [each.trace for each in outcomes if not each.error], has_table)
    outcomes = [replace(each, error=UNREAD) if each.trace in unread else each for each in outcomes]
    done = [each.trace for each in outcomes if not each.error]
    return {
        "fleet": [{"traces": len(done), "failed": len(outcomes) - len(done),
                   "hosts": len({dict(trace.labels)["host"] for trace in done})}],
        "causes": rank_causes(spark, has_table),
        **rank_latencies(spark, has_table, options),
        "failures": [{"path": each.trace.path, "error": each.error}
                     for each in outcomes if each.error],
        "warnings": [{"path": each.trace.path, "warning": warning}
                     for each in outcomes for warning in each.warnings],
    }


def show_cell(column: str, value: Any) -> str:
    if value is None:
        return "-"
    if column == "share":
        return f"{value:.1%}"
    if column.endswith("_ns"):
        for unit, size in ("s", 1e9), ("ms", 1e6), ("us", 1e3):
            if value >= 0.9995 * size:
                return f"{value / size:,.{2 if value < 10 * size else 1}f} {unit}"
        return f"{value} ns"
    if isinstance(value, str):
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)
    return f"{value:.1f}" if isinstance(value, float) else f"{value:,}"


def show_table(name: str, rows: list[Row], top: int) -> str:
    if not rows:
        return f"{name}: none"
    lines = [[column.removesuffix("_ns") for column in rows[0]],
             *([show_cell(*cell) for cell in row.items()] for row in rows[:top])]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligns = [str.rjust if isinstance(value, (int, float)) else str.ljust
              for value in rows[0].values()]
    text = ["  ".join(align(cell, width) for align, cell, width in zip(aligns, line, widths))
            for line in lines]
    more = [f"... and {len(rows) - top:,} more"] if len(rows) > top else []
    return "\n  ".join([name, *map(str.rstrip, text), *more])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("list", type=Path, help="a trace on each line, or a CSV of `path`, `host` and other labels")
    add("-o", "--output", required=True, help="the Parquet tree")
    add("--report", type=Path, help="also write the whole report to this file, as JSON")
    add("--coresift", default="coresift", help="the program, as the executors find it")
    add("--strict", action="store_true", help="fail a trace that is damaged or lost events")
    add("--timeout", type=float, default=3600, help="seconds for one trace (%(default)s)")
    add("--factor", type=float, default=3,
        help="a host stands out at so many times the median host's p99 (%(default)s)")
    add("--samples", type=int, default=100,
        help="the fewest from which a host's p99 is judged (%(default)s)")
    add("--top", type=int, default=20, help="rows to print of each table (%(default)s)")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    options.output = os.path.abspath(options.output)
    if os.sep in options.coresift:
        options.coresift = os.path.abspath(options.coresift)
    try:
        traces = read_list(options.list)
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"coresift_fleet: error: {options.list}: {error}")

    from pyspark.sql import SparkSession  # --help and a bad list need no Spark

    with SparkSession.builder.appName("coresift fleet").getOrCreate() as spark:
        check_locale(spark, options.output)
        report = run(spark, traces, options)
    print("\n\n".join(show_table(name, rows, options.top) for name, rows in report.items()))
    if options.report:
        options.report.write_text(json.dumps(report, indent=1) + "\n")
    has_unread = any(failure["error"] == UNREAD for failure in report["failures"])
    return 0 if report["fleet"][0]["traces"] and not has_unread else 1


if __name__ == "__main__":
    sys.exit(main())
