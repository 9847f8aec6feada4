"""Carries out faults: rivals, errors, kills and power cuts, on each engine."""
