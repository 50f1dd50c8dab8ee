"""Starts and ends, in the orders and spellings in which the kernel writes them."""

import random

import pytest
from script_writer import enter, kvm_entry, kvm_exit, leave, line, script, switch
from support import FIXTURES, MS, US, by, pick, run, tables

KERNEL = FIXTURES / "kernel"
COLUMNS = ("count", "total_ns", "max_ns", "unmatched", "unfinished")


def measured(trace, *options, columns=COLUMNS):
    source = {"input": script(*trace)} if isinstance(trace, list) else {}
    rows = tables("latency", "-" if source else KERNEL / trace, *options, **source)["latency"]
    return {row["name"]: pick(row, *columns) for row in rows}


def issue(us, sector, count, flags="R"):
    return line(us, 1, "block:block_rq_issue", f"8,0 {flags} 512 () {sector} + {count} [t1]")


def done(us, sector, count, flags="R", error=0, event="complete"):
    return line(us, 0, f"block:block_rq_{event}", f"8,0 {flags} () {sector} + {count} [{error}]")


def requeue(us, sector, count):
    return done(us, sector, count, event="requeue")


def bio(us, event, sector, count, device="253,0"):
    return line(us, 1, f"block:block_bio_{event}", f"{device} W {sector} + {count} [0]")


def irq(us, side, number):
    tail = f"name=irq{number}" if side == "entry" else "ret=handled"
    return line(us, 1, f"irq:irq_handler_{side}", f"irq={number} {tail}")


def softirq(us, tid, side, name="NET_RX", number=3):
    return line(us, tid, f"irq:softirq_{side}", f"vec={number} [action={name}]")


def lock(us, flags=None):
    if flags is None:
        return line(us, 1, "lock:contention_end", "0xff00 (ret=0)")
    return line(us, 1, "lock:contention_begin", f"0xff00 (flags={flags})")


def once(us):
    return 1, us * US, us * US, 0, 0


@pytest.mark.parametrize("name, wanted", {
    "block-partial.txt": {"8:0 read": once(9000)},
    "block-requeue.txt": {"8:0 read": once(51000)},
    "block-same-sector.txt": {"8:0 read": (2, 91 * MS, 80 * MS, 0, 0)},
    "bio.txt": {"253:0 write": once(30000), "253:0 read": once(2000)},
    "irq-nested.txt": {"vmd0": once(7000), "nvme0q1": once(900)},
    "lock-same-address.txt": {"rt-mutex": once(40000), "spinlock": once(10)},
    "execveat.txt": {"execveat": once(5000)},
    "syscall-numbers.txt": dict.fromkeys(["rseq_slice_yield", "fchroot", "write", "mkdirat"],
                                         once(500)),
}.items())
def test_each_pair_is_measured_once(name, wanted):
    assert measured(name, "--arch", "x86_64") == wanted


def test_an_end_matches_only_its_own_operation_and_range():
    assert measured([issue(0, 8, 8), issue(1, 8, 8, "W"), issue(2, 8, 16), done(10, 8, 16),
                     done(20, 8, 8, "W"), done(30, 0, 16), done(40, 8, 8)]) == {
        "8:0 read": (2, 48 * US, 40 * US, 1, 0), "8:0 write": once(19)}


def test_the_rest_of_a_request_is_issued_again_and_a_parts_error_is_kept():
    trace = [issue(0, 64, 32), done(5, 64, 8, error=-5), requeue(6, 72, 24), issue(20, 72, 24),
             done(22, 72, 8), done(30, 80, 16)]
    assert measured(trace, columns=(*COLUMNS, "errors")) == {"8:0 read": (*once(30), 1)}


def test_a_requeued_request_may_be_merged_before_its_next_issue():
    assert measured([issue(0, 64, 8), requeue(1, 64, 8), issue(20, 56, 24),
                     done(30, 56, 24)]) == {"8:0 read": once(30)}


def test_the_second_end_of_a_flushed_write_is_not_the_end_of_the_write_before_it():
    trace = [issue(0, 8, 8, "WS"), issue(1, 16, 8, "WS"), done(5, 16, 8, "WS"),
             done(9, 16, 0, "WS"), done(50, 8, 8, "WS")]
    assert measured(trace)["8:0 write"][:3] == (2, 54 * US, 50 * US)


@pytest.mark.parametrize("before", [
    [issue(0, 8, 8), issue(5, 8, 8), done(6, 8, 8)],  # a requeue that was not recorded
    [issue(0, 8, 8), issue(5, 800, 8), done(11, 800, 8)],  # an end that was not
])
def test_a_start_without_an_end_does_not_take_that_of_a_later_request(before):
    assert measured([*before, issue(9000, 8, 8), done(9002, 8, 8)]) == {
        "8:0 read": (2, 8 * US, 6 * US, 1, 0)}


def test_flushes_whose_ends_an_old_kernel_leaves_out_do_not_pile_up():
    trace = [issue(0, 2**64 - 1, 0, "WS"), issue(5, 8, 8), done(6, 8, 8),
             issue(9000, 2**64 - 1, 0, "WS"), done(9002, 0, 0, "WS")]
    assert measured(trace)["8:0 write"] == (1, 2 * US, 2 * US, 1, 0)


def test_requests_that_are_split_and_requeued_at_random_keep_their_times():
    chance, events, total_us = random.Random(16), [], 0
    for number in range(300):
        us = first_us = chance.randrange(5000)
        sector, left = 64 * number, 64
        events.append((us, issue(us, sector, left)))
        while left:
            us += chance.randrange(1, 300)
            if chance.random() < 0.3:
                events += [(us, requeue(us, sector, left)), (us + 9, issue(us + 9, sector, left))]
                us += 9
            else:
                part = chance.choice([left, chance.randint(1, left)])
                events.append((us, done(us, sector, part)))
                sector, left = sector + part, left - part
        total_us += us - first_us
    assert measured([text for _, text in sorted(events)],
                    columns=("count", "total_ns", "unmatched", "unfinished")) == {
        "8:0 read": (300, total_us * US, 0, 0)}


def test_a_split_bio_ends_with_its_tail():
    assert measured([bio(0, "queue", 0, 96), bio(4, "complete", 32, 32), bio(6, "complete", 0, 32),
                     bio(9, "complete", 64, 32), bio(10, "queue", 200, 8),
                     bio(11, "complete", 208, 0)]) == {"253:0 write": (2, 10 * US, 9 * US, 0, 0)}


def test_bios_that_become_a_request_count_as_that_request_alone():
    assert measured([bio(0, "queue", 8, 8, "8,0"), bio(1, "queue", 16, 8, "8,0"),
                     bio(1, "queue", 16, 8, "8,16"), issue(2, 8, 16, "W"), done(9, 8, 16, "W"),
                     bio(10, "complete", 8, 8, "8,0")]) == {"8:0 write": once(7)}


def test_a_wait_is_divided_among_nested_interrupts():
    causes = tables("why", KERNEL / "irq-nested.txt", "--task", "101")["causes"]
    assert {row["name"]: row["duration_ns"] for row in causes} == {
        "vmd0": 6100 * US, "nvme0q1": 900 * US, "app": 2 * MS}


def test_a_handler_whose_exit_is_missing_does_not_hold_the_next():
    assert measured([irq(0, "entry", 1), irq(1, "entry", 2), irq(5, "exit", 1), irq(10, "entry", 2),
                     irq(20, "entry", 2), irq(23, "exit", 2)]) == {
        "irq1": once(5), "irq2": (1, 3 * US, 3 * US, 2, 0)}


def test_a_preempted_softirq_is_one_pair():
    trace = [switch(0, 0, "R", 1), softirq(10, 1, "entry"), switch(20, 1, "R+", 2),
             softirq(30, 2, "entry", "TIMER", 1), softirq(35, 2, "exit", "TIMER", 1),
             switch(50, 2, "S", 1), softirq(60, 1, "exit")]
    assert measured(trace, columns=("total_ns", "wait_ns", "unmatched")) == {
        "NET_RX": (50 * US, 30 * US, 0), "TIMER": (5 * US, 0, 0)}


def test_only_a_mutex_begins_again():
    assert measured([lock(0, "SPIN|MUTEX"), lock(2, "MUTEX"), lock(9), lock(10, ""),
                     lock(11, "SPIN"), lock(12), lock(30), lock(40, "WRITE"), lock(90, "WRITE"),
                     lock(95)]) == {"mutex": once(9), "semaphore": once(20), "spinlock": once(1),
                                    "rwsem:W": (1, 5 * US, 5 * US, 1, 0)}


@pytest.mark.parametrize("call, end, name", [(322, 59, "322"), (59, 11, "59"),
                                             ("execveat", "execve", "execveat")])
def test_an_exec_returns_as_the_execve_of_its_new_program(call, end, name):
    assert measured([enter(0, 1, call), leave(7, 1, end)]) == {name: once(7)}
    assert not measured([enter(0, 1, call), leave(7, 1, end, -2)])[name][0]


def test_fast_mmio_is_a_write():
    target, = tables("kvm", KERNEL / "kvm-fast-mmio.txt")["exit_targets"]
    assert pick(target, "kind", "target", "access", "count") == ("mmio", "0xfe003000", "write", 3)


def test_idle_halt_is_a_halt_and_keeps_its_code_in_a_cdict(tmp_path):
    done = run("export", KERNEL / "kvm-idle-halt.txt", "--as", "cdict", "-o", tmp_path / "a.cdict")
    assert "warning" not in done.err
    for trace in KERNEL / "kvm-idle-halt.txt", tmp_path / "a.cdict":
        reason, = tables("kvm", trace)["reasons"]
        assert pick(reason, "reason", "count", "deliberate") == ("idle-halt", 3, True)


def reasons(*exits):
    lines = [each for us, text in enumerate(exits) for each in (text, kvm_entry(us, 1))]
    return {row["reason"]: row["deliberate"]
            for row in tables("kvm", "-", input=script(*lines))["reasons"]}


def test_every_spelling_of_a_reason_becomes_the_kernels():
    spellings = {"EXIT_HLT": "hlt", "EXIT_IOIO": "io", "EXIT_NPF": "npf", "EXIT_EXCP_PF": "PF excp",
                 "EXIT_INTR": "interrupt", "EXIT_VMMCALL": "hypercall", "EXIT_NEW": "EXIT_NEW",
                 "EXIT_WRITE_CR4": "write_cr4", "EXIT_IDLE_HLT": "idle-halt",
                 "EPT_VIOLATION 0x4000000": "EPT_VIOLATION"}
    assert reasons(*(kvm_exit(us, 1, word) for us, word in enumerate(spellings))) == {
        name: name in ("hlt", "idle-halt") for name in spellings.values()}


def test_riscv_exits_go_by_their_cause():
    found = by("reason", tables("kvm", KERNEL / "kvm-riscv.txt")["reasons"])
    assert {name: pick(row, "count", "total_ns") for name, row in found.items()} == {
        "STORE_GUEST_PAGE_FAULT": (2, 100 * US), "SUPERVISOR_SYSCALL": (1, 10 * US),
        "IRQ_S_TIMER": (1, 5 * US)}
    exits = [line(us, 1, "kvm:kvm_exit", f"SEPC:0x1, SCAUSE:{cause:#x}, STVAL:{value:#x}, "
                  "HTVAL:0x0, HTINST:0x0")
             for us, (cause, value) in enumerate([(22, 0x10500073), (22, 1), (2**31 + 9, 0)])]
    assert reasons(*exits) == {"WFI": True, "VIRTUAL_INST_FAULT": False, "IRQ_S_EXT": False}
