"""Headless Chromium, driven through its own DevTools pipe: no driver to install, and no port."""

import base64
import itertools
import json
import os
import shutil
import subprocess
import time

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # Containers seldom allow one, and only our own pages are opened.
    "--no-first-run",
    "--no-startup-window",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
BUTTONS = {"none": 0, "left": 1, "right": 2}
KEY_CODES = {"Backspace": 8, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowDown": 40}


class Browser:
    """One tab. `complaints` holds its scripts' uncaught errors."""

    def __init__(self, profile, width, height):
        piped = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self._process = subprocess.Popen(
            ["sh", "-c", piped, "sh", CHROMIUM, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "XDG_CONFIG_HOME": str(profile)},
        )
        self._ids, self._unread, self._session = itertools.count(1), b"", {}
        self.complaints = []
        self.call(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            if message.get("method") == "Runtime.exceptionThrown":
                self.complaints.append(message["params"]["exceptionDetails"])
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            piece = self._process.stdout.read1(1 << 20)
            assert piece, "Chromium has ended"
            self._unread += piece
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, url):
        self.call("Page.navigate", url=url)
        self.until(f"location.href == {json.dumps(url)} && document.readyState == 'complete'")

    def run(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def until(self, script, seconds=60):
        """The limit only turns a hang into a failure."""
        deadline = time.monotonic() + seconds
        while not (value := self.run(script)):
            assert time.monotonic() < deadline, (script, self.run("document.body.innerText"))
            time.sleep(0.02)
        return value

    def text(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).textContent")

    def mouse(self, kind, x, y, button="none", **params):
        buttons = 0 if kind == "Released" else BUTTONS[button]
        keys = {"type": f"mouse{kind}", "x": x, "y": y, "button": button, "buttons": buttons}
        self.call("Input.dispatchMouseEvent", **keys, **params)

    def drag(self, start, end, button="left", clicks=1):
        self.mouse("Pressed", *start, button, clickCount=clicks)
        if end != start:
            self.mouse("Moved", *end, button)
        self.mouse("Released", *end, button, clickCount=clicks)

    def click(self, selector, text=""):
        """Click, as a person would, on the first such element that has this text."""
        middle = self.until(f"""(() => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((candidate) => candidate.textContent.includes({json.dumps(text)}));
            found?.scrollIntoView({{block: "nearest"}});
            const box = found?.getBoundingClientRect();
            return box && [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        self.drag(middle, middle)

    def press(self, key):
        """A letter, or one of `KEY_CODES`."""
        keys = {"key": key, "code": f"Key{key.upper()}", "text": key}
        if key in KEY_CODES:
            text = "\r" if key == "Enter" else ""
            keys.update(code=key, text=text, windowsVirtualKeyCode=KEY_CODES[key])
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, **keys)

    def fill(self, selector, text):
        """Replace what is in a field, and press Enter."""
        self.click(selector)
        self.run("document.activeElement.select()")
        self.press("Backspace")
        self.call("Input.insertText", text=str(text))
        self.press("Enter")

    def hurry(self):
        """Pages opened from now on wait a fifth as long on their timers."""
        source = "{ const wait = setTimeout; setTimeout = (work, ms) => wait(work, ms / 5); }"
        self.call("Page.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=source)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def close(self):
        self._process.stdin.close()  # Chromium ends with its pipe.
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            self._process.stdout.close()
