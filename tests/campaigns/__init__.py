"""The tests behind tests/stress, tests/sweep and tests/values, which plan what they run."""
