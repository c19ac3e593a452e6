"""What the end-to-end tests, the stress test, the sweep and the benchmark share."""
