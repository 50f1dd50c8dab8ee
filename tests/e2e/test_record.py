"""`record`: with a stand-in for perf on a made-up machine, and for real where that is allowed."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from fake_host import Machine
from live import is_alive
from support import BINARY, ENVIRONMENT, MS, anomalies, read_csv, run, tables

SPIN = "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def interrupt(words, folder, number):
    """Signals the whole group, as a terminal does, once the recording has begun."""
    with subprocess.Popen([BINARY, *map(str, words)], cwd=folder, env=ENVIRONMENT, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, start_new_session=True) as child:
        assert "recording" in child.stderr.readline()
        time.sleep(0.2)
        os.killpg(child.pid, number)
        out, err = child.communicate(timeout=60)
    assert child.returncode == 0, err
    return out, err


def test_the_default_is_what_the_kernel_has_for_the_causes_and_plus_adds_to_it(machine):
    machine.record()
    default = machine.events()
    assert default == [
        "sched:sched_switch/call-graph=fp/", "sched:sched_waking", "sched:sched_wakeup",
        "sched:sched_stat_runtime", "raw_syscalls:sys_enter", "raw_syscalls:sys_exit",
        "irq:irq_handler_entry", "irq:irq_handler_exit", "power:cpu_idle"]
    assert "--all-cgroups" in machine.perf_call()["words"]
    machine.record("--with", "+samples")
    assert machine.events() == default + ["cpu-clock/name=cpu-clock,period=1003009,call-graph=fp/"]
    machine.record("--with", "+stacks")
    assert "sched:sched_waking/call-graph=fp/" in machine.events()


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the numbers are x86-64's")
def test_the_default_has_only_the_syscalls_that_can_block(machine):
    machine.record()
    words = machine.perf_call()["words"]
    test = words[words.index("raw_syscalls:sys_enter") + 2]
    test = test.replace("&&", " and ").replace("||", " or ")
    passed = {number for number in range(-1, 600) if eval(test, {"id": number})}
    assert {0, 1, 7, 61, 74, 202, 230, 232, 449} < passed  # read ... futex ... futex_waitv
    assert not {-1, 8, 14, 39, 228, 599} & passed  # lseek, sigprocmask, getpid, clock_gettime
    machine.record("--with", "+syscalls")
    assert "sys_enter --exclude-perf" in " ".join(machine.perf_call()["words"])


def test_sched_is_the_scheduler_events_that_the_kernel_has_and_then_the_summary(machine):
    done = machine.record("--with", "sched")
    assert machine.events() == ["sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup",
                                "sched:sched_stat_runtime"]
    assert "-a" in machine.perf_call()["words"]
    assert machine.files() == ["perf.data"]
    assert done.out == run("summary", "perf.data", cwd=machine.work).out


@pytest.mark.parametrize("start_vm", [
    lambda machine: machine.add_vm(249, "web", "u"),
    lambda machine: machine.put("sys/module/kvm_amd/refcnt", "2\n")])
def test_kvm_joins_the_default_where_vms_run(machine, start_vm):
    start_vm(machine)
    machine.record()
    assert machine.events()[-2:] == ["kvm:kvm_entry", "kvm:kvm_exit"]


@pytest.mark.parametrize("subjects, events", [
    ("irq", "irq:irq_handler_entry irq:irq_handler_exit irq_vectors:local_timer_entry "
            "irq_vectors:local_timer_exit"),
    ("freq", "sched:sched_switch power:cpu_idle"),
    ("stacks,freq", "sched:sched_switch/call-graph=fp/ power:cpu_idle"),
    ("samples, stacks", "cpu-clock/name=cpu-clock,period=1003009,call-graph=fp/"),
    ("samples,dwarf", "cpu-clock/name=cpu-clock,period=1003009,call-graph=dwarf/"),
    ("stacks", "sched:sched_switch/call-graph=fp/ sched:sched_waking sched:sched_wakeup "
               "sched:sched_stat_runtime")])
def test_each_subject_brings_the_events_that_its_analysis_needs(machine, subjects, events):
    machine.record("--with", subjects)
    assert machine.events() == events.split()


def test_perfs_own_syscalls_are_left_out(machine):
    machine.record("--with", "sched", "--with", "syscalls")
    line = " ".join(machine.perf_call()["words"])
    assert "sys_enter --exclude-perf -e raw_syscalls:sys_exit --exclude-perf" in line
    assert line.count("--exclude-perf") == 2


def test_a_subject_that_the_kernel_lacks_is_a_warning_unless_it_is_the_only_one(machine):
    assert "no events for `locks`: they need Linux 5.19" in machine.record(
        "--with", "sched,locks").err
    assert "error: this kernel has no events" in machine.record("--with", "locks", status=1).err


def test_buffers_follow_the_memory_and_the_right_to_lock_it(machine):
    def buffer_bytes(*args, **options):
        machine.record(*args, **options)
        words = machine.perf_call()["words"]
        return int(words[words.index("-m") + 1]) * resource.getpagesize()

    machine.put("proc/meminfo", "MemAvailable:   2000000000 kB\n")
    assert buffer_bytes(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))) <= 512 << 10
    machine.put("proc/self/status", "CapEff:\t000001ffffffffff\n")
    assert buffer_bytes() == 32 << 20
    machine.put("proc/meminfo", f"MemAvailable: {os.cpu_count() * 16 * 1024} kB\n")
    assert buffer_bytes() == 1 << 20
    assert buffer_bytes("--buffer", "64") == 64 << 20
    assert buffer_bytes("--buffer", "33") == 32 << 20
    assert "each CPU gets 32 MB" in machine.record("--buffer", "33").err


@pytest.mark.parametrize("words, hint", [
    (["--with", "shed"], "Did you mean 'sched'?"),
    (["--with", ""], "--with"),
    (["--with", "load,sched"], "goes with nothing else"),
    (["--duration", "0"], "more than 0"),
    (["--duration", "5"], "--duration"),
    (["--max-size", "5"], "such as 500MB"),
    (["--max-size", "5kB"], "at least 1MB"),
    (["--exit-status"], "needs a command"),
    (["--pid", "1", "--cgroup", "/"], "either"),
    (["--pid", "1", "--with", "load"], "does not go with"),
    (["make"], "Put a command after --"),
    (["-o", "-"], "regular file"),
    (["-o", "."], "regular file")])
def test_wrong_usage_runs_nothing(machine, words, hint):
    assert hint in machine.record(*words, status=2).err
    assert not (machine.root / "call.json").exists()


def test_missing_perf_says_how_to_install_it(machine):
    done = run("record", "--sysroot", machine.root, cwd=machine.work, status=1,
               env={"PATH": str(machine.work)})
    assert "perf is not installed" in done.err and "apt install linux-perf" in done.err
    assert machine.files() == []


def test_without_tracefs_the_remedy_is_the_mount_command_and_samples_still_work(machine):
    shutil.rmtree(machine.root / "sys")
    assert "sudo mount -t tracefs nodev /sys/kernel/tracing" in machine.record(status=1).err
    machine.put("proc/filesystems", "nodev\tsysfs\n")
    assert "built without tracepoints" in machine.record(status=1).err
    machine.record("--with", "samples")


def test_tracefs_is_found_inside_debugfs(machine):
    (machine.root / "sys/kernel/debug").mkdir()
    (machine.root / "sys/kernel/tracing").rename(machine.root / "sys/kernel/debug/tracing")
    machine.record("--with", "sched")
    assert "sched:sched_switch" in machine.events()


def test_a_closed_tracefs_says_how_to_get_in(machine):
    if not os.geteuid():
        pytest.skip("root reads every folder")
    (machine.root / "sys/kernel/tracing/events/header_page").chmod(0)
    done = machine.record(status=1)
    assert "no permission to read the tracepoints" in done.err and "sudo" in done.err


@pytest.mark.parametrize("said, remedy", [
    ("Error:\nAccess to performance monitoring is limited.\nConsider adjusting "
     "/proc/sys/kernel/perf_event_paranoid",
     "sysctl kernel.perf_event_paranoid=-1" if os.geteuid() else "--privileged"),
    ("Permission error mapping pages.", "perf_event_mlock_kb"),
    ("WARNING: perf not found for kernel 6.8.0", "linux-tools-$(uname -r)"),
    ("failed to write perf data, error: No space left on device", "more room"),
    ("something \x1b[31mnew", "perf record -a -- sleep 1")])
def test_a_perf_that_fails_gets_one_message_and_costs_nothing(machine, said, remedy):
    (machine.work / "perf.data").write_text("earlier")
    machine.set_perf(before=f"print({said!r}, file=sys.stderr); sys.exit(255)")
    done = machine.record("--", "touch", "ran", status=1)
    assert done.err.count("error: perf failed with status 255") == 1
    assert remedy in done.err and "\x1b" not in done.err
    assert machine.files() == ["perf.data"]
    assert (machine.work / "perf.data").read_text() == "earlier"


def test_what_a_perf_wrote_before_it_crashed_is_kept_under_another_name(machine):
    machine.set_perf(after="os.kill(os.getpid(), 9)")
    done = machine.record(status=1)
    [partial] = machine.files()
    assert partial.startswith("perf.data.part-")
    assert "signal 9" in done.err and f"what was recorded is in {partial}" in done.err


def test_a_perf_too_old_for_an_option_is_run_without_it(machine):
    machine.set_perf(before="if '--no-bpf-event' in words: "
                            "sys.exit(\"Error: unknown option `no-bpf-event'\")")
    machine.record("--", "sh", "-c", "echo once >> ran")
    assert (machine.work / "ran").read_text() == "once\n"


@pytest.mark.parametrize("subject", ["sched", "load"])
def test_no_earlier_recording_is_ever_lost_and_its_names_go_with_it(machine, subject):
    earlier = {"a": "third", "a.map.csv": "names", "a.old": "first", "a.old.2": "second"}
    for name, text in earlier.items():
        (machine.work / name).write_text(text)
    machine.put("proc/7/task/7/stat", "7 (a) R" + " 0" * 40 + "\n")
    done = machine.record("-o", "a", "--with", subject, "--duration", "60ms")
    assert "the earlier one is now a.old.3" in done.err
    assert machine.files() == ["a", "a.old", "a.old.2", "a.old.3", "a.old.3.map.csv"]
    assert [(machine.work / name).read_text() for name in machine.files()[1:]] == [
        "first", "second", "third", "names"]


def test_a_recording_never_takes_the_place_of_a_binary_or_of_the_commands_files(machine):
    (machine.work / "server").write_bytes(b"\x7fELF" + bytes(60))
    (machine.work / "job.sh").write_text("true")
    assert "would overwrite a binary" in machine.record("-o", "server", status=2).err
    assert "the input 'job.sh'" in machine.record("-o", "job.sh", "--", "sh", "job.sh",
                                                  status=2).err
    assert machine.files() == ["job.sh", "server"]
    for _ in range(2):
        machine.record("--", "ls", ".")


@pytest.mark.parametrize("script, report", [
    ("exit 0", "sh exited with status 0"),
    ("exit 7", "warning: sh exited with status 7"),
    ("kill -9 $$", "warning: sh was ended by signal 9")])
def test_the_commands_exit_status_is_reported(machine, script, report):
    assert report in machine.record("--", "sh", "-c", script).err


def test_the_command_has_our_streams_and_its_words_unchanged(machine):
    done = machine.record("--", "sh", "-c", 'cat; echo "$0 $1"', "--help", "$x; *", input=b"in\n")
    assert done.out.startswith("in\n--help $x; *\n")


def test_the_command_starts_only_once_perf_records(machine):
    machine.set_perf(before="print('a wrapper', flush=True); import time; time.sleep(0.2); "
                            "open('ready', 'w')")
    assert "status 0" in machine.record("--", "test", "-e", "ready").err


def test_a_command_that_cannot_run_leaves_no_recording(machine):
    assert "cannot run 'no-such-program'" in machine.record("--", "no-such-program", status=1).err
    assert machine.files() == []


def test_the_duration_ends_a_command_that_runs_on(machine):
    done = machine.record("--duration", "50ms", "--", "sleep", "100")
    assert "sleep outlasted the recording, and was ended by signal 15" in done.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_recording_and_leaves_it_whole(machine, number):
    out, err = interrupt(machine.words("--", "sleep", "100"), machine.work, number)
    assert f"was ended by signal {number.value}" in err and "Findings" in out
    assert machine.files() == ["perf.data"]


def test_under_sudo_the_recording_belongs_to_the_user(machine):
    if os.geteuid():
        pytest.skip("needs root")
    machine.record(env={"SUDO_UID": "1234", "SUDO_GID": "56"})
    file = (machine.work / "perf.data").stat()
    assert (file.st_uid, file.st_gid) == (1234, 56)


def test_exit_status_passes_the_commands_on_and_quiet_leaves_its_output_alone(machine):
    for script, status in ("exit 7", 7), ("kill -9 $$", 137), ("exit 0", 0):
        done = machine.record("--exit-status", "-q", "--", "sh", "-c", f"echo mine; {script}",
                              status=status)
        assert done.out == "mine\n"


def test_the_duration_ends_the_whole_tree_and_no_other_child(machine):
    script = ("sleep 100 & echo $! > pids; (setsid sleep 100 & echo $! >> pids); "
              "sh -c 'echo $$ >> pids; exec sleep 100' | cat")
    done = subprocess.run(
        ["sh", "-c", 'sleep 100 >&- 2>&- & echo $! > bystander; sleep 0.05; exec "$@"', "sh",
         BINARY, *map(str, machine.words("--duration", "500ms", "--", "sh", "-c", script))],
        cwd=machine.work, env=ENVIRONMENT, capture_output=True, timeout=60)
    bystander = int((machine.work / "bystander").read_text())
    assert done.returncode == 0 and is_alive(bystander)
    os.kill(bystander, signal.SIGTERM)
    assert list(map(is_alive, (machine.work / "pids").read_text().split())) == [False] * 3


@pytest.mark.parametrize("script, status", [("", 1), ("exit 5", 5)])
def test_a_perf_that_dies_never_harms_the_command(machine, script, status):
    machine.set_perf(before="open('perf.pid', 'w').write(str(os.getpid()))")
    done = machine.record("--exit-status", "--", "sh", "-c",
                          f"kill -9 $(cat perf.pid); sleep 0.3; touch whole; {script}",
                          status=status)
    assert "sh runs on" in done.err and "perf was ended by signal 9" in done.err
    assert machine.files() == ["perf.pid", "whole"]


def test_a_perf_that_ends_well_without_beginning_replaces_nothing(machine):
    (machine.work / "perf.data").write_text("earlier")
    machine.set_perf(before="shutil.copyfile(folder + '/recording', output); sys.exit()")
    assert "perf wrote no recording" in machine.record("--", "touch", "ran", status=1).err
    assert machine.files() == ["perf.data"]
    assert (machine.work / "perf.data").read_text() == "earlier"


@pytest.mark.parametrize("option, said", [
    ("--all-cgroups", "Kernel has no cgroup sampling support, bailing out"),
    ("--buildid-mmap", "Failed: no support to record build id in mmap events"),
    ("--compression-level=1", "Error: unknown option `compression-level=1'")])
def test_what_an_old_kernel_or_a_plain_perf_refuses_is_left_out(machine, option, said):
    machine.record()
    assert option in machine.perf_call()["words"]
    machine.set_perf(before=f"if {option!r} in words: sys.exit({said!r})")
    machine.record()


# Names.

def names(machine):
    machine.record()
    return {int(row["tid"]): row["name"] for row in read_csv(machine.work / "perf.data.map.csv")}


def test_every_command_finds_the_names_of_vm_threads(machine):
    machine.add_vm(249, "web", "u")
    assert names(machine) == {249: "web.emulator", 250: "web.vcpu0"}
    [task] = tables("tasks", "--task", "web.vcpu0", cwd=machine.work)["tasks"]
    assert task["tid"] == 250


@pytest.mark.parametrize("file, text", [
    ("cpuset", "/machine/my-web.libvirt-qemu/vcpu3"),
    ("cpuset", "/machine/qemu-12-my-web.libvirt-qemu/vcpu3"),
    ("cgroup", "5:memory:/machine.slice/machine-qemu\\x2d1\\x2dmy\\x2dweb.scope\n"
               "4:cpu,cpuacct:/machine.slice/machine-qemu\\x2d1\\x2dmy\\x2dweb.scope/vcpu3\n0::/"),
    ("cgroup", "0::/machine.slice/machine-qemu\\x2d1\\x2dmy\\x2dweb.scope/libvirt/vcpu3")])
def test_libvirts_cgroups_name_the_vm_and_the_thread(machine, file, text):
    machine.add_process(10, ["/usr/libexec/qemu-kvm"], {11: ("qemu-kvm", text)}, file)
    assert names(machine) == {11: "my-web.vcpu3"}


def test_without_libvirt_the_command_line_and_the_comms_give_the_names(machine):
    comms = ["kvm", "CPU 12/KVM", "IO iothread1", "worker", "vhost-10"]
    machine.add_process(10, ["/usr/bin/kvm", "--name", "a,,b,debug-threads=on"],
                        {10 + i: (comm, "0::/user.slice") for i, comm in enumerate(comms)})
    machine.add_process(20, ["qemu-system-aarch64"], {21: ("CPU 0/TCG", "0::/")})
    machine.add_process(30, ["qemu-img", "-name", "no"], {30: ("qemu-img", "0::/")})
    machine.add_process(40, ["vim", "qemu-system-x86_64", "-uuid", "u"], {40: ("vim", "0::/")})
    assert names(machine) == {10: "a,b.emulator", 11: "a,b.vcpu12", 12: "a,b.iothread1",
                              13: "a,b.worker", 14: "a,b.vhost", 21: "qemu-20.vcpu0"}


def test_repeated_name_options_are_merged_and_old_vhost_threads_join_their_vm(machine):
    machine.add_process(10, ["kvm", "-name", "old", "-name", "web", "-name", "debug-threads=on"],
                        {10: ("kvm", "0::/")})
    machine.add_process(5, [], {5: ("vhost-10", "0::/")})
    machine.add_process(6, [], {6: ("vhost-99", "0::/")})
    assert names(machine) == {10: "web.emulator", 5: "web.vhost"}


def test_the_names_of_vm_threads_are_in_the_recording_too(machine):
    machine.add_vm(249, "web", "u")
    machine.record()
    (machine.work / "perf.data.map.csv").unlink()
    assert tables("tasks", "--task", "web.vcpu0", cwd=machine.work)["tasks"][0]["tid"] == 250


def test_vms_of_one_name_are_told_apart(machine):
    machine.add_vm(10, "web", "u")
    machine.add_vm(20, "web", "v")
    assert [names(machine)[tid] for tid in (11, 21)] == ["web-10.vcpu0", "web-20.vcpu0"]


def test_a_name_stays_one_cell_of_text(machine):
    machine.add_vm(249, '=1+1"\n7;x', "u")
    assert names(machine)[250] == "'=1+1\" 7;x.vcpu0"
    assert "warning" not in run("tasks", cwd=machine.work).err


def test_vms_that_start_or_stop_during_the_recording_are_named(machine):
    machine.add_vm(10, "early", "u")
    machine.add_vm(20, "late", "v")
    (machine.root / "proc/20").rename(machine.root / "waiting")
    machine.record("--", "sh", "-c", 'cd "$0"; mv proc/10 gone; mv waiting proc/20', machine.root)
    assert {"early.vcpu0", "late.vcpu0"} < {
        row["name"] for row in read_csv(machine.work / "perf.data.map.csv")}


# This machine.

@pytest.fixture
def workload(tmp_path):
    (tmp_path / "spinner").symlink_to(shutil.which("sh"))
    return [tmp_path / "spinner", "-c", SPIN]


def assert_is_whole(summary, folder):
    """Some virtual machines' kernels leave out switches, whoever records."""
    damage = set(anomalies(cwd=folder))
    assert "The trace is whole" in summary or damage and damage <= {
        "missing_switch", "missing_wakeup", "silent_cpu", "duplicate"}


def test_a_real_recording_holds_the_whole_life_of_its_workload(real_perf, workload, tmp_path):
    done = run("record", "--", *workload, cwd=tmp_path)
    assert "spinner exited with status 0" in done.err
    assert_is_whole(done.out, tmp_path)
    found = tables("tasks", "--task", "^spinner$", cwd=tmp_path)["tasks"]
    assert any(task["run_ns"] > 10 * MS and not task["run_edge_ns"] for task in found)


def test_every_subject_records_for_real(real_perf, workload, tmp_path):
    run("record", "--with", "sched,kvm,syscalls,irq,block,locks,freq,stacks,samples", "--",
        *workload, cwd=tmp_path)
    events = {row["event"] for row in tables("info", cwd=tmp_path)["event_types"]}
    assert {"sched_switch", "sys_enter", "cpu-clock"} <= events
    assert "spinner;" in run("profile", "--event", "cpu-clock", "--format", "folded",
                             cwd=tmp_path).out


def test_events_that_a_stalled_perf_loses_are_told_with_a_remedy(real_perf, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\necho $$ > pid\nexec perf "$@"\n')
    wrapper.chmod(0o755)
    script = ("kill -STOP $(cat pid); dd if=/dev/zero of=/dev/null bs=1 count=30000; "
              "kill -CONT $(cat pid); sleep 0.3")
    done = run("record", "--perf", wrapper, "--with", "syscalls", "--buffer", "1", "--",
               "sh", "-c", script, cwd=tmp_path)
    assert "had no room for" in done.err and "--buffer" in done.err


def test_ctrl_c_leaves_a_whole_real_recording(real_perf, tmp_path):
    out, _ = interrupt(["record"], tmp_path, signal.SIGINT)
    assert_is_whole(out, tmp_path)
    assert not {"truncated", "missing_format"} & set(anomalies(cwd=tmp_path))


def test_load_needs_no_perf_and_finds_its_workload(workload, tmp_path):
    workload[2] += "; " + SPIN + "; exit 4"
    done = run("record", "--with", "load", "--", *workload, cwd=tmp_path, env={"PATH": ""})
    assert "spinner exited with status 4" in done.err
    assert "spinner" in run("load", "ferret.data", "--format", "csv", cwd=tmp_path).out


def test_ctrl_c_leaves_a_whole_polled_recording(tmp_path):
    interrupt(["record", "--with", "load"], tmp_path, signal.SIGINT)
    assert not anomalies("ferret.data", cwd=tmp_path)
