"""Repeat each finding of benchmarks.packages without the product: python benchmarks/packages_confirm.py

Run benchmarks.packages first, which unpacks the packages. A call that fails beside a plain sqlite3 reader
must pass alone, and beside the same reader once the usual fix, WAL mode, is applied.
"""

import contextlib
import logging
import sqlite3
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "build" / "packages"
PATHS = ("sqlitedict-2.1.0", "sqlite_utils-3.38", "needs/sqlite-utils")


@contextlib.contextmanager
def sqlitedict_set(path, journal_mode):
    from sqlitedict import SqliteDict

    with SqliteDict(path, autocommit=True, journal_mode=journal_mode) as store:
        yield lambda: store.__setitem__("key", "value")


@contextlib.contextmanager
def _table(path, journal_mode):
    from sqlite_utils import Database

    with contextlib.closing(Database(path)) as db:
        db.execute(f"PRAGMA journal_mode = {journal_mode}")
        yield db["item"].insert({"id": 1})


@contextlib.contextmanager
def sqlite_utils_insert(path, journal_mode):
    with _table(path, journal_mode) as table:
        yield lambda: table.insert({"id": 2})


@contextlib.contextmanager
def sqlite_utils_enable_counts(path, journal_mode):
    with _table(path, journal_mode) as table:
        yield table.enable_counts


def outcome(prepare, journal_mode, has_reader):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/store.db"
        with prepare(path, journal_mode) as call, contextlib.closing(sqlite3.connect(path)) as reader:
            if has_reader:
                reader.execute("BEGIN")
                reader.execute("SELECT * FROM sqlite_master").fetchall()
            try:
                call()
            except sqlite3.OperationalError as error:
                return str(error)
            return "returned"


def columns_after_failed_extract():
    """The columns that another connection sees after the failure, and after an unrelated write."""
    from sqlite_utils import Database

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/store.db"
        with contextlib.closing(Database(path)) as db, contextlib.closing(Database(path)) as other:
            db["tree"].insert({"species": "oak"})
            db.execute("CREATE TRIGGER refuse BEFORE UPDATE ON tree BEGIN SELECT RAISE(ABORT, 'no'); END")
            with contextlib.suppress(sqlite3.IntegrityError):
                db["tree"].extract("species")
            before = len(other["tree"].columns)
            db["unrelated"].insert({"id": 1})
            return before, len(other["tree"].columns)


def main():
    sys.path[:0] = [str(FOLDER / each) for each in PATHS]
    logging.disable()
    unconfirmed = []
    for prepare in (sqlitedict_set, sqlite_utils_insert, sqlite_utils_enable_counts):
        seen = [outcome(prepare, *each) for each in (("DELETE", False), ("DELETE", True), ("WAL", True))]
        print("{}: alone, {}; beside a reader, {}; in WAL mode, {}".format(prepare.__name__, *seen))
        if seen != ["returned", "database is locked", "returned"]:
            unconfirmed.append(prepare.__name__)
    columns = columns_after_failed_extract()
    print("sqlite_utils_extract: {} column after it fails, {} after an unrelated write".format(*columns))
    if columns != (1, 2):
        unconfirmed.append("sqlite_utils_extract")
    if unconfirmed:
        sys.exit(f"Not confirmed: {', '.join(unconfirmed)}")


if __name__ == "__main__":
    main()
