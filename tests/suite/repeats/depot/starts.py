"""Openings, and calls that only look like them."""

import contextlib
import os
import sqlite3

import aiosqlite
import apsw
import duckdb
import sqlalchemy

NOTES = "CREATE TABLE IF NOT EXISTS notes (text TEXT)"


def add(db, text):
    db.execute("INSERT INTO notes VALUES (?)", [text])
    db.commit()


def open_with_a_new_column(path):  # fails open.is_repeatable
    db = apsw.Connection(path)
    db.execute(NOTES)
    db.execute("ALTER TABLE notes ADD COLUMN colour")
    return db


def open_replacing(path):  # fails open.is_repeatable
    db = duckdb.connect(path)
    db.execute("CREATE OR REPLACE TABLE notes (text TEXT)")
    return db


def open_with_defaults(path):  # fails open.is_repeatable
    db = sqlite3.connect(path)
    db.executescript("""CREATE TABLE IF NOT EXISTS settings (name PRIMARY KEY, value);
        INSERT OR REPLACE INTO settings VALUES ('theme', 'light')""")
    return db


def darken(db):
    with db:
        db.execute("UPDATE settings SET value = 'dark'")


async def open_async(path):  # fails open.is_repeatable
    async with aiosqlite.connect(path) as db:
        await db.execute(NOTES)
        await db.execute("INSERT INTO notes VALUES ('welcome')")
        await db.commit()


def create_app(path):  # fails open.is_repeatable
    engine = sqlalchemy.create_engine(f"sqlite:///{path}")
    with engine.begin() as db:
        db.exec_driver_sql("CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY, name UNIQUE)")
        db.exec_driver_sql("INSERT INTO users (name) VALUES ('admin')")
    return engine


def connect(path):
    db = sqlite3.connect(path)
    db.executescript(f"""{NOTES}; CREATE TABLE IF NOT EXISTS starts (version);
        CREATE TABLE IF NOT EXISTS page_cache (text); CREATE TABLE IF NOT EXISTS tickets (state);
        INSERT INTO starts VALUES ('1.0'); DELETE FROM page_cache; DELETE FROM notes WHERE text = 'draft'""")
    return db


def main(argv):
    with contextlib.closing(connect(argv[0])) as db:
        db.execute("INSERT INTO page_cache VALUES ('page')")
        add(db, argv[1])


def open_ticket(path):
    with contextlib.closing(connect(path)) as db, db:
        db.execute("INSERT INTO tickets VALUES ('new')")


class Visit:
    def __init__(self, path, name):
        with contextlib.closing(connect(path)) as db:
            add(db, name)


def init_db(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE notes (text)")


def open_anew(path):  # fails open.is_repeatable
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
    db = sqlite3.connect(path)
    db.execute(NOTES)
    return db


@contextlib.contextmanager
def open_for_a_block(path):  # fails open.is_repeatable
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(NOTES)
        db.execute("INSERT INTO notes VALUES ('welcome')")
        yield db
