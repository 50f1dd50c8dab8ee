"""How addresses get their names: mappings, the search for binaries, the kernel, and unwinding."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from perfdata import CALLCHAIN, COMM, CPU, IP, PERIOD, SAMPLE, TID, TIME, PerfData
from support import ENVIRONMENT, FIXTURES, by, pick, run, tables, tool, unzstd

PROFILE = FIXTURES / "profile"
CPU_CLOCK = PROFILE / "cpu-clock.data.zst"
WL_PROF = PROFILE / "binaries" / "wl-prof"
WL_PROF_ID = "e8232c823f465eebeb17df89f56d0da2f3e28ee4"
KALLSYMS = unzstd(PROFILE / "cpu-clock.kallsyms.zst").decode()
MMAP, FORK, KSYMBOL, FEATURE = 1, 7, 17, 80
KERNEL, USER, EXEC = 1, 2, 1 << 13


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    """No cache of the user's takes part."""
    monkeypatch.setitem(ENVIRONMENT, "HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))


class Samples(PerfData):
    """A recording of cpu-clock, one record each microsecond."""

    def __init__(self, local=False, order="<"):
        super().__init__((), order, sample_type=IP | TID | TIME | CPU | PERIOD | CALLCHAIN)
        for feature, text in ((3, os.uname().nodename), (4, os.uname().release)) if local else ():
            self.add(FEATURE, self.pack("QI", feature, 256) + text.encode().ljust(256, b"\0"))

    def now(self):
        return 1000 * (1 + len(self.records))

    def tell(self, kind, pid, body, text="", misc=0):
        name = str(text).encode()
        self.sideband(kind, self.now(), 0, pid, body + name + bytes(8 - len(name) % 8), misc)

    def map(self, pid, start, length, path, offset=0):
        self.tell(MMAP, pid, self.pack("ii3Q", pid, pid, start, length, offset), path, USER)

    def sample(self, pid, *chain, space=USER):
        fixed = self.pack("QiiQIIQ", chain[0], pid, pid, self.now(), 0, 0, 1)
        self.add(SAMPLE, fixed + self.pack(f"Q{len(chain)}Q", len(chain), *chain), space)

    def profile(self, *args):
        flags = 1 << (18 if self.order == "<" else 63 - 18)
        attr = self.pack("II5Q", 1, 128, 0, 1, self.sample_type, 0, flags).ljust(128, b"\0")
        content = self.magic() + self.pack("Q", 16) + self.record(64, attr + self.pack("Q", 100))
        return tables("profile", "-", *args, input=content + b"".join(self.records))

    def counts(self, column, *args):
        found = self.profile("--by", column, *args)["profile"]
        return {row[column]: row["samples"] for row in found}


def command(*words):
    return subprocess.run([tool(words[0]), *map(str, words[1:])], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def wl_prof(*args):
    """The status of wl-prof in the real recording, and the samples of its hottest function."""
    found = tables("profile", CPU_CLOCK, *args)
    hot = [row["samples"] for row in found["profile"] if row["symbol"] == "hot_sixty"]
    return by("path", found["binaries"])["/opt/lab/bin/wl-prof"]["status"], sum(hot)


def place(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.mark.parametrize("order", "<>")
def test_a_mapping_replaces_only_what_it_covers(order):
    data = Samples(order=order)
    data.map(5, 0x1000, 0x3000, "/old")
    data.sample(5, 0x2000)
    data.map(5, 0x2000, 0x1000, "/new")
    for address in (0x1fff, 0x2000, 0x2fff, 0x3000, 0x4000):
        data.sample(5, address)
    assert data.counts("binary") == {"old": 3, "new": 2, None: 1}


def test_a_child_inherits_mappings_until_it_calls_exec():
    data = Samples()
    data.map(5, 0x1000, 0x1000, "/parent")
    data.tell(FORK, 5, data.pack("4i", 6, 5, 6, 5))
    data.map(5, 0x1000, 0x1000, "/later")
    data.sample(6, 0x1000)
    data.tell(COMM, 6, data.pack("ii", 6, 6), "child", EXEC)
    data.sample(6, 0x1000)
    data.sample(5, 0x1000)
    assert data.counts("binary") == {"parent": 1, None: 1, "later": 1}


def test_a_bpf_program_is_named_by_its_record():
    data = Samples()
    data.tell(KSYMBOL, 5, data.pack("QIHH", 0xffffffffc0001000, 64, 1, 0), "bpf_prog_1_filter")
    data.sample(5, 0xffffffffc0001010, space=KERNEL)
    assert data.counts("symbol") == {"bpf_prog_1_filter": 1}


def test_a_jit_map_names_anonymous_code_and_its_latest_entry_wins(tmp_path):
    (tmp_path / "perf-5.map").write_text("1000 100 old\r\n0x1100 0x10 JS:f a.js:1\n1000 20 new\n11")
    data = Samples()
    data.map(5, 0x1000, 0x1000, "//anon")
    for address in (0x1000, 0x1100, 0x1110):
        data.sample(5, address)
    assert data.counts("symbol", "--symfs", tmp_path) == {"new": 1, "JS:f a.js:1": 1, None: 1}
    assert data.counts("binary") == {"[JIT] tid 5": 3}


@pytest.mark.parametrize("local, status", [(True, "found"), (False, "unverified")])
def test_without_a_build_id_only_the_recorded_machine_gives_symbols(local, status):
    data = Samples(local)
    data.map(5, 0x1000, 0x1000, WL_PROF, offset=0x1000)
    data.sample(5, 0x1030)
    found = data.profile()
    assert found["binaries"][0]["status"] == status
    assert (found["profile"][0]["symbol"] or "").endswith("@plt") == local


def test_a_path_in_a_trace_never_blocks(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    data = Samples(local=True)
    data.map(5, 0x1000, 0x1000, tmp_path / "pipe")
    data.sample(5, 0x1000)
    assert data.profile()["binaries"][0]["status"] == "missing"


@pytest.mark.parametrize("path", ["root/opt/lab/bin/wl-prof", "root/any-name",
                                  f".debug/.build-id/e8/{WL_PROF_ID[2:]}/elf"])
def test_a_binary_is_found_under_a_root_by_its_id_or_in_the_cache(tmp_path, path):
    (tmp_path / "root").mkdir()
    place(tmp_path / path, WL_PROF.read_bytes())
    assert wl_prof("--symfs", tmp_path / "root") == ("found", 1076)


def test_another_build_is_never_used_and_the_user_is_told(tmp_path):
    other = WL_PROF.read_bytes().replace(bytes.fromhex(WL_PROF_ID), bytes(range(1, 21)))
    place(tmp_path / "opt/lab/bin/wl-prof", other)
    assert wl_prof("--symfs", tmp_path) == ("mismatched", 0)
    warnings = run("profile", CPU_CLOCK, "--symfs", tmp_path).err
    assert "wl-prof (another build was found; 1,808 samples)" in warnings
    assert "--symfs" in warnings and "--kallsyms" in warnings


def test_a_separate_debug_file_serves_with_its_binary_or_alone(tmp_path):
    debug = tmp_path / f"usr/lib/debug/.build-id/e8/{WL_PROF_ID[2:]}.debug"
    command("objcopy", "--strip-all", WL_PROF, tmp_path / "wl-prof")
    assert wl_prof("--symfs", tmp_path) == ("stripped", 0)
    debug.parent.mkdir(parents=True)
    command("objcopy", "--only-keep-debug", WL_PROF, debug)
    assert wl_prof("--symfs", tmp_path) == ("found", 1076)
    (tmp_path / "wl-prof").unlink()
    assert wl_prof("--symfs", tmp_path) == ("found", 1076)


def test_a_cut_binary_gives_no_wrong_symbol(tmp_path):
    content = WL_PROF.read_bytes()
    for size in range(0, len(content), 1499):
        (tmp_path / "wl-prof").write_bytes(content[:size])
        assert wl_prof("--symfs", tmp_path)[1] in (0, 1076)


def kernel_profile(kallsyms):
    return tables("profile", CPU_CLOCK, "--kallsyms", "-", input=kallsyms.encode())["profile"]


def test_kallsyms_of_another_boot_is_relocated():
    def move(match):
        return f"{int(match[1], 16) - (0x7000 if '[' in match[2] else 0x1e00000):x}{match[2]}"

    assert kernel_profile(re.sub(r"(?m)^(\w+)(.*)", move, KALLSYMS)) == kernel_profile(KALLSYMS)


def test_kallsyms_of_another_kernel_or_without_addresses_is_not_used():
    other = KALLSYMS.replace("ffffffffb3801d32 T _etext", "ffffffffb3801e00 T _etext")
    assert pick(kernel_profile(other)[0], "binary", "symbol") == ("[kernel.kallsyms]", None)
    hidden = re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS).encode()
    assert "sudo" in run("profile", CPU_CLOCK, "--kallsyms", "-", input=hidden, status=1).err


def test_an_older_perf_maps_the_kernel_up_to_its_first_module():
    text = 0xffffffffb2a00000
    data = Samples()
    data.map(-1, text, 0xffffffffc0329000 - text, "[kernel.kallsyms]_text", offset=text)
    data.sample(5, 0xffffffffb344e8c1, space=KERNEL)
    assert data.counts("symbol", "--kallsyms", PROFILE / "cpu-clock.kallsyms.zst") == {
        "native_safe_halt": 1}


def test_vmlinux_and_a_module_file_are_moved_to_where_they_were_loaded(tmp_path):
    (tmp_path / "code.s").write_text(".text\n.globl _text\n_text: .skip 64\nsecond: .skip 64\n")
    command("gcc", "-c", tmp_path / "code.s", "-o", tmp_path / "my-driver.ko")
    command("ld", "-e_text", tmp_path / "my-driver.ko", "-o", tmp_path / "vmlinux")
    text, module = 0xffffffff9a000000, 0xffffffffc0001000
    data = Samples()
    data.map(-1, text, 0x1000, "[kernel.kallsyms]_text", offset=text)
    data.map(-1, module, 0x1000, "/my-driver.ko")
    data.sample(5, text + 70, space=KERNEL)
    data.sample(5, module + 70, space=KERNEL)
    found = data.profile("--symfs", tmp_path)["profile"]
    assert [pick(row, "binary", "module", "symbol") for row in found] == [
        ("[kernel.kallsyms]", None, "second"), ("[my_driver]", "my_driver", "second")]


def perf_report(recording):
    """The program's own and total samples for each symbol, as perf has them."""
    text = command("perf", "report", "-i", recording, "--stdio", "-n", "--children", "-g", "none",
                   "--no-inline", "--sort", "dso,sym")
    rows = re.findall(r"(?m)^ *([\d.]+)% +[\d.]+% +(\d+) +workload +\[\.\] (\S.*?) *$", text)
    return {symbol: (int(own), float(total)) for total, own, symbol in rows}


@pytest.mark.parametrize("stacks, flags", [
    ("fp", ["-O0"]), ("dwarf", ["-O2"]), ("dwarf", ["-O2", "-no-pie"]),
    ("dwarf", ["-O2", "-g", "-fno-exceptions", "-fno-asynchronous-unwind-tables"])])
def test_a_cpp_program_has_the_profile_that_perf_reports(tmp_path, stacks, flags):
    program, recording = tmp_path / "workload", tmp_path / "perf.data"
    command("g++", *flags, "-pthread", Path(__file__).with_name("workload.cpp"), "-o", program)
    if subprocess.run([tool("perf"), "record", "-q", "-e", "cpu-clock:u", "-F", "999",
                       "--call-graph", stacks, "-o", recording, program]).returncode:
        pytest.skip("perf cannot record here")
    found = tables("profile", recording, "--stacks", "--binary", "^workload$")
    ours = by("symbol", found["profile"])
    theirs = {name: row for name, row in perf_report(recording).items() if "::" in name}
    assert {"shop::Till<long>::ring", "shop::Till<unsigned int>::ring"} < set(theirs)
    for name, (own, total) in theirs.items():
        assert ours[name]["samples"] == own, name
        assert 100 * ours[name]["total_share"] == pytest.approx(total, abs=0.011), name

    chains = Counter()
    for row in found["stacks"]:
        chains[";".join(re.findall(r"shop::[^;]*|\bmain\b", row["stack"]))] += row["samples"]
    assert chains["main;shop::in_child;shop::Till<unsigned int>::ring"]
    assert chains["shop::descend;" * 4 + "shop::Till<long>::ring"]
    assert stacks == "fp" or chains["main;shop::compare;shop::Till<int>::ring"]

    program.unlink()
    shutil.copy(WL_PROF, program)  # as if rebuilt; perf's cache still has the recorded one
    assert tables("profile", recording, "--binary", "^workload$")["profile"] == found["profile"]
