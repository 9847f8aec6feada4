"""Keeping the stores that tests fill, and opening them with a later release."""

import contextlib
import shutil
import sqlite3
import subprocess
from pathlib import Path

import duckdb
import pytest

from pytest_storage_invariants.cli import main
from pytest_storage_invariants.cli.sites import causes_in_source
from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.engine.pool import Pool
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.engine.upgrades import fillers
from pytest_storage_invariants.engine.upgrades.kept import read_stores, text_of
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
    monkeypatch.setattr(fillers, "_MOST_STORES", 9)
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
        "on_rows": "raised OperationalError: CHECK constraint failed",
        "already_there": "no column isbn in already_there_, which a new store has, after `ALTER TABLE",
        "loans": "loans lost 1 of its 1 row after `DROP TABLE rebuild_",
        "warehouse": "no column year in warehouse_",
        "library_book": "has no column named year",
        "shelf": "no column year in shelf",
    }
    failing = {name: site.reason for name, site in careless.items() if site.status == "failing"}
    assert failing.keys() == says.keys(), careless
    assert {name: reason for name, reason in failing.items() if says[name] not in reason} == {}
    findings = [cause.title for cause in causes_in_source({CHECK: list(careless.values())})]
    assert len(findings) == len(says) - 1
    assert "an upgrade that leaves no column year in column_" in findings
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


def test_a_store_gets_one_verdict_whichever_runner_opens_it(tmp_path, monkeypatch):
    files = {
        "shop.py": """
            import os, sqlite3
            def add(path):
                is_new = not os.path.exists(path)
                db = sqlite3.connect(path, isolation_level=None)
                if is_new:
                    db.execute("CREATE TABLE items (name)")
                db.execute("INSERT INTO items VALUES ('a')")
        """,
        "test_shop.py": """
            import shop
            def test_add(tmp_path): shop.add(tmp_path / "shop.db")
        """,
    }
    project(tmp_path, **files)
    monkeypatch.chdir(tmp_path)
    assert main(["keep", "stores"]) == 0
    shutil.copy("stores/items.sql", "stores/later.sql")

    def a_new_runner_for_each(pool, tasks, do, most):
        for task in tasks:
            with contextlib.closing(PytestRunner(source, pool.cutoff)) as runner:
                do(runner, task)

    source = Source((), tmp_path, upgrades_from=("stores",))
    monkeypatch.setattr(Pool, "share", a_new_runner_for_each)
    sites = find_and_try_sites(source, [CHECK], print)[CHECK]
    assert [site.status for site in sites] == ["covered", "covered"], sites


def test_keep_warns_of_a_store_with_only_bookkeeping(tmp_path, monkeypatch, capsys):
    files = {
        "shop.py": """
            import sqlite3
            def migrate(path):
                db = sqlite3.connect(path, isolation_level=None)
                db.execute("CREATE TABLE items (name)")
                db.execute("CREATE TABLE alembic_version (version_num)")
                db.execute("INSERT INTO alembic_version VALUES ('first')")
        """,
        "test_shop.py": """
            import shop
            def test_migrate(tmp_path): shop.migrate(tmp_path / "shop.db")
        """,
    }
    project(tmp_path, **files)
    monkeypatch.chdir(tmp_path)
    assert main(["keep", "stores"]) == 0
    assert "none of the application's rows" in capsys.readouterr().err


ODD_SQLITE = """PRAGMA user_version = 7;
    CREATE TABLE "odd name" (id INTEGER PRIMARY KEY AUTOINCREMENT, value, twice AS (id * 2));
    CREATE TABLE pairs (a, b, PRIMARY KEY (a, b)) WITHOUT ROWID; INSERT INTO pairs VALUES (1, 2);
    CREATE VIRTUAL TABLE words USING fts5(text);
    CREATE VIEW every AS SELECT * FROM pairs;
    CREATE TRIGGER fills AFTER INSERT ON "odd name" BEGIN INSERT INTO words VALUES ('one; two'); END;
    INSERT INTO "odd name" (value) VALUES (x'00ff'), ('it''s;' || char(10, 13, 0, 228)), (0.1), (NULL),
        (1);
    DELETE FROM "odd name" WHERE id = 5; DELETE FROM words WHERE rowid = 1;"""
ODD_DUCKDB = """CREATE SCHEMA other; CREATE SEQUENCE ids; CREATE TYPE mood AS ENUM ('good', 'it''s bad');
    CREATE TABLE other.t (id INT PRIMARY KEY DEFAULT nextval('ids'), mood mood, data BLOB, tags TEXT[],
        at_ TIMESTAMP, twice INT AS (id * 2));
    CREATE VIEW every AS FROM other.t; CREATE INDEX times ON other.t (at_);
    INSERT INTO other.t (mood, data, tags, at_) VALUES ('good', '\\x00\\xFF', ['a, b', NULL], '2020-1-2');"""


def kept_and_read(folder, database):
    before = state_of(folder)
    (real,) = read_stores(folder, [database])
    assert state_of(folder) == before
    (folder / "kept.sql").write_bytes(text_of(real).encode())
    (kept,) = read_stores(folder, ["kept.sql"])
    assert (kept.snapshot.tables, kept.snapshot.version) == (real.snapshot.tables, real.snapshot.version)
    assert text_of(kept) == text_of(real)
    return text_of(kept)


def test_a_kept_sqlite_store_restores_whole(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "real.db")) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {ODD_SQLITE}")
        script = kept_and_read(tmp_path, "real.db")
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script)
        assert db.execute("""INSERT INTO "odd name" (value) VALUES (1)""").lastrowid == 6
        assert db.execute("SELECT rowid FROM words('two')").fetchall() == [(2,), (3,), (4,), (5,), (6,)]
        assert db.execute("SELECT * FROM every, pragma_user_version").fetchall() == [(1, 2, 7)]


def test_a_kept_duckdb_store_restores_whole(tmp_path):
    with duckdb.connect(tmp_path / "real.duckdb") as db:
        rows = db.execute(f"{ODD_DUCKDB} FROM every").fetchall()
    with duckdb.connect() as db:
        db.execute(kept_and_read(tmp_path, "real.duckdb"))
        assert db.execute("FROM every").fetchall() == rows
        assert db.execute("SELECT nextval('ids')").fetchall() == [(2,)]


HEADER = "-- storage-invariants kept store, format {}\n-- engine: sqlite\n"


def test_a_store_of_format_1_opens_as_an_editor_may_save_it(tmp_path):
    text = (
        HEADER.format(1) + "-- test: a::b\nCREATE TABLE t (x);\nINSERT INTO t (_rowid_, x) VALUES (1, 2);\n"
    )
    (tmp_path / "a.sql").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    (store,) = read_stores(tmp_path, ["."])
    assert (store.test, store.snapshot.tables["t"].rows) == ("a::b", (("2",),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "a.sql cannot be read: No such file"),
        ("CREATE TABLE t (x);", "a.sql:1: this is neither a database nor a store"),
        (HEADER.format(2), "a.sql:1: this store has format 2"),
        (HEADER.format(1) + "CREATE TABLE t (x);\n<<<<<<< ours;\n", "a.sql:4: this store cannot be restored"),
    ],
)
def test_a_bad_store_gets_a_clear_error(tmp_path, text, message):
    if text:
        (tmp_path / "a.sql").write_text(text)
    with pytest.raises(BadInput, match=message):
        list(read_stores(tmp_path, ["a.sql"]))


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

    assert main(["probe", "--since", "v1", "--only", CHECK]) == 1
    assert "table t has no column named b" in capsys.readouterr().out
    for ref, says in (("v2", "git knows no commit 'v2'"), ("broken", "No module named 'absent'")):
        assert main(["keep", "stores", "--from", ref]) == 2
        assert says in capsys.readouterr().err
    assert state_of(tmp_path) == before

    assert main(["keep", "stores", "--from", "v1"]) == 0
    kept = state_of(tmp_path / "stores")
    assert main(["keep", "stores"]) == 2
    assert state_of(tmp_path / "stores") == kept
