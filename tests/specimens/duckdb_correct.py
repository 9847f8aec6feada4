"""Correct DuckDB stores."""

import contextlib
import logging
import shutil

import duckdb

from . import expect, passes

log = logging.getLogger(__name__)

ANYWHERE = (
    "checkpoint.never_silently_noops",
    "checkpoint.refusal_is_not_fatal",
    "writer.survives_readers",
    "pipeline.batch.independent_of_window_io",
    "storage.reclaimed_after_release",
    "failure.leaves_nothing_behind",
)
ON_FILE = (
    "checkpoint.errors_surface",
    "backup.holds_acknowledged_writes",
    "restore.yields_backup",
    "sidecars.not_mistaken_for_databases",
    "write.survives_crash",
    "write.errors_surface",
    "migration.survives_crash",
    "handles.released",
)


@passes(*ANYWHERE, *ON_FILE, "locks.never_dropped", "memory.flat_under_soak")
@expect("writer.waits_for_writer", "not_applicable", "not a check for DuckDB")
class Store:
    """Stages each batch, moves it on, and checkpoints unless DuckDB refuses."""

    skips = 0

    def __init__(self, directory):
        self.path = directory / "store.duckdb"
        self.db = self.connect()
        self.migrate()

    def connect(self):
        return duckdb.connect(self.path)

    @contextlib.contextmanager
    def transaction(self):
        self.db.begin()
        try:
            yield
        except BaseException:
            self.db.rollback()
            raise
        self.db.commit()

    def tables(self):
        return {name for (name,) in self.db.execute("SHOW TABLES").fetchall()}

    def migrate(self):
        if "version" in self.tables():
            return
        with self.transaction():
            self.db.execute("CREATE TABLE IF NOT EXISTS items (key VARCHAR)")
            self.db.execute("CREATE TABLE staging (key VARCHAR); CREATE TABLE windows AS SELECT 0 AS closed")
            self.db.execute("CREATE TABLE version AS SELECT 2 AS number")

    def write(self, key):
        self.write_many([key])
        self.checkpoint()

    def write_many(self, keys):
        with self.transaction():
            self.db.executemany("INSERT INTO staging VALUES (?)", [[key] for key in keys])
            self.db.execute("INSERT INTO items SELECT key FROM staging")
        self.clear_staging()

    def clear_staging(self):
        self.db.execute("DELETE FROM staging")

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM items").fetchall()]

    def close(self):
        self.db.close()

    def checkpoint(self):
        try:
            self.db.execute("CHECKPOINT")
        except duckdb.TransactionException as error:
            if "Cannot CHECKPOINT" not in str(error):
                raise
            self.skips += 1

    def skipped_checkpoints(self):
        return self.skips

    def background(self, hold):
        with self.db.cursor() as cursor:
            window = hold.before_commit(cursor)
            window.execute("BEGIN; UPDATE windows SET closed = closed + 1; COMMIT")

    def backup(self, destination):
        self.db.execute(f"ATTACH '{destination / 'store.duckdb'}' AS copy")
        self.db.execute("COPY FROM DATABASE store TO copy; DETACH copy")

    def cycle(self):
        self.db.execute("INSERT INTO staging VALUES ('passing through')")
        self.clear_staging()
        self.checkpoint()

    @staticmethod
    def restore(source, directory):
        (directory / "store.duckdb.wal").unlink(missing_ok=True)
        shutil.copy(source / "store.duckdb", directory)

    @staticmethod
    def discover(directory):
        return directory.glob("*.duckdb")

    @staticmethod
    def create_old(directory, keys):
        with duckdb.connect(directory / "store.duckdb") as db:
            db.execute("CREATE TABLE items AS SELECT unnest(?) AS key", [keys])


@passes(*ANYWHERE, "memory.flat_under_soak")
@expect("write.survives_crash", "not_applicable", "in memory")
@expect("checkpoint.errors_surface", "not_applicable", "in memory")
class InMemory(Store):
    def connect(self):
        return duckdb.connect()


@passes(*ANYWHERE[:3], *ON_FILE[:4], "handles.released")
@expect("locks.never_dropped", "not_applicable")
class ConnectsPerCall(Store):
    def __init__(self, directory):
        super().__init__(directory)
        self.db.close()

    def connect(self):
        return duckdb.connect(str(self.path), config={"threads": 1})

    def per_call(method):
        def call(self, *args):
            with self.connect() as self.db:
                return method(self, *args)

        return call

    write_many = per_call(Store.write_many)
    checkpoint = per_call(Store.checkpoint)
    backup = per_call(Store.backup)

    def keys(self):
        with duckdb.connect(self.path, read_only=True) as self.db:
            return super().keys()


@passes(*ANYWHERE[:3], "storage.reclaimed_after_release", "locks.never_dropped")
class Attaches(Store):
    """A new cursor of this connection points at `memory`, not at the store."""

    background = None

    def connect(self):
        return duckdb.connect().execute(f"ATTACH '{self.path}' AS store; USE store")


@passes(*ANYWHERE[:4])
class SharesANamedDatabaseInMemory(Store):
    def connect(self):
        self.status_page = duckdb.connect(":memory:store")
        return duckdb.connect(":memory:store")


@passes(*ANYWHERE[:3])
class UsesTheDefaultConnection(Store):
    def connect(self):
        return duckdb


@passes("checkpoint.never_silently_noops", "checkpoint.errors_surface", "storage.reclaimed_after_release")
@expect("checkpoint.refusal_is_not_fatal", "not_applicable", "ran no checkpoint", writes=3)
class LogsAndCheckpointsApart(Store):
    skipped_checkpoints = None

    def write(self, key):
        self.write_many([key])

    def checkpoint(self):
        try:
            self.db.checkpoint()
        except duckdb.Error as error:
            log.warning("checkpoint failed: %s", error)


@passes("checkpoint.refusal_is_not_fatal", "storage.reclaimed_after_release")
class CheckpointsEveryFifthWrite(InMemory):
    checkpoint = None
    writes = 0

    def write(self, key):
        self.write_many([key])
        self.writes += 1
        if self.writes % 5 == 0:
            Store.checkpoint(self)


@passes("writer.survives_readers", "write.survives_crash")
class ScansItsOwnVariables(Store):
    """DuckDB finds `batch` among the caller's variables, which a careless wrapper would hide."""

    def write_many(self, keys):
        batch = self.db.sql("SELECT unnest(?) AS key", params=[keys])  # noqa: F841
        self.db.execute("INSERT INTO items SELECT key FROM batch")


@passes("backup.holds_acknowledged_writes")
class ClosesToCopy(Store):
    def backup(self, destination):
        self.db.close()
        shutil.copy(self.path, destination)
        self.db = self.connect()
