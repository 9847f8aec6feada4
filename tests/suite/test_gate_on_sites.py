"""What the gate makes of changes to a source, on the registry that `init` writes."""

import subprocess
import sys

from pytest_storage_invariants.cli import main

from .files import project

APP = """
import contextlib, shutil, sqlite3
def connect(path):
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
    return db
def put(db):
    with db:
        db.execute("INSERT INTO notes VALUES ('a')")
def drops(db):
    with contextlib.suppress(sqlite3.Error):
        put(db)
def untested(db):
    put(db)
def old_name(db):
    put(db)
def back_up(db, path):
    shutil.copyfile(path, f"{path}.old")
"""
TESTS = """
import app
def test_it(tmp_path):
    db = app.connect(tmp_path / "notes.db")
    app.drops(db)
    app.back_up(db, tmp_path / "notes.db")
"""
DROP = "    with contextlib.suppress(sqlite3.Error):\n        put(db)\n"


def test_refactoring_and_the_advised_backup_pass_and_new_dropped_errors_fail(tmp_path, monkeypatch):
    def gate(code):
        project(tmp_path, app=code)
        command = [sys.executable, "-B", "-m", "pytest", "--invariants-check"]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.chdir(project(tmp_path, app=APP, test_app=TESTS))
    checks = ["--only", "write.errors_surface", "--only", "backup.holds_acknowledged_writes"]
    assert main(["init", "--source", "app.py", *checks]) == 0

    mended = APP.replace("shutil.copyfile(path, ", 'db.execute("VACUUM INTO ?", [').replace('old")', 'old"])')
    extracted = "def untested(db):\n    extracted(db)\ndef extracted(db):"
    run = gate(
        mended.replace("put(", "store(")
        .replace("old_name", "new_name")
        .replace("def untested(db):", extracted)
    )
    assert run.returncode == 0, run.stdout

    run = gate(f"{APP.replace(DROP, DROP * 2)}def new(db):\n{DROP}")
    assert run.returncode == 1
    said = " ".join(run.stdout.split())
    assert "is untried at the new site app.py:new" in said
    assert "may now fail at app.py:drops in INSERT notes too" in said
