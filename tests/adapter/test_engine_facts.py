"""What the checks assume of the engines. A failure here means that an engine release changed it."""

import sqlite3
from contextlib import ExitStack, closing

import apsw
import duckdb
import pytest

from pytest_storage_invariants.system.engines.sqlite import read_log

MODES = ("PASSIVE", "FULL", "RESTART", "TRUNCATE")
CHECKPOINT_ANSWERS = {
    "nothing": [(0, 5, 5), (0, 5, 5), (0, 5, 5), (0, 0, 0)],
    "an old reader": [(0, 8, 5), (1, 8, 5), (1, 8, 5), (1, 8, 5)],
    "a current reader": [(0, 5, 5), (0, 5, 5), (1, 5, 5), (1, 5, 5)],
    "a writer": [(0, 5, 5), (1, 5, 5), (1, 5, 5), (1, 5, 5)],
    "no WAL": [(0, -1, -1)] * 4,
}


@pytest.fixture(params=["sqlite3", "apsw"])
def connect(request, tmp_path):
    """Opens connections with no busy timeout, all with one build of SQLite."""
    path = str(tmp_path / "facts.db")
    with ExitStack() as stack:
        if request.param == "apsw":
            yield lambda: stack.enter_context(closing(apsw.Connection(path)))
        else:
            yield lambda: stack.enter_context(closing(sqlite3.connect(path, timeout=0, isolation_level=None)))


def fill(db, journal_mode="WAL"):
    """Five frames: two for the table and one for each row."""
    db.execute(f"PRAGMA journal_mode = {journal_mode}").fetchall()
    db.execute("CREATE TABLE t (i)")
    insert_three(db)
    return db


def insert_three(db):
    for _ in range(3):
        db.execute("INSERT INTO t VALUES (1)")


def pin(db):
    db.execute("BEGIN")
    db.execute("SELECT count(*) FROM t").fetchall()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("beside", CHECKPOINT_ANSWERS)
def test_sqlite_checkpoint_answer(connect, beside, mode):
    db, other = fill(connect(), "DELETE" if beside == "no WAL" else "WAL"), connect()
    if "reader" in beside:
        pin(other)
    if beside == "an old reader":
        insert_three(db)
    if beside == "a writer":
        other.execute("BEGIN IMMEDIATE")
    answer = db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
    assert answer == [CHECKPOINT_ANSWERS[beside][MODES.index(mode)]]


def test_sqlite_bare_begin_pins_nothing(connect):
    db = fill(connect())
    connect().execute("BEGIN")
    insert_three(db)
    assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall() == [(0, 0, 0)]


def test_sqlite_log_index_holds_the_frame_counts_where_the_rival_reads_them(connect, tmp_path):
    db = fill(connect())
    pin(connect())
    insert_three(db)
    db.execute("PRAGMA wal_checkpoint").fetchall()
    log = read_log(tmp_path / "facts.db")
    assert (log.frames, log.copied) == (8, 5)


def test_sqlite_rewriting_the_user_version_adds_a_frame(connect):
    db = fill(connect())
    db.execute("PRAGMA user_version = 0")
    assert db.execute("PRAGMA wal_checkpoint").fetchall() == [(0, 6, 6)]


def test_sqlite_reader_fails_a_commit_with_a_rollback_journal_and_leaves_it_open(connect):
    db = fill(connect(), "DELETE")
    pin(connect())
    db.execute("BEGIN")
    insert_three(db)
    with pytest.raises((sqlite3.OperationalError, apsw.BusyError), match="database is locked"):
        db.execute("COMMIT")
    assert db.in_transaction


@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (1)", "PRAGMA journal_mode = WAL"])
def test_sqlite_does_not_wait_to_upgrade_a_read(connect, statement):
    """With a timeout of a day, waiting would hang this test."""
    db = fill(connect(), "DELETE")
    db.execute("PRAGMA busy_timeout = 86400000").fetchall()
    connect().execute("BEGIN IMMEDIATE")
    if statement.startswith("INSERT"):
        pin(db)
    with pytest.raises((sqlite3.OperationalError, apsw.BusyError), match="database is locked"):
        db.execute(statement).fetchall()


ON_1_4 = duckdb.__version__.startswith("1.4.")
REFUSALS = [
    ("SELECT 1", None, False),
    ("SELECT * FROM t", None, False),
    ("SELECT * FROM t", "UPDATE t SET i = 2", True),
    ("SELECT * FROM t", "CREATE TABLE since (i INTEGER)", True),
    ("INSERT INTO t VALUES (2)", None, ON_1_4),
    ("DELETE FROM t", None, ON_1_4),
    ("UPDATE t SET i = 2", None, True),
    ("CREATE TABLE rival (i INTEGER)", None, True),
    ("DROP TABLE t", None, True),
    ("ALTER TABLE t ADD COLUMN j INTEGER", None, True),
]


@pytest.fixture(params=["file", "memory"])
def duck(request, tmp_path):
    with duckdb.connect(tmp_path / "facts.duckdb" if request.param == "file" else ":memory:") as db:
        yield db.execute("CREATE TABLE t AS SELECT 1 AS i")


@pytest.mark.parametrize(("left_open", "committed_since", "refused"), REFUSALS)
def test_duckdb_checkpoint_refusal(duck, left_open, committed_since, refused):
    sibling = duck.cursor()
    sibling.execute(f"BEGIN; {left_open}").fetchall()
    if committed_since:
        duck.execute(committed_since)
    try:
        duck.execute("CHECKPOINT")
        answer = "ok"
    except duckdb.TransactionException as error:
        answer = str(error)
    assert answer.startswith("TransactionContext Error: Cannot CHECKPOINT" if refused else "ok")


def test_duckdb_rows_turn_persistent_at_a_checkpoint(duck):
    def persistent():
        return duck.execute("SELECT bool_and(persistent) FROM pragma_storage_info('t')").fetchall()[0][0]

    for _ in range(2):
        duck.execute("INSERT INTO t SELECT range FROM range(10)")
        assert not persistent()
        duck.execute("CHECKPOINT")
        assert persistent()


def test_duckdb_estimated_size_counts_dead_rows(duck):
    duck.execute("DELETE FROM t")
    assert duck.execute("SELECT estimated_size FROM duckdb_tables()").fetchall() == [(1,)]
    duck.execute("CHECKPOINT")
    assert duck.execute("SELECT estimated_size FROM duckdb_tables()").fetchall() == [(0,)]


def test_duckdb_runtime_error_aborts_the_transaction(duck):
    duck.begin()
    with pytest.raises(duckdb.InvalidInputException):
        duck.execute("SELECT error('injected fault')").fetchall()
    with pytest.raises(duckdb.TransactionException, match="aborted"):
        duck.execute("INSERT INTO t VALUES (2)")


def test_duckdb_executemany_is_not_atomic(duck):
    with pytest.raises(duckdb.ConversionException):
        duck.executemany("INSERT INTO t VALUES (?)", [["2"], ["no number"]])
    assert duck.execute("SELECT i FROM t ORDER BY i").fetchall() == [(1,), (2,)]
