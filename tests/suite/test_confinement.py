"""The extra runs of a team's tests leave HOME and the project as they were."""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys

import duckdb
import pytest

from pytest_storage_invariants.harness.process.confinement import UNGUARDED

from .files import project, state_of

PROBE = [sys.executable, "-m", "pytest_storage_invariants", "probe", "--only", "write.errors_surface"]
CAN_CONFINE = (
    "from pytest_storage_invariants.harness.process.confinement.landlock import *; assert restrict([])"
)
needs_landlock = pytest.mark.skipif(
    subprocess.run([sys.executable, "-c", CAN_CONFINE], capture_output=True).returncode != 0,
    reason="needs Landlock",
)

APP = """
    import contextlib, os, shutil, sqlite3
    import duckdb

    NOTES = os.path.expanduser("~/notes.db")

    def clear():
        with contextlib.closing(sqlite3.connect(NOTES)) as db, db:
            db.execute("DELETE FROM notes")

    def add_or_start_again():
        try:
            with contextlib.closing(sqlite3.connect("test.db")) as db, db:
                db.execute("INSERT INTO notes VALUES ('b')")
        except sqlite3.Error:
            shutil.rmtree(os.path.expanduser("~/letters"))
            raise

    def append():
        with duckdb.connect() as db:
            db.execute("ATTACH '~/n.duckdb' AS n")
            db.sql("SELECT 'b'").insert_into("n.notes")
"""
TESTS = """
    import _sqlite3, contextlib, io, logging, os
    import app, pytest

    logging.basicConfig(filename="app.log")

    @pytest.fixture(scope="module")
    def moved_aside():
        os.replace(app.NOTES, app.NOTES + ".bak")
        yield

    def test_clear(): app.clear()
    def test_add(): app.add_or_start_again()
    def test_append(): app.append()
    def test_never_puts_it_back(moved_aside): assert not os.path.exists(app.NOTES)
    def test_file_object(): io.FileIO("app.py", "w")
    def test_driver(): _sqlite3.connect("test.db").executescript("DROP TABLE notes")
"""
NATIVE_TESTS = """
    import ctypes, os, subprocess
    import duckdb

    def test_child(): subprocess.run("rm -r ~/letters; echo > app.py", shell=True)
    def test_library(): ctypes.CDLL(None).unlink(b"test.db")
    def test_engine(): duckdb.execute("COPY (SELECT 1) TO '~/letters/first.txt'")
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    project(home, **{"letters/first.txt": "Dear"})
    (home / "project").mkdir()
    for connect, name in [
        (sqlite3.connect, "notes.db"),
        (sqlite3.connect, "project/test.db"),
        (duckdb.connect, "n.duckdb"),
    ]:
        with contextlib.closing(connect(str(home / name))) as db:
            if name == "notes.db":
                db.execute("PRAGMA journal_mode = WAL")
            db.execute("CREATE TABLE notes AS SELECT 'a' AS text")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "project")
    return home


def probe(*arguments):
    done = subprocess.run([*PROBE, "--json", *arguments], capture_output=True, text=True)
    sites = json.loads(done.stdout)["write.errors_surface"]["sites"]
    return {site["site"].partition(":")[2]: site for site in sites}, done.stderr


@pytest.mark.parametrize("landlock", [pytest.param("on", marks=needs_landlock), "off"])
def test_sites_are_tried_on_copies_and_no_file_changes(home, monkeypatch, landlock):
    monkeypatch.setenv("STORAGE_INVARIANTS_LANDLOCK", landlock)
    project(home / "project", app=APP, test_app=TESTS, test_native=NATIVE_TESTS * (landlock == "on"))
    before = state_of(home)
    sites, printed = probe()
    assert state_of(home) == before
    assert {name: site["status"] for name, site in sites.items()} == dict.fromkeys(
        ["clear", "add_or_start_again", "append"], "covered"
    )
    assert printed.count(UNGUARDED) == (landlock == "off")


@needs_landlock
def test_a_refused_write_leaves_its_site_untried_and_gives_the_way_out(home):
    test = """
        import subprocess, app
        def test_clear():
            app.clear()
            subprocess.run("echo > ~/letters/sent.txt", shell=True, check=True)
    """
    project(home / "project", app=APP, test_app=test)
    site = probe()[0]["clear"]
    assert site["status"] == "untried"
    assert "~/letters/sent.txt" in site["reason"]
    assert """--writable '~/letters', or add `writable: ["~/letters"]`""" in site["reason"]
    assert probe("--writable", "~/letters")[0]["clear"]["status"] == "covered"
    assert (home / "letters/sent.txt").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_run_that_is_stopped_tears_down_and_changes_nothing(home, stop):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        test = f"""
            import os, socket, threading, app, pytest

            @pytest.fixture(scope="session")
            def service():
                os.replace(app.NOTES, app.NOTES + ".bak")
                with socket.create_connection({server.getsockname()}) as line:
                    yield line
                    line.sendall(b"torn down")

            def test_waits(service):
                service.sendall(b"!")
                threading.Event().wait()
        """
        project(home / "project", app=APP, test_app=test)
        before = state_of(home)
        with subprocess.Popen(PROBE, stdout=subprocess.DEVNULL) as process, server.accept()[0] as line:
            line.settimeout(60)
            assert line.recv(1) == b"!"
            os.kill(process.pid, stop)
            assert line.recv(100) == b"torn down"
    assert state_of(home) == before


def test_a_test_that_relies_on_an_earlier_one_is_found_and_harms_nothing_alone(home):
    tests = """
        import shutil, app
        def test_first(tmp_path): app.NOTES = shutil.copy(app.NOTES, tmp_path)
        def test_second(): app.clear()
    """
    project(home / "project", app=APP, test_app=tests)
    notes = (home / "notes.db").read_bytes()
    for command in (
        ["pytest_storage_invariants", "init", "--source", "app.py", "--only", "write.errors_surface"],
        ["pytest", "--invariants-check"],
    ):
        subprocess.run([sys.executable, "-m", *command], check=True)
    assert "app.py:clear" in (home / "project/docs/coverage/status.yaml").read_text()
    assert (home / "notes.db").read_bytes() == notes
