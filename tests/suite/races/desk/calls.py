import random
import sqlite3
import time

import duckdb

GENERATOR = random.Random()


class ConflictError(Exception):
    pass


def one(db, query):
    return (db.execute(query).fetchall() or [[None]])[0][0]


def in_a_second_database(log, db):  # fails callers.safe_across_processes
    log.execute("INSERT OR IGNORE INTO jobs (id) VALUES (9)")
    db.execute("UPDATE totals SET n = ?", [one(db, "SELECT n FROM totals") + 1])


def in_an_id_column(db):  # fails callers.safe_across_processes
    db.execute("INSERT INTO orders (invoice_id) VALUES (?)", [one(db, "SELECT count(*) + 1 FROM orders")])


def in_a_long_number(db):  # fails callers.safe_across_processes
    db.execute("UPDATE totals SET long = ?", [one(db, "SELECT long FROM totals") + 1])


def reads_a_long_number_back(db):  # fails callers.safe_across_processes
    db.execute("UPDATE totals SET long = long + 1")
    return one(db, "SELECT long FROM totals")


def in_a_reference(db):  # fails callers.safe_across_processes write.survives_retry
    db.execute("INSERT INTO orders DEFAULT VALUES")
    db.execute("INSERT INTO lines SELECT max(id) FROM orders")


def refers_in_either_order(db):  # fails write.survives_retry
    order = db.execute("INSERT INTO orders DEFAULT VALUES").lastrowid
    db.execute("INSERT INTO notes SELECT ?, count(*) FROM notes", [order])


def stores_an_expiry(db):
    one(db, "SELECT n FROM totals")
    db.execute("UPDATE totals SET n = n + 1, long = ?", [int(time.time()) + 10**8])


def beside_a_generator(db):  # fails callers.safe_across_processes
    db.execute(
        "INSERT INTO tickets VALUES (?, ?)", [GENERATOR.random(), one(db, "SELECT count(*) FROM tickets")]
    )


def beside_sql_random(db):  # fails callers.safe_across_processes
    db.execute(
        "INSERT INTO tickets VALUES (randomblob(8) || random(), ?)", [one(db, "SELECT count(*) FROM tickets")]
    )


def draws_in_sql(db):
    one(db, "SELECT count(*) FROM tickets")
    db.execute("INSERT INTO tickets VALUES (hex(randomblob(8)), random())")


def prints_the_job(db):  # fails callers.safe_across_processes
    if name := one(db, "SELECT name FROM jobs WHERE name NOT NULL"):
        db.execute("DELETE FROM jobs WHERE name = ?", [name])
        print(name)


def returns_the_row(db):  # fails callers.safe_across_processes
    db.row_factory = sqlite3.Row
    rows = db.execute("SELECT * FROM jobs").fetchall()
    db.execute("DELETE FROM jobs")
    return rows[0] if rows else None


def at_a_later_turn(db):  # fails callers.safe_across_processes
    for step in (0, 0, 1):
        n = one(db, "SELECT n FROM totals")
        db.execute("UPDATE totals SET n = coalesce(?, n)", [n + 1 if step else None])


def has_a_long_loop(db):
    for key in range(20):
        db.execute("INSERT OR IGNORE INTO jobs (id) VALUES (?)", [key])


def refuses_the_loser(db):
    n = one(db, "SELECT n FROM totals")
    if not db.execute("UPDATE totals SET n = n + 1 WHERE n = ?", [n]).rowcount:
        raise ConflictError


def refuses_too_late(db):  # fails callers.safe_across_processes
    n = one(db, "SELECT n FROM totals")
    if db.execute("UPDATE totals SET n = n + 1 RETURNING n").fetchall() != [(n + 1,)]:
        raise ConflictError


def returns_a_count(db):
    missing = [[key] for key in range(one(db, "SELECT max(id) FROM jobs") + 1, 3)]
    db.executemany("INSERT OR REPLACE INTO jobs (id) VALUES (?)", missing)
    return len(missing)


class Tally:
    def __init__(self):
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.execute("CREATE TABLE totals AS SELECT 0 AS n")

    def in_its_own_memory(self):
        self.db.execute("UPDATE totals SET n = ?", [one(self.db, "SELECT n FROM totals") + 1])


def connect(path):
    return sqlite3.connect(path, isolation_level=None)


def in_the_tests_memory(db):  # fails callers.safe_across_processes
    db.execute("UPDATE totals SET n = ?", [one(db, "SELECT n FROM totals") + 1])


def draws_on_duckdb(path):
    with duckdb.connect(path) as db:
        db.execute("INSERT OR IGNORE INTO days VALUES (1)")
        db.execute("INSERT INTO draws VALUES (uuid(), random())")


def draws_twice_on_duckdb(path):  # fails write.survives_retry
    with duckdb.connect(path) as db:
        db.execute("INSERT INTO draws VALUES (uuid(), random())")
        db.execute("INSERT INTO days SELECT count(*) FROM days")
