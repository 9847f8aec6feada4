"""A retry under a lasting rival skips its busy timeout, which the source cannot tell."""

from .files import project
from .test_sites import sites_of

CHECK = "write.errors_surface"
APP = """
import sqlite3
def for_ever(db):
    while True:
        try:
            db.execute("INSERT INTO t VALUES (1)")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
def gives_up(db, attempts):
    for _ in range(attempts):
        try:
            db.execute("INSERT INTO t VALUES (1)")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
def keeps_its_timeout(db):
    for _ in range(5):
        try:
            db.execute("INSERT INTO t VALUES (1)")
            return
        except sqlite3.OperationalError:
            if db.execute("PRAGMA busy_timeout").fetchone() != (60000,):
                return
    raise TimeoutError
"""
TESTS = """
import sqlite3, app
def test_it(tmp_path):
    db = sqlite3.connect(tmp_path / "db", timeout=60, isolation_level=None)
    db.execute("CREATE TABLE t (x)")
    app.for_ever(db)
    app.gives_up(db, 100)
    app.keeps_its_timeout(db)
"""


def test_retries_with_a_long_timeout_are_judged_by_how_they_end(tmp_path):
    found = sites_of(project(tmp_path, app=APP, test_app=TESTS), "app.py", checks=[CHECK])[CHECK]
    statuses = {site.site.partition(":")[2]: site.status for site in found}
    assert statuses == {"for_ever": "covered", "gives_up": "failing", "keeps_its_timeout": "covered"}
