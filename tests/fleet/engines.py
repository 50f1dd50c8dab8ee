"""Runs DuckDB and Spark, which ./dev test-fleet puts on the PATH."""

import contextlib
import json
import os
import signal
import subprocess
import sys

SPARK_SETTINGS = {
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.master.rest.enabled": "false",
    "spark.sql.shuffle.partitions": "2", "spark.log.level": "WARN",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    # These runs are too short to repay the optimising compiler.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def duckdb(sql, cwd=None):
    offline = "SET autoinstall_known_extensions = false;"
    done = subprocess.run(["duckdb", "-json", "-c", offline + sql], cwd=cwd, capture_output=True,
                          stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout) if done.stdout.strip() not in (b"", b"[{]") else []


@contextlib.contextmanager
def spark_submit(folder, *arguments, status=0, locale="C.UTF-8"):
    """Starts a script on two executors. It must end with `status` once the block is left."""
    environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost",
                   "SPARK_LOCAL_DIRS": str(folder), "SPARK_WORKER_DIR": str(folder / "work"),
                   "PYSPARK_PYTHON": sys.executable, "LC_ALL": locale}
    environment.pop("SPARK_HOME", None)
    settings = [word for item in SPARK_SETTINGS.items() for word in ("--conf", "=".join(item))]
    with open(folder / "out", "w") as out, open(folder / "log", "w") as log:
        driver = subprocess.Popen(
            ["spark-submit", "--master", "local-cluster[2,1,1024]", *settings, *arguments],
            cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=log,
            start_new_session=True)
    try:
        yield driver
        assert driver.wait(600) == status, "".join((folder / name).read_text()[-4000:]
                                                   for name in ("log", "out"))
    finally:
        if driver.poll() is None:
            os.killpg(driver.pid, signal.SIGKILL)
