import asyncio
import sqlite3

import aiosqlite
import apsw
import duckdb
import pytest
import sqlalchemy
from depot import lists, starts


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "depot.db")


@pytest.mark.parametrize("name", ["open_with_a_new_column", "create_app", "open_ticket", "init_db"])
def test_opens(path, name):
    getattr(starts, name)(path)


@pytest.mark.parametrize("name", ["open_replacing", "open_anew"])
def test_adds(path, name):
    starts.add(getattr(starts, name)(path), "tea")


def test_block(path):
    with starts.open_for_a_block(path):
        pass


def test_defaults(path):
    starts.darken(starts.open_with_defaults(path))


def test_async(path):
    asyncio.run(starts.open_async(path))


def test_command(path):
    starts.main([path, "draft"])


def test_visit(path):
    starts.Visit(path, "ann")


def test_reads():
    db = sqlite3.connect(":memory:")
    for read in (lists.in_pieces, lists.with_a_fallback, lists.with_a_cap):
        read(db, [1, 2])
    lists.by_status(db, ["open", "done"])


def test_apsw():
    db = apsw.Connection(":memory:")
    db.execute("CREATE TABLE notes (id PRIMARY KEY, text)")
    lists.by_rows(db, [{"id": 1, "text": "tea"}, {"id": 2, "text": "jam"}])


def test_variables():
    lists.by_variables(sqlite3.connect(":memory:"), [1])


def test_union():
    async def ask():
        async with aiosqlite.connect(":memory:") as db:
            await lists.by_union(db, ["tea", "jam"])

    asyncio.run(ask())


def test_terms():
    with sqlalchemy.create_engine("sqlite://").connect() as db:
        lists.by_terms(db, 1, 2)


def test_nesting():
    lists.by_nesting(duckdb.connect(), [1, 2])
