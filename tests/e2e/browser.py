"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import subprocess

TIMEOUT = 120
SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    """One tab. `faults` collects console messages and exceptions, and `requests` every URL."""

    def __init__(self, program, folder, width=1280, height=900):
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={folder}/profile",
                 "--disable-gpu", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-dev-shm-usage",
                 "--host-resolver-rules=MAP * ~NOTFOUND"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium refuses to run as root with one
        # It reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=their_input, stdout=their_output, stderr=subprocess.DEVNULL)
        os.close(their_input)
        os.close(their_output)
        self.unread, self.last_id, self.session = b"", 0, None
        self.faults, self.requests, self.events = [], [], []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target,
                                 flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        os.close(self.output)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.input)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.input], [], [], TIMEOUT)[0], "Chromium does not answer"
            chunk = os.read(self.input, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.faults.append(details)
        elif method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        self.events.append(method)
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params}
        if self.session:
            request["sessionId"] = self.session
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, (expression, reply["exceptionDetails"])
        return reply["result"].get("value")

    def settle(self):
        self.evaluate(SETTLED)

    def resize(self, width, height):
        self.width = width
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def load(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def open(self, path, fragment=""):
        """Loads the page afresh, and waits until it is drawn."""
        self.load("about:blank")
        self.load(f"{path.as_uri()}#{fragment}")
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

    def mouse(self, kind, point, **details):
        self.call("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **details)
        self.settle()

    def hover(self, *where):
        self.mouse("mouseMoved", self.place(*where))

    def drag(self, start, end, modifiers=0):
        self.mouse("mousePressed", start, button="left", clickCount=1, modifiers=modifiers)
        if end != start:
            self.mouse("mouseMoved", end, button="left", buttons=1, modifiers=modifiers)
        self.mouse("mouseReleased", end, button="left", clickCount=1, modifiers=modifiers)

    def click(self, *where):
        point = self.place(*where)
        self.drag(point, point)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.settle()

    def type(self, text):
        self.call("Input.insertText", text=text)
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
