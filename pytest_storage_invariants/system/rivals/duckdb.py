"""The DuckDB rival: siblings of the application's connections. DuckDB locks out any other process."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import Any

from ..drivers.duckdb import DuckDBDriver
from ..drivers.links import Links
from ..observe.monitor import Sighting
from .connections import Connections

_CATALOGS = """
    SELECT database_name, path, database_name IN (SELECT database_name FROM duckdb_tables())
    FROM duckdb_databases() WHERE NOT internal AND type = 'duckdb'
"""


class DuckDBRival(Connections):
    """The drivers' observer has no link for a sibling, so it does not report what a sibling does."""

    def __init__(self, links: Links, driver: DuckDBDriver) -> None:
        super().__init__()
        self._links = links
        self._driver = driver

    def connect(self, path: str | None, catalog: str, family: int) -> int:
        """A cursor of the application's connection or, if it keeps none, a connection opened as it does."""
        for link_family, cursor in self._cursors():
            for name, found, _ in _catalogs(cursor):
                if (found == path) if path else (link_family, name) == (family, catalog):
                    quoted = name.replace('"', '""')
                    cursor.execute(f'USE "{quoted}"')
                    return self.add(cursor)
            cursor.close()
        importlib.import_module("duckdb")
        args, kwargs = self._driver.settings.get(path or "", ((path,), {}))
        return self.add(self._driver.plain["connect"](*args, **kwargs))

    def catalogs(self) -> Iterator[Sighting]:
        """Each catalog of each open instance. One that holds a table counts as written."""
        for family, cursor in self._cursors():
            with contextlib.closing(cursor):
                for name, path, has_tables in _catalogs(cursor):
                    yield "duckdb", path, name, family, has_tables

    def _cursors(self) -> Iterator[tuple[int, Any]]:
        """A new cursor in each family, from its oldest connection, since a cursor dies with its parent."""
        seen = set()
        for link in list(self._links.open.values()):
            if link.engine == "duckdb" and link.family not in seen:
                try:
                    cursor = self._driver.plain["cursor"](link.connection())
                except Exception:  # It was closed along with its own parent.
                    continue
                seen.add(link.family)
                yield link.family, cursor


def _catalogs(cursor: Any) -> list[tuple[str, str | None, bool]]:
    rows = cursor.execute(_CATALOGS).fetchall()
    return [(name, path and os.path.realpath(path), has_tables) for name, path, has_tables in rows]
