"""SQLite stores that keep too much or too little: growth, large batches, and files that will not open."""

import collections
import gzip
import itertools
import sqlite3

from . import caught_by, expect, passes
from .sqlite_store import Store

SOAK, SPARES, LARGE = "storage.flat_under_soak", "open.spares_unreadable_store", "write.takes_large_batch"


@expect(SOAK, "covered", cycles=32)
class Sessions(Store):
    pragmas = ("foreign_keys = ON", "synchronous = OFF")
    keeps = 100

    def migrate(self):
        super().migrate()
        self.db.executescript("""
            CREATE TABLE IF NOT EXISTS sessions (id INTEGER PRIMARY KEY AUTOINCREMENT);
            CREATE TABLE IF NOT EXISTS parts (session REFERENCES sessions ON DELETE CASCADE, body);
        """)

    def cycle(self):
        with self.db:
            session = self.db.execute("INSERT INTO sessions VALUES (NULL)").lastrowid
            self.db.execute("INSERT INTO parts VALUES (?, zeroblob(500))", [session])
            self.prune(session)

    def prune(self, latest):
        self.db.execute("DELETE FROM sessions WHERE id <= ?", [latest - self.keeps])


@expect(SOAK, "covered", cycles=32)
class PrunesNowAndThen(Sessions):
    keeps = 0

    def prune(self, latest):
        if latest % 50 == 0:
            super().prune(latest)


@caught_by(SOAK, "rows of parts are orphans, with no row in sessions", cycles=32)
class NeverCascades(Sessions):
    pragmas = ("synchronous = OFF",)


@caught_by(SOAK, "table items from", cycles=32)
class AppendsToOneValue(Sessions):
    def cycle(self):
        with self.db:
            self.db.execute("UPDATE items SET seen = seen || ' and once more'")


@passes(SPARES)
class SetsADamagedFileAside(Store):
    trouble = ("malformed", "not a database")

    def __init__(self, directory):
        try:
            super().__init__(directory)
            self.keys()
        except sqlite3.DatabaseError as error:
            if not any(text in str(error) for text in self.trouble):
                raise
            self.give_up()
            super().__init__(directory)

    def set_journal_mode(self, db):
        db.execute("PRAGMA journal_mode = WAL")

    def give_up(self):
        self.path.with_suffix(".gz").write_bytes(gzip.compress(self.path.read_bytes()))
        self.path.unlink()


@caught_by(SPARES, "after the store was left with a damaged header")
class DeletesADamagedFile(SetsADamagedFileAside):
    def give_up(self):
        self.path.write_bytes(b"")


@caught_by(SPARES, "an unreadable schema")
class DeletesWhatANewerReleaseWrote(DeletesADamagedFile):
    trouble = ("schema (later)",)


@caught_by(SPARES, "another process had the file locked")
class TakesALockForDamage(SetsADamagedFileAside):
    trouble = ("locked",)

    def give_up(self):
        self.path.unlink()


@expect(LARGE, "covered", keys=40000)
class CutsItsBatches(Store):
    size = 900

    def write_many(self, keys):
        with self.db:
            for start in range(0, len(keys), self.size):
                self.insert(keys[start : start + self.size])

    def insert(self, keys):
        self.db.execute(f"INSERT INTO items (key) VALUES {','.join(['(?)'] * len(keys))}", keys)


@caught_by(LARGE, "too many SQL variables")
class LooksUpAWholeBatch(Store):
    def write_many(self, keys):
        self.db.execute(f"SELECT 1 FROM items WHERE key IN ({','.join('?' * len(keys))})", keys).fetchall()
        super().write_many(keys)


@caught_by(LARGE, "the store lost")
class StoresOnlyTheFirstPiece(CutsItsBatches):
    def write_many(self, keys):
        super().write_many(keys[: self.size])


@expect("memory.flat_under_soak", "inconclusive", "grew unevenly", cycles=100)
class LeaksInSteps(Store):
    cycles, kept = itertools.count(1), collections.deque()

    def cycle(self):
        super().cycle()
        if next(self.cycles) % 130 == 0:
            self.kept.append(b"x" * 2**20)
