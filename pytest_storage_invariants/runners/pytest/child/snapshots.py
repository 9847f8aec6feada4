"""Captures and restores a test's databases. On SQLite the runner does it, from outside."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ....core.engines import is_refusal
from ....core.recording import Recording
from ....core.snapshot import Snapshot
from ....system.drivers.duckdb import DuckDBDriver
from ....system.drivers.links import Link, Links
from ....system.engines.database import Query
from ....system.snapshots import duckdb
from .databases import Databases

if TYPE_CHECKING:
    from ..rivals import Rivals


class Snapshots:
    """What goes wrong is noted in the recording."""

    def __init__(
        self, recording: Recording, rivals: Rivals, links: Links, databases: Databases, driver: DuckDBDriver
    ) -> None:
        self._recording = recording
        self._rivals, self._links, self._databases, self._plain = rivals, links, databases, driver.plain

    def take(self, link: Link) -> Snapshot | None:
        with self._noting_errors():
            if link.engine == "duckdb":
                with self.beside(link) as query:
                    return duckdb.take(query)
            if isinstance(found := self._rivals.capture(self._databases.of(link).file), str):
                raise LookupError(found)
            return found
        return None

    def put_back(self, snapshot: Snapshot, link: Link) -> None:
        file = self._databases.of(link).file
        with self._noting_errors():
            if link.engine == "sqlite":
                if error := self._rivals.restore(file, snapshot):
                    raise LookupError(error)
            elif self._databases.is_private(file):
                with self.beside(link) as query:
                    duckdb.put_back(snapshot, query)
            else:
                raise PermissionError("the database is a writable file, and not a copy")

    def on_duckdb(self, link: Link, sql: str) -> list[Any]:
        """Run a statement that the listener does not see, unless the connection's transaction is aborted."""
        with contextlib.suppress(Exception):
            connection = link.connection() or self.open_connection(link)
            return list(self._plain["fetchall"](self._plain["execute"](connection, sql)))
        return []

    @contextlib.contextmanager
    def beside(self, link: Link) -> Iterator[Query]:
        """Open another connection to the same DuckDB database, which the listener does not see."""
        file, plain = self._databases.of(link).file, self._plain
        if open_one := self.open_connection(link):
            connection = plain["cursor"](open_one)
        elif link.paths:
            connection = plain["connect"](file)
        else:
            raise LookupError("the database was in memory, and is gone")
        try:
            yield lambda sql: list(plain["fetchall"](plain["execute"](connection, sql)))
        finally:
            plain["close"](connection)

    def open_connection(self, link: Link) -> Any:
        """Return any open connection to the same database, or None."""
        file = self._databases.of(link).file
        links = (other for other in list(self._links.open.values()) if self._databases.of(other).file == file)
        return next((other.connection() for other in links), None)

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._recording.is_locked |= is_refusal(str(error))
            self._recording.skip_reason = (
                f"its database could not be copied: {str(error).partition(chr(10))[0]}"
            )
