"""SQLite stores under a power cut: each journal mode and `synchronous` setting, and files of their own."""

import contextlib
import mmap
import os
import sqlite3

from . import caught_by, expect, passes
from .sqlite_store import Store

SOUND, DURABLE = "power.never_corrupts", "power.keeps_acknowledged_writes"
TABLE = {
    "DELETE": ("corrupt", "lost", "lost", "safe"),
    "TRUNCATE": ("corrupt", "lost", "safe", "safe"),
    "WAL": ("corrupt", "lost", "safe", "safe"),
    "MEMORY": ("corrupt",) * 4,
    "OFF": ("corrupt",) * 4,
}
MENDED_BY = {"DELETE": "synchronous = EXTRA", "TRUNCATE": "synchronous = FULL", "WAL": "synchronous = FULL"}

for mode, outcomes in TABLE.items():
    for level, outcome in zip(("OFF", "NORMAL", "FULL", "EXTRA"), outcomes, strict=True):
        name, remedy = f"{mode.title()}{level.title()}", MENDED_BY.get(mode, "no journal on disk")
        settings = {"__module__": __name__, "journal_mode": mode, "pragmas": (f"synchronous = {level}",)}
        store = globals()[name] = type(name, (Store,), settings)
        (caught_by(SOUND, remedy) if outcome == "corrupt" else passes(SOUND))(store)
        (passes(DURABLE) if outcome == "safe" else caught_by(DURABLE, remedy))(store)
del store


@caught_by(DURABLE, "synchronous = EXTRA", states=2)
class LosesItsLastCommitInAnySample(Store):
    journal_mode = "DELETE"


@passes(DURABLE)
class KeepsBodiesInFiles(Store):
    """Each key has a file in a folder of its own, which is put in place before the row that names it."""

    write_many = checkpoint = None

    def write(self, key):
        folder = self.path.parent / key[:8]
        folder.mkdir()
        with open(folder / "draft", "w") as file:
            file.write(key)
            file.flush()
            self.sync_file(file.fileno())
        (folder / "draft").rename(folder / "body")
        self.sync_folder(folder)
        super().write_many([key[:8]])

    sync_file = staticmethod(os.fsync)

    def sync_folder(self, folder):
        os.fsync(os.open(folder, os.O_RDONLY))

    def keys(self):
        names = super().keys()
        return [(self.path.parent / name / "body").read_text() for name in names]


@caught_by(DURABLE, "/draft")
class NeverSyncsABody(KeepsBodiesInFiles):
    sync_file = staticmethod(lambda descriptor: None)


@caught_by(SOUND, "the renaming of draft")
class NeverSyncsARename(KeepsBodiesInFiles):
    def sync_folder(self, folder):
        pass


@expect(SOUND, "inconclusive", "does not give the real counter")
@expect("migration.survives_crash", "covered", "not reached: kills between page writes")
class CountsThroughMmap(Store):
    def write(self, key):
        with open(self.path.with_name("counter"), "a+b") as file:
            file.truncate(1)
            with mmap.mmap(file.fileno(), 1) as counter:
                counter[0] += 1
        super().write(key)


@caught_by("migration.survives_crash", "killed after a change to store.db")
class MigratesWithNoJournal(Store):
    def set_journal_mode(self, db):
        if db.execute("PRAGMA user_version").fetchall() == [(1,)]:
            db.executescript("""PRAGMA journal_mode = OFF; BEGIN; ALTER TABLE items RENAME TO old;
                CREATE TABLE items (key TEXT PRIMARY KEY, seen); INSERT INTO items SELECT key, 0 FROM old;
                DROP TABLE old; PRAGMA user_version = 2; COMMIT""")
        super().set_journal_mode(db)


@caught_by("write.errors_surface", "sync 1 of a write was made to fail")
class IgnoresAFailedSync(Store):
    journal_mode = "DELETE"

    def write(self, key):
        try:
            super().write(key)
        except sqlite3.OperationalError:
            with contextlib.suppress(OSError), open(self.path.with_name("probe"), "wb", buffering=0) as probe:
                if probe.write(b"is the disk all right?") and self.is_unlocked():
                    return
            raise

    def is_unlocked(self):
        with contextlib.suppress(sqlite3.Error):
            return self.db.executescript("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; END")
