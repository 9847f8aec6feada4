import sqlite3

import pytest
from shop import cache


@pytest.fixture
def db(tmp_path):
    db = sqlite3.connect(tmp_path / "shop.db", timeout=0)
    db.executescript("CREATE TABLE cache (key); INSERT INTO cache VALUES ('old')")
    yield db
    db.close()


def test_put(db):
    cache.put(db, "a")


def test_clear(db):
    cache.clear(db)
