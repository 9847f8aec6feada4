"""Watches DuckDB by patching its classes, so the application keeps the real objects."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from ...core import sql
from . import attach, duckdb_files
from .links import INJECTED, Link, Links, file_of

QUERIES = ("execute", "executemany", "sql", "query", "from_query")
COMMANDS = {
    "begin": "BEGIN",
    "commit": "COMMIT",
    "rollback": "ROLLBACK",
    "checkpoint": "CHECKPOINT",
    "append": "INSERT (append)",
}
FETCHES = (
    *("fetchone", "fetchmany", "fetchall", "fetchnumpy", "fetchdf", "fetch_df", "fetch_df_chunk", "df"),
    *("arrow", "fetch_arrow_table", "to_arrow_table", "pl", "complete", "abort"),
)
"""A statement may fail, or first take effect, when its result is read."""
CURSORS = ("cursor", "duplicate")
CLOSERS = ("close", "__exit__")
APPENDERS = ("appender", "query_appender")
RELATION_WRITES = {
    "insert": "INSERT (relation)",
    "insert_into": "INSERT (relation)",
    "update": "UPDATE (relation)",
    "create": "CREATE TABLE (relation)",
    "to_table": "CREATE TABLE (relation)",
    "create_view": "CREATE VIEW (relation)",
    "to_view": "CREATE VIEW (relation)",
}
RELATION_READS = (*FETCHES, "execute", "materialize", "to_df", "to_dicts")
EXPORTS = ("write_csv", "to_csv", "write_parquet", "to_parquet")
IMPORTS = ("read_csv", "from_csv_auto", "read_json", "read_parquet", "from_parquet")
_FLUSH = "INSERT (appender)"
_FORWARD = compile("_invariants_call[0](*_invariants_call[1], **_invariants_call[2])", __file__, "eval")


class _Step(NamedTuple):
    """One statement of a call, and the plain method that runs it."""

    statement: str
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class DuckDBDriver:
    def __init__(self, links: Links) -> None:
        self.plain: dict[str, Any] = {}
        """DuckDB's own `connect` and connection methods, for the rival."""
        self.settings: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {}
        """How each file was last opened for writing. DuckDB refuses a second connection that differs."""
        self._links = links
        self._named_in_memory: dict[str, Link] = {}
        """The first connection to each named database in memory, whose family later ones join."""
        self._relations = Link("duckdb")
        """Stands for the connection of any relation, which DuckDB does not reveal."""
        self._relations.in_memory = False
        self._appenders: weakref.WeakKeyDictionary[Any, Link] = weakref.WeakKeyDictionary()
        self._parser: Any = None

    def patch(self, duckdb: Any) -> None:
        self._duckdb = duckdb
        connection, relation = duckdb.DuckDBPyConnection, duckdb.DuckDBPyRelation
        self.plain["connect"] = duckdb.connect
        duckdb.connect = self._connect
        for name in (*QUERIES, *COMMANDS, *FETCHES, *CURSORS, *APPENDERS, *CLOSERS):
            if hasattr(connection, name):
                self.plain[name] = getattr(connection, name)
                setattr(connection, name, self._method(name))
                if hasattr(duckdb, name) and name not in ("df", "arrow"):  # As functions, these two load.
                    setattr(duckdb, name, self._function(name))
        for name in (*RELATION_WRITES, *RELATION_READS, "query"):
            if hasattr(relation, name):
                setattr(relation, name, self._relation_method(name, getattr(relation, name)))
        for owner, names, position in [
            *((relation, EXPORTS, 1), (duckdb, EXPORTS, 1)),
            *((connection, IMPORTS, 1), (duckdb, IMPORTS, 0)),
        ]:
            for name in (name for name in names if hasattr(owner, name)):
                plain = getattr(owner, name)
                setattr(owner, name, duckdb_files.with_file(self._links, plain, position, name in EXPORTS))
        if appender := getattr(duckdb, "Appender", None):
            for name in ("flush", "__exit__"):
                setattr(appender, name, self._flush(getattr(appender, name)))

    def _connect(self, database: Any = ":memory:", *args: Any, **kwargs: Any) -> Any:
        read_only = bool(args[0] if args else kwargs.get("read_only"))
        is_name = isinstance(database, str | os.PathLike)
        name = self._links.name_to_open(os.fspath(database), "duckdb", read_only) if is_name else ""
        connection = self.plain["connect"](name if is_name else database, *args, **kwargs)
        path = file_of(name, "duckdb")
        if path and not read_only:
            self.settings[path] = ((name, *args), kwargs)
        if id(connection) not in self._links.open:
            link = self._links.connected(Link("duckdb", path, self._named_in_memory.get(name)), connection)
            if name.startswith(":memory:") and name != ":memory:":
                self._named_in_memory.setdefault(name, link)
        return connection

    def _method(self, name: str) -> Callable[..., Any]:
        def method(connection: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self._dispatch(sys._getframe(1), connection, name, args, kwargs)

        return method

    def _function(self, name: str) -> Callable[..., Any]:
        def function(*args: Any, connection: Any = None, **kwargs: Any) -> Any:
            if connection is None:
                # A link's reference is weak, and DuckDB keeps this connection but not its Python object.
                connection = self.plain["default"] = self._duckdb.default_connection()
                if id(connection) not in self._links.open:
                    self._links.connected(Link("duckdb"), connection)
            return self._dispatch(sys._getframe(1), connection, name, args, kwargs)

        return function

    def _relation_method(self, name: str, plain: Callable[..., Any]) -> Callable[..., Any]:
        def run(caller: FrameType, relation: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            def fail() -> None:
                relation.limit(0).aggregate("count(*)").project(f"error('{INJECTED}')").fetchall()

            if name == "query":
                self._before(self._relations, str(kwargs.get("sql_query") or "".join(args[1:2])), fail)
            elif name in RELATION_WRITES:
                self._before(self._relations, RELATION_WRITES[name], fail)
            return _forward(caller, plain, (relation, *args), kwargs)

        def method(relation: Any, /, *args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            return self._links.observe(self._relations, f"{name}()", run, caller, relation, args, kwargs)

        return method

    def _flush(self, plain: Callable[..., Any]) -> Callable[..., Any]:
        def run(link: Link, appender: Any, raised: tuple[Any, ...]) -> Any:
            def fail() -> None:
                appender.clear()  # A flush that fails drops its rows.
                self._fail(link)

            if not any(raised):
                self._before(link, _FLUSH, fail)
            return plain(appender, *raised)

        def method(appender: Any, *raised: Any) -> Any:
            if link := self._appenders.get(appender):
                return self._links.observe(link, _FLUSH, run, link, appender, raised)
            return plain(appender, *raised)

        return method

    def _dispatch(
        self, caller: FrameType, connection: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        links, plain = self._links, self.plain[name]
        link = links.open.get(id(connection))
        if name in CLOSERS:
            links.closed(connection)
        if link is None or name in CLOSERS:
            return _forward(caller, plain, (connection, *args), kwargs)
        if name in FETCHES:
            return links.observe(link, f"{name}()", plain, connection, *args, **kwargs)
        if name in (*CURSORS, *APPENDERS):
            made = plain(connection, *args, **kwargs)
            if name in CURSORS:
                links.connected(Link("duckdb", next(iter(link.paths), None), link), made)
            else:
                self._appenders[made] = link
            return made
        result = None
        for step in self._steps(link, name, args, kwargs):
            result = links.observe(link, step.statement, self._run, caller, link, step)
        return result

    def _run(self, caller: FrameType, link: Link, step: _Step) -> Any:
        for statement in sql.split(step.statement, "duckdb"):
            self._before(link, statement, lambda: self._fail(link))
        if link.before_commit and sql.is_commit(step.statement, "duckdb"):
            link.before_commit()
        args = self._redirect(link, step) if _has(step.statement, "attach") else step.args
        if args and step.method in QUERIES and isinstance(args[0], str):
            args = (duckdb_files.redirect(self._links, args[0]), *args[1:])
        return _forward(caller, self.plain[step.method], (link.connection(), *args), step.kwargs)

    def _redirect(self, link: Link, step: _Step) -> tuple[Any, ...]:
        """The arguments of a step that attaches a file, changed if the redirector wants another."""
        bound = step.args[1] if step.args[1:] else step.kwargs.get("parameters", step.kwargs.get("params"))

        def query(select: str) -> list[Any]:
            return list(self.plain["execute"](link.connection(), select, bound).fetchall())

        return (attach.redirect(self._links, step.statement, "duckdb", query), *step.args[1:])

    def _before(self, link: Link, statement: str, fail: Callable[[], None]) -> None:
        listener, statement = self._links.listener, sql.analyzed(statement)
        if name := sql.prepared_name(statement):
            statement = self._prepared(link, name) or statement
        if listener.intercepts and listener.fails(link, statement, lambda: 1):
            fail()
        listener.statement(link, statement)

    def _prepared(self, link: Link, name: str) -> str:
        """The text of a prepared statement, if the connection can say."""
        query = f"SELECT statement FROM duckdb_prepared_statements() WHERE lower(name) = {sql.quote(name)}"
        try:
            return "".join(
                text for (text,) in self.plain["fetchall"](self.plain["execute"](link.connection(), query))
            )
        except (self._duckdb.Error, TypeError):  # Its transaction is aborted, or it is a relation's.
            return ""

    def _fail(self, link: Link) -> None:
        """Raise a real error on the connection, so that DuckDB aborts its transaction as it would."""
        if disk := self._links.listener.disk_error:
            cause = "No space left on device" if disk == "full" else "Input/output error"
            raise self._duckdb.TransactionException(f"Failed to commit: {cause} ({INJECTED})")
        self.plain["execute"](link.connection(), f"SELECT error('{INJECTED}')").fetchall()

    def _steps(self, link: Link, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[_Step]:
        """A call as the statements that it runs.

        It is taken apart only if something may stop it midway, or if it names a file or runs a prepared
        statement, either of which may depend on the statements before.
        """
        if name in COMMANDS:
            yield _Step(COMMANDS[name], name, args, kwargs)
            return
        if not args and "query" in kwargs:
            kwargs = dict(kwargs)
            args = (kwargs.pop("query"),)
        query = args[0] if args else ""
        text = query if isinstance(query, str) else getattr(query, "query", "")
        if not (
            self._links.listener.intercepts
            or link.before_commit
            or _has(text, "attach", "execute", "explain", "copy", "export")
        ):
            yield _Step(text, name, args, kwargs)
            return
        if isinstance(query, str):
            *leading, query = self._split(query)
            text = query
            yield from (_Step(statement, "execute", (statement,), {}) for statement in leading)
        if name != "executemany":
            yield _Step(text, name, (query, *args[1:]), kwargs)
            return
        rows = list((args[1] if len(args) > 1 else kwargs.get("parameters")) or ())
        yield from (_Step(text, "execute", (query, row), {}) for row in rows)
        if not rows:
            yield _Step(text, name, (query, rows), {})

    def _split(self, script: str) -> list[str]:
        """A script's statements, or the whole script if DuckDB cannot parse each of them alone."""
        statements = sql.split(script, "duckdb")
        if len(statements) > 1:
            # Parsing may bind, and an error there must not reach the application's transaction.
            self._parser = self._parser or self.plain["connect"](config={"threads": 1})
            for statement in statements:
                try:
                    self._parser.extract_statements(statement)
                except self._duckdb.ParserException:
                    return [script]
                except self._duckdb.Error:
                    pass
        return statements


def _has(script: str, *verbs: str) -> bool:
    return any(map(script.lower().__contains__, verbs)) and any(
        sql.verb(statement, "duckdb") in verbs for statement in sql.split(script, "duckdb")
    )


def _forward(
    caller: FrameType, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    # DuckDB resolves `FROM frame` among the variables of whoever calls it, so stand in for the caller.
    return eval(_FORWARD, caller.f_globals, {**caller.f_locals, "_invariants_call": (method, args, kwargs)})
