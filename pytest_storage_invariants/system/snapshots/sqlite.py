"""Images of SQLite files. Never use this in a process that has the file open through another driver."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apsw

from ...core.snapshot import Row, Snapshot, Table
from ...core.sql import split
from ..engines.database import quoted
from ..engines.sqlite import TABLES

_KEYS = """SELECT list.name, info.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info
    WHERE list."unique" """
_FORMAT = slice(18, 20)
"""The bytes of the header that say whether the file is in WAL mode."""
_WAL = b"\2\2"
_SETTINGS = ("user_version", "application_id", "page_size", "auto_vacuum")


def take(path: str, patience: float = 0) -> Snapshot:
    """Read what is committed, and leave any log as it is.

    Raises apsw.Error if the file is damaged, or is still locked after `patience` seconds.
    """
    with _connected(path) as file:
        file.set_busy_timeout(round(patience * 1000))
        data = file.serialize("main") or b""
    with _in_memory(data) as copy:
        tables = {}
        for (name,) in copy.execute(TABLES).fetchall():
            with contextlib.suppress(apsw.SQLError):  # It needs a module that only the application has.
                tables[name] = _table(copy, name)
        entries = copy.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        others = frozenset(name for kind, name, _ in entries if kind != "table")
        definitions = (
            *(f"{name} = {copy.pragma(name)}" for name in _SETTINGS),
            f"journal_mode = {'wal' if data[_FORMAT] == _WAL else 'delete'}",
            *sorted(sql for _, _, sql in entries),
        )
        return Snapshot("sqlite", tables, copy.pragma("user_version"), data, others, definitions)


def put_back(image: Snapshot, path: str) -> None:
    """In one transaction, as another process would write. Raises apsw.BusyError if a lock is in the way."""
    with _in_memory(image.data) as copy, _connected(path) as file:
        file.pragma("synchronous", "OFF")
        with file.backup("main", copy, "main") as backup:
            backup.step()


def commit_to_the_log(path: str, table: str) -> None:
    """Makes a table, and leaves that in the log as a process does that dies."""
    with _connected(path) as file:
        file.execute(f"PRAGMA synchronous = OFF; CREATE TABLE {table} (x)")


def to_sql(image: Snapshot) -> Iterator[str]:
    """The same statements for the same data. Rows come before the triggers that they would fire."""
    with _in_memory(image.data) as copy:
        if image.data[_FORMAT] == _WAL:
            yield "PRAGMA journal_mode = WAL;"
        yield from (f"PRAGMA {name} = {copy.pragma(name)};" for name in ("user_version", "application_id"))
        entries = copy.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        for kind, name, sql in sorted(entries, key=lambda entry: (entry[1].startswith("sqlite_"), entry[1])):
            if kind == "table" and sql.upper().startswith("CREATE VIRTUAL"):
                # Its own tables are restored like any other, so its module is not needed.
                entry = ", ".join(map(apsw.format_sql_value, ("table", name, name, 0, sql)))
                yield f"PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ({entry});"
            elif kind == "table" and not name.startswith("sqlite_stat"):
                yield "DELETE FROM sqlite_sequence;" if name == "sqlite_sequence" else f"{sql};"
                yield from _inserts(copy, name)
        yield "PRAGMA writable_schema = RESET;"
        for later in ("index", "view", "trigger"):
            yield from (f"{sql};" for kind, _, sql in entries if kind == later)


def from_sql(script: str, path: Path) -> Snapshot:
    """Makes a new file on the way. Raises apsw.Error, with the `line` at which the statement ends."""
    path.touch()
    with _connected(str(path)) as file:
        file.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
        file.execute("PRAGMA synchronous = OFF; PRAGMA ignore_check_constraints = ON")
        line = 1
        for statement in split(script, "sqlite"):
            line += statement.count("\n")
            try:
                file.execute(statement).fetchall()
            except apsw.Error as error:
                vars(error)["line"] = line - statement.endswith("\n")
                raise
    return take(str(path))


def _inserts(copy: Any, table: str) -> Iterator[str]:
    """A table's rowids are kept, as a full-text index refers to them."""
    columns = copy.execute(
        "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE NOT hidden", [table]
    ).fetchall()
    names = [quoted(name) for name, _, _ in columns]
    is_without_rowid = copy.execute("SELECT wr FROM pragma_table_list(?)", [table]).get
    if not (is_without_rowid or [kind.upper() for _, kind, is_key in columns if is_key] == ["INTEGER"]):
        names.insert(0, "_rowid_")
    for row in _rows(copy, f"SELECT {', '.join(names)} FROM {quoted(table)} NOT INDEXED"):
        yield f"INSERT INTO {quoted(table)} ({', '.join(names)}) VALUES ({', '.join(row)});"


def _table(copy: Any, name: str) -> Table:
    columns = copy.execute(
        "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1", [name]
    ).fetchall()
    keys: dict[str, set[str]] = {"": {column for column, _, is_key in columns if is_key}}
    for index, column in copy.execute(_KEYS, [name]).fetchall():
        keys.setdefault(index, set()).add(column or "an expression")
    # Any primary key but the rowid has an index.
    has_key_index = copy.execute("SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", [name]).fetchall()
    numbered = set() if has_key_index else keys[""]
    parents = copy.execute('SELECT "from", "table" FROM pragma_foreign_key_list(?)', [name]).fetchall()
    try:
        rows = _rows(copy, f"SELECT * FROM {quoted(name)}")
    except UnicodeDecodeError:  # SQLite stores any bytes as text.
        as_bytes = ", ".join(f"CAST({quoted(column)} AS BLOB)" for column, _, _ in columns)
        rows = _rows(copy, f"SELECT {as_bytes} FROM {quoted(name)}")
    return Table(
        tuple(column for column, _, _ in columns),
        rows,
        frozenset(frozenset(key) for key in keys.values() if key),
        frozenset(numbered),
        frozenset(parents),
    )


def _rows(copy: Any, query: str) -> tuple[Row, ...]:
    return tuple(tuple(map(apsw.format_sql_value, row)) for row in copy.execute(query))


@contextlib.contextmanager
def _connected(path: str) -> Iterator[Any]:
    uri = f"file:{quote(os.fsencode(path))}"  # Only so can apsw be given a name that is not UTF-8.
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    with contextlib.closing(apsw.Connection(uri, flags=flags)) as connection:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.collation_needed(
            lambda it, name: it.create_collation(name, lambda a, b: (a > b) - (a < b))
        )
        yield connection


@contextlib.contextmanager
def _in_memory(data: bytes) -> Iterator[Any]:
    with _connected(":memory:") as copy:
        if data:  # A database in memory cannot be in WAL mode.
            copy.deserialize("main", data[: _FORMAT.start] + b"\1\1" + data[_FORMAT.stop :])
        yield copy
