"""Repeats each finding of benchmarks.packages with real faults, and with nothing of the product."""
