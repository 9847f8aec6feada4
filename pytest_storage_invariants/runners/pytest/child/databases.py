"""Decides which file each connection of a test opens, and remembers who opened it."""

from __future__ import annotations

import itertools
import os
import re
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from ....core import sql
from ....core.engines import StackName
from ....core.point import Kind
from ....core.statement import Connection
from ....system.confinement.confined import Confinement
from ....system.drivers.links import Link, Listener, Redirector
from ....system.observe.frames import HARNESS
from ....system.process import native
from . import chance, makers
from .inputs import NATIVE_READ
from .stacks import Stacks

_MOST_FILES = 100
_READS_FILES = re.compile(
    r"""(?i)\bread_\w+|_scan\s*\(|\bglob\s*\(|\bgetenv\b|\bimport\s+database|\b(?:from|join)\s+(?:['?$]|"[^"]*\.)"""
)
_KNOWN_LIBRARIES: dict[str, StackName] = {
    "aiosqlite": "aiosqlite",
    "django": "django",
    "sqlalchemy": "sqlalchemy",
}


def note_native_reads(link: Link, statement: str) -> None:
    """DuckDB's SQL can read any file, unseen."""
    if link.engine == "duckdb" and _READS_FILES.search(statement):
        sys.audit(NATIVE_READ, "")


@sql.remembered
def kind_of(statement: str, engine: str) -> Kind:
    if statement[:6].lower() == "select" and engine == "sqlite":
        return "other"
    if sql.changes_rows(statement, engine):
        return "other" if sql.is_backup(statement, engine) else "rows"
    if sql.changes_schema(statement, engine) or sql.sets_version(statement, engine):
        return "schema"
    if sql.is_checkpoint(statement, engine):
        return "checkpoint"
    return "lock" if sql.verb(statement, engine) == "begin" and sql.takes_write_lock(statement) else "other"


def stack_of(link: Link, library: str) -> StackName:
    """Name what a statement is run through. `library` is the package between the source and the driver."""
    if library:
        return _KNOWN_LIBRARIES.get(library, "library")
    if link.engine == "duckdb":
        return "duckdb"
    if link.is_apsw:
        return "apsw"
    if link.is_always_in_transaction():
        return "autocommit_off"
    return "autocommit_on" if link.never_begins() else "sqlite3"


class Databases(Listener, Redirector):
    """The listener while nothing is being recorded."""

    follows_calls = False

    def __init__(self, confinement: Confinement, stacks: Stacks) -> None:
        self.confinement = confinement
        self.stacks = stacks
        chance.follow_generators()
        makers.start()
        self.gives_stand_ins = True
        """Whether a SQLite database in memory gets a file, which lets a rival in."""
        self.connections: weakref.WeakKeyDictionary[Link, Connection] = weakref.WeakKeyDictionary()
        self.filled: dict[str, Link] = {}
        """The files in which rows or tables were changed, the latest last."""
        self._copies = confinement.copies
        self._stand_ins: dict[object, str] = {}
        self._numbers = itertools.count()
        self._latest_duckdb = Connection("duckdb")

    def path_to_open(self, path: str, read_only: bool) -> str:
        sys.audit(NATIVE_READ, path)
        return self._copies.database(self._copies.resolve(path), read_only)

    def file_to_use(self, path: str, is_written: bool) -> str:
        sys.audit(NATIVE_READ, path)
        entry = self._copies.resolve(path)
        wanted = self._copies.to_change(entry) if is_written else self._copies.existing_copy(entry)
        return path if wanted == entry else wanted

    def writes_unknown_file(self) -> None:
        self.confinement.check_unknown_write()

    def file_for_memory(self, name: str) -> str | None:
        """A named database keeps one file, so that its connections still share it."""
        if not self.gives_stand_ins:
            return None
        number = next(self._numbers)
        key = name.partition("?")[0] if "cache=shared" in name or "vfs=memdb" in name else number
        folder = os.path.dirname(self._copies.folder)
        return self._stand_ins.setdefault(key, f"{folder}/memory-{number}.db")

    def carry(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return self.stacks.carry(work)

    def opened(self, link: Link) -> None:
        if link in self.connections:
            return
        is_stand_in = not link.paths.isdisjoint(self._stand_ins.values())
        if self.gives_stand_ins:
            chance.take_over_sql(link)
        if is_stand_in:
            link.query("PRAGMA synchronous = OFF")
            link.query("PRAGMA journal_mode = MEMORY")
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename.startswith(HARNESS):
            frame = frame.f_back
        opened_at = (frame.f_code.co_filename, frame.f_lineno) if frame else None
        file = min(link.paths, default=f"memory {link.family}")
        is_on_file = not (link.in_memory or is_stand_in)
        opened_by = () if is_on_file else self.stacks.current().chain
        parents = (it for other, it in list(self.connections.items()) if other.serial == link.family)
        parent = next(parents, None) if link.family != link.serial else None
        made_in = parent.made_in if parent else makers.current()
        self.connections[link] = Connection(
            link.engine, is_on_file, opened_at, file, link.serial, opened_by, made_in, native.get_ident()
        )
        if link.engine == "duckdb":
            self._latest_duckdb = self.connections[link]

    def statement(self, link: Link, statement: str) -> None:
        note_native_reads(link, statement)
        if self.of(link).file not in self.filled and kind_of(statement, link.engine) in ("rows", "schema"):
            self.changed(link)

    def changed(self, link: Link) -> None:
        if (connection := self.of(link)).is_on_file and connection.file:
            self.filled[connection.file] = link
            if len(self.filled) > _MOST_FILES:
                del self.filled[next(iter(self.filled))]

    def is_private(self, file: str) -> bool:
        """False for a real file that the team has made writable."""
        return not os.path.isabs(file) or file.startswith(os.path.dirname(self._copies.folder) + "/")

    def of(self, link: Link) -> Connection:
        """A DuckDB relation does not reveal its connection, so it counts for the latest one."""
        return self.connections.get(link) or self._latest_duckdb
