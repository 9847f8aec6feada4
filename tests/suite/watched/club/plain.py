"""sqlite3, apsw and DuckDB. Each function that takes `path` is called once by a test."""

import contextlib
import logging
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import apsw
import duckdb

SCHEMA = """
    CREATE TABLE IF NOT EXISTS teams (id INTEGER PRIMARY KEY, name);
    CREATE TABLE IF NOT EXISTS players (id INTEGER PRIMARY KEY, team REFERENCES teams ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS halls (id INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS seats (hall REFERENCES halls ON DELETE CASCADE);
    CREATE TRIGGER IF NOT EXISTS sweep AFTER DELETE ON halls BEGIN DELETE FROM seats WHERE hall = old.id; END;
    CREATE TABLE IF NOT EXISTS fees (n); DROP TABLE fees;
"""
ADD = "INSERT INTO teams (name) VALUES ('a')"


def connect(file):
    db = sqlite3.connect(file)
    db.executescript(SCHEMA)
    return db


def duck(file):
    db = duckdb.connect(f"{file}.duckdb")
    db.execute("CREATE TABLE teams (name TEXT)")
    return db


@contextlib.contextmanager
def logged():
    try:
        yield
    except Exception:
        logging.exception("failed")


def drops_its_connection(path):  # fails write.is_committed
    connect(path).execute(ADD)


def commits_another_connection(path):  # fails write.is_committed
    connect(path).execute(ADD)
    sqlite3.connect(path).commit()


def on_a_thread(path):
    def forgets_in_a_pool():  # fails write.is_committed
        with contextlib.closing(connect(path)) as db:
            db.execute(ADD)

    with ThreadPoolExecutor() as pool:
        pool.submit(forgets_in_a_pool).result()


def forgets_on_apsw(path):  # fails write.is_committed
    db = apsw.Connection(path)
    db.execute(f"{SCHEMA} BEGIN; {ADD}")
    db.close()


def commits_on_apsw(path):
    db = apsw.Connection(path)
    db.execute(f"{SCHEMA} {ADD}")
    with db:
        db.execute(ADD)


def forgets_on_duckdb(path):  # fails write.is_committed
    with duck(path) as db:
        db.begin()
        db.execute(ADD)


def commits_on_duckdb(path):
    with duck(path) as db:
        db.execute(ADD)
        db.begin()
        db.execute(ADD)
        db.commit()


def previews(path):
    db = connect(path)
    db.execute(ADD)
    db.rollback()


def undoes_a_savepoint(path):
    db = connect(path)
    db.execute("SAVEPOINT trial")
    db.execute(ADD)
    db.execute("ROLLBACK TO trial")


def commits_with_a_script(path):
    db = connect(path)
    db.execute(ADD)
    db.executescript("SELECT 1")


def closes_on_an_error(path):
    with logged(), contextlib.closing(connect(path)) as db:
        db.execute(ADD)
        raise ValueError


def uses_scratch_tables(path):
    db = connect(path)
    db.execute("CREATE TEMP TABLE wanted (id)")
    db.execute("INSERT INTO wanted VALUES (1)")
    scratch = sqlite3.connect(":memory:")
    scratch.execute("CREATE TABLE sums (n)")
    scratch.execute("INSERT INTO sums VALUES (1)")


def leaves_it_to_the_caller(db):
    db.execute(ADD)


def only_ever_rolls_back(file, count):  # fails write.is_committed
    db = connect(file)
    try:
        db.execute(ADD)
        return 1 / count
    except ZeroDivisionError:
        db.rollback()


class Club:
    def __init__(self, file):
        self._db = connect(file)

    def _add(self):
        self._db.execute(ADD)

    def add_and_commit(self):
        self._add()
        self._db.commit()

    def add_and_forget(self):  # fails write.is_committed
        self._add()

    def rides_on_a_later_commit(self):  # fails write.is_committed
        self._db.execute(ADD)


class Batch:
    def __init__(self, file):
        self._db = connect(file)

    def add(self):
        self._db.execute(ADD)

    def close(self):
        self._db.commit()


def names_a_dropped_table(path):  # fails write.fits_schema
    with logged(), connect(path) as db:
        for table in ("players", "fees"):
            db.execute(f"DELETE FROM {table}")


def misspells_on_apsw(path):  # fails write.fits_schema
    db = apsw.Connection(path)
    db.execute(SCHEMA)
    with logged():
        db.execute("UPDATE teams SET title = 1")


def misspells_on_duckdb(path):  # fails write.fits_schema
    with logged(), duck(path) as db:
        db.execute("INSERT INTO teams (title) VALUES ('a')")


def adds_the_column_it_lacks(path):
    with connect(path) as db:
        try:
            db.execute("UPDATE teams SET colour = 1")
        except sqlite3.OperationalError:
            db.execute("ALTER TABLE teams ADD COLUMN colour DEFAULT 1")


def imports_an_old_table(path):
    with logged(), connect(path) as db:
        db.execute("INSERT INTO teams SELECT * FROM squads")


def is_not_set_up(path):
    with logged(), sqlite3.connect(path) as db:
        db.execute(ADD)


def empties(db, table="players"):
    with logged(), db:
        db.execute(f"DELETE FROM {table}")


def orphans(path):  # fails delete.leaves_no_orphans
    with connect(path) as db:
        db.execute("DELETE FROM teams")


def enforces_too_late(path):  # fails delete.leaves_no_orphans
    with connect(path) as db:
        db.execute(ADD)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("DELETE FROM teams")


def orphans_on_apsw(path):  # fails delete.leaves_no_orphans
    apsw.Connection(path).execute(f"{SCHEMA} DELETE FROM teams")


def deletes_children_by_hand(path):
    with connect(path) as db:
        for table in ("teams", "players"):
            db.execute(f"DELETE FROM {table}")


def has_a_trigger(path):
    with connect(path) as db:
        db.execute("DELETE FROM halls")


def removes(db):
    with db:
        db.execute("DELETE FROM teams")
