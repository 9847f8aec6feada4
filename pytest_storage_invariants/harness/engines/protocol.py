"""What the checks can do to a database of any engine."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

from .database import Contents, Database, Usage


class Engine(Protocol):
    database: Database

    def snapshot_held(self) -> AbstractContextManager[None]:
        """A rival reads, and keeps its snapshot for the length of the block."""

    def write_held(self) -> AbstractContextManager[None]:
        """A rival has uncommitted work for the length of the block."""

    def has_backlog(self) -> bool:
        """Whether the database has a log or a journal that an opening after a crash would apply."""

    def damage(self) -> str | None:
        """What the engine finds wrong with the file, if anything."""

    def contents(self) -> Contents: ...

    def usage(self) -> Usage: ...

    def orphans(self) -> dict[tuple[str, str], int]:
        """For each pair of child and parent table, how many rows of the child have lost their parent."""

    def locked(self) -> AbstractContextManager[None]:
        """Another process keeps every opener out for the length of the block."""
