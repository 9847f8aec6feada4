"""Observes the drivers of SQLite and DuckDB in this process, from the moment that each is imported."""

from __future__ import annotations

import sys
from typing import Any

from ..observe.patches import on_import
from .apsw import ApswDriver
from .duckdb import DuckDBDriver
from .links import Links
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


def watch_drivers(links: Links) -> DuckDBDriver:
    """From now on, report every connection and statement to `links`. The result has DuckDB's own methods."""
    duckdb, patched = DuckDBDriver(links), list[type]()

    def patch_like_sqlite3(module: Any) -> None:
        """A driver that has been swapped in for sqlite3 comes here under both names."""
        if module.Connection not in patched:
            Sqlite3Driver(links).patch(module)
            patched.append(module.Connection)

    on_import(dict.fromkeys(LIKE_SQLITE3, patch_like_sqlite3))
    on_import({"apsw": ApswDriver(links).patch, "duckdb": duckdb.patch})
    return duckdb
