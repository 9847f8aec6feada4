"""SQLite stores that are used by two threads, tasks or processes, or across a fork."""

import _sqlite3
import asyncio
import contextlib
import json
import os
import shutil
import sqlite3
import threading

from . import caught_by, expect, passes
from .sqlite_broken import ReadsFirstInADeferredTransaction
from .sqlite_correct import ConnectsPerCall, RollbackJournal, TakesTurnsThroughALockFile, WriterThread
from .sqlite_reach import RefusesASecondProcess
from .sqlite_store import Store

THREADS, PROCESSES = "callers.safe_across_threads", "callers.safe_across_processes"
FORK, LATEST = "callers.safe_across_fork", "reader.sees_latest_writes"


@passes(PROCESSES, LATEST)
@caught_by(THREADS, "within a transaction")
@caught_by(FORK, "the store lost")
class KeepsAList(Store):
    """One row holds every key, and a write reads it, extends it and writes it back."""

    write_many = None
    begin = "BEGIN IMMEDIATE"

    def migrate(self):
        self.db.executescript("""CREATE TABLE IF NOT EXISTS list (id PRIMARY KEY, keys);
            INSERT OR IGNORE INTO list VALUES (1, '[]')""")

    def keys(self):
        return json.loads(self.db.execute("SELECT keys FROM list").fetchall()[0][0])

    def write(self, key):
        with self.db:
            self.db.execute(self.begin)
            self.db.execute("UPDATE list SET keys = ?", [json.dumps([*self.keys(), key])])


@caught_by(THREADS, "the store lost")
@caught_by(PROCESSES, "the store lost")
class ReadsItsListOutsideATransaction(KeepsAList):
    begin = "SELECT 1"


@passes(THREADS)
@caught_by(PROCESSES, "the store lost")
class LocksOnlyItsOwnThreads(ReadsItsListOutsideATransaction):
    lock = threading.Lock()

    def write(self, key):
        with self.lock:
            super().write(key)


class PerThread:
    local = threading.local()

    @property
    def db(self):
        if not hasattr(self.local, "db"):
            self.local.db = self.connect()
        return self.local.db

    @db.setter
    def db(self, connection):
        self.local.db = connection


@passes(THREADS)
class ConnectsForEachThread(PerThread, KeepsAList):
    pass


@caught_by(THREADS, "database is locked")
@passes(PROCESSES)
class ThreadsReadFirst(PerThread, ReadsFirstInADeferredTransaction):
    """Between processes the refusal is honest."""


@passes(THREADS)
class HandsWritesToOneThread(WriterThread):
    pass


@expect(THREADS, "not_applicable", "refuses a second thread")
class IsBoundToItsThread(Store):
    def connect(self):
        return sqlite3.connect(self.path)


@caught_by(THREADS, "the store lost")
class AwaitsBetweenItsReadAndItsWrite(KeepsAList):
    async def write(self, key):
        keys = self.keys()
        await asyncio.sleep(0)
        with self.db:
            self.db.execute("UPDATE list SET keys = ?", [json.dumps([*keys, key])])


@passes(THREADS)
class AwaitsUnderALock(AwaitsBetweenItsReadAndItsWrite):
    lock = asyncio.Lock()

    async def write(self, key):
        async with self.lock:
            await super().write(key)


@passes(THREADS)
class NeverYieldsInsideAWrite(ReadsItsListOutsideATransaction):
    async def write(self, key):
        super().write(key)


@caught_by(PROCESSES, "IntegrityError")
class NumbersItsOwnRows(Store):
    write_many = None

    def write(self, key):
        ((last,),) = self.db.execute("SELECT coalesce(max(rowid), 0) FROM items").fetchall()
        with self.db:
            self.db.execute("INSERT INTO items (rowid, key) VALUES (?, ?)", [last + 1, key])


@caught_by(PROCESSES, "the store lost")
class SavesACopyOverItsFile(RollbackJournal):
    write_many = None

    def __init__(self, directory):
        super().__init__(directory)
        self.db.close()

    def write(self, key):
        draft = shutil.copy(self.path, self.path.with_name(f"draft-{os.getpid()}"))
        with contextlib.closing(sqlite3.connect(draft)) as db, db:
            db.execute("INSERT INTO items (key) VALUES (?)", [key])
        os.replace(draft, self.path)

    def keys(self):
        with contextlib.closing(self.connect()) as self.db:
            return super().keys()


@caught_by(PROCESSES, "the store lost")
class WorksInMemoryAndSaves(Store):
    def connect(self):
        db = sqlite3.connect(":memory:")
        with contextlib.closing(sqlite3.connect(self.path)) as file:
            file.backup(db)
        return db

    def write_many(self, keys):
        super().write_many(keys)
        with contextlib.closing(sqlite3.connect(self.path)) as file:
            self.db.backup(file)


@expect(PROCESSES, "covered", "was refused by a lock")
@expect(LATEST, "not_applicable", "admits no second process")
class KeepsOtherProcessesOut(RefusesASecondProcess):
    pass


@expect(PROCESSES, "covered", "waited until the first had closed")
class LetsProcessesTakeTurns(TakesTurnsThroughALockFile):
    pass


@passes(FORK, PROCESSES, LATEST)
class HasNoConnectionToInherit(ConnectsPerCall):
    pass


@expect(FORK, "covered", "3 that it refused")
class RefusesAfterAFork(Store):
    def migrate(self):
        self.owner = os.getpid()
        super().migrate()

    def write(self, key):
        assert os.getpid() == self.owner, "open the store again after forking"
        super().write(key)


@caught_by(FORK, "the store lost")
class QueuesForAThreadThatAForkLacks(HasNoConnectionToInherit):
    def __init__(self, directory):
        super().__init__(directory)
        self.writer = threading.Thread(target=threading.Event().wait, daemon=True)
        self.writer.start()

    def write(self, key):
        if self.writer.is_alive():
            super().write(key)


@caught_by(LATEST, "keys() left out")
class ReadsInOneLongTransaction(Store):
    def keys(self):
        if not self.db.in_transaction:
            self.db.execute("BEGIN")
        return super().keys()


@caught_by(LATEST, "write() raised OperationalError: database is locked")
class LeavesACursorOnItsWriter(Store):
    """It lists through a new connection, so only its next write shows the old snapshot."""

    peek = None

    def keys(self):
        self.peek = self.peek or self.db.execute("SELECT * FROM sqlite_master, items")
        with contextlib.closing(self.connect()) as db:
            return [key for (key,) in db.execute("SELECT key FROM items")]


@passes(LATEST)
class ChecksItsCache(Store):
    cached = (None, None)

    def keys(self):
        version = self.db.execute("PRAGMA data_version").fetchall(), self.db.total_changes
        if version != self.cached[0]:
            self.cached = (version, super().keys())
        return self.cached[1]


@expect(LATEST, "not_applicable", "never asks the database")
class RemembersItsKeys(Store):
    def migrate(self):
        super().migrate()
        self.known = super().keys()

    def write(self, key):
        super().write(key)
        self.known.append(key)

    def keys(self):
        return self.known


@caught_by("callers.safe_across_processes", "the store lost")
class SavesAnImageOverItsFile:
    """It takes none of SQLite's locks."""

    def __init__(self, directory):
        self.path = directory / "image.db"

    def write(self, key):
        draft = self.path.with_name(f"{os.getpid()}.draft")
        db = _sqlite3.connect(f"file:{draft}?nolock=1", uri=True)
        db.executescript("CREATE TABLE items (key); BEGIN")
        db.executemany("INSERT INTO items VALUES (?)", [[each] for each in (*self.keys(), key)])
        db.commit()
        db.close()
        draft.replace(self.path)

    def keys(self):
        if not self.path.exists():
            return []
        db = _sqlite3.connect(f"file:{self.path}?immutable=1", uri=True)
        return [key for (key,) in db.execute("SELECT key FROM items")]

    def close(self):
        pass
