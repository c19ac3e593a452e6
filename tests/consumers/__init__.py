"""The tests that need downloads or Firefox."""
