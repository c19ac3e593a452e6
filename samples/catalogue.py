"""An HTTP server on loopback that looks things up in SQLite. It prints its port."""

import http.server
import json
import sqlite3

database = sqlite3.connect(":memory:")
database.execute("create table parts(number integer primary key, name text)")
database.executemany("insert into parts values (?, ?)",
                     ((number, f"part{number * 7919}") for number in range(500000)))


def by_number(number: int) -> list[tuple[int, str]]:
    return database.execute("select * from parts where number = ?", (number,)).fetchall()


def by_name(name: str) -> list[tuple[int, str]]:
    return database.execute("select * from parts where name like ?", (name,)).fetchall()


def look_up(key: str) -> list[tuple[int, str]]:
    return by_number(int(key)) if key.isdigit() else by_name(key)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps(look_up(self.path.lstrip("/"))).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
