"""SQLite: a rival in a process of its own, and the state of the write-ahead log."""

from __future__ import annotations

import collections
import contextlib
import itertools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.endings import RequestFailed
from ...core.faults import FailingChange
from ...core.sql import quote
from ..drivers.sqlite import deferred_tables
from ..process.family import Family, Process
from ..process.remote import proxy
from .database import Database, Usage, quoted

if TYPE_CHECKING:
    from ..rivals.sqlite import SQLiteRival

_PATIENCE = 1.0
"""How long the rival waits for a lock that the application holds in passing."""
_READ = "SELECT count(*) FROM sqlite_master"
TABLES = """SELECT name FROM pragma_table_list
    WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
_CHANGE_LOG = "storage_invariants"
_CREATE_CHANGE_LOG = f"""CREATE TABLE {_CHANGE_LOG}
    (id INTEGER PRIMARY KEY, parent REFERENCES {_CHANGE_LOG} DEFERRABLE INITIALLY DEFERRED, name, event)"""
_PLAIN_TABLES = f"""SELECT name FROM pragma_table_list
    WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*' AND name != '{_CHANGE_LOG}'"""
_EVENTS = ("INSERT", "UPDATE", "DELETE")
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


@dataclass(frozen=True)
class Log:
    """The write-ahead log, as its index in the `-shm` file describes it."""

    frames: int = 0
    copied: int = 0
    salt: bytes = b""

    @property
    def backlog(self) -> int:
        return self.frames - self.copied

    def has_copied(self, earlier: Log) -> bool:
        """Whether every frame of an earlier state is in the database. Only such a log can restart."""
        return self.salt != earlier.salt or self.copied >= earlier.frames

    def __str__(self) -> str:
        return f"log={self.frames}, checkpointed={self.copied}"


def read_log(file: Path) -> Log:
    """Reads the index directly: asking the engine would itself checkpoint."""
    try:
        with open(f"{file}-shm", "rb") as index:
            frames, salt, copied = struct.unpack("=16xI12x8s56xI", index.read(100))
    except (FileNotFoundError, struct.error):
        return Log()
    return Log(frames, copied, salt)


def page_size(file: Path) -> int:
    with file.open("rb") as database:
        size = int.from_bytes(database.read(18)[16:], "big")
    return 65536 if size == 1 else size


class _Connection:
    """One connection. An error of the engine raises RequestFailed, and a dead process raises ChildDied."""

    def __init__(self, process: Process, file: Path, read_only: bool, patience: float) -> None:
        failure = f"the rival cannot get into {file.name}: "
        self.remote: SQLiteRival = proxy(process, failure=failure)
        self.number = self.remote.connect(file.absolute().as_uri(), read_only, patience)

    def run(self, sql: str) -> list[Any]:
        return self.remote.run(self.number, sql)

    def value(self, sql: str) -> Any:
        return self.run(sql)[0][0]

    def touch(self) -> str:
        """A statement that writes a page and changes nothing."""
        return f"PRAGMA user_version = {self.value('PRAGMA user_version')}"


class SQLite:
    def __init__(self, database: Database, family: Family) -> None:
        self.database = database
        self._family = family
        self._file = database.file

    def log(self) -> Log:
        return read_log(self._file)

    @contextlib.contextmanager
    def snapshot_held(self) -> Iterator[None]:
        """Read-only, because a writable connection that closes last deletes the log."""
        with self._connected(read_only=True) as rival:
            rival.run(f"BEGIN; {_READ}")
            yield

    @contextlib.contextmanager
    def write_held(
        self, mode: str = "IMMEDIATE", commit: bool = False, patience: float = _PATIENCE
    ) -> Iterator[None]:
        """The commit changes no data, but does outdate every snapshot."""
        with self._connected(patience=patience) as rival:
            rival.run(f"PRAGMA synchronous = OFF; BEGIN {mode}")
            if self._file.stat().st_size:
                rival.run(rival.touch())
            yield
            if commit:
                with contextlib.suppress(RequestFailed):  # With a rollback journal, a reader can refuse it.
                    rival.run("COMMIT")

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """An idle connection, which stops a store that connects per call from folding its log on close."""
        with self._connected(read_only=True) as rival:
            rival.run(_READ)
            yield

    def is_write_locked(self, patience: float = _PATIENCE) -> bool:
        try:
            with self._connected(patience=patience) as rival:
                rival.run("BEGIN IMMEDIATE")
        except RequestFailed as error:
            if error.error_type == "BusyError":
                return True
            raise
        return False

    def repeat_checkpoint(self, sql: str) -> str:
        """What the engine answers to the application's kind of checkpoint, in its own terms."""
        mode = re.search(r"(?i)\b(full|restart|truncate)\b", sql)
        with self._connected(patience=0) as rival:
            rival.run(_READ)
            busy, log, copied = rival.run(f"PRAGMA wal_checkpoint({mode[1] if mode else 'PASSIVE'})")[0]
        return f"busy={busy}, log={log}, checkpointed={copied}"

    def lengthen_log(self, frames: int) -> None:
        """Stand in for a long spell of traffic, with commits that change no data."""
        with self._connected() as rival:
            rival.run("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0;")
            rival.run(f"{rival.touch()};" * frames)

    def leave_in_rollback_mode(self) -> None:
        with self._connected() as rival:
            rival.run("PRAGMA journal_mode = DELETE")

    def has_backlog(self) -> bool:
        journal = self.database.sidecar("-journal")
        return self.log().backlog > 0 or (journal.exists() and journal.read_bytes()[:8] == _JOURNAL_MAGIC)

    def leave_hot_journal(self) -> None:
        """Die in the middle of a write to every table, as a store with a rollback journal can."""
        process = self._family.keeper.spawn("rival")
        rival = _Connection(process, self._file, False, _PATIENCE)
        rival.run(f"BEGIN IMMEDIATE; {rival.touch()}")
        for (table,) in rival.run(TABLES):
            with contextlib.suppress(RequestFailed):  # It may need a function that only the application has.
                rival.run(f"DELETE FROM {quoted(table)}")
        rival.remote.spill(rival.number)
        process.end()

    def damage(self) -> str | None:
        """An error such as an unknown collation is not damage."""
        try:
            with self._connected(read_only=True) as rival:
                answer: str = rival.value("PRAGMA integrity_check(1)")
        except RequestFailed as error:
            return error.reason if error.error_type in ("CorruptError", "NotADBError") else None
        return None if answer == "ok" else answer

    def usage(self) -> Usage:
        rows, sizes = {}, {}
        with self._connected(read_only=True) as rival:
            rival.run("BEGIN")
            for (table,) in rival.run(TABLES):
                with contextlib.suppress(RequestFailed):
                    columns = [
                        quoted(column[1]) for column in rival.run(f"PRAGMA table_info({quoted(table)})")
                    ]
                    sums = ", ".join(f"total(length({column}))" for column in columns)
                    rows[table], *lengths = rival.run(f"SELECT count(*), {sums} FROM {quoted(table)}")[0]
                    sizes[table] = int(sum(lengths))
            return Usage(rows, sizes, rival.value("PRAGMA page_count") - rival.value("PRAGMA freelist_count"))

    def orphans(self) -> dict[tuple[str, str], int]:
        with self._connected(read_only=True) as rival, contextlib.suppress(RequestFailed):
            return collections.Counter((row[0], row[2]) for row in rival.run("PRAGMA foreign_key_check"))
        return {}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with self._connected() as rival:
            rival.run("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            yield

    def add_unreadable_view(self, text: str) -> None:
        """As a later release of SQLite might leave, with syntax that this one does not have."""
        entry = f"'view', 'later', 'later', 0, 'CREATE VIEW later AS {text}'"
        with self._connected() as rival:
            rival.run(f"PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ({entry})")

    def add_triggers(self, failing: FailingChange | None = None) -> None:
        """Log each change to a row of any table, or else fail one change. This alters the schema."""
        parent, fail = "NULL", ""
        if failing and failing.at_commit:
            parent = "-1"
        elif failing:
            # An overflow, as an application may rightly take RAISE's constraint error for a repeat.
            fail = f"SELECT abs(-9223372036854775807 - (count(*) >= {failing.nth})) FROM {_CHANGE_LOG};"
        with self._connected() as rival:
            rival.run(f"PRAGMA synchronous = OFF; BEGIN IMMEDIATE; {_CREATE_CHANGE_LOG}")
            tables = [name for (name,) in rival.run(_PLAIN_TABLES)]
            watched = [(failing.table, failing.event)] if failing else itertools.product(tables, _EVENTS)
            for number, (table, event) in enumerate(watched):
                trigger = f"{_CHANGE_LOG}_{number} BEFORE {event} ON {quoted(table)}"
                log = f"INSERT INTO {_CHANGE_LOG} VALUES (NULL, {parent}, {quote(table)}, '{event}');"
                rival.run(f"CREATE TRIGGER {trigger} BEGIN {log} {fail} END")
            rival.run("COMMIT")

    def faults_for_logged_changes(self) -> list[FailingChange]:
        """The first two rows and the last stand for a long run of one change."""
        with self._connected() as rival:
            runs = rival.run(
                f"SELECT name, event, count(*) FROM {_CHANGE_LOG} GROUP BY 1, 2 ORDER BY min(id)"
            )
            rival.run("PRAGMA foreign_keys = ON")
            deferred = deferred_tables(rival.run)
        faults = [
            FailingChange(name, event, nth)
            for name, event, rows in runs
            for nth in sorted({1, min(2, rows), rows})
        ]
        return faults + [
            FailingChange(name, event, 1, True) for name, event, _ in runs if name.lower() in deferred
        ]

    def drop_failing_trigger(self) -> bool:
        """False if the database is locked."""
        with contextlib.suppress(RequestFailed), self._connected() as rival:
            rival.run("PRAGMA synchronous = OFF; BEGIN IMMEDIATE")
            rival.run(f"DROP TRIGGER IF EXISTS {_CHANGE_LOG}_0; DROP TABLE IF EXISTS {_CHANGE_LOG}; COMMIT")
            return True
        return False

    def fingerprint(self) -> int:
        """A checksum of the database's pages, those in the log included."""
        with self._connected() as rival:
            return rival.remote.fingerprint(rival.number)

    @contextlib.contextmanager
    def _connected(self, *, read_only: bool = False, patience: float = _PATIENCE) -> Iterator[_Connection]:
        rival = _Connection(self._family.rival, self._file, read_only, patience)
        try:
            yield rival
        finally:
            rival.remote.disconnect(rival.number)  # This also shows that its process has lived until now.
