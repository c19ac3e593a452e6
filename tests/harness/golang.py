"""A Go server under load."""

import contextlib
import http.client

from .compiler import build
from .expect import expect_equal
from .process import PATIENCE, Process
from .targets import UnderLoad


class BusyGoServer(UnderLoad, Process):
    """programs/web.go"""

    def __init__(self, clients=2):
        super().__init__(build("web.go", "go build"))
        self.port = int(self.read_line())
        self.start_clients([lambda: self.check((1, 20, 300))] * clients)

    def check(self, numbers=(10,)):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port,
                                                           PATIENCE)) as connection:
            for number in numbers:
                connection.request("GET", f"/{number}")
                expect_equal(int(connection.getresponse().read()), number * (number + 1) // 2)
