"""Runs a team's tests: a Plan in, a Recording out."""
