"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import subprocess
from pathlib import Path

from .process import wait_until


class Browser:
    """Shows one local file, with no network. Script errors and dialogs fail the next call."""

    def __init__(self, path, width=1280, height=900):
        self._number = 0
        self._session = None
        self._unread = b""
        self.prompt_answer = None
        self._child = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             "--headless", *(["--no-sandbox"] if os.geteuid() == 0 else []), "--disable-gpu",
             "--disable-dev-shm-usage", "--no-first-run", "--disable-component-update",
             "--disable-sync", "--disable-quic",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--no-proxy-server", f"--user-data-dir={Path('browser').resolve()}",
             "--remote-debugging-pipe"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target,
                                  flatten=True)["sessionId"]
        for domain in ["Page", "Runtime", "Log"]:
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.open(path)

    def _send(self, method, parameters):
        self._number += 1
        message = {"id": self._number, "method": method, "params": parameters}
        if self._session:
            message["sessionId"] = self._session
        self._child.stdin.write(json.dumps(message).encode() + b"\0")
        return self._number

    def _receive(self):
        while b"\0" not in self._unread:
            data = os.read(self._child.stdout.fileno(), 1 << 20)
            assert data, "Chromium has ended"
            self._unread += data
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def _take_event(self, method, details):
        assert method != "Runtime.exceptionThrown", details
        assert method != "Log.entryAdded" or details["entry"]["level"] != "error", details
        if method == "Page.javascriptDialogOpening":
            assert details["type"] == "prompt" and self.prompt_answer is not None, details
            self._send("Page.handleJavaScriptDialog",
                       {"accept": True, "promptText": self.prompt_answer})

    def call(self, method, **parameters):
        number = self._send(method, parameters)
        while (message := self._receive()).get("id") != number:
            self._take_event(message.get("method"), message.get("params"))
        assert "error" not in message, message
        return message["result"]

    def open(self, path):
        url = Path(path).resolve().as_uri()
        self.call("Page.navigate", url=url)
        wait_until(lambda: self.value("document.readyState + location.href") == "complete" + url,
                   f"{path} has loaded")

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, (expression, answer["result"].get("description"))
        return answer["result"].get("value")

    def texts(self, selector):
        """The text of each matching element that is displayed."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".filter((e) => e.checkVisibility()).map((e) => e.textContent)")

    def box(self, selector, text=""):
        """Scrolls to the first matching element that contains `text`, and says where it is."""
        return self.value(f"""(() => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((e) => e.textContent.includes({json.dumps(text)}));
            found.scrollIntoView({{block: "center"}});
            return found.getBoundingClientRect().toJSON(); }})()""")

    def click_at(self, x, y):
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, clickCount=1,
                      button="none" if kind == "mouseMoved" else "left")

    def click(self, selector, text=""):
        box = self.box(selector, text)
        self.click_at(box["x"] + min(box["width"] / 2, 8), box["y"] + box["height"] / 2)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.stdin.close()
        self._child.wait()
