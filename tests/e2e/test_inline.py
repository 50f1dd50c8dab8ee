"""Inlined functions, source lines and debug files, against addr2line and perf."""

import http.server
import os
import re
import shutil
import socket
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from support import by, pick, run, tables, tool
from test_profile import folded, rows
from test_profile_stacks import decode_pprof, pprof_stacks
from test_symbols import empty_home  # noqa: F401
from test_symbols import CPU_CLOCK, WL_PROF, WL_PROF_ID, Samples, command, wl_prof

SOURCE = Path(__file__).with_name("inlined.cpp")
BASE = 0x555500000000


def build(folder, *flags):
    command("g++", "-O2", "-g", *flags, SOURCE, "-o", folder / "inlined")
    return folder / "inlined"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program"), "-fno-omit-frame-pointer")


def addr2line(program, addresses):
    """For each address, its frames from the innermost: (name without parameters, "file:line")."""
    found = {}
    text = command("addr2line", "-aife", program, *(hex(address) for address in set(addresses)))
    plain = subprocess.run([tool("c++filt"), "-p", "-i"], input=text, text=True, check=True,
                           stdout=subprocess.PIPE).stdout
    for block in re.split(r"(?m)^0x", plain)[1:]:
        address, *lines = block.splitlines()
        found[int(address, 16)] = [(name, os.path.basename(place.split(" (")[0]))
                                   for name, place in zip(lines[::2], lines[1::2])]
    return found


def every_address(program):
    """A recording with a sample at each byte of the two overloads, and those addresses."""
    addresses = [address for start, size in
                 re.findall(r"(?m)^(\w+) (\w+) T _ZN4shop5stock", command("nm", "-S", program))
                 for address in range(int(start, 16), int(start, 16) + int(size, 16))]
    data = Samples(local=True)
    data.map(5, BASE, 1 << 20, program)
    for address in addresses:
        data.sample(5, BASE + address)
    return data, addresses


def stacks_of(data, *args):
    found = data.profile("--inline", "--by", "line", "--stacks", *args)["stacks"]
    return {row["stack"].split(";", 1)[1]: row["samples"] for row in found}


def test_every_address_has_the_frames_that_addr2line_gives(program):
    data, addresses = every_address(program)
    frames = addr2line(program, addresses)
    ours, theirs = Counter(), Counter()
    # Where DWARF has no linkage name, as for a static function, addr2line gives the outer symbol.
    for stack, count in stacks_of(data).items():
        ours[tuple(frame.rsplit(" ", 1)[1] for frame in stack.split(";"))] += count
    theirs.update(tuple(line for _, line in reversed(frames[address])) for address in addresses)
    assert ours == theirs and max(map(len, ours)) > 3
    assert ("shop::stock inlined.cpp:42;shop::Scale<3>::weigh inlined.cpp:26;"
            "shop::mix inlined.cpp:18") in stacks_of(data)


def test_without_inline_a_line_belongs_to_the_function_that_was_emitted(program):
    data, addresses = every_address(program)
    frames = addr2line(program, addresses)
    found = data.profile("--by", "symbol,line")["profile"]
    assert {row["symbol"] for row in found} == {"shop::stock"}
    assert {row["line"]: row["samples"] for row in found} == Counter(
        frames[address][0][1] for address in addresses)
    assert by("line", found)["inlined.cpp:18"]["file"] == str(SOURCE)


def test_overloads_are_told_apart_on_request(program):
    data, _ = every_address(program)
    assert list(data.counts("symbol")) == ["shop::stock"]
    assert sorted(name[:18] for name in data.counts("symbol", "--overloads")) == [
        "shop::stock(int)", "shop::stock(std::v"]


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gz"], ["-gsplit-dwarf"]], ids=" ".join)
def test_any_layout_of_dwarf_gives_the_same(program, tmp_path, flags):
    other = build(tmp_path, "-fno-omit-frame-pointer", *flags)
    assert stacks_of(every_address(other)[0]) == stacks_of(every_address(program)[0])


def test_dwarf_may_be_in_a_debug_file_and_its_lack_is_told(program, tmp_path):
    whole = stacks_of(every_address(program)[0])
    command("objcopy", "--strip-debug", program, tmp_path / "inlined")
    data, _ = every_address(tmp_path / "inlined")
    assert list(stacks_of(data)) == ["shop::stock"]
    (tmp_path / "debug").mkdir()
    command("objcopy", "--only-keep-debug", program, tmp_path / "debug" / "any")
    assert stacks_of(data, "--symfs", tmp_path / "debug") == whole
    assert "unknown in wl-prof, for want of debug information" in \
        run("profile", CPU_CLOCK, "--symfs", WL_PROF.parent, "--inline").err


def test_damaged_dwarf_loses_no_sample(program, tmp_path):
    content = program.read_bytes()
    sections = re.findall(r"\.debug_\w+ +\w+ +\w+ +(\w+) (\w+)", command("readelf", "-SW", program))
    shutil.copy(program, tmp_path / "inlined")
    data, addresses = every_address(tmp_path / "inlined")
    assert sections
    for start, size in ((int(a, 16), int(b, 16)) for a, b in sections):
        at = start + size // 2
        (tmp_path / "inlined").write_bytes(content[:at] + b"\xff" * 16 + content[at + 16:])
        assert sum(stacks_of(data).values()) == len(addresses)


@pytest.mark.parametrize("stacks", ["fp", "dwarf"])
@pytest.mark.flaky(reruns=1)
def test_a_live_recording_agrees_with_perf_and_addr2line(program, tmp_path, stacks):
    recording = tmp_path / "perf.data"
    if subprocess.run([tool("perf"), "record", "-q", "-e", "cpu-clock:u", "-F", "999",
                       "--call-graph", stacks, "-o", recording, program]).returncode:
        pytest.skip("perf cannot record here")
    ours = rows(recording, "--binary", "^inlined$", "--by", "line")
    lines = Counter({row["line"]: row["samples"] for row in ours if row["line"]})
    report = command("perf", "report", "-i", recording, "--stdio", "-n", "--no-children", "-g",
                     "none", "--no-inline", "--dsos", "inlined", "--sort", "srcline")
    theirs = Counter()
    for count, line in re.findall(r"(?m)^ *[\d.]+% +(\d+) +(\S+:[1-9]\d*)", report):
        theirs[line] += int(count)
    assert +lines == theirs and lines.total() > 50

    inlined = command("perf", "report", "-i", recording, "--stdio", "--inline", "--children", "-g",
                      "none", "--sort", "sym")
    # With stacks, perf prints each address as an offset in its file.
    leaves = [int(address, 16) for address in re.findall(
        r"(?m)^\S.*\n\s+(\w+) .*\(\S*/inlined\)$",
        command("perf", "script", "-i", recording, "--no-inline", "-F", "comm,ip,sym,dso"))]
    frames = addr2line(program, leaves)
    symbols = by("symbol", rows(recording, "--binary", "^inlined$", "--inline", "--by", "symbol"))
    assert symbols["shop::mix"]["samples"] == sum(
        frames[leaf][0][1] in [f"inlined.cpp:{line}" for line in range(15, 21)] for leaf in leaves)
    for name in ("shop::Scale<3>::weigh", "shop::Scale<8>::weigh"):
        total = sum(any(frame[0] == name for frame in frames[leaf]) for leaf in leaves)
        assert pick(symbols[name], "total_samples", "inlined") == (total, True)
        # perf 6.1 lists inlined functions only in the stacks that it unwinds itself.
        shares = re.findall(rf"(?m)^ *([\d.]+)% .* {name} \(inlined\)", inlined)
        if shares or stacks == "dwarf":
            # Now and then it gives one function two rows.
            percents = list(map(float, shares))
            assert (max(percents) - 0.011 <= 100 * symbols[name]["total_share"]
                    <= sum(percents) + 0.011 * len(percents))
    # A return address lies past its call, which is still put down to its own line.
    if stacks == "dwarf":
        assert any("main inlined.cpp:57;day inlined.cpp:49;shop::stock inlined.cpp:42" in stack
                   for stack in folded(recording, "--inline", "--by", "line"))

    run("export", recording, "--as", "pprof", "-o", tmp_path / "out")
    assert lines["inlined.cpp:26"] == sum(
        count for stack, count in pprof_stacks(decode_pprof(tmp_path / "out"),
                                               "cpu-clock:u_samples").items()
        if stack[-1][1] == 26 and "weigh" in stack[-1][0])


def test_a_return_address_belongs_to_its_call(program):
    after = int(re.search(r"call .*<_ZN4shop5stockEi>\n +(\w+):",
                          command("objdump", "-d", program))[1], 16)
    data, addresses = every_address(program)
    data.sample(5, BASE + addresses[0], BASE + after)
    assert any(stack.startswith("main inlined.cpp:57;day inlined.cpp:49;shop::stock")
               for stack in stacks_of(data))


def test_a_stack_whose_copy_ran_out_is_counted(program, tmp_path):
    recording = tmp_path / "perf.data"
    if subprocess.run([tool("perf"), "record", "-q", "-e", "cpu-clock:u", "--call-graph",
                       "dwarf,16", "-o", recording, program, "1"]).returncode:
        pytest.skip("perf cannot record here")
    assert "were cut where unwinding stopped early" in run("profile", recording).err


def test_every_symfs_is_searched(tmp_path):
    assert wl_prof("--symfs", WL_PROF.parent, "--symfs", tmp_path) == ("found", 1076)
    assert wl_prof("--symfs", tmp_path, "--symfs", WL_PROF.parent) == ("found", 1076)


@pytest.fixture
def server(tmp_path):
    """A debuginfod server that has `files` by their paths, and the variables that lead to it."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mock.asked.append(self.path)
            content = mock.files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.asked, mock.files = [], {}
        mock.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{mock.server_port}", "no_proxy": "*",
                    "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "DEBUGINFOD_RETRY_LIMIT": "0"}
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        yield mock
        mock.shutdown()


def status_with(server, *args):
    found = tables("profile", CPU_CLOCK, *args, env=server.env)
    return by("path", found["binaries"])["/opt/lab/bin/wl-prof"]["status"]


def test_a_server_is_asked_only_on_request_and_only_for_what_is_missing(server, tmp_path):
    command("objcopy", "--only-keep-debug", WL_PROF, tmp_path / "debug")
    server.files[f"/buildid/{WL_PROF_ID}/debuginfo"] = (tmp_path / "debug").read_bytes()
    assert status_with(server) == "missing" and not server.asked
    assert status_with(server, "--debuginfod", "--symfs", WL_PROF.parent) == "found"
    assert not any(WL_PROF_ID in path for path in server.asked)
    assert status_with(server, "--debuginfod") == "found"


def test_another_build_from_a_server_is_not_used(server):
    server.files[f"/buildid/{WL_PROF_ID}/debuginfo"] = WL_PROF.read_bytes().replace(
        bytes.fromhex(WL_PROF_ID), bytes(range(1, 21)))
    assert status_with(server, "--debuginfod") == "mismatched"


def test_a_failing_or_unnamed_server_is_told(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {**server.env, "DEBUGINFOD_URLS": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "server could not be asked" in run("profile", CPU_CLOCK, "--debuginfod", env=env).err
    assert "DEBUGINFOD_URLS" in \
        run("profile", CPU_CLOCK, "--debuginfod", env={"DEBUGINFOD_URLS": ""}, status=2).err
