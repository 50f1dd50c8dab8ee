"""`diff` sees a regression, and nothing else."""

import pytest

from support import BEFORE, LATE_AUDIO, MS, pick, run, shared, tables
from workloads import Script, said, turns


def compare(tmp_path, base, new, *words, **options):
    paths = [turns(tmp_path / side, [(name, int(ms * MS)) for name, ms in tasks.items()], **options)
             for side, tasks in (("base", base), ("new", new))]
    return "diff", *paths, *words


def judged(words, verdict="regression"):
    return [pick(row, "name", "metric") for row in tables(*words)["changes"]
            if row["verdict"] == verdict]


@pytest.mark.parametrize("base, new, verdict", [
    (500, 505, "noise"), (500, 540, "noise"), (500, 560, "regression"), (500, 440, "improvement"),
    (0.2, 4, "noise"), (10, 50, "noise"), (10, 70, "regression")])
def test_a_change_must_be_a_fair_part_of_the_cost_and_of_the_trace(tmp_path, base, new, verdict):
    assert judged(compare(tmp_path, {"a": base}, {"a": new}), verdict) == [("a", "run_ns")]


def test_a_cost_that_triples_counts_in_a_long_trace(tmp_path):
    assert judged(compare(tmp_path, {"a": 20, "b": 500}, {"a": 90, "b": 700},
                          length=60000 * MS)) == [("a", "run_ns")]


def test_the_opening_sentence_names_the_worst_regression(tmp_path):
    assert "\nb spent 300 ms more running. Totals are scaled" in run(
        *compare(tmp_path, {"a": 100, "b": 100}, {"a": 200, "b": 400})).out
    assert "No regression" in run(*compare(tmp_path, {"a": 100}, {"a": 101})).out


def test_the_user_chooses_whether_totals_are_scaled(tmp_path):
    words = ("diff", turns(tmp_path / "a", [("job", 400 * MS)]),
             turns(tmp_path / "b", [("job", 800 * MS)], 2000 * MS))
    assert judged(words) == judged((*words, "--scale", "always")) == []
    assert judged((*words, "--scale", "never")) == [("job", "run_ns")]
    assert "not scaled" in run(*words, "--scale", "never").out


def test_names_are_matched_across_pids(tmp_path):
    words = compare(tmp_path, {"job-181": 300, "x-1": 100}, {"job-2077": 301, "x-2": 300})
    assert judged(words) == [("x-*", "run_ns")]
    assert tables(*words)["turnover"] == []


def test_work_that_moves_within_a_pool_is_no_regression(tmp_path):
    assert judged(compare(tmp_path, {"w0": 100, "w1": 500}, {"w0": 500, "w1": 100})) == []
    grown = compare(tmp_path, {"w0": 600}, {"w0": 200, "w1": 200, "w2": 200})
    assert judged(grown) == []
    assert [row["name"] for row in tables(*grown)["turnover"]] == ["w1", "w2"]


def test_a_member_of_a_pool_that_got_worse_is_named(tmp_path):
    assert judged(compare(tmp_path, {"w0": 100, "w1": 100}, {"w0": 100, "w1": 400})) == [
        ("w1", "run_ns")]


def test_small_rises_across_a_pool_add_up(tmp_path):
    base, new = ({f"w{n}": ms for n in range(8)} for ms in (10, 20))
    assert judged(compare(tmp_path, base, new)) == [("w*", "run_ns")]


def test_a_renamed_thread_is_matched_within_its_process(tmp_path):
    def trace(path, pid, name, ms):
        path.write_text("".join(
            f"{comm}-{tid} ({pid if tid else '-------'}) [000] d..2. 1.{at:03}000: sched_switch: "
            f"prev_comm={comm} prev_pid={tid} prev_prio=120 prev_state={'S' if tid else 'R'} ==> "
            f"next_comm={following} next_pid={next_tid} next_prio=120\n"
            for at, comm, tid, following, next_tid in [
                (0, "<idle>", 0, "app", pid), (1, "app", pid, name, pid + 1),
                (1 + ms, name, pid + 1, "swapper/0", 0), (900, "<idle>", 0, "app", pid)]))
        return path

    base = trace(tmp_path / "a", 50, "loading", 300)
    same = "diff", base, trace(tmp_path / "b", 70, "done", 301)
    assert judged(same) == [] and tables(*same)["turnover"] == []
    assert judged(("diff", base, trace(tmp_path / "c", 70, "done", 600))) == [
        ("loading → done", "run_ns")]


def profile(path, samples):
    lines = [f"java 5 [000] {1 + n / 100:.6f}: 10000000 cpu-clock: 1000 {symbol} ({binary})\n"
             for n, (symbol, binary) in enumerate(
                 place for place, count in samples.items() for _ in range(count))]
    path.write_text("".join(lines))
    return path


def test_a_few_samples_are_no_regression_and_jitted_code_is_matched(tmp_path):
    def place(pid):
        return "run", f"/tmp/perf-{pid}.map"

    base = profile(tmp_path / "a", {place(18256): 90, ("rare", "/bin/a"): 1, ("f", "/bin/a"): 9})
    same = profile(tmp_path / "b", {place(18301): 86, ("rare", "/bin/a"): 5, ("f", "/bin/a"): 9})
    worse = profile(tmp_path / "c", {place(18400): 55, ("f", "/bin/a"): 45})
    assert judged(("diff", base, same)) == []
    assert judged(("diff", base, worse)) == [("a f", "time_ns")]


def job(path, ms, name="job", starter="perf", other=10, sleep=0, recorder=1):
    """`starter` runs a job, while a daemon runs for `other` ms and the recorder for its share."""
    script, parent, task = Script(), (starter, 50), (name, 100 + ms)
    script.run(0, recorder, 1, parent)
    script.spawn(0, 1, parent, task)
    script.run(0, 1, 0, task)
    script.execute(0.5, 0, task)
    script.run(1 + sleep, ms + sleep, 0, task, "X")
    script.run(0, other, 2, ("daemon", 7))
    return script.write(path)


@pytest.mark.parametrize("starter", ["perf", "coresift", "trace-cmd", "bash"])
def test_a_whole_job_is_never_scaled(tmp_path, starter):
    paths = job(tmp_path / "a", 941, starter=starter), job(tmp_path / "b", 1940, starter=starter)
    result = tables("diff", *paths)
    assert [pick(row, "table", "name", "metric", "base", "new") for row in result["changes"]
            if row["verdict"] == "regression"] == [
        ("tasks", "job", "run_ns", 941 * MS, 1940 * MS),
        ("subject", "job", "wall_ns", 941 * MS, 1940 * MS)]
    assert [pick(row, "subject", "scale") for row in result["runs"]] == [("job", 1)] * 2
    assert ("job is 999 ms slower, from 941 ms to 1.94 s: job spent 999 ms more running. Totals "
            "are not scaled, because each trace records a whole job.") in said("diff", *paths)
    assert "job is 999 ms faster" in said("diff", *reversed(paths))
    run("check", paths[1], "--base", paths[0], "tasks[name==job].run < +10%", status=3)


def test_sleep_is_no_job(tmp_path):
    paths = job(tmp_path / "a", 500, "sleep"), job(tmp_path / "b", 1000, "sleep")
    assert [row["scale"] for row in tables("diff", *paths)["runs"]] == [1, 0.5]


def test_the_rest_of_the_machine_is_left_out_but_for_one_line(tmp_path):
    words = "diff", job(tmp_path / "a", 500), job(tmp_path / "b", 505, other=400)
    assert judged(words) == []
    assert "job took about as long as before: 505 ms, against 500 ms. No regression" in said(*words)
    assert "There, daemon spent 390 ms more running." in said(*words)
    assert judged((*words, "--all")) == judged((*words, "--task", "daemon")) == [
        ("daemon", "run_ns")]


def test_the_recorder_is_no_regression(tmp_path):
    words = "diff", job(tmp_path / "a", 500), job(tmp_path / "b", 500, recorder=200), "--all"
    assert judged(words) == [] and ("perf", "run_ns") in judged(words, "context")


def test_subjects_of_different_names_are_matched(tmp_path):
    assert judged(("diff", job(tmp_path / "a", 500, "old"), job(tmp_path / "b", 501, "new"))) == []


def test_a_job_that_only_sleeps_longer_is_slower(tmp_path):
    assert judged(("diff", job(tmp_path / "a", 100), job(tmp_path / "b", 100, sleep=300))) == [
        ("job", "wall_ns")]


def test_a_pipe_is_compared_whole_and_says_so():
    assert "cannot be read twice" in run("diff", "-", LATE_AUDIO, input=BEFORE.read_bytes()).err


def test_guests_that_the_subject_only_drives_are_compared():
    changes = tables("diff", shared("corpus/kvm-6.12/perf.data"),
                     shared("corpus/kvm-a/perf.data"))["changes"]
    assert [row for row in changes if pick(row, "table", "verdict") == ("exits", "regression")]


def test_a_task_that_moves_to_another_cpu_is_no_regression(tmp_path):
    def trace(path, cpu):
        script = Script()
        script.add(0, cpu, Script.IDLE, f"power:cpu_frequency: state=1000000 cpu_id={cpu}")
        script.run(0, 500, cpu, ("encoder", 5))
        return script.write(path)

    assert tables("load", trace(tmp_path / "a", 1))["load"]
    assert judged(("diff", tmp_path / "a", trace(tmp_path / "b", 2))) == []


def behind(path, *turns):
    """`job` is woken, and waits while the others take their turns."""
    script, task, now, previous = Script(), ("job", 5), 0, Script.IDLE
    script.add(0, 0, previous, "sched:sched_waking: comm=job pid=5 prio=120 target_cpu=000")
    for tid, (name, ms) in enumerate([*turns, ("job", 100)]):
        following = task if name == "job" else (name, 20 + tid)
        script.switch(now, 0, previous, "S" if tid else "R", following)
        previous, now = following, now + ms
    script.switch(now, 0, task, "S", Script.IDLE)
    script.run(999, 1000, 0, ("clock", 9))
    return script.write(path)


def test_causes_are_compared_and_the_sentence_names_the_culprit(tmp_path):
    words = ("diff", behind(tmp_path / "a", ("x", 10)),
             behind(tmp_path / "b", ("x", 410), ("y", 200)), "--task", "job")
    assert judged(words) == [("job", "wait_ns"), ("job task behind x", "duration_ns"),
                             ("job task behind y", "duration_ns")]
    assert ("job spent 600 ms more waiting behind other tasks, 400 ms of it waiting behind x."
            in said(*words))


def test_the_same_wait_behind_another_culprit_is_no_regression(tmp_path):
    words = ("diff", behind(tmp_path / "a", ("x", 400)), behind(tmp_path / "b", ("y", 400)),
             "--task", "job")
    assert judged(words) == [] and tables(*words)["new_antagonists"] == []


def test_causes_are_not_compared_between_traces_with_different_events(tmp_path):
    base, new = behind(tmp_path / "a", ("x", 10)), behind(tmp_path / "b", ("x", 410))
    with new.open("a") as file:
        file.write("swapper 0 [000] 2.000000: irq:softirq_entry: vec=3 [action=NET_RX]\n")
    assert "causes are not compared" in run("diff", base, new).err
    assert judged(("diff", base, new, "--task", "job")) == [("job", "wait_ns")]


@pytest.mark.parametrize("cause, sentence, rule", [
    ("futex", "frontend spent 233 ms more behind the lock that flusher holds",
     "sum(breakdown[cause=lock].duration) < +100ms"),
    ("deadline", "mixer's misses rose from 0 to 13", "deadlines[name==mixer].misses <= +0")])
def test_planted_causes_open_the_comparison_and_fail_the_gate(cause, sentence, rule):
    base, new = (shared(f"causes/{name}/perf.data.zst") for name in ("healthy-idle", cause))
    assert sentence in said("diff", base, new)
    assert tables("check", new, "--base", base, rule, status=3)["rules"][0]["reason"] is None
    run("check", base, "--base", base, rule)
