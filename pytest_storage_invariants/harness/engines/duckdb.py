"""DuckDB: a rival on a sibling connection in the subject's process, and a witness of checkpoints."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from ..findings import Inconclusive

if TYPE_CHECKING:
    from ..store import Store

Run = Callable[[str], list[Any]]

_SCHEMA = "storage_invariants"
_WITNESS = f"{_SCHEMA}.witness"
_THEIR_TABLES = f"""
    SELECT '"' || replace(schema_name, '"', '""') || '"."' || replace(table_name, '"', '""') || '"',
        estimated_size
    FROM duckdb_tables() WHERE database_name = current_database() AND schema_name != '{_SCHEMA}'
"""


class RivalLost(Inconclusive):
    """A sibling dies with the connection that it came from."""


class DuckDBRival:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._scene = store.scene

    def reading(self) -> AbstractContextManager[None]:
        def pin(run: Run) -> None:
            tables = run(_THEIR_TABLES)
            run("BEGIN")
            run(f"SELECT count(*) FROM {tables[0][0] if tables else 'duckdb_tables()'}")

        return self._hold("a reader held its snapshot", pin)

    def writing(self) -> AbstractContextManager[None]:
        """An uncommitted CREATE TABLE defeats a checkpoint on every version, and blocks nothing else."""
        return self._hold(
            "a sibling connection held uncommitted work",
            lambda run: run("BEGIN; CREATE TABLE storage_invariants_rival (i INTEGER)"),
        )

    def install_witness(self) -> None:
        """Do this early: a schema change makes DuckDB refuse checkpoints beside every older reader."""
        with self._sibling() as run:
            run(f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}; CREATE TABLE IF NOT EXISTS {_WITNESS} (i BIGINT)")

    @contextlib.contextmanager
    def logged_rows(self) -> Iterator[Callable[[], bool]]:
        """Commit fresh rows to a scratch table. Gives a function that says if they are checkpointed."""
        self.install_witness()
        with self._sibling() as run:
            run(f"INSERT INTO {_WITNESS} SELECT range FROM range(10)")
            yield self._witness_is_persistent

    def dead_rows(self) -> int:
        """Rows that the application's tables still carry, though no query can see them."""
        with self._sibling() as run:
            return sum(
                size - run(f"SELECT count(*) FROM {table}")[0][0] for table, size in run(_THEIR_TABLES)
            )

    def _witness_is_persistent(self) -> bool:
        with self._sibling() as run:
            return bool(run(f"SELECT bool_and(persistent) FROM pragma_storage_info('{_WITNESS}')")[0][0])

    def _hold(self, label: str, take: Callable[[Run], object]) -> AbstractContextManager[None]:
        def arrange(undo: ExitStack) -> None:
            run = undo.enter_context(self._sibling())
            take(run)
            undo.callback(self._release, run)
            self._store.watch()

        return self._scene.disturbance(label, arrange)

    def _release(self, run: Run) -> None:
        try:
            if self._store.process.connected:
                run("ROLLBACK")
        except Inconclusive as error:
            raise RivalLost(f"the rival's hold did not last: {error.reason}") from None

    @contextlib.contextmanager
    def _sibling(self) -> Iterator[Run]:
        store, database = self._store, self._store.database
        number = store.control(
            "connect", database.path and str(database.path), database.catalog, database.family
        )
        try:
            yield lambda sql: list(store.control("run", number, sql))
        finally:
            store.tidy("disconnect", number)
