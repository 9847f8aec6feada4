"""Observes the drivers of SQLite and DuckDB in this process, from the moment that each is imported."""

from __future__ import annotations

from ..observe.patches import Patches
from .apsw import ApswDriver
from .duckdb import DuckDBDriver
from .links import Links, Listener
from .sqlite3 import Sqlite3Driver

LIKE_SQLITE3 = ("sqlite3", "pysqlite3", "sqlean")


class Drivers:
    def __init__(self, links: Links, listener: Listener) -> None:
        self._links = links
        self._listener = listener
        self._patches = Patches()
        self.duckdb = DuckDBDriver(links, self._patches)

    def start(self) -> None:
        links, patches = self._links, self._patches
        links.listener = self._listener
        patches.on_import(
            {
                **{name: Sqlite3Driver(links, patches).patch for name in LIKE_SQLITE3},
                "apsw": ApswDriver(links, patches).patch,
                "duckdb": self.duckdb.patch,
            }
        )

    def stop(self) -> None:
        """Connections that are still open keep working, and report to nobody."""
        self._patches.undo()
        self._links.listener = Listener()
