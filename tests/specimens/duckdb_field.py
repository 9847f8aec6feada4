"""DuckDB stores with half-done writes, second callers, growth and destructive recovery."""

import contextlib
import logging
import threading
import uuid

import duckdb

from . import caught_by, expect, passes

ATOMIC, THREADS, FAILURE = "write.is_atomic", "callers.safe_across_threads", "failure.leaves_nothing_behind"
SOAK, SPARES, LARGE = "storage.flat_under_soak", "open.spares_unreadable_store", "write.takes_large_batch"
RETRY = "write.survives_retry"


@passes(ATOMIC, THREADS, SPARES, RETRY)
@expect(SOAK, "covered", cycles=16)
class Orders:
    """Each call has a cursor of its own."""

    def __init__(self, directory):
        self.path = directory / "orders.duckdb"
        self.connect()

    def connect(self):
        self.db = duckdb.connect(self.path, config={"threads": 1})
        self.db.execute("CREATE TABLE IF NOT EXISTS orders (key VARCHAR, id VARCHAR, placed TIMESTAMP)")
        self.db.execute("CREATE TABLE IF NOT EXISTS lines (key VARCHAR)")

    @contextlib.contextmanager
    def transaction(self):
        with self.db.cursor() as cursor:
            cursor.begin()
            yield cursor
            cursor.commit()

    def write(self, key):
        with self.transaction() as db:
            db.execute("INSERT INTO orders VALUES (?, ?, now())", [key, uuid.uuid4().hex])
            self.add_line(db, key)

    def add_line(self, db, key):
        db.execute("INSERT INTO lines VALUES (?)", [key])

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM orders").fetchall()]

    def cycle(self):
        self.db.execute("INSERT INTO lines VALUES ('draft'); DELETE FROM lines WHERE key = 'draft'")

    def close(self):
        self.db.close()


@caught_by(RETRY, "left orders unlike one whole call, and lines unlike two")
@caught_by(ATOMIC, "changed orders, but did not change lines")
class InAutocommit(Orders):
    def transaction(self):
        return self.db.cursor()


@caught_by(RETRY, "left lines unlike one whole call, and orders unlike two")
@caught_by(ATOMIC, "changed lines, but did not change orders")
class AddsItsLineOnAnotherCursor(Orders):
    def add_line(self, db, key):
        super().add_line(self.db.cursor(), key)


@caught_by(THREADS, "raised TransactionException")
class ThreadsShareATransaction(Orders):
    @contextlib.contextmanager
    def transaction(self):
        self.db.begin()
        yield self.db
        self.db.commit()


@passes(THREADS)
class ThreadsTakeTurns(ThreadsShareATransaction):
    lock = threading.Lock()

    def write(self, key):
        with self.lock:
            super().write(key)


@caught_by(THREADS, "onflict")
class ThreadsUpdateOneRow(Orders):
    def add_line(self, db, key):
        db.execute("UPDATE orders SET placed = now() WHERE rowid = 0")


@caught_by(SOAK, "table lines from", cycles=16)
class KeepsItsDrafts(Orders):
    def cycle(self):
        self.db.execute("INSERT INTO lines VALUES ('draft')")


@caught_by(SOAK, "bytes", cycles=16)
class AppendsToOneValue(Orders):
    def cycle(self):
        self.db.execute("UPDATE orders SET id = id || ' and once more'")


@caught_by(SPARES, "another process had the file locked")
class DeletesWhatWillNotOpen(Orders):
    def connect(self):
        try:
            super().connect()
        except duckdb.Error as error:
            self.give_up(str(error))
            super().connect()

    def give_up(self, error):
        self.path.unlink()


@caught_by(SPARES, "an unreadable log")
class DeletesALogThatWillNotReplay(DeletesWhatWillNotOpen):
    def give_up(self, error):
        self.path.with_suffix(".duckdb.wal").unlink()


@passes(SPARES)
class SetsBothAside(DeletesWhatWillNotOpen):
    def give_up(self, error):
        for file in list(self.path.parent.glob("orders.*")):
            file.rename(file.with_name(f"old-{file.name}"))


@passes(LARGE)
class TakesAListAsOneValue(Orders):
    def write_many(self, keys):
        self.db.execute("INSERT INTO orders (key) SELECT unnest(?)", [keys])


@caught_by(LARGE, "with 5000 keys, write_many() raised")
class NestsOneExpressionForEachKey(Orders):
    def write_many(self, keys):
        joined = " || ',' || ".join(f"'{key}'" for key in keys)
        self.db.execute(f"INSERT INTO orders (key) SELECT unnest(string_split({joined}, ','))")


@caught_by(LARGE, "the store lost")
class StoresOneVector(TakesAListAsOneValue):
    def write_many(self, keys):
        super().write_many(keys[:2048])


@caught_by(FAILURE, "the next write() raised FatalException")
class LogsAFatalCheckpointInItsWrite(Orders):
    def write(self, key):
        super().write(key)
        try:
            self.db.checkpoint()
        except duckdb.Error as error:
            logging.warning("checkpoint failed: %s", error)
            self.recover()

    def recover(self):
        pass


@passes(FAILURE)
class ReconnectsAfterAFatalCheckpoint(LogsAFatalCheckpointInItsWrite):
    def recover(self):
        self.db.close()
        self.connect()


@caught_by(FAILURE, "the next write() raised RuntimeError")
class StaysBusyAfterAFailedWrite(Orders):
    is_busy = False

    def write(self, key):
        if self.is_busy:
            raise RuntimeError("another write is in progress")
        self.is_busy = True
        super().write(key)
        self.is_busy = False


@passes(FAILURE)
class HidesWhyAWriteFailed(Orders):
    def write(self, key):
        try:
            super().write(key)
            self.db.execute("CHECKPOINT")
        except duckdb.Error:
            raise RuntimeError("internal error") from None


@passes(FAILURE)
class ListsFromMemory(Orders):
    def connect(self):
        super().connect()
        self.known = super().keys()

    def write(self, key):
        super().write(key)
        self.known.append(key)
        self.db.execute("CHECKPOINT")

    def keys(self):
        return self.known


SOUND, DURABLE = "power.never_corrupts", "power.keeps_acknowledged_writes"


@passes(SOUND, DURABLE)
class SyncsEachCommit(TakesAListAsOneValue):
    pass


@caught_by(SOUND, "half a batch")
@caught_by(DURABLE, "half a batch")
class CommitsABatchRowByRow(Orders):
    def write_many(self, keys):
        for key in keys:
            self.write(key)


@caught_by(SOUND, "to settings")
@caught_by(DURABLE, "to settings")
class RewritesItsSettingsInPlace(Orders):
    def connect(self):
        super().connect()
        settings = self.path.with_name("settings")
        assert not settings.exists() or settings.read_text() == "format 1"
        with settings.open("w") as file:
            file.write("format 1")
