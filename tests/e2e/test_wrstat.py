"""wrstat's tools. Their cases run in test_compat.py."""

import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from old_tools import need_recording, old
from support import tables, tool

SAMPLES = """Samples on CPU 3
Samples on CPU all
samples  %        samples  %        app name                 symbol name
30       1.0      10       1.0      my app                   ns::f(int)
10       1.0      0        1.0      db                       memcpy
0        1.0      50       1.0      db                       idle
"""
SOURCE = """
volatile long data;
__attribute__((noinline)) void spin_here(void) { for (data = 0; data < 150000000;) data++; }
__attribute__((section(".other"))) void elsewhere(void) {}
int puts(const char *);
int main(void) { spin_here(); return puts("spun") < 0; }
"""


def prepare(folder, config, samples=SAMPLES):
    (folder / "t/samples").mkdir(parents=True)
    (folder / "t/wrstat.config").write_text(config)
    if samples is not None:
        (folder / "t/samples/oprofile").write_text(samples)


def legend(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [text.text for text in texts if text.text.startswith("(")]


def charts(folder):
    return sorted(path.name for path in folder.glob("*.svg"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "spinner"
    subprocess.run([tool("cc"), "-xc", "-O1", "-o", path, "-"], input=SOURCE.encode(), check=True)
    return path


def test_filters_discard_and_a_column_for_all_cpus_counts_only_in_the_aggregate(tmp_path):
    prepare(tmp_path, 'modules stat oprofile\noprofile_app_filter db\n'
                      'oprofile_app_filter "my app"\noprofile_sym_filter list absent\n')
    (tmp_path / "list").write_text("memcpy\n")
    (tmp_path / "t/list").write_text("_ZN2ns1fEi\r\n")
    done = old(tmp_path, "wrstat-graph.py", "t")
    assert "module stat" in done.err and "absent" in done.err
    assert len(charts(tmp_path / "t")) == 5 * 2 * 2
    for name, labels in {
        "cpu3-sym": ["(75.00%) ns::f(int)", "(25.00%) memcpy", "(0.00%) idle"],
        "aggregate-app": ["(60.00%) db", "(40.00%) my app"],
        "app-filter-my app-cpu3-app": ["(75.00%) my app"],
        "sym-filter-list-aggregate-sym": ["(40.00%) ns::f(int)"],
    }.items():
        assert legend(tmp_path / f"t/oprofile-{name}.svg") == labels


@pytest.mark.parametrize("config, samples, status", [
    ("modules oprofile\n", None, 0), ("modules oprofile\n", "", 0), ("modules stat\n", SAMPLES, 0),
    ("modules oprofile\n", "junk\n", 1), ('modules "oprofile\n', SAMPLES, 1),
])
def test_nothing_is_drawn_without_samples_and_bad_input_exits_1(tmp_path, config, samples, status):
    prepare(tmp_path, config, samples)
    for name in ("wrstat-parser.py", "wrstat-graph.py"):
        assert old(tmp_path, name, "t", status=status).err
    assert not charts(tmp_path / "t")


@pytest.mark.parametrize("words", [
    ["wrstat-run", "t"], ["wrstat-run", "no/parent", "true"], ["wrstat-run", "", "true"],
    ["wrstat-parser.py"], ["wrstat-graph.py", "a", "b"], ["wrstat-graph.py", "absent"],
    ["wrstat-filer-create"], ["wrstat-filer-create", __file__], ["wrstat-filer-create", "absent"],
])
def test_wrong_arguments_exit_1_and_touch_nothing(tmp_path, words):
    assert old(tmp_path, *words, status=1).err and not os.listdir(tmp_path)


def test_a_strangers_folder_makes_us_neither_block_nor_write_elsewhere(tmp_path):
    prepare(tmp_path, "modules oprofile\noprofile_sym_filter pipe\n")
    os.mkfifo(tmp_path / "t/pipe")
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "t/oprofile-cpu3-sym.svg").symlink_to("../mine")
    assert "pipe" in old(tmp_path, "wrstat-graph.py", "t", status=1).err
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_filter_has_the_functions_of_text(tmp_path, program):
    names = old(tmp_path, "wrstat-filer-create", program, program).out.split()
    assert names.count("spin_here") == names.count("main") == 2
    assert not {"elsewhere", "data", "puts"} & set(names)


def test_a_run_replaces_only_its_own_files_and_passes_on_a_failure(tmp_path):
    prepare(tmp_path, "earlier")
    for name in ("oprofile-cpu9-sym.svg", "mine.svg"):
        (tmp_path / "t" / name).touch()
    (tmp_path / "wrstat.config").write_text("modules iostat\n")
    done = old(tmp_path, "wrstat-run", "t", "sh", "-c", "echo a; echo b >&2; exit 3", status=1)
    assert "iostat" in done.err and "status 3" in done.err
    assert charts(tmp_path / "t") == ["mine.svg"] and not os.listdir(tmp_path / "t/samples")
    assert (tmp_path / "t/wrstat.config").read_text() == "modules iostat\n"
    assert (tmp_path / "t/output").read_text() == "a\nb\n"
    assert (tmp_path / "t/cmd").read_text() == "sh -c 'echo a; echo b >&2; exit 3'\n"
    old(tmp_path, "wrstat-run", "t", "./absent", status=1)


def test_a_real_run_finds_the_workload(tmp_path, program):
    need_recording(tmp_path)
    shutil.copy(program, tmp_path / "spin me")
    old(tmp_path, "wrstat-run", "t", "./spin me")
    assert (tmp_path / "t/output").read_text() == "spun\n"
    assert re.fullmatch(r"\nreal\t\d+m\d+\.\d{3}s\nuser\t0m(?!0\.000).*s\nsys\t.*s\n",
                        (tmp_path / "t/time").read_text())
    assert os.listdir(tmp_path / "t/samples") == ["oprofile"]
    assert "spin_here" in [row["symbol"] for row in
                           tables("profile", tmp_path / "t/samples/oprofile")["profile"]]
    with open(tmp_path / "t/wrstat.config", "a") as config:
        config.write('oprofile_app_filter "spin me"\n')
    old(tmp_path, "wrstat-graph.py", "t")
    assert legend(tmp_path / "t/oprofile-app-filter-all-aggregate-sym.svg")[0].endswith("spin_here")
