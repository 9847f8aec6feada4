"""Ends a run early: when its budget of time is spent, or when it is told to."""

from __future__ import annotations

import math

from ...core import clock


class Cutoff:
    """Once it is set, every wait on a child process raises KeyboardInterrupt, in every thread.

    It takes no lock, so a signal handler may set it.
    """

    def __init__(self, budget: float | None = None, within: Cutoff | None = None) -> None:
        """One that is `within` another is also set when that one is."""
        self._within = within
        self._deadline = math.inf if budget is None else clock.monotonic() + budget
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set or self.seconds_left <= 0 or bool(self._within and self._within.is_set())

    @property
    def seconds_left(self) -> float:
        """Of the budget. Infinite if there is none."""
        return self._deadline - clock.monotonic()
