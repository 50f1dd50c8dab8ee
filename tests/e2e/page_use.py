"""Reads what the page shows in a browser."""

from urllib.parse import parse_qsl

GUTTER = 104
AXIS = 26
FIRST_LANE = AXIS + 14  # its middle, in pixels from the top of the timeline


def pause(browser, milliseconds):
    browser.evaluate(f"new Promise(done => setTimeout(done, {milliseconds}))")


def address(browser):
    """The fragment, once the page has had time to write it."""
    pause(browser, 200)
    return dict(parse_qsl(browser.evaluate("location.hash.slice(1)")))


def column(browser, table, name, member="textContent"):
    return browser.texts(f'[data-table="{table}"] td[data-column="{name}"]', member)


def tip(browser):
    """The tooltip's title, and its facts by their labels."""
    assert browser.texts(".tooltip", "hidden") == [False]
    return (browser.text(".tooltip strong"),
            dict(zip(browser.texts(".tooltip dt"), browser.texts(".tooltip dd"))))


def lanes(browser):
    return browser.texts('.chip[aria-pressed="true"]')


def tile(browser, label):
    return dict(zip(browser.texts(".tile dt"), browser.texts(".tile dt + dd")))[label]


def clock(time_ns):
    return "%d.%09d" % divmod(time_ns, 10**9)


def click_link(browser, words):
    browser.evaluate(f"""[...document.querySelectorAll("main a")]
        .find(link => link.textContent.startsWith({words!r})).id = "wanted" """)
    browser.click("#wanted")


def download(browser, button):
    return browser.evaluate(f"""new Promise(done => {{
        HTMLAnchorElement.prototype.click = () => {{}};
        URL.createObjectURL = file => done(file.text());
        document.getElementById("{button}").click();
    }})""")


def visit_every_view(browser, page):
    """Returns the views' names. Each draws something, and fits the width."""
    browser.open(page)
    views = [name.removeprefix("tab-") for name in browser.texts("nav a", "id")]
    for view in views:
        browser.evaluate(f"document.getElementById('tab-{view}').click()")
        browser.settle()
        assert browser.texts("main", "dataset.view") == [view]
        assert browser.texts("main .card")
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        assert browser.evaluate("""[...document.querySelectorAll("canvas")].every(canvas =>
            canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
                .some(Boolean))"""), view
        assert not browser.evaluate(r"/\bNaN\b|undefined|\[object|\bnull\b/"
                                    ".exec(document.body.innerText)?.[0]"), view
    return views
