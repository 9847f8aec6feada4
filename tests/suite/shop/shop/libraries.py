"""The same mistakes under libraries, and on DuckDB."""

import contextlib

import aiosqlite
import apsw
import duckdb
import peewee
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine


async def on_aiosqlite(path):  # fails write.errors_surface
    async with aiosqlite.connect(path) as db:
        await db.execute("CREATE TABLE t (x)")
        with contextlib.suppress(aiosqlite.Error):
            await db.execute("INSERT INTO t VALUES (1)")
            await db.commit()


async def on_async_sqlalchemy():  # fails write.errors_surface
    engine = create_async_engine("sqlite+aiosqlite://")
    async with engine.begin() as connection:
        await connection.execute(sqlalchemy.text("CREATE TABLE t (x)"))
    with contextlib.suppress(sqlalchemy.exc.OperationalError):
        async with engine.begin() as connection:
            await connection.execute(sqlalchemy.text("INSERT INTO t VALUES (1)"))
    await engine.dispose()


def on_sqlalchemy():
    with sqlalchemy.create_engine("sqlite://").begin() as connection:
        connection.execute(sqlalchemy.text("CREATE TABLE t (x)"))
        connection.execute(sqlalchemy.text("INSERT INTO t VALUES (1)"))


def on_peewee():  # fails writer.waits_for_writer
    class Item(peewee.Model):
        name = peewee.TextField()

    db = peewee.SqliteDatabase(":memory:")
    db.bind([Item])
    db.create_tables([Item])
    with db.atomic():
        Item.get_or_create(name="a")


def on_apsw():  # fails writer.waits_for_writer
    db = apsw.Connection(":memory:")
    with db:
        db.execute("CREATE TABLE t (x); INSERT INTO t VALUES (1)")


class Warehouse:
    def __init__(self):
        self.db = duckdb.connect(config={"threads": 1})
        self.db.execute("CREATE TABLE t (x INT)")

    def checkpoints_each_batch(self):  # fails checkpoint.refusal_is_not_fatal
        self.db.execute("INSERT INTO t VALUES (1); CHECKPOINT")

    def hides_a_refusal(self):  # fails checkpoint.never_silently_noops
        with contextlib.suppress(duckdb.Error):
            self.db.checkpoint()

    def never_rolls_back(self):  # fails failure.leaves_nothing_behind
        self.db.begin()
        self.db.table("t").insert([1])
        self.db.commit()
