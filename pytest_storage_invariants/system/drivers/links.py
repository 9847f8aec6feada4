"""The application's connections and its calls into the engines, which the drivers' patches report here.

Connections are referred to weakly and cursors never, so that watching changes no object's lifetime.
"""

from __future__ import annotations

import functools
import itertools
import os
import re
import weakref
from collections.abc import Callable
from typing import Any, Literal

from ...core import clock
from ..process.native import RLock, get_ident, get_native_id

INJECTED = "injected fault: storage-invariants made this statement fail"
FILE_TYPES = r"duckdb|sqlite\w*|ducklake"
"""The types of DuckDB's databases that are kept in a file. A DuckLake's file is its catalog."""

_serials = itertools.count(1)


class Link:
    """One connection of the application. A DuckDB cursor shares the `family` of its parent."""

    def __init__(self, engine: str, path: str | None = None, parent: Link | None = None) -> None:
        self.engine = engine
        self.is_apsw = False
        self.serial = next(_serials)
        self.family: int = parent.family if parent else self.serial
        self.paths = {path} if path else set()
        """Its file, and the files that it has attached."""
        self.in_memory = path is None
        self.connection: Callable[[], Any] = lambda: None
        self.is_closed = False
        self.before_commit: Callable[[], None] | None = parent.before_commit if parent else None
        self.turn = RLock()
        self.quiet = False
        """Set while the harness runs statements of its own on the connection."""
        self.query: Callable[[str], list[Any]] = lambda _statement: []
        """On SQLite, runs a statement that neither the listener nor the application's callbacks see."""

    @property
    def is_alive(self) -> bool:
        """Whether the connection has been neither closed nor freed."""
        return not self.is_closed and self.connection() is not None

    def in_transaction(self) -> bool:
        """On SQLite. An async connection cannot say from another thread, and counts as being in one."""
        connection = self.connection()
        is_elsewhere = getattr(connection, "_worker", None) not in (None, get_ident())
        return is_elsewhere or bool(connection.in_transaction)

    def is_always_in_transaction(self) -> bool:
        """With `autocommit=False`, sqlite3 begins a transaction as soon as the last one has ended."""
        try:
            return getattr(self.connection(), "autocommit", None) is False
        except Exception:  # The connection is closed, or belongs to another thread.
            return False

    def never_begins(self) -> bool:
        """Return whether sqlite3 is in autocommit mode, in which only an explicit BEGIN begins."""
        try:
            connection = self.connection()
            return getattr(connection, "autocommit", None) is True or connection.isolation_level is None
        except Exception:  # The connection is closed, or belongs to another thread.
            return False

    def renew_transaction(self) -> None:
        """On SQLite, commit any open transaction and begin another, which lets go of what was read."""
        if self.in_transaction():
            self.query("COMMIT")
            self.query("BEGIN")


class EngineCall:
    """One call of a driver's method, for as long as it runs."""

    __slots__ = ("began", "checkpoint", "link", "native_thread", "serial", "thread")

    def __init__(self, link: Link) -> None:
        self.link = link
        self.serial = next(_serials)
        self.thread = get_ident()
        self.native_thread = get_native_id()
        self.began = clock.monotonic()
        self.checkpoint = ""
        """The checkpoint statement that it ran, if any."""


class Redirector:
    """Decides which files the drivers use, whoever is listening. This one changes nothing."""

    def path_to_open(self, path: str, read_only: bool) -> str:
        """The file to open when the application asks for this one."""
        return path

    def file_to_use(self, path: str, is_written: bool) -> str:
        """The file for DuckDB to export to or import from, when the application names this one."""
        return path

    def writes_unknown_file(self) -> None:
        """DuckDB is about to export to a file whose name it computes."""

    def file_for_memory(self, name: str) -> str | None:
        """A file to open when the application asks SQLite for this database in memory."""
        return None

    def carry(self, work: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps work that a driver is about to hand to a thread of its own."""
        return work


class Listener:
    """Hears what the drivers do, and may interfere. This one does neither."""

    follows_calls = True
    """False spares each call the cost of `Links.inside`, and each fetch of sqlite3 its `returned`."""
    intercepts = False
    """While true, scripts and batches are taken apart, and `between` and `fails` are called."""
    traces = False
    """While true, `statement` hears each statement as sqlite3 runs it: its own BEGIN, each row of a batch."""
    hears_backups = False
    """Whether a backup counts as a statement that changes its target, which is often only a spare copy."""
    disk_error: Literal["", "failing", "full"] = ""
    """If set, a statement that `fails` gets the engine's error for such a disk."""

    def opened(self, link: Link) -> None:
        """A connection was made, or attached another file."""

    def between(self, link: Link, step: str) -> None:
        """The thread is about to enter the engine, and holds none of the engine's mutexes."""

    def statement(self, link: Link, statement: str) -> None:
        """A statement is about to run. The thread may already be inside the engine."""

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        """Whether to fail a statement instead of running it. `rows` says how many it would change."""
        return False

    def backs_up(self, origin: Link, target: Link) -> None:
        """SQLite's backup API is about to copy one connection's database over another's."""

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        """A call into the engine has returned or raised."""

    def closed(self, link: Link) -> None:
        """The application has closed a connection."""


class Links:
    def __init__(self, listener: Listener, redirector: Redirector) -> None:
        self.listener, self.redirector = listener, redirector
        self.open: dict[int, Link] = {}
        """By the id of the connection."""
        self.inside: dict[int, EngineCall] = {}
        """By thread."""

    def connected(self, link: Link, connection: object) -> Link:
        self.open[id(connection)] = link
        link.connection = weakref.ref(connection, functools.partial(self.open.pop, id(connection)))
        self.listener.opened(link)
        return link

    def closed(self, connection: object) -> None:
        if link := self.open.pop(id(connection), None):
            link.is_closed = True
            self.listener.closed(link)

    def backs_up(self, origin: object, target: object) -> None:
        """Tell the listener of a backup between two connections."""
        if id(origin) in self.open and id(target) in self.open:
            self.listener.backs_up(self.open[id(origin)], self.open[id(target)])

    def observe(
        self, link: Link | None, step: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """Call a driver's method, and tell the listener. An empty `step` is no place to stop a caller."""
        if link is None or (thread := get_ident()) in self.inside:
            return method(*args, **kwargs)
        if is_followed := self.listener.follows_calls:
            if step and self.listener.intercepts:
                self.listener.between(link, step)
            self.inside[thread] = EngineCall(link)
        try:
            result = method(*args, **kwargs)
        except (StopIteration, StopAsyncIteration):
            self.listener.returned(link, step, None)
            raise
        except Exception as error:
            self.listener.returned(link, step, error)
            raise error  # On Python 3.10 a bare `raise` would undo a listener's change of the error's class.
        else:
            if step or is_followed:
                self.listener.returned(link, step, None)
            return result
        finally:
            self.inside.pop(thread, None)

    def sqlite_name_to_open(self, name: str, read_only: bool = False) -> str:
        stand_in = self.redirector.file_for_memory(name) if name and file_of(name, "sqlite") is None else None
        return stand_in or self.name_to_open(name, "sqlite", read_only)

    def name_to_open(self, name: str, engine: str, read_only: bool = False) -> str:
        """A database's name or URI, changed if the redirector wants another file opened."""
        path = file_of(name, engine)
        wanted = path and self.redirector.path_to_open(path, read_only or "mode=ro" in name.partition("?")[2])
        if not wanted or wanted == path:
            return name
        if not name.startswith("file:"):
            return _type_prefix(name, engine) + wanted
        from urllib.parse import quote

        return f"file:{quote(os.fsencode(wanted))}?{name.partition('?')[2]}" if engine == "sqlite" else wanted


def file_of(name: str, engine: str) -> str | None:
    """The file behind a database's name or URI. None for a database in memory or on a network."""
    name = name.removeprefix(_type_prefix(name, engine))
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        uri = urlsplit(name)
        if {"mode=memory", "vfs=memdb"} & set(uri.query.split("&")):
            return None
        name = unquote(uri.path, errors="surrogateescape")
    is_a_service = engine == "duckdb" and re.match(r"(?a)\w{2,}:", name)
    if not name or name.startswith((":memory:", ":default:")) or "://" in name or is_a_service:
        return None
    return os.path.realpath(os.path.expanduser(name) if engine == "duckdb" else name)


def _type_prefix(name: str, engine: str) -> str:
    """DuckDB lets a name begin with its type. These types are followed by a file, or by another type."""
    prefix = re.match(f"(?i)(?:(?:{FILE_TYPES}):)+", name) if engine == "duckdb" else None
    return prefix[0] if prefix else ""


def is_disk_error(error: str) -> bool:
    texts = ("disk I/O error", "disk is full", "File too large", "No space left", "Input/output error")
    return any(text in error for text in texts)


def word_as_full_disk(error: Any) -> None:
    """Turn the error from a file size limit into the one that the engine gives for ENOSPC."""
    text = str(error)
    if "File too large" in text:
        error.args = (text.replace("File too large", "No space left on device"),)
    elif "disk I/O error" in text:
        error.args = ("database or disk is full",)
        if hasattr(error, "sqlite_errorcode"):
            error.sqlite_errorcode, error.sqlite_errorname = 13, "SQLITE_FULL"
        elif hasattr(error, "extendedresult"):
            import apsw

            error.__class__ = apsw.FullError
            error.result = error.extendedresult = apsw.SQLITE_FULL
