"""What one error leaves behind for the next call, and rows that it loses."""

import logging
import sqlite3
import threading

from fastapi import Depends, FastAPI


class Till:
    def __init__(self, db):
        self.db, self.is_busy, self.lock, self.seen = db, False, threading.Lock(), set()

    def _add(self, key):
        with self.db:
            self.db.execute("INSERT INTO t VALUES (?)", [key])

    def stays_busy(self, key):  # fails failure.leaves_nothing_behind
        if self.is_busy:
            raise RuntimeError("busy")
        self.is_busy = True
        self._add(key)
        self.is_busy = False

    async def stays_busy_in_a_task(self, key):  # fails failure.leaves_nothing_behind
        if not self.is_busy:
            self.is_busy = True
            self._add(key)
            self.is_busy = False

    def remembers_too_early(self, key):  # fails failure.leaves_nothing_behind
        if key not in self.seen:
            self.seen.add(key)
            try:
                self._add(key)
            except sqlite3.Error:
                logging.exception("not stored")

    def tidies_now_and_then(self):
        if "tidied" not in self.seen:
            self.seen.add("tidied")
            try:
                self._add("tidied")
            except sqlite3.Error:
                logging.exception("not tidied")

    def stops_ticking(self):  # fails failure.leaves_nothing_behind
        if not self.is_busy:
            self.is_busy = True
            try:
                self._add("tick")
                self.is_busy = False
            except sqlite3.Error:
                logging.exception("no tick")

    def lets_go(self, keys):
        with self.lock:
            self._add(keys.pop())

    def takes_an_iterator(self, keys):
        self._add(next(keys))


def replaces_in_two_commits(db):  # fails write.is_atomic
    with db:
        db.execute("DELETE FROM t")
    with db:
        db.execute("INSERT INTO t VALUES (1)")


def purges_and_then_logs(db):
    with db:
        db.execute("DELETE FROM t")
    with db:
        db.execute("INSERT INTO log VALUES (1)")


api = FastAPI()


def connection():
    db = sqlite3.connect("till.db")
    try:
        yield db
    finally:
        db.close()


@api.post("/")
async def relies_on_its_dependency(db=Depends(connection)):  # noqa: B008
    db.execute("INSERT INTO t VALUES (1)")
    db.commit()
