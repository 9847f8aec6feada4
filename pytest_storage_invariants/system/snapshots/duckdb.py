"""Images of the current database of a DuckDB connection, made and put back through SQL."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...core.snapshot import Snapshot, Table
from ...core.sql import quote
from ..engines.database import quoted

Query = Callable[[str], list[Any]]
"""Runs statements, and gives the rows of the last."""

_OURS = "database_name = current_database()"


def take(query: Query) -> Snapshot:
    statements = [f"CREATE SCHEMA {quoted(name)};" for name in _schemas(query)]
    for schema, name, labels in query(f"SELECT schema_name, type_name, labels {_ENUMS}"):
        statements.append(f"CREATE TYPE {_name(schema, name)} AS ENUM ({', '.join(map(quote, labels))});")
    statements += [sql for _, sql in _entries(query, "sequence")]
    tables, table_entries = {}, dict(_entries(query, "table"))
    for name, sql in table_entries.items():
        table = tables[name.replace('"', "").removeprefix("main.")] = _table(query, name)
        stored = [column for column in table.columns if not _is_generated(sql, column)]
        columns = ", ".join(map(quoted, stored))
        rows = (
            [value for column, value in zip(table.columns, row, strict=True) if column in stored]
            for row in table.rows
        )
        statements += [sql, *(f"INSERT INTO {name} ({columns}) VALUES ({', '.join(row)});" for row in rows)]
    others = dict(entry for kind in ("index", "view") for entry in _entries(query, kind))
    data = "\n".join([*statements, *others.values()]).encode()
    definitions = tuple(sorted([*table_entries.values(), *others.values()]))
    return Snapshot("duckdb", tables, data=data, others=frozenset(others), definitions=definitions)


def put_back(image: Snapshot, query: Query) -> None:
    for kind in ("view", "table", "sequence"):
        for name, _ in reversed(_entries(query, kind)):
            query(f"DROP {kind} {name}")
    for schema, name in query(f"SELECT schema_name, type_name {_ENUMS}"):
        query(f"DROP TYPE {_name(schema, name)}")
    for name in _schemas(query):
        query(f"DROP SCHEMA {quoted(name)} CASCADE")
    query(f"{image.data.decode()}\n; SELECT 1")


_ENUMS = f"FROM duckdb_types() WHERE {_OURS} AND NOT internal AND logical_type = 'ENUM' ORDER BY type_name"


def _schemas(query: Query) -> list[str]:
    return [
        name
        for (name,) in query(
            f"SELECT schema_name FROM duckdb_schemas() WHERE {_OURS} AND NOT internal ORDER BY 1"
        )
        if name != "main"
    ]


def _entries(query: Query, kind: str) -> list[tuple[str, str]]:
    """The name and the definition of each, in the order of their making."""
    source = f"duckdb_{kind}{'es' if kind == 'index' else 's'}()"
    own = " AND NOT internal" if kind == "view" else ""
    found = query(
        f"SELECT schema_name, {kind}_name, sql FROM {source} WHERE {_OURS}{own} ORDER BY {kind}_oid"
    )
    return [(_name(schema, name), sql) for schema, name, sql in found if sql]


def _table(query: Query, name: str) -> Table:
    described = query(f"DESCRIBE {name}")
    values = query(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {name} ORDER BY rowid")
    keys = query(
        f"""SELECT constraint_type, constraint_column_names, referenced_table
        FROM duckdb_constraints() WHERE {_OURS}
        AND format('"{{}}"."{{}}"', schema_name, table_name) = {quote(name)}"""
    )
    numbered = {column for column, *_, default, _ in described if "nextval" in str(default)}
    return Table(
        tuple(row[0] for row in described),
        tuple(tuple("NULL" if value is None else quote(value) for value in row) for row in values),
        frozenset(frozenset(columns) for kind, columns, _ in keys if kind in ("PRIMARY KEY", "UNIQUE")),
        frozenset(numbered),
        frozenset((column, parent) for _, columns, parent in keys if parent for column in columns),
    )


def _is_generated(definition: str, column: str) -> bool:
    before = [
        part.rpartition(", ")[2].rpartition("(")[2] for part in definition.split(" GENERATED ALWAYS")[:-1]
    ]
    return any(part.startswith((f"{column} ", f"{quoted(column)} ")) for part in before)


def _name(schema: str, name: str) -> str:
    return f"{quoted(schema)}.{quoted(name)}"
