"""One headless Chromium for all the tests of pages."""

import pytest

from browser import Browser
from support import tool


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
