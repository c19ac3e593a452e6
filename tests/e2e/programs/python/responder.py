"""Answers each line as responder.c does. With an argument, a second thread stays busy."""

import _thread
import sys
import zlib


def square(number):
    return number * number


def respond(number):
    zlib.adler32(b"")
    return square(number)


def lines(name):
    while sys.stdin.readline():
        yield name


def serve(port):
    print("ready", flush=True)
    for number, _ in enumerate(lines("stdin"), 1):
        print(respond(number), flush=True)


def tick(number):
    return tock(number) + 1


def tock(number):
    return number


def spin():
    while True:
        for number in range(1000):
            assert tick(number) == number + 1


if sys.argv[1:]:
    _thread.start_new_thread(spin, ())
serve(8080)
