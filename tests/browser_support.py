"""Headless Chromium, driven through the DevTools protocol on a pipe."""

import json
import os
import select
import subprocess

from support import need

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
_PATIENCE = 120
_HELPERS = """
var all = (selector, root = document) => [...root.querySelectorAll(selector)];
var box = element => element.getBoundingClientRect();
var isShown = element => element.checkVisibility() && box(element).width > 0;
"""


class Browser:
    def __init__(self, profile):
        need("chromium")
        flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        start = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *flags]
        self._process = subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._received, self._session = b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        self.send("Page.enable")

    def close(self):
        """Chromium ends when its pipe does."""
        self._process.communicate(timeout=_PATIENCE)

    def send(self, method, **params):
        self._post(method, params)
        answer = self._wait_for("id", 1)
        assert "result" in answer, answer
        return answer["result"]

    def _post(self, method, params):
        self._process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self._session}).encode())
        self._process.stdin.write(b"\0")

    def _wait_for(self, key, value):
        while True:
            while b"\0" not in self._received:
                assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium does not answer"
                more = self._process.stdout.read(1 << 20)
                assert more, "Chromium has ended"
                self._received += more
            message, _, self._received = self._received.partition(b"\0")
            if (parsed := json.loads(message)).get(key) == value:
                return parsed

    def open(self, path, width=1200):
        self.resize(width)
        self.send("Emulation.setEmulatedMedia", media="screen")
        self.send("Page.navigate", url=path.as_uri())
        self._wait_for("method", "Page.loadEventFired")
        self.value(_HELPERS)

    def resize(self, width):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=700, deviceScaleFactor=1, mobile=False)

    def value(self, script):
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, element):
        """`element` is a script that gives it."""
        place = f"{{ const e = {element}; e.scrollIntoView({{block: 'center'}}); [box(e).left + 14, box(e).top + 12] }}"
        x, y = self.value(place)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def copied(self, element):
        """What a click on the element, a copy and a paste give."""
        self.click(element)
        self.send("Input.dispatchKeyEvent", type="keyDown", commands=["copy"])
        self.value("var area = document.body.appendChild(document.createElement('textarea')); area.focus()")
        self.send("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
        return self.value("area.remove(); area.value")
