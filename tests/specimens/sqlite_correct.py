"""Correct SQLite stores. They differ in every way that must not matter to a verdict."""

import asyncio
import contextlib
import fcntl
import logging
import os
import queue
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from . import expect, passes
from .sqlite_store import CHECKPOINTS, OPERATIONS, WRITES, Store

log = logging.getLogger(__name__)


@passes("pipeline.batch.independent_of_window_io")
class LimitsItsRate(Store):
    """Slows down once its job has first run."""

    write_many = None
    pause = 0.0

    def write(self, key):
        time.sleep(self.pause)
        Store.write_many(self, [key])

    def background(self, hold):
        self.pause = 0.4
        hold("upload")


@passes(*CHECKPOINTS)
class NeverTruncates(Store):
    """An honest PASSIVE, retried briefly, that reports by logging."""

    def checkpoint(self):
        for _ in range(20):
            _, frames, copied = self.wal_checkpoint("PASSIVE")
            if frames == copied:
                return
            time.sleep(0.02)
        log.warning("checkpoint copied %d of %d frames", copied, frames)


@passes("checkpoint.never_silently_noops", "checkpoint.errors_surface")
class CountsSkipsAndLogsErrors(Store):
    skips = 0

    def checkpoint(self):
        try:
            self.skips += self.wal_checkpoint()[0]
        except sqlite3.Error:
            log.exception("checkpoint failed")

    def skipped_checkpoints(self):
        return self.skips


@passes("checkpoint.never_silently_noops")
class WarnsOnceOfSomethingElse(NeverTruncates):
    warned = False

    def checkpoint(self):
        if not self.warned:
            self.warned = True
            log.warning("maintenance has no schedule configured")
        super().checkpoint()


@passes(*CHECKPOINTS)
class WritesAfterCheckpointing(Store):
    def checkpoint(self):
        completed = super().checkpoint()
        self.cycle()
        return completed


@passes(*CHECKPOINTS, "writer.survives_readers", "backup.holds_acknowledged_writes")
class CheckpointsInEveryWrite(Store):
    def write(self, key):
        super().write(key)
        self.checkpoint()


@expect("storage.reclaimed_after_release", "covered", timeout=4)
class CheckpointsUntilItSucceeds(Store):
    def checkpoint(self):
        while not super().checkpoint():
            time.sleep(0.01)


@passes("checkpoint.never_silently_noops")
class AssignsItsOperations:
    def __init__(self, directory):
        store = Store(directory)
        self.write, self.keys, self.close, self.checkpoint = (
            store.write,
            store.keys,
            store.close,
            store.checkpoint,
        )


@passes("storage.reclaimed_after_release")
class LargeAutocheckpoint(Store):
    pragmas = ("wal_autocheckpoint = 10000",)
    checkpoint = None


@passes(*CHECKPOINTS, *WRITES, *OPERATIONS[:5])
@expect("memory.flat_under_soak", "covered", cycles=400)
@expect("locks.never_dropped", "not_applicable", "no lock between calls")
class ConnectsPerCall(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.db.close()

    def per_call(method):
        def call(self, *args):
            with contextlib.closing(self.connect()) as self.db:
                return method(self, *args)

        return call

    write_many = per_call(Store.write_many)
    keys = per_call(Store.keys)
    checkpoint = per_call(Store.checkpoint)
    backup = per_call(Store.backup)
    cycle = per_call(Store.cycle)


@passes(*CHECKPOINTS, *WRITES, "migration.survives_crash", "locks.never_dropped")
class ConnectsLazily(Store):
    def __init__(self, directory):
        self.path = directory / "store.db"

    def __getattr__(self, name):
        if name != "db":
            raise AttributeError(name)
        self.db = self.connect()
        self.migrate()
        return self.db


@passes("memory.flat_under_soak")
class LargePageCache(Store):
    """Each cycle reads one more page into the cache, until after the usual warm-up."""

    pragmas = ("cache_size = -200000", "synchronous = OFF")
    position = 0

    def __init__(self, directory):
        super().__init__(directory)
        with contextlib.closing(self.connect()) as loader, loader:
            loader.execute("PRAGMA cache_size = 10")
            loader.execute("CREATE TABLE IF NOT EXISTS pages (body)")
            loader.executemany("INSERT INTO pages VALUES (zeroblob(3000))", [()] * 2200)

    def cycle(self):
        self.position = self.position % 2200 + 1
        self.db.execute("SELECT body FROM pages WHERE rowid = ?", (self.position,)).fetchall()


@passes(*CHECKPOINTS, *WRITES)
class PatientForAMinute(Store):
    timeout = 60.0


@passes("writer.waits_for_writer", "open.safe_when_concurrent")
@expect("write.errors_surface", "covered", "raised or was stored", lock_for=0.2)
@expect("failure.leaves_nothing_behind", "covered", "2 more outlasted `lock_for`", lock_for=0.2)
class RetriesByItself(Store):
    """No busy timeout, and a retry loop that never gives up on a lock."""

    timeout = 0.0

    def retried(method):
        def call(self, *args):
            while True:
                try:
                    return method(self, *args)
                except sqlite3.OperationalError as error:
                    if "locked" not in str(error):
                        raise
                    time.sleep(0.01)

        return call

    write_many = retried(Store.write_many)
    migrate = retried(Store.migrate)


@passes("writer.waits_for_writer")
class ReadsFirstInsideBeginImmediate(Store):
    def write(self, key):
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.keys()
            super().write(key)


@passes(*WRITES)
class WriterThread(Store):
    """Every write waits for its own future."""

    def __init__(self, directory):
        super().__init__(directory)
        self.writer = ThreadPoolExecutor(1)

    def write_many(self, keys):
        self.writer.submit(super().write_many, keys).result()


@passes("writer.survives_readers", "pipeline.batch.independent_of_window_io", "open.read_only_works")
@passes("writer.waits_for_writer", "open.safe_when_concurrent")
class WriteBehind(Store):
    """Promises nothing of a crash, and flushes before it reads or closes."""

    def __init__(self, directory):
        super().__init__(directory)
        self.pending = queue.Queue()
        threading.Thread(target=self.drain, daemon=True).start()

    def drain(self):
        while True:
            self.store(self.pending.get())
            self.pending.task_done()

    def store(self, key):
        super().write_many([key])

    def write(self, key):
        self.pending.put(key)

    def write_many(self, keys):
        self.pending.join()
        super().write_many(keys)

    def keys(self):
        self.pending.join()
        return super().keys()

    def close(self):
        self.pending.join()
        super().close()


@passes(*CHECKPOINTS, *WRITES, "pipeline.batch.independent_of_window_io")
class Async(Store):
    def __init__(self, directory):
        self.path = directory / "store.db"

    async def open(self):
        self.loop = asyncio.get_running_loop()
        await asyncio.to_thread(super().__init__, self.path.parent)

    async def write(self, key):
        assert asyncio.get_running_loop() is self.loop
        await asyncio.to_thread(self.write_many, [key])

    async def keys(self):
        listed = super().keys()
        for key in listed:
            yield key

    async def background(self, hold):
        assert asyncio.get_running_loop() is self.loop
        await hold("fetch")
        await asyncio.to_thread(super().background, hold)


@passes("backup.holds_acknowledged_writes")
class RefusesToBackUpAnIncompleteCheckpoint(Store):
    def backup(self, destination):
        if not self.checkpoint():
            raise RuntimeError("a reader is in the way")
        shutil.copy(self.path, destination)


@passes(
    "write.survives_crash", "restore.yields_backup", "backup.holds_acknowledged_writes", "handles.released"
)
@passes("failure.leaves_nothing_behind", "sidecars.not_mistaken_for_databases", "open.safe_when_concurrent")
@passes("writer.waits_for_writer", "write.errors_surface", "open.read_only_works")
@expect("checkpoint.never_silently_noops", "not_applicable", "not in WAL mode")
@expect("locks.never_dropped", "not_applicable")
class RollbackJournal(Store):
    """Correct for whatever does not need a WAL."""

    journal_mode = "DELETE"


@passes("open.safe_when_concurrent")
class TakesTurnsThroughALockFile(Store):
    """A second process waits for as long as the first lives, so a check before a create is safe."""

    def __init__(self, directory):
        self.turn = os.open(directory / "lock", os.O_CREAT | os.O_WRONLY)
        fcntl.flock(self.turn, fcntl.LOCK_EX)
        super().__init__(directory)

    def migrate(self):
        if not self.db.execute("SELECT * FROM sqlite_master").fetchall():
            self.db.execute("CREATE TABLE items (key TEXT PRIMARY KEY)")


@passes("locks.never_dropped", "write.survives_crash")
@expect("writer.survives_readers", "inconclusive", "the rival cannot get into store.db")
class KeepsTheFileToItself(Store):
    pragmas = ("locking_mode = EXCLUSIVE",)
    background = inspect = None


@passes("memory.flat_under_soak")
@expect("writer.survives_readers", "not_applicable", "in memory")
@expect("write.survives_crash", "not_applicable", "in memory")
class InMemory(Store):
    def connect(self):
        return sqlite3.connect(":memory:")
