"""`events` beside `perf script`."""

from harness import Bench
from recordings import scheduler_trace


def run(bench: Bench) -> None:
    trace = scheduler_trace(millions=2)
    bench.section("Listing a perf.data: 2 M events")
    peer = bench.peer("perf script", "perf", "script", "-i", trace)
    for form in "text", "json", "csv":
        ours = bench.ours(f"events --format {form}", "events", trace, "--format", form)
        bench.faster(ours, peer, times=5, megabytes=64)
