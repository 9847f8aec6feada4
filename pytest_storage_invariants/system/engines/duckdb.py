"""DuckDB: a rival on a sibling connection in the subject's process, and a witness of checkpoints."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from ...core.endings import Inconclusive, RequestFailed
from ..process.family import Family
from ..process.remote import if_connected, proxy
from .database import Database, Usage, quoted

if TYPE_CHECKING:
    from ..rivals.duckdb import DuckDBRival
    from ..rivals.sqlite import SQLiteRival

_SCHEMA = "storage_invariants"
_WITNESS = f"{_SCHEMA}.witness"
_THEIRS = f"database_name = current_database() AND schema_name != '{_SCHEMA}'"
_TABLES = f"SELECT schema_name, table_name, estimated_size FROM duckdb_tables() WHERE {_THEIRS} ORDER BY ALL"


class SiblingLost(Inconclusive):
    """A sibling dies with the connection that it came from, so its hold ended early."""


class _Sibling:
    def __init__(self, rival: DuckDBRival, number: int) -> None:
        self.number = number
        self.run = functools.partial(rival.run, number)

    def tables(self) -> dict[str, tuple[str, int]]:
        """For each table's name: its name in SQL, and the rows that it carries, dead ones included."""
        return {
            name if schema == "main" else f"{schema}.{name}": (f"{quoted(schema)}.{quoted(name)}", size)
            for schema, name, size in self.run(_TABLES)
        }


class DuckDB:
    def __init__(self, database: Database, family: Family, rival: DuckDBRival) -> None:
        """`rival` is a proxy for the rival in the process that has the database open."""
        self.database = database
        self._family = family
        self._rival = rival

    def snapshot_held(self) -> AbstractContextManager[None]:
        def pin(sibling: _Sibling) -> None:
            table = next((table for table, _ in sibling.tables().values()), "duckdb_tables()")
            sibling.run("BEGIN")
            sibling.run(f"SELECT count(*) FROM {table}")

        return self._held(pin)

    def write_held(self) -> AbstractContextManager[None]:
        """An uncommitted CREATE TABLE defeats a checkpoint on every version, and blocks nothing else."""
        return self._held(lambda sibling: sibling.run(f"BEGIN; CREATE TABLE {_SCHEMA}_rival (i INTEGER)"))

    def has_backlog(self) -> bool:
        return self.database.log.exists() and self.database.log.stat().st_size > 0

    def damage(self) -> str | None:
        """DuckDB has no integrity check, but it verifies each block's checksum as it reads."""
        try:
            self.usage()
        except RequestFailed as error:
            return error.reason if "orrupt" in error.reason else None
        return None

    @contextlib.contextmanager
    def queries(self) -> Iterator[Callable[[str], list[Any]]]:
        """Give a function that runs SQL on a sibling connection, and returns the rows."""
        with self._sibling() as sibling:
            yield sibling.run

    def usage(self) -> Usage:
        """Measure each table. This reads every value."""
        rows, sizes = {}, {}
        with self._sibling() as sibling:
            for name, (table, _) in sibling.tables().items():
                query = f"SELECT count(*), coalesce(sum(strlen(COLUMNS(*)::VARCHAR)), 0) FROM {table}"
                rows[name], *lengths = sibling.run(query)[0]
                sizes[name] = sum(lengths)
        return Usage(rows, sizes, 0)

    def orphans(self) -> dict[tuple[str, str], int]:
        """DuckDB always enforces its foreign keys."""
        return {}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        rival: SQLiteRival = proxy(self._family.rival)
        descriptor = rival.lock_file(str(self.database.file))
        try:
            yield
        finally:
            rival.close_file(descriptor)

    def install_witness(self) -> None:
        """Do this early: a schema change makes DuckDB refuse checkpoints beside every older reader."""
        with self._sibling() as sibling:
            sibling.run(
                f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}; CREATE TABLE IF NOT EXISTS {_WITNESS} (i BIGINT)"
            )

    @contextlib.contextmanager
    def logged_rows(self) -> Iterator[Callable[[], bool]]:
        """Commit fresh rows to a scratch table. Gives a function that says if they are checkpointed."""
        self.install_witness()
        with self._sibling() as sibling:
            sibling.run(f"INSERT INTO {_WITNESS} SELECT range FROM range(10)")
            yield self._witness_is_persistent

    def dead_rows(self) -> int:
        """Rows that the application's tables still carry, though no query can see them."""
        with self._sibling() as sibling:
            tables = sibling.tables().values()
            return sum(
                size - int(sibling.run(f"SELECT count(*) FROM {table}")[0][0]) for table, size in tables
            )

    def _witness_is_persistent(self) -> bool:
        with self._sibling() as sibling:
            return bool(
                sibling.run(f"SELECT bool_and(persistent) FROM pragma_storage_info('{_WITNESS}')")[0][0]
            )

    @contextlib.contextmanager
    def _held(self, take: Callable[[_Sibling], object]) -> Iterator[None]:
        with self._sibling() as sibling:
            take(sibling)
            yield
            try:
                if_connected(self._rival.run, sibling.number, "ROLLBACK")
            except RequestFailed as error:
                raise SiblingLost(f"the rival's hold did not last: {error.reason}") from None

    @contextlib.contextmanager
    def _sibling(self) -> Iterator[_Sibling]:
        database = self.database
        path = str(database.path) if database.path else None
        number = self._rival.connect(path, database.catalog, database.family)
        try:
            yield _Sibling(self._rival, number)
        finally:
            if_connected(self._rival.disconnect, number)
