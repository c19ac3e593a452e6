"""Loads the project's plugins. docs/testing.md describes the tests."""

import pytest

pytest.register_assert_rewrite("harness")
pytest_plugins = ["plugins.variants", "plugins.isolation", "plugins.workers"]
