import sqlite3


def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def save(db):
    db.execute("BEGIN")
    try:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise


def order(db):
    db.execute("BEGIN")
    try:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise


def migrate(db):
    db.execute("BEGIN")
    try:
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise


def star(db):
    db.execute("BEGIN IMMEDIATE")
    try:
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise
