"""SQLite stores on other drivers, on two at once, or that keep their errors."""

import contextlib
import sqlite3

import apsw
import sqlean

from . import caught_by, passes
from .sqlite_store import Store

INSERT = "INSERT INTO items (key) VALUES (?)"


@caught_by("locks.never_dropped", "two builds of SQLite")
class ReadsThroughApsw(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.reader = apsw.Connection(str(self.path))

    def keys(self):
        return [key for (key,) in self.reader.execute("SELECT key FROM items")]


@caught_by("locks.never_dropped", "after opening and a first write()")
class CountsThroughApswOnOpening(Store):
    def __init__(self, directory):
        super().__init__(directory)
        with contextlib.closing(apsw.Connection(str(self.path))) as db:
            self.count = db.execute("SELECT count(*) FROM items").get


@passes("locks.never_dropped")
class PreparesThroughApswAndCloses(Store):
    def __init__(self, directory):
        with contextlib.closing(apsw.Connection(str(directory / "store.db"))) as db:
            db.pragma("journal_mode", "wal")
        super().__init__(directory)
        self.cache = apsw.Connection(":memory:")


@passes("handles.released")
class ClosesAndKeepsItsErrors(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.errors = []

    def write_many(self, keys):
        try:
            with contextlib.closing(self.connect()) as db, db:
                self.insert(db, keys)
        except sqlite3.Error as error:
            self.errors.append(error)
            raise

    def insert(self, db, keys):
        for key in keys:
            db.execute(INSERT, [key])


@passes("handles.released")
class ClosesAndKeepsTheErrorsOfBatches(ClosesAndKeepsItsErrors):
    def insert(self, db, keys):
        db.cursor().executemany(INSERT, [[key] for key in keys])


@passes("handles.released")
class ClosesAndKeepsItsErrorsWithTheirCursor(ClosesAndKeepsItsErrors):
    def insert(self, db, keys):
        cursor = db.cursor()
        for key in keys:
            cursor.execute(INSERT, [key])


@passes(
    "locks.never_dropped",
    "handles.released",
    "write.errors_surface",
    "write.is_atomic",
    "writer.waits_for_writer",
    "failure.leaves_nothing_behind",
)
class OnSqlean(Store):
    backup = inspect = None  # Those that it would inherit use sqlite3.

    def connect(self):
        db = sqlean.connect(self.path, timeout=self.timeout, check_same_thread=False)
        db.execute("PRAGMA journal_mode = WAL")
        return db
