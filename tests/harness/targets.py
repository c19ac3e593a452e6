"""Running programs to attach to. Each can prove that it still works."""

import contextlib
import http.client
import re
import socket
import threading

from . import procfs
from .compiler import build
from .expect import expect_equal
from .paths import SAMPLES
from .process import PATIENCE, Process, wait_until


class Responder(Process):
    """programs/responder.c"""

    def __init__(self, *argv):
        super().__init__(*argv)
        self.requests = 0
        expect_equal(self.read_line(), "ready")
        self._wait_for_read()

    def check(self, times=1):
        for _ in range(times):
            self.requests += 1
            expect_equal(self.ask(), str(self.requests ** 2))
        self._wait_for_read()

    def _wait_for_read(self):
        """It answers from within a call, which a detach straight after would leave unfinished."""
        wait_until(lambda: procfs.state(procfs.live_thread(self.pid)) == "S", "it reads again")


def start_responder(*mode, command="gcc -O1 -pthread"):
    return Responder(build("responder.c", command), *mode)


class Storm(Process):
    """programs/storm.c, or another that talks as it does."""

    def __init__(self, kind, flags="", source="storm.c"):
        super().__init__(build(source, f"gcc -O1 -pthread {flags}".strip()), kind)
        with self.checked():
            pass

    @contextlib.contextmanager
    def checked(self):
        """Waits for one more round to succeed, and holds the program still meanwhile."""
        expect_equal(self.ask(), "held")
        yield
        self.tell()


def collatz_steps(term):
    steps = 0
    while term > 1:
        term = 3 * term + 1 if term % 2 else term // 2
        steps += 1
    return steps


class Client:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self._replies = self._socket.makefile()

    def check(self, number):
        self._socket.sendall(f"{number}\n".encode())
        expect_equal(self._replies.readline(), f"{collatz_steps(number)}\n")

    def check_many(self):
        for number in range(1, 30):
            self.check(number)

    def close(self):
        self._replies.close()
        self._socket.close()


class Server(Process):
    """samples/server.c"""

    def __init__(self):
        super().__init__(build(SAMPLES / "server.c", "gcc -O0 -pthread"))
        self.port = int(re.match(r"port (\d+)", self.read_line())[1])

    def connect(self):
        return Client(self.port)

    def check(self, number=27):
        with contextlib.closing(self.connect()) as client:
            client.check(number)


class UnderLoad:
    """For a server with `check`: clients that keep asking, and check each answer, until it ends."""

    def start_clients(self, rounds):
        self._faults = []
        for one_round in rounds:
            threading.Thread(target=self._keep_asking, args=(one_round,), daemon=True).start()

    def _keep_asking(self, one_round):
        try:
            while True:
                one_round()
        except (AssertionError, OSError, http.client.HTTPException) as fault:
            self._faults.append(fault)

    @contextlib.contextmanager
    def checked(self):
        self.check()
        expect_equal(self._faults, [])
        yield


class BusyServer(UnderLoad, Server):
    def __init__(self, clients=2):
        super().__init__()
        self.start_clients(self.connect().check_many for _ in range(clients))
