"""What a snapshot of a SQLite file must tell apart, so that an adapter's checks can compare stores."""

import contextlib
import sqlite3

import pytest

from pytest_storage_invariants.system.snapshots import sqlite


@pytest.fixture
def snapshot_after(tmp_path):
    def snapshot_after(script):
        path = tmp_path / "store.db"
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return sqlite.take(str(path))

    return snapshot_after


@pytest.mark.parametrize(
    "migration",
    [
        "DROP INDEX by_value; CREATE UNIQUE INDEX by_value ON notes (value)",
        "PRAGMA journal_mode = WAL",
        "PRAGMA application_id = 7",
    ],
)
def test_a_migration_that_changes_no_column_or_row_changes_the_definitions(snapshot_after, migration):
    before = snapshot_after("CREATE TABLE notes (value); CREATE INDEX by_value ON notes (value)")
    assert snapshot_after(migration).definitions != before.definitions


def test_text_that_is_not_utf_8_is_read_as_bytes(snapshot_after):
    snapshot = snapshot_after("CREATE TABLE notes (value); INSERT INTO notes VALUES (CAST(X'FF' AS TEXT))")
    assert snapshot.tables["notes"].rows == (("X'FF'",),)
