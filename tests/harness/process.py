"""Starts commands, talks to them, and ends whatever they leave behind."""

import contextlib
import ctypes
import dataclasses
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from . import procfs

IS_EMULATED = "EMULATED" in os.environ
PATIENCE = 180 if IS_EMULATED else 60
PR_SET_CHILD_SUBREAPER = 36
PR_SET_PTRACER = 0x59616D61

_libc = ctypes.CDLL(None)

# The commands that the current test has started, for the report of a failure.
history = []
# What to release after the current test, once its processes have ended: threads and bare
# descriptors would otherwise stay for the next test.
at_end = contextlib.ExitStack()


def lasting(count):
    """For work that is there to take time, of which an emulated processor needs less."""
    return count // 20 if IS_EMULATED else count


def decode(data):
    return data.decode(errors="surrogateescape")


def shell_status(returncode):
    return returncode if returncode >= 0 else 128 - returncode


def wait_until(condition, what):
    """Polls `condition`, and returns its first true value."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.0005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return value


def wait_until_asleep(pid):
    wait_until(lambda: procfs.system_call(procfs.live_thread(pid)) is not None, f"{pid} sleeps")


@dataclasses.dataclass
class Result:
    argv: list
    status: int  # As a shell gives it: 128+N after signal N.
    out: str
    err: str

    def describe(self):
        return f"$ {shlex.join(self.argv)}  # status {self.status}\n{self.err[-1500:]}"


def run(*argv, stdin="", env=None, status=None, cwd=None):
    """Runs a command until its output closes. `status`, if given, is the one it must end with."""
    argv = [str(word) for word in argv]
    result = Result(argv, None, "", "")
    history.append(result)
    done = subprocess.run(argv, input=stdin.encode(), capture_output=True, cwd=cwd,
                          env={**os.environ, **(env or {})})
    result.status = shell_status(done.returncode)
    result.out, result.err = decode(done.stdout), decode(done.stderr)
    assert status in (None, result.status), f"status {result.status}, expected {status}"
    return result


def output_of(*argv, **options):
    return run(*argv, status=0, **options).out


class Process:
    """A command in the background. Its standard output is a pipe, unless `stdout` names a file."""

    def __init__(self, *argv, stdout=None, env=None):
        self.argv = [str(word) for word in argv]
        self._errors = tempfile.TemporaryFile("a+b")
        self._unread = b""
        parent = os.getpid()
        with open(stdout, "wb") if stdout else contextlib.nullcontext(subprocess.PIPE) as output:
            self._child = subprocess.Popen(
                self.argv, bufsize=0, stdin=subprocess.PIPE, stdout=output, stderr=self._errors,
                env={**os.environ, **(env or {})},
                # Where Yama is on, this lets a tracer that the same test starts attach.
                preexec_fn=lambda: _libc.prctl(PR_SET_PTRACER, ctypes.c_ulong(parent), 0, 0, 0))
        self.pid = self._child.pid
        self.stdin, self.stdout = self._child.stdin, self._child.stdout
        history.append(self)

    @property
    def err(self):
        return decode(os.pread(self._errors.fileno(), 1 << 20, 0))

    @property
    def status(self):
        """None while the command runs."""
        return None if self._child.poll() is None else shell_status(self._child.returncode)

    def describe(self):
        state = "running" if self.status is None else f"status {self.status}"
        return f"$ {shlex.join(self.argv)} &  # pid {self.pid}, {state}\n{self.err[-1500:]}"

    def read_line(self):
        while b"\n" not in self._unread:
            readable, _, _ = select.select([self.stdout], [], [], PATIENCE)
            assert readable, f"no line from {self.argv[0]}"
            data = self.stdout.read(65536)
            assert data, f"the output of {self.argv[0]} has ended"
            self._unread += data
        line, self._unread = self._unread.split(b"\n", 1)
        return decode(line)

    def tell(self, line=""):
        self.stdin.write(f"{line}\n".encode())

    def ask(self, line=""):
        self.tell(line)
        return self.read_line()

    def signal(self, number):
        self._child.send_signal(number)

    def wait(self):
        wait_until(lambda: self.status is not None, f"{self.argv[0]} ({self.pid}) ends")
        return self.status

    def finish(self):
        """Closes the command's input and waits for its end. Returns the output not yet read."""
        self.stdin.close()
        rest = self._unread + (self.stdout.read() if self.stdout else b"")
        return Result(self.argv, self.wait(), decode(rest), self.err)

    def close(self):
        """Frees the descriptors of a command that has ended."""
        history.remove(self)
        for stream in filter(None, [self.stdin, self.stdout, self._errors]):
            stream.close()


def forgo_quarantine():
    """For a test that measures memory. ASan holds on to what is freed, to catch its use, and
    then keeps its pages for blocks of the same size."""
    os.environ["ASAN_OPTIONS"] += ":quarantine_size_mb=0:allocator_release_to_os_interval_ms=0"


def adopt_orphans():
    """Keeps every process that this one starts among its descendants, daemons included."""
    _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def has_children():
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def end_descendants():
    while has_children() and (family := procfs.descendants(os.getpid())):
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()


@contextlib.contextmanager
def scratch_folder():
    """Works in a new folder. Afterwards removes it, and ends every process that is left."""
    adopt_orphans()
    before = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="ptr-trace-test.") as folder:
        os.chdir(folder)
        try:
            yield Path(folder)
        finally:
            end_descendants()
            os.chdir(before)
