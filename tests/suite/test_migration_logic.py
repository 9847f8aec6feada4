"""What counts as a migration's loss, on snapshots of real files and with no test run."""

import contextlib
import sqlite3

import pytest

from pytest_storage_invariants.core.effects import Change, StoreHistory
from pytest_storage_invariants.core.overwrites import overwritten_values
from pytest_storage_invariants.core.sql import split, stable_table
from pytest_storage_invariants.core.upgrades import missing_schema
from pytest_storage_invariants.system.snapshots import sqlite


@pytest.fixture
def snapshot(tmp_path):
    def snapshot(*scripts):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.db"
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript(";".join(["PRAGMA synchronous = OFF", *scripts]))
        return sqlite.take(str(path))

    return snapshot


def changes(*scripts):
    texts = [text.strip(" ;") for script in scripts if script for text in split(script, "sqlite")]
    return [Change(text, stable_table(text, "sqlite")) for text in texts]


def table(*values, column="x"):
    rows = ", ".join(f"({value}, 'other {number}')" for number, value in enumerate(values))
    return f"CREATE TABLE t (id INTEGER PRIMARY KEY, {column}, y); INSERT INTO t ({column}, y) VALUES {rows}"


def rebuilt(columns, copy):
    return (
        f"CREATE TABLE n (id INTEGER PRIMARY KEY, {columns}); {copy}; DROP TABLE t; ALTER TABLE n RENAME TO t"
    )


ONE, TWO, AS_Z = table("'a'"), table("'a'", "'b'"), table("'a'", column="z")
WITHOUT_X = "INSERT INTO n (id, y) SELECT id, y FROM t"
CASES = {
    # The earlier store, the migration, today's store, what the test does in the same call, and the statuses.
    "into one": (TWO, "UPDATE t SET x = length(x)", TWO, "", ["failing"]),
    "some into NULL": (TWO, "UPDATE t SET x = nullif(x, 'a')", TWO, "", ["failing"]),
    "one into a default": (ONE, rebuilt("x DEFAULT 0, y", WITHOUT_X), ONE, "", ["failing"]),
    "one into a constant": (table(5), "UPDATE t SET x = 0", table(5), "", ["failing"]),
    "swapped": (ONE, rebuilt("y, x", "INSERT INTO n SELECT * FROM t"), ONE, "", ["failing"] * 2),
    "renamed, not copied": (ONE, rebuilt("z, y", WITHOUT_X), AS_Z, "", ["failing"]),
    "table renamed": (TWO, "ALTER TABLE t RENAME TO u; UPDATE u SET x = 1", TWO, "", ["failing"]),
    "beside the test's update": (TWO, "UPDATE t SET x = 1", TWO, "UPDATE t SET y = 1 WHERE id", ["failing"]),
    "before the test's insert": (
        ONE,
        "UPDATE t SET x = NULL; INSERT INTO t (x) VALUES ('a')",
        ONE,
        "",
        ["failing"],
    ),
    "under the test's update": (TWO, "UPDATE t SET x = 1", TWO, "UPDATE t SET x = 2 WHERE 0", ["untried"]),
    "one into who knows what": (ONE, "UPDATE t SET x = hex(x)", ONE, "", ["untried"]),
    "one to one": (TWO, "UPDATE t SET x = hex(x)", TWO, "", []),
    "one as today's code writes it": (ONE, "UPDATE t SET x = 0", table(0), "", []),
    "one with a prefix": (ONE, "UPDATE t SET x = 'old/' || x", ONE, "", []),
    "NULLs filled": (table("NULL", 0), "UPDATE t SET x = 0 WHERE x IS NULL", ONE, "", []),
    "blank into NULL": (table("''", "'a'"), "UPDATE t SET x = nullif(x, '')", ONE, "", []),
    "renamed": (ONE, "ALTER TABLE t RENAME x TO z", AS_Z, "", []),
    "replaced": (ONE, rebuilt("z, y", WITHOUT_X), table("'new'", column="z"), "", []),
    "moved": (TWO, "CREATE TABLE u AS SELECT x FROM t; UPDATE t SET x = NULL", ONE, "", []),
    "duplicates deleted": (table(1, 1, 2), "DELETE FROM t WHERE id = 1", ONE, "", []),
    "the test's own update": (TWO, "ALTER TABLE t ADD z", TWO, "UPDATE t SET x = NULL WHERE id", []),
}


@pytest.mark.parametrize("case", CASES)
def test_overwriting_is_told_from_converting(snapshot, case):
    earlier, migration, own, test, statuses = CASES[case]
    with_earlier = StoreHistory(
        snapshots=[snapshot(earlier, migration, test)], changes=changes(migration, test)
    )
    with_own = StoreHistory(snapshots=[snapshot(own, test)], changes=changes(test))
    found = overwritten_values(snapshot(earlier), with_earlier, snapshot(own), with_own)
    assert [finding.status for finding in found] == statuses


VIEW = "CREATE VIEW v AS SELECT x FROM t"


@pytest.mark.parametrize(
    ("earlier", "today", "says"),
    [
        ("", VIEW, "an upgraded store has no view v"),
        ("", "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END", "an upgraded store has no trigger g"),
        (VIEW, f"{VIEW} WHERE y", "an upgraded store keeps the earlier view v"),
        (VIEW, 'create view "V" as /* tidied */\n select [x] from t', ""),
        (VIEW, "CREATE INDEX i ON t (x)", ""),
    ],
)
def test_a_view_or_a_trigger_needs_a_migration(snapshot, earlier, today, says):
    old = snapshot(ONE, earlier)
    new = StoreHistory(snapshots=[snapshot(ONE, today)], taken_after=["open"])
    finding = missing_schema(old, StoreHistory(snapshots=[old], reached={"open"}), new)
    assert (finding.text.split(",")[0] if finding else "") == says
