"""Stores whose threads share a connection."""

import sqlite3
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import apsw
import duckdb

SCHEMA = "CREATE TABLE stock (n INT); INSERT INTO stock VALUES (9); CREATE TABLE log (id TEXT, noted DOUBLE)"


class Stock:
    def __init__(self, path):
        self.db = sqlite3.connect(path, check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.lock, self.cursor = threading.Lock(), self.db.cursor()

    def begins_twice(self):  # fails callers.safe_across_threads
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.db.execute("UPDATE stock SET n = n - 1")
            self.db.execute("INSERT INTO log VALUES ('sold', 0)")

    def holds_a_lock(self):
        with self.lock, self.db:
            (n,) = self.db.execute("SELECT n FROM stock").fetchone()
            self.db.execute("UPDATE stock SET n = ?", [n - 1])

    def frees_its_lock_midway(self):  # fails callers.safe_across_threads
        with self.lock:
            (n,) = self.db.execute("SELECT n FROM stock").fetchone()
        with self.lock, self.db:
            self.db.execute("UPDATE stock SET n = ?", [n - 1])

    def sleeps_first(self):  # fails callers.safe_across_threads
        time.sleep(0.03)
        (n,) = self.db.execute("SELECT n FROM stock").fetchall()[0]
        self.db.execute("UPDATE stock SET n = ?", [n - 1])
        self.db.commit()

    def shares_a_cursor(self):  # fails callers.safe_across_threads
        return self.cursor.execute("SELECT n FROM stock").fetchall()

    def only_reads(self):
        return self.db.execute("SELECT max(n) FROM stock").fetchall()

    def logs_by_chance(self):
        with self.db:
            self.db.execute("INSERT INTO log VALUES (?, ?)", [uuid.uuid4().hex, time.time()])


class Totals:
    def __init__(self):
        self.db = duckdb.connect()
        self.db.execute(SCHEMA)

    def shares_a_handle(self, least):  # fails callers.safe_across_threads
        return self.db.execute("SELECT sum(n) FROM stock WHERE n > ?", [least]).fetchone()

    def takes_a_cursor(self, least):
        return self.db.cursor().execute("SELECT sum(n) FROM stock WHERE n > ?", [least]).fetchone()

    def is_never_on_a_thread(self):
        return self.db.execute("SELECT count(*) FROM stock").fetchone()

    def report(self):
        with ThreadPoolExecutor() as pool:
            return [*pool.map(self.shares_a_handle, [0, 1]), *pool.map(self.takes_a_cursor, [0, 1])]


class Shelf:
    def __init__(self, path):
        self.db = apsw.Connection(str(path))
        self.db.execute(SCHEMA)

    def counts_down(self):  # fails callers.safe_across_threads
        n = self.db.execute("SELECT n FROM stock").get
        self.db.execute("UPDATE stock SET n = ?", [n - 1])

    def count_down_later(self):
        threading.Thread(target=self.counts_down).start()


def shares_inside_one_call():
    db = duckdb.connect()

    def echo(n):
        return db.execute("SELECT ?", [n]).fetchone()

    with ThreadPoolExecutor() as pool:
        return list(pool.map(echo, [1]))
