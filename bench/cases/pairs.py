"""The options of `latency` on a perf.data."""

from harness import FIXTURES, Bench
from recordings import stretched


def run(bench: Bench) -> None:
    trace = stretched(FIXTURES / "kvm-a.data.zst", 5)
    bench.section("KVM exits: 5 M events, 4 vCPUs")
    bench.ours("latency --sequence", "latency", trace, "--sequence", "kvm_exit,kvm_pio,kvm_entry")

    trace = stretched(FIXTURES / "syscalls.data.zst", 5)
    bench.section("Syscalls, interrupts, block requests and locks: 5 M events")
    bench.ours("latency --per-task", "latency", trace, "--per-task")
    each = bench.ours("latency --each --format csv", "latency", trace, "--each", "--format", "csv")
    bench.expect("latency --each, MB", each.megabytes, most=64)
    bench.ours("latency --pair --key", "latency", trace, "--pair", "sched_waking,sched_switch",
               "--key", "pid=next_pid")
