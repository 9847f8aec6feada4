import sqlite3


def connect(path):
    db = sqlite3.connect(path, timeout=0)
    db.execute("CREATE TABLE IF NOT EXISTS cache (key)")
    return db


def execute(db, sql, *values):
    with db:
        db.execute(sql, values)


def put(db, key):
    try:
        execute(db, "INSERT INTO cache VALUES (?)", key)
    except sqlite3.Error:
        pass


def rename(db, old, new):
    with db:
        db.execute("UPDATE cache SET key = ? WHERE key = ?", [new, old])
