"""Takes and puts back images of a test's databases. On SQLite the harness does it, from outside."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ....core.snapshot import Snapshot
from ....core.steps import Run
from ....system.drivers.duckdb import DuckDBDriver
from ....system.drivers.links import Link, Links, is_refusal
from ....system.snapshots import duckdb
from ..messages import pack, unpack
from .databases import Databases


class Imaging:
    """What goes wrong is noted in the run."""

    def __init__(
        self, ask: Callable[..., Any], links: Links, databases: Databases, driver: DuckDBDriver
    ) -> None:
        self.run = Run()
        self._ask, self._links, self._databases, self._plain = ask, links, databases, driver.plain

    def take(self, link: Link) -> Snapshot | None:
        with self._noting_errors():
            if link.engine == "duckdb":
                with self.beside(link) as query:
                    return duckdb.take(query)
            image: Snapshot = self._on_sqlite("take_image", link)
            return image
        return None

    def put_back(self, image: Snapshot, link: Link) -> None:
        with self._noting_errors():
            if link.engine == "sqlite":
                self._on_sqlite("put_image_back", link, pack(image))
            elif self._databases.is_private(self._databases.of(link).file):
                with self.beside(link) as query:
                    duckdb.put_back(image, query)
            else:
                raise PermissionError("the database is a writable file, and not a copy")

    def make_file(self, image: Snapshot, file: str) -> None:
        """A SQLite one, if there is none."""
        with contextlib.suppress(FileExistsError), open(file, "xb") as new:
            new.write(image.data)

    @contextlib.contextmanager
    def beside(self, link: Link) -> Iterator[duckdb.Query]:
        """Another connection to the same DuckDB database, which the listener does not see."""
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
        """Any to the same database, or None."""
        file = self._databases.of(link).file
        links = (each for each in list(self._links.open.values()) if self._databases.of(each).file == file)
        return next((each.connection() for each in links), None)

    def _on_sqlite(self, request: str, link: Link, *arguments: bytes) -> Any:
        value, error = unpack(self._ask(request, self._databases.of(link).file, *arguments))
        if error:
            raise LookupError(error)
        return value

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.run.is_locked |= is_refusal(str(error))
            self.run.obstacle = f"its database could not be copied: {str(error).partition(chr(10))[0]}"
