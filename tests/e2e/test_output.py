"""Output never lands in the wrong place, and a lack of resources is not blamed on the input."""

import gzip
import json
import os
import pty
import resource
import shutil
import subprocess

import pytest

from script_writer import script, switch
from support import (BEFORE, BINARY, ENVIRONMENT, FIXTURES, LATE_AUDIO, lttng_fixture, run, tool,
                     unzstd)

SMALL = FIXTURES / "reported" / "tid-reuse.ftrace.txt"
LOST = FIXTURES / "perf" / "lost.data.zst"
PROFILE = FIXTURES / "profile"


def shell(folder, line):
    """Runs a line in which $0 is coresift."""
    return subprocess.run(["sh", "-c", line, BINARY], cwd=folder, env=ENVIRONMENT,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("closed", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_sends_nothing_into_the_output(closed, tmp_path):
    wanted = run("tasks", LOST, "--format", "json")
    assert "warning" in wanted.err
    assert shell(tmp_path, f'"$0" tasks "{LOST}" --format json -o out {closed}').returncode == 0
    assert (tmp_path / "out").read_text() == wanted.out


def test_a_closed_stream_is_still_an_error_where_it_is_needed(tmp_path):
    for line, cause in (f'"$0" tasks "{SMALL}" >&-', "write"), ('"$0" tasks - -o out <&-', "read"):
        done = shell(tmp_path, line)
        assert done.returncode == 1 and f"cannot {cause}" in done.stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("path, fd", [("/dev/stderr", 2), ("/dev/fd/1", 1), ("/dev/fd/7", 7),
                                      ("/proc/self/fd/7", 7), ("link", 7)])
def test_a_descriptor_is_written_where_it_stands(path, fd, tmp_path):
    (tmp_path / "link").symlink_to("/dev/fd/7")
    (tmp_path / "log").write_text("earlier\n")
    steps = f'echo before >&{fd}; "$0" cpus "{BEFORE}" -o {path}; echo after >&{fd}'
    shell(tmp_path, f"{{ {steps}; }} {fd}>>log; {{ {steps}; }} {fd}>new")
    wanted = f"before\n{run('cpus', BEFORE).out}after\n"
    assert (tmp_path / "log").read_text() == "earlier\n" + wanted
    assert (tmp_path / "new").read_text() == wanted


def test_the_descriptor_of_another_process_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        run("cpus", BEFORE, "-o", f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "earlier\n" + run("cpus", BEFORE).out


@pytest.mark.parametrize("command", [["tasks"], ["report"], ["export", "--as", "perfetto"],
                                     ["diff", BEFORE]], ids=lambda words: words[0])
def test_the_map_beside_a_trace_is_an_input(command, tmp_path):
    trace, names = tmp_path / "run.data", tmp_path / "run.data.map.csv"
    shutil.copy(LATE_AUDIO, trace)
    names.write_text("250,player\n")
    assert "overwrite an input" in run(*command, trace, "-o", names, status=2).err
    assert names.read_text() == "250,player\n" and len(os.listdir(tmp_path)) == 2


def test_a_binary_under_symfs_is_kept_and_an_earlier_output_is_replaced(tmp_path):
    shutil.copytree(PROFILE / "binaries", tmp_path / "root")
    binary = next(path for path in (tmp_path / "root").rglob("*")
                  if path.is_file() and path.read_bytes().startswith(b"\x7fELF"))
    before = binary.read_bytes()
    words = ["profile", PROFILE / "cpu-clock.data.zst", "--symfs", tmp_path / "root", "-o"]
    assert "overwrite a binary" in run(*words, binary, status=2).err
    assert binary.read_bytes() == before
    for _ in range(2):
        run(*words, tmp_path / "root" / "profile.txt")


@pytest.mark.parametrize("command", [["report"], ["tasks", "--format", "csv"], ["summary"],
                                     ["export", "--as", "cdict"], ["export", "--as", "perfetto"],
                                     ["compat", "ferret.py"]], ids=" ".join)
def test_a_recording_is_never_replaced_by_something_else(command, tmp_path):
    whole = unzstd(BEFORE)
    for content in whole, whole[:200], gzip.compress(SMALL.read_bytes()), b"tstamp,entry\n1,a\n":
        (tmp_path / "a.data").write_bytes(content)
        done = run(*command, "-o", tmp_path / "a.data", LATE_AUDIO, status=2)
        assert "overwrite a recording" in done.err
        assert (tmp_path / "a.data").read_bytes() == content


def test_an_archive_is_never_replaced(tmp_path):
    shutil.copy(SMALL, tmp_path / "trace")
    for format in "zip", "gztar", "xztar":
        archive = shutil.make_archive(tmp_path / "a", format, tmp_path, "trace")
        assert "may hold a recording" in run("report", "-o", archive, SMALL, status=2).err


def test_a_file_that_cannot_be_read_may_be_a_recording(tmp_path):
    shutil.copy(BEFORE, tmp_path / "a.data")
    (tmp_path / "a.data").chmod(0)
    # Root reads any file, unless it gives up that right.
    plain_user = "" if os.geteuid() else f"{tool('setpriv')} --bounding-set=-all "
    done = shell(tmp_path, f'{plain_user}"$0" report -o a.data - <"{LATE_AUDIO}"')
    if done.stderr.startswith("setpriv"):
        pytest.skip("root cannot give up its rights here")
    assert done.returncode == 2 and "may be a recording" in done.stderr


@pytest.mark.parametrize("command", [
    ["report"], ["export", "--as", "cdict"], ["export", "--as", "perfetto"],
    *([name, "--format", format] for name in ("events", "summary", "info")
      for format in ("text", "json", "csv")),
    ["tasks", "--format", "svg"], ["profile", "--format", "folded"],
    ["profile", "--table", "stacks"]], ids=" ".join)
def test_a_command_replaces_its_own_earlier_output(command, tmp_path):
    trace = FIXTURES / "reported" / "frame-punctuation.perf.txt" if "profile" in command else SMALL
    for _ in range(2):
        run(*command, trace, "-o", tmp_path / "out")


def test_csv_has_a_names_control_codes_in_a_file_and_not_on_a_terminal():
    trace = script(switch(0, 0, "R", 1), switch(5, 1, "S", 0)).replace(b"t1", b"a\x1b[2J\xc2\x9b")
    assert "a\x1b[2J\x9b" in run("tasks", "-", "--format", "csv", input=trace).out
    ours, theirs = pty.openpty()
    run("tasks", "-", "--format", "csv", input=trace, stdout=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = terminal.readline() + terminal.readline()
    assert rb"a\x1b[2J\xc2\x9b" in shown and b"\x1b" not in shown


@pytest.mark.parametrize("kind", ["ctf", "symbols"])
def test_too_few_descriptors_give_the_whole_result_or_say_so(kind, tmp_path):
    words = (["info", lttng_fixture("lttng-ust", tmp_path)] if kind == "ctf" else
             ["profile", PROFILE / "cpu-clock.data.zst", "--symfs", PROFILE / "binaries"])
    words += ["--format", "json"]
    # The leak checker needs descriptors of its own.
    env = {"ASAN_OPTIONS": ENVIRONMENT["ASAN_OPTIONS"] + ":detect_leaks=0"}
    whole, statuses = run(*words).out, set()
    for most in 4, 5, 6, 7, 8, 64:
        done = run(*words, status=(0, 1), env=env,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
        assert "ulimit -n" in done.err if done.returncode else done.out == whole
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_too_little_memory_for_unpacking_is_no_damage():
    packed = subprocess.run([tool("zstd"), "--long=27"], input=SMALL.read_bytes(), check=True,
                            capture_output=True).stdout
    assert json.loads(run("info", "-", "--format", "json", input=packed).out)
    # A sanitized program cannot start under a limit on its address space, and has its own.
    with open(BINARY, "rb") as program:
        most = resource.RLIM_INFINITY if b"__asan_init" in program.read() else 100 << 20
    done = run("info", "-", input=packed, status=1,
               env={"ASAN_OPTIONS": "max_allocation_size_mb=100:allocator_may_return_null=1"},
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (most, most)))
    assert "error: out of memory" in done.err
