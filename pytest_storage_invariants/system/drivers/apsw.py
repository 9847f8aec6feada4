"""Watches apsw, through subclasses of its connection and cursor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...core import sql
from ..process.native import get_ident
from . import sqlite
from .links import Link, Links, file_of

EXECUTES = ("execute", "executemany")
FETCHES = ("fetchone", "fetchall", "close")
CONNECTION_CALLS = ("pragma", "cache_flush", "cacheflush", "__enter__", "__exit__")
BLOB_OPENERS = ("blob_open", "blobopen")


class ApswDriver:
    def __init__(self, links: Links) -> None:
        self._links = links

    def patch(self, apsw: Any) -> None:
        self._apsw, self._plain_cursor = apsw, apsw.Cursor
        self._cursor = apsw.Cursor = self._cursor_class(apsw.Cursor)
        apsw.Connection = self._connection_class(apsw.Connection)

    def _link(self, connection: Any) -> Link | None:
        """The connection's link, or None on a thread that only queues work for an async connection."""
        state = getattr(connection, "__dict__", None)
        if state is None:  # It was opened before the watching began.
            return None
        if "_worker" not in state:  # Connection hooks run statements before __init__ returns.
            self._enrol(connection)
        return None if state["_worker"] not in (None, get_ident()) else self._links.open.get(id(connection))

    def _enrol(self, connection: Any) -> None:
        links, is_async = self._links, getattr(connection, "is_async", False)
        connection._worker = get_ident() if is_async else None
        link = Link("sqlite", file_of(connection.filename, "sqlite"))
        link.is_apsw = True
        link.query = lambda statement: self._query(link, statement)
        links.connected(link, connection)
        has_attached = False

        def trace(event: dict[str, Any]) -> None:
            nonlocal has_attached
            if not link.quiet:
                has_attached |= is_async and sql.verb(event["sql"], "sqlite") == "attach"
                links.listener.statement(link, event["sql"])

        connection.trace_v2(self._apsw.SQLITE_TRACE_STMT, trace, id=link)
        if connection.cursor_factory is self._plain_cursor:
            connection.cursor_factory = self._cursor
        if is_async:  # All of its work reaches the worker thread through the controller's send().
            send = connection.async_controller.send

            def send_observed(work: Callable[[], Any]) -> Any:
                def run() -> Any:  # `work` refuses even an empty set of keyword arguments.
                    nonlocal has_attached
                    result = work()
                    if has_attached:
                        has_attached = False
                        sqlite.note_attached(links, link)
                    return result

                return send(links.redirector.carry(lambda: links.observe(link, "a call", run)))

            connection.async_controller.send = send_observed

    def _connection_class(self, plain: Any) -> type:
        driver, links = self, self._links

        class Connection(plain):  # type: ignore[misc]
            _rehearsed = 0

            def __init__(self, filename: str, *args: Any, **kwargs: Any) -> None:
                flags = args[0] if args else kwargs.get("flags", 0)
                read_only = bool(flags & driver._apsw.SQLITE_OPEN_READONLY)
                super().__init__(links.sqlite_name_to_open(filename, read_only), *args, **kwargs)
                driver._link(self)

            def cursor(self) -> Any:
                driver._link(self)
                return super().cursor()

            def total_changes(self) -> Any:
                total = super().total_changes()
                return total - self._rehearsed if isinstance(total, int) else total

            def close(self, *args: Any, **kwargs: Any) -> Any:
                closing = super().close(*args, **kwargs)
                links.closed(self)
                return closing

            def aclose(self, *args: Any, **kwargs: Any) -> Any:
                links.closed(self)
                return super().aclose(*args, **kwargs)

        def watched(name: str, statement: Callable[..., str] = lambda *_, **__: "") -> Callable[..., Any]:
            """`statement` gives the SQL that stands for a method which no trace sees."""
            method = getattr(plain, name)

            def run(connection: Any, /, *args: Any, **kwargs: Any) -> Any:
                link, text = links.open.get(id(connection)), statement(*args, **kwargs)
                if link and text:
                    if links.listener.intercepts and links.listener.fails(link, text, lambda: 1):
                        raise driver._injected(link, text)
                    links.listener.statement(link, text)
                return method(connection, *args, **kwargs)

            return lambda connection, /, *args, **kwargs: links.observe(
                driver._link(connection), f"{name}()", run, connection, *args, **kwargs
            )

        def blob(*args: Any, writeable: bool = False, **_: Any) -> str:
            return "UPDATE (blob)" if writeable or any(args[4:]) else ""

        def checkpoint(dbname: str | None = None, mode: int = 0) -> str:
            return f"PRAGMA wal_checkpoint({('PASSIVE', 'FULL', 'RESTART', 'TRUNCATE')[mode % 4]})"

        watched_backup = watched("backup", lambda *_, **__: sqlite.BACKUP * links.listener.hears_backups)

        def backup(target: Any, /, *args: Any, **kwargs: Any) -> Any:
            links.backs_up(args[1] if args[1:] else kwargs.get("sourceconnection"), target)
            return watched_backup(target, *args, **kwargs)

        for name in CONNECTION_CALLS:
            setattr(Connection, name, watched(name))
        Connection.backup = backup
        for name in BLOB_OPENERS:
            setattr(Connection, name, watched(name, blob))
        Connection.wal_checkpoint = watched("wal_checkpoint", checkpoint)
        return Connection

    def _cursor_class(self, plain: Any) -> type:
        links = self._links

        def executing(name: str) -> Callable[..., Any]:
            method = getattr(plain, name)

            def execute(cursor: Any, statements: Any, *args: Any, **kwargs: Any) -> Any:
                connection = cursor.connection
                link, is_text = self._link(connection), isinstance(statements, str)
                attaches = is_text and "attach" in statements.lower()
                if attaches:
                    bound = args[0] if args and name == "execute" else kwargs.get("bindings")
                    statements = sqlite.redirect_attach(links, statements, bound)
                if links.listener.intercepts and id(connection) in links.open:
                    self._intercept(cursor, links.open[id(connection)])
                step = statements if is_text else f"{name}()"
                result = links.observe(link, step, method, cursor, statements, *args, **kwargs)
                if attaches and link:
                    sqlite.note_attached(links, link)
                return result

            return execute

        def fetching(method: Callable[..., Any], step: str) -> Callable[..., Any]:
            def fetch(cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
                try:
                    link = self._link(cursor.connection)
                except self._apsw.Error:  # The cursor is closed, which the method reports if it minds.
                    link = None
                return links.observe(link, step, method, cursor, *args, **kwargs)

            return fetch

        methods: dict[str, object] = {name: executing(name) for name in EXECUTES}
        methods.update({name: fetching(getattr(plain, name), f"{name}()") for name in FETCHES})
        methods["__next__"] = fetching(plain.__next__, "")
        methods["get"] = property(fetching(plain.get.__get__, "get"))
        return type("Cursor", (plain,), methods)

    def _query(self, link: Link, statement: str, bindings: Any = None) -> list[Any]:
        connection = link.connection()
        cursor = self._plain_cursor(connection)
        cursor.exec_trace, cursor.row_trace = lambda *_: True, lambda _cursor, row: row
        authorizer = connection.authorizer
        if authorizer:
            connection.authorizer = None
        try:
            with sqlite.quietly(link):
                return list(cursor.execute(statement, bindings, can_cache=False))
        finally:
            if authorizer:
                connection.authorizer = authorizer

    def _intercept(self, cursor: Any, link: Link) -> None:
        """Have apsw ask the listener before each statement and each row of a batch on this cursor."""
        theirs = cursor.exec_trace
        if getattr(theirs, "intercepts", False):
            return

        def before_statement(cursor: Any, statement: str, bindings: Any) -> Any:
            connection, listener = cursor.connection, self._links.listener

            def rows() -> int:
                return sqlite.rehearse(link, lambda: self._query(link, statement, bindings))

            if listener.intercepts and listener.fails(link, statement, rows):
                raise self._injected(link, statement)
            trace = theirs or connection.exec_trace
            return trace(cursor, statement, bindings) if trace else True

        before_statement.intercepts = True  # type: ignore[attr-defined]
        cursor.exec_trace = before_statement

    def _injected(self, link: Link, statement: str) -> Exception:
        text, code, _ = sqlite.injected_error(self._links, link, statement)
        error = self._apsw.exception_for(code)
        error.args = (text,)
        return error  # type: ignore[no-any-return]
