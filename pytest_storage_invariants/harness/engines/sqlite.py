"""SQLite: a rival in a process of its own, and the state of the write-ahead log."""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..findings import Inconclusive
from ..processes import Process

if TYPE_CHECKING:
    from ..store import Store

Run = Callable[[str], list[Any]]

_PATIENCE = 1.0
"""How long the rival waits for a lock that the application holds in passing."""
_READ = "SELECT count(*) FROM sqlite_master"
_TABLES = (
    "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*'"
)
_FAULT = "storage_invariants_fault"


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


def is_wal(file: Path) -> bool:
    with file.open("rb") as database:
        return database.read(20)[18:] == b"\2\2"


class SQLiteRival:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._scene = store.scene
        self._file = store.database.file

    def log(self) -> Log:
        return read_log(self._file)

    def reading(self, *, hurry: bool = True) -> AbstractContextManager[None]:
        """Pin a snapshot. Read-only, because a writable connection that closes last deletes the log."""

        def pin(undo: ExitStack) -> None:
            undo.enter_context(self._connected(read_only=True))(f"BEGIN; {_READ}")

        return self._hold("a reader held its snapshot", pin, hurry)

    def writing(
        self, *, mode: str = "IMMEDIATE", commit: bool = False, hurry: bool = True
    ) -> AbstractContextManager[None]:
        """Hold the write lock. A commit changes no data, but does outdate every snapshot."""

        def lock(undo: ExitStack) -> None:
            run = undo.enter_context(self._connected())
            run(f"PRAGMA synchronous = OFF; BEGIN {mode}")
            if self._file.stat().st_size:
                run(_touch(run))
            if commit:
                undo.callback(_try, run, "COMMIT")

        return self._hold(f"a writer held BEGIN {mode}", lock, hurry)

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """An idle connection, which stops a store that connects per call from folding its log on close."""
        with self._connected(read_only=True) as run:
            run(_READ)
            yield

    @contextlib.contextmanager
    def hurried(self) -> Iterator[None]:
        """Run the application's busy timeouts down quickly. Only for a hold that outlasts every call."""
        hurry = self._scene.target.shortcuts and not self._scene.undisturbed
        if hurry:
            self._store.control("hurry", 1)
        try:
            yield
        finally:
            if hurry:
                self._store.tidy("hurry", -1)

    @contextlib.contextmanager
    def failing_row(self, nth: int) -> Iterator[None]:
        """Fail the statement that inserts or updates the Nth row from now, with a real error.

        It is no constraint error, which an application may rightly take to mean "already stored".
        """

        def install(undo: ExitStack) -> None:
            run = undo.enter_context(self._connected())
            body = (
                f"UPDATE {_FAULT} SET seen = seen + 1;"
                f"SELECT json_extract('{{}}', path) FROM {_FAULT} WHERE seen = {nth};"
            )
            triggers = [
                f"BEFORE {event} ON {_quoted(table)} BEGIN {body} END"
                for (table,) in run(_TABLES)
                for event in ("INSERT", "UPDATE")
            ]
            creates = "".join(f"CREATE TRIGGER {_FAULT}_{n} {text};" for n, text in enumerate(triggers))
            drops = "".join(f"DROP TRIGGER {_FAULT}_{n};" for n in range(len(triggers)))
            counter = f"CREATE TABLE {_FAULT} AS SELECT 0 AS seen, 'injected fault' AS path;"
            run(f"BEGIN IMMEDIATE; {counter} {creates} COMMIT")
            undo.callback(_try, run, f"BEGIN IMMEDIATE; {drops} DROP TABLE {_FAULT}; COMMIT")

        with self._hold(f"row {nth} of a write was made to fail", install, hurry=False):
            yield

    def is_write_locked(self, patience: float = _PATIENCE) -> bool:
        with self._connected(patience=patience) as run:
            return not _try(run, "BEGIN IMMEDIATE")

    def repeat_checkpoint(self, sql: str) -> str:
        """What the engine answers to the application's kind of checkpoint, in its own terms."""
        mode = re.search(r"(?i)\b(full|restart|truncate)\b", sql)
        with self._connected(patience=0) as run:
            run(_READ)
            busy, log, copied = run(f"PRAGMA wal_checkpoint({mode[1] if mode else 'PASSIVE'})")[0]
        return f"busy={busy}, log={log}, checkpointed={copied}"

    def lengthen_log(self, frames: int) -> None:
        """Stand in for a long spell of traffic, with commits that change no data."""
        with self._connected() as run:
            run("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0;")
            run(f"{_touch(run)};" * frames)

    def leave_in_rollback_mode(self) -> None:
        with self._connected() as run:
            run("PRAGMA journal_mode = DELETE")

    def leave_hot_journal(self) -> None:
        """Die in the middle of a write to every table, as a store with a rollback journal can."""
        process = self._scene.family.keeper.spawn("rival")
        number = process.ask("connect", str(self._file), False, _PATIENCE)
        run = self._runner(process, number)
        run("BEGIN IMMEDIATE")
        for (table,) in run(_TABLES):
            _try(run, f"DELETE FROM {_quoted(table)}")
        process.ask("spill", number)
        process.end()

    def damage(self) -> str | None:
        """What an integrity check finds. An error such as an unknown collation is not damage."""
        try:
            with self._connected(read_only=True) as run:
                answer: str = run("PRAGMA integrity_check(1)")[0][0]
        except Inconclusive as error:
            return error.reason if re.search("CorruptError|NotADBError", error.reason) else None
        return None if answer == "ok" else answer

    def fingerprint(self) -> int:
        """A checksum of the database's pages, those in the log included."""
        process = self._scene.sqlite_process
        number = process.ask("connect", str(self._file), False, _PATIENCE)
        fingerprint: int = process.ask("fingerprint", number)
        process.ask("disconnect", number)
        return fingerprint

    def _hold(
        self, label: str, take: Callable[[ExitStack], None], hurry: bool
    ) -> AbstractContextManager[None]:
        def arrange(undo: ExitStack) -> None:
            take(undo)
            self._store.watch()
            if hurry:
                undo.enter_context(self.hurried())

        return self._scene.disturbance(label, arrange)

    @contextlib.contextmanager
    def _connected(self, *, read_only: bool = False, patience: float = _PATIENCE) -> Iterator[Run]:
        process = self._scene.sqlite_process
        number = process.ask("connect", str(self._file), read_only, patience)
        try:
            yield self._runner(process, number)
        finally:
            process.ask("disconnect", number)

    def _runner(self, process: Process, number: int) -> Run:
        def run(sql: str) -> list[Any]:
            try:
                return list(process.ask("run", number, sql))
            except Inconclusive as error:
                raise Inconclusive(f"the rival cannot get into {self._file.name}: {error.reason}") from None

        return run


def _touch(run: Run) -> str:
    """A statement that writes a page and changes nothing."""
    return f"PRAGMA user_version = {run('PRAGMA user_version')[0][0]}"


def _try(run: Run, sql: str) -> bool:
    try:
        run(sql)
    except Inconclusive:
        return False
    return True


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
