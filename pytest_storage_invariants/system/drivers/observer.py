"""Observes the drivers of SQLite and DuckDB in this process, from the moment that each is imported."""

from __future__ import annotations

import sys
from typing import Any

from ..observe.patches import Patches
from .apsw import ApswDriver
from .duckdb import DuckDBDriver
from .links import Links, Listener
from .sqlite3 import Sqlite3Driver

LIKE_SQLITE3 = ("sqlite3", "pysqlite3", "sqlean", "sqlcipher3")
_UNSEEN = frozenset(
    (
        *("libsql", "libsql_experimental", "turso", "limbo", "pysqlcipher3", "cysqlite", "supersqlite"),
        *("adbc_driver_sqlite", "adbc_driver_duckdb", "connectorx"),
    )
)


def unseen_drivers() -> frozenset[str]:
    """Return the loaded modules that reach SQLite or DuckDB by native code of their own."""
    return frozenset(name for name in _UNSEEN if sys.modules.get(name))


class Drivers:
    def __init__(self, links: Links, listener: Listener) -> None:
        self._links = links
        self._listener = listener
        self._patches = Patches()
        self._connection_classes: list[type] = []
        self.duckdb = DuckDBDriver(links, self._patches)

    def start(self) -> None:
        links, patches = self._links, self._patches
        links.listener = self._listener
        patches.on_import(
            {
                **dict.fromkeys(LIKE_SQLITE3, self._patch_like_sqlite3),
                "apsw": ApswDriver(links, patches).patch,
                "duckdb": self.duckdb.patch,
            }
        )

    def _patch_like_sqlite3(self, module: Any) -> None:
        """A driver that has been swapped in for sqlite3 comes here under both names."""
        if module.Connection not in self._connection_classes:
            Sqlite3Driver(self._links, self._patches).patch(module)
            self._connection_classes.append(module.Connection)

    def stop(self) -> None:
        """Connections that are still open keep working, and report to nobody."""
        self._patches.undo()
        self._links.listener = Listener()
