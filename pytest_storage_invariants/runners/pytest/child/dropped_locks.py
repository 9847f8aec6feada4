"""Notices each way in which the source opens a database's file, and whether that drops a lock on it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ....core.lock_use import AS_A_FILE, BY_SECOND_BUILD
from ....system.drivers.builds import Builds
from ....system.drivers.links import Link, Links
from ....system.process import audit_events


class DroppedLocks:
    def __init__(self, links: Links, is_in_transaction: Callable[[Link], bool]) -> None:
        self.on_open: Callable[[Link, tuple[str, ...]], None] = lambda _link, _flags: None
        """Is told of a new connection, with no flags, and of a connection that loses its locks, with why."""
        self._links, self._is_in_transaction, self._builds = links, is_in_transaction, Builds(links)
        self._names: set[str] = set()
        """The names of the files that have had locks, which spare most other files a closer look."""
        audit_events.listen(["open"], self._audit)

    def opened(self, link: Link) -> None:
        self._names.update(os.path.basename(path) + end for path in link.paths for end in ("", "-shm"))
        for other in self._builds.others_on_its_files(link):
            self.on_open(other, (BY_SECOND_BUILD,))
        if link.paths:
            self.on_open(link, ())

    def _audit(self, _event: str, arguments: tuple[Any, ...]) -> None:
        name, mode, flags = arguments
        if mode is not None or not isinstance(name, str):  # `open` goes on to call `os.open`.
            return
        if name.rpartition("/")[2] not in self._names or flags & os.O_EXCL or not os.path.exists(name):
            return
        file = os.path.realpath(name).removesuffix("-shm")
        for link in list(self._links.open.values()):
            if file in link.paths and self._has_lock(link, file):
                self.on_open(link, (AS_A_FILE,))

    def _has_lock(self, link: Link, file: str) -> bool:
        """With a rollback journal, SQLite has no lock between transactions."""
        return link.engine == "duckdb" or os.path.exists(f"{file}-wal") or self._is_in_transaction(link)
