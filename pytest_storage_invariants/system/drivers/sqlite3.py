"""Watches sqlite3, or a driver with its interface, through subclasses of its connection and cursor."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...core import sql
from ...core.engines import is_refusal
from ..observe.frames import HARNESS
from . import sqlite
from .links import Link, Links, file_of

FETCHES = ("fetchone", "fetchmany", "fetchall", "close")
EXECUTES = ("execute", "executemany", "executescript")
_FACTORY_POSITION = 5
_BEGINS_IMPLICITLY = ("insert", "update", "delete", "replace")


def _decode(text: bytes) -> str:
    """A file's name need not be UTF-8."""
    return text.decode(errors="surrogateescape")


def _clear_our_frames(error: Exception) -> None:
    """An error that is kept would keep their cursor, whose statement holds a closed database's file open."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename.startswith(HARNESS):
            with contextlib.suppress(RuntimeError):  # It is still running.
                frame.clear()


class Sqlite3Driver:
    def __init__(self, links: Links) -> None:
        self._links = links

    def patch(self, sqlite3: Any) -> None:
        self._sqlite3, self._plain_cursor = sqlite3, sqlite3.Cursor
        plain_connect = sqlite3.connect
        cursor = self._cursor_class(sqlite3.Cursor)
        connection = self._connection = self._connection_class(sqlite3.Connection, cursor)

        def connect(*args: Any, **kwargs: Any) -> Any:
            if len(args) <= _FACTORY_POSITION:
                kwargs.setdefault("factory", connection)
            return plain_connect(*args, **kwargs)

        # Once a driver is swapped in, `import sqlite3.dbapi2` takes these from its extension module again.
        for module in filter(None, (sqlite3, sqlite3.dbapi2, getattr(sqlite3, "_sqlite3", None))):
            module.connect, module.Connection, module.Cursor = connect, connection, cursor

    def _connection_class(self, plain: Any, cursor_class: type) -> Any:
        driver, links = self, self._links

        class Connection(plain):  # type: ignore[misc]
            _rehearsed = 0
            _is_traced = False
            _their_trace = None

            def __init__(self, database: Any, *args: Any, **kwargs: Any) -> None:
                name = links.sqlite_name_to_open(os.fsdecode(database))
                super().__init__(name, *args, **kwargs)
                link = Link("sqlite", file_of(name, "sqlite"))
                link.query = lambda statement: driver._query(link, statement)
                begins_at_once = getattr(self, "autocommit", None) is False
                if begins_at_once:  # The listener may set pragmas that SQLite refuses in a transaction.
                    link.connection = lambda: self
                    link.query("COMMIT")
                links.connected(link, self)
                if begins_at_once:
                    link.query("BEGIN")

            def set_trace_callback(self, trace_callback: Callable[[str], object] | None) -> None:
                link = links.open.get(id(self))

                def trace(statement: str) -> None:
                    if link and link.quiet:
                        return
                    if link and link.connection()._is_traced:  # Naming `self` would keep it alive.
                        links.listener.statement(link, statement)
                    if trace_callback:
                        trace_callback(statement)

                super().set_trace_callback(trace if trace_callback or self._is_traced else None)
                self._their_trace = trace_callback

            def set_authorizer(self, authorizer_callback: Callable[..., int] | None) -> None:
                link, callback = links.open.get(id(self)), authorizer_callback
                if link and callback:
                    super().set_authorizer(lambda *request: 0 if link.quiet else callback(*request))
                else:
                    super().set_authorizer(callback)

            @property
            def total_changes(self) -> int:
                return int(super().total_changes - self._rehearsed)

            def cursor(self, factory: Any = cursor_class) -> Any:
                return super().cursor(factory)

            def commit(self) -> None:
                driver._observe(self, "COMMIT", driver._commit, self, super().commit)

            def rollback(self) -> None:
                driver._observe(self, "ROLLBACK", super().rollback)

            def __exit__(self, *raised: Any) -> Any:
                step = "ROLLBACK" if raised[0] else "COMMIT"
                return driver._observe(self, step, driver._exit, self, plain, raised)

            def backup(self, target: Any, **kwargs: Any) -> None:
                links.backs_up(self, target)
                if links.listener.hears_backups and (link := links.open.get(id(target))):
                    links.observe(link, "", driver._stand_for, link, sqlite.BACKUP)
                links.observe(links.open.get(id(self)), "backup()", super().backup, target, **kwargs)

            def close(self) -> None:
                super().close()
                links.closed(self)

        def shortcut(name: str) -> Callable[..., Any]:
            return lambda self, *args: getattr(Connection.cursor(self), name)(*args)

        def opening_blob(name: str) -> Callable[..., Any]:
            def run(self: Any, *args: Any, **kwargs: Any) -> Any:
                link = links.open.get(id(self))
                if link and not (kwargs.get("readonly") or any(args[3:4])):
                    driver._stand_for(link, "UPDATE (blob)")
                return getattr(plain, name)(self, *args, **kwargs)

            return lambda self, *args, **kwargs: links.observe(
                links.open.get(id(self)), f"{name}()", run, self, *args, **kwargs
            )

        if sys.version_info >= (3, 11):  # Before that, the shortcuts called cursor() themselves.
            for name in EXECUTES:
                setattr(Connection, name, shortcut(name))
        for name in {"blobopen", "open_blob"}.intersection(dir(plain)):
            setattr(Connection, name, opening_blob(name))
        return Connection

    def _cursor_class(self, plain: Any) -> type:
        links = self._links

        def executing(name: str, intercepted: Callable[..., Any]) -> Callable[..., Any]:
            method = getattr(plain, name)

            def run(link: Link, cursor: Any, script: str, parameters: tuple[Any, ...]) -> Any:
                if not cursor.connection._is_traced:
                    for statement in sql.split(script, "sqlite") if name == "executescript" else [script]:
                        links.listener.statement(link, statement)
                return (intercepted if links.listener.intercepts else method)(cursor, script, *parameters)

            def execute(cursor: Any, statement: Any, /, *parameters: Any) -> Any:
                link = links.open.get(id(cursor.connection))
                if link is None or not isinstance(statement, str):
                    return method(cursor, statement, *parameters)
                cursor._only_reads = statement[:6].upper() == "SELECT"
                attaches = "attach" in statement.lower()
                if attaches:
                    bound = parameters[0] if parameters and name == "execute" else None
                    statement = sqlite.redirect_attach(links, statement, bound)
                try:
                    if links.listener.follows_calls:
                        result = self._observe(
                            cursor.connection, statement, run, link, cursor, statement, parameters
                        )
                    else:
                        result = run(link, cursor, statement, parameters)
                        links.listener.returned(link, statement, None)
                except Exception as error:
                    del cursor
                    if not links.listener.follows_calls:
                        links.listener.returned(link, statement, error)
                    _clear_our_frames(error)
                    raise
                if attaches:
                    sqlite.note_attached(links, link)
                return result

            return execute

        def fetching(name: str, step: str) -> Callable[..., Any]:
            method = getattr(plain, name)

            def fetch(cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
                try:
                    if not links.listener.follows_calls:
                        return method(cursor, *args, **kwargs)
                    return self._observe(cursor.connection, step, method, cursor, *args, **kwargs)
                except self._sqlite3.Error as error:
                    del cursor
                    _clear_our_frames(error)
                    raise

            return fetch

        methods = {name: executing(name, getattr(self, f"_{name}")) for name in EXECUTES}
        methods.update({name: fetching(name, f"{name}()") for name in FETCHES})
        plain_next, observed_next = plain.__next__, fetching("__next__", "")

        def next_row(cursor: Any) -> Any:
            """The rows of a SELECT are many, and take no lock, so only their errors are reported."""
            if not cursor._only_reads:
                return observed_next(cursor)
            try:
                return plain_next(cursor)
            except self._sqlite3.Error as error:
                if links.listener.follows_calls and (link := links.open.get(id(cursor.connection))):
                    links.listener.returned(link, "", error)
                raise

        return type("Cursor", (plain,), {**methods, "__next__": next_row, "_only_reads": False})

    def _observe(
        self, connection: Any, step: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """As `Links.observe`, with a trace callback on the connection only while the listener needs one.

        With that callback, two threads on one connection can deadlock: one holds SQLite's mutex and wants
        the interpreter, and the other has them the other way round. So traced calls take turns.
        """
        links = self._links
        link = links.open.get(id(connection))
        if link is None or not (links.listener.traces or connection._is_traced):
            return links.observe(link, step, method, *args, **kwargs)
        with link.turn:
            if connection._is_traced != links.listener.traces:
                connection._is_traced = links.listener.traces
                self._connection.set_trace_callback(connection, connection._their_trace)
            return links.observe(link, step, method, *args, **kwargs)

    def _query(self, link: Link, statement: str) -> list[Any]:
        connection = link.connection()
        text_factory, connection.text_factory = connection.text_factory, _decode
        try:
            with sqlite.quietly(link):
                return list(self._plain_cursor(connection).execute(statement).fetchall())
        finally:
            connection.text_factory = text_factory

    def _execute(self, cursor: Any, statement: str, parameters: Any = ()) -> Any:
        link = self._links.open[id(cursor.connection)]
        if sql.verb(statement, "sqlite") in _BEGINS_IMPLICITLY:
            self._intercept_begin(link)
            try:
                self._plain_cursor.executemany(cursor, statement, ())  # Runs sqlite3's own BEGIN, if due.
            except self._sqlite3.OperationalError as error:
                if is_refusal(str(error)):  # Any other comes again below, once the listener knows of it.
                    raise
            self._plain_cursor.execute(cursor, "")  # Lets go of the statement, as a cursor does that fails.
        self._intercept(link, statement, parameters)
        return self._plain_cursor.execute(cursor, statement, parameters)

    def _executemany(self, cursor: Any, statement: str, rows: Iterable[Any]) -> Any:
        link = self._links.open[id(cursor.connection)]
        self._intercept_begin(link)

        def one_by_one() -> Iterator[Any]:
            for number, row in enumerate(rows):
                if number:
                    self._links.listener.between(link, statement)
                self._intercept(link, statement, row)
                yield row

        return self._plain_cursor.executemany(cursor, statement, one_by_one())

    def _intercept_begin(self, link: Link) -> None:
        """sqlite3's own BEGIN takes the write lock, if the connection asks for that."""
        connection = link.connection()
        is_due = getattr(connection, "autocommit", -1) == -1 and not connection.in_transaction
        if is_due and connection.isolation_level in ("IMMEDIATE", "EXCLUSIVE"):
            self._intercept(link, f"BEGIN {connection.isolation_level}")

    def _executescript(self, cursor: Any, script: str) -> Any:
        """One statement at a time, so that a fault comes after those before it have run."""
        connection = cursor.connection
        link = self._links.open[id(connection)]
        self._plain_cursor.executescript(cursor, "")  # Commits first, where sqlite3 would.
        level, begins_by_itself = connection.isolation_level, getattr(connection, "autocommit", -1) == -1
        if begins_by_itself:
            connection.isolation_level = None
        text_factory = connection.text_factory
        try:
            for number, statement in enumerate(sql.split(script, "sqlite")):
                if number:
                    self._links.listener.between(link, statement)
                self._intercept(link, statement)
                connection.text_factory = bytes  # A script's results are never decoded.
                self._plain_cursor(connection).execute(sql.with_nulls(statement)).fetchall()
                connection.text_factory = text_factory
        finally:
            connection.text_factory = text_factory
            if begins_by_itself and level is not None:
                connection.isolation_level = level
        return cursor

    def _commit(self, connection: Any, commit: Callable[[], None]) -> None:
        if link := self._links.open.get(id(connection)):
            self._intercept(link, "COMMIT")
        commit()

    def _exit(self, connection: Any, plain: Any, raised: tuple[Any, ...]) -> Any:
        try:
            if not raised[0]:
                self._commit(connection, lambda: None)
        except self._sqlite3.Error as error:  # `with connection:` rolls back a commit that failed.
            plain.__exit__(connection, type(error), error, None)
            raise
        return plain.__exit__(connection, *raised)

    def _stand_for(self, link: Link, statement: str) -> None:
        """Tell the listener of a change that a method makes without a statement."""
        self._intercept(link, statement)
        self._links.listener.statement(link, statement)

    def _intercept(self, link: Link, statement: str, parameters: Any = None) -> None:
        """Raise in place of a statement, if the listener wants it failed."""

        def rows() -> int:
            if parameters is None:
                return 1
            run = self._plain_cursor(link.connection()).execute
            return sqlite.rehearse(link, lambda: run(statement, parameters).fetchall())

        if self._links.listener.intercepts and self._links.listener.fails(link, statement, rows):
            raise self._injected(link, statement)

    def _injected(self, link: Link, statement: str) -> Exception:
        text, code, name = sqlite.injected_error(self._links, link, statement)
        kind = self._sqlite3.IntegrityError if "CONSTRAINT" in name else self._sqlite3.OperationalError
        error = kind(text)
        error.sqlite_errorcode, error.sqlite_errorname = code, name
        return error  # type: ignore[no-any-return]
