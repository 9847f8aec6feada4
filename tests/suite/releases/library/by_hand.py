import contextlib
import os
import sqlite3

import duckdb

from . import IS_CARELESS, IS_FIRST


def column(path):
    """A later column comes first in a new store, and last in an upgraded one."""
    is_new = not os.path.exists(path)
    db = sqlite3.connect(path)
    if is_new:
        db.execute(f"CREATE TABLE column_ ({'' if IS_FIRST else 'year, '}title)")
        db.execute("CREATE INDEX column_titles ON column_ (title)")
    elif not (IS_FIRST or IS_CARELESS or db.execute("PRAGMA user_version").fetchone()[0]):
        db.execute("ALTER TABLE column_ ADD COLUMN year")
    db.execute(f"PRAGMA user_version = {int(not IS_FIRST)}")
    return db


def key(path):
    db = sqlite3.connect(path)
    db.execute(f"CREATE TABLE IF NOT EXISTS key_ (title {'UNIQUE' * IS_CARELESS})")
    if not (IS_FIRST or IS_CARELESS):
        db.execute("CREATE UNIQUE INDEX IF NOT EXISTS titles ON key_ (title)")
    return db


def on_rows(path):
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE IF NOT EXISTS on_rows_ (title)")
    if not (IS_FIRST or db.execute("PRAGMA user_version").fetchone()[0]):
        default = "0" if IS_CARELESS else "'new'"
        db.execute(
            f"ALTER TABLE on_rows_ ADD COLUMN state DEFAULT {default} CHECK (state != 0 OR title = 'b')"
        )
        db.execute("PRAGMA user_version = 1")
    return db


def already_there(path):
    db = sqlite3.connect(path)
    db.execute(f"CREATE TABLE IF NOT EXISTS already_there_ (title{'' if IS_FIRST else ', isbn'})")
    if not IS_FIRST:
        with contextlib.suppress(sqlite3.OperationalError):
            db.execute(f"ALTER TABLE already_there_ ADD COLUMN isbn {'UNIQUE' * IS_CARELESS}")
    return db


def rebuild(path):
    db = sqlite3.connect(path)
    db.executescript("""CREATE TABLE IF NOT EXISTS rebuild_ (title PRIMARY KEY);
        CREATE TABLE IF NOT EXISTS loans (title REFERENCES rebuild_ ON DELETE CASCADE);
        CREATE TRIGGER IF NOT EXISTS lend AFTER INSERT ON rebuild_
        BEGIN INSERT INTO loans VALUES (new.title); END""")
    if not (IS_FIRST or db.execute("PRAGMA user_version").fetchone()[0]):
        db.executescript(f"""PRAGMA foreign_keys = {IS_CARELESS}; BEGIN;
            CREATE TABLE new (title PRIMARY KEY NOT NULL); INSERT INTO new SELECT * FROM rebuild_;
            DROP TABLE rebuild_; ALTER TABLE new RENAME TO rebuild_; PRAGMA user_version = 1; COMMIT""")
    return db


def renamed(path):
    db = sqlite3.connect(path)
    if not db.execute("PRAGMA user_version").fetchone()[0]:
        db.executescript("""CREATE TABLE IF NOT EXISTS renamed_ (title);
            CREATE TABLE IF NOT EXISTS shelves AS SELECT 1; CREATE TABLE IF NOT EXISTS unused AS SELECT 1""")
        if not IS_FIRST:
            db.executescript(
                "ALTER TABLE shelves RENAME TO racks; DROP TABLE unused; PRAGMA user_version = 1"
            )
    return db


def warehouse(path):
    db = duckdb.connect(str(path))
    db.execute(f"CREATE TABLE IF NOT EXISTS warehouse_ (title TEXT{'' if IS_FIRST else ', year INT'})")
    if not (IS_FIRST or IS_CARELESS):
        db.execute("ALTER TABLE warehouse_ ADD COLUMN IF NOT EXISTS year INT")
    return db


def values(path):
    """Every call also changes `seen` in the rows that are there, which is no loss."""
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE IF NOT EXISTS values_ (title, note DEFAULT 'kept', seen DEFAULT 'no')")
    if not (IS_FIRST or db.execute("PRAGMA user_version").fetchone()[0]):
        db.execute(f"UPDATE values_ SET note = {'date' if IS_CARELESS else 'upper'}(note)")
        db.execute("PRAGMA user_version = 1")
    db.execute("UPDATE values_ SET seen = NULL WHERE title NOT NULL")
    return db


def macro(path):
    db = duckdb.connect(str(path))
    is_new = not db.execute("SHOW TABLES").fetchall()
    db.execute("CREATE TABLE IF NOT EXISTS macro_ (title TEXT)")
    if not IS_FIRST and (is_new or not IS_CARELESS):
        db.execute("CREATE MACRO IF NOT EXISTS tidy(x) AS lower(x)")
    return db
