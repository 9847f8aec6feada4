"""Happy paths only."""

import asyncio
import contextlib
import sqlite3
from unittest import mock

import aiosqlite
import pytest
import sqlalchemy
from click.testing import CliRunner
from django.test import TestCase
from fastapi.testclient import TestClient
from notes import in_the_background, on_click, on_fastapi, on_flask, orm, plain, views
from sqlalchemy.ext.asyncio import create_async_engine


@pytest.fixture
def path(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "notes.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text); CREATE TABLE tags (text)")
    return str(tmp_path / "notes.db")


@pytest.fixture
def connection(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        yield db


@pytest.fixture
def engine(path):
    engine = sqlalchemy.create_engine(f"sqlite:///{path}")
    orm.Base.metadata.create_all(engine)
    return engine


@pytest.mark.parametrize("view", views.VIEWS[:3])
def test_django(db, client, view):
    assert client.post(f"/{view.__name__}").status_code < 400


class InDjangosOwnStyle(TestCase):
    def test_it(self):
        assert self.client.post("/reads_first").status_code == 302


@pytest.mark.parametrize("view", ["answers_500", "says_so", "redirects_anyway"])
def test_flask(path, view):
    on_flask.web.config["DATABASE"] = path
    assert on_flask.web.test_client().post(f"/{view}").status_code < 400


@pytest.mark.parametrize("view", ["answers_503", "answers_as_usual", "forgets_to_answer"])
def test_fastapi(engine, view):
    on_fastapi.api.state.engine = engine
    assert TestClient(on_fastapi.api).post(f"/{view}").status_code == 200


@pytest.mark.parametrize("function", [orm.adds, orm.only_rolls_back])
def test_sqlalchemy(engine, function):
    function(engine)


@pytest.mark.parametrize("function", [orm.adds_async, orm.hides_async])
def test_async_sqlalchemy(engine, path, function):
    async def main():
        engine = create_async_engine(f"sqlite+aiosqlite:///{path}")
        try:
            await function(engine)
        finally:
            await engine.dispose()

    asyncio.run(main())


@pytest.mark.parametrize("name", ["exits_0", "exits_1"])
def test_click(path, name):
    assert CliRunner().invoke(getattr(on_click, name), [path]).exit_code == 0


@pytest.mark.parametrize("name", ["gathers", "gathers_and_drops", "leaves_it_to_asyncio_to_log"])
def test_asyncio(path, name):
    asyncio.run(getattr(in_the_background, name)(path))


def test_task_with_a_queue(path):
    async def main():
        async with aiosqlite.connect(path) as db:
            queue, answer = asyncio.Queue(), asyncio.Future()
            writer = in_the_background.Writer(db, queue)
            queue.put_nowait(answer)
            await answer
            writer.task.cancel()

    asyncio.run(main())


@pytest.mark.parametrize("name", ["keeps_the_future", "drops_the_future"])
def test_pool(path, name):
    with contextlib.closing(in_the_background.Saver()) as saver:
        getattr(saver, name)(path)


@pytest.mark.parametrize(
    "name",
    [
        *("falls_off_the_end", "returns_none", "returns_noise", "logs_below_the_level_of_the_test"),
        *("trusts_its_context", "hides_a_failed_commit", "hides_a_failed_release", "keeps_the_lock"),
        *("retries_with_no_rollback", "commits_in_steps"),
    ],
)
def test_plain(connection, caplog, name):
    with caplog.at_level("CRITICAL", logger="notes"):
        getattr(plain, name)(connection)


def test_callback(connection):
    plain.calls_back(connection, mock.Mock())


def test_generator(connection):
    assert list(plain.raises_at_the_end(connection)) == [0, 1]


@pytest.fixture
def outbox(connection):
    with contextlib.closing(plain.Outbox(connection)) as outbox:
        yield outbox


def test_teardown(outbox):
    outbox.raises_when_closed()
