"""Makes a few calls under stepping.c. The interpreter has specialised them first."""

import ctypes
import os
import sys


def leaf():
    pass


def inner(number):
    leaf()
    return number


def items():
    while True:
        leaf()
        yield 1


def scene(source, start, stop):
    start(ctypes.pythonapi._PyEval_EvalFrameDefault)
    inner(1)
    for _ in source:
        break
    leaf()
    stop()


stepping, source = ctypes.CDLL(sys.argv[1]), items()
for _ in range(100):
    scene(source, id, int)
scene(source, stepping.start_stepping, stepping.stop_stepping)
os._exit(0)
