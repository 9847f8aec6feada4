"""Watches DuckDB by patching its connection class, so the application keeps the real objects."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .journal import Link, journal

_QUERIES = ("execute", "executemany", "sql", "query", "from_query")
_COMMANDS = {
    "begin": "BEGIN",
    "commit": "COMMIT",
    "rollback": "ROLLBACK",
    "checkpoint": "CHECKPOINT",
    "append": "INSERT (append)",
}
_RELATION_WRITES = ("insert", "insert_into", "update", "create", "to_table")
_FORWARD = compile("_invariants_call[0](*_invariants_call[1], **_invariants_call[2])", __file__, "eval")

plain: dict[str, Any] = {}
"""DuckDB's own functions and methods, for the rival."""
settings: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {}
"""How the application last opened each file for writing. DuckDB refuses a second connection that differs."""
_named_in_memory: dict[str, Link] = {}
"""The first connection to each named database in memory, whose family later ones join."""


def patch(duckdb: Any) -> None:
    connection = duckdb.DuckDBPyConnection
    plain["connect"] = duckdb.connect
    duckdb.connect = _connect
    for name in (*_QUERIES, *_COMMANDS, "cursor", "duplicate", "close"):
        plain[name] = getattr(connection, name)
        setattr(connection, name, _method(name))
        setattr(duckdb, name, _function(name, duckdb.default_connection))
    for name in _RELATION_WRITES:
        setattr(duckdb.DuckDBPyRelation, name, _relation_write(name, getattr(duckdb.DuckDBPyRelation, name)))


def _connect(*args: Any, **kwargs: Any) -> Any:
    connection = plain["connect"](*args, **kwargs)
    name = os.fspath(args[0] if args else kwargs.get("database", ""))
    path = None if not name or name.startswith(":") else os.path.realpath(name)
    if path and not (args[1] if len(args) > 1 else kwargs.get("read_only")):
        settings[path] = (args, kwargs)
    if id(connection) not in journal.links:
        link = journal.connected("duckdb", connection, path, _named_in_memory.get(name))
        if re.match(":memory:.", name):
            _named_in_memory.setdefault(name, link)
    return connection


def _method(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _dispatch(sys._getframe(1), self, name, args, kwargs)

    return method


def _function(name: str, default_connection: Callable[[], Any]) -> Callable[..., Any]:
    def function(*args: Any, connection: Any = None, **kwargs: Any) -> Any:
        if connection is None:
            # The journal's reference is weak, and DuckDB keeps this connection but not its Python object.
            connection = plain["default"] = default_connection()
            if id(connection) not in journal.links:
                journal.connected("duckdb", connection, None)
        return _dispatch(sys._getframe(1), connection, name, args, kwargs)

    return function


def _relation_write(name: str, write: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        journal.statement(None, f"relation.{name}()")
        return write(self, *args, **kwargs)

    return method


def _dispatch(
    caller: FrameType, connection: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    link = journal.links.get(id(connection))
    if name == "close":
        journal.closed(connection)
    if link is None or name == "close":
        return _forward(caller, plain[name], (connection, *args), kwargs)
    if name in ("cursor", "duplicate"):
        cursor = plain[name](connection, *args, **kwargs)
        journal.connected("duckdb", cursor, next(iter(link.paths), None), link)
        return cursor

    def run() -> Any:
        result = None
        for sql, method, step_args, step_kwargs in _steps(link, name, args, kwargs):
            journal.statement(link, sql)
            if link.before_commit and re.match(r"(?i)\s*(commit|end)\b", sql):
                link.before_commit()
            result = _forward(caller, plain[method], (connection, *step_args), step_kwargs)
        return result

    return journal.observe(link, run)


def _steps(
    link: Link, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[tuple[str, str, tuple[Any, ...], dict[str, Any]]]:
    """A call as the statements that it runs. It is only taken apart when something may stop between them."""
    if name in _COMMANDS:
        yield _COMMANDS[name], name, args, kwargs
        return
    if not args and "query" in kwargs:
        kwargs = dict(kwargs)
        args = (kwargs.pop("query"),)
    query = args[0] if args else ""
    sql = query if isinstance(query, str) else getattr(query, "query", "")
    if not (journal.tripwire or link.before_commit):
        yield sql, name, args, kwargs
        return
    if ";" in sql.strip().rstrip(";"):
        *leading, query = link.connection().extract_statements(sql)
        for statement in leading:
            yield statement.query, "execute", (statement,), {}
        sql = query.query
    if name != "executemany":
        yield sql, name, (query, *args[1:]), kwargs
        return
    rows = list((args[1] if len(args) > 1 else kwargs.get("parameters")) or ())
    for row in rows:
        yield sql, "execute", (query, row), {}
    if not rows:
        yield sql, name, (query, rows), {}


def _forward(
    caller: FrameType, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    # DuckDB resolves `FROM frame` among the variables of whoever calls it, so stand in for the caller.
    return eval(_FORWARD, caller.f_globals, {**caller.f_locals, "_invariants_call": (method, args, kwargs)})
