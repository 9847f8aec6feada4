"""Runs SQLite's busy timeout down quickly, when the rival will outlast it anyway.

SQLite's busy handler adds up the sleeps that it asked for, not the time that passed, and does not
resume an interrupted sleep. A stream of harmless signals therefore gives the same retries and the same
error, sooner. Python's own sleeps and lock waits resume, so the application's timing is left alone.
"""

from __future__ import annotations

import signal
import threading
import time

from .journal import EngineCall, journal

_SIGNAL = signal.SIGURG
_GRACE = 0.01
_BETWEEN_SIGNALS = 0.00002


class Hurry:
    def __init__(self) -> None:
        signal.signal(_SIGNAL, lambda *_: None)
        signal.siginterrupt(_SIGNAL, False)
        self._holds = 0
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None

    def change(self, holds: int) -> None:
        """Count lasting holds in (+1) or out (-1)."""
        self._holds += holds
        (self._wanted.set if self._holds else self._wanted.clear)()
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="hurry", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while self._wanted.wait():
            call = _waiting_for_rival()
            if call:
                signal.pthread_kill(call.thread, _SIGNAL)
            time.sleep(_BETWEEN_SIGNALS if call else _GRACE / 2)


def _waiting_for_rival() -> EngineCall | None:
    """The one call inside SQLite, unless it might be waiting for another part of the application."""
    calls = list(journal.inside.values())
    if len(calls) != 1 or not journal.in_focus(calls[0].link) or time.monotonic() - calls[0].began < _GRACE:
        return None
    others = [link for link in list(journal.links.values()) if link is not calls[0].link]
    try:
        if any(journal.in_focus(link) and link.connection().in_transaction for link in others):
            return None
    except Exception:  # A connection is closing as we look.
        return None
    return calls[0]
