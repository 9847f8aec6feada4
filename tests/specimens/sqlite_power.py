"""SQLite stores under a power cut: each journal mode and `synchronous` setting, and files of their own."""

import contextlib
import ctypes
import mmap
import os
import sqlite3

from . import caught_by, expect, passes
from .sqlite_store import Store

SOUND, DURABLE = "power.never_corrupts", "power.keeps_acknowledged_writes"
RENAME_EXCHANGE, RWF_DSYNC, RWF_SYNC = 2, 2, 4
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


def write_with_flags(file, data, flags):
    """A Python that was built for an old C library has no `os.RWF_*`, and refuses flags in `os.pwritev`."""
    vector = (ctypes.c_char_p * 2)(data, len(data))  # A struct iovec: an address and a length.
    assert ctypes.CDLL(None).pwritev2(file.fileno(), vector, 1, ctypes.c_long(0), flags) == len(data)


@passes(DURABLE)
class SyncsInOtherWays(Store):
    """Each key must be in three files, none of which gets an fsync with a key in it."""

    write_many = checkpoint = None
    files = ("flagged", "mapped", "swapped")

    def write(self, key):
        flagged, mapped, swapped = (self.path.with_name(name) for name in self.files)
        line, draft = f"{key}\n".encode(), self.path.with_name("draft")
        with open(flagged, "ab", 0) as file:
            write_with_flags(file, line, RWF_DSYNC)
        with open(mapped, "a+b", 0) as file:
            file.write(line)
            mmap.mmap(file.fileno(), 0).flush()
        swapped.touch()
        draft.unlink(missing_ok=True)
        with open(draft, "wb", 0) as file:
            write_with_flags(file, swapped.read_bytes() + line, RWF_SYNC)
        assert ctypes.CDLL(None).renameat2(0, bytes(draft), 0, bytes(swapped), RENAME_EXCHANGE) == 0
        os.fsync(os.open(self.path.parent, os.O_RDONLY))
        super().write_many([key])

    def keys(self):
        paths = [self.path.with_name(name) for name in self.files]
        listed = super().keys()
        return [key for key in listed if all(key in path.read_text() for path in paths)]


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
