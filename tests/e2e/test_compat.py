"""What all drop-ins share, and their cases.

A case is a folder tests/fixtures/compat/FAMILY/CASE. `cmd` holds shell lines, which run in a copy
of it; `note` may say "Compare: numbers within X"; and `expected/` holds `exit`, `stdout`, files
that the command writes, `files` (names that must exist) and `charts.csv` (labels that each chart
must have). `X.cdict.csv` has the rows of X.cdict, and test_perfmap_page.py checks the numbers of
pages. Any file may be compressed as NAME.zst.
"""

import csv
import html
import io
import os
import re
import subprocess
import sys

import pytest
from old_tools import PAGE_VIEWS, play_case, read_cdict
from support import BINARY, ENVIRONMENT, FIXTURES, SHARED, run, shared

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
TRACE = FIXTURES / "compat/ferret/recorded/ferret_run_0.data.zst"


def cases(root):
    found = [pytest.param(case, id=f"{case.parent.name}/{case.name}")
             for case in sorted(root.glob("*/*"))]
    return found or [None]


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    """A folder in which the program has every old name."""
    folder = tmp_path_factory.mktemp("links")
    for name in re.findall(r"^  (\S+)", run("compat").out, re.M):
        (folder / name).symlink_to(os.path.abspath(BINARY))
    return folder


def assert_same_text(got, expected, tolerance):
    if tolerance is None:
        assert got == expected
        return
    ours, theirs = NUMBER.split(got), NUMBER.split(expected)
    assert ours[::2] == theirs[::2]
    assert list(map(float, ours[1::2])) == pytest.approx(
        list(map(float, theirs[1::2])), abs=tolerance, rel=1e-15)


def assert_as_expected(work, name, expected, tolerance):
    def written(file):
        return work / file if (work / file).exists() else work / "t" / file

    if name == "files":
        assert [file for file in expected.splitlines() if not written(file).is_file()] == []
    elif name == "charts.csv":
        for row in csv.DictReader(io.StringIO(expected)):
            assert row["label"].rstrip() in html.unescape(written(row["file"]).read_text())
    elif name.endswith(".cdict.csv"):
        assert [["" if cell is None else str(cell) for cell in row]
                for row in read_cdict(work / name[:-4])] == list(
                    csv.reader(io.StringIO(expected)))[1:]
    elif not name.endswith(PAGE_VIEWS):
        assert_same_text((work / name).read_bytes().decode(), expected, tolerance)


@pytest.mark.parametrize("case", cases(FIXTURES / "compat"))
def test_a_drop_in_does_what_the_old_tool_should(case, tmp_path):
    work, wanted = play_case(case, tmp_path)
    within = re.search(r"Compare: numbers within (\S+)", (work / "note").read_text())
    for path in filter(os.path.isfile, wanted.rglob("*")):
        assert_as_expected(work, str(path.relative_to(wanted)), path.read_bytes().decode(),
                           float(within[1]) if within else None)


@pytest.mark.parametrize("case", cases(SHARED / "compat/cases"))
def test_the_reference_cases_pass(case, links):
    checker = shared("tools/check-compat")
    if not {link.name for link in links.iterdir()} & set((case / "cmd").read_text().split()):
        pytest.skip("needs a drop-in that this build does not have")
    done = subprocess.run([sys.executable, checker, BINARY, case], env=ENVIRONMENT,
                          stdout=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stdout


def test_every_drop_in_has_help_under_its_own_name(links):
    assert (links / "ferret.py").exists()
    for link in links.iterdir():
        text = subprocess.run([link, "--help"], check=True, stdout=subprocess.PIPE, text=True,
                              env=ENVIRONMENT).stdout
        assert text.startswith(f"Usage: {link.name} ")
        assert text == run("compat", link.name, "-h").out


def test_an_unknown_tool_gets_the_nearest():
    assert "Did you mean 'ferret.py'?" in run("compat", "feret.py", status=2).err


@pytest.mark.parametrize("words", [
    ["--json", "--end=1798171451", TRACE],
    [TRACE, "--js", "--e", "1798171451"],
    ["-je1798171451", TRACE],
    ["-j", "-e=1798171451", "-s", "-1", "--", TRACE],
    ["-e", "5", "-je", "1798171451", "-o", "-", TRACE],
])
def test_flags_may_be_spelt_in_any_of_the_old_ways(words):
    expected = run("compat", "ferret.py", "-j", "-e", "1798171451", TRACE).out
    assert expected != run("compat", "ferret.py", "-j", TRACE).out
    assert run("compat", "ferret.py", *words).out == expected


@pytest.mark.parametrize("word, cause", [
    ("--jsno", "Did you mean 'json'?"),
    ("-jx", "unknown flag '-x'"),
    ("--json=1", "takes no value"),
    ("--end", "needs a value"),
    ("--=1", "could be"),
])
def test_a_bad_flag_exits_2(word, cause):
    done = run("compat", "ferret.py", TRACE, word, status=2)
    assert cause in done.err and not done.out
