"""Manual pages and shell completions, as the build makes them."""

import os
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from support import BINARY, command_names, run, tool

MANUALS = Path(BINARY).resolve().parent / "manuals"


def words_of(text):
    return set(re.findall(r"[\w'^$@=/-]+", text))


def test_pages_are_well_formed():
    pages = sorted(MANUALS.glob("man1/*"))
    assert {page.stem for page in pages} == {
        "coresift", *(f"coresift-{name}" for name in command_names())}
    done = subprocess.run([tool("mandoc"), "-Tlint", "-Wwarning", *pages], capture_output=True)
    assert (done.stdout, done.returncode) == (b"", 0)


@pytest.mark.parametrize("command", command_names())
def test_a_page_says_all_that_the_help_says(command):
    page = subprocess.run([tool("mandoc"), "-Tutf8", "-Owidth=1000",
                           MANUALS / f"man1/coresift-{command}.1"],
                          check=True, stdout=subprocess.PIPE).stdout.decode()
    headings = {"Usage", "Examples", "Options", "Tables"}
    assert words_of(run(command, "--help").out) - words_of(re.sub(".\b", "", page)) <= headings


# Each makes Ctrl-T print the line being edited, and clear it.
SHELLS = {
    "bash": (["--norc", "--noprofile"], r"""
        . {folder}/bash/coresift
        show() {{ printf '\n<%s<%s>%s>\n' '' "$READLINE_LINE"; READLINE_LINE=; }}
        bind -x '"\C-t": show'
    """),
    "zsh": (["-f"], r"""
        fpath=({folder}/zsh $fpath); autoload compinit; compinit -u -D; unsetopt auto_list
        show() {{ printf '\n<%s<%s>%s>\n' '' "$BUFFER"; BUFFER=; }}
        zle -N show; bindkey -e; bindkey '^T' show
    """),
}


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.fixture(scope="module", params=SHELLS)
def press_tab(request, tmp_path_factory):
    """Types a line and a tab into a real shell, and returns the line as it is then."""
    options, setup = SHELLS[request.param]
    home = tmp_path_factory.mktemp("home")
    (home / "some run.data").touch()
    (home / "outline").touch()
    (home / "outputs").mkdir()
    (home / ".setup").write_text(setup.format(folder=shlex.quote(str(MANUALS))) + "PS1=ready\n")
    terminal, other_end = os.openpty()
    shell = subprocess.Popen(["setsid", "--ctty", tool(request.param), *options, "-i"], cwd=home,
                             stdin=other_end, stdout=other_end, stderr=other_end,
                             env={"HOME": str(home), "PATH": os.defpath, "TERM": "vt100"})

    def complete(line):
        os.write(terminal, f"coresift {line}\t\x14".encode())
        return read_until(terminal, r"<<coresift (.*)>>")[1].rstrip()

    try:
        os.write(terminal, b". ./.setup\n")
        read_until(terminal, "ready")
        yield complete
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(other_end)


@pytest.mark.parametrize("typed, added", [
    ("lat", "ency"),
    ("help lat", "ency"),
    ("--top 3 lat", "ency"),
    ("som", r"e\ run.data"),
    ("--vers", "ion"),
    ("tasks som", r"e\ run.data"),
    ("tasks --strict som", r"e\ run.data"),
    ("tasks lat", ""),
    ("tasks --merge", "-per-cpu"),
    ("tasks --kallsy", ""),
    ("latency x.data --hist", "ogram"),
    ("tasks --format js", "on"),
    ("tasks --format=js", "on"),
    ("tasks --top som", ""),
    ("tasks -o som", r"e\ run.data"),
    ("tasks --map=som", r"e\ run.data"),
    ("profile --symfs out", "puts/"),
    ("tasks --table suc", "cessors"),
    ("tasks --sort migr", "ations"),
    ("tasks --sort next", ""),
    ("tasks --table successors --sort next", "_name"),
    ("tasks --table=successors --sort next", "_name"),
    ("tasks --sort waits:a", "sc"),
    ("tasks --sort waits:asc --merge", "-per-cpu"),
    ("record --dur", "ation"),
    ("record -- sha256s", "um"),
    ("compat bur", "row"),
    ("compat burrow --time", "out"),
    ("compat ferret.py som", r"e\ run.data"),
])
def test_tab_completes(press_tab, typed, added):
    assert press_tab(typed).rstrip("=") == typed + added


@pytest.mark.parametrize("command", command_names())
def test_every_command_completes_its_options(press_tab, command):
    if command != "compat":
        assert press_tab(f"{command} --hel") == f"{command} --help"
