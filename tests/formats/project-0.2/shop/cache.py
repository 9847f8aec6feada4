import sqlite3

from .db import execute


def put(db, key):
    try:
        execute(db, "INSERT INTO cache VALUES (?)", key)
    except sqlite3.Error:
        pass


def clear(db):
    with db:
        db.execute("DELETE FROM cache")
