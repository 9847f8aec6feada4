"""Stops or fails the application just before its Nth statement."""

from __future__ import annotations

import itertools
import threading

from .journal import Link, changes_data
from .watch_duckdb import plain
from .wire import Channel


class Tripwire:
    def __init__(self, channel: Channel, nth: int) -> None:
        self._channel = channel
        self._nth = nth
        self._seen = itertools.count(1)
        self.resumed = threading.Event()

    def park(self, link: Link | None, sql: str) -> None:
        if next(self._seen) == self._nth:
            on_main_thread = threading.current_thread() is threading.main_thread()
            self._channel.send("note", "tripped", (sql[:1000], on_main_thread))
            self.resumed.wait()

    def fail(self, link: Link | None, sql: str) -> None:
        """Raise a real error on the connection, so that DuckDB aborts its transaction as it would."""
        if link and link.engine == "duckdb" and changes_data(sql) and next(self._seen) == self._nth:
            plain["execute"](link.connection(), "SELECT error('injected fault')").fetchall()
