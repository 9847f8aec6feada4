import sqlite3


def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def save(db):
    db.execute("BEGIN")
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("INSERT INTO lines VALUES (1)")
    db.execute("COMMIT")


def order(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def migrate(db):
    with db:
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")


def star(db):
    (n,) = db.execute("SELECT n FROM stars").fetchone()
    db.execute(f"UPDATE stars SET n = {n + 1}")
