"""A command of ptr-trace's on a screen in tmux."""

import re
import shlex
import tempfile
from pathlib import Path

from .expect import expect_equal
from .process import output_of, wait_until


class Screen:
    def __init__(self, tracer, words, first_text, locale="C.UTF-8"):
        # A server ends with its session, some time after the command, so each screen has its own.
        self.socket = Path(tempfile.mkdtemp(dir=".")).name + "/tmux"
        Path("status").unlink(missing_ok=True)
        command = f"LC_ALL={locale} {shlex.join(map(str, tracer.command))} {words}"
        self.tmux("new-session", "-d", "-x", "90", "-y", "30", f"{command}; echo $? > status")
        self.wait_for(first_text)

    def tmux(self, *words):
        return output_of("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words)

    def lines(self):
        return self.tmux("capture-pane", "-p").splitlines()

    def wait_for(self, text, line=None, regex=False):
        """Returns the screen once it has `text`, and has stopped changing."""
        def settled():
            lines = self.lines()
            found = re.search(text if regex else re.escape(text),
                              "\n".join(lines) if line is None else lines[line])
            return found and lines == self.lines() and lines
        try:
            return wait_until(settled, f"the screen shows {text!r}")
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.lines()])) from None

    def press(self, keys, status):
        """Presses the keys, and returns the rows once the status line has `status`."""
        self.tmux("send-keys", *keys.split())
        return [line for line in self.wait_for(status, -1)[1:-1] if line]

    def quit(self):
        self.tmux("send-keys", "q")
        wait_until(lambda: Path("status").exists() and Path("status").read_text(), "it ends")
        expect_equal(Path("status").read_text(), "0\n")
