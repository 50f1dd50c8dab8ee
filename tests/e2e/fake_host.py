"""A made-up machine for `record --sysroot`, and a stand-in for perf."""

import json
import sys

from support import LATE_AUDIO, run, unzstd

EVENTS = {
    "sched": "sched_switch sched_waking sched_wakeup sched_stat_runtime sched_process_wait",
    "kvm": "kvm_entry kvm_exit kvm_fpu",
    "raw_syscalls": "sys_enter sys_exit",
    "irq": "irq_handler_entry irq_handler_exit",
    "irq_vectors": "local_timer_entry local_timer_exit irq_work_entry irq_work_exit",
    "power": "cpu_idle",
}

# Notes how it was called, runs its workload as perf does, and leaves a real recording.
PERF = """#!{python} -S
import json, os, shutil, subprocess, sys
words, folder = sys.argv[1:], os.path.dirname(sys.argv[0])
output = words[words.index("-o") + 1]
with open(folder + "/call.json", "w") as file:
    json.dump({{"words": words, "environment": dict(os.environ)}}, file)
{before}
subprocess.run(words[words.index("--") + 1:])
shutil.copyfile(folder + "/recording", output)
{after}
"""


class Machine:
    def __init__(self, folder):
        self.root, self.work = folder / "root", folder / "work"
        self.work.mkdir()
        self.put("proc/filesystems", "nodev\tsysfs\nnodev\ttracefs\n")
        self.put("sys/kernel/tracing/events/header_page", "")
        for system, names in EVENTS.items():
            for name in names.split():
                self.put(f"sys/kernel/tracing/events/{system}/{name}/id", "1\n")
        (self.root / "recording").write_bytes(unzstd(LATE_AUDIO))
        self.set_perf()

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def set_perf(self, before="", after=""):
        self.put("perf", PERF.format(python=sys.executable, before=before, after=after))
        (self.root / "perf").chmod(0o755)

    def add_process(self, pid, words, threads, file="cgroup"):
        """`threads` gives each tid its comm and the text of its cgroup file."""
        self.put(f"proc/{pid}/cmdline", "".join(word + "\0" for word in words))
        for tid, (comm, cgroup) in threads.items():
            self.put(f"proc/{pid}/task/{tid}/comm", comm + "\n")
            self.put(f"proc/{pid}/task/{tid}/{file}", cgroup + "\n")

    def add_vm(self, pid, name, uuid):
        """A VM of libvirt's under cgroup v2, whose vCPU is the next tid."""
        scope = f"0::/machine.slice/machine-qemu\\x2d1\\x2d{name}.scope/libvirt"
        words = ["/usr/bin/qemu-system-x86_64", "-name", f"guest={name},debug-threads=on",
                 "-uuid", uuid]
        self.add_process(pid, words, {pid: ("qemu-system-x86", scope + "/emulator"),
                                      pid + 1: ("CPU 0/KVM", scope + "/vcpu0")})

    def words(self, *args):
        return ["record", "--sysroot", self.root, "--perf", self.root / "perf", *args]

    def record(self, *args, **options):
        brief = () if "--" in args or "--duration" in args else ("--duration", "1ms")
        return run(*self.words(*brief, *args), cwd=self.work, **options)

    def perf_call(self):
        return json.loads((self.root / "call.json").read_text())

    def events(self):
        words = self.perf_call()["words"]
        return [words[at + 1] for at, word in enumerate(words) if word == "-e"]

    def files(self):
        return sorted(path.name for path in self.work.iterdir())
