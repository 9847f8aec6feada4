import asyncio
import sqlite3

import pytest
from fastapi.testclient import TestClient
from till import hiding, leaving


@pytest.fixture
def db(tmp_path):
    db = sqlite3.connect(tmp_path / "till.db", check_same_thread=False)
    db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 0 AS x; CREATE TABLE log (x)")
    return db


def test_hiding(db):
    hiding.add_once(db, "k")
    hiding.add_once(db, "k")
    buffer = hiding.Buffer(db)
    buffer.flush()
    buffer.flush()
    buffer.add_as_configured("strictly")


def test_a_larger_test_with_the_flag(db):
    buffer = hiding.Buffer(db)
    buffer.is_strict = False
    for key in range(20):
        buffer.add_as_configured(key)


@pytest.mark.parametrize(
    "name",
    [
        "gives_up_after_ten_tries",
        "gives_up_at_a_deadline",
        "backs_off_and_raises",
        "never_gives_up",
        "backs_off_on_an_event",
    ],
)
def test_waiting(db, name):
    getattr(hiding, name)(db)


def test_waiting_in_a_task(db):
    asyncio.run(hiding.gives_up_in_a_task(db))


def test_leaving(db):
    till = leaving.Till(db)
    till.stays_busy(1)
    asyncio.run(till.stays_busy_in_a_task(2))
    till.remembers_too_early(3)
    till.tidies_now_and_then()
    till.stops_ticking()
    till.lets_go([4])
    till.takes_an_iterator(iter([5]))


@pytest.mark.parametrize("name", ["replaces_in_two_commits", "purges_and_then_logs"])
def test_steps(db, name):
    getattr(leaving, name)(db)


def test_with_another_dependency(db):
    leaving.api.dependency_overrides[leaving.connection] = lambda: db
    assert TestClient(leaving.api).post("/").status_code == 200
