"""Watches sqlite3 and apsw through subclasses that stand in for their connections and cursors."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .journal import Link, journal

_FACTORY_POSITION = 5
_EXECUTES = ("execute", "executemany", "executescript")
_attaching: set[Link] = set()


def patch_sqlite3(sqlite3: Any) -> None:
    connect, plain_connection, plain_cursor = sqlite3.connect, sqlite3.Connection, sqlite3.Cursor

    def link_of(connection: Any) -> Link | None:
        return journal.links.get(id(connection))

    def attached(connection: Any) -> Iterable[Any]:
        return [row[2] for row in plain_cursor(connection).execute("PRAGMA database_list").fetchall()]

    class Cursor(plain_cursor):  # type: ignore[misc, valid-type]
        pass

    class Connection(plain_connection):  # type: ignore[misc, valid-type]
        def __init__(self, database: Any, *args: Any, **kwargs: Any) -> None:
            super().__init__(database, *args, **kwargs)
            journal.connected("sqlite", self, _file_of(os.fsdecode(database)))
            Connection.set_trace_callback(self, None)

        def set_trace_callback(self, trace_callback: Callable[[str], object] | None) -> None:
            link = link_of(self)

            def trace(sql: str) -> None:
                _statement(link, sql)
                if trace_callback:
                    trace_callback(sql)

            super().set_trace_callback(trace)

        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

        def close(self) -> None:
            super().close()
            journal.closed(self)

    def shortcut(name: str) -> Callable[..., Any]:
        return lambda self, *args: getattr(Connection.cursor(self), name)(*args)

    if sys.version_info >= (3, 11):  # Before that, the shortcuts called cursor() themselves.
        for name in _EXECUTES:
            setattr(Connection, name, shortcut(name))
    _observe(Cursor, _EXECUTES, lambda cursor: cursor.connection, link_of, attached)
    _observe(Connection, ("commit", "backup", "__exit__"), lambda self: self, link_of, attached)

    def watched_connect(*args: Any, **kwargs: Any) -> Any:
        if len(args) <= _FACTORY_POSITION:
            kwargs.setdefault("factory", Connection)
        return connect(*args, **kwargs)

    for module in (sqlite3, sqlite3.dbapi2):
        module.connect, module.Connection, module.Cursor = watched_connect, Connection, Cursor


def patch_apsw(apsw: Any) -> None:
    def link_of(connection: Any) -> Link | None:
        # Connection hooks run statements before __init__ returns, so the first use enrols it.
        if not vars(connection).get("_watched"):
            connection._watched = True
            link = journal.connected("sqlite", connection, _file_of(connection.filename))
            connection.trace_v2(apsw.SQLITE_TRACE_STMT, lambda event: _statement(link, event["sql"]), id=link)
            if connection.cursor_factory is Cursor.__base__:
                connection.cursor_factory = Cursor
        return journal.links.get(id(connection))

    def attached(connection: Any) -> Iterable[Any]:
        return [connection.db_filename(name) for name in connection.db_names()]

    class Cursor(apsw.Cursor):  # type: ignore[misc]
        pass

    class Connection(apsw.Connection):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            link_of(self)

        def wal_checkpoint(self, *args: Any, **kwargs: Any) -> Any:
            journal.statement(link_of(self), "wal_checkpoint()")  # It is no SQL, so no trace sees it.
            return super().wal_checkpoint(*args, **kwargs)

        def close(self, *args: Any, **kwargs: Any) -> Any:
            closing = super().close(*args, **kwargs)
            journal.closed(self)
            return closing

    methods = ("execute", "executemany", "pragma", "wal_checkpoint", "__enter__", "__exit__")
    _observe(Connection, methods, lambda self: self, link_of, attached)
    _observe(Cursor, _EXECUTES[:2], lambda cursor: cursor.connection, link_of, attached)
    apsw.Connection, apsw.Cursor = Connection, Cursor


def _statement(link: Link | None, sql: str) -> None:
    if link and re.search(r"(?i)\battach\b", sql[:200]):
        _attaching.add(link)
    journal.statement(link, sql)


def _observe(
    cls: type,
    names: Iterable[str],
    connection_of: Callable[[Any], Any],
    link_of: Callable[[Any], Link | None],
    attached: Callable[[Any], Iterable[Any]],
) -> None:
    def observed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            connection = connection_of(self)
            link = link_of(connection)
            result = journal.observe(link, lambda: method(self, *args, **kwargs))
            if link in _attaching:
                _attaching.discard(link)
                link.paths |= {os.path.realpath(os.fsdecode(path)) for path in attached(connection) if path}
                journal.files.update(dict.fromkeys(link.paths, "sqlite"))
            return result

        return call

    for name in names:
        setattr(cls, name, observed(getattr(cls, name)))


def _file_of(name: str) -> str | None:
    """The file behind a database name or URI, or None for one in memory."""
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        uri = urlsplit(name)
        if {"mode=memory", "vfs=memdb"} & set(uri.query.split("&")):
            return None
        name = unquote(uri.path)
    return None if name in ("", ":memory:") else os.path.realpath(name)
