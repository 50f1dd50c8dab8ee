"""perfmap's pages, read in headless Chromium."""

import csv
import io

import pytest
from old_tools import PAGE_VIEWS, SWITCH, old, play_case, write_cdict
from support import FIXTURES, SHARED

# The cases have perfwhiz's labels for Intel's exits, and the page has the kernel's.
KERNEL_NAMES = {
    "Exception or NMI": "EXCEPTION_NMI", "External Interrupt": "EXTERNAL_INTERRUPT",
    "Interrupt Window": "INTERRUPT_WINDOW", "I/O Instruction": "IO_INSTRUCTION",
    "RDMSR": "MSR_READ", "WRMSR": "MSR_WRITE", "PAUSE": "PAUSE_INSTRUCTION",
    "APIC Access": "APIC_ACCESS", "EPT violation": "EPT_VIOLATION",
    "EPT misconfiguration": "EPT_MISCONFIG", "VMX preemption timer expired": "PREEMPTION_TIMER",
    "CR Access": "CR_ACCESS",
}
CASES = {case.name: case for root in (SHARED / "compat/cases", FIXTURES / "compat")
         for case in sorted(root.glob("perfwhiz/*")) if any(case.rglob("*.info"))}


def shown(browser, page, view, table):
    """The rows of a tab's tables as they stand on the screen, without thousands commas."""
    browser.open(page, f"view={view}")
    return browser.evaluate(f"""[...document.querySelectorAll('[data-table^={table}]')]
        .flatMap(box => {{
            const more = () => [...box.parentElement.querySelectorAll("footer button")].pop();
            while (more()) more().click();
            return [...box.querySelectorAll("tbody tr")].map(line => Object.fromEntries(
                [...line.cells].map(cell => [cell.dataset.column,
                    cell.matches(".text") ? cell.textContent
                                          : cell.textContent.replace(/,/g, "")])));
        }})""")


def exits_shown(browser, page):
    return [{"task": row["task"], "reason": reason, "count": count}
            for row in shown(browser, page, "exits", "exit_counts") if row["task"] != "all tasks"
            for reason, count in row.items() if reason not in ("task", "total") and count != "0"]


def heading(browser):
    return browser.text("h1"), browser.texts(".tile dd")[0]


def in_order(rows):
    return sorted(sorted(row.items()) for row in rows)


@pytest.mark.parametrize("name", CASES)
def test_a_page_shows_the_numbers_of_its_case(browser, name, tmp_path):
    work, wanted = play_case(CASES[name], tmp_path)
    views = [(path, ending) for ending in PAGE_VIEWS for path in wanted.rglob(f"*{ending}")]
    assert views
    for path, ending in views:
        page = work / (str(path.relative_to(wanted)).removesuffix(ending) + ".html")
        rows = list(csv.DictReader(io.StringIO(path.read_text())))
        if ending == ".info":
            facts = dict(line.split(" ", 1) for line in path.read_text().splitlines())
            browser.open(page)
            assert heading(browser) == (facts["label"], facts["window_ms"] + " ms"), path
        elif ending == ".exits.csv":
            for row in rows:
                row["reason"] = KERNEL_NAMES.get(row["reason"], row["reason"])
            assert in_order(exits_shown(browser, page)) == in_order(rows), path
            assert ("KVM exits" in browser.texts("nav a")) == bool(rows)
        else:
            view, table = {".tasks.csv": ("usage", "usage"), ".points.csv": ("points", "points"),
                           ".coremap.csv": ("places", "core_map")}[ending]
            assert in_order(shown(browser, page, view, table)) == in_order(rows), path


def test_a_pinned_vcpu_is_shown_as_busy_and_its_exits_have_names(browser, tmp_path):
    codes = [62, 1024, 12, 12, 777777]
    write_cdict(tmp_path / "a.cdict", [("kvm_exit", 3, 500_000 * i, 9, "vcpu", 5, None, code)
                                       for i, code in enumerate(codes)])
    old(tmp_path, "perfmap", "--headless", "-t", "v", "a")
    page = tmp_path / "a-charts_v.html"
    assert shown(browser, page, "usage", "usage") == [
        {"task": "vcpu", "cpu_percent": "100.0", "switches": "1"}]
    assert heading(browser) == ("a", "2,000 ms")
    assert shown(browser, page, "exits", "exit_counts") == [
        {"task": "vcpu", "total": "5", "HLT": "2", "PML_FULL": "1", "npf": "1", "777777": "1"}]
    assert browser.texts("th") == ["task", "total", "HLT", "PML_FULL", "npf", "777777"]


def test_names_stay_text_and_a_prefix_keeps_the_full_names(browser, tmp_path):
    name = "</script><img src=x>"
    for run in ("run", "run-b"):
        write_cdict(tmp_path / f"{run}.cdict",
                    [(SWITCH, 70, usecs, 7, name, 250, 0, "idle") for usecs in (0, 1000)])
    old(tmp_path, "perfmap", "--headless", "-t", "*</s", "run", "run-b")
    page = tmp_path / "run-diff-charts_<_s.html"
    assert shown(browser, page, "usage", "usage") == [
        {"task": f"{name}.{run}", "cpu_percent": "50.0", "switches": "2"}
        for run in ("run", "run-b")]
    assert {row["cpu"] for row in shown(browser, page, "places", "core_map")} == {"70", "all"}
    assert not browser.texts("img")


def test_a_long_series_is_cut_and_says_so(browser, tmp_path):
    write_cdict(tmp_path / "a.cdict",
                [(SWITCH, 40, 10 * i, 7, "a", i % 9, 0, "idle") for i in range(50_001)])
    assert "first 50,000" in old(tmp_path, "perfmap", "--headless", "--heatmaps", "-t7", "a").err
    browser.open(tmp_path / "a-heatmaps_7.html")
    assert "first 50,000" in browser.text(".warnings")
    assert browser.texts("h2")[:2] == ["Core locality", "7: runs and sleeps"]
    assert "20 of 50,000 rows" in browser.text("main")


def test_a_file_of_the_old_format_has_its_run_time(browser, tmp_path):
    old(tmp_path, "perfmap", "--convert", "new", FIXTURES / "cdict/old.cdict")
    for label, file in (("old", FIXTURES / "cdict/old.cdict"), ("new", "new")):
        old(tmp_path, "perfmap", "--headless", "-t*", "--label", label, "--output-dir=.", file)
    rows = shown(browser, tmp_path / "old-charts.html", "usage", "usage")
    assert rows == shown(browser, tmp_path / "new-charts.html", "usage", "usage")
    assert max(float(row["cpu_percent"]) for row in rows) > 10
