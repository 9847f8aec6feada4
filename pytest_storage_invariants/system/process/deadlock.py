"""Proves that the present process can never go on, so that nobody has to wait for a timeout. Linux only."""

from __future__ import annotations

import os
import signal

from . import outside, seccomp

_FUTEX = (202, 98)
_WAITS_WITHIN_THE_PROCESS = (0x80, 0x89, 0x189)
"""FUTEX_WAIT and FUTEX_WAIT_BITSET, on memory that no other process shares."""


class DeadlockWatch:
    def __init__(self) -> None:
        self._last_look: dict[int, float] = {}

    def is_certain(self) -> bool:
        """Return whether every thread waits with no timeout, and none has run since the last look."""
        threads = outside.working_threads(os.getpid())
        is_stuck = all(map(_waits_for_ever, threads))
        look = {thread: outside.sample(thread).ran for thread in threads} if is_stuck else {}
        is_still, self._last_look = look == self._last_look and any(look.values()), look
        may_get_a_signal = signal.getitimer(signal.ITIMER_REAL)[0] or outside.has_children()
        return is_still and not may_get_a_signal


def _waits_for_ever(thread: int) -> bool:
    match outside.system_call(thread):
        case [number, _address, operation, _value, timeout, *_]:
            is_wait = number == seccomp.number(*_FUTEX) and operation in _WAITS_WITHIN_THE_PROCESS
            return is_wait and not timeout
    return False
