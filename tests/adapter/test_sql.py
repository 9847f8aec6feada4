"""Splitting and classifying SQL."""

import random
import sqlite3
import subprocess
import sys

import pytest

from pytest_storage_invariants.core import sql

KINDS = {
    "/* c */ -- c\n insert into t values (1)": "rows",
    "WITH x(a) AS (SELECT replace('a', 'b', 'c')) SELECT * FROM x": "",
    "WITH x AS (SELECT 1) DELETE FROM t": "rows",
    "SELECT 'insert'": "",
    "COPY t FROM 'x.csv'": "rows",
    "COPY t TO 'x.csv'": "",
    "COPY (SELECT * FROM t) TO 'x.csv'": "",
    "CREATE TABLE checkpoint (x)": "schema",
    "SELECT * FROM checkpoint": "",
    "PRAGMA table_info(checkpoint)": "",
    'pragma "main"."wal_checkpoint"(TRUNCATE)': "checkpoint",
    "FORCE CHECKPOINT store": "checkpoint",
    "CALL force_checkpoint()": "checkpoint",
    "FROM checkpoint()": "checkpoint",
    "END": "commit",
}


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
@pytest.mark.parametrize("statement", KINDS)
def test_kind(statement, engine):
    tests = {
        "rows": sql.changes_rows,
        "schema": sql.changes_schema,
        "checkpoint": sql.is_checkpoint,
        "commit": sql.is_commit,
    }
    assert "".join(kind for kind, test in tests.items() if test(statement, engine)) == KINDS[statement]


PADDING = f"/* {'into other ' * 1000} */"


@pytest.mark.parametrize(
    ("read", "statement", "expected"),
    [
        (sql.changed_table, 'INSERT OR IGNORE INTO main."My items" VALUES (1)', "my items"),
        (sql.changed_table, "WITH x AS (SELECT replace('a', 'b', 'c')) REPLACE INTO t SELECT * FROM x", "t"),
        (sql.changed_table, f"WITH x AS (VALUES {'(1), ' * 500}(2)) DELETE FROM t", "t"),
        (sql.savepoint, 'SAVEPOINT "First one";', "first one"),
        (sql.savepoint, "ROLLBACK TRANSACTION TO SAVEPOINT s1;", "s1"),
        (sql.savepoint, "ROLLBACK TRANSACTION", ""),
        (sql.is_conditional, "CREATE UNIQUE INDEX IF NOT EXISTS i ON t (x)", True),
        (sql.is_conditional, "CREATE TABLE exists_log (x)", False),
        (sql.is_checkpoint, "PRAGMA wal_checkpoint", True),
        (lambda text, _engine: sql.takes_write_lock(text), "BEGIN IMMEDIATE", True),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_long_comments_do_not_change_what_is_read_from_a_statement(read, statement, expected):
    assert read(statement, "sqlite") == read(f"{PADDING} {statement} {PADDING}", "sqlite") == expected


def test_only_duckdbs_comments_nest():
    text = "/* a /* b */ SELECT; */ DELETE FROM t; END"
    assert [sql.verb(each, "duckdb") for each in sql.split(text, "duckdb")] == ["delete", "end"]
    assert sql.verb(text, "sqlite") == "select"


def test_excerpt_begins_at_the_statement():
    assert sql.excerpt(f"-- Step 2\n{PADDING}\n  DROP TABLE t -- now") == "DROP TABLE t -- now"


def test_a_script_is_split_where_sqlite_splits_it():
    statements = [
        "SELECT ';', \"a;\", [b;], `c;` -- ;\n;",
        "/* ; */ SELECT 'it''s;';",
        "CREATE TEMP TRIGGER g AFTER INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; DELETE FROM t; END;",
        "BEGIN;",
        "END;",
    ]
    dice = random.Random(1)
    for _ in range(200):
        chosen = dice.choices(statements, k=4)
        assert sql.split("".join(chosen), "sqlite") == chosen
        assert all(map(sqlite3.complete_statement, chosen))


LINEAR = """
import random
from pytest_storage_invariants.core import reports
from pytest_storage_invariants.core import sql

pieces = [*"-;'\\"`[]()$ \\n.*/\\\\aeE1", "--", "/*", "*/", "$a$", "$a", "e'"]
pieces += ["with ", "copy ", "attach ", "end", "create trigger ", "pragma ", "checkpoint", "level", "Error"]
dice = random.Random(1)
for unit in [*pieces, *("".join(dice.choices(pieces, k=3)) for _ in range(25))]:
    text = dice.choice(pieces) + unit * (100_000 // len(unit))
    listener = reports.ReportCollector()
    listener.output(text.encode())
    listener.take()
    for engine in ("sqlite", "duckdb"):
        assert "".join(sql.split(text, engine)) == text
        sql.changes_data(text, engine), sql.is_checkpoint(text, engine), sql.attached_name(text, engine)
"""


def test_no_text_takes_more_than_linear_time():
    """A quadratic scan of one such text is 10**10 steps, so the watchdog tells the two apart."""
    subprocess.run([sys.executable, "-c", LINEAR], check=True, timeout=300)
