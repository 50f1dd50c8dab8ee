"""`summary`, `why` and `breakdown` on a perf.data."""

from harness import Bench
from recordings import scheduler_trace


def run(bench: Bench) -> None:
    trace = scheduler_trace()
    bench.section("Naming the cause in a perf.data: 5 M events, 4 CPUs")
    peer = bench.peer("perf sched latency", "perf", "sched", "-i", trace, "latency")
    bench.faster(bench.ours("why", "why", trace), peer, times=4, megabytes=128)
    bench.faster(bench.ours("breakdown", "breakdown", trace), peer, times=5, megabytes=64)

    bench.section("Naming the cause on 256 CPUs")
    for command in ("summary", "why"):
        wide = bench.ours(f"{command}, 256 CPUs", command, scheduler_trace(cpus=256))
        bench.expect(f"{command}, 256 CPUs, MB", wide.megabytes, most=128)
