"""The correct SQLite store that every other SQLite specimen departs from."""

import contextlib
import shutil
import sqlite3
import time

from . import expect, passes

CHECKPOINTS = (
    "checkpoint.never_silently_noops",
    "checkpoint.outlasts_short_readers",
    "checkpoint.errors_surface",
    "storage.reclaimed_after_release",
)
WRITES = (
    "writer.survives_readers",
    "writer.waits_for_writer",
    "reader.survives_writer",
    "write.survives_crash",
    "write.errors_surface",
    "failure.leaves_nothing_behind",
    "open.converts_rollback_journal",
    "open.safe_when_concurrent",
    "handles.released",
)
OPERATIONS = (
    "pipeline.batch.independent_of_window_io",
    "backup.holds_acknowledged_writes",
    "restore.yields_backup",
    "sidecars.not_mistaken_for_databases",
    "open.read_only_works",
    "migration.survives_crash",
)


@passes(*CHECKPOINTS, *WRITES, *OPERATIONS, "locks.never_dropped", "memory.flat_under_soak")
@expect("checkpoint.refusal_is_not_fatal", "not_applicable", "not a check for SQLite")
class Store:
    """One connection, a WAL, and an honest TRUNCATE."""

    timeout = 5.0
    journal_mode = "WAL"
    pragmas = ()

    def __init__(self, directory):
        self.path = directory / "store.db"
        self.db = self.connect()
        self.migrate()

    def connect(self):
        db = sqlite3.connect(self.path, timeout=self.timeout, check_same_thread=False)
        self.set_journal_mode(db)
        for pragma in self.pragmas:
            db.execute(f"PRAGMA {pragma}")
        return db

    def set_journal_mode(self, db):
        for _ in range(500):
            try:
                db.execute(f"PRAGMA journal_mode = {self.journal_mode}")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                time.sleep(0.01)
        raise TimeoutError("the journal mode could not be set")

    def version(self):
        return self.db.execute("PRAGMA user_version").fetchall()[0][0]

    def migrate(self):
        if self.version() == 2:
            return
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if self.version() < 1:
                self.db.execute("CREATE TABLE items (key TEXT PRIMARY KEY)")
            if self.version() < 2:
                self.db.execute("ALTER TABLE items ADD COLUMN seen INTEGER DEFAULT 0")
            self.db.execute("PRAGMA user_version = 2")

    def write(self, key):
        self.write_many([key])

    def write_many(self, keys):
        with self.db:
            self.db.executemany("INSERT INTO items (key) VALUES (?)", [(key,) for key in keys])

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM items")]

    def close(self):
        self.db.close()

    def wal_checkpoint(self, mode="TRUNCATE"):
        return self.db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()[0]

    def checkpoint(self):
        busy, frames, copied = self.wal_checkpoint()
        return not busy and frames == copied

    def background(self, hold):
        with contextlib.closing(self.connect()) as db:
            keys = db.execute("SELECT key FROM items WHERE NOT seen").fetchall()
            hold("upload")
            with hold.before_commit(db) as marker:
                marker.executemany("UPDATE items SET seen = 1 WHERE key = ?", keys)

    def backup(self, destination):
        with contextlib.closing(sqlite3.connect(destination / "store.db")) as copy:
            self.db.backup(copy)

    def cycle(self):
        with self.db:
            self.db.execute("UPDATE items SET seen = NOT seen")

    @staticmethod
    def restore(source, directory):
        for suffix in ("-wal", "-shm", "-journal"):
            (directory / f"store.db{suffix}").unlink(missing_ok=True)
        shutil.copy(source / "store.db", directory)

    @staticmethod
    def discover(directory):
        return directory.glob("*.db")

    @staticmethod
    def inspect(directory):
        uri = f"{(directory / 'store.db').as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            return [key for (key,) in db.execute("SELECT key FROM items")]

    @staticmethod
    def create_old(directory, keys):
        with contextlib.closing(sqlite3.connect(directory / "store.db")) as db, db:
            db.executescript("CREATE TABLE items (key TEXT PRIMARY KEY); PRAGMA user_version = 1")
            db.executemany("INSERT INTO items VALUES (?)", [(key,) for key in keys])
