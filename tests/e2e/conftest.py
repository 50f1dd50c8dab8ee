"""What all the tests share: signals that arrive, and headless browsers."""

import fcntl
import signal
import subprocess
from contextlib import closing

import pytest

from support import tool


def pytest_configure():
    """A job in the background or under nohup ignores these, and its children would inherit that."""
    for number in signal.SIGINT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """What a live recording holds depends on the rest of the machine, so such a test has a second
    try. The summary lists each that needed it."""
    for item in items:
        if "real_perf" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """A recording of the whole machine would hold another test's programs, under the same names
    and at real-time priorities. So tests that record take turns."""
    with open(__file__) as turn:
        if "real_perf" in item.fixturenames:
            fcntl.flock(turn, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def real_perf(tmp_path_factory):
    trial = [tool("perf"), "record", "-a", "-B", "-e", "sched:sched_switch", "-o",
             tmp_path_factory.mktemp("trial") / "perf.data", "--", "true"]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs the right to record tracepoints, and a mounted tracefs")


def start_browser(name, driver):
    pytest.importorskip("selenium")
    import browser

    return closing(getattr(browser, name)(tool(name), tool(driver)))


@pytest.fixture(scope="session")
def chromium():
    with start_browser("chromium", "chromedriver") as started:
        yield started


@pytest.fixture
def firefox():
    with start_browser("firefox", "geckodriver") as started:
        yield started


@pytest.fixture
def browser(chromium):
    """Fails its test on a console message, or a request for anything but a page."""
    chromium.faults()
    chromium.requests()
    yield chromium
    chromium.resize()
    assert not chromium.faults()
    assert not [url for url in chromium.requests()
                if not url.startswith(("about:", "data:", "blob:"))
                and not (url.startswith("file:") and url.split("#")[0].endswith(".html"))]
