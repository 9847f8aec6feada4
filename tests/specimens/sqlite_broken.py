"""SQLite stores with one bug each."""

import asyncio
import contextlib
import itertools
import logging
import os
import queue
import shutil
import sqlite3
import threading
import time

from . import caught_by, expect
from .sqlite_correct import Async, ConnectsPerCall, RollbackJournal, WriteBehind
from .sqlite_store import Store

log = logging.getLogger(__name__)

# checkpoint


@caught_by("checkpoint.never_silently_noops", "busy=1")
class DropsTheResultRow(Store):
    def checkpoint(self):
        self.wal_checkpoint()


@caught_by("checkpoint.never_silently_noops", "busy=1")
class DropsTheResultRowPerCall(ConnectsPerCall):
    def checkpoint(self):
        super().checkpoint()


@caught_by("checkpoint.never_silently_noops", "busy=0")
@caught_by("checkpoint.outlasts_short_readers", "gave up at once")
class TrustsThePassiveBusyFlag(Store):
    def checkpoint(self):
        return not self.wal_checkpoint("PASSIVE")[0]


@caught_by("checkpoint.never_silently_noops", "as it does when it completes")
class WarnsEveryTime(Store):
    def checkpoint(self):
        log.warning("checkpoint answered %s", self.wal_checkpoint())


@caught_by("checkpoint.never_silently_noops", "reported nothing")
class LogsTheSkipAtInfo(Store):
    def checkpoint(self):
        logging.basicConfig(level=logging.INFO)
        if self.wal_checkpoint()[0]:
            log.info("checkpoint skipped")


@caught_by("checkpoint.never_silently_noops", "undisturbed checkpoint() did not complete")
@caught_by("storage.reclaimed_after_release", "had not restarted", frames=1100, writes=20)
@expect("checkpoint.errors_surface", "inconclusive", "never fired")
@expect("checkpoint.outlasts_short_readers", "inconclusive", "even with no rival")
class NeverCheckpoints(Store):
    pragmas = ("wal_autocheckpoint = 0",)

    def checkpoint(self):
        return True


@caught_by("checkpoint.never_silently_noops", "undisturbed checkpoint() did not complete")
class OnlyItsWritesCheckpoint(Store):
    def write(self, key):
        super().write(key)
        self.wal_checkpoint("PASSIVE")

    def checkpoint(self):
        pass


@caught_by("checkpoint.outlasts_short_readers", "gave up at once")
@caught_by("writer.waits_for_writer", "database is locked")
class NoBusyTimeout(Store):
    timeout = 0.0


@caught_by("checkpoint.outlasts_short_readers", "gave up at once")
@caught_by("writer.waits_for_writer", "database is locked")
class ImpatientAndLate(NoBusyTimeout):
    """Arrives long after a timed hold would have ended."""

    def write(self, key):
        self.keys()
        time.sleep(0.1)
        super().write(key)

    def checkpoint(self):
        time.sleep(0.2)
        return super().checkpoint()


@caught_by("checkpoint.errors_surface", "logged nothing")
class TakesAnyErrorForASkip(Store):
    def checkpoint(self):
        try:
            return super().checkpoint()
        except sqlite3.OperationalError:
            return False


@caught_by("checkpoint.errors_surface", "logged only 'checkpoint skipped'")
class LogsAnErrorWithoutItsText(Store):
    def checkpoint(self):
        try:
            self.wal_checkpoint()
        except sqlite3.OperationalError:
            log.warning("checkpoint skipped")


@caught_by("storage.reclaimed_after_release", "had not restarted", frames=1100, writes=20)
class StopsAfterOneSkip(Store):
    pragmas = ("wal_autocheckpoint = 0",)
    healthy = True

    def checkpoint(self):
        self.healthy = self.healthy and super().checkpoint()
        return self.healthy


@caught_by("storage.reclaimed_after_release", "had not restarted", frames=1100, writes=20)
class LeaksAReaderAfterASkip(Store):
    def checkpoint(self):
        if not super().checkpoint() and not hasattr(self, "diagnosis"):
            self.diagnosis = self.connect().execute("SELECT * FROM items")

    def wal_checkpoint(self):
        return super().wal_checkpoint("PASSIVE")


# writer, reader, pipeline


@caught_by("writer.survives_readers", "database is locked")
@caught_by("reader.survives_writer", "waited")
@caught_by("open.converts_rollback_journal", "still has one")
class NoWal(RollbackJournal):
    pass


@caught_by("writer.survives_readers", "the store lost")
class PutsOffAFailedCommit(RollbackJournal):
    """Its own connection sees the rows, and close() would commit them once the reader has gone."""

    def write(self, key):
        self.db.execute("INSERT INTO items (key) VALUES (?)", (key,))
        with contextlib.suppress(sqlite3.OperationalError):
            self.db.commit()

    def close(self):
        self.db.commit()
        self.db.close()


@caught_by("writer.survives_readers", "a reader is in the way")
class FailsAWriteWhoseCheckpointIsBusy(Store):
    def write(self, key):
        super().write(key)
        if not self.checkpoint():
            raise RuntimeError("a reader is in the way")


@caught_by("writer.waits_for_writer", "database is locked")
class ReadsFirstInADeferredTransaction(Store):
    def write(self, key):
        with self.db:
            self.db.execute("BEGIN")
            self.keys()
            super().write(key)


@caught_by("reader.survives_writer", "waited")
class ReadsInsideBeginImmediate(Store):
    def keys(self):
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            return super().keys()


@caught_by("reader.survives_writer", "left out")
class ListsNothingWhenLocked(RollbackJournal):
    timeout = 0.0

    def keys(self):
        try:
            return super().keys()
        except sqlite3.OperationalError:
            return []


@expect("reader.survives_writer", "inconclusive", "never met the rival")
class ListsFromACache(RollbackJournal):
    def __init__(self, directory):
        super().__init__(directory)
        self.cache = super().keys()

    def write(self, key):
        super().write(key)
        self.cache.append(key)

    def keys(self):
        return self.cache


@caught_by("pipeline.batch.independent_of_window_io", "waited at 'upload', write() waited")
class UploadsInsideItsTransaction(Store):
    def background(self, hold):
        with contextlib.closing(self.connect()) as db, db:
            hold("prepare")
            db.execute("UPDATE items SET seen = 1")
            hold("upload")


@caught_by("pipeline.batch.independent_of_window_io", "write() waited", stall=0.2)
class UploadsUnderTheWritersLock(Store):
    lock = threading.Lock()

    def write(self, key):
        with self.lock:
            super().write(key)

    def background(self, hold):
        with self.lock:
            hold("upload")


@caught_by("pipeline.batch.independent_of_window_io", "write() waited")
class WaitsOutItsTimeoutAndThenSucceeds(Store):
    timeout = 1.0

    def write(self, key):
        super().write(key)
        self.checkpoint()

    def background(self, hold):
        with contextlib.closing(self.connect()) as db:
            for _ in db.execute("SELECT key FROM items"):
                hold("upload")


@caught_by("pipeline.batch.independent_of_window_io", "background() raised")
class JobWritesFromAStaleSnapshot(Store):
    def background(self, hold):
        with contextlib.closing(self.connect()) as db, db:
            db.execute("BEGIN")
            db.execute("SELECT key FROM items").fetchall()
            hold("upload")
            db.execute("UPDATE items SET seen = 1")


@caught_by("pipeline.batch.independent_of_window_io", "write() waited", stall=0.2)
class AsyncJobKeepsTheWritersLock(Async):
    lock = asyncio.Lock()

    async def write(self, key):
        async with self.lock:
            await super().write(key)

    async def background(self, hold):
        async with self.lock:
            await hold("upload")


@expect("pipeline.batch.independent_of_window_io", "inconclusive", "without reaching a hold")
class OnlyHoldsBeforeCommit(Store):
    def background(self, hold):
        with contextlib.closing(self.connect()) as db:
            hold.before_commit(db).commit()


@expect("pipeline.batch.independent_of_window_io", "inconclusive", "with no rival, background() raised")
class JobFailsAnyway(Store):
    def background(self, hold):
        hold("upload")
        raise KeyError("bucket")


# backup, restore, sidecars


@caught_by("backup.holds_acknowledged_writes", "made with no rival lacks")
@caught_by("locks.never_dropped", "after backup()")
class CopiesTheFile(Store):
    def backup(self, destination):
        shutil.copy(self.path, destination)


@caught_by("backup.holds_acknowledged_writes", "made while a rival kept writes in the log")
class CheckpointsBlindlyAndCopies(Store):
    def backup(self, destination):
        self.wal_checkpoint()
        shutil.copy(self.path, destination)


@caught_by("backup.holds_acknowledged_writes", "made with no rival")
class LinksInsteadOfCopying(Store):
    def backup(self, destination):
        (destination / "store.db").symlink_to(self.path)


@caught_by("restore.yields_backup", "written after the backup")
class RestoresUnderTheOldLog(Store):
    @staticmethod
    def restore(source, directory):
        shutil.copy(source / "store.db", directory)


@caught_by("restore.yields_backup", "written after the backup")
class RestoresUnderAHotJournal(RollbackJournal):
    restore = staticmethod(RestoresUnderTheOldLog.restore)


@caught_by("restore.yields_backup", "written after the backup")
class RestoresOnlyWhatIsMissing(Store):
    @staticmethod
    def restore(source, directory):
        if not (directory / "store.db").exists():
            Store.restore(source, directory)


@caught_by("sidecars.not_mistaken_for_databases", "store.db-wal and store.db-shm")
class DiscoversByPrefix(Store):
    @staticmethod
    def discover(directory):
        return directory.glob("*.db*")


@caught_by("sidecars.not_mistaken_for_databases", "took store.db-shm")
class ForgetsTheIndexFile(ConnectsPerCall):
    @staticmethod
    def discover(directory):
        return [name for name in os.listdir(directory) if not name.endswith("-wal")]


@caught_by("sidecars.not_mistaken_for_databases", "did not find store.db")
class DiscoversNothing(Store):
    @staticmethod
    def discover(directory):
        return []


# open


@caught_by("open.read_only_works", "of a live store")
class InspectsAsImmutable(Store):
    @staticmethod
    def inspect(directory):
        db = sqlite3.connect(f"{(directory / 'store.db').as_uri()}?immutable=1", uri=True)
        return [key for (key,) in db.execute("SELECT key FROM items")]


@caught_by("open.read_only_works", "changed the database")
class InspectionMarksRows(Store):
    @staticmethod
    def inspect(directory):
        store = Store(directory)
        store.cycle()
        return store.keys()


@caught_by("open.read_only_works", "database is locked")
class InspectionTakesTheWriteLock(Store):
    @staticmethod
    def inspect(directory):
        return ReadsInsideBeginImmediate(directory).keys()


@caught_by("open.converts_rollback_journal", "still has one")
class OnlyANewFileGetsAWal(Store):
    def set_journal_mode(self, db):
        if not db.execute("SELECT * FROM sqlite_master").fetchall():
            super().set_journal_mode(db)


@caught_by("open.converts_rollback_journal", "the store lost")
class StartsAfreshInsteadOfConverting(Store):
    def connect(self):
        if self.path.exists() and self.path.read_bytes()[18] == 1:
            self.path.unlink()
        return super().connect()


@caught_by("open.safe_when_concurrent", "BEGIN IMMEDIATE, __init__() raised OperationalError")
class SwitchesToWalWithNoRetry(Store):
    def set_journal_mode(self, db):
        db.execute("PRAGMA journal_mode = WAL")


@caught_by("open.safe_when_concurrent", "already exists")
class ChecksThenCreates(Store):
    def migrate(self):
        if not self.db.execute("SELECT * FROM sqlite_master WHERE name = 'items'").fetchall():
            self.db.execute("CREATE TABLE items (key TEXT PRIMARY KEY, seen)")


# memory


@caught_by("memory.flat_under_soak", "grew in every window", cycles=400)
class KeepsEveryResult(Store):
    results = ()

    def cycle(self):
        self.results = (self.results, os.urandom(4000))


@caught_by("memory.flat_under_soak", "grew in every window", cycles=400)
class LeaksIntoMemoryThatItFreed(Store):
    """Start-up leaves megabytes free but resident, in the allocator for objects of this size."""

    size = 300
    results = ()

    def __init__(self, directory):
        super().__init__(directory)
        self.index = [os.urandom(self.size) for _ in range(10**7 // self.size)][:: 10**5 // self.size]

    def cycle(self):
        self.results = (self.results, os.urandom(self.size))


@caught_by("memory.flat_under_soak", "grew in every window", cycles=400)
class LeaksLargerObjectsIntoMemoryThatItFreed(LeaksIntoMemoryThatItFreed):
    size = 2000


@caught_by("memory.flat_under_soak", "grew in every window", cycles=100)
class KeepsEveryConnection(Store):
    connections = ()

    def cycle(self):
        self.connections += (sqlite3.connect(":memory:"),)
        self.connections[-1].execute("CREATE TABLE scratch AS SELECT randomblob(50000)")


@caught_by(
    "memory.flat_under_soak", "after 149 cycles, cycle() ended its process with exit code 0", cycles=200
)
class DiesDuringTheSoak(Store):
    cycles = itertools.count(1)

    def cycle(self):
        if next(self.cycles) == 150:
            os._exit(0)


@expect("memory.flat_under_soak", "inconclusive", "grew unevenly", cycles=200)
class LeaksInBursts(Store):
    cycles = itertools.count(1)
    results = ()

    def cycle(self):
        if next(self.cycles) % 150 == 0:
            self.results += (os.urandom(2**20),)


# write, failure


@caught_by("write.survives_crash", "the store lost")
class OnlyQueues(WriteBehind):
    pass


@caught_by("write.survives_crash", "the store lost")
class OnlyQueuesForATask(Async):
    async def open(self):
        await super().open()
        self.pending = asyncio.Queue()
        self.drainer = asyncio.create_task(self.drain())

    async def drain(self):
        while True:
            self.write_many([await self.pending.get()])

    async def write(self, key):
        await self.pending.put(key)


@caught_by("write.survives_crash", "killed after write() returned, the store lost")
class CommitsOnClose(Store):
    def write(self, key):
        self.db.execute("INSERT INTO items (key) VALUES (?)", (key,))

    def close(self):
        self.db.commit()
        self.db.close()


@caught_by("write.survives_crash", "even when the store was closed cleanly")
@expect("writer.survives_readers", "inconclusive", "gone after close()")
class NeverCommits(CommitsOnClose):
    close = Store.close


@caught_by("write.survives_crash", "killed before `BEGIN`, half a batch remained")
@caught_by("failure.leaves_nothing_behind", "half a batch remained")
class CommitsRowByRow(Store):
    def write_many(self, keys):
        for key in keys:
            super().write_many([key])


@caught_by("write.survives_crash", "in the middle of a commit")
class JournalOff(Store):
    journal_mode = "OFF"


@caught_by("write.survives_crash", "in the middle of a commit")
class JournalInMemory(Store):
    journal_mode = "MEMORY"


@caught_by("write.survives_crash", "after 2 writes had returned, the store lost")
class CommitsOncePerHour(CommitsOnClose):
    committed = 0

    def write(self, key):
        super().write(key)
        if time.time() - self.committed > 3600:
            self.db.commit()
            self.committed = time.time()


@caught_by("write.errors_surface", "after a reader held its snapshot, write() returned normally")
class SwallowsOnlyAFailedCommit(PutsOffAFailedCommit):
    close = Store.close


@caught_by("write.errors_surface", "write_many() returned normally")
class SwallowsOnlyInBatches(Store):
    def write(self, key):
        super().write_many([key])

    def write_many(self, keys):
        with contextlib.suppress(sqlite3.Error):
            super().write_many(keys)


class Swallows(Store):
    def write(self, key):
        try:
            super().write(key)
        except sqlite3.OperationalError as error:
            if self.harmless not in str(error):
                raise


@caught_by("write.errors_surface", "database is locked), but its key was not stored")
@caught_by("writer.waits_for_writer", "the store lost")
class SwallowsBusy(Swallows):
    harmless = "locked"
    timeout = 0.0


@caught_by("write.errors_surface", "database is locked), but its key was not stored", lock_for=90)
class SwallowsBusyAfterAMinute(SwallowsBusy):
    timeout = 60.0


@caught_by("write.errors_surface", "disk I/O error), but its key was not stored")
class SwallowsDiskErrors(Swallows):
    harmless = "disk"


@caught_by("write.errors_surface", "its key was not stored")
class QueueSwallowsErrors(WriteBehind):
    def store(self, key):
        with contextlib.suppress(sqlite3.Error):
            super().store(key)


@caught_by("writer.waits_for_writer", "the store lost")
class ImpatientQueue(QueueSwallowsErrors):
    timeout = 0.0


@caught_by("write.errors_surface", "write() did not return", timeout=3)
@expect("handles.released", "covered", "as write() did not end", lock_for=0.2)
class WriterThreadDies(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.pending = queue.Queue()
        threading.Thread(target=self.drain, daemon=True).start()

    def drain(self):
        while True:
            self.write_many([self.pending.get()])
            self.pending.task_done()

    def write(self, key):
        self.pending.put(key)
        self.pending.join()


@caught_by("failure.leaves_nothing_behind", "the write lock was still held")
class NeverRollsBack(Store):
    def write_many(self, keys):
        self.db.executemany("INSERT INTO items (key) VALUES (?)", [(key,) for key in keys])
        self.db.commit()


@caught_by("failure.leaves_nothing_behind", "half a batch remained")
class CommitsInFinally(NeverRollsBack):
    def write_many(self, keys):
        try:
            super().write_many(keys)
        finally:
            self.db.commit()


@caught_by("failure.leaves_nothing_behind", "joined a transaction that had been left open")
class SkipsTheRollbackWhenLocked(Store):
    def connect(self):
        db = super().connect()
        db.isolation_level = None
        return db

    def write(self, key):
        self.db.execute("INSERT INTO items (key) VALUES (?)", (key,))

    def write_many(self, keys):
        self.db.execute("BEGIN")
        try:
            for key in keys:
                self.db.execute("INSERT INTO items (key) VALUES (?)", (key,))
            self.db.commit()
        except sqlite3.Error as error:
            if "locked" not in str(error):
                self.db.rollback()
            raise


@caught_by("failure.leaves_nothing_behind", "joined a transaction that had been left open")
class SkipsTheRollbackAfterItsOwnRetries(SkipsTheRollbackWhenLocked):
    """Its sleeps are Python's, so the rival has to stay for as long as they last."""

    timeout = 0.0

    def write_many(self, keys):
        try:
            super().write_many(keys)
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            self.db.rollback()
            time.sleep(2)
            super().write_many(keys)


@caught_by("failure.leaves_nothing_behind", "the next write() raised")
class StaysMarkedBusy(Store):
    busy = False

    def write(self, key):
        assert not self.busy, "a write is in progress"
        self.busy = True
        super().write(key)
        self.busy = False


# migration, locks, handles


@caught_by("migration.survives_crash", "killed before `PRAGMA user_version = 2`")
class RecordsItsVersionApart(Store):
    def migrate(self):
        self.db.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY)")
        if self.version() < 2:
            self.db.execute("ALTER TABLE items ADD COLUMN seen INTEGER DEFAULT 0")
            self.db.execute("PRAGMA user_version = 2")


@caught_by("migration.survives_crash", "the store lost")
class ScriptEndsItsTransaction(Store):
    def migrate(self):
        if self.version() == 0:
            super().migrate()
        if self.version() == 1:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                self.db.executescript("""
                    DROP TABLE IF EXISTS old;
                    CREATE TABLE old AS SELECT key FROM items;
                    DELETE FROM items;
                    INSERT INTO items SELECT key FROM old;
                    PRAGMA user_version = 2;
                """)


@caught_by("locks.never_dropped", "after discover(), the lock on store.db was gone")
class SniffsTheHeader(Store):
    @staticmethod
    def discover(directory):
        return [path for path in directory.glob("*.db") if path.read_bytes().startswith(b"SQLite format 3")]


@caught_by("locks.never_dropped", "after opening and a first write()")
class ReadsTheHeaderOnOpening(Store):
    def __init__(self, directory):
        super().__init__(directory)
        with open(self.path, "rb") as file:
            self.header = file.read(100)


@caught_by("handles.released", "after 40")
class KeepsAConnectionPerCall(Store):
    def keys(self):
        db = self.connect()
        db.create_function("owner", 0, lambda: db)  # A cycle, as sqlite3 has by itself from Python 3.11.
        return [key for (key,) in db.execute("SELECT key FROM items")]


@caught_by("handles.released", "after close()")
class ClosesOnlyItsWriter(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.reader = self.connect()
