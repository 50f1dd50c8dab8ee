"""The manual and the help say what the program does. `./dev docs` rewrites the examples' output."""

import difflib
import re
import shlex
from collections import Counter
from itertools import takewhile
from urllib.parse import unquote

import pytest

import doc_examples as docs
from support import BEFORE, LATE_AUDIO, ROOT, command_names, run

LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^]]+\]: +(\S+)|(?:src|href)=\"([^\"]+)", re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", filter(docs.examples_of, docs.all_pages()), ids=name_of)
def test_examples_print_what_the_page_shows(page, tmp_path):
    docs.make_root(tmp_path)
    faults = []
    for example in docs.examples_of(page):
        status, printed = docs.run_example(example, tmp_path)
        place = f"{name_of(page)}:{example.start}: $ {example.command}"
        if not docs.is_intended(status, example):
            faults += [place, f"exit status {status}", *printed]
        elif not docs.matches(example.shown, printed):
            faults += [place, *difflib.unified_diff(
                example.shown, docs.refreshed(example.shown, printed), "shown", "printed",
                lineterm="")]
    if faults:
        pytest.fail("\n".join([*faults, f"If that is right: ./dev docs {name_of(page)}"]), False)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    prose = docs.prose_of(page)
    headings = Counter(re.sub(r"\]\([^)]*\)|[^\w\- ]", "", title.lower()).replace(" ", "-")
                       for title in re.findall(r"^#+ +(.*?) *$", prose, re.MULTILINE))
    return {f"{name}-{i}" if i else name for name, count in headings.items() for i in range(count)}


def resolves(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = (page.parent / path).resolve() if path else page
    if not target.exists() or not target.is_relative_to(ROOT):
        return False
    return not anchor or target.suffix != ".md" or anchor in anchors_of(target)


@pytest.mark.parametrize("page", docs.all_pages(), ids=name_of)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "code", docs.prose_of(page))
    links = ["".join(groups) for groups in LINK.findall(prose)]
    assert [link for link in links if "://" not in link and not resolves(link, page)] == []


@pytest.mark.parametrize("command", command_names())
def test_examples_in_the_help_are_accepted(command, tmp_path):
    (tmp_path / "before.data").symlink_to(BEFORE)
    for name in ("perf.data", "run.data", "after.data"):
        (tmp_path / name).symlink_to(LATE_AUDIO)
    text = run(command, "--help").out
    examples = re.findall(r"^  coresift (.*)", text.split("\nExamples\n")[1], re.MULTILINE)
    assert examples

    for example in examples:
        words = list(takewhile(lambda word: word not in ("|", ">", "--"), shlex.split(example)))
        if "\nReading\n" in text:
            run(*words, status=(0, 1, 3), cwd=tmp_path)
        else:
            # It may record this machine, or ask a server. Words are parsed up to the --help.
            run(*words[:2 if command == "compat" else None], "--help", cwd=tmp_path)


def test_a_gap_stands_for_any_lines_and_nothing_else_does():
    assert docs.matches(["a", "...", "d"], ["a", "b", "", "d"])
    assert docs.matches(["a", "..."], ["a"])
    assert not docs.matches(["a", "...", "c"], ["a", "c", "d"])
    assert not docs.matches(["a."], ["ab"])
    assert not docs.matches([], ["a"])


def test_rewriting_keeps_gaps_and_leaves_failures(tmp_path):
    page = tmp_path / "page.md"
    text = ("```console\n$ seq -f 'row %g' \\\n  9\n{}\n...\n{}\n...\n$ echo hi >&2\n{}"
            "$ false\nold\n```\n")
    page.write_text(text.format("row 0", "row 5!", ""))
    assert len(docs.rewrite(page, tmp_path)) == 1
    assert page.read_text() == text.format("row 1", "row 5", "hi\n")
