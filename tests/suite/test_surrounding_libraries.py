"""Sources whose calls, transactions or drivers pass through other people's code."""

import importlib.util

import pytest

from pytest_storage_invariants.checks.catalog import EXPERIMENTS
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites

from .files import project
from .test_sites import assert_only_the_marked_fail, sites_of

ERRORS, WAITS = "write.errors_surface", "writer.waits_for_writer"
CONFTEST = """
    import os, sqlite3, pytest
    @pytest.fixture
    def path(tmp_path):
        path = tmp_path / os.fsdecode(b"caf\\xe9 %41?.db" if os.uname().sysname == "Linux" else b"%41?.db")
        db = sqlite3.connect(path)
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        db.close()
        return path
"""


def statuses(found, check):
    return {site.site.rpartition(":")[2]: site.status for site in found[check]}


def test_callers_behind_threads_and_under_a_tests_tracer_are_judged(tmp_path):
    files = {
        "app/store.py": """
            import asyncio, contextlib, sqlite3
            import anyio
            from asgiref.sync import sync_to_async
            def put(path):
                with contextlib.closing(sqlite3.connect(path)) as db, db:
                    db.execute("INSERT INTO notes VALUES (1)")
            async def raises(path):
                await asyncio.to_thread(put, path)
            async def by_asyncio(path):  # fails write.errors_surface
                with contextlib.suppress(sqlite3.Error):
                    await asyncio.to_thread(put, path)
            async def by_executor(path):  # fails write.errors_surface
                with contextlib.suppress(sqlite3.Error):
                    await asyncio.get_running_loop().run_in_executor(None, put, path)
            async def by_anyio(path):  # fails write.errors_surface
                with contextlib.suppress(sqlite3.Error):
                    await anyio.to_thread.run_sync(put, path)
            async def by_asgiref(path):  # fails write.errors_surface
                with contextlib.suppress(sqlite3.Error):
                    await sync_to_async(put)(path)
            def traced(path):  # fails write.errors_surface
                with contextlib.suppress(sqlite3.Error):
                    put(path)
            def displaced(path):
                with contextlib.suppress(sqlite3.Error):
                    put(path)
        """,
        "conftest": CONFTEST,
        "test_app": """
            import asyncio, sys, pytest
            from sys import settrace
            from asgiref.sync import async_to_sync
            from app import store
            @pytest.mark.parametrize("name", ["raises", "by_asyncio", "by_executor", "by_anyio"])
            def test_async(path, name):
                asyncio.run(getattr(store, name)(path))
            def test_asgiref(path):
                async_to_sync(store.by_asgiref)(path)
            def test_traced(path):
                events, old = set(), sys.gettrace()
                def trace(frame, event, argument):
                    events.add((frame.f_code.co_name, event))
                    return trace
                sys.settrace(trace)
                store.traced(path)
                assert sys.gettrace() is trace
                sys.settrace(old)
                assert {("traced", "call"), ("traced", "line"), ("traced", "return")} <= events
            def test_displaced(path):
                settrace(lambda *_: None)
                store.displaced(path)
                settrace(None)
        """,
    }
    found = sites_of(project(tmp_path, **files), "app", checks=[ERRORS])
    assert_only_the_marked_fail(found, tmp_path / "app")
    (untried,) = [site for site in found[ERRORS] if site.status == "untried"]
    assert "sets a trace function" in untried.reason


@pytest.mark.parametrize("mode", ["DEFERRED", "IMMEDIATE"])
def test_a_transaction_that_django_puts_around_a_view_is_the_views(tmp_path, mode):
    files = {
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings",
        "settings": f"""
            SECRET_KEY, ROOT_URLCONF = "x", "app"
            OPTIONS = dict(init_command="PRAGMA journal_mode = WAL", transaction_mode="{mode}")
            DATABASES = dict(
                default=dict(
                    ENGINE="django.db.backends.sqlite3", NAME="db", ATOMIC_REQUESTS=True, OPTIONS=OPTIONS
                )
            )
        """,
        "app": """
            from django.db import connection, transaction
            from django.http import HttpResponse
            from django.urls import path
            def view(request):
                count = connection.cursor().execute("SELECT count(*) FROM notes").fetchone()
                connection.cursor().execute("INSERT INTO notes VALUES (%s)", count)
                connection.cursor().execute("UPDATE notes SET text = text + 1")
                return HttpResponse()
            @transaction.atomic
            def decorated():
                count = connection.cursor().execute("SELECT count(*) FROM notes").fetchone()
                connection.cursor().execute("INSERT INTO notes VALUES (%s)", count)
            urlpatterns = [path("", view)]
        """,
        "test_app": """
            import pytest, app
            from django.db import connection, transaction
            @pytest.fixture(autouse=True)
            def table(db):
                connection.cursor().execute("CREATE TABLE IF NOT EXISTS notes (text)")
            def test_view(client):
                assert client.post("/").status_code == 200
            def test_decorated():
                with transaction.atomic():
                    pass
                app.decorated()
        """,
    }
    checks = [WAITS, ERRORS, "write.is_atomic", "failure.leaves_nothing_behind"]
    found = sites_of(project(tmp_path, **files), "app.py", checks=checks)
    waits = "failing" if mode == "DEFERRED" else "covered"
    assert statuses(found, WAITS) == {"view": waits, "decorated": waits}
    for check in checks[1:]:
        assert statuses(found, check) == {"view": "covered", "decorated": "covered"}, found[check]


@pytest.mark.parametrize(
    ("driver", "preamble"),
    [
        ("sqlean", "import sqlean as driver"),
        (
            "sqlean",
            "import sys, sqlean; sys.modules['sqlite3'] = sys.modules.pop('sqlean'); "
            "sys.modules.pop('sqlite3.dbapi2', None); import sqlite3.dbapi2 as driver",
        ),
    ],
    ids=["sqlean", "swapped"],
)
def test_a_driver_with_the_interface_of_sqlite3_is_judged_alike(tmp_path, driver, preamble):
    if not importlib.util.find_spec(driver):
        pytest.skip(f"{driver} has no build for this machine")
    files = {
        "app/store.py": f"""
            {preamble}
            def connect(path):
                return driver.connect(path)
            def right(db):
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    db.executemany("INSERT INTO notes VALUES (?)", [[1], [2]])
            def drops(db):  # fails write.errors_surface
                try:
                    with db:
                        db.execute("INSERT INTO notes VALUES (1)")
                except driver.Error:
                    pass
            def reads_first(db):  # fails writer.waits_for_writer
                with db:
                    db.execute("BEGIN")
                    count = db.execute("SELECT count(*) FROM notes").fetchall()[0]
                    db.execute("INSERT INTO notes VALUES (?)", count)
            def races(db):  # fails callers.safe_across_processes
                count = db.execute("SELECT count(*) FROM notes").fetchall()[0]
                with db:
                    db.execute("INSERT INTO notes VALUES (?)", count)
        """,
        "conftest": CONFTEST,
        "turso": "",
        "test_app": """
            import pytest, turso
            from app import store
            @pytest.mark.parametrize("name", ["right", "drops", "reads_first", "races"])
            def test_each(path, name):
                getattr(store, name)(store.connect(path))
        """,
    }
    warnings = []
    source = Source(("app",), project(tmp_path, **files), (), timeout=2)
    found = find_and_try_sites(source, list(EXPERIMENTS), lambda _line: None, warn=warnings.append)
    assert_only_the_marked_fail(found, tmp_path / "app")
    assert {site.status for sites in found.values() for site in sites if "right" in site.site} == {"covered"}
    assert sum("turso" in warning for warning in warnings) == 1


def test_functions_of_os_that_were_bound_early_use_the_private_copies(tmp_path):
    files = {
        "pytest.ini": "[pytest]\naddopts = "
        + "--randomly-seed=last" * bool(importlib.util.find_spec("pytest_randomly")),
        "app": """
            import sqlite3
            def add(path):
                sqlite3.connect(path).execute("CREATE TABLE notes (text)")
        """,
        "test_app": """
            import os, pathlib, tempfile, app
            def test_add():
                os.mkdir("data")
                tempfile.NamedTemporaryFile(dir="data").close()
                pathlib.Path("data/a.db").touch()
                (path,) = pathlib.Path("data").glob("*")
                app.add(path)
        """,
    }
    found = sites_of(project(tmp_path, **files), "app.py", checks=[WAITS])
    assert statuses(found, WAITS) == {"add": "covered"}


def test_a_race_in_an_encrypted_database_is_untried(tmp_path):
    pytest.importorskip("sqlcipher3")
    files = {
        "app": """
            import sqlcipher3
            def add(path):
                db = sqlcipher3.connect(path)
                db.executescript("PRAGMA key = 'a'; PRAGMA kdf_iter = 1; CREATE TABLE IF NOT EXISTS t (n)")
                count = db.execute("SELECT count(*) FROM t").fetchall()[0]
                with db:
                    db.execute("INSERT INTO t VALUES (?)", count)
        """,
        "test_app": "import app\ndef test_add(tmp_path): app.add(tmp_path / 'a.db')",
    }
    check = "callers.safe_across_processes"
    (site,) = sites_of(project(tmp_path, **files), "app.py", checks=[check])[check]
    assert site.status == "untried"
    assert "could not be copied" in site.reason
