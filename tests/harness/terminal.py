"""A command on a terminal of its own, to type at."""

import contextlib
import os
import pty
import select
import time

from .process import PATIENCE, at_end, decode

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Terminal:
    def __init__(self, *argv, env=None):
        self._unread = ""
        self.pid, self._fd = pty.fork()
        if not self.pid:
            try:
                os.execvpe(argv[0], argv, {**os.environ, "TERM": "xterm", **(env or {})})
            finally:
                os._exit(127)
        self._file = at_end.enter_context(open(self._fd, "rb", buffering=0))

    def type(self, keys):
        os.write(self._fd, keys.encode())

    def _is_readable_by(self, deadline):
        left = deadline - time.monotonic()
        return left > 0 and select.select([self._fd], [], [], left)[0]

    def wait(self):
        """Reads all that is left, and returns the status as waitpid gives it."""
        deadline = time.monotonic() + PATIENCE
        with contextlib.suppress(OSError):
            while self._is_readable_by(deadline) and os.read(self._fd, 4096):
                pass
        self._file.close()
        return os.waitpid(self.pid, 0)[1]

    def read_until(self, text):
        """Returns what was shown up to the end of `text`."""
        deadline = time.monotonic() + PATIENCE
        while text not in self._unread:
            assert self._is_readable_by(deadline), f"no {text!r} on the terminal: {self._unread!r}"
            try:
                self._unread += decode(os.read(self._fd, 4096))
            except OSError:
                raise AssertionError(f"no {text!r} before the end: {self._unread!r}") from None
        before, _, self._unread = self._unread.partition(text)
        return before + text
