"""Images of SQLite files. Never use this in a process that has the file open through another driver."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apsw

from ...core.snapshot import Row, SchemaObject, Snapshot, Table
from ...core.sql import split
from ..engines.database import quoted
from ..engines.sqlite import TABLES

_KEYS = """SELECT list.name, info.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info
    WHERE list."unique" """
_DEFAULTS = "SELECT name, dflt_value FROM pragma_table_info(?) WHERE dflt_value NOT NULL"
_FORMAT = slice(18, 20)
"""The bytes of the header that say whether the file is in WAL mode."""
_WAL = b"\2\2"
_SETTINGS = ("user_version", "application_id", "page_size", "auto_vacuum", "encoding")
_USUAL_LAYOUT = {"page_size": 4096, "auto_vacuum": 0, "encoding": "UTF-8"}
"""The settings that must be made before anything is written."""
_OWN_COLLATION = re.compile(r"(?i)\bcollate\W+(?!(?:binary|nocase|rtrim)\b)\w")


def take(path: str, patience: float = 0) -> Snapshot:
    """Read what is committed, and leave any log as it is.

    Raises apsw.Error if the file is damaged, or is still locked after `patience` seconds.
    """
    with _connected(path) as file:
        file.set_busy_timeout(round(patience * 1000))
        # Serializing an empty file would write its header, after which it could no longer be encrypted.
        data = file.serialize("main") if file.pragma("page_count") else b""
    return _snapshot_of(data)


@functools.lru_cache(maxsize=4)
def _snapshot_of(data: bytes) -> Snapshot:
    with _in_memory(data) as copy:
        entries = copy.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        tables, shapes = {}, _known_shapes(tuple(entries))
        for (name,) in copy.execute(TABLES).fetchall():
            with contextlib.suppress(apsw.SQLError):  # It needs a module that only the application has.
                if name not in shapes:
                    shapes[name] = _shape(copy, name)
                tables[name] = shapes[name]._replace(rows=_all_rows(copy, name, shapes[name].columns))
        others = frozenset(name for kind, name, _ in entries if kind != "table")
        definitions = (
            *(f"{name} = {copy.pragma(name)}" for name in _SETTINGS),
            f"journal_mode = {'wal' if data[_FORMAT] == _WAL else 'delete'}",
            *sorted(sql for _, _, sql in entries),
        )
        objects = frozenset(SchemaObject(*entry) for entry in entries if entry[0] in ("view", "trigger"))
        return Snapshot("sqlite", tables, copy.pragma("user_version"), data, others, definitions, objects)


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


def has_own_collation(snapshot: Snapshot) -> bool:
    """Return whether only the application could rebuild the snapshot's indexes in the right order."""
    return any(map(_OWN_COLLATION.search, snapshot.definitions))


def to_sql(image: Snapshot) -> Iterator[str]:
    """The same statements for the same data. Rows come before the triggers that they would fire."""
    with _in_memory(image.data) as copy:
        entries = copy.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        for name, usual in _USUAL_LAYOUT.items():
            if (value := copy.pragma(name)) != usual:
                yield f"PRAGMA {name} = {apsw.format_sql_value(value)};"
        if image.data[_FORMAT] == _WAL:
            yield "PRAGMA journal_mode = WAL;"
        yield from (f"PRAGMA {name} = {copy.pragma(name)};" for name in ("user_version", "application_id"))
        for kind, name, sql in sorted(entries, key=lambda entry: (entry[1].startswith("sqlite_"), entry[1])):
            if kind == "table" and sql.upper().startswith("CREATE VIRTUAL"):
                # Its own tables are restored like any other, so its module is not needed.
                entry = ", ".join(map(apsw.format_sql_value, ("table", name, name, 0, sql)))
                yield f"PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ({entry});"
            elif kind == "table" and not name.startswith("sqlite_stat"):
                if name == "sqlite_sequence" and not any("AUTOINCREMENT" in it[2].upper() for it in entries):
                    # SQLite makes this table only along with one that needs it.
                    yield "CREATE TABLE _gone (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE _gone;"
                yield "DELETE FROM sqlite_sequence;" if name == "sqlite_sequence" else _ended(sql)
                yield from _inserts(copy, name)
        yield "PRAGMA writable_schema = RESET;"
        for later in ("index", "view", "trigger"):
            yield from (_ended(sql) for kind, _, sql in entries if kind == later)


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


def _ended(sql: str) -> str:
    """Add a semicolon, where a comment at the end cannot swallow it."""
    return f"{sql}\n;" if "--" in sql.rpartition("\n")[2] else f"{sql};"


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


@functools.lru_cache(maxsize=16)
def _known_shapes(_schema: object) -> dict[str, Table]:
    """Return the place for one schema's tables without their rows, as reading those costs most."""
    return {}


def _shape(copy: Any, name: str) -> Table:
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
    return Table(
        tuple(column for column, _, _ in columns),
        keys=frozenset(frozenset(key) for key in keys.values() if key),
        numbered=frozenset(numbered),
        parents=frozenset(parents),
        defaults=tuple(copy.execute(_DEFAULTS, [name])),
    )


def _all_rows(copy: Any, name: str, columns: tuple[str, ...]) -> tuple[Row, ...]:
    try:
        return _rows(copy, f"SELECT * FROM {quoted(name)}")
    except apsw.SQLError:  # A virtual column, which stores nothing, needs a function of the application.
        virtual = copy.execute("SELECT name FROM pragma_table_xinfo(?) WHERE hidden = 2", [name]).fetchall()
        stored = ", ".join("NULL" if (column,) in virtual else quoted(column) for column in columns)
        return _rows(copy, f"SELECT {stored} FROM {quoted(name)}")
    except UnicodeDecodeError:  # SQLite stores any bytes as text.
        as_bytes = ", ".join(f"CAST({quoted(column)} AS BLOB)" for column in columns)
        return _rows(copy, f"SELECT {as_bytes} FROM {quoted(name)}")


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
