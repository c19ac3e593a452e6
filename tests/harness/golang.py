"""A Go server under load."""

import contextlib
import http.client
import threading

from .compiler import build
from .expect import expect_equal
from .process import PATIENCE, Process


class BusyGoServer(Process):
    """programs/web.go, with clients that keep asking, and check each answer, until it ends."""

    def __init__(self, clients=2):
        super().__init__(build("web.go", "go build"))
        self.port = int(self.read_line())
        self._faults = []
        for _ in range(clients):
            threading.Thread(target=self._keep_asking, daemon=True).start()

    def check(self, numbers=(10,)):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port,
                                                           PATIENCE)) as connection:
            for number in numbers:
                connection.request("GET", f"/{number}")
                expect_equal(int(connection.getresponse().read()), number * (number + 1) // 2)

    def _keep_asking(self):
        try:
            while True:
                self.check((1, 20, 300))
        except (AssertionError, OSError, http.client.HTTPException) as fault:
            self._faults.append(fault)

    @contextlib.contextmanager
    def checked(self):
        self.check()
        expect_equal(self._faults, [])
        yield
