"""DuckDB: a rival on a sibling connection in the subject's process, and a witness of checkpoints."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ...core.endings import Inconclusive, RequestFailed
from ..process.family import Family
from ..process.remote import if_connected, proxy
from .database import Database, Query, Usage, quoted

if TYPE_CHECKING:
    from ..rivals.duckdb import DuckDBRival
    from ..rivals.sqlite import SQLiteRival

_SCHEMA = "storage_invariants"
_WITNESS = f"{_SCHEMA}.witness"
_THEIRS = f"database_name = current_database() AND schema_name != '{_SCHEMA}'"
_TABLES = f"SELECT schema_name, table_name, estimated_size FROM duckdb_tables() WHERE {_THEIRS} ORDER BY ALL"


class SiblingLost(Inconclusive):
    """A sibling dies with the connection that it came from, so its hold ended early."""


class DuckDB:
    def __init__(self, database: Database, family: Family, rival: DuckDBRival) -> None:
        """`rival` is a proxy for the rival in the process that has the database open."""
        self.database = database
        self._family = family
        self._rival = rival

    @contextlib.contextmanager
    def snapshot_held(self) -> Iterator[None]:
        with self.sibling(is_held=True) as query:
            table = next((table for table, _ in _tables(query).values()), "duckdb_tables()")
            query(f"BEGIN; SELECT count(*) FROM {table}")
            yield

    @contextlib.contextmanager
    def write_held(self) -> Iterator[None]:
        """An uncommitted CREATE TABLE defeats a checkpoint on every version, and blocks nothing else."""
        with self.sibling(is_held=True) as query:
            query(f"BEGIN; CREATE TABLE {_SCHEMA}_rival (i INTEGER)")
            yield

    def has_backlog(self) -> bool:
        return self.database.log.exists() and self.database.log.stat().st_size > 0

    def damage(self) -> str | None:
        """DuckDB has no integrity check, but it verifies each block's checksum as it reads."""
        try:
            self.usage()
        except RequestFailed as error:
            return error.reason if "orrupt" in error.reason else None
        return None

    def usage(self) -> Usage:
        """Measure each table. This reads every value."""
        rows, sizes = {}, {}
        with self.sibling() as query:
            for name, (table, _) in _tables(query).items():
                sizing = f"SELECT count(*), coalesce(sum(strlen(COLUMNS(*)::VARCHAR)), 0) FROM {table}"
                rows[name], *lengths = query(sizing)[0]
                sizes[name] = sum(lengths)
        return Usage(rows, sizes, 0)

    def orphans(self) -> dict[tuple[str, str], int]:
        """DuckDB always enforces its foreign keys."""
        return {}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        rival: SQLiteRival = proxy(self._family.rival)
        number = rival.lock_file(str(self.database.file))
        try:
            yield
        finally:
            rival.disconnect(number)

    def install_witness(self) -> None:
        """Do this early: a schema change makes DuckDB refuse checkpoints beside every older reader."""
        with self.sibling() as query:
            query(f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}; CREATE TABLE IF NOT EXISTS {_WITNESS} (i BIGINT)")

    @contextlib.contextmanager
    def logged_rows(self) -> Iterator[Callable[[], bool]]:
        """Commit fresh rows to a scratch table. Gives a function that says if they are checkpointed."""
        self.install_witness()
        with self.sibling() as query:
            query(f"INSERT INTO {_WITNESS} SELECT range FROM range(10)")
            yield self._witness_is_persistent

    def dead_rows(self) -> int:
        """Rows that the application's tables still carry, though no query can see them."""
        with self.sibling() as query:
            tables = _tables(query).values()
            return sum(size - int(query(f"SELECT count(*) FROM {table}")[0][0]) for table, size in tables)

    def _witness_is_persistent(self) -> bool:
        with self.sibling() as query:
            return bool(query(f"SELECT bool_and(persistent) FROM pragma_storage_info('{_WITNESS}')")[0][0])

    @contextlib.contextmanager
    def sibling(self, is_held: bool = False) -> Iterator[Query]:
        """Run SQL beside the application. If `is_held`, the block begins a transaction that must last."""
        database = self.database
        path = str(database.path) if database.path else None
        number = self._rival.connect(path, database.catalog, database.family)
        try:
            yield functools.partial(self._rival.run, number)
            if is_held:
                try:
                    if_connected(self._rival.run, number, "ROLLBACK")
                except RequestFailed as error:
                    raise SiblingLost(f"the rival's hold did not last: {error.reason}") from None
        finally:
            if_connected(self._rival.disconnect, number)


def _tables(query: Query) -> dict[str, tuple[str, int]]:
    """For each table's name: its name in SQL, and the rows that it carries, dead ones included."""
    return {
        name if schema == "main" else f"{schema}.{name}": (f"{quoted(schema)}.{quoted(name)}", size)
        for schema, name, size in query(_TABLES)
    }
