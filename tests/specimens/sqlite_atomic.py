"""SQLite stores whose one write changes several rows or tables, or whose own rules can be verified."""

import contextlib
import random
import sqlite3
import time
import uuid

from . import caught_by, expect, passes
from .sqlite_store import Store

ATOMIC, FAILURE, RETRY = "write.is_atomic", "failure.leaves_nothing_behind", "write.survives_retry"


@passes(ATOMIC)
class Ledger(Store):
    """A write is an item, its entry and a running total. Times and random values blur the tables."""

    write_many = None

    def migrate(self):
        super().migrate()
        self.db.executescript("""
            CREATE TABLE IF NOT EXISTS entries (id, key, at, shard, state);
            CREATE TABLE IF NOT EXISTS meta (name PRIMARY KEY, value);
            CREATE TABLE IF NOT EXISTS errors (text);
            INSERT OR IGNORE INTO meta VALUES ('total', 0);
            INSERT OR REPLACE INTO meta VALUES ('opened', random());
        """)

    def steps(self, key):
        entry = [uuid.uuid4().hex, key, int(time.time()), random.randrange(1000)]
        yield "INSERT INTO items (key) VALUES (?)", [key]
        yield "INSERT INTO entries VALUES (?, ?, ?, ?, 'open')", entry
        yield "UPDATE meta SET value = value + 1 WHERE name = 'total'", []
        yield "UPDATE entries SET state = 'booked' WHERE key = ?", [key]

    def write(self, key):
        with self.db:
            for step in self.steps(key):
                self.db.execute(*step)


class CommitsEarly(Ledger):
    def write(self, key):
        with self.db:
            for number, step in enumerate(self.steps(key), 1):
                self.db.execute(*step)
                if number == self.after:
                    self.db.commit()


@caught_by(RETRY, "write() was repeated and left entries and meta unlike one whole call or two")
@caught_by(ATOMIC, "changed items, but did not change entries and meta")
class CommitsTheItemFirst(CommitsEarly):
    after = 1


@caught_by(ATOMIC, "changed entries in part")
class BooksItsEntryApart(CommitsEarly):
    after = 3


@expect(RETRY, "covered", "a repeat made good each of")
class FinishesItsWorkOnARepeat(Ledger):
    def write(self, key):
        with self.db:
            self.db.execute("INSERT OR IGNORE INTO items (key) VALUES (?)", [key])
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if not self.db.execute("SELECT 1 FROM entries WHERE key = ?", [key]).fetchall():
                for step in list(self.steps(key))[1:]:
                    self.db.execute(*step)


@caught_by(RETRY, "write() was repeated and raised IntegrityError")
class TripsOverItsOwnClaim(Store):
    def write(self, key):
        self.db.executescript(f"""
            CREATE TABLE IF NOT EXISTS claims (key PRIMARY KEY);
            INSERT INTO claims VALUES ('{key}');
            BEGIN; REPLACE INTO items (key) VALUES ('{key}'); DELETE FROM claims; COMMIT
        """)


@caught_by(RETRY, "opening a new store was repeated and left the schema unlike")
class IndexesOnlyANewTable(Store):
    def migrate(self):
        is_new = not self.version()
        super().migrate()
        if is_new:
            self.db.execute("CREATE INDEX unseen ON items (seen)")


@caught_by(ATOMIC, "after change 3 of a write was made to fail")
class SkipsAStepThatFails(Ledger):
    def write(self, key):
        with self.db:
            for statement, values in self.steps(key):
                try:
                    self.db.execute(statement, values)
                except sqlite3.Error:
                    if "meta" not in statement:
                        raise


@passes(ATOMIC)
class RecordsItsErrorAndTriesAgain(Ledger):
    def write(self, key):
        try:
            super().write(key)
        except sqlite3.Error as error:
            with self.db:
                self.db.execute("INSERT INTO errors VALUES (?)", [str(error)])
            super().write(key)


class Verifies:
    def verify(self):
        ((total,),) = self.db.execute("SELECT value FROM meta WHERE name = 'total'").fetchall()
        assert total == len(self.keys()), "the total is wrong"


@expect("write.survives_crash", "covered", "verify()")
@passes(FAILURE, "write.errors_surface", "restore.yields_backup")
class VerifiedLedger(Verifies, Ledger):
    pass


@caught_by("write.survives_crash", "verify() raised AssertionError: the total is wrong")
@caught_by(FAILURE, "verify() raised")
class VerifiedLedgerInSteps(Verifies, CommitsTheItemFirst):
    pass


@caught_by("restore.yields_backup", "verify() raised")
class BacksUpOnlyItsItems(VerifiedLedger):
    def backup(self, destination):
        with contextlib.closing(Store(destination)) as copy:
            copy.write_many(self.keys())


@caught_by("migration.survives_crash", "with no fault, verify() raised")
class MigrationForgetsTheTotal(VerifiedLedger):
    pass


@passes("write.survives_crash")
class VerifiesPasswords(Store):
    def verify(self, password):
        raise AssertionError("this is another method")


@expect("write.survives_crash", "inconclusive", "with no rival, verify() raised")
class NeverVerifies(Store):
    def verify(self):
        raise AssertionError


@passes(FAILURE)
class DefersItsForeignKey(Store):
    pragmas = ("foreign_keys = ON",)

    def migrate(self):
        super().migrate()
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS tags (key REFERENCES items DEFERRABLE INITIALLY DEFERRED)"
        )


@caught_by(FAILURE, "a COMMIT was made to fail")
class CommitsOutsideItsTry(DefersItsForeignKey):
    def write_many(self, keys):
        try:
            self.db.executemany("INSERT INTO items (key) VALUES (?)", [[key] for key in keys])
        except sqlite3.Error:
            self.db.rollback()
            raise
        self.db.commit()


@caught_by(FAILURE, "a COMMIT was made to fail")
class CommitsALongStatementOutsideItsTry(DefersItsForeignKey):
    def write_many(self, keys):
        rows = ", ".join(["(?)"] * len(keys)).ljust(1000)
        try:
            self.db.execute("BEGIN")
            self.db.execute(f"WITH new AS (VALUES {rows}) INSERT INTO items (key) SELECT * FROM new", keys)
        except sqlite3.Error:
            self.db.rollback()
            raise
        self.db.commit()


@caught_by(FAILURE, "a COMMIT was made to fail")
class ReleasesOutsideItsTry(DefersItsForeignKey):
    def write(self, key):
        try:
            self.db.execute("SAVEPOINT step")
            self.db.execute("SAVEPOINT step")
            self.db.execute("INSERT INTO items (key) VALUES (?)", [key])
            self.db.execute("RELEASE step")
        except sqlite3.Error:
            self.db.rollback()
            raise
        self.db.execute("RELEASE step")


@passes(FAILURE)
class CommitCannotFailOnAKeyThatIsNotEnforced(CommitsOutsideItsTry):
    pragmas = ()


@caught_by("handles.released", "failed writes", calls=4)
class ClosesOnlyAfterSuccess(Store):
    def write_many(self, keys):
        db = self.connect()
        db.create_function("owner", 0, lambda: db)  # A cycle, as sqlite3 has by itself from Python 3.11.
        with db:
            db.executemany("INSERT INTO items (key) VALUES (?)", [[key] for key in keys])
        db.close()


@caught_by("handles.released", "failed writes", calls=4)
class NeitherClosesNorRollsBack(Store):
    def write_many(self, keys):
        db = self.connect()
        db.create_function("owner", 0, lambda: db)
        db.executemany("INSERT INTO items (key) VALUES (?)", [[key] for key in keys])
        db.commit()
        db.close()
