"""A project with one careless write and one happy-path test, for the checks that need no adapter."""

SURFACE = "write.errors_surface"
PUT = "shop.py:put"
SOURCE = """\
import sqlite3


def put(db, key):
    try:
        with db:
            db.execute("INSERT INTO cache VALUES (?)", [key])
    except sqlite3.Error:
        pass


def clear(db):
    with db:
        db.execute("DELETE FROM cache")
"""
CARELESS_CLEAR = """\
    try:
        with db:
            db.execute("DELETE FROM cache")
    except sqlite3.Error:
        pass
"""
TESTS = """\
import sqlite3

import shop


def test_put_and_clear(tmp_path):
    db = sqlite3.connect(tmp_path / "shop.db", timeout=0)
    db.execute("CREATE TABLE cache (key)")
    shop.put(db, "a")
    shop.clear(db)
    db.close()
"""


def write_shop(project):
    project.write("shop.py", SOURCE)
    project.write("test_shop.py", TESTS)


def make_clear_careless(project):
    project.write("shop.py", SOURCE.rpartition("    with db:")[0] + CARELESS_CLEAR)
