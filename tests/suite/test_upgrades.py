"""Keeping the stores that tests fill, and opening them with a later release."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

from pytest_storage_invariants.cli import keep, main
from pytest_storage_invariants.core.diagnostics import grouped
from pytest_storage_invariants.engine.pool import Pool
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.engine.upgrades import fillers
from pytest_storage_invariants.engine.upgrades.kept import read_stores
from pytest_storage_invariants.runners.pytest.runner import PytestRunner

from .files import project, state_of

CHECK = "upgrade.opens_earlier_stores"
SECOND_DJANGO_MIGRATION = """
    from django.db import migrations, models

    class Migration(migrations.Migration):
        dependencies = [("library", "0001_initial")]
        operations = [migrations.AddField("book", "year", models.IntegerField(default=0))]
"""
SECOND_ALEMBIC_MIGRATION = """
    from alembic import op
    revision, down_revision = "second", "first"
    def upgrade(): op.execute("ALTER TABLE shelf ADD COLUMN year")
"""


def test_a_careless_release_is_caught_and_a_sound_one_passes(tmp_path, monkeypatch):
    root = shutil.copytree(Path(__file__).with_name("releases"), tmp_path / "library")
    monkeypatch.chdir(root)
    monkeypatch.setattr(fillers, "_MOST_STORES", 12)
    monkeypatch.setenv("RELEASE", "first")
    assert main(["keep", "stores"]) == 0
    shutil.copy(root / "stores/column_.sql", root / "stores/same_column.sql")

    def verdicts(release):
        monkeypatch.setenv("RELEASE", release)
        sites = find_and_try_sites(Source((), root, upgrades_from=("stores",)), [CHECK], print)[CHECK]
        return {Path(site.site).stem.strip("_"): site for site in sites}

    careless = verdicts("careless")
    says = {
        "column": "no column year in column_",
        "same_column": "no column year in column_",
        "key": "no unique key on key_ (title)",
        "on_rows": "raises OperationalError: CHECK constraint failed",
        "already_there": "no column isbn in already_there_, which a new store has, after `ALTER TABLE",
        "loans": "loses 1 of the 1 row in loans after `DROP TABLE rebuild_",
        "warehouse": "no column year in warehouse_",
        "values": "an upgrade turns 'kept' in values_.note into NULL",
        "macro": "no macro tidy, which a new store has",
        "library_book": "has no column named year",
        "shelf": "no column year in shelf",
    }
    failing = {name: site.reason for name, site in careless.items() if site.status == "failing"}
    assert failing.keys() == says.keys(), careless
    assert {name: reason for name, reason in failing.items() if says[name] not in reason} == {}
    findings = grouped((CHECK, site) for site in careless.values())
    assert len(findings) == len(says) - 1
    assert "an upgrade that leaves no column year in column_" in [it.first.cause for it in findings]
    assert careless["on_rows"].where.startswith("library/by_hand.py:")
    file, line = careless["column"].where.split(":")
    assert "CREATE TABLE column_" in (root / file).read_text().splitlines()[int(line) - 1]

    second = {
        "migrations/0002_year.py": SECOND_DJANGO_MIGRATION,
        "versions/second.py": SECOND_ALEMBIC_MIGRATION,
    }
    project(root / "library", **second)
    assert {name: site.status for name, site in verdicts("sound").items()} == dict.fromkeys(
        careless, "covered"
    )


SHOP = """
    import os, sqlite3
    def add(path):
        is_new = not os.path.exists(path)
        db = sqlite3.connect(path, isolation_level=None)
        db.create_function("fold", 1, str.casefold, deterministic=True)
        if is_new:
            db.executescript("CREATE TABLE items (name{}); CREATE INDEX folded ON items (fold(name))")
        db.execute("INSERT INTO items (name) VALUES ('a')")
"""
TEST_SHOP = "import shop\ndef test_add(tmp_path): shop.add(tmp_path / 'shop.db')"


def test_init_keeps_todays_stores_and_the_gate_fails_a_column_with_no_migration(
    tmp_path, monkeypatch, capsys
):
    files = {"shop.py": SHOP.format(""), "test_shop.py": TEST_SHOP, "stores/query.sql": "SELECT 1"}
    monkeypatch.chdir(project(tmp_path, **files))
    before = state_of(tmp_path / "stores")
    assert main(["init", "--source", "shop.py", "--only", CHECK]) == 0
    assert "1 enforced, 0 tracked" in capsys.readouterr().out
    assert state_of(tmp_path / "stores") == before
    assert Path("stores-shop/initial/items.sql").exists()

    project(tmp_path, **{"shop.py": SHOP.format(", price")})
    command = [sys.executable, "-B", "-m", "pytest", "--invariants-check"]
    gate = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (gate.returncode, "no column price in items" in gate.stdout) == (1, True), gate.stdout


def test_a_store_gets_one_verdict_whichever_runner_opens_it(tmp_path, monkeypatch):
    def a_new_runner_for_each(pool, tasks, do, *_):
        for task in tasks:
            with contextlib.closing(PytestRunner(source, pool.cutoff)) as runner:
                do(runner, task)

    def twice(stores):
        monkeypatch.setattr(Pool, "share", a_new_runner_for_each)
        return [stores[0], stores[0]._replace(name="later")]

    source = Source((), project(tmp_path, **{"shop.py": SHOP.format(""), "test_shop.py": TEST_SHOP}))
    sites = find_and_try_sites(source, [CHECK], print, keep=twice)[CHECK]
    assert [site.status for site in sites] == ["covered", "covered"], sites


def test_keep_warns_of_a_store_with_only_bookkeeping(tmp_path, monkeypatch, capsys):
    with contextlib.closing(sqlite3.connect(tmp_path / "real.db")) as db:
        db.executescript("CREATE TABLE items (name); CREATE TABLE alembic_version AS SELECT 'first'")
    monkeypatch.setattr(keep, "stores_of", lambda *_: list(read_stores(tmp_path, ["real.db"])))
    assert main(["keep", str(tmp_path / "stores")]) == 0
    assert "none of the application's rows" in capsys.readouterr().err


APP = """
    import sqlite3
    def add(path):
        db = sqlite3.connect(path)
        db.executescript("CREATE TABLE IF NOT EXISTS t ({0}); INSERT INTO t ({0}) SELECT {1}")
"""


def test_an_earlier_commit_is_run_apart_from_the_working_tree(tmp_path, monkeypatch, capsys):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], check=True)

    test = "import app\ndef test_it(tmp_path): app.add(tmp_path / 'a.db')"
    monkeypatch.chdir(
        project(
            tmp_path,
            **{"src/app.py": "import absent", ".gitattributes": "test* export-ignore"},
            test_app=test,
        )
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"), prepend=":")
    git("init", "-q")
    for tag, columns in (("broken", None), ("v1", APP.format("a", "1"))):
        project(tmp_path, **({"src/app.py": columns} if columns else {}))
        git("add", "-A")
        git("commit", "-qm", tag)
        git("tag", tag)
    project(tmp_path, **{"src/app.py": APP.format("a, b", "1, 2")})
    before = state_of(tmp_path)

    assert main(["probe", "--no-cache", "--since", "v1", "--only", CHECK]) == 1
    assert "table t has no column named b" in capsys.readouterr().out
    for ref, says in (("v2", "git knows no commit 'v2'"), ("broken", "No module named 'absent'")):
        assert main(["keep", "stores", "--from", ref]) == 2
        assert says in capsys.readouterr().err
    assert state_of(tmp_path) == before

    assert main(["keep", "stores", "--from", "v1"]) == 0
    kept = state_of(tmp_path / "stores")
    assert main(["keep", "stores"]) == 2
    assert state_of(tmp_path / "stores") == kept
