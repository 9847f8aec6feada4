"""Keeping a red gate red, whatever other plugins do to the exit status afterwards."""

from __future__ import annotations

import sys
from collections.abc import Generator

import pytest

UNDECIDED = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
"""The statuses that the gate may replace. Any other already says that something went wrong."""

_GATES_STATUS = pytest.StashKey[int]()
_ONLY_PRINTS = ("help", "version", "markers", "cacheshow")


def conclude(session: pytest.Session, status: int) -> None:
    """Record the gate's answer, as the status that the run must end with unless it has one of its own."""
    session.config.stash[_GATES_STATUS] = status
    if status and session.exitstatus in UNDECIDED:
        session.exitstatus = status


def guard(config: pytest.Config) -> Generator[None, int, int]:
    """Wraps the whole of a run, because plugins may set the status as late as `pytest_unconfigure`."""
    try:
        status = yield
    except SystemExit as ending:
        if ending.code or not (owed := _owed(config)):
            raise
        return owed
    return (_owed(config) or status) if status in UNDECIDED else status


def _owed(config: pytest.Config) -> int:
    if _GATES_STATUS in config.stash:
        return config.stash[_GATES_STATUS]
    if not config.option.invariants_check or any(getattr(config.option, name, None) for name in _ONLY_PRINTS):
        return pytest.ExitCode.OK
    print(
        "error: pytest ended before --invariants-check reached the gate, so nothing is proven. "
        "Look for a plugin or conftest.py that calls exit.",
        file=sys.stderr,
    )
    return pytest.ExitCode.TESTS_FAILED
