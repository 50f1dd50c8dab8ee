"""A small simulated machine, for traces with a known fault. Times are in microseconds."""

from script_writer import script

FUTEX, FSYNC, READ, NANOSLEEP = 202, 74, 0, 35


class Machine:
    """Collects events in any order, and writes them as the text of perf script."""

    def __init__(self, cpus, length, tasks):
        """`tasks` maps a tid to its name, or to its name and its priority."""
        self.cpus, self.length, self.events = cpus, length, []
        self.tasks = {tid: task if isinstance(task, tuple) else (task, 120)
                      for tid, task in {0: "swapper", 2: "tick", **tasks}.items()}
        self.slices = {cpu: [] for cpu in range(cpus)}

    def add(self, us, cpu, tid, event, fields="", order=0):
        head = f"{self.tasks[tid][0]} {tid}/{tid} [{cpu:03}] {100 + us // 10**6}.{us % 10**6:06}"
        self.events.append((us, order, f"{head}: {event} {fields}\n"))

    def describe(self, tid, prefix=""):
        name, prio = self.tasks[tid]
        return f"{prefix}comm={name} {prefix}pid={tid} {prefix}prio={prio}"

    def run(self, cpu, tid, start, end, state="S"):
        """The task has the CPU from start to end, and leaves it in that state."""
        self.slices[cpu].append((start, end, tid, state))

    def wake(self, us, tid, target, by=0, cpu=None, event="sched_waking"):
        self.add(us, target if cpu is None else cpu, by, f"sched:{event}:",
                 f"{self.describe(tid)} target_cpu={target:03}")

    def job(self, cpu, tid, woken, start, end, state="S"):
        self.wake(woken, tid, cpu)
        self.run(cpu, tid, start, end, state)

    def migrate(self, us, tid, source, target):
        self.add(us, source, 0, "sched:sched_migrate_task:",
                 f"{self.describe(tid)} orig_cpu={source} dest_cpu={target}")

    def call(self, cpu, tid, number, start, end):
        self.add(start, cpu, tid, "raw_syscalls:sys_enter:", f"NR {number} (0, 0, 0, 0, 0, 0)")
        self.add(end, cpu, tid, "raw_syscalls:sys_exit:", f"NR {number} = 0")

    def irq(self, cpu, start, end, name="nvme0q1", tid=0):
        self.add(start, cpu, tid, "irq:irq_handler_entry:", f"irq=24 name={name}")
        self.add(end, cpu, tid, "irq:irq_handler_exit:", "irq=24 ret=handled")

    def softirq(self, cpu, start, end, tid=0):
        self.add(start, cpu, tid, "irq:softirq_entry:", "vec=3 [action=NET_RX]")
        self.add(end, cpu, tid, "irq:softirq_exit:", "vec=3 [action=NET_RX]")

    def lock(self, cpu, tid, start, end):
        self.add(start, cpu, tid, "lock:contention_begin:", "0xffff8880 (flags=MUTEX)")
        self.add(end, cpu, tid, "lock:contention_end:", "0xffff8880 (ret=0)")

    def exit(self, cpu, tid, reason, start, end):
        self.add(start, cpu, tid, "kvm:kvm_exit:", f"reason {reason} rip 0x1 info 0 0")
        self.add(end, cpu, tid, "kvm:kvm_entry:", "vcpu 0")

    def switch(self, us, cpu, prev, state, next):
        self.add(us, cpu, prev, "sched:sched_switch:",
                 f"{self.describe(prev, 'prev_')} prev_state={state} ==> "
                 f"{self.describe(next, 'next_')}", order=1)

    def text(self):
        """Each CPU is idle between its slices, and has an event at both ends of the trace."""
        for cpu, slices in self.slices.items():
            at, running, state = 0, 0, "R"
            self.add(0, cpu, 0, "timer:tick_stop:", "success=1 dependency=NONE", order=-1)
            for start, end, tid, leaves in sorted(slices):
                assert at <= start < end, (cpu, tid, start)
                if running and at < start:
                    self.switch(at, cpu, running, state, 0)
                    running, state = 0, "R"
                self.switch(start, cpu, running, state, tid)
                at, running, state = end, tid, leaves
            if running and at < self.length:
                self.switch(at, cpu, running, state, 0)
                running = 0
            self.add(self.length, cpu, running, "timer:tick_stop:", "success=1 dependency=NONE")
        return script(*(line for *_, line in sorted(self.events, key=lambda event: event[:2])))


def futex_and_fsync():
    """`worker` sleeps 7.8 ms in futex, while `log-writer` waits for the disk in fsync."""
    m = Machine(2, 12000, {10: "worker", 11: "log-writer"})
    m.job(0, 10, 100, 110, 2000)
    m.call(0, 10, FUTEX, 1990, 9830)
    m.job(1, 11, 200, 210, 1900, "D")
    m.call(1, 11, FSYNC, 1500, 9790)
    m.irq(1, 9740, 9760)
    m.job(1, 11, 9750, 9770, 9900)
    m.call(1, 11, FUTEX, 9795, 9805)
    m.wake(9800, 10, 0, by=11, cpu=1)
    m.run(0, 10, 9820, 11000)
    return m
