"""Snapshots of the current database of a DuckDB connection, taken and put back through SQL."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.snapshot import SchemaObject, Snapshot, Table
from ...core.sql import quote, split
from ..engines.database import Query, quoted

_OURS = "database_name = current_database()"
_CATALOG = f"""SELECT kind, schema_name, name, sql, comment FROM (
    SELECT 1 AS stage, type_oid AS oid, 'type' AS kind, schema_name, type_name AS name, NULL AS sql, comment
        FROM duckdb_types() WHERE {_OURS} AND NOT internal
    UNION ALL SELECT 2, sequence_oid, 'sequence', schema_name, sequence_name, sql, comment
        FROM duckdb_sequences() WHERE {_OURS}
    UNION ALL SELECT 3, table_oid, 'table', schema_name, table_name, sql, comment
        FROM duckdb_tables() WHERE {_OURS}
    UNION SELECT 4, function_oid, if(function_type = 'macro', 'macro', 'macro table'), schema_name,
        function_name, NULL, comment FROM duckdb_functions() WHERE {_OURS} AND NOT internal
    UNION ALL SELECT 4, view_oid, 'view', schema_name, view_name, sql, comment
        FROM duckdb_views() WHERE {_OURS} AND NOT internal
    UNION ALL SELECT 5, index_oid, 'index', schema_name, index_name, sql, comment
        FROM duckdb_indexes() WHERE {_OURS} AND sql IS NOT NULL
    ) ORDER BY stage, oid"""
_ENUMS = f"SELECT schema_name, type_name, labels FROM duckdb_types() WHERE {_OURS} AND logical_type = 'ENUM'"
_EXPORTED = re.compile(r'\s*CREATE (TYPE|MACRO) ((?:"[^"]*"|[^\s"(])+)')
_TABLE_PARTS = re.compile(r"""'[^']*'|"[^"]*"|[(),]| GENERATED ALWAYS """)


class _Entry(NamedTuple):
    kind: str
    schema: str
    name: str
    sql: str | None
    """The catalog has none for a type or a macro."""
    comment: str | None

    @property
    def path(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"

    @property
    def label(self) -> str:
        return _label(self.path)


def take(query: Query, scratch: str | None = None) -> Snapshot:
    """A database with macros or with types other than enums is exported on the way, under `scratch`."""
    entries = _in_order_of_need(_with_sql(_entries(query), query, scratch))
    remarks = query(
        f"""SELECT schema_name, table_name, column_name, comment FROM duckdb_columns()
        WHERE {_OURS} AND comment IS NOT NULL"""
    )
    statements = [f"CREATE SCHEMA {quoted(name)};" for name in _schemas(query)]
    tables, definitions = {}, []
    for entry in entries:
        made = [str(entry.sql), *_comments(entry, remarks)]
        statements += made
        definitions += made[entry.kind == "sequence" :]  # A sequence's SQL holds its next value.
        if entry.kind == "table":
            tables[entry.label] = _table(query, entry)
            statements += _inserts(entry, tables[entry.label])
    return Snapshot(
        "duckdb",
        tables,
        data="\n".join(statements).encode(),
        others=frozenset(entry.label for entry in entries if entry.kind != "table"),
        definitions=tuple(sorted(definitions)),
        objects=frozenset(
            SchemaObject(
                entry.kind.split()[0], entry.label, "" if entry.kind == "sequence" else str(entry.sql)
            )
            for entry in entries
            if entry.kind not in ("table", "index")
        ),
    )


def put_back(snapshot: Snapshot, query: Query) -> None:
    entries = [entry for entry in _in_order_of_need(_entries(query)) if entry.kind != "index"]
    for entry in reversed(entries):
        query(f"DROP {entry.kind} IF EXISTS {entry.path} CASCADE")
    for name in _schemas(query):
        query(f"DROP SCHEMA {quoted(name)} CASCADE")
    query(f"{snapshot.data.decode()}\n; SELECT 1")


def _schemas(query: Query) -> list[str]:
    found = query(f"SELECT schema_name FROM duckdb_schemas() WHERE {_OURS} AND NOT internal ORDER BY 1")
    return [name for (name,) in found if name != "main"]


def _entries(query: Query) -> list[_Entry]:
    return [_Entry(*row) for row in query(_CATALOG)]


def _with_sql(entries: list[_Entry], query: Query, scratch: str | None) -> list[_Entry]:
    """Only an export has the SQL of a macro. It is avoided otherwise, as an application may forbid files."""
    found = {}
    for schema, name, labels in query(_ENUMS) if any(entry.kind == "type" for entry in entries) else ():
        path = f"{quoted(schema)}.{quoted(name)}"
        found["type", _label(path)] = f"CREATE TYPE {path} AS ENUM ({', '.join(map(quote, labels or ()))});"
    if any(not entry.sql and (entry.kind, entry.label) not in found for entry in entries):
        found = dict(_exported(query, scratch)) | found
    return [entry._replace(sql=entry.sql or found[entry.kind.split()[0], entry.label]) for entry in entries]


def _exported(query: Query, scratch: str | None) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield the kind and the name of each type and macro, with its SQL."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        query(f"EXPORT DATABASE {quote(folder)}")
        ((script,),) = query(f"SELECT content FROM read_text({quote(f'{folder}/schema.sql')})")
    for statement in split(script, "duckdb"):
        if match := _EXPORTED.match(statement):
            yield (match[1].lower(), _label(match[2])), statement.strip().rstrip(";") + ";"


def _in_order_of_need(entries: list[_Entry]) -> list[_Entry]:
    """Put each entry after those that it may use. The catalog's order is lost when an entry is replaced."""

    def uses(entry: _Entry) -> set[str]:
        pattern = r'(?:REFERENCES|FROM|JOIN|ON)\s+(?:\S+\.)?"?(\w+)|(\w+)"?\('
        names = {(table or function).lower() for table, function in re.findall(pattern, entry.sql or "")}
        return names - {entry.name.lower()}

    waiting, ordered = {entry: uses(entry) for entry in entries}, []
    while waiting:
        names = {entry.name.lower() for entry in waiting}
        ready = (entry for entry, used in waiting.items() if not used & names)
        ordered.append(next(ready, next(iter(waiting))))
        del waiting[ordered[-1]]
    return ordered


def _comments(entry: _Entry, on_columns: list[Any]) -> Iterator[str]:
    if entry.comment is not None:
        yield f"COMMENT ON {entry.kind.upper()} {entry.path} IS {quote(entry.comment)};"
    for schema, name, column, comment in on_columns if entry.kind in ("table", "view") else ():
        if (schema, name) == (entry.schema, entry.name):
            yield f"COMMENT ON COLUMN {entry.path}.{quoted(column)} IS {quote(comment)};"


def _table(query: Query, entry: _Entry) -> Table:
    described = query(f"DESCRIBE {entry.path}")
    values = query(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {entry.path} ORDER BY rowid")
    keys = query(
        f"""SELECT constraint_type, constraint_column_names, referenced_table
        FROM duckdb_constraints() WHERE {_OURS}
        AND schema_name = {quote(entry.schema)} AND table_name = {quote(entry.name)}"""
    )
    numbered = {column for column, *_, default, _ in described if "nextval" in str(default)}
    return Table(
        tuple(row[0] for row in described),
        tuple(tuple("NULL" if value is None else quote(value) for value in row) for row in values),
        frozenset(frozenset(columns) for kind, columns, _ in keys if kind in ("PRIMARY KEY", "UNIQUE")),
        frozenset(numbered),
        frozenset((column, parent) for _, columns, parent in keys if parent for column in columns),
        defaults=tuple((column, default) for column, *_, default, _ in described if default),
    )


def _inserts(entry: _Entry, table: Table) -> Iterator[str]:
    generated = set(_generated(str(entry.sql)))
    stored = [position for position in range(len(table.columns)) if position not in generated]
    columns = ", ".join(quoted(table.columns[position]) for position in stored)
    for row in table.rows:
        yield f"INSERT INTO {entry.path} ({columns}) VALUES ({', '.join(row[at] for at in stored)});"


def _generated(definition: str) -> Iterator[int]:
    """Yield the position of each generated column of a table."""
    depth = position = 0
    for part in _TABLE_PARTS.findall(definition):
        depth += (part == "(") - (part == ")")
        position += part == "," and depth == 1
        if part == " GENERATED ALWAYS ":
            yield position


def _label(path: str) -> str:
    return path.replace('"', "").removeprefix("main.")
