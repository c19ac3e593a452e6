"""Sets up xdist's workers, hands them their tests, and ends them."""

import contextlib
import os
import shutil
import signal
import sys

import pytest
from xdist.scheduler import LoadScheduling

from harness import process, procfs
from harness.paths import BUILD


class OneAtATime(LoadScheduling):
    """Gives the next test to the worker that is free.

    xdist would send hundreds at once, and one worker might end with all the long ones.
    """

    def _send_tests(self, node, num):
        # A worker starts a test only when it knows the one after.
        if (room := 2 - len(self.node2pending[node])) > 0:
            super()._send_tests(node, min(num, room))


def pytest_xdist_make_scheduler(config, log):
    return OneAtATime(config, log)


def is_worker():
    return "PYTEST_XDIST_WORKER" in os.environ


def prefer_this_python():
    """Has `python3`, which `ptr-trace script` runs, be this interpreter and no slow shim."""
    found = shutil.which("python3")
    if not found or os.path.samefile(found, sys.executable):
        return
    link = BUILD / "test-python" / "python3"
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(sys.executable)
    # A board's compilers must stay first.
    folders = os.get_exec_path()
    place = next(index for index, folder in enumerate(folders)
                 if shutil.which("python3", path=folder or "."))
    os.environ["PATH"] = os.pathsep.join([*folders[:place], str(link.parent), *folders[place:]])


def pytest_configure():
    if not __debug__:
        raise pytest.UsageError("the tests need Python's assertions; unset PYTHONOPTIMIZE")
    process.adopt_orphans()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.default_int_handler)
    if is_worker():
        # No terminal, and a process group that holds nothing but this worker and its test.
        os.setsid()
        prefer_this_python()


def pytest_keyboard_interrupt(excinfo):
    """The terminal does not reach the workers. Interrupted, they clean up after their tests."""
    if excinfo.type is KeyboardInterrupt and not is_worker():
        for pid in procfs.descendants(os.getpid()):
            if procfs.status(pid).get("PPid") == str(os.getpid()):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)


def pytest_unconfigure():
    """Ends what a worker that died has left."""
    process.end_descendants()
