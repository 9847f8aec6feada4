"""DuckDB stores with one bug each."""

import contextlib
import itertools
import logging
import os
import shutil
import threading

import duckdb

from . import caught_by
from .duckdb_correct import InMemory, LogsAndCheckpointsApart, Store

log = logging.getLogger(__name__)

# checkpoint, writer, pipeline, storage


@caught_by("checkpoint.never_silently_noops", "Cannot CHECKPOINT")
class SwallowsTheRefusal(InMemory):
    skipped_checkpoints = None


@caught_by("checkpoint.never_silently_noops", "undisturbed checkpoint() did not complete")
@caught_by("storage.reclaimed_after_release", "even with no rival", writes=3)
class NeverCheckpoints(Store):
    def checkpoint(self):
        pass


@caught_by("checkpoint.never_silently_noops", "as it does when it completes")
class CountsEveryCheckpointAsASkip(InMemory):
    def checkpoint(self):
        super().checkpoint()
        self.skips += 1


@caught_by("checkpoint.refusal_is_not_fatal", "Cannot CHECKPOINT")
@caught_by("pipeline.batch.independent_of_window_io", "waited at 'commit', write() raised")
class FailsTheBatch(InMemory):
    def checkpoint(self):
        self.db.execute("CHECKPOINT")


@caught_by("checkpoint.refusal_is_not_fatal", "write() waited", stall=0.2)
@caught_by("pipeline.batch.independent_of_window_io", "write() waited", stall=0.2)
class ForcesTheCheckpoint(InMemory):
    def checkpoint(self):
        self.db.execute("FORCE CHECKPOINT")


@caught_by("checkpoint.refusal_is_not_fatal", "ended its process with exit code 3")
class ExitsOnARefusal(Store):
    def checkpoint(self):
        super().checkpoint()
        if self.skips:
            os._exit(3)


@caught_by("writer.survives_readers", "Cannot CHECKPOINT")
class UpdatesAndFailsTheBatch(FailsTheBatch):
    def clear_staging(self):
        self.db.execute("DELETE FROM staging; UPDATE windows SET closed = closed + 1")


@caught_by("writer.survives_readers", "the store lost")
class DropsTheBatchAfterARefusal(Store):
    def write(self, key):
        self.db.execute("UPDATE windows SET closed = closed + 1")
        skips = self.skips
        self.checkpoint()
        if self.skips == skips:
            self.write_many([key])


@caught_by("pipeline.batch.independent_of_window_io", "write() waited", stall=0.2)
class CommitsUnderTheWritersLock(InMemory):
    lock = threading.Lock()

    def write(self, key):
        with self.lock:
            super().write(key)

    def background(self, hold):
        with self.lock:
            super().background(hold)


@caught_by("checkpoint.errors_surface", "logged nothing")
class TakesAnyErrorForASkip(LogsAndCheckpointsApart):
    def checkpoint(self):
        try:
            self.db.checkpoint()
        except duckdb.Error:
            return False


@caught_by("checkpoint.errors_surface", "logged only 'checkpoint skipped'")
class LogsAnErrorWithoutItsText(LogsAndCheckpointsApart):
    def checkpoint(self):
        try:
            self.db.checkpoint()
        except duckdb.Error:
            log.warning("checkpoint skipped")


@caught_by("storage.reclaimed_after_release", "after the rival left, no checkpoint completed", writes=5)
class StopsAfterOneSkip(InMemory):
    def checkpoint(self):
        if not self.skips:
            super().checkpoint()


SYMPTOM = "no checkpoint completed" if duckdb.__version__.startswith("1.4.") else "dead rows remain"


@caught_by("storage.reclaimed_after_release", SYMPTOM, writes=5)
class LeaksAReaderAfterASkip(InMemory):
    def checkpoint(self):
        super().checkpoint()
        if self.skips and not hasattr(self, "diagnosis"):
            self.diagnosis = self.db.cursor().execute("BEGIN; SELECT * FROM staging")


# backup, restore, sidecars


@caught_by("backup.holds_acknowledged_writes", "made with no rival")
class CopiesTheFile(LogsAndCheckpointsApart):
    def backup(self, destination):
        shutil.copy(self.path, destination)


@caught_by("backup.holds_acknowledged_writes", "while a rival kept writes in the log lacks")
@caught_by("locks.never_dropped", "after backup()")
class CheckpointsBlindlyAndCopies(Store):
    def backup(self, destination):
        self.checkpoint()
        shutil.copy(self.path, destination)


@caught_by("restore.yields_backup", "written after the backup")
class RestoresUnderTheOldLog(CheckpointsBlindlyAndCopies):
    @staticmethod
    def restore(source, directory):
        shutil.copy(source / "store.duckdb", directory)


@caught_by("restore.yields_backup", "written after the backup")
class KeepsALogAndRestoresUnderIt(LogsAndCheckpointsApart, RestoresUnderTheOldLog):
    """Its writes stay in the log with no rival, as those of another program must."""


@caught_by("restore.yields_backup", "lacks")
class RestoresUnderAnotherName(Store):
    @staticmethod
    def restore(source, directory):
        for path in directory.iterdir():
            path.unlink()
        shutil.copy(source / "store.duckdb", directory / "store.db")


@caught_by("sidecars.not_mistaken_for_databases", "took store.duckdb.wal")
class DiscoversByPrefix(Store):
    @staticmethod
    def discover(directory):
        return directory.glob("*.duckdb*")


@caught_by("sidecars.not_mistaken_for_databases", "did not find store.duckdb")
class SkipsADatabaseThatHasALog(Store):
    @staticmethod
    def discover(directory):
        return [path for path in directory.glob("*.duckdb") if not os.path.exists(f"{path}.wal")]


# memory


@caught_by("memory.flat_under_soak", "grew in every window", cycles=40)
class NeverReclaimsDeletedRows(InMemory):
    def cycle(self):
        self.db.execute("INSERT INTO staging SELECT repeat(md5(random()::VARCHAR), 100) FROM range(200)")
        self.clear_staging()


@caught_by("memory.flat_under_soak", "died of signal 9", cycles=40)
class IsKilledDuringTheSoak(InMemory):
    cycles = itertools.count(1)

    def cycle(self):
        if next(self.cycles) == 45:
            os.kill(os.getpid(), 9)


# write, failure


@caught_by("write.survives_crash", "killed after write() returned, the store lost")
class BuffersUntilClose(Store):
    pending = ()

    def write(self, key):
        self.pending += (key,)

    def keys(self):
        return [*super().keys(), *self.pending]

    def close(self):
        if self.pending:
            self.write_many(self.pending)
        super().close()


@caught_by("write.survives_crash", "half a batch remained")
@caught_by("failure.leaves_nothing_behind", "half a batch remained")
class TakesExecutemanyForAtomic(Store):
    def write_many(self, keys):
        self.db.executemany("INSERT INTO items VALUES (?)", [[key] for key in keys])

    def checkpoint(self):
        pass


@caught_by("write.errors_surface", "File too large")
class SwallowsEveryError(Store):
    def write(self, key):
        with contextlib.suppress(duckdb.Error):
            super().write(key)


@caught_by("write.errors_surface", "its key was not stored")
class TakesAFailedCommitForARefusal(Store):
    def write(self, key):
        try:
            super().write(key)
        except duckdb.TransactionException:
            self.skips += 1


@caught_by("failure.leaves_nothing_behind", "the next write() raised TransactionException")
class LeavesItsTransactionAborted(Store):
    @contextlib.contextmanager
    def transaction(self):
        self.db.begin()
        yield
        self.db.commit()


# migration, locks, handles


@caught_by("migration.survives_crash", "already exists")
class RecordsItsVersionApart(Store):
    def migrate(self):
        if "version" not in self.tables():
            with self.transaction():
                self.db.execute("CREATE TABLE IF NOT EXISTS items (key VARCHAR)")
                self.db.execute("CREATE TABLE staging (key VARCHAR)")
            self.db.execute("CREATE TABLE version AS SELECT 2 AS number")


@caught_by("migration.survives_crash", "the store lost")
class TakesAScriptForAtomic(Store):
    def migrate(self):
        if "version" not in self.tables():
            self.db.execute("""
                CREATE TABLE IF NOT EXISTS items (key VARCHAR);
                CREATE OR REPLACE TABLE old AS FROM items;
                CREATE OR REPLACE TABLE items (key VARCHAR);
                INSERT INTO items FROM old;
            """)
            super().migrate()


@caught_by("locks.never_dropped", "after opening and a first write()")
class ReadsTheHeaderOnOpening(Store):
    def __init__(self, directory):
        super().__init__(directory)
        with open(self.path, "rb") as file:
            self.header = file.read(12)


@caught_by("handles.released", "after close()")
class KeepsAConnectionPerCall(Store):
    readers = ()

    def keys(self):
        self.readers += (self.connect(),)
        return [key for (key,) in self.readers[-1].execute("SELECT key FROM items").fetchall()]


@caught_by("handles.released", "after 6", calls=3)
class OpensTheFileToMeasureIt(LogsAndCheckpointsApart):
    def keys(self):
        self.size = os.fstat(os.open(self.path, os.O_RDONLY)).st_size
        return super().keys()
