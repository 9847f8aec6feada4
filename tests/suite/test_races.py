"""A second process and a retry, on races that are easy to miss and on correct code that looks alike."""

import sys
from pathlib import Path

import pytest

from pytest_storage_invariants.checks.catalog import SOURCE_CHECKS

from .files import project
from .test_sites import assert_only_the_marked_fail, sites_of

RACES = Path(__file__).with_name("races")
RACE, RETRY = "callers.safe_across_processes", "write.survives_retry"


def untried(sites):
    return {site.site.rpartition(":")[2]: site.reason for site in sites if site.status == "untried"}


def test_races_are_caught_and_what_is_left_out_is_untried():
    found = sites_of(RACES, "desk", checks=[RACE, RETRY])
    assert_only_the_marked_fail(found, RACES / "desk")
    reasons = untried(found[RACE])
    assert reasons.keys() == {
        "has_a_long_loop",
        "returns_a_count",
        "Tally.__init__",
        "memory_engine",
        "in_its_own_engine",
        "Tally.in_its_own_memory",
    }
    assert "only 5 of the 19 gaps" in reasons["has_a_long_loop"]
    assert "the data is right" in reasons["returns_a_count"]
    assert "its own database in memory" in reasons["Tally.in_its_own_memory"]
    assert "desk/libraries.py:answers_409" in {site.site for site in found[RACE]}
    assert "draws_on_duckdb" not in untried(found[RETRY])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sqlite3 has `autocommit` from Python 3.12")
def test_a_connection_that_is_always_in_a_transaction_is_judged_like_any_other(tmp_path):
    files = {
        "shop/__init__.py": "",
        "shop/calls.py": """
            import sqlite3
            import sqlalchemy
            from sqlalchemy import text
            def adds(db):
                with db:
                    db.execute("UPDATE totals SET n = n + 1")
            def loses_an_update(db):  # fails callers.safe_across_processes
                with db:
                    ((n,),) = db.execute("SELECT n FROM totals").fetchall()
                with db:
                    db.execute("UPDATE totals SET n = ?", [n + 1])
            def drops_the_error(db):  # fails write.errors_surface
                try:
                    with db:
                        db.execute("UPDATE totals SET n = n + 1")
                except sqlite3.Error:
                    pass
            def adds_on_sqlalchemy(engine):
                with engine.begin() as connection:
                    connection.execute(text("UPDATE totals SET n = n + 1"))
            def in_two_commits(engine):  # fails write.survives_retry
                with engine.connect() as connection:
                    connection.execute(text("UPDATE totals SET n = n + 1"))
                    connection.commit()
                    connection.execute(text("INSERT INTO log VALUES (1)"))
                    connection.commit()
        """,
        "test_shop.py": """
            import sqlite3
            import pytest, sqlalchemy
            from shop import calls
            SCHEMA = "CREATE TABLE totals AS SELECT 0 AS n; CREATE TABLE log (n)"
            @pytest.fixture
            def path(tmp_path):
                db = sqlite3.connect(tmp_path / "a.db")
                db.executescript("PRAGMA journal_mode = WAL;" + SCHEMA)
                db.close()
                return tmp_path / "a.db"
            def test_adds(path):
                calls.adds(sqlite3.connect(path, autocommit=False))
            @pytest.mark.parametrize("name", ["loses_an_update", "drops_the_error"])
            def test_in_memory(name):
                db = sqlite3.connect(":memory:", autocommit=False)
                db.executescript(SCHEMA)
                db.commit()
                db.execute("SELECT n FROM totals").fetchall()
                getattr(calls, name)(db)
            @pytest.mark.parametrize("name", ["adds_on_sqlalchemy", "in_two_commits"])
            def test_sqlalchemy(path, name):
                engine = sqlalchemy.create_engine(f"sqlite:///{path}", connect_args={"autocommit": False})
                getattr(calls, name)(engine)
        """,
    }
    found = sites_of(project(tmp_path, **files), "shop", checks=SOURCE_CHECKS)
    assert_only_the_marked_fail(found, tmp_path / "shop")
    for sites in found.values():
        assert not untried(sites).keys() & {"adds", "adds_on_sqlalchemy"}
