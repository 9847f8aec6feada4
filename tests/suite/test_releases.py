"""Choosing the tags whose stores `probe` opens, and running them apart from the checkout."""

import json
import subprocess

import pytest

from pytest_storage_invariants.cli import main
from pytest_storage_invariants.core import recording
from pytest_storage_invariants.engine.upgrades.fillers import counterparts
from pytest_storage_invariants.engine.upgrades.schema_text import schema_text

from .files import commit_as, project, state_of

CHECK = "upgrade.opens_earlier_stores"
APP = """
    import sqlite3
    def add(path):
        db = sqlite3.connect(path, isolation_level=None)
        db.execute("CREATE TABLE IF NOT EXISTS notes ({})")
        db.execute("INSERT INTO notes (text) VALUES ('a')")
"""
TEST = "import app\ndef test_{}(tmp_path): app.add(tmp_path / 'a.db')"


def probe(capsys, *arguments):
    status = main(["probe", "--json", "--no-cache", "--only", CHECK, *arguments])
    verdict = json.loads(capsys.readouterr().out)[CHECK]
    return status, verdict, {site["site"]: site["status"] for site in verdict["sites"]}


def test_the_tags_with_another_schema_are_tried_and_the_checkout_is_untouched(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    releases = {
        "v0": {"app": APP.format("text, gone") + "    import absent", "test_app": TEST.format("first_name")},
        "v1": {"app": APP.format("text")},
        "v2": {"app": APP.format("text, stars, extra"), "test_app": TEST.format("add")},
        "v3": {"app": APP.format("text, stars, extra") + "    LATER = 1"},
        "v4": {"app": APP.format("text,  stars")},
        "v5": {"app": APP.format("text, stars")},
    }
    for tag, files in releases.items():
        commit_as(tag, project(tmp_path, **files))
    subprocess.run(["git", "config", "core.splitIndex", "true"], check=True)
    before = state_of(tmp_path)

    status, _, sites = probe(capsys)
    assert (status, sites) == (0, {"v4/notes:store": "covered", "v3/notes:store": "covered"})
    status, _, sites = probe(capsys, "--since", "v0")
    assert status == 1
    assert sites == {
        "v0:store": "untried",
        "v1/notes:store": "failing",
        "v2/notes:store": "covered",
        "v4/notes:store": "covered",
    }
    assert probe(capsys, "--site", "v1/notes:store")[2] == {"v1/notes:store": "failing"}
    assert state_of(tmp_path) == before


def test_with_no_release_to_run_the_check_says_why_and_does_not_fit(tmp_path, monkeypatch, capsys):
    def reason():
        status, verdict, _ = probe(capsys)
        assert (status, verdict["status"]) == (0, "not_applicable")
        return verdict["reason"]

    monkeypatch.chdir(project(tmp_path, app="import absent", test_app=TEST.format("add")))
    assert "not a git repository" in reason()
    commit_as("v1", tmp_path)
    assert "no tag defines another schema" in reason()
    project(tmp_path, app=APP.format("text"))
    assert "No module named 'absent'" in reason()
    subprocess.run(["git", "tag", "-d", "v1"], check=True, capture_output=True)
    assert "no git tag" in reason()
    monkeypatch.setenv("PATH", "")
    assert "needs git" in reason()


@pytest.mark.parametrize(
    ("path", "text", "counts"),
    [
        ("db.py", 'SQL = """CREATE TABLE t (\n a,\n {}\n)"""', True),
        ("columns.py", "COLUMNS = ['{}']", True),
        ("models.py", "class Book(Model):\n {} = models.TextField()", True),
        ("models.py", "class Book(Base):\n id = mapped_column()\n {}: Mapped[str]", True),
        ("migrations/0002.py", "operations = ['{}']", True),
        ("tables.sql", "CREATE TABLE t ({});", True),
        ("models.py", "class Book(Model):\n a = TextField()\n def show(self): return {}", False),
        ("db.py", "SQL = 'CREATE TABLE t (a)'  # {}", False),
        ("views.py", "TITLE = '{}'", False),
    ],
)
def test_only_a_change_to_the_schemas_text_counts(path, text, counts):
    store = {"store.py": "def make(db): db.execute(f'CREATE TABLE u ({COLUMNS})')"}
    one, other = (schema_text({**store, path: text.format(word)}) for word in ("one", "other"))
    assert (one != other) == counts


def test_other_tests_of_a_release_are_run_only_for_a_missing_one():
    def tests(*ids):
        return [recording.Test(id, 0, "", "") for id in ids]

    earlier = tests("a.py::test_one", "a.py::test_two", "b.py::test_moved")
    assert counterparts(tests("a.py::test_one", "c.py::test_moved[1]"), earlier) == (earlier[::2], [])
    assert counterparts(tests("a.py::test_new"), earlier) == ([], [earlier[:2], earlier])
