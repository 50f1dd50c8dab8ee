"""What all the tests share: signals that arrive, and one headless Chromium."""

import signal

import pytest

from browser import Browser
from support import tool


def pytest_configure():
    """A job in the background or under nohup ignores these, and its children would inherit that."""
    for number in signal.SIGINT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    started = Browser(tool("chromium"), tmp_path_factory.mktemp("chromium"), width=1024)
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """Fails its test on a console message, or a request for anything but a page."""
    chromium.faults.clear()
    chromium.requests.clear()
    yield chromium
    assert not chromium.faults
    assert not [url for url in chromium.requests
                if not url.startswith(("about:", "data:", "blob:"))
                and not (url.startswith("file:") and url.split("#")[0].endswith(".html"))]
