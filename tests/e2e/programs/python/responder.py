"""Answers each line as responder.c does. With `busy`, a second thread stays busy. With `parked`,
one sleeps, and SIGUSR1 starts the busy one. With `called-back`, C keeps calling Python there."""

import _thread
import itertools
import signal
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


def call_back():
    any(map(tock, itertools.repeat(0)))


def park(lock):
    lock.acquire()


def locked():
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock


if sys.argv[1:] == ["parked"]:
    _thread.start_new_thread(park, (locked(),))
    signal.signal(signal.SIGUSR1, lambda *_: _thread.start_new_thread(spin, ()))
elif sys.argv[1:]:
    _thread.start_new_thread({"busy": spin, "called-back": call_back}[sys.argv[1]], ())
serve(8080)
