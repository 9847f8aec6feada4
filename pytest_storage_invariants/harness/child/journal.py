"""What the application asks of its engines, as the watchers see it.

The journal refers to connections weakly, to cursors never, and holds only counters, so that watching
changes neither an object's lifetime nor the process's memory.
"""

from __future__ import annotations

import functools
import itertools
import re
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

_GAP = r"(?:\s|--[^\n]*|/\*.*?\*/)*"
_WRITE = rf"(?is)(?:^|;){_GAP}(?:insert|update|delete|replace|create|drop|alter|merge|copy|truncate|with)\b"
_CHECKPOINT = rf"(?is)(?:^|;){_GAP}(?:(?:pragma|call|from|force)\s+)?(?:\S+\.)?(?:wal_|force_)?checkpoint\b"
_REFUSALS = ("is locked", "Cannot CHECKPOINT")
_serials = itertools.count(1)


def changes_data(sql: str) -> bool:
    return re.search(_WRITE, sql) is not None


def is_checkpoint(sql: str) -> bool:
    return "checkpoint" in sql.lower() and re.search(_CHECKPOINT, sql) is not None


class Link:
    """One connection of the application. A DuckDB cursor shares the `family` of its parent."""

    def __init__(self, engine: str, connection: object, path: str | None, parent: Link | None) -> None:
        self.engine = engine
        self.serial = next(_serials)
        self.family: int = parent.family if parent else self.serial
        self.paths = {path} if path else set()
        self.in_memory = path is None
        self.connection: Callable[[], Any] = weakref.ref(connection)
        self.has_written = False
        self.before_commit: Callable[[], None] | None = parent.before_commit if parent else None


class EngineCall:
    """A thread's stay inside the engine."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.serial = next(_serials)
        self.thread = threading.get_ident()
        self.native_thread = threading.get_native_id()
        self.began = time.monotonic()
        self.checkpoint = ""


class Journal:
    def __init__(self) -> None:
        self.links: dict[int, Link] = {}
        self.inside: dict[int, EngineCall] = {}
        self.files: dict[str, str] = {}
        """Every database file opened so far, with its engine."""
        self.written: set[str] = set()
        self.tripwire: Callable[[Link | None, str], None] | None = None
        self.focus("", None)

    def focus(self, engine: str, path: str | None) -> None:
        """Start a new tally, of the calls on one database. See `Activity` for its fields."""
        self._engine, self._path = engine, path
        self.tally: dict[str, Any] = {
            "calls": 0,
            "checkpoints": 0,
            "checkpoint_sql": "",
            "refusals": 0,
            "error": "",
            "disk_faults": 0,
            "attempts": None,
        }

    def in_focus(self, link: Link) -> bool:
        # Any DuckDB connection reaches every catalog of its instance, whichever path it was opened on.
        if link.engine != self._engine:
            return False
        return link.engine == "duckdb" or self._path is None or self._path in link.paths

    def connected(
        self, engine: str, connection: object, path: str | None, parent: Link | None = None
    ) -> Link:
        link = self.links[id(connection)] = Link(engine, connection, path, parent)
        link.connection = weakref.ref(connection, functools.partial(self._forget, id(connection)))
        if path:
            self.files[path] = engine
        return link

    def closed(self, connection: object) -> None:
        self._forget(id(connection))

    def _forget(self, identity: int, _reference: object = None) -> None:
        self.links.pop(identity, None)

    def statement(self, link: Link | None, sql: str) -> None:
        """Called just before each statement runs."""
        if link and changes_data(sql):
            link.has_written = True
            self.written |= link.paths
        call = self.inside.get(threading.get_ident())
        if call and is_checkpoint(sql):
            call.checkpoint = sql
        if self.tripwire:
            self.tripwire(link, sql)

    def observe(self, link: Link | None, action: Callable[[], Any]) -> Any:
        """Run one of the engine's methods, noting that this thread is inside it and how it ends."""
        thread = threading.get_ident()
        if link is None or thread in self.inside:
            return action()
        call = self.inside[thread] = EngineCall(link)
        error = ""
        try:
            return action()
        except Exception as raised:
            error = f"{type(raised).__name__}: {raised}"
            raise
        finally:
            del self.inside[thread]
            if self.in_focus(link):
                self._count(call, error)

    def _count(self, call: EngineCall, error: str) -> None:
        tally = self.tally
        refused = any(text in error for text in _REFUSALS)
        tally["calls"] += 1
        tally["refusals"] += refused
        tally["error"] = tally["error"] or error
        if call.checkpoint:
            tally["checkpoints"] += 1
            tally["checkpoint_sql"] = call.checkpoint
        if refused or call.checkpoint:
            first_began = tally["attempts"][0] if tally["attempts"] else call.began
            tally["attempts"] = (first_began, call.began, time.monotonic())


journal = Journal()
