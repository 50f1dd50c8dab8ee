"""Traces as people send them: compressed, or in an archive."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
import zlib

import pytest

from support import (BEFORE, FIXTURES, LATE_AUDIO, anomalies, assert_survives_cuts, lttng_fixture,
                     run, shared, tables, unzstd)

RANDOM = random.Random(1)
TEXT = b"# tracer: nop\n" + b"".join(
    b"  app-7  [000] d..2  %d.%06d: cpu_idle: state=%d cpu_id=0\n"
    % (second, RANDOM.randrange(10**6), RANDOM.randrange(10**9)) for second in range(1, 20001))


def zipped(**files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(**files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def atrace(content, newline=b"\n"):
    whole = b"capturing trace... done\nTRACE:\n" + zlib.compress(content) + b"\n"
    return whole.replace(b"\n", newline)


def xz(content):
    return lzma.compress(content, preset=1)


def count(*args, **options):
    return tables("info", *args, **options)["trace"][0]["events"]


WRAPPINGS = {
    "xz": xz,
    "bzip2": lambda content: bz2.compress(content, 1),
    "zip": lambda content: zipped(**{"README": b"See you.\n", "résumé/trace": content,
                                     "__MACOSX/._trace": b"\0\5\26\7"}),
    "tar.gz": lambda content: gzip.compress(tarred(notes=b"x", trace=content, more=b"y")),
    "tar.xz": lambda content: xz(tarred(trace=content)),
    "gz in zip": lambda content: zipped(trace=gzip.compress(content)),
    "atrace": atrace,
    "atrace through old adb": lambda content: atrace(content, b"\r\n"),
    "atrace through old adb on Windows": lambda content: atrace(content, b"\r\r\n"),
}


@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_wrapped_trace_is_read_whole_from_a_file_or_a_pipe(name, tmp_path):
    content = WRAPPINGS[name](TEXT)
    (tmp_path / "sent").write_bytes(content)
    info = tables("info", tmp_path / "sent")
    assert (info["trace"][0]["events"], info["anomalies"]) == (20000, [])
    assert count("-", input=content) == 20000


@pytest.mark.parametrize("name", ["xz", "zip", "tar.gz", "atrace"])
def test_a_cut_one_gives_what_it_has(name, tmp_path):
    content = WRAPPINGS[name](TEXT)
    assert anomalies("-", input=content[:len(content) * 3 // 4]) == {"truncated": 1}
    assert_survives_cuts(content, tmp_path / "cut", [7, 40, 300, 700])


def test_a_trace_that_is_read_twice_and_out_of_order(tmp_path):
    (tmp_path / "a.tar").write_bytes(tarred(notes=b"x", data=unzstd(LATE_AUDIO), more=b"y" * 999))
    assert tables("why", tmp_path / "a.tar")["stall"] == tables("why", LATE_AUDIO)["stall"]


def test_a_tar_of_a_ctf_folder(tmp_path):
    unpacked = lttng_fixture("lttng-kernel", tmp_path)
    assert count(FIXTURES / "lttng-kernel.tar.zst") == count(unpacked)


def test_several_traces_are_listed_and_one_is_chosen(tmp_path):
    path = tmp_path / "runs.zip"
    path.write_bytes(zipped(**{"a/perf.data": unzstd(BEFORE), "b/text.tar": tarred(trace=TEXT)}))
    refusal = run("info", path, status=1).err
    assert "it holds 2 traces" in refusal and f"{path}/a/perf.data\n" in refusal
    assert count(path / "a/perf.data") == count(path / "a") == count(BEFORE)
    assert count(path / "b/text.tar") == count(path / "b/text.tar/trace") == 20000
    assert "holds no 'c'" in run("info", path / "c", status=1).err
    assert "Not a directory" in run("info", BEFORE / "c", status=1).err
    run("diff", path / "a/perf.data", path / "a/perf.data")


def test_no_path_in_an_archive_is_created(tmp_path):
    (tmp_path / "tmp").mkdir()
    for name in ("../escaped", str(tmp_path / "absolute"), "."):
        assert count("-", input=tarred(**{name: TEXT}), cwd=tmp_path / "tmp",
                     env={"TMPDIR": str(tmp_path / "tmp")}) == 20000
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


def test_an_archive_without_a_trace():
    assert "none of its 2 files" in run("info", "-", input=zipped(a=b"x", b=b"y"), status=1).err


def test_the_limits_hold_across_layers():
    zeros = bytes(40 << 20)
    for bomb in (xz(zeros), zipped(a=gzip.compress(zeros, 1))):
        assert "unpacks to over" in run("info", "-", input=bomb, status=1).err
    nested = TEXT[:999]
    for _ in range(7):
        nested = zipped(a=nested)
    assert "packed over 6 times" in run("info", "-", input=nested, status=1).err


@pytest.mark.parametrize("name, events", [
    ("catapult-atrace-z.txt", 1042), ("nas-48-cpus.trace.xz", 173683),
    ("gpuvis-amdgpu.zip", 53507)])
def test_public_files(name, events):
    assert count(shared(f"public/more/{name}")) == events
