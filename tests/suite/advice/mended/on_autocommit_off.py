import sqlite3


def connect(path):
    db = sqlite3.connect(path, autocommit=True)
    db.execute("PRAGMA journal_mode = WAL")
    db.autocommit = False
    return db


def save(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def order(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def migrate(db):
    with db:
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")


def count(db):
    with db:
        db.executescript("COMMIT; BEGIN IMMEDIATE")
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    db = sqlite3.connect(path, autocommit=True)
    db.execute("PRAGMA journal_mode = WAL")
    db.autocommit = False
    return db


def beside_reader(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    db = sqlite3.connect(path, autocommit=True, timeout=5)
    db.execute("PRAGMA journal_mode = WAL")
    db.autocommit = False
    return db


def beside_writer(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
