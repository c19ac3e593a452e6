"""Drives headless browsers, as a user would with a pointer and keys."""

import base64
import json
import os
import socket
import subprocess
from pathlib import Path

from .process import Process, wait_until

# The keys that type nothing, with their codes for Chromium and for WebDriver.
KEYS = {"Backspace": (8, "\ue003"), "Tab": (9, "\ue004"), "Enter": (13, "\ue006"),
        "Shift": (16, "\ue008"), "ArrowLeft": (37, "\ue012"), "ArrowUp": (38, "\ue013"),
        "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}


def finder(selector, text):
    return (f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find((e) => e.textContent.includes({json.dumps(text)}))")


class Browser:
    """Shows one local file, with no network. Script errors and dialogs fail the test."""

    def texts(self, selector):
        """The text of each matching element that is displayed."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".filter((e) => e.checkVisibility()).map((e) => e.textContent)")

    def box(self, selector, text=""):
        """Scrolls to the first matching element that contains `text`, and says where it is.
        For a link that wraps, that is its first line."""
        # A browser scrolls to the caret in the frame after a key, which would undo our scrolling.
        return self.value(f"""(async () => {{
            for (const _ of [1, 2]) await new Promise((go) => window.requestAnimationFrame(go));
            const found = {finder(selector, text)};
            found.scrollIntoView({{block: "center"}});
            return found.getClientRects()[0].toJSON(); }})()""")

    def click(self, selector, text=""):
        box = self.box(selector, text)
        self.click_at(box["x"] + min(box["width"] / 2, 8), box["y"] + box["height"] / 2)

    def focus(self, selector, text=""):
        self.value(f"{finder(selector, text)}.focus()")

    def type(self, selector, text):
        """Replaces what a field holds."""
        self.value(f"(field => {{ field.focus(); field.select(); }})({finder(selector, '')})")
        for key in text or ["Backspace"]:
            self.press(key)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Chromium(Browser):
    """Driven through the DevTools protocol, over a pair of pipes."""

    def __init__(self, path, width=1280, height=900):
        self._number = 0
        self._session = None
        self._unread = b""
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
        self.resize(width, height)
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
        assert method != "Page.javascriptDialogOpening", details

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
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, (expression, answer["result"].get("description"))
        return answer["result"].get("value")

    def click_at(self, x, y):
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, clickCount=1,
                      button="none" if kind == "mouseMoved" else "left")

    def press(self, key, shift=False):
        text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
        for kind in ["keyDown", "keyUp"]:
            self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=8 * shift,
                      text=text if kind == "keyDown" else "",
                      windowsVirtualKeyCode=KEYS[key][0] if key in KEYS else 0)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer_dark(self):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "dark"}])

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self):
        self._child.stdin.close()
        self._child.wait()


class Firefox(Browser):
    """Driven through Marionette, on loopback. With no name service, it reaches nothing else."""

    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
                   "network.trr.mode": 5, "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False}

    def __init__(self, path, width=1280, height=900):
        profile = Path("browser").resolve()
        profile.mkdir()
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self._child = Process("firefox-esr", "--headless", "--marionette", "--no-remote",
                              "--remote-allow-system-access", "--profile", profile,
                              stdout="firefox.log", env={"HOME": str(profile)})
        note = profile / "MarionetteActivePort"
        port = wait_until(lambda: note.exists() and note.read_text(), "Firefox listens")
        self._stream = socket.create_connection(("127.0.0.1", int(port))).makefile("rwb")
        self._number = 0
        self._receive()
        self.call("WebDriver:NewSession", capabilities={})
        self.resize(width, height)
        self.open(path)

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        self._number += 1
        message = json.dumps([0, self._number, command, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, (command, parameters, error["message"])
        return result

    def _as_browser(self, script):
        self.call("Marionette:SetContext", value="chrome")
        result = self.call("WebDriver:ExecuteScript", script=script, args=[])["value"]
        self.call("Marionette:SetContext", value="content")
        return result

    def open(self, path):
        self.call("WebDriver:Navigate", url=Path(path).resolve().as_uri())

    def value(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def _act(self, kind, *actions):
        self.call("WebDriver:PerformActions",
                  actions=[{"type": kind, "id": kind, "actions": actions}])

    def click_at(self, x, y):
        self._act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)},
                  {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def press(self, key, shift=False):
        keys = [KEYS[name][1] if name in KEYS else name for name in ["Shift"] * shift + [key]]
        self._act("key", *({"type": "keyDown", "value": name} for name in keys),
                  *({"type": "keyUp", "value": name} for name in reversed(keys)))

    def resize(self, width, height):
        self.call("WebDriver:SetWindowRect", width=width, height=height)

    def prefer_dark(self):
        self._as_browser('Services.prefs.setIntPref("layout.css.prefers-color-scheme.'
                         'content-override", 0)')

    def screenshot(self, path):
        picture = self.call("WebDriver:TakeScreenshot", full=False)["value"]
        Path(path).write_bytes(base64.b64decode(picture))

    def close(self):
        errors = self._as_browser("""return Services.console.getMessageArray()
            .filter((m) => m.sourceName?.startsWith("file:") && !(m.flags & m.warningFlag))
            .map(String)""")
        self.call("Marionette:Quit", flags=["eForceQuit"])
        self._child.wait()
        assert not errors, errors
