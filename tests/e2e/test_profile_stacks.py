"""Stacks in and out of `profile`: folded input, call trees, flame graphs and pprof."""

import gzip
import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import LATE_AUDIO, anomalies, by, pick, run, tables, tool
from test_profile import CPU_CLOCK, TWO_EVENTS, folded, rows, svg_texts

STACKS = (b"main;parse;alloc 30\nmain;run;step;alloc 10\nmain;run;step 50\nmain;run 5\n"
          b"main;run;run;alloc 5\n")


def as_folded(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks).encode()


@pytest.mark.parametrize("content", [
    b"app;main;work 30\napp;main 5\n",
    "# saved\r\n\r\napp;main;work\t30 \r\napp;main 5".encode("utf-8-sig"),
    "app;main;work 29.6\napp;main 5\napp;none 0\n".encode("utf-16")])
def test_folded_stacks_are_read(content):
    found = tables("profile", "-", "--strict", input=content)
    assert pick(found["profile"][0], "symbol", "samples", "time_ns") == ("work", 30, None)
    assert found["totals"][0]["samples"] == 35
    assert pick(tables("info", "-", input=content)["trace"][0], "format", "events") == (
        "folded", 35)


def test_a_folded_line_without_a_count_is_damage():
    content = b"a;b 1\na;c\na;d -3\na;e 2\na;f 1\n"
    assert anomalies("-", input=content)["bad_line"] == 2
    assert folded("-", input=content) == {"a;b": 1, "a;e": 2, "a;f": 1}


def test_the_marks_of_flame_graph_tools_are_understood():
    found = rows("-", input=b"java;Foo.run(int, long)_[j];[libc.so.6];read_[k] 3\n")
    assert {pick(row, "binary", "symbol") for row in found} == {
        (None, "java"), (None, "Foo.run(int, long)"), ("[libc.so.6]", None),
        ("[kernel.kallsyms]", "read")}


def test_a_stack_past_the_limit_keeps_its_leaf():
    done = run("profile", "-", "--format", "folded", input=b"caller;" * 20000 + b"leaf 1\n")
    assert done.out == "caller;" * 16383 + "leaf 1\n" and "cut at 16,384 frames" in done.err


def test_our_folded_output_reads_back():
    stacks = folded(*CPU_CLOCK)
    assert folded("-", input=as_folded(stacks.items())) == stacks


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_of_frames_loses_and_confuses_no_stack(seed):
    chance = random.Random(seed)
    stacks = [(";".join(chance.choices("abc", k=chance.randint(1, 9))), chance.randint(1, 99))
              for _ in range(3000)]
    whole, inverted, callees = Counter(), Counter(), Counter()
    for stack, count in stacks:
        whole[stack] += count
        inverted[stack[::-1]] += count
        if "b" in stack:
            callees[stack[stack.index("b"):]] += count
    assert folded("-", input=as_folded(stacks)) == whole
    assert folded("-", "--invert", input=as_folded(stacks)) == inverted
    calls = tables("profile", "-", "--callees", "b", input=as_folded(stacks))["calls"]
    paths = {}
    for row in calls:
        paths[row["id"]] = paths.get(row["parent"], ()) + (row["symbol"],)
    assert {";".join(paths[row["id"]]): row["self_samples"]
            for row in calls if row["self_samples"]} == callees


def calls(*args):
    return [pick(row, "depth", "symbol", "samples")
            for row in tables("profile", "-", *args, input=STACKS)["calls"]]


def test_callers_and_callees_count_a_stack_once():
    assert calls("--callers", "alloc") == [
        (0, "alloc", 45), (1, "parse", 30), (2, "main", 30), (1, "step", 10), (2, "run", 10),
        (3, "main", 10), (1, "run", 5), (2, "run", 5), (3, "main", 5)]
    assert calls("--callees", "run") == [
        (0, "run", 70), (1, "step", 60), (2, "alloc", 10), (1, "run", 5), (2, "alloc", 5)]


def test_text_draws_the_heaviest_part_of_a_tree():
    lines = run("profile", "-", "--callers", "alloc", "--top", 5, input=STACKS).out.splitlines()
    start = lines[3].index("symbol")
    assert [line[start:] for line in lines[4:9]] == [
        "alloc", "├ parse", "│ main", "└ step", "  run"]
    assert "Left out: 4 lighter frames" in lines[10]


def test_a_part_of_a_name_is_answered_with_the_whole():
    assert "whole name: hot_sixty" in run("profile", *CPU_CLOCK, "--callers", "sixty", status=1).err
    assert "only one" in run("profile", *CPU_CLOCK, "--callers", "a", "--invert", status=2).err


def test_a_long_stack_keeps_its_leaf_in_text():
    shown = run("profile", *CPU_CLOCK, "--table", "stacks", env={"COLUMNS": "70"}).out
    assert re.search(r"…;\S*parse_request;hot_sixty +1,076", shown)
    assert max(map(len, shown.splitlines()[2:])) <= 70


def heights(*args, **options):
    """Where each frame of a flame graph is, by its tooltip."""
    chart = ElementTree.fromstring(run("profile", *args, "--format", "svg", **options).out)
    return {box[0].text: float(box.get("y")) for box in chart.iter()
            if box.tag.endswith("rect") and len(box)}


def test_an_inverted_flame_graph_hangs_from_its_leaves():
    found = heights("-", "--invert", input=STACKS)
    assert found["all: 100 (100.00%)"] < found["alloc: 45 (45.00%)"] < found["parse: 30 (30.00%)"]


def test_frames_too_narrow_to_draw_still_count():
    stacks = [("main;big", 80000), *((f"main;many;f{index}", 1) for index in range(20000))]
    assert "many: 20,000 (20.00%)" in svg_texts("-", input=as_folded(stacks))


def decode_pprof(path):
    """A profile as protoc reads it by pprof's own schema: lists of values by field."""
    schema = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
    if not schema.exists():
        pytest.skip("needs pprof's profile.proto")
    text = subprocess.run([tool("protoc"), "--decode=perftools.profiles.Profile", "-I",
                           schema.parent, schema], input=gzip.decompress(path.read_bytes()),
                          check=True, stdout=subprocess.PIPE).stdout.decode()
    nest = [{}]
    for line in map(str.strip, text.splitlines()):
        assert not line[0].isdigit(), "a field that the schema lacks"
        if line == "}":
            nest.pop()
        elif line.endswith("{"):
            nest[-1].setdefault(line[:-2], []).append(message := {})
            nest.append(message)
        else:
            field, value = line.split(": ", 1)
            nest[-1].setdefault(field, []).append(
                value[1:-1] if value[0] == '"' else value == "true" or int(value))
    return nest[0]


def pprof_stacks(profile, kind):
    """The value of one sample type for each stack, which is (thread, function, line, ...)."""
    def text(message, field):
        return profile["string_table"][message.get(field, [0])[0]]

    column = [text(each, "type") for each in profile["sample_type"]].index(kind)
    functions, mappings, locations = ({each["id"][0]: each for each in profile[name]}
                                      for name in ("function", "mapping", "location"))

    def frames(location):
        assert "mapping_id" not in location or location["mapping_id"][0] in mappings
        return [(text(functions[line["function_id"][0]], "name"), line.get("line", [0])[0])
                for line in location.get("line", [])] or [("?", 0)]

    found = Counter()
    for sample in profile["sample"]:
        thread = [text(label, "str") for label in sample["label"] if text(label, "key") == "thread"]
        stack = [frame for id in sample["location_id"] for frame in frames(locations[id])]
        found[(*thread, *reversed(stack))] += sample["value"][column]
    return +found


def test_pprof_has_the_stacks_of_the_profile(tmp_path):
    run("export", *CPU_CLOCK, "--as", "pprof", "-o", tmp_path / "out")
    profile = decode_pprof(tmp_path / "out")
    ours, theirs = Counter(), Counter()
    for stack, count in folded(*CPU_CLOCK, "--inline").items():
        ours[re.sub(r";\[[^;]*\]", ";?", stack)] += count
    for (thread, *frames), count in pprof_stacks(profile, "cpu-clock_samples").items():
        theirs[";".join([thread, *(name for name, _ in frames)])] += count
    assert theirs == ours
    assert sum(pprof_stacks(profile, "cpu-clock").values()) == 7056 * 1001001
    assert profile["string_table"][0] == "" and "nanoseconds" in profile["string_table"]


def test_pprof_keeps_events_apart(tmp_path):
    run("export", TWO_EVENTS, "--as", "pprof", "-o", tmp_path / "out")
    profile = decode_pprof(tmp_path / "out")
    totals = by("event", tables("profile", TWO_EVENTS)["totals"])
    for event in ("cycles", "instructions"):
        assert sum(pprof_stacks(profile, event).values()) == totals[event]["period"]


def test_a_trace_without_samples_gives_no_pprof(tmp_path):
    assert "perf record" in run("export", LATE_AUDIO, "--as", "pprof", "-o", tmp_path / "out",
                                status=1).err
    assert not (tmp_path / "out").exists()
