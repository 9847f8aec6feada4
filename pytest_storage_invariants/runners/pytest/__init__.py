"""The runner for pytest. `child/` runs inside the pytest process that has collected the tests."""
