"""The files that `keep` writes, and the snapshots behind them."""

import contextlib
import sqlite3
from pathlib import Path

import duckdb
import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.engine.upgrades.kept import Store, read_stores, store_in, text_of
from pytest_storage_invariants.system.snapshots import duckdb as duckdb_snapshots
from pytest_storage_invariants.system.snapshots import sqlite as sqlite_snapshots

from .files import state_of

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
        (HEADER.format(3), "a.sql:1: this store has format 3"),
        (HEADER.format(2) + "AAAA", "a.sql:1: this store cannot be restored"),
        (HEADER.format(1) + "CREATE TABLE t (x);\n<<<<<<< ours;\n", "a.sql:4: this store cannot be restored"),
    ],
)
def test_a_bad_store_gets_a_clear_error(tmp_path, text, message):
    if text:
        (tmp_path / "a.sql").write_text(text)
    with pytest.raises(BadInput, match=message):
        list(read_stores(tmp_path, ["a.sql"]))


def as_the_application(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.create_function("fold", 1, str.casefold, deterministic=True)
    db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    return contextlib.closing(db)


def seen_by_the_application(path):
    settings = ("integrity_check", "page_size", "auto_vacuum", "encoding")
    with as_the_application(path) as db:
        db.text_factory = bytes
        queries = [*(f"PRAGMA {name}" for name in settings), "SELECT * FROM t"]
        return [db.execute(sql).fetchall() for sql in [*queries, "SELECT name FROM sqlite_master ORDER BY 1"]]


TABLE = "CREATE TABLE t (x);"


@pytest.mark.parametrize(
    ("version", "schema"),
    [
        (2, TABLE + "CREATE INDEX i ON t (fold(x))"),
        (2, TABLE + "CREATE INDEX i ON t (x COLLATE backwards)"),
        (2, "CREATE TABLE t (x CHECK (fold(x) != ''), y AS (fold(x)), z AS (fold(x)) STORED)"),
        (2, TABLE + "INSERT INTO t VALUES (CAST(X'FF' AS TEXT))"),
        (1, TABLE + "CREATE VIEW v AS SELECT fold(x) FROM t -- why"),
        (1, TABLE + "CREATE INDEX i ON t (x COLLATE NOCASE) -- why"),
        (1, TABLE + "CREATE TABLE old (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE old"),
        (1, "PRAGMA page_size = 1024; PRAGMA auto_vacuum = 2; PRAGMA journal_mode = WAL;" + TABLE),
        (1, "PRAGMA encoding = 'UTF-16be';" + TABLE),
    ],
)
def test_an_awkward_sqlite_store_is_kept_and_put_back_whole(tmp_path, version, schema):
    real, restored = tmp_path / "real.db", tmp_path / "restored.db"
    with as_the_application(real) as db:
        db.executescript(schema)
        db.execute("INSERT INTO t (x) VALUES ('B'), ('a'), ('C')")
    text = kept_and_read(tmp_path, "real.db")
    assert f"format {version}" in text
    snapshot = store_in(text, "kept.sql").snapshot
    assert len(snapshot.tables["t"].rows) >= 3
    restored.touch()
    sqlite_snapshots.put_back(snapshot, str(restored))
    assert seen_by_the_application(restored) == seen_by_the_application(real)


AWKWARD_DUCKDB = """CREATE SCHEMA other; CREATE TYPE point AS STRUCT(x INT); CREATE TYPE other.code AS TEXT;
    CREATE MACRO plus(a, b := 2) AS a + b; CREATE MACRO other."Both"(x) AS plus(x), (x, y) AS x * y;
    CREATE TABLE t (price DECIMAL(9, 2), twice DECIMAL(9, 2) AS (price * 2), p point, n INT DEFAULT plus(1));
    CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE child (id INT REFERENCES parent (id));
    INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1);
    INSERT INTO t (price, p) VALUES (1.5, {x: 1});
    CREATE VIEW inner_ AS FROM t; CREATE MACRO some_(k) AS TABLE FROM inner_ LIMIT k;
    CREATE VIEW every AS SELECT *, other."Both"(n) FROM some_(5); CREATE OR REPLACE VIEW inner_ AS FROM t;
    COMMENT ON TABLE t IS 'it''s'; COMMENT ON COLUMN t.price IS 'net'; COMMENT ON MACRO plus IS 'adds';"""
SEEN_IN_DUCKDB = """SELECT *, 'a'::other.code,
    (SELECT list(comment) FROM duckdb_tables() WHERE table_name = 't'),
    (SELECT list(comment) FROM duckdb_columns() WHERE table_name = 't'),
    (SELECT list(comment) FROM duckdb_functions() WHERE function_name = 'plus') FROM every"""


def test_an_awkward_duckdb_store_is_kept_and_put_back_whole(tmp_path):
    with duckdb.connect(tmp_path / "real.duckdb") as db:
        seen = db.execute(AWKWARD_DUCKDB + SEEN_IN_DUCKDB).fetchall()
    snapshot = store_in(kept_and_read(tmp_path, "real.duckdb"), "kept.sql").snapshot
    with duckdb.connect(tmp_path / "real.duckdb") as db:
        db.execute("CREATE MACRO later() AS 1; DELETE FROM t")
        duckdb_snapshots.put_back(snapshot, lambda sql: db.execute(sql).fetchall())
        assert db.execute(SEEN_IN_DUCKDB).fetchall() == seen
        assert duckdb_snapshots.take(lambda sql: db.execute(sql).fetchall()).objects == snapshot.objects


def test_a_store_that_cannot_be_restored_is_not_kept():
    with duckdb.connect(config={"enable_external_access": False}) as db:
        db.execute("CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (x e); CREATE VIEW v AS FROM t; DROP TABLE t")
        snapshot = duckdb_snapshots.take(lambda sql: db.execute(sql).fetchall())
    with pytest.raises(BadInput, match="a::b fills cannot be kept: restoring it raises Catalog Error"):
        text_of(Store("t", snapshot, "a::b"))


def test_the_stored_files_of_each_format_open():
    found = read_stores(Path(__file__).parents[1] / "formats", ["kept-stores"])
    assert {Path(store.name).stem: store.snapshot.size for store in found} == {
        "1-duckdb": (1, 1),
        "1-sqlite": (3, 9),
        "2-sqlite": (1, 1),
    }
