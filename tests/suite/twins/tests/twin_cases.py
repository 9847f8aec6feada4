"""Each call is made once."""

import asyncio
import contextlib
import inspect
import sqlite3

import apsw
import duckdb
import pytest
from bank import copies, libraries, models, plain

SCHEMA = """PRAGMA journal_mode = WAL;
    CREATE TABLE totals (n); INSERT INTO totals VALUES (0); CREATE TABLE events (key, at, luck, process);
    CREATE TABLE receipts (key PRIMARY KEY DEFAULT (hex(randomblob(16))));
    CREATE TABLE jobs (id INTEGER PRIMARY KEY, owner); INSERT INTO jobs (id) VALUES (1), (2)"""


def functions(module, first_argument):
    found = (each for each in vars(module).values() if inspect.isfunction(each))
    return [each for each in found if each.__code__.co_varnames[0].strip("_") == first_argument]


@pytest.fixture
def path(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "bank.db")) as db:
        db.executescript(SCHEMA)
    return str(tmp_path / "bank.db")


@pytest.fixture
def connection(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("SELECT *, random() FROM totals").fetchall()
        yield db


@pytest.mark.parametrize("function", functions(models, "key"))
def test_django(db, function):
    models.Account.objects.create(name="other")
    function(models.Account.objects.create(name="ours").id)


@pytest.mark.parametrize("function", functions(plain, "db"))
def test_plain(connection, function):
    function(connection)


@pytest.mark.parametrize("function", [libraries.on_sqlalchemy, libraries.on_peewee, libraries.on_apsw])
def test_library(path, function):
    function(path)


@pytest.fixture
def apsw_connection(path):
    with contextlib.closing(apsw.Connection(path)) as db:
        db.execute("INSERT INTO receipts DEFAULT VALUES; DELETE FROM receipts")
        yield db


def test_apsw_opened_by_a_fixture(apsw_connection):
    libraries.counts_receipts_on_apsw(apsw_connection)


def test_aiosqlite(path):
    asyncio.run(libraries.on_aiosqlite(path))


def test_duckdb(tmp_path):
    db = duckdb.connect()
    db.execute("CREATE SEQUENCE numbers; CREATE TABLE orders (id INT DEFAULT nextval('numbers'), item TEXT)")
    db.execute("CREATE TABLE lines (order_id INT, sizes INT[])")
    libraries.orders_in_two_commits(db)
    libraries.loads_each_day_once(str(tmp_path / "days.duckdb"))


@pytest.mark.parametrize("function", functions(copies, "db"))
def test_backup(connection, path, tmp_path, function):
    if "duckdb" in function.__name__:
        connection = duckdb.connect(path := str(tmp_path / "bank.duckdb"))
        connection.execute("CREATE TABLE t (x INT)")
    function(connection, path, tmp_path / "copy")


@pytest.mark.parametrize("function", functions(copies, "backup"))
def test_restore(connection, path, tmp_path, function):
    connection.execute("VACUUM INTO ?", [str(tmp_path / "copy")])
    connection.close()
    function(tmp_path / "copy", path)
