import asyncio
import sqlite3
import time
from unittest import mock

import django
import httpx
import pytest
import sqlalchemy
from django.conf import settings
from django.db import connection, transaction
from mailroom import files, libraries, plain, services, tasks
from sqlalchemy.orm import Session


@pytest.fixture(autouse=True)
def no_mail(monkeypatch):
    monkeypatch.setattr(services, "deliver", lambda text: None)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.db"


@pytest.fixture
def db(path):
    db = plain.connect(path, timeout=0)
    yield db
    db.close()


@pytest.mark.parametrize(
    "name",
    [
        *("sleeps", "runs_a_program", "delivers", "waits_for_a_pool", "leaves_work_to_a_pool"),
        *("delivers_between_transactions", "fills_a_temporary_table"),
        *("sleeps_unless_stopped", "finds_that_it_is_ready"),
    ],
)
def test_plain(db, name):
    getattr(plain, name)(db)


def test_mocked_class(db, monkeypatch):
    monkeypatch.setattr(services, "page_size", lambda: time.sleep(0.001))
    with mock.patch("mailroom.plain.Translator"), mock.patch.object(services, "with_retries", autospec=True):
        plain.translates(db)
        plain.calls_quick_code(db, mock.Mock())


def test_given_objects(db):
    plain.posts(db, httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200))))
    plain.calls_what_it_is_given(db, mock.Mock())


def test_one_transaction_for_two_calls(db):
    for _ in range(2):
        plain.leaves_the_commit(db)
    db.commit()


def test_savepoints_in_the_tests_transaction(db):
    db.execute(plain.ADD)
    plain.delivers_after_a_savepoint(db)
    plain.delivers_after_an_inner_savepoint(db)


def test_locked(db, path):
    other = sqlite3.connect(path)
    other.execute("BEGIN IMMEDIATE")
    plain.backs_off(db)
    other.close()


def test_apsw(path):
    plain.sleeps_in_apsw(path)


@pytest.mark.parametrize(
    "name",
    [
        *("sleeps_in_a_task", "delivers_on_a_thread", "delivers_on_anyios_thread"),
        *("writes_on_a_thread", "ticks_beside_a_writer"),
    ],
)
def test_tasks(db, path, name):
    asyncio.run(getattr(tasks, name)(path))


def test_sessions_in_the_tests_transaction(db, path):
    with sqlalchemy.create_engine(f"sqlite:///{path}").connect() as outer, outer.begin():
        libraries.delivers_after_a_session(Session(outer))
        libraries.delivers_in_a_session(Session(outer))


def test_django_in_the_tests_transaction(db, path):
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}})
    django.setup()
    with transaction.atomic(), transaction.atomic():
        libraries.delivers_after_atomic()
        libraries.delivers_in_atomic()
    connection.close()


def test_open_database(db, path):
    files.reads_the_header(path)
    files.counts_with_apsw(path)


def test_duckdb(path):
    files.copies_duckdb(path)


def test_no_lock_of_the_source(db, path, tmp_path):
    db.close()
    files.copies_what_has_no_lock(path)
    own = sqlite3.connect(path)
    own.execute("SELECT * FROM letters")
    files.copies_what_has_no_lock(path)
    idle = files.connect_with_a_journal(tmp_path / "b.db")
    files.copies_what_has_no_lock(tmp_path / "b.db")
    idle.close()
