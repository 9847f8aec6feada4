"""Functions on sqlite3. A comment names each check that a function fails."""

import contextlib
import logging
import queue
import sqlite3
import threading
import warnings


def connect(path):
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript("""PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS orders (key); CREATE TABLE IF NOT EXISTS lines (key)""")
    return db


class Shop:
    def __init__(self, path):
        self.path, self.db, self.unsent, self.skips = path, connect(path), [], 0

    def careful(self, key):
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.db.execute("SELECT * FROM orders").fetchall()
            self.db.execute("INSERT INTO orders VALUES (?)", [key])
            self.db.executemany("INSERT INTO lines VALUES (?)", [[key], [key]])

    def swallows(self, key):  # fails write.errors_surface
        with contextlib.suppress(sqlite3.Error), self.db:
            self.db.execute("INSERT INTO orders VALUES (?)", [key])

    def swallows_after_a_long_with_clause(self, key):  # fails write.errors_surface
        rows = ", ".join(["(?1)"] * 500)
        with contextlib.suppress(sqlite3.Error), self.db:
            self.db.execute(f"WITH new AS (VALUES {rows}) INSERT INTO orders SELECT * FROM new", [key])

    def swallows_a_lock_at_begin(self, key):  # fails write.errors_surface
        try:
            self.db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return
        with self.db:
            self.db.execute("INSERT INTO orders VALUES (?)", [key])

    def logs(self, key):
        try:
            with self.db:
                self.db.execute("INSERT INTO orders VALUES (?)", [key])
        except sqlite3.Error:
            logging.exception("not stored")

    def warns(self, key):
        try:
            with self.db:
                self.db.execute("INSERT INTO orders VALUES (?)", [key])
        except sqlite3.Error:
            warnings.warn("not stored", stacklevel=1)

    def prints(self, key):
        try:
            with self.db:
                self.db.execute("INSERT INTO orders VALUES (?)", [key])
        except sqlite3.Error as error:
            print("ERROR:", error)

    def prints_after_much_output(self, key):
        print("loading " * 200_000)
        try:
            with self.db:
                self.db.execute("INSERT INTO orders VALUES (?)", [key])
        except sqlite3.Error as error:
            print("ERROR:", error)

    def answers(self, key):
        with contextlib.suppress(sqlite3.Error), self.db:
            self.db.execute("INSERT INTO orders VALUES (?)", [key])
            return True
        return False

    def retries(self, key):
        for tries_left in (1, 0):
            try:
                with self.db:
                    self.db.execute("INSERT INTO orders VALUES (?)", [key])
                    return
            except sqlite3.Error:
                if not tries_left:
                    raise

    def reads_first(self, key):  # fails writer.waits_for_writer
        with self.db:
            self.db.execute("BEGIN")
            self.db.execute("SELECT * FROM orders").fetchall()
            self.db.execute("INSERT INTO orders VALUES (?)", [key])

    def never_rolls_back(self, key):  # fails failure.leaves_nothing_behind
        self.db.execute("INSERT INTO orders VALUES (?)", [key])
        self.db.execute("INSERT INTO lines VALUES (?)", [key])
        self.db.commit()

    def drops_its_connection(self, key):
        db = sqlite3.connect(self.path)
        db.execute("CREATE TABLE IF NOT EXISTS orders (key)")
        db.executemany("INSERT INTO orders VALUES (?)", [[key], [key]])
        db.commit()

    def commits_in_finally(self, key):  # fails write.is_atomic failure.leaves_nothing_behind
        try:
            self.db.executemany("INSERT INTO orders VALUES (?)", [[key], [key], [key]])
        finally:
            self.db.commit()

    def hands_to_a_thread(self, key):
        jobs = queue.Queue()

        def drain():  # fails write.errors_surface
            with self.db:
                self.db.execute("INSERT INTO orders VALUES (?)", [jobs.get()])
            jobs.task_done()

        jobs.put(key)
        threading.Thread(target=drain, daemon=True).start()
        jobs.join()

    def sweeps_blindly(self, key):  # fails checkpoint.never_silently_noops
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def sweeps_and_counts(self, key):
        self.skips += self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def always_raises(self, key):
        with self.db:
            self.db.execute("INSERT INTO orders VALUES (?)", [key])
        raise KeyError(key)

    def is_kept_out(self, key):
        self.db.execute("INSERT INTO orders VALUES (?)", [key])


def with_no_wal(path):  # fails writer.survives_readers
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE t (x)")
        db.execute("INSERT INTO t VALUES (1)")
