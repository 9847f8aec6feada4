import sqlite3
from concurrent.futures import ThreadPoolExecutor

busy = set()


def connect(path):
    db = sqlite3.connect(path, check_same_thread=False)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def save(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def order(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def in_steps(db):
    with db:
        db.execute("INSERT INTO orders SELECT 1 EXCEPT SELECT n FROM orders")
    with db:
        db.execute("INSERT INTO lines SELECT 1 EXCEPT SELECT n FROM lines")


def refill(db):
    with db:
        db.execute("DELETE FROM stars")
        db.execute("INSERT INTO stars VALUES (0)")


def migrate(db):
    with db:
        db.execute("BEGIN")
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")


def star(db):
    with db:
        db.execute("BEGIN IMMEDIATE")
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def count(db):
    with db:
        db.execute("BEGIN IMMEDIATE")
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    db = sqlite3.connect(path)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def beside_reader(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    db = sqlite3.connect(path, timeout=5)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def beside_writer(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")


def recover(db):
    if db in busy:
        raise RuntimeError("a write is under way")
    busy.add(db)
    try:
        with db:
            db.execute("INSERT INTO orders VALUES (1)")
    finally:
        busy.remove(db)


def hide(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")


def hand_on(db):
    def work():
        with db:
            db.execute("INSERT INTO orders VALUES (1)")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
