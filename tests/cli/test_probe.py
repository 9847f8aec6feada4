import json
import subprocess
import sys

import pytest

from pytest_storage_invariants.harness.catalog import CATALOG

from .notes import ADAPTER, SILENT, SOURCE

ROLLBACK_JOURNAL = """\
import sqlite3

class Store:
    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "a.db", timeout=0, isolation_level=None)
        self.db.execute("CREATE TABLE IF NOT EXISTS t (key)")

    def write(self, key):
        self.db.execute("INSERT INTO t VALUES (?)", [key])

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM t")]

    def close(self):
        self.db.close()
"""


def probe(*arguments):
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_explains_each_finding_and_what_would_unlock_more(project):
    project.write("notes.py", SOURCE)
    run = project.command("probe", ADAPTER)
    assert run.status == 1
    assert f"=== {SILENT}: failing ===" in run.text
    assert f"To repeat it: storage-invariants probe {ADAPTER} --only {SILENT}" in run.text
    assert "  backup() and restore(): restore.yields_backup" in run.text
    assert "refusal_is_not_fatal" not in run.text.partition("would unlock")[2]
    before, _, optional = run.text.partition("Optional checks")
    assert "callers.safe_across_fork" in optional
    assert "callers.safe_across_fork" not in before
    assert sorted(path.name for path in project.path.iterdir()) == ["notes.py", "pytest.ini"]


def test_a_rollback_journal_is_one_finding_with_the_fix_for_sqlite(project):
    project.write("journal.py", ROLLBACK_JOURNAL)
    checks = ["writer.survives_readers", "reader.survives_writer"]
    run = project.command("probe", "journal.py:Store", *(f"--only={each}" for each in checks))
    (heading,) = [line for line in run.text.splitlines() if line.startswith("===")]
    assert heading.startswith("=== a rollback journal")
    assert all(f"\n{each}: while" in run.text for each in checks)
    assert (run.text.count("History"), run.text.count("Usual fix"), "DuckDB" in run.text) == (1, 1, False)


@pytest.mark.skipif(sys.platform != "linux", reason="forking after the import needs Linux")
@pytest.mark.parametrize(("at_the_top", "is_named"), [("", True), ("import large\n", False)])
def test_it_names_a_large_package_that_every_opening_imports(project, at_the_top, is_named):
    project.write("large/__init__.py", "".join(f"from . import part_{n}\n" for n in range(30)))
    for n in range(30):
        project.write(f"large/part_{n}.py", "")
    lazy = ROLLBACK_JOURNAL.replace("directory):\n", "directory):\n        import large\n")
    project.write("journal.py", at_the_top + lazy)
    run = project.command("probe", "journal.py:Store", "--only=handles.released")
    assert run.status == 0
    assert ("adapter's module starts with: import large\n" in f"{run.text}\n") == is_named


def test_json_is_alone_on_standard_output_and_progress_is_not(project):
    project.write("notes.py", f"print('hello')\n{SOURCE}")
    run = probe(ADAPTER, "--json", "--only", "writer.survives_readers", "--only", "restore.yields_backup")
    assert run.returncode == 0
    assert json.loads(run.stdout) == {
        "writer.survives_readers": {
            "status": "covered",
            "reason": "each write was stored beside a reader; "
            "tried keys() and write() on notes.db with a reader",
            "tried": {
                "databases": ["notes.db"],
                "operations": ["__init__", "close", "keys", "write"],
                "faults": ["a reader"],
                "unreached": [],
            },
        },
        "restore.yields_backup": {
            "status": "not_applicable",
            "reason": "the adapter has no backup() or restore()",
        },
    }
    assert "[1/1] writer.survives_readers: covered" in run.stderr


def test_unusable_adapter_is_inconclusive_for_every_check_and_shown_once(project):
    project.write("notes.py", "raise RuntimeError('no settings\\n::error::forged')")
    run = project.command("probe", ADAPTER)
    assert (run.status, run.text.count("Traceback")) == (1, 1)
    assert "\n::error::" not in run.text
    verdicts = json.loads(probe(ADAPTER, "--json", "--all").stdout)
    assert {id: v["status"] for id, v in verdicts.items()} == dict.fromkeys(CATALOG, "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["notes.py"], "Write path/to/file.py:Name"),
        (["absent.py:Notes"], "absent.py: no such file"),
        ([ADAPTER, "--only", "writer.survives_reader"], "Did you mean 'writer.survives_readers'?"),
        ([ADAPTER, "--timeout", "5"], "a duration with its unit"),
    ],
)
def test_bad_input(project, arguments, message):
    project.write("notes.py", SOURCE)
    run = project.command("probe", *arguments)
    assert run.status == 2
    assert message in run.text
