"""A dashboard's event store, with a janitor that keeps its write-ahead log short."""

from __future__ import annotations

import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

log = logging.getLogger(__name__)

FILE = "dashboard.db"
MIGRATIONS = (
    "CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    "ALTER TABLE events ADD COLUMN exported INTEGER NOT NULL DEFAULT 0",
)


def connect(path: Path, timeout: float = 5.0) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=timeout)
    deadline = time.monotonic() + 5
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return db
        except sqlite3.OperationalError as error:
            # The switch to WAL ignores the busy timeout.
            if "locked" not in str(error) or time.monotonic() > deadline:
                db.close()
                raise
            time.sleep(0.01)


class Events:
    def __init__(self, directory: Path) -> None:
        self.path = directory / FILE
        self._owner = os.getpid()
        self._db = connect(self.path)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            for number, change in enumerate(MIGRATIONS[version:], version + 1):
                self._db.execute(change)
                self._db.execute(f"PRAGMA user_version = {number}")

    def record(self, names: Iterable[str]) -> None:
        if os.getpid() != self._owner:
            raise RuntimeError("a connection must not cross a fork; open the store again")
        with self._db:
            self._db.executemany("INSERT INTO events (name) VALUES (?)", [(name,) for name in names])

    def names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM events ORDER BY id")]

    def keep_latest(self, count: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", (count,))

    def back_up(self, directory: Path) -> None:
        with closing(sqlite3.connect(directory / FILE)) as copy:
            self._db.backup(copy)

    def close(self) -> None:
        self._db.close()


class Janitor:
    """Checkpoints on a timer. A reader can defeat that, so it says when one did."""

    ATTEMPTS = 3
    PATIENCE = 0.25
    """Short, because writers queue behind a checkpoint that is waiting for a reader."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def run(self, every: float, stop: threading.Event) -> None:
        while not stop.wait(every):
            self.sweep()

    def sweep(self) -> None:
        with closing(connect(self._path, self.PATIENCE)) as db:
            for _ in range(self.ATTEMPTS):
                busy, frames, copied = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return
            log.warning("a reader is in the way: checkpointed %d of %d frames", copied, frames)


def export(path: Path, upload: Callable[[list[str]], object]) -> None:
    """Send new events to the warehouse. No transaction is open during the upload."""
    with closing(connect(path)) as db:
        rows = db.execute("SELECT id, name FROM events WHERE NOT exported").fetchall()
        upload([name for _, name in rows])
        with db:
            db.executemany("UPDATE events SET exported = 1 WHERE id = ?", [(id,) for id, _ in rows])


def restore(backup: Path, directory: Path) -> None:
    for sidecar in directory.glob(f"{FILE}-*"):
        sidecar.unlink()
    shutil.copy(backup / FILE, directory / FILE)
