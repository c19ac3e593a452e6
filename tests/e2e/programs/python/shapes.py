"""Each way to enter and leave a function. The argument names one to run."""

import _thread
import os
import sys
import zlib


def leaf():
    pass


def fail():
    raise ValueError


def through():
    try:
        fail()
    finally:
        leaf()


class Box:
    def __init__(self, item):
        self.item = item

    def __getitem__(self, index):
        return self.item

    def __getattr__(self, name):
        raise AttributeError(name)

    @property
    def size(self):
        return 1


def exceptions():
    try:
        through()
    except ValueError:
        leaf()
    hasattr(Box(1), "colour")
    zlib.adler32(b"")


def count(limit):
    for number in range(limit):
        leaf()
        yield number


def guarded():
    try:
        yield
    except KeyError:
        leaf()
        yield


def generators():
    for _ in count(2):
        pass
    waiting = guarded()
    next(waiting)
    waiting.throw(KeyError)
    next(waiting, None)


class Pause:
    def __await__(self):
        yield


async def inner():
    await Pause()
    leaf()


async def outer():
    await inner()


def coroutines():
    task = outer()
    task.send(None)
    try:
        task.send(None)
    except StopIteration:
        leaf()


def callbacks():
    sorted([2, 1], key=lambda number: leaf() or number)


def warm():
    for number in range(300):
        box = Box(number)
        box[0]
        box.size


def reborn():
    places = set()
    for number in range(40):
        names = {"leaf": leaf}
        exec(f"def made{number}(): leaf()\nmade{number}()", names)
        places.add(id(names[f"made{number}"].__code__))
        names.clear()
    assert len(places) < 40, "no address was used again"


def dive(depth):
    try:
        return dive(depth + 1)
    except RecursionError:
        return depth


def recursion():
    sys.setrecursionlimit(3000)
    print(dive(1))


def spy(frame, event, argument):
    print(frame.f_code.co_name, event, frame.f_lineno)
    return spy


def settrace():
    sys.settrace(spy)
    callbacks()
    sys.settrace(None)


def worker(done):
    for _ in range(200):
        leaf()
    done.release()


def threads():
    sys.setswitchinterval(1e-5)
    locks = [_thread.allocate_lock() for _ in range(3)]
    for done in locks:
        done.acquire()
        _thread.start_new_thread(worker, (done,))
    for done in locks:
        done.acquire()


def forks():
    child = os.fork()
    leaf()
    if child:
        os.waitpid(child, 0)


globals()[sys.argv[1]]()
