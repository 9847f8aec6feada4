import asyncio
import inspect
import sqlite3

import django.test
import pytest
import sqlalchemy.orm
from club import libraries, plain

FUNCTIONS = [it for module in (plain, libraries) for it in vars(module).values() if inspect.isfunction(it)]


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "club.db")


@pytest.mark.parametrize("function", [it for it in FUNCTIONS if it.__code__.co_varnames[:1] == ("path",)])
def test_call(function, path):
    if inspect.iscoroutine(result := function(path)):
        asyncio.run(result)


def test_one_caller_commits(path):
    club = plain.Club(path)
    club.rides_on_a_later_commit()
    club.add_and_commit()


def test_another_does_not(path):
    plain.Club(path).add_and_forget()


def test_nothing_comes_later(path):
    plain.Club(path).rides_on_a_later_commit()


@pytest.mark.parametrize("count", [0, 1])
def test_with_and_without_an_error(path, count):
    plain.only_ever_rolls_back(path, count)


def test_batch(path):
    plain.Batch(path).add()


def test_holds_the_connection(path):
    db = plain.connect(path)
    plain.leaves_it_to_the_caller(db)


def test_passes_the_connection_straight_on(path):
    plain.leaves_it_to_the_caller(plain.connect(path))


def test_holds_the_session(path):
    with sqlalchemy.orm.Session(libraries.engine_for(path)) as session:
        libraries.is_given_a_session(session)


def test_holds_aiosqlite(path):
    async def body():
        db = await libraries.open_async(path)
        await libraries.is_given_aiosqlite(db)
        await db.close()

    asyncio.run(body())


def test_makes_the_engine_and_the_connection(path):
    plain.connect(path).close()
    libraries.is_given_an_engine(sqlalchemy.create_engine(f"sqlite:///{path}"))
    plain.removes(sqlite3.connect(path))


def test_names_a_table(path):
    plain.empties(plain.connect(path), "fees")


def test_drops_a_table(path):
    db = plain.connect(path)
    db.execute("DROP TABLE " + "PLAYERS".lower())
    plain.empties(db)


class TestWrapped(django.test.TestCase):
    def test_save(self):
        libraries.saves_in_django()
        libraries.misspells_in_django()


class TestUnwrapped(django.test.TransactionTestCase):
    def test_autocommit_off(self):
        libraries.leaves_autocommit_off()
        django.db.connection.connection.close()
        django.db.connection.connection = None
