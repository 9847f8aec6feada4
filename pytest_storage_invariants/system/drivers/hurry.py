"""Runs SQLite's busy timeout down quickly, when the rival will outlast it anyway.

SQLite's busy handler adds up the sleeps that it asked for, not the time that passed, and does not
resume an interrupted sleep. A stream of harmless signals therefore gives the same retries and the same
error, sooner. Python's own sleeps and lock waits resume, so the application's timing is left alone.
"""

from __future__ import annotations

import functools
import signal
from collections.abc import Callable

from ...core import clock
from ..process import native
from .links import EngineCall, Link, Links

_SIGNAL = signal.SIGURG
_GRACE = 0.01
_BETWEEN_SIGNALS = 0.00002


class Hurry:
    def __init__(self, links: Links, in_focus: Callable[[Link], bool]) -> None:
        signal.signal(_SIGNAL, lambda *_: None)
        signal.siginterrupt(_SIGNAL, False)
        self._links, self._in_focus = links, in_focus
        self._holds = 0
        self._spell = 0
        """Counts the times that hurrying began. A thread ends when its own spell is over."""

    def change(self, holds: int) -> None:
        """Count lasting holds in (+1) or out (-1)."""
        self._holds += holds
        if self._holds == holds == 1:
            self._spell += 1
            native.start_watcher(functools.partial(self._run, self._spell))

    def _run(self, spell: int) -> None:
        while self._holds and spell == self._spell:
            call = self._waiting_for_rival()
            if call:
                signal.pthread_kill(call.thread, _SIGNAL)
            native.sleep(_BETWEEN_SIGNALS if call else _GRACE / 2)

    def _waiting_for_rival(self) -> EngineCall | None:
        """The one call inside SQLite, unless it might be waiting for another part of the application."""
        calls = list(self._links.inside.values())
        if len(calls) != 1:
            return None
        (call,) = calls
        if not self._in_focus(call.link) or clock.monotonic() - call.began < _GRACE:
            return None
        others = [link for link in list(self._links.open.values()) if link is not call.link]
        try:
            if any(self._in_focus(link) and link.in_transaction() for link in others):
                return None
        except Exception:  # A connection is closing as we look.
            return None
        return call
