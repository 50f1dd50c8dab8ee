"""What `record` stores beside the events, and what is left of a recording that goes wrong."""

import os
import resource
import shutil
import struct
import subprocess

import pytest

from fake_host import Machine
from live import UNLIMITED, compile_c, perf_script, stored, stored_section
from pages import data_of, write_page
from support import (BINARY, ENVIRONMENT, FIXTURES, MS, anomalies, by, pick, run, shared, tables,
                     tool, unzstd)

SPINNER = """
#include <time.h>
__attribute__((noinline)) void %s(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 5) %s(); }
"""
CHATTER = "dd if=/dev/zero of=/dev/null bs=1 count=%d 2>&-"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def add_task(machine, pid, tid, words, cgroup, affinity="0-3", policy=0, priority=0):
    fields = {3: "S", 4: 1, 9: 0, 19: -5, 22: 77, 40: priority, 41: policy}
    machine.put(f"proc/{pid}/task/{tid}/comm", "")
    for name, text in {
            "stat": f"{tid} (a) b) " + " ".join(str(fields.get(n, 0)) for n in range(3, 53)),
            "status": f"Name:\ta) b\nTgid:\t{pid}\nCpus_allowed_list:\t{affinity}\n",
            "cmdline": "".join(word + "\0" for word in words), "cgroup": cgroup,
            "environ": "PASSWORD=hunter2\0"}.items():
        machine.put(f"proc/{tid}/task/{tid}/{name}", text)
        machine.put(f"proc/{tid}/{name}", text)


def test_tasks_limits_and_cpus_are_stored_under_cgroup_v2(machine):
    add_task(machine, 14, 14, ["./api", "--name", "a b"], "0::/services/api\n")
    add_task(machine, 14, 15, ["./api"], "0::/services/api\n", "2", policy=1, priority=50)
    for path, text in {
            "cgroup.controllers": "", "services/cgroup.controllers": "",
            "services/cpu.max": "max 100000\n", "services/memory.max": "12582912\n",
            "services/api/cgroup.controllers": "", "services/api/cpu.max": "30000 100000\n",
            "services/api/memory.max": "max\n",
            "services/api/cpu.stat": "nr_periods 5\nnr_throttled 1\nthrottled_usec 10\n",
            "services/api/cpu.pressure": "some avg10=0.00 total=7\nfull avg10=0.00 total=3\n",
            "services/memory.events": "low 0\nhigh 2\nmax 565\noom 0\noom_kill 0\n"}.items():
        machine.put(f"sys/fs/cgroup/{path}", text)
    for path, text in {"cpu/online": "0,2", "cpu/cpu2/topology/core_id": "1", "node/online": "0-1",
                       "node/node1/cpulist": "2-3"}.items():
        machine.put(f"sys/devices/system/{path}", text + "\n")
    machine.put("proc/sys/kernel/sched_rt_runtime_us", "950000\n")
    machine.record("--cgroup", "/sys/fs/cgroup/services/", "--", "sed", "-i", "s/led 1/led 10/",
                   machine.root / "sys/fs/cgroup/services/api/cpu.stat")

    found = stored(machine.work / "perf.data")
    assert (found.subject_pid, found.subject_cgroup) == (None, "/services")
    assert (found.rt_runtime_ns, found.rt_period_ns) == (950 * MS, None)
    assert [pick(task, "tid", "pid", "parent_pid", "name", "command", "cgroup", "affinity",
                 "policy", "rt_priority", "nice") for task in found.tasks] == [
        (14, 14, 1, "a) b", "./api --name 'a b'", "/services/api", "0-3", 0, 0, -5),
        (15, 14, 1, "a) b", None, "/services/api", "2", 1, 50, -5)]
    assert [pick(cgroup, "path", "cpu_quota_ns", "memory_max_bytes", "throttled_periods_before",
                 "throttled_periods_after", "cpu_pressure_ns_after", "memory_max_hits_after")
            for cgroup in found.cgroups] == [
        ("/", None, None, None, None, None, None),
        ("/services", UNLIMITED, 12 << 20, None, None, None, 565),
        ("/services/api", 30 * MS, UNLIMITED, 1, 10, 7000, None)]
    assert [pick(cpu, "cpu", "core", "node") for cpu in found.cpus] == [(0, None, None), (2, 1, 1)]

    shown = tables("info", "--task", "15", cwd=machine.work)
    assert [pick(row, "cgroup", "cpu_quota_ns", "memory_max_bytes", "throttled_periods")
            for row in shown["cgroups"]] == [("/services/api", 30 * MS, None, 9),
                                             ("/services", None, 12 << 20, None)]
    assert [pick(row, "name", "policy", "rt_priority", "affinity")
            for row in shown["settings"]] == [("rcu_preempt", "fifo", 50, "2")]


def test_limits_are_stored_under_cgroup_v1(machine):
    add_task(machine, 9, 9, ["x"], "4:memory:/big\n3:cpuset:/no\n2:cpu,cpuacct:/slow\n0::/\n")
    for path, text in {"cpu/slow/tasks": "", "cpu/slow/cpu.cfs_quota_us": "5000\n",
                       "cpu/slow/cpu.cfs_period_us": "10000\n", "memory/big/tasks": "",
                       "cpu/slow/cpu.stat": "nr_throttled 1\nthrottled_time 123\n",
                       "memory/big/memory.limit_in_bytes": "9223372036854771712\n"}.items():
        machine.put(f"sys/fs/cgroup/{path}", text)
    machine.record("--cgroup", "/sys/fs/cgroup/cpu/slow")
    found = stored(machine.work / "perf.data")
    cgroups = by("path", found.cgroups)
    assert found.subject_cgroup == "/slow"
    assert pick(found.tasks[0], "cgroup", "memory_cgroup") == ("/slow", "/big")
    assert pick(cgroups["/slow"], "cpu_quota_ns", "cpu_period_ns", "throttled_ns_after") == (
        5 * MS, 10 * MS, 123)
    assert cgroups["/big"]["memory_max_bytes"] == UNLIMITED


def test_a_subject_that_does_not_exist_is_refused_and_a_thread_stands_for_its_process(machine):
    add_task(machine, 4194400, 4194401, ["x"], "0::/")
    assert "no process 8" in machine.record("--pid", "8", status=1).err
    assert "no cgroup '/nil'" in machine.record("--cgroup", "/nil", status=1).err
    machine.record("--pid", "4194401")
    assert stored(machine.work / "perf.data").subject_pid == 4194400


def test_secrets_are_for_the_owner_or_left_out_and_the_environment_always_is(machine):
    add_task(machine, 245, 245, ["db", "--password=swordfish"], "0::/")
    path = machine.work / "perf.data"
    machine.record(env={"TOKEN": "hunter2"}, umask=0)
    assert path.stat().st_mode & 0o777 == 0o600
    assert b"swordfish" in path.read_bytes() and b"hunter2" not in path.read_bytes()
    assert "swordfish" in run("info", path, "--format", "json").out
    assert "swordfish" not in str(data_of(write_page(machine.work, path, "--redact")))
    machine.record("--no-command-lines")
    assert b"swordfish" not in path.read_bytes()


def finding_with_stored_settings(machine, case, kind):
    """Of a reference recording, as if the machine's tasks had been seen half way through it."""
    path = machine.work / "perf.data"
    (machine.root / "recording").write_bytes(unzstd(shared(f"causes/{case}/perf.data.zst")))
    machine.record("-q")
    [trace], content = tables("info", path)["trace"], path.read_bytes()
    for task in stored(path).tasks:
        content = content.replace(struct.pack("<q", task["seen_ns"]),
                                  struct.pack("<q", (trace["first_ns"] + trace["last_ns"]) // 2))
    path.write_bytes(content)
    return next(row for row in tables("summary", path)["findings"] if row["kind"] == kind)


@pytest.mark.parametrize("affinity, certainty, text", [
    ("2", "measured", "may use only CPU 2."), ("0-3", "inferred", "affinity allowed that CPU")])
def test_a_stored_affinity_confirms_a_confinement_or_does_not(machine, affinity, certainty, text):
    machine.put("sys/devices/system/cpu/online", "0-3\n")
    for tid in range(395, 403):
        add_task(machine, tid, tid, ["resize"], "0::/", affinity)
    found = finding_with_stored_settings(machine, "pool", "confined")
    assert found["certainty"] == certainty and text in found["text"]


def test_the_stored_real_time_limit_is_told(machine):
    machine.put("proc/sys/kernel/sched_rt_runtime_us", "950000\n")
    machine.put("proc/sys/kernel/sched_rt_period_us", "1000000\n")
    found = finding_with_stored_settings(machine, "rt-throttle", "rt_throttled")
    assert found["certainty"] == "measured" and "950 ms in 1 s" in found["text"]


@pytest.mark.parametrize("quota, throttled, status", [("max", 0, 0), (30000, 0, 0), (30000, 4, 3)])
def test_stored_counters_rule_out_throttling_in_a_hole(machine, quota, throttled, status):
    (machine.root / "recording").write_bytes(unzstd(FIXTURES / "perf" / "lost.data.zst"))
    add_task(machine, 250, 250, ["x"], "0::/a")
    machine.put("sys/fs/cgroup/cgroup.controllers", "")
    machine.put("sys/fs/cgroup/a/cgroup.controllers", "")
    machine.put("sys/fs/cgroup/a/cpu.max", f"{quota} 100000\n")
    machine.put("sys/fs/cgroup/a/cpu.stat", "nr_periods 9\nnr_throttled 0\n")
    machine.record("--", "sh", "-c",
                   f"echo nr_throttled {throttled} > {machine.root}/sys/fs/cgroup/a/cpu.stat")
    run("check", machine.work / "perf.data", "findings[kind==throttled].rows == 0", status=status)
    run("check", machine.root / "recording", "findings[kind==throttled].rows == 0", status=3)


def test_a_damaged_description_is_counted_and_costs_no_event(machine):
    add_task(machine, 250, 250, ["x"], "0::/")
    machine.record()
    path = machine.work / "perf.data"
    content, events = path.read_bytes(), tables("info", path)["trace"][0]["events"]
    offset, _ = stored_section(content)
    for at in 0, 11, 12, 16:
        path.write_bytes(content[:offset + at] + b"\xf0" + content[offset + at + 1:])
        assert anomalies(path)["bad_metadata"] == 1
        assert tables("info", path)["trace"][0]["events"] == events


# This machine.

def test_a_recording_knows_its_subject_and_the_tasks_that_came_and_went(real_perf, tmp_path):
    cpu = max(os.sched_getaffinity(0))
    run("record", "-q", "--with", "sched", "--", "sh", "-c",
        f"echo $$ > pid; {tool('taskset')} -c {cpu} {tool('chrt')} -b 0 sleep 1.25; true",
        cwd=tmp_path)
    found = stored(tmp_path / "perf.data")
    assert found.subject_pid == int((tmp_path / "pid").read_text())
    assert [pick(task, "command", "affinity", "policy") for task in found.tasks
            if task["parent_pid"] == found.subject_pid] == [("sleep 1.25", str(cpu), 3)]
    assert "sleep 1.25" in run("info", "--table", "settings", "--task", "^sleep$", "--format",
                               "csv", cwd=tmp_path).out
    assert len(perf_script(tmp_path / "perf.data")) == tables(
        "info", cwd=tmp_path)["trace"][0]["events"]


def test_the_recording_of_a_process_ends_with_it(real_perf, tmp_path):
    with subprocess.Popen(["sleep", "1"]) as process:
        run("record", "-q", "--with", "sched", "--pid", process.pid, cwd=tmp_path)
    assert stored(tmp_path / "perf.data").subject_pid == process.pid


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-Wl,--build-id=none"]])
def test_symbols_outlive_a_rebuild(real_perf, tmp_path, flags):
    program = compile_c(SPINNER % (("first_build",) * 2), tmp_path / "spinner", *flags)
    run("record", "-q", "--with", "samples,stacks", "--", program, cwd=tmp_path)
    before = run("profile", "--format", "folded", "--task", "spinner", cwd=tmp_path).out
    assert "main;first_build" in before
    compile_c(SPINNER % (("second_build",) * 2), program, "-O1", *flags)
    assert run("profile", "--format", "folded", "--task", "spinner", cwd=tmp_path).out == before
    program.unlink()
    assert run("profile", "--format", "folded", "--task", "spinner", cwd=tmp_path).out == before


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the code is x86-64's")
def test_the_symbols_of_the_kernel_and_of_a_jit_are_stored(real_perf, tmp_path):
    program = compile_c(r"""
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {
            char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[40];
            memcpy(code, "\xff\xcf\x75\xfc\xc3", 5); /* counts its argument down */
            sprintf(path, "/tmp/perf-%d.map", getpid());
            fprintf(fopen(path, "w"), "%lx 5 Hot.loop\n", (long)code);
            ((void (*)(int))code)(300000000);
            usleep(1000);
            puts(path);
        }""", tmp_path / "jit")
    os.unlink(run("record", "-q", "--with", "sched,samples,stacks", "--", program,
                  cwd=tmp_path).out.strip())
    assert "Hot.loop" in run("profile", "--event", "cpu-clock", "--task", "^jit$", cwd=tmp_path).out
    if not os.geteuid():
        assert "do_nanosleep" in {row["name"] for row in stored(tmp_path / "perf.data").symbols}


def test_missing_frame_pointers_get_a_warning_and_dwarf_does_without(real_perf, tmp_path):
    program = compile_c(SPINNER % (("leaf",) * 2), tmp_path / "spinner", "-O2",
                        "-fomit-frame-pointer")
    # Only the worst binary is named, so the program must outweigh any other load.
    words = ["nice", "-n", "-20", "sh", "-c", f"{program} & {program}; wait"]
    done = run("record", "-q", "--with", "samples,stacks", "--", *words, cwd=tmp_path)
    assert "has no frame pointers" in done.err
    done = run("record", "-q", "--with", "samples,dwarf", "--", *words, cwd=tmp_path)
    assert "frame pointers" not in done.err
    assert "main;leaf" in run("profile", "--format", "folded", cwd=tmp_path).out


def test_a_busy_recording_keeps_the_end_of_its_last_buffer(real_perf, tmp_path):
    for _ in range(3):
        run("record", "--quiet", "--with", "syscalls", "--duration", "390ms", "--", "sh", "-c",
            "while :; do ls -R /usr/include; done >/dev/null", cwd=tmp_path)
        assert "truncated" not in anomalies(tmp_path / "perf.data")


def assert_is_readable(folder):
    [partial] = folder.glob("perf.data.part-*")
    assert tables("tasks", partial, "--task", "^dd$")["tasks"]
    assert any("sys_enter" in line for line in perf_script(partial))
    return partial


def test_a_killed_perf_loses_only_the_last_moment(real_perf, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\necho $$ > pid\nexec perf "$@"\n')
    wrapper.chmod(0o755)
    run("record", "--perf", wrapper, "--", "sh", "-c",
        CHATTER % 100 + "; sleep 1; kill -9 $(cat pid)", cwd=tmp_path, status=1)
    assert anomalies(assert_is_readable(tmp_path))["truncated"] == 1


def test_a_write_that_fails_spares_the_command_and_what_was_caught(real_perf, tmp_path):
    done = run("record", "--with", "sched,syscalls", "--", "sh", "-c",
               CHATTER % 300000 + "; sleep 0.5; echo whole", cwd=tmp_path, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    assert done.out == "whole\n" and "more room" in done.err
    assert_is_readable(tmp_path)


def test_the_size_has_a_cap_that_spares_the_command(real_perf, tmp_path):
    done = run("record", "-q", "--with", "syscalls", "--max-size", "1MB", "--", "sh", "-c",
               f"for i in $(seq 60); do {CHATTER % 3000}; sleep 0.02; done; echo whole",
               cwd=tmp_path)
    assert done.out == "whole\n" and "to stay within 1.00 MB" in done.err
    assert (tmp_path / "perf.data").stat().st_size <= 10**6


def in_namespace(kinds, script, folder):
    """Runs a script in which $0 is the program."""
    if subprocess.run([tool("unshare"), *kinds, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    return subprocess.run(["unshare", *kinds, "sh", "-c", script, BINARY], cwd=folder,
                          env=ENVIRONMENT, capture_output=True, text=True, timeout=120)


def on_small_disk(script, folder):
    """The disk is mounted only for the script, and what it held is then in `folder`."""
    (folder / "disk").mkdir()
    done = in_namespace(["-m"], "mount -t tmpfs -o size=2m none disk && cd disk && "
                        f"echo good > perf.data && {script}; echo $?; cp * ..", folder)
    shutil.rmtree(folder / "disk")
    assert (folder / "perf.data").read_text() == "good\n"
    return done


def test_a_nearly_full_disk_is_an_error_that_touches_nothing(real_perf, tmp_path):
    done = on_small_disk('head -c 2050000 /dev/zero > filler; "$0" record -- true', tmp_path)
    assert done.stdout == "1\n" and "No space left" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["filler", "perf.data"]


def test_a_disk_that_fills_spares_the_command_and_what_was_caught(real_perf, tmp_path):
    done = on_small_disk(f'"$0" record --with sched,syscalls -- sh -c "{CHATTER % 600000}; '
                         'sleep 0.5; echo whole"', tmp_path)
    assert done.stdout == "whole\n1\n" and "space left" in done.stderr
    assert_is_readable(tmp_path)


def test_the_symbols_of_a_running_container_are_stored(real_perf, tmp_path):
    (tmp_path / "image").mkdir()
    endless = SPINNER.replace("clock() < CLOCKS_PER_SEC / 5", "clock() < CLOCKS_PER_SEC * 9")
    compile_c(endless % (("contained",) * 2), tmp_path / "image/app", "-static", "-Wl,--build-id")
    in_namespace(["-m"], '"$0" record -q --with samples --duration 1s -- chroot image /app',
                 tmp_path)
    assert "contained" in run("profile", "--task", "^app$", cwd=tmp_path).out


def test_a_pid_namespace_gets_a_warning_and_stores_no_id(real_perf, tmp_path):
    done = in_namespace(["-pf", "--mount-proc"], '"$0" record -q --with sched -- true', tmp_path)
    assert done.returncode == 0 and "--pid=host" in done.stderr
    found = stored(tmp_path / "perf.data")
    assert (found.in_pid_namespace, found.subject_pid, found.tasks) == (1, None, [])
