"""Decorators that say how often a test function runs."""

import os

from .paths import MACHINE


def once(function):
    """For a test that records nothing, or compares the engines itself."""
    function.engines = [None]
    return function


def only(engine):
    """For a test of something that the other engine does not have."""
    def mark(function):
        function.engines = [engine]
        return function
    return mark


def on(*machines):
    """For a test whose program is written for some architectures only. Elsewhere it is skipped."""
    def mark(function):
        if MACHINE not in machines:
            function.skipped = f"it is for {', '.join(machines)}"
        return function
    return mark


def needs_root(function):
    """For a test that takes two users, or a privilege. Anyone else sees it counted as skipped."""
    if os.geteuid():
        function.skipped = "it needs root"
    return function


def each_named(table):
    """As `each`, for the values of a dict. A key stands in the test's name for the function's."""
    def mark(function):
        function.table = table
        return function
    return mark


def each(*values):
    """Runs the test with each value as its second argument."""
    def mark(function):
        function.values = values
        return function
    return mark
