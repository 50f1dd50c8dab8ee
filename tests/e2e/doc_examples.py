"""The pages of the manual, and their examples. Run as a program, it rewrites the examples' output.

In a ```console block, a line that starts with "$ " is a command, and a final backslash continues
it. The lines below are what it prints, where "..." stands for any lines. The commands of one page
run in order, in a folder that looks like the repository's root.
"""

import difflib
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import BINARY, ENVIRONMENT, ROOT

GAP = "..."
FENCE = re.compile(r"( *)(`{3,})(\w*)")


@dataclass
class Example:
    command: str
    indent: str
    start: int  # the index in the page of the first line of output
    shown: list


def all_pages():
    return [*ROOT.glob("*.md"), *ROOT.glob("spark/*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def classified_lines(page):
    """Yields (index, line, fence), where fence is None in prose. Fences themselves are skipped."""
    fence = None
    for index, line in enumerate(page.read_text().splitlines()):
        found = FENCE.match(line)
        if found and not fence:
            fence = found
        elif found and found[2] == fence[2]:
            fence = None
        else:
            yield index, line, fence


def prose_of(page):
    return "\n".join(line for _, line, fence in classified_lines(page) if not fence)


def examples_of(page):
    examples, block = [], None
    for index, line, fence in classified_lines(page):
        if not fence or fence[3] != "console":
            continue
        line = line.removeprefix(fence[1])
        if line.startswith("$ "):
            examples.append(Example(line[2:], fence[1], index + 1, []))
            block = fence
        elif block is not fence:
            raise ValueError(f"{page}:{index + 1}: a console block starts with '$ '")
        elif examples[-1].command.endswith("\\"):
            examples[-1].command += "\n" + line
            examples[-1].start += 1
        else:
            examples[-1].shown.append(line.rstrip())
    return examples


def make_root(folder):
    """Fills a folder with what examples may use. These are copies, since an example may write."""
    for name in ("examples", "tests/fixtures", "spark"):
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, folder / name)
    (folder / "build").mkdir()
    for name in ("coresift", "old-tools"):
        (folder / "build" / name).symlink_to(Path(BINARY).resolve().with_name(name))


def run_example(example, root):
    """Returns the exit status, and the lines of stdout and stderr in the order written."""
    path = f"{root}/build:{root}/build/old-tools:{ENVIRONMENT['PATH']}"
    done = subprocess.run(["bash", "-o", "pipefail", "-c", example.command], cwd=root, timeout=120,
                          env={**ENVIRONMENT, "PATH": path, "COLUMNS": "100", "LC_ALL": "C.UTF-8"},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    return done.returncode, [line.rstrip() for line in done.stdout.decode().splitlines()]


def is_intended(status, example):
    """A failed rule is a result. Any other failure must be one that the page means to show."""
    return status in (0, 3) or status in (1, 2) and any("error" in line for line in example.shown)


def without_final_blanks(lines):
    return "\n".join(lines).rstrip("\n").split("\n") if any(lines) else []


def matches(shown, printed):
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == GAP else re.escape(line) + r"\n"
                      for line in without_final_blanks(shown))
    return re.fullmatch(pattern, "".join(line + "\n" for line in without_final_blanks(printed)))


def nearest(part, lines):
    """Where in `lines` the run of lines that is most like `part` starts."""
    def likeness(start):
        return sum(difflib.SequenceMatcher(None, old, new).ratio()
                   for old, new in zip(part, lines[start:start + len(part)]))

    return max(range(len(lines)), key=likeness, default=0)


def refreshed(shown, printed):
    """Today's output, with gaps where the page has them."""
    parts = [[]]
    for line in without_final_blanks(shown):
        if line.strip() == GAP:
            parts.append([])
        else:
            parts[-1].append(line)
    printed = without_final_blanks(printed)
    if len(parts) == 1 or sum(map(len, parts)) >= len(printed):
        return printed

    head, *middle, tail = parts
    end = len(printed) - len(tail)
    lines, rest = printed[:len(head)], printed[len(head):end]
    for part in middle:
        start = nearest(part, rest)
        lines += [GAP, *rest[start:start + len(part)]]
        rest = rest[start + len(part):]
    return [*lines, GAP, *printed[end:]]


def rewrite(page, root):
    """Returns the examples that failed, whose output is left as it was."""
    lines, failed, moved = page.read_text().splitlines(), [], 0
    for example in examples_of(page):
        status, printed = run_example(example, root)
        if not is_intended(status, example):
            failed.append("\n  ".join([f"{page}:{example.start}: exit status {status}", *printed]))
        elif not matches(example.shown, printed):
            new = [line and example.indent + line for line in refreshed(example.shown, printed)]
            start, count = example.start + moved, len(without_final_blanks(example.shown))
            lines[start:start + count] = new
            moved += len(new) - count
    if lines != page.read_text().splitlines():
        page.write_text("\n".join(lines) + "\n")
        print("Rewrote", page)
    return failed


def main():
    failed = []
    for page in filter(examples_of, map(Path, sys.argv[1:] or all_pages())):
        with tempfile.TemporaryDirectory() as root:
            make_root(Path(root))
            failed += rewrite(page, Path(root))
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()
