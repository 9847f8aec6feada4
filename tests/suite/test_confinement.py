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

from pytest_storage_invariants.engine.record import UNGUARDED

from .files import project, state_of

PROBE = [
    sys.executable,
    "-m",
    "pytest_storage_invariants",
    "probe",
    "--no-cache",
    "--only",
    "write.errors_surface",
]
CAN_CONFINE = "from pytest_storage_invariants.system.confinement.landlock import *; restrict([])"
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
    import _sqlite3, contextlib, io, logging, os, subprocess
    import app, duckdb, pytest, sqlean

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
    def test_other_driver(): sqlean.connect("test.db").executescript("DROP TABLE notes")
    def test_child(): subprocess.run("chmod 0 *.db; touch *; rm -r ~/letters; echo > app.py", shell=True)
    def test_shell(): os.system("rm -r ~/letters")
    def test_export(): duckdb.execute("COPY (SELECT 1) TO '~/letters/first.txt'")
    def test_computed_export(): duckdb.execute("COPY (SELECT 1) TO ?", ["~/letters/first.txt"])
    def test_relation(): duckdb.sql("SELECT 1").write_csv("app.py")
"""
NATIVE_TESTS = """
    import ctypes

    def test_library(): ctypes.CDLL(None).unlink(b"test.db")
    def test_mode(): ctypes.CDLL(None).chmod(b"test.db", 0), ctypes.CDLL(None).utime(b"app.py", None)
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
@pytest.mark.parametrize(
    ("first", "command", "says", "writable"),
    [
        ("", "echo > ~/letters/sent.txt", "a write to ~/letters/sent.txt", "~/letters"),
        ("", "echo > ~/letters/first.txt", "a write to ~/letters/first.txt", "~/letters/first.txt"),
        ("", "chmod 600 ~/letters/first.txt", "mode, owner or times of", "~/letters/first.txt"),
        ("open('../letters/new', 'w').close()", "cat ~/letters/new", "copy of ~/letters/new", "~/letters"),
    ],
)
def test_a_refusal_leaves_its_site_untried_and_names_the_narrowest_way_out(
    home, first, command, says, writable
):
    test = f"""
        import subprocess, app
        def test_clear():
            app.clear()
            {first}
            subprocess.run({command!r}, shell=True, check=True)
    """
    project(home / "project", app=APP, test_app=test)
    before = state_of(home)
    site = probe()[0]["clear"]
    assert (site["status"], state_of(home)) == ("untried", before)
    assert says in site["reason"]
    assert f"""--writable '{writable}', or add `writable: ["{writable}"]`""" in site["reason"]
    assert probe("--writable", writable)[0]["clear"]["status"] == "covered"
    assert state_of(home) != before


@pytest.mark.parametrize("landlock", [pytest.param("on", marks=needs_landlock), "off"])
def test_what_duckdb_exports_is_a_private_copy_that_it_can_read_again(home, monkeypatch, landlock):
    monkeypatch.setenv("STORAGE_INVARIANTS_LANDLOCK", landlock)
    test = """
        import app, duckdb, pathlib
        def test_export():
            app.clear()
            duckdb.execute("COPY (SELECT 7 AS n) TO 'out.csv'; COPY (FROM 'out.csv') TO 'out.parquet'")
            assert pathlib.Path("out.csv").read_text() == "n\\n7\\n"
            assert duckdb.sql("FROM read_parquet('*.parquet')").fetchall() == [(7,)]
            assert duckdb.read_csv("out.csv").fetchall() == [(7,)]
    """
    project(home / "project", app=APP, test_app=test)
    before = state_of(home)
    assert (probe()[0]["clear"]["status"], state_of(home)) == ("covered", before)


def test_with_no_kernel_a_child_process_needs_the_way_out(home, monkeypatch):
    monkeypatch.setenv("STORAGE_INVARIANTS_LANDLOCK", "off")
    test = "import subprocess, app\ndef test_clear(): app.clear(), subprocess.run(['true'])"
    project(home / "project", app=APP, test_app=test)
    site = probe()[0]["clear"]
    assert site["status"] == "untried"
    assert "the child process true" in site["reason"]
    assert "--unconfined" in site["reason"]
    assert probe("--unconfined")[0]["clear"]["status"] == "covered"


@needs_landlock
def test_a_kernel_that_fails_the_self_test_is_not_relied_on(home):
    """The filter is installed, and hands nothing to the supervisor."""
    broken = """
        from pytest_storage_invariants.system.confinement import calls
        calls.rules = dict
    """
    project(home / "project", app=APP, test_app="import app\ndef test_clear(): app.clear()")
    environment = {**os.environ, "PYTHONPATH": str(project(home / "site", sitecustomize=broken))}
    done = subprocess.run(PROBE, capture_output=True, text=True, env=environment)
    assert UNGUARDED in done.stderr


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
        command = [*PROBE, "--reachable", "{}:{}".format(*server.getsockname())]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, server.accept()[0] as line:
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
