"""SQLite stores that show whether a fault reaches the step that matters, and whether it leaves a trace."""

import contextlib
import fcntl
import functools
import os
import sqlite3
import time

import apsw

from . import Expectation, caught_by, expect, passes
from .sqlite_correct import RollbackJournal, TakesTurnsThroughALockFile
from .sqlite_store import Store

FAILURE, CRASH, ERRORS = "failure.leaves_nothing_behind", "write.survives_crash", "write.errors_surface"
INSERT = "INSERT INTO items (key) VALUES (?)"

# The injected error.


@passes(FAILURE)
class AuditsItsOwnConnection(Store):
    """Exits if its schema, its authorizer, its trace or its count of changes shows anything foreign."""

    def migrate(self):
        super().migrate()
        self.schema, self.stored = self.read_schema(), self.db.total_changes
        allowed = (sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ)
        self.db.set_authorizer(lambda action, table, *_: self.insist(action in allowed or table == "items"))
        self.db.set_trace_callback(lambda statement: self.insist("PRAGMA" not in statement))

    def read_schema(self):
        return self.db.execute(
            "SELECT * FROM sqlite_master UNION SELECT * FROM sqlite_temp_master"
        ).fetchall()

    def insist(self, holds):
        return sqlite3.SQLITE_OK if holds else os._exit(9)

    def write_many(self, keys):
        self.insist(self.read_schema() == self.schema)
        with self.db:
            for key in keys:
                before = self.db.total_changes
                try:
                    self.db.execute(INSERT, [key])
                except sqlite3.OperationalError as error:
                    self.insist("injected" not in str(error) or self.db.total_changes == before)
                    raise


@passes(FAILURE)
class InsertsABatchInOneStatement(Store):
    def write_many(self, keys):
        with self.db:
            self.db.execute(f"{INSERT}{', (?)' * (len(keys) - 1)}", keys)


@caught_by(FAILURE, "injected fault")
class PrunesWithNoRollback(Store):
    def write(self, key):
        try:
            self.db.execute(INSERT, [key])
        except sqlite3.Error:
            self.db.rollback()
            raise
        self.db.execute("DELETE FROM items WHERE seen")
        with self.db:
            pass


@caught_by(FAILURE, "half a batch")
class IndexesTextRowByRow(Store):
    def migrate(self):
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS items USING fts5(key)")

    def write_many(self, keys):
        for key in keys:
            super().write_many([key])


@caught_by(FAILURE, "half a batch")
@caught_by(CRASH, "half a batch")
class TakesAScriptForABatch(Store):
    def write_many(self, keys):
        self.db.executescript("".join(f"INSERT INTO items (key) VALUES ('{key}');" for key in keys))


@expect(FAILURE, "inconclusive", "write_many() ran no statement")
@expect(CRASH, "inconclusive", "write_many() ran no statement")
class BatchesThroughAnUnwatchedConnection(Store):
    """A fault that fires in `write` proves nothing of this `write_many`."""

    def write_many(self, keys):
        import _sqlite3

        with contextlib.closing(_sqlite3.Connection(self.path, isolation_level=None)) as db:
            for key in keys:
                db.execute(INSERT, [key])

    def write(self, key):
        super().write_many([key])


@passes(FAILURE, ERRORS)
class CatchesAnErrorOfItsOwn(Store):
    def write_many(self, keys):
        with self.db:
            for key in keys:
                self.db.execute(INSERT, [key])
                with contextlib.suppress(sqlite3.IntegrityError):
                    self.db.execute(INSERT, [key])


@passes(ERRORS, FAILURE)
class ReadsWhatItInserted(RollbackJournal):
    """The statement commits at its last row, so the error comes from the fetch."""

    write_many = None

    def write(self, key):
        self.db.isolation_level = None
        self.db.execute(f"{INSERT} RETURNING rowid", [key]).fetchall()


@caught_by(ERRORS, "database or disk is full")
class ShedsLoadWhenTheDiskIsFull(Store):
    def write(self, key):
        try:
            super().write(key)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", 13) != 13 or "full" not in str(error):
                raise


# apsw.


@passes(FAILURE, ERRORS, CRASH, "writer.waits_for_writer")
class Apsw:
    def __init__(self, directory):
        self.db = apsw.Connection(str(directory / "store.db"))
        self.db.set_busy_timeout(5000)
        self.db.execute("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS items (key)").fetchall()

    def write(self, key):
        self.write_many([key])

    def write_many(self, keys):
        with self.db:
            self.db.executemany(INSERT, [[key] for key in keys])

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM items")]

    def close(self):
        self.db.close()


@caught_by(ERRORS, "FullError")
class ApswIgnoresAFullDisk(Apsw):
    def write(self, key):
        with contextlib.suppress(apsw.FullError):
            super().write(key)


@passes(FAILURE, ERRORS, CRASH, "writer.waits_for_writer", "reader.survives_writer", "handles.released")
class ApswAsync:
    def __init__(self, directory):
        self.path = str(directory / "store.db")

    async def open(self):
        self.db = await apsw.Connection.as_async(self.path)
        await self.db.set_busy_timeout(5000)
        await self.db.pragma("journal_mode", "wal")
        await self.db.execute("CREATE TABLE IF NOT EXISTS items (key)")

    async def write(self, key):
        await self.write_many([key])

    async def write_many(self, keys):
        async with self.db:
            await self.db.executemany(INSERT, [[key] for key in keys])

    async def keys(self):
        return [key async for (key,) in await self.db.execute("SELECT key FROM items")]

    async def close(self):
        await self.db.aclose()


@caught_by(FAILURE, "half a batch")
class ApswAsyncWithNoTransaction(ApswAsync):
    async def write_many(self, keys):
        await self.db.executemany(INSERT, [[key] for key in keys])


# A torn commit.


class Unjournalled(Store):
    journal_mode = "OFF"
    first = ""

    def connect(self):
        if not self.path.exists():
            with contextlib.closing(sqlite3.connect(self.path)) as db:
                db.executescript(self.first)
        return super().connect()


@caught_by(CRASH, "in the middle of a commit")
class UnjournalledWithLargePages(Unjournalled):
    first = "PRAGMA page_size = 65536; CREATE TABLE spare (x)"


@caught_by(CRASH, "in the middle of a commit")
class UnjournalledWithFreePages(Unjournalled):
    first = "CREATE TABLE spare AS SELECT zeroblob(3000000); DROP TABLE spare"


@caught_by(CRASH, "in the middle of a commit")
class UnjournalledWithShortKeys(Unjournalled):
    def write(self, key):
        if len(key) > 20:
            raise ValueError("the key is too long")
        super().write(key)


@expect(CRASH, "covered", "a torn commit")
class JournalledWithLargePages(UnjournalledWithLargePages):
    journal_mode = "TRUNCATE"


# Migrations and restores.


@expect("migration.survives_crash", "inconclusive", "migrated nothing")
class OldStoreIsCurrent(Store):
    """It also stamps each opening, which is no migration."""

    def migrate(self):
        super().migrate()
        with self.db:
            self.db.execute("CREATE TABLE IF NOT EXISTS openings (at)")
            self.db.execute("INSERT INTO openings VALUES (?)", [time.time()])

    @staticmethod
    def create_old(directory, keys):
        with contextlib.closing(OldStoreIsCurrent(directory)) as store:
            store.write_many(keys)


@passes("migration.survives_crash")
class MigratesOnlyRows(Store):
    def migrate(self):
        super().migrate()
        with self.db:
            self.db.execute("UPDATE items SET key = substr(key, 5) WHERE key LIKE 'old:%'")

    @staticmethod
    def create_old(directory, keys):
        with contextlib.closing(Store(directory)) as store:
            store.write_many([f"old:{key}" for key in keys])


@caught_by("migration.survives_crash", "on an old store, with no fault, the store lost")
class MigrationStartsAfresh(Store):
    def migrate(self):
        if self.version() == 1:
            self.db.executescript("DROP TABLE items; PRAGMA user_version = 0")
        super().migrate()


@expect("restore.yields_backup", "inconclusive", "nothing to undo")
class RefusesWritesAfterABackup(Store):
    """Its `restore` does nothing, which a store that had not changed would hide."""

    def backup(self, destination):
        super().backup(destination)
        self.db.execute("PRAGMA query_only = ON")

    @staticmethod
    def restore(source, directory):
        pass


# Rivals.


@caught_by("writer.waits_for_writer", "write_many() raised OperationalError")
class OnlyItsBatchesReadFirst(Store):
    def write(self, key):
        super().write_many([key])

    def write_many(self, keys):
        with self.db:
            self.db.execute("BEGIN")
            self.keys()
            super().write_many(keys)


@caught_by("writer.waits_for_writer", "database is locked")
class SecondTransactionReadsFirst(Store):
    def write(self, key):
        super().write(key)
        with self.db:
            self.db.execute("BEGIN")
            self.db.execute("UPDATE items SET seen = ?", [len(self.keys())])


@passes("writer.waits_for_writer")
class SecondTransactionLocksFirst(Store):
    def write(self, key):
        super().write(key)
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.db.execute("UPDATE items SET seen = ?", [len(self.keys())])


@caught_by("writer.survives_readers", "write_many() raised")
class OnlyItsBatchesInsistOnACheckpoint(Store):
    def write(self, key):
        super().write_many([key])

    def write_many(self, keys):
        super().write_many(keys)
        if not self.checkpoint():
            raise RuntimeError("a reader is in the way")


@caught_by("reader.survives_writer", "waited")
class SlowReadsAlsoWaitForTheLock(Store):
    """Every read is slow, which must not excuse several short waits in the engine."""

    timeout = 0.15

    def keys(self):
        time.sleep(0.2)
        for _ in range(3):
            with contextlib.suppress(sqlite3.OperationalError), self.db:
                self.db.execute("UPDATE items SET seen = 1")
        return super().keys()


@expect("writer.waits_for_writer", "inconclusive", "with no rival, the store lost")
class ListsOnlyWholePages(Store):
    """The control run must go on to the listing, although nothing meets a rival in it."""

    def keys(self):
        keys = super().keys()
        return keys[: len(keys) - len(keys) % 3]


# Opening.


@expect("open.safe_when_concurrent", "not_applicable", "refuses a second process")
class RefusesASecondProcess(Store):
    def __init__(self, directory):
        fcntl.flock(os.open(directory / "lock", os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        super().__init__(directory)


@passes("open.safe_when_concurrent")
class OpensUnderALockFile(TakesTurnsThroughALockFile):
    """No second opener can meet its empty file, so the switch to WAL needs no retry."""

    def __init__(self, directory):
        super().__init__(directory)
        os.close(self.turn)

    def set_journal_mode(self, db):
        db.execute("PRAGMA journal_mode = WAL")


@passes("open.safe_when_concurrent")
class BuildsItsFileAside(Store):
    def __init__(self, directory):
        self.path = directory / "store.db"
        if not self.path.exists():
            draft = directory / str(os.getpid())
            draft.mkdir()
            Store(draft).close()
            with contextlib.suppress(FileExistsError):
                os.link(draft / "store.db", self.path)
            (draft / "store.db").unlink()
        self.db = sqlite3.connect(self.path, timeout=self.timeout)


@caught_by("open.safe_when_concurrent", "database is locked")
class BuildsItsFileAsideAndNeverWaits(BuildsItsFileAside):
    timeout = 0.0


# Bounded growth.


@passes("handles.released")
class PoolFillsSlowly(Store):
    calls, pool = 0, ()

    def keys(self):
        self.calls += 1
        if self.calls % 10 == 0 and len(self.pool) < 7:
            self.pool += (self.connect(),)
        return super().keys()

    def close(self):
        for db in (self.db, *self.pool):
            db.close()


@caught_by("handles.released", "after 320")
class PoolNeverStopsFilling(PoolFillsSlowly):
    def keys(self):
        self.calls += 1
        if self.calls % 30 == 0:
            self.pool += (self.connect(),)
        return Store.keys(self)


@expect("memory.flat_under_soak", "covered", "on which cycle() ran no statement", cycles=200)
class CacheFillsLate(Store):
    calls = 0
    render = staticmethod(functools.lru_cache(maxsize=800)(lambda number: os.urandom(4000)))

    def cycle(self):
        self.calls += 1
        self.render(self.calls)


# Several databases.


@passes("writer.survives_readers", "writer.waits_for_writer", ERRORS, FAILURE, CRASH, "handles.released")
@expect("reader.survives_writer", "covered", "not reached: audit.db, as keys() did not ask")
@expect("checkpoint.never_silently_noops", "covered", "not reached: audit.db, as checkpoint() leaves it")
@expect("sidecars.not_mistaken_for_databases", "covered", "on store.db and audit.db")
class KeepsAnAuditTrail(Store):
    audit_mode = "WAL"

    def __init__(self, directory):
        super().__init__(directory)
        self.audit = sqlite3.connect(directory / "audit.db", isolation_level=None)
        self.audit.executescript(f"PRAGMA journal_mode = {self.audit_mode}; CREATE TABLE IF NOT EXISTS t (x)")

    def write(self, key):
        self.audit.execute("INSERT INTO t VALUES (?)", [key])
        super().write(key)

    def close(self):
        self.audit.close()
        super().close()


@caught_by("writer.survives_readers", "on audit.db")
class AuditTrailHasNoWal(KeepsAnAuditTrail):
    audit_mode = "DELETE"


@caught_by(CRASH, "in the middle of a commit")
class AuditTrailHasNoJournal(KeepsAnAuditTrail):
    audit_mode = "OFF"

    def write(self, key):
        super().write_many([key])
        self.audit.execute("INSERT INTO t VALUES (?)", [key * 30])


class UnderGevent:
    expected = tuple(
        Expectation(f"{__package__}.gevent_sqlite:{name}", check, status)
        for name, check, status in [
            ("Store", "writer.waits_for_writer", "covered"),
            ("Store", "pipeline.batch.independent_of_window_io", "covered"),
            ("Store", FAILURE, "covered"),
            ("ReadsInsideBeginImmediate", "reader.survives_writer", "failing"),
            ("QueuesForAGreenlet", CRASH, "failing"),
            ("QueuesForAGreenlet", "writer.waits_for_writer", "covered"),
        ]
    )
