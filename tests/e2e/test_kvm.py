"""`kvm`."""

import pytest
from script_writer import at, kvm_entry, kvm_exit, line, lost, script, switch, waking
from support import (FIXTURES, LATE_AUDIO, MS, US, by, lttng_fixture, pick, read_csv, run, shared,
                     tables, unzstd)

KVM_A = FIXTURES / "kvm-a.data.zst"
PARTS = ("host_ns", "halted_ns", "preempted_ns")


def exits(*args, **options):
    return {pick(row, "tid", "reason"): row for row in tables("kvm", *args, **options)["exits"]}


def assert_exits(trace, expected):
    assert {key: pick(row, "count", "total_ns", "max_ns") for key, row in exits(trace).items()} == {
        (int(row["tid"]), row["reason"]): tuple(map(int, pick(row, "count", "total_ns", "max_ns")))
        for row in read_csv(expected)}


@pytest.mark.parametrize("name", ["kvm-a", "kvm-io"])
def test_recordings_give_their_known_exits(name):
    assert_exits(FIXTURES / f"{name}.data.zst", FIXTURES / f"{name}.exits.csv")


def test_a_newer_kernel_and_perf_script_text_give_their_known_exits():
    folder = shared("corpus/kvm-6.12")
    assert_exits(folder / "perf.data", folder / "expected/exits.csv")
    assert_exits(shared("corpus/kvm-a/expected/script-ns.txt.zst"), FIXTURES / "kvm-a.exits.csv")


def assert_designed_targets(result, tid, rounds, reads):
    counts = {pick(row, "kind", "target", "access"): row["count"]
              for row in result["exit_targets"] if row["tid"] == tid}
    assert counts == {
        ("port", "0x510", "write"): rounds, ("port", "0x511", "write"): 1,
        ("mmio", "0xd0010", "write"): rounds, ("msr", "0x80b", "write"): rounds,
        ("msr", "0x1a0", "read"): reads, ("msr", "0x1b", "read"): 1, ("msr", "0x1b", "write"): 1,
        ("msr", "0x80f", "write"): 1}


def test_vms_take_their_names_from_the_map_and_add_up_their_vcpus():
    result = tables("kvm", KVM_A, "--map", FIXTURES / "kvm-a.tids.csv")
    assert [pick(row, "pid", "vm", "vcpu", "tid") for row in result["vcpus"]] == [
        (345, "web", 0, 347), (345, "web", 1, 348), (354, "db", 0, 356), (354, "db", 1, 357)]
    for vm in result["vms"]:
        for column in ("exits", "guest_ns", *PARTS):
            assert vm[column] == sum(r[column] for r in result["vcpus"] if r["vm"] == vm["vm"])
    for vcpu in result["vcpus"]:
        assert sum(pick(vcpu, *PARTS)) == sum(
            row["total_ns"] for row in result["exits"] if row["tid"] == vcpu["tid"])
    assert by("reason", result["reasons"])["cpuid"]["count"] == 1120
    assert_designed_targets(result, 347, rounds=100, reads=100)
    assert_designed_targets(result, 357, rounds=60, reads=120)


def test_lttng_exits_are_named_and_go_to_their_threads(tmp_path):
    result = tables("kvm", lttng_fixture("lttng-kernel", tmp_path))
    assert [pick(row, "pid", "vcpu", "tid") for row in result["vcpus"]] == [
        (1076, 0, 1078), (1076, 1, 1079)]
    counts = {row["reason"]: row["count"] for row in result["exits"] if row["tid"] == 1078}
    assert pick(counts, "io", "cpuid", "msr", "hlt") == (41, 80, 83, 40)
    assert_designed_targets(result, 1079, rounds=40, reads=40)


def test_preemption_is_taken_out_of_the_exit_that_it_fell_in():
    trace = FIXTURES / "scheduler" / "12-kvm-preempted-vmx.data.zst"
    found = exits(trace)
    assert pick(found[10, "EXTERNAL_INTERRUPT"], "total_ns", "preempted_ns", "deliberate") == (
        10_005 * US, 9_995 * US, False)
    assert pick(found[10, "HLT"], "total_ns", "deliberate") == (MS, True)
    text = run("kvm", trace).out
    assert text.index("HLT") < text.index("EXTERNAL_INTERRUPT")


def test_amd_reasons_come_from_the_second_table():
    found = exits(FIXTURES / "scheduler" / "13-kvm-svm.data.zst")
    assert {key: row["total_ns"] for key, row in found.items()} == {
        (10, "hlt"): MS, (10, "npf"): MS}


def test_every_spelling_of_an_exit_is_read_and_the_unknowable_is_null():
    trace = FIXTURES / "reported" / "kvm-exit-forms.perf.txt"
    assert {key: pick(row, "count", "total_ns") for key, row in exits(trace).items()} == {
        (530, "MSR_WRITE"): (1, 4 * US), (530, "EPT_VIOLATION"): (1, None),
        (531, "HLT"): (1, 500 * US), (532, "npf"): (1, 30 * US), (532, "PF excp"): (1, 2 * US)}
    assert {pick(row, *PARTS) for row in tables("kvm", trace)["vcpus"]} == {(None, None, None)}
    assert "no sched_switch events" in run("kvm", trace).err


def test_arm64_exits_go_by_their_class_and_an_unknown_code_by_its_number():
    forms = ["TRAP: HSR_EC: 0x0001 (WFx), PC: 0x1", "IRQ: HSR_EC: 0x0000 (UNKNOWN), PC: 0x1",
             "HSR_EC: 0x0024, PC: 0x1", "reason 0x45 rip 0x1 info 0 0"]
    trace = script(*(line(2 * i, 7, "kvm:kvm_exit", form) + kvm_entry(2 * i + 1, 7)
                     for i, form in enumerate(forms)))
    assert {key[1]: row["deliberate"] for key, row in exits("-", input=trace).items()} == {
        "WFx": True, "IRQ": False, "DABT_LOW": False, "69": False}


def test_arm64_exits_of_a_perf_data_are_named_without_its_tables(tmp_path):
    # The same bytes under arm64's field names: `isa` 2 is a trap, and the reason becomes its class.
    data = unzstd(FIXTURES / "scheduler" / "13-kvm-svm.data.zst")
    data = data.replace(b"int exit_reason;", b"int      esr_ec;").replace(b"u32 isa;", b"u32 ret;")
    assert {key[1] for key in exits("-", input=data)} == {"120", "1024"}


HALT = script(switch(0, 0, "R", 7), kvm_entry(10, 7), kvm_exit(100, 7, "HLT"),
              switch(110, 7, "S", 0), waking(400, 7), switch(450, 0, "R", 7),
              kvm_entry(500, 7), kvm_exit(600, 7, "CPUID"))


@pytest.mark.parametrize("window, vcpu, halts", [
    ((), (2, 190, 60, 290, 50), 1),
    (("--from", "300us"), (2, 100, 50, 100, 50), 1),
    (("--from", "50us", "--to", "420us"), (0, 50, 10, 290, 20), 0),
])
def test_a_window_clips_a_vcpus_time_and_takes_whole_the_exits_that_end_in_it(window, vcpu, halts):
    result = tables("kvm", "-", *window, input=HALT)
    assert pick(result["vcpus"][0], "exits", "guest_ns", *PARTS) == (
        vcpu[0], *(us * US for us in vcpu[1:]))
    assert [pick(row, "total_ns", "max_at_ns") for row in result["exits"]
            if row["reason"] == "HLT"] == [(400 * US, at(100))] * halts


def test_an_exit_across_lost_events_is_counted_but_not_timed():
    trace = script(kvm_exit(0, 7, "CPUID"), lost(5, 0), kvm_entry(900, 7),
                   kvm_exit(910, 7, "CPUID"), kvm_entry(912, 7))
    row = exits("-", input=trace)[7, "CPUID"]
    assert pick(row, "count", "untimed", "total_ns") == (2, 1, 2 * US)


def test_an_mmio_read_that_is_traced_twice_counts_once():
    trace = script(kvm_exit(0, 7, "EPT_MISCONFIG"),
                   line(1, 7, "kvm:kvm_mmio", "mmio unsatisfied-read len 4 gpa 0xfed000f0 val 0x0"),
                   line(8, 7, "kvm:kvm_mmio", "mmio read len 4 gpa 0xfed000f0 val 0x5"),
                   kvm_entry(9, 7))
    (row,) = tables("kvm", "-", input=trace)["exit_targets"]
    assert pick(row, "target", "access", "count", "total_ns", "device") == (
        "0xfed000f0", "read", 1, 9 * US, "HPET")


def test_addresses_past_the_limit_are_counted_together():
    limit = 65536
    trace = script(*(each for i, address in enumerate([*range(limit + 3), 1]) for each in (
        kvm_exit(10 * i, 7, "EPT_MISCONFIG"),
        line(10 * i + 1, 7, "kvm:kvm_mmio", f"mmio write len 4 gpa {address:#x} val 0x0"),
        kvm_entry(10 * i + 2, 7))))
    targets = by("target", tables("kvm", "-", input=trace)["exit_targets"])
    assert len(targets) == limit + 1
    assert [targets[name]["count"] for name in ("0x0", "0x1", "other")] == [1, 2, 3]


def test_a_cdict_gives_the_exits_of_the_trace_that_it_was_made_from(tmp_path):
    run("export", KVM_A, "--as", "cdict", "-o", tmp_path / "a.cdict")
    original, found = exits(KVM_A), exits(tmp_path / "a.cdict")
    assert found.keys() == original.keys()
    for key, row in found.items():
        assert pick(row, "count", "preempted_ns") == (original[key]["count"], None)
        assert abs(row["total_ns"] - original[key]["total_ns"]) < row["count"] * US


def test_filters_and_merging_choose_the_rows():
    assert {key[0] for key in exits(KVM_A, "--task", "354")} == {356, 357}
    merged = by("name", tables("kvm", KVM_A, "--by-name")["vcpus"])
    assert pick(merged["CPU 0/KVM"], "tid", "vcpu", "exits") == (None, 0, 780 + 850)


def test_a_trace_without_exits_says_how_to_record_them():
    assert "-e 'kvm:*'" in run("kvm", LATE_AUDIO, status=1).err
