"""SQLite stores that are given one key twice, or are purged of all."""

import threading

from . import caught_by, expect
from .sqlite_store import Store

KEY, PURGE = "write.takes_repeated_key", "storage.shrinks_after_purge"


@expect(KEY, "covered", "refuse the second")
class RefusesARepeat(Store):
    def __init__(self, directory):
        self.turn = threading.Lock()
        super().__init__(directory)

    def write_many(self, keys):
        with self.turn, self.db:
            self.insert(keys)

    def insert(self, keys):
        self.db.executemany("INSERT INTO items (key) VALUES (?)", [[key] for key in keys])


@expect(KEY, "covered", "keep it twice")
class Appends(RefusesARepeat):
    create_old = None

    def migrate(self):
        self.db.execute("CREATE TABLE IF NOT EXISTS items (key)")


@caught_by(KEY, "twice in one batch, write_many() raised IntegrityError")
class DeletesAllAndThenInsertsAll(RefusesARepeat):
    create_old = None

    def insert(self, keys):
        self.db.executemany("DELETE FROM items WHERE key = ?", [[key] for key in keys])
        super().insert(keys)


@caught_by(KEY, "by two processes at once was kept twice; two plain writes keep it once")
class LooksBeforeItInserts(Appends):
    def insert(self, keys):
        super().insert(set(keys) - set(self.keys()))


@caught_by(KEY, "before and after a migration was kept twice")
class OnlyANewStoreHasItsUniqueKey(RefusesARepeat):
    def migrate(self):
        self.db.execute("CREATE TABLE IF NOT EXISTS items (key UNIQUE ON CONFLICT IGNORE)")

    @staticmethod
    def create_old(directory, keys):
        old = Appends(directory)
        old.write_many(keys)
        old.close()


@caught_by(PURGE, "after purge() and close()")
class OnlyDeletes(Store):
    afterwards = ""

    def purge(self):
        self.db.executescript(f"DELETE FROM items; {self.afterwards}")


@expect(PURGE, "covered")
class Vacuums(OnlyDeletes):
    afterwards = "VACUUM"


@caught_by(PURGE, "still took")
class TurnsOnAutoVacuumTooLate(OnlyDeletes):
    pragmas = ("auto_vacuum = INCREMENTAL",)
    afterwards = "PRAGMA incremental_vacuum"


@expect(PURGE, "inconclusive", "purge() must remove every key")
class PurgesOnlyWhatWasSeen(Store):
    def purge(self):
        self.db.executescript("DELETE FROM items WHERE seen; VACUUM")
