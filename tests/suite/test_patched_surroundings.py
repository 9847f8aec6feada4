"""The harness shares a process with a team's tests, and still works when they replace what it uses."""

import pytest

from .files import project
from .test_sites import failing, sites_of

APP = """
    import sqlite3

    def connect():
        return sqlite3.connect(":memory:")

    def add(db):
        with db:
            db.execute("INSERT INTO t VALUES (1)")

    def reads_first(db):
        with db:
            db.execute("BEGIN")
            db.execute("SELECT * FROM t").fetchall()
            db.execute("INSERT INTO t VALUES (2)")
"""
TEST = """
    import contextlib, unittest.mock, freezegun, app
    from pyfakefs.fake_filesystem_unittest import Patcher

    def test_it():
        with {}:
            db = app.connect()
            db.execute("CREATE TABLE t (x)")
            app.add(db)
            app.reads_first(db)
"""
PATCHES = {
    "a frozen clock": ("freezegun.freeze_time('2020-01-01')", ""),
    "a mocked open": ("unittest.mock.patch('builtins.open', unittest.mock.mock_open(read_data='x'))", ""),
    "a fake file system": ("Patcher()", ""),
    "gevent": ("contextlib.nullcontext()", "import gevent.monkey; gevent.monkey.patch_all()"),
}


@pytest.mark.parametrize(("patch", "conftest"), PATCHES.values(), ids=PATCHES)
def test_a_brief_rival_leaves_once_it_is_met(tmp_path, patch, conftest):
    check = "writer.waits_for_writer"
    root = project(tmp_path, app=APP, test_app=TEST.format(patch), conftest=conftest)
    found = sites_of(root, checks=[check])
    assert failing(found) == {(check, "app.py:reads_first")}
    assert [site.site for site in found[check] if site.status == "covered"] == ["app.py:add"]


def test_what_is_printed_to_a_mock_is_heard_and_the_mock_is_left_alone(tmp_path):
    app = """
        import sqlite3

        def add(db, complaint):
            try:
                db.execute("INSERT INTO t VALUES (1)")
            except sqlite3.Error:
                print(complaint)

        def add_quietly(db):
            try:
                db.execute("INSERT INTO t VALUES (2)")
            except sqlite3.Error:
                print("done")
    """
    test = """
        import sqlite3, unittest.mock, app

        def test_it():
            db = sqlite3.connect(":memory:", isolation_level=None)
            db.execute("CREATE TABLE t (x)")
            with unittest.mock.patch("sys.stdout") as out:
                app.add(db, "ERROR: not saved")
                app.add_quietly(db)
            assert not out.method_calls
    """
    (sites,) = sites_of(project(tmp_path, app=app, test_app=test), checks=["write.errors_surface"]).values()
    assert [(each.site, each.status) for each in sites] == [
        ("app.py:add", "covered"),
        ("app.py:add_quietly", "failing"),
    ]


def test_a_strict_suite_may_switch_off_the_plugins_whose_settings_the_harness_overrides(tmp_path):
    off = [word for plugin in ("cacheprovider", "logging", "faulthandler") for word in ("-p", f"no:{plugin}")]
    root = project(tmp_path, app=APP, test_app=TEST.format("contextlib.nullcontext()"))
    found = sites_of(root, checks=["write.is_atomic"], arguments=("--strict-config", *off))
    assert {site.status for site in found["write.is_atomic"]} == {"covered"}


def test_a_suites_own_time_limits_do_not_end_the_extra_runs(tmp_path):
    """The test outlasts both limits, as a host does while it serves its trials."""
    limits = {"pytest.ini": "[pytest]\ntimeout = 0.01\nfaulthandler_timeout = 0.01"}
    test = TEST.format("contextlib.nullcontext(time.sleep(0.05))").replace("import ", "import time, ", 1)
    found = sites_of(project(tmp_path, app=APP, test_app=test, **limits), checks=["write.is_atomic"])
    assert {site.status for site in found["write.is_atomic"]} == {"covered"}
