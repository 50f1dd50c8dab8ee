"""Writes traces as the text of perf script, with times in microseconds after 100 s."""

from support import S, US


def at(us):
    return 100 * S + us * US


def line(us, tid, event, fields="", cpu=0, pid=None):
    return f"t{tid} {pid or tid}/{tid} [{cpu:03}] 100.{us:06}: {event}: {fields}\n"


def switch(us, prev, state, next, cpu=0):
    return line(us, prev, "sched:sched_switch",
                f"prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} ==> "
                f"next_comm=t{next} next_pid={next} next_prio=120", cpu)


def waking(us, tid, cpu=0):
    return line(us, 0, "sched:sched_waking", f"comm=t{tid} pid={tid} prio=120 target_cpu={cpu:03}",
                cpu)


def attach(us, tid, cgroup):
    return line(us, tid, "cgroup:cgroup_attach_task",
                f"dst_root=0 dst_id={len(cgroup)} dst_level=1 dst_path={cgroup} pid={tid} "
                f"comm=t{tid}")


def moving_task(slower=1):
    """t1 runs for 10 us and waits 20 us behind t2 in /web; and then 30 and 60 us in /batch."""
    return script(*(step(us * slower, *args) for step, us, *args in [
        (attach, 0, 1, "/web"), (switch, 0, 0, "R", 1), (switch, 10, 1, "R", 2),
        (switch, 30, 2, "S", 1), (attach, 30, 1, "/batch"), (waking, 60, 2),
        (switch, 60, 1, "R", 2), (switch, 120, 2, "S", 1), (switch, 120, 1, "S", 0)]))


def lost(us, cpu):
    return f"t1 1/1 [{cpu:03}] 100.{us:06}: PERF_RECORD_LOST lost 5\n"


def enter(us, tid, call, **where):
    if isinstance(call, int):
        return line(us, tid, "raw_syscalls:sys_enter", f"NR {call} (0, 0, 0, 0, 0, 0)", **where)
    return line(us, tid, f"syscalls:sys_enter_{call}", "fd: 0x00000003", **where)


def leave(us, tid, call, result=0, **where):
    if isinstance(call, int):
        return line(us, tid, "raw_syscalls:sys_exit", f"NR {call} = {result}", **where)
    return line(us, tid, f"syscalls:sys_exit_{call}", hex(result % 2**64), **where)


def kvm_exit(us, tid, reason, **where):
    return line(us, tid, "kvm:kvm_exit", f"reason {reason} rip 0x1 info 0 0", **where)


def kvm_entry(us, tid, **where):
    return line(us, tid, "kvm:kvm_entry", "vcpu 0", **where)


def script(*lines):
    return "".join(lines).encode()
