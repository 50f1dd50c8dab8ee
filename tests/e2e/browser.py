"""A headless browser, through Selenium, with the few gestures that the page's tests need."""

import json
import os

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.firefox.service import Service as FirefoxService

TIMEOUT = 120
SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def chromium(program, driver):
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("--headless", "--disable-gpu", "--disable-background-networking",
                 "--disable-component-update", "--disable-dev-shm-usage",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1500,1100"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to run as root with one
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.ignore_local_proxy_environment_variables()
    return Chromium(webdriver.Chrome(options=options, service=ChromiumService(driver)))


def firefox(program, driver):
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.ignore_local_proxy_environment_variables()
    service = FirefoxService(driver, log_path=os.devnull)
    return Browser(webdriver.Firefox(options=options, service=service))


class Browser:
    """One tab. Each gesture returns once the page has drawn what follows from it."""

    def __init__(self, driver):
        self.driver = driver
        driver.set_script_timeout(TIMEOUT)
        self.resize()

    def close(self):
        self.driver.quit()

    def resize(self, width=1024, height=900):
        self.driver.set_window_size(width, height)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def settle(self):
        self.evaluate(SETTLED)

    def open(self, path, fragment=""):
        """Loads the page afresh, and waits until it is drawn."""
        self.driver.get("about:blank")
        self.driver.get(f"{path.as_uri()}#{fragment}")
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def texts(self, selector, member="textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".map(element => element.{member})")

    def text(self, selector):
        (found,) = self.texts(selector)
        return found

    def place(self, selector, across=0.5, down=None):
        """A point of an element: a part of its width, and pixels from its top or its middle."""
        left, top, width, height = self.evaluate(f"""(() => {{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            return [box.left, box.top, box.width, box.height];
        }})()""")
        return left + width * across, top + (height / 2 if down is None else down)

    def perform(self, actions):
        actions.perform()
        self.settle()

    def pointer(self, point, kind="mouse"):
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*map(round, point))
        return actions

    def hover(self, *where):
        self.perform(self.pointer(self.place(*where)))

    def click(self, *where, kind="mouse"):
        actions = self.pointer(self.place(*where), kind)
        actions.pointer_action.pointer_down().pointer_up()
        self.perform(actions)

    def tap(self, *where):
        self.click(*where, kind="touch")

    def drag(self, start, end, shift=False):
        if shift:
            ActionChains(self.driver).key_down(Keys.SHIFT).perform()
        actions = self.pointer(start)
        actions.pointer_action.pointer_down().move_to_location(*map(round, end)).pointer_up()
        self.perform(actions)
        if shift:
            ActionChains(self.driver).key_up(Keys.SHIFT).perform()

    def wheel(self, point, pixels):
        actions = ActionBuilder(self.driver)
        actions.wheel_action.scroll(*map(round, point), delta_y=pixels)
        self.perform(actions)

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, *keys):
        """Each is a character, or the name of a key: "enter", "arrow_down"."""
        self.type("".join(getattr(Keys, key.upper()) if key[1:] else key for key in keys))

    def type(self, text):
        self.perform(ActionChains(self.driver).send_keys(text))

    def screenshot(self, path):
        self.driver.save_screenshot(str(path))


class Chromium(Browser):
    """It can also be as narrow as a phone, and tells what the page has logged and asked for."""

    def resize(self, width=1024, height=900):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def faults(self):
        """Console messages and exceptions since the last call."""
        return self.driver.get_log("browser")

    def requests(self):
        """Every URL since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
