"""Keeps the results of runs between probes, with all that each depended on."""
