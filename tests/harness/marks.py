"""Decorators that say how often a test function runs."""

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
    """For a test whose program is written for some architectures only."""
    def mark(function):
        if MACHINE not in machines:
            function.engines = []
        return function
    return mark


def needs_root(function):
    """For a test that takes two users, or a privilege. Anyone else sees it counted as skipped."""
    function.needs_root = True
    return function


def each(*values):
    """Runs the test with each value as its second argument."""
    def mark(function):
        function.values = values
        return function
    return mark
