import shutil
import sqlite3
from pathlib import Path

import apsw
import duckdb


def connect_with_a_journal(path):
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE letters (text)")
    return db


def reads_the_header(path):  # fails locks.never_dropped
    return Path(path).read_bytes()[:16]


def copies_duckdb(path):  # fails locks.never_dropped
    with duckdb.connect(str(path)) as db:
        db.execute("CREATE TABLE letters (text TEXT); CHECKPOINT")
        shutil.copy(path, f"{path}.copy")


def counts_with_apsw(path):  # fails locks.never_dropped
    return apsw.Connection(str(path)).execute("SELECT count(*) FROM letters").fetchall()


def copies_what_has_no_lock(path):
    shutil.copy(path, f"{path}.copy")
    return Path(path).stat().st_size
