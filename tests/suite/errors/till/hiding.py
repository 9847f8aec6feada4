"""Errors that a later call, a flag or a long wait can hide."""

import asyncio
import sqlite3
import threading
import time
from time import monotonic, sleep


def add_once(db, key):  # fails write.errors_surface
    try:
        with db:
            if not db.execute("SELECT 1 FROM t WHERE x = ?", [key]).fetchall():
                db.execute("INSERT INTO t VALUES (?)", [key])
    except sqlite3.Error:
        pass


class Buffer:
    def __init__(self, db):
        self.db, self.waiting, self.is_strict = db, ["a"], True

    def flush(self):
        """Keeps what it could not store, for the next flush."""
        try:
            with self.db:
                self.db.executemany("INSERT INTO t VALUES (?)", zip(self.waiting))
            self.waiting = []
        except sqlite3.Error:
            pass

    def add_as_configured(self, key):  # fails write.errors_surface
        try:
            with self.db:
                self.db.execute("INSERT INTO t VALUES (?)", [key])
        except sqlite3.Error:
            if self.is_strict:
                raise


def _insert(db):
    with db:
        db.execute("INSERT INTO t VALUES (1)")


def gives_up_after_ten_tries(db):  # fails write.errors_surface
    for _ in range(10):
        try:
            return _insert(db)
        except sqlite3.OperationalError:
            time.sleep(5)
    return None


def gives_up_at_a_deadline(db):  # fails write.errors_surface
    deadline = monotonic() + 600
    while monotonic() < deadline:
        try:
            return _insert(db)
        except sqlite3.OperationalError:
            sleep(0.5)
    return None


async def gives_up_in_a_task(db):  # fails write.errors_surface
    for _ in range(4):
        try:
            return _insert(db)
        except sqlite3.OperationalError:
            await asyncio.sleep(30)
    return None


def backs_off_and_raises(db):
    try:
        _insert(db)
    except sqlite3.OperationalError:
        time.sleep(60)
        _insert(db)


def never_gives_up(db):
    while True:
        try:
            return _insert(db)
        except sqlite3.OperationalError:
            time.sleep(0.01)


def backs_off_on_an_event(db):
    try:
        _insert(db)
    except sqlite3.OperationalError as error:
        if "locked" not in str(error):
            raise
        threading.Event().wait(60)
        _insert(db)
